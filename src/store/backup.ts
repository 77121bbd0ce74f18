import { randomBytes } from "node:crypto";
import { existsSync, lstatSync, readdirSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { quoteValue, WikiError } from "../core/mod.ts";
import { listDatabaseFiles } from "./database_file.ts";
import { verifyDatabase, type VerifyReport } from "./verify/mod.ts";
import type { Wiki } from "./wiki.ts";

export interface BackupResult extends VerifyReport {
  /** The path of the copy. It ends in `.damaged` if verification found problems. */
  file: string;
  bytes: number;
}

const TEMP_FILE_SUFFIX = /^\.partial-[\da-f]{8}(-journal|-wal|-shm)?$/;

/**
 * Copies a consistent snapshot of the database to a temporary file, verifies it, syncs it and renames it to `target`. A
 * copy that fails verification may still be the least corrupt copy, so it is saved as `<target>.damaged`.
 * @throws `already_exists` if `target` exists and `overwrite` is false, `bad_request` if it is not a valid destination.
 */
export async function createBackup({ db }: Wiki, target: string, { overwrite = false } = {}): Promise<BackupResult> {
  const tempFile = `${target}.partial-${randomBytes(4).toString("hex")}`;
  try {
    assertValidTarget(target, db.file, overwrite);
    removeTempFiles(target);
    writeFileSync(tempFile, "", { flag: "wx", mode: 0o600 });
    // Use the real path, since SQLite would parse a name that starts with "file:" as a URI.
    const realPath = realpathSync(tempFile);
    await db.copyTo(realPath);
    const report = await verifyDatabase(realPath);
    const file = report.problems.total ? `${target}.damaged` : target;
    syncToDisk(tempFile);
    assertValidTarget(file, db.file, overwrite);
    renameSync(tempFile, file);
    // Windows cannot open a directory, and persists the rename without an explicit sync.
    if (Deno.build.os !== "windows") syncToDisk(dirname(file), false);
    return { ...report, file, bytes: statSync(file).size };
  } catch (error) {
    const code = error instanceof WikiError ? error.code : "storage";
    throw new WikiError(code, `cannot back up to ${quoteValue(target)}: ${(error as Error).message}`);
  } finally {
    for (const file of listDatabaseFiles(tempFile)) if (existsSync(file)) rmSync(file);
  }
}

function assertValidTarget(target: string, database: string, overwrite: boolean): void {
  const createError = (reason: string) => new WikiError("bad_request", reason);
  if (!statSync(dirname(target), { throwIfNoEntry: false })?.isDirectory()) {
    throw createError("its parent directory does not exist");
  }
  const existing = lstatSync(target, { throwIfNoEntry: false });
  if (existing?.isDirectory() || /[/\\]$/.test(target)) throw createError("it is a directory; expected a file path");
  const resolveParent = (file: string) => join(realpathSync(dirname(file)), basename(file));
  const databaseFiles = listDatabaseFiles(resolveParent(database));
  if (databaseFiles.includes(existing?.isFile() ? realpathSync(target) : resolveParent(target))) {
    throw createError("it is one of the wiki's database files");
  }
  if (existing && !existing.isFile()) throw createError("it is not a regular file");
  if (existing && !overwrite) {
    throw new WikiError("already_exists", `${basename(target)} exists; -overwrite replaces it`);
  }
}

/** Removes temporary files left by interrupted backups to `target`. A concurrent backup to it then fails safely. */
function removeTempFiles(target: string): void {
  const [directory, name] = [dirname(target), basename(target)];
  for (const entry of readdirSync(directory)) {
    if (entry.startsWith(name) && TEMP_FILE_SUFFIX.test(entry.slice(name.length))) {
      rmSync(join(directory, entry), { force: true });
    }
  }
}

function syncToDisk(path: string, write = true): void {
  using handle = Deno.openSync(path, { read: true, write });
  handle.syncSync();
}
