import { type Checkout, type Citation, formatAnchor } from "../citations/mod.ts";
import { WikiError } from "../core/mod.ts";
import { type LoggedCommit, scoreReason } from "./commit_log.ts";
import { readFileHistory } from "./file_history.ts";
import { locateInRepository } from "./file_repository.ts";

/** The number of the newest commits that are ranked, for a whole file and for a part of one. */
const MAX_CANDIDATES = { file: 100, part: 40 };
/** A request for more files than this is not about one edit, so only the first ones are explained. */
const MAX_TARGETS = 5;

export type ExplainingCommit = Omit<LoggedCommit, "files">;

export interface ExplainingCommitOptions {
  limit: number;
  /** Omits the commits whose message neither states a reason nor has a paragraph of prose. */
  needsReason?: boolean;
  signal: AbortSignal;
  cacheDirectory?: string;
}

/**
 * Returns the commits that changed `targets` and best explain them: by `scoreReason`, then newest first. Directories
 * and absent files have none. If git fails or `signal` aborts, the result has the commits found and `incompleteReason`.
 */
export async function findExplainingCommits(
  checkout: Checkout,
  targets: Citation[],
  options: ExplainingCommitOptions,
): Promise<{ commits: ExplainingCommit[]; incompleteReason?: string }> {
  const commitsBySha = new Map<string, ExplainingCommit>();
  let incompleteReason: string | undefined;
  for (const target of targets.slice(0, MAX_TARGETS)) {
    try {
      const history = await readTargetHistory(checkout, target, options);
      incompleteReason ??= history.incompleteReason;
      for (const { sha, at, author, subject, body } of history.commits) {
        commitsBySha.set(sha, { sha, at, author, subject, body });
      }
    } catch (error) {
      if (!(error instanceof WikiError)) throw error;
      incompleteReason ??= options.signal.aborted ? "reading the history timed out" : error.message;
    }
  }
  const commits = [...commitsBySha.values()].map((commit) => ({ commit, score: scoreReason(commit) }))
    .filter(({ score }) => score >= (options.needsReason ? 1 : 0))
    .sort((a, b) => b.score - a.score || Date.parse(b.commit.at) - Date.parse(a.commit.at))
    .slice(0, options.limit).map(({ commit }) => commit);
  return { commits, incompleteReason };
}

async function readTargetHistory(
  checkout: Checkout,
  target: Citation,
  { signal, cacheDirectory }: ExplainingCommitOptions,
): Promise<{ commits: ExplainingCommit[]; incompleteReason?: string }> {
  const { path, symbol, lines } = target;
  const location = locateInRepository(checkout, path);
  if (!location || !await checkout.readFile(path)) return { commits: [] };
  if (!symbol && !lines) {
    // Comparing the code of each version would cost a parse, and formatting commits rank last without one.
    return await readFileHistory(location, { limit: MAX_CANDIDATES.file, signal, cacheDirectory });
  }
  const anchor = lines && lines[0] === lines[1] ? `${path}:${lines[0]}` : formatAnchor(target);
  const { getCodeHistory } = await import("./code_history.ts");
  return await getCodeHistory(checkout, anchor, { limit: MAX_CANDIDATES.part, signal, cacheDirectory });
}
