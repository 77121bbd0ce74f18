import { diffArrays } from "diff";
import { findPartitionPoint } from "../core/mod.ts";

export const DEFAULT_DIFF_TIMEOUT_MS = 1000;

/**
 * The old items `[oldStart, oldEnd)` are replaced by the new items `[newStart, newEnd)`. One of the ranges may be
 * empty.
 */
export interface DiffRange {
  oldStart: number;
  oldEnd: number;
  newStart: number;
  newEnd: number;
}

/**
 * Returns the ordered changes that transform `oldItems` into `newItems`, with at least one equal item between any two.
 * If `approximate` is true, `budgetMs` was exceeded and some changes may include equal items.
 */
export function findDiffRanges(
  oldItems: string[],
  newItems: string[],
  budgetMs: number,
): { changes: DiffRange[]; approximate: boolean } {
  const deadline = performance.now() + budgetMs;
  const fullRange = { oldStart: 0, oldEnd: oldItems.length, newStart: 0, newEnd: newItems.length };
  // Half of `budgetMs` is reserved for the fallback, which diffs the gaps between anchors.
  const minimalChanges = findMinimalChanges(oldItems, newItems, fullRange, budgetMs / 2);
  const changes = minimalChanges ??
    listGapsBetweenAnchors(findUniqueCommonSubsequence(oldItems, newItems), fullRange).flatMap((gap) =>
      findMinimalChanges(oldItems, newItems, gap, (deadline - performance.now()) / 2) ??
        [trimCommonEnds(oldItems, newItems, gap)]
    );
  return { changes: slideChangesDown(oldItems, newItems, changes), approximate: !minimalChanges };
}

/** Calls `visitEqual` for each unchanged item and `visitChange` for each of `changes`, in text order. */
export function walkDiffRanges(
  changes: DiffRange[],
  oldLength: number,
  visitEqual: (oldIndex: number, newIndex: number) => void,
  visitChange?: (change: DiffRange) => void,
): void {
  let oldIndex = 0, newIndex = 0;
  for (const change of changes) {
    while (oldIndex < change.oldStart) visitEqual(oldIndex++, newIndex++);
    visitChange?.(change);
    oldIndex = change.oldEnd;
    newIndex = change.newEnd;
  }
  while (oldIndex < oldLength) visitEqual(oldIndex++, newIndex++);
}

function findMinimalChanges(
  oldItems: string[],
  newItems: string[],
  range: DiffRange,
  timeoutMs: number,
): DiffRange[] | undefined {
  const trimmedRange = trimCommonEnds(oldItems, newItems, range);
  const removedCount = trimmedRange.oldEnd - trimmedRange.oldStart,
    addedCount = trimmedRange.newEnd - trimmedRange.newStart;
  if (removedCount + addedCount === 0) return [];
  if (removedCount === 0 || addedCount === 0 || removedCount + addedCount === 2) return [trimmedRange];
  if (timeoutMs <= 0) return undefined;

  // `diffArrays` first discards the items that occur on one side only, so a complete rewrite is fast.
  const parts = diffArrays(
    oldItems.slice(trimmedRange.oldStart, trimmedRange.oldEnd),
    newItems.slice(trimmedRange.newStart, trimmedRange.newEnd),
    {
      timeout: timeoutMs,
    },
  );
  if (!parts) return undefined;
  const changes: DiffRange[] = [];
  let oldEnd = trimmedRange.oldStart, newEnd = trimmedRange.newStart;
  for (const part of parts) {
    const oldStart = oldEnd, newStart = newEnd;
    if (!part.added) oldEnd += part.count;
    if (!part.removed) newEnd += part.count;
    if (part.added || part.removed) appendChange(changes, { oldStart, oldEnd, newStart, newEnd });
  }
  return changes;
}

function trimCommonEnds(
  oldItems: string[],
  newItems: string[],
  { oldStart, oldEnd, newStart, newEnd }: DiffRange,
): DiffRange {
  while (oldStart < oldEnd && newStart < newEnd && oldItems[oldStart] === newItems[newStart]) oldStart++, newStart++;
  while (oldStart < oldEnd && newStart < newEnd && oldItems[oldEnd - 1] === newItems[newEnd - 1]) oldEnd--, newEnd--;
  return { oldStart, oldEnd, newStart, newEnd };
}

