import { setImmediate } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { computeSha256, deriveTitleFromPath, LIMITS, WikiError, yieldToEventLoop } from "../../core/mod.ts";
import {
  type AnchoredLinkTarget,
  renderCodeBlock,
  type RenderedHeading,
  type RenderedPage,
  replaceSlotMarkers,
} from "../../markdown/render/mod.ts";
import { resolveLinks } from "../../operations/mod.ts";
import { runTask } from "../../workers/mod.ts";
import { escapeHtmlText, type Html, type HtmlContent, renderHtml, toTrustedHtml } from "../html.ts";
import { loadPageContent, performFormOperation, type RequestContext } from "../request_context.ts";
import { formatPageUrl, formatRouteUrl } from "../urls.ts";
import {
  type EmbedSlot,
  renderEmbeddedFile,
  renderLinkAttributes,
  renderRemoteImage,
  type ResolvedLinkOutput,
} from "./page_links.ts";

export { shouldLoadRemoteImages } from "./page_links.ts";

/** A rendered page body whose links are resolved against the current wiki and the caller's access scope. */
export type PageBody = Pick<RenderedPage, "headings" | "declaredTitle"> & {
  titleHeading?: { text: string; html: Html };
  properties: Html;
  body: Html;
  hasRemoteImages: boolean;
};

/** Embeds beyond these limits, and embeds within an embedded page, are rendered as links. */
const MAX_EMBEDS = 20;
/** The maximum total length of the pages that are loaded for the embeds of one page. */
const MAX_EMBEDDED_SOURCE_CHARS = 4_000_000;
/** The maximum length of the HTML of one embed. */
const MAX_EMBED_HTML_CHARS = 500_000;
const MAX_RENDERED_CHARS = 2_000_000;

/** The remaining allowance for the embeds of one page. */
interface EmbedBudget {
  embedCount: number;
  sourceChars: number;
}

/** The number of nested bodies in each response, which makes their element ids unique. */
const nestedBodyCounts = new WeakMap<RequestContext, number>();

const renderCache = new LRUCache<string, { page?: RenderedPage }>({
  maxSize: 4_000_000,
  sizeCalculation: ({ page }, key) =>
    500 + key.length + (page ? page.body.length + page.properties.length + 100 * page.slots.length : 0),
});

const MAX_TOC_ENTRIES = 300;

/** The page that has a link. With `rev`, links resolve as they did while that revision was current. */
interface LinkSource {
  path: string;
  rev?: number;
}

/** Renders the Markdown `text`, resolving its links and embeds relative to `path`, or to its old revision `rev`. */
export async function renderPageBody(
  context: RequestContext,
  path: string,
  text: string,
  rev?: number,
): Promise<PageBody> {
  const rendered = await renderCachedMarkdown(text) ?? await renderPlainTextPage(text);
  const budget = { embedCount: MAX_EMBEDS, sourceChars: MAX_EMBEDDED_SOURCE_CHARS };
  return await fillSlots(
    context,
    { path, rev },
    rendered,
    "",
    (slot, destination) =>
      renderEmbeddedPage(context, slot, destination, budget, slot.linkTarget.target ? undefined : { path, rev, text }),
  );
}

/** Renders `text`, the content of the page at `path`, for inclusion in another page. Its page embeds become links. */
export async function renderNestedBody(context: RequestContext, path: string, text: string): Promise<Html> {
  return await nestPage(context, { path }, await renderCachedMarkdown(text) ?? await renderPlainTextPage(text));
}

/**
 * Adapts `page` for inclusion in another page, whose element ids it must not repeat. Footnote ids get a prefix. Other
 * ids are removed, and links to them lead to the page at `source.path`.
 */
