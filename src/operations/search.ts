import * as z from "zod";
import { findPartitionPoint, LIMITS, WikiError } from "../core/mod.ts";
import type { PageHit, SearchResult } from "../search/query/mod.ts";
import { checkCitations, compareBySeverity, createUncheckedStatus } from "./citations.ts";
import { createLimitSchema, offsetSchema, PAGE_FILTER_FIELDS, sortOrderSchema } from "./input_schemas.ts";
import { defineOperation } from "./operation.ts";
import { attachOrigins, createFromBranchSchema, markUnmergedPages } from "./origins.ts";
import {
  createFlagSchema,
  createPageSummarySchema,
  createPaginationFields,
  createTimestampSchema,
  getCitationSchema,
  type InferOutput,
} from "./output_schemas.ts";
import { getSectionNotice } from "./sections.ts";

const createHitSchema = () => createPageSummarySchema().omit({ sha256: true }).extend({
  section: z.string().optional().describe("The heading above `line`, unless it repeats the title"),
  line: z.int(),
  snippet: z.string(),
  superseded: createFlagSchema(),
  superseded_by: z.string().optional(),
  from_branch: createFromBranchSchema(),
  code: z.array(getCitationSchema()).optional().describe("The first few citations, stale ones first"),
  created_at: createTimestampSchema(),
  updated_at: createTimestampSchema(),
});

export const createSearchSchemaWithoutMatchRanges = () => z.strictObject({
  query: z.string(),
  hits: z.array(createHitSchema()),
  ...createPaginationFields(),
  mode: z.enum(["hybrid", "keyword"]).optional().describe("Present if semantic ranking was requested"),
  notice: z.string().optional().describe("Why semantic ranking was not used, or a corpus or section was not searched"),
  unmatched: z.array(z.string()).optional().describe("The words that no page has"),
  tried: z.record(z.string(), z.string()).optional().describe(
    "The spelling that was searched instead of an unmatched word",
  ),
});

/** The range of each match in `snippet`, including its brackets. Distinguishes matches from literal brackets. */
export const createMatchRangesSchema = () => z.array(z.tuple([z.int(), z.int()]));

const createSearchSchema = () => createSearchSchemaWithoutMatchRanges().extend({
  hits: z.array(createHitSchema().extend({ marks: createMatchRangesSchema() })),
});

export type SearchResponse = InferOutput<typeof createSearchSchema>;
export type SearchHit = SearchResponse["hits"][number];

interface HitList {
  count: number;
  hits: { marks: unknown }[];
}

const SNIPPET_CHARS = { min: 100, max: 600 };
/** The approximate JSON length of a hit without its snippet. */
const HIT_OVERHEAD_CHARS = 300;
const MAX_CITATIONS_PER_HIT = 3;

let queryModule: Promise<typeof import("../search/query/mod.ts")> | undefined;

