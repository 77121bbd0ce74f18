import { listShallowCommits, readHead } from "../git/mod.ts";
import { describeShallowHistory, explainInterruption, openHistoryCache } from "./file_repository.ts";
import { type Commit, RepositoryReader } from "./repository_reader.ts";

export interface FileHistory {
  /** Newest first. */
  commits: Commit[];
  /** Why the oldest commits may be absent. */
  incompleteReason?: string;
}

/**
 * Lists the newest `limit` commits of HEAD, without merges, that changed the file `path` under any of its names. Once
 * `signal` aborts, the result has the commits found so far, and `incompleteReason`.
 * @throws {WikiError} `storage` if git fails.
 */
export async function readFileHistory(
  { topLevel, path }: { topLevel: string; path: string },
  { limit, signal, cacheDirectory }: { limit: number; signal: AbortSignal; cacheDirectory?: string },
): Promise<FileHistory> {
  const head = (await readHead(topLevel)).commit;
  if (!head) return { commits: [] };
  const shallowCommits = listShallowCommits(topLevel);
  const cache = openHistoryCache<FileHistory>(`file ${limit} ${path}`, { topLevel, shallowCommits, cacheDirectory });
  const cachedAtHead = cache.readEntry(head);
  if (cachedAtHead) return cachedAtHead;

  await using reader = new RepositoryReader(topLevel, signal);
  let history: FileHistory = { commits: [] };
  // The history is also cached by the newest commit that changed the file, which outlasts HEAD.
  let newestSha: string | undefined;
  try {
    for await (const commit of walkFileCommits(reader, head, path, shallowCommits)) {
      const cached = newestSha ? undefined : cache.readEntry(newestSha = commit.sha);
      if (cached) history = cached;
      else if (shallowCommits.includes(commit.sha)) history.incompleteReason ??= describeShallowHistory(commit.sha);
      else if (commit.parents.length <= 1) history.commits.push(commit);
      if (cached || history.commits.length === limit) break;
    }
  } catch (error) {
    return { ...history, incompleteReason: explainInterruption(error, topLevel, signal) };
  }
  for (const key of new Set([head, newestSha ?? head])) cache.writeEntry(key, history);
  return history;
}

/**
 * Yields the commits that changed `path`, back to its creation, and then those of the file that it was renamed from.
 * `git log --follow` would compare every commit of the repository with its parent, including those before the creation.
 */
async function* walkFileCommits(
  reader: RepositoryReader,
  start: string,
  path: string,
  shallowCommits: string[],
): AsyncGenerator<Commit> {
  // For an absent file, git would walk to the root commit.
  if (!await reader.hasFile(start, path)) return;
  let oldest: Commit | undefined;
  for await (const commit of reader.readFileCommits(start, path)) yield oldest = commit;
  if (!oldest?.parents.length || shallowCommits.includes(oldest.sha)) return;
  const [parent] = oldest.parents;
  const oldPath = await reader.findRenameSource(parent, oldest.sha, path);
  if (oldPath) yield* walkFileCommits(reader, parent, oldPath, shallowCommits);
}
