import { basename } from "node:path";
import pLimit from "p-limit";
import { WikiError } from "../core/mod.ts";
import { computeMentionHash, WORD_PATTERN } from "./mentions.ts";
import type { SourceFile } from "./source_file.ts";
import { computeTextHash } from "./text_hash.ts";
import type { ReadOptions, WorkTree } from "./work_tree.ts";

/** A code span that names a file, or a symbol that only that file defines. */
export interface ResolvedMention {
  name: string;
  path: string;
  /** The qualified name. Absent if the span names the file. */
  symbol?: string;
}

/** The symbols of further files are not looked up, since each file is read and may be parsed. */
const MAX_SYMBOL_FILES = 50;
/** A name that more files than this may define is not unique enough to parse them all. */
const MAX_DEFINING_FILES = 20;
const MAX_CONCURRENT_SEARCHES = 4;

/**
 * Finds the code spans that name one of the files `paths` or a symbol in it. A name that matches several files or
 * symbols of the checkout names none. Parses only files in which a mentioned name may be defined.
 *
 * @param listNames Returns the mentioned names that have one of `wordHashes`. It receives hashes, so that the words of
 * the source files are not sent to a remote store.
 * @param options With `includesIgnored`, `listNames` also receives the hashes of ignored files, and git starts only if a
 * file may define one of the names. The result is the same.
 * @throws {WikiError} `storage` if git fails.
 */
export async function resolveMentions(
  tree: WorkTree,
  paths: string[],
  listNames: (wordHashes: number[]) => Promise<string[]>,
  options?: ReadOptions,
): Promise<ResolvedMention[]> {
  const symbolPaths = paths.filter((path) => tree.statPath(path)?.isFile).slice(0, MAX_SYMBOL_FILES);
  const sources = await readFiles(tree, symbolPaths, options);
  const words = new Set(sources.flatMap(({ text }) => text.includes("\0") ? [] : text.match(WORD_PATTERN) ?? []));
  const names = await listNames([...paths.map(computeMentionHash), ...words.values().map(computeTextHash)]);
  const symbolNames = names.filter((name) =>
    name.split(".").every((part) => words.has(part)) && sources.some((source) => mayDefineName(source, name))
  );
  const symbolMentions = symbolNames.length ? await resolveSymbolNames(tree, symbolPaths, symbolNames) : [];
  return [...symbolMentions, ...await resolveFileNames(tree, paths, names)];
}

async function resolveFileNames(tree: WorkTree, paths: string[], names: string[]): Promise<ResolvedMention[]> {
  const pathsByBaseName = Map.groupBy(paths, (path) => basename(path).normalize());
  const mentions: ResolvedMention[] = [];
  for (const name of names) {
    const hasSuffix = (path: string) => `/${path}`.normalize().endsWith(`/${name}`);
    for (const path of pathsByBaseName.get(basename(name))?.filter(hasSuffix) ?? []) {
      if (tree.statPath(path)?.isDirectory) continue;
      const isUnique = path.normalize() === name ||
        !(await tree.listFiles()).some((file) => file !== path && file.endsWith(basename(path)) && hasSuffix(file));
      if (isUnique) mentions.push({ name, path });
    }
  }
  return mentions;
}

async function resolveSymbolNames(tree: WorkTree, paths: string[], names: string[]): Promise<ResolvedMention[]> {
  const sources = await readFiles(tree, paths);
  const mentions: ResolvedMention[] = [];
  for (const name of names) {
    const definitions = await listDefinitions(tree, sources, name);
    if (definitions.length === 1) mentions.push(definitions[0]);
  }
  const ambiguousFlags = await pLimit(MAX_CONCURRENT_SEARCHES).map(mentions, (mention) => isAmbiguous(tree, mention));
  return mentions.filter((_, index) => !ambiguousFlags[index]);
}

/** `isDefinedElsewhere` with a cache, since each call runs `git grep` over the whole checkout. */
async function isAmbiguous(tree: WorkTree, mention: ResolvedMention): Promise<boolean> {
  const { ambiguousNames } = tree.cache;
  const key = [tree.git.getIndexStamp(), mention.name, mention.path].join("\n");
  const cached = tree.git.isRepository ? ambiguousNames.get(key) : undefined;
  if (cached !== undefined) return cached;
  const result = await isDefinedElsewhere(tree, mention);
  ambiguousNames.set(key, result);
  return result;
}

async function isDefinedElsewhere(tree: WorkTree, { name, path }: ResolvedMention): Promise<boolean> {
  const { findLanguageByPath } = await import("./languages/registry.ts");
  const otherPaths = (await tree.git.findFilesContaining(name.split(".")))
    .filter((file) => file !== path && findLanguageByPath(file));
  const candidates = (await readFiles(tree, otherPaths)).filter((source) => mayDefineName(source, name));
  return candidates.length > MAX_DEFINING_FILES || (await listDefinitions(tree, candidates, name)).length > 0;
}

async function listDefinitions(tree: WorkTree, sources: SourceFile[], name: string): Promise<ResolvedMention[]> {
  const definitions: ResolvedMention[] = [];
  for (const source of sources.filter((source) => mayDefineName(source, name))) {
    const [{ findLanguageByPath }, { findSymbolsByName }, { getSymbolRanges }] = await Promise.all([
      import("./languages/registry.ts"),
      import("./code_outline.ts"),
      import("./symbol_ranges.ts"),
    ]);
    if (!findLanguageByPath(source.path)) continue;
    const symbols = await getSymbolRanges(source, tree.cache.symbolDirectory)
      .then((symbols) => findSymbolsByName({ symbols }, name)).catch(skipFile);
    definitions.push(...symbols.map((symbol) => ({ name, path: source.path, symbol })));
  }
  return definitions;
}

/** Matches the text before a name on a line that uses it: an import, a comment, an operand, an argument or a string. */
const USE_PREFIX = /^\s*(?:import|from|use|using|\/\/|\/?\*)\s|(?:[=(!<[+?|"'`]|\b(?:return|await|new|throw|if))\s*$/;

/** Whether `source` has an occurrence of the last word of `name` that is not certainly a use. Needs no parser. */
function mayDefineName({ text }: SourceFile, name: string): boolean {
  const word = name.slice(name.lastIndexOf(".") + 1);
  for (let index = text.indexOf(word); index >= 0; index = text.indexOf(word, index + word.length)) {
    const before = text.slice(Math.max(0, index - 200), index).split("\n").at(-1)!;
    const after = text.slice(index + word.length, index + word.length + 4);
    const isMemberAccess = /(?<!def self)\.$/.test(before) && !/^\s*=/.test(after);
    if (!/[\w$]$/.test(before) && !/^[\w$]/.test(after) && !isMemberAccess && !USE_PREFIX.test(before)) return true;
  }
  return false;
}

async function readFiles(tree: WorkTree, paths: string[], options?: ReadOptions): Promise<SourceFile[]> {
  if (!options?.includesIgnored) await tree.prefetchPaths(paths);
  const readFile = (path: string) => tree.readFile(path, options).then((source) => source ?? [], skipFile);
  return (await Array.fromAsync(paths, readFile)).flat();
}

/** Treats a file that exceeds a limit or is not checked out as one with no symbols. Rethrows a failure of git. */
function skipFile(error: unknown): never[] {
  if (!(error instanceof WikiError) || error.code === "storage") throw error;
  return [];
}
