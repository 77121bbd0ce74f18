import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { computeSha256, toWikiError } from "../../core/mod.ts";
import { AccessScope, queryChanges, type ScopedDatabase, tryAcquireLease, type Wiki } from "../../store/mod.ts";
import { runSyncTransaction } from "../apply_changes.ts";
import { SyncReport } from "../report.ts";
import {
  listPendingPushes,
  openReplica,
  readGitStatus,
  readReplicaProgress,
  type Replica,
  type SkippedFile,
  type StoredGitStatus,
  writeGitStatus,
} from "../state/replicas.ts";
import { BareClone } from "./clone.ts";
import { pullChanges } from "./pull.ts";
import { pushChanges } from "./push.ts";
import { type GitSyncContext, skipPurgedFiles } from "./read_changes.ts";
import type { GitRemote } from "./remote.ts";

/** The interval for polling the database for changes by any process. */
const POLL_INTERVAL_MS = 250;
const MIN_RETRY_DELAY_MS = 500;
const MAX_RETRY_DELAY_MS = 30_000;
/** The maximum number of pushes in one pass while concurrent writers advance the branch. */
const MAX_PUSH_ATTEMPTS = 5;
/** The timeout of a save or a read that waits for the remote. The sync then continues in the background. */
const WAIT_TIMEOUT_MS = 5000;
/** The timeout of the final push at shutdown. Remaining changes are pushed at the next start. */
const SHUTDOWN_TIMEOUT_MS = 1200;
const MAX_RECORDED_SKIPS = 20;
const FAILURES_PER_CLONE_CHECK = 5;

export interface GitReplicaOptions {
  section: string;
  remote: GitRemote;
  readOnly: boolean;
  /** With 0, every `pullIfStale` call pulls, and the background pull runs every 30 s. */
  pullIntervalMs: number;
  committer: string;
  /** The parent directory of the bare clones. */
  directory: string;
  log(message: string): void;
  createRunId(): string;
}

export interface GitCommitResult {
  committed: boolean;
  commit_sha: string | null;
  pushed: boolean;
}

/**
 * Synchronizes a section with a git remote in the background. A lease serializes processes that share a data directory.
 */
export class GitReplica implements AsyncDisposable {
  readonly #abortController = new AbortController();
  readonly #clone: BareClone;
  readonly #view: ScopedDatabase;
  readonly #loopPromise: Promise<void>;
  #wakeLoop = () => {};
  #isStopping = false;
  /** A pull that started before this time is stale. */
  #pullAfter = Date.now();
  #retryAt = 0;
  #failureCount = 0;
  /** After one wait for the remote times out, callers do not wait again until this time or a successful attempt. */
  #circuitOpenUntil = 0;
  #attemptCounts = { started: 0, ended: 0 };

  private constructor(
    private readonly wiki: Wiki,
    private readonly replica: Replica,
    readonly options: GitReplicaOptions,
  ) {
    const name = computeSha256(JSON.stringify([replica.id, options.remote.url])).slice(0, 16);
    this.#clone = new BareClone(join(options.directory, `${name}.git`), options.remote, this.#abortController.signal);
    this.#view = { db: wiki.db, scope: AccessScope.ALL };
    this.#loopPromise = this.#runLoop();
  }

  static async start(wiki: Wiki, options: GitReplicaOptions): Promise<GitReplica> {
    return new GitReplica(wiki, await openReplica(wiki.db, "git", options.section), options);
  }

