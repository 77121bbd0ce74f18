import { distance } from "fastest-levenshtein";
import { findLineContexts, type LineContext, type LineStructure, parseLineStructure } from "../markdown/mod.ts";
import { hasAlphanumeric, type LineEdit } from "./combine_edits.ts";
import type { SideDiff } from "./merge_lines.ts";

/** A page body: its lines without line endings, and their blocks, sections and contexts. */
export interface ParsedLines extends LineStructure {
  lines: string[];
  contexts: (LineContext | undefined)[];
}

export interface TracedLines extends ParsedLines {
  /** For each line, the index of the base line from which it was copied or modified, or -1 if it is new. */
  origins: Int32Array;
}

/** These two limits keep the search for a modified line linear in the size of the edit. */
const MAX_CANDIDATE_LINES = 8;
const MAX_COMPARED_CHARS = 120;
/** Two lines are versions of one line if their edit distance is below this fraction of their length. */
const MAX_DISTANCE_RATIO = 0.5;
/** Below this ratio, a change is a minor correction and the line still identifies its section. */
const MINOR_DISTANCE_RATIO = 0.1;
/** The distance ratio threshold for headings. It is higher because one correction changes more of a short line. */
const HEADING_DISTANCE_RATIO = 0.2;

export function parseLines(lines: string[]): ParsedLines {
  const structure = parseLineStructure(lines);
  return { lines, ...structure, contexts: findLineContexts(lines, structure.blocks) };
}

/** Finds the origin in `base` of each line of a writer's `version`, including modified lines and renamed headings. */
export function traceOrigins(base: ParsedLines, version: ParsedLines, { edits, keptIndexes }: SideDiff): TracedLines {
  const traced = { ...version, origins: new Int32Array(version.lines.length).fill(-1) };
  const indexes = keptIndexes.slice();
  const setOrigin = (baseIndex: number, index: number): void => {
    indexes[baseIndex] = index;
    traced.origins[index] = baseIndex;
  };
  keptIndexes.forEach((index, baseIndex) => index >= 0 && setOrigin(baseIndex, index));
  // A heading that is removed in one edit and written in another, optionally with words appended, was moved.
  // It is not paired with an unrelated heading as a rename.
  const removedLines = new Set(edits.flatMap(({ start, end }) => base.lines.slice(start, end)));
  const movedLines = removedLines.intersection(
    new Set(
      edits.flatMap(({ lines, sideStart }) =>
        lines.flatMap((line, offset) =>
          version.blocks[sideStart + offset]?.kind === "heading" ? listHeadingPrefixes(line) : line
        )
      ),
    ),
  );
  const setModifiedOrigin = (baseIndex: number, index: number): void => {
    const isSameHeading = `${version.lines[index]} `.startsWith(`${base.lines[baseIndex]} `);
    const isMoved = movedLines.has(base.lines[baseIndex]) || movedLines.has(version.lines[index]);
    if (!isMoved || !base.blocks[baseIndex]?.level || isSameHeading) {
      setOrigin(baseIndex, index);
    }
  };
  // Holds tentative heading pairs. The section content later determines whether a heading was renamed or replaced.
  const similarHeadings = new Map<number, number>();
  for (const [baseIndex, index] of edits.flatMap((edit) => pairModifiedLines(base, version, edit))) {
    if (!base.blocks[baseIndex]!.level || isEmptySection(base, baseIndex)) setModifiedOrigin(baseIndex, index);
    else if (getDistanceRatio(base.lines[baseIndex], version.lines[index]) < HEADING_DISTANCE_RATIO) {
      similarHeadings.set(baseIndex, index);
    }
  }

  // A removed heading counts as renamed if the first surviving line of its section is under a new heading. Iterating
  // backwards resolves subsections before their parents.
  const renames = new Map<number, number>();
  for (let baseIndex = base.lines.length - 1; baseIndex >= 0; baseIndex--) {
    const heading = renames.has(baseIndex) ? similarHeadings.get(baseIndex) ?? renames.get(baseIndex)! : -1;
    if (indexes[baseIndex] < 0 && heading >= 0 && traced.origins[heading] < 0) setModifiedOrigin(baseIndex, heading);
    const index = indexes[baseIndex];
    if (index < 0) continue;
    if (identifiesSection(base, baseIndex, version, index)) {
      renames.set(base.sections[baseIndex], version.sections[index]);
    }
  }
  return traced;
}

