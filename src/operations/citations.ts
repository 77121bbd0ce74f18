import * as z from "zod";
import {
  type ChangeCauses,
  type Citation,
  type CitationCheckOptions,
  formatAnchor,
  formatCitation,
  listCitations,
  listPageCitations,
  normalizeAnchor,
  parseCitation,
  UNPINNED_REASON,
} from "../citations/mod.ts";
import { ignoreWikiError, LIMITS, quoteValue, WikiError } from "../core/mod.ts";
import * as store from "../store/mod.ts";
import { pathSchema, prefixSchema } from "./input_schemas.ts";
import { defineOperation, type OperationContext, performOperation } from "./operation.ts";
import { mayReadRepository } from "./operation_context.ts";
import { attachOrigins, findNewerBranch, listOtherRepositories, type OriginCarrier } from "./origins.ts";
import { getCitationSchema, type InferOutput } from "./output_schemas.ts";
import { createSectionNoticeSchema, getSectionNotice } from "./sections.ts";
import { truncateRange } from "./truncate_range.ts";

/** A citation's anchor and its state in the caller's checkout. */
export type CitationStatus = InferOutput<typeof getCitationSchema> & OriginCarrier & {
  /** Set by an operation's `run`, and removed by `checkCitations`. */
  pin?: string;
};

/** The schema of a `CitationStatus` before `checkCitations`. */
export const createStoredStatusSchema = () => getCitationSchema().extend({ pin: z.string().optional() });

/** The diff length limit by client. The browser's is higher, since users review the diff before confirming a page. */
const MAX_DIFF_CHARS = { web: 50_000, other: 2000 };
const MAX_SUBJECT_CHARS = 200;

/** Converts an `entry` of `code:` to a status in the state `unchecked`, which needs no checkout. */
export function createUncheckedStatus(entry: string): CitationStatus {
  const citation = parseCitation(entry);
  return { anchor: formatAnchor(citation), state: "unchecked", pin: citation.pin };
}

/** Lists a page's citations for `checkCitations`. Returns undefined if there are none, so that JSON omits the field. */
export function listUncheckedStatuses({ db }: store.ScopedDatabase, pageId: number): CitationStatus[] | undefined {
  const statuses = listPageCitations(db, pageId).map(createUncheckedStatus);
  return statuses.length ? statuses : undefined;
}

export interface StatusCheckOptions extends CitationCheckOptions {
  /** Default: true. */
  withCauses?: boolean;
  /** Default: `MAX_DIFF_CHARS` of the caller's client. */
  maxDiffChars?: number;
}

/**
 * Updates `statuses` in place from the caller's checkout, which is opened only if `statuses` is not empty. Pass all the
 * statuses of a response in one call, so that they share a git process.
 */
export async function checkCitations(
  context: OperationContext,
  allStatuses: CitationStatus[] = [],
  options: StatusCheckOptions = {},
): Promise<void> {
  const { policy, caller } = context;
  const checkout = allStatuses.length ? await policy.openCheckout?.() : undefined;
  const otherRepositories = await listOtherRepositories(context, allStatuses);
  for (const status of allStatuses) {
    const repo = status.origin?.repo;
    if (!repo || !otherRepositories.has(repo)) continue;
    Object.assign(status, { state: "unchecked", repo, reason: `it refers to the repository ${quoteValue(repo)}` });
  }
  const statuses = allStatuses.filter(({ repo }) => !repo);
  const citations = statuses.map(toCitation);
  const writes = statuses.map(({ origin }) => origin?.write);
  allStatuses.forEach(removeStoreFields);
  const withCauses = (options.withCauses ?? true) && mayReadRepository(caller);
  const checkResults = await checkout?.checkCitations(citations, { ...options, withCauses }) ?? [];
  const maxChars = options.maxDiffChars ?? (caller.via === "web" ? MAX_DIFF_CHARS.web : MAX_DIFF_CHARS.other);
  for (const [index, { state, movedTo, diff: fullDiff, reason, causes }] of checkResults.entries()) {
    const write = writes[index];
    const newerBranch = write && (state === "changed" || state === "missing") &&
      await findNewerBranch(checkout!, citations[index], state, write).catch(ignoreWikiError);
    if (newerBranch) {
      const reason = `the cited code is from the branch ${
        quoteValue(newerBranch)
      }, and this checkout does not have it yet`;
      Object.assign(statuses[index], { from_branch: newerBranch, reason });
      continue;
    }
    const diff = fullDiff && fullDiff.length > maxChars
      ? `${fullDiff.slice(...truncateRange(fullDiff, 0, fullDiff.length, maxChars))}…\n`
      : fullDiff;
    Object.assign(statuses[index], { state }, movedTo && { moved_to: movedTo }, diff && { diff }, reason && { reason });
    if (causes) Object.assign(statuses[index], formatCauses(causes));
  }
}

