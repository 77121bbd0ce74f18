import { isAbsolute, join } from "node:path";
import * as z from "zod";
import {
  type Checkout,
  type Citation,
  type CodeSelection,
  formatAnchor,
  listFirstMentionedName,
  listMentionedNames,
  parseCitation,
  scoreOverlap,
  type SymbolRanges,
} from "../citations/mod.ts";
import { LIMITS, tryStat, WikiError } from "../core/mod.ts";
import { defineOperation, type OperationContext, performOperation } from "./operation.ts";
import { findRenamedFiles, getCitationEntries } from "./renamed_files.ts";

/** Matches the suffix of `a.ts#Pool.get`, `a.ts:12-20` or `a.ts:12:5`, and captures it without the column. */
const LOCATION_SUFFIX = /(?<=[^/])(#[^/]+|:\d+(?:-\d+)?)(?::[\d:-]*)?$/;

export const getMentionedNames = defineOperation({
  name: "mentionedNames",
  role: "read",
  description: "The code spans whose first word has one of these hashes, each once; with no hashes, any one.",
  input: z.strictObject({ word_hashes: z.array(z.int()).optional() }),
  createOutputSchema: () => z.strictObject({ names: z.array(z.string()) }),
  run: (context, { word_hashes }) => ({
    names: word_hashes ? listMentionedNames(context, word_hashes) : listFirstMentionedName(context),
  }),
});

/**
 * Parses a file, a directory or an anchor, which is absolute or relative to the root of `checkout`. The root is "". An
 * invalid line range selects the whole file.
 */
export function parseCodeTarget(name: string, checkout: Checkout | undefined): Citation {
  const toRepositoryPath = (path: string) =>
    checkout?.toRelativePath(path) ?? path.replaceAll("\\", "/").replace(/^(\.\/)+|\/+$/g, "");
  const suffix = LOCATION_SUFFIX.exec(name);
  if (!suffix || checkout && tryStat(join(checkout.root, toRepositoryPath(name)))) {
    return { path: toRepositoryPath(name) };
  }
  const path = toRepositoryPath(name.slice(0, suffix.index));
  try {
    const { symbol, lines } = parseCitation(`file${suffix[1]}`);
    return { path, ...symbol && { symbol }, ...lines && { lines } };
  } catch {
    return { path };
  }
}

/**
 * Resolves `targets` against the caller's checkout and the names that pages use for them. `incompleteReason` tells why
 * pages that apply may be absent from the selection.
 */
export async function resolveCodeSelection(
  context: OperationContext,
  checkout: Checkout | undefined,
  requestedTargets: Citation[],
): Promise<{ selection: CodeSelection; incompleteReason?: string }> {
  const targets = requestedTargets.filter(({ path }) => !checkout?.isHiddenPath(path));
  const partialTargets = targets.filter(({ symbol, lines }) => symbol || lines);
  const wholePaths = new Set(targets.filter(({ symbol, lines }) => !symbol && !lines).map(({ path }) => path));
  const paths = [...new Set(targets.map(({ path }) => path))];
  const partialPaths = paths.filter((path) => !wholePaths.has(path));
  // A page that cites the old path of a renamed file still applies to that file.
  const renamedFiles = checkout && await findRenamedFiles(context, checkout, paths);
  const oldPaths = renamedFiles?.paths.slice(0, LIMITS.contextFiles - paths.length) ?? [];
  const selection: CodeSelection = {
    files: wholePaths.size ? [...wholePaths, ...oldPaths] : [],
    partialFiles: wholePaths.size ? partialPaths : [...partialPaths, ...oldPaths],
    touchedAnchors: [],
    mentions: paths,
    siblingMentions: [],
  };
  let incompleteReason = !checkout && paths.some((path) => isAbsolute(path))
    ? "there is no checkout to resolve absolute paths in; pass paths relative to its root"
    : renamedFiles?.incompleteReason;
  try {
    const scorer = await createOverlapScorer(checkout, partialTargets);
    if (partialTargets.length) {
      const citedPaths = [...partialTargets.map(({ path }) => path.normalize()), ...oldPaths];
      selection.touchedAnchors = await listTouchedAnchors(context, checkout, citedPaths, scorer);
    }
    if (checkout) Object.assign(selection, await listMentions(context, checkout, paths, wholePaths, scorer));
  } catch (error) {
    if (!(error instanceof WikiError && error.code === "storage")) throw error;
    incompleteReason ??= `symbols were not looked up: ${error.message}`;
  }
  return { selection, incompleteReason };
}

/** Returns the highest `scoreOverlap` of a citation with any requested symbol or line range. */
type OverlapScorer = (cited: Citation) => number;

async function createOverlapScorer(checkout: Checkout | undefined, targets: Citation[]): Promise<OverlapScorer> {
  const files = new Map<string, { targets: Citation[]; symbols: SymbolRanges }>();
  for (const [path, fileTargets] of Map.groupBy(targets, ({ path }) => path)) {
    files.set(path.normalize(), { targets: fileTargets, symbols: await checkout?.readSymbolRanges(path) ?? new Map() });
  }
  return (cited) => {
    const file = files.get(cited.path.normalize());
    return Math.max(0, ...file?.targets.map((target) => scoreOverlap(target, cited, file.symbols)) ?? []);
  };
}

/** Lists the anchors that cite requested code at its current location, the closest match first. */
async function listTouchedAnchors(
  context: OperationContext,
  checkout: Checkout | undefined,
  paths: string[],
  getScore: OverlapScorer,
): Promise<string[]> {
  const { entries } = await performOperation(getCitationEntries, context, { paths });
  const citations = entries.map(parseCitation).filter(({ symbol, lines }) => symbol || lines);
  const results = await checkout?.checkCitations(citations);
  return citations.map((citation, index) => {
    const { state, movedTo } = results?.[index] ?? {};
    const isDeletedRange = citation.lines && state === "missing";
    const score = isDeletedRange ? 0 : getScore(movedTo ? parseCitation(`./${movedTo}`) : citation);
    return { anchor: formatAnchor(citation), score };
  }).filter(({ score }) => score > 0).sort((a, b) => b.score - a.score).map(({ anchor }) => anchor);
}

async function listMentions(
  context: OperationContext,
  checkout: Checkout,
  paths: string[],
  wholePaths: Set<string>,
  getScore: OverlapScorer,
): Promise<Pick<CodeSelection, "mentions" | "siblingMentions">> {
  // Reading the files starts git, which is unnecessary if no page has a code span.
  if (!(await performOperation(getMentionedNames, context)).names.length) return { mentions: [], siblingMentions: [] };
  const resolved = await checkout.resolveMentions(
    paths,
    async (word_hashes) => (await performOperation(getMentionedNames, context, { word_hashes })).names,
    // A remote store would receive the hashes of an ignored file, and a server's client could time its words.
    { includesIgnored: checkout.isOneShot && "wiki" in context },
  );
  const { mentions = [], siblingMentions = [] } = Object.groupBy(
    resolved,
    (mention) => !mention.symbol || wholePaths.has(mention.path) || getScore(mention) ? "mentions" : "siblingMentions",
  );
  return { mentions: mentions.map(({ name }) => name), siblingMentions: siblingMentions.map(({ name }) => name) };
}
