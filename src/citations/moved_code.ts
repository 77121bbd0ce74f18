import { basename, extname } from "node:path";
import { WikiError } from "../core/mod.ts";
import { type Citation, formatCitation } from "./citation.ts";
import type { CitationLocation } from "./code_diff.ts";
import { computeCitedFingerprint, findMatchingLineRanges, getCitedTokens, getUnqualifiedName } from "./code_outline.ts";
import { findLanguageByPath } from "./languages/registry.ts";
import { getCodeOutline, ParseTimeoutError } from "./outline_cache.ts";
import type { CitationPin } from "./pin.ts";
import { createSourceFile, isLossyText, type SourceFile } from "./source_file.ts";
import { MAX_CITED_FILE_BYTES, type WorkTree } from "./work_tree.ts";

const RECENT_VERSION_COUNT = 10;

/** A version of the cited file that contains the pinned code. `commit` is "" for the staged version. */
export interface PinnedVersion {
  source: SourceFile;
  commit: string;
}

/** A check needs the pinned version twice: for the citation's state, and for the causes of a change. */
const searchesByTree = new WeakMap<WorkTree, Map<string, Promise<PinnedVersion | undefined>>>();

/**
 * Searches only the history of the cited path, so a forged pin cannot disclose another file's text. Recent versions are
 * also compared by fingerprint: the pinned blob may never have been committed, while a later version contains the same
 * cited code. Other branches and the reflog are searched last, for a commit that was squashed or rebased.
 */
export async function findPinnedVersion(
  tree: WorkTree,
  citation: Citation,
  pin: CitationPin,
  { searchOtherBranches = true } = {},
): Promise<PinnedVersion | undefined> {
  if (tree.isHidden(citation.path)) return undefined;
  const findVersion = async (commits: Iterable<string>) => {
    for (const commit of commits) {
      const source = await readFileVersion(tree, commit, citation.path);
      const outline = source && await getCodeOutline(source, pin.lineRange?.asText);
      if (outline && computeCitedFingerprint(outline, citation) === pin.fingerprint) return { source, commit };
    }
  };
  const searchHistory = async (revisions?: string[]) => {
    const recentCommits = new Set<string>();
    let hasExactMatch = false;
    for await (const { commit, blob } of tree.git.readVersions(citation.path, revisions)) {
      if (!hasExactMatch && blob?.startsWith(pin.blobIdPrefix)) {
        hasExactMatch = true;
        const version = await findVersion([commit]);
        if (version) return version;
      } else if (recentCommits.size < RECENT_VERSION_COUNT) recentCommits.add(commit);
    }
    return await findVersion(recentCommits);
  };
  return await searchesByTree.getOrInsert(tree, new Map()).getOrInsertComputed(
    `${searchOtherBranches} ${formatCitation(citation)}`,
    async () =>
      await searchHistory() ?? await findVersion([""]) ??
        (searchOtherBranches ? await searchHistory(["--all", "--reflog", "--not", "HEAD"]) : undefined),
  );
}

/** Reads `path` from `commit`, or from the index if `commit` is "". */
export async function readFileVersion(tree: WorkTree, commit: string, path: string): Promise<SourceFile | undefined> {
  const bytes = await tree.git.readBlob(commit, path);
  return bytes && bytes.length <= MAX_CITED_FILE_BYTES ? createSourceFile(path, bytes) : undefined;
}

const MAX_SEARCHED_FILES = 50;
const SEARCH_WORD_COUNT = 4;

/**
 * Returns the anchor of the unchanged pinned code in `source`. Of several copies, returns the nearest to the cited
 * lines.
 */
export async function findPinnedCode(
  source: SourceFile,
  citation: Citation,
  pin: CitationPin,
): Promise<Citation | undefined> {
  const outline = await getCodeOutline(source, pin.lineRange?.asText);
  const candidate = { ...citation, path: source.path };
  if (!pin.lineRange) return computeCitedFingerprint(outline, candidate) === pin.fingerprint ? candidate : undefined;
  const getLineDistance = (line: number) => Math.abs(line - citation.lines![0]);
  const [lines] = findMatchingLineRanges(outline, pin.lineRange.tokenCount, pin.fingerprint).sort((a, b) =>
    getLineDistance(a[0]) - getLineDistance(b[0])
  );
  return lines && { ...candidate, lines };
}

export interface RelocationResult {
  match?: CitationLocation & { isChanged: boolean };
  /** Describes the candidate files that a size or count limit excluded from the search. */
  searchLimit?: string;
}

/**
 * Searches the other files for the code: unchanged if possible, or else the only new symbol of that name.
 *
 * @throws {ParseTimeoutError} If there is no match and the parse of a candidate file timed out.
 */
