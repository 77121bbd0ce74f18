import assert from "node:assert/strict";
import { mkdirSync, readdirSync, renameSync, statSync, symlinkSync } from "node:fs";
import { createTempDirectory, startServer } from "../support/processes.ts";
import { createRestoredCrashDirectory, openSampleWiki } from "./sample_wiki.ts";
import { runWikiSuccessfully, verifyDataDirectory } from "./support.ts";

/** Creates `dataDirectory` with a `wiki.db` that is a symbolic link to the one in `targetDirectory`. */
function createLinkedDataDirectory(targetDirectory, dataDirectory) {
  mkdirSync(dataDirectory);
  symlinkSync(`${targetDirectory}/wiki.db`, `${dataDirectory}/wiki.db`);
  return dataDirectory;
}

Deno.test("commands work on a data directory under a symbolic link", async () => {
  using tempDirectory = createTempDirectory();
  mkdirSync(`${tempDirectory.path}/real`);
  const link = `${tempDirectory.path}/link`;
  symlinkSync("real", link);
  Deno.writeTextFileSync(`${link}/page.md`, "Why.\n");
  await runWikiSuccessfully(["put", "page", `${link}/page.md`, "-data", `${link}/data`]);
  await runWikiSuccessfully(["backup", `${link}/copy.db`, "-data", `${link}/data`]);
  await runWikiSuccessfully(["verify", "-data", `${link}/data`]);
  renameSync(`${link}/copy.db`, `${link}/wiki.db`);
  assert.equal((await runWikiSuccessfully(["get", "page", "-data", link])).stdout, "Why.\n");
});

Deno.test("a symlinked database shares its target's WAL and locks", async () => {
  await using wiki = await openSampleWiki();
  using tempDirectory = createTempDirectory();
  const dataDirectory = createLinkedDataDirectory(wiki.dir, `${tempDirectory.path}/data`);
  await using server = await startServer(["-data", dataDirectory]);
  const metrics = await (await fetch(`${server.url}/metrics`)).text();
  assert.equal(Number(/^wiki_wal_bytes (\d+)/m.exec(metrics)[1]), statSync(`${wiki.dir}/wiki.db-wal`).size);
  assert.deepEqual(readdirSync(dataDirectory).filter((name) => name.startsWith("wiki.db")), ["wiki.db"]);
});

Deno.test("a backup restored over a symlinked database is not corrupted by the target's stale WAL", async () => {
  using tempDirectory = createTempDirectory();
  const { dataDirectory: targetDirectory, backupTexts } = await createRestoredCrashDirectory(tempDirectory.path);
  const dataDirectory = createLinkedDataDirectory(targetDirectory, `${tempDirectory.path}/data`);
  assert.match((await runWikiSuccessfully(["verify", "-data", dataDirectory])).stderr, /crashed\/wiki\.db-wal\.stale/);
  await verifyDataDirectory(dataDirectory, [], (texts) => assert.deepEqual(texts, backupTexts));
});
