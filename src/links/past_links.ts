// Resolves the links of an old revision. A move rewrites only current text, so an old revision keeps the old paths.
import { getBaseName, getPathKey } from "../core/mod.ts";
import type { LinkTarget } from "../markdown/mod.ts";
import {
  findMovedSectionPath,
  findTreeNode,
  getPagePathAtSeq,
  listEntriesMovedSince,
  listLinkResolutionSeqs,
  type Revision,
  type ScopedDatabase,
  sql,
  type Transaction,
} from "../store/mod.ts";
import { listReaderScopes } from "./apply_move.ts";
import { type LinkDestination, LinkResolver } from "./link_resolver.ts";
import { getLinkLookupKey } from "./lookup_key.ts";
import { PageRedirects, saveRedirect } from "./redirects.ts";
import { computePageLinkRewrites, type RelinkPlan } from "./relink.ts";

/** The destination of a link while its revision was current, and the same page, file or section today. */
export interface PastDestination {
  former: LinkDestination;
  current: LinkDestination;
}

/**
 * Resolves `links`, of the old `revision`, as they resolved while it was current. An element is undefined if the link
 * resolves by a redirect, if no move can have affected it, or if its destination does not exist in scope today.
 */
export function resolvePastLinks(
  scopedDb: ScopedDatabase,
  revision: Revision,
  links: readonly LinkTarget[],
): (PastDestination | undefined)[] {
  const { db } = scopedDb;
  const redirects = new PageRedirects(db, revision.page_id);
  const destinations = new Array<PastDestination | undefined>(links.length).fill(undefined);
  for (const seq of listLinkResolutionSeqs(db, revision.page_id, revision.id)) {
    const pendingIndexes = [...links.keys()].filter((index) =>
      !destinations[index] && links[index].target && !redirects.findRedirect(links[index])
    );
    if (pendingIndexes.length === 0) break;
    const pagePath = getPagePathAtSeq(db, revision.page_id, seq);
    using resolver = new PastLinkResolver(scopedDb, seq);
    for (const index of pendingIndexes) destinations[index] = resolver.resolveLink(pagePath, links[index]);
  }
  return destinations;
}

/**
 * Whether the `text` of the old `revision` predates a move, and has a link that `laterText` lacks. It is much cheaper
 * than `relinkRevision`, which reads every later move.
 */
export function mayRestoreMovedLinks(tx: Transaction, revision: Revision, text: string, laterText = ""): boolean {
  if (listLinkResolutionSeqs(tx.db, revision.page_id, revision.id).length === 0) return false;
  const [targets, laterTargets] = [text, laterText].map((source) =>
    new Set(tx.text.parsePage(source).links.map(({ kind, target }) => `${kind} ${target}`))
  );
  return !targets.isSubsetOf(laterTargets);
}

/**
 * Returns the `text` of the old `revision`, with each link rewritten to lead from `page` to its former destination. As
 * in a move, a link whose new text would disclose a path gets a redirect instead. The caller must write the result.
 */
export function relinkRevision(
  tx: Transaction,
  revision: Revision,
  page: { id: number; path: string; text: string },
): string {
  const [seq] = listLinkResolutionSeqs(tx.db, revision.page_id, revision.id);
  if (seq === undefined) return page.text;
  const oldPath = getPagePathAtSeq(tx.db, revision.page_id, seq);
  const parsed = tx.text.parsePage(page.text);
  const plan: RelinkPlan = {
    pageIds: [page.id],
    oldPaths: new Map([[page.id, oldPath]]),
    resolutions: new Map(),
    newPaths: { page: new Map(), file: new Map() },
  };
  for (const [index, destination] of resolvePastLinks(tx, revision, parsed.links).entries()) {
    if (!destination) continue;
    const { former, current } = destination;
    const lookupKey = JSON.stringify(getLinkLookupKey(oldPath, parsed.links[index]));
    plan.resolutions.set(lookupKey, former.state === "section" ? current : former);
    if (former.state !== "section") plan.newPaths[former.state].set(former.key, current.path);
  }
  const policy = { mode: "rewrite", tokenScopes: listReaderScopes(tx) } as const;
  const { text, savedRedirects } = computePageLinkRewrites(tx.db, plan, policy, page, parsed);
  for (const redirect of savedRedirects) saveRedirect(tx.db, page.id, redirect);
  return text;
}

/**
 * Resolves links against today's pages and files, each at the path that it had after the change `seq`. Pages that were
 * created later are omitted. Only one instance may be in use on a connection, since it fills a temporary table.
 */
class PastLinkResolver implements Disposable {
  readonly #pastResolver: LinkResolver;
  readonly #currentResolver: LinkResolver;
  /** The current keys of moved sections. Each lookup scans all moves. */
  readonly #sectionKeyCache = new Map<string, string>();

  constructor(private readonly scopedDb: ScopedDatabase, seq: number) {
    const { db, scope } = scopedDb;
    db.exec(`
      CREATE TEMP TABLE IF NOT EXISTS moved_names (kind, key, name, path, current_key, PRIMARY KEY (kind, key));
      CREATE INDEX IF NOT EXISTS moved_names_by_name ON moved_names (name, key);
      CREATE INDEX IF NOT EXISTS moved_names_by_current_key ON moved_names (kind, current_key)`);
    const rows = listEntriesMovedSince(db, seq)
      .filter(({ oldPath, path }) => scope.includesPath(oldPath) && scope.includesPath(path))
      .map(({ kind, oldPath, path }) => {
        const key = getPathKey(oldPath);
        return [kind, key, getBaseName(key), oldPath, getPathKey(path)];
      });
    db.insertRows("moved_names", rows);
    this.#currentResolver = new LinkResolver(scopedDb);
    this.#pastResolver = new LinkResolver(
      scopedDb,
      (linkNames) => sql`(
          SELECT kind, key, name, path FROM moved_names
          UNION ALL SELECT kind, key, name, path FROM ${linkNames}
          WHERE NOT EXISTS (SELECT 1 FROM moved_names m WHERE m.kind = link_names.kind AND m.key = link_names.key)
            AND NOT EXISTS (SELECT 1 FROM moved_names m WHERE m.kind = link_names.kind AND m.current_key = link_names.key)
            AND (kind = 'file' OR (
              SELECT min(seq) FROM changes WHERE page_id = (SELECT id FROM pages WHERE key = link_names.key)) <= ${seq}))`,
    );
  }

  resolveLink(pagePath: string, link: LinkTarget): PastDestination | undefined {
    const former = this.#pastResolver.resolve(getLinkLookupKey(pagePath, link));
    if (former.path === undefined) return;
    const current = this.#currentResolver.resolve([
      former.state === "file" ? "files" : "w",
      this.#getCurrentKey(former),
    ]);
    return current.path === undefined ? undefined : { former, current };
  }

  #getCurrentKey({ state, key }: LinkDestination): string {
    const { scopedDb } = this;
    if (state === "section") {
      if (findTreeNode(scopedDb, key)) return key;
      return this.#sectionKeyCache.getOrInsertComputed(
        key,
        () => getPathKey(findMovedSectionPath(scopedDb, key) ?? key),
      );
    }
    return scopedDb.db.getValue(sql`SELECT current_key FROM moved_names WHERE kind = ${state} AND key = ${key}`) ?? key;
  }

  [Symbol.dispose](): void {
    this.scopedDb.db.run(sql`DELETE FROM moved_names`);
  }
}
