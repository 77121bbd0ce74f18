import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { encodeText } from "../../src/core/mod.ts";
import { DISPLACED_FILE_RETENTION_MS, DisplacedFileMonitor } from "../../src/sync/directory/displaced_files.ts";
import { FileJournal } from "../../src/sync/directory/file_journal.ts";
import { SyncReport } from "../../src/sync/report.ts";
import { openSyncedWiki, readTree, writeTree } from "./directory_fixtures.ts";
import { interceptFileOperations, rejectHardLink } from "./file_operations.ts";

const BASE = "- one\n- two\n- three\n";
const listJournal = ({ root }) => readdirSync(`${root}/.whywiki`).filter((name) => /^\d/.test(name));
const listTexts = (wiki) => Object.values(wiki.exportFiles("s")).sort();
const openForAppend = ({ root }, name) => Deno.openSync(`${root}/${name}`, { append: true });

/** Syncs, and runs `action` once, just before the sync first displaces (`renameSync`) or installs (`linkSync`) a.md. */
async function syncWithRace(wiki, racedOperation, action, { hasHardLinks = true } = {}) {
  let hasRaced = false;
  using _interception = interceptFileOperations(wiki.root, (operation, ...paths) => {
    if (!hasRaced && operation === racedOperation && paths.includes(`${wiki.root}/a.md`)) {
      hasRaced = true;
      action();
    }
    if (!hasHardLinks) rejectHardLink(operation);
  });
  await wiki.sync();
  assert.ok(hasRaced);
}

Deno.test("two processes that sync one directory at once give each file its own text", async () => {
  await using first = await openSyncedWiki();
  await using second = await openSyncedWiki({}, { root: first.root });
  const expected = {};
  for (const [name, wiki] of Object.entries({ first, second })) {
    for (let index = 0; index < 40; index++) {
      await wiki.put(`s/${name}${index}`, expected[`${name}${index}.md`] = name + index);
    }
  }
  await Promise.all([first.syncUntilKilled(-1), second.syncUntilKilled(-1)]);
  await first.assertSynced(expected);
  await second.assertSynced(expected);
});

Deno.test("an atomic save between the check and the rename is merged", async () => {
  await using wiki = await openSyncedWiki({ "a.md": BASE });
  await wiki.put("s/a", `${BASE}- agent\n`);
  await syncWithRace(wiki, "renameSync", () => wiki.saveAtomically("a.md", `- editor\n${BASE}`));
  await wiki.assertSynced({ "a.md": `- editor\n${BASE}- agent\n` });
});

Deno.test("an atomic save between the check and a removal survives", async () => {
  await using wiki = await openSyncedWiki({ "a.md": BASE, "b.md": "b" });
  await wiki.rest("DELETE /pages/s/a");
  await syncWithRace(wiki, "renameSync", () => wiki.saveAtomically("a.md", "editor"));
  await wiki.assertSynced({ "a.md": "editor", "b.md": "b" });
});

for (const hasHardLinks of [true, false]) {
  const suffix = hasHardLinks ? "" : ", without hard links";

  Deno.test(`a save while the name is vacant is not overwritten${suffix}`, async () => {
    await using wiki = await openSyncedWiki({ "a.md": BASE });
    await wiki.put("s/a", `${BASE}- agent\n`);
    await syncWithRace(wiki, "linkSync", () => wiki.saveAtomically("a.md", `- editor\n${BASE}`), { hasHardLinks });
    await wiki.assertSynced({ "a.md": `- editor\n${BASE}- agent\n` });
  });

  Deno.test(`a file created where none was expected is not overwritten${suffix}`, async () => {
    await using wiki = await openSyncedWiki();
    await wiki.put("s/a", "agent");
    await syncWithRace(wiki, "linkSync", () => wiki.writeFiles({ "a.md": "editor" }), { hasHardLinks });
    await wiki.sync();
    assert.deepEqual(listTexts(wiki), ["agent", "editor"]);
  });
}

