import { backup, DatabaseSync, type StatementSync } from "node:sqlite";
import pLimit from "p-limit";
import { getPathKey, LIMITS, resolveRealPath, WikiError } from "../core/mod.ts";
import { DatabaseMonitor } from "./database_monitor.ts";
import { Sql, type SqlValue } from "./sql.ts";
import { mapSqliteErrors, retryWhileBusy } from "./sqlite_errors.ts";
import { WriterQueueLock } from "./writer_queue_lock.ts";

const ROLLBACK_SAVEPOINT = "ROLLBACK TO step; RELEASE step";
const MAINTENANCE_LOCK_TIMEOUT_MS = 1000;

/** The maximum row count of one statement of `insertRows`. Each row count is a separate cached statement. */
const MAX_ROWS_PER_INSERT = 16;

/** A cached statement. It returns rows as arrays, which the driver creates much faster than objects. */
interface PreparedStatement {
  statement: StatementSync;
  columns: string[];
}

/**
 * One SQLite connection. `get`, `all`, `iterate`, `run` and `exec` are named after the methods of `node:sqlite`, which
 * only this file imports.
 */
export class Database {
  readonly #connection: DatabaseSync;
  readonly #statements = new Map<string, PreparedStatement>();
  /** For each table, the text of the INSERT statement by its row count. */
  readonly #insertTexts = new Map<string, string[]>();
  #bulkWriterCount = 0;
  #writerQueueLock?: WriterQueueLock;
  readonly #writeQueue = pLimit(1);
  #monitor?: DatabaseMonitor;
  /** A read-only connection. Closing it last prevents SQLite from checkpointing and deleting the WAL on close. */
  #readOnlyGuard?: Database;
  #isMainThread = false;
  #isCheckedInThisTask = false;
  /** Thrown by every call after the database files were detected as removed or replaced. */
  #replacementError?: WikiError;

  constructor(readonly file: string, options: { readOnly?: boolean } = {}) {
    // The driver rejects a path that contains a symbolic link.
    const realPath = file === ":memory:" ? file : resolveRealPath(file);
    // SQLite's busy timeout blocks the event loop, so it is short and `retryWhileBusy` handles longer waits.
    this.#connection = mapSqliteErrors(() => new DatabaseSync(realPath, { ...options, timeout: 20 }));
    // SQLite's built-in lower() handles only ASCII.
    this.#connection.function("fold", { deterministic: true }, (text) => getPathKey(String(text)));
  }

  /** Enables WAL mode and durable commits. It modifies the file, so call it only after checking the application id. */
  configureConnection(): Promise<void> {
    if (this.file !== ":memory:") this.#writerQueueLock ??= new WriterQueueLock(this.file);
    return retryWhileBusy(() =>
      this.exec(`
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = FULL;
        PRAGMA fullfsync = ON;
        PRAGMA secure_delete = ON;
        PRAGMA journal_size_limit = 16777216;
      `)
    );
  }

  /**
   * Starts monitoring: every later call throws `storage` if the database files were removed, renamed or overwritten.
   */
  async monitorFiles({ isMainThread }: { isMainThread: boolean }): Promise<void> {
    const guard = this.#readOnlyGuard = new Database(this.file, { readOnly: true });
    // A connection opens the WAL and acquires its shared lock on its first read.
    await retryWhileBusy(() => [this, guard].forEach((db) => db.exec("PRAGMA user_version")));
    this.#isMainThread = isMainThread;
    this.#monitor = new DatabaseMonitor(this.file, isMainThread);
  }

  /** The device and inode of the monitored file. */
  get fileId(): string | undefined {
    return this.#monitor?.fileId;
  }

