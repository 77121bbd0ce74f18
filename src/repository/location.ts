import { join, relative, resolve, sep } from "node:path";
import { formatDirectoryName, resolveRealPath, tryStat, WikiError } from "../core/mod.ts";
import {
  findGitRoot,
  findMainRepositoryPath,
  findRepositoryDirectory,
  GitNotInstalledError,
  isTrackedByGit,
  resolveGitDirectory,
  runGitSync,
  type UserDirectories,
} from "../git/mod.ts";
import { findSettingsDirectory, readRepositorySettings, type RepositorySettings } from "./settings.ts";

/** The directory at the root of a checkout that contains the pages in repository mode. */
export const PAGES_DIRECTORY = ".wiki";
const DEFAULT_DATA_DIRECTORY = "data";
/** The names in a repository's directory under `UserDirectories.data`. A migration's backup has a random suffix. */
const WORKTREES_DIRECTORY = "worktrees";
const PRIVATE_DIRECTORY = "private";
export const TEMPLATES_DIRECTORY = "templates";
export const BACKUP_PREFIX = "backup-";
/** Less than a hook's deadline, whose timer cannot fire during a synchronous call. */
const HISTORY_TIMEOUT_MS = 3000;

/** The results of `findPagesRoot` that needed git, by the root of the linked worktree. */
const pagesRootCache = new Map<string, string>();

/** Where a wiki's store and pages are. */
export interface WikiLocation {
  /** In `repository` mode the files in `PAGES_DIRECTORY` are authoritative, and in the others the store is. */
  mode: "repository" | "private" | "server";
  /** The directory of the store. It may not exist yet. */
  dataDirectory: string;
  /**
   * The real path of the working tree that contains `PAGES_DIRECTORY`, which for a linked worktree can be the main one.
   * Set only in `repository` mode.
   */
  checkoutRoot?: string;
  /** The directory of the repository's `StoreTemplates`. Set only in `repository` mode. */
  templatesDirectory?: string;
  /** Whether this is an existing wiki in `./data` that no flag, variable or setting names. */
  isDefault?: boolean;
  /** The values that setup has remembered for the flags of these names. */
  remote?: string;
  db?: string;
  revisions?: string;
  repo?: string;
}

export interface LocationOptions {
  /** The data directory that a flag or an environment variable names. */
  dataDirectory?: string;
  /** Whether a flag or an environment variable names a database file, a revisions directory or a server. */
  isExplicit?: boolean;
  /** Any directory in the checkout. */
  directory: string;
  userDirectories: UserDirectories;
}

/**
 * Finds the wiki to use. The order of precedence is: an explicit location, the one that setup has remembered, a wiki in
 * `./data`, repository mode, and a new wiki in `./data`. A wiki in the git directory replaces repository and private
 * mode until setup migrates it. Creates nothing, and starts no process except as `findPagesRoot` does.
 */
export function resolveWikiLocation(options: LocationOptions): WikiLocation {
  const { directory, userDirectories, isExplicit } = options;
  const legacyDirectory = findLegacyDataDirectory(directory);
  // A client entry from before the migration still names the git directory, which then yields to the repository's wiki.
  const isMigrated = options.dataDirectory && !hasDatabase(options.dataDirectory) &&
    resolveRealPath(options.dataDirectory) === legacyDirectory;
  const dataDirectory = isMigrated ? undefined : options.dataDirectory;
  const gitRoot = dataDirectory || isExplicit ? undefined : findGitRoot(directory);
  const settings = gitRoot && readRepositorySettings(userDirectories, gitRoot);
  if (settings && (settings.mode === "remote" || settings.mode === "data" || !hasDatabase(legacyDirectory))) {
    return getConfiguredLocation(userDirectories, gitRoot, settings);
  }
  const existingDirectory = isMigrated
    ? undefined
    : dataDirectory || [DEFAULT_DATA_DIRECTORY, legacyDirectory].find(hasDatabase);
  if (gitRoot && !existingDirectory) {
    // A branch that predates the pages has no such directory, but remains in repository mode.
    const hasPages = tryStat(join(findPagesRoot(gitRoot), PAGES_DIRECTORY));
    if (hasPages || tryStat(getWorktreesDirectory(userDirectories, gitRoot))) {
      return getRepositoryLocation(userDirectories, gitRoot);
    }
  }
  const isDefault = !dataDirectory && !isExplicit && existingDirectory === DEFAULT_DATA_DIRECTORY;
  return {
    mode: "server",
    dataDirectory: existingDirectory || options.dataDirectory || DEFAULT_DATA_DIRECTORY,
    isDefault,
  };
}

/**
 * Throws `forbidden` if `location` is a store that came with the checkout. A store names files to write and a server
 * that receives queries and `WIKI_EMBEDDINGS_KEY`, so only the user may select one.
 */
export async function assertStoreNotCommitted({ isDefault, dataDirectory }: WikiLocation): Promise<void> {
  const file = `${dataDirectory}/wiki.db`;
  if (!isDefault || !findGitRoot(".")) return;
  const cause = await isTrackedByGit(".", file).then(
    (isTracked) => isTracked && "git tracks it",
    (error) => !(error instanceof GitNotInstalledError) && `git may track it (${error.message})`,
  );
  if (!cause) return;
  throw new WikiError(
    "forbidden",
    `${file} is not opened by default, because ${cause}; pass -data ${dataDirectory} to use it, or run wiki setup`,
  );
}

