import { Buffer } from "node:buffer";
import { findPartitionPoint } from "../core/mod.ts";
import type { CharRange } from "./session_read_tracker.ts";

/** An upper bound on the length of a well-formed grapheme cluster, such as a family emoji. */
const MAX_GRAPHEME_CHARS = 64;

/** Matches Latin, Greek and Cyrillic text in which each code unit is a grapheme cluster. */
const SINGLE_UNIT_GRAPHEMES = /^[^\r\u0300-\u036f\u0483-\uffff]*$/;

let segmenter: Intl.Segmenter | undefined;

/**
 * Truncates the range of `text` from `start` to `end` to at most `maxChars`. The result ends at a line break if one is
 * in its last fifth, and never splits a grapheme cluster. It includes one cluster even if that exceeds `maxChars`, so
 * that paging always advances.
 */
export function truncateRange(text: string, start: number, end: number, maxChars = Infinity): CharRange {
  const alignedStart = start > 0 && start < end ? findGraphemeRange(text, start)[0] : start;
  if (end - alignedStart <= maxChars) return [alignedStart, end];
  const lineEnd = alignedStart + text.slice(alignedStart, alignedStart + maxChars).lastIndexOf("\n") + 1;
  if (lineEnd - alignedStart >= maxChars * 0.8) return [alignedStart, lineEnd];
  const [graphemeStart, graphemeEnd] = findGraphemeRange(text, alignedStart + maxChars);
  return [alignedStart, graphemeStart > alignedStart ? graphemeStart : graphemeEnd];
}

/** Truncates `range` as `truncateRange` does, so that it takes at most `maxBytes` as a JSON string in UTF-8. */
export function truncateRangeToBytes(text: string, [start, end]: CharRange, maxBytes?: number): CharRange {
  if (maxBytes === undefined) return [start, end];
  const isWithinLimit = (charCount: number) =>
    Buffer.byteLength(JSON.stringify(text.slice(start, start + charCount))) <= maxBytes;
  const maxChars = Math.min(end - start, maxBytes);
  const charCount = isWithinLimit(maxChars)
    ? maxChars
    : findPartitionPoint(maxChars, (index) => isWithinLimit(index + 1));
  return truncateRange(text, start, end, Math.max(1, charCount));
}

function findGraphemeRange(text: string, index: number): CharRange {
  // Creating a segmenter takes 20 ms.
  if (SINGLE_UNIT_GRAPHEMES.test(text.slice(Math.max(0, index - 1), index + 2))) return [index, index + 1];
  segmenter ??= new Intl.Segmenter();
  const windowStart = Math.max(0, index - MAX_GRAPHEME_CHARS);
  const grapheme = segmenter.segment(text.slice(windowStart, index + MAX_GRAPHEME_CHARS)).containing(
    index - windowStart,
  )!;
  // The cluster extends past the start of the window, so fall back to a code point boundary.
  if (grapheme.index === 0 && windowStart > 0) {
    const start = text.codePointAt(index - 1)! > 0xffff ? index - 1 : index;
    return [start, start + (text.codePointAt(start)! > 0xffff ? 2 : 1)];
  }
  return [windowStart + grapheme.index, windowStart + grapheme.index + grapheme.segment.length];
}

/** Returns the length of `text` as a JSON string, without the quotes. */
export function getJsonLength(text: string): number {
  return JSON.stringify(text).length - 2;
}

/** Returns the longest prefix of `text` that, with an ellipsis, takes at most `maxChars` as JSON. */
export function truncateText(text: string, maxChars: number): string {
  if (getJsonLength(text) <= maxChars) return text;
  for (let charCount = maxChars - 1; charCount > 0;) {
    const truncated = `${text.slice(...truncateRange(text, 0, text.length, charCount)).trimEnd()}…`;
    if (getJsonLength(truncated) <= maxChars) return truncated;
    charCount = Math.min(charCount - 1, Math.floor(charCount * maxChars / getJsonLength(truncated)));
  }
  return "";
}
