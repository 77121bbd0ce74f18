import { computeSha256 } from "../../core/mod.ts";
import type { Database } from "../database.ts";
import { PURGED_REVISION_IDS } from "../purge.ts";
import type { Revision } from "../revisions.ts";
import { openDatabase } from "../schema.ts";
import { type Sql, sql } from "../sql.ts";
import type { ProblemCategory, ProblemCollector } from "./problems.ts";

export interface SchemaObject {
  type: "table" | "index" | "trigger" | "view";
  name: string;
  table: string;
  definition: string;
}

/** Returns the schema objects of a new database in creation order, excluding SQLite's internal ones. */
export async function loadExpectedSchema(): Promise<SchemaObject[]> {
  const db = await openDatabase(":memory:");
  try {
    return db.all(sql`
      SELECT type, name, tbl_name AS "table", sql AS definition FROM sqlite_schema
      WHERE name NOT LIKE 'sqlite%'`);
  } finally {
    db.close();
  }
}

export function listMissingSchemaObjects(db: Database, schema: SchemaObject[]): SchemaObject[] {
  return schema.filter(({ name }) => !db.get(sql`SELECT 1 FROM main.sqlite_schema WHERE name = ${name}`));
}

const ADDRESS = sql`path || '@' || rev`;

/** The columns of `pages` that are copied from the page's current revision. */
export const PAGE_REVISION_COLUMNS = sql`key, path, rev, title, size, sha256, author`;

/** The invariants between rows. Each query selects the subjects that violate its invariant. */
const HISTORY_INVARIANTS: [area: ProblemCategory, message: string, violationQuery: Sql][] = [
  [
    "content",
    "its text is missing, and was not purged",
    sql`SELECT ${ADDRESS} FROM revisions WHERE id NOT IN (SELECT revision_id FROM bodies)
      AND id NOT IN ${PURGED_REVISION_IDS}`,
  ],
  [
    "content",
    "the file's bytes are missing",
    sql`SELECT key FROM file_versions
      WHERE sha256 NOT IN (SELECT sha256 FROM blobs) AND sha256 NOT IN (SELECT sha256 FROM purged_hashes)`,
  ],
  [
    "content",
    "the log is missing an entry or its preamble",
    sql`SELECT ltrim(key || '/log.md', '/') FROM logs
      WHERE (SELECT count(*) = max(position) + 1 FROM log_entries WHERE wiki_key = key) IS NOT 1
      UNION SELECT ltrim(wiki_key || '/log.md', '/') FROM log_entries WHERE wiki_key NOT IN (SELECT key FROM logs)`,
  ],
  [
    "history",
    "the feed has a gap before this change",
    sql`SELECT 'change ' || seq FROM changes c WHERE seq > 1 AND NOT EXISTS (SELECT 1 FROM changes WHERE seq = c.seq - 1)`,
  ],
  [
    "history",
    "this address no longer resolves to the text that it was issued for",
    sql`SELECT DISTINCT ${ADDRESS} FROM changes c WHERE op IN ('write', 'restore', 'move') AND NOT EXISTS (
      SELECT 1 FROM revisions r WHERE r.id = c.after_id AND r.sha256 = c.sha256 AND r.id = coalesce(
        (SELECT id FROM revisions WHERE key = c.key AND rev = c.rev),
        (SELECT revision_id FROM old_addresses WHERE key = c.key AND rev = c.rev)))`,
  ],
  [
    "history",
    "the feed has no change that created this revision",
    sql`SELECT ${ADDRESS} FROM revisions
      WHERE id NOT IN (SELECT after_id FROM changes WHERE op IN ('write', 'restore') AND after_id IS NOT NULL)`,
  ],
  [
    "history",
    "this address from before a move resolves to no revision, or was reissued",
    sql`SELECT ${ADDRESS} FROM old_addresses
      WHERE revision_id NOT IN (SELECT id FROM revisions) OR (key, rev) IN (SELECT key, rev FROM revisions)`,
  ],
  [
    "history",
    "it is marked as current, but its path has a later revision",
    sql`SELECT ${ADDRESS} FROM revisions r WHERE archived_at IS NULL AND (
      EXISTS (SELECT 1 FROM revisions WHERE key = r.key AND rev > r.rev) OR
      EXISTS (SELECT 1 FROM old_addresses WHERE key = r.key AND rev > r.rev))`,
  ],
  [
    "history",
    "its stored key does not match its path",
    sql`SELECT path FROM revisions WHERE key <> fold(path) UNION SELECT path FROM old_addresses WHERE key <> fold(path)
      UNION SELECT path FROM tombstones WHERE key <> fold(path) UNION SELECT path FROM files WHERE key <> fold(path)`,
  ],
  [
    "history",
    "it must have either a current revision or a tombstone, and not both",
    sql`SELECT min(path) FROM (SELECT key, path FROM revisions UNION ALL SELECT key, path FROM old_addresses) a GROUP BY key
      HAVING (key IN (SELECT key FROM tombstones)) = (key IN (SELECT key FROM revisions WHERE archived_at IS NULL))`,
  ],
  [
    "history",
    "the file's entry does not match its stored version",
    sql`SELECT path FROM files f WHERE NOT EXISTS (
      SELECT 1 FROM file_versions v LEFT JOIN blobs b USING (sha256)
      WHERE v.id = f.version_id AND v.key = f.key AND v.sha256 = f.sha256 AND coalesce(length(b.bytes), f.size) = f.size)`,
  ],
  [
    "history",
    "the file is missing, and was neither deleted nor moved",
    sql`SELECT path FROM (SELECT key, path, after_id, max(seq) FROM changes WHERE op = 'file' GROUP BY key)
      WHERE after_id IS NOT NULL AND key NOT IN (SELECT key FROM files)
        AND key NOT IN (SELECT from_key FROM changes WHERE op = 'file' AND from_key IS NOT NULL)`,
  ],
  [
    "pages",
    "the page's entry is missing or differs from its current revision",
    sql`SELECT path FROM revisions r WHERE archived_at IS NULL AND NOT EXISTS (
      SELECT 1 FROM pages WHERE id = r.page_id AND (revision_id, updated_at, ${PAGE_REVISION_COLUMNS}) =
        (r.id, r.created_at, r.key, r.path, r.rev, r.title, r.size, r.sha256, r.author))`,
  ],
  [
    "pages",
    "it is listed as a page, but has no current revision",
    sql`SELECT path FROM pages WHERE id NOT IN (SELECT page_id FROM revisions WHERE archived_at IS NULL)`,
  ],
];

