import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, openSync, readdirSync } from "node:fs";
import { openSyncedWiki, readTree } from "./directory_fixtures.ts";

// Syncs a directory that has a mount point at "mnt", and prints the outcome. It needs its own mount namespace.

const SCENARIOS = {
  async write(wiki) {
    await wiki.put("s/mnt/a", "replaced");
    await wiki.put("s/mnt/deep/c", "created");
    await wiki.rest("DELETE /pages/s/mnt/b");
  },
  async append(wiki) {
    const descriptor = openSync(`${wiki.root}/mnt/a.md`, "a");
    await wiki.put("s/mnt/a", "zero\none\ntwo\nthree\n");
    await wiki.sync();
    appendFileSync(descriptor, "four\n");
  },
  async kill(wiki) {
    await wiki.put("s/mnt/a", "replaced");
    // The steps are: write the record, displace the file, link the replacement.
    await wiki.syncUntilKilled(2);
    if (readdirSync(`${wiki.root}/mnt`).includes("a.md")) throw new Error("expected the kill to leave a.md vacant");
  },
};

const [mountType, scenario] = Deno.args;
await using wiki = await openSyncedWiki();
const [source, mountPoint] = [`${wiki.tempDirectory}/source`, `${wiki.root}/mnt`];
for (const directory of [source, mountPoint]) mkdirSync(directory);
execFileSync("mount", [...mountType === "bind" ? ["--bind"] : ["-t", mountType], source, mountPoint]);
try {
  wiki.writeFiles({ "mnt/a.md": "one\ntwo\nthree\n", "mnt/b.md": "b" });
  await wiki.sync();
  await SCENARIOS[scenario](wiki);
  const { failed } = await wiki.syncWithoutCache();
  console.log(JSON.stringify({ failed, files: readTree(wiki.root), pages: wiki.exportFiles("s") }));
} finally {
  execFileSync("umount", ["--lazy", mountPoint]);
}
