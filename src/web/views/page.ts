import { getBaseName, parsePath, parsePathPrefix, WikiError } from "../../core/mod.ts";
import { canWritePath, getPageRelations, getTree, listRevisions, type RevisionInfo } from "../../operations/mod.ts";
import {
  formatUrlWithQuery,
  renderActionLink,
  renderBreadcrumbs,
  renderMenuItem,
  renderPageToolbar,
  renderPagination,
} from "../components/navigation.ts";
import {
  renderArticle,
  renderPageBody,
  renderTableOfContents,
  shouldLoadRemoteImages,
} from "../components/page_body.ts";
import { renderBranchNotice, renderCommitState } from "../components/git_state.ts";
import { renderPageLinks, renderPagePanels } from "../components/panels.ts";
import { escapeHtmlText, type Html, type HtmlContent, renderAuthor, renderHtml, renderTimestamp } from "../html.ts";
import {
  ignoreNotFoundOrPurged,
  loadPageContent,
  type PageView,
  type PageWithContent,
  performFormOperation,
  type RequestContext,
} from "../request_context.ts";
import { createRedirect } from "../responses.ts";
import { formatPageUrl, formatRouteUrl } from "../urls.ts";
import { serveSection } from "./browse.ts";
import { renderCitationPanel } from "./citations.ts";
import { renderDraftNotice } from "./drafts.ts";
import { renderRestoreButton } from "./restore.ts";

const BACKLINKS_LIMIT = 200;

/**
 * Serves the page at `context.path`, or the revision in the `rev` query parameter. If the page does not exist, serves
 * the section at that path, or else the not-found page.
 */
export async function servePage(context: RequestContext): Promise<PageView | Response> {
  const { path, query: { rev } } = context;
  if (!parsePathPrefix(path)) return createRedirect("/");
  let page: PageWithContent;
  try {
    page = await loadPageContent(context, { path, rev });
  } catch (error) {
    if (rev || !(error instanceof WikiError && error.code === "not_found")) throw error;
    const section = await ignoreNotFoundOrPurged(serveSection(context));
    if (!section) return await serveMissingPage(context, error);
    return { ...section, main: [await renderDeletedPageNotice(context, path), section.main] };
  }
  const body = await renderPageBody(
    context,
    page.moved_to ?? page.path,
    page.content,
    page.current ? undefined : page.moved_rev ?? page.rev,
  );
  const aside = renderTableOfContents(body.headings);
  const view = { title: page.title, path: page.path, aside, allowsRemoteImages: shouldLoadRemoteImages(context) };
  const tocButton = aside &&
    renderHtml`<button class="contents-button" popovertarget="ui:contents" data-icon="list" aria-label="On this page"></button>`;
  if (!page.current) {
    const toolbar = renderHtml`${renderBreadcrumbs(page.path, `Revision ${page.rev}`)}
      <div class="actions">${tocButton}${
        renderActionLink(formatRouteUrl("history", page.moved_to ?? page.path), "history", "History", "h")
      }</div>`;
    return {
      ...view,
      toolbar,
      main: [await renderOldRevisionNotice(context, page), renderArticle(page, body, renderByline(page))],
    };
  }
  const menuItems = [
    renderMenuItem(formatPageUrl(page.path, { rev: page.rev }), "link", "Permanent link"),
    body.hasRemoteImages &&
    renderMenuItem(formatUrlWithQuery(context, { images: "remote" }), "image", "Load remote images"),
  ];
  const main = [
    renderChangeNotice(page, "Reload"),
    await renderDraftNotice(context, page.path),
    context.query.deleted && await renderDeletedPageNotice(context, context.query.deleted),
    renderBranchNotice(page),
    renderArticle(
      page,
      body,
      [renderByline(page), await renderCommitState(context, page.path)],
      await renderCitationPanel(context, page),
    ),
    await renderPagePanels(context, page.path),
  ];
  return { ...view, toolbar: renderPageToolbar(context, page.path, { buttons: tocButton, items: menuItems }), main };
}

/**
 * Renders a hidden notice that the client script displays when the page's revision differs from `rev`. `reloadLabel`
 * adds a link that reloads the page.
 */
export function renderChangeNotice({ path, rev }: { path: string; rev: number }, reloadLabel?: string): Html {
  return renderHtml`<p class="notice floating" role="status" hidden data-watch="${
    formatRouteUrl("state", path)
  }" data-rev="${rev}">
    <span></span> <a href="${formatRouteUrl("diff", path, { from: rev })}"${
      !reloadLabel && renderHtml` target="_blank"`
    }>See what changed</a>
    ${reloadLabel && renderHtml`<a href="${formatPageUrl(path)}">${reloadLabel}</a>`}</p>`;
}

/**
 * Serves the page's current `rev` and `author`, which `pollPageChanges` requests. The JSON object is empty if the page
 * was moved or deleted.
 */
export async function servePageRevisionMetadata(context: RequestContext): Promise<Response> {
  const { rev, author } =
    (await ignoreNotFoundOrPurged(performFormOperation(context, getTree, { path: context.path, limit: 1 })))?.node ??
      {};
  return Response.json({ rev, author }, { headers: { "cache-control": "no-store" } });
}