async function nestPage(context: RequestContext, source: LinkSource, page: RenderedPage): Promise<Html> {
  const index = (nestedBodyCounts.get(context) ?? 0) + 1;
  nestedBodyCounts.set(context, index);
  const idPrefix = `nested:${index}:`;
  // The renderer escapes every quotation mark in page text, so the patterns match only markup.
  const body = `${page.titleHeading?.html ?? ""}${page.body}`
    .replace(/<a class="anchor"[^>]*><\/a>| id="(?!note:)[^"]*"/g, "")
    .replace(/( id="| href="#)(?=note:)/g, `$1${idPrefix}`)
    .replace(/ href="#(?!nested:)/g, () => renderHtml` href="${formatPageUrl(source.path)}#`.toString());
  return (await fillSlots(context, source, { ...page, body }, idPrefix)).body;
}

/** Fills the slots of `page`. Without `renderPageEmbed`, or if it returns undefined, a page embed becomes a link. */
async function fillSlots(
  context: RequestContext,
  source: LinkSource,
  { titleHeading, properties, body, slots, ...metadata }: RenderedPage,
  idPrefix: string,
  renderPageEmbed?: (slot: EmbedSlot, destination: ResolvedLinkOutput) => Promise<Html | undefined>,
): Promise<PageBody> {
  const destinations = await resolveLinksInBatches(
    context,
    source,
    slots.flatMap((slot) => "linkTarget" in slot ? slot.linkTarget : []),
  );
  const slotValues: string[] = [];
  let destinationIndex = 0;
  for (const slot of slots) {
    let slotValue: Html | undefined;
    if (slot.type === "remote_image") {
      slotValue = renderRemoteImage(context, slot, `${idPrefix}image:${slotValues.length}`);
    } else if (slot.type === "tag") slotValue = renderHtml`href="${formatRouteUrl("search", "", { tag: slot.name })}"`;
    else {
      const destination = destinations[destinationIndex++];
      if (slot.type === "link") slotValue = renderLinkAttributes(context, slot.linkTarget, destination, slot.title);
      else {
        if (slot.isStandalone) slotValue = await renderPageEmbed?.(slot, destination);
        slotValue ??= renderEmbeddedFile(context, slot, destination);
      }
    }
    slotValues.push(slotValue.toString());
  }
  const applySlotValues = (html: string) => toTrustedHtml(replaceSlotMarkers(html, slotValues));
  return {
    ...metadata,
    titleHeading: titleHeading && { text: titleHeading.text, html: applySlotValues(titleHeading.html) },
    properties: applySlotValues(properties),
    body: applySlotValues(body),
    hasRemoteImages: slots.some(({ type }) => type === "remote_image"),
  };
}

async function resolveLinksInBatches(
  context: RequestContext,
  { path, rev }: LinkSource,
  linkTargets: AnchoredLinkTarget[],
): Promise<ResolvedLinkOutput[]> {
  const destinations: ResolvedLinkOutput[] = [];
  for (let offset = 0; offset < linkTargets.length; offset += LIMITS.listItems) {
    if (offset) await setImmediate();
    destinations.push(
      ...await performFormOperation(context, resolveLinks, {
        path,
        rev,
        links: linkTargets.slice(offset, offset + LIMITS.listItems),
      }),
    );
  }
  return destinations;
}

/**
 * Renders the page, section or block that `slot` embeds. `ownPage` is set for an embed of the page itself, whose text
 * can differ from the stored one. Returns undefined if the target does not exist or exceeds a limit.
 */
async function renderEmbeddedPage(
  context: RequestContext,
  { linkTarget, label }: EmbedSlot,
  destination: ResolvedLinkOutput,
  budget: EmbedBudget,
  ownPage?: LinkSource & { text: string },
): Promise<Html | undefined> {
  const path = ownPage?.path ?? (destination.state === "page" ? destination.path : undefined);
  if (path === undefined || budget.sourceChars <= 0 || budget.embedCount-- <= 0) return undefined;
  const text = ownPage?.text ?? await loadEmbeddedText(context, path);
  if (text === undefined || (budget.sourceChars -= text.length) < 0) return undefined;
  const rendered = await renderCachedMarkdown(text, linkTarget.anchor);
  if (!rendered || rendered.body.length > MAX_EMBED_HTML_CHARS) return undefined;
  return renderHtml`<div class="embed"><a data-icon="file-text" ${
    renderLinkAttributes(context, linkTarget, destination)
  }>${escapeHtmlText(label || path)}</a>
    ${await nestPage(context, ownPage ?? { path }, rendered)}</div>`;
}

/** Returns undefined if the page at `path` cannot be read or exceeds `MAX_RENDERED_CHARS`. */
async function loadEmbeddedText(context: RequestContext, path: string): Promise<string | undefined> {
  try {
    const { content, next_offset } = await loadPageContent(context, { path, max_chars: MAX_RENDERED_CHARS });
    return next_offset ? undefined : content;
  } catch (error) {
    if (!(error instanceof WikiError)) throw error;
  }
}

/**
 * Renders `text`, or the part that `anchor` names, cached by content hash. Returns undefined if there is no such part,
 * or if `text` exceeds a limit. That result is as deterministic as any other, so it is cached too.
 */
async function renderCachedMarkdown(text: string, anchor = ""): Promise<RenderedPage | undefined> {
  if (text.length > MAX_RENDERED_CHARS) return undefined;
  const key = `${computeSha256(text)}#${anchor}`;
  const entry = renderCache.get(key) ?? { page: await runTask("renderPage", text, anchor) };
  renderCache.set(key, entry);
  return entry.page;
}

/**
 * Renders `text` as a code block. Loading, escaping and sending a long text are each slow, so this yields to the event
 * loop before and after escaping.
 */
async function renderPlainTextPage(text: string): Promise<RenderedPage> {
  await yieldToEventLoop();
  const codeBlock = renderCodeBlock(text);
  await yieldToEventLoop();
  const notice = '<p class="notice warning">This page is too costly to render, so it is shown as plain text.</p>';
  return { properties: "", body: `${notice}<div class="wrapped">${codeBlock}</div>`, headings: [], slots: [] };
}

/**
 * Renders a page as an `<article>`. The leading heading of the body is used as the `<h1>` unless `page.title` was set
 * explicitly to a different value.
 */
export function renderArticle(
  page: { path: string; title: string },
  pageBody: PageBody,
  byline?: HtmlContent,
  citationBox?: HtmlContent,
): Html {
  const { titleHeading, declaredTitle, properties, body } = pageBody;
  const isHeadingTitle = titleHeading &&
    [titleHeading.text, declaredTitle?.trim(), deriveTitleFromPath(page.path)].includes(page.title);
  return renderHtml`<article class="prose">
${isHeadingTitle ? titleHeading.html : renderHtml`<h1>${escapeHtmlText(page.title)}</h1>`}
${byline && renderHtml`<p class="byline">${byline}</p>`}${citationBox}${properties}${
  !isHeadingTitle && titleHeading?.html
}${body}</article>`;
}

/**
 * Lists the two highest heading levels, or only the highest if there are more than `MAX_TOC_ENTRIES` entries. Renders
 * nothing for fewer than two entries.
 */
export function renderTableOfContents(headings: RenderedHeading[]): HtmlContent {
  const levels = [...new Set(headings.map(({ level }) => level))].sort().slice(0, 2);
  const topHeadings = headings.filter(({ level, text }) => text && levels.includes(level));
  const listedHeadings = topHeadings.length > MAX_TOC_ENTRIES
    ? topHeadings.filter(({ level }) => level === levels[0])
    : topHeadings;
  const entries = listedHeadings.slice(0, MAX_TOC_ENTRIES).map(({ level, text, id }) =>
    renderHtml`<li${level > levels[0] && renderHtml` class="inner"`}><a href="#${id}">${escapeHtmlText(text)}</a></li>`
  );
  return entries.length > 1 && renderHtml`<nav class="contents" id="ui:contents" popover aria-label="On this page">
    <p class="label">On this page</p><ul>${entries}</ul></nav>`;
}
