import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { runWiki } from "../support/processes.ts";
import { createRunRequestInit, getPaths, openTestWiki } from "../support/wiki.ts";

const BAD_RUN = createRunRequestInit("bad");

async function readAllPages(wiki) {
  const paths = getPaths((await wiki.rest("GET /pages")).pages);
  return Object.fromEntries(await Promise.all(paths.map(async (path) => [path, await wiki.text(path)])));
}

Deno.test("undo of a run with edits, creations, deletions, moves and files", async (test) => {
  await using wiki = await openTestWiki();
  const before = { edited: "one\ntwo\n", gone: "text", "guide/a": "[b](../index.md)", index: "[a](guide/a.md)" };
  for (const [path, text] of Object.entries(before)) await wiki.put(path, text);
  await wiki.rest("PUT /files/guide/pic.png", "old");
  await wiki.put("edited", "1\ntwo\n", {}, BAD_RUN);
  await wiki.put("edited", "I\ntwo\n", { title: "Renamed" }, BAD_RUN);
  await wiki.put("made", "junk", {}, BAD_RUN);
  await wiki.rest("DELETE /pages/gone", undefined, BAD_RUN);
  await wiki.rest("PUT /files/guide/pic.png", "new", BAD_RUN);
  await wiki.rest("POST /move?path=guide", { to: "deep/er" }, BAD_RUN);
  const after = await readAllPages(wiki);

  const preview = await wiki.rest("POST /undo", { run: "bad", dry_run: true });
  await test.step("writes nothing in a dry run", async () => {
    assert.deepEqual(await readAllPages(wiki), after);
  });

  await test.step("returns the report of the dry run", async () => {
    assert.deepEqual(await wiki.rest("POST /undo", { run: "bad" }, createRunRequestInit("undoing")), {
      ...preview,
      dry_run: false,
    });
    assert.deepEqual(
      [preview.reverted, preview.conflicts],
      [["edited", "gone", "guide/a", "guide/pic.png", "index", "made"], []],
    );
  });

  await test.step("restores every page, title and file", async () => {
    assert.deepEqual([await readAllPages(wiki), (await wiki.send("GET /files/guide/pic.png")).text], [before, "old"]);
    assert.equal((await wiki.rest("GET /pages/edited")).title, "Edited");
  });

  await test.step("has nothing left to revert afterwards", async () => {
    assert.partialDeepStrictEqual(await wiki.rest("POST /undo", { run: "bad", dry_run: true }), { reverted: [] });
  });

  await test.step("can itself be undone", async () => {
    await wiki.rest("POST /undo", { run: "undoing" });
    assert.deepEqual(await readAllPages(wiki), after);
  });
});

Deno.test("undo does not overwrite other writers' later changes", async () => {
  await using wiki = await openTestWiki();
  for (const path of ["apart", "same-line", "moved", "retaken"]) await wiki.put(path, "one\ntwo\n");
  for (const path of ["apart", "same-line", "adopted"]) await wiki.put(path, "BAD\ntwo\n", {}, BAD_RUN);
  await wiki.rest("POST /move?path=moved", { to: "elsewhere" }, BAD_RUN);
  await wiki.rest("DELETE /pages/retaken", undefined, BAD_RUN);
  const laterWrites = { adopted: "BAD\ntwo\nmore\n", moved: "new", retaken: "new", "same-line": "better\ntwo\n" };
  for (const [path, text] of Object.entries({ ...laterWrites, apart: "BAD\ntwo\nthree\n" })) await wiki.put(path, text);

  const { reverted, conflicts } = await wiki.rest("POST /undo", { run: "bad" });
  assert.deepEqual([reverted, conflicts], [["apart"], ["adopted", "elsewhere", "retaken", "same-line"]]);
  assert.deepEqual(await readAllPages(wiki), { ...laterWrites, apart: "one\ntwo\nthree\n", elsewhere: "one\ntwo\n" });
});

