import { computeSha256, getPathKey } from "../../core/mod.ts";
import {
  type ChangeRecord,
  findFileBytes,
  findRevisionBytes,
  queryChanges,
  readMetadataValue,
  type ScopedDatabase,
  splitLogAtAppends,
  writeMetadataValue,
} from "../../store/mod.ts";
import { runTask } from "../../workers/mod.ts";
import { runSyncTransaction } from "../apply_changes.ts";
import { createTextContent, type FileContent, type IncomingChange, parseFileContent } from "../incoming_changes.ts";
import { mergeLog } from "../merge_log.ts";
import { listDistinctWords } from "../rename_detector.ts";
import { findMergeBase, readBaseText, saveMergeBase } from "../state/bases.ts";
import { readReplicaProgress } from "../state/replicas.ts";
import { findStoredEntry, isConflictCopy, toFileKey, type WikiPathRef } from "../state/stored_entries.ts";
import { formatGitIdentity, type GitCommit, isShallowClone, listCommits } from "./objects.ts";
import type { GitSyncContext } from "./read_changes.ts";

// A rewritten remote is compared with the wiki's change feed, since the clone may no longer have the old commits.

/** The effect of one change on one file. `before` is absent if it created the file, and `after` if it deleted it. */
interface FileWrite {
  change: ChangeRecord;
  pathRef: WikiPathRef;
  /** Differs from `pathRef` for a move. */
  source: WikiPathRef;
  /** The changes that stored the two versions. */
  before?: ChangeRecord;
  after?: ChangeRecord;
}

const REPLACED_MESSAGE = "the remote's history was rewritten, and its version replaced a write of the wiki";

/**
 * Identifies a root commit by its author line, which a rewrite preserves. The root of a shallow history is identified
 * by its id, since it may have the same author line as the true root.
 */
function computeRootHash({ id, authorIdentity }: GitCommit, isShallow: boolean): string {
  return computeSha256(isShallow ? id : authorIdentity);
}

/** Stores the root commit's hash, to detect a later rewrite that replaces the entire history. */
export async function recordRootCommit(
  context: GitSyncContext,
  tip: string,
  { overwrite = false } = {},
): Promise<void> {
  const metaKey = `git_root_${context.replica.id}`;
  if (!overwrite && readMetadataValue(context.wiki.db, metaKey)) return;
  const root = (await listCommits(context.clone, ["--max-parents=0", tip])).at(-1)!;
  const rootHash = computeRootHash(root, await isShallowClone(context.clone));
  await runSyncTransaction(context, ({ db }) => writeMetadataValue(db, metaKey, rootHash));
}

/**
 * After the first pull, records the last change of each file that already matches the remote. These changes have no
 * commit, but must not count as dropped.
 */
export async function recordChangesPresentOnRemote(context: GitSyncContext): Promise<void> {
  const { wiki: { db }, replica } = context;
  const changes = queryChanges(getScopedDatabase(context), { prefix: replica.prefix }, -1).filter(({ via }) =>
    via !== "git"
  );
  const sharedSeqs = new Map(changes.map((change) => [toFileKey(toPathRef(change)), change])).values()
    .filter((change) => change.sha256 === findMergeBase(db, replica.id, toPathRef(change))?.sha256)
    .map(({ seq }) => seq).toArray();
  await runSyncTransaction(context, () => writeMetadataValue(db, `git_shared_seqs_${replica.id}`, sharedSeqs));
}

/** Replays the wiki writes that a history rewrite dropped onto the remote's new files. */
export class DroppedWriteReplay {
  /** The remote's versions of the files that have dropped writes, by file key. They become the bases. */
  readonly remoteFiles: Map<string, IncomingChange> = new Map();
  readonly #writes: FileWrite[];
  readonly #commitsByIdentity: Map<string, GitCommit[]>;

  /** `commits` is the remote's new history, newest first. */
  constructor(private readonly context: GitSyncContext, private readonly commits: GitCommit[]) {
    this.#commitsByIdentity = Map.groupBy(commits, ({ authorIdentity }) => authorIdentity);
    this.#writes = context.readOnly ? [] : this.#listWritesWithoutCommit();
  }

