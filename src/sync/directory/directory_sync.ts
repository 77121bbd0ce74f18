import { mkdirSync, watch } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { computeSha256, listAncestorPaths, quoteValue, tryStat, WikiError } from "../../core/mod.ts";
import { runGit } from "../../git/mod.ts";
import { getLastSeq, tryAcquireLease, type Wiki, type WriterContext } from "../../store/mod.ts";
import { applyIncomingChanges, runSyncTransaction, type SyncContext } from "../apply_changes.ts";
import { type IncomingChange, type MappedFile, parseFileContent } from "../incoming_changes.ts";
import { findNameExclusion, isSkipReason, toSkipReason } from "../path_mapping.ts";
import type { ChangeWithIdentity } from "../reconcile.ts";
import { type FileVersion, RenameDetector } from "../rename_detector.ts";
import { PURGED_CONTENT_SKIP_REASON, SyncReport } from "../report.ts";
import { listMergeBases, listPurgedBaseKeys, type MergeBase, readBaseText, saveFileId } from "../state/bases.ts";
import { openReplica, resetReplica } from "../state/replicas.ts";
import { findStoredEntry, toFileKey, type WikiPathRef } from "../state/stored_entries.ts";
import { DisplacedFileMonitor } from "./displaced_files.ts";
import { FileJournal } from "./file_journal.ts";
import { getFileVersionFingerprint, type SyncDirectory } from "./sync_directory.ts";
import { assertNoMassDeletion, writeChangesToDirectory } from "./write_changes.ts";

/** The delay before a missing file is checked again. Git and some editors remove a file just before recreating it. */
const DELETION_RECHECK_DELAY_MS = 50;
/** The time without file events before a pass starts, so that a save or a checkout is complete. */
const DEBOUNCE_MS = 250;
/**
 * The maximum time between passes. Network and container mounts emit no events, and continuous events would starve the
 * sync.
 */
const RESCAN_INTERVAL_MS = 10_000;
/** Matches the hidden files to watch: `.gitignore` files, and displaced files that a program may still be writing. */
const WATCHED_HIDDEN_FILE = /(^|[\\/])(\.gitignore|\.whywiki[\\/].*\.old)$/;

export interface DirectorySyncOptions {
  /** Applies deletions even when all or most files of one side were deleted. */
  allowDeletes?: boolean;
  /** Discards the merge bases, so that missing files are copied in both directions and nothing is deleted. */
  reset?: boolean;
}

type ScannedFile = MappedFile & FileVersion;

interface DirectoryScan {
  files: ScannedFile[];
  /** The bases whose file is in `files` or was deleted. The others are ignored or unreadable. */
  bases: MergeBase[];
  missingBases: MergeBase[];
  skippedBaseCount: number;
}

interface CachedHash {
  stamp: string;
  sha256: string;
  fileId?: string;
}

/** Synchronizes a section with a directory, in both directions. */
export class DirectorySync {
  /** Content hashes by file name, so that a later pass does not read unchanged files. */
  #hashes = new Map<string, CachedHash>();
  readonly #displacedFiles: DisplacedFileMonitor;

  constructor(readonly wiki: Wiki, readonly directory: SyncDirectory) {
    this.#displacedFiles = new DisplacedFileMonitor(wiki.db);
  }

