import { existsSync, globSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { WikiError } from "../../core/mod.ts";
import { type GitConfigEntry, type GitOptions, readTransportConfig, runGit } from "../../git/mod.ts";
import type { GitRemote } from "./remote.ts";

/** Points to the wiki's newest commit, which may not have been pushed yet. */
export const LOCAL_PUSH_REF = "refs/wiki/ours";

/** Sufficient for the first clone of a large repository. `http.lowSpeedTime` ends a stalled transfer earlier. */
const GIT_TIMEOUT_MS = 10 * 60_000;

/** The user's config is not read, but `git clone` detects the first two settings from the file system. */
const CLONE_CONFIG: GitConfigEntry[] = Object.entries({
  "core.ignoreCase": "false",
  "core.precomposeUnicode": "false",
  "core.attributesFile": "/dev/null",
  "core.useReplaceRefs": "false",
  "core.fsync": "objects,reference",
  "gc.autoDetach": "false",
  "maintenance.autoDetach": "false",
  "http.lowSpeedLimit": "1",
  "http.lowSpeedTime": "30",
});

/** Glob patterns for git's lock files under either ref backend. Loose objects have no lock files. */
const LOCK_PATTERNS = ["*.lock", "{refs,reftable,logs}/**/*.lock", "objects/*.lock", "objects/{info,pack}/**/*.lock"];

/** Matches the error of fetch and push if the clone and the remote have different object formats. */
const OBJECT_FORMAT_MISMATCH = /mismatched algorithms|does not support (this repository's hash|our object format)/;

/** Names and messages need not be UTF-8. An invalid name decodes with U+FFFD, which causes its file to be skipped. */
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

type CloneCallOptions = Pick<GitOptions, "input" | "acceptedExitCodes">;

/**
 * A bare clone, on which git runs without the user's config except for transport settings. It is only a cache of the
 * remote, and only the holder of the lease may use it.
 */
export class BareClone {
  #branch?: string;

  constructor(readonly directory: string, readonly remote: GitRemote, private readonly signal: AbortSignal) {}

  /** Whether the clone exists and a fetch in this process has resolved the branch name. */
  get isReady(): boolean {
    return this.#branch !== undefined && existsSync(this.directory);
  }

  /** Removes the lock files of a git process that was killed, each of which would block every later command. */
  removeStaleLocks(): void {
    if (!existsSync(this.directory)) return;
    for (const lock of globSync(LOCK_PATTERNS, { cwd: this.directory })) {
      rmSync(join(this.directory, lock), { force: true });
    }
  }

  /** Deletes the clone if it is not a complete repository, and returns whether it did. The next fetch clones again. */
  async discardIfCorrupt(): Promise<boolean> {
    if (!existsSync(this.directory)) return false;
    const isIntact = await this.runGitCommand(["fsck", "--connectivity-only", "--no-dangling"]).then(
      () => true,
      () => false,
    );
    if (isIntact || this.signal.aborted) return false;
    this.#deleteClone();
    return true;
  }

  /** Returns the newest commit of the branch, or undefined if the remote has none yet. */
  async fetch(): Promise<string | undefined> {
    const { remote } = this;
    if (!existsSync(this.directory)) await this.#createClone();
    else {
      const options = ["--quiet", "--prune", "--no-tags", "--no-recurse-submodules", "--update-shallow"];
      await this.#runTransport(["fetch", ...options, "--", remote.url, "+refs/heads/*:refs/heads/*"]).catch((error) => {
        if (!OBJECT_FORMAT_MISMATCH.test(error.message)) throw error;
        this.#deleteClone();
        return this.#createClone();
      });
    }
    const listing = await this.runGitAsText(["for-each-ref", "--format=%(refname) %(objectname)", "refs/heads"]);
    const tips = new Map(listing.split("\n").filter(Boolean).map((line) => line.split(" ") as [string, string]));
    if (remote.branch) this.#branch = `refs/heads/${remote.branch}`;
    else if (!tips.has(this.#branch ?? "")) this.#branch = await this.#findDefaultBranch([...tips.keys()]);
    return tips.get(this.#branch!);
  }

  /**
   * Pushes `commit`, which descends from `expectedTip`, and fails unless the remote branch is exactly at `expectedTip`
   * (absent, for null). A plain push would also fast-forward a branch that was reset, and so undo the reset.
   */
  async push(commit: string, expectedTip: string | null): Promise<void> {
    const lease = `--force-with-lease=${this.#branch}:${expectedTip ?? ""}`;
    await this.#runTransport(["push", "--quiet", lease, "--", this.remote.url, `${commit}:${this.#branch}`]);
  }

  /**
   * If `pushError` reports that the remote has the other object format, replaces the clone with an empty repository in
   * that format and returns true. Git before 2.41 clones an empty SHA-256 repository as SHA-1.
   */
  async switchObjectFormat(pushError: unknown): Promise<boolean> {
    if (!(pushError instanceof WikiError && OBJECT_FORMAT_MISMATCH.test(pushError.message))) return false;
    const format = (await this.runGitAsText(["rev-parse", "--show-object-format"])).trim() === "sha1"
      ? "sha256"
      : "sha1";
    const branch = this.#branch!.slice("refs/heads/".length);
    this.#deleteClone();
    await this.runGitCommand(["init", "--quiet", "--bare", "--template=", `--object-format=${format}`, "-b", branch]);
    return true;
  }

  async hasCommit(id: string): Promise<boolean> {
    return (await this.runGitAsText(["cat-file", "--batch-check=%(objecttype)"], { input: [`${id}\n`] })) ===
      "commit\n";
  }

  async runGitCommand(args: string[], options: CloneCallOptions = {}): Promise<Uint8Array> {
    return (await runGit(args, { ...this.#getGitOptions(), ...options })).stdout;
  }

  async runGitAsText(args: string[], options?: CloneCallOptions): Promise<string> {
    return decoder.decode(await this.runGitCommand(args, options));
  }

  #getGitOptions(): GitOptions {
    return {
      gitDir: this.directory,
      isolated: true,
      config: CLONE_CONFIG,
      signal: this.signal,
      timeoutMs: GIT_TIMEOUT_MS,
    };
  }

  async #runTransport(args: string[]): Promise<void> {
    const { url, credentials } = this.remote;
    const userConfig = await readTransportConfig(url, { gitDir: this.directory, signal: this.signal });
    await runGit(args, {
      ...this.#getGitOptions(),
      transport: true,
      credentials: credentials && { url, ...credentials },
      config: [...userConfig, ...CLONE_CONFIG],
      env: this.#writeSafeDirectories(userConfig),
    });
  }

  /**
   * The git process that serves a local remote inherits no command-line config, so `safe.directory` is passed to it in
   * a file. Returns the environment that names the file.
   */
  #writeSafeDirectories(userConfig: GitConfigEntry[]): Record<string, string> {
    const lines = userConfig.filter(([key]) => key === "safe.directory")
      .map(([, directory]) => `directory = ${JSON.stringify(directory)}\n`);
    if (!lines.length) return {};
    const file = `${this.directory}.config`;
    writeFileSync(file, `[safe]\n${lines.join("")}`);
    return { GIT_CONFIG_GLOBAL: file };
  }

  /** Clones under a temporary name, so that a terminated process leaves no partial clone. */
  async #createClone(): Promise<void> {
    const temporaryDirectory = `${this.directory}.${Deno.pid}.part`;
    const parent = dirname(this.directory);
    mkdirSync(parent, { recursive: true, mode: 0o700 });
    for (const staleDirectory of globSync(`${basename(this.directory)}.*.part`, { cwd: parent })) {
      rmSync(join(parent, staleDirectory), { recursive: true, force: true, maxRetries: 3 });
    }
    const options = ["--quiet", "--bare", "--no-local", "--no-tags", "--template="];
    await this.#runTransport(["clone", ...options, "--", this.remote.url, temporaryDirectory]);
    renameSync(temporaryDirectory, this.directory);
  }

  #deleteClone(): void {
    rmSync(this.directory, { recursive: true, force: true, maxRetries: 3 });
  }

  /** Falls back to main or master, since a bare repository's HEAD often names a branch that does not exist. */
  async #findDefaultBranch(branches: string[]): Promise<string> {
    const head = (await this.runGitAsText(["symbolic-ref", "HEAD"])).trim();
    const defaultBranch = [head, "refs/heads/main", "refs/heads/master"].find((branch) => branches.includes(branch));
    if (defaultBranch || branches.length < 2) return defaultBranch ?? branches[0] ?? head;
    throw new WikiError("ambiguous", "the repository has several branches and no default; add #BRANCH to its address");
  }
}
