// A posting records that a page contains a term, with a quantized weight. It has two encodings.
// - In a page's entry it is text: a space, the term, "!" and a letter for the weight level ("a" is the highest weight).
// - In a posting list it is an integer. Ascending order is by descending weight, then by page id.

import { findPartitionPoint } from "../../core/mod.ts";

export const WEIGHT_LEVEL_COUNT = 16;
const MAX_WEIGHT_CHAR_CODE = "a".charCodeAt(0);
const PAGE_ID_BITS = 26;
export const PAGE_ID_MASK = (1 << PAGE_ID_BITS) - 1;

const SUFFIX_BY_LEVEL = Array.from(
  { length: WEIGHT_LEVEL_COUNT },
  (_, level) => `!${String.fromCharCode(MAX_WEIGHT_CHAR_CODE + level)}`,
);

/** Returns the text that follows a term whose `weight` is in [0, 1]. */
export function formatPostingSuffix(weight: number): string {
  return SUFFIX_BY_LEVEL[Math.max(0, WEIGHT_LEVEL_COUNT - 1 - Math.floor(weight * WEIGHT_LEVEL_COUNT))];
}

/** Returns the integer encoding of a posting. `levelCharCode` is the code of the letter in its text encoding. */
export function encodePosting(levelCharCode: number, pageId: number): number {
  return (levelCharCode - MAX_WEIGHT_CHAR_CODE) << PAGE_ID_BITS | pageId;
}

/**
 * Returns the offset in `postings` of the first term after `afterOffset` that starts with `prefix`, or 0.
 * End `prefix` with "!" for an exact match.
 */
export function findTermOffset(postings: string, prefix: string, afterOffset = 0): number {
  // `indexOf` stops at each occurrence of the pattern's first character, so a leading space would make it slower.
  let offset = afterOffset;
  do offset = postings.indexOf(prefix, offset + 1); while (offset > 0 && postings[offset - 1] !== " ");
  return Math.max(offset, 0);
}

export function getPostingLevel(posting: number): number {
  return posting >> PAGE_ID_BITS;
}

export function getPostingWeight(posting: number): number {
  return (WEIGHT_LEVEL_COUNT - 0.5 - getPostingLevel(posting)) / WEIGHT_LEVEL_COUNT;
}

/** Returns the number of items in `sorted` that are less than `value`. */
export function findLowerBound<Item>(sorted: ArrayLike<Item>, value: Item): number {
  return findPartitionPoint(sorted.length, (index) => sorted[index] < value);
}

export function includesByBinarySearch(sorted: ArrayLike<number>, value: number): boolean {
  return sorted[findLowerBound(sorted, value)] === value;
}

/** Merges two ascending lists, each of at most `limit` items, up to `limit`. It may return one of its arguments. */
export function mergeSortedLists(
  first: readonly number[],
  second: readonly number[],
  limit = Infinity,
): readonly number[] {
  if (!first.length || !second.length) return first.length ? first : second;
  const length = Math.min(first.length + second.length, limit);
  const merged: number[] = [];
  for (let i = 0, j = 0; i + j < length;) {
    merged.push(j === second.length || i < first.length && first[i] < second[j] ? first[i++] : second[j++]);
  }
  return merged;
}
