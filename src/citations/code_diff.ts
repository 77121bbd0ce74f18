import { type ChangeObject, diffArrays } from "diff";
import { type Citation, type CitedLineRange, formatAnchor } from "./citation.ts";
import { type CodeOutline, listSymbolLineRanges } from "./code_outline.ts";
import { getCodeOutline } from "./outline_cache.ts";
import type { SourceFile } from "./source_file.ts";

const DIFF_BUDGET_MS = 200;
/** Bounds the line diff by edit count instead of time, so that the result does not depend on system load. */
const MAX_EDIT_LENGTH = 2000;
const MIN_SHARED_WORD_RATIO = 0.5;
const HUNK_HEADER = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;

/** A citation and the version of the file that it refers to. */
export interface CitationLocation {
  citation: Citation;
  source: SourceFile;
}

/**
 * Returns a unified diff of only the cited code, with each file's line numbers. Hunks that change only layout or comments
 * come last, so that a truncated diff still shows the change. Undefined for a binary file.
 */
export async function diffCitedCode(before: CitationLocation, after: CitationLocation): Promise<string | undefined> {
  if ([before, after].some(({ source }) => source.text.includes("\0"))) return undefined;
  const [oldExcerpt, newExcerpt] = [await extractCitedText(before), await extractCitedText(after)];
  // Imported lazily, since it loads the Markdown parser, which a check without a diff does not need.
  const { compareTexts } = await import("../diff/mod.ts");
  const { unified } = compareTexts(oldExcerpt.text, newExcerpt.text, {
    format: "unified",
    budgetMs: DIFF_BUDGET_MS,
    oldName: formatAnchor(before.citation),
    newName: formatAnchor(after.citation),
    lineNumbers: { old: oldExcerpt.lineNumbers, new: newExcerpt.lineNumbers },
  });
  const [header, ...hunks] = unified?.split(/^(?=@@ )/m) ?? [];
  if (hunks.length < 2) return unified;
  const outlines = [await getCodeOutline(before.source), await getCodeOutline(after.source)];
  const [oldLines, newLines] = outlines.map(groupTokensByLine);
  const { code = [], layout = [] } = Object.groupBy(hunks, (hunk) => {
    const [oldStart, oldCount = 1, newStart, newCount = 1] = HUNK_HEADER.exec(hunk)!.slice(1);
    const joinTokens = (lines: string[], start: number, count: number) => lines.slice(start, start + count).join("");
    return joinTokens(oldLines, +oldStart, +oldCount) === joinTokens(newLines, +newStart, +newCount)
      ? "layout"
      : "code";
  });
  return [header, ...code, ...layout].join("");
}

/** Returns the text of the tokens that start on each line, indexed by line number. */
function groupTokensByLine({ tokens }: CodeOutline): string[] {
  const lines: string[] = [];
  let line = 1;
  for (const { text, firstLine } of tokens) {
    line = firstLine || line;
    lines[line] = `${lines[line] ?? ""}${text}\0`;
  }
  return lines;
}

/**
 * Maps the range `lines` of `before` to its range in `after`. Returns "deleted" if nothing replaced the lines, and
 * "unknown" if the lines at the mapped range may be unrelated code.
 */
export function trackLineRange(
  before: string,
  after: string,
  lines: CitedLineRange,
): CitedLineRange | "deleted" | "unknown" {
  const [oldLines, newLines] = [before, after].map((text) => text.split("\n").map((line) => line.trim()));
  const parts = diffArrays(oldLines, newLines, { maxEditLength: MAX_EDIT_LENGTH });
  if (!parts) return "unknown";
  const range = mapLineRange(parts, lines);
  if (!range) return "deleted";
  return isSameCode(extractExcerpt(oldLines, lines), extractExcerpt(newLines, range)) ? range : "unknown";
}

interface LineExcerpt {
  lines: string[];
  /** The nearest non-blank line on each side. */
  context: string;
}

function extractExcerpt(lines: string[], [first, last]: CitedLineRange): LineExcerpt {
  const context = [lines.slice(0, first - 1).findLast(Boolean), lines.slice(last).find(Boolean)].join("\n");
  return { lines: lines.slice(first - 1, last), context };
}

/**
 * Whether `before` and `after` are versions of the same code: they share half of their words, start with the same line,
 * or are a similar edit between the same context lines. A line diff alone is insufficient, since it pairs any adjacent
 * deletion and insertion, and any two equal braces.
 */
function isSameCode(before: LineExcerpt, after: LineExcerpt): boolean {
  const [oldWords, newWords] = [before, after].map(({ lines }) => new Set(lines.join("\n").match(/[\p{L}\p{N}_]+/gu)));
  const sharedCount = oldWords.intersection(newWords).size;
  if (sharedCount > MIN_SHARED_WORD_RATIO * Math.max(oldWords.size, newWords.size)) return true;
  if (before.lines[0] === after.lines[0] && /\p{L}/u.test(before.lines[0])) return true;
  return before.context === after.context && before.lines.length === after.lines.length &&
    sharedCount >= MIN_SHARED_WORD_RATIO * Math.min(oldWords.size, newWords.size);
}

function mapLineRange(parts: ChangeObject<string[]>[], [first, last]: CitedLineRange): CitedLineRange | undefined {
  let oldLine = 1, newLine = 1, start = Infinity, end = 0, replacesCited = false;
  for (const { added, removed, count } of parts) {
    const [overlapStart, overlapEnd] = [Math.max(first, oldLine), Math.min(last, oldLine + count - 1)];
    if (added && (replacesCited || oldLine > first && oldLine <= last)) {
      [start, end] = [Math.min(start, newLine), newLine + count - 1];
    }
    if (!added && !removed && overlapStart <= overlapEnd) {
      [start, end] = [Math.min(start, overlapStart + newLine - oldLine), overlapEnd + newLine - oldLine];
    }
    replacesCited = removed && overlapStart <= overlapEnd;
    if (!added) oldLine += count;
    if (!removed) newLine += count;
  }
  return end ? [start, end] : undefined;
}

async function extractCitedText(
  { citation, source }: CitationLocation,
): Promise<{ text: string; lineNumbers: number[] }> {
  const lines = source.text.replace(/\n$/, "").split("\n");
  const ranges = citation.symbol
    ? listSymbolLineRanges(await getCodeOutline(source), citation.symbol)
    : [citation.lines ?? [1, lines.length]];
  const lineNumbers = ranges.flatMap(([first, last]) =>
    lines.slice(first - 1, last).map((_, offset) => first + offset)
  );
  return { text: lineNumbers.map((number) => `${lines[number - 1]}\n`).join(""), lineNumbers };
}
