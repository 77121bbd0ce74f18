import { getPathKey, listAncestorPaths } from "../core/mod.ts";
import {
  buildPrefixCondition,
  type Database,
  type Page,
  type ScopedDatabase,
  type Sql,
  sql,
  toSqlList,
} from "../store/mod.ts";
import { type Citation, coversFile, parseCitation } from "./citation.ts";

/** Bounds the number of pages whose incoming links are counted. */
const MAX_DECISION_CANDIDATES = 500;

/** Lists a page's entries in order. Applies no access check, so `pageId` must come from a scoped read. */
export function listPageCitations(db: Database, pageId: number): string[] {
  return db.all<{ entry: string }>(sql`SELECT entry FROM citations WHERE page_id = ${pageId} ORDER BY position`)
    .map(({ entry }) => entry);
}

/** Returns the entries of each of `pageIds` that has any. Applies no access check. */
export function getCitationsByPageId(db: Database, pageIds: number[]): Map<number, string[]> {
  const rows = db.all<{ page_id: number; entry: string }>(sql`
    SELECT page_id, entry FROM json_each(${JSON.stringify(pageIds)}) CROSS JOIN citations ON page_id = value`);
  const entriesByPageId = new Map<number, string[]>();
  for (const { page_id, entry } of rows) entriesByPageId.getOrInsert(page_id, []).push(entry);
  return entriesByPageId;
}

/** Lists the citations of the pages under `prefix`, most recently written first. Omits superseded pages. */
export function listCitations(
  { db, scope }: ScopedDatabase,
  prefix: string,
  limit: number,
): { path: string; title: string; entry: string }[] {
  return db.all(sql`
    SELECT p.path, p.title, c.entry FROM citations c CROSS JOIN pages p ON p.id = c.page_id
    WHERE ${buildPrefixCondition(sql`p.key`, getPathKey(prefix))} AND ${scope.toSqlCondition(sql`p.key`)}
      AND NOT EXISTS (SELECT 1 FROM search_entries WHERE page_id = p.id AND superseded)
    ORDER BY p.revision_id DESC, c.position LIMIT ${limit}`);
}

/** Lists the distinct literal prefixes (see `getLiteralPrefix`) of the visible citations. */
export function listCitedPaths(view: ScopedDatabase): string[] {
  // Aggregate into one JSON value, which is several times faster to read than thousands of rows.
  return JSON.parse(
    view.db.getValue<string>(sql`
      SELECT json_group_array(prefix) FROM (SELECT DISTINCT prefix FROM citations WHERE ${
        buildVisibilityCondition(view)
      })`)!,
  );
}

export function listCitationsByPaths(view: ScopedDatabase, paths: string[]): string[] {
  return view.db.all<{ entry: string }>(sql`
    SELECT DISTINCT entry FROM citations WHERE prefix IN ${toSqlList(paths)} AND ${buildVisibilityCondition(view)}`)
    .map(({ entry }) => entry);
}

/** Lists the citations whose literal prefix is one of `files`, which are in NFC. Omits superseded pages. */
export function listCitationsOfFiles(
  { db, scope }: ScopedDatabase,
  files: string[],
): { path: string; entry: string }[] {
  return db.all(sql`
    SELECT p.path, c.entry FROM citations c CROSS JOIN pages p ON p.id = c.page_id
    WHERE c.prefix IN ${toSqlList(files)} AND ${scope.toSqlCondition(sql`p.key`)}
      AND NOT EXISTS (SELECT 1 FROM search_entries WHERE page_id = p.id AND superseded)
    ORDER BY p.key, c.position`);
}

/**
 * Lists the pages in force that cite code or are decision records by `kind:` or directory, without the pinned ones. The pages
 * with the most incoming links come first, then the decision records, then the most recently written.
 */
export function listDecisionPages({ db, scope }: ScopedDatabase, limit: number): { path: string; title: string }[] {
  return db.all(sql`
    WITH candidates AS (
      SELECT p.id, p.key, p.path, p.title, p.revision_id,
        p.kind IS 'decision' OR '/' || p.key GLOB '*/decisions/*' OR '/' || p.key GLOB '*/adr/*' OR '/' || p.key GLOB '*/adrs/*' AS is_record
      FROM pages p
      WHERE (is_record OR EXISTS (SELECT 1 FROM citations WHERE page_id = p.id)) AND ${scope.toSqlCondition(sql`p.key`)}
      ORDER BY is_record DESC, p.revision_id DESC LIMIT ${MAX_DECISION_CANDIDATES}
    )
    SELECT path, title FROM candidates p
    WHERE NOT EXISTS (SELECT 1 FROM search_entries WHERE page_id = p.id AND superseded)
      AND NOT EXISTS (SELECT 1 FROM record_statuses WHERE page_id = p.id)
      AND NOT EXISTS (SELECT 1 FROM pinned_pages WHERE page_id = p.id)
    ORDER BY (
      SELECT count(*) FROM link_lookups g CROSS JOIN links l ON l.lookup_id = g.id CROSS JOIN pages source ON source.id = l.page_id
      WHERE g.state = 'page' AND g.target_key = p.key AND ${scope.toSqlCondition(sql`source.key`)}
    ) DESC, is_record DESC, revision_id DESC LIMIT ${limit}`);
}

function buildVisibilityCondition({ scope }: ScopedDatabase): Sql {
  return scope.sections ? sql`(SELECT ${scope.toSqlCondition(sql`key`)} FROM pages WHERE id = page_id)` : sql`1`;
}

export interface CoveringCitation {
  pageId: number;
  revisionId: number;
  superseded: boolean;
  citation: Citation;
}

/** Lists the citations that cover `file` or, for a directory, a file below it. The checkout root is "". */
export function listCoveringCitations({ db, scope }: ScopedDatabase, file: string): CoveringCitation[] {
  const path = file.normalize();
  const rows = db.all<{ pageId: number; revisionId: number; superseded: number; entry: string; prefix: string }>(sql`
    SELECT p.id AS pageId, p.revision_id AS revisionId, e.superseded, c.entry, c.prefix
    FROM citations c CROSS JOIN pages p ON p.id = c.page_id LEFT JOIN search_entries e ON e.page_id = p.id
    WHERE (c.prefix IN ${toSqlList(["", ...listAncestorPaths(path)])} OR ${buildPrefixCondition(sql`c.prefix`, path)})
      AND ${scope.toSqlCondition(sql`p.key`)}`);
  return rows.flatMap(({ entry, prefix, superseded, ...ids }) => {
    const citation = parseCitation(entry);
    return !path || prefix.startsWith(`${path}/`) || coversFile(citation, path)
      ? { ...ids, superseded: Boolean(superseded), citation }
      : [];
  });
}

export function listPagesWithPinnedFlag({ db, scope }: ScopedDatabase, limit: number): Page[] {
  return db.all(sql`
    SELECT p.* FROM pinned_pages CROSS JOIN pages p ON p.id = page_id WHERE ${scope.toSqlCondition(sql`p.key`)}
    ORDER BY p.key LIMIT ${limit}`);
}

/** Returns whether and why a page is not in force. Applies no access check. */
export function getRecordState(db: Database, pageId: number): { status: string | null; successor: string | null } {
  return db.get(sql`
    SELECT (SELECT status FROM record_statuses WHERE page_id = ${pageId} AND status <> 'superseded') AS status,
      (SELECT superseded_by FROM search_entries WHERE page_id = ${pageId}) AS successor`)!;
}
