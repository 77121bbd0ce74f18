import { getParentPath, getPathKey, joinPath, listAncestorPaths } from "../core/mod.ts";
import type { Database } from "./database.ts";
import type { Page } from "./pages.ts";
import { type AccessScope, buildPageAuthorExpression, type ScopedDatabase } from "./scope.ts";
import { type Sql, sql, toSqlList } from "./sql.ts";

/** A page, or a section that contains pages. The page fields are null for a section that is not itself a page. */
export type TreeNode =
  & { path: string; pages: number; children: number }
  & (Pick<Page, "title" | "rev" | "author" | "size" | "updated_at"> | { title: null; rev: null });

export type TreeLabel = Pick<TreeNode, "path" | "title" | "children">;

function selectNodes(scope: AccessScope): Sql {
  return sql`
    SELECT coalesce(p.path, n.path) AS path, n.pages, n.children, p.title, p.rev, ${
      buildPageAuthorExpression(scope)
    } AS author,
      p.size, p.updated_at
    FROM nodes n LEFT JOIN pages p ON p.key = n.key`;
}

/** Returns the node at `path`. The root node, whose `path` is "", always exists. */
export function findTreeNode({ db, scope }: ScopedDatabase, path: string): TreeNode | undefined {
  if (!path) {
    return db.get(sql`
      SELECT '' AS path, coalesce(sum(pages), 0) AS pages, count(*) AS children, NULL AS title, NULL AS rev
      FROM nodes WHERE parent_key = '' AND ${scope.toSqlCondition(sql`key`)}`);
  }
  const key = getPathKey(path);
  return scope.includesPath(path)
    ? db.get(sql`${selectNodes(scope)} WHERE n.parent_key = ${getParentPath(key)} AND n.key = ${key}`)
    : undefined;
}

/** Returns the number of pages in scope. */
export function countPages(scopedDb: ScopedDatabase): number {
  return findTreeNode(scopedDb, "")!.pages;
}

export function listChildNodes({ db, scope }: ScopedDatabase, path: string, limit: number, offset = 0): TreeNode[] {
  return db.all(sql`
    ${selectNodes(scope)} WHERE n.parent_key = ${getPathKey(path)} AND ${scope.toSqlCondition(sql`n.key`)}
    ORDER BY n.key LIMIT ${limit} OFFSET ${offset}`);
}

/** Lists the children of `path` in key order: all of them, or those whose base name has a key in `names`. */
export function listChildLabels({ db, scope }: ScopedDatabase, path: string, names?: readonly string[]): TreeLabel[] {
  const parentKey = getPathKey(path);
  const nameCondition = names ? sql`n.key IN ${toSqlList(names.map((name) => joinPath(parentKey, name)))}` : sql`1`;
  // One JSON value is several times faster to read than thousands of rows.
  return JSON.parse(
    db.getValue<string>(sql`
    SELECT json_group_array(json_object('path', coalesce(p.path, n.path), 'title', title, 'children', children)
      ORDER BY n.key)
    FROM nodes n LEFT JOIN pages p ON p.key = n.key
    WHERE parent_key = ${parentKey} AND ${nameCondition} AND ${scope.toSqlCondition(sql`n.key`)}`)!,
  );
}

/** Increments the page count of the node at `path` and of each ancestor, creating missing nodes. */
export function addPageToTree(db: Database, path: string): void {
  let addedChildCount = 0;
  for (const nodePath of listAncestorPaths(path).reverse()) {
    const key = getPathKey(nodePath);
    const nodeExisted = db.runAndDetectChange(sql`
      UPDATE nodes SET pages = pages + 1, children = children + ${addedChildCount}
      WHERE parent_key = ${getParentPath(key)} AND key = ${key}`);
    if (!nodeExisted) {
      db.run(sql`INSERT INTO nodes VALUES (${getParentPath(key)}, ${key}, ${nodePath}, 1, ${addedChildCount})`);
    }
    addedChildCount = nodeExisted ? 0 : 1;
  }
}

/** Decrements the page count of the node at `path` and of each ancestor, deleting nodes that reach 0. */
export function removePageFromTree(db: Database, path: string): void {
  let removedChildCount = 0;
  for (const key of listAncestorPaths(getPathKey(path)).reverse()) {
    const node = sql`parent_key = ${getParentPath(key)} AND key = ${key}`;
    const pages = db.getValue<number>(sql`
      UPDATE nodes SET pages = pages - 1, children = children - ${removedChildCount} WHERE ${node} RETURNING pages`);
    removedChildCount = pages === 0 ? 1 : 0;
    if (removedChildCount) db.run(sql`DELETE FROM nodes WHERE ${node}`);
  }
}

/** Returns the number of sibling nodes in scope that sort before `path`. */
export function countPrecedingSiblings({ db, scope }: ScopedDatabase, path: string): number {
  const key = getPathKey(path);
  return db.getValue<number>(sql`
    SELECT count(*) FROM nodes WHERE parent_key = ${getParentPath(key)} AND key < ${key}
      AND ${scope.toSqlCondition(sql`key`)}`)!;
}
