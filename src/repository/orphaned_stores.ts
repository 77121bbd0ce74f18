import { join } from "node:path";
import { encodeText, resolveRealPath, tryStat, writeFileAtomically } from "../core/mod.ts";
import { findRepositoryDirectory, resolveGitDirectory, type UserDirectories } from "../git/mod.ts";
import { CHECKOUT_PATH_FILE } from "./checkout_mount.ts";

const STATE_FILE = "recovery.json";
const DAY_MS = 24 * 60 * 60_000;
/** How long a store is kept for the revisions between its commits, and in case its checkout is only unmounted. */
export const RETENTION_MS = 30 * DAY_MS;

/** The store of a clone or worktree that no longer exists, or is not mounted. */
export interface OrphanedStore {
  directory: string;
  checkoutRoot: string;
  /** Whether it belongs to the current repository, whose commits can show that its content is not unique. */
  isOwn: boolean;
  /** Undefined before the first check. */
  state?: RecoveryState;
}

/** The result of the last check of an orphaned store. The field names are persisted. */
export interface RecoveryState {
  /** In milliseconds since the epoch. */
  checkedAt: number;
  recoverableCount: number;
  /** The hashes of the content that was recovered or discarded. */
  resolvedHashes: string[];
}

/** Lists the orphaned stores of every repository. It opens no database and starts no process. */
export function listOrphanedStores({ data }: UserDirectories, gitRoot: string): OrphanedStore[] {
  const ownDirectory = resolveRealPath(findRepositoryDirectory(data, gitRoot));
  return listSubdirectories(resolveRealPath(join(data, "repositories"))).flatMap((repositoryDirectory) =>
    listSubdirectories(join(repositoryDirectory, "worktrees")).flatMap((directory) => {
      const checkoutRoot = tryReadText(join(directory, CHECKOUT_PATH_FILE));
      if (!checkoutRoot || resolveGitDirectory(checkoutRoot)) return [];
      const stateText = tryReadText(join(directory, STATE_FILE));
      const state = stateText ? JSON.parse(stateText) : undefined;
      return { directory, checkoutRoot, isOwn: repositoryDirectory === ownDirectory, state };
    })
  );
}

/** Whether `store` should be opened to see if it can be deleted. A commit may have arrived with its recoverable pages. */
export function needsCheck({ isOwn, state }: OrphanedStore, now: number): boolean {
  return !state || isOwn && state.recoverableCount > 0 || now - state.checkedAt > DAY_MS;
}

export function saveRecoveryState(store: OrphanedStore, state: RecoveryState): void {
  writeFileAtomically(join(store.directory, STATE_FILE), encodeText(JSON.stringify(state)), { flush: false });
  store.state = state;
}

/** Returns the sentence that tells the user of the pages that the last check of `stores` found, or "" if none. */
export function formatRecoveryNotice(stores: OrphanedStore[]): string {
  const count = stores.reduce((sum, { isOwn, state }) => sum + (isOwn && state?.recoverableCount || 0), 0);
  if (!count) return "";
  return `A removed worktree or clone had ${count} uncommitted wiki ${count === 1 ? "page" : "pages"}. ` +
    "`wiki recover` lists and restores them.";
}

/** Omits symbolic links, which are other names of a repository's directory. */
function listSubdirectories(directory: string): string[] {
  if (!tryStat(directory)?.isDirectory) return [];
  return [...Deno.readDirSync(directory)].filter(({ isDirectory }) => isDirectory).map(({ name }) =>
    join(directory, name)
  );
}

function tryReadText(file: string): string | undefined {
  return tryStat(file) && Deno.readTextFileSync(file);
}
