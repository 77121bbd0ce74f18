import type { Database } from "./database.ts";
import { indexPage, listPageTables } from "./page_indexing.ts";
import { reindexLogs } from "./log.ts";
import { readMetadataValue, writeMetadataValue } from "./meta.ts";
import type { PageInput } from "./page_analysis.ts";
import { getFrontMatterColumns } from "./page_writes.ts";
import type { Page } from "./pages.ts";
import { findRevisionBytes } from "./revisions.ts";
import { AccessScope } from "./scope.ts";
import { sql } from "./sql.ts";
import type { Transaction, WriterContext } from "./transaction.ts";
import type { Wiki } from "./wiki.ts";

const REINDEX_WRITER: WriterContext = { author: "", via: "", run: "", scope: AccessScope.ALL };
const PAGES_PER_BATCH = 200;

const runningRebuilds = new WeakMap<Wiki, Promise<unknown>>();

export interface ReindexOptions {
  /** Replaces the stored stemming languages. */
  languages?: string[];
  force?: boolean;
  onProgress?(doneCount: number, totalCount: number): void;
}

/**
 * Rebuilds the indexes if the analyzer version or the languages changed, or resumes an interrupted rebuild. It commits
 * in batches, so that other processes can write concurrently and index other batches. Returns the number of pages
 * indexed.
 */
export async function refreshIndexes(
  wiki: Wiki,
  { languages, force, onProgress }: ReindexOptions = {},
): Promise<number> {
  const { db, indexVersion } = wiki;
  const requestedLanguages = languages?.toSorted() ?? wiki.languages;
  const isStale = () =>
    readMetadataValue(db, "analyser") !== indexVersion || String(requestedLanguages) !== String(wiki.languages);
  if (force || isStale()) {
    const { indexers } = await wiki.loadWriteModules();
    await db.runTransaction(() => {
      if (!force && !isStale()) return;
      // Entries are replaced one at a time, so search remains complete unless the existing entries are outdated.
      writeMetadataValue(db, "reindex_keeps_search", !isStale() && isSearchIndexComplete(db));
      for (const table of listPageTables(indexers)) {
        db.exec(`DELETE FROM ${table} WHERE page_id NOT IN (SELECT id FROM pages)`);
      }
      const isVersionChanged = readMetadataValue(db, "analyser") !== indexVersion;
      for (const indexer of indexers) indexer.onRebuildStarted?.(db, { isVersionChanged });
      if (isVersionChanged) reindexLogs(db);
      writeMetadataValue(db, "analyser", indexVersion);
      writeMetadataValue(db, "languages", requestedLanguages);
      writeMetadataValue(db, "unindexed_through", db.getValue(sql`SELECT max(id) FROM pages`));
    });
    if (force) { for (const indexer of indexers) await indexer.repair?.(db); }
  }
  return await indexRemainingPages(wiki, onProgress);
}

/** Schedules a rebuild. Searches wait for it, and the next startup resumes it if this process is killed. */
export function markIndexesIncomplete(db: Database): void {
  writeMetadataValue(db, "reindex_keeps_search", false);
  writeMetadataValue(db, "unindexed_through", db.getValue(sql`SELECT max(id) FROM pages`));
}

/** Returns false until every page is reindexed after a change of the analyzer version or the languages. */
export function isSearchIndexComplete(db: Database): boolean {
  return !readMetadataValue(db, "unindexed_through") || !!readMetadataValue(db, "reindex_keeps_search") ||
    !countUnindexedPages({ db });
}

/** Indexes the remaining pages of the current rebuild, even if the process that started it was killed. */
export function completeIndexRebuild(wiki: Wiki): Promise<unknown> {
  return runningRebuilds.getOrInsertComputed(
    wiki,
    () => indexRemainingPages(wiki).finally(() => runningRebuilds.delete(wiki)),
  );
}

async function indexRemainingPages(wiki: Wiki, onProgress?: ReindexOptions["onProgress"]): Promise<number> {
  const totalCount = countUnindexedPages(wiki);
  await using _bulk = totalCount ? wiki.beginBulkWrites() : undefined;
  for (let remainingCount = totalCount; remainingCount > 0; onProgress?.(totalCount - remainingCount, totalCount)) {
    await wiki.write(REINDEX_WRITER, indexBatch);
    remainingCount = countUnindexedPages(wiki);
  }
  return totalCount;
}

/**
 * Reads the stored text of `page` for analysis. Invalid UTF-8 is replaced, since a corrupt text would otherwise fail
 * the rebuild at every startup. `verify` reports the corruption.
 */
export function readStoredPageInput(db: Database, { path, title, revision_id }: Page): PageInput {
  const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(findRevisionBytes(db, revision_id));
  return { path, title, text, isStored: true };
}

function countUnindexedPages({ db }: Pick<Wiki, "db">): number {
  const maxPageId = readMetadataValue<number>(db, "unindexed_through");
  return maxPageId ? db.getValue<number>(sql`SELECT count(*) FROM pages WHERE id <= ${maxPageId}`)! : 0;
}

/** Rebuilds the index rows of `page` from its stored text and title. */
export function reindexPage(tx: Transaction, page: Page): void {
  const { db } = tx;
  const analysis = tx.analyzePage(readStoredPageInput(db, page));
  const { declared_title, kind } = getFrontMatterColumns(analysis);
  db.run(sql`UPDATE pages SET declared_title = ${declared_title}, kind = ${kind} WHERE id = ${page.id}`);
  indexPage(tx, page, analysis, false);
}

function indexBatch(tx: Transaction): void {
  const { db } = tx;
  const maxPageId = readMetadataValue<number>(db, "unindexed_through");
  const pages = db.all<Page>(sql`
    SELECT * FROM pages WHERE id <= ${maxPageId} ORDER BY id DESC LIMIT ${PAGES_PER_BATCH}`);
  for (const page of pages) reindexPage(tx, page);
  writeMetadataValue(db, "unindexed_through", pages.length < PAGES_PER_BATCH ? undefined : pages.at(-1)!.id - 1);
}
