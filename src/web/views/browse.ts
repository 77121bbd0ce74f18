import { createFileResponse } from "../../core/file_response.ts";
import { joinPath } from "../../core/mod.ts";
import {
  canWritePath,
  getFile,
  getStatus,
  getTree,
  INDEX_PAGE_NAMES,
  listFiles,
  listPages,
} from "../../operations/mod.ts";
import { renderBackgroundWarnings } from "../components/background_status.ts";
import { renderActionLink, renderBreadcrumbs, renderPagination } from "../components/navigation.ts";
import { renderNestedBody, shouldLoadRemoteImages } from "../components/page_body.ts";
import { renderPageCards, renderPanel } from "../components/panels.ts";
import { renderWelcome } from "../components/welcome.ts";
import { escapeHtmlText, formatByteSize, formatQuantity, type HtmlContent, renderHtml } from "../html.ts";
import {
  ignoreNotFoundOrPurged,
  loadPageContent,
  type PageView,
  performFormOperation,
  type RequestContext,
} from "../request_context.ts";
import { formatPageUrl, formatRouteUrl } from "../urls.ts";

const SECTION_NODES_LIMIT = 120;
const MAX_LISTED_FILES = 100;

export async function serveHome(context: RequestContext): Promise<PageView> {
  const { node, nodes, truncated } = await performFormOperation(context, getTree, { limit: 48 });
  const warnings = renderBackgroundWarnings(await performFormOperation(context, getStatus));
  if (node.pages === 0) return { title: "Welcome", main: [warnings, await renderWelcome(context)] };
  const { pages } = await performFormOperation(context, listPages, { sort: "-updated", limit: 12 });
  const main = renderHtml`<header class="heading"><h1>Home</h1><p>${formatQuantity(node.pages, "page")}</p></header>
    ${warnings}${renderPanel("Recently changed", renderPageCards(pages), "/search?sort=-updated")}
    ${renderPanel("Sections and pages", renderPageCards(nodes), truncated && "/browse")}`;
  return { title: "Home", main, isWide: true };
}

/** Lists the pages and files under `context.path`, whether or not a page exists at that path. */
export async function serveSection(context: RequestContext): Promise<PageView> {
  const { node, nodes, next_offset } = await performFormOperation(context, getTree, {
    path: context.path,
    offset: context.query.offset,
    limit: SECTION_NODES_LIMIT,
  });
  const { path } = node;
  const title = node.title || "All pages";
  const writeActions = path && canWritePath(context.operationContext, path) && [
    renderActionLink(formatRouteUrl("new", "", { parent: path }), "plus", "Child page"),
    !node.exists && renderActionLink(formatRouteUrl("new", "", { path }), "pencil", "Write its page", "e"),
    renderActionLink(formatRouteUrl("move", path), "folder-input", "Move"),
  ];
  const toolbar = renderHtml`${renderBreadcrumbs(path)}
    <div class="actions">${writeActions}${
      renderActionLink(formatRouteUrl("graph", "", { prefix: path }), "waypoints", "Graph")
    }</div>`;
  const main = renderHtml`<header class="heading"><h1>${escapeHtmlText(title)}</h1><p>${
    formatQuantity(node.pages, "page")
  }</p></header>
    ${renderPageCards(nodes)}${renderPagination(context, SECTION_NODES_LIMIT, next_offset)}
    ${path && !context.query.offset && [await renderIndexPage(context, path), await renderFilesPanel(context, path)]}`;
  return { title, toolbar, main, path, isWide: true, allowsRemoteImages: shouldLoadRemoteImages(context) };
}

/** Renders the first of the conventional index pages that exists in `section`, if any. */
async function renderIndexPage(context: RequestContext, section: string): Promise<HtmlContent> {
  for (const name of INDEX_PAGE_NAMES) {
    const page = await ignoreNotFoundOrPurged(loadPageContent(context, { path: joinPath(section, name) }));
    if (!page) continue;
    return renderHtml`<div class="prose index"><div class="embed">
      <a data-icon="file-text" href="${formatPageUrl(page.path)}">${escapeHtmlText(page.title)}</a>
      ${await renderNestedBody(context, page.path, page.content)}</div></div>`;
  }
}

async function renderFilesPanel(context: RequestContext, section: string): Promise<HtmlContent> {
  const { files, next_offset } = await performFormOperation(context, listFiles, {
    prefix: section,
    limit: MAX_LISTED_FILES,
  });
  const depth = section.split("/").length;
  const rows = files.map(({ path, size }) =>
    renderHtml`<li><a class="grow" href="${formatRouteUrl("files", path)}">${
      escapeHtmlText(path.split("/").slice(depth).join("/"))
    }</a><small>${formatByteSize(size)}</small></li>`
  );
  return rows.length > 0 &&
    renderPanel(
      next_offset ? `The first ${MAX_LISTED_FILES} files` : "Files",
      renderHtml`<ul class="rows">${rows}</ul>`,
    );
}

export async function serveStoredFile(context: RequestContext): Promise<Response> {
  return createFileResponse(
    context.request,
    await performFormOperation(context, getFile, { path: context.path, sha256: context.query.sha256 }),
  );
}
