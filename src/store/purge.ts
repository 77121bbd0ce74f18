import { Buffer } from "node:buffer";
import { deriveTitleFromPath, encodeText, getPathKey, getTopLevelSection, WikiError } from "../core/mod.ts";
import type { Database } from "./database.ts";
import { deleteStoredFile, type StoredFile, writeStoredFile } from "./files.ts";
import { readMetadataValue, writeMetadataValue } from "./meta.ts";
import { queueMirrorRemoval } from "./mirror.ts";
import { deleteStoredPage, writePage } from "./page_writes.ts";
import { findPageById } from "./pages.ts";
import { recordPurgedBytes, recordPurgedFragment } from "./purged_content.ts";
import { redactFragment, type Redaction, replaceTitle } from "./redact.ts";
import { findRevisionBytes, readRevisionText, type Revision } from "./revisions.ts";
import { AccessScope, buildRevisionVisibleCondition } from "./scope.ts";
import { type Sql, sql, toSqlList } from "./sql.ts";
import { retryWhileBusy } from "./sqlite_errors.ts";
import { listTokenScopes } from "./token_scopes.ts";
import type { Transaction } from "./transaction.ts";

export { isPurgedContent } from "./purged_content.ts";

/** A subquery for the ids of the purged revisions. It distinguishes a purged text from a missing one. */
export const PURGED_REVISION_IDS: Sql =
  sql`(SELECT id.value FROM meta, json_each(meta.value) id WHERE name = 'purged')`;

/** Selects all content that contains `fragment`, or every text with one of `hashes`, optionally only at `path`. */
export type PurgeTarget = { fragment: string } | { hashes: string[]; path?: string };

export interface DatabasePurgeResult {
  revisions: Revision[];
  /** The texts of `revisions`, if they were selected by hash. */
  texts: Uint8Array[];
  fileVersions: { path: string; sha256: string }[];
  redactions: Redaction[];
}

/** Removes `target` from every table. Deleted bytes remain in the database files until `eraseFreeSpace` runs. */
export function purgeDatabase(outerTx: Transaction, target: PurgeTarget): DatabasePurgeResult {
  const tx = { ...outerTx, readOnlySections: undefined };
  const { db } = tx;
  const revisions = findRevisions(db, target);
  const texts = "fragment" in target ? [] : revisions.map(({ id }) => findRevisionBytes(db, id)!);
  const redactions = texts.flatMap((text, index) => resetInheritedTitles(tx, revisions[index], text, revisions));
  const fileVersions = purgeFiles(tx, target);
  if ("fragment" in target) recordPurgedFragment(db, target.fragment);
  else clearComments(db, revisions);
  purgeRevisions(tx, revisions);
  if ("fragment" in target) redactions.push(...redactFragment(tx, target.fragment));
  return { revisions, texts, fileVersions, redactions };
}

function findRevisions(db: Database, target: PurgeTarget): Revision[] {
  const condition = "fragment" in target
    ? sql`instr(b.bytes, ${encodeText(target.fragment)})`
    : sql`r.sha256 IN ${toSqlList(target.hashes)} 
      AND ${target.path ? sql`r.key = ${getPathKey(target.path)}` : sql`1`}`;
  return db.all(sql`
    SELECT r.* FROM revisions r JOIN bodies b ON b.revision_id = r.id WHERE ${condition} ORDER BY r.key, r.rev`);
}

/**
 * Deletes the texts of `revisions` and retains their metadata. A page whose current text is purged reverts to its
 * newest remaining revision, or is deleted.
 */
export function purgeRevisions(tx: Transaction, revisions: Revision[]): void {
  const { db } = tx;
  const revisionIds = revisions.map(({ id }) => id);
  const ids = toSqlList(revisionIds);
  const tokenScopes = listTokenScopes(db);
  const hasLimitedTokens = tokenScopes === "unknown" || tokenScopes.length > 0;
  for (const revision of revisions.filter(({ archived_at }) => archived_at === null)) {
    const page = findPageById(tx, revision.page_id)!;
    // Restrict the scope, so that a revision from before a move is not exposed to tokens for the current section.
    const scope = hasLimitedTokens ? new AccessScope([getTopLevelSection(page.path)]) : AccessScope.ALL;
    const fallback = db.get<Revision>(sql`
      SELECT r.* FROM revisions r JOIN bodies b ON b.revision_id = r.id
      WHERE r.key = ${page.key} AND r.page_id = ${page.id} AND r.id NOT IN ${ids}
        AND ${buildRevisionVisibleCondition(scope, sql`r.id`)}
      ORDER BY r.rev DESC LIMIT 1`);
    const comment = `revision ${page.rev} was purged`;
    const input = fallback && { path: page.path, text: readRevisionText(db, fallback.id), title: fallback.title };
    if (input) writePage(tx, { ...input, comment, op: "restore" });
    else deleteStoredPage(tx, page, comment);
  }
  for (const revision of revisions) {
    recordPurgedBytes(db, findRevisionBytes(db, revision.id)!);
    // Reset the title, since it may have been derived from the purged text.
    db.run(sql`UPDATE revisions SET title = ${deriveTitleFromPath(revision.path)} WHERE id = ${revision.id}`);
    queueMirrorRemoval(db, revision);
  }
  db.run(sql`DELETE FROM bodies WHERE revision_id IN ${ids}`);
  writeMetadataValue(db, "purged", [...readMetadataValue<number[]>(db, "purged") ?? [], ...revisionIds]);
  db.run(sql`DELETE FROM idempotency_records`);
  for (const hooks of tx.hooks) hooks.onRevisionsPurged?.(db, revisionIds);
}

