import { join, resolve, sep } from "node:path";
import { PAGES_DIRECTORY } from "../repository/mod.ts";
import { type FileSnapshot, type LineSnapshot, readChangedStamps, takeLineSnapshot } from "./file_snapshot.ts";
import type { HookResponse, ToolCall } from "./hook_event.ts";
import type { HookRequest } from "./hook_request.ts";
import { formatQuotedSources } from "./quoted_sources.ts";
import { listToolEdits, listToolReads, type ToolAccess } from "./tool_access.ts";

/** What `handleBeforeTool` passes to `handleAfterTool`. */
interface PendingCall {
  snapshot: FileSnapshot;
  /** The files of the checkout that the agent edits for the first time in this turn, by relative path. */
  originals: Record<string, LineSnapshot>;
  writesPage?: boolean;
}

const PAGE_WRITE_TOOL = /wiki_(create|update|edit)_page$/;
/** Matches a page's path in a tool's JSON result, which may be escaped, and in the Markdown heading `(path@rev`. */
const RESULT_PAGE_PATH = /"path\\*":\\*"([^"\\]+)\\*",\\*"rev|\(([^()"\\]+)@\d+[,)]/g;

/** Takes a snapshot of the files that a call may change, and delivers the pages about the code that it edits. */
export async function handleBeforeTool(request: HookRequest): Promise<HookResponse | undefined> {
  const { session, event: { tool } } = request;
  if (tool!.kind === "subagent") {
    request.selectWiki();
    return void session.enterSubagent(getCallKey(tool!));
  }
  const { edits, mayEditOtherFiles = false, writesPage } = await analyzeToolCall(request);
  if (!edits.length && !mayEditOtherFiles) return undefined;
  request.selectWiki(edits[0]?.file);
  const { takeSnapshot } = await import("./hook_staleness.ts");
  const snapshot = await takeSnapshot(request, edits.map(({ file }) => file), mayEditOtherFiles);
  const checkout = await request.openCheckout();
  const originals: PendingCall["originals"] = {};
  for (const { file, isGenerated } of edits) {
    const path = checkout.toRelativePath(file);
    if (path && !isGenerated && !session.turn.has("original", file)) originals[path] = takeLineSnapshot(file);
  }
  const writesPageFile = edits.some(({ file }) => isPageFile(file));
  const call: PendingCall = { snapshot, originals, writesPage: writesPage || writesPageFile };
  session.turn.write("call", getCallKey(tool!), call);
  return edits.length ? await (await import("./hook_pages.ts")).deliverPagesBeforeEdits(request, edits) : undefined;
}

/** Delivers the pages about the code that a call has read, and names the pages that it has made stale. */
export async function handleAfterTool(request: HookRequest): Promise<HookResponse | undefined> {
  const { session, client, event: { tool } } = request;
  const callKey = getCallKey(tool!);
  if (tool!.kind === "subagent") return void session.leaveSubagent(callKey);
  if (tool!.kind === "wiki") return void recordWikiCall(request, tool!);
  const call = session.turn.read<PendingCall>("call", callKey);
  if (call) {
    session.turn.delete("call", callKey);
    // The command may have changed the event's `cwd`.
    request.selectWiki(join(call.snapshot.root, PAGES_DIRECTORY));
  }
  const texts = [call ? await reportChanges(request, call) : ""];
  const { reads, edits } = await analyzeToolCall(request);
  const needsEditPages = edits.length > 0 && !(call && client.hooks.informsBeforeTool);
  if (reads.length || needsEditPages) {
    request.selectWiki((reads[0] ?? edits[0]).file);
    const { deliverPagesAfterEdits, deliverPagesForReads } = await import("./hook_pages.ts");
    texts.unshift(await (reads.length ? deliverPagesForReads(request, reads) : deliverPagesAfterEdits(request, edits)));
  }
  return { action: "inform", text: texts.filter(Boolean).join("\n\n") };
}

async function analyzeToolCall({ event: { tool, cwd } }: HookRequest): Promise<ToolAccess> {
  const { kind, input } = tool!;
  if (kind !== "shell") {
    return {
      reads: kind === "read" ? listToolReads(input, cwd) : [],
      edits: kind === "edit" ? listToolEdits(input, cwd) : [],
    };
  }
  const { analyzeShellCommand } = await import("./shell_access.ts");
  const directory = input.dir_path ?? input.working_directory ?? input.workdir ?? ".";
  return analyzeShellCommand(String(input.command ?? ""), resolve(cwd, String(directory)));
}

/** Records what `call` has changed for the end of the turn. Returns the text about the pages that it made stale. */
async function reportChanges(request: HookRequest, { snapshot, originals, writesPage }: PendingCall): Promise<string> {
  const { turn } = request.session;
  if (writesPage) turn.create("page_written");
  const changedStamps = readChangedStamps(snapshot);
  if (!Object.keys(changedStamps).length) return "";
  for (const [path, original] of Object.entries(originals)) {
    if (path in changedStamps && !turn.has("original", original.file)) turn.write("original", original.file, original);
  }
  const { findNewlyStale, toQuotedCitations } = await import("./hook_staleness.ts");
  const citations = await findNewlyStale(request, snapshot, changedStamps);
  return formatQuotedSources("This change affects wiki pages.", toQuotedCitations(citations));
}

/** Records the pages that the agent has read or written through the MCP server, so that no hook repeats them. */
function recordWikiCall(request: HookRequest, { name, input, output = "" }: ToolCall): void {
  const { sentPages } = request.selectWiki();
  const resultPaths = name.endsWith("wiki_context")
    ? Array.from(
      JSON.stringify(output).matchAll(RESULT_PAGE_PATH),
      ([, jsonPath, headingPath]) => jsonPath ?? headingPath,
    )
    : [];
  for (const path of typeof input.path === "string" ? [input.path] : resultPaths) sentPages.addFetched(path);
  if (PAGE_WRITE_TOOL.test(name)) request.session.turn.create("page_written");
}

function isPageFile(file: string): boolean {
  return file.split(sep).includes(PAGES_DIRECTORY);
}

/** Without an id, the key omits the fields that a user can change while approving the call. */
function getCallKey({ id, name, input }: ToolCall): string {
  return id ?? JSON.stringify([name, input.file_path, input.old_string, input.command, input.prompt]);
}
