import { getBaseName, getPathKey, HTTP_STATUS_BY_ERROR_CODE, WikiError } from "../../core/mod.ts";
import {
  completePath,
  type CorpusResponse,
  getHeadingId,
  isStaleCitation,
  isUncheckedCitation,
  type RecordHit,
  searchCorpus,
  type SearchHit,
  searchWiki,
} from "../../operations/mod.ts";
import { renderPagination } from "../components/navigation.ts";
import { parseSearchFilters, renderSearchFilters } from "../components/search_filters.ts";
import { renderMissingSectionNotice } from "../components/section_filter.ts";
import { renderErrorNotice } from "../forms.ts";
import { escapeHtmlText, type Html, type HtmlContent, renderAuthor, renderHtml, renderTimestamp } from "../html.ts";
import { type PageView, performFormOperation, type RequestContext } from "../request_context.ts";
import { createHtmlResponse } from "../responses.ts";
import { formatPageUrl, formatRouteUrl } from "../urls.ts";

const HITS_LIMIT = 20;
/** Character budget per hit, which allows a snippet of about two lines. */
const CHARS_PER_HIT = 560;
/** The length of one part of a commit message or a transcript turn that is shown in full. */
const RECORD_CHARS = 100_000;
/** The limits of the parameters with which a hit's URL locates its passage. */
const MAX_MARKED_WORDS = 8;
const PASSAGE_CONTEXT_CHARS = 40;
const CORPUS_OPTIONS: [string, string][] = [
  ["", "Pages"],
  ["commits", "Commit messages"],
  ["transcripts", "My transcripts"],
  ["all", "Everything"],
];

export async function serveSearch(context: RequestContext): Promise<PageView> {
  const { q: queryText = "", offset, id } = context.query;
  const corpus = context.query.corpus || undefined;
  let resultsHtml: HtmlContent = renderHtml`<p class="blank">Search with words, identifiers or a whole question.<br>
    A <code>"quoted phrase"</code> is required, and <code>-word</code> excludes.</p>`;
  let status: number | undefined;
  let hasModel = Boolean(context.query.mode);
  try {
    const filters = parseSearchFilters(context.query);
    const sectionNotice = await renderMissingSectionNotice(context);
    if (sectionNotice) [resultsHtml, status] = [sectionNotice, 404];
    else if (id) {
      resultsHtml = renderWholeRecord(
        await performFormOperation(context, searchCorpus, { id, offset, max_chars: RECORD_CHARS }),
        id,
      );
    } else if (queryText.trim() || Object.keys(filters).length > 0 || corpus) {
      const pagination = { offset, limit: HITS_LIMIT, max_chars: HITS_LIMIT * CHARS_PER_HIT + queryText.length };
      const response = await performFormOperation(context, searchCorpus, {
        query: queryText,
        corpus,
        ...filters,
        ...pagination,
      });
      hasModel ||= Boolean(response.mode);
      resultsHtml = await renderSearchResults(context, response);
    }
  } catch (error) {
    if (!(error instanceof WikiError)) throw error;
    [resultsHtml, status] = [renderErrorNotice(error.message), HTTP_STATUS_BY_ERROR_CODE[error.code]];
  }
  const main = renderHtml`<h1 class="unseen">Search</h1>
    <form class="stack" action="/search" role="search">
      <div class="query"><input type="search" name="q" value="${queryText}" aria-label="Search" placeholder="Search"${
        !queryText && " autofocus"
      }><select name="corpus" aria-label="Search in">${
        CORPUS_OPTIONS.map(([value, label]) =>
          renderHtml`<option value="${value}"${value === corpus && " selected"}>${label}</option>`
        )
      }</select><button class="primary">Search</button></div>
      ${await renderSearchFilters(context, hasModel)}
    </form>${resultsHtml}`;
  return { title: queryText ? `${queryText} · Search` : "Search", main, status };
}

/**
 * Serves the options of the Ctrl-K search dialog. Pages whose title or base name contains the query are listed first,
 * because the query is often a page name.
 */
