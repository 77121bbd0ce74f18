import assert from "node:assert/strict";
import * as fc from "fast-check";
import { AccessScope, queryAuthors, sql } from "../../src/store/mod.ts";
import { buildWrittenInScopeCondition } from "../../src/store/scope.ts";
import { repairWiki, verifyWiki } from "../../src/store/maintenance.ts";
import { createRunRequestInit, openTestWiki, runPurge } from "../support/wiki.ts";

const arbitraryPath = fc.constantFrom("a", "a/one", "b/one", "b/two", "c/one");
const arbitraryStep = fc.record({
  op: fc.constantFrom("write", "write", "move", "delete"),
  path: arbitraryPath,
  to: arbitraryPath,
  author: fc.constantFrom("ann", "bob", "eve"),
});

function countRevisionsByAuthor({ db, scope }) {
  return db.all(sql`
    SELECT author, count(*) AS edits FROM revisions r
    WHERE author <> '' AND ${scope.toSqlCondition(sql`key`)} AND ${buildWrittenInScopeCondition(scope)}
    GROUP BY author ORDER BY edits DESC, author`);
}

function assertEditCountsMatch(wiki) {
  for (const sections of [undefined, ["a"], ["b"], ["a", "c"]]) {
    const scopedDb = { db: wiki.wiki.db, scope: new AccessScope(sections) };
    assert.deepEqual(queryAuthors(scopedDb), countRevisionsByAuthor(scopedDb));
  }
}

Deno.test("the edit counts in each scope equal a count of the revisions, after writes, moves and deletes", async () => {
  await using wiki = await openTestWiki();
  for (
    const [index, { op, path, to, author }] of (await fc.sample(arbitraryStep, { seed: 1, numRuns: 80 })).entries()
  ) {
    if (op === "write") await wiki.put(path, `Text ${index}`, { author });
    else if (op === "move") await wiki.send("POST /move", { from: path, to, author });
    else await wiki.send(`DELETE /pages/${path}`);
    assertEditCountsMatch(wiki);
  }
});

Deno.test("the edit counts equal a count of the revisions after an undo of a move", async () => {
  await using wiki = await openTestWiki();
  await wiki.put("a/one", "First", { author: "ann" });
  await wiki.rest("POST /move", { from: "a/one", to: "b/one" }, createRunRequestInit("mover"));
  await wiki.put("b/one", "Second", { author: "bob" }, createRunRequestInit("mover"));
  await wiki.rest("POST /undo", { run: "mover" });
  assertEditCountsMatch(wiki);
});

Deno.test("a purge removes an author's and a section's name from the edit counts", async () => {
  await using wiki = await openTestWiki();
  await wiki.put("a/one", "First", { author: "hunter2secret" });
  await wiki.put("hunter2secret/one", "Second", { author: "ann" });
  await wiki.rest("DELETE /pages/hunter2secret/one");
  await runPurge(wiki, { containing: "hunter2secret" });
  assertEditCountsMatch(wiki);
  assert.doesNotMatch(JSON.stringify(wiki.wiki.db.all(sql`SELECT * FROM revision_counts`)), /hunter2/);
});

Deno.test("verify reports a wrong edit count, and a repair corrects it", async () => {
  await using wiki = await openTestWiki();
  await wiki.put("a/one", "First", { author: "ann" });
  wiki.wiki.db.exec("UPDATE revision_counts SET count = 7");
  assert.deepEqual((await verifyWiki(wiki.wiki)).problems.listed.map(({ subject }) => subject), ["ann"]);
  await repairWiki(wiki.wiki);
  assertEditCountsMatch(wiki);
});
