import { join } from "node:path";
import { LIMITS, tryStat, WikiError } from "../core/mod.ts";
import { findRepositoryDirectory, listShallowCommits, readHead, runGit } from "../git/mod.ts";
import { ANALYZER_VERSION } from "../search/analysis/mod.ts";
import { combineConditions, type Database, openLockFile, sql, toSqlList } from "../store/mod.ts";
import type { WorkerClient } from "../workers/mod.ts";
import { appendCommitNodes, COMMIT_GRAPH_SCHEMA, findReachableCommits } from "./commit_graph.ts";
import { type CommitRecord, type Corpus, openCorpusDatabase, type RecallScope } from "./corpus.ts";
import { addDocuments } from "./term_index.ts";

/** A commit that is known only as a parent has just `id` and `sha`. */
const SCHEMA = `
  CREATE TABLE commits (
    id INTEGER PRIMARY KEY, sha TEXT NOT NULL UNIQUE, length INTEGER, has_parents INTEGER, at TEXT, author TEXT,
    message TEXT
  );${COMMIT_GRAPH_SCHEMA}`;

/** Most updates add a few commits, so batches start small. The maximum bounds how far an update exceeds its budget. */
const BATCH_SIZE = { initial: 16, growthFactor: 8, max: 512 };
const LOCK_POLL_INTERVAL_MS = 25;
/** Replacements and grafts belong to one clone and can change, so they must not enter the shared graph. */
const UNMODIFIED_HISTORY_ENV = { GIT_NO_REPLACE_OBJECTS: "1", GIT_GRAFT_FILE: "/dev/null" };

interface LoggedCommit {
  sha: string;
  /** Undefined if a shallow clone hides them. */
  parents?: string[];
  at: string;
  author: string;
  message: string;
}

/** The arguments of `CommitIndex.open` and `indexBatch`, for the worker. */
export interface BatchRequest {
  scope: RecallScope;
  startShas: string[];
  count: number;
}

export interface UpdateOptions {
  /** No further batch starts after this time. Default: no limit. */
  budgetMs?: number;
  signal?: AbortSignal;
}

/** The messages of a repository's commits, in the user's cache directory. Any number of processes may use it at once. */
export class CommitIndex implements Disposable {
  /** The indexed ancestors of HEAD as of the last `update`. See `DocumentSet.lengths`. */
  #lengths: Uint16Array = new Uint16Array();

  private constructor(private readonly db: Database, private readonly scope: RecallScope) {}

  /** Opens or creates the index. A corrupt one is replaced. */
  static async open(scope: RecallScope): Promise<CommitIndex> {
    const name = ["commits", ANALYZER_VERSION, ...scope.languages?.toSorted() ?? []].join("-");
    const file = join(findRepositoryDirectory(scope.userDirectories.cache, scope.root), `${name}.db`);
    const db = await openCorpusDatabase(file, SCHEMA).catch((error) => {
      if (!(error instanceof WikiError) || !/not a database|malformed/.test(error.message)) throw error;
      for (const path of [`${file}-wal`, `${file}-shm`, file].filter(tryStat)) Deno.removeSync(path);
      return openCorpusDatabase(file, SCHEMA);
    });
    return new CommitIndex(db, scope);
  }

  /**
   * Indexes the ancestors of HEAD that are missing, newest first. Resolves to whether none remain. Every batch after
   * the first runs on a worker, so that a server's other requests do not wait for it.
   */
  async update({ budgetMs = Infinity, signal }: UpdateOptions = {}): Promise<boolean> {
    const deadline = performance.now() + budgetMs;
    const head = (await readHead(this.scope.root)).commit;
    if (!head) return true;
    using cleanup = new DisposableStack();
    let worker: WorkerClient<BatchRequest> | undefined;
    for (let batchSize = BATCH_SIZE.initial, isFirstBatch = true;; isFirstBatch = false) {
      const missingShas = this.#walkHistory(head);
      if (!missingShas.length) return true;
      if (signal?.aborted || !isFirstBatch && performance.now() >= deadline) return false;
      // The lock only prevents duplicate work: `#addCommits` skips the commits that another process has added.
      using lock = openLockFile(this.db.file, "update");
      if (lock.tryLockSync(true)) {
        if (batchSize === BATCH_SIZE.initial) await this.indexBatch(missingShas, batchSize);
        else {
          worker ??= cleanup.adopt(
            await createBatchWorker(),
            (client) => client.close(new Error("the update has ended")),
          );
          await worker.run({ scope: this.scope, startShas: missingShas, count: batchSize });
        }
        batchSize = Math.min(batchSize * BATCH_SIZE.growthFactor, BATCH_SIZE.max);
      } else await new Promise((resolve) => setTimeout(resolve, LOCK_POLL_INTERVAL_MS));
    }
  }

