import { basename, extname } from "node:path";
import { distance } from "fastest-levenshtein";
import { findLanguageByPath, getCodeOutline, type SourceFile } from "../citations/outlines.ts";
import { ignoreOversizedFile, type TreeChange } from "./code_version.ts";
import { computeSimilarity, countTerms, Definition, listDefinitions, listUnpairedDefinitions } from "./definitions.ts";
import type { ChangedFile } from "./repository_reader.ts";

/** The number of a commit's files that a search for moved code reads at once. */
const READ_BATCH_SIZE = 200;
const MAX_PARSED_FILES = 8;
/** A file is parsed only if the lines that it lost have this share of the definition's words. */
const MIN_REMOVED_WORD_SHARE = 0.4;
/** A removed definition is the origin if its similarity, with the following adjustments, is at least this. */
const MIN_SCORE = 0.57;
const SAME_PARAMETERS_BONUS = 0.05;
/** For the same name in an unrelated file, where it may be a coincidence or a method of a shared interface. */
const SAME_NAME_BONUS = 0.05;
/** For the same name in the same file, class or renamed file. */
const SAME_CONTAINER_BONUS = 0.4;
/** Short definitions resemble each other by chance, so below this token count a match must be closer. */
const SHORT_TOKEN_COUNT = 40;
const MAX_SHORT_PENALTY = 0.4;
/** A definition that keeps its name and is less similar than this may have been replaced by a renamed one. */
const MAX_REPLACED_SIMILARITY = 0.45;
const MIN_REPLACING_SIMILARITY = 0.65;

export interface LocatedDefinition {
  file: SourceFile;
  definition: Definition;
}

/**
 * Finds the definition that `change` removed and that became `target`, under another name or in another file. Code
 * that still exists is never the origin, so a copy or an extracted function counts as new.
 * @param previousFile The earlier version of `file`, if it existed.
 */
export async function findMovedDefinition(
  { file, definition: target }: LocatedDefinition,
  previousFile: SourceFile | undefined,
  change: TreeChange,
): Promise<LocatedDefinition | undefined> {
  const otherFiles = await listFilesThatLostCode(target, file.path, change);
  if (!otherFiles.length && !(previousFile && getRemovedText(previousFile, file).trim())) return undefined;
  const { added, removed } = await diffDefinitions(previousFile, file);
  const candidates = removed.map((definition) => ({ file: previousFile!, definition, isRelatedFile: true }));
  for (const [before, after] of otherFiles) {
    const { removed } = await diffDefinitions(before, after).catch(ignoreOversizedFile) ?? { removed: [] };
    const isRelatedFile = !previousFile && !after && removed.some(({ name }) => name === target.name) &&
      await isRenamedFile(before, file);
    candidates.push(...removed.map((definition) => ({ file: before, definition, isRelatedFile })));
  }
  const getPathBonus = ({ path }: SourceFile) => 0.02 * computePathSimilarity(path, file.path);
  return candidates
    .map((candidate) => ({ ...candidate, score: scoreOrigin(target, candidate.definition, candidate.isRelatedFile) }))
    .filter(({ score }) => score >= MIN_SCORE)
    .sort((a, b) => b.score + getPathBonus(b.file) - a.score - getPathBonus(a.file))
    .find(({ definition, score, isRelatedFile }) =>
      // A removed definition is the origin only of the added one that resembles it most, or that has its name.
      !added.some((other) =>
        !areNested(other, target) && (definition.symbol !== target.symbol || other.symbol === target.symbol) &&
        scoreOrigin(other, definition, isRelatedFile) > score
      )
    );
}

/**
 * Finds the removed definition that was renamed to `current`, when `previous` had that name until then but has other
 * code. A function that `previous` called is not one: it was inlined.
 */
export async function findReplacingDefinition(
  current: LocatedDefinition,
  previous: LocatedDefinition,
): Promise<Definition | undefined> {
  const target = current.definition;
  if (target === previous.definition || target.sourceTokens.length < SHORT_TOKEN_COUNT) return undefined;
  if (computeSimilarity(target, previous.definition) > MAX_REPLACED_SIMILARITY) return undefined;
  const { added, removed } = await diffDefinitions(previous.file, current.file);
  return removed
    .filter((definition) => !previous.definition.terms.words.has(definition.name) && !areNested(definition, target))
    .map((definition) => ({ definition, score: computeSimilarity(target, definition) }))
    .sort((a, b) => b.score - a.score)
    .find(({ definition, score }) =>
      score >= MIN_REPLACING_SIMILARITY && !added.some((other) => computeSimilarity(other, definition) > score)
    )?.definition;
}

/** Lists the other changed files in the language of `path`: the deleted ones first, and then by similarity of name. */
export async function rankChangedFiles(change: TreeChange, path: string): Promise<ChangedFile[]> {
  return (await change.listChangedFiles())
    .filter((file) => file.path !== path && getFileType(file.path) === getFileType(path))
    .map((file) => ({ file, rank: computePathSimilarity(file.path, path) + (file.newBlobId ? 0 : 1) }))
    .sort((a, b) => b.rank - a.rank).map(({ file }) => file);
}

