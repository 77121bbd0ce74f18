import { readdirSync, type Stats } from "node:fs";
import { computeSha256, decodeText, encodeText, getParentPath, joinPath, LIMITS } from "../../core/mod.ts";
import { assertPageSize, EMPTY_LOG, getLogPath, parseLogPath, splitLog, type Wiki } from "../../store/mod.ts";
import { type MountOptions, SyncDirectory, type SyncDirectoryEntry } from "../directory/sync_directory.ts";
import { isSkipReason, type SkipReason, toSkipReason } from "../path_mapping.ts";
import { toFileKey, type WikiPathRef } from "../state/stored_entries.ts";

/** Not `log` or `logs`, which many projects' ignore rules match. */
const LOG_ENTRIES_DIRECTORY = "log-entries";
/** Captures the directory of the log, and a prefix of the entry's SHA-256. */
const LOG_ENTRY_PATTERN = /^((?:[^/]+\/)?)log-entries\/\d{8}T\d{9}Z-([0-9a-f]{8})\.md$/;

/** The replacement, creation or removal of one file on disk. */
export interface FileEdit {
  before?: { name: string; bytes: Uint8Array };
  after?: { name: string; bytes: Uint8Array };
}

/** Replaces CRLF with LF, so that a text has the same hash in every clone, whatever `core.autocrlf` is. */
export function convertToLf(text: string): string {
  return text.includes("\r\n") ? text.replace(/(?<!\r)\r+\n/g, "\n") : text;
}

/** Returns the name of the log and the hash prefix of the entry, if `name` is the file of a log entry. */
export function parseLogEntryName(name: string): { logName: string; hashPrefix: string } | undefined {
  const [, directory, hashPrefix] = LOG_ENTRY_PATTERN.exec(name) ?? [];
  const logName = `${directory}log.md`;
  return hashPrefix && parseLogPath(logName) !== undefined ? { logName, hashPrefix } : undefined;
}

/**
 * Presents a mounted directory to the sync as the store has it: texts have LF line endings, and a log is one file. On
 * disk a log is an optional log.md followed by one file for each entry, so that git merges appends without a conflict.
 */
export class MountedDirectory extends SyncDirectory {
  /** The files as they are on disk. */
  readonly files: SyncDirectory;
  /** The names of the files on disk that were read since this set was last cleared. */
  readonly readNames = new Set<string>();

  constructor(wiki: Wiki, directory: string, mount: MountOptions) {
    super(wiki, directory, "", mount);
    this.files = new SyncDirectory(wiki, directory, "", mount);
  }

  /** Maps the name of a file on disk to the page, attachment or log that has its content. */
  mapDiskName(name: string): WikiPathRef | SkipReason {
    return this.mapFileName(parseLogEntryName(name)?.logName ?? name);
  }

  override async *walkEntries(isKnown?: (name: string) => boolean): AsyncGenerator<SyncDirectoryEntry> {
    if (!this.exists) return;
    const logsByKey = new Map<string, SyncDirectoryEntry>();
    // A directory's files precede its subdirectories, so an existing log.md provides the name of its log.
    for await (const entry of this.files.walkEntries(isKnown)) {
      const pathRef = isSkipReason(entry.pathRef) ? entry.pathRef : this.mapDiskName(entry.name);
      if (isSkipReason(pathRef) || pathRef.kind !== "log") yield entry;
      else {
        logsByKey.getOrInsert(toFileKey(pathRef), {
          name: parseLogEntryName(entry.name)?.logName ?? entry.name,
          pathRef,
        });
      }
    }
    yield* logsByKey.values();
  }

  /** For a log, returns the status of its first file. */
  override lstat(name: string): Stats | undefined {
    const isLog = parseLogPath(name) !== undefined;
    return this.files.lstat(name) ??
      (isLog ? this.files.lstat(joinPath(getParentPath(name), LOG_ENTRIES_DIRECTORY)) : undefined);
  }

  override readFile(name: string): Uint8Array {
    if (parseLogPath(name) === undefined) return this.#readNormalizedFile(name);
    const { head, entries } = this.#readLog(name);
    return encodeText(joinLogParts(head, entries.values()));
  }

  /** Reads one file on disk with LF line endings. Returns undefined unless it is a readable regular file. */
  tryReadDiskFile(name: string): Uint8Array | undefined {
    try {
      return this.files.lstat(name)?.isFile() ? this.#readNormalizedFile(name) : undefined;
    } catch (error) {
      // Rethrows any error that is not specific to this file.
      toSkipReason(error);
    }
  }

