import { Buffer } from "node:buffer";
import { dirname, join } from "node:path";
import { computeSha256, getPathKey, tryStat } from "../core/mod.ts";
import type { PurgeTarget, Wiki } from "../store/mod.ts";
import { MountedDirectory, parseLogEntryName, toFileKey } from "../sync/mount/mod.ts";
import { CHECKOUT_PATH_FILE } from "./checkout_mount.ts";
import { CommittedVersions } from "./committed_versions.ts";
import { takeDirectorySnapshot } from "./directory_snapshot.ts";
import { PAGES_DIRECTORY } from "./location.ts";

// Finds the copies of a purged text that belong to git or to another checkout, which a purge does not modify.

/** Lists the files whose commits may have a text that was purged from `paths`. */
export async function listUnpurgedHistories(checkoutRoot: string, paths: string[]): Promise<string[]> {
  if (!paths.length) return [];
  const keys = new Set(paths.flatMap((path) => [getPathKey(path), toFileKey({ kind: "page", path })]));
  const names = [...await new CommittedVersions(checkoutRoot).listFileNames()]
    .map((name) => parseLogEntryName(name)?.logName ?? name).filter((name) => keys.has(getPathKey(name)));
  return [...new Set(names)].map((name) => `the git history of ${PAGES_DIRECTORY}/${name} (not checked)`);
}

/** Lists the files that contain `target` in the checkout of `wiki`, a store that is not mounted. */
export function listCheckoutFilesWithTarget(wiki: Wiki, target: PurgeTarget): string[] {
  const checkoutFile = join(dirname(wiki.db.file), CHECKOUT_PATH_FILE);
  if (!tryStat(checkoutFile)) return [];
  const root = join(Deno.readTextFileSync(checkoutFile), PAGES_DIRECTORY);
  const directory = new MountedDirectory(wiki, root, { excludedSections: [] });
  const containsTarget = (name: string) => {
    const bytes = directory.tryReadDiskFile(name);
    if (!bytes) return false;
    if ("fragment" in target) return Buffer.from(bytes).includes(target.fragment);
    const isAtPath = !target.path || getPathKey(name) === toFileKey({ kind: "page", path: target.path });
    return isAtPath && target.hashes.includes(computeSha256(bytes));
  };
  return [...takeDirectorySnapshot(root).stamps.keys()].filter(containsTarget).map((name) => join(root, name));
}
