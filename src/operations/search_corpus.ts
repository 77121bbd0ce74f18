import * as z from "zod";
import { LIMITS, WikiError } from "../core/mod.ts";
import type { RecallHit, RecallRequest } from "../recall/mod.ts";
import { defineCompositeOperation, type OperationContext, performOperation } from "./operation.ts";
import { createFlagSchema, createTimestampSchema, type InferOutput } from "./output_schemas.ts";
import { type LocalAccess, resolveRecallAccess } from "./recall_access.ts";
import {
  createMatchRangesSchema,
  createSearchSchemaWithoutMatchRanges,
  getSnippetChars,
  searchWiki,
  truncateHits,
} from "./search.ts";
import { truncateRange } from "./truncate_range.ts";

/** How long a search may index new commits, and import new transcripts, before it answers from what is indexed. */
const UPDATE_BUDGET_MS = 1500;
const DEFAULT_TEXT_CHARS = 8000;
/** A commit or a turn has no title that summarizes it, so its snippet is longer than a page's. */
const MIN_SNIPPET_CHARS = 240;
const MAX_FILES_PER_HIT = 5;
const PAGE_ONLY_FIELDS = ["prefix", "contributor", "tag", "kind"] as const;

const createHitSchema = <Shape extends z.ZodRawShape>(extraFields: Shape) => {
  const commonFields = {
    at: createTimestampSchema(),
    snippet: z.string().optional(),
    score: z.number().optional().describe("BM25, comparable between the commits and transcripts of one query"),
    text: z.string().optional().describe("Instead of `snippet`, if the request has `id`"),
    ...extraFields,
  };
  return z.union([
    createSearchSchemaWithoutMatchRanges().shape.hits.element.extend(extraFields),
    z.strictObject({
      corpus: z.literal("commits"),
      sha: z.string(),
      author: z.string(),
      subject: z.string(),
      ...commonFields,
    }),
    z.strictObject({
      corpus: z.literal("transcripts"),
      id: z.string(),
      client: z.string(),
      conversation: z.string(),
      subagent: createFlagSchema(),
      files: z.array(z.string()),
      previous: z.string().optional().describe("The id of the conversation's previous turn"),
      next: z.string().optional(),
      ...commonFields,
    }),
  ]);
};

const createResponseSchema = <Shape extends z.ZodRawShape>(extraHitFields: Shape) =>
  createSearchSchemaWithoutMatchRanges().extend({
    hits: z.array(createHitSchema(extraHitFields)),
    incomplete: createFlagSchema().describe("Part of the corpus was not searched; `notice` says why"),
  });

/** The schema of the result of `omitMatchRanges`. */
export const createCorpusSchemaWithoutMatchRanges = () => createResponseSchema({});
const createOutputSchema = () => createResponseSchema({ marks: createMatchRangesSchema() });

export type CorpusResponse = InferOutput<typeof createOutputSchema>;
export type CorpusHit = CorpusResponse["hits"][number];
/** A commit or a transcript turn. */
export type RecordHit = Extract<CorpusHit, { corpus: string }>;

const inputSchema = searchWiki.input.extend({
  corpus: z.enum(["pages", "commits", "transcripts", "all"]).optional().describe("Default: pages"),
  id: z.string().max(100).optional().describe("Read a commit or transcript hit in full, by its sha or id"),
});

type Input = z.output<typeof inputSchema>;

/** The search that the adapters expose. Commits and transcripts are searched in the caller's process. */
export const searchCorpus = defineCompositeOperation({
  name: "searchCorpus",
  role: "read",
  description: "Search pages, commit messages or past conversations with words, identifiers or a whole question. " +
    "Any filter also works without a query.",
  input: inputSchema,
  createOutputSchema,
  async run(context, input): Promise<CorpusResponse> {
    const { id, corpus = id ? "all" : "pages", ...pageInput } = input;
    if (corpus === "pages" && !id) return await performOperation(searchWiki, context, pageInput);
    if (corpus === "pages") throw new WikiError("bad_request", "id names a commit or a transcript turn, not a page");
    const access = await resolveRecallAccess(context, corpus === "all" ? ["commits", "transcripts"] : [corpus]);
    if (!access.corpora.length && (id || corpus !== "all")) throw new WikiError("forbidden", access.reasons.join("; "));
    if (id) return await readWholeRecord(context, access, id, input);
    const response = corpus === "all"
      ? await searchAllCorpora(context, access, pageInput)
      : await searchLocalCorpora(context, access, pageInput);
    return input.max_chars ? truncateHits(response, input.offset, input.max_chars) : response;
  },
});

