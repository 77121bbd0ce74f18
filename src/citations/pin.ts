import { type Citation, formatAnchor } from "./citation.ts";
import { hasBlobId, type SourceFile } from "./source_file.ts";
import { computeTextHash } from "./text_hash.ts";

const BLOB_ID_DIGITS = 10;
const PIN_PATTERN = /^([0-9a-f]{12})\.([0-9a-f]{10})\.([0-9a-f]{3})(?:\.([ct])([1-9]\d{0,7})x([1-9]\d{0,7}))?$/;

/** The part of a pin that locates a line range after it has shifted. */
export interface LineRangePin {
  /** Whether the lines contain only comments and are therefore compared as text. */
  asText: boolean;
  tokenCount: number;
  /** The number of identical copies in the file at pin time. If the count decreases, a copy has changed. */
  copyCount: number;
}

/** The parsed text after a citation's `@`. */
export interface CitationPin {
  fingerprint: string;
  /** The first `BLOB_ID_DIGITS` digits of the file's git blob id. */
  blobIdPrefix: string;
  /** A checksum of the symbol or line range, which detects an anchor that was edited without updating its pin. */
  anchorChecksum: string;
  lineRange?: LineRangePin;
}

export function formatPin(citation: Citation, fingerprint: string, blobId: string, lineRange?: LineRangePin): string {
  const parts = [fingerprint, blobId.slice(0, BLOB_ID_DIGITS), computeAnchorChecksum(citation)];
  return [
    ...parts,
    ...lineRange ? [`${lineRange.asText ? "t" : "c"}${lineRange.tokenCount}x${lineRange.copyCount}`] : [],
  ].join(".");
}

/** Returns undefined if `citation` has no pin, or one that is malformed or belongs to another kind of anchor. */
export function parsePin(citation: Citation): CitationPin | undefined {
  const [, fingerprint, blobIdPrefix, anchorChecksum, kind, tokenCount, copyCount] =
    PIN_PATTERN.exec(citation.pin ?? "") ?? [];
  if (!fingerprint || !kind !== !citation.lines) return undefined;
  const lineRange = kind
    ? { asText: kind === "t", tokenCount: Number(tokenCount), copyCount: Number(copyCount) }
    : undefined;
  return { fingerprint, blobIdPrefix, anchorChecksum, lineRange };
}

/** Whether the file's blob id and the anchor's checksum still match `pin`. Needs no parser. */
export function isUnchangedSincePin(citation: Citation, pin: CitationPin, source: SourceFile): boolean {
  return pin.anchorChecksum === computeAnchorChecksum(citation) && hasBlobId(source, pin.blobIdPrefix);
}

function computeAnchorChecksum(citation: Citation): string {
  return (computeTextHash(formatAnchor({ ...citation, path: "" })) % 0x1000).toString(16).padStart(3, "0");
}

// Fingerprints are stored in pages. A change to these constants would make every pin `changed`.
const HASH_MODULUS = 2n ** 48n - 59n;
const HASH_BASE = 0x9e3779b97f4bn;

type TokenList = readonly { text: string }[];

/** Returns 12 hex digits. It is a polynomial rolling hash, so `findFingerprintMatches` can scan a file in one pass. */
export function computeTokenFingerprint(tokens: TokenList): string {
  return tokens.reduce(appendToHash, 0n).toString(16).padStart(12, "0");
}

/** Returns each index at which `tokenCount` consecutive tokens have `expectedFingerprint`. */
export function findFingerprintMatches(tokens: TokenList, tokenCount: number, expectedFingerprint: string): number[] {
  const target = BigInt(`0x${expectedFingerprint}`);
  const startIndexes: number[] = [];
  let hash = 0n, weight = 1n;
  tokens.forEach((token, index) => {
    hash = appendToHash(hash, token);
    if (index < tokenCount) weight = weight * HASH_BASE % HASH_MODULUS;
    else {
      hash = (hash + (HASH_MODULUS - weight) * BigInt(computeTextHash(tokens[index - tokenCount].text))) % HASH_MODULUS;
    }
    if (index + 1 >= tokenCount && hash === target) startIndexes.push(index + 1 - tokenCount);
  });
  return startIndexes;
}

function appendToHash(hash: bigint, token: TokenList[number]): bigint {
  return (hash * HASH_BASE + BigInt(computeTextHash(token.text))) % HASH_MODULUS;
}
