import { join } from "node:path";
import { performOperation } from "../operations/dispatch.ts";
import {
  checkFileCitations,
  type FileCitation,
  getCitedPaths,
  hasCheckFailed,
  isStaleCitation,
  listFileCitations,
} from "../operations/cited_code.ts";
import { parseCitation, parsePin } from "../citations/mod.ts";
import { ignoreWikiError } from "../core/mod.ts";
import { type FileSnapshot, readFileStamps } from "./file_snapshot.ts";
import { formatCitationStatus } from "./format_context.ts";
import type { HookRequest } from "./hook_request.ts";
import type { QuotedSource } from "./quoted_sources.ts";

// Attributes stale citations to a tool call. Before the call, the state of each cited file is made recoverable: a
// committed file by its commit, and any other by a check. After it, only the files whose stamps changed are compared.

const MAX_LISTED_PAGES = 8;
const MAX_LISTED_CITATIONS = 3;

/** The cited files that equal their version in `commit`, with their stamps. */
interface CommittedFiles {
  commit?: string;
  stamps: Record<string, string>;
}

/** The result of checking one version of a file. */
interface CheckedVersion {
  /** Maps each entry of `code:` to whether it was current. An unchecked one was not, since it may have been stale. */
  entries: Record<string, boolean>;
  blobIds: string[];
}

/** A cited file in which this turn has made a citation stale. */
export interface StaleFile {
  root: string;
  path: string;
}

/**
 * Takes the snapshot that `findNewlyStale` compares with.
 * @param files The absolute paths that the call is known to edit.
 * @param includesAllCited Whether the call may edit any other file.
 */
export async function takeSnapshot(
  request: HookRequest,
  files: string[],
  includesAllCited: boolean,
): Promise<FileSnapshot> {
  const [context, checkout] = [await request.openWiki(), await request.openCheckout()];
  const { root } = checkout;
  const editedPaths = files.flatMap((file) => checkout.toRelativePath(file) || []);
  const citedPaths = includesAllCited ? (await performOperation(getCitedPaths, context)).paths : [];
  const stamps = readFileStamps(root, [...editedPaths, ...citedPaths]);
  let unknownPaths = Object.keys(stamps);
  let committed: CommittedFiles | undefined;
  const isUnknown = (path: string) =>
    committed?.stamps[path] !== stamps[path] && !request.session.root.has("version", getVersionKey(root, path, stamps));
  if (includesAllCited) {
    committed = request.session.root.read<CommittedFiles>("committed", root);
    if (unknownPaths.some(isUnknown)) {
      const { commit, changedPaths } = await checkout.readUncommittedChanges().catch(ignoreWikiError) ?? {};
      const cleanStamps = Object.entries(stamps).filter(([path]) => commit && !changedPaths!.has(path));
      committed = { commit, stamps: Object.fromEntries(cleanStamps) };
      request.session.root.write("committed", root, committed);
    }
  }
  unknownPaths = unknownPaths.filter(isUnknown);
  if (unknownPaths.length) await checkVersions(request, root, unknownPaths, stamps);
  return { root, stamps, commit: committed?.commit };
}

/**
 * Returns the citations of the files in `changedStamps` that the call after `snapshot` made stale, or whose check now
 * fails. Records them for the end of the turn, and returns each only once in a turn.
 */
