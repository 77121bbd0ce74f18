// The text edits that resolve link findings: correcting a link's target or anchor, and adding a link.
import { getPathKey, quoteValue, WikiError } from "../core/mod.ts";
import type { MarkdownLink, ParsedPage } from "../markdown/mod.ts";
import { replaceSpans, type TextSpan } from "../markdown/source_text.ts";
import type { Page, Transaction } from "../store/mod.ts";
import { AnchorIndex } from "./anchor_index.ts";
import { resolveLinkTargets } from "./link_queries.ts";
import { type LinkDestination, LinkResolver } from "./link_resolver.ts";
import { getLinkLookupKey, isIndexPath } from "./lookup_key.ts";
import { listCandidateTargets, rewriteLinkTarget } from "./rewrite_target.ts";

interface PageText {
  path: string;
  text: string;
}

const RELATED_HEADING_PATTERN = /^(?:see also|related(?: pages| content| topics| links)?|см\. также)$/i;

/**
 * Returns the text of `page` in which the unresolved links to `target` lead to `destinationPath`. Other spellings of
 * `target` are included, since lint reports them as one finding.
 * @throws `revision_conflict` if `page` has no such link, `not_found` if `destinationPath` does not exist.
 */
export function correctLinkTarget(tx: Transaction, page: PageText, target: string, destinationPath: string): string {
  const destination = requireDestination(tx, destinationPath);
  const { links } = tx.text.parsePage(page.text);
  const resolutions = resolveLinkTargets(tx, page, links);
  const unresolvedLinks = links.filter((_, index) => ["broken", "ambiguous"].includes(resolutions[index].state));
  const getKeyJson = (link: MarkdownLink) => JSON.stringify(getLinkLookupKey(page.path, link));
  const keys = new Set(unresolvedLinks.filter((link) => link.target === target).map(getKeyJson));
  if (!keys.size) throw createResolvedLinkError(page, target);
  const edits = unresolvedLinks.filter((link) => keys.has(getKeyJson(link)))
    .map((link) => createTargetEdit(tx, page, link, destination));
  return replaceSpans(page.text, edits);
}

/**
 * Returns the text of `page` in which the links to `target#anchor` name `newAnchor`.
 * @throws `revision_conflict` if `page` has no such broken link, `not_found` if its destination lacks `newAnchor`.
 */
export function correctLinkAnchor(
  tx: Transaction,
  page: PageText,
  { target, anchor }: { target: string; anchor: string },
  newAnchor: string,
): string {
  const parsed = tx.text.parsePage(page.text);
  const links = (target ? parsed.links : parsed.samePageLinks)
    .filter((link) => link.target === target && link.anchor === anchor);
  const resolutions = resolveLinkTargets(tx, page, links);
  const anchorIndex = new AnchorIndex(tx, tx.text.resolveAnchor);
  const edits = links.flatMap((link, index) => {
    const path = target ? resolutions[index].path : page.path;
    if (!path || anchorIndex.findAnchorId(path, anchor) !== null) return [];
    const newAnchors = anchorIndex.listAnchors(path);
    const successor = tx.text.resolveAnchor(newAnchors, newAnchor);
    if (!successor) throw new WikiError("not_found", `${quoteValue(path)} has no anchor ${quoteValue(newAnchor)}`);
    // Treated as a renamed heading, so that the link keeps its form: an id or the heading's text.
    const predecessor = { ...successor, id: anchor.toLowerCase(), customId: undefined, text: successor.text && anchor };
    const changes = { oldAnchors: [predecessor], newAnchors, successors: new Map([[predecessor, successor]]) };
    return tx.text.rewriteLinkAnchor(changes, link) ?? throwInexpressibleLink(link, `${path}#${newAnchor}`);
  });
  if (!edits.length) throw createResolvedLinkError(page, `${target}#${anchor}`);
  return replaceSpans(page.text, edits);
}

