import { combineEdits, type LineEdit, type LineIndexRange } from "./combine_edits.ts";
import { findDiffRanges, walkDiffRanges } from "./find_changes.ts";

export type MergeSide = LineEdit["side"];
export const MERGE_SIDES = ["current", "mine"] as const;

/** The three inputs of a merge. */
export type MergeVersions<T> = Record<MergeSide | "base", T>;

/** A range of lines in each version. */
export type ConflictRanges = MergeVersions<LineIndexRange>;

/** The result of merging the front matter or the body of a page. */
export interface PartMergeResult {
  /** The merged lines, with their line endings where present. A conflicting range has the lines of `current`. */
  lines: string[];
  conflicts: ConflictRanges[];
}

export const MAX_CONFLICTS = 10;

/** A writer's changes to the base. */
export interface SideDiff {
  edits: LineEdit[];
  /** For each base line, its index in the writer's lines, or -1 if the writer changed or deleted it. */
  keptIndexes: Int32Array;
}

/** The edits and conflicts of a line-based three-way merge, before the edits are applied. */
export interface LineMergePlan extends Record<MergeSide, SideDiff> {
  /** The edits of both writers in base order. Incomplete if there are `conflicts`. */
  edits: LineEdit[];
  conflicts: LineIndexRange[];
}

/**
 * The provenance of a line of the result: its index in each version, or -1. A line that both writers kept has all
 * three indexes, a written line has only its writer's, and a blank separator added by the merge has none.
 */
export type MergedLine = MergeVersions<number>;

export const BLANK_SEPARATOR_LINE: MergedLine = { base: -1, current: -1, mine: -1 };

export function mapVersions<T, U>(
  versions: MergeVersions<T>,
  map: (value: T, name: MergeSide | "base") => U,
): MergeVersions<U> {
  return {
    base: map(versions.base, "base"),
    current: map(versions.current, "current"),
    mine: map(versions.mine, "mine"),
  };
}

/** Merges a scalar: returns `current` if it differs from `base`, otherwise `mine`. */
export function mergeScalarValue<T>({ base, current, mine }: MergeVersions<T>): T {
  return current === base ? mine : current;
}

/** Splits `text` after each LF, CRLF or bare CR, as CommonMark does. */
export function splitMarkdownLines(text: string): string[] {
  return text.match(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g) ?? [];
}

export function stripMarkdownLineEnding(line: string): string {
  if (line.endsWith("\r\n")) return line.slice(0, -2);
  return line.endsWith("\n") || line.endsWith("\r") ? line.slice(0, -1) : line;
}

/** Diffs both writers' `lines` (without line endings) against the base, and combines the edits. */
export function mergeLines(lines: MergeVersions<string[]>, budgetMs: number): LineMergePlan {
  const [current, mine] = MERGE_SIDES.map((side) => diffSide(side, lines.base, lines[side], budgetMs / 2));
  shiftInsertions(current, mine.edits, lines.current);
  shiftInsertions(mine, current.edits, lines.mine);
  const { edits, conflicts } = combineEdits(lines.base, current.edits, mine.edits);
  return { current, mine, edits, conflicts };
}

function diffSide(side: MergeSide, base: string[], lines: string[], budgetMs: number): SideDiff {
  const edits: LineEdit[] = [], keptIndexes = new Int32Array(base.length).fill(-1);
  walkDiffRanges(
    findDiffRanges(base, lines, budgetMs).changes,
    base.length,
    (baseIndex, index) => keptIndexes[baseIndex] = index,
    ({ oldStart, oldEnd, newStart, newEnd }) =>
      edits.push({ side, start: oldStart, end: oldEnd, lines: lines.slice(newStart, newEnd), sideStart: newStart }),
  );
  return { edits, keptIndexes };
}

/**
 * A block inserted next to a blank line can be diffed as before or after that line, and the diff uses the latter. If
 * that index is inside one of `otherEdits`, this function shifts the insertion to the equivalent index before it.
 */
