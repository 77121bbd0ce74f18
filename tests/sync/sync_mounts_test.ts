import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { openSyncedWiki, writeTree } from "./directory_fixtures.ts";

const NAMESPACE_FLAGS = ["--map-root-user", "--mount"];
const ignore = spawnSync("unshare", [...NAMESPACE_FLAGS, "true"]).status !== 0;

function assertScenarioResult(mountType, scenario, expectedFiles) {
  const command = [Deno.execPath(), "run", "-A", "--no-check", join(import.meta.dirname, "mount_child.ts")];
  const output = execFileSync("unshare", [...NAMESPACE_FLAGS, ...command, mountType, scenario], { encoding: "utf8" });
  assert.deepEqual(JSON.parse(output), { failed: [], files: expectedFiles, pages: expectedFiles });
}

for (const mountType of ["tmpfs", "bind"]) {
  Deno.test(`sync writes the wiki's changes under a ${mountType} mount`, { ignore }, () => {
    assertScenarioResult(mountType, "write", { "mnt/a.md": "replaced", "mnt/deep/c.md": "created" });
  });
}

Deno.test("an append to a displaced file under a mount point is merged", { ignore }, () => {
  assertScenarioResult("tmpfs", "append", { "mnt/a.md": "zero\none\ntwo\nthree\nfour\n", "mnt/b.md": "b" });
});

Deno.test("a replacement that was killed under a mount point is finished", { ignore }, () => {
  assertScenarioResult("tmpfs", "kill", { "mnt/a.md": "replaced", "mnt/b.md": "b" });
});

Deno.test("the list of mount points cannot name a directory outside the synced one", async () => {
  await using wiki = await openSyncedWiki({ "a.md": "a" });
  writeTree(wiki.tempDirectory, { "other/.whywiki/file": "", "directory/.whywiki/mounts": "../other" });
  await wiki.sync();
  assert.deepEqual(readdirSync(`${wiki.tempDirectory}/other/.whywiki`), ["file"]);
});
