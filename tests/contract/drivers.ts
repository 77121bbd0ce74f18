import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { connectReusedStdio } from "../support/cli.ts";
import { connectMcpClient, createTempDirectory, startServer } from "../support/processes.ts";
import { createEmptyStore } from "../support/store.ts";
import { openTestWiki } from "../support/wiki.ts";

// A driver's `callTool` takes a tool name without "wiki_" and its arguments, and returns an MCP-format response.

const toQueryString = (fields) =>
  new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== undefined));
const formatPageUrl = (path) => `/pages/${path.split("/").map(encodeURIComponent).join("%2F")}`;
const flattenNodes = (nodes, parent, depth) =>
  nodes.flatMap(({ nodes: childNodes = [], updated_at, ...node }) => [
    { ...node, parent, depth, ...updated_at && { updated: updated_at } },
    ...flattenNodes(childNodes, node.path, depth + 1),
  ]);

const REST_REQUESTS_BY_TOOL = {
  list_pages: (rest, args) => rest(`GET /pages?${toQueryString(args)}`),
  search: (rest, { query: q, ...args }) => rest(`GET /search?${toQueryString({ q, ...args })}`),
  get_page: (rest, { path, rev, ...args }) =>
    rest(
      rev === undefined
        ? `GET ${formatPageUrl(path)}?${toQueryString(args)}`
        : `GET /revisions/${rev}?${toQueryString({ path, ...args })}`,
    ),
  create_page: (rest, args) => rest("POST /pages", args),
  update_page: (rest, { path, ...args }) => rest(`PUT ${formatPageUrl(path)}`, args),
  edit_page: (rest, { path, ...args }) => rest(`PATCH ${formatPageUrl(path)}`, args),
  delete_page: (rest, { path, ...args }) => rest(`DELETE ${formatPageUrl(path)}?${toQueryString(args)}`),
  list_revisions: (rest, args) => rest(`GET /revisions?${toQueryString(args)}`),
  diff: async (rest, args) => {
    const diff = await rest(`GET /diff?${toQueryString(args)}`);
    return { ...diff, from: diff.from.rev, to: diff.to.rev };
  },
  move_page: (rest, { from, ...args }) => rest(`POST /move?${toQueryString({ path: from })}`, args),
  tree: async (rest, args) => {
    const { path, node: { exists, pages, children }, nodes: nested, truncated } = await rest(
      `GET /tree?${toQueryString(args)}`,
    );
    const nodes = flattenNodes(nested, path, 1);
    return { path, exists, pages, children, nodes, count: nodes.length, ...truncated && { truncated } };
  },
  list_authors: (rest) => rest("GET /authors"),
  restore_revision: (rest, { path, ...args }) => rest(`POST /restore?${toQueryString({ path })}`, args),
  changes: (rest, args) => rest(`GET /changes?${toQueryString(args)}`),
  graph: (rest, args) => rest(`GET /${args.path && !args.depth ? "links" : "graph"}?${toQueryString(args)}`),
  lint: (rest, args) => rest(`GET /lint?${toQueryString(args)}`),
  log_append: (rest, args) => rest("POST /log", args),
  log_read: (rest, args) => rest(`GET /log?${toQueryString(args)}`),
};

const toFlags = ({ requireBaseRev, sanitize }) => [`-require-base-rev=${!!requireBaseRev}`, `-sanitize=${!!sanitize}`];

const DRIVERS = {
  async REST(stack, policy) {
    const { rest, dir: dataDirectory } = stack.use(await openTestWiki({ policy }));
    return { dataDirectory, callTool: (name, args = {}) => REST_REQUESTS_BY_TOOL[name](rest, args) };
  },
  async "MCP over stdio"(stack, policy) {
    const dataDirectory = stack.use(createTempDirectory()).path;
    await createEmptyStore(dataDirectory);
    const { call } = stack.use(await connectReusedStdio(["-data", dataDirectory, ...toFlags(policy)]));
    return { dataDirectory, callTool: (name, args) => call(`wiki_${name}`, args) };
  },
  async "MCP over HTTP"(stack, policy) {
    // Only a test that sets a policy starts a server, to cover the flags and the socket.
    if (!Object.keys(policy).length) {
      const wiki = stack.use(await openTestWiki());
      const { call } = stack.use(await wiki.mcp());
      return { dataDirectory: wiki.dir, callTool: (name, args) => call(`wiki_${name}`, args) };
    }
    const dataDirectory = stack.use(createTempDirectory()).path;
    const { url } = stack.use(await startServer(["-data", dataDirectory, ...toFlags(policy)]));
    const { call } = stack.use(await connectMcpClient(new StreamableHTTPClientTransport(new URL(`${url}/mcp`))));
    return { dataDirectory, callTool: (name, args) => call(`wiki_${name}`, args) };
  },
};

/** Defines one test per interface, each on an empty wiki. `body` may call `step` to share that wiki among subtests. */
export function defineContractTest(name, body, policy = {}) {
  for (const [via, startDriver] of Object.entries(DRIVERS)) {
    Deno.test(`${name} (${via})`, async (test) => {
      await using stack = new AsyncDisposableStack();
      const { callTool, dataDirectory } = await startDriver(stack, policy);
      const putPage = (path, content, fields = {}) => callTool("update_page", { path, content, ...fields });
      const readText = async (path, rev) => (await callTool("get_page", { path, rev })).content;
      await body({ step: (title, run) => test.step(title, run), callTool, putPage, readText, dataDirectory });
    });
  }
}

/** Returns a copy of `object` with only the fields in `names`. */
export const pickFields = (object, ...names) => Object.fromEntries(names.map((name) => [name, object[name]]));
