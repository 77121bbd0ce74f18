/** One writer's replacement of the base lines `[start, end)`. */
export interface LineEdit {
  side: "current" | "mine";
  start: number;
  end: number;
  /** The replacement lines, without line endings. */
  lines: string[];
  /** The index of the first of `lines` in the writer's version. */
  sideStart: number;
}

export interface LineIndexRange {
  start: number;
  end: number;
}

/** The maximum line offset searched for the other writer's edit within a replacement. Keeps the search linear. */
const MAX_SEARCH_OFFSET_LINES = 100;

/**
 * Whether `line` contains a letter or digit. Other lines, such as blank lines, fences and rules, repeat so often that
 * two equal ones do not indicate the same change.
 */
export function hasAlphanumeric(line: string): boolean {
  return /[\p{L}\p{N}]/u.test(line);
}

/** Combines the edits `current` and `mine` in base order, and returns the base ranges in which they conflict. */
export function combineEdits(
  base: string[],
  current: LineEdit[],
  mine: LineEdit[],
): { edits: LineEdit[]; conflicts: LineIndexRange[] } {
  const uniqueMyEdits = removeDuplicateEdits(mine, current);
  // The sort is stable. At the same base index, insertions precede other edits, and `current` precedes `mine`.
  const sortedEdits = [...removeDuplicateEdits(current, uniqueMyEdits), ...uniqueMyEdits].sort((a, b) =>
    a.start - b.start || a.end - b.end
  );
  const groups: (LineIndexRange & { members: LineEdit[] })[] = [];
  for (const edit of sortedEdits) {
    const lastGroup = groups.at(-1);
    if (lastGroup && edit.start < lastGroup.end) {
      lastGroup.members.push(edit);
      lastGroup.end = Math.max(lastGroup.end, edit.end);
    } else groups.push({ start: edit.start, end: edit.end, members: [edit] });
  }

  const conflicts: LineIndexRange[] = [];
  const edits = groups.flatMap(({ start, end, members }) => {
    const reconciledEdits = members.length === 1 ? members : reconcileEdits(members);
    if (!reconciledEdits) conflicts.push({ start, end });
    return reconciledEdits ?? [];
  });
  if (conflicts.length > 0) return { edits, conflicts };
  const duplicatedRanges = [
    ...findOverlappingInsertions(base, edits),
    ...findConflictingMoves(base, current, mine, edits),
  ];
  return { edits, conflicts: duplicatedRanges.sort((a, b) => a.start - b.start) };
}

/** Returns `edits` without those that are equal to or contained in an edit in `otherEdits`. */
function removeDuplicateEdits(edits: LineEdit[], otherEdits: LineEdit[]): LineEdit[] {
  let index = 0, matchedLineCount = 0;
  return edits.filter((edit) => {
    while (index < otherEdits.length && otherEdits[index].end < edit.end) index++, matchedLineCount = 0;
    const offset = index < otherEdits.length ? findContainedEditOffset(otherEdits[index], edit, matchedLineCount) : -1;
    if (offset >= 0) matchedLineCount = offset + edit.lines.length;
    return offset < 0;
  });
}

/**
 * Returns the offset, at least `startOffset`, at which `outer.lines` contains `inner.lines` at a position consistent
 * with the base range of `inner`, or -1 if there is none.
 */
function findContainedEditOffset(outer: LineEdit, inner: LineEdit, startOffset: number): number {
  if (inner.start < outer.start) return -1;
  const offsetFromStart = inner.start - outer.start;
  const offsetFromEnd = outer.lines.length - inner.lines.length - (outer.end - inner.end);
  const isSameRange = inner.start === outer.start && inner.end === outer.end;
  if (!isSameRange || offsetFromEnd !== 0) {
    // A net deletion never counts as contained, because `outer` may modify a line that `inner` deletes.
    if (inner.lines.length < inner.end - inner.start || !inner.lines.some(hasAlphanumeric)) return -1;
    const isStrictlyInside = inner.start > outer.start && inner.end < outer.end;
    if (isStrictlyInside && Math.abs(offsetFromStart - offsetFromEnd) > MAX_SEARCH_OFFSET_LINES) return -1;
  }
  const first = Math.max(startOffset, Math.min(offsetFromStart, offsetFromEnd));
  const window = joinWithOuterNewlines(
    outer.lines.slice(first, Math.max(0, offsetFromStart, offsetFromEnd) + inner.lines.length),
  );
  const matchOffset = window.indexOf(joinWithOuterNewlines(inner.lines));
  return matchOffset < 0 ? -1 : first + window.slice(0, matchOffset).split("\n").length - 1;
}

