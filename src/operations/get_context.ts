import * as z from "zod";
import { LIMITS } from "../core/mod.ts";
import { checkBriefingCitations, createBriefingSchema, getStoredBriefing } from "./briefing.ts";
import { parseCodeTarget } from "./code_selection.ts";
import { createLimitSchema } from "./input_schemas.ts";
import { defineCompositeOperation, type OperationContext, performOperation } from "./operation.ts";
import { openReadableCheckout } from "./operation_context.ts";
import { createTimestampSchema, type InferOutput } from "./output_schemas.ts";
import { createPageSelectionSchema, selectPages } from "./select_pages.ts";
import { getJsonLength, truncateText } from "./truncate_range.ts";

const createContextSchema = () => createPageSelectionSchema().extend({
  commits: z.array(
    z.strictObject({
      sha: z.string(),
      at: createTimestampSchema(),
      author: z.string(),
      subject: z.string(),
      body: z.string(),
    }),
  ).optional().describe("The commits that best explain the requested code"),
  commits_incomplete: z.string().optional().describe("Why commits that explain the code may be absent"),
  ...createBriefingSchema().partial().shape,
});

export type ContextResponse = InferOutput<typeof createContextSchema>;
export type ContextPage = ContextResponse["pages"][number];

const MIN_EXCERPT_CHARS = 120;
const MAX_COMMIT_BODY_CHARS = 1500;
const HISTORY_TIMEOUT_MS = 3000;

export const getCodeContext = defineCompositeOperation({
  name: "context",
  role: "read",
  description: "Call before editing code: the pages and commits that explain it or match q, and whether cited " +
    "code has changed. With no arguments, a briefing.",
  input: z.strictObject({
    file: z.array(z.string().max(4096)).max(LIMITS.contextFiles).default([]).describe(
      "Files, directories, a.ts#Pool.get or a.ts:12",
    ),
    q: z.string().max(LIMITS.queryChars).default("").describe("A question"),
    max_chars: z.int().min(100).default(6000),
    limit: createLimitSchema(12, 200),
    max_commits: z.int().min(0).max(20).default(3).describe("0 skips reading the history"),
    skip: z.array(z.string()).default([]).describe("Pages to leave out"),
  }),
  createOutputSchema: createContextSchema,
  async run(context, { file, q, max_chars, limit, max_commits, skip }) {
    const selection = await selectPages(context, { anchors: file, query: q, limit, maxChars: max_chars, skip });
    const briefing = !file.length && !q.trim() ? await performOperation(getStoredBriefing, context) : undefined;
    if (briefing) await checkBriefingCitations(context, briefing);
    const history = file.length && max_commits ? await listExplainingCommits(context, file, max_commits) : undefined;
    return truncateResponse({ ...selection, ...history, ...briefing }, max_chars);
  },
});

async function listExplainingCommits(
  context: OperationContext,
  anchors: string[],
  limit: number,
): Promise<Pick<ContextResponse, "commits" | "commits_incomplete">> {
  const { policy, signal } = context;
  const checkout = await openReadableCheckout(context);
  if (!checkout) return {};
  const { findExplainingCommits } = await import("../code_history/mod.ts");
  const timeout = new AbortController();
  using cleanup = new DisposableStack();
  cleanup.adopt(setTimeout(() => timeout.abort(), policy.contextHistoryTimeoutMs ?? HISTORY_TIMEOUT_MS), clearTimeout);
  const { commits, incompleteReason } = await findExplainingCommits(
    checkout,
    anchors.map((anchor) => parseCodeTarget(anchor, checkout)),
    {
      limit,
      signal: AbortSignal.any([timeout.signal, ...signal ? [signal] : []]),
      cacheDirectory: policy.userDirectories?.cache,
    },
  );
  return { commits, ...incompleteReason && { commits_incomplete: incompleteReason } };
}

/** Drops the lowest-ranked items until the JSON is within `maxChars`, then allocates the remainder to excerpts. */
function truncateResponse(
  { pages: allPages, omitted = 0, omitted_pages = [], commits: allCommits, ...briefing }: ContextResponse,
  maxChars: number,
): ContextResponse {
  const pages = allPages.map((page) => ({ ...page, excerpt: truncateText(page.excerpt, MIN_EXCERPT_CHARS) }));
  // Commits get at most a quarter of the space before pages are dropped.
  const commits = allCommits && takeWithinLength(
    allCommits.map((commit) => ({
      ...commit,
      subject: truncateText(commit.subject, 2 * MIN_EXCERPT_CHARS),
      body: truncateText(commit.body, MIN_EXCERPT_CHARS),
    })),
    Math.max(maxChars / 4, maxChars - JSON.stringify({ pages, omitted_pages }).length),
  );
  const staleCount = briefing.stale?.length;
  const names = [...allPages.map(({ path, title }) => ({ path, title })), ...omitted_pages];
  let maxNameChars = maxChars / 3;
  const buildResponse = (): ContextResponse => {
    const omittedNames = takeWithinLength(names.slice(pages.length), maxNameChars);
    return {
      pages,
      ...commits && { commits },
      ...briefing,
      ...briefing.stale?.length !== staleCount && { stale_incomplete: true },
      omitted: omitted + allPages.length - pages.length || undefined,
      ...omittedNames.length > 0 && { omitted_pages: omittedNames },
    };
  };
  const maxReasonChars = Math.floor(maxChars / 4);
  briefing.stale_reason &&= truncateText(briefing.stale_reason, maxReasonChars);
  briefing.pages_incomplete &&= truncateText(briefing.pages_incomplete, maxReasonChars);
  briefing.commits_incomplete &&= truncateText(briefing.commits_incomplete, maxReasonChars);
  const getRemainingChars = () => maxChars - JSON.stringify(buildResponse()).length;
  const lists = [briefing.map, briefing.recent, briefing.decisions, briefing.stale, pages].filter((list) =>
    list !== undefined
  );
  while (getRemainingChars() < 0 && lists.some((list) => list.length > 1)) {
    lists.reduce((a, b) => b.length > a.length ? b : a).pop();
  }
  while (getRemainingChars() < 0 && commits?.length) commits.pop();
  if (getRemainingChars() < 0) maxNameChars = 0;
  if (getRemainingChars() < 0 && pages.length) pages[0].excerpt = "";
  for (const list of lists) if (getRemainingChars() < 0) list.pop();
  if (getRemainingChars() < 0) delete briefing.stale_reason;
  if (getRemainingChars() < 0) delete briefing.next_step;
  if (getRemainingChars() < 0) delete briefing.commits_incomplete;
  for (const [index, commit] of commits?.entries() ?? []) {
    const bodyBudget = getRemainingChars() / (commits!.length - index + pages.length) + getJsonLength(commit.body);
    commit.body = truncateText(allCommits![index].body, Math.min(MAX_COMMIT_BODY_CHARS, Math.floor(bodyBudget)));
  }
  for (const [index, page] of pages.entries()) {
    const excerptBudget = getRemainingChars() / (pages.length - index) + getJsonLength(page.excerpt);
    page.excerpt = truncateText(allPages[index].excerpt, Math.floor(excerptBudget));
  }
  return buildResponse();
}

/** Returns the longest prefix of `items` that takes at most `maxChars` as JSON. */
function takeWithinLength<Item>(items: Item[], maxChars: number): Item[] {
  let charCount = 1;
  return items.filter((item) => (charCount += JSON.stringify(item).length + 1) <= maxChars);
}
