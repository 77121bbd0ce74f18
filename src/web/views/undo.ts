import { WikiError } from "../../core/mod.ts";
import { getRun, undoChanges } from "../../operations/mod.ts";
import { renderPanel } from "../components/panels.ts";
import { assertWriteRole, renderAuthorField, renderHiddenField, renderInputField } from "../forms.ts";
import { escapeHtmlText, formatQuantity, type Html, type HtmlContent, renderHtml } from "../html.ts";
import { type FormFields, type PageView, performFormOperation, type RequestContext } from "../request_context.ts";
import { redirectWithFlashMessage } from "../responses.ts";
import { createFormHandler, renderSubmissionIdField } from "../submissions.ts";
import { formatRouteUrl } from "../urls.ts";

const MAX_PANEL_PATHS = 200;
const EFFECT_TITLES = {
  delete: "Will be deleted",
  restore: "Will be restored",
  move: "Will be moved back",
  write: "Will be reverted",
};

/** Renders the button that leads to the preview of undoing `run`. */
export function renderRunUndoForm(run: string): Html {
  return renderHtml`<form action="/undo">${
    renderHiddenField("run", run)
  }<button data-icon="undo-2">Undo…</button></form>`;
}

/** Renders the form that leads to the preview of undoing what `author` did since a time. */
export function renderAuthorUndoForm(author: string): Html {
  const today = new Date().toISOString().slice(0, 10);
  const attributes = renderHtml`type="datetime-local" required`;
  return renderHtml`<form class="fields undo-author" action="/undo">${renderHiddenField("whose", author)}
    ${renderInputField("Undo all that they did since (UTC)", "since", `${today}T00:00`, attributes)}
    <div class="actions"><button data-icon="undo-2">Preview the undo</button></div></form>`;
}

/** Serves the report of a dry run, with a form that performs exactly that undo. */
export async function serveUndoPreview(context: RequestContext): Promise<PageView> {
  assertWriteRole(context);
  const { run, whose, since } = context.query;
  const { reverted, reasons, effects, plan } = await performFormOperation(context, undoChanges, {
    ...toUndoInput(context.query),
    dry_run: true,
  });
  const effectPanels = Object.entries(EFFECT_TITLES).map(([op, title]) =>
    renderPathsPanel(title, effects.filter((effect) => effect.op === op))
  );
  const title = run ? `Undo run ${run}?` : `Undo what ${whose} did since ${since?.replace("T", " ")} UTC?`;
  const backUrl = formatRouteUrl("review", "", run ? { run } : { author: whose });
  const actions = reverted.length > 0
    ? renderHtml`${renderAuthorField(context)}<div class="actions"><a class="button" href="${backUrl}">Cancel</a>
      <button class="primary danger">Revert ${formatQuantity(reverted.length, "path")}</button></div>`
    : renderHtml`<div class="actions"><a class="button" href="${backUrl}">Back to Review</a></div>`;
  const summary = reverted.length > 0
    ? "Nothing has changed yet. An undo writes new revisions, and keeps what others have written since."
    : run && await isRunUndone(context, run)
    ? "This run has already been undone."
    : "There is nothing that can be reversed.";
  const main = renderHtml`<header class="heading"><h1>${escapeHtmlText(title)}</h1><p>${summary}</p></header>
    ${renderPathsPanel("Will be left as they are", reasons)}${effectPanels}
    <form class="fields undo-confirm" method="post" action="/undo">
      ${renderSubmissionIdField()}${
        Object.entries({ run, whose, since, plan }).map(([name, value]) => renderHiddenField(name, value))
      }
      ${actions}
    </form>`;
  return { title, main };
}

export const submitUndoForm = createFormHandler({
  async submit(context, fields) {
    if (!fields.plan) throw new WikiError("bad_request", "the form has no plan; check this preview and confirm it");
    const { reverted, reasons } = await performFormOperation(context, undoChanges, {
      ...toUndoInput(fields),
      plan: fields.plan,
    });
    const skippedSummary = reasons.length ? `; ${reasons.length} could not be reversed` : "";
    return redirectWithFlashMessage(
      context,
      "/review",
      `Reverted ${formatQuantity(reverted.length, "path")}${skippedSummary}.`,
      reasons.map(({ path, reason }) => `${path} was left as it is: ${reason}`),
    );
  },
  getRetryUrl: (_context, { fields: { run, whose, since } }) => formatRouteUrl("undo", "", { run, whose, since }),
});

async function isRunUndone(context: RequestContext, run: string): Promise<boolean> {
  const { undoneCount, remainingCount } = await performFormOperation(context, getRun, { run, limit: 1 });
  return undoneCount > 0 && remainingCount === 0;
}

/** Converts the fields that select the changes. `since` is the value of a `datetime-local` input, in UTC. */
function toUndoInput({ run, whose, since }: FormFields): FormFields {
  return { run, author: whose, since: since && `${since}:00Z` };
}

function renderPathsPanel(title: string, entries: { path: string; from?: string; reason?: string }[]): HtmlContent {
  const rows = entries.slice(0, MAX_PANEL_PATHS).map(({ path, from, reason }) =>
    renderHtml`<li><div class="grow">${from && renderHtml`${escapeHtmlText(from)} → `}${escapeHtmlText(path)}${
      reason && renderHtml`<small class="sentence">${escapeHtmlText(reason)}</small>`
    }</div></li>`
  );
  const overflowRow = entries.length > MAX_PANEL_PATHS &&
    renderHtml`<li class="muted">and ${entries.length - MAX_PANEL_PATHS} more</li>`;
  return rows.length > 0 && renderPanel(title, renderHtml`<ul class="rows">${rows}${overflowRow}</ul>`);
}