export async function serveSearchSuggestions(context: RequestContext): Promise<Response> {
  const queryText = context.query.q?.trim() ?? "";
  const { hits } = await performFormOperation(context, searchWiki, {
    query: queryText,
    limit: 8,
    sort: queryText ? undefined : "-updated",
  });
  const { pages } = queryText.length > 1
    ? await performFormOperation(context, completePath, { text: queryText.slice(0, 200), limit: 3 })
    : { pages: [] };
  const nameMatches = pages.filter(({ path, title }) =>
    [title, getBaseName(path)].some((name) => getPathKey(name).includes(getPathKey(queryText)))
  );
  const renderOption = (
    href: string,
    title: Html,
    path: string,
    excerpt?: HtmlContent,
  ) => renderHtml`<a role="option" href="${href}" tabindex="-1"><strong>${title}</strong>
      <span class="path">${escapeHtmlText(path)}</span>${excerpt && renderHtml`<small>${excerpt}</small>`}</a>`;
  const options = [
    ...nameMatches.map(({ path, title }) => renderOption(formatPageUrl(path), escapeHtmlText(title), path)),
    ...await Array.fromAsync(
      hits.filter((hit) => !nameMatches.some(({ path }) => path === hit.path)),
      async (hit) =>
        renderOption(
          await formatHitUrl(context, hit),
          renderHtml`${renderHitTitle(hit)} ${renderHitBadges(hit)}`,
          hit.path,
          queryText && renderSnippet(hit),
        ),
    ),
  ];
  const fullSearchLabel = options.length ? "All results and filters" : "Nothing found. Open the full search";
  return createHtmlResponse(
    context.request,
    renderHtml`${options}<a role="option" class="rest" href="${
      formatRouteUrl("search", "", { q: queryText })
    }" tabindex="-1">${fullSearchLabel}</a>`,
  );
}

async function renderSearchResults(
  context: RequestContext,
  { hits, next_offset, unmatched = [], tried = {}, notice }: CorpusResponse,
): Promise<HtmlContent> {
  const unmatchedMessages = unmatched.map((word) =>
    renderHtml`No page has “${escapeHtmlText(word)}”${
      Object.hasOwn(tried, word) && renderHtml`, so “${escapeHtmlText(tried[word])}” was tried`
    }. `
  );
  const items = await Array.fromAsync(
    hits,
    async (hit) =>
      "corpus" in hit
        ? renderRecordHit(hit)
        : renderHtml`<li><a href="${await formatHitUrl(context, hit)}">${renderHitTitle(hit)}</a>
      ${
        (hit.superseded || hit.superseded_by) &&
        renderHtml`<span class="chip warning">Superseded${
          hit.superseded_by && renderHtml` by ${escapeHtmlText(hit.superseded_by)}`
        }</span>`
      }
      ${renderHitBadges(hit)}
      <p>${renderSnippet(hit)}</p>
      <small><span class="path">${escapeHtmlText(hit.path)}</span> · ${renderAuthor(hit.author)} · ${
        renderTimestamp(hit.updated_at)
      }</small></li>`,
  );
  return [
    notice && renderHtml`<p class="notice warning">${escapeHtmlText(notice)}</p>`,
    unmatchedMessages.length > 0 && renderHtml`<p class="notice"><span>${unmatchedMessages}</span></p>`,
    items.length
      ? renderHtml`<ol class="hits">${items}</ol>`
      : renderHtml`<p class="blank">${context.query.corpus ? "Nothing matches." : "No page matches."}</p>`,
    renderPagination(context, HITS_LIMIT, next_offset),
  ];
}

function renderRecordHit(hit: RecordHit): Html {
  const id = hit.corpus === "commits" ? hit.sha : hit.id;
  return renderHtml`<li><a href="${formatRouteUrl("search", "", { id })}">${renderRecordTitle(hit)}</a>
    ${hit.snippet && renderHtml`<p>${renderSnippet(hit)}</p>`}${renderRecordOrigin(hit)}</li>`;
}

