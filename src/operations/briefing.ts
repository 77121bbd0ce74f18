import { basename, dirname } from "node:path";
import * as z from "zod";
import { findRawDirectorySection, ignoreWikiError } from "../core/mod.ts";
import { listCitations, listDecisionPages } from "../citations/mod.ts";
import { describeUnreadableCitations } from "../citations/unreadable_citations.ts";
import { runGit } from "../git/mod.ts";
import * as store from "../store/mod.ts";
import { getChangeSchema } from "./changes.ts";
import {
  checkCitations,
  createStoredStatusSchema,
  createUncheckedStatus,
  getUncheckedReason,
  isStaleCitation,
  isUncheckedCitation,
} from "./citations.ts";
import { defineOperation, type OperationContext } from "./operation.ts";
import { openReadableCheckout } from "./operation_context.ts";
import { attachOrigins, listOtherRepositories, type OriginCarrier } from "./origins.ts";
import { createFlagSchema, getCitationSchema, type InferOutput } from "./output_schemas.ts";

/** The schema of a briefing: the overview of the wiki that an agent receives at the start of a session. */
export const createBriefingSchema = () => z.strictObject({
  map: z.array(z.strictObject({ path: z.string(), pages: z.int() })).describe("The largest top-level sections"),
  recent: z.array(getChangeSchema().pick({ op: true, path: true, author: true, comment: true, at: true })),
  decisions: z.array(z.strictObject({ path: z.string(), title: z.string() }))
    .describe("The decision records and the pages that cite code, the most linked first"),
  stale: z.array(z.strictObject({ path: z.string(), title: z.string(), code: z.array(getCitationSchema()) })),
  stale_incomplete: createFlagSchema().describe(
    "`stale` may omit pages: a citation was not checked, or the list was truncated",
  ),
  next_step: z.string().optional().describe("How to fill the wiki, if it has no page"),
  stale_reason: z.string().optional().describe("Why the briefing did not check every citation"),
});

export type Briefing = InferOutput<typeof createBriefingSchema>;

const MAX_LIST_LENGTHS = { map: 20, recent: 8, decisions: 12, stale: 10 };
/** Limits a briefing to the newest citations and a short timeout, since it delays the start of every session. */
const CITATION_CHECK_LIMITS = { maxCount: 500, timeoutMs: 250 };
const BRANCH_SEARCH_TIMEOUT_MS = 3000;

const EMPTY_WIKI_NEXT_STEP = "The wiki has no pages. wiki_why explains code from its commits. To record the " +
  'main decisions, follow the wiki-seed skill: wiki_lint with kind "undocumented" lists the code to start with.';
const OLDER_BRANCH_NEXT_STEP = "The wiki has no pages on this branch. Another branch has pages, which a merge or a " +
  "rebase would bring here.";
/** The stored lists are this many times longer, to replace the items that `checkBriefingCitations` removes. */
const SURPLUS_FACTOR = 4;

export const getStoredBriefing = defineOperation({
  name: "storedBriefing",
  role: "read",
  description: "The parts of a briefing that need no checkout. `stale` lists the citations to check.",
  input: z.strictObject({}),
  createOutputSchema: () =>
    createBriefingSchema().extend({
      stale: z.array(
        z.strictObject({ path: z.string(), title: z.string(), code: z.array(createStoredStatusSchema()) }),
      ),
    }),
  run: loadBriefing,
});

