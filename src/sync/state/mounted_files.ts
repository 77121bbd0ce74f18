import {
  type Database,
  getLastSeq,
  MOUNTED_SEQ_NAME,
  readMountedSeq,
  sql,
  writeMetadataValue,
} from "../../store/mod.ts";

// The stored record of the mounted directory at the time that the store last matched it.

export interface SnapshotDifference {
  added: string[];
  /** The files whose stamp differs or is unknown. Their content may be unchanged. */
  modified: string[];
  removed: string[];
}

export function compareWithMountedFiles(db: Database, stamps: ReadonlyMap<string, string | null>): SnapshotDifference {
  // The driver returns one JSON value several times as fast as thousands of rows.
  const storedStamps = new Map<string, string | null>(
    JSON.parse(db.getValue<string>(sql`SELECT json_group_array(json_array(name, stamp)) FROM mounted_files`)!),
  );
  const difference: SnapshotDifference = { added: [], modified: [], removed: [] };
  for (const [name, stamp] of stamps) {
    if (!storedStamps.has(name)) difference.added.push(name);
    else if (stamp === null || stamp !== storedStamps.get(name)) difference.modified.push(name);
    storedStamps.delete(name);
  }
  difference.removed = [...storedStamps.keys()];
  return difference;
}

/** Saves the stamp of the file `name`, or deletes its row if `stamp` is undefined. */
export function saveMountedFile(db: Database, name: string, stamp: string | null | undefined): void {
  if (stamp === undefined) db.run(sql`DELETE FROM mounted_files WHERE name = ${name}`);
  else {
    db.run(
      sql`INSERT INTO mounted_files VALUES (${name}, ${stamp}, NULL) ON CONFLICT DO UPDATE SET stamp = excluded.stamp`,
    );
  }
}

/** Lists the files that should be pages or attachments and are not served, each with the reason. */
export function listUnservedFiles(db: Database): { name: string; reason: string }[] {
  return db.all(sql`SELECT name, skip_reason AS reason FROM mounted_files WHERE skip_reason NOT NULL`);
}

export function saveUnservedFiles(db: Database, files: { name: string; reason: string }[]): void {
  db.run(sql`UPDATE mounted_files SET skip_reason = NULL WHERE skip_reason NOT NULL`);
  for (const { name, reason } of files) {
    db.run(sql`UPDATE mounted_files SET skip_reason = ${reason} WHERE name = ${name}`);
  }
}

/**
 * Returns `new` if the store has never matched the directory, and `diverged` if it has changed since it did: a pull is
 * running or was interrupted, or a process wrote without mounting the directory.
 */
export function readMountState(db: Database): "new" | "diverged" | "matched" {
  return db.runInSnapshot(() => {
    const seq = readMountedSeq(db);
    return seq === undefined ? "new" : seq === getLastSeq(db) ? "matched" : "diverged";
  });
}

/** Clears the location of the mount's replica in a copy of a store that has no other replica. */
export function detachMountReplica(db: Database): void {
  db.run(sql`UPDATE replicas SET location = ''`);
}

/** Binds the replica that `detachMountReplica` left, if there is one, to the directory `root`. */
export async function attachMountReplica(db: Database, root: string): Promise<void> {
  const id = db.getValue<number>(sql`SELECT id FROM replicas WHERE kind = 'sync' AND location = ''`);
  if (id) await db.runTransaction(() => db.run(sql`UPDATE replicas SET location = ${root} WHERE id = ${id}`));
}

export function markMountMatched(db: Database): void {
  writeMetadataValue(db, MOUNTED_SEQ_NAME, getLastSeq(db));
}
