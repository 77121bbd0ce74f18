import type { GitReader } from "./git_reader.ts";

const MAX_RENAMES = 20;
const RENAME_OPTIONS = ["-z", "-M", "-l1000", "--name-status", "--diff-filter=R", "--relative"];

export interface CommitSummary {
  sha: string;
  subject: string;
}

/** Read-only git queries about the history of paths. Each method throws `storage` if git fails. */
export class HistoryReader {
  #head?: Promise<string | undefined>;

  constructor(private readonly git: GitReader) {}

  /** Returns the result of `GitReader.readHeadCommit`, which is the same for the whole check. */
  getHead(): Promise<string | undefined> {
    return this.#head ??= this.git.readHeadCommit();
  }

  /**
   * Maps the newest `maxCount` commits that changed one of `paths` to their nearest such ancestors, children first.
   * Omits `excludedCommit` and its ancestors.
   */
  async getCommitGraph(paths: string[], maxCount: number, excludedCommit?: string): Promise<Map<string, string[]>> {
    const range = ["HEAD", ...excludedCommit ? [`^${excludedCommit}`] : []];
    const options = [`-${maxCount}`, "--parents", "--date-order"];
    const lines = await this.#listLines(["rev-list", ...options, ...range, "--", ...paths]);
    return new Map(lines.map((line) => line.split(" ")).map(([commit, ...parents]) => [commit, parents]));
  }

  /** Maps those of `paths` that exist in `commit` to their object ids. */
  async listObjectIds(commit: string, paths: string[]): Promise<Map<string, string>> {
    const records = await this.git.listRecords(["ls-tree", "-z", "-t", commit, "--", ...paths]);
    const entries = records.map((record) => /^\d+ \w+ (\w+)\t(.*)$/s.exec(record)!);
    return new Map(entries.map(([, objectId, path]) => [path, objectId]));
  }

  /** Describes `commits` in order. Omits root commits, which include the boundary of a shallow clone. */
  async describeCommits(commits: string[]): Promise<CommitSummary[]> {
    if (!commits.length) return [];
    const format = ["--no-commit-header", "--encoding=UTF-8", "--format=%H%x00%P%x00%s"];
    const lines = await this.#listLines(["rev-list", "--no-walk=unsorted", ...format, ...commits, "--"]);
    return lines.map((line) => line.split("\0")).flatMap(([sha, parents, subject]) => parents ? { sha, subject } : []);
  }

  /** Lists the commits that changed the number of occurrences of `text` below `directory`, newest first. */
  async findCommitsChangingText(text: string, directory: string, maxCount: number): Promise<string[]> {
    const commits = await this.git.readText(["rev-list", `-${maxCount}`, "HEAD", "--", directory]);
    const options = ["--stdin", "-r", "-s", "--no-renames", "--no-textconv", `-S${text}`];
    return commits ? await this.#listLines(["diff-tree", ...options, "--", directory], [commits]) : [];
  }

  /**
   * Lists the later names of the deleted file `path`, oldest first, including a staged rename. Each rename is detected
   * in the commit that made it, so edits in other commits do not affect the result.
   */
  listRenameTargets(path: string): Promise<string[]> {
    return this.#followRenames(path).catch((error) => {
      // Rename detection reads trees and blobs, which a partial clone may lack.
      if (this.git.isPartialClone) return [];
      throw error;
    });
  }

  async #followRenames(path: string): Promise<string[]> {
    const paths = [path];
    while (await this.getHead() && paths.length <= MAX_RENAMES) {
      const current = paths.at(-1)!;
      const [commit] = await this.#listLines(["rev-list", "-1", "HEAD", "--", current]);
      if (!commit) break;
      const isCommitted = (await this.listObjectIds("HEAD", [current])).has(current);
      const args = isCommitted
        ? ["diff-index", ...RENAME_OPTIONS, "--cached", "HEAD", "--"]
        : ["diff-tree", ...RENAME_OPTIONS, "-r", "-m", "--no-commit-id", commit, "--"];
      const fields = await this.git.listRecords(args);
      const target = fields.find((_, index) => index % 3 === 2 && fields[index - 1] === current);
      if (!target || paths.includes(target)) break;
      paths.push(target);
    }
    return paths.slice(1);
  }

  async #listLines(args: string[], input?: string[]): Promise<string[]> {
    return (await this.git.readText(args, { input })).split("\n").filter(Boolean);
  }
}
