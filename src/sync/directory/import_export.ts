import { mkdirSync, readdirSync } from "node:fs";
import { encodeText, quoteValue, WikiError } from "../../core/mod.ts";
import {
  findRevisionBytes,
  getMirrorFilePath,
  type ScopedDatabase,
  type Wiki,
  type WriterContext,
} from "../../store/mod.ts";
import { applyIncomingChanges } from "../apply_changes.ts";
import { type IncomingChange, parseFileContent } from "../incoming_changes.ts";
import { isSkipReason, SECTION_PAGE_SKIP, toSkipReason } from "../path_mapping.ts";
import { SyncReport } from "../report.ts";
import { getEscapedFileName } from "../state/file_names.ts";
import { openReplica } from "../state/replicas.ts";
import { iterateRevisions, iterateStoredEntries, readStoredEntry } from "../state/stored_entries.ts";
import type { SyncDirectory, SyncDirectoryEntry } from "./sync_directory.ts";

/** The name starts with a dot, so that an import of the exported directory skips it. */
const HISTORY_DIRECTORY = ".history";

export interface ImportOptions {
  /** Imports the files even if that overrides edits, moves and deletions made in the wiki. */
  overwrite?: boolean;
  /** Imports only this file of the directory. It was named explicitly, so it may be ignored or a symbolic link. */
  fileName?: string;
  dryRun?: boolean;
  onProgress?(processedCount: number, totalCount: number): void;
}

/** Imports the Markdown files and attachments in `directory`. It deletes no page and does not write to `directory`. */
export async function importDirectory(
  wiki: Wiki,
  writer: WriterContext,
  directory: SyncDirectory,
  { overwrite, fileName, dryRun, onProgress }: ImportOptions = {},
): Promise<SyncReport> {
  if (!directory.exists) {
    throw new WikiError("not_found", `cannot import ${quoteValue(directory.root)}: it is not a directory or a file`);
  }
  const report = new SyncReport();
  // All imports share one set of merge bases, so the directory may be moved or downloaded again between imports.
  const replica = { ...await openReplica(wiki.db, "import", ""), prefix: directory.prefix };
  const listEntries = () => fileName ? [mapNamedFile(directory, fileName)] : directory.walkEntries();
  const totalCount = onProgress ? await countFiles(listEntries()) : 0;
  let processedCount = 0;
  await applyIncomingChanges({ wiki, replica, writer, report }, readFiles(directory, listEntries(), report), {
    comment: "import",
    overwrite,
    dryRun,
    onBatch: (fileCount) => onProgress?.(processedCount += fileCount, totalCount),
  });
  return report;
}

type EntryList = AsyncIterable<SyncDirectoryEntry> | SyncDirectoryEntry[];

function mapNamedFile(directory: SyncDirectory, name: string): SyncDirectoryEntry {
  const pathRef = directory.mapFileName(name);
  return { name, pathRef: isSkipReason(pathRef) ? { ...pathRef, isFailure: true } : pathRef };
}

async function countFiles(entries: EntryList): Promise<number> {
  let fileCount = 0;
  for await (const { pathRef } of entries) if (!isSkipReason(pathRef)) fileCount++;
  return fileCount;
}

async function* readFiles(
  directory: SyncDirectory,
  entries: EntryList,
  report: SyncReport,
): AsyncGenerator<IncomingChange> {
  for await (const { name, pathRef } of entries) {
    try {
      if (isSkipReason(pathRef)) report.addSkip(name, pathRef);
      else yield { name, pathRef, content: parseFileContent(pathRef, directory.readFile(name)) };
    } catch (error) {
      report.addSkip(name, toSkipReason(error));
    }
  }
}

export interface ExportOptions {
  history?: boolean;
  /** Allows a non-empty directory, and replaces files that have the same names. */
  overwrite?: boolean;
}

/** Writes a snapshot of the section `directory.prefix`, with unmodified content and the original file names. */
export function exportToDirectory(
  view: ScopedDatabase,
  directory: SyncDirectory,
  { history, overwrite }: ExportOptions = {},
): SyncReport {
  prepareOutputDirectory(directory, overwrite);
  const report = new SyncReport();
  const writeFile = (name: string, bytes: Uint8Array) => {
    try {
      // Git would execute hooks and config written there.
      if (/(^|\/)\.git(\/|$)/i.test(name)) throw new WikiError("bad_path", "the name .git is reserved by git");
      directory.writeFile(name, bytes, overwrite ? "w" : "wx");
      report.counts.written++;
    } catch (error) {
      report.addSkip(name, toSkipReason(error));
    }
  };
  view.db.runInSnapshot(() => {
    for (const entry of iterateStoredEntries(view, directory.prefix)) {
      const name = getEscapedFileName(view.db, directory.prefix, entry);
      if (name) writeFile(name, readStoredEntry(view, entry));
      else report.addSkip(entry.path, SECTION_PAGE_SKIP);
    }
    if (history) writeHistory(view, directory, writeFile);
  });
  return report;
}

function prepareOutputDirectory({ root }: SyncDirectory, overwrite = false): void {
  try {
    mkdirSync(root, { recursive: true });
  } catch (error) {
    throw new WikiError("bad_request", `cannot export to ${quoteValue(root)}: ${toSkipReason(error).reason}`);
  }
  if (overwrite || !readdirSync(root).length) return;
  throw new WikiError(
    "already_exists",
    `cannot export to ${quoteValue(root)}: it is not empty; pass -overwrite to write to it`,
  );
}

function writeHistory(
  view: ScopedDatabase,
  directory: SyncDirectory,
  writeFile: (name: string, bytes: Uint8Array) => void,
): void {
  const indexName = `${HISTORY_DIRECTORY}/revisions.jsonl`;
  directory.writeFile(indexName, new Uint8Array(), "w");
  for (const revision of iterateRevisions(view, directory.prefix)) {
    const { path, rev, title, author, comment, created_at, sha256 } = revision;
    const bytes = findRevisionBytes(view.db, revision.id);
    const file = bytes ? `pages/${getMirrorFilePath(revision)}` : null;
    if (bytes) writeFile(`${HISTORY_DIRECTORY}/${file}`, bytes);
    const line = JSON.stringify({ path, rev, title, author, comment, created_at, sha256, file });
    directory.writeFile(indexName, encodeText(`${line}\n`), "a");
  }
}
