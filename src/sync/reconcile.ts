import { decodeText, isWithinPrefix, joinPath, quoteValue } from "../core/mod.ts";
import { applyMove } from "../links/mod.ts";
import { findPageById, findTombstone, getLastSeq, isPurgedContent } from "../store/mod.ts";
import {
  createConflictCopy,
  deleteEntry,
  moveToConflictPath,
  type SyncTransaction,
  writeContent,
} from "./entry_writes.ts";
import {
  createTextContent,
  type FileContent,
  getStorageRef,
  type IncomingChange,
  type MappedFile,
} from "./incoming_changes.ts";
import { mergeIndexPage } from "./merge_index.ts";
import { mergeLog } from "./merge_log.ts";
import type { SkipReason } from "./path_mapping.ts";
import { PURGED_CONTENT_SKIP_REASON, type SyncOutcome, type SyncWarning } from "./report.ts";
import {
  findBasePageId,
  findImportedBase,
  findMergeBase,
  hasIncomingWrite,
  hasUnsentMove,
  isBasePurged,
  type MergeBase,
  readBaseText,
  rekeyMergeBase,
  removeMergeBase,
  saveMergeBase,
} from "./state/bases.ts";
import { saveOriginalFileName } from "./state/file_names.ts";
import {
  findStoredEntry,
  hasCurrentHashBeforeSeq,
  hasHashSinceSeq,
  readStoredEntry,
  type StoredEntry,
  toFileKey,
} from "./state/stored_entries.ts";

/** An incoming change with the result of rename and replacement detection for its file. */
export interface ChangeWithIdentity extends IncomingChange {
  /** Whether `from` is proven to be the same file. Defaults to true if the content is unchanged. */
  isRenameProven?: boolean;
  /** Whether a different document may have replaced the file, in which case wiki edits must not be merged into it. */
  isReplacement?: boolean;
}

export interface ReconcileResult {
  outcome: SyncOutcome;
  warning?: SyncWarning;
}

/** A nested index.md is an ordinary section page, in which two edits of one line conflict. */
const ROOT_INDEX_PATTERN = /^(wiki\/)?index\.md$/i;

/**
 * Applies `change` to the wiki with a three-way merge, and saves the replica's version as the merge base. Any remaining
 * difference from the base is therefore a newer wiki edit. The function is idempotent. For purged content it returns a
 * `SkipReason` and has no side effects.
 */
export function reconcileChange(tx: SyncTransaction, change: ChangeWithIdentity): ReconcileResult | SkipReason {
  const { db, replica } = tx;
  const { name, pathRef, content, from } = change;
  if (!content) return applyDeletion(tx, change);
  if (isPurgedContent(db, content.bytes) && findStoredEntry(tx, pathRef)?.sha256 !== content.sha256) {
    return PURGED_CONTENT_SKIP_REASON;
  }
  const previousBase = findMergeBase(db, replica.id, from?.pathRef ?? pathRef);
  const isEditOfPurged = previousBase && previousBase.sha256 !== content.sha256 && isBasePurged(db, previousBase);
  if (isEditOfPurged && hasPrefixWithHash(content.bytes, previousBase.sha256)) return PURGED_CONTENT_SKIP_REASON;
  const { base: movedBase, warning } = from ? applyRename(tx, from, change) : {};
  const base = from ? movedBase ?? findMergeBase(db, replica.id, pathRef) : previousBase;
  const result = applyContent(tx, change, content, base);
  if (warning) result.warning ??= warning;
  if (isEditOfPurged && result.outcome !== "conflicts" && result.outcome !== "unchanged") {
    const message = "its file's previous version was purged; check that the edited file has none of that text";
    result.warning = { kind: "restored", path: pathRef.path, message };
  }
  if (base?.sha256 === content.sha256 && base.name === name && !tx.overwrite) return result;

  const storageRef = getStorageRef(pathRef, content);
  saveMergeBase(
    db,
    storageRef,
    { replica_id: replica.id, name, sha256: content.sha256, seq: getLastSeq(db) },
    content.bytes,
  );
  // An existing page retains the letter case of its path.
  const path = result.outcome === "created" ? storageRef.path : findStoredEntry(tx, pathRef)?.path;
  if (path) saveOriginalFileName(db, { ...storageRef, path }, joinPath(replica.prefix, name));
  return movedBase && result.outcome !== "conflicts" ? { ...result, outcome: "moved" } : result;
}

