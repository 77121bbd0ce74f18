import assert from "node:assert/strict";
import * as fc from "fast-check";
import { encodePath } from "../../src/core/mod.ts";
import { Database } from "../../src/store/database.ts";
import migration from "../../src/store/schema/format_2/git_sync.sql" with { type: "text" };
import renameMigration from "../../src/store/schema/format_2/sync_names.sql" with { type: "text" };
import format1Pages from "../../src/store/schema/pages.sql" with { type: "text" };
import format1Sync from "../../src/store/schema/sync.sql" with { type: "text" };
import { DirectorySync } from "../../src/sync/directory/directory_sync.ts";
import { SyncDirectory } from "../../src/sync/directory/sync_directory.ts";
import {
  escapeFileName,
  getOriginalFileName,
  resolveFileName,
  unescapeFileName,
} from "../../src/sync/state/file_names.ts";
import { listPendingPushes } from "../../src/sync/state/replicas.ts";
import { createTestWriter, openWikiWithDirectory, readTree } from "./directory_fixtures.ts";
import { createGitRepository, openGitSyncedWiki } from "./git_fixtures.ts";

/** Each page's text is its path. */
const PATHS_BY_FILE_NAME = {
  "Why%3F.md": "Why?",
  "Why%253F.md": "Why%3F",
  "ADR 1%3A queue.md": "ADR 1: queue",
  "%61ux.md": "aux",
  "%43ON.txt/etc%2E/end%20/a.md": "CON.txt/etc./end /a",
  "100% a%20b.md": "100% a%20b",
};
const PATHS = Object.values(PATHS_BY_FILE_NAME);

// The fixture's `put` and `text` do not encode "?".
const writePage = (wiki, path, content) => wiki.rest(`PUT /pages/${encodePath(path)}`, { content });
const readPage = async (wiki, path) => (await wiki.rest(`GET /pages/${encodePath(path)}`)).content;

async function writePages(wiki, prefix = "") {
  for (const path of PATHS) await writePage(wiki, prefix + path, path);
}

async function assertHasPages(wiki, prefix = "") {
  assert.deepEqual(await Promise.all(PATHS.map((path) => readPage(wiki, prefix + path))), PATHS);
}

