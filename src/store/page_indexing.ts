import { findRawDirectorySection, getPathKey } from "../core/mod.ts";
import type { Database } from "./database.ts";
import type { Indexer, PageIdentity } from "./indexer.ts";
import type { PageAnalysis } from "./page_analysis.ts";
import { sql } from "./sql.ts";

interface IndexContext {
  db: Database;
  indexers: readonly Indexer[];
}

/** Lists the derived tables with a `page_id` column: the store's own and those of `indexers`. */
export function listPageTables(indexers: readonly Indexer[]): string[] {
  return ["page_tags", "page_findings", ...indexers.flatMap(({ pageTables }) => pageTables)];
}

/** Lists every table that a rebuild can restore. */
export function listDerivedTables(indexers: readonly Indexer[]): string[] {
  return [
    "nodes",
    "revision_counts",
    ...listPageTables(indexers),
    ...indexers.flatMap(({ sharedTables = [] }) => sharedTables),
  ];
}

/** Replaces all rows that are derived from the text of `page`. Call it after writing the row in `pages`. */
export function indexPage(
  { db, indexers }: IndexContext,
  page: PageIdentity,
  analysis: PageAnalysis,
  isNewPath: boolean,
): void {
  if (!isNewPath) deleteMetadata(db, page.id);
  insertMetadata(db, page, analysis);
  for (const indexer of indexers) indexer.index(db, page, analysis.results[indexer.name], isNewPath);
}

/** Deletes all rows that are derived from the text of `page`. Call it after deleting the row in `pages`. */
export function unindexPage({ db, indexers }: IndexContext, page: PageIdentity): void {
  deleteMetadata(db, page.id);
  for (const indexer of indexers) indexer.remove(db, page);
}

function insertMetadata(db: Database, { id, path }: PageIdentity, { tags, problems, hidden }: PageAnalysis): void {
  for (const tag of tags) db.run(sql`INSERT OR IGNORE INTO page_tags VALUES (${id}, ${getPathKey(tag)})`);
  // Skip sources under `raw/`: they are read-only, so their problems cannot be fixed.
  if (findRawDirectorySection(path) !== undefined) return;
  [
    ...problems.map((message) => ({ kind: "bad_metadata", line: undefined, message })),
    ...hidden.map(({ line, description }) => ({ kind: "hidden_text", line, message: description })),
  ].forEach(({ kind, line, message }, position) => {
    db.run(sql`INSERT INTO page_findings VALUES (${id}, ${position}, ${kind}, ${line}, ${message})`);
  });
}

function deleteMetadata(db: Database, pageId: number): void {
  db.run(sql`DELETE FROM page_tags WHERE page_id = ${pageId}`);
  db.run(sql`DELETE FROM page_findings WHERE page_id = ${pageId}`);
}
