import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { execFileSync } from "node:child_process";
import { readdirSync, symlinkSync } from "node:fs";
import { runPurge } from "../support/wiki.ts";
import { getNonZeroCounts, openSyncedWiki, readTree, writeTree } from "./directory_fixtures.ts";
import { execGit } from "./git_fixtures.ts";

const LATIN_1 = Buffer.from("caf\xe9", "latin1");
const listPages = (wiki) => Object.keys(wiki.exportFiles("s")).sort();
const listIgnored = ({ skipped }) => skipped.filter(({ reason }) => /ignored/.test(reason)).map(({ name }) => name);
const openUnsynced = (files) => openSyncedWiki(files, { skipsFirstSync: true });

for (const command of ["sync", "import"]) {
  Deno.test(`${command} reports ignored files as skipped`, async () => {
    await using wiki = await openUnsynced({ ".gitignore": "private/\r\n", "private/diary.md": "diary", "a.md": "a" });
    assert.deepEqual(listIgnored(await wiki[command]({ prefix: "s" })), ["private"]);
    assert.deepEqual(listPages(wiki), ["a.md"]);
  });
}

Deno.test("ignore rules in, below and above the directory agree with git", async () => {
  const names = ["a", "draft", "top", "local", "both", "keep.tmp", "x.tmp", "#x"]
    .flatMap((name) =>
      ["", "sub/", "build/", "sub/build/", "sub/[b]/", "sub/deep/"].map((parent) => `${parent}${name}.md`)
    );
  await using wiki = await openUnsynced(Object.fromEntries(names.map((name) => [name, name])));
  const env = { PATH: Deno.env.get("PATH"), HOME: wiki.tempDirectory, GIT_CONFIG_NOSYSTEM: "1" };
  const runGit = (cwd, ...args) => execFileSync("git", args, { cwd, env, encoding: "utf8", stdio: "pipe" });
  runGit(wiki.tempDirectory, "init");
  writeTree(wiki.tempDirectory, {
    ".git/info/exclude": "local.md\nboth.md\n",
    ".gitignore": "\uFEFFbuild/\n\\[b\\]/\n/directory/top.md\n*.tmp.md\n!both.md\n",
    "directory/.gitignore": "draft.md  \n!keep.tmp.md\n!build/a.md\n\\#x.md\nsub/**/deep/a.md\n",
    "directory/sub/.gitignore": "!build/\n!\\[b\\]/\n!/draft.md\n",
  });
  await wiki.sync();
  const expected = runGit(wiki.root, "ls-files", "-z", "--others", "--exclude-standard", "*.md").split("\0");
  assert.deepEqual(listPages(wiki), expected.filter(Boolean).sort());
});

Deno.test("a linked worktree uses its repository's info/exclude", async () => {
  await using wiki = await openUnsynced({ ".git": "gitdir: ../main/worktrees/w\n", "a.md": "a", "b.md": "b" });
  writeTree(wiki.tempDirectory, { "main/worktrees/w/commondir": "../..\n", "main/info/exclude": "b.md" });
  assert.deepEqual(listIgnored(await wiki.sync()), ["b.md"]);
});

Deno.test("a .gitignore above a directory outside any repository does not apply", async () => {
  await using wiki = await openUnsynced({ "a.md": "a" });
  writeTree(wiki.tempDirectory, { ".gitignore": "*.md" });
  await wiki.sync();
  assert.deepEqual(listPages(wiki), ["a.md"]);
});

for (const pattern of ["directory/", "*"]) {
  Deno.test(`a named directory is synced although "${pattern}" ignores it`, async () => {
    await using wiki = await openUnsynced({ "a.md": "a", "sub/b.md": "b", "secret.md": "secret" });
    writeTree(wiki.tempDirectory, { ".git/HEAD": "", ".gitignore": `${pattern}\nsecret.md\n` });
    await wiki.sync();
    assert.deepEqual(listPages(wiki), ["a.md", "sub/b.md"]);
  });
}

Deno.test("a .gitignore in UTF-16 stops the sync", async () => {
  await using wiki = await openUnsynced({ ".gitignore": Buffer.from("\uFEFFa.md", "utf16le"), "a.md": "a" });
  await assert.rejects(wiki.sync(), /save it as UTF-8/);
});

Deno.test("a synced file that becomes ignored is not a deletion", async () => {
  await using wiki = await openSyncedWiki({ "a.md": "a", "d/b.md": "b", "c.md": "c" });
  wiki.writeFiles({ ".gitignore": "a.md\nd/\n" });
  wiki.remove("d");
  await wiki.sync();
  assert.deepEqual(listPages(wiki), ["a.md", "c.md", "d/b.md"]);
});

