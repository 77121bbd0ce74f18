import {
  canWritePath,
  getBlame,
  getFoldedDiff,
  listRevisions,
  type OperationOutput,
  type RevisionInfo,
} from "../../operations/mod.ts";
import { type DiffLayout, renderDiffStat, renderDiffTable } from "../components/diff_table.ts";
import { formatUrlWithQuery, renderActionLink, renderBreadcrumbs, renderPagination } from "../components/navigation.ts";
import { renderInputField } from "../forms.ts";
import { escapeHtmlText, formatByteSize, type Html, renderAuthor, renderHtml, renderTimestamp } from "../html.ts";
import { type PageView, performFormOperation, type RequestContext } from "../request_context.ts";
import { formatPageUrl, formatRouteUrl } from "../urls.ts";
import { renderRestoreButton } from "./restore.ts";

type FoldedDiffOutput = OperationOutput<typeof getFoldedDiff>;

const REVISIONS_LIMIT = 50;

const BLAME_LINE_LIMIT = 5000;

export async function serveHistory(context: RequestContext): Promise<PageView> {
  const [latestRevision] =
    (await performFormOperation(context, listRevisions, { path: context.path, limit: 1 })).revisions;
  const { path, title, current } = latestRevision;
  const { revisions, next_offset } = await performFormOperation(context, listRevisions, {
    path,
    offset: context.query.offset,
    limit: REVISIONS_LIMIT,
  });
  const isPaginated = next_offset !== undefined || Boolean(Number(context.query.offset));
  const canCompare = revisions.length > 1;
  const baseRev = canWritePath(context.operationContext, path) ? current ? latestRevision.rev : 0 : undefined;
  const rows = revisions.map((revision, index) =>
    renderHtml`<li>${canCompare && renderCompareRadios(revision.rev, index)}${
      renderRevisionDetails(context, revision, baseRev)
    }</li>`
  );
  const compareForm = canCompare &&
    renderHtml`<form id="ui:compare" action="${
      formatRouteUrl("diff", path)
    }"><button data-icon="git-compare">Compare selected</button></form>`;
  const main = renderHtml`<header class="heading"><h1>History of ${escapeHtmlText(title)}</h1>${compareForm}</header>
    ${!current && renderHtml`<p class="notice warning">This page is deleted. Restoring a revision recreates it.</p>`}
    ${isPaginated && renderRevisionRangeForm(latestRevision)}
    <ul class="rows">${rows}</ul>${renderPagination(context, REVISIONS_LIMIT, next_offset)}`;
  const toolbar = renderHtml`${renderBreadcrumbs(path, "History")}<div class="actions">${
    current && renderActionLink(formatRouteUrl("blame", path), "users", "Blame")
  }</div>`;
  return { title: `History of ${title}`, toolbar, main, path };
}

/** Renders a form that compares any two revisions, since the radio buttons cover only one page of the list. */
function renderRevisionRangeForm({ path, rev: latestRev }: RevisionInfo): Html {
  const attributes = renderHtml`type="number" min="1" max="${latestRev}" required`;
  return renderHtml`<form class="fields revision-range" action="${formatRouteUrl("diff", path)}">
    ${renderInputField("From revision", "from", "1", attributes)}
    ${renderInputField("To revision", "to", String(latestRev), attributes)}
    <div class="actions"><button>Compare</button></div></form>`;
}

function renderCompareRadios(rev: number, index: number): Html {
  const renderRadio = (name: string, isChecked: boolean) =>
    renderHtml`<input type="radio" form="ui:compare" name="${name}" value="${rev}" aria-label="Compare ${name} revision ${rev}" title="Compare ${name}"${
      isChecked && " checked"
    }>`;
  return renderHtml`<span class="picks">${renderRadio("from", index === 1)}${renderRadio("to", index === 0)}</span>`;
}

/** Renders one row of the history. An undefined `baseRev` omits the Restore button. */
function renderRevisionDetails(
  context: RequestContext,
  { path, rev, author, comment, created_at, size, current }: RevisionInfo,
  baseRev?: number,
): Html {
  return renderHtml`<div class="grow"><a href="${formatPageUrl(path, { rev })}">Revision ${rev}</a> <bdi>${
    escapeHtmlText(comment)
  }</bdi>
      <small>${renderAuthor(author)} · ${renderTimestamp(created_at)} · ${formatByteSize(size)}</small></div>
    <div class="actions">${current && renderHtml`<span class="chip success">Current</span>`}
      ${!current && baseRev !== undefined && renderRestoreButton(context, { path, rev, baseRev }, "Restore")}
      <a class="button" href="${formatRouteUrl("diff", path, { to: rev })}">Changes</a></div>`;
}

