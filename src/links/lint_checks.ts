import { getBaseName, getParentPath, getPathKey, isWithinPrefix, listAncestorPaths, quoteValue } from "../core/mod.ts";
import { resolveAnchor } from "../markdown/mod.ts";
import { buildPrefixCondition, findPage, type ScopedDatabase, type Sql, sql, toSqlList } from "../store/mod.ts";
import { AnchorIndex, type LinkFix } from "./anchor_index.ts";
import { listCanvasBacklinks } from "./canvas_links.ts";
import { type CitedSourceStatus, listCitedSources } from "./cited_sources.ts";
import { buildUnresolvedCondition, describeUnresolvedLink, listSuggestedPaths } from "./link_queries.ts";
import { LinkResolver } from "./link_resolver.ts";
import { INDEX_PAGE_NAMES, listMainLanguageKeys } from "./lookup_key.ts";

export interface LintFinding {
  path: string;
  /** Called only for the findings that are returned, so it may run further queries. */
  formatMessage(): string;
  line?: number;
  /** The front matter value that the finding is about, if the index has no line for it. */
  frontMatterValue?: string;
  /** The path of the index page that lacks a link to this page. */
  catalog?: string;
  getLinkFix?(): LinkFix;
}

/** An array-like list of findings, so that a check can report `length` and load only the requested slice. */
export interface LintFindingList {
  length: number;
  slice(start: number, end: number): LintFinding[];
}

/** Returns all findings of one kind under `prefix`, in a stable order. */
export type LintCheck = (scopedDb: ScopedDatabase, prefix: string) => LintFindingList;

interface PagePathRow {
  key: string;
  path: string;
}

interface StoredFindingRow {
  path: string;
  line: number | null;
  message: string;
}

/** Identical hidden text on more pages than this is assumed to come from a template, and is reported once. */
const MAX_REPEAT_COUNT = 3;

/** These pages are entry points that are accessed by name, so they need no incoming link. */
const ENTRY_PAGE_NAMES = new Set([
  ...INDEX_PAGE_NAMES,
  "log",
  "home",
  "introduction",
  "summary",
  "_sidebar",
  "changelog",
  "contributing",
  "license",
]);
/** An index page is treated as a landing page if its unlisted pages exceed both this count and half of all pages. */
const MAX_UNLISTED_PAGES = 50;

/** Builds a SQL condition on `pages p`: in scope, under `prefix`, and not a source, since sources are read-only. */
export function buildLintCondition({ scope }: ScopedDatabase, prefix: string): Sql {
  return sql`${buildPrefixCondition(sql`p.key`, getPathKey(prefix))} AND ${scope.toSqlCondition(sql`p.key`)}
    AND p.key NOT GLOB 'raw/*' AND substr(p.key, instr(p.key, '/'), 5) <> '/raw/'`;
}

/**
 * Whether `key` is a template, a fragment such as `_includes/x`, or an agent instruction file. Such a page has example
 * links and no incoming links.
 */
function isTemplatePage(key: string): boolean {
  return /(?:^|\/)(?:_(?:templates|includes|partials|meta)\/|(?:agents|claude)$)|^(?:[^/]+\/)?templates\//.test(key);
}

/** Lists links to pages before links to files, since one missing image directory can cause many more findings. */
function createUnresolvedLinkCheck(state: "broken" | "ambiguous"): LintCheck {
  return (scopedDb, prefix) => {
    const { db, scope } = scopedDb;
    // Aggregate into one JSON value, which is several times faster to read than thousands of rows.
    const linkRefs: [key: string, pageId: number, lookupId: number][] = JSON.parse(
      db.getValue<string>(sql`
      SELECT json_group_array(json_array(p.key, page_id, lookup_id)
        ORDER BY lookup_key GLOB '*.[a-z]*' AND lookup_key NOT GLOB '*.md"]', p.key, position)
      FROM link_lookups l CROSS JOIN links ON lookup_id = l.id CROSS JOIN pages p ON p.id = page_id
      WHERE ${scope.sections ? buildUnresolvedCondition(scopedDb) : sql`state = ${state}`} AND ${
        buildLintCondition(scopedDb, prefix)
      }`)!,
    );
    const readLinkRow = ([, pageId, lookupId]: typeof linkRefs[number]) =>
      db.get<{ path: string; target: string; line: number; keyJson: string }>(sql`
        SELECT path, target, line, lookup_key AS keyJson
        FROM links JOIN pages p ON p.id = page_id JOIN link_lookups l ON l.id = lookup_id
        WHERE page_id = ${pageId} AND lookup_id = ${lookupId}`)!;
    // The stored states apply to the whole wiki. A limited scope may resolve a link differently.
    const resolver = new LinkResolver(scopedDb);
    const links = linkRefs.filter((link) =>
      !isTemplatePage(link[0]) &&
      (!scope.sections || resolver.resolve(JSON.parse(readLinkRow(link).keyJson)).state === state)
    );
    return {
      length: links.length,
      slice: (start, end) =>
        links.slice(start, end).map(readLinkRow).map((link) => ({
          path: link.path,
          formatMessage: () => describeUnresolvedLink(scopedDb, link),
          line: link.line,
          getLinkFix: () => ({ target: link.target, replacements: listSuggestedPaths(scopedDb, link).paths }),
        })),
    };
  };
}