Deno.test("undoing moves restores link text only for the pages that move back", async () => {
  await using wiki = await openTestWiki();
  const before = { "e/c1": "x", "e/index": "[a](C1.md) [b](../Home.md)", home: "[a](e/C1.md)" };
  for (const [path, text] of Object.entries({ ...before, b1: "b", bref: "[b](/w/b1)" })) await wiki.put(path, text);
  await wiki.rest("POST /move?path=e", { to: "new/deep" }, BAD_RUN);
  await wiki.rest("POST /move?path=b1", { to: "b2" }, BAD_RUN);
  await wiki.put("b1", "unrelated");
  assert.deepEqual((await wiki.rest("POST /undo", { run: "bad" })).conflicts, ["b2"]);
  assert.deepEqual(await readAllPages(wiki), { ...before, b1: "unrelated", b2: "b", bref: "[b](/w/b2)" });
});

Deno.test("a run whose deleted page was restored, moved and deleted again", async (test) => {
  await using wiki = await openTestWiki();
  await wiki.put("a", "one\nL\ntwo\n");
  await wiki.put("ia", "text");
  await wiki.put("a", "one\ntwo\n", {}, BAD_RUN);
  await wiki.rest("DELETE /pages/ia", undefined, BAD_RUN);
  await wiki.rest("POST /restore?path=ia", { rev: 1 });
  await wiki.rest("POST /move?path=ia", { to: "ib" });
  await wiki.rest("DELETE /pages/ib");
  await test.step("is undone with a conflict for that page", async () => {
    assert.partialDeepStrictEqual(await wiki.rest("POST /undo", { run: "bad" }), {
      reverted: ["a"],
      conflicts: ["ia"],
    });
  });

  await test.step("is not undone a second time", async () => {
    await wiki.put("a", "one\nL edited\ntwo\n");
    await wiki.rest("POST /undo", { run: "bad" });
    assert.deepEqual(await readAllPages(wiki), { a: "one\nL edited\ntwo\n" });
  });
});

Deno.test("on the database worker", async (test) => {
  await using wiki = await openTestWiki({ policy: { hasManyClients: true } });
  const writes = Array.from({ length: 30 }, (_, index) => ({
    path: `a/${index}`,
    content: `[next](/w/a/${index + 1})`,
  }));
  await test.step("a batch reports the index of its failing write", async () => {
    await assert.rejects(wiki.rest("POST /batch", { writes: [...writes, { path: "raw/x", content: "" }] }), {
      status: 403,
      index: 30,
    });
  });

  await wiki.rest("POST /batch", { writes });
  const before = await readAllPages(wiki);
  await test.step("a move rewrites links as its author", async () => {
    assert.equal((await wiki.rest("POST /move?path=a", { to: "b", author: "ann" }, BAD_RUN)).relinked, 30);
    assert.equal((await wiki.rest("GET /pages/b/0")).author, "ann");
  });

  await test.step("an undo restores the moved pages", async () => {
    assert.equal((await wiki.rest("POST /undo", { run: "bad" })).reverted.length, 30);
    assert.deepEqual(await readAllPages(wiki), before);
  });
});

Deno.test("undo selectors", async (test) => {
  let now = "2026-01-01";
  await using wiki = await openTestWiki({ now: () => new Date(now) });
  await wiki.put("early", "kept", { author: "bot" });
  now = "2026-01-03";
  await wiki.put("late", "junk", { author: "bot" });
  await wiki.put("other", "kept", { author: "ann" });
  await test.step("author and since are required together", async () => {
    for (const body of [{}, { author: "bot" }, { since: now }]) {
      await assert.rejects(wiki.rest("POST /undo", body), { status: 400 });
    }
  });

  await test.step("an unknown run is not found", async () => {
    await assert.rejects(wiki.rest("POST /undo", { run: "typo" }), { status: 404 });
  });

  await test.step("-author and -since select only that author's later changes", async () => {
    const { code, stdout } = await runWiki(["undo", "-author", "bot", "-since", "2026-01-02", "-data", wiki.dir]);
    assert.deepEqual(
      [code, stdout, await readAllPages(wiki)],
      [0, "Reverted 1 path\n  late\n", {
        early: "kept",
        other: "kept",
      }],
    );
  });
});

