import assert from "node:assert/strict";
import { mkdirSync, symlinkSync } from "node:fs";
import * as fc from "fast-check";
import { exportToDirectory } from "../../src/sync/directory/import_export.ts";
import { SyncDirectory } from "../../src/sync/directory/sync_directory.ts";
import { openWikiWithDirectory, PNG_BYTES, readTree } from "./directory_fixtures.ts";

const CAFE = "café".normalize("NFD");

Deno.test("an export after an import has the same file names and bytes", async () => {
  const stem = fc.constantFrom("a", "Log", "log", "raw", CAFE, "Ёж", "x y", "v1.2", 'q"%#?', "index.md", "部署");
  const name = fc.tuple(fc.array(stem, { minLength: 1, maxLength: 3 }), fc.constantFrom(".md", ".MD", ".mdx", ".png"))
    .map(([segments, extension]) => segments.join("/") + extension);
  const text = fc.array(fc.constantFrom("\uFEFF", "\r\n", "\n", "## [x] y", "é", "\0", "---", " ")).map((fragments) =>
    fragments.join("")
  );
  const getPathKey = ([name]) => name.toLowerCase().replace(/(\.md)+$/, "");
  const tree = fc.uniqueArray(fc.tuple(name, text), { selector: getPathKey, maxLength: 12 })
    .filter((files) => !files.some(([name]) => files.some(([other]) => other.startsWith(`${name}/`))));
  await fc.assert(
    fc.asyncProperty(tree, fc.constantFrom("", "w", "a/b"), async (files, prefix) => {
      await using wiki = await openWikiWithDirectory(Object.fromEntries(files));
      await wiki.import({ prefix });
      assert.deepEqual(wiki.exportFiles(prefix), Object.fromEntries(files));
    }),
    { seed: 7, numRuns: 40 },
  );
});

Deno.test("original file names", async ({ step }) => {
  const files = { [`${CAFE}/README.MD`]: "r", [`${CAFE}/${CAFE}.png`]: PNG_BYTES, "b.mdx": "b" };
  await using wiki = await openWikiWithDirectory(files);
  await wiki.import({ prefix: "old" });
  await step("are preserved by a move", async () => {
    await wiki.move("old", "new/deep");
    assert.deepEqual(wiki.exportFiles("new/deep"), files);
  });
  await step("determine the Unicode form of a new page's directory", async () => {
    await wiki.put("new/deep/café/added", "a");
    assert.deepEqual(wiki.exportFiles("new/deep"), { ...files, [`${CAFE}/added.md`]: "a" });
  });
});

Deno.test("a page named log round-trips separately from the wiki's log", async () => {
  await using wiki = await openWikiWithDirectory({ "log.md": "# Log\n" });
  await wiki.import();
  await wiki.put("log", "a page");
  assert.deepEqual(wiki.exportFiles(), { "log.md": "# Log\n", "log.md.md": "a page" });
  await using otherWiki = await openWikiWithDirectory(wiki.exportFiles());
  await otherWiki.import();
  assert.equal(await otherWiki.text("log"), "a page");
});

Deno.test("an export with history includes the revisions of deleted pages", async () => {
  await using wiki = await openWikiWithDirectory();
  await wiki.put("s/a", "one", { author: "ada", comment: "why" });
  await wiki.put("s/a", "two");
  await wiki.put("other", "x");
  await wiki.rest("DELETE /pages/s/a");
  const { ".history/revisions.jsonl": index, ...files } = wiki.exportFiles("s", { history: true });
  assert.deepEqual(files, { ".history/pages/s/a/r0001.md": "one", ".history/pages/s/a/r0002.md": "two" });
  const { path, rev, author, comment, file } = JSON.parse(index.split("\n")[0]);
  assert.deepEqual([path, rev, author, comment, file], ["s/a", 1, "ada", "why", "pages/s/a/r0001.md"]);
});

Deno.test("an export to a non-empty directory", async ({ step }) => {
  await using wiki = await openWikiWithDirectory({ "a.md": "mine" });
  for (const path of ["a", "out/b", ".git/c"]) await wiki.put(path, "wiki");
  mkdirSync(`${wiki.tempDirectory}/outside`);
  symlinkSync(`${wiki.tempDirectory}/outside`, `${wiki.root}/out`);
  const directory = new SyncDirectory(wiki.wiki, wiki.root, "");
  await step("fails without overwrite", () => {
    assert.throws(() => exportToDirectory(wiki.view, directory), /it is not empty/);
  });
  await step("writes neither through a symbolic link nor into .git", () => {
    const { failed } = exportToDirectory(wiki.view, directory, { overwrite: true });
    assert.deepEqual(failed.map(({ name }) => name), [".git/c.md", "out/b.md"]);
    assert.deepEqual(readTree(wiki.tempDirectory), { "directory/a.md": "wiki" });
  });
});
