import { basename } from "node:path";
import { distance } from "fastest-levenshtein";
import { quoteValue, WikiError } from "../core/mod.ts";
import { type Citation, coversFile, formatAnchor, getLiteralPrefix, isScopeCitation } from "./citation.ts";
import { findMatchingLineRanges, findSymbolsByName, getCitedTokens, getUnqualifiedName } from "./code_outline.ts";
import { getCodeOutline } from "./outline_cache.ts";
import { computeTokenFingerprint, formatPin } from "./pin.ts";
import type { SourceFile } from "./source_file.ts";
import type { WorkTree } from "./work_tree.ts";

const MAX_CANDIDATES = 10;

/** Returns `citation` with its symbol fully qualified and a pin for the current code. */
export async function pinCitation(tree: WorkTree, { pin: _oldPin, ...citation }: Citation): Promise<Citation> {
  if (isScopeCitation(citation)) return validateScope(tree, citation);
  const source = await tree.readFile(citation.path);
  if (!source) {
    const isDirectory = !citation.symbol && !citation.lines && tree.statPath(citation.path)?.isDirectory;
    if (isDirectory) return validateScope(tree, { path: `${citation.path}/` });
    const files = (await tree.listFiles()).filter((path) => path !== citation.path);
    const candidates = listSimilarNames(citation.path, files, basename).map((path) =>
      formatAnchor({ ...citation, path })
    );
    throw createCiteError("not_found", citation, "the checkout has no such file, or git ignores it", candidates);
  }
  const blobId = await tree.getBlobId(source);
  if (citation.lines) return pinLineRange(citation, source, blobId);
  if (citation.symbol) citation.symbol = await resolveQualifiedName(citation, citation.symbol, source);
  return {
    ...citation,
    pin: formatPin(citation, computeTokenFingerprint(getCitedTokens(await getCodeOutline(source), citation)!), blobId),
  };
}

async function validateScope(tree: WorkTree, scope: Citation): Promise<Citation> {
  if ((await tree.listFiles(getLiteralPrefix(scope) || ".")).some((file) => coversFile(scope, file))) return scope;
  throw createCiteError("not_found", scope, "it covers no file of the checkout that git does not ignore");
}

async function pinLineRange(citation: Citation, source: SourceFile, blobId: string): Promise<Citation> {
  const lineCount = source.text.replace(/\n$/, "").split("\n").length;
  if (citation.lines![1] > lineCount) {
    throw createCiteError("not_found", citation, `the file ends at line ${lineCount}`);
  }
  for (const asText of [false, true]) {
    const outline = await getCodeOutline(source, asText);
    const tokens = getCitedTokens(outline, citation);
    if (!tokens) continue;
    const fingerprint = computeTokenFingerprint(tokens);
    const copyCount = Math.max(1, findMatchingLineRanges(outline, tokens.length, fingerprint).length);
    return {
      ...citation,
      pin: formatPin(citation, fingerprint, blobId, { asText, tokenCount: tokens.length, copyCount }),
    };
  }
  throw createCiteError("not_found", citation, "those lines are blank");
}

async function resolveQualifiedName(citation: Citation, name: string, source: SourceFile): Promise<string> {
  const outline = await getCodeOutline(source);
  const formatAnchors = (symbols: string[]) => symbols.map((symbol) => formatAnchor({ path: citation.path, symbol }));
  const matches = findSymbolsByName(outline, name);
  if (matches.length === 1) return matches[0];
  if (matches.length) {
    throw createCiteError("ambiguous", citation, "several symbols have that name", formatAnchors(matches));
  }
  const similarNames = listSimilarNames(name, [...outline.symbols.keys()], getUnqualifiedName);
  throw createCiteError(
    "not_found",
    citation,
    "the file defines no such symbol; cite an existing symbol or a line range",
    formatAnchors(similarNames),
  );
}

/** Lists the `names` whose last part is within a small edit distance of that of `requestedName`, closest first. */
function listSimilarNames(requestedName: string, names: string[], getLastPart: (name: string) => string): string[] {
  const target = getLastPart(requestedName).toLowerCase();
  return names.map((name) => ({ name, editDistance: distance(target, getLastPart(name).toLowerCase()) }))
    .filter(({ editDistance }) => editDistance <= Math.max(2, target.length / 4))
    .sort((a, b) =>
      a.editDistance - b.editDistance || distance(requestedName, a.name) - distance(requestedName, b.name)
    ).map(({ name }) => name);
}

function createCiteError(
  code: "not_found" | "ambiguous",
  citation: Citation,
  cause: string,
  candidates: string[] = [],
) {
  const details = { candidates: candidates.slice(0, MAX_CANDIDATES) };
  return new WikiError(code, `cannot cite ${quoteValue(formatAnchor(citation))}: ${cause}`, details);
}
