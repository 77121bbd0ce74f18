import { findTreeNode } from "../../store/mod.ts";
import { listMergeBases, saveMergeBase } from "../state/bases.ts";
import {
  listPendingPushes,
  listSkippedFiles,
  readReplicaProgress,
  resetReplica,
  resetSentSeq,
  updateReplicaProgress,
} from "../state/replicas.ts";
import { getStorageRef, type IncomingChange } from "../incoming_changes.ts";
import { applyIncomingChanges, runSyncTransaction, splitIntoBatches } from "../apply_changes.ts";
import { type GitSyncContext, openBlobReader, readIncomingChanges, removeFileBase } from "./read_changes.ts";
import type { BareClone } from "./clone.ts";
import {
  DroppedWriteReplay,
  recordChangesPresentOnRemote,
  recordRootCommit,
  replacePurgedBases,
} from "./dropped_writes.ts";
import { type GitCommit, type GitFileChange, listCommits, listFileChanges } from "./objects.ts";

const COMMIT_BATCH_SIZE = 200;

/**
 * Fetches, and applies the remote's new commits to the wiki in order. An interrupted pull resumes at the same commit.
 */
export async function pullChanges(context: GitSyncContext): Promise<void> {
  const { wiki: { db }, replica, clone } = context;
  const tip = await clone.fetch();
  const { head, remote_url } = readReplicaProgress(db, replica);
  if (remote_url !== clone.remote.url) {
    const isUnrelated = head && !context.readOnly && !(tip && await listCommitsAfter(clone, head, tip));
    await runSyncTransaction(context, () => {
      // An unrelated repository never contained the section's files, so their absence there is not a deletion.
      if (isUnrelated) resetReplica(db, replica);
      updateReplicaProgress(db, replica, { remote_url: clone.remote.url });
    });
  }
  await applyRemoteTip(context, tip);
  if (tip) await recordRootCommit(context, tip, { overwrite: !head || remote_url !== clone.remote.url });
}

async function applyRemoteTip(context: GitSyncContext, tip: string | undefined): Promise<void> {
  const { wiki: { db }, replica, clone } = context;
  const { head } = readReplicaProgress(db, replica);
  if ((tip ?? null) === head) return;
  if (!tip) {
    // The branch was deleted or the repository emptied. There is no tree to apply, so the section is pushed again.
    if (!context.readOnly) await runSyncTransaction(context, () => resetReplica(db, replica));
    return;
  }
  let commits = await listCommitsAfter(clone, head, tip);
  if (!commits) return await applyRewrittenHistory(context, head!, tip);
  const ids = new Set(commits.map(({ id }) => id));
  const completedPush = listPendingPushes(db, replica).find(({ sha }) => ids.has(sha));
  if (completedPush) {
    await recordPushedCommits(context, completedPush.sha, completedPush.seq);
    commits = (await listCommitsAfter(clone, completedPush.sha, tip))!;
  } else if (!head && findTreeNode({ db, scope: context.writer.scope }, replica.prefix)) {
    // Applies only `tip`, since the section's existing pages would conflict with each historical version.
    return await applyInitialTree(context, tip);
  }
  const chain = listParentChain(commits, readReplicaProgress(db, replica).head);
  for (let start = 0; start < chain.length; start += COMMIT_BATCH_SIZE) {
    await applyCommits(context, chain.slice(start, start + COMMIT_BATCH_SIZE));
  }
}

/**
 * Records that the remote has the wiki's `commit`, which includes the changes up to `seq`. Its files become the merge
 * bases, and no page changes.
 */
export async function recordPushedCommits(context: GitSyncContext, commit: string, seq: number): Promise<void> {
  const { wiki: { db }, replica } = context;
  const { head } = readReplicaProgress(db, replica);
  const changes = splitRenames((await listFileChanges(context.clone, head, [commit]))[0]);
  await saveBases(
    context,
    readIncomingChanges(context, changes, await openBlobReader(context, changes), { isOwnPush: true }),
    seq,
  );
  await recordRootCommit(context, commit, { overwrite: !head });
  await runSyncTransaction(context, () => updateReplicaProgress(db, replica, { head: commit, sent_seq: seq }));
}

async function saveBases(
  context: GitSyncContext,
  incomingChanges: IncomingChange[] | AsyncIterable<IncomingChange>,
  seq: number,
): Promise<void> {
  const { wiki: { db }, replica } = context;
  for await (const batch of splitIntoBatches(incomingChanges)) {
    await runSyncTransaction(context, () => {
      for (const { name, pathRef, content } of batch) {
        if (!content) removeFileBase(context, { name, pathRef });
        else {
          const base = { replica_id: replica.id, name, sha256: content.sha256, seq };
          saveMergeBase(db, getStorageRef(pathRef, content), base, content.bytes);
        }
      }
    });
  }
}

/**
 * Applies a remote `tip` that does not descend from `head`. The result is the tree of `tip` plus the wiki's writes that
 * the rewrite dropped. The files of `tip` become the bases, so that the next push sends those writes again.
 */
