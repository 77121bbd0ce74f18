import { type ChangeRecord, CHECKOUT_VIA } from "./changes.ts";
import type { AccessScope, ScopedDatabase } from "./scope.ts";
import { type Sql, sql } from "./sql.ts";

/** The extent of one run: the changes of one connection, command or request. */
export interface RunExtent {
  run: string;
  changes: number;
  first_seq: number;
  last_seq: number;
}

export const CHANGE_ACTIONS = [
  "create",
  "edit",
  "move",
  "relink",
  "delete",
  "restore",
  "store_file",
  "move_file",
  "delete_file",
  "log",
] as const;

export type ChangeAction = typeof CHANGE_ACTIONS[number];

/** What one run did within a scope. */
export interface RunSummary {
  /** In the order of their first changes. */
  authors: string[];
  changeCount: number;
  /** The number of distinct pages or files for each action, or of entries for `log`. */
  counts: Partial<Record<ChangeAction, number>>;
  /** The numbers of changes, other than log entries, that an undo has reversed, and that it still could. */
  undoneCount: number;
  remainingCount: number;
  /** The first change in scope of the latest undo that reversed any. */
  undo?: Pick<ChangeRecord, "run" | "author" | "at">;
}

/**
 * Lists the runs whose last change has a `seq` below `before`, newest first, except for what git brought in. With
 * `author`, lists the runs in which that author made a change.
 */
export function queryRuns(
  { db, scope }: ScopedDatabase,
  { before = Number.MAX_SAFE_INTEGER, author }: { before?: number; author?: string },
  limit: number,
): RunExtent[] {
  const isInScope = buildChangeInScopeCondition(scope);
  const hasAuthor = author
    ? sql`EXISTS (SELECT 1 FROM changes WHERE run = c.run AND author = ${author} AND ${isInScope})`
    : sql`1`;
  const runs: RunExtent[] = [];
  // Query one run at a time. The earlier changes of a listed run, such as a large import, are then skipped by run name,
  // or by lowering `before` if no other run is interleaved with them.
  while (runs.length < limit) {
    const previous = runs.at(-1);
    const run = db.get<RunExtent>(sql`
      SELECT run, seq AS last_seq, (SELECT count(*) FROM changes WHERE run = c.run AND ${isInScope}) AS changes,
        (SELECT min(seq) FROM changes WHERE run = c.run AND ${isInScope}) AS first_seq
      FROM changes c
      WHERE seq < ${before} AND run IS NOT ${previous?.run} AND via <> ${CHECKOUT_VIA}
        AND ${isInScope}
        AND iif(EXISTS (SELECT 1 FROM changes WHERE run = c.run AND seq > c.seq AND ${isInScope}), 0, ${hasAuthor})
      ORDER BY seq DESC LIMIT 1`);
    if (!run) break;
    runs.push(run);
    before = run.last_seq - run.first_seq < run.changes ? run.first_seq : run.last_seq;
  }
  return runs;
}

export function summarizeRun({ db, scope }: ScopedDatabase, run: string): RunSummary {
  const isInScope = buildChangeInScopeCondition(scope);
  const isInRun = sql`run = ${run} AND ${isInScope}`;
  const authors = db.all<{ author: string; count: number }>(
    sql`SELECT author, count(*) AS count FROM changes WHERE ${isInRun} GROUP BY author ORDER BY min(seq)`,
  );
  const counts = db.all<{ action: ChangeAction; count: number }>(sql`
    SELECT ${
      buildActionExpression(scope)
    } AS action, count(DISTINCT iif(op = 'log', seq, coalesce(page_id, key))) AS count
    FROM changes WHERE ${isInRun} GROUP BY 1`);
  // The changes of an undo that reversed part of its own run are not reversed by another undo of that run.
  const { undoId, ...undoCounts } = db.get<{ undoId: number | null; undoneCount: number; remainingCount: number }>(sql`
    SELECT max(undo_id) AS undoId, count(u.seq) AS undoneCount, count(*) FILTER (
      WHERE u.seq IS NULL AND transaction_id NOT IN (
        SELECT undo_id FROM changes JOIN undone_changes USING (seq) WHERE run = ${run} AND undo_id IS NOT NULL)
    ) AS remainingCount
    FROM changes c LEFT JOIN undone_changes u USING (seq) WHERE ${isInRun} AND op <> 'log'`)!;
  const undo = undoId === null ? undefined : db.get<RunSummary["undo"]>(sql`
    SELECT run, author, at FROM changes
    WHERE run = (SELECT run FROM changes WHERE seq = ${undoId}) AND transaction_id = ${undoId} AND ${isInScope} LIMIT 1`);
  return {
    authors: authors.map(({ author }) => author),
    changeCount: authors.reduce((sum, { count }) => sum + count, 0),
    counts: Object.fromEntries(counts.map(({ action, count }) => [action, count])),
    ...undoCounts,
    undo,
  };
}

/** Builds the `ChangeAction` of a change. As in `restrictChangeToScope`, a move across `scope` creates or deletes. */
function buildActionExpression(scope: AccessScope): Sql {
  return sql`CASE
    WHEN op = 'log' THEN 'log'
    WHEN after_id IS NULL OR NOT ${scope.toSqlCondition(sql`key`)} THEN iif(op = 'file', 'delete_file', 'delete')
    WHEN from_key IS NOT NULL AND ${scope.toSqlCondition(sql`from_key`)} THEN iif(op = 'file', 'move_file', 'move')
    WHEN op = 'file' THEN 'store_file'
    WHEN op = 'restore' THEN 'restore'
    WHEN op = 'move' OR before_id IS NULL THEN 'create'
    ELSE iif(move_id IS NULL, 'edit', 'relink') END`;
}

function buildChangeInScopeCondition(scope: AccessScope): Sql {
  return scope.sections ? sql`(${scope.toSqlCondition(sql`key`)} OR ${scope.toSqlCondition(sql`from_key`)})` : sql`1`;
}
