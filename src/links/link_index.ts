import { findRawDirectorySection, getBaseName, getPathKey } from "../core/mod.ts";
import type { MarkdownLink, ParsedPage } from "../markdown/mod.ts";
import { hasGeneratedHeadings } from "../markdown/source_text.ts";
import { getRecordId } from "../markdown/source_text.ts";
import {
  AccessScope,
  type Database,
  type EntryIdentity,
  type PageIdentity,
  sql,
  type SqlValue,
  toSqlList,
} from "../store/mod.ts";
import { type AnchorLink, serializeAnchorTable, writePageAnchors } from "./anchor_index.ts";
import { LinkResolver, listInvalidatedDependencies, listSinglePageSections } from "./link_resolver.ts";
import { getUnredirectedLookupKey, type LinkLookupKey } from "./lookup_key.ts";
import { PageRedirects } from "./redirects.ts";

const LOOKUPS_PER_TRANSACTION = 2000;

/** The first link of a page with one kind and target. The target of a link within the page is "". */
interface DistinctLink extends Pick<MarkdownLink, "kind" | "target" | "line"> {
  /** Each anchor that the page uses with this target, and the line of its first use. */
  anchors?: [anchor: string, line: number][];
}

interface LinkRow {
  lookup_id: number;
  position: number;
  line: number;
  target: string;
}

export interface LinkAnalysis extends Pick<ParsedPage, "aliases" | "sources"> {
  /** An array of `DistinctLink`. A worker transfers JSON several times as fast as objects. */
  linksJson: string;
  anchorTableJson: string;
}

/** Extracts only what `indexLinks` needs, to keep the result cheap to transfer from a worker. */
export function analyzeLinks(
  path: string,
  { aliases, sources, links, samePageLinks, anchors }: ParsedPage,
  text: string,
): LinkAnalysis {
  const linksByTarget = { wiki: new Map<string, DistinctLink>(), url: new Map<string, DistinctLink>() };
  const distinctLinks: DistinctLink[] = [];
  const anchorLines = new Map<DistinctLink, Map<string, number>>();
  for (const { kind, target, line, anchor } of links.concat(samePageLinks)) {
    let link = linksByTarget[kind].get(target);
    if (!link) {
      distinctLinks.push(link = { kind, target, line, anchors: undefined });
      linksByTarget[kind].set(target, link);
    }
    if (anchor) anchorLines.getOrInsertComputed(link, () => new Map()).getOrInsert(anchor, line);
  }
  for (const [link, lines] of anchorLines) link.anchors = [...lines];
  // Decision records refer to each other by number, as in "superseded by ADR-0123".
  const recordId = getRecordId(path);
  return {
    aliases: recordId ? [...aliases, recordId] : aliases,
    sources,
    linksJson: JSON.stringify(distinctLinks),
    anchorTableJson: serializeAnchorTable({ anchors, isIncomplete: hasGeneratedHeadings(text) || undefined }),
  };
}

export function listDistinctLinks({ linksJson }: LinkAnalysis): DistinctLink[] {
  return JSON.parse(linksJson);
}

/** Replaces the index rows of `page`, and re-resolves the links that its new path or changed aliases affect. */
export function indexLinks(db: Database, page: PageIdentity, analysis: LinkAnalysis, isNewPath: boolean): void {
  const oldRows = isNewPath ? new Map() : readLinkRows(db, page.id);
  if (!isNewPath) db.run(sql`DELETE FROM cited_sources WHERE page_id = ${page.id}`);
  updatePageNames(db, page, analysis.aliases, isNewPath);
  const anchorLinks = writeLinks(db, page, listDistinctLinks(analysis), oldRows);
  writePageAnchors(db, page.id, analysis.anchorTableJson, anchorLinks);
  // Sources are read-only and exempt from lint, so their own `sources:` are not indexed.
  if (findRawDirectorySection(page.path) === undefined) insertCitedSources(db, page.id, analysis.sources);
}

/** Removes `page` from the index, after a delete or for the old path of a move. */
export function unindexLinks(db: Database, page: PageIdentity): void {
  deleteLinkRows(db, page.id, [...readLinkRows(db, page.id).values()].map(({ lookup_id }) => lookup_id));
  db.run(sql`DELETE FROM cited_sources WHERE page_id = ${page.id}`);
  db.run(sql`DELETE FROM page_anchors WHERE page_id = ${page.id}`);
  const names = db.all<{ name: string }>(sql`
    DELETE FROM link_names WHERE kind IN ('page', 'alias') AND key = ${page.key} RETURNING name`);
  resolveDependents(db, [
    ...listInvalidatedDependencies(page.key, names.map(({ name }) => name)),
    ...listSinglePageSections({ db }, page.key),
  ]);
}

export function indexFileName(db: Database, { key, path }: EntryIdentity): void {
  db.run(sql`INSERT OR REPLACE INTO link_names VALUES ('file', ${key}, ${getBaseName(key)}, ${path})`);
  resolveDependents(db, listInvalidatedDependencies(key));
}

