import { getPathKey } from "../../core/mod.ts";
import { type Database, getLastSeq, queryChanges, type ScopedDatabase, sql } from "../../store/mod.ts";
import { listSkippedPurgedNames } from "./bases.ts";

/**
 * An external copy of a section's files: a directory, a git remote or the imports. `kind` is the `via` of its changes.
 */
export interface Replica {
  id: number;
  kind: "import" | "sync" | "git";
  prefix: string;
  /** Whether the files decide what is current, as in a mounted directory. */
  isAuthoritative?: boolean;
}

export interface ReplicaProgress {
  /** The last sequence number in the change feed when the replica was bound. Older history is not sent. */
  bound_seq: number;
  /** The replica has every change up to this sequence number. */
  sent_seq: number;
  /** The commit whose files are the merge bases. */
  head: string | null;
  /** The URL of the remote that `head` was fetched from. */
  remote_url: string | null;
}

export interface SkippedFile {
  name: string;
  reason: string;
  /** The sequence number of the change that could not be sent. Absent for an incoming file. */
  seq?: number;
}

export interface StoredGitStatus {
  section: string;
  /** The remote's URL without credentials. */
  url: string;
  read_only: boolean;
  pulled_at?: string;
  pushed_at?: string;
  /** The error message of the last attempt, if it failed. */
  error?: string;
  /** The most recent files that failed to sync, in either direction. */
  skipped: SkippedFile[];
  /** The status expiry time. If no sync attempt has extended it by then, no running server syncs the section. */
  expires: number;
}

export interface GitSyncState extends Omit<StoredGitStatus, "expires"> {
  state: "ok" | "pending" | "failing";
  commit?: string;
  /** The number of changes that have not been pushed, counted up to 1,000. */
  unpushed: number;
}

export async function openReplica(
  db: Database,
  kind: Replica["kind"],
  prefix: string,
  location = "",
): Promise<Replica> {
  const key = getPathKey(prefix);
  const id = await db.runTransaction(() =>
    db.getValue<number>(sql`
      INSERT INTO replicas (kind, key, location, bound_seq) VALUES (${kind}, ${key}, ${location}, ${getLastSeq(db)})
      ON CONFLICT DO UPDATE SET key = key RETURNING id`)!
  );
  return { id, kind, prefix };
}

export function readReplicaProgress(db: Database, { id }: Replica): ReplicaProgress {
  return db.get(sql`SELECT bound_seq, sent_seq, head, remote_url FROM replicas WHERE id = ${id}`)!;
}

export function updateReplicaProgress(
  db: Database,
  { id }: Replica,
  { sent_seq, head, remote_url }: Partial<ReplicaProgress>,
): void {
  db.run(sql`
    UPDATE replicas SET sent_seq = coalesce(${sent_seq}, sent_seq), head = coalesce(${head}, head),
      remote_url = coalesce(${remote_url}, remote_url) WHERE id = ${id}`);
  // The pending commits are based on the previous head, so their pushes can no longer succeed.
  if (head) db.run(sql`DELETE FROM pending_pushes WHERE replica_id = ${id}`);
}

/** Discards the replica's sync state. The next pass is an initial sync, which deletes nothing on either side. */
export function resetReplica(db: Database, { id }: Replica): void {
  db.run(sql`DELETE FROM replica_bases WHERE replica_id = ${id}`);
  db.run(sql`DELETE FROM pending_pushes WHERE replica_id = ${id}`);
  db.run(sql`DELETE FROM git_skipped_files WHERE replica_id = ${id}`);
  db.run(sql`UPDATE replicas SET bound_seq = ${getLastSeq(db)}, sent_seq = 0, head = NULL WHERE id = ${id}`);
}

/** Makes the next push compare every path with its base. Only the last previously sent change per path is resent. */
export function resetSentSeq(db: Database, { id }: Replica): void {
  db.run(sql`UPDATE replicas SET bound_seq = max(bound_seq, sent_seq), sent_seq = 0 WHERE id = ${id}`);
}

/** The names of the files in the remote's tree that sync skipped, which a push must not change. */
export function listSkippedFiles(db: Database, { id }: Replica): Set<string> {
  const rows = db.all<{ name: string }>(sql`SELECT name FROM git_skipped_files WHERE replica_id = ${id}`);
  return new Set(rows.map(({ name }) => name));
}

export function setFileSkipped(db: Database, { id }: Replica, name: string, isSkipped: boolean): void {
  if (isSkipped) db.run(sql`INSERT OR IGNORE INTO git_skipped_files VALUES (${id}, ${name})`);
  else db.run(sql`DELETE FROM git_skipped_files WHERE replica_id = ${id} AND name = ${name}`);
}

export function recordPendingPush(db: Database, { id }: Replica, sha: string, seq: number): void {
  db.run(sql`INSERT OR REPLACE INTO pending_pushes VALUES (${id}, ${sha}, ${seq})`);
}

/** Lists the commits whose push was started but not confirmed, newest first. */
export function listPendingPushes(db: Database, { id }: Replica): { sha: string; seq: number }[] {
  return db.all(sql`SELECT sha, seq FROM pending_pushes WHERE replica_id = ${id} ORDER BY seq DESC`);
}

export function readGitStatus(db: Database, { id }: Replica): StoredGitStatus | undefined {
  return parseOptionalJson(db.getValue(sql`SELECT status FROM replicas WHERE id = ${id}`));
}

export function writeGitStatus(db: Database, { id }: Replica, status: StoredGitStatus): void {
  db.run(sql`UPDATE replicas SET status = ${JSON.stringify(status)} WHERE id = ${id}`);
}

/** Lists the sync state of each section that a running server binds to a repository. */
export function listGitSyncStates(view: ScopedDatabase): GitSyncState[] {
  return view.db.all<ReplicaProgress & { id: number; status: string }>(sql`
    SELECT id, sent_seq, head, status FROM replicas
    WHERE kind = 'git' AND status ->> 'expires' > ${Date.now()} AND ${
      view.scope.toSqlCondition(sql`key`)
    } ORDER BY key`)
    .map(({ id, sent_seq, head, status: json }) => {
      const { expires: _, ...status } = parseOptionalJson<StoredGitStatus>(json)!;
      const purgedNames = listSkippedPurgedNames(view.db, id);
      if (purgedNames.length) status.error ??= `the remote has purged text in ${purgedNames.slice(0, 20).join(", ")}`;
      const pendingChanges = status.read_only
        ? []
        : queryChanges(view, { prefix: status.section, since: sent_seq }, 1000);
      const unpushed = pendingChanges.filter(({ via }) => via !== "git").length;
      const state = status.error ? "failing" : unpushed || !status.pulled_at ? "pending" : "ok";
      return { ...status, state, commit: head ?? undefined, unpushed };
    });
}

function parseOptionalJson<Value>(json: string | undefined): Value | undefined {
  return json === undefined ? undefined : JSON.parse(json);
}
