import { basename, dirname, join, resolve } from "node:path";
import { toAbsolutePath, tryStat } from "../core/mod.ts";

/** Returns the root of the working tree that contains `directory`, if there is one. Starts no process. */
export function findGitRoot(directory: string): string | undefined {
  for (let ancestor = toAbsolutePath(directory);; ancestor = dirname(ancestor)) {
    if (resolveGitDirectory(ancestor)) return ancestor;
    if (dirname(ancestor) === ancestor) return undefined;
  }
}

/** Returns the same path for every worktree of a repository: the main working tree, or the repository if it is bare. */
export function findMainRepositoryPath(directory: string): string | undefined {
  const root = findGitRoot(directory);
  if (!root) return undefined;
  const gitDirectory = resolveGitDirectory(root)!;
  const commonDirectory = getCommonGitDirectory(gitDirectory);
  return Deno.realPathSync(
    commonDirectory === gitDirectory
      ? root
      : basename(commonDirectory) === ".git"
      ? dirname(commonDirectory)
      : commonDirectory,
  );
}

/**
 * Returns the git directory of the working tree at `root`. In a worktree or submodule, `.git` is a file with its path.
 */
export function resolveGitDirectory(root: string): string | undefined {
  const dotGit = join(root, ".git");
  const gitDirectory = tryStat(dotGit)?.isFile
    ? resolve(root, readPointerFile(dotGit).replace(/^gitdir: /, ""))
    : dotGit;
  return tryStat(join(gitDirectory, "HEAD")) && gitDirectory;
}

/** Returns the git directory that all worktrees share (`$GIT_COMMON_DIR`). */
export function getCommonGitDirectory(gitDirectory: string): string {
  const file = join(gitDirectory, "commondir");
  return tryStat(file) ? resolve(gitDirectory, readPointerFile(file)) : gitDirectory;
}

function readPointerFile(file: string): string {
  return Deno.readTextFileSync(file).trim();
}