export async function serveDiff(context: RequestContext): Promise<PageView> {
  const { query } = context;
  const layout = query.view === "unified" ? "unified" : "side";
  const input = { path: context.path, from: query.from || undefined, to: query.to };
  const { path, from, to, stat, folded = [] } = await performFormOperation(context, getFoldedDiff, input);
  const renderTab = (view: DiffLayout, name: string) =>
    renderHtml`<a href="${formatUrlWithQuery(context, { view })}" aria-current="${
      String(view === layout)
    }">${name}</a>`;
  const titleChangeNotice = "title" in from && from.title !== to.title &&
    renderHtml`<p class="notice">The title changed from “${escapeHtmlText(from.title)}” to “${
      escapeHtmlText(to.title)
    }”.</p>`;
  const main = renderHtml`<header class="heading"><h1>Changes to ${escapeHtmlText(to.title)}</h1>
      <nav class="tabs" aria-label="Layout">${renderTab("side", "Side by side")}${
        renderTab("unified", "Unified")
      }</nav></header>
    ${titleChangeNotice}
    <div class="box flush"><div class="versions">${renderRevisionHeader(from)}${renderRevisionHeader(to)}${
      renderDiffStat(stat)
    }</div>
      ${
        stat.added + stat.removed
          ? renderDiffTable(folded, layout)
          : renderHtml`<p class="blank">The texts are the same.</p>`
      }</div>`;
  const toolbar = renderHtml`${renderBreadcrumbs(path, "Changes")}<div class="actions">${
    renderActionLink(formatRouteUrl("history", path), "history", "History", "h")
  }</div>`;
  return { title: `Changes to ${to.title}`, toolbar, main, path, isWide: true };
}

function renderRevisionHeader(revision: FoldedDiffOutput["from"]): Html {
  if (!("author" in revision)) return renderHtml`<div>No page</div>`;
  const { path, rev, author, created_at, comment } = revision;
  return renderHtml`<div><a href="${formatPageUrl(path, { rev })}">Revision ${rev}</a> <bdi>${
    escapeHtmlText(comment)
  }</bdi>
    <small>${renderAuthor(author)} · ${renderTimestamp(created_at)}</small></div>`;
}

export async function serveBlame(context: RequestContext): Promise<PageView> {
  const { path, lines } = await performFormOperation(context, getBlame, { path: context.path });
  const offset = Math.max(0, Number(context.query.offset) || 0);
  const rows = lines.slice(offset, offset + BLAME_LINE_LIMIT).map(
    ({ line, text, rev, author, at: timestamp }, index, visibleLines) => {
      const isFirstOfGroup = visibleLines[index - 1]?.rev !== rev;
      const attribution = isFirstOfGroup &&
        renderHtml`<a href="${formatRouteUrl("diff", path, { to: rev })}">r${rev}</a> ${renderAuthor(author)} ${
          renderTimestamp(timestamp)
        }`;
      return renderHtml`<tr id="line:${line}"${
        isFirstOfGroup && renderHtml` class="first"`
      }><td class="origin">${attribution}</td><td class="number">${line}</td><td>${escapeHtmlText(text)}</td></tr>`;
    },
  );
  const main = renderHtml`<header class="heading"><h1>Who wrote each line</h1></header>
    <div class="box flush"><div class="scroll" tabindex="0"><table class="lines blame">
      <colgroup><col class="origin"><col class="number"><col></colgroup>${rows}</table></div></div>
    ${
      renderPagination(
        context,
        BLAME_LINE_LIMIT,
        offset + BLAME_LINE_LIMIT < lines.length ? offset + BLAME_LINE_LIMIT : undefined,
      )
    }`;
  const toolbar = renderHtml`${renderBreadcrumbs(path, "Blame")}<div class="actions">${
    renderActionLink(formatRouteUrl("history", path), "history", "History", "h")
  }</div>`;
  return { title: `Blame of ${path}`, toolbar, main, path, isWide: true };
}
