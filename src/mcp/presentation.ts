import { Buffer } from "node:buffer";
import type { CallToolResult } from "./sdk.ts";

/** How results are presented to a client that passes them to a model. */
export interface ModelPresentation {
  /** The size of a result, as a JSON string, that the client passes on without truncating it. */
  maxBytes: number;
  /** The number of lines at which the client truncates a result. */
  maxLines?: number;
}

/**
 * The agent clients, by the `clientInfo.name` of `initialize`. Any other client is assumed to be a program, and gets
 * JSON in both `content` and `structuredContent`.
 */
const PRESENTATIONS: [namePattern: RegExp, ModelPresentation][] = [
  // Saves a result of over 50,000 characters or 25,000 tokens to a file.
  [/^claude-code$/, { maxBytes: 48_000 }],
  // Truncates at 10,000 tokens, which it estimates as 40,000 bytes.
  [/^codex-mcp-client$/, { maxBytes: 36_000 }],
  // Truncates at 40,000 characters.
  [/^gemini-cli/, { maxBytes: 36_000 }],
  [/^opencode$/, { maxBytes: 48_000, maxLines: 2000 }],
  // Saves a result of over 20 KiB to a file.
  [/^(github-copilot|copilot-cli)/, { maxBytes: 19_000 }],
  [/^(cursor|Visual Studio Code)/, { maxBytes: 36_000 }],
];

/** The fields that hold prose, source code or a diff. */
const TEXT_FIELDS = new Set(["content", "diff", "excerpt", "snippet", "text", "body", "unified", "entry"]);
const ESCAPED_CHARACTER_PATTERN = /["\\\n]/;
const LINE_START_PATTERN = /^/gm;

export function findPresentation(clientName = ""): ModelPresentation | undefined {
  return PRESENTATIONS.find(([namePattern]) => namePattern.test(clientName))?.[1];
}

/** Returns the size of `text` as a JSON string, which is how some clients show it to the model. */
export function getEscapedByteLength(text: string): number {
  return Buffer.byteLength(JSON.stringify(text));
}

export function createTextResult(text: string): CallToolResult {
  return { content: [{ type: "text", text }] };
}

/**
 * Formats `result` as JSON, except for the text that JSON would escape. A top-level `content` comes last and verbatim,
 * so that an edit can match it. Other text is quoted line by line, so that it cannot be mistaken for a field.
 */
export function formatForModel(result: object, { maxLines = Infinity }: ModelPresentation): string {
  const { content, ...fields } = result as { content?: unknown };
  const text = typeof content === "string" ? `${formatRecord(fields)}\ncontent:\n${content}` : formatRecord(result);
  return text.split("\n").length < maxLines ? text : JSON.stringify(result);
}

/** Formats one line of JSON, followed by each field that has text to escape. */
function formatRecord(record: object): string {
  const entries = Object.entries(record);
  const { inline = [], expanded = [] } = Object.groupBy(
    entries,
    ([name, value]) => hasEscapedText(name, value) ? "expanded" : "inline",
  );
  const blocks = expanded.map(([name, value]) =>
    typeof value === "string"
      ? value.trimEnd().replace(LINE_START_PATTERN, "> ").replace(/^/, `${name}:\n`)
      : `${name}:\n${[value].flat().map(formatRecord).join("\n").replace(LINE_START_PATTERN, " ")}`
  );
  return [JSON.stringify(Object.fromEntries(inline)), ...blocks].join("\n");
}

function hasEscapedText(name: string, value: unknown): boolean {
  if (typeof value === "string") return TEXT_FIELDS.has(name) && ESCAPED_CHARACTER_PATTERN.test(value);
  return [value].flat().some((item) =>
    typeof item === "object" && item !== null && Object.entries(item).some((entry) => hasEscapedText(...entry))
  );
}
