import { basename, dirname, isAbsolute, relative, resolve, sep } from "node:path";
import { LRUCache } from "lru-cache";
import { quoteValue, resolveRealPath, tryStat, WikiError } from "../core/mod.ts";
import type { PinCheckResult } from "./check_citation.ts";
import {
  type ChangeCauses,
  type Citation,
  type CitationCheckResult,
  formatAnchor,
  formatCitation,
  getLiteralPrefix,
  isScopeCitation,
  parseCitation,
  UNPINNED_REASON,
} from "./citation.ts";
import type { SymbolRanges } from "./code_overlap.ts";
import type { BranchDiff } from "./git/branch_diff.ts";
import { DiskCache } from "./disk_cache.ts";
import { ReaderHistory } from "./reader_history.ts";
import { isUnchangedSincePin, parsePin } from "./pin.ts";
import { createSourceFile, hasBlobId, type SourceFile } from "./source_file.ts";
import { type ResolvedMention, resolveMentions } from "./resolve_mentions.ts";
import { type ReadOptions, WorkTree, WorkTreeCache } from "./work_tree.ts";

const TIMEOUT_REASON = "the check timed out";

export interface CitationCheckOptions {
  /** Adds a diff to each `changed` result. Default: false. */
  withDiff?: boolean;
  /** Adds `causes` to each `changed` or `missing` result. Default: false. */
  withCauses?: boolean;
  /** Citations whose check has not started after this time are `unchecked`. The first lookup is not counted. */
  budgetMs?: number;
}

/**
 * A source directory, including its uncommitted changes, that citations are pinned to and checked against. An instance
 * caches files and results, so reuse it.
 */