const findBrokenAnchors: LintCheck = (scopedDb, prefix) => {
  const anchorIndex = new AnchorIndex(scopedDb, resolveAnchor);
  return scopedDb.db.all<PagePathRow & { id: number }>(sql`
    SELECT id, key, path FROM page_anchors CROSS JOIN pages p ON p.id = page_id
    WHERE links IS NOT NULL AND ${buildLintCondition(scopedDb, prefix)} ORDER BY key`)
    .filter(({ key }) => !isTemplatePage(key))
    .flatMap((page) => anchorIndex.listBrokenAnchors(page).map((finding) => ({ path: page.path, ...finding })));
};

const findOrphanPages: LintCheck = (scopedDb, prefix) => {
  // Hugo lists the pages below an `_index` automatically, and DocFX lists those in a `toc.yml`.
  const navigationFiles = scopedDb.db.all<{ key: string }>(sql`
    SELECT key FROM skipped_files WHERE name = 'toc.yml' AND ${scopedDb.scope.toSqlCondition(sql`key`)}`);
  const listedDirectories = new Set(
    [...listPagesNamed(scopedDb, "_index"), ...navigationFiles].map(({ key }) => getParentPath(key)),
  );
  const hasCanvases = scopedDb.db.get(sql`SELECT 1 FROM canvas_links`) !== undefined;
  return listContentPages(scopedDb, prefix, sql`NOT ${buildLinkedCondition(scopedDb)}`)
    .filter(({ key }) => !["", ...listAncestorPaths(key)].some((directory) => listedDirectories.has(directory)))
    // A translation is reached from its original.
    .filter(({ key }) => !listMainLanguageKeys(key).some((original) => findPage(scopedDb, original)))
    .filter(({ key }) => !hasCanvases || listCanvasBacklinks(scopedDb, key).length === 0)
    .map(({ path }) => ({ path, formatMessage: () => "no other page links to it" }));
};

/** Finds the pages missing from a wiki's catalog, its `index` or `wiki/index`. A link from any `index` page counts. */
const findUnindexedPages: LintCheck = (scopedDb, prefix) => {
  const indexPages = listPagesNamed(scopedDb, "index");
  const catalogs = new Map(
    indexPages.filter(({ key }) => /^(?:[^/]+\/)?(?:wiki\/)?index$/.test(key)).map((
      indexPage,
    ) => [getParentPath(indexPage.key), indexPage]),
  );
  const linkedKeys = new Set(
    scopedDb.db.all<PagePathRow>(sql`
      SELECT target_key AS key
      FROM pages p CROSS JOIN links ON page_id = p.id CROSS JOIN link_lookups l ON l.id = lookup_id
      WHERE p.key IN ${toSqlList(catalogs.size ? indexPages.map(({ key }) => key) : [])} AND state = 'page'`).map((
      { key },
    ) => key),
  );
  const findCatalogDirectory = (key: string) =>
    listAncestorPaths(getParentPath(key)).findLast((directory) => catalogs.has(directory)) ?? "";
  return [...catalogs].flatMap(([directory, indexPage]) => {
    if (!isWithinPrefix(directory, prefix) && !isWithinPrefix(prefix, directory)) return [];
    const pages = listContentPages(scopedDb, directory, sql`1`).filter(({ key }) =>
      findCatalogDirectory(key) === directory
    );
    const unlisted = pages.filter(({ key }) => !linkedKeys.has(key));
    if (unlisted.length > Math.max(MAX_UNLISTED_PAGES, pages.length / 2)) return [];
    return unlisted.filter(({ key }) => isWithinPrefix(key, prefix))
      .map(({ path }) => ({
        path,
        catalog: indexPage.path,
        formatMessage: () => `${quoteValue(indexPage.path)} does not link to it`,
      }));
  });
};

function listContentPages(scopedDb: ScopedDatabase, prefix: string, condition: Sql): PagePathRow[] {
  return scopedDb.db.all<PagePathRow>(
    sql`SELECT key, path FROM pages p WHERE ${buildLintCondition(scopedDb, prefix)} AND ${condition} ORDER BY key`,
  )
    .filter(({ key }) => !ENTRY_PAGE_NAMES.has(getBaseName(key)) && !isTemplatePage(key));
}