  /** Runs one pass: recovers displaced files, applies the directory's changes to the wiki, then the reverse. */
  async run(writer: WriterContext, { allowDeletes, reset }: DirectorySyncOptions = {}): Promise<SyncReport> {
    const { wiki, directory } = this;
    if (directory.root === wiki.source?.directory) {
      throw new WikiError("bad_request", `${quoteValue(directory.root)} contains this wiki's pages, and needs no sync`);
    }
    const replica = await openReplica(wiki.db, "sync", directory.prefix, directory.root);
    await using lease = await tryAcquireLease(wiki.db, `sync ${replica.id}`);
    if (!lease) throw new WikiError("busy", `another process is syncing ${quoteValue(directory.root)}`);
    const report = new SyncReport();
    const context = { wiki, replica, writer, report, assertHeld: lease.assertHeld };
    if (reset) await runSyncTransaction(context, ({ db }) => resetReplica(db, replica));
    const bases = listMergeBases(wiki.db, replica.id);
    this.#ensureDirectoryExists(bases.length);

    using journal = await FileJournal.open(directory);
    await this.#displacedFiles.checkEntries(journal, report);
    const scan = await this.#scanDirectory(bases, journal, report);
    await applyIncomingChanges(context, this.#listChanges(context, scan, allowDeletes), { comment: "sync" });
    await saveFileIds(context, scan.files);
    await writeChangesToDirectory(context, journal, allowDeletes);
    if (report.counts.written || report.counts.removed) await this.#displacedFiles.checkEntries(journal, report);
    return report;
  }

  /**
   * Lists the changes of an authoritative directory, in which a skipped file counts as deleted. It reads only the files
   * for whose key `mayHaveChanged` is true, and those that have neither a base nor an entry in `skipReasons`.
   */
  async scanMount(
    context: SyncContext,
    mayHaveChanged: (key: string) => boolean,
    skipReasons: ReadonlyMap<string, string>,
  ): Promise<{ files: ScannedFile[]; changes: Iterable<IncomingChange> }> {
    const { wiki: { db }, replica, report } = context;
    const bases = listMergeBases(db, replica.id);
    const basesByName = new Map(bases.map((base) => [base.name, base]));
    const files: ScannedFile[] = [];
    for await (const { name, pathRef } of this.directory.walkEntries((name) => basesByName.has(name))) {
      const isUnchanged = !isSkipReason(pathRef) && !mayHaveChanged(toFileKey(pathRef));
      const base = isUnchanged ? basesByName.get(name) : undefined;
      try {
        if (isSkipReason(pathRef)) report.addSkip(name, pathRef);
        else if (base) files.push(this.#createScannedFile({ name, pathRef }, base.sha256, base.file_id ?? undefined));
        else if (isUnchanged && skipReasons.has(name)) {
          report.addSkip(name, { reason: skipReasons.get(name)!, isFailure: true });
        } else files.push(...[this.#scanFile({ name, pathRef })].filter((file) => !!file));
      } catch (error) {
        report.addSkip(name, toSkipReason(error));
      }
    }
    const presentKeys = new Set(files.map(({ key }) => key));
    const missingBases = bases.filter(({ key }) => !presentKeys.has(key));
    return { files, changes: this.#listChanges(context, { files, bases, missingBases, skippedBaseCount: 0 }, true) };
  }

  /** Yields deletions, then renames, then edits, so that a new file can reuse a name that was freed in this pass. */
  *#listChanges(context: SyncContext, scan: DirectoryScan, allowDeletes = false): Generator<ChangeWithIdentity> {
    const { wiki: { db }, replica, writer, report } = context;
    const findStoredHash = (name: string) =>
      findStoredEntry({ db, scope: writer.scope }, this.#mapKnownFile(name).pathRef)?.sha256;
    const detector = new RenameDetector(
      scan.bases.map((base) => ({ ...base, fileId: base.file_id, readText: () => readBaseText(db, base) })),
      scan.files,
    );
    const renames = detector.findRenames();
    for (const [file, { source, isProven }] of replica.isAuthoritative ? renames : []) {
      // After a change of branch, similar files are more often two pages from one template than a renamed page.
      if (!isProven && source.sha256 !== file.sha256) renames.delete(file);
    }
    const renamedKeys = new Set(renames.values().map(({ source }) => source.key));
    const removed = scan.missingBases.filter(({ key }) => !renamedKeys.has(key));
    const deletedCount = removed.filter(({ name }) => findStoredHash(name)).length;
    const fileCount = deletedCount + scan.files.length + scan.skippedBaseCount;
    if (!allowDeletes) assertNoMassDeletion(quoteValue(this.directory.root), deletedCount, fileCount);

    for (const { name } of removed) yield this.#mapKnownFile(name);
    for (const [file, { source, isProven }] of renames) {
      const change = this.#readChange(file, report);
      if (change) yield { ...change, from: this.#mapKnownFile(source.name), isRenameProven: isProven };
    }
    const basesByKey = new Map(scan.bases.map((base) => [base.key, base]));
    const purgedKeys = listPurgedBaseKeys(db, replica.id);
    for (const file of scan.files.filter((file) => !renames.has(file))) {
      const base = basesByKey.get(file.key);
      const isUnchanged = base?.sha256 === file.sha256 && base.name === file.name && !renamedKeys.has(file.key);
      if (isUnchanged && purgedKeys.has(file.key)) report.addSkip(file.name, PURGED_CONTENT_SKIP_REASON);
      if (isUnchanged) continue;
      const change = this.#readChange(file, report);
      if (!change) continue;
      const isEditedInWiki = !!base && findStoredHash(base.name) !== base.sha256;
      const from = base && base.name !== file.name ? this.#mapKnownFile(base.name) : undefined;
      yield {
        ...change,
        from,
        isReplacement: !replica.isAuthoritative && detector.isReplacement(file, isEditedInWiki),
      };
    }
  }

  #ensureDirectoryExists(baseCount: number): void {
    if (this.directory.exists) return;
    if (baseCount) {
      throw new WikiError(
        "not_found",
        `${quoteValue(this.directory.root)} is missing; -reset recreates it from the wiki`,
      );
    }
    try {
      mkdirSync(this.directory.root, { recursive: true });
    } catch (error) {
      throw new WikiError(
        "bad_request",
        `cannot create the directory ${quoteValue(this.directory.root)}: ${toSkipReason(error).reason}`,
      );
    }
  }

  /** Scans the directory. Files that are ignored, unreadable or outside a sparse checkout do not count as deleted. */
  async #scanDirectory(allBases: MergeBase[], journal: FileJournal, report: SyncReport): Promise<DirectoryScan> {
    const knownNames = new Set(allBases.map(({ name }) => name));
    const files: ScannedFile[] = [];
    const skippedNames = new Set(journal.listDisplacedNames());
    const previousHashes = this.#hashes;
    this.#hashes = new Map();
    for await (const { name, pathRef } of this.directory.walkEntries((name) => knownNames.has(name))) {
      let skip = isSkipReason(pathRef) ? pathRef : undefined;
      try {
        const file = isSkipReason(pathRef) ? undefined : this.#scanFile({ name, pathRef }, previousHashes.get(name));
        if (file) files.push(file);
      } catch (error) {
        skip = toSkipReason(error);
      }
      if (skip) report.addSkip(name, skip);
      if (skip) skippedNames.add(name);
    }

    const presentKeys = new Set(files.map(({ key }) => key));
    const unmatchedBases = allBases.filter(({ key }) => !presentKeys.has(key));
    const isIgnored = this.directory.createIgnorePredicate();
    const absentBases: MergeBase[] = [];
    for (const base of unmatchedBases) {
      const isSkipped = listAncestorPaths(base.name).some((ancestor) => skippedNames.has(ancestor)) ||
        await isIgnored(base.name);
      if (!isSkipped) absentBases.push(base);
    }
    if (absentBases.length) await sleep(DELETION_RECHECK_DELAY_MS);
    const sparseNames = absentBases.length ? await listSkipWorktreeNames(this.directory.root) : undefined;
    const missingBases = absentBases.filter(({ name }) =>
      !sparseNames?.has(name) && !tryStat(join(this.directory.root, name))?.isFile
    );
    const bases = [...allBases.filter(({ key }) => presentKeys.has(key)), ...missingBases];
    return { files, bases, missingBases, skippedBaseCount: allBases.length - bases.length };
  }

  /** Returns undefined if the file was removed after the directory was listed. */
  #scanFile(file: MappedFile, cached?: CachedHash): ScannedFile | undefined {
    const { name } = file;
    const stat = this.directory.lstat(name);
    if (!stat) return undefined;
    const stamp = getFileVersionFingerprint(stat);
    const version = cached && cached.stamp === stamp
      ? cached
      : { fileId: this.directory.getFileId(name), sha256: computeSha256(this.directory.readFile(name)) };
    if (stamp !== undefined) this.#hashes.set(name, { ...version, stamp });
    return this.#createScannedFile(file, version.sha256, version.fileId);
  }

  #createScannedFile(file: MappedFile, sha256: string, fileId: string | undefined): ScannedFile {
    const { pathRef } = file;
    const readText = () =>
      pathRef.kind === "file" ? undefined : this.#readChange(file, new SyncReport())?.content?.text;
    return { ...file, sha256, fileId, key: toFileKey(pathRef), readText };
  }

  #readChange({ name, pathRef }: MappedFile, report: SyncReport): IncomingChange | undefined {
    try {
      return { name, pathRef, content: parseFileContent(pathRef, this.directory.readFile(name)) };
    } catch (error) {
      report.addSkip(name, toSkipReason(error));
    }
  }

  /** `name` must have a merge base, which guarantees that it maps to a wiki path. */
  #mapKnownFile(name: string): MappedFile {
    return { name, pathRef: this.directory.mapFileName(name) as WikiPathRef };
  }
}

