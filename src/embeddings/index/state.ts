// The stored model setting, embedding queue and duplicate warnings. Start-up, every search and every write load this
// file, so it must not import the rest of its directory.

import {
  type Database,
  getLastSeq,
  readMetadataValue,
  type ScopedDatabase,
  type Sql,
  sql,
  type Transaction,
  writeMetadataValue,
} from "../../store/mod.ts";

/** The embedding model of a data directory. It is stored in `meta` as JSON. */
export interface ModelSetting {
  /** Settings with the same id produce the same passage vectors. */
  id: string;
  name: string;
  /** A subdirectory of `getModelsDirectory`, or an embeddings URL. */
  source: { directory: string } | { url: string };
  /** Text that some models require before each query and each passage. */
  prefixes: { query: string; passage: string };
  dimensions: number;
  /** The model's mean cosine for unrelated texts. */
  baselineCosine: number;
}

export interface EmbeddingProgress {
  model: string;
  /** The number of pages that are not yet embedded. */
  pending: number;
  /** The error message of the last attempt, if it failed. */
  error?: string;
}

/** Settings of this process, which are never stored. */
export const embeddingEnvironment: {
  /** The API key for an embeddings URL. */
  key?: string;
  /** Where a compiled binary extracts the native ONNX runtime. */
  cacheDirectory?: string;
} = {};

export function readModelSetting(db: Database): ModelSetting | undefined {
  return readMetadataValue(db, "model");
}

export function getModelsDirectory(db: Pick<Database, "file">): string {
  return `${db.file}-model`;
}

/** Stores or clears the setting, and deletes the vectors if the model id changes. Call it in a transaction. */
export function writeModelSetting(db: Database, setting: ModelSetting | undefined): void {
  if (readModelSetting(db)?.id !== setting?.id) {
    db.exec("DELETE FROM vectors; DELETE FROM passages; DELETE FROM embedded_pages; DELETE FROM embedding_queue");
    if (setting) queueAllPages(db);
  }
  writeMetadataValue(db, "model", setting);
  writeEmbeddingError(db, undefined);
}

/** Queues all pages for embedding, shortest first, so that most pages are embedded early. */
export function queueAllPages(db: Database): void {
  db.run(sql`INSERT OR IGNORE INTO embedding_queue SELECT id, -size FROM pages`);
  db.run(sql`
    INSERT OR IGNORE INTO embedding_queue
    SELECT page_id, 0 FROM embedded_pages WHERE page_id NOT IN (SELECT id FROM pages)`);
  writeMetadataValue(db, "queued_through", getLastSeq(db));
}

/** Queues the pages that have changed since the last call, with a higher priority than any backlog. */
export function queueChangedPages(db: Database): void {
  db.run(sql`
    INSERT OR REPLACE INTO embedding_queue
    SELECT page_id, seq FROM changes WHERE seq > ${readLastQueuedSeq(db)} AND page_id IS NOT NULL`);
  writeMetadataValue(db, "queued_through", getLastSeq(db));
}

export function hasUnqueuedChanges(db: Database): boolean {
  return getLastSeq(db) > readLastQueuedSeq(db);
}

export function hasPendingEmbeddings(db: Database): boolean {
  return !!readModelSetting(db) && (hasUnqueuedChanges(db) || !!db.get(sql`SELECT 1 FROM embedding_queue`));
}

/** Returns undefined if no model is set. */
export function getEmbeddingProgress({ db, scope }: ScopedDatabase): EmbeddingProgress | undefined {
  const model = readModelSetting(db)?.name;
  if (!model) return undefined;
  const pending = db.getValue<number>(sql`
    SELECT count(*) FROM pages WHERE ${scope.toSqlCondition(sql`key`)} AND ${buildPendingCondition(db)}`)!;
  return { model, pending, error: readMetadataValue(db, "embedding_error") };
}

/** Builds a condition that is true if the page with the id in the column `id` is queued, or changed since queueing. */
export function buildPendingCondition(db: Database): Sql {
  return sql`id IN (
    SELECT page_id FROM embedding_queue
    UNION ALL SELECT page_id FROM changes WHERE seq > ${readLastQueuedSeq(db)} AND page_id IS NOT NULL)`;
}

export function writeEmbeddingError(db: Database, message: string | undefined): void {
  writeMetadataValue(db, "embedding_error", message);
}

function readLastQueuedSeq(db: Database): number {
  return readMetadataValue(db, "queued_through") ?? 0;
}

/**
 * Returns and deletes up to `limit` stored warnings about `pageId` or about pages that the transaction's run created.
 * Writes do not wait for the model, so a semantic duplicate is reported once, in the response to a later write.
 */
export function consumeDuplicateWarnings(
  { db, scope, run }: Transaction,
  pageId: number,
  limit: number,
): { path: string; duplicatePath: string }[] {
  const rows = db.all<{ id: number; path: string; duplicatePath: string }>(sql`
    SELECT d.rowid AS id, p.path, q.path AS duplicatePath
    FROM semantic_duplicates d CROSS JOIN pages p ON p.id = d.page_id CROSS JOIN pages q ON q.id = d.duplicate_id
    WHERE (d.run = ${run} OR d.page_id = ${pageId})
      AND ${scope.toSqlCondition(sql`p.key`)} AND ${scope.toSqlCondition(sql`q.key`)} LIMIT ${limit}`);
  for (const { id } of rows) db.run(sql`DELETE FROM semantic_duplicates WHERE rowid = ${id}`);
  return rows;
}
