import { encodeText } from "../../core/mod.ts";
import { type Database, sql, type StoreHooks, toSqlList } from "../../store/mod.ts";
import { updateFileNamesAfterMove } from "./file_names.ts";

/** Applies moves and purges to the stored file names, merge bases and replica statuses. */
export const syncHooks: StoreHooks = {
  onMoved(db, pages, files) {
    updateFileNamesAfterMove(db, "page", pages);
    updateFileNamesAfterMove(db, "file", files);
  },
  onRevisionsPurged(db, revisionIds) {
    const ids = toSqlList(revisionIds);
    // Clears the file text that a base stores when a merge made the page differ from the file. The next merge then
    // conflicts.
    db.run(sql`
      UPDATE replica_bases SET bytes = NULL WHERE key IN (
        SELECT key || '.md' FROM revisions WHERE id IN ${ids}
        UNION SELECT key || '.md' FROM old_addresses WHERE revision_id IN ${ids})`);
  },
  onFragmentPurged: redactSyncState,
  // A replica that still has a file at `key` needs the path in order to delete that file.
  isPathInUse: (db, key) =>
    !!db.get(sql`
      SELECT 1 FROM replica_bases base JOIN replicas ON id = replica_id
      WHERE kind <> 'import' AND base.key IN (${key}, ${key} || '.md')`),
  onPathRedacted(db, key) {
    db.run(sql`DELETE FROM original_file_names WHERE key IN (${key}, ${key} || '.md')`);
  },
};

function redactSyncState(db: Database, fragment: string, placeholder: string): void {
  db.run(sql`UPDATE replica_bases SET bytes = NULL WHERE instr(bytes, ${encodeText(fragment)})`);
  db.run(sql`
    DELETE FROM replica_bases WHERE replica_id IN (SELECT id FROM replicas WHERE kind = 'import')
      AND (instr(key, ${fragment}) OR instr(name, ${fragment}))`);
  const redactJson = (json: string) =>
    JSON.stringify(
      JSON.parse(json, (_, value) => typeof value === "string" ? value.replaceAll(fragment, placeholder) : value),
    );
  const replicas = db.all<{ id: number; status: string }>(sql`SELECT * FROM replicas WHERE status NOT NULL`);
  for (const { id, status } of replicas) {
    db.run(sql`UPDATE replicas SET status = ${redactJson(status)} WHERE id = ${id}`);
  }
}
