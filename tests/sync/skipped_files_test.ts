import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { SyncDirectory } from "../../src/sync/directory/sync_directory.ts";
import { DirectorySync } from "../../src/sync/directory/directory_sync.ts";
import { runPurge } from "../support/wiki.ts";
import { createTestWriter, openWikiWithDirectory, PNG_BYTES, readTree } from "./directory_fixtures.ts";
import { createGitRepository, openGitSyncedWiki } from "./git_fixtures.ts";

const POINTER = `version https://git-lfs.github.com/spec/v1\noid sha256:${"a".repeat(64)}\nsize 12345\n`;
const LINES = "1\n2\n3\n4\n";
const LATIN_1 = Buffer.from(`${LINES}café\n`, "latin1");

/** Returns a wiki that has synced `a.md` and then skipped its Latin-1 version. */
async function openWithSkippedFile(repo) {
  const wiki = await openGitSyncedWiki(repo.bare);
  repo.commit({ "a.md": LATIN_1 });
  repo.push();
  await wiki.syncWithRemote();
  return wiki;
}

Deno.test("an LFS pointer in the remote", async ({ step }) => {
  using repo = createGitRepository({ "a.png": POINTER, "b.md": "b" });
  await using wiki = await openGitSyncedWiki(repo.bare);
  await wiki.syncWithRemote();
  repo.commit({ "b.md": POINTER });
  repo.push();
  await wiki.syncWithRemote();
  await step("is skipped by a pull", () => {
    assert.deepEqual(wiki.exportFiles("w"), { "b.md": "b" });
    assert.deepEqual(wiki.getState().skipped.map(({ name }) => name), ["a.png", "b.md"]);
  });
  await step("is not overwritten by a push", async () => {
    await wiki.put("w/b", "edited");
    await wiki.syncWithRemote();
    assert.deepEqual(repo.pullFiles(), { "a.png": POINTER, "b.md": POINTER });
  });
});

Deno.test("import skips an LFS pointer but not a page that quotes one", async () => {
  const page = `${POINTER}\nThat is a pointer.\n`;
  await using wiki = await openWikiWithDirectory({
    "a.png": POINTER,
    "raw/b.txt": POINTER.replaceAll("\n", "\r\n"),
    "c.md": page,
  });
  const { skipped } = await wiki.import();
  assert.deepEqual([skipped.map(({ name }) => name), wiki.exportFiles()], [["a.png", "raw/b.txt"], { "c.md": page }]);
});

Deno.test("directory sync keeps both a file that became an LFS pointer and its stored content", async () => {
  await using wiki = await openWikiWithDirectory({ "a.png": PNG_BYTES, "b.md": "b" });
  const sync = new DirectorySync(wiki.wiki, new SyncDirectory(wiki.wiki, wiki.root, ""));
  await sync.run(createTestWriter("sync"));
  wiki.writeFiles({ "a.png": POINTER });
  const { skipped } = await sync.run(createTestWriter("sync"));
  assert.deepEqual(skipped.map(({ name }) => name), ["a.png"]);
  assert.deepEqual([wiki.exportFiles()["a.png"], readTree(wiki.root)["a.png"]], [PNG_BYTES, POINTER]);
});

Deno.test("a push skips a remote file that contains purged text", async () => {
  using repo = createGitRepository({ "a.md": LINES });
  await using wiki = await openGitSyncedWiki(repo.bare);
  await wiki.syncWithRemote();
  await wiki.put("notes", "confidential");
  await runPurge(wiki, { containing: "confidential" });
  const files = { "a.md": `${LINES}confidential\n` };
  repo.commit(files);
  repo.push();
  await wiki.put("w/a", `top\n${LINES}`);
  await wiki.syncWithRemote();
  assert.deepEqual([repo.pullFiles(), wiki.getState().skipped.map(({ name }) => name)], [files, ["a.md"]]);
});

Deno.test("the deletion of a skipped file deletes its page and its status entry", async () => {
  using repo = createGitRepository({ "a.md": LINES, "b.md": "b" });
  await using wiki = await openWithSkippedFile(repo);
  assert.equal(wiki.getState().skipped.length, 1);
  repo.git("rm", "a.md");
  repo.commit({});
  repo.push();
  await wiki.syncWithRemote();
  assert.deepEqual([wiki.exportFiles("w"), wiki.getState().skipped], [{ "b.md": "b" }, []]);
});

Deno.test("the repair of a skipped file updates its page", async () => {
  using repo = createGitRepository({ "a.md": LINES });
  await using wiki = await openWithSkippedFile(repo);
  const expected = { "a.md": `${LINES}café\n` };
  repo.commit(expected);
  repo.push();
  await wiki.syncWithRemote();
  assert.deepEqual([wiki.exportFiles("w"), repo.pullFiles()], [expected, expected]);
});

for (const [repair, text] of [["re-encoded", `${LINES}café\n`], ["reverted", LINES]]) {
  Deno.test(`an edit that a skipped file blocked is pushed once the file is ${repair}`, async () => {
    using repo = createGitRepository({ "a.md": LINES });
    await using wiki = await openWithSkippedFile(repo);
    await wiki.put("w/a", `top\n${LINES}`);
    await wiki.syncWithRemote();
    assert.deepEqual(repo.pullFiles(), { "a.md": LATIN_1 });
    repo.commit({ "a.md": text });
    repo.push();
    await wiki.syncWithRemote();
    assert.deepEqual([repo.pullFiles(), wiki.getState().skipped], [{ "a.md": `top\n${text}` }, []]);
  });
}

Deno.test("a page that the repository's .gitignore excludes is pushed only after the rule is removed", async () => {
  using repo = createGitRepository({ ".gitignore": "private/\n", "private/tracked.md": "old" });
  repo.git("add", "--force", "private");
  repo.commit({});
  repo.push();
  await using wiki = await openGitSyncedWiki(repo.bare);
  await wiki.syncWithRemote();
  await wiki.put("w/private/diary", "diary");
  await wiki.put("w/private/tracked", "new");
  await wiki.syncWithRemote();
  assert.deepEqual([repo.pullFiles()["private/diary.md"], repo.pullFiles()["private/tracked.md"]], [undefined, "new"]);
  assert.deepEqual(wiki.getState().skipped.map(({ name }) => name), ["private/diary.md"]);
  repo.commit({ ".gitignore": "" });
  repo.push();
  await wiki.syncWithRemote();
  assert.deepEqual([repo.pullFiles()["private/diary.md"], wiki.getState().skipped], ["diary", []]);
});
