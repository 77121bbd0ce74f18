import { distance } from "fastest-levenshtein";
import { getBaseName, getParentPath, getPathKey, quoteValue, WikiError } from "../core/mod.ts";
import { CHECKOUT_VIA } from "./changes.ts";
import { buildPageColumnList, type ScopedDatabase } from "./scope.ts";
import { sql } from "./sql.ts";

/** The metadata of a live page: a row of `pages`. */
export interface Page {
  id: number;
  key: string;
  path: string;
  revision_id: number;
  rev: number;
  title: string;
  declared_title: string | null;
  kind: string | null;
  size: number;
  sha256: string;
  author: string;
  created_at: string;
  updated_at: string;
}

/** The record of the deletion or move of the last page at a path. */
export interface Tombstone {
  path: string;
  page_id: number;
  reason: "delete" | "move";
  author: string;
  comment: string;
  at: string;
  /** The page's current path, if it was moved and is still live and in scope. */
  moved_to?: string;
}

/** Whether the page of `tombstones t` is committed, and absent only because of the commit that is checked out. */
const IS_REMOVED_BY_GIT =
  sql`(SELECT via FROM changes WHERE page_id = t.page_id ORDER BY seq DESC LIMIT 1) IS ${CHECKOUT_VIA}`;

export function findPage({ db, scope }: ScopedDatabase, path: string): Page | undefined {
  if (!scope.includesPath(path)) return undefined;
  return db.get<Page>(sql`SELECT ${buildPageColumnList(scope)} FROM pages p WHERE key = ${getPathKey(path)}`);
}

export function findPageById({ db, scope }: ScopedDatabase, id: number): Page | undefined {
  return db.get<Page>(sql`
    SELECT ${buildPageColumnList(scope)} FROM pages p WHERE id = ${id} AND ${scope.toSqlCondition(sql`key`)}`);
}

/**
 * Returns the page at `path`.
 * @throws `not_found` if there is none in scope.
 */
export function requirePage(scopedDb: ScopedDatabase, path: string): Page {
  const page = findPage(scopedDb, path);
  if (!page) throw createPageNotFoundError(scopedDb, path);
  return page;
}

export function findTombstone(scopedDb: ScopedDatabase, path: string): Tombstone | undefined {
  if (!scopedDb.scope.includesPath(path)) return undefined;
  const tombstone = scopedDb.db.get<Tombstone>(sql`
    SELECT path, page_id, reason, author, comment, at FROM tombstones WHERE key = ${getPathKey(path)}`);
  if (tombstone?.reason === "move") tombstone.moved_to = findPageById(scopedDb, tombstone.page_id)?.path;
  return tombstone;
}

/** The comment of a deletion that records the removal of a mounted file whose text is in no commit. */
export const UNCOMMITTED_REMOVAL_COMMENT = "removed from the working tree before it was committed";

/** Creates the `not_found` error for `path`. Its details report a move, a deletion or similar paths. */
export function createPageNotFoundError(scopedDb: ScopedDatabase, path: string): WikiError {
  const { moved_to, reason, comment } = findTombstone(scopedDb, path) ?? {};
  if (moved_to) {
    return new WikiError("not_found", `page ${quoteValue(path)} has moved to ${quoteValue(moved_to)}`, { moved_to });
  }
  if (reason === "delete") {
    const isInGit = scopedDb.db.get(
      sql`SELECT 1 FROM tombstones t WHERE key = ${getPathKey(path)} AND ${IS_REMOVED_BY_GIT}`,
    );
    const cause = isInGit
      ? "is not in this checkout, but in another branch or commit"
      : comment === UNCOMMITTED_REMOVAL_COMMENT
      ? `was ${comment}; \`wiki recover\` restores it`
      : "was deleted; its revisions remain";
    return new WikiError("not_found", `page ${quoteValue(path)} ${cause}`, { deleted: true });
  }
  return new WikiError("not_found", `there is no page ${quoteValue(path)}`, {
    candidates: listSimilarPaths(scopedDb, path),
  });
}

/** Lists up to five paths: siblings of `path` with a similar or longer name, then pages with the same base name. */
function listSimilarPaths({ db, scope }: ScopedDatabase, path: string): string[] {
  const key = getPathKey(path);
  const name = getBaseName(key);
  const isInScope = scope.toSqlCondition(sql`p.key`);
  const sameNamePages = db.all<{ path: string }>(sql`
    SELECT path FROM link_names p WHERE name = ${name} AND +kind = 'page' AND ${isInScope} ORDER BY key LIMIT 5`);
  const siblings = db.all<{ key: string; path: string }>(sql`
    SELECT p.key, p.path FROM nodes n JOIN pages p USING (key)
    WHERE n.parent_key = ${getParentPath(key)} AND ${isInScope} LIMIT 5000`)
    .map((sibling) => ({ ...sibling, editDistance: distance(name, getBaseName(sibling.key)) }))
    .filter((sibling) => sibling.editDistance <= Math.max(2, name.length / 3) || sibling.key.startsWith(key))
    .sort((a, b) => a.editDistance - b.editDistance);
  return [...siblings.slice(0, 3), ...sameNamePages].slice(0, 5).map((page) => page.path);
}

/** A deleted page. `rev` is its last revision, and `is_path_in_use` is 1 if another page has its path. */
export type DeletedPage = Pick<Tombstone, "path" | "author" | "comment" | "at"> & {
  rev: number;
  is_path_in_use: number;
};

/**
 * Lists the deleted pages, newest first. A page that is moved onto the path of a deleted one replaces its
 * tombstone, so those are found by the revisions that remain at the destination of a move.
 */
export function queryDeletedPages({ db, scope }: ScopedDatabase, limit: number, offset: number): DeletedPage[] {
  return db.all(sql`
    WITH candidates (page_id) AS (
      SELECT page_id FROM tombstones WHERE reason = 'delete'
      UNION SELECT r.page_id FROM changes m JOIN revisions r ON r.key = m.key AND r.page_id <> m.page_id
      WHERE m.move_id IS NOT NULL AND m.op = 'move')
    SELECT c.path, c.rev, c.author, c.comment, c.at, EXISTS (SELECT 1 FROM pages WHERE key = c.key) AS is_path_in_use
    FROM candidates JOIN changes c ON c.seq = (SELECT max(seq) FROM changes WHERE page_id = candidates.page_id)
    WHERE c.op = 'delete' AND c.via <> ${CHECKOUT_VIA} AND ${scope.toSqlCondition(sql`c.key`)}
    ORDER BY c.at DESC, c.key LIMIT ${limit} OFFSET ${offset}`);
}
