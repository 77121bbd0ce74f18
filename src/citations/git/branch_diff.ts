import { quoteValue, WikiError } from "../../core/mod.ts";
import { findGitRoot, type GitOptions, runGit } from "../../git/mod.ts";
import type { CitedLineRange } from "../citation.ts";

/** The changes of a working tree since it diverged from a ref, uncommitted and untracked ones included. */
export class BranchDiff {
  constructor(private readonly root: string, private readonly baseCommit: string) {}

  /**
   * Compares the directory `root` with the merge base of `ref` and HEAD. In a shallow clone, `ref` itself is the base if
   * it is a parent of HEAD, as for the merge commit that CI builds for a pull request.
   * @throws {WikiError} `not_found` if `ref` or the merge base is not in the clone.
   */
  static async open(root: string, ref: string): Promise<BranchDiff> {
    const query = async (...args: string[]) => (await runGitAsText(root, args, { acceptedExitCodes: [0, 1] })).trim();
    const commit = await query("rev-parse", "--quiet", "--verify", "--end-of-options", `${ref}^{commit}`);
    const mergeBase = commit && await query("merge-base", commit, "HEAD");
    if (mergeBase) return new BranchDiff(root, mergeBase);
    const isShallow = await query("rev-parse", "--is-shallow-repository") === "true";
    // The commit object lists the parents that a shallow boundary hides from other commands.
    const [headers] = commit && isShallow ? (await query("cat-file", "commit", "HEAD")).split("\n\n") : [""];
    if (headers.split("\n").includes(`parent ${commit}`)) return new BranchDiff(root, commit);
    const cause = commit ? "the histories have no common commit" : "the clone has no such commit";
    const remedy = isShallow ? ". It is shallow: fetch that branch, and more history with `git fetch --deepen`" : "";
    throw new WikiError("not_found", `git finds no commit that HEAD shares with ${quoteValue(ref)}: ${cause}${remedy}`);
  }

  /** Reads no blob, so it works in a blobless clone. */
  async listFiles(): Promise<string[]> {
    const options = ["-z", "--cached", "--name-only", "--no-renames", "--relative"];
    const listings = await Promise.all([
      runGitAsText(this.root, ["diff-index", ...options, this.baseCommit, "--"]),
      runGitAsText(this.root, ["ls-files", "-z", "--modified", "--others", "--exclude-standard"]),
    ]);
    return [...new Set(listings.join("").split("\0").filter(Boolean))];
  }

  /**
   * Lists the changed line ranges of the current text of `path`. A deletion is the line that precedes it. Returns
   * undefined if git has no line diff: the file is untracked or binary, or a partial clone lacks its old blob.
   */
  async listChangedLines(path: string): Promise<CitedLineRange[] | undefined> {
    const args = ["diff-index", "--patch", "--unified=0", "--no-renames", this.baseCommit, "--", path];
    const patch = await runGitAsText(this.root, args, { acceptedExitCodes: [0, 128] });
    const ranges = [...patch.matchAll(/(?:^|\n)@@ -\S+ \+(\d+)(?:,(\d+))? @@/g)]
      .map(([, start, count = "1"]): CitedLineRange => {
        const first = Math.max(1, Number(start));
        return [first, first + Math.max(0, Number(count) - 1)];
      });
    return ranges.length > 0 ? ranges : undefined;
  }
}

/** Returns the commit of HEAD, and the files under `root` that differ from it. Undefined if there is no commit. */
export async function readUncommittedChanges(
  root: string,
): Promise<{ commit: string; changedPaths: Set<string> } | undefined> {
  if (!findGitRoot(root)) return undefined;
  const commit = (await runGitAsText(root, ["rev-parse", "--quiet", "--verify", "HEAD"], { acceptedExitCodes: [0, 1] }))
    .trim();
  return commit ? { commit, changedPaths: new Set(await new BranchDiff(root, commit).listFiles()) } : undefined;
}

async function runGitAsText(cwd: string, args: string[], options: GitOptions = {}): Promise<string> {
  return new TextDecoder().decode(
    (await runGit(args, { cwd, env: { GIT_LITERAL_PATHSPECS: "1" }, ...options })).stdout,
  );
}
