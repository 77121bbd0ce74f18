import { join, sep } from "node:path";
import { countChangedLines, type LineSnapshot } from "./file_snapshot.ts";
import type { HookResponse } from "./hook_event.ts";
import type { HookRequest } from "./hook_request.ts";
import type { StaleFile } from "./hook_staleness.ts";
import { formatQuotedSources, type QuotedSource } from "./quoted_sources.ts";

/** A turn is substantial if it reaches `lineCount`, or both of the limits for an edit that spans files. */
const SUBSTANTIAL_WORK = { lineCount: 60, fileCount: 3, multiFileLineCount: 15 };

const REMINDER_PREFIX = "Wiki reminder:";
const REPAIR_REQUEST = "this turn made the pages below stale. Correct each, or confirm it if it still holds: " +
  "wiki_edit_page with its anchors in `code`.";
const RECORD_REQUEST = "If this turn made a decision whose reason the code does not show, record it with " +
  "wiki_create_page, citing the code. Otherwise write nothing.";

/** Starts a turn, and responds with what the prompt recalls. */
export async function handlePrompt(request: HookRequest): Promise<HookResponse | undefined> {
  const { session, event: { prompt, turnId, agentId } } = request;
  // Some clients submit the reminder as a prompt.
  if (agentId || prompt.trimStart().startsWith(REMINDER_PREFIX)) return undefined;
  const { sentPages } = request.selectWiki();
  // A message that arrives during a turn has that turn's id.
  if (!turnId || !session.turn.has("id", turnId)) {
    session.turn.clear();
    session.root.delete("reminded");
    if (turnId) session.turn.create("id", turnId);
  }
  const text = await (await import("./prompt_recall.ts")).recallForPrompt({
    prompt,
    conversation: request.event.sessionId,
    stateDirectory: session.window.path,
    openWiki: () => request.openWiki(),
    markSent: (id, page) => page ? sentPages.add(page) : session.window.claim("sent", id),
    startIndexing: request.options.startIndexing,
    signal: request.signal,
  });
  return { action: "inform", text };
}

/** Extends the turn once if it has left pages stale, or if it was substantial and wrote no page. */
export async function handleTurnEnd(request: HookRequest): Promise<HookResponse | undefined> {
  const { session, event } = request;
  using cleanup = new DisposableStack();
  cleanup.defer(() => session.turn.clear());
  if (event.isContinuation) return void session.root.delete("reminded");
  const staleFiles = session.turn.list<StaleFile>("stale_file");
  const needsRecord = !session.turn.has("page_written") && isSubstantial(session.turn.list<LineSnapshot>("original"));
  const staleSources = staleFiles.length ? await listStaleSources(request, staleFiles) : [];
  // Without the record, a client that does not report continuations could loop.
  if (!staleSources.length && !needsRecord || !session.root.create("reminded")) return undefined;
  const paragraphs = [formatQuotedSources(REPAIR_REQUEST, staleSources), needsRecord && RECORD_REQUEST];
  return { action: "continue", text: `${REMINDER_PREFIX} ${paragraphs.filter(Boolean).join("\n\n")}` };
}

/** Measures the net change since `originals`, so that work that was reverted does not count. */
function isSubstantial(originals: LineSnapshot[]): boolean {
  const lineCounts = originals.map(countChangedLines).filter(Boolean);
  const lineCount = lineCounts.reduce((sum, count) => sum + count, 0);
  return lineCount >= SUBSTANTIAL_WORK.lineCount ||
    lineCounts.length >= SUBSTANTIAL_WORK.fileCount && lineCount >= SUBSTANTIAL_WORK.multiFileLineCount;
}

/** A process checks one worktree: that of the event if the turn made pages stale there, or else the first. */
async function listStaleSources(request: HookRequest, staleFiles: StaleFile[]): Promise<QuotedSource[]> {
  const roots = staleFiles.map(({ root }) => root).sort((a, b) => b.length - a.length);
  const root = roots.find((root) => `${request.event.cwd}${sep}`.startsWith(`${root}${sep}`)) ?? roots[0];
  const paths = staleFiles.filter((file) => file.root === root).map(({ path }) => path);
  request.selectWiki(join(root, paths[0]));
  const { listStaleInTurn, toQuotedCitations } = await import("./hook_staleness.ts");
  return toQuotedCitations(await listStaleInTurn(request, paths));
}
