import { type AgentClient, HOOK_TIMEOUT_SECONDS, type HookEventType } from "./clients.ts";
import { formatHookResponse, type HookResponse, parseHookEvent } from "./hook_event.ts";
import { type HookOptions, HookRequest } from "./hook_request.ts";
import { formatInlineText } from "./quoted_sources.ts";

/**
 * One second less than the client's hook timeout. The deadline is long because a response can take several seconds
 * under CPU load.
 */
const DEADLINE_MS = (HOOK_TIMEOUT_SECONDS - 1) * 1000;
/** Aborts citation checks in time to send the pages before `DEADLINE_MS`. Aborted citations are `unchecked`. */
const CHECK_DEADLINE_MS = DEADLINE_MS - 500;

type HookHandler = (request: HookRequest) => Promise<HookResponse | undefined>;

const handleAfterTool: HookHandler = async (request) => (await import("./hook_tools.ts")).handleAfterTool(request);

/** Each handler is imported lazily, since a process handles one event. */
const HANDLERS: Record<HookEventType, HookHandler> = {
  start: async (request) => (await import("./hook_briefing.ts")).handleStart(request),
  compact: ({ session }) => Promise.resolve(void session.window.clear()),
  prompt: async (request) => (await import("./hook_turn.ts")).handlePrompt(request),
  turnEnd: async (request) => (await import("./hook_turn.ts")).handleTurnEnd(request),
  beforeTool: async (request) => (await import("./hook_tools.ts")).handleBeforeTool(request),
  afterTool: handleAfterTool,
  afterToolFailure: handleAfterTool,
};

/** Reads one event of `client` and writes the response. Rejects on malformed input or at the deadline. */
export async function runHook(client: AgentClient, options: HookOptions): Promise<void> {
  const checkSignal = AbortSignal.timeout(CHECK_DEADLINE_MS);
  const { promise: timeout, reject } = Promise.withResolvers<never>();
  using cleanup = new DisposableStack();
  cleanup.adopt(setTimeout(reject, DEADLINE_MS, new Error(`timed out after ${DEADLINE_MS} ms`)), clearTimeout);

  const event = parseHookEvent(client, await Promise.race([options.readInput(), timeout]));
  if (!event) return;
  const request = new HookRequest(client, event, options, checkSignal);
  if (!claimEvent(request)) return;
  const response = await Promise.race([HANDLERS[event.type](request), timeout]).catch((error) => {
    options.logError(error);
    return createFailureNotice(request, error.message);
  });
  if (response?.text) options.writeOutput(`${formatHookResponse(client, event, response)}\n`);
  if (event.type === "start" && request.selectedWiki) await Promise.race([options.startIndexing?.(), timeout]);
  await Promise.race([options.closeWiki(), timeout]);
}

/**
 * Returns false if another installed copy of the hook has taken this event: a plugin's and a project's both run, and
 * some clients also run each other's. A copy keeps an event that it has taken, since an equal one can recur.
 */
function claimEvent(request: HookRequest): boolean {
  const { client, event, options, session: { root } } = request;
  if (event.type === "start" || event.type === "prompt") request.selectWiki();
  // The session has state only if there is a wiki.
  else if (!root.has("claims")) return true;
  const claims = root.openSubdirectory("claims");
  const eventKey = JSON.stringify([
    event.type,
    event.turnId,
    event.prompt,
    event.isResumed,
    event.tool?.id ?? event.tool?.input,
  ]);
  const ownerKey = `${client.name} ${options.isPlugin} ${eventKey}`;
  return claims.claim("event", eventKey) ? claims.claim("owner", ownerKey) : claims.has("owner", ownerKey);
}

/**
 * Returns a notice that the wiki could not be read, since empty output means that no page applies. Returns undefined if
 * there is no wiki, if the event cannot add context, or if the agent has already been sent this notice.
 */
function createFailureNotice(request: HookRequest, cause: string): HookResponse | undefined {
  const { client, event: { type }, session, selectedWiki } = request;
  if (!selectedWiki || type === "turnEnd" || type === "beforeTool" && !client.hooks.informsBeforeTool) return undefined;
  const text = `This project's wiki could not be read (${formatInlineText(cause)}). Pages may apply to the code that ` +
    "you edit, and their citations were not checked. Call wiki_context on the whywiki server before you edit a file.";
  return session.window.claim("notice", text) ? { action: "inform", text } : undefined;
}
