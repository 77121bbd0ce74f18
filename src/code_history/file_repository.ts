// The repository of a file, for histories that need no parser as well as those that do.
import { dirname, join, relative, sep } from "node:path";
import type { Checkout } from "../citations/mod.ts";
import { computeTextHash, DiskCache } from "../citations/outlines.ts";
import { resolveRealPath, WikiError } from "../core/mod.ts";
import { findGitRoot, findRepositoryDirectory, isPartialClone } from "../git/mod.ts";

export function describeShallowHistory(shallowCommit: string): string {
  return `the history ends early: this shallow clone stops at ${shallowCommit.slice(0, 12)}, ` +
    "which already has the code; run `git fetch --unshallow` for the rest";
}

/** Returns the repository that has the file `path`, and its path there. It may be in a submodule, or a symbolic link. */
export function locateInRepository(checkout: Checkout, path: string): { topLevel: string; path: string } | undefined {
  const realPath = resolveRealPath(join(checkout.root, path));
  const topLevel = findGitRoot(dirname(realPath));
  return topLevel ? { topLevel, path: relative(topLevel, realPath).replaceAll(sep, "/") } : undefined;
}

/** Opens the cache named `name` for the repository at `topLevel`. Deepening a shallow clone invalidates its entries. */
export function openHistoryCache<Value extends object>(
  name: string,
  { topLevel, shallowCommits, cacheDirectory }: { topLevel: string; shallowCommits: string[]; cacheDirectory?: string },
): DiskCache<Value> {
  let directory: string | undefined;
  return new DiskCache(
    `${name} ${computeTextHash(shallowCommits.join())}`,
    () => directory ??= cacheDirectory && join(findRepositoryDirectory(cacheDirectory, topLevel), "code-history"),
  );
}

/** Returns the reason for a partial result, or throws `error` if it is not an expected limit. */
export function explainInterruption(error: unknown, topLevel: string, signal: AbortSignal): string {
  if (!(error instanceof WikiError)) throw error;
  if (signal.aborted) return "the history ends early: reading it timed out";
  if (error.code === "too_large") return `the history ends early: ${error.message}`;
  if (!isPartialClone(topLevel)) throw error;
  return "the history ends early: this partial clone lacks older versions of the code, and nothing was fetched; " +
    "run `git fetch --refetch --no-filter` for the rest";
}
