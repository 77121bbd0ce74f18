import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import * as fc from "fast-check";
import { listConflictCopies } from "../../src/sync/state/stored_entries.ts";
import { spawnWiki } from "../support/processes.ts";
import { openSyncedWiki, PNG_BYTES, readTree, waitUntil } from "./directory_fixtures.ts";

Deno.test("one pass applies the edits, creations and deletions of both sides", async () => {
  await using wiki = await openSyncedWiki({
    "a.md": "a",
    "b.md": "b",
    "c.md": "c",
    "d/d.md": "d",
    "both.md": "1\r\n2\r\n3",
  });
  wiki.writeFiles({ "a.md": "a2", "new.png": PNG_BYTES, "both.md": "one\r\n2\r\n3" });
  wiki.remove("c.md");
  await wiki.put("s/b", "b2");
  await wiki.put("s/e/f", "f");
  await wiki.put("s/both", "1\r\n2\r\nthree");
  await wiki.put("elsewhere", "x");
  await wiki.rest("DELETE /pages/s/d/d");
  await wiki.assertSynced({
    "a.md": "a2",
    "b.md": "b2",
    "e/f.md": "f",
    "new.png": PNG_BYTES,
    "both.md": "one\r\n2\r\nthree",
  });
  assert.ok(!existsSync(`${wiki.root}/d`));
});

Deno.test("a rename in the directory", async ({ step }) => {
  const text = "1\n2\n3\n4\n5\n";
  await using wiki = await openSyncedWiki({ "a.md": text, "b.md": "b", "raw/c.md": "c", "links.md": "[[a]] [[b]]" });
  await wiki.put("s/a", `0\n${text}`);
  wiki.rename("a.md", "z.md");
  wiki.writeFiles({ "z.md": `${text}6\n` });
  wiki.rename("b.md", "B.md");
  wiki.rename("raw/c.md", "raw/d.md");
  await step("moves the page without rewriting links", async () => {
    await wiki.assertSynced({ "z.md": `0\n${text}6\n`, "B.md": "b", "raw/d.md": "c", "links.md": "[[a]] [[b]]" });
  });
  await step("preserves the page's history", async () => {
    assert.equal((await wiki.rest("GET /pages/s/z")).rev, 3);
  });
  await step("can change only the letter case", async () => {
    assert.equal((await wiki.rest("GET /pages/s/b")).path, "s/B");
  });
  await step("leaves a redirect at the old path", async () => {
    await assert.rejects(wiki.text("s/raw/c"), { moved_to: "s/raw/d" });
  });
});

Deno.test("a move in the wiki renames the file together with its unsynced edit", async () => {
  await using wiki = await openSyncedWiki({ "a.md": "1\n", "c.md": "c", "links.md": "[[a]]" });
  await wiki.move("s/a", "s/b");
  await wiki.move("s/c", "s/C");
  wiki.writeFiles({ "a.md": "1\n2\n" });
  await wiki.assertSynced({ "b.md": "1\n2\n", "C.md": "c", "links.md": "[[b]]" });
});

Deno.test("an edit takes precedence over a deletion on the other side", async () => {
  await using wiki = await openSyncedWiki({ "a.md": "a", "b.md": "b" });
  wiki.remove("a.md");
  await wiki.put("s/a", "a2");
  wiki.writeFiles({ "b.md": "b2" });
  await wiki.rest("DELETE /pages/s/b");
  await wiki.assertSynced({ "a.md": "a2", "b.md": "b2" });
});

Deno.test("a conflict", async ({ step }) => {
  await using wiki = await openSyncedWiki({ "a.md": "ttl: 5\n", "x.png": "0" });
  await wiki.put("s/a", "ttl: 10\n");
  await wiki.rest("PUT /files/s/x.png", "wiki");
  wiki.writeFiles({ "a.md": "ttl: 60\n", "x.png": "directory" });
  assert.equal((await wiki.sync()).counts.conflicts, 2);
  const [page, image] = listConflictCopies(wiki.view).map(({ path }) => path.slice(2));
  await step("stores both versions on both sides", async () => {
    assert.match(image, /^x\.conflict-\w{8}\.png$/);
    await wiki.assertSynced({
      "a.md": "ttl: 60\n",
      [`${page}.md`]: "ttl: 10\n",
      "x.png": "directory",
      [image]: "wiki",
    });
  });
  await step("is resolved by deleting the copy", async () => {
    wiki.remove(`${page}.md`);
    wiki.remove(image);
    await wiki.sync();
    assert.deepEqual(listConflictCopies(wiki.view), []);
  });
});

Deno.test("the mass deletion check", async ({ step }) => {
  const files = Object.fromEntries(
    Array.from({ length: 12 }, (_, index) => [`${index ? "d/" : ""}${index}.md`, `${index}`]),
  );
  await using wiki = await openSyncedWiki(files);
  await step("rejects a directory that lost most of its files", async () => {
    wiki.remove("d");
    await assert.rejects(wiki.sync(), /has lost 11 of its 12 files/);
  });
  await step("rejects a missing directory even with allowDeletes", async () => {
    wiki.remove("");
    await assert.rejects(wiki.sync({ allowDeletes: true }), /is missing/);
  });
  await step("rejects an empty directory", async () => {
    mkdirSync(wiki.root);
    await assert.rejects(wiki.sync(), /has lost 12 of its 12 files/);
  });
  await step("lets reset copy the files back", async () => {
    await wiki.sync({ reset: true });
    await wiki.assertSynced(files);
  });
  await step("lets allowDeletes apply the deletions", async () => {
    wiki.remove("d");
    await wiki.sync({ allowDeletes: true });
    await wiki.assertSynced({ "0.md": "0" });
  });
});