function removeStoreFields(status: CitationStatus): void {
  delete status.pin;
  delete status.origin;
}

function formatCauses({ commits, isUncommitted }: ChangeCauses): Pick<CitationStatus, "commits" | "uncommitted"> {
  return {
    commits: commits.map(({ sha, subject }) => ({ sha, subject: subject.slice(0, MAX_SUBJECT_CHARS).toWellFormed() })),
    ...isUncommitted && { uncommitted: true },
  };
}

function toCitation({ anchor, pin }: CitationStatus): Citation {
  return { ...parseCitation(`./${anchor}`), pin };
}

export function isStaleCitation({ state }: CitationStatus): boolean {
  return state === "changed" || state === "missing";
}

/** Whether `status` cites code of another repository, or of a branch that the checkout has not merged. */
export function isInapplicableCitation({ repo, from_branch }: CitationStatus): boolean {
  return repo !== undefined || from_branch !== undefined;
}

/** Whether `status` applies to the checkout, but its check could not run. */
export function isUncheckedCitation(status: CitationStatus): boolean {
  return status.state === "unchecked" && !isInapplicableCitation(status);
}

/** Whether `status` must appear in output that omits passing citations. */
export function isStaleOrUncheckedCitation(status: CitationStatus): boolean {
  return isStaleCitation(status) || status.state === "unchecked";
}

/** Orders stale citations first and unchecked ones second, so that a truncated list never omits them. */
export function compareBySeverity(a: CitationStatus, b: CitationStatus): number {
  return Number(isStaleCitation(b)) - Number(isStaleCitation(a)) ||
    Number(isUncheckedCitation(b)) - Number(isUncheckedCitation(a));
}

/** Returns why a citation is `unchecked`. Its `reason` is absent only if there is no checkout. */
export function getUncheckedReason({ reason }: CitationStatus): string {
  return reason ?? "there is no checkout; run in one, or pass -repo";
}

/** Whether the cited lines have changed and their current range is unknown. */
export function hasUnknownLineRange({ state, reason }: CitationStatus): boolean {
  return state === "changed" && reason !== undefined;
}

export const listCitationStatuses = defineOperation({
  name: "citations",
  role: "read",
  description: "The code citations of one page, or of a section's pages that are not superseded, with their states.",
  input: z.strictObject({ path: pathSchema.optional(), prefix: prefixSchema }),
  createOutputSchema: () =>
    z.strictObject({
      citations: z.array(getCitationSchema().extend({ path: z.string() })),
      notice: createSectionNoticeSchema(),
    }),
  run(context, { path, prefix = "" }) {
    const page = path ? store.findPage(context, path) : undefined;
    const rows = path
      ? (page ? listPageCitations(context.db, page.id) : []).map((entry) => ({ path: page!.path, entry }))
      : listCitations(context, prefix, -1);
    const citations = rows.map(({ path, entry }) => ({ path, ...createUncheckedStatus(entry) }));
    attachOrigins(context, citations);
    return { citations, ...!path && getSectionNotice(context, prefix, citations) };
  },
  async runLocally(context, _input, runOnStore) {
    const response = await runOnStore();
    await checkCitations(context, response.citations);
    return response;
  },
});

/** Lists the statuses of `listCitationStatuses` before their check, so that the caller chooses its options. */
export async function listStoredStatuses(context: OperationContext, input: { path?: string; prefix?: string }) {
  return (await performOperation({ ...listCitationStatuses, runLocally: undefined }, context, input)).citations;
}

const anchorListSchema = z.array(z.string()).max(LIMITS.citations).optional();

export const CITATION_FIELDS = {
  code: anchorListSchema.describe(
    "Code to pin the page to, or confirm it against: src/a.ts#Pool.get, a.ts#L5-L9, a file, a glob",
  ),
  uncite: anchorListSchema.describe("Citations to drop"),
};

