import { join } from "node:path";
import { formatDirectoryName, tryStat } from "../core/mod.ts";
import { readRemoteNames } from "./remotes.ts";
import { findMainRepositoryPath } from "./repository.ts";

/** This program's directories for the current OS user. Neither needs to exist. */
export interface UserDirectories {
  /** For data that may exist nowhere else, such as stores and transcripts. */
  data: string;
  /** For data that can be derived again. */
  cache: string;
}

/**
 * Returns the directory under `baseDirectory` that all clones and worktrees of the repository at `root` share. It is
 * named after the first remote, or after the main working tree if there is none. A directory that exists for another
 * remote or for that path is preferred to a new one, so that adding a remote does not hide it. Creates nothing.
 * @param baseDirectory `UserDirectories.data` or `UserDirectories.cache`.
 */
export function findRepositoryDirectory(baseDirectory: string, root: string): string {
  const candidates = [...readRemoteNames(root), findMainRepositoryPath(root) ?? root]
    .map((name) => join(baseDirectory, "repositories", formatDirectoryName(name)));
  return candidates.find((directory) => tryStat(directory)) ?? candidates[0];
}
