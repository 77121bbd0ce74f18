import { Database } from "../database.ts";
import type { Indexer } from "../indexer.ts";
import { readMetadataValue } from "../meta.ts";
import { sql } from "../sql.ts";
import type { Wiki } from "../wiki.ts";
import { checkIndexes } from "./check_indexes.ts";
import { findMirrorFaults, type MirrorFault } from "./check_mirror.ts";
import { checkPrimaryData, loadExpectedSchema } from "./check_primary_data.ts";
import { ProblemCollector } from "./problems.ts";

export interface VerifyReport {
  problems: ProblemCollector;
  /** The numbers of rows checked. Undefined if corruption prevented counting them. */
  checked?: { pages: number; revisions: number; files: number };
  /** False if the indexes were skipped, or if a rebuild is in progress. */
  hasCheckedIndexes: boolean;
}

const MIRROR_MESSAGES: Record<MirrorFault["kind"], string> = {
  missing: "the file is missing",
  wrong: "the file does not match the revision's text",
  leftover: "the file is left over from a move or a purge",
  foreign: "the wiki has no such revision, so a repair does not delete the file; move it out of the directory",
};

/** Verifies a snapshot of the database, and then the mirror. Concurrent writes are allowed. */
export async function verifyWiki(wiki: Wiki): Promise<VerifyReport> {
  const { indexers } = await wiki.loadWriteModules();
  const report = await verifyDatabase(wiki.db.file, indexers);
  const { problems } = report;
  await wiki.mirror.processQueue();
  if (wiki.mirror.lastErrorMessage) {
    problems.add("mirror", "", `it cannot be updated: ${wiki.mirror.lastErrorMessage}`);
  }
  await findMirrorFaults(wiki, ({ kind, file }) => problems.add("mirror", file, MIRROR_MESSAGES[kind]))
    .catch((error) => problems.addFailure("mirror", error));
  return report;
}

/** Verifies the database `file` without modifying it. Without `indexers`, the derived tables are not checked. */
export async function verifyDatabase(file: string, indexers?: readonly Indexer[]): Promise<VerifyReport> {
  const schema = await loadExpectedSchema();
  const report: VerifyReport = { problems: new ProblemCollector(), hasCheckedIndexes: false };
  const { problems } = report;
  const db = new Database(file, { readOnly: true });
  problems.runCheck("database", () =>
    db.runInSnapshot(() => {
      checkPrimaryData(db, schema, problems);
      report.checked = db.get(sql`
        SELECT (SELECT count(*) FROM pages) AS pages, (SELECT count(*) FROM revisions) AS revisions,
          (SELECT count(*) FROM files) AS files`);
      if (!indexers || readMetadataValue(db, "unindexed_through")) return;
      checkIndexes(db, indexers, schema, problems);
      report.hasCheckedIndexes = true;
    }));
  db.close();
  return report;
}
