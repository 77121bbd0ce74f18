import assert from "node:assert/strict";
import { spawnWiki } from "../support/processes.ts";
import { createAgentProject } from "./agent_project.ts";

Deno.test("a hook exits silently if its stdin never closes", async () => {
  using project = createAgentProject();
  const child = spawnWiki(["hook", "gemini", "-plugin"], { cwd: project.root, env: project.env });
  const { code, stdout } = await child.output();
  await child.stdin.close().catch(() => {});
  assert.deepEqual([code, stdout.length], [0, 0]);
});

Deno.test("a forced exit ends a blocked synchronous call", { ignore: Deno.build.os !== "linux" }, async () => {
  const script = `import { scheduleForcedExit } from "${import.meta.resolve("../../src/cli/forced_exit.ts")}";
    scheduleForcedExit(1);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);`;
  const { signal } = await new Deno.Command(Deno.execPath(), { args: ["eval", script] }).output();
  assert.equal(signal, "SIGALRM");
});
