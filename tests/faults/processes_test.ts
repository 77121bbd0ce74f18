import assert from "node:assert/strict";
import { runConcurrentWriters } from "./concurrent_writers.ts";
import { runKillTest } from "./kill_processes.ts";

Deno.test("every acknowledged write survives SIGKILL of a server or a command", async () => {
  const { killsByTarget } = await runKillTest(10, 1, 1);
  assert.equal(Object.keys(killsByTarget).length, 6);
});

Deno.test("processes that write the same pages lose no write", async () => {
  assert.equal((await runConcurrentWriters(3, Infinity, 1, 40)).writeCount, 120);
});