Deno.test("an escaped name is a reversible encoding that is valid on Windows", () => {
  const fragment = fc.constantFrom(..."%|25|3F|3f|2E|20|61|41|a|ux|aux|COM1|conin$|nul|.| |/|?|:|*|x".split("|"));
  const forbidden = /[<>:"|?*]|[. ](\/|$)|(^|\/)(aux|com1|conin\$|nul) *([./]|$)/i;
  fc.assert(
    fc.property(fc.array(fragment, { maxLength: 8 }).map((fragments) => fragments.join("")), (name) => {
      assert.doesNotMatch(escapeFileName(name), forbidden);
      assert.equal(unescapeFileName(escapeFileName(name)), name);
    }),
    { seed: 7, numRuns: 5000 },
  );
});

Deno.test("escaped names round-trip through export and import", async () => {
  await using wiki = await openWikiWithDirectory();
  await writePages(wiki);
  assert.deepEqual(wiki.exportFiles(), PATHS_BY_FILE_NAME);
  await using copy = await openWikiWithDirectory(PATHS_BY_FILE_NAME);
  await copy.import({ prefix: "a%3F?" });
  await assertHasPages(copy, "a%3F?/");
  assert.deepEqual(copy.exportFiles("a%3F?"), PATHS_BY_FILE_NAME);
});

Deno.test("escaped names round-trip through directory sync", async () => {
  await using wiki = await openWikiWithDirectory();
  await writePages(wiki);
  const sync = new DirectorySync(wiki.wiki, new SyncDirectory(wiki.wiki, wiki.root, ""));
  for (let count = 0; count < 2; count++) await sync.run(createTestWriter("sync"));
  assert.deepEqual([readTree(wiki.root), wiki.exportFiles()], [PATHS_BY_FILE_NAME, PATHS_BY_FILE_NAME]);
});

Deno.test("escaped names round-trip through git sync", async () => {
  using repo = createGitRepository({ "seed.md": "seed" });
  await using wiki = await openGitSyncedWiki(repo.bare);
  await using otherWiki = await openGitSyncedWiki(repo.bare);
  await writePages(wiki, "w/");
  await wiki.syncWithRemote();
  await otherWiki.syncWithRemote();
  assert.deepEqual(repo.pullFiles(), { "seed.md": "seed", ...PATHS_BY_FILE_NAME });
  await assertHasPages(otherWiki, "w/");
});

Deno.test("an existing file or directory keeps its unescaped name", async () => {
  using repo = createGitRepository({ "Why?.md": "old", "aux/a.md": "a" });
  await using wiki = await openGitSyncedWiki(repo.bare);
  await wiki.syncWithRemote();
  await writePage(wiki, "w/Why?", "new");
  await writePage(wiki, "w/aux/b?", "b");
  await wiki.syncWithRemote();
  assert.deepEqual(repo.pullFiles(), { "Why?.md": "new", "aux/a.md": "a", "aux/b%3F.md": "b" });
});

Deno.test("a name that format 1 synced is not unescaped", async () => {
  using repo = createGitRepository({ "a%3F/b.md": "old" });
  await using wiki = await openGitSyncedWiki(repo.bare);
  // The row that the migration adds for this file.
  await wiki.wiki.db.runTransaction(() => wiki.wiki.db.exec("INSERT INTO literal_file_keys VALUES ('w/a%3f/b.md')"));
  await wiki.syncWithRemote();
  assert.equal(await readPage(wiki, "w/a%3F/b"), "old");
  for (const path of ["a%3F/b", "a%3F/c", "a?/d"]) await writePage(wiki, `w/${path}`, "new");
  await wiki.syncWithRemote();
  assert.deepEqual(repo.pullFiles(), { "a%3F/b.md": "new", "a%3F/c.md": "new", "a?/d.md": "new" });
  assert.deepEqual(Object.keys(wiki.exportFiles("w")).sort(), ["a%253F/b.md", "a%253F/c.md", "a?/d.md"]);
});

Deno.test("the migration marks exactly the names that format 1 synced as literal", () => {
  const db = new Database(":memory:");
  try {
    db.exec(`${format1Pages}${format1Sync}
      INSERT INTO replica_bases (replica_id, key, name, sha256, seq)
      VALUES (1, 'w/a%3f.md', 'a%3F.MD', '', 0), (1, 'w/b%3f.mdx.md', 'b%3F.mdx', '', 0);
      ${migration}`);
    const resolved = ["a%3F.MD", "b%3F.mdx", "c%3F.md"].map((name) => resolveFileName(db, "w", name));
    assert.deepEqual(resolved, ["w/a%3F.MD", "w/b%3F.mdx", "w/c?.md"]);
  } finally {
    db.close();
  }
});

Deno.test("the migration preserves the rows of the renamed sync tables", () => {
  const db = new Database(":memory:");
  try {
    db.exec(`${format1Pages}${format1Sync}
      INSERT INTO spellings VALUES ('w/a.md', 'w/a', 'w/a.MD');
      INSERT INTO offered_commits VALUES (1, 'abc', 7);
      ${renameMigration}`);
    assert.equal(getOriginalFileName(db, { kind: "page", path: "w/a" }), "w/a.MD");
    assert.deepEqual(listPendingPushes(db, { id: 1 }).map(({ sha, seq }) => [sha, seq]), [["abc", 7]]);
  } finally {
    db.close();
  }
});

Deno.test("a name that is too long once escaped is skipped", async () => {
  using repo = createGitRepository({ "a.md": "a" });
  await using wiki = await openGitSyncedWiki(repo.bare);
  await writePage(wiki, `w/${"?".repeat(100)}`, "text");
  await wiki.syncWithRemote();
  assert.deepEqual(repo.pullFiles(), { "a.md": "a" });
  assert.match(wiki.getState().skipped[0].reason, /longer than 255 bytes/);
});
