import { joinPath } from "../../core/mod.ts";
import { appendLog, canWritePath, readLog } from "../../operations/mod.ts";
import { renderPagination } from "../components/navigation.ts";
import { renderNestedBody, shouldLoadRemoteImages } from "../components/page_body.ts";
import { renderAuthorField, renderHiddenField, toTextareaValue } from "../forms.ts";
import { escapeHtmlText, type Html, renderHtml, renderTimestamp } from "../html.ts";
import { type PageView, performFormOperation, type RequestContext } from "../request_context.ts";
import { createRedirect, redirectWithFlashMessage } from "../responses.ts";
import { createFormHandler, renderSubmissionIdField } from "../submissions.ts";
import { formatRouteUrl } from "../urls.ts";
import { renderDraftAttributes } from "./drafts.ts";

const LOG_ENTRIES_LIMIT = 30;

export async function serveLog(context: RequestContext): Promise<PageView | Response> {
  const { q: queryText = "", offset } = context.query;
  const { wiki, wikis, entries, preamble, next_offset, notice } = await performFormOperation(context, readLog, {
    wiki: context.query.wiki,
    query: queryText,
    offset,
    limit: LOG_ENTRIES_LIMIT,
  });
  if (!wiki && wikis.length > 0 && !wikis.includes("")) {
    return createRedirect(formatRouteUrl("log", "", { wiki: wikis[0] }));
  }
  const path = joinPath(wiki, "log");
  const items: Html[] = [];
  for (const { at: timestamp, text } of entries) {
    const time = /^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(timestamp) ? renderTimestamp(timestamp) : escapeHtmlText(timestamp);
    const body = await renderNestedBody(context, path, text);
    items.push(renderHtml`<li><small>${time}</small><div class="prose">${body}</div></li>`);
  }
  if (preamble) {
    items.push(renderHtml`<li><div class="prose">${await renderNestedBody(context, path, preamble)}</div></li>`);
  }
  const tabs = wikis.map((name) =>
    renderHtml`<a href="${formatRouteUrl("log", "", { wiki: name })}" aria-current="${String(name === wiki)}">${
      name ? escapeHtmlText(name) : "Root"
    }</a>`
  );
  const emptyMessage = notice ??
    (queryText ? "No entry has those words." : "The log is empty. Agents note here what they ingest and fix.");
  const main = renderHtml`<header class="heading"><h1>${wiki ? renderHtml`Log of ${escapeHtmlText(wiki)}` : "Log"}</h1>
      ${tabs.length > 1 && renderHtml`<nav class="tabs" aria-label="Wikis">${tabs}</nav>`}</header>
    <form class="query" action="/log" role="search">${renderHiddenField("wiki", wiki)}
      <input type="search" name="q" value="${queryText}" aria-label="Search the log" placeholder="Search the log"><button>Search</button></form>
    ${canWritePath(context.operationContext, path) && renderEntryForm(context, wiki)}
    ${items.length ? renderHtml`<ol class="log">${items}</ol>` : renderHtml`<p class="blank">${emptyMessage}</p>`}${
      renderPagination(context, LOG_ENTRIES_LIMIT, next_offset)
    }`;
  return { title: "Log", main, allowsRemoteImages: shouldLoadRemoteImages(context) };
}

export const submitLogEntry = createFormHandler({
  async submit(context, fields) {
    const { wiki, warnings = [] } = await performFormOperation(context, appendLog, {
      wiki: fields.wiki,
      entry: toTextareaValue(fields.entry ?? ""),
    });
    return redirectWithFlashMessage(
      context,
      formatRouteUrl("log", "", { wiki }),
      "Added to the log.",
      warnings.map(({ message }) => message),
    );
  },
  getRetryUrl: (_context, { fields }) => formatRouteUrl("log", "", { wiki: fields.wiki }),
});

function renderEntryForm(context: RequestContext, wiki: string): Html {
  const draftTarget = { subject: `log ${wiki}`, label: "Log entry", url: formatRouteUrl("log", "", { wiki }) };
  const rejectedEntry = context.rejection?.fields.entry;
  // The HTML parser discards the newline after `<textarea>`, so a leading newline in `rejectedEntry` is preserved.
  return renderHtml`<details class="fold"${rejectedEntry !== undefined && " open"}><summary>Add an entry</summary>
    <form class="stack" method="post" action="/log" ${renderDraftAttributes(context, draftTarget)}>
    ${renderSubmissionIdField()}${renderHiddenField("wiki", wiki)}
    <textarea name="entry" rows="3" required aria-label="Entry">\n${rejectedEntry}</textarea>
    <div class="fields">${
      renderAuthorField(context)
    }<div class="actions"><button class="primary">Add</button></div></div></form></details>`;
}
