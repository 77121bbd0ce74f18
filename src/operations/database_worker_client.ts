import { logConfig } from "../core/mod.ts";
import type { WikiStoragePaths } from "../store/mod.ts";
import { WorkerClient } from "../workers/mod.ts";
import { assertRequestActive, type Caller, type OperationPolicy, type StoreContext } from "./operation_context.ts";
import type { ReadTrackerEntries, ReadTrackerUpdate } from "./session_read_tracker.ts";

/** The values of `DatabaseRequest.activeState`. */
export const REQUEST_STATE = { unknown: 0, active: 1, inactive: 2 } as const;

export interface DatabaseRequest {
  operationName: string;
  /** The result of `parseInput`. */
  input: Record<string, unknown>;
  files: WikiStoragePaths;
  fileId: string | undefined;
  caller: Omit<Caller, "scope" | "readTracker">;
  sections?: readonly string[];
  trackerEntries?: ReadTrackerEntries;
  policy: Pick<OperationPolicy, "requireBaseRev" | "sanitize" | "readOnlySections">;
  logging: typeof logConfig;
  /**
   * One element of shared memory. To check whether the request was cancelled or its token revoked, the worker sets it
   * to `unknown`, notifies the main thread, and blocks until the main thread stores the state.
   */
  activeState: Int32Array;
}

export interface DatabaseResponse {
  output: unknown;
  /** The updates that the operation made to its copy of the caller's read tracker. */
  trackerUpdates: ReadTrackerUpdate[];
}

// No timeout, since a move of many pages may take minutes. `limitDuration` limits each parse, diff and merge.
const WORKER_OPTIONS = { entry: new URL("./database_worker.ts", import.meta.url) };
const writeClient = new WorkerClient<DatabaseRequest, DatabaseResponse>(WORKER_OPTIONS);
const readClient = new WorkerClient<DatabaseRequest, DatabaseResponse>(WORKER_OPTIONS);

/** Runs `operation` on a worker with its own database connection. The result is the same as on the main thread. */
export async function runOnDatabaseWorker(
  operation: { name: string; role: string },
  context: StoreContext,
  input: Record<string, unknown>,
): Promise<unknown> {
  const {
    wiki,
    caller: { scope, readTracker, ...caller },
    policy: { requireBaseRev, sanitize, readOnlySections },
  } = context;
  const activeState = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  let inactiveError: unknown;
  const reportActiveState = () => {
    try {
      assertRequestActive(context);
    } catch (error) {
      inactiveError = error;
    }
    Atomics.store(activeState, 0, inactiveError ? REQUEST_STATE.inactive : REQUEST_STATE.active);
    Atomics.notify(activeState, 0);
  };
  // Checked before and after the operation, since only the main thread can detect an overwritten database file.
  wiki.db.assertNotReplaced();
  try {
    const { output, trackerUpdates } = await (operation.role === "read" ? readClient : writeClient).run({
      operationName: operation.name,
      input,
      files: { database: wiki.db.file, revisions: wiki.mirror.directory },
      fileId: wiki.db.fileId,
      caller,
      sections: scope.sections,
      trackerEntries: readTracker?.entries,
      policy: { requireBaseRev, sanitize, readOnlySections },
      logging: logConfig,
      activeState,
    }, reportActiveState);
    readTracker?.applyUpdates(trackerUpdates);
    if (operation.role !== "read") wiki.backgroundTask.start();
    return output;
  } catch (error) {
    throw inactiveError ?? error;
  } finally {
    wiki.db.assertNotReplaced(true);
  }
}
