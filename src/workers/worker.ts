import { type TaskFunction, type TaskRequest, WORKER_TASKS } from "./tasks.ts";
import { serveWorkerRequests } from "./worker_client.ts";

serveWorkerRequests(async ({ name, args }: TaskRequest) =>
  await (await WORKER_TASKS[name].load() as TaskFunction)(...args)
);
