import { Buffer } from "node:buffer";
import { dirname, join, relative, sep } from "node:path";
import { computeSha256, encodeText, getPathKey, resolveRealPath, tryStat, WikiError } from "../core/mod.ts";
import { getFileId, listDatabaseFiles, listStaleRestoreFiles } from "./database_file.ts";
import { getMirrorFilePath, MIRROR_TEMP_FILE, queueMirrorWrite } from "./mirror.ts";
import type { PurgeTarget } from "./purge.ts";
import type { Revision } from "./revisions.ts";
import { sql } from "./sql.ts";
import type { Wiki } from "./wiki.ts";

// The purge steps that handle files outside the database.

const MIRROR_FILE_PATTERN = /\/r\d{4,}\.md$/;
/** Matches the directory name of a bare clone, complete or in progress. */
const CLONE_NAME_PATTERN = /^[\da-f]{16}\.git(\..+\.part)?$/;
const CHUNK_BYTES = 1 << 20;

/**
 * Queues the removal of each mirror file that contains `target` and has no queued job, such as a file newer than a
 * restored backup. Call it in the purge's transaction. Returns the paths of those files.
 */
export function queueMirrorCopyRemovals({ db, mirror }: Wiki, target: PurgeTarget): string[] {
  const queued = new Set(
    db.all<{ file: string }>(sql`SELECT file FROM mirror_queue`).map(({ file }) => getPathKey(file)),
  );
  const mirrored = new Map(
    db.all<Revision>(sql`
      SELECT id, path, rev FROM revisions WHERE archived_at NOT NULL AND id IN (SELECT revision_id FROM bodies)`)
      .map((revision) => [getPathKey(getMirrorFilePath(revision)), revision]),
  );
  const containsTarget = (name: string, file: string) => {
    if ("fragment" in target) {
      return name.includes(target.fragment) || containsAnyText(file, [encodeText(target.fragment)]);
    }
    if (!target.path) return target.hashes.includes(computeSha256(Deno.readFileSync(file)));
    return getPathKey(dirname(name)) === getPathKey(dirname(getMirrorFilePath({ path: target.path, rev: 1 })));
  };
  const copies: string[] = [];
  for (const file of walkFiles(mirror.directory)) {
    const name = relative(mirror.directory, file).replaceAll(sep, "/");
    if (!MIRROR_FILE_PATTERN.test(name) || queued.has(getPathKey(name)) || !containsTarget(name, file)) continue;
    db.run(sql`INSERT INTO mirror_queue (file) VALUES (${name})`);
    // After a restore, the same path and number may have been reissued for another text.
    const revision = mirrored.get(getPathKey(name));
    if (revision) queueMirrorWrite(db, revision);
    copies.push(file);
  }
  return copies;
}

/**
 * Lists the files that every purge deletes: git clones, stale restore files and the mirror's temporary file. Their
 * texts are compressed, fragmented or truncated, so a search cannot prove that the purged text is absent.
 */
export function listFilesDeletedByPurge({ db, mirror }: Wiki, dataDirectory: string): string[] {
  const clonesDirectory = join(dataDirectory, "git");
  const clones = tryStat(clonesDirectory)?.isDirectory ? [...Deno.readDirSync(clonesDirectory)] : [];
  return [
    ...listStaleRestoreFiles(db.file),
    ...[join(mirror.directory, MIRROR_TEMP_FILE)].filter(tryStat),
    ...clones.filter(({ name }) => CLONE_NAME_PATTERN.test(name)).map(({ name }) => join(clonesDirectory, name)),
  ];
}

/**
 * Lists the files that contain one of `texts` and that a purge must not delete, such as a backup or a user's note in
 * the data directory. `skippedPaths` and the mirror's own files are skipped.
 */
export function findUnmanagedFileCopies(
  { db, mirror }: Wiki,
  dataDirectory: string,
  texts: Uint8Array[],
  skippedPaths: string[],
): string[] {
  if (!texts.length) return [];
  const [dataRoot, mirrorRoot] = [dataDirectory, mirror.directory].map(resolveRealPath);
  // `lost+found` is at the root of a volume, and only the superuser may read it.
  const skipped = new Set([...skippedPaths, join(dataRoot, "lost+found")].map(resolveRealPath));
  // Compare by inode without opening, since closing any descriptor of these files would release SQLite's locks.
  const databaseIds = new Set(listDatabaseFiles(db.file).map((file) => getFileId(tryStat(file))));
  // If `-db` is outside `dataDirectory`, that directory may belong to another wiki.
  const roots = resolveRealPath(dirname(db.file)) === dataRoot ? [dataRoot, mirrorRoot] : [mirrorRoot];
  const isCopy = (file: string) => {
    const isMirrorFile = file.startsWith(mirrorRoot + sep) && MIRROR_FILE_PATTERN.test(file.replaceAll(sep, "/"));
    return !isMirrorFile && !databaseIds.has(getFileId(tryStat(file))) && containsAnyText(file, texts);
  };
  try {
    return [...new Set(roots.flatMap((root) => [...walkFiles(root, skipped)]))].filter(isCopy);
  } catch (error) {
    throw new WikiError("storage", `cannot check ${dataRoot} for remaining copies: ${(error as Error).message}`);
  }
}

/** Yields the regular files below `directory`. Symbolic links are not followed. */
function* walkFiles(directory: string, skipped = new Set<string>()): Generator<string> {
  if (!tryStat(directory)?.isDirectory) return;
  for (const { name, isDirectory, isFile } of Deno.readDirSync(directory)) {
    const path = join(directory, name);
    if (skipped.has(path)) continue;
    if (isDirectory) yield* walkFiles(path, skipped);
    else if (isFile) yield path;
  }
}

function containsAnyText(file: string, texts: Uint8Array[]): boolean {
  using handle = Deno.openSync(file);
  const maxTextLength = texts.reduce((maxLength, { length }) => Math.max(maxLength, length), 0);
  const buffer = Buffer.allocUnsafe(Math.min(handle.statSync().size, CHUNK_BYTES) + maxTextLength + 1);
  for (let overlapLength = 0, bytesRead; (bytesRead = handle.readSync(buffer.subarray(overlapLength)));) {
    const window = buffer.subarray(0, overlapLength + bytesRead);
    if (texts.some((text) => window.includes(text))) return true;
    overlapLength = window.copy(buffer, 0, Math.max(0, window.length - maxTextLength));
  }
  return false;
}