export interface CitationEdits {
  path: string;
  code?: string[];
  uncite?: string[];
}

/**
 * Pins each anchor in `code` to the checkout, and adds to `uncite` the page's citations whose code has moved to one of
 * those anchors. Returns undefined if `code` is empty or there is no checkout.
 * @throws `ambiguous` if `code` repeats a cited line range that may now contain other code, unless `uncite` has that
 * range too.
 */
export async function pinCitations(
  context: OperationContext,
  { path, code, uncite = [] }: CitationEdits,
): Promise<Omit<CitationEdits, "path"> | undefined> {
  const checkout = code?.length ? await context.policy.openCheckout?.() : undefined;
  if (!checkout) return undefined;
  const pinnedCitations = await Array.fromAsync(code!, (anchor) => checkout.pinAnchor(anchor));
  const pinnedAnchors = new Set<string | undefined>(pinnedCitations.map(formatAnchor));
  const existingStatuses = await listStoredStatuses(context, { path });
  await checkCitations(context, existingStatuses, { withCauses: false });
  const movedStatuses = existingStatuses.filter(({ moved_to }) => pinnedAnchors.has(moved_to));
  const removedAnchors = new Set(uncite.map(normalizeAnchor));
  const otherRepository = existingStatuses.find(({ repo, anchor }) => repo && !removedAnchors.has(anchor))?.repo;
  if (otherRepository) {
    throw new WikiError(
      "bad_request",
      `cannot cite this repository's code on ${quoteValue(path)}: its citations refer to ${
        quoteValue(otherRepository)
      }. ` +
        "Write another page, or change `repo:` first",
    );
  }
  // When several cited ranges shift together, one range's new anchor may equal another's old anchor.
  const isReassigned = (status: CitationStatus) =>
    movedStatuses.some(({ anchor }) => anchor === status.anchor) &&
    movedStatuses.some(({ moved_to }) => moved_to === status.anchor);
  for (const status of existingStatuses) {
    if (pinnedAnchors.has(status.anchor) && !removedAnchors.has(status.anchor) && !isReassigned(status)) {
      assertConfirmable(status);
    }
  }
  return {
    code: pinnedCitations.map(formatCitation),
    uncite: [...uncite, ...movedStatuses.map(({ anchor }) => anchor)],
  };
}

/**
 * Throws `ambiguous` if `status` is a line range that may now contain other code. Unlike a symbol or a file, a range
 * can always be pinned, so pinning does not detect this.
 */
function assertConfirmable(status: CitationStatus): void {
  const { anchor, state, moved_to, reason } = status;
  if (
    !toCitation(status).lines ||
    !moved_to && state !== "missing" && !hasUnknownLineRange(status) && !hasCheckFailed(status) &&
      !isInapplicableCitation(status)
  ) {
    return;
  }
  const remedy = moved_to
    ? `the cited lines are now ${quoteValue(moved_to)}; cite that anchor`
    : `${reason}. Drop this citation (uncite, or cite -remove) and cite the code's new anchor`;
  const candidates = moved_to ? [moved_to] : [];
  throw new WikiError("ambiguous", `cannot confirm ${quoteValue(anchor)}: ${remedy}`, { candidates });
}

export function hasCheckFailed(status: CitationStatus): boolean {
  return isUncheckedCitation(status) && status.reason !== UNPINNED_REASON;
}

/** The `runLocally` step of a write of one page. It pins `input.code`, and checks the citations of the response. */
export async function runWithPinnedCitations<Output extends { code?: CitationStatus[] }>(
  context: OperationContext,
  input: CitationEdits,
  runOnStore: (overrides?: object) => Promise<Output>,
): Promise<Output> {
  const response = await runOnStore(await pinCitations(context, input));
  await checkWrittenCitations(context, response.code);
  return response;
}

/** Like `checkCitations`, but a checkout that cannot be opened does not fail a write that has already committed. */
export async function checkWrittenCitations(context: OperationContext, statuses: CitationStatus[] = []): Promise<void> {
  await checkCitations(context, statuses).catch((error) => {
    if (!(error instanceof WikiError)) throw error;
    for (const status of statuses) {
      removeStoreFields(status);
      status.reason = error.message;
    }
  });
}