Deno.test("the mass deletion check of a section", async ({ step }) => {
  await using wiki = await openSyncedWiki({ "d/a.md": "a", "d/b.md": "b" });
  await step("accepts a move within the section", async () => {
    await wiki.move("s/d", "s/e");
    await wiki.assertSynced({ "e/a.md": "a", "e/b.md": "b" });
  });
  await step("rejects a move of the whole section", async () => {
    await wiki.move("s", "elsewhere");
    await assert.rejects(wiki.sync(), /section "s" has lost 2 of its 2 files/);
  });
  await step("lets reset copy the files back", async () => {
    await wiki.sync({ reset: true });
    await wiki.assertSynced({ "e/a.md": "a", "e/b.md": "b" });
  });
});

Deno.test("a file that cannot be synced is unchanged on both sides", async () => {
  await using wiki = await openSyncedWiki({ "a.md": "a", "d/b.md": "b", "main.ts": "code" });
  const latin1 = Buffer.from("caf\xe9", "latin1");
  wiki.writeFiles({ "a.md": latin1 });
  wiki.rename("d", "../outside");
  symlinkSync(`${wiki.tempDirectory}/outside`, `${wiki.root}/d`);
  for (const path of ["s/a", "s/d/b", "s/.git/x"]) await wiki.put(path, "wiki");
  await wiki.rest("PUT /files/s/main.ts", "wiki");
  const failed = new Set((await wiki.sync()).failed.map(({ name }) => name));
  assert.deepEqual(failed, new Set(["a.md", "d/b.md", "s/.git/x", "s/main.ts"]));
  assert.deepEqual(readTree(wiki.tempDirectory), {
    "directory/a.md": latin1,
    "directory/main.ts": "code",
    "outside/b.md": "b",
  });
  assert.equal(await wiki.text("s/d/b"), "wiki");
});

Deno.test("a first sync merges against an earlier import", async () => {
  await using wiki = await openSyncedWiki({ "a.md": "1\n2\n3\n" }, { skipsFirstSync: true });
  await wiki.import({ prefix: "s" });
  wiki.writeFiles({ "a.md": "one\n2\n3\n" });
  await wiki.put("s/a", "1\n2\nthree\n");
  await wiki.assertSynced({ "a.md": "one\n2\nthree\n" });
});

Deno.test("a file that sync wrote just before a crash is not treated as an edit", async () => {
  await using wiki = await openSyncedWiki({ "a.md": "a" });
  await wiki.put("s/a", "written before the crash");
  wiki.writeFiles({ "a.md": "written before the crash" });
  await wiki.put("s/a", "later");
  await wiki.assertSynced({ "a.md": "later" });
});

Deno.test("both sides converge on every added line after random changes", async () => {
  const name = fc.constantFrom("a", "b", "c", "wiki/index");
  const action = fc.tuple(fc.constantFrom("append", "prepend", "rename", "sync"), fc.boolean(), name, name);
  await fc.assert(
    fc.asyncProperty(fc.array(action, { minLength: 8, maxLength: 20 }), async (actions) => {
      await using wiki = await openSyncedWiki({ "wiki/keep.md": "keep" });
      const lines = [];
      for (const [actionKind, isInWiki, name, otherName] of actions) {
        const files = isInWiki ? wiki.exportFiles("s") : readTree(wiki.root);
        const text = files[`${name}.md`];
        if (actionKind === "sync") await wiki.sync();
        else if (actionKind !== "rename") {
          const line = `line ${lines.length}.\n`;
          const newText = actionKind === "prepend" ? line + (text ?? "") : (text ?? "") + line;
          lines.push(line);
          await (isInWiki ? wiki.put(`s/${name}`, newText) : wiki.writeFiles({ [`${name}.md`]: newText }));
        } else if (text && !files[`${otherName}.md`]) {
          await (isInWiki ? wiki.move(`s/${name}`, `s/${otherName}`) : wiki.rename(`${name}.md`, `${otherName}.md`));
        }
      }
      await wiki.sync();
      await wiki.assertSynced(readTree(wiki.root));
      const allText = Object.values(readTree(wiki.root)).join("");
      assert.deepEqual(lines.filter((line) => !allText.includes(line)), []);
    }),
    { seed: 7, numRuns: 40 },
  );
});

Deno.test("-watch syncs the changes of both sides until SIGTERM", async () => {
  await using wiki = await openSyncedWiki({ "a.md": "a" }, { skipsFirstSync: true });
  const child = spawnWiki(["sync", wiki.root, "-prefix", "s", "-watch", "-data", wiki.dir]);
  await using _stop = child;
  await waitUntil(() => wiki.exportFiles("s")["a.md"] === "a");
  wiki.writeFiles({ "deep/b.md": "b" });
  await waitUntil(() => wiki.exportFiles("s")["deep/b.md"] === "b");
  await wiki.put("s/a", "a2");
  await waitUntil(() => readTree(wiki.root)["a.md"] === "a2");
  child.kill("SIGTERM");
  assert.equal((await child.output()).code, 0);
});