Deno.test("without hard links, a save between the check and the rename becomes a conflict copy", async () => {
  await using wiki = await openSyncedWiki({ "a.md": BASE });
  await wiki.put("s/a", "agent");
  await syncWithRace(wiki, "renameSync", () => wiki.saveAtomically("a.md", "editor"), { hasHardLinks: false });
  await wiki.sync();
  assert.deepEqual(listTexts(wiki), ["agent", "editor"]);
});

Deno.test("appends through a descriptor of a replaced file are merged by later runs", async () => {
  await using wiki = await openSyncedWiki({ "a.md": BASE });
  using file = openForAppend(wiki, "a.md");
  for (const text of [`- zero\n${BASE}`, `- minus\n- zero\n${BASE}`]) {
    await wiki.put("s/a", text);
    await wiki.syncWithoutCache();
  }
  for (const line of ["- four\n", "- five\n"]) {
    file.writeSync(encodeText(line));
    await wiki.syncWithoutCache();
  }
  await wiki.assertSynced({ "a.md": `- minus\n- zero\n${BASE}- four\n- five\n` });
});

Deno.test("a delayed write and an agent's append are both preserved", async () => {
  await using wiki = await openSyncedWiki({ "a.md": "one\n" });
  using file = openForAppend(wiki, "a.md");
  await wiki.put("s/a", "one\nagent\n");
  await wiki.sync();
  file.writeSync(encodeText("two\n"));
  await wiki.sync();
  assert.deepEqual(new Set(listTexts(wiki).join("").trim().split(/\n+/)), new Set(["one", "two", "agent"]));
});

Deno.test("a rewrite through a descriptor of a replaced file continues in a conflict copy", async () => {
  await using wiki = await openSyncedWiki({ "a.md": BASE });
  using file = openForAppend(wiki, "a.md");
  await wiki.put("s/a", "agent");
  await wiki.sync();
  file.truncateSync();
  file.writeSync(encodeText("first half"));
  assert.deepEqual((await wiki.sync()).warnings.map(({ kind, path }) => [kind, path]), [["conflict", "s/a"]]);
  file.writeSync(encodeText(", second half"));
  await wiki.sync();
  assert.deepEqual(listTexts(wiki), ["agent", "first half, second half"]);
});

Deno.test("a late append is not merged into another file that now has the name", async () => {
  await using wiki = await openSyncedWiki({ "a.md": BASE });
  using file = openForAppend(wiki, "a.md");
  await wiki.put("s/a", `- agent\n${BASE}`);
  await wiki.sync();
  wiki.rename("a.md", "b.md");
  wiki.writeFiles({ "a.md": `- other\n${BASE}` });
  file.writeSync(encodeText("- late\n"));
  await wiki.sync();
  assert.deepEqual(listTexts(wiki), [`- agent\n${BASE}`, `${BASE}- late\n`, `- other\n${BASE}`]);
});

Deno.test("another wiki recovers the file after SIGKILL at any step of a replacement", async () => {
  await using first = await openSyncedWiki({ "a.md": "initial", "b.md": "b" });
  await using second = await openSyncedWiki({}, { root: first.root });
  let stepIndex = 0;
  for (let isKilled = true; isKilled; stepIndex++) {
    await first.put("s/a", `text ${stepIndex}`);
    isKilled = await first.syncUntilKilled(stepIndex);
    assert.equal((await second.sync()).counts.deleted, 0);
    await first.assertSynced({ "a.md": `text ${stepIndex}`, "b.md": "b" });
    await second.assertSynced({ "a.md": `text ${stepIndex}`, "b.md": "b" });
  }
  assert.ok(stepIndex > 4);
});

Deno.test("a copy that SIGKILL interrupted is completed", async () => {
  await using wiki = await openSyncedWiki({ "a.md": BASE });
  await wiki.put("s/a", "the whole text");
  // The steps are: write the record, displace the file, mark the copy, remove its source.
  assert.ok(await wiki.syncUntilKilled(3, { hasHardLinks: false }));
  wiki.writeFiles({ "a.md": "the wh" });
  await wiki.assertSynced({ "a.md": "the whole text" });
});

