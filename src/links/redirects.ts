import { getPathKey } from "../core/mod.ts";
import type { LinkTarget } from "../markdown/mod.ts";
import { AccessScope, type Database, sql } from "../store/mod.ts";
import { LinkResolver } from "./link_resolver.ts";
import { getLinkLookupKey, type LinkLookupKey } from "./lookup_key.ts";

/** The destination of a link that a move did not rewrite. A section has the type "page". */
export interface LinkRedirect extends LinkTarget {
  type: "page" | "file";
  path: string;
}

/** The active redirects of one page. */
export class PageRedirects {
  readonly #byLink: Map<string, LinkRedirect>;

  /** Loads the active redirects of `pageId`, or none if it is undefined. */
  constructor(db: Database, pageId: number | undefined) {
    const active = pageId === undefined ? [] : listRedirects(db, pageId).filter(({ is_active }) => is_active);
    this.#byLink = new Map(active.map((redirect) => [getLinkIdentity(redirect), redirect]));
  }

  get size(): number {
    return this.#byLink.size;
  }

  findRedirect(link: LinkTarget): LinkRedirect | undefined {
    return this.size ? this.#byLink.get(getLinkIdentity(link)) : undefined;
  }

  /** Returns the lookup key of `link` on the page at `pagePath`, including its redirect if it has one. */
  getLookupKey(pagePath: string, link: LinkTarget): LinkLookupKey | undefined {
    const writtenKey = getLinkLookupKey(pagePath, link);
    const redirect = this.findRedirect(link);
    return redirect ? ["redirect", redirect.type, getPathKey(redirect.path), ...writtenKey ?? []] : writtenKey;
  }
}

export function hasActiveRedirects(db: Database): boolean {
  return db.get(sql`SELECT 1 FROM link_redirects WHERE is_active`) !== undefined;
}

/** The caller must index the page's links afterwards. */
export function saveRedirect(db: Database, pageId: number, { kind, target, type, path }: LinkRedirect): void {
  db.run(sql`INSERT OR REPLACE INTO link_redirects VALUES (${pageId}, ${kind}, ${target}, ${type}, ${path}, 1)`);
}

/** The caller must index the page's links afterwards. */
export function deleteRedirect(db: Database, pageId: number, { kind, target }: LinkTarget): void {
  db.run(sql`DELETE FROM link_redirects WHERE page_id = ${pageId} AND kind = ${kind} AND target = ${target}`);
}

/**
 * Deactivates the redirects whose link is not in `links`, the links of the page's new text. For a link that is
 * re-added, as by an undo or a restore, the redirect is reactivated unless the link now resolves as written.
 */
export function updateRedirects(db: Database, page: { id: number; path: string }, links: readonly LinkTarget[]): void {
  const redirects = listRedirects(db, page.id);
  if (redirects.length === 0) return;
  const linkIdentities = new Set(links.map(getLinkIdentity));
  const resolver = new LinkResolver({ db, scope: AccessScope.ALL });
  for (const redirect of redirects) {
    const isPresent = linkIdentities.has(getLinkIdentity(redirect));
    if (isPresent === Boolean(redirect.is_active)) continue;
    if (isPresent && resolver.resolve(getLinkLookupKey(page.path, redirect)).path) {
      deleteRedirect(db, page.id, redirect);
    } else {
      db.run(sql`
        UPDATE link_redirects SET is_active = ${Number(isPresent)}
        WHERE page_id = ${page.id} AND kind = ${redirect.kind} AND target = ${redirect.target}`);
    }
  }
}

function listRedirects(db: Database, pageId: number): (LinkRedirect & { is_active: number })[] {
  return db.all(sql`
    SELECT kind, target, destination_type AS type, destination_path AS path, is_active
    FROM link_redirects WHERE page_id = ${pageId}`);
}

function getLinkIdentity({ kind, target }: LinkTarget): string {
  return `${kind} ${target}`;
}