function loadBriefing(scopedDb: store.ScopedDatabase): Briefing {
  const map = store.listChildNodes(scopedDb, "", 2000).map(({ path, pages }) => ({ path, pages }))
    .sort((a, b) => b.pages - a.pages).slice(0, MAX_LIST_LENGTHS.map);
  // Omit attachments, which would displace the changes that an agent can read.
  const changes = store.queryChanges(scopedDb, { excludeCheckout: true }, 100, true)
    .filter(({ op, path }) => op !== "file" || findRawDirectorySection(path) !== undefined);
  const changesByPath = Map.groupBy(changes, ({ path }) => path);
  const recent = changesByPath.values().filter(([change]) => !store.isReplacedByCheckout(scopedDb.db, change))
    .take(SURPLUS_FACTOR * MAX_LIST_LENGTHS.recent).toArray()
    .map(([{ op, path, author, comment, at }]) => ({
      op,
      path,
      author,
      comment: comment.slice(0, 100).toWellFormed(),
      at,
    }));
  const citationRows = listCitations(scopedDb, "", CITATION_CHECK_LIMITS.maxCount);
  const stale = [...Map.groupBy(citationRows, ({ path }) => path)]
    .map(([path, rows]) => ({
      path,
      title: rows[0].title,
      code: rows.map(({ entry }) => createUncheckedStatus(entry)),
    }));
  // Only the citations need origins, so the pages are copied.
  attachOrigins(scopedDb, stale.map((page) => ({ ...page })));
  const decisions = listDecisionPages(scopedDb, SURPLUS_FACTOR * MAX_LIST_LENGTHS.decisions);
  attachOrigins(scopedDb, [...decisions, ...recent]);
  const unreadableReason = describeUnreadableCitations(scopedDb);
  return {
    map,
    recent,
    decisions,
    stale,
    ...map.length === 0 && { next_step: EMPTY_WIKI_NEXT_STEP },
    ...(unreadableReason || citationRows.length === CITATION_CHECK_LIMITS.maxCount) && { stale_incomplete: true },
    ...unreadableReason && { stale_reason: unreadableReason },
  };
}

/**
 * Reduces `briefing.stale` to the pages whose cited code has changed in the caller's checkout, and removes the other
 * repositories' pages from `briefing.decisions` and `briefing.recent`.
 */
export async function checkBriefingCitations(context: OperationContext, briefing: Briefing): Promise<void> {
  const candidates = briefing.stale;
  const checkedPages = structuredClone(candidates);
  const statuses = checkedPages.flatMap(({ code }) => code);
  await checkCitations(context, statuses, { budgetMs: CITATION_CHECK_LIMITS.timeoutMs, withCauses: false });
  const stalePages = candidates.map(({ path, title, code }, pageIndex) => ({
    path,
    title,
    code: code.filter((_, index) => isStaleCitation(checkedPages[pageIndex].code[index])).slice(0, 3),
  })).filter(({ code }) => code.length);
  briefing.stale = stalePages.slice(0, MAX_LIST_LENGTHS.stale);
  const decisions: (Briefing["decisions"][number] & OriginCarrier)[] = briefing.decisions;
  const recent: (Briefing["recent"][number] & OriginCarrier)[] = briefing.recent;
  const otherRepositories = await listOtherRepositories(context, [...decisions, ...recent]);
  const isOwnRepository = ({ origin }: OriginCarrier) => !origin || !otherRepositories.has(origin.repo);
  briefing.recent = recent.filter(isOwnRepository).slice(0, MAX_LIST_LENGTHS.recent)
    .map(({ origin: _origin, ...change }) => change);
  const stalePaths = new Set(briefing.stale.map(({ path }) => path));
  briefing.decisions = decisions
    .filter((page) => !stalePaths.has(page.path) && isOwnRepository(page))
    .slice(0, MAX_LIST_LENGTHS.decisions).map(({ path, title }) => ({ path, title }));
  // The history is read only for the citations that are listed.
  await checkCitations(context, briefing.stale.flatMap(({ code }) => code));
  const unchecked = statuses.find(isUncheckedCitation);
  if (unchecked || stalePages.length > MAX_LIST_LENGTHS.stale) briefing.stale_incomplete = true;
  if (unchecked) briefing.stale_reason = getUncheckedReason(unchecked);
  if (briefing.next_step && await hasPagesOnOtherBranch(context)) briefing.next_step = OLDER_BRANCH_NEXT_STEP;
}

/** Whether, in repository mode, a branch has a commit of a page that HEAD lacks. Returns false if git fails. */
async function hasPagesOnOtherBranch(context: OperationContext): Promise<boolean> {
  const directory = "wiki" in context && context.wiki.source?.directory;
  if (!directory || !await openReadableCheckout(context)) return false;
  const result = await runGit(
    ["rev-list", "--max-count=1", "--branches", "--remotes", "^HEAD", "--", `${basename(directory)}/*.md`],
    { cwd: dirname(directory), timeoutMs: BRANCH_SEARCH_TIMEOUT_MS },
  ).catch(ignoreWikiError);
  return Boolean(result?.stdout.length);
}
