import { ignoreWikiError, quoteValue } from "../core/mod.ts";
import { type Citation, type CitationCheckResult, formatAnchor } from "./citation.ts";
import { type CitationLocation, diffCitedCode, trackLineRange } from "./code_diff.ts";
import {
  type CodeOutline,
  computeCitedFingerprint,
  findMatchingLineRanges,
  findSymbolsByName,
  getCitedTokens,
  getUnqualifiedName,
} from "./code_outline.ts";
import {
  assertNotOutsideSparseCheckout,
  findMovedCode,
  findPinnedCode,
  findPinnedVersion,
  type PinnedVersion,
} from "./moved_code.ts";
import { getCodeOutline } from "./outline_cache.ts";
import type { CitationPin } from "./pin.ts";
import { findRenamedFile, findRenamedSymbol } from "./renamed_code.ts";
import type { SourceFile } from "./source_file.ts";
import type { WorkTree } from "./work_tree.ts";

const NO_HISTORY_REASON = "the cited lines cannot be located, because this clone does not have the pinned text";
const REWRITTEN_REASON = "the cited lines cannot be located, because too little of the pinned text is left";

export interface PinCheckResult extends Omit<CitationCheckResult, "anchor"> {
  /** The version of the other file that the code was found in. */
  destination?: { path: string; blob: string };
}

/** Whether `source` contains the symbol or the lines of an unpinned citation. */
export async function hasCitedCode(source: SourceFile, { symbol, lines }: Citation): Promise<boolean> {
  if (symbol) return findSymbolsByName(await getCodeOutline(source), symbol).length > 0;
  return !lines || lines[1] <= source.text.split("\n").length;
}

/** Returns `citation` if its code in `source` matches `pin`, or else the new anchor of that code in `source`, if any. */
export async function findUnchangedCode(
  source: SourceFile,
  citation: Citation,
  pin: CitationPin,
): Promise<Citation | undefined> {
  const outline = await getCodeOutline(source, pin.lineRange?.asText);
  if (computeCitedFingerprint(outline, citation) === pin.fingerprint) return citation;
  return await findMoveWithinFile(source, outline, citation, pin);
}

/** Checks a pinned citation whose file no longer matches `pin`'s blob id. `source` is undefined if it was deleted. */
export async function checkPinnedCitation(
  tree: WorkTree,
  citation: Citation,
  pin: CitationPin,
  source: SourceFile | undefined,
  withDiff: boolean,
): Promise<PinCheckResult> {
  if (source) {
    const unchangedCode = await findUnchangedCode(source, citation, pin);
    if (unchangedCode === citation) return { state: "fresh" };
    if (unchangedCode) return { state: "moved", movedTo: formatAnchor(unchangedCode) };
    const outline = await getCodeOutline(source, pin.lineRange?.asText);
    if (!citation.lines && (getCitedTokens(outline, citation) || isInParseError(outline, citation.symbol!))) {
      // The state is `changed` in any case, so a failure to read the history only omits the diff.
      const pinnedVersion = withDiff && getCitedTokens(outline, citation)
        ? await findPinnedVersion(tree, citation, pin).catch(ignoreWikiError)
        : undefined;
      return createChangedResult(citation, pinnedVersion, { citation, source });
    }
  }

  const pinnedVersion = await findPinnedVersion(tree, citation, pin);
  const createChangedResultAt = (location: CitationLocation) =>
    createChangedResult(citation, withDiff ? pinnedVersion : undefined, location);
  const inSameFile = source && citation.lines && await locateChangedCode(source, citation, pin, pinnedVersion);
  if (inSameFile && inSameFile !== "unknown") return createChangedResultAt(inSameFile);
  const unlocatedResult: PinCheckResult = {
    state: "changed",
    reason: pinnedVersion ? REWRITTEN_REASON : NO_HISTORY_REASON,
  };
  if (inSameFile && !pinnedVersion) return unlocatedResult;

  const { match: movedCode, searchLimit } = await findMovedCode(tree, citation, pin, pinnedVersion);
  const currentSource = movedCode ? undefined : source ?? await findRenamedFile(tree, citation.path, pinnedVersion);
  const renamedSymbol = currentSource && citation.symbol &&
    await findRenamedSymbol(currentSource, citation, pin, pinnedVersion);
  const match = renamedSymbol ? { ...renamedSymbol, source: currentSource } : movedCode;
  const location = match ??
    (source ? inSameFile : currentSource && await locateChangedCode(currentSource, citation, pin, pinnedVersion));
  if (location === "unknown") return unlocatedResult;
  if (!location) {
    await assertNotOutsideSparseCheckout(tree, citation, pin, pinnedVersion);
    const cause = currentSource
      ? `the file${source ? "" : `, now ${quoteValue(currentSource.path)},`} no longer contains the cited code`
      : "the file does not exist, or git ignores it";
    return { state: "missing", reason: searchLimit ? `${cause}; ${searchLimit}` : cause };
  }
  const destination = { path: location.source.path, blob: location.source.blobIds[0] };
  // The search for moved code has a limit, so a renamed file may hold the unchanged code too.
  const outline = await getCodeOutline(location.source, pin.lineRange?.asText);
  const isUnchanged = match
    ? !match.isChanged
    : !source && computeCitedFingerprint(outline, location.citation) === pin.fingerprint;
  if (isUnchanged) return { state: "moved", movedTo: formatAnchor(location.citation), destination };
  return { ...await createChangedResultAt(location), destination };
}