/**
 * Returns the text of `page` with a list item that links to `destination`, in the link syntax that `page` uses most.
 * The item is appended to the "See also" section, which is created unless `page` is an index page.
 * @throws `revision_conflict` if `page` already links to `destination`.
 */
export function appendPageLink(tx: Transaction, page: PageText, destination: Page): string {
  const parsed = tx.text.parsePage(page.text);
  const linksToDestination = ({ links }: ParsedPage) =>
    resolveLinkTargets(tx, page, links).some(({ state, key }) => state === "page" && key === destination.key);
  if (linksToDestination(parsed)) {
    throw new WikiError(
      "revision_conflict",
      `${quoteValue(page.path)} already links to ${quoteValue(destination.path)}`,
    );
  }
  const item = `- ${formatPageLink(tx, page, parsed, destination)}`;
  const [heading, repeatedHeading] = parsed.headings
    .filter(({ text, nested }) => !nested && RELATED_HEADING_PATTERN.test(text));
  const separator = page.text.slice(parsed.bodyStart).trim() && !/\n\s*\n$/.test(page.text.slice(-80)) ? "\n" : "";
  const endsWithListItem = /(?:^|\n)- .*\s*$/.test(page.text.slice(-1000));
  const content = isIndexPath(page.path) || heading
    ? `${endsWithListItem ? "" : separator}${item}`
    : `${separator}## See also\n\n${item}`;
  const text = tx.text.applyEdit(
    page.text,
    heading && !repeatedHeading ? { op: "append", section: heading.text, content: item } : { op: "append", content },
  );
  if (linksToDestination(tx.text.parsePage(text))) return text;
  throw new WikiError(
    "bad_request",
    `cannot append a link to ${quoteValue(page.path)}: it ends in an unclosed code block or comment`,
  );
}

function formatPageLink(tx: Transaction, page: PageText, { links }: ParsedPage, { key, path, title }: Page): string {
  const pageLinks = links.filter(({ embed }) => !embed);
  const prefersWikilinks = pageLinks.filter(({ kind }) => kind === "wiki").length > pageLinks.length / 2;
  const text = prefersWikilinks ? "[[target]]" : `[${title.replace(/[\\[\]`*_<&$%=~^#]/g, "\\$&")}](target.md)`;
  const [link] = tx.text.parsePage(text).links;
  return replaceSpans(text, [createTargetEdit(tx, { path: page.path, text }, link, { state: "page", key, path })]);
}

/** Returns the edit that makes `link` resolve to `destination`, in the form that is closest to its current one. */
function createTargetEdit(
  tx: Transaction,
  page: PageText,
  link: MarkdownLink,
  destination: LinkDestination,
): TextSpan & { text: string } {
  // A site generator resolves a URL with a trailing slash from the page itself, and not from its directory.
  const base = link.kind === "url" && link.target.endsWith("/") && !isIndexPath(page.path) ? page.path : undefined;
  const targets = listCandidateTargets(link, page.path, destination, destination.path, base);
  const resolutions = resolveLinkTargets(tx, page, targets.map((target) => ({ kind: link.kind, target })));
  const index = resolutions.findIndex(({ state, key }) => state === destination.state && key === destination.key);
  return index >= 0 && rewriteLinkTarget(page.text, link, targets[index], destination) ||
    throwInexpressibleLink(link, destination.path);
}

function requireDestination(tx: Transaction, path: string): LinkDestination {
  const resolver = new LinkResolver(tx);
  const destination = (["files", "w"] as const).map((type) => resolver.resolve([type, getPathKey(path)]))
    .find((resolution) => resolution.path !== undefined);
  if (destination) return destination;
  throw new WikiError("not_found", `there is no page or file ${quoteValue(path)}`);
}

function createResolvedLinkError({ path }: PageText, target: string): WikiError {
  return new WikiError("revision_conflict", `${quoteValue(path)} has no broken link to ${quoteValue(target)}`);
}

function throwInexpressibleLink({ line }: MarkdownLink, target: string): never {
  throw new WikiError("bad_request", `the link syntax on line ${line} cannot express ${quoteValue(target)}`);
}
