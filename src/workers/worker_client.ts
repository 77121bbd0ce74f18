import pLimit from "p-limit";
import { resolveEntryUrl, toWikiError, WikiError } from "../core/mod.ts";

/** A message from a worker: any number of notifications, and then the result or the error of the current request. */
type WorkerMessage<Result> =
  | { type: "notification" }
  | { type: "result"; result: Result }
  | { type: "error"; error: Pick<WikiError, "code" | "message" | "details"> };

interface Job<Request, Result> extends PromiseWithResolvers<Result> {
  request: Request;
  onNotification?(): void;
}

export interface WorkerClientOptions {
  /** The source URL of a module that calls `serveWorkerRequests`. It must be a build entry. */
  entry: URL;
  /** The request timeout. On expiry, the worker is terminated and the request fails with `too_large`. Default: none. */
  timeoutMs?: number;
  /** An idle worker is terminated after this time, since it uses tens of megabytes. */
  idleTimeoutMs?: number;
}

const DEFAULT_IDLE_TIMEOUT_MS = 10_000;

/**
 * Sends requests to one worker, which starts on first use. Requests are posted immediately and handled in order, so the
 * worker proceeds to the next one while this thread is busy. `structuredClone` must support requests and results.
 */
export class WorkerClient<Request, Result = unknown> {
  readonly #jobs: Job<Request, Result>[] = [];
  #worker?: Worker;
  #timer?: ReturnType<typeof setTimeout>;

  constructor(private readonly options: WorkerClientOptions) {}

  get isIdle(): boolean {
    return this.#jobs.length === 0;
  }

  /** `onNotification` is called whenever the worker's handler calls `notify` for this request. */
  async run(request: Request, onNotification?: () => void): Promise<Result> {
    const job = { request, onNotification, ...Promise.withResolvers<Result>() };
    this.#postRequest(request);
    if (this.#jobs.push(job) === 1) this.#resetTimer();
    return await job.promise;
  }

  /** Terminates the worker and rejects every pending request with `error`. A later request starts a new worker. */
  close(error: Error): void {
    this.#terminateWorker();
    for (const job of this.#jobs.splice(0)) job.reject(error);
    this.#resetTimer();
  }

  #postRequest(request: Request): void {
    (this.#worker ??= this.#startWorker()).postMessage(request);
  }

  #startWorker(): Worker {
    const worker = new Worker(resolveEntryUrl(this.options.entry), { type: "module" });
    worker.onmessage = ({ data }) => {
      if (worker === this.#worker) this.#handleMessage(data);
    };
    worker.onerror = (event) => {
      event.preventDefault();
      if (worker === this.#worker) this.#failCurrentJob(new Error(`worker failed: ${event.message}`));
    };
    return worker;
  }

  #handleMessage(message: WorkerMessage<Result>): void {
    if (message.type === "notification") return this.#jobs[0].onNotification?.();
    const job = this.#jobs.shift()!;
    if (message.type === "result") job.resolve(message.result);
    else job.reject(new WikiError(message.error.code, message.error.message, message.error.details));
    this.#resetTimer();
  }

  /** Starts the timeout of the current request, or the idle timeout if there is none. */
  #resetTimer(): void {
    const { timeoutMs, idleTimeoutMs = DEFAULT_IDLE_TIMEOUT_MS } = this.options;
    clearTimeout(this.#timer);
    if (this.isIdle) {
      if (this.#worker) this.#timer = setTimeout(() => this.#terminateWorker(), idleTimeoutMs);
    } else if (timeoutMs) {
      this.#timer = setTimeout(() => this.#failCurrentJob(createTimeoutError(timeoutMs)), timeoutMs);
    }
  }

  /** Rejects the current request with `error`, and resends the queued requests to a new worker. */
  #failCurrentJob(error: Error): void {
    this.#terminateWorker();
    this.#jobs.shift()?.reject(error);
    for (const { request } of this.#jobs) this.#postRequest(request);
    this.#resetTimer();
  }

  #terminateWorker(): void {
    this.#worker?.terminate();
    this.#worker = undefined;
  }
}

export function createTimeoutError(timeoutMs: number): WikiError {
  return new WikiError("too_large", `the text takes over ${timeoutMs / 1000} s to process`);
}

/** A pool that assigns one request per worker at a time, so that no request is queued while a worker is idle. */
export class WorkerPool<Request, Result = unknown> {
  readonly #clients: WorkerClient<Request, Result>[];
  readonly #waiters: (() => void)[] = [];

  constructor(size: number, options: WorkerClientOptions) {
    this.#clients = Array.from({ length: size }, () => new WorkerClient(options));
  }

  async run(request: Request): Promise<Result> {
    let client: WorkerClient<Request, Result> | undefined;
    while (!(client = this.#clients.find(({ isIdle }) => isIdle))) {
      await new Promise<void>((resolve) => this.#waiters.push(resolve));
    }
    try {
      return await client.run(request);
    } finally {
      this.#waiters.shift()?.();
    }
  }
}

/** The worker side of a `WorkerClient`: calls `handleRequest` for one request at a time. */
export function serveWorkerRequests<Request, Result>(
  handleRequest: (request: Request, notify: () => void) => Result | Promise<Result>,
): void {
  const port = self as unknown as {
    onmessage(event: MessageEvent<Request>): void;
    postMessage(message: WorkerMessage<Result>): void;
  };
  const notify = () => port.postMessage({ type: "notification" });
  const sendReply = async (request: Request) => {
    try {
      port.postMessage({ type: "result", result: await handleRequest(request, notify) });
    } catch (error) {
      const { code, message, details } = toWikiError(error);
      port.postMessage({ type: "error", error: { code, message, details } });
    }
  };
  const enqueue = pLimit(1);
  port.onmessage = ({ data }) => void enqueue(sendReply, data);
}
