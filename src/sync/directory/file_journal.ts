import { lstatSync, mkdirSync, readdirSync, readFileSync, rmSync, type Stats, writeFileSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import * as z from "zod";
import { computeSha256, getBaseName, getParentPath, joinPath, listAncestorPaths, WikiError } from "../../core/mod.ts";
import { getConflictCopyPath } from "../state/stored_entries.ts";
import { JOURNAL_DIRECTORY, type SyncDirectory } from "./sync_directory.ts";
import { copyFileOwner, JournalDirectories, setFileMode } from "./journal_directories.ts";
import { isSkipReason } from "../path_mapping.ts";

/**
 * The files of one entry are named ID.SUFFIX, where ID is a timestamp and a UUID:
 * `json` is the record, `old` the displaced inode, and `new` the replacement until it is installed. `new` is renamed to
 * `copy` while it is copied to its name on a file system without hard links. `tmp` is a record being written.
 */
const ENTRY_SUFFIXES = ["old", "new", "copy", "tmp", "json"] as const;
const ENTRY_FILE_PATTERN = /^(\d+-[\da-f-]{36})\.\w+$/;

const JOURNAL_RECORD_SCHEMA = z.object({
  /** The name that the file was displaced from. On disk, names are relative to the entry's mount point. */
  name: z.string(),
  /** The hash and size of the displaced file's content that sync has already processed. */
  sha256: z.string(),
  size: z.number(),
  /** Absent for a removal. */
  replacement: z.object({ name: z.string(), sha256: z.string() }).optional(),
});

export type JournalRecord = z.infer<typeof JOURNAL_RECORD_SCHEMA>;

/** An entry's `id` is MOUNT_POINT/ID, or only ID on the root's file system. The result is relative to the root. */
export function getJournalFileName(id: string, suffix: typeof ENTRY_SUFFIXES[number]): string {
  return joinPath(getParentPath(id), JOURNAL_DIRECTORY, `${getBaseName(id)}.${suffix}`);
}

/**
 * Creates, replaces and removes files in a synced directory without overwriting another program's write. An existing
 * file is never overwritten or unlinked: it is renamed into the journal directory, and its replacement is hard-linked
 * to the original name, which fails if that name exists. `DisplacedFileMonitor` checks the displaced files afterwards.
 *
 * All state is in the directory, so any wiki can finish an operation that a killed process began.
 */
export class FileJournal implements Disposable {
  private constructor(readonly syncDirectory: SyncDirectory, private readonly directories: JournalDirectories) {}

  /** Opens the journal and acquires its locks, so that no other wiki scans the directory during a replacement. */
  static async open(syncDirectory: SyncDirectory): Promise<FileJournal> {
    return new FileJournal(syncDirectory, await JournalDirectories.open(syncDirectory));
  }

  [Symbol.dispose](): void {
    this.directories[Symbol.dispose]();
  }

  /** Creates the file `name`. Throws if the name exists. */
  createFile(name: string, bytes: Uint8Array): void {
    this.syncDirectory.assertSafePath(name);
    const id = this.#allocateId(name);
    try {
      writeNewFile(this.getPath(id, "new"), bytes);
      if (!this.#installReplacement(id, name)) throw createUnreadContentError();
    } finally {
      this.deleteEntry(id);
    }
  }

  /**
   * Replaces the file `name`, or removes it if `replacement` is undefined. The replacement inherits the file's mode.
   * Throws unless the file's hash is `expectedHash`, or if another program saves it during the operation.
   */
  replaceFile(name: string, expectedHash: string, replacement?: { name: string; bytes: Uint8Array }): void {
    const { syncDirectory } = this;
    syncDirectory.assertSafePath(name);
    const stat = syncDirectory.lstat(name);
    if (!stat?.isFile() || computeSha256(syncDirectory.readFile(name)) !== expectedHash) {
      throw createUnreadContentError();
    }
    if (replacement && replacement.name !== name) {
      syncDirectory.assertNameAvailable(replacement.name, stat);
      if (syncDirectory.findMountPoint(replacement.name) !== syncDirectory.findMountPoint(name)) {
        this.createFile(replacement.name, replacement.bytes);
        return this.replaceFile(name, expectedHash);
      }
    }

    const id = this.#allocateId(name);
    const [path, displacedPath] = [join(syncDirectory.root, name), this.getPath(id, "old")];
    try {
      if (replacement) writeNewFile(this.getPath(id, "new"), replacement.bytes, stat);
      const summary = replacement && { name: replacement.name, sha256: computeSha256(replacement.bytes) };
      this.writeRecord(id, { name, sha256: expectedHash, size: stat.size, replacement: summary });
      Deno.renameSync(path, displacedPath);
    } catch (error) {
      this.deleteEntry(id);
      throw error;
    }
    // A save that occurred after the hash check is restored, so that the next pass merges it like any other edit.
    if (!isSameVersion(stat, lstatSync(displacedPath)) && tryLink(displacedPath, path)) {
      this.deleteEntry(id);
      throw createUnreadContentError();
    }
    if (replacement && !this.#installReplacement(id, replacement.name)) throw createUnreadContentError();
    if (replacement?.name !== name) syncDirectory.removeEmptyParents(name);
  }

  /**
   * Lists each file system's entries, oldest first. `isInterrupted` means that a killed process did not install its
   * replacement file.
   */
  listEntries(): { id: string; isInterrupted: boolean }[] {
    return this.directories.listMountPoints().flatMap((mountPoint) => {
      const fileNames = new Set(readdirSync(join(this.syncDirectory.root, mountPoint, JOURNAL_DIRECTORY)).sort());
      const ids = new Set([...fileNames].flatMap((fileName) => ENTRY_FILE_PATTERN.exec(fileName)?.[1] ?? []));
      return [...ids].map((id) => ({
        id: joinPath(mountPoint, id),
        isInterrupted: fileNames.has(`${id}.new`) || fileNames.has(`${id}.copy`),
      }));
    });
  }

  /** Lists the names of the files that interrupted entries displaced. They are not treated as deleted. */
  listDisplacedNames(): string[] {
    return this.listEntries().filter(({ isInterrupted }) => isInterrupted).flatMap(({ id }) => {
      try {
        return this.readRecord(id).name;
      } catch {
        return [];
      }
    });
  }

  /** Completes the replacement of an interrupted entry, unless another program has since created that file. */
  resumeReplacement(id: string): void {
    const name = this.readRecord(id).replacement?.name;
    const [newPath, copyPath] = [this.getPath(id, "new"), this.getPath(id, "copy")];
    if (name === undefined) return;
    this.syncDirectory.assertSafePath(name);
    if (this.statFile(id, "copy")?.isFile()) {
      const partial = this.syncDirectory.lstat(name)?.isFile() ? this.syncDirectory.readFile(name) : undefined;
      const complete = readFileSync(copyPath);
      if (partial && partial.length < complete.length && complete.subarray(0, partial.length).equals(partial)) {
        this.replaceFile(name, computeSha256(partial), { name, bytes: complete });
      }
      Deno.renameSync(copyPath, newPath);
    }
    const stat = this.statFile(id, "new");
    // A second link means that the replacement was installed, though it may have been renamed since.
    if (stat?.isFile() && stat.nlink === 1) this.#installReplacement(id, name);
    rmSync(newPath, { force: true });
  }

  /**
   * Moves the displaced inode to a conflict copy in the directory of `name`, where open descriptors remain writable.
   * Returns the name of the copy.
   */
  moveToConflictCopy(id: string, name: string): string {
    const copyName = getConflictCopyPath({ kind: "file", path: name, sha256: computeSha256(crypto.randomUUID()) });
    const copyPath = join(this.syncDirectory.root, copyName);
    this.syncDirectory.assertNameAvailable(copyName);
    mkdirSync(dirname(copyPath), { recursive: true });
    Deno.renameSync(this.getPath(id, "old"), copyPath);
    this.deleteEntry(id);
    return copyName;
  }

  /**
   * Reads and validates the record of entry `id`. Rejects unsyncable file names, since a repository can contain a
   * forged record.
   */
  readRecord(id: string): JournalRecord {
    const text = this.statFile(id, "json")?.isFile() ? readFileSync(this.getPath(id, "json"), "utf8") : "";
    try {
      const record = mapRecordNames(
        JOURNAL_RECORD_SCHEMA.parse(JSON.parse(text)),
        (name) => joinPath(getParentPath(id), name),
      );
      const names = [record.name, record.replacement?.name ?? record.name];
      if (names.every((name) => !isSkipReason(this.syncDirectory.mapFileName(name)))) return record;
    } catch {
      // Reported below.
    }
    throw new WikiError("bad_request", "this displaced file has no valid journal record; move or delete it");
  }

  /**
   * Does not use `writeFileAtomically`: other users may write to the journal directory, so the temporary file is created
   * exclusively, which follows no symbolic link, and inherits the directory's owner.
   */
  writeRecord(id: string, record: JournalRecord): void {
    const temporaryPath = this.getPath(id, "tmp");
    if (this.statFile(id, "tmp")) Deno.removeSync(temporaryPath);
    writeNewFile(
      temporaryPath,
      JSON.stringify(mapRecordNames(record, (name) => posix.relative(`/${getParentPath(id)}`, `/${name}`))),
    );
    Deno.renameSync(temporaryPath, this.getPath(id, "json"));
  }

  /** Deletes the displaced file first, so that it never exists without its record. */
  deleteEntry(id: string): void {
    for (const suffix of ENTRY_SUFFIXES) if (this.statFile(id, suffix)) Deno.removeSync(this.getPath(id, suffix));
  }

  getPath(id: string, suffix: typeof ENTRY_SUFFIXES[number]): string {
    return join(this.syncDirectory.root, getJournalFileName(id, suffix));
  }

  statFile(id: string, suffix: typeof ENTRY_SUFFIXES[number]): Stats | undefined {
    return lstatSync(this.getPath(id, suffix), { throwIfNoEntry: false });
  }

  /** Returns the id for a new entry on the file system of the file `name`. */
  #allocateId(name: string): string {
    const mountPoint = this.syncDirectory.findMountPoint(name);
    this.directories.prepareDirectory(mountPoint);
    return joinPath(mountPoint, `${Date.now()}-${crypto.randomUUID()}`);
  }

  /** Returns false if `name` exists. */
  #installReplacement(id: string, name: string): boolean {
    const [path, newPath, copyPath] = [
      join(this.syncDirectory.root, name),
      this.getPath(id, "new"),
      this.getPath(id, "copy"),
    ];
    for (const parent of listAncestorPaths(getParentPath(name)).filter((parent) => !this.syncDirectory.lstat(parent))) {
      const directory = join(this.syncDirectory.root, parent);
      mkdirSync(directory, { recursive: true });
      copyFileOwner(directory, lstatSync(dirname(directory)));
    }
    const isLinked = tryLink(newPath, path);
    if (isLinked || this.syncDirectory.lstat(name)) {
      Deno.removeSync(newPath);
      return isLinked;
    }
    // Without hard links, an exclusive create is the only operation that cannot overwrite a concurrent save.
    if (!this.statFile(id, "json")) {
      this.writeRecord(id, { name, sha256: "", size: 0, replacement: { name, sha256: "" } });
    }
    Deno.renameSync(newPath, copyPath);
    let isCopied = true;
    try {
      writeFileSync(path, readFileSync(copyPath), { flag: "wx", flush: true, mode: lstatSync(copyPath).mode });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
      isCopied = false;
    }
    Deno.removeSync(copyPath);
    return isCopied;
  }
}

function mapRecordNames(
  { name, replacement, ...rest }: JournalRecord,
  mapName: (name: string) => string,
): JournalRecord {
  return {
    name: mapName(name),
    ...rest,
    replacement: replacement && { ...replacement, name: mapName(replacement.name) },
  };
}

function createUnreadContentError(): WikiError {
  return new WikiError(
    "bad_request",
    "it has content that the wiki has not read: another program has just changed it, or lint reports it as not served",
  );
}

function isSameVersion(first: Stats, second: Stats): boolean {
  return first.ino === second.ino && first.size === second.size && first.mtimeMs === second.mtimeMs;
}

/** Returns false if `newPath` exists or the file system has no hard links, for which the error code varies. */
function tryLink(existingPath: string, newPath: string): boolean {
  try {
    Deno.linkSync(existingPath, newPath);
    return true;
  } catch {
    return false;
  }
}

/** The file inherits the owner and mode of `replacedFile`, or else the owner of its directory. */
function writeNewFile(path: string, content: Uint8Array | string, replacedFile?: Stats): void {
  writeFileSync(path, content, { flag: "wx", flush: true, mode: replacedFile?.mode });
  copyFileOwner(path, replacedFile ?? lstatSync(dirname(path)));
  if (replacedFile) setFileMode(path, replacedFile.mode);
}