export async function findMovedCode(
  tree: WorkTree,
  citation: Citation,
  pin: CitationPin,
  pinnedVersion: PinnedVersion | undefined,
): Promise<RelocationResult> {
  const candidates = await listCandidates(tree, citation, pin, pinnedVersion);
  const searchedPaths = candidates.slice(0, MAX_SEARCHED_FILES);
  await tree.prefetchPaths(searchedPaths);
  let skippedCount = candidates.length - searchedPaths.length;
  let timeoutError: ParseTimeoutError | undefined;
  const sameNameSymbols: CitationLocation[] = [];
  const definesSymbol = async (source?: SourceFile) =>
    !!source && !!citation.symbol && (await getCodeOutline(source)).symbols.has(citation.symbol);
  for (const path of searchedPaths) {
    try {
      const source = await tree.readFile(path);
      const unchangedCode = source && await findPinnedCode(source, citation, pin);
      if (!source || !unchangedCode && !await definesSymbol(source)) continue;
      // A copy that predates the pin is not a move.
      const earlierVersion = pinnedVersion?.commit
        ? await readFileVersion(tree, pinnedVersion.commit, path)
        : undefined;
      if (unchangedCode && !(earlierVersion && await findPinnedCode(earlierVersion, citation, pin))) {
        return { match: { citation: unchangedCode, source, isChanged: false } };
      }
      if (!unchangedCode && !await definesSymbol(earlierVersion)) {
        sameNameSymbols.push({ citation: { ...citation, path }, source });
      }
    } catch (error) {
      if (!(error instanceof WikiError) || error.code === "storage") throw error;
      if (error instanceof ParseTimeoutError) timeoutError = error;
      skippedCount++;
    }
  }
  if (pinnedVersion && sameNameSymbols.length === 1) return { match: { ...sameNameSymbols[0], isChanged: true } };
  if (timeoutError) throw timeoutError;
  return skippedCount
    ? { searchLimit: `${skippedCount} of ${candidates.length} candidate files were not searched` }
    : {};
}

/** Throws `not_found` if a file that the sparse checkout excludes may contain the code. */
export async function assertNotOutsideSparseCheckout(
  tree: WorkTree,
  citation: Citation,
  pin: CitationPin,
  pinnedVersion: PinnedVersion | undefined,
): Promise<void> {
  const sparseFiles = new Set((await tree.listing.listSparseFiles()).filter((path) => isCandidate(path, citation)));
  if (!sparseFiles.size) return;
  const words = citation.symbol ? listSymbolWords(citation) : await listCodeWords(citation, pin, pinnedVersion);
  const files = words.length ? await tree.git.findFilesContaining(words, "index") : [...sparseFiles];
  if (files.some((path) => sparseFiles.has(path))) {
    throw new WikiError("not_found", "the code is no longer at its anchor, and may be outside the sparse checkout");
  }
}

/**
 * Lists the files in the same language that may contain the code. Files with its longest words sort first, then files
 * with the same base name, then the most recently modified.
 */
async function listCandidates(
  tree: WorkTree,
  citation: Citation,
  pin: CitationPin,
  pinnedVersion?: PinnedVersion,
): Promise<string[]> {
  const codeWords = await listCodeWords(citation, pin, pinnedVersion);
  const words = citation.symbol ? listSymbolWords(citation) : codeWords;
  const files = words.length ? await tree.git.findFilesContaining(words) : await tree.listFiles();
  const candidates = files.filter((path) => isCandidate(path, citation)).flatMap((path) => {
    const info = tree.statPath(path);
    if (!info) return [];
    return { path, rank: basename(path) === basename(citation.path) ? Number.MAX_VALUE : Number(info.ctime) };
  }).sort((a, b) => b.rank - a.rank).map(({ path }) => path);
  if (candidates.length <= MAX_SEARCHED_FILES || !citation.symbol || !codeWords.length) return candidates;
  const likelyFiles = new Set(await tree.git.findFilesContaining([...words, ...codeWords]));
  return candidates.sort((a, b) => Number(likelyFiles.has(b)) - Number(likelyFiles.has(a)));
}

function isCandidate(path: string, citation: Citation): boolean {
  const getFileType = (file: string) => findLanguageByPath(file)?.rules ?? extname(file);
  return path !== citation.path && getFileType(path) === getFileType(citation.path);
}

function listSymbolWords({ symbol }: Citation): string[] {
  return getUnqualifiedName(symbol!).match(/^operator|[\w$]+/)?.slice(0, 1) ?? [];
}

/** The longest identifiers of the pinned code; none if its text is not available. */
async function listCodeWords(citation: Citation, pin: CitationPin, pinnedVersion?: PinnedVersion): Promise<string[]> {
  const tokens = pinnedVersion &&
    getCitedTokens(await getCodeOutline(pinnedVersion.source, pin.lineRange?.asText), citation);
  const words = tokens?.flatMap(({ text, firstLine }) =>
    firstLine && !isLossyText(text) ? text.match(/^[a-z_]\w{2,60}/i) ?? [] : []
  );
  return [...new Set(words)].sort((a, b) => b.length - a.length).slice(0, SEARCH_WORD_COUNT);
}
