import { getBaseName, getPathKey } from "../core/mod.ts";
import { type Database, sql } from "../store/mod.ts";
import { resolveSkippedLookups } from "./link_index.ts";

/** Returns the keys of those `paths` that `recordSkippedFiles` has not stored. It needs no write lock. */
export function listUnrecordedFiles(db: Database, paths: Iterable<string>): string[] {
  return Array.from(paths, (path) => getPathKey(path).replace(/\/$/, ""))
    .filter((key) => key && !db.get(sql`SELECT 1 FROM skipped_files WHERE key = ${key}`));
}

/** Records that the files or directories at `keys` exist outside the wiki, so that links to them are not broken. */
export function recordSkippedFiles(db: Database, keys: readonly string[]): void {
  for (const key of keys) db.run(sql`INSERT OR IGNORE INTO skipped_files VALUES (${key}, ${getBaseName(key)})`);
  resolveSkippedLookups(db);
}
