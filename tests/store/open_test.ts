import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { openWiki as openStore } from "../../src/operations/open_wiki.ts";
import { getMirrorFilePath, refreshIndexes, writeMetadataValue } from "../../src/store/mod.ts";
import { openDatabase } from "../../src/store/schema.ts";
import { sql } from "../../src/store/sql.ts";
import { createTempDirectory, runWiki } from "../support/processes.ts";
import { openTestWiki } from "../support/wiki.ts";

const createSqliteWriter = (script) => (file) => {
  const db = new DatabaseSync(file);
  db.exec(script);
  db.close();
};

Deno.test("an unsupported database file is rejected without modification", async () => {
  const cases = [
    [createSqliteWriter("CREATE TABLE pages (path)"), /not a whywiki database/],
    [createSqliteWriter("PRAGMA journal_mode = WAL; CREATE TABLE pages (path)"), /not a whywiki database/],
    [createSqliteWriter("PRAGMA application_id = 0x77687977; PRAGMA user_version = 999"), /newer whywiki/],
    [(file) => writeFileSync(file, "notes ".repeat(200)), /not a database/],
  ];
  for (const [createFile, message] of cases) {
    using tempDirectory = createTempDirectory();
    const file = `${tempDirectory.path}/wiki.db`;
    createFile(file);
    const before = readFileSync(file);
    const { code, stderr } = await runWiki(["-data", tempDirectory.path, "-addr", "127.0.0.1:0"]);
    assert.match(stderr, message);
    assert.deepEqual([code, readFileSync(file), readdirSync(tempDirectory.path)], [1, before, ["wiki.db"]]);
  }
});

Deno.test("opening a database", async (test) => {
  using tempDirectory = createTempDirectory();
  const file = `${tempDirectory.path}/wiki.db`;
  const first = "CREATE TABLE t (a); INSERT INTO t VALUES (1)";
  const second = "UPDATE t SET a = a + 1";
  (await openDatabase(file, [first])).close();
  await test.step("fails if a migration fails", () => assert.rejects(openDatabase(file, [first, second, "NOT SQL"])));
  (await openDatabase(file, [first, second])).close();
  const db = await openDatabase(file, [first, second]);
  await test.step("commits each migration exactly once", () => {
    assert.deepEqual([db.getValue(sql`SELECT a FROM t`), db.getValue(sql`PRAGMA user_version`)], [2, 2]);
  });
  await test.step("enables WAL mode with full synchronization", () => {
    assert.deepEqual([db.getValue(sql`PRAGMA journal_mode`), db.getValue(sql`PRAGMA synchronous`)], ["wal", 2]);
  });
  db.close();
});

Deno.test("with an unwritable mirror directory", async (test) => {
  await using wiki = await openTestWiki();
  writeFileSync(wiki.files.revisions, "not a directory");
  await wiki.put("a", "one");
  const file = `${wiki.files.revisions}/a/r0001.md`;
  await test.step("a write succeeds", async () => assert.equal((await wiki.put("a", "two")).rev, 2));
  await test.step("the next startup writes the queued file", async () => {
    rmSync(wiki.files.revisions);
    await (await openStore(wiki.files)).close();
    assert.equal(readFileSync(file, "utf8"), "one");
  });
  await test.step("the created files are private to their owner", () => {
    const files = [file, wiki.files.database, `${wiki.files.database}-wal`];
    assert.deepEqual(files.map((name) => statSync(name).mode & 0o077), [0, 0, 0]);
  });
});

const getFileName = (path) => getMirrorFilePath({ path, rev: 12345 });

Deno.test("mirror file names escape only what is unsafe on some OS", () => {
  assert.equal(getFileName("документы/a b"), "документы/a b/r12345.md");
  assert.equal(
    getFileName("con/What? a:b/50%/end./a/r0001.md/x"),
    "%63on/What%3F a%3Ab/50%25/end%2E/a/%720001.md/x/r12345.md",
  );
});

Deno.test("overlong mirror file names are shortened without collisions", () => {
  const [first, second] = ["?".repeat(200), "?".repeat(201)].map(getFileName);
  assert.ok(first !== second && first.length < 255);
});

Deno.test("refreshIndexes", async (test) => {
  await using wiki = await openTestWiki();
  await wiki.put("de", "Die Häuser stehen am Fluss.");
  const listUnmatchedWords = async () => (await wiki.rest("GET /search?q=Häusern&match=all")).unmatched;
  await test.step("indexes nothing if the settings are unchanged", async () => {
    assert.deepEqual([await refreshIndexes(wiki.wiki), await listUnmatchedWords()], [0, ["Häusern"]]);
  });
  await test.step("rebuilds after the languages change", async () => {
    assert.deepEqual(
      [await refreshIndexes(wiki.wiki, { languages: ["german"] }), await listUnmatchedWords()],
      [1, undefined],
    );
  });
  await test.step("rebuilds after the analyzer version changes", async () => {
    await wiki.wiki.db.runTransaction(() => writeMetadataValue(wiki.wiki.db, "analyser", 0));
    const progress = [];
    await refreshIndexes(wiki.wiki, { onProgress: (...step) => progress.push(step) });
    assert.deepEqual([progress, await listUnmatchedWords()], [[[1, 1]], undefined]);
  });
});
