import { distance } from "fastest-levenshtein";
import { getBaseName, getPathKey, LIMITS, quoteValue } from "../core/mod.ts";
import type { LinkTarget } from "../markdown/mod.ts";
import { buildPrefixCondition, findPage, findTombstone, type ScopedDatabase, type Sql, sql } from "../store/mod.ts";
import { type LinkResolution, LinkResolver } from "./link_resolver.ts";
import { getFileLookupKey, getUnredirectedLookupKey, type LinkLookupKey, stripMdExtension } from "./lookup_key.ts";
import { PageRedirects } from "./redirects.ts";

/** The number of names alphabetically before and after a broken link's target that are compared for a suggestion. */
const NEIGHBOR_COUNT = 20;

/** A page's first link with a given lookup key. */
export interface PageLink {
  target: string;
  line: number;
  resolution: LinkResolution;
}

export interface BrokenLink {
  target: string;
  line: number;
  /** For example, `line 3: the link to "deploi" is broken; did you mean "ops/deploy"?`. */
  message: string;
}

export interface GraphNode {
  id: number;
  path: string;
  title: string;
  kind: string | null;
}

interface LinkRow {
  target: string;
  line: number;
  keyJson: string;
}

/** Resolves `links` from `page.path`, in order. Neither the page nor the links need to be stored. */
export function resolveLinkTargets(
  scopedDb: ScopedDatabase,
  page: { path: string },
  links: readonly LinkTarget[],
): LinkResolution[] {
  const resolver = new LinkResolver(scopedDb);
  const redirects = new PageRedirects(scopedDb.db, findPage(scopedDb, page.path)?.id);
  const resolutionCache = new Map<string, LinkResolution>();
  return links.map((link) => {
    const cacheKey = `${link.kind} ${link.target}`;
    if (!resolutionCache.has(cacheKey)) {
      resolutionCache.set(cacheKey, resolver.resolve(redirects.getLookupKey(page.path, link)));
    }
    return resolutionCache.get(cacheKey)!;
  });
}

/** Lists a page's links in text order, without external links. */
export function listOutgoingLinks(scopedDb: ScopedDatabase, pageId: number): PageLink[] {
  const resolver = new LinkResolver(scopedDb);
  return listLinkRows(scopedDb, pageId, sql`1`)
    .map(({ target, line, keyJson }) => ({ target, line, resolution: resolver.resolve(JSON.parse(keyJson)) }))
    .filter(({ resolution }) => resolution.state !== "external");
}

/** Lists the first `limit` links of a page that are broken or ambiguous. */
export function listBrokenLinks(scopedDb: ScopedDatabase, pageId: number, limit = 20): BrokenLink[] {
  const resolver = new LinkResolver(scopedDb);
  return listLinkRows(scopedDb, pageId, buildUnresolvedCondition(scopedDb)).values()
    .map((row) => ({ ...row, resolution: resolver.resolve(JSON.parse(row.keyJson)) }))
    .filter(({ resolution }) => resolution.state === "broken" || resolution.state === "ambiguous").take(limit)
    .map((row) => ({ target: row.target, line: row.line, message: describeUnresolvedLink(scopedDb, row) })).toArray();
}

/**
 * Builds a SQL condition on `link_lookups` for links that may be broken or ambiguous. A destination outside the scope
 * counts as missing, so links to one match too, and so do external links, which may name a skipped file there.
 */
export function buildUnresolvedCondition({ scope }: ScopedDatabase): Sql {
  const unresolved = sql`state IN ('broken', 'ambiguous')`;
  return scope.sections
    ? sql`(${unresolved} OR state = 'external' OR NOT ${scope.toSqlCondition(sql`target_key`)})`
    : unresolved;
}

export function describeUnresolvedLink(scopedDb: ScopedDatabase, row: LinkRow): string {
  const { isAmbiguous, paths } = listSuggestedPaths(scopedDb, row);
  const link = `line ${row.line}: the link to ${quoteValue(row.target)}`;
  const suggestions = paths.map(quoteValue).join(" or ");
  return isAmbiguous
    ? `${link} could mean ${suggestions}; write more of its path`
    : `${link} is broken${suggestions && `; did you mean ${suggestions}?`}`;
}

/** Lists the candidates of an ambiguous link, or at most one path that a broken link may have meant. */
export function listSuggestedPaths(
  scopedDb: ScopedDatabase,
  { keyJson }: LinkRow,
): { isAmbiguous: boolean; paths: string[] } {
  const lookupKey: LinkLookupKey = JSON.parse(keyJson);
  const resolution = new LinkResolver(scopedDb).resolve(lookupKey);
  if (resolution.state === "ambiguous") return { isAmbiguous: true, paths: resolution.candidates };
  // Ignore the redirect, since a suggestion based on it would disclose its destination.
  const fileKey = getFileLookupKey(getUnredirectedLookupKey(lookupKey));
  const suggestion = fileKey && suggestTarget(scopedDb, fileKey);
  return { isAmbiguous: false, paths: suggestion ? [suggestion] : [] };
}

/** Lists the other pages that link to `path`, in path order. A negative `limit` means no limit. */
export function listBacklinks({ db, scope }: ScopedDatabase, path: string, limit = -1, offset = 0): GraphNode[] {
  const key = getPathKey(path);
  if (!scope.includesPath(path)) return [];
  return db.all(sql`
    SELECT id, path, title, kind FROM pages WHERE key <> ${key} AND ${scope.toSqlCondition(sql`key`)} AND id IN (
      SELECT page_id FROM link_lookups l JOIN links ON lookup_id = l.id WHERE state = 'page' AND target_key = ${key})
    ORDER BY key LIMIT ${limit} OFFSET ${offset}`);
}

