import { getParentPath, getPathKey, isWithinPrefix, listAncestorPaths, replacePathPrefix } from "../core/mod.ts";
import type { LinkTarget, MarkdownLink } from "../markdown/mod.ts";
import { replaceSpans, type TextSpan } from "../markdown/source_text.ts";
import {
  AccessScope,
  buildPrefixCondition,
  type Database,
  isDestinationOutsideReaderScope,
  sql,
  type TokenScopes,
  toSqlList,
} from "../store/mod.ts";
import {
  type LinkDestination,
  type LinkResolution,
  LinkResolver,
  listInvalidatedDependencies,
} from "./link_resolver.ts";
import {
  findLinkBase,
  getFileLookupKey,
  getLinkLookupKey,
  isRelativeTarget,
  listCandidatePaths,
  resolveRelativePath,
  stripMdExtension,
} from "./lookup_key.ts";
import { type LinkRedirect, PageRedirects } from "./redirects.ts";
import { listCandidateTargets, type RewritableLink, rewriteLinkTarget } from "./rewrite_target.ts";

interface PathChange {
  from: string;
  to: string;
}

export interface RelinkRequest {
  moves: (PathChange & { id: number })[];
  fileMoves: PathChange[];
  /** The old and new path of the section, if one is moved whole. */
  from?: string;
  to?: string;
}

/** The resolutions of the affected links before a move. */
export interface RelinkPlan extends Pick<RelinkRequest, "from" | "to"> {
  /** The pages whose text may need rewriting. */
  pageIds: number[];
  oldPaths: Map<number, string>;
  /** By lookup key, as JSON. */
  resolutions: Map<string, LinkResolution>;
  /** The new paths, by old path key. */
  newPaths: Record<"page" | "file", Map<string, string>>;
}

/** Specifies how a move updates the links of one page. */
export interface RelinkPolicy {
  /**
   * `rewrite` changes the text, except where that would disclose a path to one of `tokenScopes`. `redirect` records
   * redirects without modifying the text. `update_redirects` only updates the page's existing redirects.
   */
  mode: "rewrite" | "redirect" | "update_redirects";
  tokenScopes: TokenScopes;
}

export interface RelinkResult {
  text: string;
  savedRedirects: LinkRedirect[];
  /** Links that have a redirect and now resolve as written. */
  obsoleteRedirects: LinkTarget[];
}

/** The destination to which one link must resolve after a move. */
interface LinkRequirement {
  destination: Pick<LinkDestination, "state" | "path">;
  previousPath: string;
  /** The directory from which a new target is written, if the old one was a literal path. */
  base?: string;
  isMetBy(target: string): boolean;
}

/** Records how the links that a move affects currently resolve. Call it before any row is moved. */
export function planRelink(db: Database, { moves, fileMoves, from, to }: RelinkRequest): RelinkPlan {
  const dependencies = new Set<string>();
  for (const move of [...moves, ...fileMoves]) {
    const aliases = db.all<{ name: string }>(sql`
      SELECT name FROM link_names WHERE kind = 'alias' AND key = ${getPathKey(move.from)}`).map(({ name }) => name);
    for (const key of [getPathKey(move.from), getPathKey(move.to)]) {
      for (const dependency of [...listInvalidatedDependencies(key, aliases), ...listAncestorPaths(key)]) {
        dependencies.add(dependency);
      }
    }
  }
  const pageIds = db.all<{ id: number }>(sql`
    SELECT page_id AS id FROM links WHERE lookup_id IN (
      SELECT lookup_id FROM link_dependencies WHERE dependency IN ${toSqlList([...dependencies])}
      UNION SELECT lookup_id FROM link_dependencies WHERE ${
        from ? buildPrefixCondition(sql`dependency`, getPathKey(from)) : sql`0`
      })
    UNION SELECT page_id FROM links WHERE page_id IN ${toSqlList(moves.map(({ id }) => id))}`).map(({ id }) => id);
  const resolver = new LinkResolver({ db, scope: AccessScope.ALL });
  const lookups = db.all<{ keyJson: string }>(sql`
    SELECT lookup_key AS keyJson FROM link_lookups WHERE id IN (SELECT lookup_id FROM links WHERE page_id IN ${
      toSqlList(pageIds)
    })`);
  const mapByOldKey = (pathChanges: PathChange[]) =>
    new Map(pathChanges.map((move) => [getPathKey(move.from), move.to]));
  return {
    from,
    to,
    pageIds,
    oldPaths: new Map(moves.map((move) => [move.id, move.from])),
    resolutions: new Map(lookups.map(({ keyJson }) => [keyJson, resolver.resolve(JSON.parse(keyJson))])),
    newPaths: { page: mapByOldKey(moves), file: mapByOldKey(fileMoves) },
  };
}

