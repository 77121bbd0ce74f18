// Separate from the model clients because start-up loads `ModelError`.

/** What waits for the vectors: a search, a command, or nothing. */
export type EmbeddingPriority = "query" | "foreground" | "background";

export interface EmbeddingModel {
  /** Returns one vector per text. `priority` defaults to "foreground". Throws `ModelError`. */
  embedTexts(texts: readonly string[], priority?: EmbeddingPriority): Promise<ArrayLike<number>[]>;
  /** Frees the model's memory and rejects the pending calls. */
  close(): void;
}

/**
 * `message` may be returned to any client. `detail` may contain file names or page text, so it is operator-only.
 */
export class ModelError extends Error {
  constructor(message: string, readonly detail?: string) {
    super(message);
  }

  get detailedMessage(): string {
    return this.detail ? `${this.message}: ${this.detail}` : this.message;
  }
}

/** The files of a model's directory. `sourcePaths` are their paths in published models, in order of preference. */
export const MODEL_FILES = {
  weights: {
    name: "model.onnx",
    isRequired: true,
    // 8-bit weights take a quarter of the memory.
    sourcePaths: ["onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"],
  },
  tokenizer: { name: "tokenizer.json", isRequired: true, sourcePaths: ["tokenizer.json"] },
  pooling: { name: "pooling.json", isRequired: false, sourcePaths: ["1_Pooling/config.json"] },
} as const;
