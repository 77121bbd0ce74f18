import { WikiError } from "../../core/mod.ts";
import { getPageCommitState } from "../../operations/mod.ts";
import { escapeHtmlText, type HtmlContent, renderHtml } from "../html.ts";
import { type PageWithContent, performFormOperation, type RequestContext } from "../request_context.ts";

/** CSS class and label of each commit state. */
const COMMIT_STATE_BADGES = {
  committed: ["success", "Committed"],
  modified: ["warning", "Uncommitted changes"],
  new: ["warning", "Not committed"],
  ignored: ["danger", "Ignored by git"],
};

/**
 * Renders a line for the byline with the file, branch and commit state of the page at `path`. Renders nothing outside
 * repository mode. A git failure is displayed instead of the state, so that the page remains readable.
 */
export async function renderCommitState(context: RequestContext, path: string): Promise<HtmlContent> {
  try {
    const { state, file, branch, commit } = await performFormOperation(context, getPageCommitState, { path });
    if (!state || !file) return;
    const [badgeClass, label] = COMMIT_STATE_BADGES[state];
    const commitLabel = commit &&
      renderHtml` · <code title="${commit.subject}">${commit.sha.slice(0, 10)}</code>`;
    return renderHtml`<br><span class="chip ${badgeClass}">${label}</span> <code>${escapeHtmlText(file)}</code> on ${
      branch ? renderHtml`<code>${escapeHtmlText(branch)}</code>` : "a detached HEAD"
    }${commitLabel}`;
  } catch (error) {
    if (!(error instanceof WikiError)) throw error;
    return renderHtml`<br><span class="chip">Commit state not checked</span> ${escapeHtmlText(error.message)}`;
  }
}

/** Renders a notice if the page was written at a commit that the server's checkout does not have. */
export function renderBranchNotice({ from_branch }: PageWithContent): HtmlContent {
  return from_branch && renderHtml`<div class="notice warning"><span class="grow">This page was written on the branch
    <code>${escapeHtmlText(from_branch)}</code>, at a commit that is not in this checkout's history.</span></div>`;
}
