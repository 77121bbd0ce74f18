import { getPathKey } from "../core/mod.ts";
import type { Database } from "./database.ts";
import {
  type AccessScope,
  canReadRevision,
  type ChangeComment,
  restrictCommentToScope,
  type ScopedDatabase,
} from "./scope.ts";
import { buildPrefixCondition, combineConditions, type Sql, sql, toSqlList } from "./sql.ts";
import type { Transaction } from "./transaction.ts";

/** One entry of the change feed: a row of `changes`. */
export interface ChangeRecord extends ChangeComment {
  seq: number;
  /** The `seq` of its transaction's first change. */
  transaction_id: number;
  /** The `seq` of a move's first change. Set on its moved pages and files, and on its link rewrites. */
  move_id: number | null;
  op: "write" | "delete" | "move" | "restore" | "file" | "log";
  path: string;
  from_path: string | null;
  page_id: number | null;
  rev: number | null;
  sha256: string | null;
  before_id: number | null;
  after_id: number | null;
  author: string;
  via: string;
  run: string;
  at: string;
  /** The fields of the writer's `WriteOrigin`. */
  repo: string | null;
  branch: string | null;
  commit_sha: string | null;
  /** Set by `restrictChangeToScope` on a move into or out of the scope. */
  crossesScope?: true;
}

/** The `via` of a change that git made in a mounted directory, as by a clone, a pull or a change of branch. */
export const CHECKOUT_VIA = "checkout";

export interface ChangeFilter {
  /** Omits the changes whose `via` is `CHECKOUT_VIA`. */
  excludeCheckout?: boolean;
  /** Bounds on `seq`, both exclusive. */
  since?: number;
  before?: number;
  /** The minimum timestamp, inclusive. */
  notBefore?: string;
  prefix?: string;
  author?: string;
  run?: string;
}

type NewChange =
  & Pick<ChangeRecord, "op" | "path">
  & Partial<Pick<ChangeRecord, "from_path" | "page_id" | "rev" | "sha256" | "before_id" | "after_id" | "comment">>;

/** Appends `change` to the change feed, with the author, run and timestamp of `tx`. */
export function recordChange(tx: Transaction, change: NewChange): void {
  const { op, path, from_path, page_id, rev, sha256, before_id, after_id, comment = "" } = change;
  const fromKey = from_path && getPathKey(from_path);
  const commentSections = comment && tx.move?.commentSections ? JSON.stringify(tx.move.commentSections) : undefined;
  tx.db.run(sql`
    INSERT INTO changes (op, key, path, from_key, from_path, page_id, rev, sha256, before_id, after_id,
      author, via, run, comment, at, transaction_id, move_id, comment_sections, repo, branch, commit_sha)
    VALUES (${op}, ${getPathKey(path)}, ${path}, ${fromKey}, ${from_path}, ${page_id}, ${rev},
      ${sha256}, ${before_id}, ${after_id}, ${tx.author}, ${tx.via}, ${tx.run}, ${comment}, ${tx.at},
      ${tx.id}, ${tx.move?.id}, ${commentSections}, ${tx.origin?.repo}, ${tx.origin?.branch}, ${tx.origin?.commit})`);
}

/**
 * Lists the changes in scope that match `filter`. A move matches by its source or its destination. A negative `limit`
 * means no limit.
 */
export function queryChanges(
  scopedDb: ScopedDatabase,
  filter: ChangeFilter,
  limit: number,
  newestFirst = false,
): ChangeRecord[] {
  const { since, before, notBefore, prefix = "", author, run } = filter;
  const buildKeyCondition = (key: Sql) =>
    combineConditions(
      sql`${key} IS NOT NULL`,
      buildPrefixCondition(key, getPathKey(prefix)),
      scopedDb.scope.toSqlCondition(key),
    );
  const condition = combineConditions(
    sql`${buildKeyCondition(sql`key`)} OR ${buildKeyCondition(sql`from_key`)}`,
    since !== undefined && sql`seq > ${since}`,
    before !== undefined && sql`seq < ${before}`,
    notBefore && sql`at >= ${notBefore}`,
    author && sql`author = ${author}`,
    filter.excludeCheckout && sql`via <> ${CHECKOUT_VIA}`,
    run && sql`run = ${run}`,
  );
  return scopedDb.db
    .all<ChangeRecord>(
      sql`SELECT * FROM changes WHERE ${condition} ORDER BY seq ${newestFirst ? sql`DESC` : sql``} LIMIT ${limit}`,
    )
    .map((change) => maskHiddenRevision(scopedDb, restrictChangeToScope(scopedDb.scope, change)));
}

/** Removes the number and hash of a revision that moved into the scope and was replaced in the same transaction. */
function maskHiddenRevision(scopedDb: ScopedDatabase, change: ChangeRecord): ChangeRecord {
  const { crossesScope, page_id, after_id } = change;
  if (!crossesScope || page_id === null || after_id === null || canReadRevision(scopedDb, after_id)) return change;
  return { ...change, rev: null, sha256: null };
}

