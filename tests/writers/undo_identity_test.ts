import assert from "node:assert/strict";
import { createBearerHeaders, createRunRequestInit, openTestWiki } from "../support/wiki.ts";

const BAD_RUN = createRunRequestInit("bad");
/** Every transaction gets the same time, so only ids distinguish them. */
const FROZEN_CLOCK = { now: () => new Date("2026-01-01") };

const undoRun = (wiki, run, init?) => wiki.rest("POST /undo", { run }, init);
const readFile = async (wiki, path) => (await wiki.send(`GET /files/${path}`)).text;

Deno.test("a repeated undo leaves the same bytes that another writer has uploaded since", async () => {
  await using wiki = await openTestWiki(FROZEN_CLOCK);
  await wiki.rest("PUT /files/replaced.png", "old");
  for (const path of ["replaced.png", "created.png"]) await wiki.rest(`PUT /files/${path}`, "new", BAD_RUN);
  await undoRun(wiki, "bad");
  for (const path of ["replaced.png", "created.png"]) await wiki.rest(`PUT /files/${path}`, "new");
  assert.partialDeepStrictEqual(await undoRun(wiki, "bad"), { conflicts: [] });
  assert.deepEqual([await readFile(wiki, "replaced.png"), await readFile(wiki, "created.png")], ["new", "new"]);
});

Deno.test("a file change can be undone again after its undo was undone", async () => {
  await using wiki = await openTestWiki(FROZEN_CLOCK);
  await wiki.rest("PUT /files/a/p.png", "old");
  await wiki.rest("PUT /files/a/p.png", "new", BAD_RUN);
  await wiki.rest("POST /move?path=a", { to: "b" }, BAD_RUN);
  await undoRun(wiki, "bad", createRunRequestInit("undo"));
  await undoRun(wiki, "undo");
  assert.equal(await readFile(wiki, "b/p.png"), "new");
  await undoRun(wiki, "bad");
  assert.equal(await readFile(wiki, "a/p.png"), "old");
});

Deno.test("a run that undoes itself twice stays undone", async () => {
  await using wiki = await openTestWiki(FROZEN_CLOCK);
  await wiki.put("a", "good");
  await wiki.put("a", "bad", {}, BAD_RUN);
  await undoRun(wiki, "bad", BAD_RUN);
  assert.deepEqual([(await undoRun(wiki, "bad", BAD_RUN)).reverted, await wiki.text("a")], [[], "good"]);
});

Deno.test("an edit is undone once even though its page cannot move back", async () => {
  await using wiki = await openTestWiki(FROZEN_CLOCK);
  await wiki.put("a", "good");
  await wiki.put("a", "edited", {}, BAD_RUN);
  await wiki.rest("POST /move?path=a", { to: "b" }, BAD_RUN);
  await wiki.put("a", "unrelated");
  await undoRun(wiki, "bad");
  await wiki.put("b", "edited");
  await undoRun(wiki, "bad");
  assert.equal(await wiki.text("b"), "edited");
});

Deno.test("one move of a batch has its links restored when the other cannot be undone", async () => {
  await using wiki = await openTestWiki(FROZEN_CLOCK);
  const pages = { "e/c1": "x", home: "[a](e/C1.md)", b1: "b", other: "[b](/w/b1)" };
  for (const [path, text] of Object.entries(pages)) await wiki.put(path, text);
  const writes = [{ op: "move", from: "e", to: "new/deep" }, { op: "move", from: "b1", to: "b2" }];
  await wiki.rest("POST /batch", { writes }, BAD_RUN);
  await wiki.put("b1", "unrelated");
  assert.deepEqual((await undoRun(wiki, "bad")).conflicts, ["b2"]);
  assert.deepEqual([await wiki.text("home"), await wiki.text("other")], [pages.home, "[b](/w/b2)"]);
});

for (const movedSources of [["m/a", "m/b"], ["m/b", "m/a"]]) {
  Deno.test(`links are restored on a line shared with a move that is not undone (${movedSources})`, async () => {
    await using wiki = await openTestWiki(FROZEN_CLOCK);
    for (const path of movedSources) await wiki.put(path, path);
    await wiki.put("l", "[[a]] [x](m/b.md) [[M/A|y]]");
    const writes = movedSources.map((from) => ({ op: "move", from, to: from === "m/a" ? "n/c" : "n/d" }));
    await wiki.rest("POST /batch", { writes }, BAD_RUN);
    await wiki.put("m/b", "unrelated");
    assert.deepEqual((await undoRun(wiki, "bad")).conflicts, ["n/d"]);
    assert.equal(await wiki.text("l"), "[[a]] [x](n/d.md) [[M/A|y]]");
  });
}

Deno.test("an edit whose comment looks like a link rewrite is undone beside a move that is not", async () => {
  await using wiki = await openTestWiki(FROZEN_CLOCK);
  for (const path of ["a", "notes"]) await wiki.put(path, "good");
  const writes = [{ op: "move", from: "a", to: "b" }, { path: "notes", content: "bad", comment: "move a → b" }];
  await wiki.rest("POST /batch", { writes }, BAD_RUN);
  await wiki.put("a", "unrelated");
  await undoRun(wiki, "bad");
  assert.equal(await wiki.text("notes"), "good");
});

Deno.test("link rewrites are kept for a file that cannot be moved back", async () => {
  await using wiki = await openTestWiki(FROZEN_CLOCK);
  await wiki.rest("PUT /files/a/p.png", "old");
  await wiki.put("home", "![](/files/a/p.png)");
  await wiki.rest("POST /move?path=a", { to: "b" }, BAD_RUN);
  await wiki.rest("PUT /files/b/p.png", "new");
  await undoRun(wiki, "bad");
  assert.equal(await wiki.text("home"), "![](/files/b/p.png)");
});

for (const [from, to] of [["hr", "pub"], ["pub", "hr"]]) {
  Deno.test(`a token limited to pub cannot undo a move from ${from} to ${to}`, async () => {
    await using wiki = await openTestWiki({ tokens: "limited guest write sections=pub\n" });
    await wiki.put(`${from}/x`, "text");
    await wiki.rest(`PUT /files/${from}/x/p.png`, "bytes");
    await wiki.put("pub/index", `[x](/w/${from}/x)`);
    await wiki.rest(`POST /move?path=${from}/x`, { to: `${to}/x` }, BAD_RUN);
    const feed = await wiki.rest("GET /changes");

    const { reverted, conflicts, reasons } = await undoRun(wiki, "bad", { headers: createBearerHeaders("limited") });
    assert.deepEqual([reverted, conflicts], [[], ["pub/x", "pub/x/p.png"]]);
    assert.doesNotMatch(JSON.stringify(reasons), /hr/);
    assert.deepEqual(await wiki.rest("GET /changes"), feed);

    await undoRun(wiki, "bad");
    assert.deepEqual([await wiki.text(`${from}/x`), await wiki.text("pub/index")], ["text", `[x](/w/${from}/x)`]);
  });
}