/** Whether the first lines of `bytes`, with or without their last line feed, have the SHA-256 `expectedHash`. */
function hasPrefixWithHash(bytes: Uint8Array, expectedHash: string): boolean {
  const hash = globalThis.process.getBuiltinModule("node:crypto").createHash("sha256");
  for (let start = 0, end; (end = bytes.indexOf(0x0a, start)) >= 0; start = end + 1) {
    for (const chunk of [bytes.subarray(start, end), bytes.subarray(end, end + 1)]) {
      if (hash.update(chunk).copy().digest("hex") === expectedHash) return true;
    }
  }
  return false;
}

function applyDeletion(tx: SyncTransaction, { name, pathRef }: MappedFile): ReconcileResult {
  const base = findMergeBase(tx.db, tx.replica.id, pathRef);
  if (base?.name !== name) return { outcome: "unchanged" };
  removeMergeBase(tx.db, base);
  const ours = findStoredEntry(tx, pathRef);
  if (!ours) return { outcome: "unchanged" };
  if (ours.sha256 !== base.sha256) {
    const message = "its file was deleted, but it has edits in the wiki, so it was not deleted";
    return { outcome: "kept", warning: { kind: "restored", path: ours.path, message } };
  }
  deleteEntry(tx, ours);
  return { outcome: "deleted" };
}

/**
 * Applies a rename as a move, and returns the merge base under its new key. A rename that cannot be a move is treated
 * as a deletion and a new file. So is an unproven rename of a page with unsent edits, since the edits would be merged
 * into another document if the match is a false positive.
 */
function applyRename(
  tx: SyncTransaction,
  from: MappedFile,
  change: ChangeWithIdentity,
): { base?: MergeBase; warning?: SyncWarning } {
  const { name, pathRef, content } = change;
  const base = findMergeBase(tx.db, tx.replica.id, from.pathRef);
  if (base?.name !== from.name) return {};
  const ours = findStoredEntry(tx, from.pathRef);
  const isSamePath = base.key === toFileKey(pathRef);
  const existingEntry = isSamePath ? undefined : findStoredEntry(tx, pathRef);
  const isProven = isSamePath || (change.isRenameProven ?? base.sha256 === content?.sha256);
  const canMove = ours && !existingEntry && ours.kind === pathRef.kind && ours.kind !== "log" &&
    (isProven || ours.sha256 === base.sha256) && !findRelocatedPage(tx, base, ours);
  const isAlreadyMoved = !ours && existingEntry &&
    existingEntry.path === findTombstone(tx, from.pathRef.path)?.moved_to &&
    (isProven || existingEntry.sha256 === base.sha256);
  if (!canMove && !isAlreadyMoved) {
    const { warning } = applyDeletion(tx, from);
    if (!warning) return {};
    return {
      warning: { ...warning, message: `${warning.message}; the file may have been renamed to ${quoteValue(name)}` },
    };
  }
  if (canMove && ours.path !== pathRef.path) {
    const pages = ours.kind === "page" ? [{ page: ours.page, to: pathRef.path }] : [];
    const files = ours.kind === "file" ? [{ file: ours.file, to: pathRef.path }] : [];
    applyMove(tx, { pages, files, comment: tx.comment, isExternal: true });
  }
  return { base: rekeyMergeBase(tx.db, base, pathRef) };
}