/** Returns the heading `line` and each of its prefixes that ends with a whole word. */
function listHeadingPrefixes(line: string): string[] {
  return [line, ...line.slice(0, MAX_COMPARED_CHARS).matchAll(/(?<!#) /g).map(({ index }) => line.slice(0, index))];
}

/** Pairs the lines that `edit` deletes with the lines that it inserts, in order. */
function pairModifiedLines(
  base: ParsedLines,
  version: ParsedLines,
  { start, end, sideStart, lines }: LineEdit,
): [baseIndex: number, index: number][] {
  const pairs: [number, number][] = [];
  const isLineForLine = lines.length === end - start;
  // Several headings in one edit may have been reordered, so they are paired by similarity only.
  const headingCount = new Set(base.blocks.slice(start, end).filter((block) => block?.level)).size;
  let nextIndex = sideStart;
  for (let baseIndex = start; baseIndex < end; baseIndex++) {
    const block = base.blocks[baseIndex];
    if (!block || !base.lines[baseIndex].trim()) continue;

    const isPositional = isLineForLine && (!block.level || headingCount === 1);
    const firstIndex = isLineForLine ? sideStart + baseIndex - start : nextIndex;
    const limit = isLineForLine ? firstIndex + 1 : Math.min(sideStart + lines.length, firstIndex + MAX_CANDIDATE_LINES);
    let bestIndex = -1, bestRatio = isPositional ? Infinity : block.level ? HEADING_DISTANCE_RATIO : MAX_DISTANCE_RATIO;
    for (let index = firstIndex; index < limit; index++) {
      if (version.blocks[index]?.kind !== block.kind) continue;
      const ratio = isPositional ? 0 : getDistanceRatio(base.lines[baseIndex], version.lines[index]);
      if (ratio < bestRatio) [bestIndex, bestRatio] = [index, ratio];
    }
    if (bestIndex < 0) continue;
    pairs.push([baseIndex, bestIndex]);
    nextIndex = bestIndex + 1;
  }
  return pairs;
}

/** Returns the index of the first non-blank line after `heading`, or `lines.length` if there is none. */
function findLineAfterHeading({ lines, blocks }: ParsedLines, heading: number): number {
  let index = heading + 1;
  while (index < lines.length && (blocks[index] === blocks[heading] || !lines[index].trim())) index++;
  return index;
}

function isEmptySection(version: ParsedLines, heading: number): boolean {
  return version.sections[findLineAfterHeading(version, heading)] !== heading;
}

/** Whether the base line `baseIndex`, which became line `index`, is evidence that their sections correspond. */
function identifiesSection(base: ParsedLines, baseIndex: number, version: ParsedLines, index: number): boolean {
  const [baseLine, line, block] = [base.lines[baseIndex], version.lines[index], base.blocks[baseIndex]];
  // Opening fences and table headers repeat across unrelated sections.
  const isHeader = block?.start === baseIndex && (block.kind === "fenced_code" || block.kind === "table");
  if (isHeader || !hasAlphanumeric(baseLine)) return false;
  // A subheading is evidence of a match between parent sections only if the parent has no text of its own.
  const isWeakEvidence = block?.level && !base.blocks[findLineAfterHeading(base, base.sections[baseIndex])]?.level;
  if (!isWeakEvidence && (baseLine === line || getDistanceRatio(baseLine, line) < MINOR_DISTANCE_RATIO)) return true;
  const [baseHeading, heading] = [base.lines[base.sections[baseIndex]], version.lines[version.sections[index]]];
  return getDistanceRatio(baseHeading ?? "", heading ?? "") < HEADING_DISTANCE_RATIO;
}

/**
 * Returns the edit distance divided by the longer length, ignoring case and leading markup. Returns 0 if one text is a
 * prefix of the other.
 */
function getDistanceRatio(first: string, second: string): number {
  const [shorter, longer] = [first, second]
    .map((line) => line.slice(0, MAX_COMPARED_CHARS).replace(/^[\s#>*+|-]+/, "").toLowerCase())
    .sort((a, b) => a.length - b.length);
  if (shorter && longer.startsWith(shorter)) return 0;
  return distance(shorter, longer) / Math.max(1, longer.length);
}
