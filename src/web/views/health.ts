import { deriveTitleFromPath, quoteValue } from "../../core/mod.ts";
import {
  addPageLink,
  canWritePath,
  correctLink,
  getHealthReport,
  getStatus,
  type HealthFinding,
  type HealthReport,
  lintWiki,
} from "../../operations/mod.ts";
import { renderBackgroundPanels } from "../components/background_status.ts";
import { formatUrlWithQuery, renderPagination } from "../components/navigation.ts";
import { renderPanel } from "../components/panels.ts";
import { renderMissingSectionNotice, renderSectionField } from "../components/section_filter.ts";
import { renderAuthorField, renderHiddenField } from "../forms.ts";
import { escapeHtmlText, formatQuantity, type Html, type HtmlContent, renderHtml } from "../html.ts";
import { type FormFields, type PageView, performFormOperation, type RequestContext } from "../request_context.ts";
import { redirectWithFlashMessage } from "../responses.ts";
import { createFormHandler, renderSubmissionIdField } from "../submissions.ts";
import { formatPageUrl, formatQueryString, formatRouteUrl, formatWhyUrl, type QueryParameters } from "../urls.ts";

type UncheckedGroup = NonNullable<HealthReport["unchecked"]>[number];

const FINDINGS_LIMIT = 50;
/** Labels of the finding kinds whose identifiers are unsuitable for display. */
const KIND_LABELS: Record<string, string> = {
  code_changed: "Changed code",
  code_missing: "Missing code",
  source_missing: "Missing source",
  source_drift: "Changed source",
  bad_metadata: "Bad front matter",
  unindexed: "Not in the index",
};
/** CSS class of each finding kind that indicates a stale page. */
const STALE_KIND_CLASSES: Record<string, string> = {
  code_changed: "warning",
  code_missing: "danger",
  source_drift: "warning",
};

export async function serveHealthReport(context: RequestContext): Promise<PageView> {
  const { prefix, offset } = context.query;
  const kind = context.query.kind || undefined;
  const renderHeading = async (
    summary?: string,
  ) => renderHtml`<header class="heading"><h1>Health</h1>${summary && renderHtml`<p>${summary}</p>`}
      <form class="fields" action="/health">${await renderSectionField(context)}${
        renderHiddenField("kind", kind)
      }<button>Check</button></form></header>`;
  // The prefix of `undocumented` is a directory of the checkout.
  const sectionNotice = kind !== "undocumented" && await renderMissingSectionNotice(context);
  if (sectionNotice) {
    return { title: "Health", main: [await renderHeading(), sectionNotice], isWide: true, status: 404 };
  }
  const report = await performFormOperation(context, getHealthReport, { prefix, kind, offset, limit: FINDINGS_LIMIT });
  const { counts, clean, unchecked = [] } = kind && kind !== "undocumented"
    ? await performFormOperation(context, lintWiki, { prefix, limit: 1 })
    : report;
  const findingCount = Object.values(counts).reduce((sum, count) => sum + count, 0);
  const renderTile = (tileKind: string | undefined, label: string, count: number) =>
    renderHtml`<a class="${tileKind && STALE_KIND_CLASSES[tileKind]}" href="${
      formatUrlWithQuery(context, { kind: tileKind, offset: undefined })
    }" aria-current="${String(tileKind === kind)}"><strong>${count}</strong>${label}</a>`;
  const tiles = Object.entries(counts).map(([tileKind, count]) => renderTile(tileKind, getKindLabel(tileKind), count));
  const main = [
    await renderHeading(`${formatQuantity(findingCount, "finding")}.`),
    renderBackgroundPanels(await performFormOperation(context, getStatus)),
    unchecked.map(renderUncheckedNotice),
    clean ? renderHtml`<p class="blank">All is well: no stale page, broken link or orphan was found.</p>` : [
      renderHtml`<nav class="tiles" aria-label="Kinds of finding">${
        renderTile(undefined, "All", findingCount)
      }${tiles}</nav>`,
      renderFindingPanels(context, report.issues),
      renderPagination(context, FINDINGS_LIMIT, report.next_offset),
    ],
  ];
  return { title: "Health", main, isWide: true };
}

/** Applies the `fix` field, a query string with either the `replacement` of a link or a page `to` which to add one. */
export const submitLinkFixForm = createFormHandler({
  async submit(context, { fix }) {
    const { base_rev, target, anchor, replacement, to, row }: FormFields = Object.fromEntries(new URLSearchParams(fix));
    const input = { path: context.path, base_rev };
    const { path } = to === undefined
      ? await performFormOperation(context, correctLink, { ...input, target, anchor, replacement })
      : await performFormOperation(context, addPageLink, { ...input, to });
    const message = to === undefined
      ? `${quoteValue(path)} now links to ${quoteValue(anchor ? `${target ?? ""}#${replacement}` : replacement!)}.`
      : `Added a link to ${quoteValue(to)} on ${quoteValue(path)}.`;
    // The next finding now has the index `row`, so the fragment restores the scroll position.
    const fragment = Number(row) > 0 ? `#ui:finding${Number(row)}` : "";
    return redirectWithFlashMessage(context, formatReportUrl(context.query) + fragment, message);
  },
  getRetryUrl: ({ query }) => formatReportUrl(query),
});

