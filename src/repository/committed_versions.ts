import { createHash } from "node:crypto";
import { encodeText, logMessage, WikiError } from "../core/mod.ts";
import { runGit } from "../git/mod.ts";
import { PAGES_DIRECTORY } from "./location.ts";

export interface Commit {
  sha: string;
  author: string;
  /** The author date, as an ISO 8601 timestamp in UTC. */
  at: string;
  subject: string;
}

/** The newest commit that added each blob, and that deleted each file. */
interface History {
  commitsByFileVersion: Map<string, Commit>;
  blobIds: Set<string>;
  deletionsByName: Map<string, Commit>;
}

/** The revisions whose history is searched: first the checkout's own, then every other that git retains. */
const REVISION_SETS = {
  head: ["HEAD"],
  others: ["--branches", "--remotes", "--tags", "MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "FETCH_HEAD", "^HEAD"],
};
const LOG_OPTIONS = [
  // `--remove-empty` ends the walk at the commit that added the directory. `-c` lists the files that a merge changed.
  ..."--ignore-missing --remove-empty --root --raw -c -z --no-abbrev --no-renames --no-follow".split(" "),
  ..."--no-show-signature --no-color --encoding=UTF-8 --format=%x01%H%n%an%n%at%n%s".split(" "),
];
const GIT_TIMEOUT_MS = 5000;
const FATAL_EXIT_CODE = 128;

/**
 * Finds which versions of the files in `PAGES_DIRECTORY` git has, with names relative to that directory. It reads only
 * commits and trees, so it works in a shallow or blobless clone, and it caches them. If git fails, it finds no version.
 */
export class CommittedVersions {
  #headBlobIds?: Promise<Map<string, string>>;
  readonly #histories = new Map<string[], Promise<History>>();

  constructor(readonly checkoutRoot: string) {}

  async isFileInHead(name: string): Promise<boolean> {
    return (await this.#readHeadBlobIds()).has(name);
  }

  /** Whether the file `name` has the content `bytes` in HEAD. */
  async isVersionInHead(name: string, bytes: Uint8Array): Promise<boolean> {
    const blobId = (await this.#readHeadBlobIds()).get(name);
    return !!blobId && computeBlobIds(bytes, blobId.length).some((id) => id === blobId);
  }

  /** Finds the newest commit that gave the file `name` the content `bytes`. Prefers an ancestor of HEAD. */
  async findCommit(name: string, bytes: Uint8Array): Promise<Commit | undefined> {
    for (const revisions of Object.values(REVISION_SETS)) {
      const { commitsByFileVersion, blobIds } = await this.#readHistory(revisions);
      for (const blobId of computeBlobIds(bytes, blobIds.values().next().value?.length)) {
        const commit = commitsByFileVersion.get(`${blobId} ${name}`);
        if (commit) return commit;
      }
    }
  }

  /** Whether a commit on any branch has a file with the content `bytes`. */
  async hasContent(bytes: Uint8Array): Promise<boolean> {
    for (const revisions of Object.values(REVISION_SETS)) {
      const { blobIds } = await this.#readHistory(revisions);
      if (computeBlobIds(bytes, blobIds.values().next().value?.length).some((id) => blobIds.has(id))) return true;
    }
    return false;
  }

  /** Lists the name of every file that a commit on any branch has. */
  async listFileNames(): Promise<Set<string>> {
    const histories = await Promise.all(Object.values(REVISION_SETS).map((revisions) => this.#readHistory(revisions)));
    const versions = histories.flatMap(({ commitsByFileVersion }) => [...commitsByFileVersion.keys()]);
    return new Set(versions.map((version) => version.slice(version.indexOf(" ") + 1)));
  }

  /** Finds the newest ancestor of HEAD that deleted the file `name`. */
  async findDeletion(name: string): Promise<Commit | undefined> {
    return (await this.#readHistory(REVISION_SETS.head)).deletionsByName.get(name);
  }

  #readHeadBlobIds(): Promise<Map<string, string>> {
    return this.#headBlobIds ??= this.#readRecords(["ls-tree", "-r", "-z", `HEAD:${PAGES_DIRECTORY}`]).then((records) =>
      new Map(records.map((record) => /^\S+ \S+ (\S+)\t(.*)$/s.exec(record)!).map(([, id, name]) => [name, id]))
    );
  }

  #readHistory(revisions: string[]): Promise<History> {
    return this.#histories.getOrInsertComputed(
      revisions,
      async () => parseHistory(await this.#readRecords(["log", ...LOG_OPTIONS, ...revisions, "--", PAGES_DIRECTORY])),
    );
  }

  async #readRecords(args: string[]): Promise<string[]> {
    try {
      // Git exits with `FATAL_EXIT_CODE` if there is no commit yet, or HEAD has no such directory.
      const options = { cwd: this.checkoutRoot, timeoutMs: GIT_TIMEOUT_MS, acceptedExitCodes: [0, FATAL_EXIT_CODE] };
      return new TextDecoder().decode((await runGit(args, options)).stdout).split("\0").filter(Boolean);
    } catch (error) {
      if (!(error instanceof WikiError)) throw error;
      logMessage("debug", error.message);
      return [];
    }
  }
}

/** Parses the records of `git log -z --raw`: a header, then a status and a path for each file. */
function parseHistory(records: string[]): History {
  const history: History = { commitsByFileVersion: new Map(), blobIds: new Set(), deletionsByName: new Map() };
  let commit!: Commit;
  for (let index = 0; index < records.length; index++) {
    const record = records[index].replace(/^\n/, "");
    if (record.startsWith("\x01")) {
      const [sha, author, seconds, subject = ""] = record.slice(1).split("\n");
      // A commit may have any date, including one that `toISOString` rejects or formats with a longer year.
      commit = { sha, author, subject, at: new Date(Math.min(Number(seconds) * 1000 || 0, Date.now())).toISOString() };
    } else if (record.startsWith(":") && index + 1 < records.length) {
      const blobId = record.split(" ").at(-2)!;
      const name = records[++index].slice(PAGES_DIRECTORY.length + 1);
      if (/^0+$/.test(blobId)) history.deletionsByName.getOrInsert(name, commit);
      else {
        history.commitsByFileVersion.getOrInsert(`${blobId} ${name}`, commit);
        history.blobIds.add(blobId);
      }
    }
  }
  return history;
}

/** Yields the ids that `bytes` may have as a blob: unchanged, and with CRLF line endings. */
function* computeBlobIds(bytes: Uint8Array, idLength: number | undefined): Generator<string> {
  if (!idLength) return;
  const hashBlob = (content: Uint8Array) =>
    createHash(idLength === 40 ? "sha1" : "sha256").update(`blob ${content.length}\0`).update(content).digest("hex");
  yield hashBlob(bytes);
  yield hashBlob(encodeText(new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes).replaceAll("\n", "\r\n")));
}
