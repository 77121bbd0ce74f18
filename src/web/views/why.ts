import { WikiError } from "../../core/mod.ts";
import { explainCode, isStaleCitation, readCodeLines, type WhyResponse } from "../../operations/mod.ts";
import { renderBreadcrumbs, renderPagination } from "../components/navigation.ts";
import { renderPanel } from "../components/panels.ts";
import {
  escapeHtmlText,
  formatQuantity,
  type Html,
  type HtmlContent,
  renderAuthor,
  renderHtml,
  renderTimestamp,
} from "../html.ts";
import { type PageView, performFormOperation, type RequestContext } from "../request_context.ts";
import { formatPageUrl, formatWhyUrl } from "../urls.ts";

const COMMIT_LIMIT = 30;
const MAX_CODE_LINES = 2000;
const MAX_LINE_CHARS = 500;
const MAX_EXCERPT_CHARS = 300;
/** Further pages are collapsed, so that the history below them starts on the first screen. */
const MAX_EXPANDED_PAGES = 2;
const CHANGE_BADGES = {
  introduced: ["success", "Introduced"],
  modified: ["", "Modified"],
  renamed: ["note", "Renamed"],
  moved: ["note", "Moved"],
};

/** Shows the code at the `anchor` query parameter beside its pages and its commits. */
export async function serveWhy(context: RequestContext): Promise<PageView> {
  const { anchor = "", offset } = context.query;
  const view = { title: anchor ? `Why ${anchor}` : "Why", toolbar: renderBreadcrumbs("", "Why"), isWide: true };
  if (!anchor.trim()) {
    const hint = renderHtml`<p class="blank">Enter a file, <code>FILE:LINE</code> or <code>FILE#Symbol</code>.</p>`;
    return { ...view, main: [renderHeading(""), hint] };
  }
  let result: WhyResponse;
  try {
    result = await performFormOperation(context, explainCode, { anchor, offset, limit: COMMIT_LIMIT });
  } catch (error) {
    if (!(error instanceof WikiError && (error.code === "not_found" || error.code === "ambiguous"))) throw error;
    return {
      ...view,
      main: [renderHeading(anchor), renderAnchorError(error)],
      status: error.code === "not_found" ? 404 : 409,
    };
  }
  const { path, lines } = await performFormOperation(context, readCodeLines, { anchor: result.anchor });
  const main = renderHtml`${renderHeading(result.anchor)}<div class="why">${
    lines.length > 0 && renderCode(path, lines, result.lines)
  }<div>${renderPanel("Pages", renderPages(result))}${
    renderPanel("History", [renderCommits(result), renderPagination(context, COMMIT_LIMIT, result.next_offset)])
  }</div></div>`;
  return { ...view, main };
}

function renderHeading(anchor: string): Html {
  return renderHtml`<header class="heading"><h1>Why this code is as it is</h1></header>
    <form class="why-form" action="/why"><input name="anchor" value="${anchor}" aria-label="File, line or symbol"
      placeholder="src/pool.ts#Pool.acquire" spellcheck="false" required><button>Explain</button></form>`;
}

function renderAnchorError({ message, details }: WikiError): HtmlContent {
  const rows = (details.candidates as string[] | undefined ?? []).map((candidate) =>
    renderHtml`<li><a href="${formatWhyUrl(candidate)}"><code>${escapeHtmlText(candidate)}</code></a></li>`
  );
  return [
    renderHtml`<p class="notice warning"><span class="sentence">${escapeHtmlText(message)}</span></p>`,
    rows.length > 0 && renderPanel("Did you mean", renderHtml`<ul class="rows">${rows}</ul>`),
  ];
}

