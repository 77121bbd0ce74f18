import { join } from "node:path";
import { tryStat } from "../../core/mod.ts";
import { type GitFileEntry, GitReader } from "./git_reader.ts";
import { resolveGitDirectory } from "../../git/mod.ts";

type EntriesByPath = Map<string, GitFileEntry>;

/** The entries of tracked files, which git never ignores. They are valid for as long as the index has `indexStamp`. */
export interface TrackedFileCache {
  indexStamp?: string;
  entries: EntriesByPath;
}

/**
 * Git's listing of a directory's paths, cached for one check. Only tracked files are cached for longer, so a change to
 * any ignore file or to the sparse patterns applies to the next check.
 */
export class FileListing {
  readonly git: GitReader;
  readonly #trackedFiles: EntriesByPath;
  readonly #entriesByPathspec = new Map<string, Promise<EntriesByPath>>();
  readonly #nestedListings = new Map<string, FileListing>();

  constructor(
    private readonly root: string,
    private readonly signal?: AbortSignal,
    cache: TrackedFileCache = { entries: new Map() },
  ) {
    this.git = new GitReader(root, signal);
    const indexStamp = this.git.getIndexStamp();
    if (cache.indexStamp !== indexStamp) Object.assign(cache, { indexStamp, entries: new Map() });
    this.#trackedFiles = cache.entries;
  }

  /** Prefetches the entries of the given paths with one git process. Later lookups report any failure. */
  prefetchPaths(existingFiles: string[], absentPaths: string[]): Promise<unknown> {
    const pathspecs = [
      ...existingFiles.filter((path) => !this.#trackedFiles.has(path)),
      ...absentPaths.map((path) => this.#findAbsentRoot(path)),
    ];
    const pending = [...new Set(pathspecs)].filter((pathspec) => !this.#entriesByPathspec.has(pathspec));
    if (!pending.length) return Promise.resolve();
    const entries = this.git.listEntries(pending);
    for (const pathspec of pending) this.#entriesByPathspec.set(pathspec, entries);
    return entries.catch(() => {});
  }

  /** The entry of an existing file. Undefined if it is ignored, here or by a nested repository that contains it. */
  async findEntry(path: string): Promise<GitFileEntry | undefined> {
    const entry = this.#trackedFiles.get(path) ?? (await this.#listEntries(path)).get(path);
    if (entry?.objectId) return this.#trackedFiles.getOrInsert(path, entry);
    const nestedRepository = this.#findNestedRepository(path);
    if (!nestedRepository) return entry;
    // Git lists a nested repository as one entry inside a repository, and as individual files outside one.
    const outerEntries = await this.#listEntries(nestedRepository.directory);
    const isVisible = entry || outerEntries.has(nestedRepository.directory) ||
      outerEntries.has(`${nestedRepository.directory}/`);
    return isVisible ? nestedRepository.listing.findEntry(nestedRepository.path) : undefined;
  }

  /** Returns the reason if git excluded the absent `path` from the working tree, and otherwise undefined. */
  async findExclusionReason(path: string): Promise<string | undefined> {
    const nestedRepository = this.#findNestedRepository(path);
    if (nestedRepository) return nestedRepository.listing.findExclusionReason(nestedRepository.path);
    const entries = await this.#listEntries(this.#findAbsentRoot(path));
    const submodule = listParentDirectories(path).find((directory) => entries.get(directory)?.isSubmodule);
    if (submodule && tryStat(join(this.root, submodule))) return "it is in a submodule that is not checked out";
    const isSkipped = entries.get(submodule ?? path)?.skipsWorktree ??
      entries.entries().some(([file, { skipsWorktree }]) => skipsWorktree && file.startsWith(`${path}/`));
    return isSkipped ? "it is outside the sparse checkout" : undefined;
  }

  /** Lists the unignored files at or below `directory`. Some may be absent from the working tree. */
  async listFiles(directory = "."): Promise<string[]> {
    const prefix = directory === "." ? "" : `${directory}/`;
    return [...(await this.#listEntries(directory)).keys()].filter((file) => `${file}/`.startsWith(prefix));
  }

  /** Lists the tracked files that a sparse checkout excludes from the working tree. */
  async listSparseFiles(): Promise<string[]> {
    return [...await this.#listEntries(".")]
      .filter(([file, { skipsWorktree }]) => skipsWorktree && !tryStat(join(this.root, file))).map(([file]) => file);
  }

  #listEntries(pathspec: string): Promise<EntriesByPath> {
    return this.#entriesByPathspec.getOrInsertComputed(pathspec, () => this.git.listEntries([pathspec]));
  }

  /** The outermost absent or empty directory above `path`, which may be a submodule's entry; otherwise `path`. */
  #findAbsentRoot(path: string): string {
    return listParentDirectories(path).find((directory) => isAbsentOrEmpty(join(this.root, directory))) ?? path;
  }

  #findNestedRepository(path: string): { directory: string; listing: FileListing; path: string } | undefined {
    const directory = listParentDirectories(path).find((ancestor) => resolveGitDirectory(join(this.root, ancestor)));
    if (!directory) return undefined;
    const createListing = () => new FileListing(join(this.root, directory), this.signal);
    const listing = this.#nestedListings.getOrInsertComputed(directory, createListing);
    return { directory, listing, path: path.slice(directory.length + 1) };
  }
}

/** Lists the directories above `path`, outermost first. */
export function listParentDirectories(path: string): string[] {
  return [...path.matchAll(/\//g)].map((slash) => path.slice(0, slash.index));
}

function isAbsentOrEmpty(directory: string): boolean {
  try {
    return [...Deno.readDirSync(directory)].length === 0;
  } catch {
    return true;
  }
}
