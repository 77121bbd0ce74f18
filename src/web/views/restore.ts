import { getFoldedDiff, listRevisions, restoreRevision } from "../../operations/mod.ts";
import { renderDiffTable } from "../components/diff_table.ts";
import { renderBreadcrumbs } from "../components/navigation.ts";
import { assertWriteRole, renderAuthorField, renderErrorNotice, renderHiddenField } from "../forms.ts";
import { escapeHtmlText, type Html, renderAuthor, renderHtml, renderTimestamp } from "../html.ts";
import { loadPageContent, type PageView, performFormOperation, type RequestContext } from "../request_context.ts";
import { createRedirect, redirectWithFlashMessage } from "../responses.ts";
import { createFormHandler, renderSubmissionIdField } from "../submissions.ts";
import { formatPageUrl, formatRouteUrl } from "../urls.ts";

/** The revision `rev` to restore at `path`. `baseRev` is the displayed current revision, or 0 for a deleted page. */
export interface RestoreTarget {
  path: string;
  rev: number;
  baseRev: number;
}

/** Renders a button that restores `target`. If the author is unknown, it leads to the form that asks for a name. */
export function renderRestoreButton(context: RequestContext, target: RestoreTarget, label: string): Html {
  const { name, defaultAuthor } = context.operationContext.caller;
  const action = formatRouteUrl("restore", target.path);
  const button = renderHtml`<button data-icon="undo-2">${label}</button>`;
  return name === undefined && !defaultAuthor
    ? renderHtml`<form action="${action}">${renderHiddenField("rev", target.rev)}${button}</form>`
    : renderHtml`<form method="post" action="${action}">${renderRestoreFields(target)}${button}</form>`;
}

function renderRestoreFields({ rev, baseRev }: RestoreTarget): Html {
  return renderHtml`${renderSubmissionIdField()}${renderHiddenField("rev", rev)}${
    renderHiddenField("base_rev", baseRev)
  }`;
}

/** Serves the form that restores the revision in the `rev` query parameter, with its diff from the current text. */
export async function serveRestoreForm(context: RequestContext): Promise<PageView | Response> {
  assertWriteRole(context);
  const { path, rev, title, moved_to, moved_rev } = await loadPageContent(context, {
    path: context.path,
    rev: context.query.rev || "latest",
    max_chars: 1,
  });
  if (moved_to) return createRedirect(formatRouteUrl("restore", moved_to, { rev: moved_rev }));
  const [latest] = (await performFormOperation(context, listRevisions, { path, limit: 1 })).revisions;
  const diff = latest.current
    ? await performFormOperation(context, getFoldedDiff, { path, from: latest.rev, to: rev })
    : undefined;
  const isOutdated = context.rejection?.error.code === "revision_conflict";
  const main = renderHtml`${
    isOutdated &&
    renderErrorNotice("nothing was restored, because the page changed meanwhile; check it and restore again")
  }<header class="heading"><h1>Restore revision ${rev} of ${escapeHtmlText(title)}?</h1>
      <p>${
        latest.current
          ? renderHtml`It replaces revision ${latest.rev}, by ${renderAuthor(latest.author)} ${
            renderTimestamp(latest.created_at)
          }, which stays in the history.`
          : "The page is deleted, and this recreates it."
      }</p></header>
    <form class="fields" method="post" action="${formatRouteUrl("restore", path)}">
      ${renderRestoreFields({ path, rev, baseRev: latest.current ? latest.rev : 0 })}${renderAuthorField(context)}
      <div class="actions"><a class="button" href="${formatRouteUrl("history", path)}">Cancel</a>
        <button class="primary">Restore</button></div></form>
    ${
      diff && diff.stat.added + diff.stat.removed > 0 &&
      renderHtml`<div class="box flush">${renderDiffTable(diff.folded ?? [], "unified")}</div>`
    }`;
  const toolbar = renderBreadcrumbs(path, "Restore");
  return { title: `Restore ${title}`, toolbar, main, path, explainsRejection: isOutdated };
}

export const submitRestoreForm = createFormHandler({
  async submit(context, { rev, base_rev }) {
    const result = await performFormOperation(context, restoreRevision, { path: context.path, rev, base_rev });
    const message = result.unchanged ? "The page already has that text." : `Restored as revision ${result.rev}.`;
    const warnings = result.warnings?.map(({ message }) => message);
    return redirectWithFlashMessage(context, formatPageUrl(result.path), message, warnings);
  },
  getRetryUrl: ({ path }, { fields }) => formatRouteUrl("restore", path, { rev: fields.rev }),
});
