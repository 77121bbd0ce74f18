import { DEFAULT_DIFF_TIMEOUT_MS, type DiffRange, findDiffRanges, walkDiffRanges } from "./find_changes.ts";
import { formatUnifiedPatch, type PatchOptions } from "./format_patch.ts";
import { splitLines, trimLineEnding } from "./lines.ts";
import { buildSideBySideRows, type CollapsedDiffRows, collapseDiffRows, type DiffRow } from "./side_by_side.ts";

export interface TextComparisonOptions extends PatchOptions {
  format: "unified" | "lines" | "side" | "folded" | "stat";
  /** The maximum number of rows in the `folded` format, which is `side` with unchanged ranges collapsed. */
  maxRows?: number;
  /** The time limit for the search for a minimal diff. It excludes the work that is linear in the text length. */
  budgetMs?: number;
}

export interface DiffLine {
  op: "equal" | "delete" | "insert";
  text: string;
  old_line?: number;
  new_line?: number;
}

export interface TextComparison {
  stat: { added: number; removed: number };
  unified?: string;
  lines?: DiffLine[];
  rows?: DiffRow[];
  folded?: CollapsedDiffRows;
  /** Set if `budgetMs` was exceeded. The diff is correct but may not be minimal. */
  approximate?: true;
}

/**
 * Diffs `oldText` and `newText` by line. A changed line ending is a change, but only `unified` includes the endings.
 */
export function compareTexts(oldText: string, newText: string, options: TextComparisonOptions): TextComparison {
  const { format, budgetMs = DEFAULT_DIFF_TIMEOUT_MS } = options;
  const deadline = performance.now() + budgetMs;
  const oldLines = splitLines(oldText), newLines = splitLines(newText);
  const { changes, approximate } = findDiffRanges(oldLines, newLines, budgetMs);

  const result: TextComparison = { stat: { added: 0, removed: 0 } };
  for (const change of changes) {
    result.stat.added += change.newEnd - change.newStart;
    result.stat.removed += change.oldEnd - change.oldStart;
  }
  if (format === "unified") result.unified = formatUnifiedPatch(oldLines, newLines, changes, options);
  if (format === "lines") {
    result.lines = buildDiffLines(oldLines.map(trimLineEnding), newLines.map(trimLineEnding), changes);
  }
  const buildRows = () =>
    buildSideBySideRows(oldLines.map(trimLineEnding), newLines.map(trimLineEnding), changes, deadline);
  if (format === "side") result.rows = buildRows();
  if (format === "folded") result.folded = collapseDiffRows(buildRows(), options.maxRows);
  if (approximate) result.approximate = true;
  return result;
}

function buildDiffLines(oldLines: string[], newLines: string[], changes: DiffRange[]): DiffLine[] {
  const lines: DiffLine[] = [];
  walkDiffRanges(
    changes,
    oldLines.length,
    (oldIndex, newIndex) =>
      lines.push({ op: "equal", text: oldLines[oldIndex], old_line: oldIndex + 1, new_line: newIndex + 1 }),
    ({ oldStart, oldEnd, newStart, newEnd }) => {
      for (let index = oldStart; index < oldEnd; index++) {
        lines.push({ op: "delete", text: oldLines[index], old_line: index + 1 });
      }
      for (let index = newStart; index < newEnd; index++) {
        lines.push({ op: "insert", text: newLines[index], new_line: index + 1 });
      }
    },
  );
  return lines;
}

/**
 * Returns, for each line of `newerText`, its index in `olderText`, or -1 if it is new. Line endings are ignored, so
 * that appending to an unterminated line does not mark it as changed. Blame composes these maps across revisions.
 */
export function traceLines(
  newerText: string,
  olderText: string,
  budgetMs: number = DEFAULT_DIFF_TIMEOUT_MS,
): Int32Array {
  const oldLines = splitLines(olderText).map(trimLineEnding), newLines = splitLines(newerText).map(trimLineEnding);
  const origins = new Int32Array(newLines.length).fill(-1);
  walkDiffRanges(
    findDiffRanges(oldLines, newLines, budgetMs).changes,
    oldLines.length,
    (oldIndex, newIndex) => origins[newIndex] = oldIndex,
  );
  return origins;
}
