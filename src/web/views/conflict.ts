import { runTask } from "../../workers/mod.ts";
import type { EditorValues } from "../components/editor_form.ts";
import { formatConflictLines, formatTitleConflict } from "../conflict_markers.ts";
import { toTextareaValue } from "../forms.ts";
import { type Html, renderAuthor, renderHtml } from "../html.ts";
import type { PageWithContent } from "../request_context.ts";
import { formatPageUrl, formatRouteUrl } from "../urls.ts";

/**
 * Rebases the rejected `values` from `base` onto `current`, with markers around each conflict in the content and the
 * title. If `base` is undefined, every difference is a conflict.
 */
export async function rebaseEditorValues(
  values: EditorValues,
  base: PageWithContent | undefined,
  current: PageWithContent,
): Promise<{ values: EditorValues; explanation: Html }> {
  const segments = await runTask(
    "mergeIntoSegments",
    base && toTextareaValue(base.content),
    toTextareaValue(current.content),
    values.content,
  );
  const content = segments.flatMap((segment) =>
    typeof segment === "string" ? segment : formatConflictLines({ mine: segment.mine, theirs: segment.current })
  ).join("\n");
  const isTitleEdited = values.title !== (base?.title ?? "");
  const hasTitleConflict = isTitleEdited && current.title !== base?.title && current.title !== values.title;
  const title = hasTitleConflict
    ? formatTitleConflict({ mine: values.title, theirs: current.title })
    : isTitleEdited
    ? values.title
    : current.title;

  const disputedParts = [
    segments.some((segment) => typeof segment !== "string") && "the same lines",
    hasTitleConflict && "the title",
  ].filter(Boolean).join(" and ");
  const { path, rev, author } = current;
  const changesUrl = base ? formatRouteUrl("diff", path, { from: base.rev, to: rev }) : formatPageUrl(path, { rev });
  const explanation = renderHtml`<p class="notice warning" role="alert"><span><strong>Not saved:</strong>
    ${renderAuthor(author)} changed ${
      disputedParts || "this page"
    } while you were editing. Both versions are merged below.
    ${disputedParts ? "Resolve each conflict" : "Check the result"}, then save again.
    <a href="${changesUrl}" target="_blank">See their changes</a></span></p>`;
  return { values: { ...values, title, content }, explanation };
}