/** Returns the location that `settings` give the working tree at `gitRoot`. */
export function getConfiguredLocation(
  userDirectories: UserDirectories,
  gitRoot: string,
  settings: RepositorySettings,
): WikiLocation {
  const repo = settings.repo && resolve(gitRoot, settings.repo);
  switch (settings.mode) {
    case "repository":
      return { ...getRepositoryLocation(userDirectories, gitRoot), repo };
    case "private":
      return {
        mode: "private",
        dataDirectory: join(findSettingsDirectory(userDirectories, gitRoot), PRIVATE_DIRECTORY),
        repo,
      };
    case "remote":
      return { mode: "server", dataDirectory: DEFAULT_DATA_DIRECTORY, remote: settings.remote, repo };
    case "data":
      return { mode: "server", dataDirectory: settings.data, db: settings.db, revisions: settings.revisions, repo };
  }
}

/** Returns the location of the store of `personal/`, which is an ordinary data directory. */
export function getPersonalLocation({ data }: UserDirectories): WikiLocation {
  return { mode: "server", dataDirectory: join(data, "personal") };
}

/** Returns the location that the working tree at `gitRoot` has in repository mode. */
export function getRepositoryLocation(
  userDirectories: UserDirectories,
  gitRoot: string,
): WikiLocation & { checkoutRoot: string } {
  const checkoutRoot = findPagesRoot(gitRoot);
  const directory = findRepositoryDirectory(userDirectories.data, gitRoot);
  return {
    mode: "repository",
    dataDirectory: join(directory, WORKTREES_DIRECTORY, formatDirectoryName(checkoutRoot)),
    checkoutRoot,
    templatesDirectory: join(directory, TEMPLATES_DIRECTORY),
  };
}

/**
 * Returns the real path of the working tree whose pages the one at `gitRoot` uses. That is the main working tree if
 * only it has `PAGES_DIRECTORY` and no branch has that directory, since git cannot bring such pages to a
 * linked worktree. Runs git only if `gitRoot` lacks the directory and the main working tree has it.
 */
function findPagesRoot(gitRoot: string): string {
  const ownRoot = Deno.realPathSync(gitRoot);
  if (tryStat(join(ownRoot, PAGES_DIRECTORY))) return ownRoot;
  const mainRoot = findMainRepositoryPath(ownRoot);
  if (!mainRoot || !resolveGitDirectory(mainRoot) || !tryStat(join(mainRoot, PAGES_DIRECTORY))) return ownRoot;
  if (!pagesRootCache.has(ownRoot)) {
    const revisions = ["--ignore-missing", "HEAD", "--branches", "--remotes"];
    // Lists each tip, its root tree and the pages directory. To find no such commit, a walk would read the whole history.
    const options = ["--objects", "--no-walk", "--sparse", "--filter=tree:2"];
    const objects = runGitSync(["rev-list", ...options, ...revisions, "--", PAGES_DIRECTORY], {
      cwd: mainRoot,
      timeoutMs: HISTORY_TIMEOUT_MS,
    });
    pagesRootCache.set(ownRoot, objects.includes(` ${PAGES_DIRECTORY}\n`) ? ownRoot : mainRoot);
  }
  return pagesRootCache.get(ownRoot)!;
}

/**
 * Lists the other stores of the repository that the store in `dataDirectory` belongs to: those of its checkouts, the
 * private one and the backups of migrations. Lists nothing for a store in any other directory.
 */
export function listRelatedStores(
  { data }: UserDirectories,
  dataDirectory: string,
): { dataDirectories: string[]; templateFiles: string[] } {
  const [repositories, ownDirectory] = [join(data, "repositories"), dataDirectory].map(resolveRealPath);
  if (!ownDirectory.startsWith(repositories + sep)) return { dataDirectories: [], templateFiles: [] };
  const directory = join(repositories, relative(repositories, ownDirectory).split(sep)[0]);
  const listEntries = (parent: string, prefix = "") =>
    [...tryStat(parent) ? Deno.readDirSync(parent) : []]
      .filter(({ name }) => name.startsWith(prefix)).map(({ name }) => join(parent, name)).sort();
  return {
    dataDirectories: [
      ...listEntries(join(directory, WORKTREES_DIRECTORY)),
      join(directory, PRIVATE_DIRECTORY),
      ...listEntries(directory, BACKUP_PREFIX),
    ].filter((path) => path !== ownDirectory && hasDatabase(path)),
    templateFiles: listEntries(join(directory, TEMPLATES_DIRECTORY)),
  };
}

export function hasDatabase(dataDirectory: string | undefined): boolean {
  return dataDirectory !== undefined && tryStat(join(dataDirectory, "wiki.db")) !== undefined;
}

/** Returns the parent of the stores of all clones and worktrees of the repository at `gitRoot`. */
function getWorktreesDirectory(userDirectories: UserDirectories, gitRoot: string): string {
  return join(findRepositoryDirectory(userDirectories.data, gitRoot), WORKTREES_DIRECTORY);
}

/** Returns `.git/whywiki` of the repository that contains `directory`, or undefined outside a repository. */
export function findLegacyDataDirectory(directory: string): string | undefined {
  const mainRepository = findMainRepositoryPath(directory);
  return mainRepository && join(resolveGitDirectory(mainRepository) ?? mainRepository, "whywiki");
}
