import {
  asObject,
  asObjects,
  asString,
  type JsonObject,
  parseTimestamp,
  type ReaderState,
  type RecordContent,
  type TranscriptFormat,
} from "./format.ts";

/** The elements in which Claude Code adds context, command output and notifications to a user message. */
const INJECTED_ELEMENT = new RegExp(
  String.raw`(?:^[ \t]*<(ide_\w+|local-command-\w+|bash-(?:input|stdout|stderr)|command-(?:name|message)|` +
    String.raw`task-notification|[\w-]+-hook)\b|<(system-reminder)>)[^]*?(?:</\1\2>|(?![^]))`,
  "gm",
);
const CLIENT_NOTICE = /^(?:\[Request interrupted by user|\w+ hook (?:feedback|additional context):)/;
const FILE_TOOLS = new Set(["Read", "Edit", "MultiEdit", "Write", "NotebookEdit"]);

/** Claude Code's `projects/PROJECT/SESSION.jsonl`, and `SESSION/subagents/agent-ID.jsonl` beside it. */
export const CLAUDE_FORMAT: TranscriptFormat = {
  client: "claude",
  directories: ["projects"],
  // Compaction and prompt suggestions run as subagents.
  fileNamePattern: /^(?!agent-a(?:compact|prompt_suggestion)).*\.jsonl$/,
  parseRecord,
};

function parseRecord(record: JsonObject, state: ReaderState): RecordContent {
  const [cwd, conversation, key] = [record.cwd, record.sessionId, record.uuid].map(asString);
  if (cwd) state.cwd = cwd;
  if (cwd && conversation) state.header ??= { conversation, cwd, isSubagent: record.isSidechain === true };
  if (!key || record.isMeta || record.isCompactSummary || record.isApiErrorMessage) return {};
  const at = parseTimestamp(record.timestamp);
  const message = asObject(record.message);
  if (record.type === "assistant" && message.model !== "<synthetic>") {
    const files = asObjects(message.content)
      .filter(({ type, name }) => type === "tool_use" && FILE_TOOLS.has(asString(name)))
      .map(({ input }) => asString(asObject(input).file_path ?? asObject(input).notebook_path));
    return { message: { role: "assistant", key, at, text: listTexts(message.content).join("\n\n") }, files };
  }
  // A prompt that the user types while the agent works is logged as an attachment.
  const attachment = asObject(record.attachment);
  const isQueuedPrompt = attachment.type === "queued_command" && attachment.commandMode === "prompt" &&
    !attachment.isMeta;
  if (record.type !== "user" && !isQueuedPrompt) return {};
  const texts = listTexts(isQueuedPrompt ? attachment.prompt : message.content).map(removeInjectedText);
  return { message: { role: "user", key, at, text: texts.filter(Boolean).join("\n\n") } };
}

function listTexts(content: unknown): string[] {
  if (typeof content === "string") return [content];
  return asObjects(content).filter(({ type }) => type === "text").map(({ text }) => asString(text));
}

/** Returns what the user typed. Of a slash command, that is its arguments. */
function removeInjectedText(text: string): string {
  if (CLIENT_NOTICE.test(text)) return "";
  return text.replace(INJECTED_ELEMENT, "").replace(/<\/?command-args>/g, "").trim();
}
