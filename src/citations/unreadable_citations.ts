import { getPathKey } from "../core/mod.ts";
import { locateFrontMatter } from "../markdown/source_text.ts";
import { buildPrefixCondition, readRevisionText, type ScopedDatabase, sql } from "../store/mod.ts";

const CODE_KEY = /^[ \t]*["']?code["']?[ \t]*[:=]/m;

/**
 * Lists the pages under `prefix` with citations that are absent from the index, because `code:` cannot be parsed or
 * one of its entries is malformed or over the limit. `reason` is the `bad_metadata` message. Omits superseded pages.
 */
export function listUnreadableCitations(
  { db, scope }: ScopedDatabase,
  prefix = "",
): { path: string; reason: string }[] {
  return db.all<{ path: string; revisionId: number; reason: string; hasCitations: number }>(sql`
    SELECT p.path, p.revision_id AS revisionId, f.message AS reason,
      EXISTS (SELECT 1 FROM citations WHERE page_id = p.id) AS hasCitations
    FROM page_findings f CROSS JOIN pages p ON p.id = f.page_id
    WHERE f.kind = 'bad_metadata' AND (f.message GLOB 'front matter *' OR f.message GLOB 'code: *')
      AND ${buildPrefixCondition(sql`p.key`, getPathKey(prefix))} AND ${scope.toSqlCondition(sql`p.key`)}
      AND NOT EXISTS (SELECT 1 FROM search_entries WHERE page_id = p.id AND superseded)
    ORDER BY p.key, f.position`)
    .filter(({ revisionId, reason, hasCitations }) =>
      /^code:|key "code" is ignored/.test(reason) || !hasCitations && hasCodeKey(readRevisionText(db, revisionId))
    )
    .map(({ path, reason }) => ({ path, reason }));
}

/** Describes the first page with unreadable citations. Returns undefined if there is none. */
export function describeUnreadableCitations(view: ScopedDatabase): string | undefined {
  const [first] = listUnreadableCitations(view);
  return first && `the citations of ${JSON.stringify(first.path)} cannot be read: ${first.reason}`;
}

function hasCodeKey(text: string): boolean {
  return CODE_KEY.test(text.slice(0, locateFrontMatter(text).bodyStart));
}
