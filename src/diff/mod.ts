export * from "./compare_texts.ts";
export { DEFAULT_DIFF_TIMEOUT_MS } from "./find_changes.ts";
export { LineTracker } from "./line_tracker.ts";
export { splitLines, trimLineEnding } from "./lines.ts";
export { mergeBody } from "./merge_body.ts";
export {
  getMergedLineText,
  mapVersions,
  mergeLinesByUnion,
  type MergeVersions,
  type PartMergeResult,
  stripMarkdownLineEnding,
} from "./merge_lines.ts";
export { mergeIntoSegments } from "./merge_segments.ts";
export { type MergeConflict, mergePage, mergeTexts, type TextMergeResult } from "./merge_texts.ts";
export type { CollapsedDiffRows, DiffRow, DiffSpan } from "./side_by_side.ts";
