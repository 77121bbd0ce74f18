import { lstatSync, readFileSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import ignore, { type Ignore } from "ignore";
import { listAncestorPaths, quoteValue, tryStat, WikiError } from "../../core/mod.ts";
import { readIgnoreSettings } from "../../git/mod.ts";

/** Matches git's usual `core.ignoreCase` on each platform. */
const MATCH_OPTIONS = { ignorecase: ["darwin", "windows"].includes(Deno.build.os), allowRelativePaths: true };

/** The patterns of one `.gitignore`, `info/exclude` or global ignore file. */
interface PatternList {
  /** The absolute directory that the patterns are relative to. */
  directory: string;
  patterns: string[];
  matcher: Ignore;
}

/** The gitignore(5) rules that apply to the entries of one directory. */
export class IgnoreRules {
  /**
   * @param lists In ascending order of precedence.
   * @param trackedPaths The absolute paths of the tracked files and of their ancestors, which are never ignored.
   * @param isExcluded Whether a pattern excludes `directory` or an ancestor, so that only its tracked entries remain.
   */
  private constructor(
    readonly directory: string,
    private readonly lists: PatternList[],
    private readonly trackedPaths: ReadonlySet<string>,
    private readonly isExcluded = false,
  ) {}

  /**
   * Loads the rules for the absolute path `root`, including those above it in its repository. `root` is an explicit
   * argument, so patterns that exclude `root` itself or an ancestor of it are discarded.
   */
  static async load(root: string): Promise<IgnoreRules> {
    const ancestors = [root];
    while (!isRepositoryRoot(ancestors[0]) && dirname(ancestors[0]) !== ancestors[0]) {
      ancestors.unshift(dirname(ancestors[0]));
    }
    const [workTree] = ancestors;
    if (!isRepositoryRoot(workTree)) return new IgnoreRules(root, readGitignore(root), new Set());

    const gitDirectory = findGitDirectory(workTree);
    const commonDirectory = resolve(gitDirectory, readText(join(gitDirectory, "commondir")).trim());
    const { excludesFile, trackedFiles } = await readIgnoreSettings(root, gitDirectory);
    const excludeFiles = [
      ...excludesFile ? [resolve(workTree, excludesFile)] : [],
      join(commonDirectory, "info/exclude"),
    ];
    const lists = [
      ...excludeFiles.flatMap((path) => readPatternFile(workTree, path)),
      ...ancestors.flatMap(readGitignore),
    ].map((list) => list.directory === root ? list : dropPatternsExcluding(root, list));
    const trackedPaths = new Set(trackedFiles.flatMap(listAncestorPaths)).values().map((name) => join(root, name));
    return new IgnoreRules(root, lists, new Set(trackedPaths));
  }

  /** Whether the entry `entryName` of this directory is ignored. */
  isIgnored(entryName: string, isDirectory: boolean): boolean {
    return !this.trackedPaths.has(join(this.directory, entryName)) &&
      this.#isMatchedByExclusion(entryName, isDirectory);
  }

  /** Loads the rules for the subdirectory `entryName`, which must not be ignored. */
  async enterDirectory(entryName: string): Promise<IgnoreRules> {
    const subdirectory = join(this.directory, entryName);
    if (isRepositoryRoot(subdirectory)) return await IgnoreRules.load(subdirectory);
    if (this.#isMatchedByExclusion(entryName, true)) return new IgnoreRules(subdirectory, [], this.trackedPaths, true);
    const inherited = this.lists.map((list) => {
      const path = getRelativePath(list.directory, subdirectory);
      if (!list.matcher.ignores(`${path}/`)) return list;
      // A higher-precedence list re-included the directory, so a negated pattern stops this list from excluding its
      // contents.
      return compilePatterns(list.directory, [...list.patterns, `!/${path.replace(/[\\*?[\]]/g, "\\$&")}/`]);
    });
    return new IgnoreRules(subdirectory, [...inherited, ...readGitignore(subdirectory)], this.trackedPaths);
  }

  #isMatchedByExclusion(entryName: string, isDirectory: boolean): boolean {
    for (const { directory, matcher } of this.lists.toReversed()) {
      const path = getRelativePath(directory, join(this.directory, entryName));
      const { ignored, unignored } = matcher.test(isDirectory ? `${path}/` : path);
      if (ignored || unignored) return ignored;
    }
    return this.isExcluded;
  }
}

function dropPatternsExcluding(subdirectory: string, { directory, patterns }: PatternList): PatternList {
  const path = `${getRelativePath(directory, subdirectory)}/`;
  return compilePatterns(directory, patterns.filter((pattern) => !ignore(MATCH_OPTIONS).add(pattern).ignores(path)));
}

function getRelativePath(directory: string, path: string): string {
  return relative(directory, path).replaceAll(sep, "/");
}

function isRepositoryRoot(directory: string): boolean {
  return tryStat(join(directory, ".git")) !== undefined;
}

function compilePatterns(directory: string, patterns: string[]): PatternList {
  return { directory, patterns, matcher: ignore(MATCH_OPTIONS).add(patterns) };
}

function readGitignore(directory: string): PatternList[] {
  const path = join(directory, ".gitignore");
  // Git does not follow a .gitignore that is a symbolic link.
  return tryStat(path) && lstatSync(path).isFile() ? readPatternFile(directory, path) : [];
}

/** Reads the patterns in the file `path`, which are relative to `directory`. */
function readPatternFile(directory: string, path: string): PatternList[] {
  const text = readText(path);
  return text ? [compilePatterns(directory, text.split(/\r?\n/))] : [];
}

/** In a linked worktree or a submodule, `.git` is a file that names the git directory. See gitrepository-layout(5). */
function findGitDirectory(repositoryRoot: string): string {
  const dotGit = join(repositoryRoot, ".git");
  return resolve(repositoryRoot, /^gitdir: (.+)/.exec(readText(dotGit))?.[1] ?? dotGit);
}

/**
 * Returns "" if `path` is not a file. Throws if it is unreadable, since the excluded files would otherwise be imported.
 */
function readText(path: string): string {
  if (!tryStat(path)?.isFile) return "";
  let text: string;
  try {
    text = new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    throw new WikiError(
      "bad_request",
      `cannot read ignore rules from ${quoteValue(path)}: ${(error as Error).message}`,
    );
  }
  if (!text.includes("\0")) return text;
  throw new WikiError(
    "bad_request",
    `cannot read ignore rules from ${quoteValue(path)}: it has NUL bytes; save it as UTF-8`,
  );
}
