export type LineEnding = "\n" | "\r\n" | "\r";

/** A write checks one text dozens of times, and a scan of several megabytes takes milliseconds. */
const MIN_CACHED_CHARS = 500_000;
let textsWithoutCr: string[] = [];

function hasCr(text: string): boolean {
  if (text.length < MIN_CACHED_CHARS) return text.includes("\r");
  if (textsWithoutCr.includes(text)) return false;
  if (text.includes("\r")) return true;
  // An edit alternates between two versions.
  textsWithoutCr = [text, ...textsWithoutCr.slice(0, 1)];
  return false;
}

/** Replaces each bare CR, which CommonMark reads as a line ending, with LF. All offsets are preserved. */
export function replaceBareCr(text: string): string {
  return hasCr(text) ? text.replace(/\r(?!\n)/g, "\n") : text;
}

/** Returns CRLF if `text` has more CRLF than LF line endings, otherwise LF. */
export function getDominantLineEnding(text: string): LineEnding {
  if (!hasCr(text)) return "\n";
  let crlfSurplus = 0;
  for (let index = text.indexOf("\n"); index >= 0; index = text.indexOf("\n", index + 1)) {
    crlfSurplus += text[index - 1] === "\r" ? 1 : -1;
  }
  return crlfSurplus > 0 ? "\r\n" : "\n";
}

/** Returns the ending for lines inserted into `text`: CR if it has only CRs, otherwise its dominant line ending. */
export function detectLineEnding(text: string): LineEnding {
  return hasCr(text) && !text.includes("\n") ? "\r" : getDominantLineEnding(text);
}

export function convertLineEndings(text: string, lineEnding: LineEnding): string {
  return text.replace(/\r?\n/g, lineEnding);
}

export function countLineEndings(text: string): number {
  return createLineCounter(text)(text.length) - 1;
}

/** Creates a function that maps an offset in `text` to its 1-based line number. Offsets must be non-decreasing. */
export function createLineCounter(text: string): (offset: number) => number {
  text = replaceBareCr(text);
  let line = 1;
  let nextNewlineOffset = text.indexOf("\n");
  return (offset) => {
    for (; nextNewlineOffset >= 0 && nextNewlineOffset < offset; line++) {
      nextNewlineOffset = text.indexOf("\n", nextNewlineOffset + 1);
    }
    return line;
  };
}
