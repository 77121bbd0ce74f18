import { getFoldedDiff, getRun, listChanges, listRuns, type OperationOutput } from "../../operations/mod.ts";
import { renderDiffStat, renderDiffTable } from "../components/diff_table.ts";
import { formatUrlWithQuery } from "../components/navigation.ts";
import {
  escapeHtmlText,
  formatQuantity,
  type Html,
  type HtmlContent,
  renderAuthor,
  renderHtml,
  renderTimestamp,
} from "../html.ts";
import {
  ignoreNotFoundOrPurged,
  type PageView,
  performFormOperation,
  type RequestContext,
} from "../request_context.ts";
import { createHtmlResponse } from "../responses.ts";
import { formatPageUrl, formatRouteUrl } from "../urls.ts";
import { renderAuthorUndoForm, renderRunUndoForm } from "./undo.ts";

type RunDetails = OperationOutput<typeof getRun>;
type ReviewChange = RunDetails["changes"][number];

/** State of one request for `/review`. */
interface ReviewState {
  context: RequestContext;
  /** Sequence number of the latest change at the previous visit. Later changes are marked as new. */
  reviewedSeq: number;
  /** Remaining number of diffs to render expanded. */
  remainingDiffCount: number;
}

const CHANGES_PER_RUN = 6;
const SINGLE_RUN_CHANGES_LIMIT = 100;
/** Diffs beyond this count are fetched when the user expands them. */
const MAX_EXPANDED_DIFFS = 12;
const MAX_REVIEW_DIFF_ROWS = 60;
const CHANGE_LABELS = {
  write: "Edited",
  delete: "Deleted",
  move: "Moved",
  restore: "Restored",
  file: "File",
  log: "Logged",
};
/** The verb and the noun that describe each action in a run's summary, in display order. */
const ACTION_PHRASES: Record<keyof RunDetails["counts"], [verb: string, noun: string]> = {
  create: ["created", "page"],
  edit: ["edited", "page"],
  move: ["moved", "page"],
  relink: ["rewrote links on", "page"],
  delete: ["deleted", "page"],
  restore: ["restored", "page"],
  store_file: ["stored", "file"],
  move_file: ["moved", "file"],
  delete_file: ["removed", "file"],
  log: ["logged", "note"],
};
const MAX_LISTED_AUTHORS = 10;

export async function serveReview(context: RequestContext): Promise<PageView> {
  const { run, author, before, seen } = context.query;
  const reviewedSeq = Number(seen ?? context.cookieJar.readCookie("reviewed")) || 0;
  const state = { context, reviewedSeq, remainingDiffCount: MAX_EXPANDED_DIFFS };
  const { next: latestSeq } = await performFormOperation(context, listChanges, { newest: true, limit: 1 });
  const [runList, next] = run ? await renderSingleRun(state, run) : await renderRecentRuns(state);
  const olderLink = next !== undefined &&
    renderHtml`<nav class="pager" aria-label="Pages of this list"><a class="button" rel="next" href="${
      formatUrlWithQuery(context, { before: next, seen: reviewedSeq })
    }">Older</a></nav>`;
  const title = run ? `Run ${run}` : author ? `Changes by ${author}` : "Review";
  const isUnfiltered = !run && !author && !before;
  const unreviewedSummary = latestSeq > reviewedSeq
    ? "What is new since your last visit is marked."
    : "Nothing is new since your last visit.";
  const main = renderHtml`<header class="heading"><h1>${escapeHtmlText(title)}</h1>
      <p>${
        isUnfiltered
          ? `Recent changes, grouped by run. ${unreviewedSummary}`
          : renderHtml`<a href="/review">All recent changes</a>`
      }</p></header>
    ${
      author && context.operationContext.caller.role === "write" && renderAuthorUndoForm(author)
    }${runList}${olderLink}`;
  return {
    title,
    main,
    isWide: true,
    cookies: isUnfiltered ? [context.cookieJar.formatSetCookie("reviewed", String(latestSeq))] : [],
  };
}

/** Serves the diff of the revision in the `rev` query parameter, for a row that the user expands. */
export async function serveChangeDiff(context: RequestContext): Promise<Response> {
  const { table } = await renderRevisionDiff(context, context.path, Number(context.query.rev));
  return createHtmlResponse(context.request, table);
}

async function renderRecentRuns(state: ReviewState): Promise<[HtmlContent, next?: number]> {
  const { context } = state;
  const { runs, next } = await performFormOperation(context, listRuns, {
    before: context.query.before,
    author: context.query.author,
  });
  const boxes: HtmlContent[] = [];
  for (const run of runs) {
    const details = await performFormOperation(context, getRun, { run, limit: CHANGES_PER_RUN });
    const hasMore = details.next !== undefined;
    const showAllLink = hasMore &&
      renderHtml`<a class="rest" href="${formatRouteUrl("review", "", { run, seen: state.reviewedSeq })}">Show all ${
        formatQuantity(details.changeCount, "change")
      }</a>`;
    boxes.push(renderRunBox(state, details, [await renderChangeRows(state, details, !hasMore), showAllLink]));
  }
  return [boxes.length ? boxes : renderHtml`<p class="blank">Nothing has changed yet.</p>`, next];
}

async function renderSingleRun(state: ReviewState, run: string): Promise<[HtmlContent, next?: number]> {
  const input = { run, before: state.context.query.before, limit: SINGLE_RUN_CHANGES_LIMIT };
  const details = await performFormOperation(state.context, getRun, input);
  return [renderRunBox(state, details, await renderChangeRows(state, details, true)), details.next];
}

