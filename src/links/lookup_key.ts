import {
  ATTACHMENT_EXTENSION_PATTERN,
  getBaseName,
  getParentPath,
  getPathKey,
  getTopLevelSection,
  joinPath,
  listAncestorPaths,
} from "../core/mod.ts";
import type { LinkTarget } from "../markdown/mod.ts";

/**
 * A link's normalized target, independent of the linking page. Links with the same lookup key resolve identically, so
 * the index resolves each key once. A path key keeps its `.md` extension, which excludes files.
 */
export type LinkLookupKey =
  /** A wikilink's name, resolved relative to `directory`. */
  | [type: "name", directory: string, name: string]
  /** The first of `keys` that exists. If none does, a `path` link is broken and a `site` link is external. */
  | [type: "path" | "site", ...keys: string[]]
  /** A bare file name: the page or file in the page's directory, or else the one that Obsidian resolves it to. */
  | [type: "file_name", key: string]
  /** A relative URL on a page of `directory`. In a Hugo tree it means `key`, and otherwise what `fileKey` resolves to. */
  | [type: "page_url", directory: string, key: string, ...fileKey: string[]]
  /** `/w/key` and `/files/key`. */
  | [type: "w" | "files", key: string]
  /** A link that a move did not rewrite: the recorded destination, or else the lookup key of the link's text. */
  | [type: "redirect", destinationType: "page" | "file", key: string, ...writtenKey: string[]];

/** The names of the pages that represent their directory, in priority order. */
export const INDEX_PAGE_NAMES: readonly string[] = ["index", "_index", "readme"];

