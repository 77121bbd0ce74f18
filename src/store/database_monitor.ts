import { logMessage, toAbsolutePath, tryStat } from "../core/mod.ts";
import { getFileId, getMonitorStatePath, getWalPath, isWalHeader, readLockedFile } from "./database_file.ts";

const HEADER_BYTES = 100;
/** Byte offsets in the `-shm` file (https://sqlite.org/walformat.html). */
const WAL_INDEX_OFFSETS = { salts: 32, backfilledFrames: 96, attemptedFrames: 128 };

/** A snapshot of the database file's metadata. Times are in milliseconds. */
interface FileState {
  size: number;
  modifiedAt: number;
  accessedAt: number;
  changedAt: number;
  header: string;
  /** Changes with every checkpoint. Undefined if a checkpoint was in progress. */
  checkpointId?: string;
}

/**
 * Detects that the files of an open database were removed, renamed or overwritten. SQLite modifies the database file
 * only in a checkpoint, so two states with the same `checkpointId` must be equal. Each process saves its newest state
 * in a shared file, so that an idle process can compare states after other processes' checkpoints.
 */
export class DatabaseMonitor {
  readonly fileId: string | undefined;
  readonly #file: string;
  readonly #walFile: string;
  readonly #walId: string | undefined;
  #state?: FileState;

  /**
   * @param file A database that is open in WAL mode.
   * @param readsContent Enables detection of an in-place overwrite. Main thread only: see `readLockedFile`.
   */
  constructor(file: string, readsContent: boolean) {
    this.#file = toAbsolutePath(file);
    this.#walFile = getWalPath(file);
    this.fileId = getFileId(tryStat(this.#file));
    this.#walId = getFileId(tryStat(this.#walFile));
    if (readsContent) this.#state = this.#readState();
  }

  /**
   * Returns a description of how the files were replaced, or undefined if they were not. It costs two `stat` calls, and
   * a read of the WAL index if `hasCommitted` is true.
   */
  findReplacement(hasCommitted: boolean): string | undefined {
    const stat = tryStat(this.#file);
    if (!stat) return `${this.#file} was removed or renamed`;
    if (getFileId(stat) !== this.fileId) return `${this.#file} was replaced by another file`;
    if (getFileId(tryStat(this.#walFile)) !== this.#walId) return `${this.#walFile} was removed or replaced`;
    const previous = this.#state;
    if (!previous) return undefined;
    const isUnchanged = previous.size === stat.size && previous.modifiedAt === Number(stat.mtime) &&
      previous.changedAt === Number(stat.ctime);
    // A commit may restart the WAL, which changes `checkpointId` without modifying the database file.
    if (isUnchanged && (!hasCommitted || this.#readCheckpointId() === previous.checkpointId)) return undefined;
    const current = this.#readState();
    if ([previous, this.#readSharedState()].some((state) => state && wasOverwritten(state, current))) {
      return `${this.#file} was overwritten by another program`;
    }
    this.#saveState(current);
  }

  #readState(): FileState {
    const checkpointId = this.#readCheckpointId();
    const { size, mtime, atime, ctime } = Deno.statSync(this.#file);
    return {
      size,
      modifiedAt: Number(mtime),
      accessedAt: Number(atime),
      changedAt: Number(ctime),
      header: readLockedFile(this.#file, 0, HEADER_BYTES).toHex(),
      checkpointId: checkpointId === this.#readCheckpointId() ? checkpointId : undefined,
    };
  }

  #saveState(state: FileState): void {
    this.#state = state;
    // A WAL without frames has zero salts, which do not distinguish it from an earlier WAL of this database.
    if (!state.checkpointId || /^0+$/.test(state.checkpointId)) return;
    try {
      Deno.writeTextFileSync(getMonitorStatePath(this.#file), JSON.stringify(state), { mode: 0o600 });
    } catch (error) {
      // Only log the error, so that reads still succeed when the disk is full.
      logMessage("debug", `cannot save the state of ${this.#file}: ${(error as Error).message}`);
    }
  }

  /** Returns undefined if no process has saved a state, or if one is writing the file. */
  #readSharedState(): FileState | undefined {
    try {
      return JSON.parse(Deno.readTextFileSync(getMonitorStatePath(this.#file)));
    } catch {
      return undefined;
    }
  }

  #readCheckpointId(): string | undefined {
    const indexFile = this.#walFile.replace(/wal$/, "shm");
    if (!tryStat(indexFile)) return undefined;
    const { salts, backfilledFrames, attemptedFrames } = WAL_INDEX_OFFSETS;
    // Read the two ranges separately to skip the lock bytes between them, since Windows locks are mandatory.
    const header = readLockedFile(indexFile, 0, backfilledFrames + 4);
    const frameCount = header.subarray(backfilledFrames).toHex();
    if (frameCount !== readLockedFile(indexFile, attemptedFrames, 4).toHex()) return undefined;
    return header.subarray(salts, salts + 8).toHex() + frameCount;
  }
}

function wasOverwritten(previous: FileState, current: FileState): boolean {
  // `wiki backup` writes a non-WAL header.
  if (!isWalHeader(Uint8Array.fromHex(current.header))) return true;
  if (!current.checkpointId || current.checkpointId !== previous.checkpointId) return false;
  if (current.header !== previous.header || current.size !== previous.size) return true;
  // `touch` advances the access time together with the modification time, and a write does not.
  const wasTouched = current.modifiedAt > previous.modifiedAt && current.accessedAt >= current.modifiedAt;
  return current.modifiedAt !== previous.modifiedAt && !wasTouched;
}
