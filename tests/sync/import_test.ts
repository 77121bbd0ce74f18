import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { symlinkSync } from "node:fs";
import { listConflictCopies } from "../../src/sync/state/stored_entries.ts";
import { runCli } from "../support/cli.ts";
import { createTempDirectory } from "../support/processes.ts";
import { getPaths } from "../support/wiki.ts";
import { getNonZeroCounts, openWikiWithDirectory, PNG_BYTES, readTree, writeTree } from "./directory_fixtures.ts";

const getReasonsByName = (list) => Object.fromEntries(list.map(({ name, reason }) => [name, reason]));

Deno.test("an import of pages with unusual front matter", async ({ step }) => {
  const files = {
    "a.md": "---\ntitle: Fix: cache keys\n---\nwombat",
    "b.md": "---\ntitle: 2027-01-02\n---\nwombat",
    "c.md": "\uFEFF# Fine  \r\nwombat\r\n",
  };
  await using wiki = await openWikiWithDirectory(files);
  await step("stores their text unchanged", async () => {
    assert.deepEqual(getNonZeroCounts(await wiki.import()), { created: 3 });
    assert.deepEqual(wiki.exportFiles(), files);
  });
  await step("derives their titles", async () => {
    assert.equal((await wiki.rest("GET /pages/b")).title, "2027-01-02");
    assert.equal((await wiki.rest("GET /pages/c")).title, "Fine");
  });
  await step("makes them searchable", async () => {
    assert.deepEqual(getPaths((await wiki.rest("GET /search?q=wombat")).hits).sort(), ["a", "b", "c"]);
  });
});

Deno.test("an import of a mixed directory", async ({ step }) => {
  const importedFiles = {
    "build/a.md": "a",
    "dist/b.md": "b",
    "vendor/c.markdown": "c",
    "img/x.PNG": PNG_BYTES,
    "raw/data.json": "{}",
    "raw/latin1.md": Buffer.from("caf\xe9", "latin1"),
    "Docs/same.md": "first",
  };
  await using wiki = await openWikiWithDirectory({
    ...importedFiles,
    ".git/a.md": "",
    ".obsidian/app.json": "",
    ".env": "",
    "node_modules/p/readme.md": "",
    "main.ts": "",
    "passwords.txt": "",
    "docs/SAME.md": "second",
    "latin1.md": Buffer.from("caf\xe9", "latin1"),
    "back\\slash.md": "",
  });
  symlinkSync(`${wiki.root}/build`, `${wiki.root}/link`);
  const report = await wiki.import({ prefix: "p" });
  await step("stores the documents, attachments and sources", () => {
    assert.deepEqual(wiki.exportFiles("p"), importedFiles);
  });
  await step("lists the other files as skipped", () => {
    assert.deepEqual(getReasonsByName(report.skipped), {
      ".env": "hidden",
      ".git": "hidden",
      ".obsidian": "hidden",
      "link": "a symbolic link",
      "main.ts": "neither Markdown nor an attachment",
      "node_modules": "installed packages",
      "passwords.txt": "neither Markdown nor an attachment",
    });
  });
  await step("lists the invalid files as failed", () => {
    const failed = getReasonsByName(report.failed);
    assert.equal(report.counts.failed, 3);
    assert.match(failed["docs/SAME.md"], /differs from it only in case/);
    assert.match(failed["latin1.md"], /not valid UTF-8/);
    assert.match(failed["back\\slash.md"], /backslash/);
  });
});

Deno.test("a directory large enough for the worker", async ({ step }) => {
  const files = Array.from(
    { length: 600 },
    (_, index) => [`d${index % 7}/p${index}.md`, `[[p${(index + 1) % 600}]] ${"word ".repeat(200)}`],
  );
  await using wiki = await openWikiWithDirectory(Object.fromEntries(files));
  await step("is imported and indexed completely", async () => {
    assert.deepEqual(getNonZeroCounts(await wiki.import()), { created: 600 });
    assert.deepEqual((await wiki.rest("GET /links?path=d0/p0")).backlinks, ["d4/p599"]);
  });
  await step("is unchanged by a second import", async () => {
    assert.deepEqual(getNonZeroCounts(await wiki.import()), { unchanged: 600 });
    assert.deepEqual((await wiki.rest("GET /changes?since=600")).changes, []);
    assert.deepEqual(wiki.exportFiles(), Object.fromEntries(files));
  });
});

Deno.test("a repeated import", async ({ step }) => {
  const names = ["kept", "merged", "conflicting", "deleted", "moved"];
  await using wiki = await openWikiWithDirectory(Object.fromEntries(names.map((name) => [`${name}.md`, "1\n2\n3\n"])));
  await wiki.import();
  for (const name of names) await wiki.put(name, "wiki\n2\n3\n");
  await wiki.rest("DELETE /pages/deleted");
  await wiki.move("moved", "there");
  wiki.writeFiles({ "merged.md": "1\n2\nfile\n", "moved.md": "1\n2\nfile\n", "conflicting.md": "file\n2\n3\n" });

  await step("preserves every edit made in the wiki", async () => {
    assert.deepEqual(getNonZeroCounts(await wiki.import()), { kept: 2, merged: 2, conflicts: 1 });
    const [{ path: copy }] = listConflictCopies(wiki.view);
    assert.deepEqual(wiki.exportFiles(), {
      "kept.md": "wiki\n2\n3\n",
      "merged.md": "wiki\n2\nfile\n",
      "there.md": "wiki\n2\nfile\n",
      "conflicting.md": "file\n2\n3\n",
      [`${copy}.md`]: "wiki\n2\n3\n",
    });
  });

  await step("merges against the file's previous text, which no revision has", async () => {
    wiki.writeFiles({ "merged.md": "1\n2\nfile again\n" });
    await wiki.import();
    assert.equal(await wiki.text("merged"), "wiki\n2\nfile again\n");
  });
  await step("replaces the wiki's edits and deletions with overwrite", async () => {
    await wiki.import({ overwrite: true });
    assert.deepEqual([await wiki.text("kept"), await wiki.text("deleted")], ["1\n2\n3\n", "1\n2\n3\n"]);
  });
});

