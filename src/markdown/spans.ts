import { findPartitionPoint } from "../core/mod.ts";

/** A half-open range `[start, end)` of UTF-16 offsets. */
export interface TextSpan {
  start: number;
  end: number;
}

/** Whether `offset` is inside one of `spans`, which must be sorted. */
export function isOffsetInSpans(spans: readonly TextSpan[], offset: number): boolean {
  const nextIndex = findPartitionPoint(spans.length, (index) => spans[index].end <= offset);
  return nextIndex < spans.length && spans[nextIndex].start <= offset;
}

/** Replaces each span in `replacements` with its `text`. The spans must be sorted and disjoint. */
export function replaceSpans(text: string, replacements: readonly (TextSpan & { text: string })[]): string {
  let result = "";
  let offset = 0;
  for (const replacement of replacements) {
    result += text.slice(offset, replacement.start) + replacement.text;
    offset = replacement.end;
  }
  return result + text.slice(offset);
}
