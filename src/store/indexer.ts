import type { ParsedPage } from "../markdown/mod.ts";
import type { Database } from "./database.ts";
import type { ProblemCategory, ProblemCollector } from "./verify/problems.ts";

export interface EntryIdentity {
  key: string;
  path: string;
}

export interface PageIdentity extends EntryIdentity {
  id: number;
}

export interface PathChange {
  from: string;
  to: string;
}

/** The checkout that a writer works in. */
export interface WriteOrigin {
  /** The normalized name of its first remote, or its path if it has none. */
  repo: string;
  /** Absent if HEAD is detached. */
  branch?: string;
  /** HEAD. Absent before the first commit. */
  commit?: string;
}

/** The input of `Indexer.analyze`. All indexers share one parse, and none may modify it. */
export interface IndexerInput {
  path: string;
  title: string;
  text: string;
  parsed: ParsedPage;
  languages: readonly string[];
}

/** A query that `verify` runs against the stored index and a rebuilt one. Each differing row is a problem. */
export interface IndexComparison {
  area: ProblemCategory;
  /** Completes the message "the index is wrong about ...". */
  description: string;
  /** The query after `SELECT`, with `$` as the schema name and a column `subject` that identifies the row's owner. */
  rows: string;
  /** Whether `subject` is a page id, which the report replaces with the page's path. */
  isByPageId?: boolean;
}

/** Callbacks for a feature whose tables refer to pages or files. Each runs inside the write transaction. */
export interface StoreHooks {
  onFileAdded?(db: Database, file: EntryIdentity): void;
  onFileReplaced?(db: Database, file: EntryIdentity): void;
  onFileRemoved?(db: Database, file: EntryIdentity): void;
  /** Not called for the source path of a move. */
  onPageDeleted?(db: Database, page: PageIdentity): void;
  onMoved?(db: Database, pages: PathChange[], files: PathChange[]): void;
  /** Must remove every copy of the texts of `revisionIds`. */
  onRevisionsPurged?(db: Database, revisionIds: number[]): void;
  /** Must delete every occurrence of `fragment`, or replace it with `placeholder`. */
  onFragmentPurged?(db: Database, fragment: string, placeholder: string): void;
  /** Called after a purge changed the title of `revision` without adding a revision. */
  onTitleRedacted?(db: Database, revision: { id: number; page_id: number }): void;
  /** Returns true to stop a purge from renaming the former path `key`. */
  isPathInUse?(db: Database, key: string): boolean;
  /** Called after a purge renamed the former path `key`. */
  onPathRedacted?(db: Database, key: string): void;
}

/** Maintains one feature's tables that are derived from page texts, and that a rebuild can therefore restore. */
export interface Indexer<Result = unknown> extends StoreHooks {
  /** The key of this indexer's result in `PageAnalysis.results`. */
  readonly name: string;
  /** Must be pure and return a value that `structuredClone` supports, since imports call it on a worker. */
  analyze(page: IndexerInput): Result;
  /** Returns the front matter errors that `analyze` found, for write warnings and lint. */
  listProblems?(result: Result): string[];
  /** Called before `index` when a write adds a revision, and not by a move, a rebuild or `verify`. */
  onPageWritten?(
    db: Database,
    page: PageIdentity & { rev: number },
    result: Result,
    write: { origin?: WriteOrigin; move?: object; at: string },
  ): void;
  /** Replaces the rows of `page`. If `isNewPath` is true, there are none yet. May write only to its derived tables. */
  index(db: Database, page: PageIdentity, result: Result, isNewPath: boolean): void;
  /** Removes the rows of `page`, after a delete or for the source path of a move. */
  remove(db: Database, page: PageIdentity): void;

  /** The derived tables with a `page_id` column. A rebuild deletes their rows for pages that no longer exist. */
  readonly pageTables: readonly string[];
  /** All other derived tables. */
  readonly sharedTables?: readonly string[];
  /** Called in the transaction that starts a rebuild. */
  onRebuildStarted?(db: Database, options: { isVersionChanged: boolean }): void;
  /** Repairs corruption that reindexing each page would not fix. A forced rebuild calls it outside any transaction. */
  repair?(db: Database): Promise<void>;
  readonly comparisons: readonly IndexComparison[];
  /** Runs the integrity checks that cannot be expressed as `comparisons`. */
  verify?(db: Database, problems: ProblemCollector): void;
}

/** The indexers and hooks that the store calls on a write. `hooks` includes the `indexers`. */
export interface IndexerRegistry {
  readonly indexers: readonly Indexer[];
  readonly hooks: readonly StoreHooks[];
}

/** Index maintenance that runs outside write transactions, such as merging search segments. */
export interface BackgroundTask {
  /** Called after each commit. Must not block. */
  start(): void;
  /** Resolves when no work is running. */
  waitUntilIdle(): Promise<void>;
  /** Starts a series of large writes. Disposing the result waits for the deferred index maintenance. */
  beginBulkWrites(): AsyncDisposable;
  close(): Promise<void>;
}

/** Creates a comparison of every column of `table`, which must have a `page_id` column. */
export function createTableComparison(area: ProblemCategory, description: string, table: string): IndexComparison {
  return { area, description, rows: `page_id AS subject, * FROM $.${table}`, isByPageId: true };
}