Deno.test("a displaced file is deleted only after the retention period", async () => {
  await using wiki = await openSyncedWiki({ "a.md": BASE });
  await wiki.put("s/a", "agent");
  await wiki.sync();
  using journal = await FileJournal.open(wiki.directory);
  const monitor = new DisplacedFileMonitor(wiki.wiki.db);
  await monitor.checkEntries(journal, new SyncReport(), Date.now() + DISPLACED_FILE_RETENTION_MS / 2);
  assert.equal(listJournal(wiki).length, 2);
  await monitor.checkEntries(journal, new SyncReport(), Date.now() + DISPLACED_FILE_RETENTION_MS * 2);
  assert.deepEqual(listJournal(wiki), []);
});

Deno.test("a replaced file keeps its mode", async () => {
  await using wiki = await openSyncedWiki({ "a.md": "a", "b.md": "b" });
  const modes = { a: 0o600, b: 0o777 };
  for (const [name, mode] of Object.entries(modes)) {
    chmodSync(`${wiki.root}/${name}.md`, mode);
    await wiki.put(`s/${name}`, "agent");
  }
  await wiki.assertSynced({ "a.md": "agent", "b.md": "agent" });
  assert.deepEqual(["a", "b"].map((name) => statSync(`${wiki.root}/${name}.md`).mode & 0o777), Object.values(modes));
});

Deno.test("the journal does not appear in git status", async () => {
  await using wiki = await openSyncedWiki({ "a.md": "a" });
  await wiki.put("s/a", "agent");
  await wiki.sync();
  const env = { PATH: Deno.env.get("PATH"), HOME: wiki.tempDirectory, GIT_CONFIG_NOSYSTEM: "1" };
  const runGit = (...args) => execFileSync("git", args, { cwd: wiki.root, env, encoding: "utf8", stdio: "pipe" });
  runGit("init");
  assert.equal(runGit("status", "--porcelain", "--untracked-files=all"), "?? a.md\n");
});

Deno.test("a journal record cannot name a file outside the directory", async () => {
  await using wiki = await openSyncedWiki({ "a.md": "a" });
  const id = `1-${crypto.randomUUID()}`;
  const replacement = { name: "../outside.md", sha256: "" };
  const record = JSON.stringify({ ...replacement, size: 0, replacement });
  writeTree(`${wiki.root}/.whywiki`, { [`${id}.json`]: record, [`${id}.old`]: "old", [`${id}.new`]: "new" });
  assert.equal((await wiki.sync()).counts.failed, 1);
  assert.deepEqual(readTree(wiki.tempDirectory), { "directory/a.md": "a" });
});

Deno.test("a journal directory that is a symbolic link is not followed", async () => {
  await using wiki = await openSyncedWiki({ "a.md": "a" }, { skipsFirstSync: true });
  mkdirSync(`${wiki.tempDirectory}/outside`);
  symlinkSync(`${wiki.tempDirectory}/outside`, `${wiki.root}/.whywiki`);
  await wiki.put("s/b", "b");
  assert.match((await wiki.sync()).failed[0].reason, /symbolic link/);
  assert.deepEqual(readdirSync(`${wiki.tempDirectory}/outside`), []);
});

Deno.test("a sync by root preserves the ownership of the directory's files", { ignore: Deno.uid() !== 0 }, async () => {
  await using wiki = await openSyncedWiki({ "a.md": "a" }, { skipsFirstSync: true });
  for (const name of ["", "a.md"]) Deno.chownSync(`${wiki.root}/${name}`, 1234, 1234);
  await wiki.sync();
  await wiki.put("s/a", "edited");
  await wiki.put("s/new/b", "b");
  await wiki.sync();
  const owners = readdirSync(wiki.root, { recursive: true }).map((name) => statSync(`${wiki.root}/${name}`).uid);
  assert.deepEqual([...new Set(owners)], [1234]);
});
