import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { setImmediate } from "node:timers/promises";
import { openWiki as openStore } from "../../src/operations/open_wiki.ts";
import { openTestWiki } from "../support/wiki.ts";

Deno.test("a writer that is waiting for the lock commits before a later writer", async () => {
  await using wiki = await openTestWiki();
  const other = await openStore(wiki.files);
  using lockHolder = new DatabaseSync(wiki.files.database);
  lockHolder.exec("BEGIN IMMEDIATE");
  const commitOrder = [];
  const waitingWrite = wiki.wiki.db.runTransaction(() => commitOrder.push("waiting"));
  // One event loop iteration lets `waitingWrite` make its first lock attempt.
  await setImmediate();
  lockHolder.exec("COMMIT");
  await Promise.all([other.db.runTransaction(() => commitOrder.push("late")), waitingWrite]);
  await other.close();
  assert.deepEqual(commitOrder, ["waiting", "late"]);
});
