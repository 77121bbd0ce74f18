import { Buffer } from "node:buffer";
import ignore, { type Ignore } from "ignore";
import { getParentPath, joinPath, listAncestorPaths } from "../../core/mod.ts";
import { AccessScope, type ChangeRecord, restrictChangeToScope } from "../../store/mod.ts";
import { runSyncTransaction } from "../apply_changes.ts";
import { MERGE_ATTRIBUTES } from "../directory/init_layout.ts";
import { isDifferentFromBase, listOutgoingEdits, type OutgoingEdit } from "../outgoing_edits.ts";
import { PURGED_CONTENT_SKIP_REASON } from "../report.ts";
import { listSkippedFiles, readReplicaProgress, recordPendingPush, updateReplicaProgress } from "../state/replicas.ts";
import { toFileKey } from "../state/stored_entries.ts";
import { type BareClone, LOCAL_PUSH_REF } from "./clone.ts";
import { formatGitIdentity, type GitBlob, listTreeBlobs, quoteFastImportPath } from "./objects.ts";
import { pullChanges, recordPushedCommits } from "./pull.ts";
import { type GitSyncContext, skipPurgedFiles } from "./read_changes.ts";

const PATH_OCCUPIED_SKIP = {
  reason: "the repository has a file or directory at that path that is not synced",
  isFailure: true,
};
const REMOTE_IGNORED_SKIP = { reason: "the repository's .gitignore excludes it", isFailure: true };

/** An edit with the file mode and previous name that it has in the git tree. */
interface TreeEdit extends OutgoingEdit {
  oldName?: string;
  mode: string;
}

/**
 * Commits the wiki's changes on top of the last synced commit, and pushes them. If the remote branch has advanced, the
 * push fails and the commits are recreated after a pull. Returns whether there were changes to push.
 */
export async function pushChanges(context: GitSyncContext): Promise<boolean> {
  const { wiki: { db }, replica, clone, committer } = context;
  const { head, sent_seq } = readReplicaProgress(db, replica);
  const { edits, seq } = listOutgoingEdits(context);
  const purgedNames = await skipPurgedFiles(context);
  const pendingEdits = edits.some(isDifferentFromBase) ? edits : [];
  const tree = head && pendingEdits.length ? await listTreeBlobs(clone, head) : new Map<string, GitBlob>();
  const ignoredNames = await listIgnoredNames(clone, tree, pendingEdits.map(({ name }) => name));
  const { treeEdits, blockedEdits } = planTreeEdits(pendingEdits, tree, listSkippedFiles(db, replica), ignoredNames);
  if (blockedEdits.length) {
    // Pulls first to get the remote's latest tree, since a blocked edit is retried only when a skipped file changes.
    await pullChanges(context);
    if (readReplicaProgress(db, replica).head !== head) return await pushChanges(context);
    for (const { name, change } of blockedEdits) {
      context.report.addSkip(
        name,
        purgedNames.has(name)
          ? PURGED_CONTENT_SKIP_REASON
          : ignoredNames.has(name)
          ? REMOTE_IGNORED_SKIP
          : PATH_OCCUPIED_SKIP,
        change.seq,
      );
      context.syncedNames.delete(name);
    }
  }
  // Readers of the repository may not be authorized to read paths in other sections.
  const sectionScope = new AccessScope([replica.prefix]);
  const commits = groupByTransaction(
    treeEdits.map((edit) => ({ ...edit, change: restrictChangeToScope(sectionScope, edit.change) })),
  );
  if (!commits.length) {
    if (seq > sent_seq) await runSyncTransaction(context, () => updateReplicaProgress(db, replica, { sent_seq: seq }));
    return false;
  }
  const input = generateFastImportInput(commits, head, committer);
  const commit = (await clone.runGitAsText(["fast-import", "--quiet", "--force", "--done"], { input })).trim();
  await runSyncTransaction(context, () => recordPendingPush(db, replica, commit, seq));
  await clone.push(commit, head);
  await recordPushedCommits(context, commit, seq);
  return true;
}

/**
 * Applies `edits` to `tree`. Omits those that are no-ops, and returns as `blockedEdits` those that would create an
 * ignored file or replace a file or directory that is not synced.
 */
