import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Tokenizer } from "@huggingface/tokenizers";
import { decodeJson } from "../core/mod.ts";
import { MODEL_FILES } from "./model.ts";
import { createOnnxSession, type OnnxSession, type SessionOptions } from "./onnx_runtime.ts";

/** The input token limit, which fits one English passage. Inference time and memory grow superlinearly with it. */
const MAX_TOKENS = 256;
/** The maximum length of a batch's longest text relative to its shortest. Padding costs as much as real tokens. */
const MAX_LENGTH_RATIO = 1.05;

/** A BERT-like encoder. Inference blocks the calling thread, so use it only in a worker. */
export class OnnxModel {
  static async load(directory: string, options: SessionOptions): Promise<OnnxModel> {
    const { weights, tokenizer, pooling } = MODEL_FILES;
    const readJson = (name: string) => decodeJson(readFileSync(join(directory, name)), name) as Record<string, unknown>;
    // Created first, so that an invalid tokenizer does not leak a session.
    const textTokenizer = new Tokenizer(readJson(tokenizer.name), {});
    const runtime = await createOnnxSession(join(directory, weights.name), options);
    const usesClsPooling = existsSync(join(directory, pooling.name)) && !!readJson(pooling.name).pooling_mode_cls_token;
    const acceptsBatches = runtime.session.inputMetadata
      .some((input) => input.name === "attention_mask" && input.isTensor && typeof input.shape[0] !== "number");
    // A larger batch uses more memory and is no faster.
    const maxBatchTokens = acceptsBatches ? MAX_TOKENS * options.threadCount : 0;
    return new OnnxModel(runtime, textTokenizer, usesClsPooling, maxBatchTokens);
  }

  private constructor(
    private readonly runtime: OnnxSession,
    private readonly tokenizer: Tokenizer,
    private readonly usesClsPooling: boolean,
    private readonly maxBatchTokens: number,
  ) {}

  /** Returns the vectors in the order of `texts`. */
  async embedTexts(texts: readonly string[]): Promise<Float32Array[]> {
    const rows = texts.map((text) => {
      const { ids } = this.tokenizer.encode(text);
      // Truncate to MAX_TOKENS, retaining the final separator token.
      return ids.toSpliced(MAX_TOKENS - 1, ids.length - MAX_TOKENS);
    });
    const vectorsByRow = new Map<number[], Float32Array>();
    for (const batch of groupByLength(rows, this.maxBatchTokens)) {
      (await this.#embedBatch(batch)).forEach((vector, index) => vectorsByRow.set(batch[index], vector));
    }
    return rows.map((row) => vectorsByRow.get(row)!);
  }

  /** Frees the session's memory, which garbage collection does not track. */
  release(): Promise<void> {
    return this.runtime.session.release();
  }

  /** `rows` are the token ids of each text, longest first. */
  async #embedBatch(rows: number[][]): Promise<Float32Array[]> {
    const { session, Tensor } = this.runtime;
    const width = rows[0].length;
    const createTensor = (getValue: (tokenId: number) => number) => {
      const values = new BigInt64Array(rows.length * width);
      rows.forEach((row, index) => values.set(row.map((tokenId) => BigInt(getValue(tokenId))), index * width));
      return new Tensor("int64", values, [rows.length, width]);
    };
    const inputs = {
      input_ids: createTensor((tokenId) => tokenId),
      attention_mask: createTensor(() => 1),
      token_type_ids: createTensor(() => 0),
    };
    const feeds = Object.fromEntries(Object.entries(inputs).filter(([name]) => session.inputNames.includes(name)));
    const outputName = session.outputNames.find((name) => name === "sentence_embedding") ?? session.outputNames[0];
    const { data, dims } = (await session.run(feeds, [outputName]))[outputName];
    const dimensions = dims.at(-1)!;
    const valuesPerRow = data.length / rows.length;
    return rows.map((row, index) => {
      // An output without a token axis is already pooled.
      const tokenCount = this.usesClsPooling || valuesPerRow === dimensions ? 1 : row.length;
      // Mean pooling needs no division, since only the vector's direction is used.
      const sum = new Float32Array(dimensions);
      for (let offset = 0; offset < tokenCount * dimensions; offset++) {
        sum[offset % dimensions] += data[index * valuesPerRow + offset] as number;
      }
      return sum;
    });
  }
}

/** Groups `rows` of similar length, longest first. A batch has one row, or at most `maxTokens` including padding. */
function groupByLength(rows: number[][], maxTokens: number): number[][][] {
  const batches: number[][][] = [];
  for (const row of rows.toSorted((a, b) => b.length - a.length)) {
    const batch = batches.at(-1);
    const width = batch?.[0].length ?? Infinity;
    if (batch && width <= row.length * MAX_LENGTH_RATIO && width * (batch.length + 1) <= maxTokens) batch.push(row);
    else batches.push([row]);
  }
  return batches;
}
