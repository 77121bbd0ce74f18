import { posix } from "node:path";
import {
  encodePath,
  getBaseName,
  getParentPath,
  getPathKey,
  getTopLevelSection,
  isWithinPrefix,
  listAncestorPaths,
  replacePathPrefix,
} from "../core/mod.ts";
import type { MarkdownLink } from "../markdown/mod.ts";
import type { TextSpan } from "../markdown/source_text.ts";
import { isIndexPath, isRelativeTarget, listMainLanguageKeys, stripMdExtension } from "./lookup_key.ts";
import type { LinkDestination } from "./link_resolver.ts";

export interface RewritableLink extends MarkdownLink {
  /** Whether the target is a whole string with no escapes, as in a canvas's file node. */
  isVerbatim?: boolean;
}

type TargetEntry = Pick<LinkDestination, "state" | "path">;

/** Characters that would end a wikilink, or start an anchor, an alias or code within it. */
const WIKILINK_UNSAFE_PATTERN = /[[\]#|`]|^\s|\s$/;
/** Matches a target that YAML reads without quotes, also between brackets. */
const PLAIN_SCALAR_PATTERN = /^[\p{L}\p{N}/._][^:,{}]*$/u;

/**
 * Lists targets that may resolve from `pagePath` to `destination`, the most similar to the form of `link` first.
 * @param base The directory from which `link` names its destination, or undefined if it resolves by a fallback.
 */
export function listCandidateTargets(
  link: MarkdownLink,
  pagePath: string,
  destination: TargetEntry,
  oldPath: string,
  base: string | undefined,
): string[] {
  const { kind, target } = link;
  const extension = destination.state === "page" ? target.slice(stripMdExtension(target).length) : "";
  const trailingSlash = target.endsWith("/") && destination.state !== "file" ? "/" : "";
  // Preserve the directory form of a link that resolved to an index page through its directory.
  const targetsDirectory = isIndexPath(oldPath) && isIndexPath(destination.path) &&
    !isIndexPath(stripMdExtension(target));
  const paths = [
    ...targetsDirectory && getParentPath(destination.path) ? [getParentPath(destination.path) + trailingSlash] : [],
    destination.path + (extension || trailingSlash),
    ...destination.state === "page" ? [`${destination.path}.md`] : [],
  ];
  const url = formatEntryUrl(destination);
  if (kind === "url" && /^\/(?:w|files)\//.test(target)) return [url + (extension || trailingSlash)];
  const translatedTargets = kind === "url" && base === undefined && !/^~?\//.test(target)
    ? paths.flatMap((path) =>
      listTranslatedPaths(path, pagePath).map((translated) => translated + (path.endsWith("/") ? "/" : ""))
    )
      .map((path) =>
        formatRelativeTarget(link, trailingSlash && !isIndexPath(pagePath) ? pagePath : getParentPath(pagePath), path)
      )
    : [];
  const targets = paths.flatMap((path) => {
    if (/^~?\//.test(target)) return listAbsoluteTargets(target, path, oldPath);
    return kind === "url" || isRelativeTarget(target)
      ? [formatRelativeTarget(link, base ?? getParentPath(pagePath), path)]
      : listNameTargets(target, path, oldPath);
  });
  return [...translatedTargets, ...targets, ...kind === "wiki" ? paths.map((path) => `/${path}`) : [url]];
}

/**
 * Returns the edit of `text` that sets the target of `link` to `target`, or undefined if the link syntax cannot
 * express `target`.
 */
export function rewriteLinkTarget(
  text: string,
  link: RewritableLink,
  target: string,
  destination: TargetEntry,
): TextSpan & { text: string } | undefined {
  const { start, end, quote } = link;
  if (link.isVerbatim) return { start, end, text: target };
  if (link.kind === "url") {
    const url = encodeTarget(text.slice(start, end), target, text[start - 1] === "<");
    // A quotation mark would end an HTML attribute or a front matter string.
    return { start, end, text: link.html || quote ? url.replaceAll('"', "%22").replaceAll("'", "%27") : url };
  }
  if (WIKILINK_UNSAFE_PATTERN.test(target)) {
    return quote === undefined ? convertToMarkdownLink(text, link, destination) : undefined;
  }
  if (quote === undefined) return { start, end, text: target };
  const isToml = /^\ufeff?\+/.test(text);
  if (quote === '"' || quote === "'" && !(isToml && target.includes(quote))) {
    return { start, end, text: target.replaceAll(quote, quote === "'" ? "''" : '\\"') };
  }
  if (!quote && PLAIN_SCALAR_PATTERN.test(target)) return { start, end, text: target };
  // The whole value becomes a double-quoted string, which YAML and TOML share.
  const isWikilink = /\[\[\s*$/.test(text.slice(Math.max(0, start - 80), start));
  const [valueStart, valueEnd] = isWikilink
    ? [text.lastIndexOf("[[", start - 2), text.indexOf("]]", end) + 2]
    : [start, end];
  const value = text.slice(valueStart, start) + target + text.slice(end, valueEnd);
  return { start: valueStart - quote.length, end: valueEnd + quote.length, text: JSON.stringify(value) };
}

function formatEntryUrl({ state, path }: TargetEntry): string {
  return `/${state === "file" ? "files" : "w"}/${path}`;
}

/** Returns `path` in the language of the page at `pagePath`, if that page is a translation and `path` is not. */
function listTranslatedPaths(path: string, pagePath: string): string[] {
  const pageSegments = getPathKey(pagePath).split("/");
  return listMainLanguageKeys(getPathKey(pagePath)).flatMap((key) => {
    const segments = key.split("/");
    const rootLength = segments.findIndex((segment, index) => segment !== pageSegments[index]) + 1;
    const root = segments.slice(0, rootLength).join("/");
    return isWithinPrefix(path, root) ? replacePathPrefix(path, root, pagePath.split("/", rootLength).join("/")) : [];
  });
}

function countSegments(path: string): number {
  return path.split("/").filter(Boolean).length;
}

/** Lists absolute targets for `path`. The first omits as many leading directories as `target` did from `oldPath`. */
function listAbsoluteTargets(target: string, path: string, oldPath: string): string[] {
  const root = target[0] === "~" ? "~/" : "/";
  const firstSegment = `/${getPathKey(getTopLevelSection(stripMdExtension(target.slice(root.length))))}/`;
  const omittedCount = Math.max(
    0,
    ["", ...listAncestorPaths(getPathKey(oldPath))].findIndex((ancestor) =>
      `/${getPathKey(oldPath)}/`.startsWith((ancestor && `/${ancestor}`) + firstSegment)
    ),
  );
  return [omittedCount, 1, 0].map((count) => root + path.split("/").slice(count).join("/"));
}

function formatRelativeTarget({ kind, target }: MarkdownLink, base: string, path: string): string {
  const relative = posix.relative(`/${base}`, `/${path}`) || ".";
  // Without "./", a wikilink would be resolved by name, and a colon would be parsed as a URL scheme.
  const needsDot = kind === "wiki" || target.startsWith("./") || /^[^/]*:|^~\//.test(relative);
  return (needsDot && !isRelativeTarget(relative) ? "./" : "") + relative + (path.endsWith("/") ? "/" : "");
}

/** Lists wikilink targets for `path`. Prefers the shortest name for a bare name, and the same base for a path. */
function listNameTargets(target: string, path: string, oldPath: string): string[] {
  const segments = path.split("/");
  const suffixes = segments.map((_, index) => segments.slice(-1 - index).join("/"));
  const writtenCount = countSegments(target);
  const omittedCount = countSegments(oldPath) - writtenCount;
  const keepsRoot = omittedCount === 0 ||
    (omittedCount === 1 && getPathKey(getTopLevelSection(oldPath)) === getPathKey(segments[0]));
  const segmentCount = writtenCount > 1 && keepsRoot ? segments.length - omittedCount : writtenCount;
  return suffixes.slice(Math.max(0, Math.min(segmentCount, segments.length) - 1));
}

/** Percent-encodes the characters that would end or alter the link, and non-ASCII ones only if `originalText` did. */
function encodeTarget(originalText: string, target: string, hasAngleBrackets: boolean): string {
  if (/%[89a-f][\da-f]/i.test(originalText)) return encodePath(target);
  const unsafePattern = hasAngleBrackets && !originalText.includes("%20") ? /[%#?<>&`|]/g : /[%#?<>&`|()\s]/g;
  return target.replace(unsafePattern, encodePath);
}

function convertToMarkdownLink(
  text: string,
  link: MarkdownLink,
  destination: TargetEntry,
): TextSpan & { text: string } {
  const start = text.lastIndexOf("[[", link.start) - Number(link.embed);
  // An alias may end in a bracket.
  const closeIndex = link.end + text.slice(link.end).search(/\]\](?!\])/);
  const [anchor, alias] = text.slice(link.end, closeIndex).split(/\\?\|/).map((part) => part.trim());
  const label = alias || getBaseName(destination.path).replace(/[[\]`|<]/g, "\\$&");
  const url = encodeTarget("", formatEntryUrl(destination), false) + (anchor && `#${encodePath(anchor.slice(1))}`);
  return {
    start,
    end: closeIndex + 2,
    text: `${link.embed && destination.state === "file" ? "!" : ""}[${label}](${url})`,
  };
}
