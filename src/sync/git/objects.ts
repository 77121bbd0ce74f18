import { LIMITS, WikiError } from "../../core/mod.ts";
import { assertFileSize } from "../../store/mod.ts";
import type { IncomingChange } from "../incoming_changes.ts";
import type { BareClone } from "./clone.ts";

export interface GitBlob {
  mode: string;
  id: string;
}

/** One file's difference between two commits. `blob` is absent if it was deleted. */
export interface GitFileChange {
  name: string;
  oldName?: string;
  blob?: GitBlob;
}

export interface GitCommit {
  id: string;
  parents: string[];
  /** In the format of `formatGitIdentity`. */
  authorIdentity: string;
  committerIdentity: string;
  attribution: NonNullable<IncomingChange["attribution"]>;
}

/** Each field and file name is NUL-terminated. No file name starts with a slash, so a leading slash marks a commit. */
const LOG_FORMAT = "--format=/%H %P%x00%an <%ae> %at +0000%x00%cn <%ce> %ct +0000%x00%an%x00%at%x00%B";
const DIFF_RECORD_PATTERN = /\w+\0|:\d+ (\d+) \w+ (\w+) (?:R\d*\0([^\0]*)|(\w))\0([^\0]*)\0/g;
const MAX_BATCH_BYTES = 4_000_000;

export async function isShallowClone(clone: BareClone): Promise<boolean> {
  return (await clone.runGitAsText(["rev-parse", "--is-shallow-repository"])).trim() === "true";
}

export async function listTreeBlobs(clone: BareClone, commit: string): Promise<Map<string, GitBlob>> {
  const listing = await clone.runGitAsText(["ls-tree", "-r", "-z", commit]);
  return new Map(listing.matchAll(/(\d+) \w+ (\w+)\t([^\0]*)\0/g).map(([, mode, id, name]) => [name, { mode, id }]));
}

/**
 * Lists the changes of each of `commits` relative to the previous one, starting at `from`. If `from` is null, every
 * file of the first commit is new.
 */
export async function listFileChanges(
  clone: BareClone,
  from: string | null,
  commits: string[],
): Promise<GitFileChange[][]> {
  if (!from) {
    const files = [...await listTreeBlobs(clone, commits[0])].map(([name, blob]) => ({ name, blob }));
    return [files, ...await listFileChanges(clone, commits[0], commits.slice(1))];
  }
  if (!commits.length) return [];
  const input = [commits.map((commit, index) => `${commit} ${commits[index - 1] ?? from}\n`).join("")];
  const listing = await clone.runGitAsText(["diff-tree", "--stdin", "--always", "-r", "-z", "-M", "--no-abbrev"], {
    input,
  });
  const changesByCommit: GitFileChange[][] = [];
  for (const [, mode, id, oldName, status, name] of listing.matchAll(DIFF_RECORD_PATTERN)) {
    if (!mode) changesByCommit.push([]);
    else {
      const blob = status === "D" ? undefined : { mode, id };
      changesByCommit.at(-1)!.push({ name, oldName, blob });
    }
  }
  return changesByCommit;
}

/** Lists the commits that `git log` selects with `options`, newest first. `names` is empty without `--name-only`. */
export async function listCommits(clone: BareClone, options: string[]): Promise<(GitCommit & { names: string[] })[]> {
  const fields = (await clone.runGitAsText(["log", "-z", "--topo-order", LOG_FORMAT, ...options, "--"])).split("\0");
  const commits: (GitCommit & { names: string[] })[] = [];
  for (let index = 0; index < fields.length; index++) {
    if (!fields[index].startsWith("/")) {
      const names = commits.at(-1)?.names;
      if (fields[index]) names?.push(names.length ? fields[index] : fields[index].replace(/^\n/, ""));
      continue;
    }
    const [id, ...parents] = fields[index].slice(1).trim().split(" ");
    const [authorIdentity, committerIdentity] = [fields[++index], fields[++index]];
    const attribution = createAttribution(fields[++index], fields[++index], fields[++index]);
    commits.push({ id, parents, authorIdentity, committerIdentity, attribution, names: [] });
  }
  return commits;
}

