import { join } from "node:path";
import { tryStat } from "../core/mod.ts";
import { getCommonGitDirectory, resolveGitDirectory } from "./repository.ts";

/** Lists the commits whose parents the shallow clone at `root` lacks. See gitrepository-layout(5). */
export function listShallowCommits(root: string): string[] {
  const file = getCommonPath(root, "shallow");
  return tryStat(file)?.isFile ? Deno.readTextFileSync(file).split("\n").filter(Boolean) : [];
}

/** Whether the repository at `root` has a pack from a promisor remote, and may therefore lack objects. */
export function isPartialClone(root: string): boolean {
  const packDirectory = getCommonPath(root, "objects/pack");
  return !!tryStat(packDirectory) &&
    [...Deno.readDirSync(packDirectory)].some(({ name }) => name.endsWith(".promisor"));
}

function getCommonPath(root: string, path: string): string {
  return join(getCommonGitDirectory(resolveGitDirectory(root)!), path);
}
