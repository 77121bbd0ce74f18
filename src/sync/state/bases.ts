import { decodeText, getPathKey } from "../../core/mod.ts";
import { type Database, sql } from "../../store/mod.ts";
import { toFileKey, type WikiPathRef } from "./stored_entries.ts";

/** The version of a file in a replica at the last sync: the common ancestor of a three-way merge. */
export interface MergeBase {
  replica_id: number;
  key: string;
  /** The file name in the replica, relative to its root. */
  name: string;
  sha256: string;
  /** The wiki's changes after this sequence number are based on this version. */
  seq: number;
  /** Identifies the inode of a file in a synced directory. */
  file_id?: string | null;
}

const SELECT_BASES = sql`SELECT replica_id, key, name, sha256, seq, file_id FROM replica_bases`;
/** Whether the content of `base` was purged, and the wiki no longer stores it. */
const IS_PURGED_CONDITION = sql`CASE WHEN base.revision_id
  THEN NOT EXISTS (SELECT 1 FROM bodies WHERE revision_id = base.revision_id)
  ELSE base.bytes IS NULL AND base.sha256 IN (SELECT sha256 FROM purged_hashes)
    AND NOT EXISTS (SELECT 1 FROM blobs WHERE sha256 = base.sha256) END`;

export function findMergeBase(db: Database, replicaId: number, pathRef: WikiPathRef): MergeBase | undefined {
  return db.get(sql`${SELECT_BASES} WHERE replica_id = ${replicaId} AND key = ${toFileKey(pathRef)}`);
}

/**
 * Finds the base that the last import saved for `pathRef`. It is the ancestor in a directory's first sync after an
 * import.
 */
export function findImportedBase(db: Database, pathRef: WikiPathRef): MergeBase | undefined {
  return db.get(sql`
    ${SELECT_BASES} WHERE replica_id = (SELECT id FROM replicas WHERE kind = 'import') AND key = ${
      toFileKey(pathRef)
    }`);
}

export function listMergeBases(db: Database, replicaId: number): MergeBase[] {
  return db.all(sql`${SELECT_BASES} WHERE replica_id = ${replicaId}`);
}

/** Returns undefined for an attachment and for purged text. */
export function readBaseText(db: Database, { replica_id, key }: MergeBase): string | undefined {
  const bytes = db.getValue<Uint8Array>(sql`
    SELECT coalesce(base.bytes, bodies.bytes) FROM replica_bases base LEFT JOIN bodies USING (revision_id)
    WHERE replica_id = ${replica_id} AND key = ${key}`);
  return bytes && decodeText(bytes);
}

/**
 * Saves `base` for `pathRef`. `bytes` are stored only for a page or log whose text is not that of a stored revision.
 */
export function saveMergeBase(
  db: Database,
  pathRef: WikiPathRef,
  base: Omit<MergeBase, "key">,
  bytes?: Uint8Array,
): void {
  const { replica_id, name, sha256, seq, file_id } = base;
  const revisionId = pathRef.kind !== "page" ? undefined : db.getValue<number>(sql`
    SELECT id FROM revisions WHERE key = ${getPathKey(pathRef.path)} AND sha256 = ${sha256} ORDER BY rev DESC LIMIT 1`);
  db.run(sql`
    INSERT OR REPLACE INTO replica_bases VALUES (${replica_id}, ${toFileKey(pathRef)}, ${name}, ${sha256}, ${seq},
      ${revisionId}, ${revisionId || pathRef.kind === "file" ? null : bytes}, ${file_id})`);
}

/** Records the inode of a base's file, if the base has the hash `sha256`. */
export function saveFileId(db: Database, base: Pick<MergeBase, "replica_id" | "key" | "sha256" | "file_id">): void {
  db.run(sql`
    UPDATE replica_bases SET file_id = ${base.file_id}
    WHERE replica_id = ${base.replica_id} AND key = ${base.key} AND sha256 = ${base.sha256}`);
}

/** Returns the id of the page whose revision has the base's text, or undefined if no revision has it. */
export function findBasePageId(db: Database, { replica_id, key }: MergeBase): number | undefined {
  return db.getValue(sql`
    SELECT page_id FROM replica_bases base JOIN revisions ON revisions.id = base.revision_id
    WHERE replica_id = ${replica_id} AND base.key = ${key}`);
}

