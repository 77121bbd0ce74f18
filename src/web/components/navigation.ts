import { getBaseName, listAncestorPaths } from "../../core/mod.ts";
import { canWritePath } from "../../operations/mod.ts";
import { escapeHtmlText, type Html, type HtmlContent, renderHtml } from "../html.ts";
import type { RequestContext } from "../request_context.ts";
import { formatPageUrl, formatRouteUrl, type QueryParameters } from "../urls.ts";

/** Renders links to `path` and its ancestors. `viewName`, such as "History", is appended as the last item. */
export function renderBreadcrumbs(path: string, viewName?: string): Html {
  const items = (path ? listAncestorPaths(path) : []).map((ancestorPath) =>
    renderHtml`<li><a href="${formatPageUrl(ancestorPath)}">${escapeHtmlText(getBaseName(ancestorPath))}</a></li>`
  );
  return renderHtml`<nav class="crumbs" aria-label="Breadcrumbs"><ol><li><a href="/">Home</a></li>${items}${
    viewName && renderHtml`<li>${viewName}</li>`
  }</ol></nav>`;
}

export function renderActionLink(href: string, icon: string, label: string, shortcutKey?: string): Html {
  return renderHtml`<a class="button compact" href="${href}" data-icon="${icon}"${
    shortcutKey && renderHtml` data-key="${shortcutKey}"`
  }><span>${label}</span></a>`;
}

export function renderMenuItem(href: string, icon: string, label: string): Html {
  return renderHtml`<a href="${href}" data-icon="${icon}">${label}</a>`;
}

/** Renders the breadcrumbs and actions of an existing page. `extra` adds buttons and menu items. */
export function renderPageToolbar(
  { operationContext }: RequestContext,
  path: string,
  extra: { buttons?: HtmlContent; items?: HtmlContent } = {},
): Html {
  const isWritable = canWritePath(operationContext, path);
  const isReadOnly = !isWritable && operationContext.caller.role === "write";
  const writeItems = isWritable && [
    renderHtml`<hr>`,
    renderMenuItem(formatRouteUrl("new", "", { parent: path }), "plus", "Child page"),
    renderMenuItem(formatRouteUrl("move", path), "folder-input", "Move"),
    renderMenuItem(formatRouteUrl("delete", path), "trash-2", "Delete"),
  ];
  return renderHtml`${renderBreadcrumbs(path)}<div class="actions">
    ${isReadOnly && renderHtml`<span class="chip" title="A source, or a page of a read-only wiki">Read-only</span>`}
    ${extra.buttons}
    ${isWritable && renderActionLink(formatRouteUrl("edit", path), "pencil", "Edit", "e")}
    ${renderActionLink(formatRouteUrl("history", path), "history", "History", "h")}
    <details class="menu"><summary class="button" data-icon="ellipsis" aria-label="More actions"></summary><div>
      ${renderMenuItem(formatRouteUrl("source", path), "code", "Markdown source")}
      ${renderMenuItem(formatRouteUrl("blame", path), "users", "Blame")}
      ${renderMenuItem(formatRouteUrl("graph", path), "waypoints", "Graph")}
      ${extra.items}${writeItems}
    </div></details>
  </div>`;
}

/** Returns the request's URL with the query parameters in `overrides` replaced. */
export function formatUrlWithQuery({ url, path, query }: RequestContext, overrides: QueryParameters): string {
  return formatRouteUrl(url.pathname.split("/")[1], path, { ...query, ...overrides });
}

/**
 * Renders Previous and Next links for a list that is paginated by the `offset` query parameter. `limit` is the page
 * size; `nextOffset` is undefined on the last page.
 */
export function renderPagination(context: RequestContext, limit: number, nextOffset: number | undefined): HtmlContent {
  const offset = Number(context.query.offset ?? 0);
  const renderLink = (targetOffset: number, rel: string, label: string) =>
    renderHtml`<a class="button" rel="${rel}" href="${
      formatUrlWithQuery(context, { offset: targetOffset > 0 ? targetOffset : undefined })
    }">${label}</a>`;
  return (offset > 0 || nextOffset !== undefined) && renderHtml`<nav class="pager" aria-label="Pages of this list">
    ${offset > 0 && renderLink(offset - limit, "prev", "Previous")}${
      nextOffset !== undefined && renderLink(nextOffset, "next", "Next")
    }</nav>`;
}
