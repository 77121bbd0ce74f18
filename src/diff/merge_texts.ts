import { locateFrontMatter } from "../markdown/source_text.ts";
import type { LineIndexRange } from "./combine_edits.ts";
import { DEFAULT_DIFF_TIMEOUT_MS } from "./find_changes.ts";
import { mergeBody } from "./merge_body.ts";
import { mergeFrontMatter } from "./merge_front_matter.ts";
import {
  type ConflictRanges,
  mapVersions,
  MAX_CONFLICTS,
  mergeScalarValue,
  type MergeVersions,
  type PartMergeResult,
  splitMarkdownLines,
  stripMarkdownLineEnding,
} from "./merge_lines.ts";

/** The three versions of a conflicting range. `line` is its 1-based start line in the current text. */
export interface MergeConflict {
  line: number;
  base: string;
  current: string;
  yours: string;
}

export type TextMergeResult = { text: string } | { conflicts: MergeConflict[] };

const MAX_CONFLICT_CHARS = 600;
const BOM = "\ufeff";

/**
 * Applies to `current` the diff from `base` to `mine`.
 *
 * Front matter merges by key. In the body, edits of different lines merge even when adjacent, a change that both made
 * is applied once, and two insertions at one index are both kept, current's first if the Markdown structure allows.
 * A result in which a line's section or block differs from that in its writer's version is a conflict. Line endings and
 * the byte order mark merge independently of the text and never conflict. Only the first conflicts are returned,
 * truncated with "…".
 *
 * `budgetMs` limits the time for an exact diff. Throws `too_large` if a text exceeds `LIMITS.pageBlocks`.
 */
export function mergeTexts(
  base: string,
  current: string,
  mine: string,
  budgetMs: number = DEFAULT_DIFF_TIMEOUT_MS,
): TextMergeResult {
  if (current === base) return { text: mine };
  if (mine === base || mine === current) return { text: current };
  const { text, conflicts } = mergePage({ base, current, mine }, mergeBody, budgetMs);
  return conflicts.length > 0 ? { conflicts } : { text };
}

/** Merges `texts`, using `mergeBodyLines` for the bodies. In the returned `text`, conflicts resolve to `current`. */
export function mergePage(
  texts: MergeVersions<string>,
  mergeBodyLines: (lines: MergeVersions<string[]>, budgetMs: number) => PartMergeResult,
  budgetMs: number,
): { text: string; conflicts: MergeConflict[]; conflictRanges: ConflictRanges[] } {
  const bom = mergeScalarValue(mapVersions(texts, (text) => text.startsWith(BOM) ? BOM : ""));
  const lines = mapVersions(texts, (text) => splitMarkdownLines(text.slice(Number(text.startsWith(BOM)))));
  const bodyStarts = mapVersions(texts, countFrontMatterLines);
  const frontMatter = mergeFrontMatter(mapVersions(lines, (list, name) => list.slice(0, bodyStarts[name])), budgetMs);
  const body = mergeBodyLines(mapVersions(lines, (list, name) => list.slice(bodyStarts[name])), budgetMs);
  const text = bom + joinLines(frontMatter.lines.concat(body.lines), lines);

  const conflicts = frontMatter.conflicts.concat(
    body.conflicts.map((ranges) =>
      mapVersions(ranges, ({ start, end }, name) => ({ start: start + bodyStarts[name], end: end + bodyStarts[name] }))
    ),
  );
  // Edits at the start of the body can combine into lines that parse as front matter.
  if (conflicts.length === 0 && countFrontMatterLines(text) !== frontMatter.lines.length) {
    conflicts.push(mapVersions(lines, ({ length }) => ({ start: 0, end: length })));
  }
  const conflictRanges = conflicts.slice(0, MAX_CONFLICTS);
  return { text, conflicts: conflictRanges.map((ranges) => describeConflict(lines, ranges)), conflictRanges };
}

function countFrontMatterLines(text: string): number {
  const { content, bodyStart } = locateFrontMatter(text);
  return content ? splitMarkdownLines(text.slice(0, bodyStart)).length : 0;
}

/** Joins `merged`, adding any missing line endings. The presence of a final newline is merged like any other change. */
function joinLines(merged: string[], lines: MergeVersions<string[]>): string {
  // When one writer converted the line endings of the whole page, the other's new lines are converted too.
  const uniformEnding = mergeScalarValue(mapVersions(lines, getUniformEnding));
  const defaultEnding = getMarkdownLineEnding(lines.current[0] ?? "") || getMarkdownLineEnding(lines.mine[0] ?? "") ||
    "\n";
  const text = merged.map((line) =>
    stripMarkdownLineEnding(line) + (uniformEnding || getMarkdownLineEnding(line) || defaultEnding)
  )
    .join(
      "",
    );
  const isUnterminated = mergeScalarValue(
    mapVersions(lines, (list) => list.length > 0 && !getMarkdownLineEnding(list.at(-1)!)),
  );
  // Keep the line ending of an empty last line, because stripping it would delete the line.
  return isUnterminated && stripMarkdownLineEnding(merged.at(-1) ?? "") ? stripMarkdownLineEnding(text) : text;
}

function getMarkdownLineEnding(line: string): string {
  return line.slice(stripMarkdownLineEnding(line).length);
}

/** Returns the ending that all terminated `lines` share, or "" if there is none or the endings are mixed. */
function getUniformEnding(lines: string[]): string {
  const first = getMarkdownLineEnding(lines[0] ?? "");
  return lines.every((line) => [first, ""].includes(getMarkdownLineEnding(line))) ? first : "";
}

function describeConflict(lines: MergeVersions<string[]>, ranges: ConflictRanges): MergeConflict {
  const { base, current, mine } = mapVersions(ranges, (range, name) => getExcerpt(lines[name], range));
  return { line: ranges.current.start + 1, base, current, yours: mine };
}

function getExcerpt(lines: string[], { start, end }: LineIndexRange): string {
  const text = stripMarkdownLineEnding(lines.slice(start, end).join(""));
  return text.length > MAX_CONFLICT_CHARS ? `${text.slice(0, MAX_CONFLICT_CHARS).toWellFormed()}…` : text;
}
