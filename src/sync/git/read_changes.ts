import { scanForPurgedContent } from "../../store/mod.ts";
import { runSyncTransaction, type SyncContext } from "../apply_changes.ts";
import { type IncomingChange, type MappedFile, parseFileContent } from "../incoming_changes.ts";
import {
  isSkipReason,
  LFS_POINTER_SKIP,
  mapFileToWikiPath,
  NAME_COLLISION_SKIP,
  type SkipReason,
  SYMLINK_SKIP,
  toSkipReason,
} from "../path_mapping.ts";
import { PURGED_CONTENT_SKIP_REASON } from "../report.ts";
import { findMergeBase, listPurgedRemoteBases, removeMergeBase } from "../state/bases.ts";
import { listSkippedFiles, resetSentSeq, setFileSkipped } from "../state/replicas.ts";
import { toFileKey } from "../state/stored_entries.ts";
import type { BareClone } from "./clone.ts";
import { BlobReader, type GitBlob, type GitFileChange } from "./objects.ts";

export interface GitSyncContext extends SyncContext {
  clone: BareClone;
  readOnly: boolean;
  committer: string;
  /** The files whose latest version in this pass was synced or deleted. Their earlier skips are obsolete. */
  syncedNames: Set<string>;
}

const SKIPPED_MODES: Record<string, SkipReason> = { "120000": SYMLINK_SKIP, "160000": { reason: "a submodule" } };

/** Opens a reader for the blobs that `readIncomingChanges` requests when it is given `changes` in the same order. */
export function openBlobReader(context: GitSyncContext, changes: GitFileChange[]): Promise<BlobReader> {
  const ids = changes.flatMap(({ name, blob }) =>
    blob && !SKIPPED_MODES[blob.mode] && mapRemoteFile(context, name) ? blob.id : []
  );
  return BlobReader.open(context.clone, ids);
}

/** Yields the syncable changes of one commit. Deletions are first, so that another file can reuse a deleted path. */
export async function* readIncomingChanges(
  context: GitSyncContext,
  changes: GitFileChange[],
  blobReader: BlobReader,
  { isOwnPush = false } = {},
): AsyncGenerator<IncomingChange> {
  const { wiki: { db }, replica, report } = context;
  yield* changes.flatMap(({ name, blob }) => !blob && mapRemoteFile(context, name) || []);

  const removedNames = new Set(changes.map(({ name, oldName, blob }) => blob ? oldName : name));
  const usedKeys = new Set<string>();
  const skippedNames = new Set<string>();
  for (const { name, oldName = name } of changes) context.syncedNames.add(name).add(oldName);
  const hasNameCollision = ({ name, pathRef }: MappedFile) => {
    const baseName = findMergeBase(db, replica.id, pathRef)?.name;
    return usedKeys.has(toFileKey(pathRef)) ||
      (baseName !== undefined && baseName !== name && !removedNames.has(baseName));
  };
  const readFileChange = async (name: string, { id, mode }: GitBlob): Promise<IncomingChange | SkipReason> => {
    const pathRef = mapFileToWikiPath(replica.prefix, name, db);
    if (isSkipReason(pathRef)) return pathRef;
    if (mode in SKIPPED_MODES) return SKIPPED_MODES[mode];
    if (hasNameCollision({ name, pathRef })) return NAME_COLLISION_SKIP;
    const content = parseFileContent(pathRef, await blobReader.readBlob(id, name));
    // Skipped here as well as in `reconcileChange`, so that it is recorded and no push overwrites its other edits.
    const isKnown = isOwnPush || findMergeBase(db, replica.id, pathRef)?.sha256 === content.sha256;
    if (!isKnown && await scanForPurgedContent(db, content.bytes)) return PURGED_CONTENT_SKIP_REASON;
    usedKeys.add(toFileKey(pathRef));
    return { name, pathRef, content };
  };
  for (const { name, oldName, blob } of changes) {
    if (!blob) continue;
    const [incomingChange, from] = [
      await readFileChange(name, blob).catch(toSkipReason),
      mapRemoteFile(context, oldName),
    ];
    if (!isSkipReason(incomingChange)) yield { ...incomingChange, from };
    else {
      // Marks an LFS pointer as a failure so that the status lists it: git sync has no checkout for `git lfs pull`.
      report.addSkip(
        name,
        incomingChange === LFS_POINTER_SKIP ? { ...incomingChange, isFailure: true } : incomingChange,
      );
      context.syncedNames.delete(name);
      if (mapRemoteFile(context, name)) skippedNames.add(name);
      if (from) yield from;
    }
  }
  await recordSkippedFiles(context, changes, skippedNames);
}

/** A skipped file retains its base, so that its later deletion or repair is merged like any other change. */
async function recordSkippedFiles(
  context: GitSyncContext,
  changes: GitFileChange[],
  skippedNames: Set<string>,
): Promise<void> {
  const { wiki: { db }, replica } = context;
  const previouslySkippedNames = listSkippedFiles(db, replica);
  const resolvedNames = changes.flatMap(({ name, oldName }) => [name, oldName ?? name])
    .filter((name) => previouslySkippedNames.has(name) && !skippedNames.has(name));
  const mayUnblockEdits = resolvedNames.length > 0 || changes.some(({ name }) => /(^|\/)\.gitignore$/.test(name));
  if (!skippedNames.size && !mayUnblockEdits) return;
  await runSyncTransaction(context, () => {
    for (const name of skippedNames) setFileSkipped(db, replica, name, true);
    for (const name of resolvedNames) setFileSkipped(db, replica, name, false);
    // The wiki's edits that these files blocked can now be pushed.
    if (mayUnblockEdits) resetSentSeq(db, replica);
  });
}

/**
 * Reports the remote's files that contain both purged text and lines from the remote's own commits, and marks them as
 * skipped so that no push changes them. Returns their names.
 */
export async function skipPurgedFiles(context: GitSyncContext): Promise<Set<string>> {
  const { wiki: { db }, replica, report, readOnly } = context;
  const names = new Set(listPurgedRemoteBases(db, replica.id, { includeOwnWrites: readOnly }).map(({ name }) => name));
  for (const name of names) {
    report.addSkip(name, PURGED_CONTENT_SKIP_REASON);
    context.syncedNames.delete(name);
  }
  const newNames = names.difference(listSkippedFiles(db, replica));
  if (newNames.size) {
    await runSyncTransaction(context, () => newNames.forEach((name) => setFileSkipped(db, replica, name, true)));
  }
  return names;
}

export function removeFileBase({ wiki: { db }, replica }: SyncContext, { name, pathRef }: MappedFile): void {
  const base = findMergeBase(db, replica.id, pathRef);
  if (base?.name === name) removeMergeBase(db, base);
}

function mapRemoteFile({ wiki, replica }: SyncContext, name: string | undefined): MappedFile | undefined {
  if (name === undefined) return undefined;
  const pathRef = mapFileToWikiPath(replica.prefix, name, wiki.db);
  return isSkipReason(pathRef) ? undefined : { name, pathRef };
}