export function unindexFileName(db: Database, { key }: EntryIdentity): void {
  db.run(sql`DELETE FROM link_names WHERE kind = 'file' AND key = ${key}`);
  resolveDependents(db, listInvalidatedDependencies(key));
}

function updatePageNames(db: Database, { key, path }: EntryIdentity, aliases: string[], isNewPath: boolean): void {
  const existingNames = isNewPath ? [] : db.all<{ kind: string; name: string }>(sql`
    SELECT kind, name FROM link_names WHERE kind IN ('page', 'alias') AND key = ${key}`);
  const oldAliases = new Set(existingNames.filter(({ kind }) => kind === "alias").map(({ name }) => name));
  const newAliases = new Set(aliases.map((alias) => getPathKey(alias).replace(/^(\/.+)\/$/, "$1")));
  const changedAliases = [...oldAliases.symmetricDifference(newAliases)];
  for (const name of changedAliases) {
    db.run(
      newAliases.has(name)
        ? sql`INSERT OR IGNORE INTO link_names VALUES ('alias', ${key}, ${name}, ${path})`
        : sql`DELETE FROM link_names WHERE kind = 'alias' AND key = ${key} AND name = ${name}`,
    );
  }
  if (!existingNames.length) {
    db.run(sql`INSERT INTO link_names VALUES ('page', ${key}, ${getBaseName(key)}, ${path})`);
    resolveDependents(db, [
      ...listInvalidatedDependencies(key, changedAliases),
      ...listSinglePageSections({ db }, key),
    ]);
  } else if (changedAliases.length) resolveDependents(db, listInvalidatedDependencies(key, changedAliases));
}

/** Returns the rows of `pageId` by their lookup key, or by their lookup id if that row is missing. */
function readLinkRows(db: Database, pageId: number): Map<string | number, LinkRow> {
  const rows = db.all<LinkRow & { keyJson: string | null }>(sql`
    SELECT lookup_id, position, line, target, lookup_key AS keyJson
    FROM links LEFT JOIN link_lookups ON id = lookup_id WHERE page_id = ${pageId}`);
  return new Map(rows.map((row) => [row.keyJson ?? row.lookup_id, row]));
}

/**
 * Stores a row for the first link with each lookup key, and writes only those that differ from `oldRows`, which it
 * consumes. Returns the links that have an anchor, in line order.
 */
function writeLinks(
  db: Database,
  page: PageIdentity,
  links: DistinctLink[],
  oldRows: Map<string | number, LinkRow>,
): AnchorLink[] {
  if (links.length === 0 && oldRows.size === 0) return [];
  const redirects = new PageRedirects(db, page.id);
  const positionsByKey = new Map<string, number>();
  const rows: SqlValue[][] = [];
  const anchorLinks: AnchorLink[] = [];
  // A dangling row is deleted first, since a new lookup may reuse its id.
  deleteLinkRows(db, page.id, [...oldRows.keys()].filter((key) => typeof key === "number"));
  for (const link of links) {
    const { target, line, anchors = [] } = link;
    let position = 0;
    if (target) {
      const lookupKey = redirects.getLookupKey(page.path, link);
      if (!lookupKey) continue;
      const keyJson = JSON.stringify(lookupKey);
      const keyCount = positionsByKey.size;
      position = positionsByKey.getOrInsert(keyJson, keyCount + 1);
      const oldRow = oldRows.get(keyJson);
      if (oldRow) {
        oldRows.delete(keyJson);
        if (oldRow.position !== position || oldRow.line !== line || oldRow.target !== target) {
          db.run(sql`
            UPDATE links SET position = ${position}, line = ${line}, target = ${target}
            WHERE page_id = ${page.id} AND lookup_id = ${oldRow.lookup_id}`);
        }
      } else if (position > keyCount) {
        const id = db.getValue<number>(sql`SELECT id FROM link_lookups WHERE lookup_key = ${keyJson}`) ??
          insertLookup(db, lookupKey, keyJson);
        rows.push([page.id, id, position, line, target]);
      }
    }
    for (const [anchor, anchorLine] of anchors) anchorLinks.push([position, anchorLine, target, anchor]);
  }
  deleteLinkRows(db, page.id, [...oldRows].flatMap(([key, row]) => typeof key === "string" ? row.lookup_id : []));
  db.insertRows("links", rows);
  return anchorLinks.sort((a, b) => a[1] - b[1]);
}

function insertCitedSources(db: Database, pageId: number, sources: LinkAnalysis["sources"]): void {
  sources.forEach(({ path, etag }, position) => {
    db.run(sql`INSERT INTO cited_sources VALUES (${pageId}, ${position}, ${path}, ${etag})`);
  });
}

/** Deletes the links of `pageId` with the lookups `ids`, and those lookups that no other page uses. */
function deleteLinkRows(db: Database, pageId: number, ids: number[]): void {
  if (!ids.length) return;
  db.run(sql`DELETE FROM links WHERE page_id = ${pageId} AND lookup_id IN ${toSqlList(ids)}`);
  const deletedRows = db.all<{ id: number }>(sql`
    DELETE FROM link_lookups WHERE id IN ${
      toSqlList(ids)
    } AND NOT EXISTS (SELECT 1 FROM links WHERE lookup_id = link_lookups.id)
    RETURNING id`);
  for (const { id } of deletedRows) db.run(sql`DELETE FROM link_dependencies WHERE lookup_id = ${id}`);
}