/** Renders the explained lines. Each line number links to the history of the innermost symbol there. */
function renderCode(path: string, lines: string[], ranges: WhyResponse["lines"]): Html {
  const lineNumbers = (ranges ?? [[1, lines.length]]).flatMap(([first, last]) =>
    Array.from({ length: last - first + 1 }, (_, index) => first + index)
  );
  const rows = lineNumbers.slice(0, MAX_CODE_LINES).map((line, index) => {
    const text = lines[line - 1] ?? "";
    return renderHtml`<tr${
      lineNumbers[index - 1] < line - 1 && renderHtml` class="first"`
    }><td class="number"><a href="${formatWhyUrl(`${path}:${line}`)}">${line}</a></td><td>${
      escapeHtmlText(text.length > MAX_LINE_CHARS ? `${text.slice(0, MAX_LINE_CHARS).toWellFormed()}…` : text)
    }</td></tr>`;
  });
  const omittedCount = lineNumbers.length - rows.length;
  const table = renderHtml`<div class="box flush"><div class="scroll" tabindex="0"><table class="lines">
    <colgroup><col class="number"><col></colgroup>${rows}${
      omittedCount > 0 &&
      renderHtml`<tr class="gap"><td colspan="2">${formatQuantity(omittedCount, "more line")}</td></tr>`
    }</table></div></div>`;
  return renderPanel("Code", table, !!ranges && formatWhyUrl(path));
}

function renderPages({ pages, omitted, pages_incomplete }: WhyResponse): HtmlContent {
  const rows = pages.map(({ path, title, excerpt, code, superseded }) =>
    renderHtml`<li><div class="grow"><a href="${formatPageUrl(path)}">${escapeHtmlText(title)}</a><small>${
      escapeHtmlText(
        excerpt.length > MAX_EXCERPT_CHARS ? `${excerpt.slice(0, MAX_EXCERPT_CHARS).toWellFormed()}…` : excerpt,
      )
    }</small></div>${superseded && renderHtml`<span class="chip">Superseded</span>`}${
      code.some(isStaleCitation) && renderHtml`<span class="chip warning">May be out of date</span>`
    }</li>`
  );
  const collapsedRows = rows.length > MAX_EXPANDED_PAGES + 1 ? rows.splice(MAX_EXPANDED_PAGES) : [];
  return [
    rows.length
      ? renderHtml`<ul class="rows">${rows}</ul>`
      : renderHtml`<p class="why-note">No page applies to this code.</p>`,
    collapsedRows.length > 0 &&
    renderHtml`<details class="fold"><summary>${
      formatQuantity(collapsedRows.length, "more page")
    }</summary><ul class="rows">${collapsedRows}</ul></details>`,
    !!omitted && renderHtml`<p class="why-note">${formatQuantity(omitted, "more page")} not shown.</p>`,
    renderWarning(pages_incomplete),
  ];
}

function renderCommits({ commits, uncommitted, commits_incomplete }: WhyResponse): HtmlContent {
  const renderBadge = (change: keyof typeof CHANGE_BADGES) =>
    renderHtml`<span class="chip ${CHANGE_BADGES[change][0]}">${CHANGE_BADGES[change][1]}</span>`;
  const rows = commits.map((
    { sha, at, author, subject, body, change, from },
  ) => renderHtml`<li><div class="grow"><strong><bdi>${escapeHtmlText(subject)}</bdi></strong>
      <small><code title="${sha}">${sha.slice(0, 10)}</code> · ${renderAuthor(author)} · ${
        renderTimestamp(at)
      }</small>${from && renderHtml`<small>Was <code>${escapeHtmlText(from)}</code></small>`}</div>${
        renderBadge(change)
      }${body && renderHtml`<p class="message">${escapeHtmlText(body)}</p>`}</li>`
  );
  if (uncommitted) {
    rows.unshift(renderHtml`<li><div class="grow">Uncommitted changes</div>${renderBadge(uncommitted)}</li>`);
  }
  return [rows.length > 0 && renderHtml`<ol class="rows">${rows}</ol>`, renderWarning(commits_incomplete)];
}

function renderWarning(reason: string | undefined): HtmlContent {
  return reason && renderHtml`<p class="notice warning"><span class="sentence">${escapeHtmlText(reason)}</span></p>`;
}
