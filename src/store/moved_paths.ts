// Derives from the change feed where pages, sections and files have moved.
import { getPathKey, replacePathPrefix } from "../core/mod.ts";
import type { Database } from "./database.ts";
import { findFile } from "./files.ts";
import { findTombstone } from "./pages.ts";
import type { ScopedDatabase } from "./scope.ts";
import { buildPrefixCondition, sql } from "./sql.ts";
import { findTreeNode } from "./tree.ts";

/** A page or file that has moved at least once since some change. */
export interface MovedEntry {
  kind: "page" | "file";
  oldPath: string;
  /** The destination of its last move. It may have been deleted since. */
  path: string;
}

/** The move of one page or file. `page_id` is null for a file. */
interface MoveRecord {
  seq: number;
  move_id: number;
  page_id: number | null;
  from_path: string;
  path: string;
}

/** The moved pages and files. The first condition selects the partial index, so the other changes are not scanned. */
const MOVE_RECORDS = sql`(
  SELECT seq, move_id, page_id, from_key, from_path, key, path FROM changes INDEXED BY changes_by_move
  WHERE move_id IS NOT NULL AND from_key IS NOT NULL)`;

/**
 * Lists the pages that existed at the change `seq` and the files that have moved since, regardless of scope. If several
 * have left one path, only the first is listed.
 */
export function listEntriesMovedSince(db: Database, seq: number): MovedEntry[] {
  const records = db.all<MoveRecord>(sql`
    SELECT * FROM ${MOVE_RECORDS} m WHERE move_id > ${seq}
      AND (page_id IS NULL OR (SELECT min(seq) FROM changes WHERE page_id = m.page_id) <= ${seq})
    ORDER BY move_id, seq`);
  const formatKey = (kind: string, path: string) => `${kind} ${getPathKey(path)}`;
  const entriesByOldKey = new Map<string, MovedEntry>();
  // A page is identified by its id, and a file by the key of its latest path.
  const entriesByIdentity = new Map<number | string, MovedEntry>();
  for (const moveRecords of Map.groupBy(records, ({ move_id }) => move_id).values()) {
    // One move may swap paths, so all its sources are looked up before any destination is recorded.
    const entries = moveRecords.map(({ page_id, from_path }) => {
      const identity = page_id ?? getPathKey(from_path);
      const entry = entriesByIdentity.get(identity) ??
        { kind: page_id === null ? "file" : "page", oldPath: from_path, path: from_path };
      entriesByIdentity.delete(identity);
      return entry;
    });
    moveRecords.forEach(({ page_id, path }, index) => {
      const entry = Object.assign(entries[index], { path });
      entriesByIdentity.set(page_id ?? getPathKey(path), entry);
      entriesByOldKey.getOrInsert(formatKey(entry.kind, entry.oldPath), entry);
    });
  }
  return [...entriesByOldKey.values()];
}

/** Returns the last path in scope of the page that moved away from `path`. The page may have been deleted there. */
export function findMovedPagePath(scopedDb: ScopedDatabase, path: string): string | undefined {
  const tombstone = findTombstone(scopedDb, path);
  if (tombstone?.reason !== "move") return;
  const lastPath = scopedDb.db.getValue<string>(
    sql`SELECT path FROM changes WHERE page_id = ${tombstone.page_id} ORDER BY seq DESC LIMIT 1`,
  )!;
  return scopedDb.scope.includesPath(lastPath) ? lastPath : undefined;
}

/** Returns the current path in scope of the last file that moved away from `path`. */
export function findMovedFilePath(scopedDb: ScopedDatabase, path: string): string | undefined {
  if (!scopedDb.scope.includesPath(path)) return;
  const key = getPathKey(path);
  const moveId = scopedDb.db.getValue<number | null>(
    sql`SELECT max(move_id) FROM ${MOVE_RECORDS} WHERE from_key = ${key} AND page_id IS NULL`,
  );
  const entry = moveId &&
    listEntriesMovedSince(scopedDb.db, moveId - 1).find((entry) =>
      entry.kind === "file" && getPathKey(entry.oldPath) === key
    );
  return entry ? findFile(scopedDb, entry.path)?.path : undefined;
}

/**
 * Returns the current path in scope of the section that was at `path`. A section has no identity, so this follows the
 * last page that left it and kept its path relative to the section, until it reaches a section that exists.
 */
export function findMovedSectionPath(scopedDb: ScopedDatabase, path: string): string | undefined {
  const { db, scope } = scopedDb;
  for (let afterSeq = 0; path && scope.includesPath(path);) {
    const key = getPathKey(path);
    const suffix = sql`substr(from_key, length(${key}) + 1)`;
    const record = db.get<MoveRecord>(sql`
      SELECT * FROM ${MOVE_RECORDS}
      WHERE seq > ${afterSeq} AND page_id IS NOT NULL AND ${buildPrefixCondition(sql`from_key`, key)}
        AND (from_key = ${key} OR substr(key, -length(${suffix})) = ${suffix})
      ORDER BY move_id DESC, seq DESC LIMIT 1`);
    if (!record) return;
    const relativePath = replacePathPrefix(record.from_path, path, "");
    path = relativePath ? record.path.split("/").slice(0, -relativePath.split("/").length).join("/") : record.path;
    const node = findTreeNode(scopedDb, path);
    if (node) return node.path;
    afterSeq = record.seq;
  }
}

/**
 * Returns the `seq` of up to two changes at which the links of `revisionId` can be resolved, in order of preference:
 * the last while it was current, and the last before the first move since it was written. The second differs if a sync
 * moved a destination without rewriting the link. Returns none if the revision is current, or newer than every move.
 */
export function listLinkResolutionSeqs(db: Database, pageId: number, revisionId: number): number[] {
  const { lastSeq, firstMoveId } = db.get<Record<string, number | null>>(sql`
    SELECT
      (SELECT min(coalesce(move_id, seq)) - 1 FROM changes
        WHERE page_id = ${pageId} AND before_id = ${revisionId} AND op <> 'move') AS lastSeq,
      (SELECT min(move_id) FROM changes WHERE move_id IS NOT NULL AND move_id > (
        SELECT min(seq) FROM changes WHERE page_id = ${pageId} AND after_id = ${revisionId})) AS firstMoveId`)!;
  if (lastSeq === null || firstMoveId === null) return [];
  return firstMoveId > lastSeq ? [lastSeq] : [lastSeq, firstMoveId - 1];
}

/** Returns the path of the page `pageId` after the change `seq`. */
export function getPagePathAtSeq(db: Database, pageId: number, seq: number): string {
  return db.getValue<string>(
    sql`SELECT path FROM changes WHERE page_id = ${pageId} AND seq <= ${seq} ORDER BY seq DESC LIMIT 1`,
  )!;
}
