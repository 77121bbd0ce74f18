import { decodeText, getPathKey, quoteValue, WikiError } from "../core/mod.ts";
import type { Database } from "./database.ts";
import { createPageNotFoundError } from "./pages.ts";
import { buildRevisionVisibleCondition, restrictRevision, type ScopedDatabase } from "./scope.ts";
import { sql } from "./sql.ts";

const MAX_BATCH_TEXTS = 100;
const MAX_BATCH_BYTES = 1_000_000;

/** The metadata of a revision with its current `key` and `rev`: a row of `revisions`. */
export interface Revision {
  id: number;
  page_id: number;
  key: string;
  path: string;
  rev: number;
  title: string;
  size: number;
  sha256: string;
  author: string;
  comment: string;
  created_at: string;
  archived_at: string | null;
}

/** A revision and the requested `path` and `rev`. After a move, these differ from its current values. */
export interface ResolvedRevision {
  path: string;
  rev: number;
  revision: Revision;
}

/** Lists the revisions in scope at `path`, newest first. */
export function queryRevisions(scopedDb: ScopedDatabase, path: string, limit: number, offset = 0): Revision[] {
  if (!scopedDb.scope.includesPath(path)) return [];
  return scopedDb.db.all<Revision>(sql`
    SELECT * FROM revisions r WHERE key = ${getPathKey(path)}
      AND ${buildRevisionVisibleCondition(scopedDb.scope, sql`r.id`)}
    ORDER BY rev DESC LIMIT ${limit} OFFSET ${offset}`).map((revision) => restrictRevision(scopedDb, revision)!);
}

/** Finds revision `rev` at `path`. A `rev` of zero or less is an offset from the newest revision. */
export function findRevision(scopedDb: ScopedDatabase, path: string, rev: number): ResolvedRevision | undefined {
  if (!scopedDb.scope.includesPath(path)) return undefined;
  const key = getPathKey(path);
  const stored = rev > 0
    ? scopedDb.db.get<Revision>(sql`SELECT * FROM revisions WHERE key = ${key} AND rev = ${rev}`)
    : queryRevisions(scopedDb, path, 1, -rev)[0];
  const oldAddress = stored ? undefined : scopedDb.db.get<{ path: string; revision_id: number }>(sql`
    SELECT path, revision_id FROM old_addresses WHERE key = ${key} AND rev = ${rev}`);
  const unrestricted = oldAddress ? getRevisionById(scopedDb.db, oldAddress.revision_id) : stored;
  const revision = unrestricted && restrictRevision(scopedDb, unrestricted);
  return revision && { path: (oldAddress ?? revision).path, rev: oldAddress ? rev : revision.rev, revision };
}

/** Like `findRevision`, but throws `not_found` if there is no such revision in scope. */
export function requireRevision(scopedDb: ScopedDatabase, path: string, rev: number): ResolvedRevision {
  const resolved = findRevision(scopedDb, path, rev);
  if (resolved) return resolved;
  const newest = findRevision(scopedDb, path, 0);
  if (!newest) throw createPageNotFoundError(scopedDb, path);
  throw new WikiError("not_found", `page ${quoteValue(path)} has no revision ${rev}; its newest is ${newest.rev}`);
}

/** Returns the newest revision in scope at `key` with a number below `rev`. */
export function findPreviousRevision(scopedDb: ScopedDatabase, { key, rev }: Revision): Revision | undefined {
  const previous = scopedDb.db.get<Revision>(sql`
    SELECT * FROM revisions r WHERE key = ${key} AND rev < ${rev}
      AND ${buildRevisionVisibleCondition(scopedDb.scope, sql`r.id`)}
    ORDER BY rev DESC LIMIT 1`);
  return previous && restrictRevision(scopedDb, previous);
}

/**
 * Yields the texts of the revisions in scope that precede `revision` in its page's history, newest first, except purged
 * ones. They are read in batches, since each return from the event loop costs a check of the database files.
 */
export function* iterateOlderTexts(
  { db, scope }: ScopedDatabase,
  { key, rev, page_id }: Revision,
): Generator<{ id: number; bytes: Uint8Array }> {
  const rows = db.all<Pick<Revision, "id" | "page_id">>(sql`
    SELECT id, page_id FROM revisions r
    WHERE key = ${key} AND rev < ${rev} AND ${buildRevisionVisibleCondition(scope, sql`r.id`)} ORDER BY rev DESC`);
  const batch: { id: number; bytes: Uint8Array }[] = [];
  let byteCount = 0;
  for (const row of rows) {
    const bytes = findRevisionBytes(db, row.id);
    if (!bytes) continue;
    if (row.page_id !== page_id) break;
    if (batch.push({ id: row.id, bytes }) < MAX_BATCH_TEXTS && (byteCount += bytes.length) < MAX_BATCH_BYTES) continue;
    yield* batch.splice(0);
    byteCount = 0;
  }
  yield* batch;
}

/**
 * Returns the revision `id` without a scope check, so `id` must be a result of a scoped read. Pass the result through
 * `restrictRevision` before exposing its author or comment.
 */
export function getRevisionById(db: Database, id: number): Revision {
  return db.get<Revision>(sql`SELECT * FROM revisions WHERE id = ${id}`)!;
}

/** Returns the maximum revision number ever issued at the path `key`, or 0. */
export function getMaxRev(db: Database, key: string): number {
  return db.getValue<number>(sql`SELECT max(
    coalesce((SELECT max(rev) FROM revisions WHERE key = ${key}), 0),
    coalesce((SELECT max(rev) FROM old_addresses WHERE key = ${key}), 0))`)!;
}

/** Returns the stored bytes, or undefined if they were purged. `revisionId` must be from a scoped read. */
export function findRevisionBytes(db: Database, revisionId: number): Uint8Array | undefined {
  return db.getValue(sql`SELECT bytes FROM bodies WHERE revision_id = ${revisionId}`);
}

/**
 * Returns the text of `revisionId`, which must be a result of a scoped read.
 * @throws `purged` if the text was purged.
 */
export function readRevisionText(db: Database, revisionId: number): string {
  const bytes = findRevisionBytes(db, revisionId);
  if (!bytes) throw new WikiError("purged", "the text of this revision was purged");
  return decodeText(bytes);
}
