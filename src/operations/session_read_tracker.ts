import { getPathKey, isWithinPrefix, replacePathPrefix } from "../core/mod.ts";
import type { Page } from "../store/mod.ts";

export type CharRange = [start: number, end: number];

/** A session's read and write state for one page. */
export interface PageReadState {
  /** The base revision of the session's writes. */
  revisionId: number;
  /** Whether the session wrote the revision (`sent`), or read it as the current (`read`) or an old one (`history`). */
  source: "sent" | "read" | "history";
  /** The session's copy of the text, if it differs from the revision's because the write was merged or added pins. */
  text?: string;
  /** Whether the revision has changes by other writers that `text` lacks. */
  hasUnreadChanges?: boolean;
  /** Whether the session's copy of the text may be incomplete, which prohibits a full replacement. */
  isPartial?: boolean;
  /** The ranges read from the newest revision that the session has requested, until they cover the whole text. */
  partialRead?: { revisionId: number; ranges: CharRange[] };
}

export type WrittenTextState = Pick<PageReadState, "text" | "hasUnreadChanges" | "isPartial">;

export interface PageReadEvent {
  revisionId: number;
  isCurrent: boolean;
  /** Empty for an outline. */
  range: CharRange;
  textLength: number;
  /** Whether the requested page or section was truncated in the response. */
  wasTruncated?: boolean;
}

/** The state of a `SessionReadTracker` by path key, in a form that `structuredClone` can copy. */
export type ReadTrackerEntries = ReadonlyMap<string, PageReadState>;

export type ReadTrackerUpdate =
  | { op: "write"; page: Page; textState: WrittenTextState }
  | { op: "move"; from: string; to: string }
  | { op: "delete"; path: string };

/** Tracks the revisions that a session has read, so that its writes detect conflicts without `base_rev`. */
export class SessionReadTracker {
  readonly #states: Map<string, PageReadState>;

  constructor(entries?: ReadTrackerEntries) {
    this.#states = new Map(entries);
  }

  get entries(): ReadTrackerEntries {
    return this.#states;
  }

  /** Replays the `updates` of a `RecordingReadTracker`. */
  applyUpdates(updates: ReadTrackerUpdate[]): void {
    for (const update of updates) {
      if (update.op === "write") this.recordWrite(update.page, update.textState);
      else if (update.op === "move") this.recordMove(update.from, update.to);
      else this.recordDelete(update.path);
    }
  }

  getState(path: string): PageReadState | undefined {
    return this.#states.get(getPathKey(path));
  }

  /** Records a read. Only a fully read revision becomes the base, since unread ranges may have others' changes. */
  recordRead(path: string, { revisionId, isCurrent, range, textLength, wasTruncated }: PageReadEvent): void {
    const previous = this.getState(path);
    if (previous && previous.revisionId > revisionId) return;
    const ranges = mergeRanges([
      ...previous?.partialRead?.revisionId === revisionId ? previous.partialRead.ranges : [],
      range,
    ]);
    const source = isCurrent ? "read" : "history";
    if (containsRange(ranges, [0, textLength])) return void this.#states.set(getPathKey(path), { revisionId, source });

    const hasFullText = previous?.revisionId === revisionId && !previous.isPartial && !previous.hasUnreadChanges;
    // A truncated read of the session's own write is partial, since the agent's context may lack the omitted text.
    if (hasFullText && (previous.source !== "sent" || !wasTruncated)) return;
    const isPartial = previous?.isPartial || !previous || range[0] < range[1];
    this.#states.set(getPathKey(path), {
      revisionId,
      source,
      ...previous,
      isPartial,
      partialRead: { revisionId, ranges },
    });
  }

  /** Whether the session has read `range` of a revision that is not its base. */
  hasReadRange(path: string, revisionId: number, range: CharRange): boolean {
    const partialRead = this.getState(path)?.partialRead;
    return partialRead?.revisionId === revisionId && containsRange(partialRead.ranges, range);
  }

  recordWrite(page: Page, textState: WrittenTextState): void {
    this.#states.set(page.key, { revisionId: page.revision_id, source: "sent", ...textState });
  }

  recordDelete(path: string): void {
    this.#states.delete(getPathKey(path));
  }

  recordMove(from: string, to: string): void {
    const movedEntries = [...this.#states].filter(([key]) => isWithinPrefix(key, from));
    for (const [key] of movedEntries) this.#states.delete(key);
    for (const [key, readState] of movedEntries) {
      this.#states.set(getPathKey(replacePathPrefix(key, from, to)), readState);
    }
  }
}

/** A worker's copy of a `SessionReadTracker`. Records post-commit updates for the main thread to replay. */
export class RecordingReadTracker extends SessionReadTracker {
  readonly updates: ReadTrackerUpdate[] = [];

  override recordWrite(page: Page, textState: WrittenTextState): void {
    this.updates.push({ op: "write", page, textState });
  }

  override recordMove(from: string, to: string): void {
    this.updates.push({ op: "move", from, to });
  }

  override recordDelete(path: string): void {
    this.updates.push({ op: "delete", path });
  }
}

function containsRange(ranges: CharRange[], [start, end]: CharRange): boolean {
  return ranges.some((range) => range[0] <= start && range[1] >= end);
}

function mergeRanges(ranges: CharRange[]): CharRange[] {
  const merged: CharRange[] = [];
  for (const [start, end] of ranges.sort((a, b) => a[0] - b[0])) {
    const last = merged.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else merged.push([start, end]);
  }
  return merged;
}
