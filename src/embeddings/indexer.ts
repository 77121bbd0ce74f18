import { type Indexer, sql } from "../store/mod.ts";
import { checkVectors, repairVectors } from "./index/check_vectors.ts";
import { queueAllPages, readModelSetting } from "./index/state.ts";

/**
 * Connects the vectors to purges, rebuilds, `verify` and repairs. A write does nothing, since the queue follows the
 * change feed.
 */
export const embeddingIndexer: Indexer<void> = {
  name: "embeddings",
  analyze() {},
  index() {},
  remove() {},
  pageTables: [],
  sharedTables: ["vectors", "embedded_pages", "passages", "embedding_queue", "semantic_duplicates"],
  // Another index version may split a page into other passages. Only those without a stored vector are embedded.
  onRebuildStarted(db, { isVersionChanged }) {
    if (isVersionChanged && readModelSetting(db)) queueAllPages(db);
  },
  comparisons: [],
  verify: (db, problems) => problems.runCheck("vectors", () => checkVectors(db, problems)),
  repair: repairVectors,
  // Passage vectors include the title, so redacting it requires re-embedding the page.
  onTitleRedacted(db, revision) {
    if (db.runAndDetectChange(sql`DELETE FROM embedded_pages WHERE revision_id = ${revision.id}`)) {
      db.run(sql`INSERT OR IGNORE INTO embedding_queue (page_id, priority) VALUES (${revision.page_id}, 0)`);
    }
  },
  onFragmentPurged(db, fragment) {
    db.run(sql`DELETE FROM meta WHERE name = 'embedding_error' AND instr(value, ${fragment})`);
  },
};