function renderWholeRecord({ hits: [hit], next_offset }: CorpusResponse, id: string): HtmlContent {
  if (!("corpus" in hit)) return undefined;
  const { previous, next } = hit.corpus === "transcripts" ? hit : {};
  const renderLink = (label: string, query: Record<string, string>) =>
    renderHtml`<a class="button" href="${formatRouteUrl("search", "", query)}">${label}</a> `;
  return renderHtml`<h2>${renderRecordTitle(hit)}</h2>${renderRecordOrigin(hit)}
    <pre class="record">${escapeHtmlText(hit.text ?? "")}</pre>
    <p>${[
      previous && renderLink("Previous turn", { id: previous }),
      next_offset !== undefined && renderLink("Rest of the text", { id, offset: String(next_offset) }),
      next && renderLink("Next turn", { id: next }),
    ]}</p>`;
}

function renderRecordTitle(hit: RecordHit): Html {
  return escapeHtmlText(hit.corpus === "commits" ? hit.subject || hit.sha : `Conversation with ${hit.client}`);
}

function renderRecordOrigin(hit: RecordHit): Html {
  const [id, source] = hit.corpus === "commits"
    ? [`commit ${hit.sha.slice(0, 12)}`, hit.author]
    : [hit.conversation, hit.files.join(", ")];
  return renderHtml`<small><span class="path">${escapeHtmlText(id)}</span> · ${
    source && renderHtml`${escapeHtmlText(source)} · `
  }${renderTimestamp(hit.at)}</small>`;
}

function renderHitBadges(hit: SearchHit): Html {
  const branchBadge = hit.from_branch &&
    renderHtml`<span class="chip">From branch <bdi>${escapeHtmlText(hit.from_branch)}</bdi></span> `;
  return renderHtml`${branchBadge}${renderCitationBadge(hit)}`;
}

function renderCitationBadge({ code }: SearchHit): HtmlContent {
  if (code?.some(isStaleCitation)) return renderHtml`<span class="chip warning">Code has changed</span>`;
  return code?.some(isUncheckedCitation) && renderHtml`<span class="chip">Code not checked</span>`;
}

/**
 * Formats the URL of the passage of `hit`. The fragment is the id of its heading. The query string has the matched words
 * and the text around the first one, with which `initPassageMarks` marks them.
 */
async function formatHitUrl(
  context: RequestContext,
  { path, section, line, snippet, marks }: SearchHit,
): Promise<string> {
  const { id } = section ? await performFormOperation(context, getHeadingId, { path, line }) : {};
  const fragment = id ? `#${encodeURIComponent(id)}` : "";
  if (!marks.length) return formatPageUrl(path) + fragment;
  const words = new Set(marks.map(([start, end]) => snippet.slice(start + 1, end - 1)));
  const [[start, end]] = marks;
  const parameters = new URLSearchParams([
    ...words.values().take(MAX_MARKED_WORDS).map((word) => ["mark", word]),
    ["before", snippet.slice(Math.max(0, start - PASSAGE_CONTEXT_CHARS), start)],
    ["after", snippet.slice(end, end + PASSAGE_CONTEXT_CHARS)],
  ]);
  return `${formatPageUrl(path)}?${parameters}${fragment}`;
}

function renderHitTitle({ title, section }: SearchHit): Html {
  return renderHtml`${escapeHtmlText(title)}${
    section && renderHtml` <span class="muted">› ${escapeHtmlText(section)}</span>`
  }`;
}

/**
 * Renders the hit's snippet with matches highlighted. Each range in `marks` includes the two brackets that delimit a
 * match, which are removed.
 */
function renderSnippet(
  { snippet: text = "", marks }: SearchHit | RecordHit,
): HtmlContent {
  const segments = marks.map(([start, end], index) =>
    renderHtml`${escapeHtmlText(text.slice(marks[index - 1]?.[1] ?? 0, start))}<mark>${
      escapeHtmlText(text.slice(start + 1, end - 1))
    }</mark>`
  );
  return [segments, escapeHtmlText(text.slice(marks.at(-1)?.[1] ?? 0))];
}
