import { type DiffRange, findDiffRanges, walkDiffRanges } from "./find_changes.ts";

export interface DiffRow {
  kind: "equal" | "replace" | "insert" | "delete";
  old_line?: number;
  new_line?: number;
  old_text?: string;
  new_text?: string;
  /** `old_spans` and `new_spans` are set only if `kind` is `replace`. */
  old_spans?: DiffSpan[];
  new_spans?: DiffSpan[];
}

/** Aligns `oldLines` and `newLines` in rows. After `deadline`, a changed line is one span, without an inline diff. */
export function buildSideBySideRows(
  oldLines: string[],
  newLines: string[],
  changes: DiffRange[],
  deadline: number,
): DiffRow[] {
  const rows: DiffRow[] = [];
  const getOldColumn = (index: number) => ({ old_line: index + 1, old_text: oldLines[index] });
  const getNewColumn = (index: number) => ({ new_line: index + 1, new_text: newLines[index] });
  walkDiffRanges(
    changes,
    oldLines.length,
    (oldIndex, newIndex) => rows.push({ kind: "equal", ...getOldColumn(oldIndex), ...getNewColumn(newIndex) }),
    ({ oldStart: oldIndex, oldEnd, newStart: newIndex, newEnd }) => {
      while (oldIndex < oldEnd && newIndex < newEnd) {
        const spans = computeInlineDiff(oldLines[oldIndex], newLines[newIndex], deadline - performance.now());
        rows.push({ kind: "replace", ...getOldColumn(oldIndex++), ...getNewColumn(newIndex++), ...spans });
      }
      while (oldIndex < oldEnd) rows.push({ kind: "delete", ...getOldColumn(oldIndex++) });
      while (newIndex < newEnd) rows.push({ kind: "insert", ...getNewColumn(newIndex++) });
    },
  );
  return rows;
}

export interface DiffSpan {
  text: string;
  changed: boolean;
}

/** A line longer than this is treated as a single token. */
const MAX_INLINE_DIFF_CHARS = 50_000;

/**
 * Matches a word, a flag emoji or one character, with any following combining marks and joined emoji. Chinese and
 * Japanese text is tokenized by character.
 */
const INLINE_DIFF_TOKEN =
  /(?:[[\p{L}\p{N}\p{M}]--[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]]+|\p{RI}{2}|.)(?:\u200d\p{ExtPict}|[\p{M}\p{Gr_Ext}\p{EMod}\u200d])*/gsv;

/**
 * Splits `oldText` and `newText` into changed and unchanged spans. The spans of each version concatenate to its text.
 */
function computeInlineDiff(
  oldText: string,
  newText: string,
  budgetMs: number,
): { old_spans: DiffSpan[]; new_spans: DiffSpan[] } {
  const tokenize = (text: string): string[] =>
    budgetMs <= 0 || text.length > MAX_INLINE_DIFF_CHARS ? [text] : text.match(INLINE_DIFF_TOKEN) ?? [];
  const oldTokens = tokenize(oldText), newTokens = tokenize(newText);
  const { changes } = findDiffRanges(oldTokens, newTokens, budgetMs);
  return {
    old_spans: toSpans(oldTokens, changes.map((change) => [change.oldStart, change.oldEnd])),
    new_spans: toSpans(newTokens, changes.map((change) => [change.newStart, change.newEnd])),
  };
}

function toSpans(tokens: string[], changedRanges: [number, number][]): DiffSpan[] {
  const spans: DiffSpan[] = [];
  let tokenIndex = 0;
  const appendSpan = (end: number, isChanged: boolean): void => {
    const text = tokens.slice(tokenIndex, end).join("");
    if (text) spans.push({ text, changed: isChanged });
    tokenIndex = end;
  };
  for (const [start, end] of changedRanges) {
    if (start === end) continue;
    appendSpan(start, false);
    appendSpan(end, true);
  }
  appendSpan(tokens.length, false);
  return spans;
}

/** A collapsed range of rows: `unchanged` rows, or the rows beyond the row limit (`more`). */
export interface CollapsedRowRange {
  kind: "unchanged" | "more";
  lines: number;
}

export type CollapsedDiffRows = (DiffRow | CollapsedRowRange)[];

const CONTEXT_LINE_COUNT = 3;

/** Keeps the changed `rows` and their context, up to `maxRows`, and collapses all other rows. */
export function collapseDiffRows(rows: DiffRow[], maxRows = 5000): CollapsedDiffRows {
  const isNearChange = (index: number) =>
    rows.slice(Math.max(0, index - CONTEXT_LINE_COUNT), index + CONTEXT_LINE_COUNT + 1).some(({ kind }) =>
      kind !== "equal"
    );
  const foldedRows: CollapsedDiffRows = [];
  let index = 0;
  for (let remainingRows = maxRows; index < rows.length && remainingRows > 0;) {
    const start = index;
    while (index < rows.length && !isNearChange(index)) index++;
    if (index > start) foldedRows.push({ kind: "unchanged", lines: index - start });
    else foldedRows.push(rows[index++]), remainingRows--;
  }
  if (index < rows.length) foldedRows.push({ kind: "more", lines: rows.length - index });
  return foldedRows;
}
