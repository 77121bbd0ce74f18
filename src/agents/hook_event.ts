import { resolve } from "node:path";
import { decodeJson } from "../core/mod.ts";
import { type AgentClient, type HookEventType, type ToolKind, WIKI_TOOL_PATTERN } from "./clients.ts";

// The adapter between the clients' hook protocols and the client-independent events and responses of the handlers.

export interface ToolCall {
  kind: ToolKind;
  name: string;
  /** Identifies the call in its `beforeTool` and `afterTool` events. Absent if the client sends none. */
  id?: string;
  input: Record<string, unknown>;
  output?: unknown;
}

/** A hook event in a client-independent form. */
export interface HookEvent {
  type: HookEventType;
  sessionId?: string;
  /** Set in a subagent, if the client identifies it. */
  agentId?: string;
  turnId?: string;
  cwd: string;
  /** Whether the session was resumed, so that earlier hook output is still in the model's context. */
  isResumed: boolean;
  /** Whether the turn has already been extended by a `turnEnd` hook. */
  isContinuation: boolean;
  prompt: string;
  /** Set for `beforeTool`, `afterTool` and `afterToolFailure`. */
  tool?: ToolCall;
}

export interface HookResponse {
  /** `inform` adds `text` to the model's context, `hold` rejects the tool call, and `continue` extends the turn. */
  action: "inform" | "hold" | "continue";
  text: string;
}

/** The union of the fields that the clients send. VS Code documents camelCase names, but its source uses snake_case. */
interface HookPayload {
  hook_event_name?: string;
  hookEventName?: string;
  session_id?: string;
  sessionId?: string;
  conversation_id?: string;
  agent_id?: string;
  prompt_id?: string;
  turn_id?: string;
  cwd?: string;
  workspace_roots?: string[];
  source?: string;
  trigger?: string;
  prompt?: string;
  stop_hook_active?: boolean;
  loop_count?: number;
  status?: string;
  tool_name?: string;
  tool_use_id?: string;
  tool_input?: Record<string, unknown>;
  tool_response?: unknown;
  tool_output?: unknown;
}

const TOOL_EVENT_TYPES: HookEventType[] = ["beforeTool", "afterTool", "afterToolFailure"];

/**
 * Parses the JSON payload in `bytes`. Returns undefined if it matches no hook of `client`. Throws if it is malformed.
 */
export function parseHookEvent(client: AgentClient, bytes: ArrayBuffer | Uint8Array): HookEvent | undefined {
  const payload = decodeJson(bytes, "the event") as HookPayload;
  const eventName = payload.hook_event_name ?? payload.hookEventName;
  const entry = Object.entries(client.hooks.events).find(([, { name }]) => name === eventName);
  if (!entry) return undefined;
  const [type, matcher] = [entry[0] as HookEventType, entry[1].matcher];
  const isToolEvent = TOOL_EVENT_TYPES.includes(type);
  const tool = isToolEvent ? parseToolCall(client, payload) : undefined;
  const cause = payload.source ?? payload.trigger;
  if (isToolEvent ? !tool : matcher && cause && !matcher.split("|").includes(cause)) return undefined;
  return {
    type,
    sessionId: payload.conversation_id ?? payload.session_id ?? payload.sessionId,
    agentId: payload.agent_id,
    turnId: payload.prompt_id ?? payload.turn_id,
    cwd: resolve(Deno.cwd(), payload.cwd || payload.workspace_roots?.[0] || "."),
    isResumed: payload.source === "resume",
    // Cursor also reports the end of a turn that was aborted or has failed, which must not be extended.
    isContinuation: Boolean(
      payload.stop_hook_active || payload.loop_count || payload.status && payload.status !== "completed",
    ),
    // Gemini CLI puts the briefing in front of the first prompt.
    prompt: (payload.prompt ?? "").replace(/^<hook_context>[^]*?<\/hook_context>\s*/, ""),
    tool,
  };
}

function parseToolCall(client: AgentClient, payload: HookPayload): ToolCall | undefined {
  const { tool_name: name = "", tool_use_id: id, tool_input: input } = payload;
  const kind = new RegExp(`^${WIKI_TOOL_PATTERN}$`).test(name)
    ? "wiki"
    : Object.entries(client.hooks.tools).find(([, names]) => names.includes(name))?.[0] as ToolKind | undefined;
  return kind && { kind, name, id, input: input ?? {}, output: payload.tool_response ?? payload.tool_output };
}

type ResponseFormatters = Record<HookResponse["action"], (text: string, hookEventName: string) => unknown>;

const CLAUDE_FORMATTERS: ResponseFormatters = {
  inform: (additionalContext, hookEventName) => ({ hookSpecificOutput: { hookEventName, additionalContext } }),
  hold: (permissionDecisionReason, hookEventName) => ({
    hookSpecificOutput: { hookEventName, permissionDecision: "deny", permissionDecisionReason },
  }),
  continue: (reason) => ({ decision: "block", reason }),
};

/** No response approves a tool call, so the client's own permission rules always apply. */
const RESPONSE_FORMATTERS: Record<AgentClient["hooks"]["protocol"], ResponseFormatters> = {
  claude: CLAUDE_FORMATTERS,
  copilot: {
    // VS Code also runs Copilot CLI's hooks, and reads only `hookSpecificOutput`.
    inform: (additionalContext, hookEventName) => ({
      additionalContext,
      hookSpecificOutput: { hookEventName, additionalContext },
    }),
    hold: (permissionDecisionReason) => ({ permissionDecision: "deny", permissionDecisionReason }),
    continue: (reason, hookEventName) => ({
      decision: "block",
      reason,
      hookSpecificOutput: { hookEventName, decision: "block", reason },
    }),
  },
  vscode: {
    ...CLAUDE_FORMATTERS,
    continue: (reason, hookEventName) => ({ hookSpecificOutput: { hookEventName, decision: "block", reason } }),
  },
  gemini: {
    inform: CLAUDE_FORMATTERS.inform,
    hold: (reason) => ({ decision: "deny", reason }),
    continue: (reason) => ({ decision: "deny", reason }),
  },
  cursor: {
    inform: (text) => ({ additional_context: text }),
    hold: (text) => ({ permission: "deny", user_message: text, agent_message: text }),
    continue: (text) => ({ followup_message: text }),
  },
};

/** Returns the JSON that `client` expects on stdout for `response`. */
export function formatHookResponse({ hooks }: AgentClient, event: HookEvent, { action, text }: HookResponse): string {
  const clientAction = action === "continue" && hooks.continuesOnContext ? "inform" : action;
  return JSON.stringify(RESPONSE_FORMATTERS[hooks.protocol][clientAction](text, hooks.events[event.type]!.name));
}
