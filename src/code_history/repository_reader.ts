import { Buffer } from "node:buffer";
import { LRUCache } from "lru-cache";
import { MAX_CITED_FILE_BYTES, type SourceFile } from "../citations/outlines.ts";
import { quoteValue, WikiError } from "../core/mod.ts";
import { GitProcess } from "../git/git_process.ts";
import { runGit } from "../git/mod.ts";

const RENAME_LIMIT = 1000;
/** The number of a file's commits that are requested ahead of their use, to avoid a round trip to git for each. */
const PREFETCH_COUNT = 8;
const GIT_ENVIRONMENT = { GIT_LITERAL_PATHSPECS: "1" };

export interface Commit {
  sha: string;
  /** As recorded in the commit, so a shallow clone may lack them. */
  parents: string[];
  /** The committer's time in seconds, which orders a history. */
  commitTime: number;
  /** The author's time in ISO 8601. */
  at: string;
  author: string;
  subject: string;
  body: string;
}

/** A regular file that existed before a change, and that the change modifies or deletes. */
export interface ChangedFile {
  path: string;
  oldBlobId: string;
  /** Absent for a deleted file. */
  newBlobId?: string;
}

interface GitObject {
  id: string;
  type: string;
  content: Uint8Array;
}

/**
 * Reads commits and file versions for one history, through one `cat-file` process. Paths are relative to the top-level
 * directory. Each method throws a `storage` error if git fails, lacks an object or is aborted. Nothing is fetched.
 */
export class RepositoryReader implements AsyncDisposable {
  readonly #options;
  readonly #commits = new LRUCache<string, Promise<Commit>>({ max: 1000 });
  readonly #files = new LRUCache<string, Promise<SourceFile | undefined>>({ max: 4 * PREFETCH_COUNT });
  #catFile?: Promise<GitProcess>;
  #lastResponse: Promise<unknown> = Promise.resolve();

  constructor(topLevel: string, signal: AbortSignal) {
    this.#options = { cwd: topLevel, signal, env: GIT_ENVIRONMENT };
  }

  readCommit(sha: string): Promise<Commit> {
    if (!this.#commits.has(sha)) this.#commits.set(sha, this.#readRequiredObject(sha).then(parseCommit));
    return this.#commits.get(sha)!;
  }

  /** Returns undefined if `commit` has no such file. Some versions of git also do so if a partial clone lacks it. */
  readFile(commit: string, path: string): Promise<SourceFile | undefined> {
    const name = `${commit}:${path}`;
    if (!this.#files.has(name)) {
      this.#files.set(
        name,
        this.#readObject(name).then((blob) => blob?.type === "blob" ? toSource(path, blob) : undefined),
      );
    }
    return this.#files.get(name)!;
  }

