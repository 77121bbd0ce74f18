import { dirname, join } from "node:path";
import { logMessage, resolveRealPath, tryStat } from "../core/mod.ts";
import { openLockFile } from "./writer_queue_lock.ts";

/** The offset of the write version in SQLite's header, and its value in WAL mode. */
const WRITE_VERSION_OFFSET = 18;
const WAL_WRITE_VERSION = 2;
const COPY_SUFFIX = "-restore";
const STATE_SUFFIX = "-state";

/** The descriptors that `readLockedFile` keeps open, by file id. */
const persistentHandles = new Map<string, Deno.FsFile>();

/** Lists `file` and its possible auxiliary files. If `file` is a symbolic link, it also lists those of its target. */
export function listDatabaseFiles(file: string): string[] {
  const suffixes = ["", "-wal", "-wal.stale", "-shm", "-lock", "-journal", COPY_SUFFIX, STATE_SUFFIX];
  return [file, resolveRealPath(file)].flatMap((path) => suffixes.map((suffix) => path + suffix));
}

/** Returns the path of the WAL of `file`. For a symbolic link, SQLite creates the WAL in the target's directory. */
export function getWalPath(file: string): string {
  return `${resolveRealPath(file)}-wal`;
}

/**
 * Returns the path of the file in which `DatabaseMonitor` shares the last observed state of `file` across processes.
 */
export function getMonitorStatePath(file: string): string {
  return resolveRealPath(file) + STATE_SUFFIX;
}

/** Lists the stale WAL and temporary copy left after a restore overwrote `file`. They contain obsolete pages. */
export function listStaleRestoreFiles(file: string): string[] {
  return ["-wal.stale", COPY_SUFFIX].map((suffix) => resolveRealPath(file) + suffix).filter(tryStat);
}

/**
 * Creates `directory` with mode 0700 and a `.gitignore` that excludes it from an enclosing repository. An existing
 * directory is not modified, since it may contain unrelated files.
 */
export function createDataDirectory(directory: string): void {
  if (tryStat(directory)) return;
  Deno.mkdirSync(directory, { recursive: true, mode: 0o700 });
  Deno.writeTextFileSync(join(directory, ".gitignore"), "*\n", { mode: 0o600 });
}

/** Returns the device and inode numbers of `stat`, which identify a file independently of its name. */
export function getFileId(stat: Deno.FileInfo | undefined): string | undefined {
  return stat && `${stat.dev}:${stat.ino}`;
}

/** Returns whether `header`, the first bytes of a database file, declares WAL mode. */
export function isWalHeader(header: Uint8Array): boolean {
  return header[WRITE_VERSION_OFFSET] === WAL_WRITE_VERSION;
}

/**
 * Reads `length` bytes at `offset` of a file that SQLite locks. Closing any descriptor of a file releases all POSIX
 * locks that the process holds on it, so the descriptor stays open until the file is unlinked. A worker's descriptors
 * close when it terminates, so only the main thread may call this.
 */
export function readLockedFile(file: string, offset: number, length: number): Uint8Array {
  // Windows locks are per handle, and an open handle would prevent SQLite from deleting the file.
  using temporaryHandle = Deno.build.os === "windows" ? Deno.openSync(file) : undefined;
  const handle = temporaryHandle ?? getPersistentHandle(file);
  const bytes = new Uint8Array(length);
  handle.seekSync(offset, Deno.SeekMode.Start);
  handle.readSync(bytes);
  return bytes;
}

function getPersistentHandle(file: string): Deno.FsFile {
  return persistentHandles.getOrInsertComputed(getFileId(Deno.statSync(file))!, () => {
    for (const [fileId, handle] of persistentHandles) {
      if (handle.statSync().nlink !== 0) continue;
      handle.close();
      persistentHandles.delete(fileId);
    }
    return Deno.openSync(file);
  });
}

/**
 * Ensures that `file` exists, is writable and has no WAL from another database. A new file has mode 0600. Only the
 * main thread may call this.
 */
export function prepareDatabaseFile(file: string): void {
  // A file with a persistent handle may be open in SQLite, so no other descriptor of it may be closed.
  if (!persistentHandles.has(getFileId(tryStat(file)) ?? "")) createWritableFile(file);
  detachStaleWal(resolveRealPath(file));
}

function createWritableFile(file: string): void {
  createDataDirectory(dirname(file));
  try {
    // SQLite would create a world-readable file, or silently open it read-only. The WAL inherits this file's mode.
    Deno.openSync(file, { create: true, write: true, mode: 0o600 }).close();
  } catch (error) {
    if (!(error instanceof Deno.errors.PermissionDenied)) throw error;
    throw new Error(`${tryStat(file) ? file : dirname(file)} is read-only for this user`);
  }
}

/** Detaches a WAL that predates a restore over `file`. SQLite would apply it to the restored file and corrupt it. */
function detachStaleWal(file: string): void {
  const wal = `${file}-wal`;
  // Read the header last, since a database switches to WAL mode before its WAL is created.
  const isStale = () => {
    const isWalPresent = !!tryStat(wal);
    const header = readLockedFile(file, 0, WRITE_VERSION_OFFSET + 1);
    // A nonempty file with an invalid header is corrupt, which opening the database reports.
    return isWalPresent && header[WRITE_VERSION_OFFSET] < WAL_WRITE_VERSION &&
      (header[WRITE_VERSION_OFFSET] > 0 || !tryStat(file)?.size);
  };
  if (!isStale()) return;
  using lock = openLockFile(file);
  lock.lockSync(true);
  if (!isStale()) return;
  replaceInode(file);
  if (tryStat(`${file}-shm`)) Deno.removeSync(`${file}-shm`);
  if (!tryStat(wal)?.size) return Deno.removeSync(wal);
  Deno.renameSync(wal, `${wal}.stale`);
  logMessage("warn", `${wal} belongs to the previous database and was renamed to ${wal}.stale`);
}

/** Replaces `file` with a copy, since processes that opened the overwritten inode still lock it and may write to it. */
function replaceInode(file: string): void {
  const copy = file + COPY_SUFFIX;
  Deno.copyFileSync(file, copy);
  const { uid, gid } = Deno.statSync(file);
  if (Deno.statSync(copy).uid === 0 && uid) Deno.chownSync(copy, uid, gid);
  {
    using handle = Deno.openSync(copy, { write: true });
    handle.syncSync();
  }
  Deno.renameSync(copy, file);
}
