import { DEFAULT_DIFF_TIMEOUT_MS } from "./find_changes.ts";
import { mergeBody } from "./merge_body.ts";
import {
  type ConflictRanges,
  locateConflict,
  mapVersions,
  MAX_CONFLICTS,
  mergeLines,
  type MergeVersions,
} from "./merge_lines.ts";
import { mergePage } from "./merge_texts.ts";

/** Both writers' lines of one conflict. */
export interface ConflictSegment {
  current: string[];
  mine: string[];
}

/** A merged line, or a conflict at its position in the merged text. */
export type MergeSegment = string | ConflictSegment;

/** Bounds the running time. Only conflicts of structure or front matter need a pass for every `MAX_CONFLICTS`. */
const MAX_PASS_COUNT = 10;
const VERSION_NAMES = ["base", "current", "mine"] as const;

/**
 * Merges like `mergeTexts`, but returns the whole result with every conflict in place and untruncated. The texts must
 * have LF line endings. If `base` is undefined, all lines from the first difference to the last are one conflict.
 *
 * Each pass replaces the conflicts with a placeholder line in all three versions, until the versions merge.
 */
export function mergeIntoSegments(base: string | undefined, current: string, mine: string): MergeSegment[] {
  const originalLines = mapVersions({ base: base ?? "", current, mine }, (text) => text.split("\n"));
  const conflictByPlaceholder = new Map<string, MergeVersions<string[]>>();
  let lines = originalLines;
  for (let passIndex = 0; base !== undefined && passIndex < MAX_PASS_COUNT; passIndex++) {
    const texts = mapVersions(lines, (list) => list.join("\n"));
    const { text, conflictRanges } = mergePage(texts, mergeBody, DEFAULT_DIFF_TIMEOUT_MS);
    if (conflictRanges.length > 0) {
      lines = replaceConflicts(lines, alignConflicts(lines, conflictRanges), conflictByPlaceholder);
      continue;
    }
    const mergedLines = text.split("\n");
    const placeholders = mergedLines.filter((line) => conflictByPlaceholder.has(line));
    // Each placeholder must occur exactly once, or a conflict would be lost or repeated.
    if (placeholders.length !== conflictByPlaceholder.size || new Set(placeholders).size < placeholders.length) break;
    return mergedLines.flatMap((line) => {
      const conflict = conflictByPlaceholder.get(line);
      return conflict ? narrowConflict(conflict) : line;
    });
  }
  return narrowConflict({ ...originalLines, base: [] });
}

/**
 * Extends each of `conflictRanges` to the nearest lines that both writers kept, so that its three ranges correspond.
 * Returns disjoint ranges in text order.
 */
function alignConflicts(lines: MergeVersions<string[]>, conflictRanges: ConflictRanges[]): ConflictRanges[] {
  const merge = mergeLines(lines, DEFAULT_DIFF_TIMEOUT_MS);
  // A list of `MAX_CONFLICTS` is truncated, whereas the line merge lists all of its conflicts.
  const lineConflicts = conflictRanges.length < MAX_CONFLICTS ? [] : merge.conflicts;
  const keptLines = [
    mapVersions(lines, () => -1),
    ...lines.base.map((_, base) => ({
      base,
      current: merge.current.keptIndexes[base],
      mine: merge.mine.keptIndexes[base],
    })).filter(({ current, mine }) => current >= 0 && mine >= 0),
    mapVersions(lines, ({ length }) => length),
  ];
  const bounds = [...conflictRanges, ...lineConflicts.map((range) => locateConflict(merge, range))].map((ranges) => ({
    before: findFirstIndex(keptLines, (line) => VERSION_NAMES.some((name) => line[name] >= ranges[name].start)) - 1,
    after: findFirstIndex(keptLines, (line) => VERSION_NAMES.every((name) => line[name] >= ranges[name].end)),
  })).sort((a, b) => a.before - b.before);
  const disjointBounds: typeof bounds = [];
  for (const bound of bounds) {
    const previous = disjointBounds.at(-1);
    if (previous && bound.before < previous.after) previous.after = Math.max(previous.after, bound.after);
    else disjointBounds.push(bound);
  }
  return disjointBounds.map(({ before, after }) =>
    mapVersions(keptLines[before], (index, name) => ({ start: index + 1, end: keptLines[after][name] }))
  );
}

