import { findChangedLines } from "../core/mod.ts";
import type { AnchorChanges, MarkdownLink } from "../markdown/mod.ts";
import { replaceSpans } from "../markdown/source_text.ts";
import {
  getWriteDenialReason,
  isDestinationOutsideReaderScope,
  listTokenScopes,
  type Page,
  readRevisionText,
  sql,
  type Transaction,
  writePage,
} from "../store/mod.ts";
import { resolveLinkTargets } from "./link_queries.ts";

/** An edit of `page` that may have renamed headings. */
export interface HeadingEdit {
  page: Page;
  changes: AnchorChanges;
  /** The new text, in which the page's links to its own renamed headings are updated. */
  text: string;
}

/** Both patterns match a superset of the syntax, so that they can only rule an edit out. */
const HEADING_LINE_PATTERN = /^[\ufeff \t>*+\d.)-]{0,40}#.*|^.+(?=\r?\n[ \t>]*[=-]+[ \t]*$)/gm;
const SAME_PAGE_LINK_PATTERN = /(?:\]\(<?|\[\[|\]: *<?|=["']?)#/;

/** Compares the headings of `page` before and after an edit. Returns undefined if no link can be affected. */
export function planHeadingEdit(tx: Transaction, page: Page, oldText: string, text: string): HeadingEdit | undefined {
  // Most edits are decided here, without a parse.
  if (text.startsWith(oldText) || hasSameHeadingLines(oldText, text)) return undefined;
  if (!SAME_PAGE_LINK_PATTERN.test(text) && listLinkingPages(tx, page).length === 0) return undefined;
  const [before, after] = [oldText, text].map((text) => ({ ...tx.text.parsePage(text), text }));
  const changes = tx.text.matchHeadings(before, after);
  const isUnchanged = changes.successors.entries().every(([oldHeading, newHeading]) =>
    oldHeading.id === newHeading.id && oldHeading.text === newHeading.text &&
    oldHeading.customId === newHeading.customId
  );
  if (isUnchanged) return undefined;
  // A link that the edit itself added already refers to the new headings.
  const oldAnchors = new Set([...before.links, ...before.samePageLinks].map(({ anchor }) => anchor));
  const links = [...after.samePageLinks, ...listLinksTo(tx, page, page.path, after.links)]
    .filter(({ anchor }) => oldAnchors.has(anchor)).sort((a, b) => a.start - b.start);
  return { page, changes, text: rewriteAnchors(tx, changes, text, links) };
}

/**
 * Rewrites the anchors of other pages' links to the renamed headings. Returns the paths of those pages. A page is left
 * unchanged if `tx` may not write it, or if a token may read it but not the page with the heading.
 */
export function followRenamedHeadings(tx: Transaction, { page, changes }: HeadingEdit): string[] {
  const tokenScopes = listTokenScopes(tx.db);
  const writer = { ...tx, mayChangeSources: false };
  return listLinkingPages(tx, page).flatMap(({ id, path, revision_id }) => {
    if (
      id === page.id || getWriteDenialReason(writer, path) ||
      isDestinationOutsideReaderScope(tokenScopes, path, page.path)
    ) {
      return [];
    }
    const oldText = readRevisionText(tx.db, revision_id);
    const text = rewriteAnchors(tx, changes, oldText, listLinksTo(tx, page, path, tx.text.parsePage(oldText).links));
    if (text === oldText) return [];
    // The comment names no path, since a token that may read only this page could see it.
    writePage(tx, { path, text, comment: "follow a renamed heading" });
    return path;
  });
}

function hasSameHeadingLines(oldText: string, text: string): boolean {
  const { start, oldEnd, end } = findChangedLines(oldText, text);
  // A setext heading has two lines, so one unchanged line on each side is included.
  const contextStart = start && text.lastIndexOf("\n", start - 2) + 1;
  const listHeadingLines = (source: string, changeEnd: number) =>
    String(
      source.slice(contextStart, source.indexOf("\n", changeEnd) + 1 || source.length)
        .match(HEADING_LINE_PATTERN),
    );
  return listHeadingLines(oldText, oldEnd) === listHeadingLines(text, end);
}

/** Lists the pages that have a link with an anchor to `page`, in path order. */
function listLinkingPages({ db }: Transaction, page: Page): Pick<Page, "id" | "path" | "revision_id">[] {
  return db.all(sql`
    SELECT id, path, revision_id FROM pages WHERE id IN (
      SELECT k.page_id FROM link_lookups l CROSS JOIN links k ON lookup_id = l.id
        CROSS JOIN page_anchors a ON a.page_id = k.page_id
      WHERE state = 'page' AND target_key = ${page.key} AND instr(a.links, '[' || position || ','))
    ORDER BY key`);
}

function listLinksTo(tx: Transaction, page: Page, sourcePath: string, links: MarkdownLink[]): MarkdownLink[] {
  const anchorLinks = links.filter(({ anchor }) => anchor);
  const resolutions = resolveLinkTargets(tx, { path: sourcePath }, anchorLinks);
  return anchorLinks.filter((_, index) => resolutions[index].state === "page" && resolutions[index].key === page.key);
}

function rewriteAnchors(tx: Transaction, changes: AnchorChanges, text: string, links: MarkdownLink[]): string {
  return replaceSpans(text, links.flatMap((link) => tx.text.rewriteLinkAnchor(changes, link) ?? []));
}
