import { Buffer } from "node:buffer";
import { sha1 } from "@noble/hashes/legacy.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { encodeText } from "../core/mod.ts";
import { isPrivateWikiFileContent } from "./wiki_data.ts";

/** The Git LFS specification limits a pointer to fewer than 1,024 bytes. */
const MAX_LFS_POINTER_CHARS = 1023;
const LFS_POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\n(ext-.*\n)*oid sha256:[0-9a-f]{64}\nsize \d+\n/;

/** One version of a file. */
export interface SourceFile {
  path: string;
  /** With LF line endings and no byte order mark. */
  text: string;
  /** Git's SHA-1 id for these bytes, then for the same bytes with LF endings, as `core.autocrlf` would commit them. */
  blobIds: string[];
  /** The same ids in a SHA-256 repository. */
  sha256BlobIds: string[];
}

/** Returns undefined if `bytes` are a wiki's private data, which a citation must not disclose. */
export function createSourceFile(path: string, bytes: Uint8Array): SourceFile | undefined {
  const decoded = new TextDecoder().decode(bytes);
  const text = decoded.replaceAll("\r\n", "\n");
  if (isPrivateWikiFileContent(bytes, text)) return undefined;
  const contents = text !== decoded && !text.includes("\0") ? [bytes, convertCrlfToLf(bytes)] : [bytes];
  // Importing node:crypto would take longer than a hook's whole check, and Web Crypto is asynchronous.
  const computeIds = (hash: typeof sha1 | typeof sha256) =>
    contents.map((content) =>
      hash.create().update(encodeText(`blob ${content.length}\0`)).update(content).digest().toHex()
    );
  // The ids are computed on first use, since a file that no page cites is read only for its words.
  let blobIds: string[] | undefined, sha256BlobIds: string[] | undefined;
  return {
    path,
    text,
    get blobIds() {
      return blobIds ??= computeIds(sha1);
    },
    get sha256BlobIds() {
      return sha256BlobIds ??= computeIds(sha256);
    },
  };
}

/** Whether one of the source's blob ids starts with `idPrefix`. */
export function hasBlobId(source: SourceFile, idPrefix: string): boolean {
  const hasPrefix = (blobId: string) => blobId.startsWith(idPrefix);
  return source.blobIds.some(hasPrefix) || source.sha256BlobIds.some(hasPrefix);
}

export function isLfsPointer({ text }: SourceFile): boolean {
  return text.length <= MAX_LFS_POINTER_CHARS && LFS_POINTER.test(text);
}

/** Whether the text came from bytes that are binary or not UTF-8, so that equal text does not prove equal bytes. */
export function isLossyText(text: string): boolean {
  return text.includes("\uFFFD") || text.includes("\0");
}

/** Converts CRLF to LF. Decodes as Latin-1 to preserve a byte order mark and invalid UTF-8, as git does. */
function convertCrlfToLf(bytes: Uint8Array): Uint8Array {
  return Buffer.from(Buffer.from(bytes).toString("latin1").replaceAll("\r\n", "\n"), "latin1");
}