function createAttribution(author: string, seconds: string, message: string): GitCommit["attribution"] {
  return {
    author: author.replace(/\p{Cc}/gu, " ").slice(0, LIMITS.authorChars).toWellFormed(),
    // Clamped to the current time, so that a commit with a future date does not always sort first in the recent
    // changes.
    at: new Date(Math.min(Math.max(0, Number(seconds) * 1000 || 0), Date.now())).toISOString(),
    comment: message.trim().slice(0, LIMITS.commentChars).toWellFormed(),
  };
}

/** Formats an author or committer line. An `author` that is an email address is used as both name and email. */
export function formatGitIdentity(author: string, timestamp: string): string {
  const [, name = author, address] = /^(.*?)\s*<([^\s<>]+@[^\s<>]+)>$/.exec(author) ?? [];
  const sanitizedName = name.replace(/[<>\p{Cc}]/gu, "").trim() || "unknown";
  const email = address ?? (/^\S+@\S+$/.test(sanitizedName) ? sanitizedName : "wiki@whywiki.invalid");
  return `${sanitizedName} <${email}> ${Math.max(0, Math.floor(Date.parse(timestamp) / 1000))} +0000`;
}

/** Quotes `name` for fast-import. A wiki path has no backslash and no control character. */
export function quoteFastImportPath(name: string): string {
  return `"${name.replaceAll('"', '\\"')}"`;
}

/** Reads blobs in the order of `ids`, in batches of bounded size with one git process each. Callers may skip blobs. */
export class BlobReader {
  #position = 0;
  #cachedBlobs = new Map<string, Uint8Array>();

  private constructor(
    private readonly clone: BareClone,
    private readonly ids: string[],
    private readonly sizes: number[],
  ) {}

  static async open(clone: BareClone, ids: string[]): Promise<BlobReader> {
    const sizes = ids.length
      ? await clone.runGitAsText(["cat-file", "--batch-check=%(objectsize)"], createBatchInput(ids))
      : "";
    if (sizes.includes("missing")) throw createMissingBlobError();
    return new BlobReader(clone, ids, sizes.split("\n").map(Number));
  }

  /** Throws `too_large`, with `name` in the message, if the blob exceeds the file size limit. */
  async readBlob(id: string, name: string): Promise<Uint8Array> {
    this.#position = this.ids.indexOf(id, this.#position);
    assertFileSize(name, this.sizes[this.#position]);
    if (!this.#cachedBlobs.has(id)) await this.#loadBatch(this.#position);
    return this.#cachedBlobs.get(id)!;
  }

  async #loadBatch(start: number): Promise<void> {
    const { ids, sizes } = this;
    let end = start + 1;
    for (let totalBytes = sizes[start]; end < ids.length && (totalBytes += sizes[end]) <= MAX_BATCH_BYTES;) end++;
    const output = await this.clone.runGitCommand(["cat-file", "--batch"], createBatchInput(ids.slice(start, end)));
    this.#cachedBlobs = new Map();
    // Each blob is preceded by a header line and followed by a newline.
    for (let index = start, offset = 0; index < end; offset += sizes[index++] + 1) {
      const headerEnd = output.indexOf(0x0a, offset);
      const header = new TextDecoder().decode(output.subarray(offset, headerEnd));
      if (header.endsWith("missing")) throw createMissingBlobError();
      offset = headerEnd + 1;
      this.#cachedBlobs.set(ids[index], output.subarray(offset, offset + sizes[index]));
    }
  }
}

/** Creates the error for a missing blob (as during deletion of the clone), for which `git cat-file` exits with 0. */
function createMissingBlobError(): WikiError {
  return new WikiError("storage", "git cat-file failed: a blob is missing from the clone");
}

function createBatchInput(ids: string[]): { input: string[] } {
  return { input: [ids.map((id) => `${id}\n`).join("")] };
}
