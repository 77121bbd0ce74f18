import { LRUCache } from "lru-cache";
import {
  findGitRoot,
  findMainRepositoryPath,
  type GitHead,
  isSameRepository,
  readHead,
  readRemoteNames,
  runGit,
} from "../git/mod.ts";
import type { WriteOrigin } from "../store/mod.ts";

/** The pairs of a commit and a HEAD that has it in its history. */
const knownAncestors = new LRUCache<string, true>({ max: 4096 });

/** Relates the origins of pages to the repository and the history of one checkout. Use an instance for one request. */
export class ReaderHistory {
  readonly #names: string[];
  #head?: Promise<GitHead>;

  private constructor(readonly root: string, private readonly signal?: AbortSignal) {
    this.#names = [...readRemoteNames(root), findMainRepositoryPath(root)!];
  }

  /** Returns undefined if `directory` is not in a git working tree. Starts no process. */
  static open(directory: string, signal?: AbortSignal): ReaderHistory | undefined {
    const root = findGitRoot(directory);
    return root ? new ReaderHistory(root, signal) : undefined;
  }

  /** The normalized name of the first remote, or the path of the main working tree if there is none. */
  get name(): string {
    return this.#names[0];
  }

  async readOrigin(): Promise<WriteOrigin> {
    return { repo: this.name, ...await this.#readHead() };
  }

  /**
   * Returns the names in `origins` that are another repository. An unknown name is still this repository if one of its
   * commits is in this clone, as after a rename, a move of the directory, or in a fork.
   */
  async listOtherRepositories(origins: WriteOrigin[]): Promise<Set<string>> {
    const unknownGroups = [...Map.groupBy(origins, ({ repo }) => repo)].filter(([name]) => !this.#hasName(name));
    const presentCommits = await this.#listPresentCommits(unknownGroups.flatMap(([, group]) => group));
    const isPresent = ({ commit = "" }: WriteOrigin) => presentCommits.has(commit);
    return new Set(unknownGroups.filter(([, group]) => !group.some(isPresent)).map(([name]) => name));
  }

  /**
   * Returns the writes to this repository whose commit is not in the history of HEAD. Omits a write on the current branch
   * whose commit was replaced by an amend or a rebase, or may precede a shallow history.
   */
  async filterUnmergedWrites<Write extends WriteOrigin>(writes: Write[]): Promise<Set<Write>> {
    const head = await this.#readHead();
    const getCacheKey = ({ commit }: Write) => `${this.root} ${commit} ${head.commit}`;
    const candidates = writes.filter((write) =>
      write.commit && write.commit !== head.commit && !knownAncestors.has(getCacheKey(write))
    );
    if (candidates.length === 0) return new Set();
    const revisions = [...new Set(candidates.map(({ commit }) => commit!)), ...head.commit ? [`^${head.commit}`] : []];
    const [presentCommits, commitsOutsideHistory] = await Promise.all([
      this.#listPresentCommits(candidates),
      this.#listLines(["rev-list", "--ignore-missing", "--stdin"], revisions).then((commits) => new Set(commits)),
    ]);
    const unmergedWrites = new Set<Write>();
    for (const write of candidates) {
      const { repo, branch, commit = "" } = write;
      const isPresent = presentCommits.has(commit);
      if (isPresent && !commitsOutsideHistory.has(commit)) knownAncestors.set(getCacheKey(write), true);
      else if (!isPresent && !this.#hasName(repo)) continue;
      else if (branch !== head.branch || (isPresent ? await this.#isAheadOfHead(commit) : !await this.isShallow())) {
        unmergedWrites.add(write);
      }
    }
    return unmergedWrites;
  }

  async isOnBranch(branch: string | undefined): Promise<boolean> {
    return (await this.#readHead()).branch === branch;
  }

  async isShallow(): Promise<boolean> {
    return (await this.#listLines(["rev-parse", "--is-shallow-repository"]))[0] === "true";
  }

  /** Whether a commit in the history of HEAD changed `file`, an absolute path, at or after the ISO time `since`. */
  async hasCommitSince(file: string, since: string): Promise<boolean> {
    const sinceOption = `--since=@${Math.floor(Date.parse(since) / 1000)} +0000`;
    return (await this.#listLines(["rev-list", "-1", "--ignore-missing", sinceOption, "HEAD", "--", file])).length > 0;
  }

  /** Whether `name` is a name of this repository, or its last segments, such as `acme/shop`. */
  #hasName(name: string): boolean {
    return this.#names.some((ownName) =>
      isSameRepository(ownName, name) || `/${ownName}`.toLowerCase().endsWith(`/${name}`)
    );
  }

  #readHead(): Promise<GitHead> {
    return this.#head ??= readHead(this.root);
  }

  async #isAheadOfHead(commit: string): Promise<boolean> {
    return (await this.#listLines(["rev-list", "-1", "--ignore-missing", "HEAD", `^${commit}`, "--"])).length === 0;
  }

  async #listPresentCommits(origins: WriteOrigin[]): Promise<Set<string>> {
    const commits = origins.flatMap(({ commit }) => commit ?? []);
    if (commits.length === 0) return new Set();
    return new Set(
      await this.#listLines(["rev-list", "--no-walk", "--ignore-missing", "--stdin"], [...new Set(commits)]),
    );
  }

  async #listLines(args: string[], inputLines?: string[]): Promise<string[]> {
    const { stdout } = await runGit(args, {
      cwd: this.root,
      signal: this.signal,
      input: inputLines?.map((line) => `${line}\n`),
      env: { GIT_LITERAL_PATHSPECS: "1" },
    });
    return new TextDecoder().decode(stdout).split("\n").filter(Boolean);
  }
}
