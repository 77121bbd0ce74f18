import { getPathKey } from "../core/mod.ts";
import type { Page } from "./pages.ts";
import {
  buildPageAuthorExpression,
  buildPageColumnList,
  buildWrittenInScopeCondition,
  type ScopedDatabase,
} from "./scope.ts";
import { buildPrefixCondition, combineConditions, type Sql, sql, toSqlList } from "./sql.ts";

/** Timestamps are ISO 8601 in UTC with milliseconds. `after` bounds are inclusive and `before` bounds exclusive. */
export interface PageFilter {
  prefix?: string;
  author?: string;
  contributor?: string;
  created_after?: string;
  created_before?: string;
  updated_after?: string;
  updated_before?: string;
  tag?: string;
  kind?: string;
}

const SORT_ORDERS = {
  "updated": sql`p.updated_at, p.id`,
  "-updated": sql`p.updated_at DESC, p.id DESC`,
  "created": sql`p.created_at, p.id`,
  "-created": sql`p.created_at DESC, p.id DESC`,
  "path": sql`p.key`,
  "title": sql`fold(p.title), p.key`,
};

export type PageSort = keyof typeof SORT_ORDERS;

/** Builds an SQL condition on `pages p` from `scope` and `filter`. Its text is "1" if nothing is excluded. */
export function buildPageCondition({ scope }: ScopedDatabase, filter: PageFilter): Sql {
  const { prefix, author, contributor, created_after, created_before, updated_after, updated_before, tag, kind } =
    filter;
  return combineConditions(
    scope.sections && scope.toSqlCondition(sql`p.key`),
    prefix && buildPrefixCondition(sql`p.key`, getPathKey(prefix)),
    author && sql`${buildPageAuthorExpression(scope)} = ${author}`,
    contributor && sql`EXISTS (SELECT 1 FROM revisions r
      WHERE r.author = ${contributor} AND r.key = p.key AND ${buildWrittenInScopeCondition(scope)})`,
    created_after && sql`p.created_at >= ${created_after}`,
    created_before && sql`p.created_at < ${created_before}`,
    updated_after && sql`p.updated_at >= ${updated_after}`,
    updated_before && sql`p.updated_at < ${updated_before}`,
    // As in Obsidian, a tag also matches the tags nested under it.
    tag && sql`EXISTS (SELECT 1 FROM page_tags t
      WHERE t.page_id = p.id AND ${buildPrefixCondition(sql`t.tag`, getPathKey(tag.replace(/^#/, "")))})`,
    kind && sql`p.kind = ${kind.toLowerCase()}`,
  );
}

export function queryPages(
  scopedDb: ScopedDatabase,
  filter: PageFilter,
  { sort, limit, offset, ids }: { sort: PageSort; limit: number; offset: number; ids?: readonly number[] },
): Page[] {
  return scopedDb.db.all(sql`
    SELECT ${buildPageColumnList(scopedDb.scope)} FROM pages p
    WHERE ${combineConditions(buildPageCondition(scopedDb, filter), ids && sql`p.id IN ${toSqlList(ids)}`)}
    ORDER BY ${SORT_ORDERS[sort]} LIMIT ${limit} OFFSET ${offset}`);
}

/**
 * Finds the pages whose path or title contains `substring`. Paths with a segment that starts with it sort first, and
 * then shorter paths.
 */
export function findPagesByName(
  { db, scope }: ScopedDatabase,
  substring: string,
  limit: number,
): Pick<Page, "path" | "title">[] {
  const key = getPathKey(substring);
  // `fold` calls into JavaScript for each row, so use the built-in `lower` for an ASCII key.
  const title = /^[ -~]*$/.test(key) ? sql`lower(title)` : sql`fold(title)`;
  return db.all(sql`
    SELECT path, title FROM pages WHERE (instr(key, ${key}) OR instr(${title}, ${key}))
      AND ${scope.toSqlCondition(sql`key`)}
    ORDER BY instr('/' || key, ${`/${key}`}) = 0, length(key), key LIMIT ${limit}`);
}