function scoreOrigin(current: Definition, previous: Definition, isRelatedFile: boolean): number {
  const score = computeSimilarity(current, previous) +
    (current.parameters === previous.parameters ? SAME_PARAMETERS_BONUS : 0);
  const hasSameName = current.name === previous.name;
  const isSameMember = current.symbol === previous.symbol && current.symbol !== current.name;
  if (hasSameName && (isRelatedFile || isSameMember)) return score + SAME_CONTAINER_BONUS;
  const tokenCount = Math.min(current.sourceTokens.length, previous.sourceTokens.length);
  const shortPenalty = MAX_SHORT_PENALTY * Math.max(0, 1 - tokenCount / SHORT_TOKEN_COUNT);
  return score - shortPenalty + (hasSameName ? SAME_NAME_BONUS : 0);
}

/** Whether the deleted file `before` has most of the code of the added file `after`. */
async function isRenamedFile(before: SourceFile, after: SourceFile): Promise<boolean> {
  const toDefinition = async (file: SourceFile) => new Definition("", (await getCodeOutline(file)).tokens);
  return computeSimilarity(await toDefinition(before), await toDefinition(after)) >= MIN_SCORE;
}

const wordsByDefinition = new WeakMap<Definition, Set<string>>();

/** Returns the share of the words of `target` that are in the lines that a file lost. */
function measureRemovedCode(target: Definition, before: SourceFile, after: SourceFile | undefined) {
  const targetWords = wordsByDefinition.getOrInsertComputed(
    target,
    () => new Set(listWords(target.sourceTokens.map(({ text }) => text).join(" "))),
  );
  const removedWords = new Set(listWords(getRemovedText(before, after)));
  return {
    share: targetWords.intersection(removedWords).size / targetWords.size,
    hasName: removedWords.has(target.name),
  };
}

function areNested(a: Definition, b: Definition): boolean {
  return a.symbol.startsWith(`${b.symbol}.`) || b.symbol.startsWith(`${a.symbol}.`);
}

async function diffDefinitions(before: SourceFile | undefined, after: SourceFile | undefined) {
  const readDefinitions = async (file?: SourceFile) => file ? listDefinitions(await getCodeOutline(file)) : [];
  return listUnpairedDefinitions(await readDefinitions(after), await readDefinitions(before));
}

/** Lists the versions of the files whose removed lines most resemble `target`. Needs no parser. */
async function listFilesThatLostCode(
  target: Definition,
  targetPath: string,
  change: TreeChange,
): Promise<[before: SourceFile, after?: SourceFile][]> {
  const rankedFiles = await rankChangedFiles(change, targetPath);
  const measureFile = async (file: ChangedFile) => {
    const versions = await change.readVersions(file).catch(ignoreOversizedFile);
    if (!versions) return [];
    const { share, hasName } = measureRemovedCode(target, ...versions);
    if (share < MIN_REMOVED_WORD_SHARE) return [];
    return [{ versions, score: share + (hasName ? 0.2 : 0), hasWholeTarget: hasName && share > 0.9 }];
  };
  // A file that moved to another directory needs no search of the others, of which there may be thousands.
  const [first] = rankedFiles;
  const isMovedFile = first && !first.newBlobId && basename(first.path) === basename(targetPath);
  let files: Awaited<ReturnType<typeof measureFile>> = [];
  for (let batchSize = isMovedFile ? 1 : READ_BATCH_SIZE; rankedFiles.length; batchSize = READ_BATCH_SIZE) {
    const batch = await Promise.all(rankedFiles.splice(0, batchSize).map(measureFile));
    files = files.concat(...batch).sort((a, b) => b.score - a.score).slice(0, MAX_PARSED_FILES);
    if (files.some(({ hasWholeTarget }) => hasWholeTarget)) break;
  }
  return files.filter(({ score }) => score >= files[0].score - 0.25).map(({ versions }) => versions);
}

/** Returns the lines of `before` that `after` lacks, wherever they are and however they are indented. */
function getRemovedText(before: SourceFile, after?: SourceFile): string {
  if (!after) return before.text;
  const remainingCounts = countTerms(after.text.split("\n").map((line) => line.trim()));
  return before.text.split("\n").map((line) => line.trim()).filter((line) => {
    const count = remainingCounts.get(line) ?? 0;
    remainingCounts.set(line, count - 1);
    return count <= 0;
  }).join("\n");
}

function listWords(text: string): string[] {
  return text.match(/[\w$\u0080-\uffff]+/g) ?? [];
}

/** Returns a value from 0 to 1, which depends mostly on the base names. */
function computePathSimilarity(a: string, b: string): number {
  const compareTexts = (x: string, y: string) => 1 - distance(x, y) / Math.max(x.length, y.length);
  return 0.8 * compareTexts(basename(a), basename(b)) + 0.2 * compareTexts(a, b);
}

/** JavaScript and TypeScript are one type, since they share their normalization rules. */
function getFileType(path: string): unknown {
  return findLanguageByPath(path)?.rules ?? extname(path);
}