/** Resets the title of the later revisions that inherited it from `text` and whose own texts do not contain it. */
function resetInheritedTitles(tx: Transaction, source: Revision, text: Uint8Array, purged: Revision[]): Redaction[] {
  const { page_id, title, path } = source;
  if (title === deriveTitleFromPath(path) || !Buffer.from(text).includes(title)) return [];
  return tx.db.all<Revision>(sql`
    SELECT r.* FROM revisions r JOIN bodies b ON b.revision_id = r.id
    WHERE r.key = ${source.key} AND page_id = ${page_id} AND title = ${title} AND r.id > ${source.id}
      AND NOT instr(b.bytes, ${encodeText(title)}) AND r.id NOT IN ${toSqlList(purged.map(({ id }) => id))}`)
    .map((revision) => replaceTitle(tx, revision, deriveTitleFromPath(path)));
}

/** Clears the comments of `revisions`, since a comment may quote the revision's text. */
function clearComments(db: Database, revisions: Revision[]): void {
  const ids = toSqlList(revisions.map(({ id }) => id));
  db.run(sql`UPDATE revisions SET comment = '' WHERE id IN ${ids}`);
  db.run(sql`UPDATE changes SET comment = '' WHERE op IN ('write', 'restore') AND after_id IN ${ids}`);
}

/**
 * Deletes the matching blobs. A file whose current version is purged reverts to its newest remaining one, or is
 * deleted.
 */
function purgeFiles(tx: Transaction, target: PurgeTarget): DatabasePurgeResult["fileVersions"] {
  if ("hashes" in target && target.path) return [];
  const { db } = tx;
  const condition = "fragment" in target
    ? sql`instr(bytes, ${encodeText(target.fragment)})`
    : sql`sha256 IN ${toSqlList(target.hashes)} AND length(bytes)`;
  const hashes = toSqlList(
    db.all<{ sha256: string }>(sql`SELECT sha256 FROM blobs WHERE ${condition}`).map((row) => row.sha256),
  );
  for (const file of db.all<StoredFile>(sql`SELECT * FROM files WHERE sha256 IN ${hashes}`)) {
    const fallback = db.getValue<Uint8Array>(sql`
      SELECT bytes FROM blobs WHERE sha256 = (
        SELECT sha256 FROM changes WHERE op = 'file' AND key = ${file.key} AND sha256 NOT IN ${hashes}
          AND sha256 IN (SELECT sha256 FROM blobs) AND seq > coalesce((SELECT max(seq) FROM changes
            WHERE op = 'file' AND (key = ${file.key} AND after_id IS NULL OR from_key = ${file.key})), 0)
        ORDER BY seq DESC LIMIT 1)`);
    const comment = "the current version was purged";
    if (fallback) writeStoredFile(tx, file.path, fallback, comment);
    else deleteStoredFile(tx, file, comment);
  }
  db.run(sql`INSERT OR IGNORE INTO purged_hashes SELECT * FROM ${hashes}`);
  db.run(sql`DELETE FROM blobs WHERE sha256 IN ${hashes}`);
  return db.all(sql`
    SELECT DISTINCT path, sha256 FROM changes WHERE op = 'file' AND sha256 IN ${hashes} ORDER BY key, seq`);
}

/**
 * Rewrites every table and truncates the WAL, so that no file retains deleted bytes.
 * @throws `busy` if another process blocks the truncation, `storage` if mirror file removals are still queued.
 */
export async function eraseFreeSpace(db: Database): Promise<void> {
  await eraseDeletedRows(db);
  if (db.get(sql`SELECT 1 FROM mirror_queue WHERE revision_id IS NULL`)) {
    throw new WikiError(
      "storage",
      "the revisions directory could not be updated and may still contain the text; run `wiki verify`",
    );
  }
}

/** Overwrites every copy of a deleted row in the file of `db` and in its WAL. */
export async function eraseDeletedRows(db: Database): Promise<void> {
  await db.runTransaction(() => rewriteTables(db));
  await retryWhileBusy(() => {
    if (db.getValue(sql`PRAGMA wal_checkpoint(TRUNCATE)`) === 0) return;
    throw new WikiError("busy", "another process keeps the WAL open, and it may still contain the text; purge again");
  });
}

/**
 * Empties and refills every table, which zeroes all its pages. `secure_delete` zeroes a deleted row, but not the stale
 * copies that B-tree page splits create. VACUUM would also work, but Deno allows it only with all permissions.
 */
function rewriteTables(db: Database): void {
  const triggers = db.all<{ name: string; sql: string }>(
    sql`SELECT name, sql FROM sqlite_schema WHERE type = 'trigger'`,
  );
  const tables = db.all<{ name: string }>(sql`
    SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' AND name NOT LIKE 'sqlite%'`);
  for (const { name } of triggers) db.exec(`DROP TRIGGER "${name}"`);
  for (const { name } of tables) {
    db.exec(`
      CREATE TEMP TABLE table_copy AS SELECT * FROM "${name}";
      DELETE FROM "${name}";
      INSERT INTO "${name}" SELECT * FROM table_copy;
      DROP TABLE table_copy`);
  }
  for (const trigger of triggers) db.exec(trigger.sql);
}