function joinWithOuterNewlines(lines: string[]): string {
  return ["", ...lines, ""].join("\n");
}

/**
 * Merges overlapping `edits` into disjoint ones if all are deletions, or if all replace lines one-to-one and are equal
 * where they overlap. Returns undefined otherwise.
 */
function reconcileEdits(edits: LineEdit[]): LineEdit[] | undefined {
  const areAllDeletions = edits.every((edit) => edit.lines.length === 0);
  if (!areAllDeletions && edits.some((edit) => edit.lines.length !== edit.end - edit.start)) return undefined;
  const reconciledEdits = [edits[0]];
  let furthestEdit = edits[0];
  for (const edit of edits.slice(1)) {
    const overlap = Math.min(furthestEdit.end, edit.end) - edit.start, shift = edit.start - furthestEdit.start;
    if (edit.lines.slice(0, overlap).some((line, index) => line !== furthestEdit.lines[shift + index])) {
      return undefined;
    }
    if (edit.end <= furthestEdit.end) continue;
    reconciledEdits.push({
      ...edit,
      start: furthestEdit.end,
      lines: edit.lines.slice(overlap),
      sideStart: edit.sideStart + overlap,
    });
    furthestEdit = edit;
  }
  return reconciledEdits;
}

/**
 * Finds the ranges in which one writer's edit ends with the lines that start the other writer's next edit. These are
 * conflicts, because the lines may be one insertion or two.
 */
function findOverlappingInsertions(base: string[], edits: LineEdit[]): LineIndexRange[] {
  const ranges: LineIndexRange[] = [];
  // The edits at the last two base positions. A position has two edits if both writers inserted there.
  let previousGroup: LineEdit[] = [], currentGroup: LineEdit[] = [];
  for (const nextEdit of edits.filter((edit) => edit.lines.length > edit.end - edit.start)) {
    if (currentGroup[0]?.start !== nextEdit.end) [previousGroup, currentGroup] = [currentGroup, []];
    const second = nextEdit.lines.filter(hasAlphanumeric);
    for (const edit of [...previousGroup, ...currentGroup]) {
      if (edit.side === nextEdit.side || base.slice(edit.end, nextEdit.start).some(hasAlphanumeric)) continue;
      const first = edit.lines.filter(hasAlphanumeric);
      if (
        hasSuffixPrefixOverlap(first, second) || (currentGroup.includes(edit) && hasSuffixPrefixOverlap(second, first))
      ) {
        ranges.push({ start: edit.start, end: nextEdit.end });
      }
    }
    currentGroup.push(nextEdit);
  }
  return ranges;
}

function hasSuffixPrefixOverlap(first: string[], second: string[]): boolean {
  const startOffset = first.lastIndexOf(second[0]);
  return startOffset >= 0 && first.slice(startOffset).every((line, offset) => line === second[offset]);
}

/**
 * Finds the base ranges of lines that `combined` would duplicate or restore. A move is a deletion plus an insertion, so
 * a line that both writers moved would appear twice, and a moved line that the other writer deleted would reappear.
 */
function findConflictingMoves(
  base: string[],
  current: LineEdit[],
  mine: LineEdit[],
  combined: LineEdit[],
): LineIndexRange[] {
  const countDeltas = [current, mine, combined].map((edits) => {
    const countDelta = new Map<string, number>();
    for (const { start, end, lines } of edits) {
      for (const line of lines) countDelta.set(line, (countDelta.get(line) ?? 0) + 1);
      for (const line of base.slice(start, end)) countDelta.set(line, (countDelta.get(line) ?? 0) - 1);
    }
    return countDelta;
  });
  const isDuplicatedOrRestored = (line: string): boolean => {
    const [currentDelta, myDelta, combinedDelta] = countDeltas.map((countDelta) => countDelta.get(line) ?? 0);
    return currentDelta <= 0 && myDelta <= 0 && combinedDelta > Math.min(currentDelta, myDelta) &&
      hasAlphanumeric(line);
  };
  return combined.filter(({ start, end }) => base.slice(start, end).some(isDuplicatedOrRestored));
}