  /** Closes the connection and throws `storage` if the database files are no longer the ones that it opened. */
  assertNotReplaced(hasCommitted = false): void {
    this.#detectReplacement(hasCommitted);
    if (this.#replacementError) throw this.#replacementError;
  }

  /** Increases the page cache size and the checkpoint interval until the result is disposed. */
  beginBulkWrites(): Disposable {
    this.exec("PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = 3500");
    this.#bulkWriterCount++;
    return {
      [Symbol.dispose]: () => {
        if (--this.#bulkWriterCount || !this.#connection.isOpen) return;
        this.exec("PRAGMA cache_size = -2000; PRAGMA wal_autocheckpoint = 1000");
      },
    };
  }

  /** Returns the first row of `query`, or undefined if there is none. */
  get<Row>(query: Sql): Row | undefined {
    const values = this.#getFirstRow(query);
    return values && toRow(this.#prepareStatement(query).columns, values);
  }

  all<Row>(query: Sql): Row[] {
    const { statement, columns } = this.#prepareStatement(query);
    return mapSqliteErrors(() => statement.all(...query.values) as unknown as unknown[][]).map((row) =>
      toRow(columns, row)
    );
  }

  /** Yields the rows of `query`, with one row in memory at a time. */
  *iterate<Row>(query: Sql): Generator<Row> {
    this.#checkFilesOncePerTask();
    // Bypass the statement cache, since the caller may run the same SQL while iterating.
    const rows = mapSqliteErrors(() => this.#connection.prepare(query.text).iterate(...query.values));
    try {
      for (let step; !(step = mapSqliteErrors(() => rows.next())).done;) yield step.value as Row;
    } finally {
      rows.return?.();
    }
  }

  /** Returns the first column of the first row of `query`, or undefined for NULL or no row. */
  getValue<Value>(query: Sql): Value | undefined {
    return this.#getFirstRow(query)?.[0] as Value ?? undefined;
  }

  /** Executes `query` and returns the last inserted row id. */
  run(query: Sql): number {
    return mapSqliteErrors(() => Number(this.#prepareStatement(query).statement.run(...query.values).lastInsertRowid));
  }

  /** Executes `query` and returns whether it changed a row. This is three times as fast as using `RETURNING`. */
  runAndDetectChange(query: Sql): boolean {
    return mapSqliteErrors(() => this.#prepareStatement(query).statement.run(...query.values).changes > 0);
  }

  /**
   * Inserts `rows`, each with a value for every column of `table`, with fewer driver calls than `run` would need. Call
   * it in a transaction, since an error does not remove the rows that were already inserted.
   */
  insertRows(table: string, rows: readonly SqlValue[][]): void {
    const texts = this.#insertTexts.getOrInsert(table, []);
    for (let start = 0; start < rows.length; start += MAX_ROWS_PER_INSERT) {
      const batch = rows.slice(start, start + MAX_ROWS_PER_INSERT);
      // With the default OR ABORT, a statement of several rows would copy each modified page to a statement journal.
      texts[batch.length] ??= `INSERT OR FAIL INTO ${table} VALUES ${batch.map((row) => `(${row.map(() => "?")})`)}`;
      this.run(new Sql(texts[batch.length], ([] as SqlValue[]).concat(...batch)));
    }
  }

  exec(script: string): void {
    this.#checkFilesOncePerTask();
    mapSqliteErrors(() => this.#connection.exec(script));
  }

  /** Runs `body` in a read transaction, so that all its queries read the same snapshot. */
  runInSnapshot<Result>(body: () => Result): Result {
    if (this.#isInTransaction) return body();
    this.exec("BEGIN");
    return this.#runAndCommit(body);
  }

  /**
   * Runs `body` under the write lock and commits, or rolls back if it throws. `body` must be synchronous. Writers are
   * queued, within this process and across processes.
   * @throws `busy` if the lock is not acquired within `LIMITS.lockTimeoutMs`.
   */
  runTransaction<Result>(body: () => Result): Promise<Result> {
    const deadline = Date.now() + LIMITS.lockTimeoutMs;
    return this.#writeQueue(async () => {
      await this.#writerQueueLock?.acquire();
      try {
        // Retry only the lock acquisition. A `busy` error from `body` propagates to the caller.
        return await retryWhileBusy(() => {
          this.#beginWrite();
          this.#writerQueueLock?.release();
          return Promise.try(() => this.#runAndCommitWrite(body));
        }, deadline);
      } finally {
        this.#writerQueueLock?.release();
      }
    });
  }

  /**
   * Runs `body`, which must be short and repeatable, in a write transaction that bypasses the writer queue and is not
   * synced to disk.
   * @throws `busy` if the lock is not acquired within `MAINTENANCE_LOCK_TIMEOUT_MS`.
   */
  runMaintenanceTransaction<Result>(body: () => Result): Promise<Result> {
    return retryWhileBusy(() => {
      this.exec("PRAGMA synchronous = NORMAL");
      try {
        this.#beginWrite();
        return this.#runAndCommitWrite(body);
      } finally {
        this.exec("PRAGMA synchronous = FULL");
      }
    }, Date.now() + MAINTENANCE_LOCK_TIMEOUT_MS);
  }

  /** Runs `body` in a savepoint of the current transaction, and rolls back to the savepoint if it throws. */
  runInSavepoint<Result>(body: () => Result): Result {
    this.exec("SAVEPOINT step");
    return this.#runAndCommit(body, "RELEASE step", ROLLBACK_SAVEPOINT);
  }

  /** Runs `body` in a savepoint of the current transaction, rolls back its writes and returns its result. */
  runAndRollBack<Result>(body: () => Result): Result {
    this.exec("SAVEPOINT step");
    return this.#runAndCommit(body, ROLLBACK_SAVEPOINT, ROLLBACK_SAVEPOINT);
  }

  /** Copies a consistent snapshot of the database into the empty `file`. The copy needs no WAL. */
  async copyTo(file: string): Promise<void> {
    await this.copyInto({ file });
    const copy = new Database(file);
    try {
      copy.exec("PRAGMA journal_mode = DELETE");
    } finally {
      copy.close();
    }
  }

  /** Replaces the content of `destination`, which may be open, with a consistent snapshot of this database. */
  async copyInto(destination: Pick<Database, "file">): Promise<void> {
    this.assertNotReplaced();
    // Copy all pages in one step, since a write between two steps restarts the backup.
    await backup(this.#connection, destination.file, { rate: 2 ** 31 - 1 });
  }

  /** Resolves when the transactions that are already queued have finished. */
  waitUntilIdle(): Promise<void> {
    return this.#writeQueue(() => {});
  }

  close(): void {
    this.#detectReplacement(false);
    this.#closeConnections();
    this.#writerQueueLock?.close();
  }

  get #isInTransaction(): boolean {
    return this.#connection.isOpen && this.#connection.isTransaction;
  }

  #closeConnections(): void {
    if (!this.#connection.isOpen) return;
    // A checkpoint would write the former database's pages into a file that was overwritten.
    const canCheckpoint = this.#isMainThread && !this.#replacementError;
    const connections = [this.#connection, this.#readOnlyGuard];
    for (const connection of canCheckpoint ? connections.reverse() : connections) connection?.close();
    this.#monitor = undefined;
  }

  #detectReplacement(hasCommitted: boolean): void {
    const cause = this.#monitor?.findReplacement(hasCommitted);
    if (!cause) return;
    this.#replacementError = new WikiError("storage", `${cause} while this process had it open; restart the process`);
    this.#closeConnections();
  }

  /** Calls `assertNotReplaced` at most once until the next microtask, so that consecutive reads share one check. */
  #checkFilesOncePerTask(): void {
    if (this.#replacementError) throw this.#replacementError;
    if (this.#isCheckedInThisTask || !this.#monitor) return;
    this.#isCheckedInThisTask = true;
    queueMicrotask(() => this.#isCheckedInThisTask = false);
    this.assertNotReplaced();
  }

  #runAndCommitWrite<Result>(body: () => Result): Result {
    const result = this.#runAndCommit(body);
    // The commit must not be acknowledged if the files were replaced while `body` ran.
    this.assertNotReplaced(true);
    return result;
  }

  #beginWrite(): void {
    this.exec("BEGIN IMMEDIATE");
  }

  #runAndCommit<Result>(body: () => Result, commit = "COMMIT", rollback = "ROLLBACK"): Result {
    try {
      const result = body();
      this.exec(commit);
      return result;
    } catch (error) {
      // After a disk-full error SQLite has already rolled back, and a second rollback would mask that error.
      if (this.#isInTransaction) this.exec(rollback);
      throw error;
    }
  }

  #getFirstRow(query: Sql): unknown[] | undefined {
    return mapSqliteErrors(() => this.#prepareStatement(query).statement.get(...query.values) as unknown[] | undefined);
  }

  #prepareStatement({ text }: Sql): PreparedStatement {
    this.#checkFilesOncePerTask();
    let prepared = this.#statements.get(text);
    if (prepared) return prepared;
    // SQLite recompiles a statement whenever a bare LIMIT parameter is bound. `+ 0` prevents that.
    const statement = mapSqliteErrors(() => this.#connection.prepare(text.replaceAll("LIMIT ?", "LIMIT ? + 0")));
    statement.setReturnArrays(true);
    this.#statements.set(text, prepared = { statement, columns: statement.columns().map(({ name }) => name) });
    return prepared;
  }
}

function toRow<Row>(columns: string[], values: unknown[]): Row {
  const row: Record<string, unknown> = {};
  for (let index = 0; index < columns.length; index++) row[columns[index]] = values[index];
  return row as Row;
}
