import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { logMessage, quoteValue, tryStat, WikiError } from "../core/mod.ts";
import { isTrackedByGit, readHead, resolveGitDirectory } from "../git/mod.ts";
import {
  AccessScope,
  type CommitFunction,
  getLastSeq,
  openLockFile,
  retryWhileBusy,
  type Transaction,
  type Wiki,
  type WikiSource,
} from "../store/mod.ts";
import type { MountSync } from "../sync/mount/mod.ts";
import {
  compareWithMountedFiles,
  listUnservedFiles,
  markMountMatched,
  readMountState,
  saveMountedFile,
  saveUnservedFiles,
  type SnapshotDifference,
} from "../sync/state/mod.ts";
import { ChangeWatcher } from "./change_watcher.ts";
import { type DirectorySnapshot, JOURNAL_PREFIX, takeDirectorySnapshot } from "./directory_snapshot.ts";
import { PAGES_DIRECTORY } from "./location.ts";

/** The file in a store's directory that contains the path of its checkout. */
export const CHECKOUT_PATH_FILE = "checkout";
/** The sections that belong to the user, and are neither read from nor written to a repository. */
const EXCLUDED_SECTIONS = ["personal"];
/** The interval for polling a running git command. An editor also recreates a file that it removed within this time. */
const RECHECK_DELAY_MS = 50;
/** The maximum age of git's index lock for which a read waits, so that it sees no partial checkout. */
const MAX_INDEX_LOCK_AGE_MS = 2000;

export interface CheckoutMountOptions {
  /** Returns the author of the edits that are made directly in the files. */
  getAuthor(): string;
  /** Reads the files only once, for a process that performs one command. Default: false. */
  isOneShot?: boolean;
  /** The directory of the repository's `StoreTemplates`. Without one, a new store is built from the files. */
  templatesDirectory?: string;
}

/** Makes the files in `PAGES_DIRECTORY` of the working tree at `checkoutRoot` authoritative for `wiki`. */
export function mountCheckout(wiki: Wiki, checkoutRoot: string, options: CheckoutMountOptions): void {
  wiki.source = new CheckoutMount(wiki, checkoutRoot, options);
}

/** Keeps a store equal to a checkout's files. It loads the sync engine only if a file has changed or must be written. */
class CheckoutMount implements WikiSource {
  readonly directory: string;
  readonly #watcher?: ChangeWatcher;
  readonly #queue = pLimit(1);
  #mountSync?: MountSync;
  #hasRefreshed = false;

  constructor(
    private readonly wiki: Wiki,
    private readonly checkoutRoot: string,
    private readonly options: CheckoutMountOptions,
  ) {
    this.directory = join(checkoutRoot, PAGES_DIRECTORY);
    if (!options.isOneShot) this.#watcher = new ChangeWatcher(this.directory);
  }

  refresh(): Promise<void> {
    return this.#queue(async () => {
      if (this.options.isOneShot && this.#hasRefreshed || this.#isCurrent()) return;
      using _lock = await this.#acquireLock();
      await this.#updateStore();
    }).then(() => void (this.#hasRefreshed = true));
  }

  runWrite<Result>(commit: CommitFunction, body: (tx: Transaction) => Result): Promise<Result> {
    return this.#queue(async () => {
      using _lock = await this.#acquireLock();
      if (!this.#isCurrent()) await this.#updateStore();
      return await this.#writeFiles(commit, body);
    });
  }

  close(): void {
    this.#watcher?.close();
  }

  #isCurrent(): boolean {
    const { db } = this.wiki;
    if (this.#watcher?.isUnchanged()) return readMountState(db) === "matched";
    this.#assertCheckoutExists();
    const snapshot = this.#takeSnapshot();
    const isCurrent = db.runInSnapshot(() =>
      readMountState(db) === "matched" && !listChangedNames(compareWithMountedFiles(db, snapshot.stamps)).length
    );
    if (!isCurrent) this.#watcher?.invalidate();
    return isCurrent;
  }

