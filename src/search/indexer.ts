import { createTableComparison, type Indexer, sql } from "../store/mod.ts";
import { createSearchEntry, type SearchEntry } from "./analysis/mod.ts";
import { clearTextIndex, deleteSearchEntry, dropSegments, saveSearchEntry } from "./index/stored_entries.ts";
import { findMisindexedPages } from "./index/verify_segments.ts";

/** Maintains the full-text index. Segments also contain the terms of earlier revisions, so a purge drops them all. */
export const searchIndexer: Indexer<SearchEntry> = {
  name: "search",
  analyze: (page) => createSearchEntry(page, page.languages),
  index: (db, page, entry) => saveSearchEntry(db, page.id, entry),
  remove: (db, page) => deleteSearchEntry(db, page.id),
  onRevisionsPurged: dropSegments,
  onFragmentPurged: dropSegments,

  pageTables: ["search_entries"],
  sharedTables: ["search_pending", "search_segments", "search_blocks"],
  onRebuildStarted: (db, { isVersionChanged }) => isVersionChanged ? clearTextIndex(db) : dropSegments(db),
  comparisons: [createTableComparison("search", "its search entry", "search_entries")],
  verify(db, problems) {
    problems.runCheck("search", () => {
      for (const id of findMisindexedPages(db)) {
        const path = db.getValue<string>(sql`SELECT path FROM pages WHERE id = ${id}`) ?? `page #${id}`;
        problems.add("search", path, "the segment postings do not match its search entry");
      }
    });
  },
};
