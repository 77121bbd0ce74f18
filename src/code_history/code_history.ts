import { join } from "node:path";
import { type Checkout, formatAnchor } from "../citations/mod.ts";
import type { SourceFile } from "../citations/outlines.ts";
import { listShallowCommits, readHead } from "../git/mod.ts";
import { TreeChange } from "./code_version.ts";
import {
  describeShallowHistory,
  explainInterruption,
  locateInRepository,
  openHistoryCache,
} from "./file_repository.ts";
import { type CodeChange, describeChange, type HistoryCommit, HistoryWalk, type WalkResult } from "./history_walk.ts";
import { RepositoryReader } from "./repository_reader.ts";
import { type AnchorRequest, readAnchorFile, resolveAnchor, type ResolvedAnchor } from "./resolve_anchor.ts";

const DEFAULT_TIMEOUT_MS = 30_000;

export interface CodeHistoryOptions {
  /** The maximum number of commits. Default: all. */
  limit?: number;
  /** Once it aborts, the result has the commits found so far, and `incompleteReason`. */
  signal?: AbortSignal;
  /** Has the same effect as `signal`. Default: 30,000. */
  timeoutMs?: number;
  /** `UserDirectories.cache`. Without it, results are cached only in memory. */
  cacheDirectory?: string;
}

export interface CodeHistory extends ResolvedAnchor {
  /** Newest first. */
  commits: HistoryCommit[];
  /** Whether there are commits beyond `limit`. */
  hasMore: boolean;
  /** How the working tree's code differs from that of HEAD, if it does. */
  uncommitted?: CodeChange;
  /** Why the oldest commits may be absent. */
  incompleteReason?: string;
}

type AnchorHistory = ResolvedAnchor & WalkResult & Pick<CodeHistory, "uncommitted" | "incompleteReason">;

/**
 * Lists the commits that changed the code at `anchor`: a citation's anchor, or `FILE:LINE` for the innermost symbol at
 * that line of the working tree.
 *
 * @throws {WikiError} `bad_request`, `not_found` or `ambiguous` for an anchor that identifies no code; `storage` if
 * git fails.
 */
export async function getCodeHistory(
  checkout: Checkout,
  anchor: string,
  options: CodeHistoryOptions = {},
): Promise<CodeHistory> {
  const { limit = Infinity, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  const request = await readAnchorFile(checkout, anchor);
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), timeoutMs);
  const signal = AbortSignal.any([timeout.signal, ...options.signal ? [options.signal] : []]);
  try {
    const { commits, isTruncated: _, shallowCommit, ...history } = await loadHistory(checkout, request, {
      ...options,
      signal,
      limit: limit + 1,
    });
    const shallowReason = shallowCommit && commits.length <= limit && describeShallowHistory(shallowCommit);
    return {
      ...history,
      commits: commits.slice(0, limit),
      hasMore: commits.length > limit,
      ...shallowReason && { incompleteReason: shallowReason },
    };
  } finally {
    clearTimeout(timer);
  }
}

async function loadHistory(
  checkout: Checkout,
  request: AnchorRequest,
  { limit, signal, cacheDirectory }: CodeHistoryOptions & { limit: number; signal: AbortSignal },
): Promise<AnchorHistory> {
  const { citation, selectsSymbol, source } = request;
  const location = locateInRepository(checkout, citation.path);
  const head = location && (await readHead(location.topLevel)).commit;
  if (!location || !head) {
    const { code: _, ...resolved } = await resolveAnchor(checkout, request, source);
    const state = location
      ? { uncommitted: "introduced" as const }
      : { incompleteReason: "the checkout is not a git repository" };
    return { ...resolved, commits: [], isTruncated: false, ...state };
  }

  const { topLevel, path } = location;
  const shallowCommits = listShallowCommits(topLevel);
  const cacheScope = { topLevel, shallowCommits, cacheDirectory };
  const anchorCache = openHistoryCache<AnchorHistory>("anchor", cacheScope);
  const walkCache = openHistoryCache<WalkResult>("walk", cacheScope);
  const anchorKey = [head, path, source.blobIds[0], formatAnchor(citation), selectsSymbol].join(" ");
  const cached = anchorCache.readEntry(anchorKey);
  if (cached && (!cached.isTruncated || cached.commits.length >= limit)) return cached;

  await using reader = new RepositoryReader(topLevel, signal);
  await using walk = new HistoryWalk(reader, new Set(shallowCommits), (key) => walkCache.readEntry(key));
  const change = new TreeChange(reader, head, (changedPath) => readWorkingFile(checkout, join(topLevel, changedPath)));
  // An error in either step recurs below, where it gives a partial result.
  await walk.preloadFileLog(head, path).catch(() => {});
  const headFile = await change.readPreviousFile(path).catch(() => undefined);
  const isUnmodified = !!headFile && [...source.blobIds, ...source.sha256BlobIds].includes(headFile.blobIds[0]);
  const { code, ...resolved } = await resolveAnchor(checkout, request, isUnmodified ? headFile : { ...source, path });
  try {
    const previousFile = headFile ?? await change.readPreviousFile(path);
    const codeInFile = isUnmodified ? code : previousFile && await code.findInFile(previousFile);
    const headCode = codeInFile ?? await code.findOrigin(change, previousFile);
    const result = headCode ? await walk.run(head, headCode, limit) : walk.getPartialResult();
    const history = { ...resolved, ...result, uncommitted: (await describeChange(code, headCode))?.change };
    if (walk.startKey) walkCache.writeEntry(walk.startKey, result);
    // The origin of code that HEAD lacks depends on other files of the working tree, which are not in the key.
    if (codeInFile) anchorCache.writeEntry(anchorKey, history);
    return history;
  } catch (error) {
    return { ...resolved, ...walk.getPartialResult(), incompleteReason: explainInterruption(error, topLevel, signal) };
  }
}

async function readWorkingFile(checkout: Checkout, absolutePath: string): Promise<SourceFile | undefined> {
  const path = checkout.toRelativePath(absolutePath);
  return path === undefined ? undefined : await checkout.readFile(path).catch(() => undefined);
}
