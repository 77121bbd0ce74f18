import { dirname, extname } from "node:path";
import type { Citation } from "./citation.ts";
import { type CodeOutline, getCitedTokens, getUnqualifiedName, type OutlineToken } from "./code_outline.ts";
import { type PinnedVersion, readFileVersion } from "./moved_code.ts";
import { getCodeOutline } from "./outline_cache.ts";
import { type CitationPin, computeTokenFingerprint } from "./pin.ts";
import type { SourceFile } from "./source_file.ts";
import type { WorkTree } from "./work_tree.ts";

/** The share of adjacent token pairs that a renamed and edited symbol must have in common with the pinned one. */
const MIN_SIMILARITY = 0.7;
/** Shorter definitions resemble each other by their syntax alone. */
const MIN_SIMILAR_TOKEN_COUNT = 20;
const MAX_UNTRACKED_CANDIDATES = 50;

/**
 * Finds the symbol that `citation.symbol` was renamed to: the only new symbol of the same parent in `source` that has
 * the pinned code apart from its name, or else similar code. Similar code needs `pinnedVersion`.
 */
export async function findRenamedSymbol(
  source: SourceFile,
  citation: Citation,
  pin: CitationPin,
  pinnedVersion: PinnedVersion | undefined,
): Promise<{ citation: Citation; isChanged: boolean } | undefined> {
  const outline = await getCodeOutline(source);
  if (!citation.symbol || outline.symbols.has(citation.symbol)) return undefined;
  const pinnedOutline = pinnedVersion && await getCodeOutline(pinnedVersion.source);
  const getParent = (symbol: string) => symbol.slice(0, -getUnqualifiedName(symbol).length);
  const candidates = [...outline.symbols.keys()]
    .filter((symbol) => getParent(symbol) === getParent(citation.symbol!) && !pinnedOutline?.symbols.has(symbol))
    .map((symbol) => ({
      citation: { path: source.path, symbol },
      variants: listTokensWithOldName(outline, symbol, getUnqualifiedName(citation.symbol!)),
    }));
  const unchanged = candidates.filter(({ variants }) =>
    variants.some((tokens) => computeTokenFingerprint(tokens) === pin.fingerprint)
  );
  const pinnedTokens = pinnedOutline && getCitedTokens(pinnedOutline, citation);
  const matches = unchanged.length || !pinnedTokens
    ? unchanged
    : candidates.filter(({ variants }) => isSimilarCode(pinnedTokens, variants[0]));
  return matches.length === 1 ? { citation: matches[0].citation, isChanged: !unchanged.length } : undefined;
}

/**
 * Returns the tokens of `symbol` with its name replaced by `oldName`: everywhere, as in a recursive function, and only
 * in its declaration, for a body that uses the new name for something else.
 */
function listTokensWithOldName(outline: CodeOutline, symbol: string, oldName: string): OutlineToken[][] {
  const name = getUnqualifiedName(symbol);
  const tokens = getCitedTokens(outline, { path: "", symbol })!;
  // In a file that has no grammar, a token is a whole line.
  const namePattern = new RegExp(`(?<![\\w$])${RegExp.escape(name)}(?![\\w$])`, "g");
  const hasNameToken = tokens.some(({ text }) => text === name);
  const renamedTokens = tokens.map((token) =>
    token.firstLine && (hasNameToken ? token.text === name : token.text.includes(name))
      ? { ...token, text: token.text.replace(namePattern, () => oldName) }
      : token
  );
  const firstIndex = renamedTokens.findIndex((token, index) => token.text !== tokens[index].text);
  return firstIndex < 0 ? [tokens] : [renamedTokens, tokens.with(firstIndex, renamedTokens[firstIndex])];
}

function isSimilarCode(before: OutlineToken[], after: OutlineToken[]): boolean {
  const [oldPairs, newPairs] = [before, after].map((tokens) => {
    const texts = tokens.filter(({ firstLine }) => firstLine).map(({ text }) => text);
    return new Set(texts.slice(1).map((text, index) => `${texts[index]}\n${text}`));
  });
  return oldPairs.size >= MIN_SIMILAR_TOKEN_COUNT &&
    oldPairs.intersection(newPairs).size >= MIN_SIMILARITY * Math.max(oldPairs.size, newPairs.size);
}

/**
 * Finds the current version of the deleted file `path`: by the renames in the commits and the index, then by git's
 * comparison with `pinnedVersion`, then as an untracked file with its last committed text.
 */
export async function findRenamedFile(
  tree: WorkTree,
  path: string,
  pinnedVersion: PinnedVersion | undefined,
): Promise<SourceFile | undefined> {
  if (tree.isHidden(path)) return undefined;
  const lastPath = (await tree.history.listRenameTargets(path)).at(-1) ?? path;
  const lastSource = lastPath === path ? undefined : await tree.readFile(lastPath);
  if (lastSource) return lastSource;
  const similarPath = pinnedVersion?.commit && await tree.git.findRenameTarget(pinnedVersion.commit, path);
  return similarPath && await tree.readFile(similarPath) || await findUntrackedCopy(tree, lastPath);
}

async function findUntrackedCopy(tree: WorkTree, path: string): Promise<SourceFile | undefined> {
  const stagedVersion = await readFileVersion(tree, "", path);
  if (!stagedVersion) return undefined;
  const candidates = (await tree.git.listRecords(["ls-files", "-z", "--others", "--exclude-standard"]))
    .filter((file) =>
      extname(file) === extname(path) && (tree.statPath(file)?.size ?? Infinity) <= 4 * (stagedVersion.text.length + 1)
    )
    .sort((a, b) => Number(dirname(b) === dirname(path)) - Number(dirname(a) === dirname(path)))
    .slice(0, MAX_UNTRACKED_CANDIDATES);
  await tree.prefetchPaths(candidates);
  for (const file of candidates) {
    const source = await tree.readFile(file);
    if (source?.text === stagedVersion.text) return source;
  }
}
