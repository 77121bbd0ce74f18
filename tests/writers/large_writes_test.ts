import assert from "node:assert/strict";
import { LIMITS, WikiError } from "../../src/core/mod.ts";
import {
  applyBatch,
  createPage,
  createStoreContext,
  getPage,
  movePage,
  performOperation,
  restoreRevision,
  SessionReadTracker,
  updatePage,
} from "../../src/operations/mod.ts";
import { AccessScope } from "../../src/store/mod.ts";
import { openTestWiki } from "../support/wiki.ts";

const LARGE_TEXT = Array.from({ length: 20_000 }, (_, index) => `This is line number ${index}.\n`).join("");
const SERVER_POLICY = { hasManyClients: true };
const CALLER = { role: "write", scope: AccessScope.ALL, via: "rest", run: "run" };

/** Counts the transaction bodies that run on this thread. */
function countTransactions({ wiki: store }) {
  const counter = { count: 0 };
  const write = store.write.bind(store);
  store.write = (writer, body) => write(writer, (tx) => (counter.count++, body(tx)));
  return counter;
}

Deno.test("a batch whose pages all need the secret rules runs as one transaction", async () => {
  await using wiki = await openTestWiki();
  const transactions = countTransactions(wiki);
  const writes = Array.from({ length: 40 }, (_, index) => ({ path: `page${index}`, content: `PRIVATE KEY ${index}` }));
  const { count } = await performOperation(applyBatch, createStoreContext(wiki.wiki, {}, CALLER), { writes });
  assert.deepEqual([count, transactions.count], [40, 1]);
});

for (const [size, text] of Object.entries({ small: "one line\n", large: LARGE_TEXT })) {
  Deno.test(`a merged edit with a stale base_rev replaces text that was added later to a ${size} page`, async () => {
    await using wiki = await openTestWiki({ policy: SERVER_POLICY });
    await wiki.put("page", text);
    await wiki.put("page", `${text}added later\n`);
    await wiki.rest("PATCH /pages/page", {
      op: "replace",
      find: "added later",
      content: "new",
      base_rev: 1,
      merge: true,
    });
    assert.equal(await wiki.text("page"), `${text}new\n`);
  });
}

Deno.test("the first failing edit of a batch on a new worker has its index", async () => {
  await using wiki = await openTestWiki({ policy: SERVER_POLICY });
  await wiki.put("page", LARGE_TEXT);
  const writes = [{ path: "other", content: "text" }, { op: "replace", path: "page", find: "absent", content: "" }];
  await assert.rejects(wiki.rest("POST /batch", { writes }), { index: 1 });
});

Deno.test("a server runs a large write on the worker and a small one on its main thread", async () => {
  await using wiki = await openTestWiki({ policy: SERVER_POLICY });
  const transactions = countTransactions(wiki);
  await wiki.put("large", LARGE_TEXT);
  await wiki.rest("DELETE /pages/large");
  await performOperation(restoreRevision, createStoreContext(wiki.wiki, SERVER_POLICY, CALLER), {
    path: "large",
    rev: 1,
  });
  assert.equal(await wiki.text("large"), LARGE_TEXT);
  assert.equal(transactions.count, 1);
});

/** Performs operations as one MCP session, whose reads guard its writes. */
function openSession(wiki) {
  const context = createStoreContext(wiki.wiki, SERVER_POLICY, {
    ...CALLER,
    via: "mcp",
    readTracker: new SessionReadTracker(),
  });
  return (operation, input) => performOperation(operation, context, input);
}

Deno.test("a session that read part of a large page cannot replace it", async () => {
  await using wiki = await openTestWiki({ policy: SERVER_POLICY });
  await wiki.put("page", `# First\n\ntext\n\n# Second\n\n${LARGE_TEXT}`);
  const performInSession = openSession(wiki);
  await performInSession(getPage, { path: "page", section: "First" });
  await assert.rejects(performInSession(updatePage, { path: "page", content: "short" }), /read only part/);
  await assert.rejects(
    performInSession(applyBatch, { writes: [{ path: "page", content: "short" }] }),
    /read only part/,
  );
});

Deno.test("a session's large write is the base of its next write, also after a move", async () => {
  await using wiki = await openTestWiki({ policy: SERVER_POLICY });
  const performInSession = openSession(wiki);
  await performInSession(createPage, { path: "old", content: LARGE_TEXT });
  await performInSession(movePage, { from: "old", to: "new" });
  await wiki.put("new", `theirs\n${LARGE_TEXT}`);
  await performInSession(updatePage, { path: "new", content: `${LARGE_TEXT}mine\n` });
  assert.equal(await wiki.text("new"), `theirs\n${LARGE_TEXT}mine\n`);
});

Deno.test("a retry of a large write with its Idempotency-Key gets the first response", async () => {
  await using wiki = await openTestWiki({ policy: SERVER_POLICY });
  await wiki.put("page", LARGE_TEXT);
  const appendLine = () =>
    wiki.rest("PATCH /pages/page", { op: "append", content: "end" }, { headers: { "idempotency-key": "key" } });
  assert.deepEqual([(await appendLine()).rev, (await appendLine()).rev], [2, 2]);
});

Deno.test("a large write whose token is revoked while it runs is rolled back", async () => {
  await using wiki = await openTestWiki();
  const context = createStoreContext(wiki.wiki, SERVER_POLICY, CALLER);
  // The checks are on entry, once the lock is held, and before the commit.
  let checkCount = 0;
  context.assertActive = () => {
    if (++checkCount === 3) throw new WikiError("unauthorized", "revoked");
  };
  await assert.rejects(performOperation(createPage, context, { path: "page", content: LARGE_TEXT }), {
    code: "unauthorized",
  });
  await assert.rejects(wiki.text("page"), { status: 404 });
});

Deno.test("a write that exceeds the time limit is rolled back as too_large", async () => {
  await using wiki = await openTestWiki();
  using cleanup = new DisposableStack();
  const { workerTaskTimeoutMs: workerTaskMs } = LIMITS;
  cleanup.defer(() => LIMITS.workerTaskTimeoutMs = workerTaskMs);
  LIMITS.workerTaskTimeoutMs = 0;
  const write = performOperation(updatePage, createStoreContext(wiki.wiki, {}, CALLER), {
    path: "page",
    content: LARGE_TEXT,
  });
  await assert.rejects(write, { code: "too_large" });
  assert.equal((await wiki.put("page", "short")).rev, 1);
});