async function searchLocalCorpora(
  { policy, signal }: OperationContext,
  { scope, corpora }: LocalAccess,
  input: Input,
): Promise<CorpusResponse> {
  const { query, exact, offset, limit } = input;
  const pageOnlyField = findPageOnlyField(input);
  if (pageOnlyField) throw new WikiError("bad_request", `${pageOnlyField} applies only to pages`);
  const options = { budgetMs: UPDATE_BUDGET_MS, signal };
  const report = corpora.includes("transcripts")
    ? await (await import("../recall/transcripts/import_transcripts.ts"))
      .catchUpTranscripts(scope!, policy.agentDirectories!, options)
    : undefined;
  const { searchCorpora } = await import("../recall/mod.ts");
  const { hits, hasMore, isComplete, isShallow, hasTranscripts } = await searchCorpora(scope!, {
    ...options,
    corpora,
    query: exact ? "" : query,
    requireAll: input.match === "all",
    filter: {
      author: input.author,
      after: [input.created_after, input.updated_after].filter(Boolean).sort().at(-1),
      before: [input.created_before, input.updated_before].filter(Boolean).sort().at(0),
      literal: exact ? query : undefined,
    },
    order: toDateOrder(input.sort),
    limit,
    offset,
    snippetChars: Math.max(input.max_chars ? 0 : MIN_SNIPPET_CHARS, getSnippetChars(input.max_chars, limit)),
  });
  const incompleteNotices = [
    !isComplete &&
    "Older commits are not indexed yet and were not searched; search again, or run `wiki reindex -commits`.",
    isShallow && "This clone is shallow, so older commits were not searched; run `git fetch --unshallow`.",
    report?.complete === false && "Some conversations are not imported yet; search again.",
  ].filter(Boolean);
  const notice = corpora.includes("commits") || hasTranscripts
    ? incompleteNotices.join(" ")
    : "No transcripts are imported; `wiki import transcripts` imports them.";
  return {
    query,
    count: hits.length,
    hits: hits.map(toCorpusHit),
    ...hasMore && { next_offset: offset + hits.length },
    ...incompleteNotices.length > 0 && { incomplete: true },
    ...notice && { notice },
  };
}

/** Alternates between pages and the other hits, since their scores are not comparable. A date order merges by date. */
async function searchAllCorpora(context: OperationContext, access: LocalAccess, input: Input): Promise<CorpusResponse> {
  const { offset } = input;
  if (offset >= LIMITS.listItems) {
    throw new WikiError("bad_request", `offset must be less than ${LIMITS.listItems} with corpus=all, got ${offset}`);
  }
  const end = Math.min(offset + input.limit, LIMITS.listItems);
  const pageOnlyField = findPageOnlyField(input);
  const rangeInput = { ...input, offset: 0, limit: end, max_chars: undefined };
  const pages = await performOperation(searchWiki, context, rangeInput);
  let local: CorpusResponse | undefined;
  const reasons = [...access.reasons];
  if (access.corpora.length && !pageOnlyField) {
    local = await searchLocalCorpora(context, access, rangeInput).catch((error) => {
      if (!(error instanceof WikiError)) throw error;
      return void reasons.push(error.message);
    });
  }
  const merged = mergeHits([pages.hits, local?.hits ?? []], input);
  const hits = merged.slice(offset, end);
  const hasMore = end < LIMITS.listItems && (merged.length > end || Boolean(pages.next_offset ?? local?.next_offset));
  const notices = [
    pages.notice,
    local?.notice,
    pageOnlyField && `Only pages were searched, since ${pageOnlyField} applies only to them.`,
    reasons.length && `Not everything was searched: ${reasons.join("; ")}.`,
  ];
  return {
    ...pages,
    count: hits.length,
    hits,
    next_offset: hasMore ? end : undefined,
    incomplete: local?.incomplete || reasons.length > 0 || undefined,
    notice: notices.filter(Boolean).join(" ") || undefined,
  };
}

function mergeHits(lists: CorpusHit[][], { query, sort }: Input): CorpusHit[] {
  const order = toDateOrder(sort) ?? (query.trim() ? undefined : "newest");
  const getSortKey = (hit: CorpusHit, rank: number) => {
    if (!order) return rank;
    const time = Date.parse("corpus" in hit ? hit.at : sort?.endsWith("created") ? hit.created_at : hit.updated_at);
    return order === "oldest" ? time : -time;
  };
  return lists.flatMap((hits) => hits.map((hit, rank) => ({ hit, key: getSortKey(hit, rank) })))
    .sort((a, b) => a.key - b.key).map(({ hit }) => hit);
}

/** Returns the record `id` as the only hit. `offset` and `max_chars` apply to its text. */
async function readWholeRecord(
  { signal }: OperationContext,
  { scope, corpora }: LocalAccess,
  id: string,
  { query, offset, max_chars = DEFAULT_TEXT_CHARS }: Input,
): Promise<CorpusResponse> {
  const { readRecord } = await import("../recall/mod.ts");
  const { text, ...record } = await readRecord(scope!, id, { corpora, budgetMs: UPDATE_BUDGET_MS, signal });
  const [start, end] = truncateRange(text, Math.min(offset, text.length), text.length, max_chars);
  const hit = { ...record, text: text.slice(start, end), marks: [] };
  return { query, count: 1, hits: [hit], ...end < text.length && { next_offset: end } };
}

function findPageOnlyField(input: Input): string | undefined {
  return PAGE_ONLY_FIELDS.find((field) => input[field]) ??
    (input.sort === "path" || input.sort === "title" ? `sort=${input.sort}` : undefined);
}

function toDateOrder(sort: Input["sort"]): RecallRequest["order"] {
  return sort?.startsWith("-") ? "newest" : sort === "created" || sort === "updated" ? "oldest" : undefined;
}

function toCorpusHit({ text: _text, ...hit }: RecallHit): CorpusHit {
  const score = Math.round(hit.score * 100) / 100 || undefined;
  return hit.corpus === "commits" ? { ...hit, score } : { ...hit, score, files: hit.files.slice(0, MAX_FILES_PER_HIT) };
}
