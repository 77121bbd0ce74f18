import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { Checkout } from "../../src/citations/checkout.ts";
import {
  createStoreContext,
  getPageCommitState,
  getRun,
  listRuns,
  performOperation,
} from "../../src/operations/mod.ts";
import { listUncommittedContent } from "../../src/repository/commit_state.ts";
import { AccessScope } from "../../src/store/mod.ts";
import { getPaths } from "../support/wiki.ts";
import { openCheckout } from "./checkout_fixtures.ts";

function performAsReader({ wiki, clone }, operation, input, { canSeeCheckout = true } = {}) {
  const policy = { openCheckout: () => Promise.resolve(canSeeCheckout ? new Checkout(clone) : undefined) };
  const caller = { role: "read", scope: AccessScope.ALL, via: "web", run: "" };
  return performOperation(operation, createStoreContext(wiki.wiki, policy, caller), input);
}

Deno.test("what git brings in", async (test) => {
  await using checkout = await openCheckout({ "a.md": "# A\n" });
  const { wiki, git } = checkout;
  checkout.commit(
    { ".wiki/b.md": "# B\n" },
    "Explain the queue\n\nDetails",
    "--author=Ada <ada@example.com>",
    "--date=2020-01-02T03:04:05Z",
  );
  const listRecentPaths = async () => getPaths((await wiki.rest("GET /context")).recent);

  await test.step("is credited to its commit", async () => {
    const { author, comment, updated_at } = await wiki.rest("GET /pages/b");
    assert.deepEqual([author, comment, updated_at], ["Ada", "Explain the queue", "2020-01-02T03:04:05.000Z"]);
  });
  await test.step("is in neither Review nor the briefing", async () => {
    assert.deepEqual([(await performAsReader(checkout, listRuns)).runs, await listRecentPaths()], [[], []]);
  });
  await test.step("is not reverted by undoing its author", async () => {
    await wiki.rest("POST /undo", { author: "Ada", since: "2019-01-01T00:00:00Z" });
    assert.equal(await wiki.text("b"), "# B\n");
  });
  await test.step("does not include an editor's save", async () => {
    git("switch", "-c", "feature");
    checkout.writeFiles({ "a.md": "# A\n\nKafka\n", "feature.md": "# Kafka\n" });
    const { runs } = await performAsReader(checkout, listRuns);
    const getAuthors = async (run) => (await performAsReader(checkout, getRun, { run })).authors;
    assert.deepEqual(await Array.fromAsync(runs, getAuthors), [["local"]]);
    assert.deepEqual((await listRecentPaths()).sort(), ["a", "feature"]);
  });
  await test.step("leaves nothing of another branch listed, searchable or recent", async () => {
    checkout.commit({});
    git("switch", "trunk");
    assert.deepEqual(await wiki.listPaths(), ["a", "b"]);
    assert.deepEqual([await wiki.listDeletedPages(), await listRecentPaths()], [[], []]);
    assert.equal((await wiki.rest("GET /search?q=kafka")).count, 0);
    await assert.rejects(wiki.text("feature"), /not in this checkout/);
  });
  await test.step("includes a deletion", async () => {
    git("rm", ".wiki/b.md");
    checkout.commit({}, "Drop the queue");
    const { changes: [{ op, author, comment }] } = await wiki.rest("GET /changes?newest=true");
    assert.deepEqual([op, author, comment], ["delete", "Grace", "Drop the queue"]);
  });
});

Deno.test("uncommitted work", async (test) => {
  await using checkout = await openCheckout({ "a.md": "# A\n", "b.md": "# B\n" });
  const { wiki, git } = checkout;
  checkout.commit({ ".gitignore": "build/\n" });
  await wiki.put("a", "# A\n\nEdited\n");
  await wiki.put("new", "# New\n");
  await wiki.put("build/notes", "# Notes\n");
  await wiki.appendLog("An entry\n\nwith a body");
  const listUncommitted = () => listUncommittedContent(wiki.wiki.db, checkout.clone);

  await test.step("has a state for each page", async () => {
    const states = await Array.fromAsync(
      ["a", "b", "new", "build/notes"],
      (path) => performAsReader(checkout, getPageCommitState, { path }),
    );
    assert.deepEqual(states.map(({ state }) => state), ["modified", "committed", "new", "ignored"]);
    assert.deepEqual(
      [states[1].branch, states[1].file, states[1].commit.subject],
      ["trunk", ".wiki/b.md", "Add the pages"],
    );
  });
  await test.step("has no state for a caller who may not see the checkout", async () => {
    assert.deepEqual(await performAsReader(checkout, getPageCommitState, { path: "b" }, { canSeeCheckout: false }), {});
  });
  await test.step("is listed as unique to the store", async () => {
    const { pages, files } = await listUncommitted();
    assert.deepEqual([getPaths(pages).sort(), files], [["a", "build/notes", "new"], ["log.md"]]);
  });
  await test.step("is named by the revision that a reset adds", async () => {
    git("reset", "--hard");
    assert.equal((await wiki.rest("GET /pages/a")).comment, "replaced revision 2, which was not committed");
    await wiki.rest("POST /restore?path=a", { rev: 2 });
    assert.equal(checkout.readFiles()["a.md"], "# A\n\nEdited\n");
  });
  await test.step("is reported as recoverable by a read after git clean", async () => {
    git("add", ".wiki/new.md");
    git("rm", "--cached", ".wiki/new.md");
    git("clean", "-fdx");
    await assert.rejects(wiki.text("new"), /before it was committed; `wiki recover` restores it/);
  });
  await test.step("is restored from the deleted pages after git clean, log entries included", async () => {
    const deletedPages = await wiki.listDeletedPages();
    assert.deepEqual(deletedPages.map(({ comment }) => /before it was committed/.test(comment)), [true, true, true]);
    assert.deepEqual(await wiki.listLogEntries(), []);
    for (const { path } of deletedPages) await wiki.rest(`POST /restore?path=${path}`, { rev: 1 });
    assert.deepEqual(await wiki.listPaths(), ["a", "b", "build/notes", "new"]);
    assert.deepEqual([await wiki.listLogEntries(), await wiki.listDeletedPages()], [["An entry\n\nwith a body"], []]);
  });
  await test.step("is no longer unique once it is committed", async () => {
    rmSync(`${checkout.clone}/.gitignore`);
    checkout.commit({});
    assert.deepEqual(await listUncommitted(), { pages: [], files: [], revisionCount: 0 });
  });
});