Deno.test("an import over pages that were written in the wiki", async ({ step }) => {
  await using wiki = await openWikiWithDirectory({ "a.md": "edited outside", "b.md": "old" });
  await wiki.put("a", "written here", { title: "Given title" });
  await wiki.put("b", "old");
  await wiki.put("b", "new");
  const { warnings } = await wiki.import();
  await step("warns about each page that it replaces", () => {
    assert.deepEqual(warnings.map(({ kind, path }) => [kind, path]), [["replaced", "a"]]);
  });
  await step("replaces a page unless the file is an old revision of it", () => {
    assert.deepEqual(wiki.exportFiles(), { "a.md": "edited outside", "b.md": "new" });
  });
  await step("preserves an explicit title", async () => {
    assert.equal((await wiki.rest("GET /pages/a")).title, "Given title");
  });
});

Deno.test("a title derived from a heading is updated with the heading", async () => {
  await using wiki = await openWikiWithDirectory({ "a.md": "# One" });
  await wiki.import();
  wiki.writeFiles({ "a.md": "# Two" });
  await wiki.import();
  assert.equal((await wiki.rest("GET /pages/a")).title, "Two");
});

Deno.test("a dry run", async ({ step }) => {
  const token = ["ghp", "wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx"].join("_");
  await using wiki = await openWikiWithDirectory({ "a.md": `one\n${token}\n`, "log.md": "# Log\n" });
  const dryRunReport = await wiki.import({ dryRun: true });
  await step("writes nothing", () => {
    assert.deepEqual(wiki.exportFiles(), {});
  });
  await step("has the same report as the import", async () => {
    assert.deepEqual(await wiki.import(), dryRunReport);
  });
  await step("reports a credential without including it", () => {
    assert.match(dryRunReport.warnings[0].message, /^line 2 looks like a credential \(github\)/);
    assert.ok(!JSON.stringify(dryRunReport).includes(token));
  });
});

Deno.test("a purge removes the text of an import's merge base", async () => {
  await using wiki = await openWikiWithDirectory({ "a.md": "1\n2\n3\n" });
  await wiki.import();
  await wiki.put("a", "one\n2\n3\n");
  wiki.writeFiles({ "a.md": "1\n2\nwombatvalve\n" });
  await wiki.import();
  assert.equal((await runCli(["purge", "-containing", "wombatvalve", "-data", wiki.dir])).code, 0);
  assert.ok(!Object.values(readTree(wiki.dir)).join().includes("wombatvalve"));
});

Deno.test("the import command", async ({ step }) => {
  using tempDirectory = createTempDirectory();
  const runCommand = (...args) => runCli(args, { cwd: tempDirectory.path });
  writeTree(tempDirectory.path, { "a.md": "1" });
  await runCommand("import", ".");
  writeTree(tempDirectory.path, { "a.md": "2" });
  await runCommand("import", ".", "-author", "ada");

  await step("skips the wiki's data directory", async () => {
    const result = await runCommand("import", ".", "-json");
    assert.deepEqual([result.code, getNonZeroCounts(result.json())], [0, { unchanged: 1, skipped: 1 }]);
    assert.deepEqual(result.json().skipped, [{ name: "data", reason: "the wiki's own data" }]);
  });
  await step("attributes its changes to -author", async () => {
    const { author, via } = (await runCommand("changes", "-json")).json().changes.find(({ rev }) => rev === 2);
    assert.deepEqual([author, via], ["ada", "import"]);
  });
  await step("rejects the mirror directory", async () => {
    assert.match((await runCommand("import", "data/revisions")).stderr, /contains the wiki's own data/);
  });
  await step("rejects a missing directory", async () => {
    assert.match((await runCommand("import", "nowhere")).stderr, /it is not a directory/);
  });
  await step("exits with 1 if a file fails", async () => {
    writeTree(tempDirectory.path, { "bad.md": Buffer.from([0xff]) });
    const result = await runCommand("import", ".");
    assert.equal(result.code, 1);
    assert.match(result.stdout, /^Failed: bad.md: the text is not valid UTF-8$/m);
  });
});

Deno.test("a plain text source", async ({ step }) => {
  const latin1 = Buffer.from("caf\xe9", "latin1");
  await using wiki = await openWikiWithDirectory({ "raw/call.txt": "The bank times out.", "raw/old.txt": latin1 });
  await wiki.import();
  await step("is searchable", async () => {
    assert.deepEqual((await wiki.rest("GET /search?q=bank")).hits.map(({ path }) => path), ["raw/call.txt"]);
  });
  await step("is served as a file", async () => {
    assert.equal(await (await wiki.fetch("/api/v1/files/raw/call.txt")).text(), "The bank times out.");
  });
  await step("is exported under its own name", () => {
    assert.deepEqual(wiki.exportFiles(), readTree(wiki.root));
  });
  await step("is searchable only while it is valid UTF-8", async () => {
    wiki.writeFiles({ "raw/call.txt": latin1, "raw/old.txt": "Now the bank is quick." });
    await wiki.import();
    assert.deepEqual((await wiki.rest("GET /search?q=bank")).hits.map(({ path }) => path), ["raw/old.txt"]);
    assert.deepEqual(wiki.exportFiles(), readTree(wiki.root));
  });
});