const MAIN_LANGUAGE_DIRECTORIES = ["en", "en-us"];
const LANGUAGE_DIRECTORY_PATTERN = /(?<=^|\/)[a-z]{2}(?:[-_][a-z]{2,4})?(?=\/)/g;
const WIKI_ROUTE_PATTERN = /^\/(w|files)\//;
const EXTENSION_PATTERN = /\.[a-z][a-z\d]*$/i;
/** Matches placeholders that a static site generator expands. */
const TEMPLATE_SYNTAX_PATTERN = /\{\{|\$\{|\{%/;

/** Returns the lookup key of `link` on the page at `pagePath`, or undefined if the link is necessarily external. */
export function getLinkLookupKey(pagePath: string, link: LinkTarget): LinkLookupKey | undefined {
  if (link.kind === "wiki" && !isRelativeTarget(link.target) && link.target[0] !== "/") {
    return [
      "name",
      getPathKey(getParentPath(pagePath)),
      getPathKey(resolveRelativePath("", link.target) ?? link.target),
    ];
  }
  const [type, ...paths] = listCandidatePaths(pagePath, link);
  const fileKey = paths.length ? [type, ...paths.map(getPathKey)] as LinkLookupKey : undefined;
  const urlPath = link.kind === "url" ? resolvePageUrl(pagePath, link.target) : undefined;
  if (urlPath === undefined) return fileKey;
  return ["page_url", getPathKey(getParentPath(pagePath)), getPathKey(urlPath || "_index"), ...fileKey ?? []];
}

/** Resolves `target` as a browser does on a Hugo site, which serves `a/b.md` as `a/b/`. Undefined if that cannot differ. */
function resolvePageUrl(pagePath: string, target: string): string | undefined {
  const isPageRelative = EXTENSION_PATTERN.test(target) ? target.startsWith("../") : !/^~?\//.test(target);
  if (!isPageRelative || target !== stripMdExtension(target) || TEMPLATE_SYNTAX_PATTERN.test(target)) return undefined;
  return isIndexPath(pagePath) ? undefined : resolveRelativePath(pagePath, target);
}

/** Returns the lookup key that applies outside a Hugo tree. */
export function getFileLookupKey(lookupKey: LinkLookupKey | undefined): LinkLookupKey | undefined {
  if (lookupKey?.[0] !== "page_url") return lookupKey;
  return lookupKey.length > 3 ? lookupKey.slice(3) as LinkLookupKey : undefined;
}

/** Lists the keys that `key` would have in the main language, if one of its directories is named like a language. */
export function listMainLanguageKeys(key: string): string[] {
  return `${key}/`.matchAll(LANGUAGE_DIRECTORY_PATTERN).take(2).flatMap(({ 0: language, index }) =>
    MAIN_LANGUAGE_DIRECTORIES.includes(language) || index + language.length === key.length
      ? []
      : MAIN_LANGUAGE_DIRECTORIES.map((name) => key.slice(0, index) + name + key.slice(index + language.length))
  ).toArray();
}

/**
 * Returns the directory from which the path `target`, on the page at `pagePath`, names the entry `key`. It is the
 * page's directory, the page itself, or a root of an absolute path. Undefined if `target` resolves by a fallback.
 */
export function findLinkBase(pagePath: string, target: string, key: string): string | undefined {
  const directory = getParentPath(pagePath);
  return (/^~?\//.test(target) ? listSiteRoots(directory) : [directory, pagePath]).find((base) => {
    const path = resolveRelativePath(base, stripMdExtension(target.replace(/^~\//, "/")));
    return path !== undefined && [key, isIndexPath(key) && getParentPath(key)].includes(getPathKey(path));
  });
}

/** A site or a vault may have been imported under any section, with a subdirectory for each language. */
function listSiteRoots(directory: string): string[] {
  return directory ? ["", ...listAncestorPaths(directory)] : [""];
}

export function isIndexPath(path: string): boolean {
  return INDEX_PAGE_NAMES.includes(getPathKey(getBaseName(path)));
}

/** Returns the lookup key of a link's text, ignoring any redirect. */
export function getUnredirectedLookupKey(lookupKey: LinkLookupKey): LinkLookupKey | undefined {
  if (lookupKey[0] !== "redirect") return lookupKey;
  return lookupKey.length > 3 ? lookupKey.slice(3) as LinkLookupKey : undefined;
}

/**
 * Returns the lookup type of a path link on the page at `pagePath`, followed by its candidate paths in priority order.
 */
export function listCandidatePaths(pagePath: string, { kind, target }: LinkTarget): [LinkLookupKey[0], ...string[]] {
  const resolveFrom = (directories: string[], path: string) =>
    directories.map((directory) => resolveRelativePath(directory, path)).filter((
      resolvedPath,
    ): resolvedPath is string => Boolean(resolvedPath));
  const route = kind === "url" && WIKI_ROUTE_PATTERN.exec(target);
  if (route) return [route[1] as "w" | "files", ...resolveFrom([""], target.slice(route[0].length))];
  if (TEMPLATE_SYNTAX_PATTERN.test(target)) return ["site"];
  if (/^~?\//.test(target)) {
    const roots = listSiteRoots(getParentPath(pagePath));
    return [kind === "wiki" ? "path" : "site", ...resolveFrom(roots, target.replace(/^~/, ""))];
  }
  const directory = getParentPath(pagePath);
  if (kind === "wiki") return ["path", ...resolveFrom([directory], target)];
  // Site generators serve `a/b.md` as `a/b/`, so its sibling is `../c/`.
  if (!EXTENSION_PATTERN.test(target)) return ["path", ...resolveFrom([directory, pagePath], target)];
  const isPage = target !== stripMdExtension(target);
  if ((isPage || ATTACHMENT_EXTENSION_PATTERN.test(target)) && !isRelativeTarget(target)) {
    // Obsidian can write a link as a bare name, or as a path from the vault, which may be a section or the root.
    if (target.includes("/")) {
      return ["path", ...new Set(resolveFrom([directory, getTopLevelSection(directory), ""], target))];
    }
    return [isIndexPath(stripMdExtension(target)) ? "path" : "file_name", joinPath(directory, target)];
  }
  if (isPage) return ["path", ...resolveFrom([directory], target)];
  // Obsidian resolves an attachment even if `..` segments traverse above the vault, which may be a section or the root.
  const parentPrefix = /^(?:\.\.\/)*/.exec(target)![0];
  const leavesSection = parentPrefix && parentPrefix.length / 3 >= directory.split("/").length;
  const vaultPaths = leavesSection
    ? resolveFrom([...new Set([getTopLevelSection(directory), ""])], target.slice(parentPrefix.length))
    : [];
  const literalPaths = resolveFrom([directory], target);
  // Documentation that was imported as a section links to its repository's source files, which are not in the wiki.
  const isExternal = (leavesSection || !literalPaths.length) && !ATTACHMENT_EXTENSION_PATTERN.test(target);
  return [isExternal ? "site" : "path", ...new Set([...literalPaths, ...vaultPaths])];
}

export function isRelativeTarget(target: string): boolean {
  return /^\.\.?(?:\/|$)/.test(target);
}

export function stripMdExtension(path: string): string {
  return path.replace(/\.md$/i, "");
}

/** Resolves `target` against `directory`. Returns undefined if `..` segments traverse above the wiki's root. */
export function resolveRelativePath(directory: string, target: string): string | undefined {
  if (!target.includes("/") && !isRelativeTarget(target)) return joinPath(directory, target);
  const segments = directory ? directory.split("/") : [];
  for (const segment of target.split("/")) {
    if (segment === "..") {
      if (segments.pop() === undefined) return undefined;
    } else if (segment && segment !== ".") segments.push(segment);
  }
  return segments.join("/");
}
