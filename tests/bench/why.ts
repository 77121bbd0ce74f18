// Scores `why` on the method histories that CodeTracker's authors labelled, and times it against `git log -L`.
//
//   deno run -A tests/bench/why.ts ORACLE_DIRECTORY REPOSITORIES_DIRECTORY [NAME_PATTERN]
//
// ORACLE_DIRECTORY has one JSON file for each method. REPOSITORIES_DIRECTORY has a clone, which may be bare, for each
// `repositoryName`; a method whose clone is absent is skipped. The clones are only read. Run `deno task build` first.
import { join, resolve } from "node:path";
import { Checkout } from "../../src/citations/checkout.ts";
import { tryStat } from "../../src/core/mod.ts";
import { runGit } from "../../src/git/mod.ts";
import type { WhyResponse } from "../../src/operations/mod.ts";
import { runWiki } from "../support/processes.ts";
import { openTestWiki } from "../support/wiki.ts";

/** A commit that has only these changes counts neither as a hit nor as an error. */
const NEUTRAL_CHANGE_TYPES = new Set(["documentation change", "container change", "moved"]);

const TIMESTAMP_DELAY_MS = 2100;

interface OracleMethod {
  repositoryName: string;
  startCommitId: string;
  filePath: string;
  functionStartLine: number;
  expectedChanges: { commitId: string; changeType: string }[];
}

async function measureMs(action: () => Promise<unknown>): Promise<number> {
  const startTime = performance.now();
  await action();
  return performance.now() - startTime;
}

/** Checks out only the method's file, in a clone that borrows the objects of `repository`. */
async function checkOutMethod(repository: string, cwd: string, { startCommitId, filePath }: OracleMethod) {
  await runGit(["clone", "--shared", "--no-checkout", "--single-branch", "--no-tags", repository, cwd], {
    transport: true,
  });
  await runGit(["update-ref", "--no-deref", "HEAD", startCommitId], { cwd });
  await runGit(["checkout", startCommitId, "--", filePath], { cwd });
}

async function scoreMethod(name: string, method: OracleMethod, cwd: string) {
  checkout = new Checkout(cwd);
  const anchor = `${method.filePath}:${method.functionStartLine}`;
  const url = `/api/v1/why?${new URLSearchParams({ anchor, limit: "1000", max_chars: "10000000" })}`;
  const requestWhy = async (): Promise<WhyResponse> => (await wiki.fetch(url)).json();
  const startTime = performance.now();
  const { commits, lines, commits_incomplete: incompleteReason } = await requestWhy();
  const firstMs = performance.now() - startTime;
  const repeatMs = await measureMs(requestWhy);
  const commandMs = await measureMs(async () => {
    const env = { XDG_CACHE_HOME: `${cwd}.cache` };
    const { code, stderr } = await runWiki(["why", anchor, "-limit", "1000"], { cwd, env });
    if (code) throw new Error(`wiki why ${anchor} exited with ${code}: ${stderr}`);
  });
  const gitMs = await measureMs(() =>
    runGit(["log", `-L${lines![0]}:${method.filePath}`], { cwd, timeoutMs: 300_000 })
  );

  const labelled = new Set(method.expectedChanges.map(({ commitId }) => commitId));
  const expected = new Set(
    method.expectedChanges.filter(({ changeType }) => !NEUTRAL_CHANGE_TYPES.has(changeType)).map(({ commitId }) =>
      commitId
    ),
  );
  const found = new Set(commits.map(({ sha }) => sha));
  const unexpected = commits.filter(({ sha }) => !labelled.has(sha));
  const missed = [...expected.difference(found)];
  if (unexpected.length || missed.length || incompleteReason) {
    console.log(name, incompleteReason ?? "");
    if (unexpected.length) {
      console.log("  unexpected", ...unexpected.map(({ sha, change }) => `${sha.slice(0, 8)}:${change}`));
    }
    if (missed.length) console.log("  missed", ...missed.map((sha) => sha.slice(0, 8)));
  }
  const counts = {
    hitCount: expected.size - missed.length,
    unexpectedCount: unexpected.length,
    missedCount: missed.length,
  };
  return { project: method.repositoryName, ...counts, firstMs, repeatMs, commandMs, gitMs };
}

type MethodScore = Awaited<ReturnType<typeof scoreMethod>>;

function summarizeScores(scores: MethodScore[]) {
  const sumValues = (getValue: (score: MethodScore) => number) =>
    scores.reduce((sum, score) => sum + getValue(score), 0);
  const getQuantile = (quantile: number, getValue: (score: MethodScore) => number) =>
    Number(scores.map(getValue).sort((a, b) => a - b)[Math.round(quantile * (scores.length - 1))].toFixed(1));
  const hitCount = sumValues((score) => score.hitCount);
  return {
    methods: scores.length,
    hits: hitCount,
    precision: Number((hitCount / (hitCount + sumValues((score) => score.unexpectedCount))).toFixed(3)),
    recall: Number((hitCount / (hitCount + sumValues((score) => score.missedCount))).toFixed(3)),
    "first ms": getQuantile(0.5, (score) => score.firstMs),
    "git ms": getQuantile(0.5, (score) => score.gitMs),
    "first/git": getQuantile(0.5, (score) => score.firstMs / score.gitMs),
    "max": getQuantile(1, (score) => score.firstMs / score.gitMs),
    "command/git": getQuantile(0.5, (score) => score.commandMs / score.gitMs),
    "git/repeat": getQuantile(0.5, (score) => score.gitMs / score.repeatMs),
  };
}

const [oracleDirectory, repositoriesDirectory, namePattern = ""] = Deno.args;
if (!repositoriesDirectory) throw new Error("usage: why.ts ORACLE_DIRECTORY REPOSITORIES_DIRECTORY [NAME_PATTERN]");
let checkout: Checkout | undefined;
await using wiki = await openTestWiki({ policy: { openCheckout: () => Promise.resolve(checkout) } });
const scratchDirectory = Deno.makeTempDirSync();
const scores: MethodScore[] = [];
try {
  const checkedOut: [name: string, method: OracleMethod, cwd: string][] = [];
  for (const name of Array.from(Deno.readDirSync(oracleDirectory), ({ name }) => name).sort()) {
    if (!name.endsWith(".json") || !new RegExp(namePattern).test(name)) continue;
    const method: OracleMethod = JSON.parse(Deno.readTextFileSync(join(oracleDirectory, name)));
    const repository = resolve(repositoriesDirectory, method.repositoryName);
    if (!tryStat(repository)) continue;
    const cwd = join(scratchDirectory, name);
    await checkOutMethod(repository, cwd, method);
    checkedOut.push([name, method, cwd]);
  }
  // A `Checkout` caches no file, and no git index, that was written in the last two seconds.
  await new Promise((resolve) => setTimeout(resolve, TIMESTAMP_DELAY_MS));
  for (const entry of checkedOut) scores.push(await scoreMethod(...entry));
} finally {
  Deno.removeSync(scratchDirectory, { recursive: true });
}
if (!scores.length) throw new Error(`${repositoriesDirectory} has no clone for any selected method`);
const groups = [...Map.groupBy(scores, ({ project }) => project), ["all", scores] as const];
console.table(Object.fromEntries(groups.map(([project, group]) => [project, summarizeScores(group)])));
