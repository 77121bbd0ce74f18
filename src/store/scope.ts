import { getPathKey, getTopLevelSection } from "../core/mod.ts";
import type { Database } from "./database.ts";
import { type Sql, sql, toSqlList } from "./sql.ts";

/** The top-level sections that a caller may access. */
export class AccessScope {
  static readonly ALL: AccessScope = new AccessScope();
  /** The path keys of the sections, or undefined for the whole wiki. */
  readonly sections?: readonly string[];

  constructor(sections?: readonly string[]) {
    this.sections = sections?.map(getPathKey);
  }

  includesPath(path: string): boolean {
    return this.sections?.includes(getPathKey(getTopLevelSection(path))) ?? true;
  }

  /** Returns the SQL equivalent of `includesPath` for `key`, a column of path keys. */
  toSqlCondition(key: Sql): Sql {
    return this.sections
      ? sql`substr(${key}, 1, instr(${key} || '/', '/') - 1) IN ${toSqlList(this.sections)}`
      : sql`1`;
  }
}

/** A database and a caller's access scope. Read functions accept one, and treat rows outside `scope` as nonexistent. */
export interface ScopedDatabase {
  readonly db: Database;
  readonly scope: AccessScope;
}

// A page's history moves with it, so a revision's current path does not determine who may read it. A scope includes a
// revision if the revision was ever current at a path in that scope. The first change in the scope that made it
// current, a write or a move into the scope, supplies the author and the comment. A move applies only if it is the
// page's last change in its transaction, since a batch or an undo may replace the moved text before the commit.

/** The columns of a change that determine its comment in a scope. */
export interface ChangeComment {
  comment: string;
  /** A JSON array of the section keys that a generated comment names. Null for a user's comment. */
  comment_sections: string | null;
}

/** Masks a generated link-rewrite comment that names a section outside `scope`. A user's comment is never masked. */
export function restrictCommentToScope(scope: AccessScope, { comment, comment_sections }: ChangeComment): string {
  const sections: string[] = JSON.parse(comment_sections ?? "[]");
  return sections.every((section) => scope.includesPath(section)) ? comment : formatMoveComment("…", "…");
}

/** Formats the comment of a revision that only rewrites links after a move. */
export function formatMoveComment(from: string, to: string): string {
  return `move ${from} → ${to}`;
}

/** Builds an SQL condition that is true if `scope` includes the revision whose id is in the column `revisionId`. */
export function buildRevisionVisibleCondition(scope: AccessScope, revisionId: Sql): Sql {
  return scope.sections ? sql`EXISTS (${selectFirstChange(scope, revisionId, sql`1`)})` : sql`1`;
}

/** Returns whether `scope` includes the revision `revisionId`. */
export function canReadRevision({ db, scope }: ScopedDatabase, revisionId: number): boolean {
  return Boolean(db.getValue(sql`SELECT ${buildRevisionVisibleCondition(scope, sql`${revisionId}`)}`));
}

/** Builds an SQL condition on `revisions r` that is true if the revision was written at a path in `scope`. */
export function buildWrittenInScopeCondition(scope: AccessScope): Sql {
  return scope.sections ? sql`(${selectFirstChange(scope, sql`r.id`, sql`c.op`)}) <> 'move'` : sql`1`;
}

/**
 * Builds an SQL expression on `pages p` for the author of the current revision. If that was written outside `scope`,
 * the expression yields the author of the move into the scope.
 */
export function buildPageAuthorExpression(scope: AccessScope): Sql {
  return scope.sections ? sql`(${selectFirstChange(scope, sql`p.revision_id`, sql`c.author`)})` : sql`p.author`;
}

/** Builds the SQL column list on `pages p` for every field of `Page`, with the author restricted to `scope`. */
export function buildPageColumnList(scope: AccessScope): Sql {
  if (!scope.sections) return sql`p.*`;
  return sql`p.id, p.key, p.path, p.revision_id, p.rev, p.title, p.declared_title, p.kind, p.size, p.sha256,
    ${buildPageAuthorExpression(scope)} AS author, p.created_at, p.updated_at`;
}

/** Returns `revision` with its author and comment restricted to `scope`, or undefined if `scope` excludes it. */
export function restrictRevision<Row extends { id: number; author: string; comment: string }>(
  { db, scope }: ScopedDatabase,
  revision: Row,
): Row | undefined {
  if (!scope.sections) return revision;
  const change = db.get<ChangeComment & { author: string }>(
    selectFirstChange(scope, sql`${revision.id}`, sql`author, comment, comment_sections`),
  );
  return change && { ...revision, author: change.author, comment: restrictCommentToScope(scope, change) };
}

function selectFirstChange(scope: AccessScope, revisionId: Sql, columns: Sql): Sql {
  return sql`
    SELECT ${columns} FROM changes c
    WHERE c.after_id = ${revisionId} AND c.page_id IS NOT NULL AND ${scope.toSqlCondition(sql`c.key`)}
      AND (c.op <> 'move' OR c.transaction_id IS NOT (
        SELECT n.transaction_id FROM changes n WHERE n.page_id = c.page_id AND n.seq > c.seq ORDER BY n.seq LIMIT 1))
    ORDER BY c.seq LIMIT 1`;
}
