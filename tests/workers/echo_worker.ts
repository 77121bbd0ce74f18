import { serveWorkerRequests } from "../../src/workers/mod.ts";

serveWorkerRequests(async (request) => {
  // Blocks the thread, as a long computation does, without using CPU time.
  if (request === "hang") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  if (request === "slow") await new Promise((resolve) => setTimeout(resolve, 50));
  return request;
});
