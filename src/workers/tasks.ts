import { LIMITS } from "../core/mod.ts";
import { WorkerPool } from "./worker_client.ts";

/**
 * The CPU-bound text functions. Each is imported on first use, and runs on a worker if the total length of its string
 * and byte arguments is at least `inlineChars`. `structuredClone` must support its arguments and result.
 */
export const WORKER_TASKS = {
  outline: { inlineChars: 400_000, load: async () => (await import("../markdown/mod.ts")).buildPageOutline },
  findHeadingSection: {
    inlineChars: 400_000,
    load: async () => (await import("../markdown/mod.ts")).findHeadingSection,
  },
  compareTexts: { inlineChars: 40_000, load: async () => (await import("../diff/mod.ts")).compareTexts },
  mergeTexts: { inlineChars: 60_000, load: async () => (await import("../diff/mod.ts")).mergeTexts },
  mergeIntoSegments: { inlineChars: 30_000, load: async () => (await import("../diff/mod.ts")).mergeIntoSegments },
  traceLines: { inlineChars: 40_000, load: async () => (await import("../diff/mod.ts")).traceLines },
  findSecrets: { inlineChars: 1_000_000, load: async () => (await import("../content_checks/mod.ts")).findSecrets },
  containsFragment: {
    inlineChars: 400_000,
    load: async () => (await import("../content_checks/mod.ts")).containsFragment,
  },
  renderPage: { inlineChars: 30_000, load: async () => (await import("../markdown/render/mod.ts")).renderPage },
};

type TaskName = keyof typeof WORKER_TASKS;
type Task<Name extends TaskName> = Awaited<ReturnType<typeof WORKER_TASKS[Name]["load"]>>;
type TaskArguments<Name extends TaskName> = Parameters<Task<Name>>;
type TaskResult<Name extends TaskName> = Awaited<ReturnType<Task<Name>>>;
export type TaskFunction = (...args: unknown[]) => unknown;

export interface TaskRequest {
  name: TaskName;
  args: unknown[];
}

const WORKER_OPTIONS = { entry: new URL("./worker.ts", import.meta.url), timeoutMs: LIMITS.workerTaskTimeoutMs };
const workerPool = new WorkerPool<TaskRequest>(4, WORKER_OPTIONS);
const loadedTasks = new Map<TaskName, TaskFunction>();

/** Runs the task `name` on this thread if `args` are small, and on a worker otherwise. */
export async function runTask<Name extends TaskName>(
  name: Name,
  ...args: TaskArguments<Name>
): Promise<TaskResult<Name>> {
  if (isLargeInput(name, args)) return await workerPool.run({ name, args }) as TaskResult<Name>;
  return await runTaskInline(name, args) as TaskResult<Name>;
}

async function runTaskInline(name: TaskName, args: unknown[]): Promise<unknown> {
  if (!loadedTasks.has(name)) loadedTasks.set(name, await WORKER_TASKS[name].load() as TaskFunction);
  return await loadedTasks.get(name)!(...args);
}

function isLargeInput(name: TaskName, args: unknown[]): boolean {
  const texts = args.filter((arg) => typeof arg === "string" || arg instanceof Uint8Array);
  return texts.reduce((sum, { length }) => sum + length, 0) >= WORKER_TASKS[name].inlineChars;
}
