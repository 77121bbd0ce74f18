import { renderAuthorField, renderHiddenField, renderInputField } from "../forms.ts";
import { type Html, renderHtml } from "../html.ts";
import type { RequestContext } from "../request_context.ts";
import { renderSubmissionIdField } from "../submissions.ts";
import { formatRouteUrl } from "../urls.ts";
import { type DraftTarget, renderDraftAttributes } from "../views/drafts.ts";

/** The values that the user can edit. */
export interface EditorValues {
  path: string;
  title: string;
  content: string;
  comment?: string;
}

/** The revision that the values derive from. Its address remains valid after a move. */
export interface EditorBase {
  path?: string;
  rev?: string | number;
  /** Detects an address from a store that has since been rebuilt, where it may denote another text. */
  sha256?: string;
}

interface EditorFormOptions {
  values: EditorValues;
  /** Undefined for a new page. */
  base?: EditorBase;
  draftTarget: DraftTarget;
  cancelUrl: string;
  /** The URL to open after a save, instead of the page. */
  returnUrl?: string;
}

/** The checkboxes that override a check. Each is displayed after its check has rejected a save. */
const OVERRIDE_LABELS = {
  allow_secret: "It is not a real credential; save it",
  allow_markers: "The conflict markers are part of the text; save them",
};

export function renderEditorForm(
  context: RequestContext,
  { values: { path, title, content, comment }, base, draftTarget, cancelUrl, returnUrl }: EditorFormOptions,
): Html {
  const pathFields = base
    ? [
      renderHiddenField("path", path),
      renderHiddenField("base_path", base.path ?? path),
      renderHiddenField("base_rev", base.rev ?? 0),
      renderHiddenField("base_sha256", base.sha256 ?? ""),
    ]
    : renderInputField(
      "Path",
      "path",
      path,
      renderHtml`required placeholder="decisions/invoice-queue" spellcheck="false" autofocus`,
    );
  const mergeButton = !base && context.rejection?.error.code === "already_exists" &&
    renderHtml`<button formaction="${
      formatRouteUrl("edit", path)
    }" name="base_rev" value="0">Merge into that page</button>`;
  // The HTML parser discards a newline directly after `<textarea>`. The template supplies one, so that a leading
  // newline in `content` is preserved.
  return renderHtml`<form class="editor" method="post" action="${base ? formatRouteUrl("edit", path) : "/new"}"
      data-line="${context.query.line}" ${renderDraftAttributes(context, draftTarget)}>
    ${renderSubmissionIdField()}${renderHiddenField("return", returnUrl)}
    <div class="fields">${pathFields}${
      renderInputField("Title", "title", title, renderHtml`placeholder="From the path, if left empty"`)
    }</div>
    <div class="box flush panes">
      <div class="tools scripted">
        <label class="button quiet" data-icon="paperclip">Attach<input class="unseen" type="file" multiple></label>
        <button type="button" class="quiet" data-icon="search" data-find>Find</button>
        <span class="muted grow">Type <kbd>[[</kbd> to link a page. Paste or drop files.</span>
        <button type="button" class="quiet" data-icon="eye" aria-pressed="false">Preview</button>
      </div>
      <textarea name="content" aria-label="Markdown">\n${content}</textarea>
      <div class="preview scripted" role="region" aria-label="Preview" tabindex="0"></div>
    </div>
    ${renderOverrideCheckboxes(context)}
    <div class="fields">
      ${renderInputField("What changed, and why", "comment", comment)}${renderAuthorField(context)}
      <div class="actions">
        <a class="button" href="${cancelUrl}">Cancel</a><button class="primary">Save</button>${mergeButton}
      </div>
    </div>
  </form>`;
}

/** Renders the override of the check that rejected the save, and those that the user had already selected. */
function renderOverrideCheckboxes({ rejection }: RequestContext): Html[] {
  if (!rejection) return [];
  const { fields, error } = rejection;
  const offeredName = error.code === "secret_detected" ? "allow_secret" : error.details.override;
  // A merge may add markers that the user has not seen, so `allow_markers` is not preserved after a conflict.
  const isSelected = (name: string) => Boolean(fields[name]) && error.code !== "revision_conflict";
  return Object.entries(OVERRIDE_LABELS).filter(([name]) => name === offeredName || isSelected(name)).map((
    [name, label],
  ) =>
    renderHtml`<label class="check"><input type="checkbox" name="${name}" value="true"${
      isSelected(name) && " checked"
    }> ${label}</label>`
  );
}
