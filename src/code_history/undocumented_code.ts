import { type Checkout, type Citation, type CitedLineRange, scoreOverlap } from "../citations/mod.ts";
import { findLanguageByPath } from "../citations/outlines.ts";
import { WikiError } from "../core/mod.ts";
import { runGit } from "../git/mod.ts";
import { type LoggedCommit, readCommitLog, scoreReason } from "./commit_log.ts";

const MAX_LOGGED_COMMITS = 3000;
/** Each of these files costs a `git blame` and a parse. */
const MAX_EXAMINED_FILES = 40;
const MAX_SYMBOLS_PER_FILE = 2;
const MIN_REASON_SCORE = 1;
/** The message of a larger commit is unlikely to be about any one symbol. */
const MAX_FILES_PER_COMMIT = 20;
const TEST_OR_VENDORED_PATH =
  /(^|\/)(tests?|__tests__|specs?|testdata|fixtures|examples?|vendor|third_party|node_modules)\/|(^|\/)test_[^/]*$|([._](test|spec)|[a-z]Tests?)\.\w+$/;

/** A symbol whose lines come from commits that give reasons. */
export interface UndocumentedCode {
  citation: Citation;
  /** The best explanation first. */
  commits: LoggedCommit[];
  score: number;
}

type WeightedCommit = { commit: LoggedCommit; weight: number };

/**
 * Lists the symbols with the most reasoned history that no page cites, best first. Tests are left out.
 * @param directory Limits the result to the files below it. The checkout root is "".
 * @param listCitations Returns the citations of the files `paths`.
 * @throws {WikiError} `storage` if git fails or `signal` aborts.
 */
export async function findUndocumentedCode(
  checkout: Checkout,
  directory: string,
  listCitations: (paths: string[]) => Promise<Citation[]>,
  signal?: AbortSignal,
): Promise<UndocumentedCode[]> {
  const commitsByPath = new Map<string, WeightedCommit[]>();
  const weightedCommitsBySha = new Map<string, WeightedCommit>();
  const log = await readCommitLog(checkout.root, { maxCount: MAX_LOGGED_COMMITS, signal });
  for (const commit of log.commits) {
    const score = scoreReason(commit);
    const paths = commit.files.filter((path) => findLanguageByPath(path) && !TEST_OR_VENDORED_PATH.test(path));
    const hasReason = score >= MIN_REASON_SCORE && paths.length > 0 && paths.length <= MAX_FILES_PER_COMMIT;
    const weighted = { commit, weight: score / paths.length };
    if (hasReason) weightedCommitsBySha.set(commit.sha, weighted);
    for (const path of paths.filter((path) => !directory || `${path}/`.startsWith(`${directory}/`))) {
      // A file with no such commit ranks last, and is still examined: its lines may come from another path.
      const commits = commitsByPath.getOrInsert(path, []);
      if (hasReason) commits.push(weighted);
    }
  }
  if (!weightedCommitsBySha.size) return [];
  const rankedFiles = [...commitsByPath].sort((a, b) => sumWeights(b[1]) - sumWeights(a[1]));
  const citationsByPath = Map.groupBy(await listCitations(rankedFiles.map(([path]) => path)), ({ path }) => path);
  const candidates: UndocumentedCode[] = [];
  let examinedCount = 0;
  for (const [path] of rankedFiles) {
    const citations = citationsByPath.get(path) ?? [];
    if (citations.some(({ symbol, lines }) => !symbol && !lines)) continue;
    const symbols = await checkout.readSymbolRanges(path);
    if (!symbols.size) continue;
    const shasBySymbol = groupCommitsBySymbol(await readBlame(checkout.root, path, signal), symbols);
    const fileCandidates = [...shasBySymbol].flatMap(([symbol, shas]) => {
      const citation = { path, symbol };
      const explaining = [...shas].flatMap((sha) => weightedCommitsBySha.get(sha) ?? []).sort((a, b) =>
        b.weight - a.weight
      );
      if (!explaining.length || citations.some((cited) => scoreOverlap(citation, cited, symbols) > Number.EPSILON)) {
        return [];
      }
      return { citation, commits: explaining.map(({ commit }) => commit), score: sumWeights(explaining) };
    });
    candidates.push(...fileCandidates.sort((a, b) => b.score - a.score).slice(0, MAX_SYMBOLS_PER_FILE));
    if (++examinedCount === MAX_EXAMINED_FILES) break;
  }
  return candidates.sort((a, b) => b.score - a.score);
}

function sumWeights(commits: WeightedCommit[]): number {
  return commits.reduce((sum, { weight }) => sum + weight, 0);
}

/** Returns the commit that last changed each line of the working tree's file, indexed by line number. */
async function readBlame(root: string, path: string, signal?: AbortSignal): Promise<string[]> {
  // `--no-ignore-revs-file` clears `blame.ignoreRevsFile`, whose file may be absent from this repository.
  const options = ["--incremental", "-w", "-C", "--no-textconv", "--no-ignore-revs-file"];
  const { exitCode, stdout, message } = await runGit(["blame", ...options, "--", path], {
    cwd: root,
    signal,
    acceptedExitCodes: [0, 128],
  });
  // A file that was deleted and has been created again is untracked.
  if (exitCode && !message.includes("no such path")) throw new WikiError("storage", `git blame failed: ${message}`);
  const shas: string[] = [];
  for (
    const [, sha, line, count] of new TextDecoder().decode(stdout).matchAll(/^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$/gm)
  ) {
    for (let offset = 0; offset < Number(count); offset++) shas[Number(line) + offset] = sha;
  }
  return shas;
}

/** Credits each line's commit to the symbol that contains the line and has no members. */
function groupCommitsBySymbol(
  shas: string[],
  symbols: ReadonlyMap<string, CitedLineRange[]>,
): Map<string, Set<string>> {
  const parents = new Set(symbols.keys().map((symbol) => symbol.slice(0, Math.max(0, symbol.lastIndexOf(".")))));
  return new Map(
    symbols.entries().filter(([symbol]) => !parents.has(symbol)).map((
      [symbol, ranges],
    ) => [symbol, new Set(ranges.flatMap(([first, last]) => shas.slice(first, last + 1)))]),
  );
}
