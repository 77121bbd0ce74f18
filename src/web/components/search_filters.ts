import { quoteValue, WikiError } from "../../core/mod.ts";
import { getAuthorNames } from "../../operations/mod.ts";
import { renderInputField, renderSelectField } from "../forms.ts";
import { type Html, renderHtml } from "../html.ts";
import { type FormFields, performFormOperation, type RequestContext } from "../request_context.ts";
import { formatRouteUrl } from "../urls.ts";
import { renderSectionField } from "./section_filter.ts";

const DATE_FILTER_LABELS = {
  updated_after: "Changed from",
  updated_before: "Changed before",
  created_after: "Created from",
  created_before: "Created before",
};
const FILTER_NAMES = [
  "prefix",
  "author",
  "contributor",
  "tag",
  "kind",
  ...Object.keys(DATE_FILTER_LABELS),
  "sort",
  "match",
  "exact",
  "mode",
];
const SORT_OPTIONS: [string, string][] = [
  ["", "Best match"],
  ["-updated", "Last changed"],
  ["updated", "First changed"],
  ["-created", "Newest"],
  ["created", "Oldest"],
  ["title", "Title"],
  ["path", "Path"],
];

/**
 * Returns the filters in `query` as the input of a search. A date becomes the start of that day in the time zone `tz`.
 * @throws `bad_request` if a date does not exist, or if `tz` is not a time zone.
 */
export function parseSearchFilters(query: FormFields): FormFields {
  return Object.fromEntries(FILTER_NAMES.flatMap((name) => {
    const value = query[name];
    if (!value) return [];
    const isDate = name in DATE_FILTER_LABELS && /^\d{4}-\d\d-\d\d$/.test(value);
    return [[name, isDate && query.tz ? getStartOfDay(value, query.tz) : value]];
  }));
}

function getStartOfDay(date: string, timeZone: string): string {
  try {
    return Temporal.PlainDate.from(date).toZonedDateTime(timeZone).toInstant().toString();
  } catch {
    throw new WikiError(
      "bad_request",
      `expected a date and a time zone such as Europe/Berlin, got ${quoteValue(date)} and ${quoteValue(timeZone)}`,
    );
  }
}

/** Renders the filter controls of the search form. They are expanded, with a link that clears them, if any is set. */
export async function renderSearchFilters(context: RequestContext, hasModel: boolean): Promise<Html> {
  const { query } = context;
  const isFiltered = FILTER_NAMES.some((name) => query[name]);
  const authors = await performFormOperation(context, getAuthorNames);
  const renderAuthorSelect = (label: string, name: string) => {
    const options = [...new Set([...authors, query[name] ?? ""])].filter(Boolean)
      .map((author): [string, string] => [author, author]);
    return renderSelectField(label, name, [["", "Anyone"], ...options], query[name]);
  };
  const renderCheckbox = (label: string, name: string, value: string) =>
    renderHtml`<label class="check"><input type="checkbox" name="${name}" value="${value}"${
      query[name] === value && " checked"
    }> ${label}</label>`;
  const dateFields = Object.entries(DATE_FILTER_LABELS)
    .map(([name, label]) => renderInputField(label, name, query[name], renderHtml`type="date"`));
  const clearLink = isFiltered &&
    renderHtml`<a class="button" href="${
      formatRouteUrl("search", "", { q: query.q, corpus: query.corpus })
    }">Clear filters</a>`;
  return renderHtml`<details class="fold"${isFiltered && " open"}><summary>Filters</summary><div class="filters">
      ${await renderSectionField(context)}${renderAuthorSelect("Last author", "author")}
      ${renderAuthorSelect("Contributor", "contributor")}${renderSelectField("Order", "sort", SORT_OPTIONS, query.sort)}
      ${dateFields}${renderInputField("Tag", "tag", query.tag)}${renderInputField("Kind", "kind", query.kind)}
      ${renderCheckbox("Every word", "match", "all")}${renderCheckbox("Exact text", "exact", "true")}
      ${hasModel && renderCheckbox("Keywords only", "mode", "keyword")}</div>
    <div class="filter-actions"><small class="grow">Dates are in <span data-time-zone>${
      query.tz || "UTC"
    }</span>.</small>
      <input type="hidden" name="tz" value="${query.tz}"${!query.tz && " disabled"}>
      ${clearLink}<button>Apply</button></div></details>`;
}