export async function servePageSource(context: RequestContext): Promise<PageView> {
  const { path, title, content } = await loadPageContent(context, { path: context.path, rev: context.query.rev });
  const main = renderHtml`<header class="heading"><h1>Source of ${escapeHtmlText(title)}</h1></header>
    <div class="code wrapped"><pre><code data-language="markdown">${escapeHtmlText(content)}</code></pre></div>`;
  return { title: `Source of ${title}`, toolbar: renderBreadcrumbs(path, "Source"), main, path, isWide: true };
}

export async function serveBacklinks(context: RequestContext): Promise<PageView> {
  const { path, query: { offset } } = context;
  const { backlinks, next_offset } = await performFormOperation(context, getPageRelations, {
    path,
    offset,
    limit: BACKLINKS_LIMIT,
  });
  const main = renderHtml`<header class="heading"><h1>Pages that link here</h1></header>
    ${renderPageLinks(backlinks)}${renderPagination(context, BACKLINKS_LIMIT, next_offset)}`;
  return {
    title: `Links to ${path}`,
    toolbar: renderBreadcrumbs(parsePathPrefix(path), "Linked from"),
    main,
    path,
    isWide: true,
  };
}

function renderByline({ path, rev, author, updated_at, comment }: PageWithContent): Html {
  return renderHtml`${renderAuthor(author)} · ${renderTimestamp(updated_at)} ·
    <a href="${formatPageUrl(path, { rev })}" title="A permanent link to this text">revision ${rev}</a>
    ${comment && renderHtml`· <bdi>${escapeHtmlText(comment)}</bdi>`}`;
}

async function renderOldRevisionNotice(context: RequestContext, page: PageWithContent): Promise<Html> {
  const [path, rev] = [page.moved_to ?? page.path, page.moved_rev ?? page.rev];
  const latestRevision = await findLatestRevision(context, path);
  const message = page.moved_to
    ? renderHtml`This revision is from before the page moved to <a href="${formatPageUrl(path)}">${
      escapeHtmlText(path)
    }</a>.`
    : latestRevision?.current
    ? renderHtml`This is an old revision. <a href="${formatPageUrl(path)}">Read the current one</a> or
      <a href="${formatRouteUrl("diff", path, { from: rev })}">compare them</a>.`
    : "This revision is of a page that is no longer here.";
  const canRestore = latestRevision && !(latestRevision.current && latestRevision.rev === rev) &&
    canWritePath(context.operationContext, path);
  return renderHtml`<div class="notice warning"><span class="grow">${message}</span>
    ${
      canRestore &&
      renderRestoreButton(
        context,
        { path, rev, baseRev: latestRevision.current ? latestRevision.rev : 0 },
        "Restore this revision",
      )
    }</div>`;
}

/** Responds 404, with actions to restore a deleted page or to create a new one. */
async function serveMissingPage(context: RequestContext, { details }: WikiError): Promise<PageView> {
  const { candidates = [] } = details as { candidates?: string[] };
  const path = parsePath(context.path);
  const lastRevision = await findLatestRevision(context, path);
  const title = lastRevision ? "This page was deleted" : "There is no such page";
  const actions = lastRevision
    ? renderRestoreActions(context, lastRevision)
    : renderCreateActions(context, path, candidates);
  const main = renderHtml`<div class="blank"><h1>${title}</h1><p class="path">${
    escapeHtmlText(path)
  }</p>${actions}</div>`;
  return { title, toolbar: renderBreadcrumbs(path), main, path, status: 404 };
}

/** Renders a notice if a page was deleted at `path`, for a URL that displays a section or a moved page instead. */
async function renderDeletedPageNotice(context: RequestContext, path: string): Promise<HtmlContent> {
  const lastRevision = await findLatestRevision(context, path);
  return lastRevision && !lastRevision.current && renderHtml`<div class="notice warning"><span class="grow">A page at
    ${escapeHtmlText(lastRevision.path)} was deleted.</span>${renderRestoreActions(context, lastRevision)}</div>`;
}

async function findLatestRevision(context: RequestContext, path: string): Promise<RevisionInfo | undefined> {
  return (await ignoreNotFoundOrPurged(performFormOperation(context, listRevisions, { path, limit: 1 })))?.revisions[0];
}

function renderRestoreActions(context: RequestContext, { path, rev }: RevisionInfo): Html {
  return renderHtml`<div class="actions">${
    canWritePath(context.operationContext, path) &&
    renderRestoreButton(context, { path, rev, baseRev: 0 }, "Restore the page")
  }
    <a class="button" href="${formatPageUrl(path, { rev })}">Read its last revision</a>
    <a class="button" href="${formatRouteUrl("history", path)}">History</a></div>`;
}

function renderCreateActions({ operationContext }: RequestContext, path: string, candidates: string[]): Html {
  const links = candidates.map((candidate, index) =>
    renderHtml`${index > 0 && ", "}<a href="${formatPageUrl(candidate)}">${escapeHtmlText(candidate)}</a>`
  );
  return renderHtml`${links.length > 0 && renderHtml`<p>Did you mean ${links}?</p>`}<div class="actions">
    ${
      canWritePath(operationContext, path) &&
      renderHtml`<a class="button primary" href="${formatRouteUrl("new", "", { path })}">Create this page</a>`
    }
    <a class="button" href="${formatRouteUrl("search", "", { q: getBaseName(path) })}">Search for it</a></div>`;
}