async function applyRewrittenHistory(context: GitSyncContext, head: string, tip: string): Promise<void> {
  const { wiki: { db }, replica, clone } = context;
  const { sent_seq, bound_seq } = readReplicaProgress(db, replica);
  const replay = new DroppedWriteReplay(context, await listCommits(clone, [tip]));
  // The old commit is optional: it avoids reading the unchanged files, and identifies renames.
  const [changes] = await clone.hasCommit(head) ? await listFileChanges(clone, head, [tip]) : [];
  const incomingChanges = changes
    ? readIncomingChanges(context, changes, await openBlobReader(context, changes))
    : await readFullTree(context, tip);
  await applyTreeChanges(context, tip, replacePurgedBases(context, replay.applyTo(incomingChanges)));
  await saveBases(context, [...replay.remoteFiles.values()], Math.max(sent_seq, bound_seq));
  await recordRootCommit(context, tip, { overwrite: true });
  await runSyncTransaction(context, () => {
    updateReplicaProgress(db, replica, { head: tip });
    resetSentSeq(db, replica);
  });
}

/** The commits that lead from `head` to `tip`, newest first, or undefined if `tip` does not descend from it. */
async function listCommitsAfter(clone: BareClone, head: string | null, tip: string): Promise<GitCommit[] | undefined> {
  if (head === tip) return [];
  if (!head) return await listCommits(clone, [tip]);
  // A new clone of a rewritten history does not contain the commit.
  if (!await clone.hasCommit(head)) return undefined;
  const commits = await listCommits(clone, ["--ancestry-path", `${head}..${tip}`]);
  return commits.length ? commits : undefined;
}

/**
 * Returns one parent chain from `head` to the newest of `commits`, oldest first. It follows any parent, since after a
 * user's `git pull`, `head` is the second parent of the merge commit.
 */
function listParentChain(commits: GitCommit[], head: string | null): GitCommit[] {
  const commitsById = new Map(commits.map((commit) => [commit.id, commit]));
  const chain = commits.slice(0, 1);
  for (const { parents } of chain) {
    const parent = parents.find((id) => id === head || commitsById.has(id));
    if (parent && parent !== head) chain.push(commitsById.get(parent)!);
  }
  return chain.reverse();
}

async function applyCommits(context: GitSyncContext, commits: GitCommit[]): Promise<void> {
  const { head } = readReplicaProgress(context.wiki.db, context.replica);
  const changesByCommit = await listFileChanges(context.clone, head, commits.map(({ id }) => id));
  const blobReader = await openBlobReader(context, changesByCommit.flat());
  for (const [index, commit] of commits.entries()) {
    const range = `${commits[index - 1]?.id ?? head}..${commit.id}`;
    const commitsByFile = commit.parents.length > 1 ? await findLastCommitsByFile(context.clone, range) : undefined;
    await applyCommitChanges(
      context,
      commit,
      readIncomingChanges(context, changesByCommit[index], blobReader),
      commitsByFile,
    );
    await runSyncTransaction(context, ({ db }) => updateReplicaProgress(db, context.replica, { head: commit.id }));
  }
}

async function applyInitialTree(context: GitSyncContext, tip: string): Promise<void> {
  await applyTreeChanges(context, tip, await readFullTree(context, tip));
  await recordChangesPresentOnRemote(context);
  await runSyncTransaction(context, ({ db }) => updateReplicaProgress(db, context.replica, { head: tip }));
}

/** Returns a change for every file in `tip`, and a deletion for each known file that `tip` lacks. */
async function readFullTree(context: GitSyncContext, tip: string): Promise<AsyncIterable<IncomingChange>> {
  const { wiki: { db }, replica, clone } = context;
  const [files] = await listFileChanges(clone, null, [tip]);
  const knownNames = new Set(listMergeBases(db, replica.id).map(({ name }) => name)).union(
    listSkippedFiles(db, replica),
  );
  const deletions = [...knownNames.difference(new Set(files.map(({ name }) => name)))].map((name) => ({ name }));
  return readIncomingChanges(context, [...deletions, ...files], await openBlobReader(context, files));
}

/** Reconciles `incomingChanges`, each attributed to the last commit in the history of `tip` that changed its file. */
async function applyTreeChanges(
  context: GitSyncContext,
  tip: string,
  incomingChanges: AsyncIterable<IncomingChange>,
): Promise<void> {
  const [commit] = await listCommits(context.clone, ["-1", tip]);
  await applyCommitChanges(context, commit, incomingChanges, await findLastCommitsByFile(context.clone, tip));
}

/**
 * Maps each file name to the last commit in `range` that changed it, so that a merged branch is attributed to its
 * authors.
 */
async function findLastCommitsByFile(clone: BareClone, range: string): Promise<Map<string, GitCommit>> {
  const commits = await listCommits(clone, ["--no-merges", "--no-renames", "--root", "--name-only", range]);
  return new Map(commits.reverse().flatMap((commit) => commit.names.map((name) => [name, commit] as const)));
}

async function applyCommitChanges(
  context: GitSyncContext,
  commit: GitCommit,
  incomingChanges: AsyncIterable<IncomingChange>,
  commitsByFile?: Map<string, GitCommit>,
): Promise<void> {
  async function* attributeChanges(): AsyncGenerator<IncomingChange> {
    for await (const incomingChange of incomingChanges) {
      yield { ...incomingChange, attribution: (commitsByFile?.get(incomingChange.name) ?? commit).attribution };
    }
  }
  await applyIncomingChanges(context, attributeChanges(), { comment: "" });
}

function splitRenames(changes: GitFileChange[]): GitFileChange[] {
  return changes.flatMap(({ name, oldName, blob }) => oldName ? [{ name: oldName }, { name, blob }] : { name, blob });
}