  /** Reads only trees, so the result does not depend on the file's size or on the blobs of a partial clone. */
  async hasFile(commit: string, path: string): Promise<boolean> {
    return (await runGit(["ls-tree", commit, "--", path], this.#options)).stdout.length > 0;
  }

  async readBlob(blobId: string, path: string): Promise<SourceFile> {
    return toSource(path, await this.#readRequiredObject(blobId));
  }

  /** Compares `parent` with `child`, or with the working tree if `child` is undefined. */
  async listChangedFiles(parent: string, child: string | undefined): Promise<ChangedFile[]> {
    const fields = await this.#listDiffFields(parent, child, [
      "--raw",
      "--no-abbrev",
      "--no-renames",
      "--diff-filter=DM",
    ]);
    return fields.flatMap((field, index) => {
      const [oldMode, , oldBlobId, newBlobId, status] = index % 2 ? [] : field.split(" ");
      const path = fields[index + 1];
      // A line break in a path would end a request to `cat-file`.
      if (!oldMode?.startsWith(":100") || /[\r\n]/.test(path)) return [];
      return { path, oldBlobId, newBlobId: status === "D" ? undefined : newBlobId };
    });
  }

  /** Returns the file of `parent` that git's rename detection pairs with `path`. */
  async findRenameSource(parent: string, child: string | undefined, path: string): Promise<string | undefined> {
    const options = ["--name-status", "-M", `-l${RENAME_LIMIT}`, "--diff-filter=R"];
    const fields = await this.#listDiffFields(parent, child, options);
    return fields.find((field, index) => index % 3 === 1 && fields[index + 1] === path && !/[\r\n]/.test(field));
  }

  /** Starts listing the commits that changed `path`, from `start` back to the file's creation. */
  async openFileLog(start: string, path: string): Promise<FileLog> {
    const args = ["rev-list", "--parents", "--remove-empty", start, "--", path];
    return new FileLog(this, start, path, await GitProcess.start(args, this.#options));
  }

  /** Yields the commits of `openFileLog` as git finds them, without reading the file's versions. */
  async *readFileCommits(start: string, path: string): AsyncGenerator<Commit> {
    await using git = await GitProcess.start(["rev-list", "--remove-empty", start, "--", path], this.#options);
    for (let sha; (sha = await git.readLine());) yield await this.readCommit(sha);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await (await this.#catFile?.catch(() => undefined))?.[Symbol.asyncDispose]();
  }

  async #listDiffFields(parent: string, child: string | undefined, options: string[]): Promise<string[]> {
    const args = child
      ? ["diff-tree", "-r", "-z", ...options, parent, child]
      : ["diff-index", "-z", ...options, parent];
    return new TextDecoder().decode((await runGit([...args, "--"], this.#options)).stdout).split("\0").slice(0, -1);
  }

  async #readRequiredObject(id: string): Promise<GitObject> {
    const object = await this.#readObject(id);
    if (!object) throw new WikiError("storage", `git cat-file failed: the object ${id} is missing`);
    return object;
  }

  /** Sends the request at once. Responses arrive in the order of the requests. */
  async #readObject(name: string): Promise<GitObject | undefined> {
    const git = await (this.#catFile ??= GitProcess.start(["cat-file", "--batch"], this.#options));
    git.writeText(`${name}\n`);
    const response = this.#lastResponse.then(async () => {
      const [, id, type, size] = /^([0-9a-f]+) (\w+) (\d+)$/.exec(await git.readLine() ?? "") ?? [];
      return id ? { id, type, content: (await git.readBytes(Number(size) + 1)).subarray(0, -1) } : undefined;
    });
    return await (this.#lastResponse = response);
  }
}

/** The commits that changed one path, read from git on demand. */
export class FileLog implements AsyncDisposable {
  readonly #entries: { sha: string; parents: string[] }[] = [];
  readonly #indexesBySha = new Map<string, number>();

  constructor(
    private readonly reader: RepositoryReader,
    readonly start: string,
    readonly path: string,
    private readonly git: GitProcess,
  ) {}

  async findNewestCommit(): Promise<string | undefined> {
    if (!this.#entries.length) await this.#readEntry();
    return this.#entries[0]?.sha;
  }

  /** Lists the nearest ancestors of the listed commit `sha` that changed the path, in the order of its parents. */
  async listPreviousCommits(sha: string): Promise<string[]> {
    while (!this.#indexesBySha.has(sha)) if (!await this.#readEntry()) return [];
    const index = this.#indexesBySha.get(sha)!;
    while (this.#entries.length < index + PREFETCH_COUNT && this.git.hasBufferedLine()) await this.#readEntry();
    for (const previous of this.#entries.slice(index, index + PREFETCH_COUNT).flatMap(({ parents }) => parents)) {
      // An error recurs when the value is used.
      this.reader.readFile(previous, this.path).catch(() => {});
      this.reader.readCommit(previous).catch(() => {});
    }
    return this.#entries[index].parents;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.git[Symbol.asyncDispose]();
  }

  async #readEntry(): Promise<boolean> {
    const [sha, ...parents] = (await this.git.readLine())?.split(" ") ?? [];
    if (sha) this.#indexesBySha.set(sha, this.#entries.push({ sha, parents }) - 1);
    return !!sha;
  }
}

function toSource(path: string, { id, content }: GitObject): SourceFile {
  if (content.length > MAX_CITED_FILE_BYTES) {
    throw new WikiError("too_large", `a version of ${quoteValue(path)} exceeds ${MAX_CITED_FILE_BYTES} bytes`);
  }
  return { path, text: decodeText(content).replaceAll("\r\n", "\n"), blobIds: [id], sha256BlobIds: [] };
}

/** Decodes `bytes` as Latin-1 if they are not valid in `encoding`, so that different bytes give different text. */
function decodeText(bytes: Uint8Array, encoding = "utf-8"): string {
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    return Buffer.from(bytes).toString("latin1");
  }
}

/** Parses a commit object. As in `git log`, the subject is the first paragraph of the message on one line. */
function parseCommit({ id, content }: GitObject): Commit {
  const encoding = /^(?:.+\n)*?encoding (.+)/.exec(decodeText(content))?.[1];
  const [, header, message = ""] = /^(.*?)(?:\n\n(.*))?$/s.exec(decodeText(content, encoding))!;
  const [, subject, body = ""] = /^(.*?)(?:\n\s*\n(.*))?$/s.exec(message.replaceAll("\r\n", "\n").trim())!;
  const [, author = "", authorTime = 0] = /^author (.*?) ?<.*> (\d{1,11}) /m.exec(header) ?? [];
  return {
    sha: id,
    parents: Array.from(header.matchAll(/^parent (\w+)$/gm), ([, sha]) => sha),
    commitTime: Number(/^committer .*> (\d+) /m.exec(header)?.[1] ?? 0),
    at: new Date(Number(authorTime) * 1000).toISOString(),
    author,
    subject: subject.split("\n").map((line) => line.trim()).join(" "),
    body,
  };
}