Deno.test("an undo with the plan of a dry run", async (test) => {
  await using wiki = await openTestWiki();
  await using agent = await wiki.mcp();
  const previewUndo = (run) => wiki.rest("POST /undo", { run, dry_run: true });
  const createPage = (path, run) => wiki.put(path, "text", {}, createRunRequestInit(run));

  await test.step("fails with a new preview if the run has written more", async () => {
    await createPage("first", "growing");
    const { plan } = await previewUndo("growing");
    await createPage("second", "growing");
    const preview = await previewUndo("growing");
    await assert.rejects(wiki.rest("POST /undo", { run: "growing", plan }), { code: "revision_conflict", preview });
    assert.deepEqual(Object.keys(await readAllPages(wiki)), ["first", "second"]);
  });

  await test.step("fails if the run has written the same page again", async () => {
    const { plan } = await previewUndo("growing");
    await wiki.put("first", "more", {}, createRunRequestInit("growing"));
    await assert.rejects(agent.call("wiki_undo", { run: "growing", plan }), { code: "revision_conflict" });
  });

  await test.step("succeeds over MCP despite unrelated writes", async () => {
    const { plan } = await agent.call("wiki_undo", { run: "growing", dry_run: true });
    await createPage("unrelated", "other");
    assert.deepEqual((await agent.call("wiki_undo", { run: "growing", plan })).reverted, ["first", "second"]);
  });

  await test.step("is offered by the command", async () => {
    const runUndo = (...flags) => runWiki(["undo", "-run", "other", "-data", wiki.dir, ...flags]);
    const [, plan] = /unrelated \(delete\)\n.*-plan (\w+)/.exec((await runUndo("-dry-run")).stdout);
    assert.equal((await runUndo("-plan", plan)).stdout, "Reverted 1 path\n  unrelated\n");
  });
});

Deno.test("purge, while a server has the wiki open,", async (test) => {
  await using wiki = await openTestWiki();
  const secret = "zebrahunter42";
  await wiki.put("keys", "safe\n");
  await wiki.put(
    "keys",
    `safe\n# ${secret}\n[[${secret}]]\n${"filler ".repeat(3000)}`,
    {},
    { headers: { "idempotency-key": "k" } },
  );
  await wiki.rest("POST /move?path=keys", { to: "ops/keys" });
  await wiki.rest("PATCH /pages/ops/keys", { op: "append", content: "more" });
  await wiki.put("only", `---\ntitle: ${secret}\ntags: [${secret}]\naliases: [${secret}]\n---\n`);
  const listFilesWithSecret = () =>
    readdirSync(wiki.dir, { recursive: true }).map((name) => `${wiki.dir}/${name}`)
      .filter((file) => !file.endsWith("-shm") && statSync(file).isFile() && readFileSync(file).includes(secret));
  const runPurge = (...args) => runWiki(["purge", ...args, "-data", wiki.dir]);

  await test.step("requires a revision with a path", async () => {
    assert.equal((await runPurge("ops/keys")).code, 2);
  });

  await test.step("makes a revision unreadable at its old and new paths", async () => {
    assert.match(
      (await runPurge("ops/keys", "2")).stdout,
      /^Purged 1 revision\n {2}ops\/keys@2\nGit .* backups still contain/,
    );
    for (const path of ["keys", "ops/keys"]) {
      await assert.rejects(wiki.rest(`GET /revisions/2?path=${path}`), { status: 410 });
    }
  });

  await test.step("removes nothing in a dry run", async () => {
    assert.equal((await runPurge("-containing", secret, "-dry-run", "-json")).json().purged.length, 2);
    assert.equal((await wiki.rest(`GET /search?q=${secret}`)).count, 2);
  });

  await test.step("removes the text from pages and search", async () => {
    await runPurge("-containing", secret);
    assert.deepEqual(
      [await readAllPages(wiki), (await wiki.rest(`GET /search?q=${secret}`)).count],
      [{ "ops/keys": "safe\n" }, 0],
    );
  });

  await test.step("leaves the text in no file of the data directory", () => {
    assert.deepEqual(listFilesWithSecret(), []);
  });
});
