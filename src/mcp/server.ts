import pLimit from "p-limit";
import type { LimitFunction } from "p-limit";
import { decodePath, encodePath, LIMITS, quoteValue, toWikiError, VERSION, WikiError } from "../core/mod.ts";
import {
  AGENT_SKILLS,
  canPerformOperation,
  coerceInput,
  type OperationContext,
  performOperation,
  SessionReadTracker,
} from "../operations/dispatch.ts";
import { createRunId } from "../operations/operation_context.ts";
import { ClientRoots } from "./client_roots.ts";
import type { PendingRequests } from "./pending_requests.ts";
import { findPresentation } from "./presentation.ts";
import {
  type CallToolRequest,
  CallToolRequestSchema,
  ErrorCode,
  GetPromptRequestSchema,
  ListPromptsRequestSchema,
  ListResourcesRequestSchema,
  ListResourceTemplatesRequestSchema,
  ListToolsRequestSchema,
  McpError,
  ReadResourceRequestSchema,
  Server,
} from "./sdk.ts";
import { getToolManifest, TOOL_SET_LOADERS } from "./tool_sets.ts";
import { callTool, type ToolSet } from "./tool.ts";

/** A stub, since only elicitation uses the validator. The SDK would otherwise initialize Ajv for every connection. */
const jsonSchemaValidator = {
  getValidator(): never {
    throw new Error("this server does not support elicitation");
  },
};

/**
 * Validates only `method`, so that `Server` reports invalid tools/call parameters as InvalidParams. This schema is
 * checked first, and the SDK reports its failures as InternalError.
 */
const ToolCallMethodSchema = CallToolRequestSchema.pick({ method: true }).loose();

const SERVER_INFO = { name: "whywiki", version: VERSION };

/** Returns the context for a client that works in `directories`. */
export type ContextSelector = (directories: string[]) => Promise<OperationContext>;

/**
 * Creates the server for one client. The client's writes share a run id and are checked against the revisions that it
 * has read.
 * @param selectContext If set, it replaces `baseContext` for each request, according to the client's roots.
 */
export function createMcpServer(
  baseContext: OperationContext,
  pendingRequests: PendingRequests,
  selectContext?: ContextSelector,
): Server {
  const toolSetName = baseContext.policy.tools ?? "all";
  const isLlmWiki = toolSetName === "llm-wiki";
  const { tools, instructions } = getToolManifest(toolSetName);
  let toolSetPromise: Promise<ToolSet> | undefined;
  const capabilities = { tools: {}, resources: {}, ...!isLlmWiki && { prompts: {} } };
  const server = new Server(SERVER_INFO, { capabilities, instructions, jsonSchemaValidator });
  const roots = new ClientRoots(server);
  const run = createRunId();
  /** By store, since revision ids are not comparable between stores. */
  const readTrackers = new WeakMap<object, SessionReadTracker>();
  const getContext = async (): Promise<OperationContext> => {
    const context = await selectContext?.(await roots.listDirectories()) ?? baseContext;
    // Read tracking and prompts are disabled for `llm-wiki`: it detects conflicts by etag and lacks the prompts' tools.
    const readTracker = isLlmWiki ? undefined : readTrackers.getOrInsertComputed(
      "wiki" in context ? context.wiki : baseContext,
      () => new SessionReadTracker(),
    );
    const defaultAuthor = context.caller.defaultAuthor ?? getClientName(server);
    return { ...context, caller: { ...context.caller, via: "mcp", run, readTracker, defaultAuthor } };
  };
  // Requests run serially in arrival order, so a search includes the preceding write.
  const requestQueue = pLimit(1);
  if (!isLlmWiki) registerPrompts(server);
  registerResources(server, getContext, requestQueue);

  server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: tools.filter((tool) => canPerformOperation(baseContext.caller, tool)).map(({ listing }) => listing),
  }));

  server.setRequestHandler(ToolCallMethodSchema, (request, { requestId }) => {
    const { name, arguments: args = {} } = (request as CallToolRequest).params;
    if (!tools.some(({ listing }) => listing.name === name)) {
      throw new McpError(ErrorCode.InvalidParams, `there is no tool ${quoteValue(name)}`);
    }
    const signal = pendingRequests.getSignal(requestId);
    return requestQueue(() =>
      callTool(toolSetPromise ??= TOOL_SET_LOADERS[toolSetName](), {
        name,
        args,
        presentation: findPresentation(server.getClientVersion()?.name),
        getContext: async () => ({ ...await getContext(), signal }),
      })
    );
  });
  return server;
}