/** Lists the other pages that the page `pageId` links to, in path order. */
export function listLinkedPages({ db, scope }: ScopedDatabase, pageId: number): GraphNode[] {
  return db.all(sql`
    SELECT id, path, title, kind FROM pages WHERE id <> ${pageId} AND ${scope.toSqlCondition(sql`key`)} AND key IN (
      SELECT target_key FROM links JOIN link_lookups l ON l.id = lookup_id
      WHERE page_id = ${pageId} AND +state = 'page')
    ORDER BY key`);
}

export function listSectionGraphNodes(
  { db, scope }: ScopedDatabase,
  prefix: string,
  limit: number,
  offset: number,
): GraphNode[] {
  return db.all(sql`
    SELECT id, path, title, kind FROM pages WHERE ${buildPrefixCondition(sql`key`, getPathKey(prefix))} AND ${
      scope.toSqlCondition(sql`key`)
    }
    ORDER BY key LIMIT ${limit} OFFSET ${offset}`);
}

/** Lists up to `maxNodes` pages within `depth` links of `startNode`, in either direction, breadth-first. */
export function listReachableGraphNodes(
  scopedDb: ScopedDatabase,
  startNode: GraphNode,
  depth: number,
  maxNodes: number,
): GraphNode[] {
  const nodesById = new Map([[startNode.id, startNode]]);
  let frontier = [startNode];
  for (let step = 0; step < depth; step++) {
    const previousCount = nodesById.size;
    for (const { id, path } of frontier) {
      if (nodesById.size >= maxNodes) break;
      for (const node of [...listLinkedPages(scopedDb, id), ...listBacklinks(scopedDb, path, maxNodes)]) {
        nodesById.set(node.id, node);
      }
    }
    frontier = [...nodesById.values()].slice(previousCount);
  }
  return [...nodesById.values()].slice(0, maxNodes);
}

function listLinkRows({ db, scope }: ScopedDatabase, pageId: number, condition: Sql): LinkRow[] {
  return db.all(sql`
    SELECT target, line, lookup_key AS keyJson
    FROM pages p CROSS JOIN links ON page_id = p.id CROSS JOIN link_lookups l ON l.id = lookup_id
    WHERE p.id = ${pageId} AND ${scope.toSqlCondition(sql`key`)} AND ${condition} ORDER BY position`);
}

/** Suggests a path for a broken link: the new path of a moved page, or an entry with the same or a similar name. */
function suggestTarget(scopedDb: ScopedDatabase, lookupKey: LinkLookupKey): string | undefined {
  const key = stripMdExtension(lookupKey[0] === "name" ? lookupKey[2] : lookupKey[1]);
  const movedTo = findTombstone(scopedDb, key)?.moved_to;
  if (movedTo) return movedTo;
  const name = getBaseName(key);
  const compactName = stripSeparators(name);
  const maxEdits = Math.min(2, name.length / 3);
  const scopeCondition = scopedDb.scope.toSqlCondition(sql`key`);
  const selectNames = (condition: Sql, order: Sql) => sql`SELECT * FROM (
      SELECT kind, name, key FROM link_names WHERE ${condition} AND ${scopeCondition}
      ORDER BY ${order} LIMIT ${NEIGHBOR_COUNT})`;
  // Among entries with the same name, those whose parent directory also ends as written are ranked first.
  const suffix = key.split("/").slice(-2).join("/");
  const suffixPattern = new RegExp(`(?:^|[/_. -])${RegExp.escape(suffix)}$`);
  // `link_names_by_name` covers these columns, so the table is read only for the best candidate.
  const neighbors = scopedDb.db.all<{ kind: string; name: string; key: string }>(sql`
    ${selectNames(sql`name = ${name} AND substr(key, -length(${suffix})) = ${suffix}`, sql`key`)}
    UNION ALL ${selectNames(sql`name >= ${name}`, sql`name`)} UNION ALL ${
      selectNames(sql`name < ${name}`, sql`name DESC`)
    }`);
  const requestedKey = lookupKey[0] === "name" ? `${lookupKey[1]}/${key}` : key;
  let best: typeof neighbors[number] & { editCount: number; pathDistance: number } | undefined;
  for (const neighbor of neighbors) {
    const editCount = neighbor.name === name ? 0 : countEdits(compactName, stripSeparators(neighbor.name));
    // The digits must match: `issue-12` is not a misspelling of `issue-13`.
    if (editCount > (best?.editCount ?? maxEdits) || extractDigits(neighbor.name) !== extractDigits(name)) continue;
    const pathDistance = distance(requestedKey, neighbor.key) +
      (suffixPattern.test(neighbor.key) ? 0 : LIMITS.pathBytes);
    if (!best || editCount < best.editCount || pathDistance < best.pathDistance) {
      best = { ...neighbor, editCount, pathDistance };
    }
  }
  return best && scopedDb.db.getValue(sql`SELECT path FROM link_names WHERE kind = ${best.kind} AND key = ${best.key}`);
}

function extractDigits(name: string): string {
  return name.replace(/\D+/g, "");
}

function stripSeparators(name: string): string {
  return name.replace(/[\s_-]+/g, "");
}

/** Returns the Levenshtein distance, except that two transposed characters count as one edit. */
function countEdits(a: string, b: string): number {
  const editCount = distance(a, b);
  return editCount === 2 && [...a].sort().join("") === [...b].sort().join("") ? 1 : editCount;
}
