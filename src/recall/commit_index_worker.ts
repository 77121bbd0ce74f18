// The entry point of the worker that indexes large batches of commits.

import { serveWorkerRequests } from "../workers/mod.ts";
import { type BatchRequest, CommitIndex } from "./commit_index.ts";

serveWorkerRequests(async ({ scope, startShas, count }: BatchRequest) => {
  using index = await CommitIndex.open(scope);
  await index.indexBatch(startShas, count);
});
