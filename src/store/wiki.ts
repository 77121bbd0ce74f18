import { tryStat, WikiError } from "../core/mod.ts";
import { getLastSeq } from "./changes.ts";
import type { Database } from "./database.ts";
import { getFileId, prepareDatabaseFile } from "./database_file.ts";
import type { BackgroundTask, IndexerRegistry } from "./indexer.ts";
import { readLanguages } from "./meta.ts";
import { RevisionMirror } from "./mirror.ts";
import type { AnalysisRequest, PageAnalysis, PageInput } from "./page_analysis.ts";
import { openDatabase } from "./schema.ts";
import type { Transaction, WriterContext } from "./transaction.ts";

export interface WikiStoragePaths {
  database: string;
  revisions: string;
}

/** The dependencies that the features inject into the store. Only operations/open_wiki.ts defines an instance. */
export interface WikiFeatures {
  /** The index format version. Indexes that were built with another version are rebuilt. */
  indexVersion: number;
  /** Awaited before the first write, so that a process that only reads loads no indexer. */
  loadRegistry(): Promise<IndexerRegistry>;
  /** Runs `analyzePages` with the same indexers on another thread. */
  analyzeOnWorker(request: AnalysisRequest): Promise<PageAnalysis[]>;
  createBackgroundTask(db: Database): BackgroundTask;
}

/** Runs a transaction body and commits it. */
export type CommitFunction = <Result>(body: (tx: Transaction) => Result) => Promise<Result>;

/** The authoritative copy of a wiki's content, if that is not its store: a checkout's files, or a read-only store. */
export interface WikiSource {
  /** The directory of the files, if the source is a checkout. */
  readonly directory?: string;
  readonly isReadOnly?: boolean;
  /** Makes the store reflect every change of the source that preceded this call. Await it before reading. */
  refresh(): Promise<void>;
  /** Applies `body` to both the source and the store, or to neither. */
  runWrite<Result>(commit: CommitFunction, body: (tx: Transaction) => Result): Promise<Result>;
  /** Called after the store is closed. */
  close(): void;
}

type WriteModules = IndexerRegistry & Pick<Transaction, "text">;

/** An open data directory. Any number of processes may open the same one. */
export class Wiki {
  /** Set when shutdown starts. Streams and background tasks check it and stop. */
  isClosing = false;
  source?: WikiSource;
  readonly backgroundTask: BackgroundTask;
  #writeModules?: Promise<WriteModules>;

  private constructor(
    readonly db: Database,
    readonly mirror: RevisionMirror,
    private readonly features: WikiFeatures,
    private readonly now: () => Date,
  ) {
    this.backgroundTask = features.createBackgroundTask(db);
  }

  static async open(
    { database, revisions }: WikiStoragePaths,
    features: WikiFeatures,
    now: () => Date = () => new Date(),
  ): Promise<Wiki> {
    try {
      prepareDatabaseFile(database);
      const db = await openDatabase(database);
      await db.monitorFiles({ isMainThread: true });
      const wiki = new Wiki(db, new RevisionMirror(db, revisions), features, now);
      await wiki.mirror.queueAllIfMissing();
      await wiki.mirror.processQueue();
      return wiki;
    } catch (error) {
      throw new WikiError("storage", `cannot open ${database}: ${(error as Error).message}`);
    }
  }

  /**
   * Opens a worker's connection to a wiki that the main thread has open. `fileId` is that of the main thread's
   * database.
   */
  static async openOnWorker(
    { database, revisions }: WikiStoragePaths,
    features: WikiFeatures,
    fileId: string | undefined,
  ): Promise<Wiki> {
    if (getFileId(tryStat(database)) !== fileId) {
      throw new WikiError("storage", `${database} was removed or replaced while this process had it open`);
    }
    const db = await openDatabase(database);
    await db.monitorFiles({ isMainThread: false });
    return new Wiki(db, new RevisionMirror(db, revisions), features, () => new Date());
  }

  get languages(): string[] {
    return readLanguages(this.db);
  }

  get indexVersion(): number {
    return this.features.indexVersion;
  }

  /** Imports the indexers and the text functions. The promise is shared, so concurrent writes stay in call order. */
  loadWriteModules(): Promise<WriteModules> {
    return this.#writeModules ??= Promise.all([this.features.loadRegistry(), import("./text_functions.ts")])
      .then(([registry, { TEXT_FUNCTIONS }]) => ({ ...registry, text: TEXT_FUNCTIONS }));
  }

  /** Analyzes `inputs` outside any transaction. Pass each result to `writePage` as `PageWriteInput.analysis`. */
  async analyzePages(inputs: PageInput[], { onWorker = false } = {}): Promise<PageAnalysis[]> {
    const { languages } = this;
    if (onWorker) return await this.features.analyzeOnWorker({ inputs, languages });
    const { indexers, text } = await this.loadWriteModules();
    return inputs.map((input) => text.analyzePage(indexers, input, languages));
  }

  /** Runs `body` exactly once in a write transaction on behalf of `writer`, and updates the source and the mirror. */
  write<Result>(writer: WriterContext, body: (tx: Transaction) => Result): Promise<Result> {
    const commit: CommitFunction = (body) => this.#commit(writer, body);
    return this.source && !writer.isFromSource ? this.source.runWrite(commit, body) : commit(body);
  }

  async #commit<Result>(writer: WriterContext, body: (tx: Transaction) => Result): Promise<Result> {
    const { db, mirror } = this;
    const { indexers, hooks, text } = await this.loadWriteModules();
    const result = await db.runTransaction(() => {
      const { languages } = this;
      const analyzePage = (input: PageInput) => text.analyzePage(indexers, input, languages);
      const at = this.now().toISOString();
      return body({ ...writer, id: getLastSeq(db) + 1, db, indexers, hooks, text, analyzePage, at });
    });
    this.backgroundTask.start();
    await mirror.processQueue();
    return result;
  }

  /** Optimizes for a series of large writes until the result is disposed. Disposal waits for the background task. */
  beginBulkWrites(): AsyncDisposable {
    const stack = new AsyncDisposableStack();
    stack.use(this.db.beginBulkWrites());
    stack.use(this.backgroundTask.beginBulkWrites());
    return stack;
  }

  async close(): Promise<void> {
    this.isClosing = true;
    await this.db.waitUntilIdle();
    await this.backgroundTask.close();
    this.db.close();
    this.source?.close();
  }
}
