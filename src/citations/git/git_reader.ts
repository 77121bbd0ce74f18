import { join } from "node:path";
import { tryStat, WikiError } from "../../core/mod.ts";
import {
  findGitRoot,
  type GitOptions,
  type GitResult,
  isPartialClone,
  readHead,
  resolveGitDirectory,
  runGit,
} from "../../git/mod.ts";

const MAX_VERSIONS = 500;
const VERSIONS_TIMEOUT_MS = 20_000;
/** Each batch of commits starts a git process, and the first batch has only the newest commit. */
const BATCH_GROWTH_FACTOR = 4;
const GIT_ENVIRONMENT = { GIT_LITERAL_PATHSPECS: "1" };
const RENAME_LIMIT = 1000;
/** Longer pathspec lists are replaced by a full listing. Windows limits a command line to 32,767 characters. */
const MAX_PATHSPEC_CHARS = 8000;
const FATAL_EXIT_CODE = 128;
/** Overrides each git setting that affects the files listed by `git grep`, which has no plumbing equivalent. */
const GREP_ARGS = ["grep", "-z", "--text", "--no-textconv", "--no-color", "--no-full-name", "--no-recurse-submodules"];

/** The version of a file in one commit. */
export interface CommittedVersion {
  commit: string;
  /** Absent if a partial clone lacks the commit's trees. */
  blob?: string;
}

/** A path that git does not ignore. */
export interface GitFileEntry {
  /** The object id in the index. Absent for an untracked file. */
  objectId?: string;
  isSubmodule?: boolean;
  /** Set for the entries that a sparse checkout excludes from the working tree. */
  skipsWorktree?: boolean;
}

/**
 * Read-only git queries about one directory, which need not be in a repository. Paths are relative to it. The queries
 * use plumbing commands, whose output does not depend on `diff.*`, `log.*` or `color.*`.
 *
 * Each method throws a `storage` error with git's message if git fails, or if `signal` aborts.
 */
export class GitReader {
  readonly #topLevel?: string;
  readonly #gitDirectory?: string;

  constructor(private readonly root: string, private readonly signal?: AbortSignal) {
    this.#topLevel = findGitRoot(root);
    this.#gitDirectory = this.#topLevel && resolveGitDirectory(this.#topLevel);
  }

  get isRepository(): boolean {
    return this.#gitDirectory !== undefined;
  }

  /** Returns the id of HEAD. Undefined outside a repository, and "" before its first commit. */
  async readHeadCommit(): Promise<string | undefined> {
    return this.#topLevel && ((await readHead(this.#topLevel)).commit ?? "");
  }