function formatReportUrl({ prefix, kind, offset }: FormFields): string {
  return formatRouteUrl("health", "", { prefix, kind, offset });
}

function renderUncheckedNotice({ reason, count: citationCount, examples: [{ path }] }: UncheckedGroup): HtmlContent {
  return renderHtml`<p class="notice"><span>${formatQuantity(citationCount, "code citation")} could not be checked: ${
    escapeHtmlText(reason)
  }.
    One is on <a href="${formatPageUrl(path)}">${escapeHtmlText(path)}</a>.</span></p>`;
}

function renderFindingPanels(context: RequestContext, findings: HealthFinding[]): HtmlContent {
  if (!findings.length) return renderHtml`<p class="blank">No finding is left in this list.</p>`;
  const { stale = [], other = [] } = Object.groupBy(
    findings,
    ({ kind }) => STALE_KIND_CLASSES[kind] ? "stale" : "other",
  );
  const renderList = (title: string, group: HealthFinding[], firstIndex: number) =>
    group.length > 0 && renderPanel(
      title,
      renderHtml`<ul class="rows findings">${
        group.map((finding, index) => renderFindingRow(context, finding, firstIndex + index))
      }</ul>`,
    );
  const panels = [renderList("Stale pages", stale, 0), renderList("Findings", other, stale.length)];
  const hasFixes = context.operationContext.caller.role === "write" &&
    findings.some(({ link, link_sources }) => link?.replacements.length || link_sources?.length);
  if (!hasFixes) return panels;
  const authorField = renderAuthorField(context, "inline");
  return renderHtml`<form class="stack" method="post">${renderSubmissionIdField()}${
    authorField && renderHtml`<p>Record fixes as ${authorField}</p>`
  }${panels}</form>`;
}

function renderFindingRow(context: RequestContext, finding: HealthFinding, rowIndex: number): Html {
  const { kind, path, message, rev, line, anchor } = finding;
  const href = kind === "undocumented" ? formatWhyUrl(anchor!) : rev && formatPageUrl(path);
  const isWritable = rev !== undefined && canWritePath(context.operationContext, path);
  const reviewLink = kind.startsWith("code_") &&
    renderHtml`<a class="button" href="${
      formatRouteUrl("stale", path, { prefix: context.query.prefix })
    }">Review changes</a>`;
  const editLink = isWritable &&
    renderHtml`<a class="button" data-icon="pencil" href="${
      formatRouteUrl("edit", path, { line, return: formatReportUrl(context.query) })
    }">${line ? `Edit line ${line}` : "Edit"}</a>`;
  return renderHtml`<li id="ui:finding${rowIndex}"><div class="grow">${
    href ? renderHtml`<a href="${href}">${escapeHtmlText(path)}</a>` : escapeHtmlText(path)
  }
      <span class="chip ${STALE_KIND_CLASSES[kind]}">${getKindLabel(kind)}</span>
      <small>${escapeHtmlText(message)}</small></div>
    <div class="actions">${reviewLink}${editLink}</div>
    <div class="fixes">${renderFixButtons(context, finding, rowIndex, isWritable)}</div></li>`;
}

/** Renders one button for each suggested replacement of a link, and for each page that could link to the finding's page. */
function renderFixButtons(
  { query: { prefix, kind, offset } }: RequestContext,
  { path, rev, link, link_sources = [] }: HealthFinding,
  rowIndex: number,
  isWritable: boolean,
): HtmlContent {
  const renderButton = (editedPath: string, fix: QueryParameters, label: string) =>
    renderHtml`<button formaction="${formatRouteUrl("fix", editedPath, { prefix, kind, offset })}" name="fix" value="${
      formatQueryString({ ...fix, row: rowIndex })
    }" data-icon="link"><span>${escapeHtmlText(label)}</span></button>`;
  const { target, anchor, replacements = [] } = isWritable && link || {};
  return [
    replacements.map((replacement) =>
      renderButton(path, { base_rev: rev, target, anchor, replacement }, `Link to ${anchor ? "#" : ""}${replacement}`)
    ),
    link_sources.map((source) =>
      renderButton(source.path, { base_rev: source.rev, to: path }, `Link from ${source.path}`)
    ),
  ];
}

function getKindLabel(kind: string): string {
  return KIND_LABELS[kind] ?? deriveTitleFromPath(kind);
}
