// The editor's notation for unresolved conflicts. The client scripts import this file too.

/** The two values of a conflict. */
export interface ConflictSides<Value> {
  mine: Value;
  theirs: Value;
}

/** A conflict in a text, as the 0-based line indexes of its three markers. */
export interface MarkedConflict {
  startIndex: number;
  separatorIndex: number;
  endIndex: number;
}

const MIN_MARKER_LENGTH = 7;
const START_MARKER = /^(<{7,}) yours$/;
/** Also matches git's markers. A line of `=` alone is not matched, because it underlines a heading. */
const ANY_OUTER_MARKER = /^(?:<{7,}|>{7,})(?: |$)/;

/** Returns the lines that represent a conflict between the lines `mine` and `theirs`. */
export function formatConflictLines({ mine, theirs }: ConflictSides<string[]>): string[] {
  const [start, separator, end] = createMarkers([...mine, ...theirs].join("\n"));
  return [`${start} yours`, ...mine, separator, ...theirs, `${end} theirs`];
}

/** Finds the conflicts of `formatConflictLines` in `lines`. */
export function findMarkedConflicts(lines: Iterable<string>): MarkedConflict[] {
  const conflicts: MarkedConflict[] = [];
  let pending: { startIndex: number; separatorIndex?: number; markerLength: number } | undefined;
  let index = 0;
  for (const line of lines) {
    const markerLength = START_MARKER.exec(line)?.[1].length;
    if (markerLength && (!pending || markerLength >= pending.markerLength)) {
      pending = { startIndex: index, markerLength };
    } else if (pending && line === "=".repeat(pending.markerLength)) pending.separatorIndex ??= index;
    else if (pending?.separatorIndex && line === `${">".repeat(pending.markerLength)} theirs`) {
      conflicts.push({ startIndex: pending.startIndex, separatorIndex: pending.separatorIndex, endIndex: index });
      pending = undefined;
    }
    index++;
  }
  return conflicts;
}

/** Returns the 1-based line number of the first marker in `text` that is not among those of `baseText`. */
export function findAddedMarkerLine(text: string, baseText: string): number | undefined {
  const baseMarkers = Map.groupBy(baseText.split("\n").filter((line) => ANY_OUTER_MARKER.test(line)), (line) => line);
  return text.split("\n").findIndex((line) => ANY_OUTER_MARKER.test(line) && !baseMarkers.get(line)?.pop()) + 1 ||
    undefined;
}

/** Returns the single line that represents a conflict between two titles. */
export function formatTitleConflict({ mine, theirs }: ConflictSides<string>): string {
  const [start, separator, end] = createMarkers(`${mine}\n${theirs}`);
  return [start, mine, separator, theirs, end].join(" ");
}

/** The inverse of `formatTitleConflict`. Returns undefined if `title` is not a conflict. */
export function parseTitleConflict(title: string): ConflictSides<string> | undefined {
  const markerLength = /^<{7,}/.exec(title)?.[0].length;
  const match = markerLength && new RegExp(`^<+ (.*) ={${markerLength}} (.*) >{${markerLength}}$`, "s").exec(title);
  return match ? { mine: match[1], theirs: match[2] } : undefined;
}

export function hasTitleMarker(title: string): boolean {
  return /<{7}|>{7}/.test(title);
}

/** Returns start, separator and end markers that are longer than any run of their characters in `text`. */
function createMarkers(text: string): string[] {
  const length = text.matchAll(/<{7,}|={7,}|>{7,}/g)
    .reduce((maximum, [run]) => Math.max(maximum, run.length + 1), MIN_MARKER_LENGTH);
  return ["<", "=", ">"].map((character) => character.repeat(length));
}