  /** Returns a value that changes whenever the git index does. Starts no process. */
  getIndexStamp(): string {
    return getFileChangeStamp(this.#gitDirectory ? tryStat(join(this.#gitDirectory, "index")) : undefined);
  }

  /**
   * Lists the tracked and the untracked, unignored entries at or below `paths`, and possibly others, with one process.
   * A tracked file may be absent from the working tree. An untracked nested repository is one entry that ends in `/`.
   */
  async listEntries(paths: readonly string[] = ["."]): Promise<Map<string, GitFileEntry>> {
    const pathspecs = limitPathspecs(paths);
    if (!this.#gitDirectory) {
      // Outside a repository, only `git grep` applies ignore files. `a^` never matches, so every file is listed.
      const options = ["--no-index", "--exclude-standard", "--files-without-match", "-E", "-e", "a^"];
      return new Map((await this.#runGrep([...options, "--", ...pathspecs])).map((path) => [path, {}]));
    }
    const options = ["-z", "-t", "--stage", "--cached", "--others", "--exclude-standard"];
    return new Map((await this.listRecords(["ls-files", ...options, "--", ...pathspecs])).map(parseEntry));
  }

  /** Lists the files that contain all of `words`: the unignored ones of the working tree, or those of the index. */
  findFilesContaining(words: string[], location: "worktree" | "index" = "worktree"): Promise<string[]> {
    const scope = location === "index"
      ? ["--cached"]
      : [this.#gitDirectory ? "--untracked" : "--no-index", "--exclude-standard"];
    return this.#runGrep([...scope, "-l", "-F", "--all-match", ...words.flatMap((word) => ["-e", word])]);
  }

  /**
   * Yields the versions of a file in the history of `revisions`, which are arguments of `rev-list`, newest first. Git is
   * terminated when the caller stops, so finding a recent version does not depend on the length of the history.
   */
  async *readVersions(path: string, revisions = ["HEAD"]): AsyncGenerator<CommittedVersion> {
    if (!this.#gitDirectory) return;
    const { GitProcess } = await import("../../git/git_process.ts");
    const signal = AbortSignal.any([AbortSignal.timeout(VERSIONS_TIMEOUT_MS), ...this.signal ? [this.signal] : []]);
    try {
      // `--ignore-missing` prevents an error on a branch with no commits.
      const args = ["rev-list", `-${MAX_VERSIONS}`, "--ignore-missing", ...revisions, "--", path];
      await using log = await GitProcess.start(args, { cwd: this.root, signal, env: GIT_ENVIRONMENT });
      for (let batchSize = 1;; batchSize *= BATCH_GROWTH_FACTOR) {
        const commits: string[] = [];
        for (let commit; commits.length < batchSize && (commit = await log.readLine());) commits.push(`${commit}\n`);
        if (!commits.length) return;
        const options = ["--stdin", "-r", "-m", "--root", "--raw", "--no-abbrev", "--no-renames"];
        const changes = await this.readText(["diff-tree", ...options, "--", path], { input: [commits.join("")] });
        for (const [, commit, blob] of changes.matchAll(/^(\w+)\n+:\d+ 100\d+ \w+ (\w+) /gm)) yield { commit, blob };
      }
    } catch (error) {
      // A treeless clone has only the trees of the commits that were checked out.
      if (!this.isPartialClone) throw error;
      yield { commit: "HEAD" };
    }
  }

  /** Reads a file from `commit`, or from the index if `commit` is "". Undefined if the clone has no such blob. */
  async readBlob(commit: string, path: string): Promise<Uint8Array<ArrayBuffer> | undefined> {
    if (!this.#gitDirectory) return undefined;
    const acceptedExitCodes = [0, FATAL_EXIT_CODE];
    const { exitCode, stdout } = await this.#runGit(["cat-file", "blob", `${commit}:./${path}`], { acceptedExitCodes });
    return exitCode === 0 ? stdout : undefined;
  }

  /** Finds the tracked file that git's rename detection pairs with `path` of `commit`. */
  async findRenameTarget(commit: string, path: string): Promise<string | undefined> {
    const options = ["-z", "-M", `-l${RENAME_LIMIT}`, "--name-status", "--diff-filter=R", "--relative"];
    const fields = await this.listRecords(["diff-index", ...options, commit, "--"]);
    return fields.find((_, index) => index % 3 === 2 && fields[index - 1] === path);
  }

  /** Whether one of `files` was added to the index with or after the first deletion of one of `deletedPaths`. */
  async isAddedSinceDeletion(files: string[], deletedPaths: string[]): Promise<boolean> {
    if (!this.#gitDirectory) return false;
    const pathspecs = limitPathspecs(deletedPaths);
    const commits = await this.#runGit([
      "rev-list",
      `-${MAX_VERSIONS}`,
      "--ignore-missing",
      "HEAD",
      "--",
      ...pathspecs,
    ]);
    if (!commits.stdout.length) return false;
    const filter = ["--stdin", "-r", "-s", "--no-renames", "--diff-filter=D"];
    const deletions = await this.#runGit(["diff-tree", ...filter, "--", ...pathspecs], { input: [commits.stdout] });
    const firstDeletion = decodeOutput(deletions).match(/^\w+$/gm)?.at(-1);
    const options = ["-z", "--cached", "--name-only", "--no-renames", "--diff-filter=A"];
    const baseCommit = firstDeletion ? `${firstDeletion}^` : "HEAD";
    return (await this.listRecords(["diff-index", ...options, baseCommit, "--", ...limitPathspecs(files)])).length > 0;
  }

  /** Whether the repository's object ids are SHA-256 hashes. */
  async usesSha256(): Promise<boolean> {
    return !!this.#gitDirectory &&
      decodeOutput(await this.#runGit(["rev-parse", "--show-object-format"])).trim() === "sha256";
  }

  get isPartialClone(): boolean {
    return this.isRepository && isPartialClone(this.#topLevel!);
  }

  /** `git grep` exits with 1 if nothing matches. It reports an unreadable file or blob on stderr only. */
  async #runGrep(args: string[]): Promise<string[]> {
    const result = await this.#runGit([...GREP_ARGS, ...args], { acceptedExitCodes: [0, 1] });
    if (/(^| )error: /.test(result.message)) throw new WikiError("storage", `git grep failed: ${result.message}`);
    return splitRecords(result);
  }

  /** Runs git and returns its output. */
  async readText(args: string[], options?: GitOptions): Promise<string> {
    return decodeOutput(await this.#runGit(args, options));
  }

  /** Runs git and splits its output at NUL characters. */
  async listRecords(args: string[]): Promise<string[]> {
    return splitRecords(await this.#runGit(args));
  }

  #runGit(args: string[], options: GitOptions = {}): Promise<GitResult> {
    return runGit(args, { cwd: this.root, signal: this.signal, env: GIT_ENVIRONMENT, ...options });
  }
}

function limitPathspecs(paths: readonly string[]): readonly string[] {
  return paths.join(" ").length > MAX_PATHSPEC_CHARS ? ["."] : paths;
}

/** Parses a record of `ls-files -t --stage`: `TAG MODE ID STAGE\tPATH`, or `? PATH` for an untracked file. */
function parseEntry(record: string): [path: string, entry: GitFileEntry] {
  if (record.startsWith("?")) return [record.slice(2), {}];
  const tabIndex = record.indexOf("\t");
  const [tag, mode, objectId] = record.slice(0, tabIndex).split(" ");
  return [record.slice(tabIndex + 1), { objectId, isSubmodule: mode === "160000", skipsWorktree: tag === "S" }];
}

function decodeOutput({ stdout }: GitResult): string {
  return new TextDecoder().decode(stdout);
}

function splitRecords(result: GitResult): string[] {
  return decodeOutput(result).split("\0").filter(Boolean);
}

/** The coarsest timestamp resolution of a common file system. Two writes within it can have equal timestamps. */
const TIMESTAMP_RESOLUTION_MS = 2000;

/**
 * Returns a value that changes whenever the file does. A file modified within `TIMESTAMP_RESOLUTION_MS` has a unique
 * value, because a further write might not change its timestamps.
 */
export function getFileChangeStamp(info: Deno.FileInfo | undefined): string {
  if (!info) return "absent";
  const times = [Number(info.mtime), Number(info.ctime)];
  if (times.some((time) => Math.abs(Date.now() - time) <= TIMESTAMP_RESOLUTION_MS)) return crypto.randomUUID();
  return [info.ino, info.size, ...times].join();
}
