import { setImmediate } from "node:timers/promises";
import { LIMITS, logMessage, yieldToEventLoop } from "../../core/mod.ts";
import { type BackgroundTask, type Database, sql, toSqlList } from "../../store/mod.ts";
import { WorkerClient } from "../../workers/mod.ts";
import { includesByBinarySearch } from "../analysis/posting.ts";
import { buildSegment, type IndexSegment } from "../analysis/segment.ts";
import { readSegmentInput } from "./stored_entries.ts";
import { listSegments, saveSegment, updateSegmentLivePages } from "./stored_segment.ts";

/** Every search scans the pending entries, so they are flushed to a segment when they reach either threshold. */
const FLUSH_THRESHOLD = { pageCount: 16, byteCount: 50_000 };
/** Bounds the memory for building a segment, and the time for which saving it holds the write lock. */
const MAX_SEGMENT_BYTES = 16_000_000;
/**
 * The maximum size ratio of an existing segment to the new one it is merged into. A higher value trades more merge work
 * for fewer segments.
 */
const MERGE_FACTOR = 3;
/** The number of entries that are read before yielding to the event loop. */
const READ_BATCH_SIZE = 1000;
/** A segment with at least this many bytes of postings is built on a worker. */
const WORKER_MIN_BYTES = 400_000;

const segmentWorker = new WorkerClient<Parameters<typeof buildSegment>, IndexSegment>({
  entry: new URL("./segment_worker.ts", import.meta.url),
  timeoutMs: LIMITS.workerTaskTimeoutMs,
});

/** Maps the id of each page for a new segment to its source: its pending stamp or the id of its current segment. */
type MergePlan = Map<number, number>;

/** Flushes pending entries to segments and merges segments, in the background. It never changes search results. */
export class SegmentMerger implements BackgroundTask {
  #runningLoop?: Promise<void>;
  #isRequested = false;
  #isClosed = false;
  #bulkWriterCount = 0;

  constructor(private readonly db: Database) {}

  /** Schedules a background merge. Call it after a commit. A failure is logged, and the next call retries. */
  start(): void {
    this.#isRequested = true;
    if (!this.#isClosed) this.#runningLoop ??= this.#runMergeLoop();
  }

  async waitUntilIdle(): Promise<void> {
    while (this.#runningLoop) await this.#runningLoop;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.waitUntilIdle();
  }

  /** Builds only maximum-size segments until the result is disposed, so bulk writes do not merge a page repeatedly. */
  beginBulkWrites(): AsyncDisposable {
    this.#bulkWriterCount++;
    return {
      [Symbol.asyncDispose]: () => {
        this.#bulkWriterCount--;
        this.start();
        return this.waitUntilIdle();
      },
    };
  }

  async #runMergeLoop(): Promise<void> {
    try {
      while (this.#isRequested) {
        // Yield to the event loop, so that the write's response is sent first.
        await setImmediate();
        this.#isRequested = false;
        // The initial count bounds the loop, which would otherwise run for as long as another process imports.
        let remaining = this.#countDueSegments();
        for (; remaining > 0; remaining = Math.min(remaining - 1, this.#countDueSegments())) {
          await executeMerge(this.db, this.db.runInSnapshot(() => planMerge(this.db)));
        }
      }
    } catch (error) {
      logMessage("warn", "the search index is not being compacted", { cause: (error as Error).message });
    } finally {
      this.#runningLoop = undefined;
    }
  }

  #countDueSegments(): number {
    const { pageCount, byteCount } = this.db.get<typeof FLUSH_THRESHOLD>(sql`
      SELECT count(*) AS pageCount, total(bytes) AS byteCount FROM search_pending`)!;
    const fullSegmentCount = Math.floor(byteCount / MAX_SEGMENT_BYTES);
    const isBelowThreshold = pageCount < FLUSH_THRESHOLD.pageCount && byteCount < FLUSH_THRESHOLD.byteCount;
    return this.#bulkWriterCount || isBelowThreshold ? fullSegmentCount : fullSegmentCount + 1;
  }
}

function listPendingRows(db: Database): { page_id: number; stamp: number; bytes: number }[] {
  return db.all(sql`SELECT * FROM search_pending`);
}

function planMerge(db: Database): MergePlan {
  const plan: MergePlan = new Map();
  let totalBytes = 0;
  for (const { page_id, stamp, bytes } of listPendingRows(db)) {
    if (totalBytes >= MAX_SEGMENT_BYTES) break;
    plan.set(page_id, stamp);
    totalBytes += bytes;
  }
  const segments = listSegments(db).map((row) => ({ ...row, bytes: row.pages.length * row.bytes_per_page }));
  for (const { id, pages, bytes } of segments.sort((a, b) => a.bytes - b.bytes)) {
    if (bytes > totalBytes * MERGE_FACTOR || totalBytes + bytes > MAX_SEGMENT_BYTES) break;
    for (const pageId of pages) if (!plan.has(pageId)) plan.set(pageId, id);
    totalBytes += bytes;
  }
  return plan;
}

/** Builds the segment without a lock, then commits it for only the pages whose source still matches `plan`. */
async function executeMerge(db: Database, plan: MergePlan): Promise<void> {
  const plannedIds = [...plan.keys()].sort((a, b) => a - b);
  const batches: ReturnType<typeof readSegmentInput>[] = [];
  for (let offset = 0; offset < plannedIds.length; offset += READ_BATCH_SIZE) {
    if (offset) await yieldToEventLoop();
    batches.push(readSegmentInput(db, plannedIds.slice(offset, offset + READ_BATCH_SIZE)));
  }
  const inputPages = batches.flatMap(([pages]) => pages);
  const postingChunks = batches.map(([, postings]) => postings);
  const byteCount = postingChunks.reduce((sum, { length }) => sum + length, 0);
  const segment = byteCount < WORKER_MIN_BYTES
    ? buildSegment(inputPages, ...postingChunks)
    : await segmentWorker.run([inputPages, ...postingChunks]);
  const bytesPerPage = byteCount / inputPages.length;
  await db.runTransaction(() => {
    const stamps = new Map(listPendingRows(db).map(({ page_id, stamp }) => [page_id, stamp]));
    const pendingIds = [...stamps.keys()];
    const flushedIds = pendingIds.filter((id) => stamps.get(id) === plan.get(id));
    const mergedIds = new Set(flushedIds);
    const unchangedIdsBySegment = Map.groupBy(plannedIds.filter((id) => !stamps.has(id)), (id) => plan.get(id));
    for (const { id: segmentId, pages } of listSegments(db)) {
      const isInSegment = (id: number) => includesByBinarySearch(pages, id);
      const movedIds = unchangedIdsBySegment.get(segmentId)?.filter(isInSegment) ?? [];
      for (const id of movedIds) mergedIds.add(id);
      // A page that has changed again is pending, so it is also removed from its old segment.
      if (!movedIds.length && !pendingIds.some(isInSegment)) continue;
      updateSegmentLivePages(db, segmentId, pages.filter((id) => !mergedIds.has(id) && !stamps.has(id)));
    }
    db.run(sql`DELETE FROM search_pending WHERE page_id IN ${toSqlList(flushedIds)}`);
    const liveIds = inputPages.map(([id]) => id).filter((id) => mergedIds.has(id));
    if (liveIds.length) saveSegment(db, segment, liveIds, bytesPerPage);
  });
}
