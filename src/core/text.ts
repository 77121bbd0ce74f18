import { measureCommonEnds } from "./binary_search.ts";
import { WikiError } from "./errors.ts";

// `ignoreBOM` preserves a leading BOM, so that decoded text encodes to the original bytes.
const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const encoder = new TextEncoder();
let nodeCrypto: typeof import("node:crypto");

/** Decodes `bytes` as UTF-8. Throws `bad_request`, with `inputName` in the message, if they are invalid. */
export function decodeText(bytes: Uint8Array | ArrayBuffer, inputName = "the text"): string {
  try {
    return decoder.decode(bytes);
  } catch {
    throw new WikiError("bad_request", `${inputName} is not valid UTF-8`);
  }
}

export function encodeText(text: string): Uint8Array<ArrayBuffer> {
  return encoder.encode(text);
}

/**
 * Returns the range of whole lines outside which `oldText` and `text` are equal. It starts at `start` in both, and ends
 * at `oldEnd` in `oldText` and at `end` in `text`.
 */
export function findChangedLines(oldText: string, text: string): { start: number; oldEnd: number; end: number } {
  const { prefixLength, suffixLength } = measureCommonEnds(
    oldText.length,
    text.length,
    (oldStart, start, length) => oldText.slice(oldStart, oldStart + length) === text.slice(start, start + length),
  );
  const end = text.indexOf("\n", text.length - suffixLength) + 1 || text.length;
  const start = prefixLength && text.lastIndexOf("\n", prefixLength - 1) + 1;
  return { start, oldEnd: end + oldText.length - text.length, end };
}

/** Returns the SHA-256 of `data` in lowercase hexadecimal. A string is hashed as UTF-8. */
export function computeSha256(data: string | Uint8Array): string {
  return loadNodeCrypto().hash("sha256", data);
}

/** Loads `node:crypto` on first use, because it adds about 10% to the start-up time and many processes do not need it. */
export function loadNodeCrypto(): typeof nodeCrypto {
  return nodeCrypto ??= globalThis.process.getBuiltinModule("node:crypto");
}

/**
 * Parses `bytes` as UTF-8 JSON, ignoring the leading BOM that Windows tools write. Throws `bad_request`, with
 * `inputName` in the message, if they are invalid.
 */
export function decodeJson(bytes: Uint8Array | ArrayBuffer, inputName: string): unknown {
  const text = decodeText(bytes, inputName).replace(/^\uFEFF/, "");
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new WikiError("bad_request", `${inputName} is not valid JSON: ${(error as Error).message}`);
  }
}

/**
 * Quotes `word` for sh, bash, zsh and fish. Backslashes and dollar signs are escaped outside the quotes, since fish
 * interprets a backslash inside them, and agent clients substitute `$NAME` before a shell sees the command.
 */
export function quoteShellArgument(word: string): string {
  return /^[\w/.:-]+$/.test(word) ? word : `'${word.replace(/['\\$]/g, "'\\$&'")}'`;
}
