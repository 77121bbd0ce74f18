import type * as z from "zod";
import { findPartitionPoint, quoteValue, toWikiError, WikiError } from "../core/mod.ts";
import {
  coerceInput,
  type JsonSchema,
  type Operation,
  type OperationContext,
  performOperation,
} from "../operations/dispatch.ts";
import { createTextResult, formatForModel, getEscapedByteLength, type ModelPresentation } from "./presentation.ts";
import type { CallToolResult } from "./sdk.ts";

type ToolInput = Record<string, unknown>;

/** How often a read is repeated with a smaller `max_chars` or `limit` before its result is truncated. */
const MAX_RESIZE_COUNT = 4;

/** An operation as an MCP tool. */
export interface McpTool<Output = never> {
  name: string;
  op: Operation<z.ZodObject, unknown>;
  /** If set, the input schema lists only these fields, which reduces the size of `tools/list`. */
  listedFields?: string[];
  /** Fields that the input schema omits. */
  hiddenFields?: string[];
  /** Overrides of the operation's schema, by field. A `default` is applied to the input. */
  fieldOverrides?: Record<string, JsonSchema>;
  /** Maps a field of the operation to the name that other tools use for it. That name is listed; both are accepted. */
  fieldAliases?: Record<string, string>;
  /** Returns the defaults that apply only if a model reads the result. */
  getModelDefaults?(input: ToolInput, presentation: ModelPresentation): ToolInput;
  /** Whether the tool removes a page. A write destroys nothing, since the previous revision is retained. */
  destructive?: boolean;
  /** Whether repeating a write has no further effect. */
  idempotent?: boolean;
  formatResult?(output: Output): object;
}

export interface ToolSet {
  instructions: string;
  tools: McpTool[];
  /** Whether results are complete JSON for every client, as another server's contract requires. */
  isAlwaysJson?: boolean;
  /** Formats a tool error. Default: the JSON that REST returns. */
  describeError?(error: WikiError): string;
}

/** Defines a tool. The output type of `formatResult` is inferred from `op`. */
export function defineTool<Output>(
  name: string,
  op: Operation<z.ZodObject, Output>,
  settings: Omit<McpTool<Output>, "name" | "op"> = {},
): McpTool {
  return { name, op, ...settings } as McpTool;
}

export interface ToolCall {
  name: string;
  args: ToolInput;
  /** Undefined for a program, which gets JSON in both `content` and `structuredContent`. */
  presentation?: ModelPresentation;
  getContext(): Promise<OperationContext>;
}

/** Runs a tool. A failure is returned as a tool error. */
export async function callTool(
  toolSetPromise: Promise<ToolSet>,
  { name, args, presentation, getContext }: ToolCall,
): Promise<CallToolResult> {
  let toolSet: ToolSet | undefined;
  try {
    toolSet = await toolSetPromise;
    const tool = toolSet.tools.find((tool) => tool.name === name)!;
    const input = coerceInput(tool.op.input, resolveAliases(tool, args));
    for (const [field, schema] of Object.entries(tool.fieldOverrides ?? {})) input[field] ??= schema.default;
    const context = await getContext();
    if (presentation && !toolSet.isAlwaysJson) {
      return createTextResult(await runForModel(tool, context, input, presentation));
    }
    const result = await runTool(tool, context, input);
    return { ...createTextResult(JSON.stringify(result)), ...!presentation && { structuredContent: result } };
  } catch (thrown) {
    const error = toWikiError(thrown);
    const text = toolSet?.describeError?.(error) ??
      (presentation ? formatForModel({ error: error.toJSON() }, presentation) : JSON.stringify({ error }));
    return { ...createTextResult(text), isError: true };
  }
}

/** Renames the aliases in `args` to the operation's fields. Throws `bad_request` if a field has two values. */
function resolveAliases({ op, fieldAliases }: McpTool, args: ToolInput): ToolInput {
  const input = { ...args };
  for (const [field, alias] of Object.entries({ ..."query" in op.input.shape && { query: "q" }, ...fieldAliases })) {
    const value = input[alias] ?? undefined;
    delete input[alias];
    if (value === undefined) continue;
    if ((input[field] ?? value) !== value) {
      throw new WikiError("bad_request", `${quoteValue(alias)} and ${quoteValue(field)} are one field; pass only one`);
    }
    input[field] = value;
  }
  return input;
}

async function runTool(tool: McpTool, context: OperationContext, input: ToolInput): Promise<Record<string, unknown>> {
  const output = await performOperation(tool.op, context, input);
  return (tool.formatResult?.(output as never) ?? output) as Record<string, unknown>;
}

/** Returns a result that the client does not truncate. An oversized read is repeated for a smaller part. */
async function runForModel(
  tool: McpTool,
  context: OperationContext,
  requestedInput: ToolInput,
  presentation: ModelPresentation,
): Promise<string> {
  const { maxBytes } = presentation;
  const input = { ...requestedInput };
  for (const [field, value] of Object.entries(tool.getModelDefaults?.(input, presentation) ?? {})) {
    input[field] ??= value;
  }
  const sizeField = tool.op.role === "read" && ["max_chars", "limit"].find((field) => field in tool.op.input.shape);
  for (let resizeCount = 0;; resizeCount++) {
    const result = await runTool(tool, context, input);
    const text = formatForModel(result, presentation);
    const byteLength = getEscapedByteLength(text);
    if (byteLength <= maxBytes) return text;
    const scale = 0.9 * maxBytes / byteLength;
    if (!sizeField || resizeCount === MAX_RESIZE_COUNT) return truncateResult(text, maxBytes);
    const actualSize = sizeField === "max_chars"
      ? JSON.stringify(result).length
      : Math.max(1, ...Object.values(result).filter(Array.isArray).map(({ length }) => length));
    input[sizeField] = Math.max(1, Math.floor(Math.min(Number(input[sizeField] ?? Infinity), actualSize) * scale));
  }
}

/** Keeps the start of a result that has no paging, since a client would drop its middle or all of it. */
function truncateResult(text: string, maxBytes: number): string {
  const notice = "\n[Truncated: the result is over this client's size limit. The `wiki` command prints all of it.]";
  const length = findPartitionPoint(
    text.length,
    (index) => getEscapedByteLength(text.slice(0, index + 1) + notice) <= maxBytes,
  );
  return text.slice(0, length).replace(/\p{Surrogate}$/u, "") + notice;
}