function renderRunBox({ context, reviewedSeq }: ReviewState, details: RunDetails, rows: HtmlContent): Html {
  const { run, authors, counts, remainingCount, changes: [{ seq, via, at: timestamp }] } = details;
  const authorLinks = authors.slice(0, MAX_LISTED_AUTHORS).map((author, index) => [
    index > 0 && ", ",
    author
      ? renderHtml`<a href="${formatRouteUrl("review", "", { author })}">${renderAuthor(author)}</a>`
      : renderAuthor(author),
  ]);
  const omittedAuthors = authors.length > MAX_LISTED_AUTHORS && ` and ${authors.length - MAX_LISTED_AUTHORS} more`;
  const summary = Object.entries(ACTION_PHRASES).flatMap(([action, [verb, noun]]) => {
    const count = counts[action as keyof typeof counts];
    return count ? `${verb} ${formatQuantity(count, noun)}` : [];
  });
  const canUndo = context.operationContext.caller.role === "write" && remainingCount > 0;
  return renderHtml`<section class="box flush run"><header>
    <div class="grow"><h2>${authorLinks}${omittedAuthors}</h2>
      <span class="chip">${via}</span>${seq > reviewedSeq && renderHtml`<span class="chip accent">New</span>`}
      <span class="muted">${renderTimestamp(timestamp)} · ${renderRunLink(run)}</span>
      <span class="summary sentence">${summary.join(", ")}</span>${renderUndoState(details)}</div>
    ${canUndo && renderRunUndoForm(run)}</header>${rows}</section>`;
}

function renderUndoState({ undoneCount, remainingCount, undo }: RunDetails): HtmlContent {
  const attribution = undo &&
    renderHtml`<span class="muted">by ${renderAuthor(undo.author)} ${renderTimestamp(undo.at)}, in ${
      renderRunLink(undo.run)
    }</span>`;
  return undoneCount > 0 &&
    renderHtml`<span class="summary"><span class="chip warning">${
      remainingCount ? "Partly undone" : "Undone"
    }</span> ${attribution}</span>`;
}

function renderRunLink(run: string): Html {
  return renderHtml`<a class="run-link" href="${formatRouteUrl("review", "", { run })}">run ${escapeHtmlText(run)}</a>`;
}

async function renderChangeRows(
  state: ReviewState,
  details: RunDetails,
  shouldExpandDiffs: boolean,
): Promise<HtmlContent> {
  const rows: HtmlContent[] = [];
  for (const change of details.changes) {
    const { op, path, rev } = change;
    if (!rev || (op !== "write" && op !== "restore")) {
      rows.push(renderHtml`<div class="change">${renderChangeSummary(change, details)}</div>`);
      continue;
    }
    const diff = shouldExpandDiffs && state.remainingDiffCount-- > 0
      ? await renderRevisionDiff(state.context, path, rev)
      : undefined;
    const lazyDiffLink = renderHtml`<a class="rest" href="${
      formatRouteUrl("diff", path, { to: rev })
    }" data-fragment="${formatRouteUrl("change", path, { rev })}">Show the changes</a>`;
    rows.push(
      renderHtml`<div class="change"><button class="quiet scripted" data-fold aria-expanded="${
        String(Boolean(diff))
      }" aria-label="Changes to ${path}"></button>
      ${renderChangeSummary(change, details)}${diff?.stat}</div><div class="change-diff"${!diff && " data-folded"}>${
        diff?.table ?? lazyDiffLink
      }</div>`,
    );
  }
  return rows;
}

/** Renders one change of `run`. Its author and undo state are included if they can differ from the rest of `run`. */
function renderChangeSummary(change: ReviewChange, run: RunDetails): Html {
  const { op, created, path, from, sha256, comment, author, titleChange, isUndone } = change;
  const notes = [
    run.authors.length > 1 && renderHtml`<small>by ${renderAuthor(author)}</small>`,
    titleChange &&
    renderHtml`<small>Title changed from “${escapeHtmlText(titleChange.from)}” to “${
      escapeHtmlText(titleChange.to)
    }”</small>`,
  ];
  const undoneBadge = isUndone && run.remainingCount > 0 && renderHtml`<span class="chip warning">Undone</span>`;
  const label = created ? "Created" : op === "file" && !sha256 ? "Removed" : CHANGE_LABELS[op];
  const href = op === "log"
    ? formatRouteUrl("log", "", { wiki: path.split("/").at(-2) })
    : op === "file"
    ? sha256 && formatRouteUrl("files", path, { sha256 })
    : formatPageUrl(path);
  return renderHtml`<span class="verb ${op}">${label}</span><span class="grow">${
    from && renderHtml`${escapeHtmlText(from)} → `
  }
    ${href ? renderHtml`<a href="${href}">${escapeHtmlText(path)}</a>` : escapeHtmlText(path)} ${
      op !== "move" && renderHtml`<bdi class="muted">${escapeHtmlText(comment)}</bdi>`
    }${notes}</span>${undoneBadge}`;
}

async function renderRevisionDiff(
  context: RequestContext,
  path: string,
  rev: number,
): Promise<{ stat?: Html; table: Html }> {
  const diff = await ignoreNotFoundOrPurged(
    performFormOperation(context, getFoldedDiff, { path, to: rev, max_rows: MAX_REVIEW_DIFF_ROWS }),
  );
  if (!diff) return { table: renderHtml`<p class="rest">This text is no longer available.</p>` };
  if (diff.stat.added + diff.stat.removed === 0) {
    return { table: renderHtml`<p class="rest muted">The text is unchanged.</p>` };
  }
  return {
    stat: renderHtml`<a href="${formatRouteUrl("diff", path, { to: rev })}" title="The whole diff">${
      renderDiffStat(diff.stat)
    }</a>`,
    table: renderDiffTable(diff.folded ?? [], "unified"),
  };
}