Deno.test("the wiki's changes to ignored names are deferred until the rule is removed", async () => {
  await using wiki = await openSyncedWiki({ "a.md": "a", "b.md": "b" });
  wiki.writeFiles({ ".gitignore": "*.md" });
  await wiki.put("s/a", "agent");
  await wiki.put("s/c", "c");
  await wiki.rest("DELETE /pages/s/b");
  const { skipped, failed } = await wiki.sync();
  assert.deepEqual([...new Set(listIgnored({ skipped: [...skipped, ...failed] }))].sort(), ["a.md", "b.md", "c.md"]);
  assert.deepEqual(readTree(wiki.root), { ".gitignore": "*.md", "a.md": "a", "b.md": "b" });
  wiki.remove(".gitignore");
  await wiki.assertSynced({ "a.md": "agent", "c.md": "c" });
});

const SECRET_TEXT = "notes\nkey: wombatvalve\n";

async function purgeSecret(wiki) {
  assert.deepEqual((await runPurge(wiki, { containing: "wombatvalve" })).remaining, []);
}

Deno.test("a file with purged text", async ({ step }) => {
  await using wiki = await openSyncedWiki({ "a.md": SECRET_TEXT });
  await purgeSecret(wiki);
  await step("fails on each pass", async () => {
    for (
      const run of [wiki.sync, wiki.sync, () => wiki.sync({ reset: true }), () => wiki.import({ overwrite: true })]
    ) {
      const report = await run();
      assert.deepEqual([getNonZeroCounts(report), report.failed[0].name], [{ failed: 1 }, "a.md"]);
    }
  });
  await step("is neither changed nor stored, even under another name", async () => {
    wiki.writeFiles({ "b.md": `${SECRET_TEXT}more\n` });
    await wiki.sync();
    assert.deepEqual([wiki.readFile("a.md"), wiki.exportFiles()], [SECRET_TEXT, {}]);
  });
});

Deno.test("a file whose page a purge rolled back", async ({ step }) => {
  await using wiki = await openSyncedWiki({ "a.md": "first\n" });
  wiki.writeFiles({ "a.md": SECRET_TEXT });
  await wiki.sync();
  await purgeSecret(wiki);
  await step("is not changed", async () => {
    await wiki.sync();
    assert.equal(wiki.readFile("a.md"), SECRET_TEXT);
  });
  await step("syncs after the purged text is removed", async () => {
    wiki.writeFiles({ "a.md": "notes\n" });
    await wiki.assertSynced({ "a.md": "notes\n" });
  });
});

Deno.test("an attachment with purged text", async ({ step }) => {
  await using wiki = await openSyncedWiki({ "a.svg": SECRET_TEXT });
  await purgeSecret(wiki);
  await step("fails on each pass", async () => {
    for (let count = 0; count < 2; count++) assert.deepEqual(getNonZeroCounts(await wiki.sync()), { failed: 1 });
  });
  await step("is neither changed nor stored", () => {
    assert.deepEqual([wiki.readFile("a.svg"), wiki.exportFiles()], [SECRET_TEXT, {}]);
  });
});

Deno.test("a displaced file with purged text is deleted from the journal", async () => {
  await using wiki = await openSyncedWiki({ "a.md": SECRET_TEXT });
  await wiki.put("s/a", "notes\n");
  await wiki.sync();
  await purgeSecret(wiki);
  await wiki.syncWithoutCache();
  assert.deepEqual(readdirSync(`${wiki.root}/.whywiki`).sort(), [".gitignore", "lock"]);
});

Deno.test("a purge deletes the journal's copy without a further sync", async () => {
  await using wiki = await openSyncedWiki({ "a.md": SECRET_TEXT });
  await wiki.put("s/a", "notes\n");
  await wiki.sync();
  assert.deepEqual((await runPurge(wiki, { containing: "wombatvalve" })).remaining, []);
  assert.deepEqual(readdirSync(`${wiki.root}/.whywiki`).sort(), [".gitignore", "lock"]);
});

Deno.test("a purge lists a displaced file with an unread write as remaining", async () => {
  await using wiki = await openSyncedWiki({ "a.md": SECRET_TEXT });
  using file = Deno.openSync(`${wiki.root}/a.md`, { append: true });
  await wiki.put("s/a", "notes\n");
  await wiki.sync();
  file.writeSync(Buffer.from("late\n"));
  const { remaining } = await runPurge(wiki, { containing: "wombatvalve" });
  assert.deepEqual(remaining.map((path) => Deno.readTextFileSync(path)), [`${SECRET_TEXT}late\n`]);
});

Deno.test("a renamed file with purged text is reported only under its new name", async () => {
  await using wiki = await openSyncedWiki({ "a.md": "notes\n", "b.md": "b" });
  wiki.writeFiles({ "a.md": SECRET_TEXT });
  await wiki.sync();
  await runPurge(wiki, { containing: "wombatvalve" });
  wiki.rename("a.md", "c.md");
  assert.deepEqual((await wiki.sync()).failed.map(({ name }) => name), ["c.md"]);
});

