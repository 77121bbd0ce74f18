import { WikiError } from "../../core/mod.ts";
import { rebuildRevisionCounts } from "../authors.ts";
import type { Database } from "../database.ts";
import { getMirrorFilePath, queueMirrorWrite } from "../mirror.ts";
import { listDerivedTables } from "../page_indexing.ts";
import { PURGED_REVISION_IDS } from "../purge.ts";
import { markIndexesIncomplete, refreshIndexes, type ReindexOptions } from "../reindex.ts";
import { findRevisionBytes, type Revision } from "../revisions.ts";
import { sql } from "../sql.ts";
import { addPageToTree } from "../tree.ts";
import type { Wiki } from "../wiki.ts";
import { findMirrorFaults, readMirrorFile } from "./check_mirror.ts";
import {
  listMissingSchemaObjects,
  loadExpectedSchema,
  matchesRevisionHash,
  PAGE_REVISION_COLUMNS,
} from "./check_primary_data.ts";
import { isStorageFailure } from "./problems.ts";

/** Restores each corrupt text that has a valid copy, and rebuilds all derived data. Concurrent writes are allowed. */
export async function repairWiki(wiki: Wiki, onProgress?: ReindexOptions["onProgress"]): Promise<void> {
  const { db } = wiki;
  const schema = await loadExpectedSchema();
  const derivedTables = listDerivedTables((await wiki.loadWriteModules()).indexers);
  try {
    await db.runTransaction(() => {
      const missing = listMissingSchemaObjects(db, schema);
      for (const { type, table, definition } of missing) {
        // Do not recreate a missing primary table: an empty one would mask the data loss.
        if (type !== "table" || derivedTables.includes(table)) db.exec(definition);
      }
      if (missing.some(({ type, table }) => type === "table" && derivedTables.includes(table))) {
        markIndexesIncomplete(db);
      }
      db.exec("REINDEX");
      rebuildRevisionCounts(db);
    });
    await repairTexts(wiki);
    await db.runTransaction(() => rebuildPages(db));
    await refreshIndexes(wiki, { force: true, onProgress });
    await rebuildMirror(wiki);
  } catch (error) {
    if (!isStorageFailure(error)) throw error;
    const advice = "if the database itself is damaged, restore a backup";
    throw new WikiError("storage", `the repair stopped: ${error.message}; ${advice}`);
  }
}

async function repairTexts(wiki: Wiki): Promise<void> {
  const { db } = wiki;
  const maxId = db.getValue<number>(sql`SELECT max(id) FROM revisions`) ?? 0;
  const findCorruptRevision = (id: number) => {
    const revision = db.get<Revision>(
      sql`SELECT * FROM revisions WHERE id = ${id} AND id NOT IN ${PURGED_REVISION_IDS}`,
    );
    return revision && !matchesRevisionHash(revision, findRevisionBytes(db, id)) ? revision : undefined;
  };
  for (let id = 1; id <= maxId; id++) {
    if (!findCorruptRevision(id)) continue;
    await db.runTransaction(() => {
      const revision = findCorruptRevision(id);
      const bytes = revision &&
        (readMirrorFile(wiki, getMirrorFilePath(revision), revision) ?? findDuplicateText(db, revision));
      if (bytes) db.run(sql`INSERT OR REPLACE INTO bodies VALUES (${id}, ${bytes})`);
    });
  }
}

/** Returns the text of `revision` from another revision with the same hash, such as a restore or a copy of the page. */
function findDuplicateText(db: Database, revision: Revision): Uint8Array | undefined {
  return db.iterate<{ bytes: Uint8Array }>(sql`
    SELECT bytes FROM revisions JOIN bodies ON revision_id = id WHERE sha256 = ${revision.sha256}`)
    .find(({ bytes }) => matchesRevisionHash(revision, bytes))?.bytes;
}

/**
 * Rebuilds `pages` and `nodes`. A page row is deleted only if its path has a tombstone, since otherwise its revision is
 * the corrupt row.
 */
function rebuildPages(db: Database): void {
  db.run(sql`
    DELETE FROM pages WHERE key IN (SELECT key FROM tombstones)
      AND id NOT IN (SELECT page_id FROM revisions WHERE archived_at IS NULL)`);
  db.run(sql`
    INSERT OR REPLACE INTO pages (id, revision_id, ${PAGE_REVISION_COLUMNS}, updated_at, created_at, declared_title, kind)
    SELECT page_id, r.id, r.key, r.path, r.rev, r.title, r.size, r.sha256, r.author, r.created_at,
      coalesce(p.created_at, (SELECT min(created_at) FROM revisions WHERE key = r.key AND page_id = r.page_id)),
      p.declared_title, p.kind
    FROM revisions r LEFT JOIN pages p ON p.id = page_id
    WHERE archived_at IS NULL AND r.key = fold(r.path) AND r.key NOT IN (SELECT key FROM tombstones)
      AND NOT EXISTS (SELECT 1 FROM revisions WHERE key = r.key AND rev > r.rev)
      AND (r.key, r.rev, r.sha256) IN (SELECT key, rev, sha256 FROM changes)`);
  db.run(sql`DELETE FROM nodes`);
  for (const { path } of db.iterate<{ path: string }>(sql`SELECT path FROM pages ORDER BY id`)) addPageToTree(db, path);
}

async function rebuildMirror(wiki: Wiki): Promise<void> {
  const { db, mirror } = wiki;
  await findMirrorFaults(wiki, (fault) => {
    if (fault.kind === "leftover") db.run(sql`INSERT INTO mirror_queue (file) VALUES (${fault.file})`);
    // Do not overwrite the file if the stored text is also corrupt, since the file may be less corrupt.
    if ("revision" in fault && matchesRevisionHash(fault.revision, findRevisionBytes(db, fault.revision.id))) {
      queueMirrorWrite(db, fault.revision);
    }
  });
  await mirror.processQueue();
}