function listGapsBetweenAnchors(anchors: [number, number][], fullRange: DiffRange): DiffRange[] {
  const gaps: DiffRange[] = [];
  let oldStart = 0, newStart = 0;
  for (const [oldEnd, newEnd] of [...anchors, [fullRange.oldEnd, fullRange.newEnd]]) {
    if (oldStart < oldEnd || newStart < newEnd) gaps.push({ oldStart, oldEnd, newStart, newEnd });
    oldStart = oldEnd + 1;
    newStart = newEnd + 1;
  }
  return gaps;
}

/**
 * Shifts each insertion or deletion among repeated items to its last equivalent position. This canonical position
 * allows a merge to detect that two writers made the same change.
 */
function slideChangesDown(oldItems: string[], newItems: string[], changes: DiffRange[]): DiffRange[] {
  const shiftedChanges: DiffRange[] = [];
  for (const [index, nextChange] of changes.entries()) {
    const change = appendChange(shiftedChanges, nextChange);
    const limit = changes[index + 1]?.oldStart ?? oldItems.length;
    while (change.oldEnd < limit && canSlide(oldItems, newItems, change)) {
      change.oldStart++, change.oldEnd++, change.newStart++, change.newEnd++;
    }
  }
  return shiftedChanges;
}

function canSlide(oldItems: string[], newItems: string[], { oldStart, oldEnd, newStart, newEnd }: DiffRange): boolean {
  if (oldStart === oldEnd) return newItems[newStart] === newItems[newEnd];
  return newStart === newEnd && oldItems[oldStart] === oldItems[oldEnd];
}

/** Appends `change` to `changes`, or extends the last change if they are adjacent. Returns the new last change. */
function appendChange(changes: DiffRange[], change: DiffRange): DiffRange {
  const lastChange = changes.at(-1);
  if (lastChange?.oldEnd === change.oldStart) {
    return Object.assign(lastChange, { oldEnd: change.oldEnd, newEnd: change.newEnd });
  }
  changes.push(change);
  return change;
}

const DUPLICATE_INDEX = -1;

/**
 * Returns the longest increasing sequence of `[oldIndex, newIndex]` pairs of items that occur exactly once on each
 * side. This is the first step of the patience diff algorithm, and takes O(n log n) time for any input.
 */
export function findUniqueCommonSubsequence(oldItems: string[], newItems: string[]): [number, number][] {
  const newIndexByItem = indexUniqueItems(newItems);
  const pairs: [number, number][] = [];
  for (const [item, oldIndex] of indexUniqueItems(oldItems)) {
    const newIndex = newIndexByItem.get(item) ?? DUPLICATE_INDEX;
    if (oldIndex !== DUPLICATE_INDEX && newIndex !== DUPLICATE_INDEX) pairs.push([oldIndex, newIndex]);
  }

  // chainEnds[n] is the pair with the lowest new index that ends a chain of n + 1 pairs.
  const chainEnds: number[] = [];
  const predecessors = pairs.map(([, newIndex], pairIndex) => {
    const chainLength = findPartitionPoint(chainEnds.length, (index) => pairs[chainEnds[index]][1] < newIndex);
    chainEnds[chainLength] = pairIndex;
    return chainLength > 0 ? chainEnds[chainLength - 1] : undefined;
  });

  const chain: [number, number][] = [];
  for (let pairIndex = chainEnds.at(-1); pairIndex !== undefined; pairIndex = predecessors[pairIndex]) {
    chain.push(pairs[pairIndex]);
  }
  return chain.reverse();
}

/** Maps each item to its index, or to `DUPLICATE_INDEX` if it occurs more than once. */
function indexUniqueItems(items: string[]): Map<string, number> {
  const indexByItem = new Map<string, number>();
  items.forEach((item, index) => indexByItem.set(item, indexByItem.has(item) ? DUPLICATE_INDEX : index));
  return indexByItem;
}
