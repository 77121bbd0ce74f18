import { diffArrays } from "diff";
import type { CitedLineRange } from "../citations/mod.ts";
import { type FileEdit, readSourceText } from "./tool_access.ts";

/** An edit that exceeds one of these limits counts as an edit of the whole file. */
const MAX_RANGES = 20;
const MAX_DIFF_LINES = 500;

/**
 * Returns the lines of the current file that `edit` changes, without the unchanged context in its input. Returns
 * undefined if they are unknown, as when the client matches the old text approximately.
 */
export function findEditedLines({ file, replacements }: FileEdit): CitedLineRange[] | undefined {
  const text = normalizeText(readSourceText(file));
  if (!replacements?.length || !text) return undefined;
  const ranges: CitedLineRange[] = [];
  let hunkEnd = 0;
  for (const replacement of replacements) {
    const [oldText, newText] = [replacement.oldText, replacement.newText].map(normalizeText);
    const { precedingText } = replacement;
    if (precedingText) hunkEnd = Math.max(hunkEnd, text.indexOf(precedingText, hunkEnd));
    const isHunk = precedingText !== undefined;
    // A hunk without old lines appends to the file.
    const offsets = oldText
      ? findOffsets(text, oldText, isHunk ? hunkEnd : 0, isHunk ? 1 : MAX_RANGES + 1)
      : [text.length];
    if (!offsets.length) return undefined;
    if (oldText) hunkEnd = offsets[0] + oldText.length;
    for (const offset of offsets) {
      const changedRanges = diffLines(text, text.slice(0, offset) + newText + text.slice(offset + oldText.length));
      if (!changedRanges || ranges.push(...changedRanges) > MAX_RANGES) return undefined;
    }
  }
  return ranges;
}

function normalizeText(text: string): string {
  return text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
}

function findOffsets(text: string, searchText: string, start: number, limit: number): number[] {
  const offsets: number[] = [];
  for (let offset = text.indexOf(searchText, start); offset >= 0 && offsets.length < limit;) {
    offsets.push(offset);
    offset = text.indexOf(searchText, offset + searchText.length);
  }
  return offsets;
}

function diffLines(oldText: string, newText: string): CitedLineRange[] | undefined {
  const oldLines = oldText.split("\n");
  const changes = diffArrays(oldLines, newText.split("\n"), { maxEditLength: MAX_DIFF_LINES });
  let lineCount = 0;
  return changes?.flatMap(({ added, removed, value }, index): CitedLineRange[] => {
    if (added) return changes[index - 1]?.removed ? [] : [locateInsertion(oldLines, lineCount, value)];
    lineCount += value.length;
    return removed ? [[lineCount - value.length + 1, lineCount]] : [];
  });
}

/**
 * Returns the line that represents an insertion of `insertedLines` after the first `lineCount` of `lines`. A line past
 * the end belongs to the file but to no definition.
 */
function locateInsertion(lines: string[], lineCount: number, insertedLines: string[]): CitedLineRange {
  const isBlank = (line: string | undefined) => !line?.trim();
  // Text that a blank line sets apart is usually a new definition, which changes neither of its neighbors.
  const isSeparate = isBlank(insertedLines[0]) || isBlank(insertedLines.at(-1));
  if (isSeparate && lineCount === 0) return [lines.length + 1, lines.length + 1];
  const line = isSeparate && isBlank(lines[lineCount]) ? lineCount + 1 : Math.max(1, lineCount);
  return [line, line];
}
