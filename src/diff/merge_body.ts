import { getOutermostBlock, groupSiblingHeadings } from "../markdown/mod.ts";
import { orderEdits } from "./order_edits.ts";
import type { StructureViolation, TracedVersions } from "./check_structure.ts";
import type { LineEdit, LineIndexRange } from "./combine_edits.ts";
import { findUniqueCommonSubsequence } from "./find_changes.ts";
import {
  type ConflictRanges,
  getMergedLineText,
  type LineMergePlan,
  locateConflict,
  mapVersions,
  MAX_CONFLICTS,
  MERGE_SIDES,
  type MergedLine,
  mergeLines,
  type MergeVersions,
  type PartMergeResult,
  stripMarkdownLineEnding,
} from "./merge_lines.ts";
import { type ParsedLines, parseLines, traceOrigins } from "./trace_origins.ts";

/**
 * Merges a page body by lines, then checks that each line is in the same section and block as in its writer's version.
 * `rawLines` include their line endings.
 */
export function mergeBody(rawLines: MergeVersions<string[]>, budgetMs: number): PartMergeResult {
  const texts = mapVersions(rawLines, (lines) => lines.map(stripMarkdownLineEnding));
  let merge = mergeLines(texts, budgetMs);
  const [current, mine] = MERGE_SIDES.map((side) => parseLines(texts[side]));

  // Add the headings that both writers inserted to the base, so that the lines under them merge into one section.
  const sharedLines = findSharedLines({ current, mine }, merge);
  const addedIndexes = new Set<number>();
  if (sharedLines.size > 0) {
    const base: string[] = [];
    for (let index = 0; index <= rawLines.base.length; index++) {
      for (const shared of sharedLines.get(index) ?? []) addedIndexes.add(base.push(rawLines.current[shared]) - 1);
      if (index < rawLines.base.length) base.push(rawLines.base[index]);
    }
    rawLines = { ...rawLines, base };
    texts.base = base.map(stripMarkdownLineEnding);
    merge = mergeLines(texts, budgetMs);
  }
  const reportConflicts = (ranges: LineIndexRange[]): PartMergeResult => {
    const toOriginalIndex = (index: number) =>
      index - addedIndexes.values().filter((added) => added < index).toArray().length;
    const conflicts = ranges.slice(0, MAX_CONFLICTS).map((range): ConflictRanges => ({
      ...locateConflict(merge, range),
      base: { start: toOriginalIndex(range.start), end: toOriginalIndex(range.end) },
    }));
    return { lines: rawLines.current, conflicts };
  };
  if (merge.conflicts.length > 0) return reportConflicts(merge.conflicts);

  const base = parseLines(texts.base);
  const versions = {
    base,
    current: traceOrigins(base, current, merge.current),
    mine: traceOrigins(base, mine, merge.mine),
  };
  const { mergedLines, violations } = orderEdits(versions, merge);
  if (violations.length > 0) return reportConflicts(locateViolations(versions, merge, mergedLines, violations));
  return { lines: mergedLines.map((line) => getMergedLineText(rawLines, line)), conflicts: [] };
}

/**
 * Finds the headings that both writers inserted at one index of the base. Returns, by that index, current's line
 * indexes of those headings and of the blank lines that both writers inserted around them and at the end of the
 * insertion. The blank lines around two new lists are shared in the same way, so that they form one tight list.
 */
function findSharedLines(
  { current, mine }: { current: ParsedLines; mine: ParsedLines },
  merge: LineMergePlan,
): Map<number, number[]> {
  const sharedLines = new Map<number, number[]>();
  const repeatedHeadings = findRepeatedHeadings(current);
  const myEdits = new Map(merge.mine.edits.map((edit) => [edit.end, edit]));
  for (const edit of merge.current.edits) {
    const myEdit = myEdits.get(edit.end);
    // If both edits replace base lines, an identical heading is the same rename, not a shared insertion.
    if (!myEdit || (edit.start < edit.end && myEdit.start < myEdit.end)) continue;
    const [headings, myHeadings] = [listHeadingKeys(current, edit), listHeadingKeys(mine, myEdit)];
    const offsets = new Set<number>();
    const addRun = (offset: number, myOffset: number, step: number, isPartOfHeading = (_: number) => false): void => {
      for (; edit.lines[offset] === myEdit.lines[myOffset]; offset += step, myOffset += step) {
        if (edit.lines[offset]?.trim() !== "" && !isPartOfHeading(offset)) break;
        offsets.add(offset);
      }
    };
    for (const [offset, myOffset] of findUniqueCommonSubsequence(headings, myHeadings)) {
      if (repeatedHeadings.has(edit.sideStart + offset)) continue;
      const heading = current.blocks[edit.sideStart + offset];
      addRun(offset - 1, myOffset - 1, -1);
      addRun(
        offset,
        myOffset,
        1,
        (next) => next < edit.lines.length && current.blocks[edit.sideStart + next] === heading,
      );
    }
    if (isOneNewList(current, edit) && isOneNewList(mine, myEdit)) addRun(0, 0, 1);
    else if (offsets.size === 0) continue;
    addRun(edit.lines.length - 1, myEdit.lines.length - 1, -1);
    if (offsets.size > 0) {
      sharedLines.set(edit.end, [...offsets].sort((a, b) => a - b).map((offset) => edit.sideStart + offset));
    }
  }
  return sharedLines;
}