function applyContent(
  tx: SyncTransaction,
  change: ChangeWithIdentity,
  theirs: FileContent,
  base: MergeBase | undefined,
): ReconcileResult {
  const existingEntry = findStoredEntry(tx, change.pathRef);
  const canFollowMove = base && !change.isReplacement && existingEntry?.sha256 !== theirs.sha256;
  const destination = canFollowMove &&
    (existingEntry ? findRelocatedPage(tx, base, existingEntry) : findMovedPage(tx, change));
  const moved = destination && !hasFileAtNewPath(tx, destination, base) && destination;
  const ours = moved || existingEntry;
  if (ours?.sha256 === theirs.sha256) {
    // After a rename, a title that is derived from the file name changes although the text does not.
    if (tx.replica.isAuthoritative && theirs.analysis) writeContent(tx, change, theirs, ours);
    return { outcome: "unchanged" };
  }
  if (base?.sha256 === theirs.sha256 && !tx.overwrite) return { outcome: "kept" };
  const acceptTheirs = (outcome: SyncOutcome, kind?: SyncWarning["kind"], message = ""): ReconcileResult => {
    writeContent(tx, change, theirs, ours);
    return { outcome, warning: kind && { kind, path: ours?.path ?? change.pathRef.path, message } };
  };
  if (!ours) {
    const wasDeleted = base && !tx.overwrite;
    return wasDeleted
      ? acceptTheirs("created", "restored", "it was deleted or moved in the wiki, but its file has new edits")
      : acceptTheirs("created");
  }
  const ancestor = base ?? findImportedBase(tx.db, change.pathRef);
  if (tx.overwrite || ours.sha256 === base?.sha256) return acceptTheirs("updated");
  if (!moved && ours.kind === "page" && isOtherDocument(tx, ours.page.id, base)) {
    const path = moveToConflictPath(tx, ours);
    writeContent(tx, change, theirs, undefined);
    const message = `another page was at its path in the wiki; that page is now ${quoteValue(path)}`;
    return { outcome: "conflicts", warning: { kind: "conflict", path: ours.path, message } };
  }
  // Keeps the page if the file is an old revision, or was written by sync but not recorded because of a crash.
  if (ours.kind === "page" && hasHashSinceSeq(tx, ours.page, theirs.sha256, base?.seq ?? 0)) return { outcome: "kept" };
  if (ours.sha256 === ancestor?.sha256) return acceptTheirs("updated");
  // A purge rolled the page back to an older revision, which does not count as a conflicting edit.
  const isRolledBack = base && ours.kind === "page" && isBasePurged(tx.db, base) &&
    hasCurrentHashBeforeSeq(tx, ours.page, base.seq);
  if (isRolledBack) return acceptTheirs("updated");

  const text = mergeContent(tx, change, ancestor && readBaseText(tx.db, ancestor), ours, theirs);
  if (text !== undefined) {
    writeContent(tx, change, createTextContent(text), ours);
    return { outcome: "merged" };
  }
  if (!base && tx.replica.kind === "import" && ours.kind === "page") {
    return acceptTheirs(
      "updated",
      "replaced",
      `the file replaced a page that was not imported; its text is in revision ${ours.page.rev}`,
    );
  }
  // The incoming version is stored at the path, so that the replica's later edits apply to it and an editor's open file
  // remains.
  const cause = change.isReplacement ? "its file now appears to contain another document" : "both sides changed it";
  return acceptTheirs(
    "conflicts",
    "conflict",
    `${cause}; the wiki's version is now ${quoteValue(createConflictCopy(tx, ours))}`,
  );
}

/** Whether the page `pageId` and the file at its path, last synced as `base`, are different documents. */
function isOtherDocument({ db, replica }: SyncTransaction, pageId: number, base: MergeBase | undefined): boolean {
  const basePageId = base && findBasePageId(db, base);
  return basePageId === undefined ? hasUnsentMove(db, replica.id, pageId) : basePageId !== pageId;
}

/**
 * Whether the moved page `entry` was updated from a file at its new path after `formerBase`. That file may be another
 * document.
 */
function hasFileAtNewPath({ db, replica }: SyncTransaction, entry: StoredEntry, formerBase: MergeBase): boolean {
  return entry.kind === "page" && !!findMergeBase(db, replica.id, entry) &&
    hasIncomingWrite(db, replica.kind, entry.page.id, formerBase.seq);
}

/** Finds the page that was moved from `pathRef` in the wiki, so that an edit of its file is applied to it. */
function findMovedPage(tx: SyncTransaction, { pathRef }: MappedFile): StoredEntry | undefined {
  return pathRef.kind === "page" ? findPageInReplica(tx, findTombstone(tx, pathRef.path)?.moved_to) : undefined;
}

/** Finds the page of `base`, if it was moved in the wiki and `existingEntry` is another page at its old path. */
function findRelocatedPage(tx: SyncTransaction, base: MergeBase, existingEntry: StoredEntry): StoredEntry | undefined {
  if (existingEntry.kind !== "page" || tx.overwrite) return undefined;
  const pageId = findBasePageId(tx.db, base) ?? existingEntry.page.id;
  const path = pageId === existingEntry.page.id ? undefined : findPageById(tx, pageId)?.path;
  return findPageInReplica(tx, path);
}

function findPageInReplica(tx: SyncTransaction, path: string | undefined): StoredEntry | undefined {
  const isInReplica = path && (tx.replica.kind === "import" || isWithinPrefix(path, tx.replica.prefix));
  return isInReplica ? findStoredEntry(tx, { kind: "page", path }) : undefined;
}

function mergeContent(
  tx: SyncTransaction,
  { name, isReplacement }: ChangeWithIdentity,
  base: string | undefined,
  entry: StoredEntry,
  { text }: FileContent,
): string | undefined {
  if (text === undefined || entry.kind === "file") return undefined;
  const ours = decodeText(readStoredEntry(tx, entry));
  if (entry.kind === "log" || /(^|\/)log\.md$/i.test(name)) return mergeLog(base ?? "", ours, text);
  if (ROOT_INDEX_PATTERN.test(name) && (base !== undefined || tx.replica.kind !== "import")) {
    return mergeIndexPage(base ?? "", ours, text);
  }
  const merged = base === undefined || isReplacement ? undefined : tx.text.mergeTexts(base, text, ours);
  return merged && "text" in merged ? merged.text : undefined;
}
