export { runTask } from "./tasks.ts";
export { createTimeoutError, serveWorkerRequests, WorkerClient } from "./worker_client.ts";
