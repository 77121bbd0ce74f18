import type { Database } from "./database.ts";
import { sql } from "./sql.ts";

export const MOUNTED_SEQ_NAME = "mounted_seq";

/** Returns the JSON value stored under `name` in `meta`, the table of the data directory's settings and cursors. */
export function readMetadataValue<Value>(db: Database, name: string): Value | undefined {
  const json = db.getValue<string>(sql`SELECT value FROM meta WHERE name = ${name}`);
  return json === undefined ? undefined : JSON.parse(json);
}

/** Returns the stemming languages other than English and Russian. Not cached, since another process may change them. */
export function readLanguages(db: Database): string[] {
  return readMetadataValue<string[]>(db, "languages") ?? [];
}

/** Returns the last sequence number at which the store matched a checkout's files, or undefined if it has none. */
export function readMountedSeq(db: Database): number | undefined {
  return readMetadataValue<number>(db, MOUNTED_SEQ_NAME);
}

/** Stores `value` as JSON under `name`, or deletes the row if `value` is undefined. */
export function writeMetadataValue(db: Database, name: string, value: unknown): void {
  if (value === undefined) db.run(sql`DELETE FROM meta WHERE name = ${name}`);
  else db.run(sql`INSERT OR REPLACE INTO meta VALUES (${name}, ${JSON.stringify(value)})`);
}
