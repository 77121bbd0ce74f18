import { distance } from "fastest-levenshtein";
import { getBaseName, getPathKey, quoteValue, WikiError } from "../core/mod.ts";
import type { ScopedDatabase } from "./scope.ts";
import { sql } from "./sql.ts";
import { findTreeNode } from "./tree.ts";

const MAX_COMPARED_SECTIONS = 5000;
const MAX_CANDIDATES = 3;

/** Lists up to `limit` paths in scope that have pages below them, by depth and then by key. */
export function querySectionPaths({ db, scope }: ScopedDatabase, limit: number): string[] {
  return db.all<{ path: string }>(sql`
    SELECT path FROM nodes WHERE children > 0 AND ${scope.toSqlCondition(sql`key`)}
    ORDER BY length(key) - length(replace(key, '/', '')), key LIMIT ${limit}`).map(({ path }) => path);
}

/**
 * Returns a `not_found` error if no page in scope is at or under `prefix`, and otherwise undefined. Its `candidates`
 * are the nearest sections.
 */
export function findMissingSectionError(scopedDb: ScopedDatabase, prefix = ""): WikiError | undefined {
  if (!prefix || findTreeNode(scopedDb, prefix)) return undefined;
  const candidates = listNearestSections(scopedDb, getPathKey(prefix));
  const suggestion = candidates.length ? `; the nearest is ${candidates.map(quoteValue).join(" or ")}` : "";
  return new WikiError("not_found", `No such section: ${quoteValue(prefix)} matches no page${suggestion}`, {
    candidates,
  });
}

/** Lists the sections whose key or base name is similar to `key`. If there is none, lists the least distant one. */
function listNearestSections(scopedDb: ScopedDatabase, key: string): string[] {
  const sections = querySectionPaths(scopedDb, MAX_COMPARED_SECTIONS).map((path) => {
    const sectionKey = getPathKey(path);
    // An omitted or wrong parent path costs one edit, and so does an incomplete last segment.
    const editCount = Math.min(
      distance(key, sectionKey),
      1 + distance(getBaseName(key), getBaseName(sectionKey)),
      sectionKey.startsWith(key) && !sectionKey.includes("/", key.length) ? 1 : Infinity,
    );
    return { path, editCount };
  }).sort((a, b) => a.editCount - b.editCount);
  const maxEdits = Math.max(2, getBaseName(key).length / 3);
  return sections
    .filter(({ editCount }, index) => index === 0 || editCount <= Math.min(maxEdits, sections[0].editCount + 1))
    .slice(0, MAX_CANDIDATES).map(({ path }) => path);
}
