import { getOutermostBlock } from "../markdown/mod.ts";
import { findStructureViolations, type StructureViolation, type TracedVersions } from "./check_structure.ts";
import type { LineEdit } from "./combine_edits.ts";
import {
  BLANK_SEPARATOR_LINE,
  type LineMergePlan,
  listInsertedLines,
  listUnchangedLines,
  type MergedLine,
} from "./merge_lines.ts";
import type { TracedLines } from "./trace_origins.ts";

/** The lines that replace a range of the base. It has several candidates where edits of both writers are adjacent. */
interface MergeSegment {
  /** The candidates in order of preference. The first is used unless it causes a structure violation. */
  candidates: MergedLine[][];
}

const MAX_PARSE_COUNT = 8;
/**
 * Sort keys for `rankLines`: BLOCK_RANK exceeds any nesting depth, and a heading has a higher rank than any other
 * block.
 */
const BLOCK_RANK = 100;
const HEADING_RANK = 200;

/**
 * Applies the edits of `merge`, which must have no line conflicts. Where edits of both writers are adjacent, it uses
 * the first ordering that keeps every line in its section and block. Returns the violations that no ordering avoids.
 *
 * All segments advance to their next candidate together, so the number of parses does not depend on the page size.
 */
export function orderEdits(
  versions: TracedVersions,
  merge: LineMergePlan,
): { mergedLines: MergedLine[]; violations: StructureViolation[] } {
  const segments = listSegments(versions, merge);
  for (let parseCount = 1;; parseCount++) {
    const mergedLines = segments.flatMap(({ candidates }) => candidates[0]);
    const violations = findStructureViolations(versions, mergedLines);
    const violatingIndexes = new Set(violations.map(({ index }) => index));
    let end = 0, hasAdvanced = false;
    for (const { candidates } of segments) {
      let start = end;
      end += candidates[0].length;
      if (candidates.length === 1) continue;
      // An arrangement also affects the adjacent line on each side, which may then parse as a heading or a
      // continuation.
      let limit = end;
      while (limit < mergedLines.length && isBlank(versions, mergedLines[limit])) limit++;
      for (start--; start <= limit && !violatingIndexes.has(start);) start++;
      if (start > limit) continue;
      candidates.shift();
      hasAdvanced = true;
    }
    if (!hasAdvanced || parseCount === MAX_PARSE_COUNT) return { mergedLines, violations };
  }
}

function listSegments(versions: TracedVersions, merge: LineMergePlan): MergeSegment[] {
  const sidesByIndex = new Map<number, Set<string>>();
  for (const { side, start, end } of merge.edits) {
    for (const index of [start, end]) sidesByIndex.getOrInsert(index, new Set()).add(side);
  }
  const isJunction = (index: number): boolean => sidesByIndex.get(index)!.size > 1;
  const edits = merge.edits.flatMap((edit) => splitEdit(edit, versions[edit.side], isJunction));

  const segments: MergeSegment[] = [];
  let baseIndex = 0;
  for (const [start, group] of Map.groupBy(edits, (edit) => edit.start)) {
    segments.push({ candidates: [listUnchangedLines(merge, baseIndex, start)] });
    const insertions = group.filter((edit) => edit.end === start);
    const candidates = isJunction(start)
      ? listArrangements(versions, insertions)
      : [insertions.flatMap(listInsertedLines)];
    segments.push({ candidates }, { candidates: [group.slice(insertions.length).flatMap(listInsertedLines)] });
    baseIndex = group.at(-1)!.end;
  }
  segments.push({ candidates: [listUnchangedLines(merge, baseIndex, versions.base.lines.length)] });
  return segments;
}

/**
 * Splits the new lines at both ends of the replacement `edit` into separate insertions, so that they can be ordered
 * relative to the other writer's insertions.
 */
