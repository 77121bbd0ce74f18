import { computeSha256, encodeText, tryStat, writeFileAtomically } from "../../core/mod.ts";
import { type Database, getLastSeq } from "../../store/mod.ts";
import type { FileJournal } from "../directory/file_journal.ts";
import type { FileEdit } from "./mounted_directory.ts";

// Makes a write of several files atomic across a crash. The log exists only while such a write is running.

interface UndoLog {
  /** The last sequence number once the write has committed. */
  seq: number;
  /** The commit that was checked out. */
  head?: string;
  edits: { before?: { name: string; base64: string }; after?: { name: string; sha256: string } }[];
}

/** Records `edits` before they are applied. Call it in their transaction. */
export function writeUndoLog(db: Database, head: string | undefined, edits: FileEdit[]): void {
  const undoLog: UndoLog = {
    seq: getLastSeq(db),
    head,
    edits: edits.map(({ before, after }) => ({
      before: before && { name: before.name, base64: before.bytes.toBase64() },
      after: after && { name: after.name, sha256: computeSha256(after.bytes) },
    })),
  };
  const path = getUndoLogPath(db);
  writeFileAtomically(path, encodeText(JSON.stringify(undoLog)), { mode: 0o600, temporaryPath: `${path}.tmp` });
}

export function hasUndoLog(db: Database): boolean {
  return tryStat(getUndoLogPath(db)) !== undefined;
}

export function deleteUndoLog(db: Database): void {
  if (hasUndoLog(db)) Deno.removeSync(getUndoLogPath(db));
}

/**
 * Reverts the files that a killed process wrote without committing. If `head` has moved since, the files may have been
 * committed or belong to another branch, and remain.
 */
export function applyUndoLog(db: Database, head: string | undefined, journal: FileJournal): void {
  const undoLog: UndoLog = JSON.parse(Deno.readTextFileSync(getUndoLogPath(db)));
  if (undoLog.head !== head || getLastSeq(db) >= undoLog.seq) return;
  for (const { before, after } of undoLog.edits.reverse()) {
    revertFileEdit(journal, before && { name: before.name, bytes: Uint8Array.fromBase64(before.base64) }, after);
  }
}

/** Replaces the file `after` with `before`. Does nothing if the file is in any other state, or cannot be written. */
export function revertFileEdit(
  journal: FileJournal,
  before: FileEdit["before"],
  after: { name: string; sha256: string } | undefined,
): void {
  try {
    if (after) journal.replaceFile(after.name, after.sha256, before);
    else journal.createFile(before!.name, before!.bytes);
  } catch {
    // The next pull reads the file as it is.
  }
}

function getUndoLogPath(db: Database): string {
  return `${db.file}-undo`;
}
