import {
  appendFileSync,
  chmodSync,
  lchownSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import pRetry from "p-retry";
import { joinPath, quoteValue, tryStat, WikiError } from "../../core/mod.ts";
import { findNameExclusion, toSkipReason } from "../path_mapping.ts";
import { JOURNAL_DIRECTORY, type SyncDirectory } from "./sync_directory.ts";

const LOCK_POLLING = { retries: Infinity, minTimeout: 25, factor: 1, maxRetryTime: 120_000 };
/** The NUL-separated mount points that have a journal directory, so that a later pass finds their entries. */
const MOUNT_LIST = `${JOURNAL_DIRECTORY}/mounts`;

/**
 * The locked journal directories of a synced directory. A rename or hard link cannot cross file systems, so there is
 * one in the root, whose mount point is "", and one in each mount point below it that sync has written to.
 */
export class JournalDirectories implements Disposable {
  readonly #lockFilesByMountPoint = new Map<string, Deno.FsFile>();
  /** The error from opening the root's journal directory. If set, the synced directory is read-only. */
  #openFailure?: string;

  private constructor(private readonly syncDirectory: SyncDirectory) {}

  /** Locks the directories, outermost first. Throws `busy` if a lock is not released within two minutes. */
  static async open(syncDirectory: SyncDirectory): Promise<JournalDirectories> {
    using cleanup = new DisposableStack();
    const directories = cleanup.use(new JournalDirectories(syncDirectory));
    try {
      await directories.#waitForLock("");
      for (const mountPoint of directories.#readMountList()) {
        // A file system that was unmounted or made read-only is opened again by the next write to it.
        await directories.#waitForLock(mountPoint).catch(toSkipReason);
      }
    } catch (error) {
      directories.#openFailure = `cannot use ${quoteValue(join(syncDirectory.root, JOURNAL_DIRECTORY))}: ${
        toSkipReason(error).reason
      }`;
    }
    cleanup.move();
    return directories;
  }

  [Symbol.dispose](): void {
    for (const lockFile of this.#lockFilesByMountPoint.values()) lockFile.close();
  }

  listMountPoints(): string[] {
    return [...this.#lockFilesByMountPoint.keys()];
  }

  /** Ensures that the journal directory in `mountPoint` exists and is locked. Throws a file error otherwise. */
  prepareDirectory(mountPoint: string): void {
    if (this.#openFailure) throw new WikiError("bad_request", this.#openFailure);
    if (this.#lockFilesByMountPoint.has(mountPoint)) return;
    const isLocked = this.#tryLock(mountPoint);
    if (!this.#readMountList().includes(mountPoint)) {
      const [path, isNew] = [join(this.syncDirectory.root, MOUNT_LIST), !this.syncDirectory.lstat(MOUNT_LIST)];
      appendFileSync(path, `\0${mountPoint}`, { flush: true });
      if (isNew) copyFileOwner(path, lstatSync(this.syncDirectory.root));
      if (isNew) setFileMode(path, this.syncDirectory.lstat(`${JOURNAL_DIRECTORY}/lock`)!.mode);
    }
    if (!isLocked) throw new WikiError("bad_request", `another process is syncing ${quoteValue(mountPoint)}`);
  }

  /** Reads `MOUNT_LIST`. Omits names that sync excludes, such as "..", since a repository can contain a forged list. */
  #readMountList(): string[] {
    this.syncDirectory.assertSafePath(MOUNT_LIST);
    if (!this.syncDirectory.lstat(MOUNT_LIST)?.isFile()) return [];
    const names = readFileSync(join(this.syncDirectory.root, MOUNT_LIST), "utf8").split("\0");
    return [...new Set(names)].sort().filter((name) =>
      name.split("/").every(Boolean) && !findNameExclusion(name) &&
      tryStat(join(this.syncDirectory.root, name, JOURNAL_DIRECTORY))
    );
  }

  #waitForLock(mountPoint: string): Promise<void> {
    const busyError = new WikiError(
      "busy",
      `another process is syncing ${quoteValue(join(this.syncDirectory.root, mountPoint))}`,
    );
    return pRetry(() => {
      if (!this.#tryLock(mountPoint)) throw busyError;
    }, { ...LOCK_POLLING, shouldRetry: ({ error }) => error === busyError });
  }

  /** Returns false if another process holds the lock. */
  #tryLock(mountPoint: string): boolean {
    using cleanup = new DisposableStack();
    const lockFile = cleanup.use(this.#openLockFile(mountPoint));
    if (!lockFile.tryLockSync(true)) return false;
    this.#lockFilesByMountPoint.set(mountPoint, lockFile);
    cleanup.move();
    return true;
  }

  /** Creates the journal directory in `mountPoint` and its `.gitignore` if they are missing. */
  #openLockFile(mountPoint: string): Deno.FsFile {
    const { syncDirectory } = this;
    const directory = join(syncDirectory.root, mountPoint, JOURNAL_DIRECTORY);
    for (const name of [".gitignore", "lock"]) {
      syncDirectory.assertSafePath(joinPath(mountPoint, JOURNAL_DIRECTORY, name));
    }
    // Displaced files may originate in private subdirectories, so access requires write permission on the parent.
    const writeBits = lstatSync(join(syncDirectory.root, mountPoint)).mode & 0o022;
    const mode = 0o700 | writeBits << 1 | writeBits | writeBits >> 1;
    const isNew = mkdirSync(directory, { recursive: true, mode }) !== undefined;
    const [gitignorePath, lockPath] = [".gitignore", "lock"].map((name) => join(directory, name));
    const gitignoreStat = lstatSync(gitignorePath, { throwIfNoEntry: false });
    // Writing to a FIFO would block.
    if (!gitignoreStat || gitignoreStat.isFile() && !gitignoreStat.size) writeFileSync(gitignorePath, "*\n");
    const lockFile = Deno.openSync(lockPath, { create: true, read: true, write: true });
    if (isNew) {
      for (const path of [gitignorePath, lockPath, directory]) {
        copyFileOwner(path, lstatSync(join(syncDirectory.root, mountPoint)));
      }
    }
    if (isNew && writeBits) {
      setFileMode(directory, mode | lstatSync(directory).mode);
      setFileMode(lockPath, mode & 0o666);
    }
    return lockFile;
  }
}

/** Sets `mode` regardless of the umask. Skips chmod if the mode already matches, since FAT mounts reject the call. */
export function setFileMode(path: string, mode: number): void {
  if ((lstatSync(path).mode ^ mode) & 0o7777) chmodSync(path, mode & 0o7777);
}

/** Copies the owner and group of `source` to `path`, if the process and the file system allow that. */
export function copyFileOwner(path: string, source: Stats): void {
  const { uid, gid } = lstatSync(path);
  if (uid === source.uid && gid === source.gid) return;
  try {
    lchownSync(path, source.uid, source.gid);
  } catch {
    // Only root can change a file's owner, and some file systems have no owners.
  }
}
