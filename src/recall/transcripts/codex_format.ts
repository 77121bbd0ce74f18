import { computeSha256 } from "../../core/mod.ts";
import {
  asObject,
  asObjects,
  asString,
  type JsonObject,
  parseTimestamp,
  type ReaderState,
  type RecordContent,
  type TranscriptFormat,
  type TranscriptMessage,
} from "./format.ts";

interface CodexState extends ReaderState {
  /** The key of the previous message, or the session id before the first. */
  previousKey?: string;
  /** The key before `previousKey`, from which a repetition of the previous message is recognized. */
  earlierKey?: string;
  /** A subagent's records before this ordinal are copies of its parent's. */
  firstOrdinal?: number;
  /** Whether events record the messages. Otherwise only the model's input does, mixed with injected context. */
  hasMessageEvents?: boolean;
}

type MessageText = Pick<TranscriptMessage, "role" | "text">;

/** The IDE extension and the app put the open files and selections before this heading. */
const REQUEST_HEADING = /^## My request(?: for Codex)?:/m;
const INJECTED_TEXT = /^\s*(?:<[\w-]+[\s>][^]*>\s*$|# AGENTS\.md instructions)/;
const PATCH_FILE_HEADER = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm;

/** Codex's `sessions/YYYY/MM/DD/rollout-*.jsonl`, in the legacy and the paginated history mode. */
export const CODEX_FORMAT: TranscriptFormat<CodexState> = {
  client: "codex",
  directories: ["sessions", "archived_sessions"],
  fileNamePattern: /^rollout-.*\.jsonl(?:\.zst)?$/,
  parseRecord,
};

function parseRecord(record: JsonObject, state: CodexState): RecordContent {
  if (typeof record.ordinal === "number" && record.ordinal < (state.firstOrdinal ?? 0)) return {};
  const payload = asObject(record.payload);
  if (record.type === "session_meta") readSessionMeta(payload, state);
  if (record.type === "turn_context") state.cwd = asString(payload.cwd) || state.cwd;
  const item = payload.type === "item_completed" ? asObject(payload.item) : payload;
  if (record.type !== "event_msg" && record.type !== "response_item") return {};
  const content = record.type === "event_msg" ? readEventMessage(item) : readModelMessage(item, state);
  if (!content) return { files: listFiles(item) };
  if (record.type === "event_msg") state.hasMessageEvents = true;
  const text = content.role === "user" ? content.text.split(REQUEST_HEADING).at(-1)!.trim() : content.text.trim();
  // Legacy messages have no id, and a fork copies them with new timestamps. A hash chain is equal in both copies.
  const computeKey = (previousKey = "") => computeSha256(`${previousKey}\n${content.role}\n${text}`);
  if (computeKey(state.earlierKey) === state.previousKey) return {};
  const key = computeKey(state.previousKey);
  [state.earlierKey, state.previousKey] = [state.previousKey, key];
  return { message: { role: content.role, key, at: parseTimestamp(record.timestamp), text } };
}

/** A legacy fork has its own `session_meta`, followed by a copy of its parent's log. */
function readSessionMeta(meta: JsonObject, state: CodexState): void {
  const [id, cwd] = [meta.id, meta.cwd].map(asString);
  if (!state.earlierKey) state.previousKey = id;
  if (state.header || !id || !cwd) return;
  const { subagent, internal } = asObject(meta.source);
  const spawn = asObject(asObject(subagent).thread_spawn);
  state.header = {
    conversation: asString(meta.session_id) || asString(spawn.parent_thread_id) || id,
    cwd,
    repositoryUrl: asString(asObject(meta.git).repository_url) || undefined,
    isSubagent: subagent !== undefined,
  };
  state.cwd = cwd;
  // Other subagents compact the context, review approvals or consolidate memories.
  state.isInternal = internal !== undefined ||
    subagent !== undefined && subagent !== "review" && !spawn.parent_thread_id;
  state.hasMessageEvents = meta.history_mode !== undefined;
  state.firstOrdinal = Number(meta.subagent_history_start_ordinal) || undefined;
}

function readEventMessage({ type, message, content }: JsonObject): MessageText | undefined {
  const role = type === "user_message" || type === "UserMessage"
    ? "user"
    : type === "agent_message" || type === "AgentMessage"
    ? "assistant"
    : undefined;
  const text = asString(message) || asObjects(content).map(({ text }) => asString(text)).join("\n");
  return role && { role, text: role === "user" && /^<(?:hook_prompt|environment_context)\b/.test(text) ? "" : text };
}

function readModelMessage({ type, role, content }: JsonObject, state: CodexState): MessageText | undefined {
  if (state.hasMessageEvents || type !== "message" || role !== "user" && role !== "assistant") return undefined;
  const texts = asObjects(content).map(({ text }) => asString(text))
    .filter((text) => text && (role === "assistant" || !INJECTED_TEXT.test(text)));
  return texts.length ? { role, text: texts.join("\n") } : undefined;
}

function listFiles(item: JsonObject): string[] {
  if (item.type === "FileChange" || item.type === "patch_apply_end") return Object.keys(asObject(item.changes));
  if (item.type === "CommandExecution") {
    return asObjects(item.parsed_cmd).filter(({ type }) => type === "read").map(({ path }) => asString(path));
  }
  if (item.type !== "custom_tool_call" || item.name !== "apply_patch") return [];
  return Array.from(asString(item.input).matchAll(PATCH_FILE_HEADER), ([, path]) => path.trim());
}
