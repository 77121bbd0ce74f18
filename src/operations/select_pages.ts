import * as z from "zod";
import {
  computeMatchRank,
  getRecordState,
  isGoverningMatch,
  listPagesWithPinnedFlag,
  listRepositoryPageIds,
  type PageMatch,
  rankApplicablePages,
} from "../citations/mod.ts";
import { describeUnreadableCitations } from "../citations/unreadable_citations.ts";
import { getPathKey, LIMITS } from "../core/mod.ts";
import { locateFrontMatter, replaceBareCr } from "../markdown/source_text.ts";
import * as store from "../store/mod.ts";
import { checkCitations, type CitationStatus, listUncheckedStatuses } from "./citations.ts";
import { parseCodeTarget, resolveCodeSelection } from "./code_selection.ts";
import { createLimitSchema } from "./input_schemas.ts";
import { defineOperation, type OperationContext, performOperation, type StoreContext } from "./operation.ts";
import {
  attachOrigins,
  createFromBranchSchema,
  listOtherRepositories,
  markUnmergedPages,
  type OriginCarrier,
} from "./origins.ts";
import { createFlagSchema, createTimestampSchema, getCitationSchema, type InferOutput } from "./output_schemas.ts";
import { truncateRange } from "./truncate_range.ts";

export const createContextPageSchema = () => z.strictObject({
  path: z.string(),
  rev: z.int(),
  title: z.string(),
  excerpt: z.string(),
  code: z.array(getCitationSchema()),
  mentions: z.array(z.string()).optional().describe("The code spans that name the code, if no citation covers it"),
  superseded: createFlagSchema(),
  superseded_by: z.string().optional(),
  from_branch: createFromBranchSchema(),
  status: z.string().optional().describe("draft, proposed, rejected or deprecated"),
  updated_at: createTimestampSchema().optional().describe("Only in what a prompt recalls"),
});

export const createPageSelectionSchema = () => z.strictObject({
  pages: z.array(createContextPageSchema()),
  omitted: z.int().optional().describe("The number of pages that apply but exceed limit or max_chars"),
  omitted_pages: z.array(z.strictObject({ path: z.string(), title: z.string() })).optional()
    .describe("The highest-ranked of the omitted pages"),
  pages_incomplete: z.string().optional().describe("Why pages that apply to the files may be absent"),
});

const createRankedSelectionSchema = () => createPageSelectionSchema().extend({
  pages: z.array(
    createContextPageSchema().extend({
      rank: z.int().optional().describe("Higher for a page that applies more closely to the code"),
    }),
  ),
});

export type RankedSelection = InferOutput<typeof createRankedSelectionSchema>;
export type ContextPage = InferOutput<typeof createContextPageSchema>;
export type PageSelection = InferOutput<typeof createPageSelectionSchema>;

/** A page that applies to the requested code or matches the query. */
interface PageCandidate {
  pageId: number;
  /** The line at which the excerpt starts. Defaults to the start of the body. */
  line?: number;
  matches: PageMatch[];
  /** The result of `computeMatchRank`. Undefined if `matches` is empty. */
  rank?: number;
  superseded?: boolean;
}

/** The limit per page. Citations that cover the requested files may exceed it, since any of them may be stale. */
const MAX_CITATIONS = 8;
const MAX_MENTIONS = 3;
const MAX_OMITTED_PAGES = 100;

const nameListSchema = z.array(z.string().max(4096)).default([]);

