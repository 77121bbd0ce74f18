import { isUtf8 } from "node:buffer";
import { readFileSync, type Stats } from "node:fs";
import { computeSha256, decodeText, encodeText, getBaseName, LIMITS, quoteValue } from "../../core/mod.ts";
import { type Database, scanForPurgedContent } from "../../store/mod.ts";
import { runTask } from "../../workers/mod.ts";
import { toSkipReason } from "../path_mapping.ts";
import type { SyncReport } from "../report.ts";
import type { WikiPathRef } from "../state/stored_entries.ts";
import { type FileJournal, getJournalFileName, type JournalRecord } from "./file_journal.ts";
import { getFileVersionFingerprint } from "./sync_directory.ts";

/** The retention period of an unmodified displaced file. No portable call reports whether a program has it open. */
export const DISPLACED_FILE_RETENTION_MS = 24 * 60 * 60_000;
/** The interval for rereading an unmodified displaced file, to detect a purge of its content. */
const RECHECK_INTERVAL_MS = 60_000;

/**
 * Completes interrupted journal operations, and recovers modifications of displaced files into the synced directory.
 */
export class DisplacedFileMonitor {
  /** Caches the fingerprints of displaced files that matched their records, keyed by entry id. */
  #verifiedStamps = new Map<string, string>();
  #stampsClearedAt = 0;

  constructor(readonly db: Database) {}

  /** Checks each included entry of `journal`. An entry that cannot be checked is reported and retained. */
  async checkEntries(
    journal: FileJournal,
    report: SyncReport,
    now: number = Date.now(),
    isIncluded: (id: string) => boolean = () => true,
  ): Promise<void> {
    if (now - this.#stampsClearedAt > RECHECK_INTERVAL_MS) {
      this.#verifiedStamps.clear();
      this.#stampsClearedAt = now;
    }
    for (const { id, isInterrupted } of journal.listEntries().filter(({ id }) => isIncluded(id))) {
      try {
        const stat = journal.statFile(id, "old");
        if (isInterrupted && (stat || journal.statFile(id, "copy"))) journal.resumeReplacement(id);
        if (stat) await this.#checkEntry(journal, id, stat, report, now);
        else journal.deleteEntry(id);
      } catch (error) {
        report.addSkip(getJournalFileName(id, "old"), toSkipReason(error));
      }
    }
  }

  async #checkEntry(journal: FileJournal, id: string, stat: Stats, report: SyncReport, now: number): Promise<void> {
    const stamp = getFileVersionFingerprint(stat);
    if (stamp !== undefined && this.#verifiedStamps.get(id) === stamp) return;
    const record = journal.readRecord(id);
    // Deletes an entry left by a process that was killed after hard-linking the file back to its original name.
    if (stat.nlink > 1 && journal.syncDirectory.lstat(record.name)?.ino === stat.ino) return journal.deleteEntry(id);

    const isReadable = stat.isFile() && stat.size <= Math.max(record.size, LIMITS.pageBytes);
    const bytes = isReadable ? readFileSync(journal.getPath(id, "old")) : undefined;
    if (bytes && computeSha256(bytes) === record.sha256) {
      const isExpired = now - Math.max(Number.parseInt(getBaseName(id)), stat.mtimeMs) > DISPLACED_FILE_RETENTION_MS;
      if (isExpired || await scanForPurgedContent(this.db, bytes)) journal.deleteEntry(id);
      else if (stamp !== undefined) this.#verifiedStamps.set(id, stamp);
    } else if (bytes && await mergeAppendedText(journal, record, bytes)) {
      journal.writeRecord(id, { ...record, sha256: computeSha256(bytes), size: bytes.length });
    } else {
      const copyName = journal.moveToConflictCopy(id, record.name);
      const { path } = journal.syncDirectory.mapFileName(record.name) as WikiPathRef;
      const message = `its file was written during or after a sync replaced it; that version is now ${
        quoteValue(copyName)
      }`;
      report.counts.conflicts++;
      report.addWarning({ kind: "conflict", path, message });
    }
  }
}

/**
 * Merges text that was appended to a displaced file into the file now at its name. Returns false if the write was not
 * an append, if the merge conflicts, or if the file at that name may be another page.
 */
async function mergeAppendedText(journal: FileJournal, record: JournalRecord, displaced: Uint8Array): Promise<boolean> {
  const { syncDirectory } = journal;
  const { name } = record;
  const base = displaced.subarray(0, record.size);
  const isText = (syncDirectory.mapFileName(name) as WikiPathRef).kind !== "file" && isUtf8(base) && isUtf8(displaced);
  if (!isText || computeSha256(base) !== record.sha256 || !syncDirectory.lstat(name)?.isFile()) return false;
  try {
    syncDirectory.assertSafePath(name);
    const current = syncDirectory.readFile(name);
    const [baseText, currentText] = [decodeText(base), decodeText(current)];
    const currentLines = new Set(currentText.split("\n"));
    const hasAllBaseLines = baseText.split("\n").every((line) => !line || currentLines.has(line));
    if (!hasAllBaseLines || !listSuccessorHashes(journal, record).has(computeSha256(current))) return false;
    const merged = await runTask("mergeTexts", baseText, currentText, decodeText(displaced));
    if (!("text" in merged)) return false;
    journal.replaceFile(name, computeSha256(current), { name, bytes: encodeText(merged.text) });
    return true;
  } catch (error) {
    // Rethrows any error that is not specific to this file.
    toSkipReason(error);
    return false;
  }
}

/**
 * Returns the hashes of `record.replacement` and of the later versions that sync wrote with no external edit in
 * between.
 */
function listSuccessorHashes(journal: FileJournal, record: JournalRecord): Set<string | undefined> {
  const records = journal.listEntries().map(({ id }) => journal.readRecord(id))
    .filter(({ name, replacement }) => name === record.name && replacement?.name === name);
  const hashes = new Set([record.replacement?.sha256]);
  for (const hash of hashes) {
    for (const { sha256, replacement } of records) if (sha256 === hash) hashes.add(replacement?.sha256);
  }
  return hashes;
}