/** Finds the headings that have an identical sibling. Each of them starts a separate entry and is never shared. */
function findRepeatedHeadings(version: ParsedLines): Set<number> {
  return new Set(groupSiblingHeadings(version.lines, version).filter((group) => group.length > 1).flat());
}

/** Whether `edit` inserts one whole top-level list and no other content. */
function isOneNewList({ lines, blocks }: ParsedLines, { start, end, sideStart, lines: { length } }: LineEdit): boolean {
  const outerBlocks = new Set(
    blocks.slice(sideStart, sideStart + length).filter((_, offset) => lines[sideStart + offset].trim()).map(
      getOutermostBlock,
    ),
  );
  const [block] = outerBlocks;
  return start === end && outerBlocks.size === 1 && block?.kind === "list" && block.start >= sideStart &&
    getOutermostBlock(blocks[sideStart + length]) !== block;
}

/**
 * Returns a key for each line of `edit`: its heading path if it starts a section, otherwise `edit.side`, which never
 * equals a key of the other writer.
 */
function listHeadingKeys({ lines, blocks, sections }: ParsedLines, edit: LineEdit): string[] {
  return edit.lines.map((_, offset) => {
    const index = edit.sideStart + offset, block = blocks[index];
    if (!block?.level || block.start !== index) return edit.side;
    let key = `${block.level} ${lines[index]}`;
    for (let parent = sections[index]; parent >= edit.sideStart; parent = sections[parent]) key += `\n${lines[parent]}`;
    return key;
  });
}

/** Returns disjoint base ranges that span each violating line and the edits that most likely caused the violation. */
function locateViolations(
  versions: TracedVersions,
  merge: LineMergePlan,
  mergedLines: MergedLine[],
  violations: StructureViolation[],
): LineIndexRange[] {
  const opensContext = ({ blocks, contexts }: ParsedLines, start: number, end: number): boolean =>
    blocks.slice(start, end).some((block, offset) =>
      block?.level || contexts[start + offset + 1]?.start === start + offset
    );
  const changesContext = ({ side, start, end, sideStart, lines }: LineEdit): boolean =>
    opensContext(versions.base, start, end) || opensContext(versions[side], sideStart, sideStart + lines.length);
  const ranges: LineIndexRange[] = [];
  // Many violations can share a cause, so they are sampled at increasing intervals to bound the running time.
  for (
    let position = 0;
    position < violations.length && ranges.length < MAX_CONFLICTS;
    position += 1 + (position >> 4)
  ) {
    const { index, scope } = violations[position], line = mergedLines[index];
    const ownEdit = line.base < 0
      ? merge.edits.find(({ side, sideStart, lines }) =>
        line[side] >= sideStart && line[side] < sideStart + lines.length
      )
      : undefined;
    let { start, end } = ownEdit ?? { start: line.base, end: line.base + 1 };
    const causes = MERGE_SIDES.filter((side) => side !== ownEdit?.side).map((side) => {
      const { edits } = merge[side];
      const preceding = edits.filter((edit) => edit.start <= end);
      return (scope === "section" && preceding.findLast(changesContext)) || (preceding.at(-1) ?? edits[0]);
    });
    for (const cause of causes) {
      [start, end] = [Math.min(start, cause?.start ?? start), Math.max(end, cause?.end ?? end)];
    }
    while (ranges.length > 0 && ranges.at(-1)!.end >= start) {
      const previous = ranges.pop()!;
      [start, end] = [Math.min(start, previous.start), Math.max(end, previous.end)];
    }
    ranges.push({ start, end });
  }
  return ranges;
}
