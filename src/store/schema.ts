import { tryStat, WikiError } from "../core/mod.ts";
import { Database } from "./database.ts";
import { getWalPath } from "./database_file.ts";
import citations from "./schema/citations.sql" with { type: "text" };
import files from "./schema/files.sql" with { type: "text" };
import access from "./schema/format_2/access.sql" with { type: "text" };
import codeReferences from "./schema/format_2/code_references.sql" with { type: "text" };
import directorySync from "./schema/format_2/directory_sync.sql" with { type: "text" };
import gitSync from "./schema/format_2/git_sync.sql" with { type: "text" };
import origins from "./schema/format_2/origins.sql" with { type: "text" };
import mountedFiles from "./schema/format_2/mounted_files.sql" with { type: "text" };
import purge from "./schema/format_2/purge.sql" with { type: "text" };
import linkNames from "./schema/format_2/link_names.sql" with { type: "text" };
import linkTargets from "./schema/format_2/link_targets.sql" with { type: "text" };
import revisionCounts from "./schema/format_2/revision_counts.sql" with { type: "text" };
import searchNames from "./schema/format_2/search_names.sql" with { type: "text" };
import storeNames from "./schema/format_2/store_names.sql" with { type: "text" };
import syncNames from "./schema/format_2/sync_names.sql" with { type: "text" };
import links from "./schema/links.sql" with { type: "text" };
import log from "./schema/log.sql" with { type: "text" };
import pages from "./schema/pages.sql" with { type: "text" };
import search from "./schema/search.sql" with { type: "text" };
import sync from "./schema/sync.sql" with { type: "text" };
import vectors from "./schema/vectors.sql" with { type: "text" };
import { sql } from "./sql.ts";
import { retryWhileBusy } from "./sqlite_errors.ts";

/** "whyw" in ASCII, stored in the database header. */
const APPLICATION_ID = 0x77687977;

/** The migration scripts: index n upgrades format version n to n + 1. Never modify a released script. */
const MIGRATIONS: readonly string[] = [
  [pages, files, search, links, citations, log, sync, vectors].join("\n"),
  [
    directorySync,
    gitSync,
    purge,
    access,
    storeNames,
    searchNames,
    linkNames,
    linkTargets,
    syncNames,
    mountedFiles,
    origins,
    codeReferences,
    revisionCounts,
  ].join(
    "\n",
  ),
];

/**
 * Opens or creates the database `file` and migrates it to the current format.
 * @throws `storage`, without modifying `file`, if it belongs to another application or has a newer format.
 */
export async function openDatabase(file: string, migrations: readonly string[] = MIGRATIONS): Promise<Database> {
  // Check read-only first, since closing a writable connection would checkpoint another application's WAL.
  if (tryStat(getWalPath(file))) {
    const readOnlyDb = new Database(file, { readOnly: true });
    await retryWhileBusy(() => readFormatVersion(readOnlyDb, migrations.length)).finally(() => readOnlyDb.close());
  }
  const db = new Database(file);
  try {
    const version = await retryWhileBusy(() => readFormatVersion(db, migrations.length));
    await db.configureConnection();
    if (version < migrations.length) await db.runTransaction(() => applyMigrations(db, migrations));
    return db;
  } catch (error) {
    db.close();
    throw error;
  }
}

function applyMigrations(db: Database, migrations: readonly string[]): void {
  // Read the version again under the write lock, since another process may have migrated the database.
  for (const script of migrations.slice(readFormatVersion(db, migrations.length))) db.exec(script);
  db.exec(`PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${migrations.length}`);
}

function readFormatVersion(db: Database, maxVersion: number): number {
  const { id, version, objectCount } = db.get<{ id: number; version: number; objectCount: number }>(sql`
    SELECT application_id AS id, user_version AS version, (SELECT count(*) FROM sqlite_schema) AS objectCount
    FROM pragma_application_id, pragma_user_version`)!;
  const isEmpty = id === 0 && version === 0 && objectCount === 0;
  if (!isEmpty && id !== APPLICATION_ID) throw new WikiError("storage", "it is not a whywiki database");
  if (version > maxVersion) {
    throw new WikiError(
      "storage",
      `a newer whywiki wrote it (format ${version}; the maximum supported is ${maxVersion})`,
    );
  }
  return version;
}
