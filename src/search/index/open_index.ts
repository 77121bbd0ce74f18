import { combineConditions, type Database, type Sql, sql, toSqlList } from "../../store/mod.ts";
import { type PagePostings, readPendingEntry } from "./stored_entries.ts";
import { listSegments, StoredSegment } from "./stored_segment.ts";
import { TextIndex } from "./text_index.ts";

const MAX_CACHED_CONDITIONS = 16;

/** The pages that satisfy a condition and whose current postings are in a segment. */
interface LiveDocs {
  /** By page id, the 1-based number of the page's segment, or 0. */
  segmentByPageId: Uint16Array;
  count: number;
}

/** A connection's cache of the segments. It is replaced when any segment changes. */
class SegmentCache {
  readonly segments: StoredSegment[];
  /** Keyed by a serialized condition on `pages p`. */
  readonly #liveDocsByCondition = new Map<string, LiveDocs>();
  readonly #allLiveDocs: LiveDocs;

  constructor(private readonly db: Database, readonly key: string, openSegments: StoredSegment[]) {
    const rows = listSegments(db);
    this.segments = rows.map(({ id }) => openSegments.find((open) => open.id === id) ?? new StoredSegment(db, id));
    const segmentByPageId = new Uint16Array(1 + Math.max(0, ...rows.map(({ pages }) => pages.at(-1)!)));
    rows.forEach(({ pages }, segmentIndex) => {
      for (let index = 0; index < pages.length; index++) segmentByPageId[pages[index]] = segmentIndex + 1;
    });
    this.#allLiveDocs = { segmentByPageId, count: rows.reduce((sum, { pages }) => sum + pages.length, 0) };
  }

  /**
   * Returns the live pages that satisfy `condition`. `pendingPages` are removed from the cached result permanently:
   * only a new segment or a rollback makes them live again, and both replace this cache.
   */
  getLiveDocs(pendingPages: readonly PagePostings[], condition: Sql): LiveDocs {
    const liveDocs = condition.text === "1" ? this.#allLiveDocs : this.#filterLiveDocs(condition);
    for (const { id } of pendingPages) {
      if (!liveDocs.segmentByPageId[id]) continue;
      liveDocs.segmentByPageId[id] = 0;
      liveDocs.count--;
    }
    return liveDocs;
  }

  /**
   * Caches the live pages per `condition` until the segments change. Any update to a page's row marks it as pending.
   */
  #filterLiveDocs(condition: Sql): LiveDocs {
    if (this.#liveDocsByCondition.size > MAX_CACHED_CONDITIONS) this.#liveDocsByCondition.clear();
    return this.#liveDocsByCondition.getOrInsertComputed(JSON.stringify(condition), () => {
      const unfiltered = this.#allLiveDocs.segmentByPageId;
      const ids = selectPageIds(this.db, condition).filter((id) => unfiltered[id]);
      const segmentByPageId = new Uint16Array(unfiltered.length);
      for (const id of ids) segmentByPageId[id] = unfiltered[id];
      return { segmentByPageId, count: ids.length };
    });
  }
}

type PendingByStamp = Map<number, PagePostings & { isDeleted?: true }>;

interface IndexState {
  segmentCache: SegmentCache;
  pending: PendingByStamp;
  /** The rows of `search_pending` from which `pending` was read, as JSON. */
  stamps: string;
}

const statesByConnection = new WeakMap<Database, IndexState>();

/**
 * Revalidates the cached index of `db`, and returns a function that restricts the index to the pages that satisfy a
 * condition on `pages p`. Call both in one snapshot.
 */
export function openTextIndex(db: Database): (condition: Sql) => TextIndex {
  const { key, stamps } = db.get<{ key: string; stamps: string }>(sql`
    SELECT (SELECT json_group_array(id + length(pages)) FROM search_segments) AS key,
      (SELECT json_group_array(json_array(stamp, page_id)) FROM search_pending) AS stamps`)!;
  const cached = statesByConnection.get(db);
  const pending = cached?.stamps === stamps ? cached.pending : readPending(db, JSON.parse(stamps), cached?.pending);
  const segmentCache = cached?.segmentCache.key === key && !wasRolledBack(cached.pending, pending)
    ? cached.segmentCache
    : new SegmentCache(db, key, cached?.segmentCache.segments ?? []);
  statesByConnection.set(db, { segmentCache, pending, stamps });

  return (condition) => {
    let entries = [...pending.values()];
    const { segmentByPageId, count } = segmentCache.getLiveDocs(entries, condition);
    entries = entries.filter(({ isDeleted }) => !isDeleted);
    if (entries.length && condition.text !== "1") {
      const isPending = sql`p.id IN ${toSqlList(entries.map(({ id }) => id))}`;
      const matchingIds = new Set(selectPageIds(db, combineConditions(isPending, condition)));
      entries = entries.filter(({ id }) => matchingIds.has(id));
    }
    return new TextIndex(segmentCache.segments, segmentByPageId, entries, count + entries.length);
  };
}

/**
 * While the segments are unchanged, only a rollback removes a page from the pending set. The cache is then stale: it
 * omits the page from its segment, and may have evaluated a condition on the rolled-back row.
 */
function wasRolledBack(previous: PendingByStamp, current: PendingByStamp): boolean {
  if (previous === current) return false;
  const currentIds = new Set(current.values().map(({ id }) => id));
  return previous.values().some(({ id }) => !currentIds.has(id));
}

function readPending(db: Database, rows: [stamp: number, id: number][], cached?: PendingByStamp): PendingByStamp {
  const readEntry = (stamp: number, id: number) =>
    readPendingEntry(db, stamp, id) ?? { id, postings: "", bands: [], isDeleted: true };
  return new Map(rows.map(([stamp, id]) => [stamp, cached?.get(stamp) ?? readEntry(stamp, id)]));
}

function selectPageIds(db: Database, condition: Sql): number[] {
  return JSON.parse(db.getValue<string>(sql`SELECT json_group_array(p.id) FROM pages p WHERE ${condition}`)!);
}
