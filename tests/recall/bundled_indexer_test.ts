import assert from "node:assert/strict";
import { CommitIndex } from "../../src/recall/mod.ts";
import { runWiki } from "../support/processes.ts";
import { createRecallProject, importCommits } from "./fixture.ts";

// Each batch takes a file lock, so the command never ends if the bundler drops the disposal of a `using` variable.
Deno.test("the bundled command indexes a history of several batches", async () => {
  using project = createRecallProject();
  await importCommits(project.root, Array.from({ length: 200 }, (_, index) => `Step ${index}`));
  const options = { cwd: project.root, env: project.env, signal: AbortSignal.timeout(60_000) };
  assert.equal((await runWiki(["reindex", "-commits"], options)).code, 0);
  using index = await CommitIndex.open(project.scope);
  assert.equal(await index.update({ budgetMs: 0 }), true);
});
