import { parsePath } from "../../core/mod.ts";
import { getTree, movePageIfUnchanged } from "../../operations/mod.ts";
import {
  ignoreNotFoundOrPurged,
  type PageView,
  performFormOperation,
  type RequestContext,
} from "../request_context.ts";
import { escapeHtmlText, formatQuantity, type Html, renderHtml } from "../html.ts";
import { createRedirect, redirectWithFlashMessage } from "../responses.ts";
import { assertWriteRole, renderAuthorField, renderHiddenField, renderInputField } from "../forms.ts";
import { renderBreadcrumbs } from "../components/navigation.ts";
import { createFormHandler, renderSubmissionIdField } from "../submissions.ts";
import { formatPageUrl, formatRouteUrl } from "../urls.ts";

export async function serveMoveForm(context: RequestContext): Promise<PageView | Response> {
  assertWriteRole(context);
  const tree = await ignoreNotFoundOrPurged(
    performFormOperation(context, getTree, { path: parsePath(context.path), limit: 1 }),
  );
  if (!tree) return createRedirect(formatPageUrl(context.path));
  const { path, title, rev = 0, pages: pageCount } = tree.node;
  const main = renderHtml`<header class="heading"><h1>Move ${escapeHtmlText(title)}</h1><p>${
    formatQuantity(pageCount, "page")
  } will move.</p></header>
    ${renderMoveForm(context, path, { rev, pageCount })}`;
  return { title: `Move ${title}`, toolbar: renderBreadcrumbs(path, "Move"), main, path };
}

/** Renders the form that moves `path`. The move is rejected if a value in `displayed` is no longer current. */
export function renderMoveForm(
  context: RequestContext,
  path: string,
  displayed: { rev?: number; pageCount?: number } = {},
): Html {
  const to = context.rejection?.fields.to ?? path;
  return renderHtml`<form class="stack" method="post" action="${formatRouteUrl("move", path)}">
    ${renderSubmissionIdField()}${renderHiddenField("base_rev", displayed.rev)}${
      renderHiddenField("page_count", displayed.pageCount)
    }
    ${renderInputField("New path", "to", to, renderHtml`required spellcheck="false"`)}${renderAuthorField(context)}
    <p class="muted">End the path with a slash, as in <code>docs/</code>, to keep the name. The pages below it move too.
      History follows, links are rewritten, and the old URL redirects.</p>
    <div class="actions"><button class="primary">Move</button></div>
  </form>`;
}

export const submitMoveForm = createFormHandler({
  async submit(context, { to = "", base_rev, page_count }) {
    const input = { from: parsePath(context.path), to: to.trim(), base_rev, page_count };
    const result = await performFormOperation(context, movePageIfUnchanged, input);
    const relinkSummary = result.relinked ? ` and rewrote links on ${formatQuantity(result.relinked, "page")}` : "";
    const message = `Moved ${formatQuantity(result.moved, "page")}${relinkSummary}.`;
    return redirectWithFlashMessage(context, formatPageUrl(result.to), message);
  },
  getRetryUrl: ({ path }) => formatRouteUrl("move", path),
});
