import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { runWiki, startServer } from "../support/processes.ts";
import { getPaths } from "../support/wiki.ts";
import { createHistoryRepository, createRetryFunction, formatChanges } from "./history_repository.ts";

Deno.test("the why command", async (context) => {
  using repository = createHistoryRepository({
    "Add retry": { "src/a.ts": createRetryFunction() },
    "Retry more\n\nThree were too few.": { "src/a.ts": createRetryFunction({ attempts: 5 }) },
  });
  const env = { XDG_DATA_HOME: join(repository.outside, "data"), XDG_CACHE_HOME: join(repository.outside, "cache") };
  const runCommand = (args, options = {}) => runWiki(args, { cwd: repository.root, env, ...options });
  const expectedChanges = ["Retry more: modified", "Add retry: introduced"];

  await context.step(
    "prints the history in a subdirectory of a checkout that has no wiki, and creates none",
    async () => {
      const { stdout } = await runCommand(["why", "a.ts:2"], { cwd: join(repository.root, "src") });
      assert.match(
        stdout,
        /^# src\/a\.ts#retry \(lines 1-8\)\n[^]* test \(modified\)\n {4}Retry more\n\n {4}Three were too few\.\n/,
      );
      assert.deepEqual([repository.git("status", "--short"), existsSync(env.XDG_DATA_HOME)], ["", false]);
    },
  );

  await context.step("with -remote, takes the pages from the server and the history from the checkout", async () => {
    await using server = await startServer(["-data", join(repository.outside, "server")], { cwd: repository.outside });
    await runCommand(["put", "retry", "-remote", server.url], { stdin: "---\ncode: [src/a.ts#retry]\n---\nText.\n" });
    const result = (await runCommand(["why", "src/a.ts#retry", "-json", "-remote", server.url])).json();
    assert.deepEqual([getPaths(result.pages), formatChanges(result)], [["retry"], expectedChanges]);
  });

  await context.step("a later process reads the cached history, without the repository's objects", async () => {
    const commit = repository.git("rev-parse", "HEAD^");
    Deno.removeSync(join(repository.root, ".git/objects", commit.slice(0, 2), commit.slice(2)));
    assert.deepEqual(formatChanges((await runCommand(["why", "src/a.ts:2", "-json"])).json()), expectedChanges);
  });
});