/**
 * Computes the text and redirects that preserve the destination of each link of `page`. Call it after all rows have
 * been moved and indexed.
 */
export function computePageLinkRewrites(
  db: Database,
  plan: RelinkPlan,
  { mode, tokenScopes }: RelinkPolicy,
  page: { id: number; path: string; text: string },
  parsed: { links: readonly RewritableLink[] },
): RelinkResult {
  const resolver = new LinkResolver({ db, scope: AccessScope.ALL });
  const redirects = new PageRedirects(db, page.id);
  const edits: (TextSpan & { text: string })[] = [];
  const savedRedirects: LinkRedirect[] = [];
  const obsoleteRedirects: LinkTarget[] = [];
  for (const link of parsed.links) {
    const redirect = redirects.findRedirect(link);
    if (mode === "update_redirects" && !redirect) continue;
    const requirement = getRequirement(plan, resolver, redirects, page, link);
    if (!requirement) {
      // If the redirect's destination does not exist yet, update its path when its section moves.
      if (redirect) savedRedirects.push({ ...redirect, path: getMovedPath(plan, redirect.path) });
      continue;
    }
    const { destination, previousPath, base, isMetBy } = requirement;
    if (isMetBy(link.target)) {
      if (redirect) obsoleteRedirects.push(link);
      continue;
    }
    const target = listCandidateTargets(link, page.path, destination, previousPath, base)
      .find((target) => isMetBy(target) && !redirects.findRedirect({ kind: link.kind, target }));
    if (target === undefined && !redirect) continue;
    const isDisclosure = isDestinationOutsideReaderScope(tokenScopes, page.path, destination.path) &&
      (destination.path !== previousPath || addsSegment(link.target, target ?? destination.path));
    const isWithheld = mode !== "rewrite" || isDisclosure;
    const edit = isWithheld || target === undefined
      ? undefined
      : rewriteLinkTarget(page.text, link, target, destination);
    if (edit) edits.push(edit);
    else if (isWithheld || redirect) {
      const type = destination.state === "file" ? "file" : "page";
      savedRedirects.push({ kind: link.kind, target: link.target, type, path: destination.path });
    }
  }
  return { text: replaceSpans(page.text, edits), savedRedirects, obsoleteRedirects };
}

