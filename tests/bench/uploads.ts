import { createTempDirectory, startServer } from "../support/processes.ts";

// Usage: uploads.ts COUNT MEGABYTES [files|chunked|pages|mcp]
// Sends COUNT bodies at once to a new server, and prints the statuses and its peak resident memory. Linux only.

const [count, megabytes, kind = "files"] = Deno.args;
const content = "The queue retries each invoice until the bank accepts it. ".repeat(megabytes * 2 ** 20 / 58);
const HEADERS = { "content-type": "application/json", accept: "application/json, text/event-stream" };

using directory = createTempDirectory();
await using server = await startServer(["-data", directory.path]);
const encodedContent = new TextEncoder().encode(content);

async function uploadContent(index) {
  if (kind === "pages") return await sendRequest("PUT", `/api/v1/pages/p${index}`, JSON.stringify({ content }));
  if (kind === "mcp") return await uploadOverMcp(index);
  const body = kind === "chunked" ? ReadableStream.from([encodedContent]) : encodedContent;
  return await sendRequest("PUT", `/api/v1/files/f${index}.bin`, body);
}

async function uploadOverMcp(index) {
  const postRpcRequest = (method, params, headers) =>
    sendRequest("POST", "/mcp", JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }), headers);
  const clientInfo = { name: "bench", version: "1" };
  const { headers } = await postRpcRequest("initialize", {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo,
  });
  const params = { name: "wiki_create_page", arguments: { path: `p${index}`, content } };
  return await postRpcRequest("tools/call", params, { "mcp-session-id": headers.get("mcp-session-id") });
}

async function sendRequest(method, path, body, headers) {
  const response = await fetch(server.url + path, { method, body, headers: { ...HEADERS, ...headers } });
  await response.bytes();
  return response;
}

const start = performance.now();
const statuses = await Promise.all(
  Array.from(
    { length: count },
    (_, index) => uploadContent(index).then(({ status }) => status, ({ message }) => message),
  ),
);
const seconds = Math.round((performance.now() - start) / 1000);
const [, peakKilobytes] = /VmHWM:\s*(\d+)/.exec(Deno.readTextFileSync(`/proc/${server.child.pid}/status`));
const summary = [...Map.groupBy(statuses, String)].map(([status, { length }]) => `${length} × ${status}`).join(", ");
console.log(
  `${count} × ${megabytes} MB, ${kind}: ${summary}; ${seconds} s; peak ${Math.round(peakKilobytes / 1024)} MB`,
);