export const selectStoredPages = defineOperation({
  name: "selectStoredPages",
  role: "read",
  description: "The pages that apply to resolved code or match q, with unchecked citations; else the pinned pages.",
  input: z.strictObject({
    selection: z.strictObject({
      files: nameListSchema,
      partialFiles: nameListSchema,
      touchedAnchors: nameListSchema,
      mentions: nameListSchema,
      siblingMentions: nameListSchema,
    }).refine(({ files, partialFiles }) => files.length + partialFiles.length <= LIMITS.contextFiles).optional(),
    only_governing: z.boolean().optional(),
    only_covering: z.boolean().optional(),
    other_repos: nameListSchema.describe("The repositories whose pages do not apply to `selection`"),
    q: z.string().max(LIMITS.queryChars).default(""),
    is_prompt: z.boolean().optional().describe("`q` is a user's prompt, which a page must clearly bear on"),
    max_chars: z.int().min(0).default(6000),
    limit: createLimitSchema(12, 200),
    skip: z.array(z.string()).default([]),
  }),
  createOutputSchema: createRankedSelectionSchema,
  async run(context, { selection, only_governing, only_covering, other_repos, q, is_prompt, max_chars, limit, skip }) {
    const otherCandidates = q.trim()
      ? await (is_prompt ? findPromptCandidates : searchCandidates)(context, q)
      : selection
      ? []
      : listPagesWithPinnedFlag(context, limit + MAX_OMITTED_PAGES).map(({ id }) => ({ pageId: id, matches: [] }));
    const candidatesById = new Map<number, PageCandidate>(otherCandidates.map((other) => [other.pageId, other]));
    const rankedMatches = selection ? rankApplicablePages(context, selection, new Set(candidatesById.keys())) : [];
    const otherPageIds = listRepositoryPageIds(context.db, other_repos);
    const applicableCandidates = rankedMatches.filter(([{ pageId }]) => !otherPageIds.has(pageId)).filter((matches) =>
      !only_governing || matches.some(isGoverningMatch)
    )
      .map((matches): PageCandidate => {
        const [{ pageId, superseded, mention }] = matches;
        const line = candidatesById.get(pageId)?.line ?? mention?.line;
        const rank = computeMatchRank(matches[0], candidatesById.has(pageId));
        candidatesById.delete(pageId);
        return { pageId, line, matches, rank, superseded: Boolean(superseded) };
      });
    const skippedKeys = new Set(skip.map(getPathKey));
    const candidates = [...applicableCandidates, ...candidatesById.values()];
    const maxLoadedCount = limit + skippedKeys.size + MAX_OMITTED_PAGES;
    const loaded = candidates.slice(0, maxLoadedCount).flatMap((candidate) => {
      const page = store.findPageById(context, candidate.pageId);
      return page && !skippedKeys.has(page.key) ? { candidate, page } : [];
    });
    const unreadableReason = selection && describeUnreadableCitations(context);
    const result = {
      pages: loaded.slice(0, limit).map(({ candidate, page }) => ({
        ...toContextPage(context, page, candidate, max_chars, only_covering),
        ...candidate.rank !== undefined && { rank: candidate.rank },
        ...is_prompt && { updated_at: page.updated_at },
      })),
      omitted: Math.max(0, loaded.length - limit) + Math.max(0, candidates.length - maxLoadedCount),
      omitted_pages: loaded.slice(limit, limit + MAX_OMITTED_PAGES).map(({ page: { path, title } }) => ({
        path,
        title,
      })),
      ...unreadableReason && { pages_incomplete: unreadableReason },
    };
    attachOrigins(context, [...result.pages, ...result.omitted_pages]);
    return result;
  },
});

export interface PageSelectionRequest {
  /** Files, directories, symbols and line ranges, absolute or relative to the checkout root. */
  anchors: string[];
  /** Adds the pages that match this query. With neither `anchors` nor `query`, the pinned pages are selected. */
  query?: string;
  /** Whether `query` is a user's prompt instead of a search, so that only clear matches are selected. */
  isPrompt?: boolean;
  /** Default: 12. */
  limit?: number;
  /** The maximum length of each excerpt. Default: 6,000. */
  maxChars?: number;
  /** The paths of pages to leave out. */
  skip?: string[];
  /** Leaves out the pages that are only about other symbols of an anchor's file. */
  onlyGoverning?: boolean;
  /** Leaves out the citations of other files. */
  onlyCovering?: boolean;
  /** Selects among the first `limit` pages, before their citations are checked. */
  filter?(page: ContextPage): boolean;
  /** Whether to name the commits that made a citation stale. Default: true. */
  withCauses?: boolean;
}

/** Returns the pages that apply to the requested code, best first, with their citations checked. */
export async function selectPages(context: OperationContext, request: PageSelectionRequest): Promise<PageSelection> {
  const { anchors, query, isPrompt, limit, maxChars, skip, onlyGoverning, filter, withCauses = true } = request;
  const checkout = anchors.length ? await context.policy.openCheckout?.() : undefined;
  const targets = anchors.map((anchor) => parseCodeTarget(anchor, checkout));
  const resolved = targets.length ? await resolveCodeSelection(context, checkout, targets) : undefined;
  const result = await selectOwnPages(context, {
    selection: resolved?.selection,
    only_governing: onlyGoverning,
    only_covering: request.onlyCovering,
    q: query,
    is_prompt: isPrompt,
    max_chars: maxChars,
    limit,
    skip,
  });
  for (const page of result.pages) delete page.rank;
  if (resolved?.incompleteReason) result.pages_incomplete = resolved.incompleteReason;
  if (filter) result.pages = result.pages.filter(filter);
  const statuses: CitationStatus[] = result.pages.flatMap(({ code }) => code);
  await checkCitations(context, statuses.filter(({ state }) => state !== "applies"), { withCauses });
  await markUnmergedPages(context, result.pages);
  for (const carrier of [...statuses, ...result.omitted_pages ?? []]) delete (carrier as OriginCarrier).origin;
  result.pages.sort((a, b) => Number(a.from_branch !== undefined) - Number(b.from_branch !== undefined));
  return result;
}