export class Checkout {
  /** The absolute path, with symbolic links resolved. */
  readonly root: string;
  /** Once it aborts, git is terminated and every remaining citation is `unchecked`. */
  signal?: AbortSignal;
  /** Whether all checks share one git listing, for a process that ends before an ignore rule could change. */
  isOneShot = false;
  #workTree?: WorkTree;
  readonly #hiddenPaths: string[];
  readonly #cache = new WorkTreeCache();
  readonly #resultCache = new LRUCache<string, PinCheckResult>({
    maxSize: 8_000_000,
    sizeCalculation: ({ diff }) => 400 + (diff?.length ?? 0),
  });
  readonly #storedResults = new DiskCache<PinCheckResult>("checks", () => this.#cache.symbolDirectory);
  readonly #causeCache = new LRUCache<string, ChangeCauses>({ max: 2000 });

  /**
   * @param directory The directory that cited paths are relative to. It may be at any depth in a git repository,
   * or outside a repository.
   * @param hiddenPaths Files and directories that must never be read.
   * @throws {WikiError} `not_found` if `directory` does not exist.
   */
  constructor(directory: string, hiddenPaths: readonly string[] = []) {
    if (!tryStat(directory)?.isDirectory) {
      throw new WikiError(
        "not_found",
        `cannot open the checkout ${quoteValue(directory)}: expected an existing directory`,
      );
    }
    this.root = Deno.realPathSync(directory);
    this.#hiddenPaths = hiddenPaths.map(resolveRealPath);
  }

  /**
   * Returns the citation path of `file`, which is absolute or relative to `root`. Undefined if it is outside `root`.
   */
  toRelativePath(file: string): string | undefined {
    const isOutside = (path: string) => isAbsolute(path) || path.split(sep)[0] === "..";
    const absolutePath = resolve(this.root, file);
    const path = isOutside(relative(this.root, absolutePath))
      ? relative(this.root, resolveRealPath(absolutePath))
      : relative(this.root, absolutePath);
    return isOutside(path) ? undefined : path.replaceAll(sep, "/");
  }

  /** Whether `path`, relative to `root`, is a wiki's own page or data, and therefore not code. */
  isHiddenPath(path: string): boolean {
    return this.#openWorkTree().isHidden(path);
  }

  /**
   * Returns those of `paths` that are deleted, as opposed to excluded by a sparse checkout. Starts git only if a path
   * is absent, and throws `storage` if git fails.
   */
  async listDeletedPaths(paths: string[]): Promise<string[]> {
    const tree = this.#openWorkTree();
    const absentPaths = paths.filter((path) => !tryStat(`${this.root}/${path}`) && !tree.statPath(path));
    await tree.prefetchPaths(absentPaths);
    const reasons = await Array.fromAsync(absentPaths, (path) => tree.listing.findExclusionReason(path));
    return absentPaths.filter((_, index) => !reasons[index]);
  }

  /** Returns the citations of deleted files whose code may have moved to one of `paths`. Needs no parser. */
  async filterPossiblyMoved(citations: Citation[], paths: string[]): Promise<Citation[]> {
    const tree = this.#openWorkTree();
    const pinnedCitations = citations.filter(parsePin);
    if (paths.some((path) => tree.statPath(path)?.isDirectory)) return pinnedCitations;
    await tree.prefetchPaths(paths);
    const matches = new Set<Citation>();
    for (const path of paths) {
      const source = await tree.readFile(path).catch((error) => {
        if (!(error instanceof WikiError) || error.code === "storage") throw error;
      });
      if (!source) continue;
      for (const citation of pinnedCitations) {
        const isSimilar = citation.symbol
          ? source.text.includes(citation.symbol.match(/[\w$]+/g)?.at(-1) ?? "")
          : basename(path) === basename(citation.path) || dirname(path) === dirname(citation.path) ||
            hasBlobId(source, parsePin(citation)!.blobIdPrefix);
        if (isSimilar) matches.add(citation);
      }
    }
    // Only git's rename detection follows a file whose directory, name and text all changed.
    const unmatchedCitations = pinnedCitations.filter((citation) => !citation.symbol && !matches.has(citation));
    const existingFiles = paths.filter((path) => tree.statPath(path));
    const mayBeRenamed = unmatchedCitations.length > 0 && existingFiles.length > 0 &&
      await tree.git.isAddedSinceDeletion(existingFiles, [...new Set(unmatchedCitations.map(({ path }) => path))]);
    return [...matches, ...mayBeRenamed ? unmatchedCitations : []];
  }

  /** Reads a file as `WorkTree.readFile` does: undefined if it is absent, ignored or hidden. */
  readFile(path: string, options?: ReadOptions): Promise<SourceFile | undefined> {
    return this.#openWorkTree().readFile(path, options);
  }

  /** See `BranchDiff.open`. */
  async diffSince(ref: string): Promise<BranchDiff> {
    return await (await import("./git/branch_diff.ts")).BranchDiff.open(this.root, ref);
  }

  /** See `readUncommittedChanges`. */
  async readUncommittedChanges(): Promise<{ commit: string; changedPaths: Set<string> } | undefined> {
    return await (await import("./git/branch_diff.ts")).readUncommittedChanges(this.root);
  }

  /**
   * Returns the commit at which a pull, a merge, a reset or a branch switch last left HEAD since it was at `oldCommit`.
   * Undefined if HEAD has not moved, or only by new commits. Without a reflog, any move counts.
   */
  async findCheckedOutCommit(oldCommit: string): Promise<string | undefined> {
    const { git } = this.#openWorkTree();
    const reflog = await git.readText([
      "log",
      "--walk-reflogs",
      "-100",
      "--no-show-signature",
      "--format=%H %gs",
      "HEAD",
      "--",
    ]);
    const entry = reflog.split("\n").find((line) =>
      line.startsWith(oldCommit) || /^\w+ (?!commit( \(amend\))?:)/.test(line)
    );
    const commit = (entry ?? await git.readText(["rev-parse", "HEAD"])).split(/\s/)[0];
    return commit === oldCommit ? undefined : commit;
  }

  /** Whether the file of the pinned `citation` has the cited code, unchanged, in `commit`. */
  async isCurrentAtCommit(citation: Citation, commit: string): Promise<boolean> {
    const [tree, pin] = [this.#openWorkTree(), parsePin(citation)];
    const bytes = pin && await tree.git.readBlob(commit, citation.path);
    const source = bytes && createSourceFile(citation.path, bytes);
    if (!source) return false;
    return isUnchangedSincePin(citation, pin, source) ||
      await (await import("./check_citation.ts")).findUnchangedCode(source, citation, pin) !== undefined;
  }

  /** Returns undefined if the checkout is not in a git repository. */
  openReaderHistory(): ReaderHistory | undefined {
    return ReaderHistory.open(this.root, this.signal);
  }

  /** Whether the history of HEAD has the pinned code of `citation` or, if it has no pin, its path. */
  async hasCommittedCode(citation: Citation): Promise<boolean> {
    const [tree, pin] = [this.#openWorkTree(), parsePin(citation)];
    if (!pin) {
      for await (const _version of tree.git.readVersions(getLiteralPrefix(citation) || ".")) return true;
      return false;
    }
    const { findPinnedVersion } = await import("./moved_code.ts");
    return await findPinnedVersion(tree, citation, pin, { searchOtherBranches: false }) !== undefined;
  }

  /** Caches the symbols and check results of parsed files in `directory`, so that a later process needs no parser. */
  setSymbolCacheDirectory(directory: string): void {
    this.#cache.symbolDirectory = directory;
  }

  /** Returns the symbols that the file `path` defines. It has none if it is absent or exceeds a limit. */
  async readSymbolRanges(path: string): Promise<SymbolRanges> {
    try {
      const source = await this.#openWorkTree().readFile(path);
      if (!source) return new Map();
      return await (await import("./symbol_ranges.ts")).getSymbolRanges(source, this.#cache.symbolDirectory);
    } catch (error) {
      if (!(error instanceof WikiError) || error.code === "storage") throw error;
      return new Map();
    }
  }

  /** See `resolveMentions`. */
  resolveMentions(
    paths: string[],
    listNames: (wordHashes: number[]) => Promise<string[]>,
    options?: ReadOptions,
  ): Promise<ResolvedMention[]> {
    return resolveMentions(this.#openWorkTree(), paths, listNames, options);
  }

  /**
   * Pins `anchor`, which may have an earlier pin, to the current code. A glob or directory is not pinned.
   *
   * @throws {WikiError} `not_found` or `ambiguous`, with suggested anchors in `details.candidates`.
   */
  async pinAnchor(anchor: string): Promise<Citation> {
    const citation = parseCitation(isAbsolute(anchor) ? this.toRelativePath(anchor) ?? anchor : anchor);
    const { pinCitation } = await import("./pin_citation.ts");
    return pinCitation(this.#openWorkTree(), citation);
  }

  /** Returns one result for each of `citations`, in order. If a check cannot run, its state is `unchecked`. */
  async checkCitations(
    citations: readonly Citation[],
    { withDiff = false, withCauses = false, budgetMs = Infinity }: CitationCheckOptions = {},
  ): Promise<CitationCheckResult[]> {
    const tree = this.#openWorkTree();
    await tree.prefetchPaths(
      citations.map((citation) => isScopeCitation(citation) ? getLiteralPrefix(citation) : citation.path),
    );
    const deadline = performance.now() + budgetMs;
    const resultsByEntry = new Map<string, PinCheckResult>();
    const results: CitationCheckResult[] = [];
    for (const citation of citations) {
      const entry = formatCitation(citation);
      const result: PinCheckResult = resultsByEntry.get(entry) ??
        (performance.now() > deadline || this.signal?.aborted
          ? { state: "unchecked", reason: TIMEOUT_REASON }
          : await this.#checkCitation(tree, citation, withDiff).catch((error) => this.#createUncheckedResult(error)));
      resultsByEntry.set(entry, result);
      const { destination: _, ...publicFields } = result;
      results.push({ anchor: formatAnchor(citation), ...publicFields });
    }
    for (const [index, result] of results.entries()) {
      const isStale = result.state === "changed" || result.state === "missing";
      const causes = withCauses && isStale && await this.#findCauses(tree, citations[index], result);
      if (causes) result.causes = causes;
    }
    return results;
  }

  /** Returns undefined if the history cannot be read, which does not affect the citation's state. */
  async #findCauses(
    tree: WorkTree,
    citation: Citation,
    result: CitationCheckResult,
  ): Promise<ChangeCauses | undefined> {
    try {
      const { path } = result.movedTo ? parseCitation(`./${result.movedTo}`) : citation;
      const source = isScopeCitation(citation) ? undefined : await tree.readFile(path);
      const key = [formatCitation(citation), result.movedTo, source?.blobIds[0], await tree.history.getHead()].join(
        "\n",
      );
      const causes = this.#causeCache.get(key) ??
        await (await import("./change_causes.ts")).findChangeCauses(tree, citation, result);
      this.#causeCache.set(key, causes);
      return causes;
    } catch (error) {
      if (!(error instanceof WikiError)) throw error;
    }
  }

  #openWorkTree(): WorkTree {
    const createWorkTree = () => new WorkTree(this.root, this.#hiddenPaths, this.#cache, this.signal);
    return this.isOneShot ? this.#workTree ??= createWorkTree() : createWorkTree();
  }

  #createUncheckedResult(error: unknown): PinCheckResult {
    if (!(error instanceof WikiError)) throw error;
    return { state: "unchecked", reason: this.signal?.aborted ? TIMEOUT_REASON : error.message };
  }

  async #checkCitation(tree: WorkTree, citation: Citation, withDiff: boolean): Promise<PinCheckResult> {
    const source = isScopeCitation(citation) ? undefined : await tree.readFile(citation.path);
    const pin = parsePin(citation);
    if (pin && source && isUnchangedSincePin(citation, pin, source)) return { state: "fresh" };
    if (!pin && !source) {
      const prefix = getLiteralPrefix(citation);
      if (!citation.symbol && !citation.lines && tree.statPath(prefix)?.isDirectory) return { state: "applies" };
      await tree.assertCheckedOut(prefix);
      return { state: "missing", reason: "the path does not exist, or git ignores it" };
    }

    const key = `${formatCitation(citation)}\n${source?.blobIds[0]}\n${withDiff}`;
    const cached = this.#resultCache.get(key) ?? this.#storedResults.readEntry(key);
    if (cached && await isDestinationUnchanged(tree, cached)) return cached;
    const { hasCitedCode, checkPinnedCitation } = await import("./check_citation.ts");
    const result: PinCheckResult = pin
      ? await checkPinnedCitation(tree, citation, pin, source, withDiff)
      : await hasCitedCode(source!, citation)
      ? { state: "unchecked", reason: UNPINNED_REASON }
      : { state: "missing", reason: "the file has no such symbol or lines" };
    // Do not cache a result that has a `reason` or lacks its diff: it depends on other files or history, unlike `key`.
    const lacksDiff = result.state === "changed" && withDiff && !result.diff;
    if (result.reason || lacksDiff) return result;
    this.#resultCache.set(key, result);
    // Other checkouts share the stored results, so they must depend on no history and on no other file.
    const usesHistory = result.diff || citation.lines && result.state === "changed";
    if (source && !usesHistory && !result.destination) this.#storedResults.writeEntry(key, result);
    return result;
  }
}

async function isDestinationUnchanged(tree: WorkTree, { destination }: PinCheckResult): Promise<boolean> {
  return !destination || (await tree.readFile(destination.path))?.blobIds[0] === destination.blob;
}
