import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { z } from "zod";
import { createHttpHandler, TokenFile } from "../../src/http/mod.ts";
import { buildOpenApiDocument } from "../../src/http/rest/openapi.ts";
import { REST_ROUTES } from "../../src/http/rest/routes.ts";
import { openWiki as openStore } from "../../src/operations/open_wiki.ts";
import { createStoreContext, performOperation } from "../../src/operations/operation.ts";
import { purgeContent } from "../../src/operations/purge.ts";
import { AccessScope } from "../../src/store/mod.ts";
import { connectMcpClient, createTempDirectory } from "./processes.ts";
import { createEmptyStore } from "./store.ts";

const openApiDocument = JSON.parse(JSON.stringify(buildOpenApiDocument(REST_ROUTES, "")));
const validators = new Map();

/** Asserts that a successful response has a documented status, every required field and no undocumented field. */
function assertMatchesOpenApi(method, url, status, json) {
  if (status >= 400 || url === "/openapi.json" || url.startsWith("/files/") && method === "GET") return;
  const path = url.split("?")[0].replace(/^(\/(?:pages|files))\/.*/, "$1/{path}").replace(
    /^\/revisions\/.*/,
    "/revisions/{rev}",
  );
  const name = `${method} ${path} ${status}`;
  const schema = openApiDocument.paths[path][method.toLowerCase()].responses[status]?.content["application/json"]
    .schema;
  assert.ok(schema, `${name} is not documented`);
  if (!validators.has(name)) {
    const schemaJson = JSON.stringify({ ...schema, $defs: openApiDocument.components.schemas }).replaceAll(
      "#/components/schemas/",
      "#/$defs/",
    );
    validators.set(name, z.fromJSONSchema(JSON.parse(schemaJson)));
  }
  const { error } = validators.get(name).safeParse(json);
  assert.equal(error && z.prettifyError(error), undefined, `${name}: ${error?.message}`);
}

/** Opens a wiki in a temporary directory, with a client that calls the real HTTP handler without a socket. */
export async function openTestWiki(options = {}) {
  const { policy = {}, access = {}, tokens = "", now, bodyLimits, mcpOptions, parentDirectory } = options;
  const tempDirectory = createTempDirectory({ parent: parentDirectory });
  const files = await createEmptyStore(tempDirectory.path);
  const wiki = await openStore(files, now);
  Deno.writeTextFileSync(`${tempDirectory.path}/tokens`, tokens);
  const accessRules = { anonymous: "local", tokens: new TokenFile(`${tempDirectory.path}/tokens`), ...access };
  const handler = createHttpHandler({ wiki, policy, access: accessRules, bodyLimits, mcpOptions });

  function fetch(url, { peer = "127.0.0.1", userDenialReason, ...init } = {}) {
    const request = new Request(new URL(url, "http://localhost:8080"), init);
    if (!request.headers.has("host")) request.headers.set("host", "localhost:8080");
    return handler(request, { address: peer, getUserDenialReason: () => Promise.resolve(userDenialReason) });
  }

  /**
   * Sends a REST request, where `signature` is like "PUT /pages/a?x=1". A JSON response is validated against OpenAPI.
   */
  async function send(signature, body, init = {}) {
    const [, method, url] = /^(\S+) (.*)$/.exec(signature);
    const isRaw = typeof body === "string" || body instanceof Uint8Array;
    const response = await fetch(`/api/v1${url}`, { method, body: isRaw ? body : JSON.stringify(body), ...init });
    const { status, headers } = response;
    const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(await response.bytes());
    const json = headers.get("content-type") === "application/json" ? JSON.parse(text) : undefined;
    if (json) assertMatchesOpenApi(method, url, status, json);
    return { status, headers, text, json };
  }

  /** Like `send`, but returns the JSON body. An error response is thrown with its fields and its status. */
  async function rest(signature, body, init) {
    const { status, json } = await send(signature, body, init);
    if (status < 400) return json;
    throw Object.assign(new Error(), json.error, { status });
  }

  return {
    dir: tempDirectory.path,
    files,
    wiki,
    fetch,
    send,
    rest,
    put: (path, content, fields = {}, init) => rest(`PUT /pages/${encodeURI(path)}`, { content, ...fields }, init),
    text: async (path) => (await rest(`GET /pages/${encodeURI(path)}`)).content,
    async mcp(headers = {}) {
      const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
      return await connectMcpClient(
        new StreamableHTTPClientTransport(new URL("http://localhost:8080/mcp"), { fetch, requestInit: { headers } }),
      );
    },
    async [Symbol.asyncDispose]() {
      await wiki.close();
      tempDirectory[Symbol.dispose]();
    },
  };
}

export const createBearerHeaders = (token) => ({ authorization: `Bearer ${token}` });
export const createRunRequestInit = (run) => ({ headers: { "x-wiki-run": run } });
export const getPaths = (items) => items.map(({ path }) => path);

/** Holds the write lock of the database `file`, as another process would, until the result is disposed. */
export function holdWriteLock(file) {
  const connection = new DatabaseSync(file, { timeout: 30_000 });
  connection.exec("BEGIN IMMEDIATE");
  return connection;
}

/** Resolves when the next write has passed its other checks and requests the write lock. */
export function waitUntilWriteQueued({ wiki: store }) {
  const { promise, resolve } = Promise.withResolvers();
  const write = store.write.bind(store);
  store.write = (...args) => (resolve(), write(...args));
  return promise;
}

const createMessage = (id, method, params) => ({ jsonrpc: "2.0", id, method, params });

export const createPingMessage = (id) => createMessage(id, "ping");
export const createToolCallMessage = (id, name, args) => createMessage(id, "tools/call", { name, arguments: args });
export const createCancellationMessage = (requestId) =>
  createMessage(undefined, "notifications/cancelled", { requestId });

/**
 * Opens an MCP session on `wiki`. Returns a function that POSTs a message, a batch or a stream and returns the
 * response.
 */
export async function openMcpSession(wiki, init = {}) {
  const headers = {
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
    ...init.headers,
  };
  const postMessage = (message, overrides = {}) => {
    const body = message instanceof ReadableStream ? message : JSON.stringify(message);
    return wiki.fetch("/mcp", { method: "POST", body, ...init, headers, ...overrides });
  };
  const params = { protocolVersion: "2025-03-26", capabilities: {}, clientInfo: { name: "test", version: "1" } };
  const response = await postMessage(createMessage("initialize", "initialize", params));
  headers["mcp-session-id"] = response.headers.get("mcp-session-id");
  return postMessage;
}

/** Runs `wiki purge` in this process on a wiki from `openTestWiki`. */
export function runPurge({ wiki }, input) {
  const caller = { role: "write", scope: AccessScope.ALL, via: "cli", run: "purge", isOperator: true };
  return performOperation(purgeContent, createStoreContext(wiki, {}, caller), input);
}