/** Performs `selectStoredPages`, and repeats it without the pages of each other repository that the result reveals. */
async function selectOwnPages(
  context: OperationContext,
  input: { selection?: object } & Record<string, unknown>,
  otherRepositories = new Set<string>(),
): Promise<RankedSelection> {
  const result = await performOperation(selectStoredPages, context, { ...input, other_repos: [...otherRepositories] });
  if (!input.selection) return result;
  const names = await listOtherRepositories(
    context,
    [...result.pages, ...result.omitted_pages ?? []] as OriginCarrier[],
  );
  return names.isSubsetOf(otherRepositories) ? result : selectOwnPages(context, input, names.union(otherRepositories));
}

/** Returns the top hits of `query` without the weak ones. A semantic hit needs no common word, so all those are kept. */
async function searchCandidates(context: StoreContext, query: string): Promise<PageCandidate[]> {
  const { searchWiki } = await import("./search.ts");
  const { hits, mode, tried } = await searchWiki.run(context, searchWiki.input.parse({ query, limit: 5 }));
  const candidates = hits.flatMap(({ path, line, superseded, superseded_by }) => {
    const page = store.findPage(context, path);
    return page ? { pageId: page.id, line, matches: [], superseded: Boolean(superseded || superseded_by) } : [];
  });
  if (mode === "hybrid") return candidates;
  const { omitWeakHits } = await import("../search/query/relevant_pages.ts");
  return omitWeakHits(context, candidates, query, tried);
}

/** Returns the pages that bear on `prompt`. A superseded one follows the page that replaces it. */
async function findPromptCandidates(context: StoreContext, prompt: string): Promise<PageCandidate[]> {
  const { findPagesForPrompt } = await import("../search/query/relevant_pages.ts");
  const candidates = (await findPagesForPrompt(context, prompt)).map((page) => ({ ...page, matches: [] }));
  return candidates.flatMap((candidate): PageCandidate[] => {
    const { successor } = getRecordState(context.db, candidate.pageId);
    const pageId = successor && store.findPage(context, successor)?.id;
    if (!pageId) return [candidate];
    return [candidates.find((other) => other.pageId === pageId) ?? { pageId, matches: [] }, candidate];
  });
}

function toContextPage(
  scopedDb: store.ScopedDatabase,
  page: store.Page,
  { line, matches, superseded }: PageCandidate,
  maxChars: number,
  onlyCovering = false,
): ContextPage {
  const text = replaceBareCr(store.readRevisionText(scopedDb.db, page.revision_id));
  const anchors = [...new Set(matches.flatMap(({ anchor }) => anchor ?? []))];
  const statuses = listUncheckedStatuses(scopedDb, page.id) ?? [];
  const coveringStatuses = [
    ...anchors.flatMap((anchor) => statuses.filter((status) => status.anchor === anchor)),
    ...matches.flatMap(({ ruleGlob }): CitationStatus[] => ruleGlob ? [{ anchor: ruleGlob, state: "applies" }] : []),
  ];
  const code = [...new Set([...coveringStatuses, ...onlyCovering ? [] : statuses])]
    .slice(0, Math.max(MAX_CITATIONS, coveringStatuses.length));
  const mentions = coveringStatuses.length ? [] : matches.flatMap(({ mention }) => mention?.name ?? []);
  const { status, successor } = getRecordState(scopedDb.db, page.id);
  return {
    path: page.path,
    rev: page.rev,
    title: page.title,
    excerpt: extractExcerpt(text, page.title, line, maxChars),
    code,
    ...mentions.length > 0 && { mentions: mentions.slice(0, MAX_MENTIONS) },
    ...superseded && { superseded },
    ...successor && { superseded_by: successor },
    ...status && { status },
  };
}

/** Returns the text from the paragraph of `line`, or from the start of the body, without a heading that is `title`. */
function extractExcerpt(text: string, title: string, line: number | undefined, maxChars: number): string {
  const { bodyStart } = locateFrontMatter(text);
  const lineStart = line ? text.split("\n", line - 1).join("\n").length : 0;
  const paragraphStart = Math.max(text.lastIndexOf("\n\n", lineStart), text.lastIndexOf("\n\r\n", lineStart));
  const start = Math.max(bodyStart, lineStart - paragraphStart < 400 ? paragraphStart : lineStart);
  const body = text.slice(...truncateRange(text, start, text.length, maxChars)).trim();
  const [heading, headingText] = /^# +(.*?) *(?:\r?\n)+/.exec(body) ?? [];
  return headingText === title ? body.slice(heading!.length) : body;
}
