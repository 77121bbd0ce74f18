import { existsSync } from "node:fs";
import { join } from "node:path";
import { WikiError } from "../core/mod.ts";
import { WorkerClient } from "../workers/mod.ts";
import { type EmbeddingModel, type EmbeddingPriority, MODEL_FILES, ModelError } from "./model.ts";
import type { ModelFailureKind, ModelWorkerRequest, ModelWorkerResponse } from "./model_worker.ts";

/** The idle time after which a worker frees its copy of the model, which loads in under a second. */
const IDLE_TIMEOUT_MS: Record<EmbeddingPriority, number> = { query: 300_000, foreground: 10_000, background: 10_000 };
/** The time between freeing the model and terminating the worker. */
const TERMINATION_DELAY_MS = 5000;
/** Bounds the work under one timeout. */
const TEXTS_PER_REQUEST = 16;
const REQUEST_TIMEOUT_MS = 300_000;
/** The matrices of a small model are too small to occupy more threads. */
const MAX_THREAD_COUNT = 8;
const FAILURE_MESSAGES: Record<ModelFailureKind, string> = {
  permission: "the process lacks permission to load the model; run `wiki setup` again",
  runtime: "the native ONNX Runtime library failed to load",
  model: "the model failed to run",
};

/** Runs an ONNX model in one lazily started worker for each priority, so a query never waits for a passage. */
export class LocalModel implements EmbeddingModel {
  readonly #clients = new Map<EmbeddingPriority, WorkerClient<ModelWorkerRequest, ModelWorkerResponse>>();

  /** See `SessionOptions` for `cacheDirectory`. */
  constructor(private readonly directory: string, private readonly cacheDirectory?: string) {}

  /** If one request fails, every pending call with the same `priority` is rejected. */
  async embedTexts(texts: readonly string[], priority: EmbeddingPriority = "foreground"): Promise<Float32Array[]> {
    const client = this.#clients.getOrInsertComputed(priority, () =>
      new WorkerClient({
        entry: new URL("./model_worker.ts", import.meta.url),
        timeoutMs: REQUEST_TIMEOUT_MS,
        idleTimeoutMs: IDLE_TIMEOUT_MS[priority] + TERMINATION_DELAY_MS,
      }));
    const { directory, cacheDirectory } = this;
    const options = {
      directory,
      cacheDirectory,
      releaseTimeoutMs: IDLE_TIMEOUT_MS[priority],
      ...getThreadOptions(priority),
    };
    // Texts of similar length share a request, so that the worker can batch them.
    const indexes = [...texts.keys()].sort((a, b) => texts[a].length - texts[b].length);
    const vectors = new Array<Float32Array>(texts.length);
    for (let offset = 0; offset < indexes.length; offset += TEXTS_PER_REQUEST) {
      const chunk = indexes.slice(offset, offset + TEXTS_PER_REQUEST);
      const response = await client.run({ ...options, texts: chunk.map((index) => texts[index]) })
        .catch((error: Error) => error);
      if (response instanceof ModelError) throw response;
      if (!("vectors" in response)) {
        const error = this.#toModelError(response);
        client.close(error);
        throw error;
      }
      chunk.forEach((index, row) => vectors[index] = response.vectors[row]);
    }
    return vectors;
  }

  close(): void {
    for (const client of this.#clients.values()) client.close(new ModelError("the model was closed"));
  }

  #toModelError(cause: Error | Exclude<ModelWorkerResponse, { vectors: unknown }>): ModelError {
    if (!existsSync(join(this.directory, MODEL_FILES.weights.name))) {
      return new ModelError("the model's files are missing; run `wiki model pull`");
    }
    if (cause instanceof WikiError && cause.code === "too_large") {
      return new ModelError(`the model timed out after ${REQUEST_TIMEOUT_MS / 1000} s`);
    }
    return "failure" in cause
      ? new ModelError(FAILURE_MESSAGES[cause.kind], cause.failure)
      : new ModelError(FAILURE_MESSAGES.model, cause.message);
  }
}

/** Background work uses every core at a low priority where threads have priorities, and half of the cores elsewhere. */
function getThreadOptions(priority: EmbeddingPriority): Pick<ModelWorkerRequest, "threadCount" | "hasLowPriority"> {
  if (priority === "query") return { threadCount: 1, hasLowPriority: false };
  const hasLowPriority = priority === "background" && Deno.build.os === "linux";
  const coreCount = navigator.hardwareConcurrency / (priority === "foreground" || hasLowPriority ? 1 : 2);
  return { threadCount: Math.min(Math.ceil(coreCount), MAX_THREAD_COUNT), hasLowPriority };
}
