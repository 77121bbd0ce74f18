import { encodeText } from "../core/mod.ts";
import { runGit } from "../git/mod.ts";
import {
  AccessScope,
  type Database,
  EMPTY_LOG,
  findRevisionBytes,
  type ScopedDatabase,
  splitLog,
  sql,
} from "../store/mod.ts";
import {
  findStoredEntry,
  iterateRevisions,
  iterateStoredEntries,
  readStoredEntry,
  toFileKey,
} from "../sync/mount/mod.ts";
import { type Commit, CommittedVersions } from "./committed_versions.ts";
import { PAGES_DIRECTORY } from "./location.ts";

/** How the current text of a page relates to HEAD. */
export interface PageCommitState {
  /** The page's file, relative to the root of the checkout. */
  file: string;
  /** `ignored` is a new file that `git add` would skip. */
  state: "committed" | "modified" | "new" | "ignored";
  /** The commit that has this text, if `state` is `committed`. */
  commit?: Commit;
}

/** What a store holds and a repository does not. */
export interface UncommittedContent {
  /** Each page whose last revision is uncommitted. `isCurrent` is false if the page was removed. */
  pages: { path: string; rev: number; isCurrent: boolean }[];
  /** The paths of the current attachments and logs with uncommitted content. */
  files: string[];
  /** The number of uncommitted revisions, including the superseded ones. */
  revisionCount: number;
}

/** Returns the state of the page at `path`, or undefined if it has no file in the checkout at `checkoutRoot`. */
export async function readPageCommitState(
  view: ScopedDatabase,
  checkoutRoot: string,
  path: string,
): Promise<PageCommitState | undefined> {
  const entry = findStoredEntry(view, { kind: "page", path });
  const name = entry && view.db.getValue<string>(sql`
    SELECT name FROM replica_bases WHERE key = ${toFileKey(entry)} AND name IN (SELECT name FROM mounted_files)`);
  if (!name) return undefined;
  const [file, bytes] = [`${PAGES_DIRECTORY}/${name}`, readStoredEntry(view, entry)];
  const versions = new CommittedVersions(checkoutRoot);
  if (await versions.isVersionInHead(name, bytes)) {
    return { file, state: "committed", commit: await versions.findCommit(name, bytes) };
  }
  if (await versions.isFileInHead(name)) return { file, state: "modified" };
  const options = { cwd: checkoutRoot, input: [`${file}\0`], acceptedExitCodes: [0, 1, 128] };
  const { exitCode } = await runGit(["check-ignore", "-z", "--stdin"], options);
  return { file, state: exitCode === 0 ? "ignored" : "new" };
}

/**
 * Lists the content of `db` that is in no commit of a branch or tag of the repository at `gitRoot`, which may be any
 * clone. If `gitRoot` is undefined or git fails, that is all of it. The store holds nothing else if `revisionCount` is 0
 * and `files` is empty.
 */
export async function listUncommittedContent(db: Database, gitRoot: string | undefined): Promise<UncommittedContent> {
  const view = { db, scope: AccessScope.ALL };
  const versions = gitRoot ? new CommittedVersions(gitRoot) : undefined;
  const isCommitted = async (bytes: Uint8Array) => await versions?.hasContent(bytes) ?? false;
  const lastRevisions = new Map<number, UncommittedContent["pages"][number] | undefined>();
  let revisionCount = 0;
  for (const { id, page_id, path, rev, archived_at } of iterateRevisions(view, "")) {
    const bytes = findRevisionBytes(db, id);
    const isUnique = !!bytes && !await isCommitted(bytes);
    if (isUnique) revisionCount++;
    lastRevisions.set(page_id, isUnique ? { path, rev, isCurrent: archived_at === null } : undefined);
  }
  const files: string[] = [];
  for (const entry of iterateStoredEntries(view, "")) {
    const isSafe = entry.kind === "page" ||
      (entry.kind === "log"
        ? await isLogCommitted(entry.text, isCommitted)
        : await isCommitted(readStoredEntry(view, entry)));
    if (!isSafe) files.push(entry.path);
  }
  return { pages: [...lastRevisions.values()].filter((page) => !!page), files, revisionCount };
}

/** A log is log.md, unless that is implicit, followed by one file for each entry. */
async function isLogCommitted(text: string, isCommitted: (bytes: Uint8Array) => Promise<boolean>): Promise<boolean> {
  const parts = splitLog(text);
  while (parts.length > 1 && await isCommitted(encodeText(parts.at(-1)!))) parts.pop();
  return parts.join("") === EMPTY_LOG || await isCommitted(encodeText(parts.join("")));
}
