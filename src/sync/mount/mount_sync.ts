import { mkdirSync } from "node:fs";
import { basename } from "node:path";
import { computeSha256, quoteValue, WikiError } from "../../core/mod.ts";
import {
  AccessScope,
  type CommitFunction,
  getLastSeq,
  type PageNormalizer,
  type Transaction,
  type Wiki,
  type WriterContext,
} from "../../store/mod.ts";
import { applyIncomingChanges, runSyncTransaction, type SyncContext } from "../apply_changes.ts";
import { DirectorySync, saveFileIds } from "../directory/directory_sync.ts";
import { DisplacedFileMonitor } from "../directory/displaced_files.ts";
import { FileJournal } from "../directory/file_journal.ts";
import { EXCLUDED_SECTION_SKIP, type MountOptions } from "../directory/sync_directory.ts";
import { saveAppliedEdit } from "../directory/write_changes.ts";
import type { IncomingChange } from "../incoming_changes.ts";
import { listNetOutgoingEdits, type OutgoingEdit } from "../outgoing_edits.ts";
import { isSkipReason, SYMLINK_SKIP, toSkipReason } from "../path_mapping.ts";
import { SyncReport } from "../report.ts";
import { findMergeBase } from "../state/bases.ts";
import { attachMountReplica } from "../state/mounted_files.ts";
import { openReplica, type Replica, type SkippedFile, updateReplicaProgress } from "../state/replicas.ts";
import { toFileKey } from "../state/stored_entries.ts";
import { type FileEdit, MountedDirectory } from "./mounted_directory.ts";
import { normalizePage, normalizeStoredPage } from "./normalize_page.ts";
import { applyUndoLog, deleteUndoLog, hasUndoLog, revertFileEdit, writeUndoLog } from "./undo_log.ts";

export interface PullOptions {
  /** The files on disk that were added, modified or removed. Undefined to compare every file. */
  changedNames?: readonly string[];
  /** The reasons for which an earlier pull skipped files. An unchanged file is not read again. */
  skipReasons: ReadonlyMap<string, string>;
  /** Returns the changes to apply for `change`, with their attribution. */
  attributeChange(change: IncomingChange): Promise<IncomingChange[]>;
}

export interface PullResult {
  /** The files that should be pages or attachments, and were skipped. */
  unservedFiles: SkippedFile[];
  /** The files on disk that were read or found missing. They may have changed since the caller listed them. */
  readNames: string[];
  missingNames: string[];
}

export interface WriteOptions {
  /** The commit that is checked out. */
  head: string | undefined;
  /** Exports content that predates the mount, and omits what cannot have a file. */
  isInitial: boolean;
  /** Called in the transaction, after the files were written. */
  onWritten(edits: FileEdit[]): void;
}

interface JournalSession extends AsyncDisposable {
  journal: FileJournal;
  emptyJournal(isIncluded: (id: string) => boolean): Promise<void>;
}

/**
 * Directory sync for a directory whose files are authoritative. Each write updates its files before it commits, so the
 * store never has a change that the directory lacks, and a pull never merges. The caller serializes all calls.
 */
export class MountSync {
  readonly #directorySync: DirectorySync;

  private constructor(readonly wiki: Wiki, readonly directory: MountedDirectory, readonly replica: Replica) {
    this.#directorySync = new DirectorySync(wiki, directory);
  }

  static async open(wiki: Wiki, root: string, options: MountOptions): Promise<MountSync> {
    await attachMountReplica(wiki.db, root);
    const replica = { ...await openReplica(wiki.db, "sync", "", root), isAuthoritative: true };
    return new MountSync(wiki, new MountedDirectory(wiki, root, options), replica);
  }

