import { type Checkout, type CitedLineRange, parseCitation } from "../citations/mod.ts";
import { LIMITS } from "../core/mod.ts";
import {
  type ContextPage,
  hasCheckFailed,
  type PageSelection,
  selectPages,
  truncateText,
} from "../operations/cited_code.ts";
import { toQuotedPage } from "./format_context.ts";
import type { HookResponse } from "./hook_event.ts";
import type { HookRequest } from "./hook_request.ts";
import { formatInlineText, formatQuotedSource, formatQuotedSources, type QuotedSource } from "./quoted_sources.ts";
import type { FileEdit, FileRead } from "./tool_access.ts";

/** Less than the hook output limits of Claude Code (10,000 characters) and Codex (2,500 tokens). */
const MAX_RESPONSE_CHARS = 4000;
const MAX_PAGES = 12;
/** Pages that rank lower than this are never sent. */
const MAX_RANK = 48;
const EXCERPT_CHARS = { min: 300, max: 1500 };
const MAX_CITATIONS = 4;
const MAX_OMITTED_TITLES = 5;
const COMMIT_LIMITS = { count: 2, chars: 500, timeoutMs: 1000 };

interface CodeTarget {
  /** Relative to the checkout root. */
  path: string;
  lines?: CitedLineRange;
}

/** Responds with the unsent pages about the code in `reads`, and with the commits that explain it. */
export async function deliverPagesForReads(request: HookRequest, reads: FileRead[]): Promise<string> {
  const checkout = await request.openCheckout();
  const targets = toTargets(checkout, reads);
  const selection = await selectUnsentPages(request, targets, () => Promise.resolve(targets));
  const sources = claimPages(request, selection, { withFreshStates: true }).sources;
  if (selection.pages.length && sources.length) sources.push(...await listCommits(request, targets, sources));
  return formatQuotedSources("The wiki on the code that you read.", sources);
}

/** Responds with the unsent pages about files that have already been edited. */
export async function deliverPagesAfterEdits(request: HookRequest, edits: FileEdit[]): Promise<string> {
  const selection = await selectUnsentPages(request, toTargets(await request.openCheckout(), edits));
  const { sources } = claimPages(request, selection, { withFreshStates: true });
  return formatQuotedSources("The wiki on the code that you edited.", sources);
}

/**
 * Responds with the unsent pages about the code that `edits` are about to change. Holds the call if one of them cites
 * that code, but only after recording the hold, so that a retry always succeeds.
 */
export async function deliverPagesBeforeEdits(
  request: HookRequest,
  edits: FileEdit[],
): Promise<HookResponse | undefined> {
  const { client, options, session, signal } = request;
  const checkout = await request.openCheckout();
  let targets = toTargets(checkout, edits);
  const selection = await selectUnsentPages(request, targets, async () => {
    const { findEditedLines } = await import("./edited_lines.ts");
    const ranges = edits.flatMap((edit) => (findEditedLines(edit) ?? [undefined]).map((lines) => ({ ...edit, lines })));
    return targets = toTargets(checkout, ranges);
  });
  const { sentPages } = request.selectWiki();
  const needsHold = selection.pages.some((page) => isBinding(page) && !sentPages.hasAnyRevision(page.path));
  const hasFailed = signal.aborted || hasFailedCheck(selection);
  const getFileKey = ({ path }: CodeTarget) => `${session.agentId}\n${path}`;
  const isHeld = needsHold && options.holdsEdits && !hasFailed &&
    !targets.some((target) => session.turn.has("held_file", getFileKey(target))) &&
    session.turn.create("held_edit", `${session.agentId}\n${JSON.stringify(targets)}`);
  if (!isHeld && !client.hooks.informsBeforeTool) return undefined;
  // Context reaches the model after the edit, when "fresh" may no longer be true.
  const { sources, pages, omittedCount } = claimPages(request, selection, { withFreshStates: isHeld });
  // A concurrent hook may have sent the pages meanwhile.
  if (!isHeld || !pages.length) {
    return { action: "inform", text: formatQuotedSources("The wiki on the code in this edit.", sources) };
  }
  // The pages that did not fit must not hold a corrected version of the edit.
  if (omittedCount) { for (const target of targets) session.turn.create("held_file", getFileKey(target)); }
  const introduction =
    "Not applied yet: the wiki has a record on this code. If the change is still right, repeat the " +
    "call; it will not be held again.";
  return { action: "hold", text: formatQuotedSources(introduction, sources) };
}

/** Whether `page` is in force and cites the code, as opposed to mentioning it. */
function isBinding({ code, mentions, superseded, status, from_branch }: ContextPage): boolean {
  return code.length > 0 && !mentions && !superseded && !from_branch && status !== "deprecated";
}

