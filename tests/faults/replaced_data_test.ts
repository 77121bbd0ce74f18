import assert from "node:assert/strict";
import { copyFileSync, cpSync, existsSync, readFileSync, renameSync, rmSync, utimesSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { createBackup } from "../../src/store/backup.ts";
import { openWiki, openWikiOnWorker } from "../../src/operations/open_wiki.ts";
import { AccessScope, writePage } from "../../src/store/mod.ts";
import { connectStdio, createTempDirectory } from "../support/processes.ts";
import { assertWikiVerifies, getWikiFiles, readPageTexts } from "./support.ts";

const WRITER = { author: "", via: "test", run: "", scope: AccessScope.ALL };
const savePage = (wiki, text) => wiki.write(WRITER, (tx) => writePage(tx, { path: "page", text }));

/**
 * Opens a wiki whose page is newer than `backup`, from `createBackup`, and `copy`, a copy of the closed database file.
 */
async function openWithBackup() {
  const root = createTempDirectory();
  const [dataDirectory, backup, copy] = ["data", "backup.db", "copy.db"].map((name) => `${root.path}/${name}`);
  const files = getWikiFiles(dataDirectory);
  const first = await openWiki(files);
  await savePage(first, "saved");
  await createBackup(first, backup);
  await first.close();
  copyFileSync(files.database, copy);
  const wiki = await openWiki(files);
  await savePage(wiki, "newer");
  await wiki.backgroundTask.waitUntilIdle();
  return { wiki, dataDirectory, backup, copy, ...files, [Symbol.dispose]: () => root[Symbol.dispose]() };
}

const RESTORES = {
  "a restore into a new directory": ({ dataDirectory, backup, database }) => {
    renameSync(dataDirectory, `${dataDirectory}.old`);
    cpSync(backup, database);
  },
  "a backup renamed over the database": ({ backup, database }) => renameSync(backup, database),
  "a backup copied over the database": ({ backup, database }) => copyFileSync(backup, database),
};

const REPLACEMENTS = {
  ...RESTORES,
  "a file copy written over the database": ({ copy, database }) => {
    copyFileSync(copy, database);
    // Set an old modification time, as `cp -p` does. This also makes the test independent of the clock's resolution.
    utimesSync(database, 1000, 1000);
  },
  "removal of the data directory": ({ dataDirectory }) => rmSync(dataDirectory, { recursive: true }),
  "removal of the database": ({ database }) => rmSync(database),
  "removal of the WAL": ({ database }) => rmSync(`${database}-wal`),
};
const REPLACEMENT_ERROR = { code: "storage", message: /wiki\.db.* was (removed|replaced|overwritten)/ };

for (const [name, replace] of Object.entries(REPLACEMENTS)) {
  Deno.test(`writes and reads fail after ${name}`, async () => {
    using fixture = await openWithBackup();
    replace(fixture);
    await assert.rejects(savePage(fixture.wiki, "lost"), REPLACEMENT_ERROR);
    assert.throws(() => readPageTexts(fixture.wiki), REPLACEMENT_ERROR);
    await fixture.wiki.close();
  });
}

for (const [name, restore] of Object.entries(RESTORES)) {
  Deno.test(`closing a stale connection after ${name} leaves the restored file unchanged`, async () => {
    using fixture = await openWithBackup();
    const expectedBytes = readFileSync(fixture.backup);
    restore(fixture);
    await fixture.wiki.close();
    assert.ok(readFileSync(fixture.database).equals(expectedBytes));
  });

  Deno.test(`a stale connection does not affect a wiki opened after ${name}`, async () => {
    using fixture = await openWithBackup();
    restore(fixture);
    const restored = await openWiki(fixture);
    assert.deepEqual(readPageTexts(restored), { page: "saved" });
    await savePage(restored, "after the restore");
    await fixture.wiki.close();
    assert.ok(existsSync(`${fixture.database}-wal`));
    await assertWikiVerifies(restored);
    await restored.close();
  });
}

Deno.test("a write is not acknowledged if the directory is removed during its transaction", async () => {
  using fixture = await openWithBackup();
  await assert.rejects(
    fixture.wiki.write(WRITER, () => rmSync(fixture.dataDirectory, { recursive: true })),
    REPLACEMENT_ERROR,
  );
  await fixture.wiki.close();
});

Deno.test("a worker connection does not create a database that was removed", async () => {
  using fixture = await openWithBackup();
  rmSync(fixture.database);
  await assert.rejects(openWikiOnWorker(fixture, fixture.wiki.db.fileId), REPLACEMENT_ERROR);
  assert.equal(existsSync(fixture.database), false);
  await fixture.wiki.close();
});

Deno.test("checkpoints by another connection are not reported as a replacement", async () => {
  using fixture = await openWithBackup();
  using other = new DatabaseSync(fixture.database);
  for (const mode of ["PASSIVE", "PASSIVE", "RESTART", "TRUNCATE", "TRUNCATE", "FULL"]) {
    other.exec(`PRAGMA wal_checkpoint(${mode})`);
    await savePage(fixture.wiki, `after ${mode} `.repeat(2000));
    await fixture.wiki.backgroundTask.waitUntilIdle();
  }
  assert.match(readPageTexts(fixture.wiki).page, /^after FULL/);
  await fixture.wiki.close();
});

Deno.test("an idle connection detects a file copy written over the database after another's checkpoint", async () => {
  using fixture = await openWithBackup();
  const other = await openWiki(fixture);
  await savePage(other, "a long text ".repeat(20_000));
  other.db.exec("PRAGMA wal_checkpoint(PASSIVE)");
  await savePage(other, "after the checkpoint");
  await other.close();
  copyFileSync(fixture.copy, fixture.database);
  await assert.rejects(savePage(fixture.wiki, "lost"), REPLACEMENT_ERROR);
  await fixture.wiki.close();
});

Deno.test("a change inserted by a format-1 process is rejected", async () => {
  using fixture = await openWithBackup();
  using connection = new DatabaseSync(fixture.database);
  const insert = `INSERT INTO changes (op, key, path, author, via, run, comment, at)
    VALUES ('log', 'log', 'log', '', '', '', '', '')`;
  assert.throws(() => connection.exec(insert), /upgrade and restart this process/);
  await fixture.wiki.close();
});

Deno.test("`touch` is not reported as a replacement", async () => {
  using fixture = await openWithBackup();
  const later = new Date(Date.now() + 5000);
  utimesSync(fixture.database, later, later);
  assert.equal((await savePage(fixture.wiki, "kept")).page.rev, 3);
  await fixture.wiki.close();
});

Deno.test("a stdio server whose database is overwritten with a backup", async (test) => {
  using fixture = await openWithBackup();
  await fixture.wiki.close();
  await test.step("rejects the next write", async () => {
    await using agent = await connectStdio(["-data", fixture.dataDirectory]);
    await agent.call("wiki_create_page", { path: "before", content: "text" });
    copyFileSync(fixture.backup, fixture.database);
    await assert.rejects(agent.call("wiki_create_page", { path: "after", content: "text" }), REPLACEMENT_ERROR);
  });
  await test.step("exits without modifying the restored file", () => {
    assert.ok(readFileSync(fixture.database).equals(readFileSync(fixture.backup)));
  });
});
