import { logConfig, WikiError } from "../core/mod.ts";
import { openWikiOnWorker } from "./open_wiki.ts";
import { AccessScope } from "../store/mod.ts";
import { serveWorkerRequests } from "../workers/mod.ts";
import { listOperations } from "./list_operations.ts";
import { createStoreContext } from "./operation_context.ts";
import { type DatabaseRequest, type DatabaseResponse, REQUEST_STATE } from "./database_worker_client.ts";
import { RecordingReadTracker } from "./session_read_tracker.ts";

// The entry point of the worker that runs whole operations on its own database connection.

serveWorkerRequests(async (request: DatabaseRequest, notify): Promise<DatabaseResponse> => {
  const { operationName, input, caller, sections, trackerEntries, policy, activeState } = request;
  Object.assign(logConfig, request.logging);
  const wiki = await openWikiOnWorker(request.files, request.fileId);
  try {
    // The main thread merges search segments, so that the response does not wait for that.
    await wiki.backgroundTask.close();
    const readTracker = trackerEntries && new RecordingReadTracker(trackerEntries);
    const context = createStoreContext(wiki, policy, {
      ...caller,
      scope: new AccessScope(sections),
      readTracker,
    });
    context.assertActive = () => {
      Atomics.store(activeState, 0, REQUEST_STATE.unknown);
      notify();
      Atomics.wait(activeState, 0, REQUEST_STATE.unknown);
      // The main thread replaces this error with the original one.
      if (Atomics.load(activeState, 0) !== REQUEST_STATE.active) throw new WikiError("bad_request", "inactive request");
    };
    const output = await listOperations().find(({ name }) => name === operationName)!.run(context, input);
    return { output, trackerUpdates: readTracker?.updates ?? [] };
  } finally {
    await wiki.close();
  }
});
