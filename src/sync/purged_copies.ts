import { Buffer } from "node:buffer";
import { join } from "node:path";
import { computeSha256, tryStat } from "../core/mod.ts";
import { type Database, scanForPurgedContent, sql, type Wiki } from "../store/mod.ts";
import { FileJournal } from "./directory/file_journal.ts";
import { JOURNAL_DIRECTORY, SyncDirectory } from "./directory/sync_directory.ts";
import { toSkipReason } from "./path_mapping.ts";
import { listPurgedRemoteBases } from "./state/bases.ts";
import { readGitStatus, type StoredGitStatus } from "./state/replicas.ts";

// The purge steps for synced directories and git remotes.

/**
 * Lists, as `URL: NAME`, the files at a remote's tip that contain purged text and that no push will replace. If no
 * running server syncs the remote, lists only files whose hash is in `purgedHashes`.
 */
export function listRemoteFilesWithPurgedText(db: Database, purgedHashes: Set<string>): string[] {
  return db.all<{ id: number }>(sql`SELECT id FROM replicas WHERE kind = 'git' AND status NOT NULL`).flatMap(
    ({ id }) => {
      const { url, read_only, expires }: StoredGitStatus = readGitStatus(db, { id, kind: "git", prefix: "" })!;
      return listPurgedRemoteBases(db, id, { includeOwnWrites: read_only })
        .filter((base) => expires > Date.now() || purgedHashes.has(base.sha256)).map(({ name }) => `${url}: ${name}`);
    },
  );
}

/**
 * Deletes the files in each synced directory's journal that contain purged text or one of `texts`. Files with
 * unimported modifications and journals that cannot be checked are retained and listed in `remaining`.
 */
export async function purgeJournals(
  wiki: Wiki,
  texts: Uint8Array[],
  isDryRun: boolean,
): Promise<{ removed: string[]; remaining: string[] }> {
  const removed: string[] = [];
  const remaining: string[] = [];
  const replicas = wiki.db.all<{ location: string }>(sql`SELECT DISTINCT location FROM replicas WHERE kind = 'sync'`);
  for (const { location } of replicas) {
    const journalDirectory = join(location, JOURNAL_DIRECTORY);
    if (!tryStat(journalDirectory)?.isDirectory) continue;
    try {
      using journal = await FileJournal.open(new SyncDirectory(wiki, location, ""));
      for (const { id, isInterrupted } of journal.listEntries()) {
        for (const suffix of ["old", "new", "copy"] as const) {
          if (!journal.statFile(id, suffix)?.isFile()) continue;
          const path = journal.getPath(id, suffix);
          const bytes = Buffer.from(Deno.readFileSync(path));
          if (!texts.some((text) => bytes.includes(text)) && !await scanForPurgedContent(wiki.db, bytes)) continue;
          const isDisposable = !isInterrupted && journal.readRecord(id).sha256 === computeSha256(bytes);
          if (isDisposable && !isDryRun) journal.deleteEntry(id);
          (isDisposable ? removed : remaining).push(path);
        }
      }
    } catch (error) {
      remaining.push(`${journalDirectory} (not checked: ${toSkipReason(error).reason})`);
    }
  }
  return { removed, remaining };
}
