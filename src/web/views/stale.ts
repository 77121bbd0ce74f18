import { canWritePath, listStalePages } from "../../operations/mod.ts";
import { renderActionLink } from "../components/navigation.ts";
import { renderArticle, renderPageBody } from "../components/page_body.ts";
import { renderMissingSectionNotice } from "../components/section_filter.ts";
import { escapeHtmlText, formatQuantity, renderHtml } from "../html.ts";
import { loadPageContent, type PageView, performFormOperation, type RequestContext } from "../request_context.ts";
import { createRedirect } from "../responses.ts";
import { formatPageUrl, formatRouteUrl } from "../urls.ts";
import { renderCitationPanel } from "./citations.ts";

/**
 * Serves one step of the review of stale pages: the page at `context.path` with its citations' diffs and commits. If that
 * page is not stale, as after a confirmation, redirects to the next one that is.
 */
export async function serveStalePage(context: RequestContext): Promise<PageView | Response> {
  const { path, query: { prefix } } = context;
  const healthUrl = formatRouteUrl("health", "", { prefix });
  const sectionNotice = await renderMissingSectionNotice(context);
  if (sectionNotice) return { title: "Stale pages", main: sectionNotice, status: 404 };
  const { paths, unchecked_count } = await performFormOperation(context, listStalePages, { prefix });
  if (!paths.length) {
    const title = unchecked_count ? "No page is known to be stale" : "No stale page is left";
    const main = renderHtml`<div class="blank"><h1>${title}</h1>${
      unchecked_count > 0 &&
      renderHtml`<p>${formatQuantity(unchecked_count, "code citation")} could not be checked.</p>`
    }<a class="button" href="${healthUrl}">Back to Health</a></div>`;
    return { title, main };
  }
  const formatStepUrl = (stalePath: string) => formatRouteUrl("stale", stalePath, { prefix });
  const index = paths.indexOf(path);
  if (index < 0) return createRedirect(formatStepUrl(paths.find((stalePath) => stalePath > path) ?? paths[0]));

  const page = await loadPageContent(context, { path });
  const renderStepLink = (stalePath: string | undefined, rel: string, label: string, shortcutKey: string) =>
    stalePath &&
    renderHtml`<a class="button" rel="${rel}" href="${
      formatStepUrl(stalePath)
    }" data-key="${shortcutKey}">${label}</a>`;
  const toolbar =
    renderHtml`<nav class="crumbs" aria-label="Breadcrumbs"><ol><li><a href="${healthUrl}">Health</a></li><li>Stale page ${
      index + 1
    } of ${paths.length}</li></ol></nav>
    <div class="actions">${
      canWritePath(context.operationContext, path) &&
      renderActionLink(formatRouteUrl("edit", path, { return: formatStepUrl(path) }), "pencil", "Edit", "e")
    }${renderStepLink(paths[index - 1], "prev", "Previous", "k")}${
      renderStepLink(paths[index + 1], "next", "Next", "j")
    }</div>`;
  const main = renderArticle(
    page,
    await renderPageBody(context, path, page.content),
    renderHtml`<a href="${formatPageUrl(path)}">${escapeHtmlText(path)}</a>`,
    await renderCitationPanel(context, page, { view: "stale", prefix }),
  );
  return { title: `${page.title} · Stale pages`, toolbar, main, path };
}