/** Restricts `change` to `scope`. A move into the scope is mapped to a write, and a move out of it to a deletion. */
export function restrictChangeToScope(scope: AccessScope, change: ChangeRecord): ChangeRecord {
  const { op, path, from_path } = change;
  if (!scope.sections) return change;
  if (from_path === null) return { ...change, comment: restrictCommentToScope(scope, change) };
  if (scope.includesPath(path) && scope.includesPath(from_path)) return change;
  const restricted = { ...change, from_path: null, comment: "", crossesScope: true as const };
  return scope.includesPath(path)
    ? { ...restricted, op: op === "move" ? "write" : op, before_id: null }
    : { ...restricted, op: op === "move" ? "delete" : op, path: from_path, rev: null, sha256: null, after_id: null };
}

/** Returns whether `scope` includes all, some or none of the source and destination paths of the move `moveId`. */
export function getMoveVisibility({ db, scope }: ScopedDatabase, moveId: number): "full" | "partial" | "none" {
  const [source, destination] = [scope.toSqlCondition(sql`from_key`), scope.toSqlCondition(sql`key`)];
  return db.getValue(sql`
    SELECT CASE WHEN min(${source} AND ${destination}) THEN 'full' WHEN max(${source} OR ${destination}) THEN 'partial'
      ELSE 'none' END
    FROM changes WHERE move_id = ${moveId} AND from_key IS NOT NULL`)!;
}

/** Returns whether the last path of the page `pageId`, live or deleted, is outside `scope`. */
export function isPageOutOfScope({ db, scope }: ScopedDatabase, pageId: number): boolean {
  return !db.getValue(
    sql`SELECT ${scope.toSqlCondition(sql`key`)} FROM changes WHERE page_id = ${pageId} ORDER BY seq DESC LIMIT 1`,
  );
}

/**
 * Lists the changes to the page `pageId` after `revisionId` became current, oldest first. It checks no scope, so the
 * ids must be results of a scoped read.
 */
export function listChangesSinceRevision(
  db: Database,
  pageId: number,
  revisionId: number,
): Pick<ChangeRecord, "op" | "run">[] {
  return db.all(sql`SELECT op, run FROM changes WHERE page_id = ${pageId} AND before_id >= ${revisionId} ORDER BY seq`);
}

/** Returns the `seq` of the newest change to the page `pageId`. */
export function getLastPageSeq(db: Database, pageId: number): number {
  return db.getValue<number>(sql`SELECT max(seq) FROM changes WHERE page_id = ${pageId}`)!;
}

/** Returns the `seq` of the newest change, or 0 if there is none. */
export function getLastSeq(db: Database): number {
  return db.getValue<number>(sql`SELECT max(seq) FROM changes`) ?? 0;
}

/** Whether git has since replaced the result of `change`, as when it was made on another branch. */
export function isReplacedByCheckout(db: Database, { seq, path, sha256, op }: ChangeRecord): boolean {
  const latest = db.get<Pick<ChangeRecord, "via" | "sha256">>(sql`
    SELECT via, sha256 FROM changes WHERE seq > ${seq} AND ${
      getPathKey(path)
    } IN (key, from_key) ORDER BY seq DESC LIMIT 1`);
  return latest?.via === CHECKOUT_VIA && (op === "log" || latest.sha256 !== sha256);
}

export function isChangeUndone(db: Database, seq: number): boolean {
  return db.get(sql`SELECT 1 FROM undone_changes WHERE seq = ${seq}`) !== undefined;
}

/**
 * Filters out the changes that an undo has reversed. If that undo's own changes are among `changes`, as when a run
 * undoes itself, they are filtered out too, since reversing them would apply the original changes again.
 */
export function excludeUndoneChanges(db: Database, changes: ChangeRecord[]): ChangeRecord[] {
  const rows = db.all<{ seq: number; undo_id: number | null }>(sql`
    SELECT seq, undo_id FROM undone_changes WHERE seq IN ${toSqlList(changes.map(({ seq }) => seq))}`);
  const undoneSeqs = new Set(rows.map(({ seq }) => seq));
  const undoIds = new Set(rows.map(({ undo_id }) => undo_id));
  return changes.filter(({ seq, transaction_id }) => !undoneSeqs.has(seq) && !undoIds.has(transaction_id));
}

/**
 * Records that the transaction reversed `changes`. If one of them was made by an undo, the changes to the same page or
 * file that this undo reversed are no longer marked as undone. Call it after the transaction's last change.
 */
export function markChangesUndone({ db, id }: Transaction, changes: ChangeRecord[]): void {
  // A transaction without changes has the same `id` as the next transaction, so its `id` is not recorded.
  const undoId = getLastSeq(db) >= id ? id : undefined;
  for (const { seq, op, path, page_id, transaction_id } of changes) {
    const hasSameSubject = page_id === null
      ? sql`op = 'file' AND coalesce(from_key, key) = ${getPathKey(path)}`
      : sql`page_id = ${page_id} AND (op = 'move') = ${Number(op === "move")}`;
    db.run(sql`
      DELETE FROM undone_changes WHERE undo_id = ${transaction_id}
        AND EXISTS (SELECT 1 FROM changes WHERE seq = undone_changes.seq AND ${hasSameSubject})`);
    db.run(sql`INSERT OR REPLACE INTO undone_changes VALUES (${seq}, ${undoId})`);
  }
}