function planTreeEdits(
  edits: OutgoingEdit[],
  tree: Map<string, GitBlob>,
  skippedNames: Set<string>,
  ignoredNames: Set<string>,
): { treeEdits: TreeEdit[]; blockedEdits: OutgoingEdit[] } {
  const blockedEdits: OutgoingEdit[] = [];
  const versionsByKey = new Map<string, { name: string; sha256: string } | undefined>();
  const fileCountsByDirectory = new Map<string, number>();
  const adjustFileCounts = (name: string, delta: number) => {
    for (const directory of listAncestorPaths(getParentPath(name))) {
      fileCountsByDirectory.set(directory, (fileCountsByDirectory.get(directory) ?? 0) + delta);
    }
  };
  for (const name of tree.keys()) adjustFileCounts(name, 1);

  const treeEdits = edits.flatMap((edit) => {
    const { name, content } = edit;
    const key = toFileKey(edit.pathRef);
    const previous = versionsByKey.has(key) ? versionsByKey.get(key) : edit.base;
    if (previous?.sha256 === content?.sha256 && (!previous || previous.name === name)) return [];
    const isOccupied = content && previous?.name !== name &&
      (fileCountsByDirectory.get(name) || listAncestorPaths(name).some((ancestor) => tree.has(ancestor)));
    if (isOccupied || (content && ignoredNames.has(name)) || (previous && skippedNames.has(previous.name))) {
      blockedEdits.push(edit);
      return [];
    }
    const mode = tree.get(previous?.name ?? "")?.mode ?? "100644";
    if (previous && tree.delete(previous.name)) adjustFileCounts(previous.name, -1);
    if (content) adjustFileCounts(name, 1), tree.set(name, { mode, id: "" });
    versionsByKey.set(key, content && { name, sha256: content.sha256 });
    return { ...edit, oldName: previous?.name, mode };
  });
  return { treeEdits, blockedEdits };
}

/** Groups `edits` into one commit per transaction, such as a move and its link rewrites. */
function groupByTransaction(edits: TreeEdit[]): TreeEdit[][] {
  const getTransactionKey = ({ transaction_id, author, at }: ChangeRecord) =>
    JSON.stringify([transaction_id, author, at]);
  const commits: TreeEdit[][] = [];
  edits.forEach((edit, index) => {
    if (!index || getTransactionKey(edit.change) !== getTransactionKey(edits[index - 1].change)) commits.push([]);
    commits.at(-1)!.push(edit);
  });
  return commits;
}

/** Generates the input of `git fast-import`. It is deterministic, so that a retry creates the same commits. */
function* generateFastImportInput(
  commits: TreeEdit[][],
  head: string | null,
  committer: string,
): Generator<string | Uint8Array> {
  yield `reset ${LOCAL_PUSH_REF}\n${head ? `from ${head}\n` : ""}\n`;
  for (const edits of commits) {
    const { author, at } = edits[0].change;
    const message = `${formatCommitMessage(edits)}\n`;
    yield `commit ${LOCAL_PUSH_REF}\nmark :1\nauthor ${formatGitIdentity(author || committer, at)}\ncommitter ${
      formatGitIdentity(committer, at)
    }\n` +
      `data ${Buffer.byteLength(message)}\n${message}`;
    // These attributes select the merge drivers for the log and the index in other clones.
    if (!head && edits === commits[0]) {
      yield `M 100644 inline .gitattributes\ndata <<END\n${MERGE_ATTRIBUTES.join("\n")}\nEND\n`;
    }
    for (const { name, oldName, mode, content } of edits) {
      if (oldName && (!content || oldName !== name)) yield `D ${quoteFastImportPath(oldName)}\n`;
      const bytes = content?.readBytes();
      if (bytes) yield* [`M ${mode} inline ${quoteFastImportPath(name)}\ndata ${bytes.length}\n`, bytes, "\n"];
    }
  }
  yield "get-mark :1\ndone\n";
}

function formatCommitMessage(edits: TreeEdit[]): string {
  const comments = new Set(edits.map(({ change }) => change.comment.trim()).filter(Boolean));
  if (comments.size) return [...comments].slice(0, 20).join("\n\n");
  const [{ change, name, oldName, content }] = edits;
  const otherChangeCount = new Set(edits.map((edit) => edit.change.seq)).size - 1;
  const action = change.from_path
    ? `Move ${change.from_path} to ${change.path}`
    : `${!content ? "Delete" : oldName ? "Update" : "Add"} ${name}`;
  return otherChangeCount ? `${action} and ${otherChangeCount} more` : action;
}

/** Returns those of `names` that `tree` does not have and that its `.gitignore` files exclude. */
async function listIgnoredNames(
  clone: BareClone,
  tree: Map<string, GitBlob>,
  names: string[],
): Promise<Set<string>> {
  const newNames = names.filter((name) => !tree.has(name));
  const listDirectories = (name: string) => [...new Set(["", ...listAncestorPaths(getParentPath(name))])];
  const matchers = new Map<string, Ignore>();
  for (const directory of new Set(newNames.flatMap(listDirectories))) {
    const blob = tree.get(joinPath(directory, ".gitignore"));
    if (!blob?.mode.startsWith("100")) continue;
    const patterns = await clone.runGitAsText(["cat-file", "blob", blob.id]);
    matchers.set(directory, ignore({ ignorecase: false, allowRelativePaths: true }).add(patterns));
  }
  // The deepest file with a matching pattern takes precedence.
  const isExcluded = (path: string, suffix: string) =>
    listDirectories(path)
      .map((directory) => matchers.get(directory)?.test(path.slice(directory ? directory.length + 1 : 0) + suffix))
      .findLast((result) => result?.ignored || result?.unignored)?.ignored;
  return new Set(
    newNames.filter((name) => listAncestorPaths(name).some((path) => isExcluded(path, path === name ? "" : "/"))),
  );
}