  /** Makes the store equal to the directory, which it does not modify. An unreadable file has no page. */
  async pullChanges(writer: WriterContext, options: PullOptions): Promise<PullResult> {
    const { wiki: { db }, directory, replica } = this;
    const { changedNames, skipReasons, attributeChange } = options;
    const context = this.#createContext(writer);
    directory.readNames.clear();
    const changedRefs = changedNames?.map((name) => directory.mapDiskName(name));
    const changedKeys = changedRefs && new Set(changedRefs.flatMap((ref) => isSkipReason(ref) ? [] : toFileKey(ref)));
    const { files, changes } = await this.#directorySync.scanMount(
      context,
      (key) => changedKeys?.has(key) ?? true,
      skipReasons,
    );
    const missingNames: string[] = [];
    async function* attributeChanges(changes: Iterable<IncomingChange>): AsyncGenerator<IncomingChange> {
      for (const change of changes) {
        if (!change.content) missingNames.push(change.name);
        yield* await attributeChange(change);
      }
    }
    await applyIncomingChanges(context, attributeChanges(changes), { comment: "" });
    const { failed, skipped } = context.report;
    const unservedFiles = [
      ...failed,
      ...skipped.filter(({ name, reason }) => reason === SYMLINK_SKIP.reason || /\.md$/i.test(name)),
    ];
    // A file that failed after the scan, as for invalid text, must not leave its previous version current.
    const skippedNames = new Set([...failed, ...skipped].map(({ name }) => name));
    const deletions = files.filter(({ name, pathRef }) =>
      skippedNames.has(name) && findMergeBase(db, replica.id, pathRef)
    )
      .map(({ name, pathRef }) => ({ name, pathRef }));
    if (deletions.length) await applyIncomingChanges(context, deletions, { comment: "its file cannot be read" });
    await saveFileIds(context, files);
    return { unservedFiles, readNames: [...directory.readNames], missingNames };
  }

  /** Whether each of the existing files `names` has the content that the store has, as after a write. */
  matchesStore(names: readonly string[]): boolean {
    const { wiki: { db }, directory, replica } = this;
    return names.every((name) => {
      const pathRef = directory.mapDiskName(name);
      if (isSkipReason(pathRef)) return false;
      const base = findMergeBase(db, replica.id, pathRef);
      if (!base || pathRef.kind !== "log" && (base.name !== name || base.file_id !== directory.getFileId(name))) {
        return false;
      }
      return this.#readHash(base.name) === base.sha256;
    });
  }

  /**
   * Treats the store's unsent changes as sent, so that the next pull reverts them to the files. They exist if a process
   * wrote to the store without mounting the directory.
   */
  async discardUnsentChanges(writer: WriterContext): Promise<void> {
    const context = this.#createContext(writer);
    await runSyncTransaction(context, ({ db }) => {
      const { edits, seq } = listNetOutgoingEdits(context);
      for (const edit of edits.filter((edit) => !this.#isExcluded(edit))) saveAppliedEdit(db, this.replica, edit, seq);
    });
  }

  /** Records that the directory has every change. Call it in a transaction. */
  markChangesSent(): void {
    updateReplicaProgress(this.wiki.db, this.replica, { sent_seq: getLastSeq(this.wiki.db) });
  }

  /** Whether a process was killed during a write of several files. */
  get hasInterruptedWrite(): boolean {
    return hasUndoLog(this.wiki.db);
  }

  /**
   * Completes the replacement that a killed process began, and reverts its write if that had several files.
   * @param head The commit that is checked out.
   * @param isJournalTrusted If false, the journal's entries may be forged, and are ignored.
   */
  async recoverWrite(head: string | undefined, isJournalTrusted: boolean): Promise<void> {
    await using session = await this.#openJournal();
    if (isJournalTrusted) await session.emptyJournal(() => true);
    if (this.hasInterruptedWrite) applyUndoLog(this.wiki.db, head, session.journal);
  }

  /** Runs `body` and writes its changes to the directory, in one transaction. If either fails, both are rolled back. */
  async runWrite<Result>(
    commit: CommitFunction,
    body: (tx: Transaction) => Result,
    { head, isInitial, onWritten }: WriteOptions,
  ): Promise<Result> {
    const { wiki: { db }, directory, replica } = this;
    this.#runFileAction("", () => directory.files.lstat("") || mkdirSync(directory.root));
    await using session = await this.#openJournal();
    const { journal } = session;
    const appliedEdits: FileEdit[] = [];
    try {
      return await commit((tx) => {
        const normalizer: PageNormalizer = { normalizePage };
        const result = body({ ...tx, ...normalizer });
        const edits = this.#listEdits({ ...tx, scope: AccessScope.ALL }, isInitial);
        const fileEdits = edits.flatMap((edit) => this.#planFileEdits(edit, tx.at));
        if (fileEdits.length > 1 && !isInitial) writeUndoLog(db, head, fileEdits);
        for (const fileEdit of fileEdits) {
          const { before, after } = fileEdit;
          this.#runFileAction(
            (after ?? before)!.name,
            () =>
              before
                ? journal.replaceFile(before.name, computeSha256(before.bytes), after)
                : journal.createFile(after!.name, after!.bytes),
          );
          appliedEdits.push(fileEdit);
        }
        for (const edit of edits) {
          saveAppliedEdit(db, replica, { ...edit, file_id: directory.getFileId(edit.name) }, getLastSeq(db));
        }
        this.markChangesSent();
        onWritten(fileEdits);
        return result;
      });
    } catch (error) {
      for (const { before, after } of appliedEdits.reverse()) {
        revertFileEdit(journal, before, after && { name: after.name, sha256: computeSha256(after.bytes) });
      }
      throw error;
    }
  }

  /**
   * Opens the journal. Disposal deletes the undo log and the entries that were added. A displaced file is not retained,
   * since a late write to it could otherwise be merged on another branch.
   */
  async #openJournal(): Promise<JournalSession> {
    const { db } = this.wiki;
    const journal = await FileJournal.open(this.directory.files);
    const earlierIds = new Set(journal.listEntries().map(({ id }) => id));
    const emptyJournal = (isIncluded: (id: string) => boolean) =>
      new DisplacedFileMonitor(db).checkEntries(journal, new SyncReport(), Infinity, isIncluded);
    return {
      journal,
      emptyJournal,
      async [Symbol.asyncDispose]() {
        using _journal = journal;
        deleteUndoLog(db);
        // The write has committed or failed. If git has since removed the journal, there is nothing to empty.
        await emptyJournal((id) => !earlierIds.has(id)).catch(toSkipReason);
      },
    };
  }

  /** Lists the edits of `tx` in the order in which to apply them. Throws `bad_path` if a path cannot have a file. */
  #listEdits(tx: Transaction, isInitial: boolean): OutgoingEdit[] {
    for (const { change, pathRef, content } of listNetOutgoingEdits(this.#createContext(tx)).edits) {
      if (!content || pathRef.kind !== "page" || !isInitial && change.op !== "move") continue;
      normalizeStoredPage(tx, pathRef.path, change.from_path ?? undefined);
    }
    const context = this.#createContext(tx);
    const { edits } = listNetOutgoingEdits(context);
    const excludedEdit = edits.find((edit) => edit.content && this.#isExcluded(edit));
    const skip = context.report.failed[0] ?? (excludedEdit && { name: excludedEdit.name, ...EXCLUDED_SECTION_SKIP });
    if (skip && !isInitial) {
      throw new WikiError("bad_path", `${quoteValue(skip.name)} cannot be a file of the wiki: ${skip.reason}`);
    }
    // Deletions are last, so that a moved page always has a file.
    return edits.filter((edit) => !this.#isExcluded(edit)).sort((a, b) => Number(!a.content) - Number(!b.content));
  }

  #planFileEdits({ name, base, content }: OutgoingEdit, at: string): FileEdit[] {
    if (base && this.#readHash(base.name) !== base.sha256) {
      throw new WikiError("revision_conflict", `the file ${quoteValue(base.name)} changed during the write; retry`);
    }
    const after = content && { name, bytes: content.readBytes()! };
    return this.#runFileAction(name, () => this.directory.planEdits(base?.name, after, at));
  }

  #isExcluded({ pathRef }: OutgoingEdit): boolean {
    return this.directory.isPathExcluded(pathRef.path);
  }

  #readHash(name: string): string | undefined {
    try {
      this.directory.files.assertSafePath(name);
      const stat = this.directory.lstat(name);
      return stat?.isFile() || stat?.isDirectory() ? computeSha256(this.directory.readFile(name)) : undefined;
    } catch (error) {
      // Rethrows any error that is not specific to this file.
      toSkipReason(error);
    }
  }

  /** Runs `action`, and throws its error as `storage` with the file `name` and the cause. */
  #runFileAction<Result>(name: string, action: () => Result): Result {
    try {
      return action();
    } catch (error) {
      const reason = (error as { code?: string }).code === "ENOSPC" ? "the disk is full" : toSkipReason(error).reason;
      const path = `${basename(this.directory.root)}/${name}`;
      throw new WikiError("storage", `cannot write ${quoteValue(path)}, so nothing was changed: ${reason}`);
    }
  }

  #createContext({ author, run }: WriterContext): SyncContext {
    const writer = { author, run, via: "sync", scope: AccessScope.ALL, mayChangeSources: true, isFromSource: true };
    return { wiki: this.wiki, replica: this.replica, writer, report: new SyncReport() };
  }
}
