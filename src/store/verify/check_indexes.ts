import { rebuildRevisionCounts } from "../authors.ts";
import type { Database } from "../database.ts";
import { createTableComparison, type EntryIdentity, type IndexComparison, type Indexer } from "../indexer.ts";
import { indexPage, listDerivedTables } from "../page_indexing.ts";
import { readLanguages } from "../meta.ts";
import { analyzePage } from "../page_analysis.ts";
import { getFrontMatterColumns } from "../page_writes.ts";
import type { Page } from "../pages.ts";
import { readStoredPageInput } from "../reindex.ts";
import { Sql, sql } from "../sql.ts";
import { addPageToTree } from "../tree.ts";
import type { SchemaObject } from "./check_primary_data.ts";
import type { ProblemCollector } from "./problems.ts";

const PAGES_PER_BATCH = 200;
const SUBJECT_PAGE_PATH = "coalesce((SELECT path FROM pages WHERE id = subject), 'page #' || subject)";

const STORE_COMPARISONS: IndexComparison[] = [
  // Compare case-folded paths: a section retains the letter case of its first page, which may have been deleted.
  {
    area: "tree",
    description: "its tree node",
    rows: "key AS subject, parent_key, fold(path), pages, children FROM $.nodes",
  },
  { area: "metadata", description: "this author's edit count", rows: "author AS subject, * FROM $.revision_counts" },
  createTableComparison("metadata", "a tag", "page_tags"),
  createTableComparison("metadata", "a lint finding", "page_findings"),
];

/**
 * Rebuilds every index with the code that writes use, and compares it with the stored one. The rebuilt tables are TEMP
 * tables with the same names, which shadow the stored ones on this connection and are backed by a temporary file. Call
 * it within a snapshot.
 */
export function checkIndexes(
  db: Database,
  indexers: readonly Indexer[],
  schema: SchemaObject[],
  problems: ProblemCollector,
): void {
  for (const indexer of indexers) indexer.verify?.(db, problems);
  const derivedTables = listDerivedTables(indexers);
  for (const { table, type, definition } of schema) {
    if (type === "trigger" || !derivedTables.includes(table)) continue;
    db.exec(definition.replace(/^CREATE (\w+ )?(TABLE|INDEX) /, "$&temp."));
  }
  rebuildRevisionCounts(db);
  for (const file of db.iterate<EntryIdentity>(sql`SELECT key, path FROM files`)) {
    for (const indexer of indexers) indexer.onFileAdded?.(db, file);
  }
  for (let pages = listPagesAfterId(db, 0); pages.length; pages = listPagesAfterId(db, pages.at(-1)!.id)) {
    for (const page of pages) rebuildPageRows(db, indexers, page, problems);
  }
  const comparisons = [...STORE_COMPARISONS, ...indexers.flatMap((indexer) => indexer.comparisons)];
  for (const { area, description, rows, isByPageId } of comparisons) {
    const query = new Sql(
      `SELECT DISTINCT ${isByPageId ? SUBJECT_PAGE_PATH : "subject"} AS subject FROM ${buildDifferenceQuery(rows)}`,
    );
    problems.runCheck(area, () => {
      for (const { subject } of db.iterate<{ subject: string }>(query)) {
        problems.add(area, subject, `the index is wrong about ${description}`);
      }
    });
  }
}

function listPagesAfterId(db: Database, id: number): Page[] {
  return db.all(sql`SELECT * FROM pages WHERE id > ${id} ORDER BY id LIMIT ${PAGES_PER_BATCH}`);
}

function rebuildPageRows(db: Database, indexers: readonly Indexer[], page: Page, problems: ProblemCollector): void {
  const analysis = analyzePage(indexers, readStoredPageInput(db, page), readLanguages(db));
  addPageToTree(db, page.path);
  indexPage({ db, indexers }, page, analysis, true);
  // Compare in SQL, so that the driver converts the strings exactly as when they were stored.
  const { declared_title, kind } = getFrontMatterColumns(analysis);
  if (
    db.get(sql`SELECT 1 FROM pages WHERE id = ${page.id} AND (declared_title, kind) IS (${declared_title}, ${kind})`)
  ) return;
  problems.add("metadata", page.path, "the index is wrong about its kind or declared title");
}

/** Builds a subquery for the symmetric difference of `rows` between the stored index and the rebuilt one. */
function buildDifferenceQuery(rows: string): string {
  const [stored, rebuilt] = ["main", "temp"].map((schema) => `SELECT ${rows.replaceAll("$", schema)}`);
  return `(SELECT * FROM (${stored} EXCEPT ${rebuilt}) UNION ALL SELECT * FROM (${rebuilt} EXCEPT ${stored}))`;
}