  /** Updates the store from the files. The caller holds the lock. */
  async #updateStore(): Promise<void> {
    const { wiki, wiki: { db }, checkoutRoot, options: { templatesDirectory } } = this;
    if (readMountState(db) !== "new") return await this.#pullChanges();
    Deno.writeTextFileSync(join(dirname(db.file), CHECKOUT_PATH_FILE), checkoutRoot);
    const head = templatesDirectory && !getLastSeq(db) && await this.#readHeadCommit();
    if (!head) return await this.#pullChanges();
    const { StoreTemplates } = await import("./store_templates.ts");
    const templates = new StoreTemplates(wiki, templatesDirectory, checkoutRoot, head);
    await templates.loadTemplate();
    await this.#pullChanges();
    await templates.saveTemplate();
  }

  async #pullChanges(): Promise<void> {
    using onFailure = new DisposableStack();
    onFailure.defer(() => this.#watcher?.invalidate());
    const { db } = this.wiki;
    const mountSync = await this.#openMountSync();
    const { snapshot, difference } = await this.#takeStableSnapshot(mountSync);
    const changedNames = listChangedNames(difference);
    const stamps = new Map(changedNames.map((name) => [name, snapshot.stamps.get(name)]));
    const saveStamps = () => stamps.forEach((stamp, name) => saveMountedFile(db, name, stamp));
    const state = readMountState(db);
    if (
      state === "matched" && changedNames.length === difference.modified.length && mountSync.matchesStore(changedNames)
    ) {
      // The stamps only avoid rereading the files, so a full disk or a held lock must not fail the read.
      if (stamps.size) {
        await db.runMaintenanceTransaction(saveStamps).catch((error) => logMessage("debug", error.message));
      }
      return void onFailure.move();
    }

    const run = crypto.randomUUID().slice(-12);
    const writer = { author: this.options.getAuthor(), run, via: "sync", scope: AccessScope.ALL, isFromSource: true };
    const hasUnsentContent = state === "new" && getLastSeq(db) > 0 && !this.wiki.source?.isReadOnly;
    if (state === "diverged") await mountSync.discardUnsentChanges(writer);
    const { ChangeAttributor } = await import("./change_attribution.ts");
    const attributor = new ChangeAttributor(this.checkoutRoot, mountSync, difference);
    const { readNames, missingNames, unservedFiles } = await mountSync.pullChanges(writer, {
      changedNames: state === "matched" ? changedNames : undefined,
      skipReasons: new Map(listUnservedFiles(db).map(({ name, reason }) => [name, reason])),
      attributeChange: (change) => attributor.attributeChange(change),
    });
    // A file that appeared or disappeared after the snapshot has no valid stamp.
    for (const name of readNames) if (!snapshot.stamps.has(name)) stamps.set(name, null);
    for (const name of missingNames) if (snapshot.stamps.has(name)) stamps.set(name, null);
    const saveState = () => {
      saveStamps();
      saveUnservedFiles(db, unservedFiles);
    };
    if (hasUnsentContent) await this.#writeFiles((body) => this.wiki.write(writer, body), saveState, true);
    else {
      await db.runTransaction(() => {
        saveState();
        mountSync.markChangesSent();
        markMountMatched(db);
      });
    }
    onFailure.move();
  }

  /** Takes a snapshot after recovering the journal and waiting for a running git command or editor. */
  async #takeStableSnapshot(
    mountSync: MountSync,
  ): Promise<{ snapshot: DirectorySnapshot; difference: SnapshotDifference }> {
    const compareFiles = () => {
      this.#assertCheckoutExists();
      const snapshot = this.#takeSnapshot();
      return { snapshot, difference: compareWithMountedFiles(this.wiki.db, snapshot.stamps) };
    };
    const result = compareFiles();
    const { added, removed } = result.difference;
    const hasJournalEntry = added.some((name) => name.startsWith(JOURNAL_PREFIX));
    const isJournalTrusted = hasJournalEntry && !await this.#isJournalTracked();
    const needsRecovery = isJournalTrusted || mountSync.hasInterruptedWrite;
    if (needsRecovery) await mountSync.recoverWrite(await this.#readHeadCommit(), isJournalTrusted);
    if (!needsRecovery && !removed.length && !this.#isGitRunning()) return result;
    do await sleep(RECHECK_DELAY_MS); while (this.#isGitRunning());
    return compareFiles();
  }

  async #writeFiles<Result>(
    commit: CommitFunction,
    body: (tx: Transaction) => Result,
    isInitial = false,
  ): Promise<Result> {
    const { db } = this.wiki;
    const mountSync = await this.#openMountSync();
    /** Whether each edited file exists after the write. */
    const existenceByName = new Map<string, boolean>();
    const result = await mountSync.runWrite(commit, body, {
      head: await this.#readHeadCommit(),
      isInitial,
      onWritten(edits) {
        for (const { before, after } of edits) {
          if (before) existenceByName.set(before.name, false);
          if (after) existenceByName.set(after.name, true);
        }
        existenceByName.forEach((exists, name) => saveMountedFile(db, name, exists ? null : undefined));
        markMountMatched(db);
      },
    });
    this.#dismissOwnEvents(mountSync, existenceByName);
    return result;
  }

  /**
   * Saves the next operation a scan of the tree, if a write's files are the only ones that have changed, and they still
   * match the store. It does not throw, since the write has committed.
   */
  #dismissOwnEvents(mountSync: MountSync, existenceByName: ReadonlyMap<string, boolean>): void {
    try {
      if (!this.#watcher?.isUnchanged((name) => existenceByName.has(name) || name.startsWith(JOURNAL_PREFIX))) return;
      const isAsWritten = ([name, exists]: [string, boolean]) =>
        exists ? mountSync.matchesStore([name]) : !mountSync.directory.files.lstat(name);
      if (existenceByName.entries().every(isAsWritten)) return;
    } catch (error) {
      logMessage("debug", `cannot verify the written files: ${(error as Error).message}`);
    }
    this.#watcher?.invalidate();
  }

  /** Resolves to undefined if there is no commit or git fails, since files can be read and written without it. */
  #readHeadCommit(): Promise<string | undefined> {
    return readHead(this.checkoutRoot).then(({ commit }) => commit, () => undefined);
  }

  #takeSnapshot(): DirectorySnapshot {
    return this.#watcher?.takeSnapshot() ?? takeDirectorySnapshot(this.directory);
  }

  async #openMountSync(): Promise<MountSync> {
    const { MountSync } = await import("../sync/mount/mod.ts");
    return this.#mountSync ??= await MountSync.open(this.wiki, this.directory, { excludedSections: EXCLUDED_SECTIONS });
  }

  /** Excludes other processes, which could otherwise apply a file's older version after a write. */
  async #acquireLock(): Promise<Disposable> {
    using cleanup = new DisposableStack();
    const lockFile = cleanup.use(openLockFile(this.wiki.db.file, "mount"));
    await retryWhileBusy(() => {
      if (!lockFile.tryLockSync(true)) throw new WikiError("busy", `another process is reading ${PAGES_DIRECTORY}`);
    });
    return cleanup.move();
  }

  /** Throws `not_found` if the checkout was removed. Its store then retains the pages that were current. */
  #assertCheckoutExists(): void {
    if (resolveGitDirectory(this.checkoutRoot)) return;
    throw new WikiError("not_found", `the checkout ${quoteValue(this.checkoutRoot)} was removed`);
  }

  #isGitRunning(): boolean {
    const lockedAt = tryStat(join(resolveGitDirectory(this.checkoutRoot) ?? "", "index.lock"))?.mtime;
    return !!lockedAt && Math.abs(Date.now() - Number(lockedAt)) < MAX_INDEX_LOCK_AGE_MS;
  }

  /** Whether the journal came from a commit, in which case its entries are forged. */
  async #isJournalTracked(): Promise<boolean> {
    return await isTrackedByGit(this.checkoutRoot, `${PAGES_DIRECTORY}/${JOURNAL_PREFIX}`).catch(() => true);
  }
}

function listChangedNames({ added, modified, removed }: SnapshotDifference): string[] {
  return [...added, ...modified, ...removed];
}
