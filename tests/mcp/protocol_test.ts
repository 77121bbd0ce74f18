import assert from "node:assert/strict";
import { LIMITS } from "../../src/core/mod.ts";
import { spawnCli } from "../support/cli.ts";
import { connectStdio, createTempDirectory, runWiki } from "../support/processes.ts";
import { createEmptyStore } from "../support/store.ts";
import { openTestWiki, waitUntilWriteQueued } from "../support/wiki.ts";

const formatMessage = (id, method, params) => JSON.stringify({ jsonrpc: "2.0", id, method, params });
const formatToolCall = (id, name, args) => formatMessage(id, "tools/call", { name, arguments: args });
const formatCancellation = (requestId) => formatMessage(undefined, "notifications/cancelled", { requestId });
const INITIALIZE_MESSAGE = formatMessage(1, "initialize", {
  protocolVersion: "2025-06-18",
  capabilities: {},
  clientInfo: { name: "pipe", version: "1" },
});
const GO_WIKI_TOOLS =
  "list_pages search get_page create_page update_page delete_page list_revisions diff move_page tree list_authors restore_revision";

for (const [tools, maxBytes] of [["all", 14_000], ["core", 5000], ["llm-wiki", 5000]]) {
  Deno.test(`the tool set ${tools}`, async (test) => {
    await using wiki = await openTestWiki({ policy: { tools } });
    await using agent = await wiki.mcp();
    const listings = (await agent.client.listTools()).tools;
    const json = JSON.stringify(listings);
    await test.step("is within its size limit", () => {
      assert.ok(json.length <= maxBytes, `${tools}: ${json.length} bytes`);
    });
    await test.step("has flat schemas", () => {
      assert.doesNotMatch(json, /"\$ref"|"anyOf"|"oneOf"|"allOf"|"type":\[/);
      for (const { name, inputSchema } of listings) {
        assert.ok(Object.values(inputSchema.properties).every(({ type }) => type), name);
      }
    });
    await test.step("has all four annotations on each tool", () => {
      for (const { name, annotations } of listings) {
        assert.equal(Object.values(annotations).filter((hint) => typeof hint === "boolean").length, 4, name);
      }
    });
    await test.step("has the server name whywiki", () => {
      assert.equal(agent.client.getServerVersion().name, "whywiki");
    });
    await test.step("has instructions under 2,048 characters", () => {
      assert.ok(agent.client.getInstructions().length < 2048);
    });
    if (tools === "all") {
      await test.step("includes go-wiki's tools", () => {
        for (const name of GO_WIKI_TOOLS.split(" ")) assert.match(json, new RegExp(`"wiki_${name}"`));
      });
    }
  });
}

Deno.test("tools/call", async (test) => {
  await using wiki = await openTestWiki();
  await using agent = await wiki.mcp();
  await test.step("coerces string and null arguments", async () => {
    for (const path of ["a", "b", "c", "d"]) await agent.call("wiki_create_page", { path, content: "7", title: null });
    assert.equal((await agent.call("wiki_list_pages", { limit: "3" })).count, 3);
    assert.equal(
      (await agent.call("wiki_update_page", { path: "a", content: "8", base_rev: "1", merge: "false" })).rev,
      2,
    );
  });
  await test.step("returns the result as both text and structured content", async () => {
    const { content, structuredContent } = await agent.client.callTool({
      name: "wiki_get_page",
      arguments: { path: "a", rev: 1 },
    });
    assert.deepEqual(JSON.parse(content[0].text), structuredContent);
    assert.partialDeepStrictEqual(structuredContent, { content: "7", author: "test-agent", current: false });
    assert.ok(Date.parse(structuredContent.modified));
  });
  await test.step("returns InvalidParams for an unknown tool", async () => {
    await assert.rejects(agent.client.callTool({ name: "wiki_nothing" }), { code: -32602 });
  });
});

Deno.test("a tools/call with malformed parameters gets InvalidParams", async () => {
  await using wiki = await openTestWiki();
  await using agent = await wiki.mcp();
  for (const params of [{}, { name: 7 }, { name: "wiki_search", arguments: [] }]) {
    await assert.rejects(agent.client.callTool(params), { code: -32602 });
  }
});

Deno.test("piped stdio", async (test) => {
  using directory = createTempDirectory();
  const lines = [
    INITIALIZE_MESSAGE,
    "{broken",
    "",
    '{"id":9}',
    `${formatToolCall(2, "wiki_create_page", { path: "a", content: "wombat" })}\r`,
    formatToolCall(3, "wiki_search", { query: "wombat" }),
  ];
  const { code, stdout } = await runWiki(["-stdio", "-data", `${directory.path}/new`], { stdin: lines.join("\n") });
  const responses = new Map(
    stdout.trimEnd().split("\n").map((line) => JSON.parse(line)).map((response) => [response.id, response]),
  );
  await test.step("responds to every line before it exits", () => {
    assert.deepEqual([code, responses.size], [0, 5]);
  });
  await test.step("returns an error for each invalid line", () => {
    assert.deepEqual([responses.get(null).error.code, responses.get(9).error.code], [-32700, -32600]);
  });
  await test.step("negotiates the protocol version", () => {
    assert.equal(responses.get(1).result.protocolVersion, "2025-06-18");
  });
  await test.step("runs requests in order", () => {
    assert.equal(responses.get(3).result.structuredContent.hits[0].path, "a");
  });
});

/** Sends `lines` in one write to an initialized, idle server. Returns the responses by id. */
async function sendInOneWrite(lines) {
  using directory = createTempDirectory();
  await createEmptyStore(directory.path);
  const firstResponse = Promise.withResolvers();
  const server = spawnCli(["-stdio", "-data", directory.path], { onStdoutLine: firstResponse.resolve });
  server.writeStdin(`${INITIALIZE_MESSAGE}\n`);
  await Promise.race([firstResponse.promise, server.result]);
  server.writeStdin(`${lines.join("\n")}\n`);
  const { stdout: text } = await server.finish();
  return new Map(text.trimEnd().split("\n").map((line) => JSON.parse(line)).map((response) => [response.id, response]));
}

Deno.test("cancelled calls are skipped without a response", async () => {
  const formatWrite = (id, content) => formatToolCall(id, "wiki_update_page", { path: "a", content });
  const read = formatToolCall(5, "wiki_get_page", { path: "a" });
  const responses = await sendInOneWrite([
    formatToolCall(2, "wiki_tree", {}),
    formatWrite(3, "old"),
    formatCancellation(2),
    formatCancellation(3),
    formatWrite(4, "new"),
    read,
  ]);
  assert.deepEqual([...responses.keys()], [1, 4, 5]);
  assert.equal(responses.get(5).result.structuredContent.content, "new");
});

Deno.test("a call has the same response when it is queued after another request", async () => {
  const search = { name: "wiki_search", arguments: { query: '"ё" \\ \u2028' } };
  const calls = [
    { params: search },
    { params: { ...search, _meta: { progressToken: 1 } } },
    { params: { ...search, _meta: 5 } },
    { params: search, extra: 1 },
    { params: { ...search, arguments: [] } },
    { params: { name: "wiki_tree" } },
    { params: { name: "wiki_get_page", arguments: { path: "absent" } } },
    { params: { name: "absent", arguments: {} } },
  ].map((message) => JSON.stringify({ jsonrpc: "2.0", id: 'the "call"', method: "tools/call", ...message }));
  for (const line of calls) {
    const responses = [await sendInOneWrite([line]), await sendInOneWrite([formatMessage(2, "ping"), line])];
    const [alone, queued] = responses.map((responsesById) => responsesById.get('the "call"'));
    assert.ok(alone.result ?? alone.error, line);
    assert.deepEqual(alone, queued, line);
  }
});

Deno.test("-stdio-author overrides the author of a write", async () => {
  using directory = createTempDirectory();
  await using agent = await connectStdio([], { WIKI_DATA: directory.path, WIKI_STDIO_AUTHOR: "robot" });
  await agent.call("wiki_create_page", { path: "a", content: "x", author: "other" });
  assert.equal((await agent.call("wiki_get_page", { path: "a" })).author, "robot");
});

Deno.test("an HTTP session", async (test) => {
  let nowMs = 1;
  await using wiki = await openTestWiki({ mcpOptions: { clock: { now: () => nowMs } } });
  const sendRequest = (body, id, method = "POST") => {
    const headers = {
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
      ...id && { "mcp-session-id": id },
    };
    return wiki.fetch("/mcp", { method, body, headers });
  };
  const openSession = async () => (await sendRequest(INITIALIZE_MESSAGE)).headers.get("mcp-session-id");
  const sendPing = async (id) => (await sendRequest(formatMessage(2, "ping"), id)).status;
  const sessionId = await openSession();
  await test.step("rejects a request without its id or with invalid JSON", async () => {
    assert.deepEqual(
      [await sendPing(sessionId), await sendPing(), (await sendRequest("{", sessionId)).status],
      [200, 400, 400],
    );
  });
  await test.step("ends on DELETE", async () => {
    await sendRequest(undefined, sessionId, "DELETE");
    assert.equal(await sendPing(sessionId), 404);
  });
  await test.step("expires after the idle timeout", async () => {
    const idleId = await openSession();
    nowMs += LIMITS.mcpIdleTimeoutMs;
    assert.equal(await sendPing(idleId), 200);
    nowMs += LIMITS.mcpIdleTimeoutMs + 1;
    assert.equal(await sendPing(idleId), 404);
  });
});

Deno.test("prompts and resources", async (test) => {
  await using wiki = await openTestWiki();
  await using agent = await wiki.mcp();
  const { client } = agent;
  await test.step("each skill is a prompt that names only existing tools", async () => {
    const tools = (await client.listTools()).tools.map(({ name }) => name);
    const { prompts } = await client.listPrompts();
    assert.deepEqual(prompts.map(({ name }) => name), [
      "wiki-conventions",
      "wiki-ingest",
      "wiki-query",
      "wiki-lint",
      "wiki-seed",
    ]);
    for (const { name } of prompts) {
      const { text } = (await client.getPrompt({ name, arguments: { task: "the bank" } })).messages[0].content;
      assert.match(text, /The task: the bank$/);
      for (const [tool] of text.matchAll(/wiki_\w+/g)) assert.ok(tools.includes(tool), `${name} names ${tool}`);
    }
  });

  await wiki.put("заметки/a b", "one");
  await wiki.put("заметки/a b", "two");
  const [{ uri }] = (await client.listResources()).resources;
  const readResource = async (uri) => (await client.readResource({ uri })).contents[0].text;
  await test.step("each revision is a resource", async () => {
    assert.deepEqual([await readResource(uri), await readResource(`${uri}?rev=1`)], ["two", "one"]);
  });
  await test.step("an absent page is error -32002", async () => {
    await assert.rejects(readResource("wiki:///nothing"), { code: -32002 });
  });
  await test.step("a resource read waits for the preceding write", async () => {
    // A long page is parsed in a worker, so an unqueued read would finish before the write.
    const content = "word ".repeat(100_000);
    const queued = waitUntilWriteQueued(wiki);
    const pendingWrite = client.callTool({ name: "wiki_create_page", arguments: { path: "long", content } });
    await queued;
    assert.equal(await readResource("wiki:///long"), content);
    await pendingWrite;
  });
});
