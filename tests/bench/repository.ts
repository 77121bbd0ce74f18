// Compares repository mode with server mode, and times the first answer in a new clone and worktree. Runs are interleaved.
// Usage: deno run -A tests/bench/repository.ts [DIRECTORY]
// With DIRECTORY, the pages are its Markdown files. Otherwise they are generated, with 2 KB each.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { connectStdio, runWiki } from "../support/processes.ts";
import { createGitRepository, execGit } from "../sync/git_fixtures.ts";

const [corpusDirectory] = Deno.args;
const texts = corpusDirectory
  ? readdirSync(corpusDirectory, { recursive: true }).filter((name) => name.endsWith(".md")).sort().slice(0, 2000)
    .map((name) => readFileSync(join(corpusDirectory, name), "utf8"))
  : Array.from(
    { length: 2000 },
    (_, index) =>
      `# Decision ${index}\n\n${
        Array.from({ length: 40 }, (_, line) => `Queue ${index + line} stays short because of [[p${line}]].\n`).join("")
      }`,
  );
const getPagePath = (index) => `s${index % 50}/p${index}`;
const createRepository = (pageCount) =>
  createGitRepository(Object.fromEntries([
    ["src/m1.ts", "export const a = 1;\n"],
    ...Array.from({ length: pageCount }, (_, index) => [`.wiki/${getPagePath(index)}.md`, texts[index % texts.length]]),
  ]));

/** Runs each of `actions` `runCount` times in turn, and returns their median durations in milliseconds. */
async function timeInterleaved(runCount, actions) {
  const durations = actions.map(() => []);
  for (let run = 0; run < runCount; run++) {
    for (const [index, action] of actions.entries()) {
      const start = performance.now();
      await action(run);
      durations[index].push(performance.now() - start);
    }
  }
  return durations.map((values) => values.sort((a, b) => a - b)[runCount >> 1]);
}

function createCommandRunner({ path }) {
  return async (cwd, ...args) => {
    const { code, stderr } = await runWiki(args, { cwd, env: { XDG_DATA_HOME: path } });
    assert.equal(code, 0, stderr);
  };
}

function printComparison(label, [serverMs, repositoryMs]) {
  const ratio = (repositoryMs / serverMs).toFixed(2);
  console.log(
    `${label}: server mode ${serverMs.toFixed(1)} ms, repository mode ${repositoryMs.toFixed(1)} ms, ratio ${ratio}`,
  );
}

{
  using repository = createRepository(2000);
  const { clone, path } = repository;
  const runCommand = createCommandRunner(repository);
  const modes = [["-data", join(path, "server")], []];
  await runCommand(clone, "import", ".wiki", ...modes[0]);
  await runCommand(clone, "get", getPagePath(0));
  printComparison(
    "wiki get, 2,000 pages",
    await timeInterleaved(9, modes.map((flags) => (run) => runCommand(clone, "get", getPagePath(run), ...flags))),
  );
  await using cleanup = new AsyncDisposableStack();
  const agents = await Array.fromAsync(
    modes,
    async (flags) => cleanup.use(await connectStdio(["-repo", clone, ...flags], { XDG_DATA_HOME: path })),
  );
  const readPage = (agent, run) => agent.call("wiki_get_page", { path: getPagePath(run) });
  printComparison("wiki_get_page", await timeInterleaved(301, agents.map((agent) => (run) => readPage(agent, run))));
  printComparison(
    "a write and a read",
    await timeInterleaved(
      15,
      agents.map((agent) => async (run) => {
        await agent.call("wiki_create_page", { path: `new/p${run}`, content: `Note ${run}` });
        await readPage(agent, run);
      }),
    ),
  );
}

{
  using repository = createRepository(500);
  const { clone, path } = repository;
  let worktreeCount = 0;
  for (const args of [["context", "src/m1.ts"], ["get", getPagePath(0)], ["search", "queue"]]) {
    const worktrees = [0, 1, 2].map(() => join(path, `worktree${worktreeCount++}`));
    for (const worktree of worktrees) execGit(clone, "worktree", "add", "--detach", worktree);
    // Each run has its own data directory, so the clone's first command finds no template.
    const runIn = (getCwd, args) => (run) =>
      createCommandRunner({ path: `${worktrees[run]}-data` })(getCwd(run), ...args);
    const [versionMs, cloneMs, worktreeMs, warmMs] = await timeInterleaved(worktrees.length, [
      runIn(() => clone, ["-version"]),
      runIn(() => clone, args),
      runIn((run) => worktrees[run], args),
      runIn((run) => worktrees[run], args),
    ]);
    const formatRatio = (firstMs) => `${firstMs.toFixed(0)} ms, ratio ${((firstMs - warmMs) / versionMs).toFixed(1)}`;
    console.log(
      `first wiki ${args[0]}, 500 pages: first clone ${formatRatio(cloneMs)}; later worktree ${
        formatRatio(worktreeMs)
      }; ` +
        `warm ${warmMs.toFixed(0)} ms; wiki -version ${versionMs.toFixed(0)} ms`,
    );
  }
}