function buildLinkedCondition({ scope }: ScopedDatabase): Sql {
  const sourceCondition = scope.sections
    ? sql`(SELECT ${scope.toSqlCondition(sql`key`)} FROM pages WHERE id = page_id)`
    : sql`1`;
  return sql`EXISTS (
    SELECT 1 FROM link_lookups l CROSS JOIN links ON lookup_id = l.id
    WHERE state = 'page' AND target_key = p.key AND page_id <> p.id AND ${sourceCondition})`;
}

function listPagesNamed(scopedDb: ScopedDatabase, name: string): PagePathRow[] {
  return scopedDb.db.all(sql`
    SELECT key, path FROM link_names p WHERE name = ${name} AND +kind = 'page' AND ${
      buildLintCondition(scopedDb, "")
    } ORDER BY key`);
}

const findMissingSources: LintCheck = createSourceCheck("missing", ({ cited }, sources) => {
  const remainingCount = sources.filter(({ state }) => state !== "missing").length;
  const advice = remainingCount
    ? `${remainingCount} of ${sources.length} sources ${
      remainingCount === 1 ? "remains" : "remain"
    }; check the page against the remaining ones`
    : "no sources remain, so nothing supports the page";
  return `source ${quoteValue(cited)} is not in raw/; ${advice}`;
});

const findDriftedSources: LintCheck = createSourceCheck(
  "drifted",
  ({ cited }) =>
    `source ${quoteValue(cited)} has changed since it was cited; read it again, then update the page and the etag`,
);

function createSourceCheck(
  state: CitedSourceStatus["state"],
  formatMessage: (source: CitedSourceStatus, sources: CitedSourceStatus[]) => string,
): LintCheck {
  return (scopedDb, prefix) =>
    scopedDb.db.all<{ id: number; path: string }>(sql`
      SELECT p.id, p.path FROM cited_sources CROSS JOIN pages p ON p.id = page_id
      WHERE position = 0 AND ${buildLintCondition(scopedDb, prefix)} ORDER BY p.key`).flatMap((page) => {
      const sources = listCitedSources(scopedDb, page);
      return sources.filter((source) => source.state === state)
        .map((source) => ({
          path: page.path,
          frontMatterValue: source.cited,
          formatMessage: () => formatMessage(source, sources),
        }));
    });
}

const findBadMetadata: LintCheck = (scopedDb, prefix) =>
  listStoredFindings(scopedDb, prefix, "bad_metadata").map(({ path, message }) => ({
    path,
    // A syntax error is stored with its line in the message. Any other problem is reported at the opening delimiter.
    line: Number(/^front matter .*? line (\d+)/.exec(message)?.[1] ?? 1),
    formatMessage: () => message,
  }));

const listHiddenTextFindings: LintCheck = (scopedDb, prefix) => {
  const rows = listStoredFindings(scopedDb, prefix, "hidden_text");
  const rowsByMessage = Map.groupBy(rows, ({ message }) => message);
  return rows.flatMap((row) => {
    const duplicates = rowsByMessage.get(row.message)!;
    const isTemplate = duplicates.length > MAX_REPEAT_COUNT;
    if (isTemplate && row !== duplicates[0]) return [];
    const repeatNotice = isTemplate ? `, also on ${duplicates.length - 1} other pages` : "";
    return {
      path: row.path,
      line: row.line ?? undefined,
      formatMessage: () => `line ${row.line}: ${row.message}${repeatNotice}`,
    };
  });
};

function listStoredFindings(scopedDb: ScopedDatabase, prefix: string, kind: string): StoredFindingRow[] {
  return scopedDb.db.all(sql`
    SELECT p.path, line, message FROM page_findings f CROSS JOIN pages p ON p.id = page_id
    WHERE f.kind = ${kind} AND ${buildLintCondition(scopedDb, prefix)} ORDER BY p.key, position`);
}

/** The lint checks of links, sources and page text, by finding kind. They read only the indexes. */
export const PAGE_LINT_CHECKS = {
  source_missing: findMissingSources,
  source_drift: findDriftedSources,
  hidden_text: listHiddenTextFindings,
  bad_metadata: findBadMetadata,
  ambiguous_link: createUnresolvedLinkCheck("ambiguous"),
  broken_link: createUnresolvedLinkCheck("broken"),
  broken_anchor: findBrokenAnchors,
  unindexed: findUnindexedPages,
  orphan: findOrphanPages,
} satisfies Record<string, LintCheck>;