/** Whether the page `pageId` was moved from a path at which the replica still has its file. */
export function hasUnsentMove(db: Database, replicaId: number, pageId: number): boolean {
  return !!db.get(sql`
    SELECT 1 FROM changes JOIN replica_bases base ON replica_id = ${replicaId} AND base.key = from_key || '.md'
    WHERE page_id = ${pageId} AND changes.seq > base.seq AND from_key <> changes.key`);
}

/** Whether a replica of the kind `replicaKind` wrote the page `pageId` after the change `seq`. */
export function hasIncomingWrite(db: Database, replicaKind: string, pageId: number, seq: number): boolean {
  return !!db.get(
    sql`SELECT 1 FROM changes WHERE page_id = ${pageId} AND seq > ${seq} AND op = 'write' AND via = ${replicaKind}`,
  );
}

/** The keys of the bases whose content was purged. */
export function listPurgedBaseKeys(db: Database, replicaId: number): Set<string> {
  const rows = db.all<{ key: string }>(sql`
    SELECT key FROM replica_bases base WHERE replica_id = ${replicaId} AND ${IS_PURGED_CONDITION}`);
  return new Set(rows.map(({ key }) => key));
}

/**
 * Lists a git replica's bases whose content was purged. Unless `includeOwnWrites` is set, lists only bases with a
 * purged version from a remote commit, since a rollback would also remove that commit's other lines.
 */
export function listPurgedRemoteBases(db: Database, replicaId: number, { includeOwnWrites = false } = {}): MergeBase[] {
  if (!db.get(sql`SELECT 1 FROM purged_hashes`)) return [];
  const bases = db.all<MergeBase>(sql`
    ${SELECT_BASES} base WHERE replica_id = ${replicaId} AND sha256 IN (SELECT sha256 FROM purged_hashes) AND ${IS_PURGED_CONDITION}`);
  return bases.filter((base) => includeOwnWrites || hasPurgedRemoteChange(db, base));
}

/** Whether a pull created one of the purged versions between the last intact version and `base`. */
function hasPurgedRemoteChange(db: Database, base: MergeBase): boolean {
  const pageId = findBasePageId(db, base);
  const changes = db.all<{ via: string; is_intact: number }>(sql`
    SELECT via, ${
      pageId
        ? sql`EXISTS (SELECT 1 FROM bodies WHERE revision_id = after_id)`
        : sql`sha256 IN (SELECT sha256 FROM blobs)`
    } AS is_intact
    FROM changes WHERE ${pageId ? sql`page_id = ${pageId}` : sql`op = 'file' AND key = ${base.key}`}
      AND op <> 'move' AND sha256 NOT NULL AND seq <= ${base.seq} ORDER BY seq DESC`);
  const lastRelevant = changes.find(({ via, is_intact }) => is_intact || via === "git");
  return !changes.length || lastRelevant?.is_intact === 0;
}

/** The names of the remote's files that a push may not replace and whose content was purged. */
export function listSkippedPurgedNames(db: Database, replicaId: number): string[] {
  if (!db.get(sql`SELECT 1 FROM git_skipped_files WHERE replica_id = ${replicaId}`)) return [];
  return db.all<{ name: string }>(sql`
    SELECT name FROM replica_bases base WHERE replica_id = ${replicaId}
      AND name IN (SELECT name FROM git_skipped_files WHERE replica_id = ${replicaId}) AND ${IS_PURGED_CONDITION}`)
    .map(({ name }) => name);
}

export function isBasePurged(db: Database, { replica_id, key }: MergeBase): boolean {
  return !!db.get(
    sql`SELECT 1 FROM replica_bases base WHERE replica_id = ${replica_id} AND key = ${key} AND ${IS_PURGED_CONDITION}`,
  );
}

export function removeMergeBase(db: Database, { replica_id, key }: MergeBase): void {
  db.run(sql`DELETE FROM replica_bases WHERE replica_id = ${replica_id} AND key = ${key}`);
}

/** Moves `base` to the key of `pathRef` after a rename. Its `name` is unchanged until it is saved again. */
export function rekeyMergeBase(db: Database, base: MergeBase, pathRef: WikiPathRef): MergeBase {
  const key = toFileKey(pathRef);
  db.run(
    sql`UPDATE OR REPLACE replica_bases SET key = ${key} WHERE replica_id = ${base.replica_id} AND key = ${base.key}`,
  );
  return { ...base, key };
}
