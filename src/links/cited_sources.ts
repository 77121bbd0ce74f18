import { findRawDirectorySection, getParentPath, getPathKey, getTopLevelSection, joinPath } from "../core/mod.ts";
import { type ScopedDatabase, sql } from "../store/mod.ts";
import { stripMdExtension } from "./lookup_key.ts";

/** One entry of a page's `sources:`. */
export interface CitedSourceStatus {
  /** The path or URL as written in `sources:`. */
  cited: string;
  /** `unpinned` has no etag to compare, and `external` is a URL. */
  state: "fresh" | "drifted" | "unpinned" | "missing" | "external";
  /** The current version of the source, if it exists. */
  source?: { kind: "page" | "file"; path: string; sha256: string };
}

/** Lists the sources that `page` cites, resolved in the `raw/` of its top-level section and then in the root's. */
export function listCitedSources(scopedDb: ScopedDatabase, page: { id: number; path: string }): CitedSourceStatus[] {
  if (!scopedDb.scope.includesPath(page.path)) return [];
  const wikis = [...new Set([getTopLevelSection(getParentPath(page.path)), ""])];
  return scopedDb.db.all<{ path: string; etag: string | null }>(sql`
    SELECT path, etag FROM cited_sources WHERE page_id = ${page.id} ORDER BY position`).map(({ path: cited, etag }) => {
    if (/^[a-z][a-z\d+.-]*:\/\//i.test(cited)) return { cited, state: "external" };
    // Also accept a path that includes `raw/`, relative to the section or to the root.
    const path = cited.replace(/^(?:\.{0,2}\/)+/, "");
    const candidatePaths = [
      ...wikis.map((wiki) => joinPath(wiki, "raw", path)),
      ...wikis.map((wiki) => joinPath(wiki, path)),
    ];
    const source = candidatePaths.values().filter((candidatePath) =>
      findRawDirectorySection(candidatePath) !== undefined
    )
      .map((candidatePath) => findSource(scopedDb, candidatePath)).find(Boolean);
    if (!source) return { cited, state: "missing" };
    return { cited, source, state: !etag ? "unpinned" : etag === source.sha256 ? "fresh" : "drifted" };
  });
}

function findSource({ db, scope }: ScopedDatabase, path: string): CitedSourceStatus["source"] {
  if (!scope.includesPath(path)) return undefined;
  return db.get(sql`
    SELECT 'file' AS kind, path, sha256 FROM files WHERE key = ${getPathKey(path)}
    UNION ALL SELECT 'page', path, sha256 FROM pages WHERE key = ${getPathKey(stripMdExtension(path))}`);
}
