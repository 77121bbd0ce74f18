/**
 * Returns the number of leading indexes in `[0, length)` for which `isBefore` is true, in O(log length) calls.
 * `isBefore` must be false for every index after the first for which it is false.
 */
export function findPartitionPoint(length: number, isBefore: (index: number) => boolean): number {
  let low = 0;
  for (let high = length; low < high;) {
    const middle = (low + high) >>> 1;
    if (isBefore(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * Returns the lengths of the common prefix and the common suffix of two sequences. The two do not overlap.
 * @param isRangeEqual Compares `length` items of the first sequence with those of the second, from the given indexes.
 */
export function measureCommonEnds(
  firstLength: number,
  secondLength: number,
  isRangeEqual: (firstStart: number, secondStart: number, length: number) => boolean,
): { prefixLength: number; suffixLength: number } {
  const maxLength = Math.min(firstLength, secondLength);
  // Each step compares only the items that are not yet known to be equal, so the total work is linear.
  let prefixLength = 0, suffixLength = 0;
  findPartitionPoint(maxLength, (index) => {
    const isEqual = isRangeEqual(prefixLength, prefixLength, index + 1 - prefixLength);
    if (isEqual) prefixLength = index + 1;
    return isEqual;
  });
  findPartitionPoint(maxLength - prefixLength, (index) => {
    const isEqual = isRangeEqual(firstLength - index - 1, secondLength - index - 1, index + 1 - suffixLength);
    if (isEqual) suffixLength = index + 1;
    return isEqual;
  });
  return { prefixLength, suffixLength };
}
