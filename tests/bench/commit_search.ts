// Times the commit index: deno run -A tests/bench/commit_search.ts [REPOSITORY]
// Without REPOSITORY it generates 50,000 commits whose words follow Zipf's law, with no stop words to skip.
// Each query runs in a new process.
import { globSync } from "node:fs";
import { join } from "node:path";
import { CommitIndex, searchCorpora } from "../../src/recall/mod.ts";
import { createRecallProject, importCommits } from "../recall/fixture.ts";

const COMMIT_COUNT = 50_000;
const VOCABULARY_SIZE = 30_000;
const RUN_COUNT = 9;

let seed = 1;
const getRandom = () => (seed = seed * 48271 % 2147483647) / 2147483647;
const generateText = (wordCount) =>
  Array.from({ length: wordCount }, () => `w${Math.floor(VOCABULARY_SIZE ** getRandom()).toString(36)}`).join(" ");

async function measureQuery(scope, query) {
  const [startTime, startCpu] = [performance.now(), process.cpuUsage()];
  const { hits } = await searchCorpora(scope, { corpora: ["commits"], query, isProse: true, limit: 10, budgetMs: 0 });
  const { user, system } = process.cpuUsage(startCpu);
  return { wallMs: performance.now() - startTime, cpuMs: (user + system) / 1000, hitCount: hits.length };
}

function printQueryTimes(label, scope, createQuery) {
  const runs = Array.from({ length: RUN_COUNT }, () => {
    const args = ["run", "-A", "--quiet", import.meta.filename, "--query", JSON.stringify([scope, createQuery()])];
    return JSON.parse(new TextDecoder().decode(new Deno.Command(Deno.execPath(), { args }).outputSync().stdout));
  });
  const getMedian = (field) => Math.round(runs.map((run) => run[field]).sort((a, b) => a - b)[RUN_COUNT >> 1]);
  console.log(`${label}: ${getMedian("wallMs")} ms, ${getMedian("cpuMs")} ms of CPU, ${getMedian("hitCount")} hits`);
}

async function runBenchmark(repository) {
  using project = createRecallProject();
  const scope = { ...project.scope, root: repository ?? project.root };
  if (!repository) {
    const createMessage = () => `${generateText(7)}\n\n${generateText(Math.floor(getRandom() * 80))}`;
    await importCommits(project.root, Array.from({ length: COMMIT_COUNT }, createMessage));
  }
  const [startTime, startCpu] = [performance.now(), process.cpuUsage()];
  {
    using index = await CommitIndex.open(scope);
    await index.update();
  }
  const { user, system } = process.cpuUsage(startCpu);
  const { size } = Deno.statSync(globSync(join(scope.userDirectories.cache, "**/*.db"))[0]);
  console.log(
    `First index: ${Math.round(performance.now() - startTime)} ms, ${Math.round((user + system) / 1000)} ms of CPU, ` +
      `${(size / 1e6).toFixed(1)} MB`,
  );
  // A real repository's prompts are made of its own commit messages.
  const words = repository && project.git("-C", repository, "log", "-1000", "--format=%B").split(/\s+/);
  const createQuery = (wordCount) => () =>
    words
      ? words.slice(Math.floor(getRandom() * words.length / 2)).slice(0, wordCount).join(" ")
      : generateText(wordCount);
  printQueryTimes("Three words", scope, createQuery(3));
  printQueryTimes("A prompt of 150 words", scope, createQuery(150));
  if (repository) return;
  printQueryTimes("The same after a new commit", scope, () => {
    project.commitMessage(generateText(40));
    return generateText(150);
  });
}

if (Deno.args[0] === "--query") console.log(JSON.stringify(await measureQuery(...JSON.parse(Deno.args[1]))));
else await runBenchmark(Deno.args[0]);
