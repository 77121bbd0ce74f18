import { computeSha256, WikiError } from "../../core/mod.ts";
import {
  canWritePath,
  type CitationStatus,
  editPage,
  hasUnknownLineRange,
  isStaleCitation,
} from "../../operations/mod.ts";
import { parsePatchRows, renderDiffTable } from "../components/diff_table.ts";
import { renderAuthorField, renderHiddenField } from "../forms.ts";
import { escapeHtmlText, formatQuantity, type Html, type HtmlContent, renderHtml } from "../html.ts";
import {
  loadPageContent,
  type PageWithContent,
  performFormOperation,
  type RequestContext,
} from "../request_context.ts";
import { redirectWithFlashMessage } from "../responses.ts";
import { createFormHandler, renderSubmissionIdField } from "../submissions.ts";
import { formatPageUrl, formatRouteUrl, formatWhyUrl } from "../urls.ts";

/** CSS class and label of each citation state, in display order. */
const CITATION_BADGES = {
  changed: ["warning", "Changed"],
  missing: ["danger", "Missing"],
  moved: ["note", "Moved"],
  unchecked: ["", "Unchecked"],
  fresh: ["success", "Fresh"],
  applies: ["", "Applies"],
};
const CITATION_STATE_ORDER = Object.keys(CITATION_BADGES);
/** Citations beyond this count are collapsed, unless they are stale. */
const MAX_EXPANDED_CITATIONS = 5;
const MAX_EXPANDED_CITATION_DIFFS = 3;

/**
 * Renders the page's citations with their states and diffs. If the caller can edit the page, the result is a form with
 * Confirm and Remove buttons. With `returnQuery`, that form returns to the review of stale pages.
 */
export async function renderCitationPanel(
  context: RequestContext,
  { path, rev, code: citations }: PageWithContent,
  returnQuery?: { view: "stale"; prefix?: string },
): Promise<HtmlContent> {
  if (!citations) return;
  const isWritable = canWritePath(context.operationContext, path);
  const sortedCitations = citations.toSorted((a, b) =>
    CITATION_STATE_ORDER.indexOf(a.state) - CITATION_STATE_ORDER.indexOf(b.state)
  );
  const rows = await Array.fromAsync(
    sortedCitations,
    (citation, index) =>
      renderCitationRow(citation, isWritable, Boolean(returnQuery) || index < MAX_EXPANDED_CITATION_DIFFS),
  );
  const staleCount = citations.filter(isStaleCitation).length;
  const collapsedRows = rows.splice(Math.max(staleCount, MAX_EXPANDED_CITATIONS));
  const confirmAllButton = isWritable && citations.filter(hasDrifted).length > 1 &&
    renderHtml`<button>Confirm all</button>`;
  const authorField = isWritable && citations.some(renderCitationButton) && renderAuthorField(context, "inline");
  const boxContent = renderHtml`<header><span class="grow" data-icon="${staleCount ? "triangle-alert" : "code"}">${
    staleCount ? "This page may be out of date: code that it cites has changed." : "Cited code"
  }</span>${authorField}${confirmAllButton}</header>
    ${rows}${
      collapsedRows.length > 0 &&
      renderHtml`<details class="fold"><summary>${
        formatQuantity(collapsedRows.length, "more citation")
      }</summary>${collapsedRows}</details>`
    }`;
  const box = renderHtml`<section class="citations ${
    staleCount > 0 && "warning"
  }" aria-label="Cited code">${boxContent}</section>`;
  return isWritable
    ? renderHtml`<form method="post" action="${
      formatRouteUrl("cite", path, returnQuery)
    }">${renderSubmissionIdField()}${renderHiddenField("base_rev", rev)}${
      renderHiddenField("shown", hashCitationStatuses(citations))
    }${box}</form>`
    : box;
}

/** Returns whether the cited code was located but has changed or moved since it was pinned. */
function hasDrifted(citation: CitationStatus): boolean {
  return citation.state === "moved" || citation.state === "changed" && !hasUnknownLineRange(citation);
}

/**
 * Hashes the displayed citation statuses. The form submits the hash, so that a confirmation is rejected if the code
 * changed after the page was loaded.
 */
function hashCitationStatuses(citations: CitationStatus[]): string {
  return computeSha256(JSON.stringify(citations));
}