function insertLookup(db: Database, lookupKey: LinkLookupKey, keyJson: string): number {
  const { state, key, dependencies } = resolveLookupKey(db, lookupKey);
  const id = db.run(
    sql`INSERT INTO link_lookups (lookup_key, state, target_key) VALUES (${keyJson}, ${state}, ${key})`,
  );
  insertDependencies(db, id, dependencies);
  return id;
}

function resolveDependents(db: Database, changedDependencies: string[]): void {
  const lookups = db.all<{ id: number; keyJson: string }>(sql`
    SELECT link_lookups.id, lookup_key AS keyJson FROM json_each(${JSON.stringify(changedDependencies)}) changed
    CROSS JOIN link_dependencies ON dependency = changed.value CROSS JOIN link_lookups ON link_lookups.id = lookup_id`);
  for (const [id, keyJson] of new Map(lookups.map(({ id, keyJson }) => [id, keyJson]))) {
    resolveStoredLookup(db, id, keyJson);
  }
}

/** Updates the lookups without a destination, whose state depends on `skipped_files`. */
export function resolveSkippedLookups(db: Database): void {
  const lookups = db.all<{ id: number; keyJson: string; state: string }>(sql`
    SELECT id, lookup_key AS keyJson, state FROM link_lookups WHERE state IN ('broken', 'external')`);
  const resolver = new LinkResolver({ db, scope: AccessScope.ALL });
  for (const { id, keyJson, state: oldState } of lookups) {
    const { state } = resolver.classifyUnresolved(getUnredirectedLookupKey(JSON.parse(keyJson)));
    if (state !== oldState) db.run(sql`UPDATE link_lookups SET state = ${state} WHERE id = ${id}`);
  }
}

/** Re-resolves the row `id` of `link_lookups`, and updates its dependencies. */
function resolveStoredLookup(db: Database, id: number, keyJson: string): void {
  const { state, key, dependencies } = resolveLookupKey(db, JSON.parse(keyJson));
  db.run(sql`UPDATE link_lookups SET state = ${state}, target_key = ${key} WHERE id = ${id}`);
  const oldRows = db.all<{ dependency: string }>(sql`SELECT dependency FROM link_dependencies WHERE lookup_id = ${id}`);
  for (const { dependency } of oldRows) {
    if (dependencies.delete(dependency)) continue;
    db.run(sql`DELETE FROM link_dependencies WHERE dependency = ${dependency} AND lookup_id = ${id}`);
  }
  insertDependencies(db, id, dependencies);
}

function resolveLookupKey(
  db: Database,
  lookupKey: LinkLookupKey,
): { state: string; key?: string; dependencies: Set<string> } {
  const resolver = new LinkResolver({ db, scope: AccessScope.ALL });
  const { state, key } = resolver.resolve(lookupKey);
  return { state, key, dependencies: resolver.dependencies };
}

function insertDependencies(db: Database, lookupId: number, dependencies: Set<string>): void {
  for (const dependency of dependencies) {
    db.run(sql`INSERT OR IGNORE INTO link_dependencies VALUES (${dependency}, ${lookupId})`);
  }
}

/**
 * Repairs the rows that reindexing each page would not replace. The index is never emptied, since a concurrent move by
 * another process would then miss links to rewrite.
 */
export async function repairLinkIndex(db: Database): Promise<void> {
  await db.runTransaction(() => {
    db.exec(`
      DELETE FROM link_names WHERE kind <> 'alias' OR (key, path) NOT IN (SELECT key, path FROM pages);
      DELETE FROM link_lookups WHERE NOT json_valid(lookup_key) OR id NOT IN (SELECT lookup_id FROM links);
      DELETE FROM link_dependencies WHERE lookup_id NOT IN (SELECT id FROM link_lookups)`);
    const entriesQuery = sql`SELECT 'page' AS kind, key, path FROM pages UNION ALL SELECT 'file', key, path FROM files`;
    for (const { kind, key, path } of db.iterate<Record<"kind" | "key" | "path", string>>(entriesQuery)) {
      db.run(sql`INSERT INTO link_names VALUES (${kind}, ${key}, ${getBaseName(key)}, ${path})`);
    }
  });
  for (let afterId: number | undefined = 0; afterId !== undefined;) {
    afterId = await db.runTransaction((): number | undefined => resolveLookupBatch(db, afterId!));
  }
}

/** Re-resolves the next batch of lookups. Returns its last id, or undefined if none follows `afterId`. */
function resolveLookupBatch(db: Database, afterId: number): number | undefined {
  const lookups = db.all<{ id: number; keyJson: string }>(sql`
    SELECT id, lookup_key AS keyJson FROM link_lookups
    WHERE id > ${afterId} ORDER BY id LIMIT ${LOOKUPS_PER_TRANSACTION}`);
  for (const { id, keyJson } of lookups) resolveStoredLookup(db, id, keyJson);
  return lookups.at(-1)?.id;
}
