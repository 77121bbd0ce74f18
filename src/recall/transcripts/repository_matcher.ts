import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { resolveRealPath, tryStat } from "../../core/mod.ts";
import {
  findGitRoot,
  findMainRepositoryPath,
  getCommonGitDirectory,
  isSameRepository,
  normalizeRepositoryUrl,
  readRemoteNames,
  resolveGitDirectory,
} from "../../git/mod.ts";
import type { SessionHeader } from "./format.ts";

/** Decides whether the directories in a log belong to one repository: to any of its worktrees and clones. */
export class RepositoryMatcher {
  readonly #mainPath: string;
  /** Only the first remote counts, since a project may also have that of a template or a vendored library. */
  readonly #remoteName?: string;
  /** The worktrees that git still lists although their directories are deleted. */
  readonly #deletedWorktrees: string[];
  readonly #checkouts = new Map<string, { root: string; isOwn: boolean } | undefined>();

  constructor(root: string) {
    this.#mainPath = findMainRepositoryPath(root)!;
    [this.#remoteName] = readRemoteNames(root);
    const directory = join(getCommonGitDirectory(resolveGitDirectory(root)!), "worktrees");
    this.#deletedWorktrees = (tryStat(directory) ? [...Deno.readDirSync(directory)] : [])
      .map(({ name }) => join(directory, name, "gitdir")).filter(tryStat)
      .map((file) => dirname(resolve(dirname(file), Deno.readTextFileSync(file).trim())))
      .filter((worktree) => !tryStat(worktree));
  }

  /** Whether the session started in this repository. If its directory is deleted, a recorded remote URL decides. */
  matchesSession({ cwd, repositoryUrl }: SessionHeader): boolean {
    if (repositoryUrl && this.#remoteName && !tryStat(cwd)) {
      return isSameRepository(normalizeRepositoryUrl(repositoryUrl), this.#remoteName);
    }
    return this.#findCheckout(cwd)?.isOwn ?? false;
  }

  isInOtherRepository(directory: string): boolean {
    return this.#findCheckout(directory)?.isOwn === false;
  }

  /** Returns `file` relative to its checkout, or undefined if it is outside this repository. */
  toRelativePath(file: string, cwd: string, header: SessionHeader): string | undefined {
    const path = resolveRealPath(resolve(cwd, file));
    const checkout = this.#findCheckout(dirname(path));
    if (checkout?.isOwn === false) return undefined;
    // The root of a deleted checkout is unknown, but sessions usually start there.
    return getDescendantPath(checkout?.root ?? resolveRealPath(header.cwd), path);
  }

  #findCheckout(directory: string): { root: string; isOwn: boolean } | undefined {
    return this.#checkouts.getOrInsertComputed(directory, () => {
      if (!isAbsolute(directory)) return undefined;
      const path = resolveRealPath(directory);
      const worktree = this.#deletedWorktrees.find((root) => getDescendantPath(root, path) !== undefined);
      if (worktree) return { root: worktree, isOwn: true };
      const root = findGitRoot(path);
      if (!root) return undefined;
      const mainPath = findMainRepositoryPath(root)!;
      const isClone = () => isSameRepository(readRemoteNames(root)[0] ?? mainPath, this.#remoteName ?? this.#mainPath);
      return { root, isOwn: mainPath === this.#mainPath || isClone() };
    });
  }
}

function getDescendantPath(root: string, path: string): string | undefined {
  const relativePath = relative(root, path);
  return isAbsolute(relativePath) || relativePath.split(sep)[0] === ".."
    ? undefined
    : relativePath.replaceAll(sep, "/");
}