async function renderCitationRow(
  citation: CitationStatus,
  isWritable: boolean,
  isDiffExpanded: boolean,
): Promise<Html> {
  const { anchor, state, moved_to, reason, diff } = citation;
  const otherOrigin = citation.repo ? "Other repository" : citation.from_branch && "Other branch";
  const [badgeClass, label] = otherOrigin ? ["", otherOrigin] : CITATION_BADGES[state];
  const explanation =
    (hasUnknownLineRange(citation) ? `${reason}; remove this citation and cite the new anchor` : reason) ??
      (state === "unchecked"
        ? "the server has no checkout; start it in one, or with -repo"
        : state === "changed" && !diff && "there is no diff, since git does not have the code as it was cited");
  const hasHistory = state === "fresh" || state === "moved" || state === "changed" && !hasUnknownLineRange(citation);
  return renderHtml`<div class="citation"><div><span class="chip ${badgeClass}">${label}</span>
      <div class="grow"><code>${escapeHtmlText(anchor)}</code>${
        moved_to && renderHtml` → <code>${escapeHtmlText(moved_to)}</code>`
      }
        ${hasHistory && renderHtml`<a class="why-link" href="${formatWhyUrl(moved_to ?? anchor)}">History</a>`}${
          explanation && renderHtml`<small class="sentence">${escapeHtmlText(explanation)}</small>`
        }${renderCauses(citation)}</div>
      ${isWritable && !otherOrigin && renderCitationButton(citation)}</div>${
        diff && await renderCitationDiff(diff, isDiffExpanded)
      }</div>`;
}

function renderCauses({ commits = [], uncommitted }: CitationStatus): HtmlContent {
  return [
    uncommitted && renderHtml`<small>Uncommitted changes</small>`,
    commits.map(({ sha, subject }) =>
      renderHtml`<small><code title="${sha}">${sha.slice(0, 10)}</code> <a href="${
        formatRouteUrl("search", "", { id: sha })
      }">${escapeHtmlText(subject || "Commit")}</a></small>`
    ),
  ];
}

function renderCitationButton(citation: CitationStatus): HtmlContent {
  const renderButton = (name: string, label: string, title: string) =>
    renderHtml`<button name="${name}" value="${citation.anchor}" title="${title}">${label}</button>`;
  if (citation.state === "missing" || hasUnknownLineRange(citation)) {
    return renderButton("drop", "Remove", "Remove this citation");
  }
  // `reason` is set only if the server has a checkout, which pinning requires.
  return (hasDrifted(citation) || citation.reason !== undefined) &&
    renderButton("confirm", "Confirm", "The page is right about this code as it is now");
}

async function renderCitationDiff(diff: string, isOpen: boolean): Promise<Html> {
  const tables = (await parsePatchRows(diff)).map((rows) => renderDiffTable(rows, "unified"));
  return renderHtml`<details class="fold"${isOpen && " open"}><summary>What changed in the code</summary>${tables}${
    diff.endsWith("…\n") && renderHtml`<small>The diff is truncated here. Read the rest in your checkout.</small>`
  }</details>`;
}

/**
 * Removes the citation in the `drop` field, or re-pins the citation in the `confirm` field. With neither field, re-pins
 * every citation that has changed or moved.
 */
export const submitCitationsForm = createFormHandler({
  async submit(context, { base_rev, shown: displayedHash, confirm, drop }) {
    const { path, code: citations = [] } = await loadPageContent(context, { path: context.path, max_chars: 1 });
    if (displayedHash !== hashCitationStatuses(citations)) {
      throw new WikiError(
        "revision_conflict",
        "the citations or their code changed after the page was loaded, so nothing was saved; review them again below",
      );
    }
    if (drop) {
      const comment = `drop the citation of ${drop}`;
      await performFormOperation(context, editPage, { path, base_rev, uncite: [drop], comment });
      return redirectWithFlashMessage(context, formatReturnUrl(context), `Removed the citation of ${drop}.`);
    }
    const anchors = citations.filter((citation) => confirm ? citation.anchor === confirm : hasDrifted(citation))
      .map(({ anchor, moved_to }) => moved_to ?? anchor);
    if (!anchors.length) throw new WikiError("not_found", "the page has no such citation to confirm");
    const description = anchors.length === 1 ? anchors[0] : formatQuantity(anchors.length, "citation");
    const comment = `confirm against ${description}`;
    await performFormOperation(context, editPage, { path, base_rev, code: anchors, comment });
    return redirectWithFlashMessage(context, formatReturnUrl(context), `Confirmed ${path} against ${description}.`);
  },
  getRetryUrl: formatReturnUrl,
});

function formatReturnUrl({ path, query: { view, prefix } }: RequestContext): string {
  return view === "stale" ? formatRouteUrl("stale", path, { prefix }) : formatPageUrl(path);
}
