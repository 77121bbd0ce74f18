import { getPathKey, quoteValue, WikiError } from "../../core/mod.ts";
import { createPage, locatePage, type SaveResponse, updatePage } from "../../operations/mod.ts";
import type { EditorValues } from "../components/editor_form.ts";
import { findAddedMarkerLine, hasTitleMarker } from "../conflict_markers.ts";
import { restoreOriginalBytes, toTextareaValue } from "../forms.ts";
import {
  type FormFields,
  ignoreNotFoundOrPurged,
  loadPageContent,
  type PageWithContent,
  performFormOperation,
  type RequestContext,
} from "../request_context.ts";
import { redirectWithFlashMessage } from "../responses.ts";
import { createFormHandler } from "../submissions.ts";
import { formatPageUrl, formatRouteUrl, parseQueueUrl } from "../urls.ts";

export const submitNewPageForm = createFormHandler({
  async submit(context, fields) {
    const values = parseEditorValues(fields);
    // The form for a child page is prefilled with the parent path and a slash, which would resolve to the parent.
    if (values.path.endsWith("/")) {
      throw new WikiError("bad_path", `add the page's name after ${quoteValue(values.path)}`);
    }
    assertNoAddedMarkers(fields);
    const input = { ...values, allow_secret: fields.allow_secret };
    return redirectAfterSave(context, await performFormOperation(context, createPage, input));
  },
  getRetryUrl: () => "/new",
});

export const submitEditForm = createFormHandler({
  async submit(context, fields) {
    if (!/^\d+$/.test(fields.base_rev ?? "")) throw new WikiError("base_rev_required", "the form has no base_rev");
    const { title, content, comment } = parseEditorValues(fields);
    const { path, base } = await locateEditedPage(context, fields);
    if (path === undefined) {
      const message = "the page was deleted while you were editing; save again to create it with your text";
      throw new WikiError("revision_conflict", message);
    }
    if (getPathKey(path) !== getPathKey(context.path)) {
      const message = `the page has moved to ${quoteValue(path)}; save again to put your changes there`;
      throw new WikiError("revision_conflict", message, { moved_to: path });
    }
    assertNoAddedMarkers(fields, base);
    const result = await performFormOperation(context, updatePage, {
      path,
      content: await restoreOriginalBytes(content, base?.content ?? ""),
      // An unedited title is omitted, so that a new title in the front matter takes effect.
      title: title === base?.title ? undefined : title,
      comment,
      // A `base_rev` of 0 conflicts with any different text.
      base_rev: base?.rev ?? 0,
      merge: true,
      allow_secret: fields.allow_secret,
    });
    return redirectAfterSave(context, result, parseQueueUrl(fields.return));
  },
  getRetryUrl: ({ path }) => formatRouteUrl("edit", path),
});

/**
 * Finds the page that the `base_*` values of `fields` belong to. `path` is its current path, or undefined if it was
 * deleted. `base` is the base revision at that path, or undefined if its text is unavailable.
 */
export async function locateEditedPage(
  context: RequestContext,
  { base_path, base_rev, base_sha256 }: FormFields,
): Promise<{ path?: string; base?: PageWithContent }> {
  const { page } = await performFormOperation(context, locatePage, { path: base_path || context.path, rev: base_rev });
  if (!page?.rev) return { path: page?.path };
  const base = await ignoreNotFoundOrPurged(loadPageContent(context, { path: page.path, rev: page.rev }));
  return { path: page.path, base: base_sha256 && base_sha256 !== base?.sha256 ? undefined : base };
}

function parseEditorValues({ path = "", title = "", content, comment }: FormFields): EditorValues {
  if (content === undefined) throw new WikiError("bad_request", "the form has no content");
  return { path: path.trim(), title, content: toTextareaValue(content), comment };
}

/** Throws if the title or content in `fields` has a conflict marker that `base` lacks, unless `allow_markers` is set. */
function assertNoAddedMarkers({ title = "", content = "", allow_markers }: FormFields, base?: PageWithContent): void {
  if (allow_markers) return;
  const lineNumber = findAddedMarkerLine(toTextareaValue(content), toTextareaValue(base?.content ?? ""));
  const location = lineNumber ? `line ${lineNumber}` : title !== base?.title && hasTitleMarker(title) && "the title";
  if (!location) return;
  throw new WikiError("bad_request", `not saved: ${location} has an unresolved conflict; resolve it and save again`, {
    override: "allow_markers",
    line: lineNumber,
  });
}

function redirectAfterSave(
  context: RequestContext,
  { path, rev, unchanged, merged, warnings = [] }: SaveResponse,
  location = formatPageUrl(path),
): Response {
  const message = unchanged
    ? "Nothing had changed, so no revision was made."
    : `Saved as revision ${rev}${merged ? ", merged with changes that others made meanwhile" : ""}.`;
  return redirectWithFlashMessage(context, location, message, warnings.map(({ message }) => message));
}