/** Binary search. `predicate` must be false for a prefix of `items` and true for the rest, including the last item. */
function findFirstIndex<Item>(items: Item[], predicate: (item: Item) => boolean): number {
  let [low, high] = [0, items.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (predicate(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * Returns `lines` with a placeholder line for each of `conflictRanges`, and adds the replaced lines to
 * `conflictByPlaceholder`. A conflict that contains an earlier placeholder absorbs that conflict.
 */
function replaceConflicts(
  lines: MergeVersions<string[]>,
  conflictRanges: ConflictRanges[],
  conflictByPlaceholder: Map<string, MergeVersions<string[]>>,
): MergeVersions<string[]> {
  const placeholders = conflictRanges.map((ranges) => {
    const replacedLines = mapVersions(ranges, ({ start, end }, name) => lines[name].slice(start, end));
    // The placeholder has the form of a YAML entry, so that front matter which contains it still merges by key.
    const placeholder = `${crypto.randomUUID()}: conflict`;
    conflictByPlaceholder.set(
      placeholder,
      mapVersions(
        replacedLines,
        (list, name) => list.flatMap((line) => conflictByPlaceholder.get(line)?.[name] ?? line),
      ),
    );
    for (const line of replacedLines.base) conflictByPlaceholder.delete(line);
    return placeholder;
  });
  return mapVersions(
    lines,
    (list, name) =>
      [...conflictRanges, undefined].flatMap((ranges, index) =>
        list.slice(conflictRanges[index - 1]?.[name].end ?? 0, ranges?.[name].start).concat(placeholders[index] ?? [])
      ),
  );
}

/**
 * Moves the undisputed lines at both ends out of `conflict`. A diff joins the edits of adjacent lines, so choosing one
 * writer's side would otherwise revert the other writer's edit of a neighboring line.
 */
function narrowConflict(conflict: MergeVersions<string[]>): MergeSegment[] {
  const reverseLines = (versions: MergeVersions<string[]>) => mapVersions(versions, (list) => list.toReversed());
  const head = splitUndisputedPrefix(conflict);
  const tail = splitUndisputedPrefix(reverseLines(head.rest));
  const { current, mine } = reverseLines(tail.rest);
  const segments = current.length + mine.length > 0 ? [{ current, mine }] : [];
  return [...head.prefix, ...segments, ...tail.prefix.toReversed()];
}

/** Splits off the leading lines that are equal in both writers' versions, or that only one writer edited. */
function splitUndisputedPrefix(versions: MergeVersions<string[]>): { prefix: string[]; rest: MergeVersions<string[]> } {
  const prefix: string[] = [];
  let baseIndex = 0;
  while (prefix.length < Math.min(versions.current.length, versions.mine.length)) {
    const [base, current, mine] = [
      versions.base[baseIndex],
      versions.current[prefix.length],
      versions.mine[prefix.length],
    ];
    const line = current === mine || current === base ? mine : mine === base ? current : undefined;
    if (line === undefined) break;
    const isEditOfBase = base !== undefined && areSimilarLines(base, line);
    const isLastLine = VERSION_NAMES.some((name) =>
      versions[name].length === (name === "base" ? baseIndex : prefix.length) + 1
    );
    // The last line of a version stays in the conflict, which may be one of structure and not of any single line.
    if (current !== mine && (!isEditOfBase || isLastLine)) break;
    prefix.push(line);
    if (isEditOfBase) baseIndex++;
  }
  return {
    prefix,
    rest: mapVersions(versions, (list, name) => list.slice(name === "base" ? baseIndex : prefix.length)),
  };
}

/** Whether the common prefix and suffix of `left` and `right` are at least a third of the longer one. */
function areSimilarLines(left: string, right: string): boolean {
  const shorterLength = Math.min(left.length, right.length);
  let [prefixLength, suffixLength] = [0, 0];
  while (prefixLength < shorterLength && left[prefixLength] === right[prefixLength]) prefixLength++;
  while (prefixLength + suffixLength < shorterLength && left.at(-1 - suffixLength) === right.at(-1 - suffixLength)) {
    suffixLength++;
  }
  return 3 * (prefixLength + suffixLength) >= Math.max(left.length, right.length);
}