Deno.test("a large attachment is scanned for purged text outside the write transaction", async () => {
  await using wiki = await openSyncedWiki({ "a.md": "a" });
  await runPurge(wiki, { containing: "wombatvalve" });
  wiki.writeFiles({ "b.svg": `${"x".repeat(500_000)}wombatvalve` });
  const crypto = process.getBuiltinModule("node:crypto");
  const { scryptSync } = crypto;
  let mainThreadHashCount = 0;
  using _restore = { [Symbol.dispose]: () => void (crypto.scryptSync = scryptSync) };
  crypto.scryptSync = (...args) => (mainThreadHashCount++, scryptSync(...args));
  assert.deepEqual([getNonZeroCounts(await wiki.sync()), mainThreadHashCount], [{ failed: 1 }, 0]);
});

Deno.test("a page that cannot be written to an ignored name is a failure", async () => {
  await using wiki = await openSyncedWiki();
  writeTree(wiki.tempDirectory, { ".git/HEAD": "", ".gitignore": "directory/*\n" });
  await wiki.put("s/a", "a");
  assert.deepEqual((await wiki.sync()).failed.map(({ name }) => name), ["a.md"]);
});

Deno.test("a file outside a sparse checkout is not a deletion", async () => {
  await using wiki = await openSyncedWiki({ "a/1.md": "1", "a/2.md": "2", "b/3.md": "3" });
  for (const command of ["init", "add -A", "commit -m seed", "sparse-checkout set a"]) {
    execGit(wiki.root, ...command.split(" "));
  }
  wiki.remove("a/2.md");
  await wiki.sync();
  assert.deepEqual(listPages(wiki), ["a/1.md", "b/3.md"]);
});

Deno.test("a file whose revision was purged is still rejected after an append", async () => {
  await using wiki = await openSyncedWiki({ "a.md": SECRET_TEXT, "b.md": "b" });
  await runPurge(wiki, { path: "s/a", rev: 1 });
  wiki.writeFiles({ "a.md": `${SECRET_TEXT}more\n` });
  assert.deepEqual([getNonZeroCounts(await wiki.sync()), listPages(wiki)], [{ failed: 1 }, ["b.md"]]);
});

Deno.test("another edit of a file whose revision was purged is read with a warning", async () => {
  await using wiki = await openSyncedWiki({ "a.md": SECRET_TEXT, "b.md": "b" });
  await runPurge(wiki, { path: "s/a", rev: 1 });
  wiki.writeFiles({ "a.md": "notes\n" });
  assert.match((await wiki.sync()).warnings[0].message, /previous version was purged/);
});

const CORRUPTIONS = {
  "Latin-1": (wiki) => wiki.writeFiles({ "a.md": LATIN_1 }),
  "a dangling link": (wiki) => (wiki.remove("a.md"), symlinkSync("missing", `${wiki.root}/a.md`)),
};
for (const [description, corruptFile] of Object.entries(CORRUPTIONS)) {
  for (const [outcome, files] of Object.entries({ deleted: {}, repaired: { "a.md": "café" } })) {
    Deno.test(`a page is updated after its file becomes ${description} and is then ${outcome}`, async () => {
      await using wiki = await openSyncedWiki({ "a.md": "a", "b.md": "b" });
      corruptFile(wiki);
      await wiki.sync();
      assert.equal(await wiki.text("s/a"), "a");
      wiki.remove("a.md");
      wiki.writeFiles(files);
      await wiki.assertSynced({ ...files, "b.md": "b" });
    });
  }
}

const CONFLICT = "<<<<<<< HEAD\nttl: 5\n=======\nttl: 60\n>>>>>>> topic\n";
const listConflicts = async (wiki) =>
  (await wiki.rest("GET /lint?kind=sync_conflict")).issues.map(({ path, message }) =>
    `${path} ${message.split(":")[0]}`
  );

Deno.test("git's conflict markers are a finding", async () => {
  await using wiki = await openSyncedWiki({
    "crlf.md": `text\n${CONFLICT}`.replaceAll("\n", "\r\n"),
    "diff3.md": CONFLICT.replace("=======", "||||||| base\nttl: 1\n======="),
    "fence.md": `\`\`\`\n${CONFLICT}\`\`\`\n${CONFLICT.replace("ttl: 5", "```")}`,
    "front.md": `---\n${CONFLICT}---\n`,
  });
  assert.deepEqual(await listConflicts(wiki), ["s/crlf line 2", "s/diff3 line 1", "s/fence line 8", "s/front line 2"]);
});

Deno.test("markers in a code example, a setext heading and a resolved conflict are not a finding", async () => {
  await using wiki = await openSyncedWiki({
    "example.md": `Title\n=======\n\n\`\`\`\n${CONFLICT}\`\`\`\n\n~~~diff\n${CONFLICT}~~~\n`,
    "setext.md": "Look for `<<<<<<<`\n=======\n\n>>>>>>> a deep quote\n",
    "resolved.md": CONFLICT,
  });
  await wiki.put("s/resolved", "ttl: 60\n");
  assert.deepEqual(await listConflicts(wiki), []);
});
