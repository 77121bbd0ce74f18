import { quoteValue } from "../../core/mod.ts";
import { canWritePath, deletePage, getPageRelations, listDeletedPages } from "../../operations/mod.ts";
import { renderBreadcrumbs, renderPagination } from "../components/navigation.ts";
import { renderPageLinks, renderPanel } from "../components/panels.ts";
import { assertWriteRole, renderAuthorField, renderHiddenField, renderInputField } from "../forms.ts";
import { escapeHtmlText, renderAuthor, renderHtml, renderTimestamp } from "../html.ts";
import {
  ignoreNotFoundOrPurged,
  loadPageContent,
  type PageView,
  performFormOperation,
  type RequestContext,
} from "../request_context.ts";
import { createRedirect, redirectWithFlashMessage } from "../responses.ts";
import { createFormHandler, isPageEditedSince, renderSubmissionIdField } from "../submissions.ts";
import { formatPageUrl, formatRouteUrl } from "../urls.ts";
import { renderRestoreButton } from "./restore.ts";

const DELETED_PAGES_LIMIT = 100;

export async function serveDeleteForm(context: RequestContext): Promise<PageView | Response> {
  assertWriteRole(context);
  const page = await ignoreNotFoundOrPurged(loadPageContent(context, { path: context.path, max_chars: 1 }));
  if (!page) return createRedirect(formatPageUrl(context.path));
  const { path, title, rev } = page;
  const changeNotice = context.rejection && isPageEditedSince(context.rejection) &&
    renderHtml`<p class="notice danger" role="alert"><span>Not deleted: ${
      renderAuthor(page.author)
    } changed this page ${renderTimestamp(page.updated_at)}. <a href="${
      formatRouteUrl("diff", path, { from: context.rejection.fields.base_rev })
    }">See what changed</a>,
      or delete it as it is now.</span></p>`;
  const { backlinks, next_offset } = await performFormOperation(context, getPageRelations, { path });
  const main = renderHtml`${changeNotice}<header class="heading"><h1>Delete ${escapeHtmlText(title)}?</h1>
      <p>Its history stays, and so do the pages below it. You can restore it from Deleted.</p></header>
    <form class="stack" method="post" action="${formatRouteUrl("delete", path)}">
      ${renderSubmissionIdField()}${renderHiddenField("base_rev", rev)}
      ${renderInputField("Why", "comment", context.rejection?.fields.comment)}${renderAuthorField(context)}
      <div class="actions"><button class="primary danger">Delete page</button><a class="button" href="${
        formatPageUrl(path)
      }">Cancel</a></div>
    </form>
    ${
      backlinks.length > 0 &&
      renderPanel(
        "Links on these pages will break",
        renderPageLinks(backlinks),
        Boolean(next_offset) && formatRouteUrl("backlinks", path),
      )
    }`;
  return {
    title: `Delete ${title}`,
    toolbar: renderBreadcrumbs(path, "Delete"),
    main,
    path,
    explainsRejection: Boolean(changeNotice),
  };
}

export const submitDeleteForm = createFormHandler({
  async submit(context, { base_rev, comment }) {
    const { path } = await performFormOperation(context, deletePage, { path: context.path, base_rev, comment });
    return redirectWithFlashMessage(context, "/deleted", `Deleted ${quoteValue(path)}.`);
  },
  getRetryUrl: ({ path }) => formatRouteUrl("delete", path),
});

export async function serveDeletedPages(context: RequestContext): Promise<PageView> {
  const { pages, next_offset } = await performFormOperation(context, listDeletedPages, {
    offset: context.query.offset,
    limit: DELETED_PAGES_LIMIT,
  });
  const rows = pages.map(({ path, rev, author, comment, deleted_at, path_in_use }) => {
    const href = path_in_use ? formatPageUrl(path, { rev }) : formatRouteUrl("history", path);
    const action = path_in_use
      ? renderHtml`<a class="button" href="${formatRouteUrl("move", path)}">Move the other page</a>`
      : renderRestoreButton(context, { path, rev, baseRev: 0 }, "Restore");
    return renderHtml`<li><div class="grow"><a href="${href}">${escapeHtmlText(path)}</a>
      <small>${renderAuthor(author)} · ${renderTimestamp(deleted_at)}${
        comment && renderHtml` · ${escapeHtmlText(comment)}`
      }</small>${
        path_in_use && renderHtml`<small>Another page has this path. Move that page to restore this one.</small>`
      }</div>
      ${canWritePath(context.operationContext, path) && action}</li>`;
  });
  const main =
    renderHtml`<header class="heading"><h1>Deleted pages</h1><p>Each keeps its history and can be restored.</p></header>
    ${rows.length ? renderHtml`<ul class="rows">${rows}</ul>` : renderHtml`<p class="blank">No page is deleted.</p>`}
    ${renderPagination(context, DELETED_PAGES_LIMIT, next_offset)}`;
  return { title: "Deleted pages", main };
}
