import { decodeText } from "../core/mod.ts";
import { applyMove } from "../links/mod.ts";
import {
  deleteStoredFile,
  deleteStoredPage,
  parseLogPath,
  type Transaction,
  writeLogText,
  writePage,
  writeStoredFile,
} from "../store/mod.ts";
import { type FileContent, getStorageRef, type MappedFile } from "./incoming_changes.ts";
import type { Replica } from "./state/replicas.ts";
import {
  deleteLog,
  findStoredEntry,
  getConflictCopyPath,
  readStoredEntry,
  type StoredEntry,
} from "./state/stored_entries.ts";

// Applies the outcome of `reconcileChange` to a page, an attachment or a log.

/** A write transaction that applies the changes of `replica`. */
export interface SyncTransaction extends Transaction {
  replica: Replica;
  comment: string;
  /** Applies the replica's version regardless of changes made in the wiki. */
  overwrite?: boolean;
}

/** Stores `content` at the path of `ours`, which it replaces, or else at the path of its file. */
export function writeContent(
  tx: SyncTransaction,
  { pathRef }: MappedFile,
  content: FileContent,
  ours: StoredEntry | undefined,
): void {
  const { kind, path: mappedPath } = getStorageRef(pathRef, content);
  if (ours && ours.kind !== kind) deleteEntry(tx, ours);
  const path = ours?.kind === kind ? ours.path : mappedPath;
  const { bytes, text = "", analysis } = content;
  if (kind === "file") writeStoredFile(tx, path, bytes, tx.comment);
  else if (kind === "log") writeLogText(tx, parseLogPath(path)!, text, tx.comment);
  else {
    const canReuseAnalysis = analysis && path === mappedPath &&
      (ours?.kind !== "page" || tx.replica.isAuthoritative || canUseDerivedTitle(tx, ours, analysis.title));
    writePage(tx, {
      path,
      text,
      comment: tx.comment,
      analysis: canReuseAnalysis ? analysis : undefined,
      encoded: content,
    });
  }
}

/**
 * Whether `title`, which is derived from the incoming text, can be stored. A title that was set explicitly in the wiki
 * is preserved, while a title derived from the page's text is updated.
 */
function canUseDerivedTitle(tx: SyncTransaction, ours: StoredEntry & { kind: "page" }, title: string): boolean {
  if (title === ours.page.title) return true;
  const input = { path: ours.path, text: decodeText(readStoredEntry(tx, ours)), fromFile: true };
  return tx.analyzePage(input).title === ours.page.title;
}

export function deleteEntry(tx: SyncTransaction, entry: StoredEntry): void {
  if (entry.kind === "page") deleteStoredPage(tx, entry.page, tx.comment);
  else if (entry.kind === "file") deleteStoredFile(tx, entry.file, tx.comment);
  else deleteLog(tx, entry.path, tx.comment);
}

/** Stores the current content of `ours` as a new entry with the same author. Returns the path of the copy. */
export function createConflictCopy(tx: SyncTransaction, ours: StoredEntry): string {
  const path = getConflictCopyPath(ours);
  const bytes = readStoredEntry(tx, ours);
  const comment = `one side of a conflict in ${ours.path}`;
  if (ours.kind === "file") {
    writeStoredFile({ ...tx, author: ours.file.author, at: ours.file.updated_at }, path, bytes, comment);
  }
  if (ours.kind === "page") {
    const { author, updated_at: at, title } = ours.page;
    writePage({ ...tx, author, at }, { path, text: decodeText(bytes), title, comment });
  }
  return path;
}

/** Moves the page with its history, so that edits of its former file still apply to it. Returns its new path. */
export function moveToConflictPath(tx: SyncTransaction, entry: StoredEntry & { kind: "page" }): string {
  const to = getConflictCopyPath(entry);
  if (findStoredEntry(tx, { kind: "page", path: to })) {
    // The path includes the text's hash, so the existing copy has or had this text.
    deleteEntry(tx, entry);
  } else applyMove(tx, { pages: [{ page: entry.page, to }], files: [], comment: tx.comment, isExternal: true });
  return to;
}
