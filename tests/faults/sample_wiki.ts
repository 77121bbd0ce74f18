import { copyFileSync, cpSync } from "node:fs";
import { createBackup } from "../../src/store/backup.ts";
import { openTestWiki } from "../support/wiki.ts";
import { readPageTexts } from "./support.ts";

/** Opens a small wiki with rows in most tables: history, a move, a deletion, links, a citation, a file and a log. */
export async function openSampleWiki() {
  const wiki = await openTestWiki();
  await wiki.put("old/queue", "# Queue\n\nFirst draft.\n");
  await wiki.put("old/queue", "# Queue\n\nThe bank times out.\n");
  await wiki.rest("POST /move?path=old", { to: "billing" });
  const frontMatter = "kind: note\ntags: [money]\naliases: [start]\npinned: true\ncode: [src/]\nsources: [raw/memo.md]";
  await wiki.put("home", `---\n${frontMatter}\n---\nSee [[billing/queue]] and [[nowhere]]. Hid\u202Eden.\n`);
  await wiki.put("gone", "Soon deleted.\n");
  await wiki.rest("DELETE /pages/gone");
  await wiki.rest("PUT /files/billing/chart.png", new Uint8Array([1, 2, 3]));
  for (const entry of ["one", "two"]) await wiki.rest("POST /log", { entry });
  return wiki;
}

/**
 * Creates a data directory under `root` in which `wiki.db` is a backup and the WAL is from a later state. `backupTexts`
 * are the backup's page texts.
 */
export async function createRestoredCrashDirectory(root) {
  await using wiki = await openSampleWiki();
  await createBackup(wiki.wiki, `${root}/copy.db`);
  const backupTexts = readPageTexts(wiki.wiki);
  await wiki.put("later", "Written after the backup.\n");
  const dataDirectory = `${root}/crashed`;
  cpSync(wiki.dir, dataDirectory, { recursive: true });
  copyFileSync(`${root}/copy.db`, `${dataDirectory}/wiki.db`);
  return { dataDirectory, backupTexts };
}
