import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createBackup } from "../../src/store/backup.ts";
import { createTempDirectory } from "../support/processes.ts";
import { createRestoredCrashDirectory, openSampleWiki } from "./sample_wiki.ts";
import { readPageTexts, runWikiSuccessfully, verifyDataDirectory } from "./support.ts";

Deno.test("a backup during concurrent writes", async (test) => {
  await using wiki = await openSampleWiki();
  using tempDirectory = createTempDirectory();
  const writePair = (counter) =>
    wiki.rest("POST /batch", { writes: ["a", "b"].map((path) => ({ path, content: `${counter}` })) });
  await writePair(0);
  let isDone = false;
  const backup = runWikiSuccessfully(["backup", `${tempDirectory.path}/monday.db`, "-data", wiki.dir]).finally(() =>
    isDone = true
  );
  for (let counter = 1; !isDone; counter++) {
    await Promise.all([writePair(counter), new Promise((resolve) => setTimeout(resolve, 10))]);
  }
  await test.step("creates exactly one verified file", async () => {
    assert.match((await backup).stdout, /no problems\.\nWrote .*monday\.db/);
    assert.deepEqual(readdirSync(tempDirectory.path), ["monday.db"]);
  });

  const dataDirectory = `${tempDirectory.path}/restored`;
  mkdirSync(dataDirectory);
  copyFileSync(`${tempDirectory.path}/monday.db`, `${dataDirectory}/wiki.db`);
  await test.step("is sufficient to restore the mirror", async () => {
    await runWikiSuccessfully(["verify", "-data", dataDirectory]);
    assert.equal(
      readFileSync(`${dataDirectory}/revisions/billing/queue/r0001.md`, "utf8"),
      "# Queue\n\nFirst draft.\n",
    );
  });
  await test.step("contains only complete transactions", async () => {
    await verifyDataDirectory(
      dataDirectory,
      [{ path: "old/queue", rev: 1, text: "# Queue\n\nFirst draft.\n" }],
      (texts) => {
        assert.match(texts.a, /^\d+$/);
        assert.deepEqual(texts, { ...readPageTexts(wiki.wiki), a: texts.a, b: texts.a });
      },
    );
  });
});

Deno.test("a backup restored over a crashed database is not corrupted by the stale WAL", async () => {
  using tempDirectory = createTempDirectory();
  const { dataDirectory, backupTexts } = await createRestoredCrashDirectory(tempDirectory.path);
  assert.match((await runWikiSuccessfully(["verify", "-data", dataDirectory])).stderr, /wiki\.db-wal\.stale/);
  await verifyDataDirectory(dataDirectory, [], (texts) => assert.deepEqual(texts, backupTexts));
});

Deno.test("createBackup", async (test) => {
  await using wiki = await openSampleWiki();
  using tempDirectory = createTempDirectory();
  const file = `${tempDirectory.path}/copy.db`;
  writeFileSync(file, "older");
  symlinkSync(wiki.dir, `${tempDirectory.path}/link`);
  await test.step("does not replace a file without `overwrite`", async () => {
    await assert.rejects(createBackup(wiki.wiki, file), { code: "already_exists" });
    assert.equal(readFileSync(file, "utf8"), "older");
  });
  await test.step("rejects an invalid target", async () => {
    for (
      const [target, message] of [
        [tempDirectory.path, /it is a directory/],
        [`${tempDirectory.path}/missing/copy.db`, /parent directory does not exist/],
        [`${tempDirectory.path}/link/wiki.db`, /the wiki's database files/],
        [`${wiki.files.database}-wal`, /the wiki's database files/],
      ]
    ) await assert.rejects(createBackup(wiki.wiki, target, { overwrite: true }), message);
    assert.equal(readFileSync(file, "utf8"), "older");
  });
  await test.step("replaces a file with `overwrite`", async () => {
    assert.equal((await createBackup(wiki.wiki, file, { overwrite: true })).problems.total, 0);
  });
  await test.step("does not replace a valid backup with a corrupt one", async () => {
    const validBytes = readFileSync(file);
    wiki.wiki.db.exec("UPDATE bodies SET bytes = x'00' WHERE revision_id = 2");
    const damaged = await createBackup(wiki.wiki, file, { overwrite: true });
    assert.deepEqual([damaged.file, damaged.problems.total, readFileSync(file)], [`${file}.damaged`, 1, validBytes]);
  });
});