export async function findNewlyStale(
  request: HookRequest,
  snapshot: FileSnapshot,
  changedStamps: FileSnapshot["stamps"],
): Promise<FileCitation[]> {
  const { root, stamps, commit } = snapshot;
  const { session: { root: state, turn } } = request;
  const citations = await checkVersions(request, root, Object.keys(changedStamps), changedStamps);
  const checkout = await request.openCheckout();
  // A pull, a merge or a branch switch brings in changes that are not the agent's.
  const checkedOutCommit = commit && await checkout.findCheckedOutCommit(commit).catch(ignoreWikiError);
  const newlyStale: FileCitation[] = [];
  for (const citation of citations) {
    const { file, entry, status } = citation;
    const key = getCitationKey(citation);
    const earlierVersion = state.read<CheckedVersion>("version", getVersionKey(root, file, stamps));
    // The record outlasts a command such as `git stash`, which hides an older change until a later command.
    if (earlierVersion && !isCurrentInVersion(entry, earlierVersion)) turn.create("older", key);
    if (hasCheckFailed(status)) {
      if (turn.claim("unchecked", key)) newlyStale.push(citation);
    }
    if (!isStaleCitation(status) || turn.has("older", key) || turn.has("stale", key)) continue;
    const wasCurrentAt = (commit: string) => checkout.isCurrentAtCommit(parseCitation(entry), commit);
    if (!earlierVersion && !(commit && await wasCurrentAt(commit))) continue;
    if (checkedOutCommit && !await wasCurrentAt(checkedOutCommit) || !turn.claim("stale", key)) continue;
    turn.write("stale_file", join(root, file), { root, path: file } satisfies StaleFile);
    newlyStale.push(citation);
  }
  return newlyStale;
}

/** Lists the citations of `paths` that this turn made stale, and that have been neither confirmed nor restored. */
export async function listStaleInTurn(request: HookRequest, paths: string[]): Promise<FileCitation[]> {
  const context = await request.openWiki();
  const citations = (await listFileCitations(context, paths))
    .filter((citation) => request.session.turn.has("stale", getCitationKey(citation)));
  await checkFileCitations(context, citations);
  return citations.filter(({ status }) => isStaleCitation(status));
}

/** Formats `citations` with one line for each page. */
export function toQuotedCitations(citations: FileCitation[]): QuotedSource[] {
  const lines = [...Map.groupBy(citations, ({ page }) => page)].map(([page, group]) =>
    `${page}: ${group.slice(0, MAX_LISTED_CITATIONS).map(({ status }) => formatCitationStatus(status)).join("; ")}`
  );
  if (lines.length > MAX_LISTED_PAGES) {
    lines.splice(MAX_LISTED_PAGES, Infinity, `${lines.length - MAX_LISTED_PAGES} more; wiki_lint lists them`);
  }
  return lines.length ? [{ origin: "citations", text: lines.join("\n") }] : [];
}

/** Checks the citations of `paths`, and records for each file's version which of them are stale. */
async function checkVersions(
  request: HookRequest,
  root: string,
  paths: string[],
  stamps: FileSnapshot["stamps"],
): Promise<FileCitation[]> {
  const [context, checkout] = [await request.openWiki(), await request.openCheckout()];
  const citations = await listFileCitations(context, paths);
  await checkFileCitations(context, citations);
  const citationsByFile = Map.groupBy(citations, ({ file }) => file);
  for (const path of paths) {
    const entries = (citationsByFile.get(path) ?? [])
      .map(({ entry, status }) => [entry, !isStaleCitation(status) && status.state !== "unchecked"]);
    const source = await checkout.readFile(path, { includesIgnored: true }).catch(ignoreWikiError);
    const version: CheckedVersion = {
      entries: Object.fromEntries(entries),
      blobIds: source ? [...source.blobIds, ...source.sha256BlobIds] : [],
    };
    request.session.root.write("version", getVersionKey(root, path, stamps), version);
  }
  return citations;
}

/** An entry that was added after the check, as by a pull, counts as current only if it is pinned to that version. */
function isCurrentInVersion(entry: string, { entries, blobIds }: CheckedVersion): boolean {
  if (Object.hasOwn(entries, entry)) return entries[entry];
  const pin = parsePin(parseCitation(entry));
  return pin !== undefined && blobIds.some((blobId) => blobId.startsWith(pin.blobIdPrefix));
}

function getVersionKey(root: string, path: string, stamps: FileSnapshot["stamps"]): string {
  return `${root}\n${path}\n${stamps[path]}`;
}

/** The key includes the pin, so a citation that has been confirmed is a new one. */
function getCitationKey({ page, entry }: FileCitation): string {
  return `${page}\n${entry}`;
}
