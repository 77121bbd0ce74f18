import { joinPath, LIMITS } from "../core/mod.ts";

// This module uses the Deno file API and none of the sync engine, since every command in repository mode loads it.

/** The entries of a directory tree. Names are relative and have forward slashes. */
export interface DirectorySnapshot {
  /** The result of `getFileStamp` for every entry that is not a readable directory. */
  stamps: Map<string, string | null>;
}

export const JOURNAL_PREFIX = ".whywiki/";
/** The upper bounds of a timestamp's resolution, if it has a fraction of a second and if it has none. */
const RESOLUTION_MS = { fine: 100, coarse: 2000 };
/** Matches the names that sync never reads, except for the entries of its journal. */
const UNSCANNED_NAME = /(^|\/)(\.(?!whywiki(\/\d[^/]*)?$)|node_modules$)|^\.whywiki\/\D/;

/**
 * Returns a value that changes whenever the file does. Returns null if the file changed so shortly before `now` that
 * another change could have the same timestamps.
 */
export function getFileStamp({ size, ino, mtime, ctime }: Deno.FileInfo, now: number): string | null {
  // `Number(date)` is several times as slow, which matters for thousands of files.
  const modifiedAt = mtime?.getTime() ?? 0;
  const changedAt = ctime?.getTime() ?? modifiedAt;
  const resolution = changedAt % 1000 ? RESOLUTION_MS.fine : RESOLUTION_MS.coarse;
  return changedAt < now - resolution ? `${size},${ino},${modifiedAt},${changedAt}` : null;
}

/**
 * Lists the tree at `root`, which need not exist. It follows no symbolic link and opens no file.
 * @param onDirectory Called with the path and the relative name of each directory, before it is read.
 */
export function takeDirectorySnapshot(
  root: string,
  onDirectory?: (path: string, name: string) => void,
): DirectorySnapshot {
  const snapshot: DirectorySnapshot = { stamps: new Map() };
  const now = Date.now();
  const visitEntry = (name: string, depth: number) => {
    const path = name ? `${root}/${name}` : root;
    let stat: Deno.FileInfo | undefined;
    let entries: Deno.DirEntry[] | undefined;
    try {
      stat = Deno.lstatSync(path);
      if (stat.isDirectory && depth < LIMITS.pathDepth) {
        onDirectory?.(path, name);
        entries = [...Deno.readDirSync(path)];
      }
    } catch {
      // The entry was removed, or is unreadable. The sync reports the latter.
    }
    if (!entries) return void (stat && snapshot.stamps.set(name, getFileStamp(stat, now)));
    for (const entry of entries) {
      const entryName = joinPath(name, entry.name);
      if (!UNSCANNED_NAME.test(entryName)) visitEntry(entryName, depth + 1);
    }
  };
  visitEntry("", 0);
  return snapshot;
}