function shiftInsertions({ edits, keptIndexes }: SideDiff, otherEdits: LineEdit[], lines: string[]): void {
  let otherIndex = 0;
  for (const [index, edit] of edits.entries()) {
    while (otherEdits[otherIndex]?.end <= edit.start) otherIndex++;
    const start = otherEdits[otherIndex]?.start, { length } = edit.lines;
    if (edit.start !== edit.end || !(start < edit.start) || edits[index - 1]?.end >= start) continue;
    const sideStart = edit.sideStart - (edit.start - start);
    if (
      !lines.slice(sideStart, edit.sideStart).every((line, offset) =>
        !line.trim() && line === lines[sideStart + length + offset]
      )
    ) {
      continue;
    }
    for (let baseIndex = start; baseIndex < edit.start; baseIndex++) keptIndexes[baseIndex] += length;
    Object.assign(edit, { start, end: start, sideStart, lines: lines.slice(sideStart, sideStart + length) });
  }
}

/** Lists the provenance of each line that `edit` inserts. */
export function listInsertedLines({ side, sideStart, lines }: LineEdit): MergedLine[] {
  return lines.map((_, offset) => ({ ...BLANK_SEPARATOR_LINE, [side]: sideStart + offset }));
}

/** Lists the provenance of the base lines `[start, end)`, which neither writer changed. */
export function listUnchangedLines({ current, mine }: LineMergePlan, start: number, end: number): MergedLine[] {
  const lines: MergedLine[] = [];
  for (let base = start; base < end; base++) {
    lines.push({ base, current: current.keptIndexes[base], mine: mine.keptIndexes[base] });
  }
  return lines;
}

/** Applies a merge that has no conflicts. At equal indexes, an insertion of `current` precedes one of `mine`. */
export function applyLineMerge(merge: LineMergePlan): MergedLine[] {
  const { edits } = merge;
  return edits
    .flatMap((edit, index) =>
      listUnchangedLines(merge, edits[index - 1]?.end ?? 0, edit.start).concat(listInsertedLines(edit))
    )
    .concat(listUnchangedLines(merge, edits.at(-1)?.end ?? 0, merge.current.keptIndexes.length));
}

/** Returns the text of a merged line. If `lines` include line endings, the ending of a base line is merged too. */
export function getMergedLineText(lines: MergeVersions<string[]>, { base, current, mine }: MergedLine): string {
  if (base < 0) return current >= 0 ? lines.current[current] : mine >= 0 ? lines.mine[mine] : "";
  return mergeScalarValue({ base: lines.base[base], current: lines.current[current], mine: lines.mine[mine] });
}

/** Maps a range of the base to each version, including every edit that overlaps it or inserts at its ends. */
export function locateConflict(merge: LineMergePlan, range: LineIndexRange): ConflictRanges {
  return { base: range, current: mapRange(range, merge.current.edits), mine: mapRange(range, merge.mine.edits) };
}

function mapRange({ start, end }: LineIndexRange, edits: LineEdit[]): LineIndexRange {
  const mapIndex = (edit: LineEdit | undefined, index: number): number =>
    edit ? edit.sideStart + edit.lines.length + Math.max(0, index - edit.end) : index;
  const first = edits.findLast((edit) => edit.start <= start);
  const last = edits.findLast((edit) => edit.start < end || edit.end === end);
  const startsInEdit = first && (first.end > start || first.start === start);
  return { start: startsInEdit ? first.sideStart : mapIndex(first, start), end: mapIndex(last, end) };
}

/** Merges `lines` without conflicts: removes the lines that either writer removed and keeps the insertions of both. */
export function mergeLinesByUnion(lines: MergeVersions<string[]>, budgetMs: number): MergedLine[] {
  const [current, mine] = MERGE_SIDES.map((side) => diffSide(side, lines.base, lines[side], budgetMs / 2));
  const insertions = Map.groupBy([...current.edits, ...mine.edits], (edit) => edit.end);
  const unionLines: MergedLine[][] = [];
  for (let base = 0; base <= lines.base.length; base++) {
    unionLines.push(insertions.get(base)?.flatMap(listInsertedLines) ?? []);
    const line = { base, current: current.keptIndexes[base], mine: mine.keptIndexes[base] };
    if (line.current >= 0 && line.mine >= 0) unionLines.push([line]);
  }
  return unionLines.flat();
}