/** Creates a server that adds nothing to the model's context. A client would report a server that exits as an error. */
export function createEmptyMcpServer(): Server {
  const server = new Server(SERVER_INFO, { capabilities: { tools: {} }, jsonSchemaValidator });
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: [] }));
  return server;
}

function getClientName(server: Server): string | undefined {
  return server.getClientVersion()?.name.slice(0, LIMITS.authorChars).toWellFormed().replace(/\p{Cc}/gu, " ");
}

/** Serves the skills as prompts, for clients that do not load them from a directory. */
function registerPrompts(server: Server): void {
  server.setRequestHandler(ListPromptsRequestSchema, () => ({
    prompts: AGENT_SKILLS.map(({ name, description }) => (
      { name, description, arguments: [{ name: "task", description: "The source, question or section to work on" }] }
    )),
  }));

  server.setRequestHandler(GetPromptRequestSchema, ({ params }) => {
    const skill = AGENT_SKILLS.find(({ name }) => name === params.name);
    if (!skill) throw new McpError(ErrorCode.InvalidParams, `there is no prompt ${quoteValue(params.name)}`);
    const task = params.arguments?.task;
    const text = task ? `${skill.body}\nThe task: ${task}` : skill.body;
    return { description: skill.description, messages: [{ role: "user", content: { type: "text", text } }] };
  });
}

const RESOURCE_URI_PREFIX = "wiki:///";
const MARKDOWN_MEDIA_TYPE = "text/markdown";
/** The protocol's error code, for which the SDK has no constant. */
const RESOURCE_NOT_FOUND = -32002;

/** Serves each page as the resource `wiki:///<path>`, and an old revision as `wiki:///<path>?rev=<n>`. */
function registerResources(
  server: Server,
  getContext: () => Promise<OperationContext>,
  requestQueue: LimitFunction,
): void {
  const enqueueRequest = <Result>(handleRequest: () => Promise<Result>) =>
    requestQueue(handleRequest).catch(throwProtocolError);
  server.setRequestHandler(ListResourceTemplatesRequestSchema, () => ({
    resourceTemplates: [{ name: "page", uriTemplate: `${RESOURCE_URI_PREFIX}{+path}`, mimeType: MARKDOWN_MEDIA_TYPE }],
  }));

  server.setRequestHandler(ListResourcesRequestSchema, ({ params }) =>
    enqueueRequest(async () => {
      const { listPages } = await import("../operations/mod.ts");
      const input = coerceInput(listPages.input, { limit: 1000, offset: params?.cursor });
      const { pages, next_offset } = await performOperation(listPages, await getContext(), input);
      const resources = pages.map(({ path, title, size }) => (
        { uri: RESOURCE_URI_PREFIX + encodePath(path), name: path, title, size, mimeType: MARKDOWN_MEDIA_TYPE }
      ));
      return { resources, nextCursor: next_offset?.toString() };
    }));

  server.setRequestHandler(ReadResourceRequestSchema, ({ params: { uri } }) =>
    enqueueRequest(async () => {
      if (!uri.startsWith(RESOURCE_URI_PREFIX)) {
        throw new WikiError("not_found", `${quoteValue(uri)} does not start with ${RESOURCE_URI_PREFIX}`);
      }
      const [path, rev] = uri.slice(RESOURCE_URI_PREFIX.length).split("?rev=");
      const { getPage } = await import("../operations/mod.ts");
      const page = await performOperation(getPage, await getContext(), { path: decodePath(path), rev });
      return { contents: [{ uri, mimeType: MARKDOWN_MEDIA_TYPE, text: (page as { content: string }).content }] };
    }));
}

function throwProtocolError(thrown: unknown): never {
  const error = toWikiError(thrown);
  const isBadInput = error.code === "bad_path" || error.code === "bad_request";
  const code = error.code === "not_found"
    ? RESOURCE_NOT_FOUND
    : isBadInput
    ? ErrorCode.InvalidParams
    : ErrorCode.InternalError;
  throw new McpError(code, error.message, error.toJSON());
}