/** Updates the bases whose file has a new inode, as after an atomic save or a checkout. */
export async function saveFileIds(context: SyncContext, files: ScannedFile[]): Promise<void> {
  const { wiki: { db }, replica } = context;
  const basesByKey = new Map(listMergeBases(db, replica.id).map((base) => [base.key, base]));
  const outdated = files.filter(({ key, sha256, fileId }) => {
    const base = basesByKey.get(key);
    return base?.sha256 === sha256 && (base.file_id ?? undefined) !== fileId;
  });
  if (!outdated.length) return;
  await runSyncTransaction(context, () => {
    for (const { key, sha256, fileId } of outdated) {
      saveFileId(db, { replica_id: replica.id, key, sha256, file_id: fileId });
    }
  });
}

/**
 * Lists the names under `root` whose index entry has the skip-worktree bit: git tracks them, but omits them from the
 * working tree. If git fails, this throws for a repository with sparse-checkout patterns and lists none for any other.
 */
async function listSkipWorktreeNames(root: string): Promise<Set<string>> {
  let repositoryRoot = root;
  while (!tryStat(join(repositoryRoot, ".git"))) {
    if (dirname(repositoryRoot) === repositoryRoot) return new Set();
    repositoryRoot = dirname(repositoryRoot);
  }
  try {
    const { stdout } = await runGit(["ls-files", "-t", "-z"], { cwd: root });
    const entries = new TextDecoder().decode(stdout).split("\0");
    return new Set(entries.filter((entry) => entry.startsWith("S ")).map((entry) => entry.slice(2)));
  } catch (error) {
    if (tryStat(join(repositoryRoot, ".git/info/sparse-checkout"))) throw error;
    return new Set();
  }
}

/** Yields whenever either side may have changed, until `signal` aborts. */
export async function* watchForChanges(
  { wiki, directory }: DirectorySync,
  signal: AbortSignal,
): AsyncGenerator<void> {
  // The watcher starts after the caller's first pass, so a nonzero value triggers another pass immediately.
  let lastEventAt = 1;
  let [seq, lastPassAt] = [0, Date.now()];
  const watcher = watch(directory.root, { recursive: true }, (_event, name) => {
    if (!findNameExclusion(name ?? "") || WATCHED_HIDDEN_FILE.test(name ?? "")) lastEventAt = Date.now();
  });
  // If the watcher fails, the periodic rescan still detects changes.
  watcher.on("error", () => {});
  try {
    for (; !signal.aborted; await sleep(DEBOUNCE_MS / 2)) {
      const now = Date.now();
      const isDue = (lastEventAt || getLastSeq(wiki.db) !== seq) && now - lastEventAt >= DEBOUNCE_MS;
      if (!isDue && now - lastPassAt < RESCAN_INTERVAL_MS) continue;
      [lastEventAt, seq] = [0, getLastSeq(wiki.db)];
      yield;
      lastPassAt = Date.now();
    }
  } finally {
    watcher.close();
  }
}