  /**
   * Plans the edits on disk that replace `before`, a name in this view, with `after`. A replaced text file retains its
   * line endings.
   */
  planEdits(before: string | undefined, after: FileEdit["after"], at: string): FileEdit[] {
    const name = before ?? after!.name;
    if (parseLogPath(name) === undefined) return [this.#planFileEdit(before, after)];
    const text = after && decodeText(after.bytes);
    const { head, entries } = this.#readLog(name);
    const currentText = appendLineFeed(joinLogParts(head, entries.values()));
    const suffix = text?.startsWith(currentText) && text.slice(currentText.length);
    if (suffix && splitLog(text!).at(-1) === suffix) {
      const entryName = `${at.replace(/[-:.]/g, "")}-${computeSha256(suffix).slice(0, 8)}.md`;
      return [{
        after: { name: joinPath(getParentPath(name), LOG_ENTRIES_DIRECTORY, entryName), bytes: encodeText(suffix) },
      }];
    }
    // After any other change, as by an import or a purge, log.md has the text that is in no unchanged entry.
    const edits: FileEdit[] = [];
    let newHead = text;
    for (const [entryName, entry] of entries) {
      if (newHead?.includes(entry)) newHead = newHead.replace(entry, "");
      else edits.push(this.#planFileEdit(entryName, undefined));
    }
    const isImplicit = head === undefined && newHead === EMPTY_LOG && edits.length < entries.size;
    if (newHead === head || isImplicit) return edits;
    const newFile = newHead === undefined ? undefined : { name, bytes: encodeText(newHead) };
    return [...edits, this.#planFileEdit(head === undefined ? undefined : name, newFile)];
  }

  #planFileEdit(name: string | undefined, after: FileEdit["after"]): FileEdit {
    if (name === undefined) return { after };
    const before = { name, bytes: this.files.readFile(name) };
    const hasCrlf = after && this.#isText(name) && /^[^\n]*\r\n/.test(new TextDecoder().decode(before.bytes));
    const text = hasCrlf ? tryDecodeText(after.bytes) : undefined;
    return { before, after: text ? { ...after!, bytes: encodeText(text.replaceAll("\n", "\r\n")) } : after };
  }

  #isText(name: string): boolean {
    const pathRef = this.mapFileName(name);
    return !isSkipReason(pathRef) && pathRef.kind !== "file";
  }

  #readNormalizedFile(name: string): Uint8Array {
    this.readNames.add(name);
    const bytes = this.files.readFile(name);
    const text = bytes.includes(0x0d) && this.#isText(name) ? tryDecodeText(bytes) : undefined;
    return text ? encodeText(convertToLf(text)) : bytes;
  }

  /** Reads log.md and the entries by file name, oldest first. Omits an entry that is too large or not valid text. */
  #readLog(name: string): { head?: string; entries: Map<string, string> } {
    const directory = joinPath(getParentPath(name), LOG_ENTRIES_DIRECTORY);
    this.files.assertSafePath(getParentPath(name));
    const head = this.files.lstat(name)?.isFile() ? decodeText(this.#readNormalizedFile(name)) : undefined;
    const entries = new Map<string, string>();
    const listing = this.files.lstat(directory)?.isDirectory() ? readdirSync(`${this.root}/${directory}`) : [];
    let byteCount = 0;
    for (const entryName of listing.sort().map((baseName) => `${directory}/${baseName}`).filter(parseLogEntryName)) {
      const stat = this.files.lstat(entryName);
      if (!stat?.isFile() || stat.size > LIMITS.pageBytes) continue;
      assertPageSize(getLogPath(getParentPath(name)), byteCount += stat.size);
      const text = tryDecodeText(this.tryReadDiskFile(entryName) ?? new Uint8Array());
      if (text) entries.set(entryName, appendLineFeed(text));
    }
    return { head, entries };
  }
}

function joinLogParts(head: string | undefined, entries: Iterable<string>): string {
  const entriesText = [...entries].join("");
  return entriesText ? appendLineFeed(head ?? EMPTY_LOG) + entriesText : head ?? EMPTY_LOG;
}

function appendLineFeed(text: string): string {
  return !text || text.endsWith("\n") ? text : `${text}\n`;
}

function tryDecodeText(bytes: Uint8Array): string | undefined {
  try {
    return decodeText(bytes);
  } catch {
    return undefined;
  }
}
