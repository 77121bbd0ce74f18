import { quoteValue, WikiError } from "../../core/mod.ts";
import { type Database, isPurgedContent } from "../../store/mod.ts";
import { isBasePurged, listMergeBases, readBaseText, removeMergeBase, saveMergeBase } from "../state/bases.ts";
import { type Replica, updateReplicaProgress } from "../state/replicas.ts";
import type { FileJournal } from "./file_journal.ts";
import { GIT_IGNORED_SKIP } from "./sync_directory.ts";
import { listNetOutgoingEdits, type OutgoingEdit } from "../outgoing_edits.ts";
import { type SkipReason, toSkipReason } from "../path_mapping.ts";
import { runSyncTransaction, type SyncContext } from "../apply_changes.ts";
import { PURGED_CONTENT_SKIP_REASON } from "../report.ts";

const MIN_MASS_DELETION_COUNT = 10;
const FILES_PER_TRANSACTION = 200;

/**
 * Throws if all files of `side` were deleted, or at least `MIN_MASS_DELETION_COUNT` and over half, which is more likely
 * an accident than an intentional deletion.
 */
export function assertNoMassDeletion(side: string, deletedCount: number, totalCount: number): void {
  if (
    deletedCount <= 0 ||
    (deletedCount < totalCount && (deletedCount < MIN_MASS_DELETION_COUNT || deletedCount <= totalCount / 2))
  ) return;
  throw new WikiError(
    "bad_request",
    `${side} has lost ${deletedCount} of its ${totalCount} files; -allow-deletes deletes them on the other side too, ` +
      "and -reset copies them back",
  );
}

/** Writes the wiki's changes to the directory, without overwriting unimported modifications. */
export async function writeChangesToDirectory(
  context: SyncContext,
  journal: FileJournal,
  allowDeletes = false,
): Promise<void> {
  const { wiki: { db }, replica, report } = context;
  const { edits, seq } = listNetOutgoingEdits(context);
  const isIgnored = journal.syncDirectory.createIgnorePredicate();
  let isComplete = true;
  /**
   * Runs `action`. If it returns a `SkipReason` or throws a file error, reports `edit` as skipped and returns false.
   */
  const tryAction = (edit: OutgoingEdit, action: () => SkipReason | undefined): boolean => {
    let skip: SkipReason | undefined;
    try {
      skip = action();
    } catch (error) {
      skip = toSkipReason(error);
    }
    if (!skip) return true;
    report.addSkip(edit.name, skip);
    return isComplete = false;
  };
  const findIgnoreSkip = async ({ name, base }: OutgoingEdit) =>
    await isIgnored(name) || base && await isIgnored(base.name) ? { ...GIT_IGNORED_SKIP, isFailure: true } : undefined;
  const pendingEdits: OutgoingEdit[] = [];
  for (const edit of edits) {
    // Skips a renamed file with purged text without reporting it, since the scan reported it under its new name.
    if (edit.base && isBasePurged(db, edit.base) && !journal.syncDirectory.lstat(edit.base.name)) {
      isComplete = false;
      continue;
    }
    const skip = await findIgnoreSkip(edit).catch(toSkipReason);
    if (tryAction(edit, () => skip)) pendingEdits.push(edit);
  }
  // Deletions are applied first, since a directory may replace a deleted file.
  pendingEdits.sort((a, b) => Number(!!a.content) - Number(!!b.content));
  // Subtracts new files so that a move, which is one deletion plus one new file, does not count as a deletion.
  const deletedCount = pendingEdits.filter(({ content }) => !content).length -
    pendingEdits.filter(({ base }) => !base).length;
  if (deletedCount > 0 && !allowDeletes) {
    assertNoMassDeletion(
      replica.prefix ? `section ${quoteValue(replica.prefix)}` : "the wiki",
      deletedCount,
      listMergeBases(db, replica.id).length,
    );
  }

  for (let start = 0; start < pendingEdits.length; start += FILES_PER_TRANSACTION) {
    const appliedEdits = pendingEdits.slice(start, start + FILES_PER_TRANSACTION).flatMap((edit) =>
      tryAction(edit, () => applyEdit(context, journal, edit))
        ? { ...edit, file_id: journal.syncDirectory.getFileId(edit.name) }
        : []
    );
    await runSyncTransaction(context, () => {
      for (const edit of appliedEdits) saveAppliedEdit(db, replica, edit, seq);
    });
  }
  // The next pass retries the skipped edits.
  if (isComplete) await runSyncTransaction(context, () => updateReplicaProgress(db, replica, { sent_seq: seq }));
}

/** Updates the merge base of a file that now has `edit`, which includes the changes up to `seq`. */
export function saveAppliedEdit(
  db: Database,
  replica: Replica,
  edit: OutgoingEdit & { file_id?: string },
  seq: number,
): void {
  const { pathRef, name, base, content, file_id } = edit;
  if (!content) return removeMergeBase(db, base!);
  saveMergeBase(
    db,
    pathRef,
    { replica_id: replica.id, name, sha256: content.sha256, seq, file_id },
    content.readBytes(),
  );
}

function applyEdit(
  { wiki: { db }, report }: SyncContext,
  journal: FileJournal,
  { name, base, content }: OutgoingEdit,
): SkipReason | undefined {
  const { syncDirectory } = journal;
  const bytes = content?.readBytes();
  if (content && !bytes) throw new WikiError("bad_request", "its text was purged during the sync");
  if (!base) journal.createFile(name, bytes!);
  else {
    syncDirectory.assertSafePath(base.name);
    const isOnlyCopy = readBaseText(db, base) === undefined && syncDirectory.lstat(base.name)?.isFile();
    if (isOnlyCopy && isPurgedContent(db, syncDirectory.readFile(base.name))) return PURGED_CONTENT_SKIP_REASON;
    journal.replaceFile(base.name, base.sha256, bytes && { name, bytes });
  }
  report.counts[content ? "written" : "removed"]++;
}
