import { isAbsolute, join, relative, sep } from "node:path";
import { LRUCache } from "lru-cache";
import { quoteValue, tryStat, WikiError } from "../core/mod.ts";
import { FileListing, type TrackedFileCache } from "./git/file_listing.ts";
import { getFileChangeStamp, type GitReader } from "./git/git_reader.ts";
import { HistoryReader } from "./git/history_reader.ts";
import { createSourceFile, isLfsPointer, type SourceFile } from "./source_file.ts";
import { isInDataDirectory } from "./wiki_data.ts";

export const MAX_CITED_FILE_BYTES = 8 * 1024 * 1024;
const NAME_SEARCH_TTL_MS = 10_000;

/** The state that the checks of one checkout share. Each file's entry is validated by its change stamp. */
export class WorkTreeCache {
  /** See `Checkout.setSymbolCacheDirectory`. */
  symbolDirectory?: string;
  readonly trackedFiles: TrackedFileCache = { entries: new Map() };
  /**
   * The results of `resolveMentions`' searches of the whole working tree. A key includes the git index's stamp, and the
   * TTL bounds how long an unstaged edit of another file goes unnoticed.
   */
  readonly ambiguousNames = new LRUCache<string, boolean>({ max: 10_000, ttl: NAME_SEARCH_TTL_MS });
  readonly sources = new LRUCache<string, { stamp: string; source?: SourceFile }>({
    maxSize: MAX_CITED_FILE_BYTES * 2,
    sizeCalculation: ({ source }) => (source?.text.length ?? 0) + 300,
  });
}

export interface ReadOptions {
  /**
   * Reads a file even if git ignores it, which saves a git process. The caller must disclose nothing about the content.
   * Default: false.
   */
  includesIgnored?: boolean;
}

/**
 * The only reader of a checkout's files, created for one check or pin. It treats a file that is ignored, hidden or
 * outside `root` as absent.
 */
export class WorkTree {
  readonly git: GitReader;
  readonly history: HistoryReader;
  readonly listing: FileListing;

  /** `root` and `hiddenPaths` contain no symbolic link. `signal` aborts git. */
  constructor(
    readonly root: string,
    private readonly hiddenPaths: readonly string[],
    readonly cache: WorkTreeCache,
    signal?: AbortSignal,
  ) {
    this.listing = new FileListing(root, signal, cache.trackedFiles);
    this.git = this.listing.git;
    this.history = new HistoryReader(this.git);
  }

  /** Looks up all of `paths` with at most one git process, instead of one for each later `readFile`. */
  async prefetchPaths(paths: string[]): Promise<void> {
    const existingFiles: string[] = [], absentPaths: string[] = [];
    for (const path of new Set(paths)) {
      const realPath = this.#resolveRealPath(path);
      if (realPath && this.#statRealPath(realPath)?.isFile) existingFiles.push(realPath);
      else if (!this.#findExistingPath(path)) absentPaths.push(path);
    }
    await this.listing.prefetchPaths(existingFiles, absentPaths);
  }

  /**
   * Returns undefined if the checkout has no such file.
   *
   * @throws {WikiError} `too_large` above `MAX_FILE_BYTES`; `not_found` if git has not checked the content out;
   * `storage` if git or the file system fails.
   */
  async readFile(path: string, { includesIgnored = false }: ReadOptions = {}): Promise<SourceFile | undefined> {
    const realPath = this.#resolveRealPath(path);
    const info = this.#statRealPath(realPath);
    if (!info) await this.assertCheckedOut(path);
    if (!realPath || !info?.isFile) return undefined;
    if (!includesIgnored && !await this.listing.findEntry(realPath)) return undefined;
    if (info.size > MAX_CITED_FILE_BYTES) {
      throw new WikiError(
        "too_large",
        `cannot read ${quoteValue(path)}: expected at most ${MAX_CITED_FILE_BYTES} bytes`,
      );
    }
    const stamp = getFileChangeStamp(info);
    const cached = this.cache.sources.get(path);
    const source = cached?.stamp === stamp ? cached.source : createSourceFile(path, this.#readBytes(realPath));
    this.cache.sources.set(path, { stamp, source });
    if (source && isLfsPointer(source)) {
      throw new WikiError("not_found", "the cited file is a Git LFS pointer; run `git lfs pull` to get its content");
    }
    return source;
  }

  /** Throws if `path` is absent for a reason other than deletion: a sparse checkout, a submodule or permissions. */
  async assertCheckedOut(path: string): Promise<void> {
    if (this.#findExistingPath(path)) return;
    try {
      Deno.statSync(join(this.root, path));
    } catch (error) {
      if (error instanceof Deno.errors.PermissionDenied) throw createReadError(path, error);
    }
    const reason = await this.listing.findExclusionReason(path);
    if (reason) throw new WikiError("not_found", `the cited path is not in the working tree: ${reason}`);
  }

  /** Lists the files that are neither ignored nor hidden, at or below `directory`. */
  async listFiles(directory?: string): Promise<string[]> {
    return (await this.listing.listFiles(directory)).filter((path) => !this.isHidden(path));
  }

  /** Returns the blob id that `source` has or would have when committed, which `findPinnedVersion` later looks up. */
  async getBlobId(source: SourceFile): Promise<string> {
    const stagedId = (await this.listing.findEntry(this.#resolveRealPath(source.path) ?? source.path))?.objectId;
    // A file that is committed with CRLF endings has the id of its unconverted bytes.
    if (stagedId && [...source.blobIds, ...source.sha256BlobIds].includes(stagedId)) return stagedId;
    return (await this.git.usesSha256() ? source.sha256BlobIds : source.blobIds).at(-1)!;
  }

  statPath(path: string): Deno.FileInfo | undefined {
    return this.#statRealPath(this.#resolveRealPath(path));
  }

  /** Whether `realPath`, which contains no symbolic link, belongs to this wiki or to another wiki's data directory. */
  isHidden(realPath: string): boolean {
    const target = join(this.root, realPath, sep);
    return this.hiddenPaths.some((path) => target.startsWith(`${path}${sep}`)) ||
      isInDataDirectory(this.root, realPath);
  }

  #statRealPath(realPath: string | undefined): Deno.FileInfo | undefined {
    return realPath === undefined ? undefined : tryStat(join(this.root, realPath));
  }

  #readBytes(realPath: string): Uint8Array {
    try {
      return Deno.readFileSync(join(this.root, realPath));
    } catch (error) {
      throw createReadError(realPath, error as Error);
    }
  }

  /** The absolute path of `path` in whichever Unicode normalization form exists. */
  #findExistingPath(path: string): string | undefined {
    return [path, path.normalize("NFC"), path.normalize("NFD")].map((form) => join(this.root, form)).find(tryStat);
  }

  /**
   * Resolves symbolic links, so that the access rules apply to the target. Undefined if it is absent or not allowed.
   */
  #resolveRealPath(path: string): string | undefined {
    const absolutePath = this.#findExistingPath(path);
    if (!absolutePath) return undefined;
    const relativePath = relative(this.root, Deno.realPathSync(absolutePath));
    const segments = relativePath.split(sep);
    if (isAbsolute(relativePath) || segments.some((name) => /^\.(\.|git)$/i.test(name))) return undefined;
    return this.isHidden(segments.join("/")) ? undefined : segments.join("/");
  }
}

function createReadError(path: string, cause: Error): WikiError {
  return new WikiError("storage", `cannot read ${quoteValue(path)}: ${cause.name}`);
}