  /** Maps the remote's changed files to the versions to store in the wiki. */
  async *applyTo(incomingChanges: AsyncIterable<IncomingChange>): AsyncGenerator<IncomingChange> {
    const { wiki: { db }, replica, report } = this.context;
    const pathRefsByKey = new Map(
      this.#writes.flatMap(({ pathRef, source }) => [source, pathRef]).map((pathRef) => [toFileKey(pathRef), pathRef]),
    );
    for await (const incomingChange of incomingChanges) {
      const { from, ...file } = incomingChange;
      const files: IncomingChange[] = from ? [from, file] : [file];
      if (!files.some(({ pathRef }) => pathRefsByKey.has(toFileKey(pathRef)))) yield incomingChange;
      else for (const remoteFile of files) this.remoteFiles.set(toFileKey(remoteFile.pathRef), remoteFile);
    }
    const isChanged = (pathRef: WikiPathRef) => {
      const file = this.remoteFiles.get(toFileKey(pathRef));
      return !!file && file.content?.sha256 !== findMergeBase(db, replica.id, pathRef)?.sha256;
    };
    const absorbedWrites = this.#listAbsorbedWrites(await isShallowClone(this.context.clone));
    const targets = new Map([...this.remoteFiles].map(([key, { content }]) => [key, content]));
    const replacedPaths = new Set<string>();
    for (const write of this.#writes.filter(({ pathRef, source }) => isChanged(pathRef) || isChanged(source))) {
      if (absorbedWrites.has(write) || !await this.#replayWrite(write, targets)) replacedPaths.add(write.pathRef.path);
    }
    for (const path of replacedPaths) report.addWarning({ kind: "replaced", path, message: REPLACED_MESSAGE });
    const absorbedSeq = [...absorbedWrites].at(-1)?.change.seq;
    if (absorbedSeq) {
      await runSyncTransaction(
        this.context,
        () => writeMetadataValue(db, `git_absorbed_seq_${replica.id}`, absorbedSeq),
      );
    }
    for (const [key, file] of this.remoteFiles) yield { ...file, content: targets.get(key) };
  }

  /** Lists the pushed writes that follow each file's last write in the remote's history, oldest first. */
  #listWritesWithoutCommit(): FileWrite[] {
    const { wiki: { db }, replica } = this.context;
    const { sent_seq, bound_seq } = readReplicaProgress(db, replica);
    const filter = { prefix: replica.prefix, before: Math.max(sent_seq, bound_seq) + 1 };
    const changes = queryChanges(getScopedDatabase(this.context), filter, -1);
    const sharedSeqs = new Set(readMetadataValue<number[]>(db, `git_shared_seqs_${replica.id}`));
    const absorbedSeq = readMetadataValue<number>(db, `git_absorbed_seq_${replica.id}`) ?? 0;
    // Matches commits to transactions one-to-one by author line, which is not unique but is preserved by amend, rebase
    // and history filters.
    const ownChanges = changes.filter((change) => isOwnChange(change) && !sharedSeqs.has(change.seq));
    const committedIds = new Set(
      Map.groupBy(ownChanges, (change) => this.#getIdentity(change)).entries().flatMap(([identity, group]) =>
        [...new Set(group.map(({ transaction_id }) => transaction_id))]
          .slice(0, this.#commitsByIdentity.get(identity)?.length ?? 0)
      ),
    );
    const versions = new Map<string, ChangeRecord | undefined>();
    const writesByKey = new Map<string, FileWrite[]>();
    for (const change of changes) {
      const pathRef = toPathRef(change);
      const source = { ...pathRef, path: change.from_path ?? pathRef.path };
      const [key, sourceKey] = [pathRef, source].map(toFileKey);
      const [before, after] = [versions.get(sourceKey), change.sha256 ? change : undefined];
      const isOnRemote = change.seq <= absorbedSeq || sharedSeqs.has(change.seq) ||
        committedIds.has(change.transaction_id);
      const isDropped = !isOnRemote && isOwnChange(change);
      // Skips a purged version, so that the file's next write uses the preceding version as its base.
      if (isDropped && after && pathRef.kind !== "log" && !this.#readContent(after)) continue;
      versions.set(sourceKey, undefined).set(key, after);
      if (isOnRemote) writesByKey.set(sourceKey, []).set(key, []);
      else if (isDropped) writesByKey.getOrInsert(key, []).push({ change, pathRef, source, before, after });
    }
    return [...writesByKey.values()].flat().sort((a, b) => a.change.seq - b.change.seq);
  }

  /**
   * Returns the writes that predate the remote's last commit if the history was squashed or has a new root commit. The
   * remote's files derive from these writes, so any missing content was removed intentionally.
   */
  #listAbsorbedWrites(isShallow: boolean): Set<FileWrite> {
    const { wiki: { db }, replica } = this.context;
    const rootHash = readMetadataValue<string>(db, `git_root_${replica.id}`);
    const isNewHistory = rootHash && !this.commits.some((commit) => computeRootHash(commit, isShallow) === rootHash);
    const commitSeconds = Number(this.commits[0].committerIdentity.split(" ").at(-2));
    const earlierWrites = this.#writes.filter(({ change }) => Date.parse(change.at) < (commitSeconds + 1) * 1000);
    return new Set(isNewHistory || earlierWrites.some((write) => this.#isSquashed(write)) ? earlierWrites : []);
  }

  /**
   * Detects a squashed write: no commit has its author line, but the remote file contains at least half of its added
   * words.
   */
  #isSquashed({ change, pathRef, before, after }: FileWrite): boolean {
    const { wiki: { db }, replica } = this.context;
    if (!after || pathRef.kind !== "page" || this.#commitsByIdentity.has(this.#getIdentity(change))) return false;
    const [file, base] = [this.remoteFiles.get(toFileKey(pathRef)), findMergeBase(db, replica.id, pathRef)];
    const remoteText = file ? file.content?.text : base && readBaseText(db, base);
    // Excludes words present at the fork point, since restoring them would match even an unchanged remote file.
    const firstWrite = this.#writes.find((write) => write.change.page_id === change.page_id)!;
    const [afterWords, beforeWords, forkWords] = [after, before, firstWrite.before]
      .map((version) => listDistinctWords(this.#readContent(version)?.text ?? ""));
    const addedWords = afterWords.difference(beforeWords).difference(forkWords);
    return addedWords.size > 0 &&
      addedWords.intersection(listDistinctWords(remoteText ?? "")).size * 2 >= addedWords.size;
  }

  /** Applies `write` to `targets`. Returns false for a conflict. */
  async #replayWrite(write: FileWrite, targets: Map<string, FileContent | undefined>): Promise<boolean> {
    const { change, pathRef, source, before, after } = write;
    const [key, sourceKey] = [pathRef, source].map(toFileKey);
    const current = targets.get(sourceKey);
    let result: FileContent | undefined;
    if (pathRef.kind === "log") {
      const log = findStoredEntry(getScopedDatabase(this.context), pathRef);
      const entries = splitLogAtAppends(log?.kind === "log" ? log.text : "")
        .filter((entry) => entry.startsWith(`## [${change.at.slice(0, 19)}Z `)).join("");
      result = entries ? createTextContent(mergeLog("", entries, current?.text ?? "")) : current;
    } else if (key !== sourceKey && targets.get(key)) return !current;
    else if (current?.sha256 === before?.sha256) result = this.#readContent(after);
    else if (current?.sha256 === after?.sha256 || (current && before?.sha256 === after?.sha256)) result = current;
    else {
      const [baseText, ownText] = [before, after].map((version) => this.#readContent(version)?.text);
      if (baseText === undefined || ownText === undefined || current?.text === undefined) return false;
      const merged = await runTask("mergeTexts", baseText, current.text, ownText);
      if (!("text" in merged)) return false;
      result = createTextContent(merged.text);
    }
    targets.set(sourceKey, undefined).set(key, result);
    return true;
  }

  /** The version that `change` stored, or undefined if it was purged. */
  #readContent(change: ChangeRecord | undefined): FileContent | undefined {
    if (!change) return undefined;
    const view = getScopedDatabase(this.context);
    const bytes = change.op === "file"
      ? findFileBytes(view, change.path, change.sha256!)
      : findRevisionBytes(view.db, change.after_id!);
    return bytes &&
      (change.op === "file" ? { bytes, sha256: change.sha256! } : parseFileContent(toPathRef(change), bytes));
  }

  /** The author line of the commit that a push creates for `change`. */
  #getIdentity({ author, at }: ChangeRecord): string {
    return formatGitIdentity(author || this.context.committer, at);
  }
}

/**
 * Yields `incomingChanges`, and first replaces each of their bases that was purged with the older revision that the
 * purge restored. A rewrite that removes the same text would otherwise conflict with that restore.
 */
export async function* replacePurgedBases(
  context: GitSyncContext,
  incomingChanges: AsyncIterable<IncomingChange>,
): AsyncGenerator<IncomingChange> {
  const { wiki: { db }, replica, writer } = context;
  for await (const incomingChange of incomingChanges) {
    const { pathRef, content } = incomingChange;
    const base = pathRef.kind === "page" ? findMergeBase(db, replica.id, pathRef) : undefined;
    if (base && base.sha256 !== content?.sha256 && readBaseText(db, base) === undefined) {
      const restore = queryChanges({ db, scope: writer.scope }, { prefix: pathRef.path, since: base.seq }, -1)
        .find(({ path }) => getPathKey(path) === getPathKey(pathRef.path));
      if (restore?.op === "restore") {
        await runSyncTransaction(
          context,
          () => saveMergeBase(db, pathRef, { ...base, sha256: restore.sha256!, seq: restore.seq }),
        );
      }
    }
    yield incomingChange;
  }
}

/** Whether a change originated in the wiki. Includes conflict copies, which a pull creates from wiki content. */
function isOwnChange({ via, path, sha256 }: ChangeRecord): boolean {
  return via !== "git" || (sha256 !== null && isConflictCopy(path));
}

function toPathRef({ op, path }: ChangeRecord): WikiPathRef {
  return { kind: op === "file" || op === "log" ? op : "page", path };
}

function getScopedDatabase({ wiki: { db }, writer: { scope } }: GitSyncContext): ScopedDatabase {
  return { db, scope };
}