function splitEdit(edit: LineEdit, { origins }: TracedLines, isJunction: (index: number) => boolean): LineEdit[] {
  const { start, end, sideStart, lines } = edit;
  if (start === end) return [edit];
  const editOrigins = origins.subarray(sideStart, sideStart + lines.length);
  const headLength = isJunction(start) ? Math.max(0, editOrigins.findIndex((origin) => origin >= 0)) : 0;
  const tailOffset = isJunction(end) ? editOrigins.findLastIndex((origin) => origin >= 0) + 1 || end - start : Infinity;
  return [
    { ...edit, end: start, lines: lines.slice(0, headLength) },
    { ...edit, sideStart: sideStart + headLength, lines: lines.slice(headLength, tailOffset) },
    { ...edit, start: end, sideStart: sideStart + tailOffset, lines: lines.slice(tailOffset) },
  ].filter((part) => part.end > part.start || part.lines.length > 0);
}

/** Lists the candidate orderings of `insertions`, which share one base index, in order of preference. */
function listArrangements(versions: TracedVersions, insertions: LineEdit[]): MergedLine[][] {
  const parts = insertions.map(listInsertedLines);
  const concatenated = parts.flat();
  if (new Set(insertions.map(({ side }) => side)).size < 2) {
    return [concatenated, [BLANK_SEPARATOR_LINE, ...concatenated], [...concatenated, BLANK_SEPARATOR_LINE]];
  }
  const swapped = concatenated.toSorted((a, b) =>
    Number(isSameSide(a, parts[0][0])) - Number(isSameSide(b, parts[0][0]))
  );
  const ranks = insertions.flatMap((edit) => rankLines(versions[edit.side], edit));
  const interleaved = Array.from(concatenated.keys()).sort((a, b) => ranks[a] - ranks[b]).map((index) =>
    concatenated[index]
  );
  const orders = [concatenated, interleaved, swapped];
  const addSeparators = (order: MergedLine[]): MergedLine[] =>
    order.flatMap((line, index) => {
      const previous = order[index - 1];
      const isBoundary = previous && !isSameSide(previous, line) && !isBlank(versions, previous) &&
        !isBlank(versions, line);
      return isBoundary && startsBlock(versions, line) ? [BLANK_SEPARATOR_LINE, line] : [line];
    });
  return [...orders, ...orders.map(addSeparators)];
}

/**
 * Returns a sort key for each line of an insertion. Lines that continue the innermost open block sort first, then those
 * that continue each outer block, then new sections in descending order of heading depth.
 */
function rankLines({ lines, blocks, contexts }: TracedLines, { sideStart, lines: { length } }: LineEdit): number[] {
  let rank = 0;
  const ranks = Array.from({ length }, (_, offset) => {
    const block = blocks[sideStart + offset];
    if (!lines[sideStart + offset].trim()) return rank;
    let openBlockCount = 0;
    for (let outer = block; outer; outer = outer.parent) openBlockCount += Number(outer.start < sideStart);
    const nextContext = contexts[sideStart + offset + 1];
    const level = block?.level ?? (nextContext?.start === sideStart + offset ? nextContext.level : undefined);
    return rank = Math.max(rank, level ? HEADING_RANK - level : BLOCK_RANK - openBlockCount);
  });
  // After a non-blank line, each blank line belongs to the block that follows it.
  if (lines[sideStart - 1]?.trim()) {
    for (let offset = length - 2; offset >= 0; offset--) {
      if (!lines[sideStart + offset].trim()) ranks[offset] = ranks[offset + 1];
    }
  }
  return ranks;
}

function isSameSide(first: MergedLine, second: MergedLine): boolean {
  return (first.current >= 0) === (second.current >= 0);
}

function isBlank(versions: TracedVersions, { current, mine }: MergedLine): boolean {
  return !(versions.current.lines[current] ?? versions.mine.lines[mine])?.trim();
}

/** Whether the inserted or modified `line` starts a top-level block in its writer's version. */
function startsBlock(versions: TracedVersions, line: MergedLine): boolean {
  const side = line.current >= 0 ? "current" : "mine";
  return getOutermostBlock(versions[side].blocks[line[side]])?.start === line[side];
}
