import { isDeepStrictEqual } from "node:util";
import { LIMITS, quoteValue, WikiError } from "../core/mod.ts";
import { expandBraces, isGlob, matchesGlob } from "./glob.ts";

/** An inclusive range of 1-based line numbers. */
export type CitedLineRange = readonly [first: number, last: number];

/** One entry of a page's `code:` list. With neither `symbol` nor `lines` it cites a file, a directory or a glob. */
export interface Citation {
  /** Relative to the checkout root. A directory may end in `/`; the root itself is `**`. */
  path: string;
  /** A qualified name: identifiers joined by dots, outermost first. */
  symbol?: string;
  lines?: CitedLineRange;
  /** The serialized `CitationPin`. Absent for a directory, a glob, or an entry that has never been pinned. */
  pin?: string;
}

const PINNED_ENTRY = /^(.*\S)\s+@([0-9a-z]+(?:\.[0-9a-z]+)*)$/;
const LINE_RANGE_ANCHOR = /^(.+)(?:#L|:)(\d+)(?:-L?(\d+))?$/;
// A directory may be named `C#`, and a symbol `operator/` or `Pool.#size`.
const SYMBOL_ANCHOR = /^((?:.*\/)?[^/#]+)#([^/]+|[^/]*operator\/=?|[^/]*\.\/)$/;

/** Parses an anchor or a pinned entry. Throws `bad_request` if `entry` is malformed or points outside the checkout. */
export function parseCitation(entry: string): Citation {
  const createError = (expected: string) =>
    new WikiError("bad_request", `cannot cite ${quoteValue(entry)}: expected ${expected}`);
  const citation = parseEntry(entry, createError);
  // Normalization can change the meaning: the file "a:1/." would be stored as "a:1", which is line 1 of "a".
  const normalizedEntry = formatCitation(citation);
  if (normalizedEntry === entry || isDeepStrictEqual(parseEntry(normalizedEntry, createError), citation)) {
    return citation;
  }
  throw createError("a plain path, with at most one symbol or line range after it");
}

function parseEntry(entry: string, createError: (expected: string) => WikiError): Citation {
  const text = entry.trim();
  if (text.length > LIMITS.pathBytes) throw createError(`at most ${LIMITS.pathBytes} characters`);
  if (!text || /\p{Cc}/u.test(text)) throw createError("one line, such as src/pool.ts#Pool.acquire");

  const [, anchor = text, pin] = PINNED_ENTRY.exec(text) ?? [];
  const range = LINE_RANGE_ANCHOR.exec(anchor);
  const symbol = range ? null : SYMBOL_ANCHOR.exec(anchor);
  const rawPath = ((range ?? symbol)?.[1] ?? anchor).replaceAll("\\", "/");
  const segments = rawPath.split("/").filter((segment) => segment && segment !== ".");
  if (/^(\/|[a-z]:\/)/i.test(rawPath) || segments.some((segment) => /^\.(\.|git)$/i.test(segment))) {
    throw createError('a path from the root of the checkout, with no ".." or ".git"');
  }
  const citation: Citation = { path: segments.length ? segments.join("/") + (rawPath.endsWith("/") ? "/" : "") : "**" };
  if (isScopeCitation(citation)) {
    if (range || symbol) throw createError("one file before a symbol or line range, not a directory or glob");
    expandBraces(citation.path);
    return citation;
  }
  if (range) {
    const [first, last] = [Number(range[2]), Number(range[3] ?? range[2])];
    if (first < 1 || last < first || last > 1e9) {
      throw createError("ascending line numbers that start at 1 or later, such as L10-L20");
    }
    citation.lines = [first, last];
  }
  if (symbol) citation.symbol = symbol[2].replace(/\(\)$/, "").replace(/::|(?<=\w)#/g, ".");
  if (pin) citation.pin = pin;
  return citation;
}

/** Formats a citation without its pin. Two entries cite the same code if their anchors are equal. */
export function formatAnchor({ path, symbol, lines }: Citation): string {
  if (lines) return `${path}#L${lines[0]}${lines[1] > lines[0] ? `-L${lines[1]}` : ""}`;
  return symbol ? `${path}#${symbol}` : path;
}

/** Returns the anchor of `entry`. A malformed entry is returned unchanged, so that it can be preserved or removed. */
export function normalizeAnchor(entry: string): string {
  try {
    return formatAnchor(parseCitation(entry));
  } catch {
    return entry;
  }
}

/** Formats a `code:` entry. Prepends `./` if YAML would not accept the first character in a plain scalar. */
export function formatCitation(citation: Citation): string {
  const anchor = formatAnchor(citation).replace(/^(?![\p{L}\p{N}_.])/u, "./");
  return citation.pin ? `${anchor} @${citation.pin}` : anchor;
}

/** Whether the citation is a glob or a directory, which selects the files that a page applies to and has no pin. */
export function isScopeCitation({ path }: Citation): boolean {
  return path.endsWith("/") || isGlob(path);
}

/** Whether the citation applies to `file`, which is relative to the checkout root. */
export function coversFile({ path }: Citation, file: string): boolean {
  const [citedPath, filePath] = [path.normalize(), file.normalize()];
  return isGlob(citedPath)
    ? matchesGlob(citedPath, filePath)
    : `${filePath}/`.startsWith(citedPath.replace(/\/?$/, "/"));
}

/** Returns the path segments before the first wildcard, in NFC, or "" for the root. They contain every covered file. */
export function getLiteralPrefix({ path }: Citation): string {
  const segments = path.normalize().split("/").filter(Boolean);
  return (isGlob(path) ? segments.slice(0, segments.findIndex((name) => /[*?{]/.test(name))) : segments).join("/");
}

export type CitationState = "fresh" | "applies" | "moved" | "changed" | "missing" | "unchecked";

export const UNPINNED_REASON = "it is not pinned; cite it to pin it";

/** What made a citation `changed` or `missing`. */
export interface ChangeCauses {
  /** The commits that changed the cited code since it was pinned, newest first. */
  commits: { sha: string; subject: string }[];
  /** Whether the cited code in the working tree differs from that in HEAD. */
  isUncommitted: boolean;
}

/** The result of checking one citation against a checkout. */
export interface CitationCheckResult {
  /** The citation as written, without its pin. */
  anchor: string;
  state: CitationState;
  /** The code's new anchor. Set for `moved`, and for `changed` code that has also moved. */
  movedTo?: string;
  /** A unified diff of the cited code. Set for `changed` if `withDiff` is true and git has the pinned text. */
  diff?: string;
  /** The cause of `missing` or `unchecked`. For `changed`, set only if the cited lines cannot be located. */
  reason?: string;
  /** Set for `changed` and `missing` if `withCauses` is true and git has the history. */
  causes?: ChangeCauses;
}