  /** Pushes the section's changes, and returns their commit and push status after at most `WAIT_TIMEOUT_MS`. */
  async pushPendingChanges(): Promise<GitCommitResult> {
    const { wiki: { db }, replica } = this;
    const [lastChange] = queryChanges(this.#view, { prefix: replica.prefix }, 1, true);
    if (!lastChange || this.options.readOnly) return { committed: false, commit_sha: null, pushed: false };
    const isSent = () => readReplicaProgress(db, replica).sent_seq >= lastChange.seq;
    await this.#waitForSync(isSent);
    const isSkipped = readGitStatus(db, replica)?.skipped.some(({ seq }) => seq === lastChange.seq);
    const pendingPush = listPendingPushes(db, replica).find(({ seq }) => seq >= lastChange.seq);
    const commit = isSkipped ? undefined : isSent() ? readReplicaProgress(db, replica).head : pendingPush?.sha;
    return { committed: !!commit, commit_sha: commit ?? null, pushed: !!commit && isSent() };
  }

  /**
   * Pulls if the last pull is older than `pullIntervalMs` and the last attempt succeeded. Waits at most
   * `WAIT_TIMEOUT_MS`.
   */
  async pullIfStale(): Promise<void> {
    const minPullTime = this.#pullAfter = Math.max(this.#pullAfter, Date.now() - this.options.pullIntervalMs);
    if (!this.#failureCount) await this.#waitForSync(() => this.#getLastPullTime() >= minPullTime);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#isStopping = true;
    this.#wakeLoop();
    const timer = setTimeout(() => this.#abortController.abort(), this.#hasChanges() ? SHUTDOWN_TIMEOUT_MS : 0);
    await this.#loopPromise;
    clearTimeout(timer);
  }

  /** Waits until `isDone` returns true, an attempt that started after this call ends, or `WAIT_TIMEOUT_MS` elapses. */
  async #waitForSync(isDone: () => boolean): Promise<void> {
    const [deadline, attempt] = [Date.now() + WAIT_TIMEOUT_MS, this.#attemptCounts.started + 1];
    while (
      !isDone() && this.#attemptCounts.ended < attempt && Date.now() > this.#circuitOpenUntil && !this.#isStopping
    ) {
      if (Date.now() > deadline) this.#circuitOpenUntil = Date.now() + MAX_RETRY_DELAY_MS;
      this.#retryAt = 0;
      this.#wakeLoop();
      await sleep(10);
    }
  }

  async #runLoop(): Promise<void> {
    while (!this.#isStopping) {
      if (Date.now() >= this.#retryAt) await this.#attemptSync();
      if (this.#isStopping) break;
      const { promise, resolve } = Promise.withResolvers<void>();
      const timer = setTimeout(this.#wakeLoop = resolve, POLL_INTERVAL_MS);
      await promise;
      clearTimeout(timer);
    }
    if (!this.#abortController.signal.aborted && this.#hasChanges()) await this.#attemptSync();
  }

  async #attemptSync(): Promise<void> {
    const { wiki, replica, options } = this;
    try {
      if (!this.#isPullDue() && !this.#hasChanges() && !this.#failureCount) return;
      await using lease = await tryAcquireLease(wiki.db, `sync ${replica.id}`);
      if (!lease) return;
      this.#attemptCounts.started++;
      const writer = {
        author: "",
        via: "git",
        run: options.createRunId(),
        scope: AccessScope.ALL,
        mayChangeSources: true,
      };
      const { readOnly, committer } = options;
      // Shutdown aborts the pass at its next transaction.
      const assertHeld = () => {
        this.#abortController.signal.throwIfAborted();
        lease.assertHeld();
      };
      const [report, clone, syncedNames] = [new SyncReport(), this.#clone, new Set<string>()];
      const context = { wiki, replica, writer, report, clone, readOnly, committer, syncedNames, assertHeld };
      const statusUpdate: Partial<StoredGitStatus> = {};
      const error = await this.#pushAndPull(context, statusUpdate).catch(async (thrown) => {
        // Throttles the corruption check during repeated failures, since it reads the entire clone.
        if (this.#failureCount % FAILURES_PER_CLONE_CHECK || !await clone.discardIfCorrupt()) throw thrown;
        await this.#pushAndPull(context, statusUpdate);
      }).then(() => undefined, (thrown) => thrown);
      // An error caused by shutdown is not recorded as a failure of the remote.
      const isStopped = error && this.#abortController.signal.aborted;
      await this.#saveStatus(
        { ...context, assertHeld: lease.assertHeld },
        isStopped ? statusUpdate : { ...statusUpdate, error: error && toWikiError(error).message },
      );
      this.#failureCount = error ? this.#failureCount + 1 : 0;
      if (!error) this.#circuitOpenUntil = 0;
    } catch (error) {
      if (!this.#failureCount++) options.log(toWikiError(error).message);
    } finally {
      this.#attemptCounts.ended = this.#attemptCounts.started;
    }
    const retryDelayMs = Math.min(MIN_RETRY_DELAY_MS * 2 ** (this.#failureCount - 1), MAX_RETRY_DELAY_MS) *
      (0.5 + Math.random() / 2);
    this.#retryAt = this.#failureCount ? Date.now() + retryDelayMs : 0;
  }

  /**
   * Pushes before pulling where possible, which saves a round trip and creates the commits even if the remote is
   * unavailable.
   */
  async #pushAndPull(context: GitSyncContext, statusUpdate: Partial<StoredGitStatus>): Promise<void> {
    const { db } = this.wiki;
    const runPull = async () => {
      const startedAt = new Date().toISOString();
      await pullChanges(context);
      statusUpdate.pulled_at = startedAt;
    };
    context.clone.removeStaleLocks();
    if (!context.clone.isReady || context.readOnly) await runPull();
    for (let attempt = 1; !context.readOnly; attempt++) {
      const { head } = readReplicaProgress(db, this.replica);
      try {
        if (await pushChanges(context)) statusUpdate.pushed_at = new Date().toISOString();
        break;
      } catch (error) {
        if (attempt === 1 && await context.clone.switchObjectFormat(error)) continue;
        await runPull();
        if (attempt === MAX_PUSH_ATTEMPTS || readReplicaProgress(db, this.replica).head === head) throw error;
      }
    }
    if (!statusUpdate.pulled_at && (this.#isPullDue() || this.#failureCount)) await runPull();
    await skipPurgedFiles(context);
  }

  async #saveStatus(context: GitSyncContext, statusUpdate: Partial<StoredGitStatus>): Promise<void> {
    const { section, remote, readOnly, pullIntervalMs, log } = this.options;
    const { warnings } = context.report;
    const isCurrent = ({ name }: SkippedFile) => !context.syncedNames.has(name);
    const failed = context.report.failed.filter(isCurrent);
    const previousStatus = readGitStatus(this.wiki.db, this.replica);
    const skipped = [
      ...new Map([...previousStatus?.skipped.filter(isCurrent) ?? [], ...failed].map((skip) => [skip.name, skip]))
        .values(),
    ];
    const status = {
      ...previousStatus,
      ...statusUpdate,
      section,
      url: remote.url,
      read_only: readOnly,
      skipped: skipped.slice(-MAX_RECORDED_SKIPS),
      expires: Date.now() + 2 * (pullIntervalMs + MAX_RETRY_DELAY_MS),
    };
    await runSyncTransaction(context, ({ db }) => writeGitStatus(db, this.replica, status));
    if (status.error && !this.#failureCount) log(`${status.error}; retrying`);
    if (!status.error && this.#failureCount) log("sync has recovered");
    for (const { name, reason } of failed) {
      if (!previousStatus?.skipped.some((skip) => skip.name === name)) log(`${name}: ${reason}`);
    }
    for (const { path, message } of warnings) log(`${path}: ${message}`);
  }

  #getLastPullTime(): number {
    return Date.parse(readGitStatus(this.wiki.db, this.replica)?.pulled_at ?? "") || 0;
  }

  #isPullDue(): boolean {
    return this.#getLastPullTime() <
      Math.max(this.#pullAfter, Date.now() - (this.options.pullIntervalMs || MAX_RETRY_DELAY_MS));
  }

  #hasChanges(): boolean {
    const since = readReplicaProgress(this.wiki.db, this.replica).sent_seq;
    return !this.options.readOnly && queryChanges(this.#view, { prefix: this.replica.prefix, since }, 1).length > 0;
  }
}
