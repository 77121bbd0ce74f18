import { formatPatch, OMIT_HEADERS, type StructuredPatchHunk } from "diff";
import type { DiffRange } from "./find_changes.ts";

export interface PatchOptions {
  /** The number of unchanged lines around each change. Default: 3. */
  context?: number;
  oldName?: string;
  newName?: string;
  /** For excerpts, the original line number of each line. Used in the hunk headers. */
  lineNumbers?: { old: number[]; new: number[] };
}

/**
 * Returns a patch that `git apply` and `patch` accept, or "" if `changes` is empty. The lines include their endings.
 * The hunks are built here because `structuredPatch` does not accept the result of another diff algorithm.
 */
export function formatUnifiedPatch(
  oldLines: string[],
  newLines: string[],
  changes: DiffRange[],
  { context = 3, oldName = "old", newName = "new", lineNumbers }: PatchOptions,
): string {
  if (changes.length === 0) return "";
  const hunks = groupChanges(changes, context).map((group) => {
    const hunk = buildHunk(oldLines, newLines, group, context);
    hunk.oldStart = lineNumbers?.old[hunk.oldStart - 1] ?? hunk.oldStart;
    hunk.newStart = lineNumbers?.new[hunk.newStart - 1] ?? hunk.newStart;
    return hunk;
  });
  const patch = { oldFileName: oldName, newFileName: newName, oldHeader: undefined, newHeader: undefined, hunks };
  return `--- ${formatFileName(oldName)}\n+++ ${formatFileName(newName)}\n${formatPatch(patch, OMIT_HEADERS)}`;
}

/** Groups the changes whose context lines are adjacent or overlap. */
function groupChanges(changes: DiffRange[], context: number): DiffRange[][] {
  const groups: DiffRange[][] = [];
  for (const [index, change] of changes.entries()) {
    if (index > 0 && change.oldStart - changes[index - 1].oldEnd <= 2 * context) groups.at(-1)!.push(change);
    else groups.push([change]);
  }
  return groups;
}

function buildHunk(oldLines: string[], newLines: string[], changes: DiffRange[], context: number): StructuredPatchHunk {
  const lines: string[] = [];
  const appendLines = (prefix: string, source: string[]) => {
    for (const line of source) {
      if (line.endsWith("\n")) lines.push(prefix + line.slice(0, -1));
      else lines.push(prefix + line, "\\ No newline at end of file");
    }
  };
  const [first, last] = [changes[0], changes.at(-1)!];
  const [leadingCount, trailingCount] = [first.oldStart, oldLines.length - last.oldEnd]
    .map((lineCount) => Math.min(context, lineCount));
  let contextStart = first.oldStart - leadingCount;
  for (const { oldStart, oldEnd, newStart, newEnd } of changes) {
    appendLines(" ", oldLines.slice(contextStart, oldStart));
    appendLines("-", oldLines.slice(oldStart, oldEnd));
    appendLines("+", newLines.slice(newStart, newEnd));
    contextStart = oldEnd;
  }
  appendLines(" ", oldLines.slice(contextStart, contextStart + trailingCount));
  return {
    oldStart: first.oldStart - leadingCount + 1,
    oldLines: leadingCount + last.oldEnd - first.oldStart + trailingCount,
    newStart: first.newStart - leadingCount + 1,
    newLines: leadingCount + last.newEnd - first.newStart + trailingCount,
    lines,
  };
}

/**
 * Preserves the non-ASCII characters of `name`, which `formatPatch` would escape in octal. As in git, a tab terminates
 * a name that has spaces, and a name with a leading quote or a control character is quoted.
 */
function formatFileName(name: string): string {
  if (/^"|\p{Cc}/u.test(name)) return JSON.stringify(name);
  return name.includes(" ") ? `${name}\t` : name;
}
