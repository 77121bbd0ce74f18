import { addAbortListener } from "node:events";
import { computeSha256, decodeText, WikiError, yieldToEventLoop } from "../../core/mod.ts";
import { type Database, findRevisionBytes, sql, toSqlList, tryAcquireLease } from "../../store/mod.ts";
import { type EmbeddingPriority, ModelError, packSignBits, type QuantizedVector } from "../models.ts";
import type { Passage } from "../passages.ts";
import { Embedder } from "./embedder.ts";
import { type CreatedPageRow, recordSemanticDuplicates } from "./related_pages.ts";
import {
  hasPendingEmbeddings,
  hasUnqueuedChanges,
  type ModelSetting,
  queueChangedPages,
  readModelSetting,
  writeEmbeddingError,
} from "./state.ts";

/** The approximate number of passages per transaction. Bounds the lock duration and the work lost in a crash. */
const PASSAGES_PER_BATCH = 32;

interface QueuedPage {
  page_id: number;
  /** Null if the page is deleted. */
  revision_id: number | null;
  passages: (Passage & { hash: string })[];
}

interface EmbedPagesOptions {
  priority?: Exclude<EmbeddingPriority, "query">;
  signal?: AbortSignal;
  /** Called after each commit. */
  onBatch?(): void;
}

/**
 * Embeds the queued pages until the queue is empty or `signal` aborts. Does nothing if another process holds the lease.
 * On `ModelError`, stores the message for `getEmbeddingProgress` and rethrows the error, including its `detail`.
 */
export async function embedPages(db: Database, options: EmbedPagesOptions = {}): Promise<void> {
  const { priority = "foreground", signal, onBatch } = options;
  await using lease = await tryAcquireLease(db, "embedding");
  using _abortListener = signal && addAbortListener(signal, () => Embedder.releaseInstance(db));
  while (lease?.isHeld() && !signal?.aborted && hasPendingEmbeddings(db)) {
    if (hasUnqueuedChanges(db)) await db.runTransaction(() => queueChangedPages(db));
    const setting = readModelSetting(db);
    if (!setting) return;
    const isModelCurrent = () => readModelSetting(db)?.id === setting.id;
    try {
      // Imported lazily, because it loads the Markdown parser.
      const { splitIntoPassages } = await import("../passages.ts");
      const batch = db.runInSnapshot(() => readNextBatch(db, splitIntoPassages));
      const vectors = await embedBatch(db, setting, batch, priority);
      const createdPages = listCreatedPages(db, batch);
      await db.runTransaction(() => isModelCurrent() && saveBatch(db, batch, vectors));
      for (const page of createdPages) await yieldToEventLoop().then(() => recordSemanticDuplicates(db, setting, page));
    } catch (error) {
      if (signal?.aborted) return;
      if (!isModelCurrent()) continue;
      if (!(error instanceof ModelError)) throw error;
      await db.runTransaction(() => writeEmbeddingError(db, error.message));
      throw new WikiError("storage", `cannot embed pages: ${error.detailedMessage}`);
    }
    onBatch?.();
    await yieldToEventLoop();
  }
}

function readNextBatch(db: Database, splitIntoPassages: (title: string, text: string) => Passage[]): QueuedPage[] {
  const batch: QueuedPage[] = [];
  let passageCount = 0;
  const rows = db.all<Omit<QueuedPage, "passages"> & { title: string }>(sql`
    SELECT page_id, revision_id, title FROM embedding_queue LEFT JOIN pages ON id = page_id
    ORDER BY priority DESC LIMIT ${PASSAGES_PER_BATCH}`);
  for (const { page_id, revision_id, title } of rows) {
    const bytes = revision_id === null ? undefined : findRevisionBytes(db, revision_id);
    const passages = (bytes ? splitIntoPassages(title, decodeText(bytes)) : [])
      .map((passage) => ({ ...passage, hash: computeSha256(passage.text).slice(0, 32) }));
    batch.push({ page_id, revision_id, passages });
    if ((passageCount += passages.length) >= PASSAGES_PER_BATCH) break;
  }
  return batch;
}

/** Returns the pages of `batch` that a client created after the model was set. Imports and syncs are excluded. */
function listCreatedPages(db: Database, batch: QueuedPage[]): CreatedPageRow[] {
  return db.all(sql`
    SELECT q.page_id, run FROM embedding_queue q CROSS JOIN changes ON seq = priority
    WHERE q.page_id IN ${toSqlList(batch.map(({ page_id }) => page_id))} AND via IN ('mcp', 'rest', 'web', 'cli')
      AND op = 'write' AND q.page_id NOT IN (SELECT page_id FROM embedded_pages)`);
}

/** Returns the vector of each passage by its hash. Only passages without a stored vector are sent to the model. */
async function embedBatch(
  db: Database,
  setting: ModelSetting,
  batch: QueuedPage[],
  priority: EmbeddingPriority,
): Promise<Map<string, QuantizedVector>> {
  const vectors = new Map<string, QuantizedVector>();
  const newTexts = new Map<string, string>();
  for (const { hash, text } of batch.flatMap(({ passages }) => passages)) {
    const stored = db.getValue<Uint8Array>(sql`SELECT vector FROM vectors WHERE hash = ${hash}`);
    if (stored) vectors.set(hash, new Int8Array(stored));
    else newTexts.set(hash, text);
  }
  const newVectors = await Embedder.getInstance(db, setting).embedPassages([...newTexts.values()], priority);
  [...newTexts.keys()].forEach((hash, index) => vectors.set(hash, newVectors[index]));
  return vectors;
}

/** Saves `batch`, including pages modified during embedding. Those stay queued, and reuse most vectors. */
function saveBatch(db: Database, batch: QueuedPage[], vectors: Map<string, QuantizedVector>): void {
  for (const { page_id, revision_id, passages } of batch) {
    db.run(sql`
      DELETE FROM embedding_queue
      WHERE page_id = ${page_id} AND (SELECT revision_id FROM pages WHERE id = page_id) IS ${revision_id}`);
    db.run(sql`DELETE FROM embedded_pages WHERE page_id = ${page_id}`);
    // There is no body if the page is deleted, or if its text was purged during embedding.
    if (!db.get(sql`SELECT 1 FROM bodies WHERE revision_id = ${revision_id}`)) continue;
    const signBits = packSignBits(passages.map(({ hash }) => vectors.get(hash)!));
    db.run(sql`
      INSERT INTO embedded_pages (page_id, revision_id, signs) VALUES (${page_id}, ${revision_id}, ${signBits})`);
    passages.forEach(({ hash, byte, line }, ordinal) => {
      db.run(sql`INSERT OR IGNORE INTO vectors VALUES (${hash}, ${new Uint8Array(vectors.get(hash)!.buffer)})`);
      db.run(sql`INSERT INTO passages VALUES (${page_id}, ${ordinal}, ${hash}, ${byte}, ${line})`);
    });
  }
  writeEmbeddingError(db, undefined);
}