  /** Indexes the newest `count` commits among `startShas` and their ancestors, on the calling thread. */
  async indexBatch(startShas: string[], count: number): Promise<void> {
    const commits = await this.#readCommits(startShas, count);
    await this.db.runMaintenanceTransaction(() => this.#addCommits(commits));
  }

  /** Returns the commits that the last `update` found in the checkout's history. */
  getCorpus(): Corpus {
    const { db } = this;
    return {
      db,
      lengths: this.#lengths,
      listDocuments: ({ author, after, before, literal }) =>
        db.all(sql`SELECT id, at FROM commits WHERE ${
          combineConditions(
            author && sql`author = ${author}`,
            after && sql`at >= ${after}`,
            before && sql`at < ${before}`,
            literal && sql`instr(message, ${literal})`,
          )
        }`),
      readDocument: (id) => this.#readRecord(id),
    };
  }

  /** Returns the commits of the checkout's history whose id starts with the hexadecimal `prefix`. */
  findByPrefix(prefix: string): CommitRecord[] {
    return this.db.all<{ id: number }>(sql`SELECT id FROM commits WHERE sha >= ${prefix} AND sha < ${`${prefix}g`}`)
      .filter(({ id }) => this.#lengths[id]).map(({ id }) => this.#readRecord(id));
  }

  [Symbol.dispose](): void {
    this.db.close();
  }

  #readRecord(id: number): CommitRecord {
    const { sha, at, author, message } = this.db.get<LoggedCommit>(sql`SELECT * FROM commits WHERE id = ${id}`)!;
    return { corpus: "commits", sha, at, author, subject: getSubject(message), text: message };
  }

  /** Sets `#lengths` to the indexed ancestors of `head`, and returns the commits at which indexing must continue. */
  #walkHistory(head: string): string[] {
    const { db } = this;
    const findIds = (shas: string[]) =>
      db.all<{ id: number }>(sql`SELECT id FROM commits WHERE sha IN ${toSqlList(shas)}`).map(({ id }) => id);
    return db.runInSnapshot(() => {
      const [headId] = findIds([head]);
      if (!headId) return [head];
      const idBound = db.getValue<number>(sql`SELECT max(id) + 1 FROM commits`)!;
      const shallowIds = new Set(findIds(listShallowCommits(this.scope.root)));
      const { lengths, missingIds } = findReachableCommits(db, headId, shallowIds, idBound);
      this.#lengths = lengths;
      return db.all<{ sha: string }>(sql`SELECT sha FROM commits WHERE id IN ${toSqlList(missingIds)}`)
        .map(({ sha }) => sha);
    });
  }

  /** Reads the newest `count` commits among `startShas` and their ancestors. */
  async #readCommits(startShas: string[], count: number): Promise<LoggedCommit[]> {
    const { root } = this.scope;
    const shallowBefore = listShallowCommits(root);
    const { stdout } = await runGit(
      ["log", "--stdin", "-z", `-${count}`, "--no-show-signature", "--encoding=UTF-8", "--format=%H%n%P%n%at%n%an%n%B"],
      { cwd: root, input: [`${startShas.join("\n")}\n`], env: UNMODIFIED_HISTORY_ENV },
    );
    // Read twice, since a fetch may move the boundary while git runs.
    const shallowShas = new Set([...shallowBefore, ...listShallowCommits(root)]);
    const commits = new TextDecoder().decode(stdout).split("\0").filter(Boolean).map((entry) => {
      const [sha, parents, seconds, author, ...lines] = entry.split("\n");
      return {
        sha,
        parents: parents ? parents.split(" ") : shallowShas.has(sha) ? undefined : [],
        at: (new Date(Number(seconds) * 1000).toJSON() as string | null) ?? new Date(0).toISOString(),
        author,
        message: lines.join("\n").trim().slice(0, LIMITS.recalledMessageChars).toWellFormed(),
      };
    });
    if (commits.length) return commits;
    throw new WikiError("storage", `git log returned nothing for the commit ${startShas[0]}`);
  }

  #addCommits(commits: LoggedCommit[]): void {
    const { db } = this;
    type Row = { id: number; length?: number; has_parents?: number };
    const getOrCreateRow = (sha: string): Row =>
      db.get<Row>(sql`SELECT id, length, has_parents FROM commits WHERE sha = ${sha}`) ??
        { id: db.run(sql`INSERT INTO commits (sha) VALUES (${sha})`) };
    const changed = commits.map((commit) => ({ ...commit, ...getOrCreateRow(commit.sha) }))
      .filter(({ length, has_parents, parents }) => !length || parents && !has_parents);
    const added = changed.filter(({ length }) => !length);
    // The subject is indexed twice, which ranks a match in it above one in the body.
    const documents = added.map(({ id, message }) => ({ id, text: `${getSubject(message)}\n${message}` }));
    addDocuments(db, documents, this.scope.languages ?? []).forEach((length, index) => added[index].length = length);
    const nodes = changed.map(({ id, length, parents, at, author, message }) => {
      db.run(sql`
        UPDATE commits SET length = ${length}, has_parents = ${parents ? 1 : 0}, at = ${at}, author = ${author},
          message = ${message}
        WHERE id = ${id}`);
      return { id, length: length!, parentIds: parents?.map((sha) => getOrCreateRow(sha).id) };
    });
    if (nodes.length) appendCommitNodes(db, nodes);
  }
}

async function createBatchWorker(): Promise<WorkerClient<BatchRequest>> {
  const { WorkerClient } = await import("../workers/mod.ts");
  return new WorkerClient({ entry: new URL("./commit_index_worker.ts", import.meta.url) });
}

/** Returns the first paragraph of `message` on one line, as git's `%s` does, within the limit of a title. */
function getSubject(message: string): string {
  return message.split(/\n\s*\n/, 1)[0].replace(/\s*\n\s*/g, " ").trim().slice(0, LIMITS.titleChars).toWellFormed();
}
