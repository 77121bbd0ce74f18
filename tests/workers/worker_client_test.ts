import assert from "node:assert/strict";
import { WorkerClient } from "../../src/workers/mod.ts";

Deno.test("a request that times out does not affect the other queued requests", async () => {
  const client = new WorkerClient({ entry: new URL("./echo_worker.ts", import.meta.url), timeoutMs: 5000 });
  const results = ["slow", "quick", "hang", "after"].map((request) => client.run(request).catch(({ code }) => code));
  assert.deepEqual(await Promise.all(results), ["slow", "quick", "too_large", "after"]);
});
