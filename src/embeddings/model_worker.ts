import { constants, setPriority } from "node:os";
import { serveWorkerRequests } from "../workers/mod.ts";
import { OnnxModel } from "./onnx_model.ts";
import { RuntimeLoadError, type SessionOptions } from "./onnx_runtime.ts";

/** All requests to one worker must differ only in `texts`. */
export interface ModelWorkerRequest extends SessionOptions {
  directory: string;
  /** Lowers the scheduling priority of the worker and its threads. Only Linux has a priority for each thread. */
  hasLowPriority: boolean;
  /** The worker frees the model after this idle time. Terminating the worker would not free its native memory. */
  releaseTimeoutMs: number;
  texts: string[];
}

export type ModelFailureKind = "permission" | "runtime" | "model";
export type ModelWorkerResponse = { vectors: Float32Array[] } | { failure: string; kind: ModelFailureKind };

let model: OnnxModel | undefined;
let releaseTimer: ReturnType<typeof setTimeout> | undefined;

serveWorkerRequests(async (request: ModelWorkerRequest): Promise<ModelWorkerResponse> => {
  clearTimeout(releaseTimer);
  try {
    if (!model && request.hasLowPriority) lowerThreadPriority();
    model ??= await OnnxModel.load(request.directory, request);
    const vectors = await model.embedTexts(request.texts);
    releaseTimer = setTimeout(releaseModel, request.releaseTimeoutMs);
    return { vectors };
  } catch (error) {
    await releaseModel();
    const failure = error instanceof Error ? error.message : String(error);
    if (error instanceof Deno.errors.NotCapable) return { failure, kind: "permission" };
    return { failure, kind: error instanceof RuntimeLoadError ? "runtime" : "model" };
  }
});

async function releaseModel(): Promise<void> {
  const releasedModel = model;
  model = undefined;
  await releasedModel?.release();
}

/** The threads that the runtime starts later inherit the priority. */
function lowerThreadPriority(): void {
  try {
    setPriority(constants.priority.PRIORITY_BELOW_NORMAL);
  } catch {
    // The process already has a lower priority, which it may not raise.
  }
}