/** Returns the required destination of `link`, or undefined if it was unresolved and is not a path link. */
function getRequirement(
  plan: RelinkPlan,
  resolver: LinkResolver,
  redirects: PageRedirects,
  page: { id: number; path: string },
  link: MarkdownLink,
): LinkRequirement | undefined {
  const oldPagePath = plan.oldPaths.get(page.id) ?? page.path;
  const oldLookupKey = redirects.getLookupKey(oldPagePath, link);
  const oldResolution = plan.resolutions.get(JSON.stringify(oldLookupKey));
  if (
    oldResolution?.state === "broken" || oldResolution?.state === "external" && isRelativeWithinWiki(oldPagePath, link)
  ) {
    const type = getFileLookupKey(oldLookupKey)?.[0];
    const isPath = type === "file_name" ? /\.md$/i.test(link.target) : type && type !== "name" && type !== "redirect";
    return isPath ? getMissingPathRequirement(plan, link, oldPagePath, page.path) : undefined;
  }
  if (!oldResolution?.path) return undefined;
  const destination = getMovedDestination(plan, oldResolution);
  const isAbsolute = (target: string) => /^~?\//.test(target);
  const isPath = link.kind === "url" || isRelativeTarget(link.target) || isAbsolute(link.target);
  const oldBase = isPath ? findLinkBase(oldPagePath, link.target, oldResolution.key) : undefined;
  const base = oldBase === undefined || isAbsolute(link.target)
    ? oldBase
    : oldBase === oldPagePath
    ? page.path
    : getParentPath(page.path);
  // A literal path must remain one, since other tools lack the fallbacks of the resolver.
  const keepsBase = (target: string) => {
    if (base === undefined || isAbsolute(target) !== isAbsolute(link.target) || target.startsWith("/w/")) return true;
    const newBase = findLinkBase(page.path, target, destination.key);
    if (!isAbsolute(target)) return newBase === base;
    // A site's root may become deeper only if it moved as a whole.
    const getDepth = (path = "") => path ? path.split("/").length : 0;
    return getDepth(newBase) <= getDepth(base) || base !== "" && !resolver.resolve(["w", getPathKey(base)]).path;
  };
  const isMetBy = (target: string) => {
    if (!keepsBase(target)) return false;
    const resolution = resolver.resolve(getLinkLookupKey(page.path, { kind: link.kind, target }));
    if (destination.state !== "section") {
      return resolution.state === destination.state && resolution.key === destination.key;
    }
    // After the move, the section's path may resolve to a page or to an index page.
    const sectionPage = resolver.resolve(["path", destination.key]);
    return (resolution.state === "page" || resolution.state === "section") &&
      [destination.key, sectionPage.key].includes(resolution.key);
  };
  return { destination, previousPath: oldResolution.path, base, isMetBy };
}

/** Whether `newTarget` has a path segment, other than `.` and `..`, that `oldTarget` lacks. */
function addsSegment(oldTarget: string, newTarget: string): boolean {
  const knownSegments = new Set(["", ".", "..", ...getPathKey(oldTarget).split("/")]);
  return getPathKey(newTarget).split("/").some((segment) => !knownSegments.has(segment));
}

function getMovedDestination(plan: RelinkPlan, oldResolution: LinkDestination): LinkDestination {
  const path = oldResolution.state === "section"
    ? getMovedPath(plan, oldResolution.path)
    : plan.newPaths[oldResolution.state].get(oldResolution.key);
  return path ? { state: oldResolution.state, key: getPathKey(path), path } : oldResolution;
}

function getMovedPath({ from, to }: RelinkPlan, path: string): string {
  return from && to && isWithinPrefix(path, from) ? replacePathPrefix(path, from, to) : path;
}

/** Whether the link is relative and stays within the wiki's root, as a link to the log or to source code may. */
function isRelativeWithinWiki(pagePath: string, { target }: MarkdownLink): boolean {
  return !/^~?\//.test(target) && resolveRelativePath(getParentPath(pagePath), target) !== undefined;
}

/** A path link to a missing page or file must refer to the same path afterwards, or to its moved equivalent. */
function getMissingPathRequirement(
  plan: RelinkPlan,
  link: MarkdownLink,
  oldPagePath: string,
  pagePath: string,
): LinkRequirement {
  const [type, writtenPath] = listCandidatePaths(oldPagePath, link);
  const previousPath = type === "files" ? writtenPath : stripMdExtension(writtenPath);
  const destination = { state: type === "files" ? "file" : "page", path: getMovedPath(plan, previousPath) } as const;
  const isMetBy = (target: string) => {
    const [, path = ""] = listCandidatePaths(pagePath, { kind: link.kind, target });
    return getPathKey(stripMdExtension(path)) === getPathKey(stripMdExtension(destination.path));
  };
  return { destination, previousPath, isMetBy };
}
