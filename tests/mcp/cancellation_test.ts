import assert from "node:assert/strict";
import { createStoreContext, movePage, performOperation } from "../../src/operations/mod.ts";
import { AccessScope } from "../../src/store/mod.ts";
import { connectStdio } from "../support/processes.ts";
import {
  createCancellationMessage,
  createPingMessage,
  createToolCallMessage,
  getPaths,
  holdWriteLock,
  openMcpSession,
  openTestWiki,
  waitUntilWriteQueued,
} from "../support/wiki.ts";

const createWrite = (id, path) => createToolCallMessage(id, "wiki_create_page", { path, content: "text" });
const listPaths = async (wiki) => getPaths((await wiki.rest("GET /pages")).pages);

for (const id of [0, 7, "text"]) {
  Deno.test(`cancelling request ${id} aborts its write that waits for the lock`, async () => {
    await using wiki = await openTestWiki();
    const post = await openMcpSession(wiki);
    const lock = holdWriteLock(wiki.files.database);
    const queued = waitUntilWriteQueued(wiki);
    const response = post(createWrite(id, "cancelled"));
    await queued;
    await post(createCancellationMessage(id));
    assert.equal(await (await response).text(), "");
    lock.close();
    await post(createWrite(8, "later"));
    assert.deepEqual(await listPaths(wiki), ["later"]);
  });
}

Deno.test("cancelling one write of a batch does not affect the other", async () => {
  await using wiki = await openTestWiki();
  const post = await openMcpSession(wiki);
  const lock = holdWriteLock(wiki.files.database);
  const queued = waitUntilWriteQueued(wiki);
  const response = post([createWrite(1, "first"), createWrite(2, "cancelled")]);
  await queued;
  await post(createCancellationMessage(2));
  lock.close();
  const events = (await (await response).text()).match(/(?<=^data: ).*/gm);
  assert.deepEqual(events.map((event) => JSON.parse(event).id), [1]);
  await post(createWrite(3, "later"));
  assert.deepEqual(await listPaths(wiki), ["first", "later"]);
});

Deno.test("a cancellation that arrives before its request's body cancels it", async () => {
  await using wiki = await openTestWiki();
  const post = await openMcpSession(wiki);
  const [reading, cancelled] = [Promise.withResolvers(), Promise.withResolvers()];
  const response = post(ReadableStream.from(async function* () {
    reading.resolve();
    await cancelled.promise;
    yield new TextEncoder().encode(JSON.stringify(createWrite(1, "cancelled")));
  }()));
  await reading.promise;
  await post(createCancellationMessage(1));
  cancelled.resolve();
  assert.equal(await (await response).text(), "");
  await post(createWrite(2, "later"));
  assert.deepEqual(await listPaths(wiki), ["later"]);
});

Deno.test("the cancellation of an unknown request is ignored", async () => {
  await using wiki = await openTestWiki();
  const post = await openMcpSession(wiki);
  await post(createCancellationMessage(1));
  assert.deepEqual((await (await post(createPingMessage(1))).json()).result, {});
});

Deno.test("deleting a session cancels its pending request", async () => {
  await using wiki = await openTestWiki();
  const post = await openMcpSession(wiki);
  const lock = holdWriteLock(wiki.files.database);
  const queued = waitUntilWriteQueued(wiki);
  const response = post(createWrite(1, "cancelled"));
  await queued;
  await post(undefined, { method: "DELETE" });
  assert.equal((await response).status, 404);
  lock.close();
  await wiki.put("later", "text");
  assert.deepEqual(await listPaths(wiki), ["later"]);
});

Deno.test("writes that are cancelled while queued over stdio are discarded", async () => {
  await using wiki = await openTestWiki();
  await using agent = await connectStdio(["-data", wiki.dir]);
  await agent.call("wiki_create_page", { path: "first", content: "text" });
  const lock = holdWriteLock(wiki.files.database);
  const controller = new AbortController();
  const writes = Promise.allSettled(
    ["a", "b"].map((path) =>
      agent.client.callTool(createWrite(0, path).params, undefined, { signal: controller.signal })
    ),
  );
  await agent.client.ping();
  controller.abort();
  await writes;
  await agent.client.ping();
  lock.close();
  await agent.call("wiki_create_page", { path: "later", content: "text" });
  assert.deepEqual(await listPaths(wiki), ["first", "later"]);
});

Deno.test("a request that repeats a pending id is rejected without affecting the first", async () => {
  await using wiki = await openTestWiki();
  const post = await openMcpSession(wiki);
  const lock = holdWriteLock(wiki.files.database);
  const queued = waitUntilWriteQueued(wiki);
  const response = post(createWrite(1, "first"));
  await queued;
  assert.equal((await (await post(createWrite(1, "second"))).json()).error.code, -32600);
  lock.close();
  assert.equal((await (await response).json()).result.structuredContent.path, "first");
});

Deno.test("a long move that is cancelled on its worker is discarded", async () => {
  await using wiki = await openTestWiki({ policy: { hasManyClients: true } });
  await wiki.put("long", "word ".repeat(11_000));
  const controller = new AbortController();
  const caller = { role: "write", scope: AccessScope.ALL, via: "mcp", run: "run" };
  const context = { ...createStoreContext(wiki.wiki, { hasManyClients: true }, caller), signal: controller.signal };
  const lock = holdWriteLock(wiki.files.database);
  const move = performOperation(movePage, context, { from: "long", to: "moved" });
  controller.abort();
  lock.close();
  await assert.rejects(move, /cancelled/);
  assert.deepEqual(await listPaths(wiki), ["long"]);
});

Deno.test("a -remote write is discarded once its client has disconnected", async () => {
  await using wiki = await openTestWiki();
  const controller = new AbortController();
  const lock = holdWriteLock(wiki.files.database);
  const queued = waitUntilWriteQueued(wiki);
  const call = { input: { path: "cancelled", content: "text" }, via: "mcp", run: "run", remember: true };
  const write = wiki.rest("POST /call/createPage", call, { signal: controller.signal });
  await queued;
  controller.abort();
  lock.close();
  await assert.rejects(write, /cancelled/);
  assert.deepEqual(await listPaths(wiki), []);
});
