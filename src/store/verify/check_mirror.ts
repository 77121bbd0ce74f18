import { lstatSync, readFileSync, type Stats } from "node:fs";
import { join } from "node:path";
import { getPathKey, joinPath, WikiError } from "../../core/mod.ts";
import { getMirrorFilePath, MIRROR_TEMP_FILE } from "../mirror.ts";
import { PURGED_REVISION_IDS } from "../purge.ts";
import type { Revision } from "../revisions.ts";
import { sql } from "../sql.ts";
import type { Wiki } from "../wiki.ts";
import { matchesRevisionHash } from "./check_primary_data.ts";

export type MirrorFault =
  | { kind: "missing" | "wrong"; file: string; revision: Revision }
  /** "leftover" is a stale file that the wiki did not remove. "foreign" is one that matches no revision. */
  | { kind: "leftover" | "foreign"; file: string };

type MirrorCheck = () => MirrorFault | undefined;
type CandidateRevision = Revision & { address_path: string; is_mirrored: number };

const CHECKS_PER_BATCH = 200;
const IS_MIRRORED = sql`(r.archived_at IS NOT NULL AND r.id NOT IN ${PURGED_REVISION_IDS})`;

/**
 * Calls `onFault` for each fault in the mirror. The scan takes no lock, so a concurrent write can cause a false
 * positive. Each suspected fault is therefore checked again, and passed to `onFault`, under the write lock.
 */
export async function findMirrorFaults(wiki: Wiki, onFault: (fault: MirrorFault) => void): Promise<void> {
  const { db, mirror } = wiki;
  const failedChecks: MirrorCheck[] = [];
  const confirmFaults = () =>
    db.runTransaction(() => {
      const queued = new Set(
        db.all<{ file: string }>(sql`SELECT file FROM mirror_queue`).map(({ file }) => getPathKey(file)),
      );
      for (const check of failedChecks.splice(0)) {
        const fault = check();
        if (fault && (mirror.lastErrorMessage || !queued.has(getPathKey(fault.file)))) onFault(fault);
      }
    });
  for (const check of generateChecks(wiki)) {
    if (check() && failedChecks.push(check) === CHECKS_PER_BATCH) await confirmFaults();
  }
  if (failedChecks.length) await confirmFaults();
}

function* generateChecks(wiki: Wiki): Generator<MirrorCheck> {
  const maxId = wiki.db.getValue<number>(sql`SELECT max(id) FROM revisions`) ?? 0;
  for (let id = 1; id <= maxId; id++) yield () => checkRevision(wiki, id);
  for (const file of walkMirrorFiles(wiki.mirror.directory, "")) yield () => checkFile(wiki, file);
}

function checkRevision(wiki: Wiki, id: number): MirrorFault | undefined {
  const revision = wiki.db.get<Revision>(sql`SELECT * FROM revisions r WHERE id = ${id} AND ${IS_MIRRORED}`);
  if (!revision) return undefined;
  const file = getMirrorFilePath(revision);
  if (!statMirrorFile(wiki, file)) return { kind: "missing", file, revision };
  return readMirrorFile(wiki, file, revision) ? undefined : { kind: "wrong", file, revision };
}

function checkFile(wiki: Wiki, file: string): MirrorFault | undefined {
  const stat = statMirrorFile(wiki, file);
  if (!stat) return undefined;
  const candidates = listRevisionsByFile(wiki, file);
  // On a case-insensitive file system, a directory retains the letter case with which it was created.
  const isSameFile = (expectedFile: string) =>
    expectedFile === file || (stat.ino > 0 && statMirrorFile(wiki, expectedFile)?.ino === stat.ino);
  if (candidates.some((revision) => revision.is_mirrored && isSameFile(getMirrorFilePath(revision)))) return undefined;
  return { kind: candidates.some((revision) => readMirrorFile(wiki, file, revision)) ? "leftover" : "foreign", file };
}

/** Lists the revisions whose current or former path and number map to the mirror file `file`. */
function listRevisionsByFile({ db }: Wiki, file: string): CandidateRevision[] {
  const [, directory, digits] = /^(.+)\/r(\d+)\.md$/s.exec(file) ?? [];
  if (!directory) return [];
  const rev = Number(digits);
  // An overlong name is truncated and ends in its hash, so only the prefix of the path can be decoded.
  const [start, hash] = directory.split("%%", 2);
  const decodeKey = (name: string) =>
    getPathKey(name.replace(/%([\dA-F]{2})/g, (_, hex) => String.fromCharCode(parseInt(hex, 16))));
  const parentPrefix = decodeKey(start.slice(0, start.lastIndexOf("/") + 1));
  const key = hash
    ? sql`a.key > ${parentPrefix} AND a.key < ${`${parentPrefix}\u{10FFFF}`}`
    : sql`a.key = ${decodeKey(directory)}`;
  return db.all<CandidateRevision>(sql`
    SELECT r.*, a.path AS address_path, ${IS_MIRRORED} AS is_mirrored
    FROM (SELECT key, rev, path, id FROM revisions UNION ALL SELECT key, rev, path, revision_id FROM old_addresses) a
    JOIN revisions r USING (id) WHERE ${key} AND a.rev = ${rev}`)
    .filter(({ address_path }) => getPathKey(getMirrorFilePath({ path: address_path, rev })) === getPathKey(file));
}

/** Returns the bytes of the mirror file `file` if they match the size and hash of `revision`. */
export function readMirrorFile(wiki: Wiki, file: string, revision: Revision): Uint8Array | undefined {
  const stat = statMirrorFile(wiki, file);
  if (!stat?.isFile() || stat.size !== revision.size) return undefined;
  const bytes = readIfExists(() => readFileSync(join(wiki.mirror.directory, file)));
  return matchesRevisionHash(revision, bytes) ? bytes : undefined;
}

/**
 * Yields the files under `directory`, relative to `root`. Hidden files, which file managers and version control create,
 * are skipped. Symbolic links are not followed.
 */
function* walkMirrorFiles(root: string, directory: string): Generator<string> {
  for (const { name, isDirectory } of readIfExists(() => Deno.readDirSync(join(root, directory))) ?? []) {
    const path = joinPath(directory, name);
    if (path === MIRROR_TEMP_FILE || path === ".git") continue;
    if (isDirectory) yield* walkMirrorFiles(root, path);
    else if (!name.startsWith(".")) yield path;
  }
}

function statMirrorFile({ mirror }: Wiki, file: string): Stats | undefined {
  return readIfExists(() => lstatSync(join(mirror.directory, file)));
}

/** Returns the result of `read`, or undefined if the file does not exist. */
function readIfExists<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    const { code, message } = error as { code?: string; message: string };
    if (code === "ENOENT" || code === "ENOTDIR") return undefined;
    throw new WikiError("storage", `cannot read the revisions directory: ${message}`);
  }
}
