import { resolveRealPath } from "../core/mod.ts";

/** The timeout for acquiring the queue lock, whose holder may be a suspended process. */
const LOCK_TIMEOUT_MS = 2000;

/** Opens the empty lock file of `database`, or that of `job` if given. The OS releases its locks on process exit. */
export function openLockFile(database: string, job?: string): Deno.FsFile {
  return Deno.openSync(`${resolveRealPath(database)}-lock${job ? `-${job}` : ""}`, {
    create: true,
    read: true,
    write: true,
    mode: 0o600,
  });
}

/**
 * Provides fairness between writing processes. SQLite's write lock has no queue, so a process that writes continuously
 * reacquires it before polling processes retry. Each writer therefore holds this file lock while it waits for SQLite's,
 * which blocks later writers. Data integrity does not depend on this lock.
 */
export class WriterQueueLock {
  readonly #file: Deno.FsFile;
  /** A lock request cannot be canceled, so one that timed out is stored here until it settles. */
  #timedOutRequest?: Promise<void>;
  #isHeld = false;

  constructor(database: string) {
    this.#file = openLockFile(database);
  }

  /** Acquires the lock. Resolves without the lock after `LOCK_TIMEOUT_MS`, or if a timed-out request is pending. */
  async acquire(): Promise<void> {
    if (this.#timedOutRequest) return;
    this.#isHeld = this.#file.tryLockSync(true);
    if (this.#isHeld) return;
    const lockRequest = this.#file.lock(true);
    const { promise, resolve, reject } = Promise.withResolvers<boolean>();
    const timer = setTimeout(resolve, LOCK_TIMEOUT_MS, false);
    lockRequest.then(() => resolve(true), reject);
    this.#isHeld = await promise.finally(() => clearTimeout(timer));
    if (this.#isHeld) return;
    // The unlock fails if the file was closed in the meantime, which also releases the lock.
    this.#timedOutRequest = lockRequest.then(() => this.#file.unlockSync()).catch(() => {}).finally(() => {
      this.#timedOutRequest = undefined;
    });
  }

  release(): void {
    if (this.#isHeld) this.#file.unlockSync();
    this.#isHeld = false;
  }

  close(): void {
    this.#isHeld = false;
    this.#file.close();
  }
}
