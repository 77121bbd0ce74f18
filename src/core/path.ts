import { Buffer } from "node:buffer";
import { quoteValue, WikiError } from "./errors.ts";
import { LIMITS } from "./limits.ts";

/** Validates and normalizes the file path `input`. Returns "" for the root. Throws `bad_path`. */
export function parseFilePath(input: string): string {
  const createPathError = (reason: string) => new WikiError("bad_path", `path ${quoteValue(input)} ${reason}`);
  if (Buffer.byteLength(input) > LIMITS.pathBytes) throw createPathError(`is longer than ${LIMITS.pathBytes} bytes`);
  if (!input.isWellFormed()) throw createPathError("is not valid Unicode");
  if (/\p{Cc}/u.test(input)) throw createPathError("contains a control character");
  if (input.includes("\\")) throw createPathError("contains a backslash; separate segments with /");
  const segments = input.normalize("NFC").split("/").filter(Boolean);
  if (segments.length > LIMITS.pathDepth) throw createPathError(`has more than ${LIMITS.pathDepth} segments`);
  for (const segment of segments) {
    if (segment === "." || segment === "..") throw createPathError(`contains a ${quoteValue(segment)} segment`);
    if (!segment.trim()) throw createPathError("contains a blank segment");
    if (Buffer.byteLength(segment) > LIMITS.pathSegmentBytes) {
      throw createPathError(`has a segment longer than ${LIMITS.pathSegmentBytes} bytes`);
    }
  }
  return segments.join("/");
}

/** Normalizes a page or section path, removing any `.md` suffix. Returns "" for the root. Throws `bad_path`. */
export function parsePathPrefix(input: string): string {
  const path = parseFilePath(input);
  // The remainder is validated again, because removing the suffix from "...md" yields "..".
  return /\.md$/i.test(path) ? parsePathPrefix(path.replace(/(\.md)+$/i, "")) : path;
}

/** Normalizes the page path `input`. Throws `bad_path` if it is invalid or empty. */
export function parsePath(input: string): string {
  const path = parsePathPrefix(input);
  if (!path) throw new WikiError("bad_path", "path is empty");
  return path;
}

/**
 * Returns the case-insensitive comparison key of `path`. Its length may differ from that of `path`, so slice paths by
 * segments, not by offsets.
 */
export function getPathKey(path: string): string {
  const lowerCasePath = path.toLowerCase();
  return /[^ -~]/.test(lowerCasePath) ? lowerCasePath.replaceAll("ς", "σ").normalize("NFC") : lowerCasePath;
}

export function getBaseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function getParentPath(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

/** Returns the first segment of `path`. */
export function getTopLevelSection(path: string): string {
  return path.split("/", 1)[0];
}

/** The top-level section that belongs to the OS user, and not to a repository. */
export const PERSONAL_SECTION = "personal";

export function isPersonalPath(path: string): boolean {
  // An unparsed path may have leading slashes or an extension.
  return /^\/*personal(\/|(\.md)*\/*$)/i.test(path);
}

/** Lists the ancestors of `path` and `path` itself. For "a/b/c" it returns "a", "a/b" and "a/b/c". */
export function listAncestorPaths(path: string): string[] {
  const paths: string[] = [];
  for (let end = -1; (end = path.indexOf("/", end + 1)) >= 0;) paths.push(path.slice(0, end));
  paths.push(path);
  return paths;
}

export function joinPath(...parts: string[]): string {
  return parts.filter(Boolean).join("/");
}

/** Whether `path` equals `prefix` or is a descendant of it. Compares whole segments, case-insensitively. */
export function isWithinPrefix(path: string, prefix: string): boolean {
  return !prefix || `${getPathKey(path)}/`.startsWith(`${getPathKey(prefix)}/`);
}

/** Replaces the leading segments `oldPrefix` of `path` with `newPrefix`. `path` must be within `oldPrefix`. */
export function replacePathPrefix(path: string, oldPrefix: string, newPrefix: string): string {
  return joinPath(newPrefix, ...path.split("/").slice(oldPrefix ? oldPrefix.split("/").length : 0));
}

/** Returns the section whose `raw/` directory contains `path` ("" for the root), or undefined if there is none. */
export function findRawDirectorySection(path: string): string | undefined {
  const match = /^(?:([^/]+)\/)??raw\//i.exec(path);
  return match ? match[1] ?? "" : undefined;
}

/** Returns the default title of a page or section. For "release-notes" it returns "Release notes". */
export function deriveTitleFromPath(path: string): string {
  const name = getBaseName(path);
  return (name.replace(/[-_]+/g, " ").trim() || name).replace(/^./u, (first) => first.toUpperCase());
}

/** Percent-encodes each segment of `path`, including parentheses, which would terminate a Markdown link. */
export function encodePath(path: string): string {
  return path.split("/").map(encodeURIComponent).join("/").replaceAll("(", "%28").replaceAll(")", "%29");
}

/** Reverses `encodePath`. Throws `bad_path` if `encodedPath` is malformed. */
export function decodePath(encodedPath: string): string {
  try {
    return decodeURIComponent(encodedPath);
  } catch {
    throw new WikiError("bad_path", `path ${quoteValue(encodedPath)} is not percent-encoded UTF-8`);
  }
}

/**
 * Matches the extensions of files that pages embed or link to. Plain text and data formats are excluded, because in a
 * repository such files are source code or secrets.
 */
export const ATTACHMENT_EXTENSION_PATTERN = new RegExp(
  "\\.(a?png|jpe?g|gif|svg|webp|avif|bmp|tiff?|heic|ico|pdf|epub|docx?|xlsx?|pptx?|od[tspg]|" +
    "mp[34]|m4a|wav|flac|og[gv]|opus|webm|mov|mkv|canvas|drawio|excalidraw)$",
  "i",
);