async function createChangedResult(
  citation: Citation,
  pinnedVersion: PinnedVersion | undefined,
  current: CitationLocation,
): Promise<PinCheckResult> {
  const result: PinCheckResult = { state: "changed" };
  // Set `movedTo` for shifted lines, since confirming the page with the old range would pin unrelated code.
  if (formatAnchor(current.citation) !== formatAnchor(citation)) result.movedTo = formatAnchor(current.citation);
  const diff = pinnedVersion && await diffCitedCode({ citation, source: pinnedVersion.source }, current);
  return diff ? { ...result, diff } : result;
}

/** Finds unchanged code at a new anchor in `source`: shifted lines, or a symbol whose class or module was renamed. */
async function findMoveWithinFile(source: SourceFile, outline: CodeOutline, citation: Citation, pin: CitationPin) {
  if (pin.lineRange) {
    const copies = findMatchingLineRanges(outline, pin.lineRange.tokenCount, pin.fingerprint);
    return copies.length >= pin.lineRange.copyCount ? await findPinnedCode(source, citation, pin) : undefined;
  }
  if (!citation.symbol || outline.symbols.has(citation.symbol)) return undefined;
  const name = getUnqualifiedName(citation.symbol);
  const parentPrefix = citation.symbol.slice(0, -name.length);
  // If the old parent still exists, an identical method of another class is a duplicate, not a move.
  if (parentPrefix && [...outline.symbols.keys()].some((symbol) => `${symbol}.`.startsWith(parentPrefix))) {
    return undefined;
  }
  const matches = findSymbolsByName(outline, name).map((symbol) => ({ path: citation.path, symbol }))
    .filter((candidate) => computeCitedFingerprint(outline, candidate) === pin.fingerprint);
  return matches.length === 1 ? matches[0] : undefined;
}

function isInParseError(outline: CodeOutline, symbol: string): boolean {
  const name = getUnqualifiedName(symbol);
  return outline.errorSpans.some((span) =>
    outline.tokens.slice(...span).some(({ text }) => text.split("\n")[0] === name)
  );
}

/** Locates the changed code in `source`. Undefined if it was deleted; "unknown" if its lines cannot be identified. */
async function locateChangedCode(
  source: SourceFile,
  cited: Citation,
  pin: CitationPin,
  pinnedVersion?: PinnedVersion,
): Promise<CitationLocation | "unknown" | undefined> {
  const citation = { ...cited, path: source.path };
  if (cited.lines) {
    const lines = pinnedVersion ? trackLineRange(pinnedVersion.source.text, source.text, cited.lines) : "unknown";
    if (lines === "unknown") return lines;
    if (lines === "deleted") return undefined;
    citation.lines = lines;
  }
  return getCitedTokens(await getCodeOutline(source, pin.lineRange?.asText), citation) && { citation, source };
}
