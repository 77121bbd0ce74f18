import { computeSha256, getPathKey, LIMITS, quoteValue, WikiError } from "../core/mod.ts";
import { recordChange } from "./changes.ts";
import type { Database } from "./database.ts";
import type { ScopedDatabase } from "./scope.ts";
import { buildPrefixCondition, sql } from "./sql.ts";
import { assertWritable, type Transaction } from "./transaction.ts";

/** The metadata of a live file: a row of `files`. */
export interface StoredFile {
  key: string;
  path: string;
  version_id: number;
  sha256: string;
  size: number;
  author: string;
  updated_at: string;
}

export function findFile({ db, scope }: ScopedDatabase, path: string): StoredFile | undefined {
  return scope.includesPath(path) ? db.get(sql`SELECT * FROM files WHERE key = ${getPathKey(path)}`) : undefined;
}

/** Lists the files in scope under `prefix`, in path order. A negative `limit` means no limit. */
export function queryFiles({ db, scope }: ScopedDatabase, prefix: string, limit = -1, offset = 0): StoredFile[] {
  return db.all(sql`
    SELECT * FROM files WHERE ${buildPrefixCondition(sql`key`, getPathKey(prefix))}
      AND ${scope.toSqlCondition(sql`key`)}
    ORDER BY key LIMIT ${limit} OFFSET ${offset}`);
}

/** Returns the bytes of the current or former version of `path` whose SHA-256 is `hash`. */
export function findFileBytes(
  { db, scope }: ScopedDatabase,
  path: string,
  hash: string,
): Uint8Array<ArrayBuffer> | undefined {
  if (!scope.includesPath(path)) return undefined;
  return db.getValue(sql`
    SELECT bytes FROM file_versions JOIN blobs USING (sha256) WHERE key = ${getPathKey(path)} AND sha256 = ${hash}`);
}

/** Like `findFileBytes`, but throws `purged` if `path` had the version `hash` and its bytes were purged. */
export function readFileBytes(
  scopedDb: ScopedDatabase,
  path: string,
  hash: string,
): Uint8Array<ArrayBuffer> | undefined {
  const bytes = findFileBytes(scopedDb, path, hash);
  if (bytes || !scopedDb.scope.includesPath(path)) return bytes;
  const version = sql`
    SELECT 1 FROM file_versions JOIN purged_hashes USING (sha256) WHERE key = ${getPathKey(path)} AND sha256 = ${hash}`;
  if (scopedDb.db.get(version)) {
    throw new WikiError("purged", `this version of the file ${quoteValue(path)} was purged`);
  }
}

export function getFileVersionHash(db: Database, versionId: number): string {
  return db.getValue<string>(sql`SELECT sha256 FROM file_versions WHERE id = ${versionId}`)!;
}

/** @throws `too_large` if `byteCount` exceeds `LIMITS.fileBytes`. */
export function assertFileSize(path: string, byteCount: number): void {
  if (byteCount <= LIMITS.fileBytes) return;
  throw new WikiError("too_large", `file ${quoteValue(path)} is ${byteCount} bytes; the limit is ${LIMITS.fileBytes}`);
}

/** Stores `bytes` as the current version of the file at `path`. Writing identical bytes is a no-op. */
export function writeStoredFile(tx: Transaction, path: string, bytes: Uint8Array, comment = ""): StoredFile {
  assertWritable(tx, path);
  assertFileSize(path, bytes.length);
  const hash = computeSha256(bytes);
  const previous = findFile(tx, path);
  if (previous?.sha256 === hash) return previous;
  tx.db.run(sql`INSERT OR IGNORE INTO blobs VALUES (${hash}, ${bytes})`);
  const file = upsertFileRow(tx, previous?.path ?? path, { sha256: hash, size: bytes.length });
  for (const hooks of tx.hooks) hooks[previous ? "onFileReplaced" : "onFileAdded"]?.(tx.db, file);
  const ids = { before_id: previous?.version_id, after_id: file.version_id };
  recordChange(tx, { op: "file", path: file.path, sha256: hash, comment, ...ids });
  return file;
}

export function deleteStoredFile(tx: Transaction, file: StoredFile, comment = ""): void {
  assertWritable(tx, file.path);
  deleteFileRow(tx, file);
  recordChange(tx, { op: "file", path: file.path, before_id: file.version_id, comment });
}

/**
 * Applies `moves`, whose destinations the caller has validated. All source paths are removed first, so a destination
 * may be another move's source.
 */
export function moveStoredFiles(tx: Transaction, moves: { file: StoredFile; to: string }[]): void {
  for (const { file } of moves) deleteFileRow(tx, file);
  for (const { file, to } of moves) {
    const moved = upsertFileRow(tx, to, file);
    for (const hooks of tx.hooks) hooks.onFileAdded?.(tx.db, moved);
    const ids = { before_id: file.version_id, after_id: moved.version_id };
    recordChange(tx, { op: "file", path: to, from_path: file.path, sha256: file.sha256, ...ids });
  }
}

function upsertFileRow(
  { db, author, at }: Transaction,
  path: string,
  blob: Pick<StoredFile, "sha256" | "size">,
): StoredFile {
  const key = getPathKey(path);
  const versionId = db.getValue<number>(sql`
    INSERT INTO file_versions (key, sha256) VALUES (${key}, ${blob.sha256})
    ON CONFLICT DO UPDATE SET key = key RETURNING id`);
  return db.get<StoredFile>(sql`
    INSERT OR REPLACE INTO files VALUES (${key}, ${path}, ${versionId}, ${blob.sha256}, ${blob.size}, ${author}, ${at})
    RETURNING *`)!;
}

function deleteFileRow(tx: Transaction, file: StoredFile): void {
  tx.db.run(sql`DELETE FROM files WHERE key = ${file.key}`);
  for (const hooks of tx.hooks) hooks.onFileRemoved?.(tx.db, file);
}