function toTargets(checkout: Checkout, accesses: FileRead[]): CodeTarget[] {
  return accesses.flatMap(({ file, lines }) => {
    const path = checkout.toRelativePath(file);
    return path ? { path, lines } : [];
  }).slice(0, LIMITS.contextFiles);
}

/**
 * Selects the pages about `files` that the agent does not have.
 * @param listTargets Narrows `files` to lines. That needs a parser, so it is called only if it can affect the result.
 */
async function selectUnsentPages(
  request: HookRequest,
  files: CodeTarget[],
  listTargets?: () => Promise<CodeTarget[]>,
): Promise<PageSelection> {
  const { sentPages } = request.selectWiki();
  const context = await request.openWiki();
  const select = (anchors: string[]) =>
    !anchors.length ? { pages: [] } : selectPages(context, {
      anchors,
      limit: MAX_RANK,
      maxChars: EXCERPT_CHARS.max,
      onlyGoverning: true,
      onlyCovering: true,
      withCauses: false,
      filter: (page) => !page.superseded && !sentPages.has(page),
    });
  const selection: PageSelection = await select([...new Set(files.map(({ path }) => path))]);
  const targets = selection.pages.some(isAboutPartOfFile) && !hasFailedCheck(selection)
    ? await listTargets?.()
    : undefined;
  if (!targets || targets.length && targets.every(({ lines }) => !lines)) return selection;
  return await select(targets.map(({ path, lines }) => lines ? `${path}:${lines.join("-")}` : path));
}

function hasFailedCheck({ pages }: PageSelection): boolean {
  return pages.some(({ code }) => code.some(hasCheckFailed));
}

function isAboutPartOfFile({ code, mentions }: ContextPage): boolean {
  return Boolean(mentions) || code.some(({ anchor }) => {
    const { symbol, lines } = parseCitation(`./${anchor}`);
    return symbol || lines;
  });
}

/** Records the pages that fit in one response as sent, and formats them. The others are listed by title. */
function claimPages(
  request: HookRequest,
  selection: PageSelection,
  options: { withFreshStates: boolean },
): { pages: ContextPage[]; sources: QuotedSource[]; omittedCount: number } {
  const { sentPages } = request.selectWiki();
  const [pages, sources, omittedPages]: [ContextPage[], QuotedSource[], ContextPage[]] = [[], [], []];
  let remainingChars = MAX_RESPONSE_CHARS;
  for (const [index, page] of selection.pages.entries()) {
    // The best page gets the longest excerpt.
    const maxChars = Math.max(EXCERPT_CHARS.min, remainingChars / Math.min(3, selection.pages.length - index));
    const excerpt = truncateText(page.excerpt, Math.floor(maxChars));
    const source = toQuotedPage({ ...page, excerpt, code: page.code.slice(0, MAX_CITATIONS) }, options);
    const { length } = formatQuotedSource(source);
    if (pages.length === MAX_PAGES || pages.length && length > remainingChars) omittedPages.push(page);
    else if (sentPages.add(page)) {
      pages.push(page);
      sources.push(source);
      remainingChars -= length;
    }
  }
  if (omittedPages.length) {
    const titles = omittedPages.slice(0, MAX_OMITTED_TITLES).map(({ path, title }) => `${title} (${path})`);
    sources.push({ origin: `${omittedPages.length} more; wiki_context has them`, text: titles.join("\n") });
  }
  const reason = selection.pages_incomplete;
  if (reason && request.session.window.claim("notice", reason)) {
    sources.push({ origin: "other pages may apply", text: formatInlineText(reason) });
  }
  return { pages, sources, omittedCount: omittedPages.length };
}

/** Lists the unsent commits that state a reason for `targets`, if they fit in a response after `pageSources`. */
async function listCommits(
  request: HookRequest,
  targets: CodeTarget[],
  pageSources: QuotedSource[],
): Promise<QuotedSource[]> {
  const remainingChars = MAX_RESPONSE_CHARS - pageSources.map(formatQuotedSource).join("").length;
  const limit = Math.min(COMMIT_LIMITS.count, Math.floor(remainingChars / COMMIT_LIMITS.chars));
  if (limit < 1) return [];
  const { findExplainingCommits } = await import("../code_history/explaining_commits.ts");
  const { commits } = await findExplainingCommits(await request.openCheckout(), targets, {
    limit,
    needsReason: true,
    signal: AbortSignal.any([request.signal, AbortSignal.timeout(COMMIT_LIMITS.timeoutMs)]),
    cacheDirectory: request.options.cacheDirectory,
  });
  return commits.filter(({ sha }) => request.session.window.claim("sent", sha)).map(({ sha, at, subject, body }) => ({
    origin: `commit ${sha.slice(0, 10)}, ${at.slice(0, 10)}`,
    text: truncateText(`${subject}\n${body}`, COMMIT_LIMITS.chars),
  }));
}