/** Checks the data that cannot be rebuilt: the database structure, the hashes of texts and files, and the numbering. */
export function checkPrimaryData(db: Database, schema: SchemaObject[], problems: ProblemCollector): void {
  problems.runCheck("database", () => {
    for (const { type, name } of listMissingSchemaObjects(db, schema)) {
      problems.add("database", name, `the ${type} is missing`);
    }
    for (const { integrity_check: line } of db.iterate<{ integrity_check: string }>(sql`PRAGMA integrity_check`)) {
      if (line !== "ok") problems.add("database", "", line);
    }
  });
  problems.runCheck("content", () => {
    for (
      const revision of db.iterate<Revision & { bytes: Uint8Array }>(sql`
      SELECT path, rev, size, sha256, bytes FROM revisions JOIN bodies ON revision_id = id`)
    ) {
      if (matchesRevisionHash(revision, revision.bytes)) continue;
      problems.add("content", `${revision.path}@${revision.rev}`, "its text does not match its hash and size");
    }
    for (const blob of db.iterate<{ sha256: string; bytes: Uint8Array }>(sql`SELECT sha256, bytes FROM blobs`)) {
      if (computeSha256(blob.bytes) === blob.sha256) continue;
      const path = db.getValue<string>(sql`SELECT key FROM file_versions WHERE sha256 = ${blob.sha256}`);
      problems.add("content", path ?? blob.sha256, "the file's bytes do not match their hash");
    }
  });
  for (const [area, message, violationQuery] of HISTORY_INVARIANTS) {
    problems.runCheck(area, () => {
      for (const row of db.iterate<object>(violationQuery)) problems.add(area, Object.values(row)[0], message);
    });
  }
}

/** Returns whether `bytes` have the size and hash of `revision`. */
export function matchesRevisionHash(
  revision: Pick<Revision, "size" | "sha256">,
  bytes: Uint8Array | undefined,
): boolean {
  return bytes?.length === revision.size && computeSha256(bytes) === revision.sha256;
}
