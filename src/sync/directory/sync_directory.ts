import {
  type Dirent,
  lstatSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmdirSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import {
  getBaseName,
  getParentPath,
  getPathKey,
  getTopLevelSection,
  joinPath,
  listAncestorPaths,
  quoteValue,
  resolveRealPath,
  tryStat,
  WikiError,
} from "../../core/mod.ts";
import { assertFileSize, type Wiki } from "../../store/mod.ts";
import { unescapeFileName } from "../state/file_names.ts";
import { toFileKey, type WikiPathRef } from "../state/stored_entries.ts";
import { IgnoreRules } from "./ignore_rules.ts";
import {
  findNameExclusion,
  isSkipReason,
  mapFileToWikiPath,
  NAME_COLLISION_SKIP,
  type SkipReason,
  SYMLINK_SKIP,
  toSkipReason,
} from "../path_mapping.ts";

export interface SyncDirectoryEntry {
  name: string;
  pathRef: WikiPathRef | SkipReason;
}

/**
 * The options of a directory that is mounted as a wiki's pages. Its root is not followed if it is a symbolic link, and
 * git's ignore rules do not apply to it.
 */
export interface MountOptions {
  /** The keys of the top-level sections that have no files in the directory. */
  excludedSections: readonly string[];
}

interface PendingDirectory {
  name: string;
  loadRules(): Promise<IgnoreRules> | undefined;
}

/** The subdirectory of a synced directory that holds its `FileJournal`. */
export const JOURNAL_DIRECTORY = ".whywiki";
export const GIT_IGNORED_SKIP: SkipReason = { reason: "ignored by git" };
export const EXCLUDED_SECTION_SKIP: SkipReason = { reason: "its section is never part of a repository" };
const WIKI_DATA_SKIP: SkipReason = { reason: "the wiki's own data" };
/** The coarsest timestamp resolution among file systems. */
const TIMESTAMP_RESOLUTION_MS = 2000;

/**
 * Returns a value that changes with a file's content, or undefined if the file changed within the timestamp resolution.
 */
export function getFileVersionFingerprint({ size, ino, mtimeMs, ctimeMs }: Stats): string | undefined {
  return ctimeMs < Date.now() - TIMESTAMP_RESOLUTION_MS ? [size, ino, mtimeMs, ctimeMs].join() : undefined;
}

/** Whether a rename between the directory `path` and its parent fails with EXDEV. */
function isMountPoint(path: string): boolean {
  const stat = tryStat(path);
  if (!stat?.isDirectory) return false;
  if (stat.dev !== tryStat(dirname(path))?.dev) return true;
  // Probes with a rename, since a bind mount can share its parent's device ID. Linux returns EXDEV even if the source
  // does not exist.
  const absentName = `.${crypto.randomUUID()}`;
  try {
    renameSync(join(path, absentName), join(dirname(path), absentName));
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EXDEV";
  }
  return false;
}

/**
 * A directory that maps to the section `prefix`. Names are relative and have forward slashes. Symbolic links inside it
 * are not followed.
 */
export class SyncDirectory {
  readonly root: string;
  readonly #db: Wiki["db"];
  /** The paths of the wiki's data and mirror directories, relative to `root`. */
  readonly #wikiDataPaths: string[];

  constructor(wiki: Wiki, directory: string, readonly prefix: string, private readonly mount?: MountOptions) {
    this.#db = wiki.db;
    this.root = mount ? directory : resolveRealPath(directory);
    const [dataDirectory, mirrorDirectory] = [dirname(wiki.db.file), wiki.mirror.directory].map(resolveRealPath);
    if (this.root === dataDirectory || `${this.root}${sep}`.startsWith(`${mirrorDirectory}${sep}`)) {
      throw new WikiError(
        "bad_request",
        `${quoteValue(directory)} contains the wiki's own data; specify another directory`,
      );
    }
    this.#wikiDataPaths = [dataDirectory, mirrorDirectory].map((path) =>
      relative(this.root, path).replaceAll(sep, "/")
    );
  }

  /** Maps a file name to its wiki path, or to the reason that it has none. */
  mapFileName(name: string): WikiPathRef | SkipReason {
    const pathRef = mapFileToWikiPath(this.prefix, name, this.#db);
    return !isSkipReason(pathRef) && this.isPathExcluded(pathRef.path) ? EXCLUDED_SECTION_SKIP : pathRef;
  }

  isPathExcluded(path: string): boolean {
    return this.mount?.excludedSections.includes(getPathKey(getTopLevelSection(path))) ?? false;
  }

  get exists(): boolean {
    return lstatSync(this.root, { throwIfNoEntry: false })?.isDirectory() ?? false;
  }

  /**
   * Yields every file and every skipped directory, reading one directory listing at a time. If several names map to one
   * wiki path, the first for which `isKnown` is true is used, or else the first of them; the others are collisions.
   */
  walkEntries(isKnown: (name: string) => boolean = () => false): AsyncGenerator<SyncDirectoryEntry> {
    return this.#walkDirectories(
      [{ name: "", loadRules: () => this.mount ? undefined : IgnoreRules.load(this.root) }],
      isKnown,
    );
  }

  /**
   * Returns a predicate for whether a file name is ignored, whether or not the file exists. It reads each rule file
   * once.
   */
  createIgnorePredicate(): (name: string) => Promise<boolean> {
    const rulesByDirectory = new Map<string, Promise<IgnoreRules | undefined>>();
    /** Resolves to undefined for an ignored directory. */
    const getRules = (directory: string): Promise<IgnoreRules | undefined> =>
      rulesByDirectory.getOrInsertComputed(directory, async () => {
        if (!directory) return IgnoreRules.load(this.root);
        const parentRules = await getRules(getParentPath(directory));
        if (!parentRules || parentRules.isIgnored(getBaseName(directory), true)) return undefined;
        return parentRules.enterDirectory(getBaseName(directory));
      });
    return async (name) => (await getRules(getParentPath(name)))?.isIgnored(getBaseName(name), false) ?? true;
  }

  /**
   * Returns an inode ID that is stable across renames, or undefined without a birth time, since inode numbers are
   * reused.
   */
  getFileId(name: string): string | undefined {
    const { ino, birthtime } = tryStat(join(this.root, name)) ?? {};
    return ino && birthtime?.getTime() ? `${ino}:${birthtime.getTime()}` : undefined;
  }

  lstat(name: string): Stats | undefined {
    return lstatSync(join(this.root, name), { throwIfNoEntry: false });
  }

  readFile(name: string): Uint8Array {
    const path = join(this.root, name);
    assertFileSize(name, Deno.statSync(path).size);
    return Deno.readFileSync(path);
  }

  /** Throws if `name` or an ancestor is a symbolic link, or is the wiki's data or mirror directory. */
  assertSafePath(name: string): void {
    if (this.mount && this.lstat("")?.isSymbolicLink()) {
      throw new WikiError("bad_path", "the directory is a symbolic link");
    }
    for (const ancestor of listAncestorPaths(name)) {
      if (this.#wikiDataPaths.includes(ancestor)) throw new WikiError("bad_path", WIKI_DATA_SKIP.reason);
      if (this.lstat(ancestor)?.isSymbolicLink()) {
        throw new WikiError("bad_path", `${quoteValue(ancestor)} is a symbolic link`);
      }
    }
  }

  writeFile(name: string, bytes: Uint8Array, flag: "w" | "wx" | "a"): void {
    this.assertSafePath(name);
    mkdirSync(join(this.root, getParentPath(name)), { recursive: true });
    writeFileSync(join(this.root, name), bytes, { flag });
  }

  /** Throws if `name` is unreachable or exists. On a case-insensitive file system it may be the file `renamedFile`. */
  assertNameAvailable(name: string, renamedFile?: Stats): void {
    this.assertSafePath(name);
    const existingFile = this.lstat(name);
    if (existingFile && existingFile.ino !== renamedFile?.ino) {
      throw new WikiError("bad_path", NAME_COLLISION_SKIP.reason);
    }
  }

  /** Returns the innermost mount point among the ancestors of the file `name`, or "" if there is none below the root. */
  findMountPoint(name: string): string {
    const directories = listAncestorPaths(name).slice(0, -1);
    return directories.findLast((directory) => isMountPoint(join(this.root, directory))) ?? "";
  }

  removeEmptyParents(name: string): void {
    try {
      for (let parent = getParentPath(name); parent; parent = getParentPath(parent)) rmdirSync(join(this.root, parent));
    } catch {
      // The directory is not empty, or cannot be removed.
    }
  }

  /** Walks `directories` together, because they map to one section, as `Docs` and `docs` do. */
  async *#walkDirectories(
    directories: PendingDirectory[],
    isKnown: (name: string) => boolean,
  ): AsyncGenerator<SyncDirectoryEntry> {
    const files: SyncDirectoryEntry[] = [];
    const subdirectories: PendingDirectory[] = [];
    for (const { name: directory, loadRules } of directories) {
      let entries: Dirent[];
      let rules: IgnoreRules | undefined;
      try {
        entries = readdirSync(join(this.root, directory), { withFileTypes: true });
        rules = await loadRules();
      } catch (error) {
        if (!directory) {
          throw new WikiError("bad_request", `cannot read ${quoteValue(this.root)}: ${toSkipReason(error).reason}`);
        }
        yield { name: directory, pathRef: toSkipReason(error) };
        continue;
      }
      for (const entry of entries.sort((a, b) => a.name < b.name ? -1 : 1)) {
        if (entry.name === JOURNAL_DIRECTORY) continue;
        const name = joinPath(directory, entry.name);
        const isIgnored = !findNameExclusion(name) && rules?.isIgnored(entry.name, entry.isDirectory());
        const pathRef = isIgnored ? GIT_IGNORED_SKIP : this.#mapDirectoryEntry(name, entry);
        if (pathRef) files.push({ name, pathRef });
        else subdirectories.push({ name, loadRules: () => rules?.enterDirectory(entry.name) });
      }
    }
    const filesByKey = Map.groupBy(
      files,
      ({ name, pathRef }) => isSkipReason(pathRef) ? `/${name}` : toFileKey(pathRef),
    );
    for (const entries of filesByKey.values()) {
      const selectedEntry = entries.find(({ name }) => isKnown(name)) ?? entries[0];
      for (const entry of entries) {
        yield entry === selectedEntry ? entry : { name: entry.name, pathRef: NAME_COLLISION_SKIP };
      }
    }
    for (const group of Map.groupBy(subdirectories, ({ name }) => getPathKey(unescapeFileName(name))).values()) {
      yield* this.#walkDirectories(group, isKnown);
    }
  }

  /** Returns undefined for a directory to descend into. */
  #mapDirectoryEntry(name: string, entry: Dirent): WikiPathRef | SkipReason | undefined {
    if (entry.isFile()) return this.mapFileName(name);
    if (entry.isDirectory()) return this.#wikiDataPaths.includes(name) ? WIKI_DATA_SKIP : findNameExclusion(name);
    return entry.isSymbolicLink() ? SYMLINK_SKIP : { reason: "not a regular file" };
  }
}