export const searchWiki = defineOperation({
  name: "search",
  role: "read",
  description: "Search pages with words, identifiers or a whole question. Any filter also works without a query.",
  input: z.strictObject({
    query: z.string().refine(
      (text) => text.length <= LIMITS.queryChars,
      `expected at most ${LIMITS.queryChars} characters`,
    )
      .default("").describe('Matches other word forms and prefixes. "a phrase" is required, -word excluded'),
    match: z.enum(["any", "all"]).default("any").describe("all: require every word"),
    mode: z.enum(["hybrid", "keyword"]).optional().describe("keyword: disable semantic ranking"),
    exact: z.boolean().default(false).describe("The query is a literal, case-sensitive substring"),
    ...PAGE_FILTER_FIELDS,
    sort: sortOrderSchema,
    limit: createLimitSchema(10),
    offset: offsetSchema,
    max_chars: z.int().min(1).optional().describe("Maximum response length; more gives longer snippets"),
    min_score: z.number().min(0).max(1).optional().describe(
      "End the first page of keyword hits at this fraction of the best score; `next_offset` leads to the others",
    ),
  }),
  createOutputSchema: createSearchSchema,
  async run(
    context,
    { query, match, mode, exact, sort = "relevance", limit, offset, max_chars, min_score, ...filter },
  ) {
    const sectionNotice = getSectionNotice(context, filter.prefix, []);
    if (sectionNotice) return { query, count: 0, hits: [], ...sectionNotice };
    const { prepareSemanticRanking, searchPages } = await (queryModule ??= import("../search/query/mod.ts"));
    const isRanked = query && !exact && sort === "relevance";
    const { findNeighbors, ...modeFields } = isRanked ? await prepareSemanticRanking(context, query, filter, mode) : {};
    const result = await searchPages(context, {
      query,
      filter,
      sort,
      limit,
      offset,
      requireAll: match === "all",
      exact,
      minRelativeScore: min_score,
      snippetChars: getSnippetChars(max_chars, limit),
      findNeighbors,
    });
    const response = toSearchResponse(query, offset, result);
    attachOrigins(context, response.hits);
    return { ...response, ...modeFields };
  },
  async runLocally(context, { offset, max_chars }, runOnStore) {
    const response = await runOnStore();
    await checkCitations(context, response.hits.flatMap(({ code }) => code ?? []));
    await markUnmergedPages(context, response.hits);
    for (const hit of response.hits) {
      hit.code &&= hit.code.toSorted(compareBySeverity).slice(0, MAX_CITATIONS_PER_HIT)
        .map(({ reason, ...status }) => reason && status.state === "unchecked" ? { ...status, reason } : status);
    }
    return max_chars ? truncateHits(response, offset, max_chars) : response;
  },
});

/** Returns the snippet length at which `limit` hits fill a response of `maxChars`. */
export function getSnippetChars(maxChars: number | undefined, limit: number): number {
  const budget = Math.floor((maxChars ?? 0) / limit) - HIT_OVERHEAD_CHARS;
  return Math.min(Math.max(budget, SNIPPET_CHARS.min), SNIPPET_CHARS.max);
}

function toSearchResponse(
  query: string,
  offset: number,
  { hits, hasMore, unmatched }: SearchResult,
): SearchResponse {
  const corrections = [...unmatched].filter(([, spelling]) => spelling);
  return {
    query,
    count: hits.length,
    hits: hits.map(toSearchHit),
    ...hasMore && { next_offset: offset + hits.length },
    ...unmatched.size > 0 && { unmatched: [...unmatched.keys()] },
    ...corrections.length > 0 && { tried: Object.fromEntries(corrections) as Record<string, string> },
  };
}

function toSearchHit({ page, section, line, snippet, marks, superseded, supersededBy, citations }: PageHit): SearchHit {
  const { path, title, rev, author, size, created_at, updated_at } = page;
  return {
    path,
    title,
    rev,
    section: section && section !== title ? section : undefined,
    line,
    snippet,
    marks,
    superseded_by: supersededBy || undefined,
    superseded: superseded && !supersededBy || undefined,
    code: citations?.map(createUncheckedStatus),
    author,
    size,
    created_at,
    updated_at,
  };
}

/**
 * Drops trailing hits until the JSON that REST and MCP send fits in `maxChars`.
 * @throws `bad_request` if not even the first hit fits.
 */
export function truncateHits<Response extends HitList>(response: Response, offset: number, maxChars: number): Response {
  const hitCount = response.count;
  const withHitCount = (count: number) =>
    count === hitCount
      ? response
      : { ...response, count, hits: response.hits.slice(0, count), next_offset: offset + count };
  const getJsonLength = (count: number) => JSON.stringify(omitMatchRanges(withHitCount(count))).length;
  if (getJsonLength(hitCount) <= maxChars) return withHitCount(hitCount);
  // A response with no hits would wrongly imply that nothing matches.
  const minChars = getJsonLength(Math.min(1, hitCount));
  if (minChars > maxChars) {
    throw new WikiError("bad_request", `max_chars is ${maxChars}; this response needs at least ${minChars}`);
  }
  return withHitCount(findPartitionPoint(hitCount, (lastIndex) => getJsonLength(lastIndex + 1) <= maxChars));
}

/** Removes `marks`, which only the browser needs, from each hit. */
export function omitMatchRanges(response: HitList): object {
  return { ...response, hits: response.hits.map((hit) => ({ ...hit, marks: undefined })) };
}
