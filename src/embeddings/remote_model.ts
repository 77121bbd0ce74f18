import * as z from "zod";
import { fetchWithRetry, type RetryOptions } from "../core/fetch_with_retry.ts";
import { quoteValue } from "../core/mod.ts";
import { type EmbeddingModel, type EmbeddingPriority, ModelError } from "./model.ts";

const TEXTS_PER_REQUEST = 32;
const REQUEST_TIMEOUT_MS = 120_000;
/** Bounds the retry backoff for a query, after which the search falls back to keyword ranking. */
const QUERY_RETRY_TIME_MS = 1000;
/** The statuses with which servers reject an input, for its size or another reason. */
const INVALID_INPUT_STATUSES = [400, 413, 422];
/**
 * Matches the messages for an input that is too long. It must not match "context deadline exceeded" or "took too long".
 */
const TOO_LONG_MESSAGE = new RegExp(
  [
    /context[ _](length|size|window)/,
    /\b(input|prompt|text|sequence|string)s?\b[^.]{0,40}\btoo[ _](long|large)/,
    /too many (input )?tokens|token limit|max(imum)?[ _](\w+[ _]){0,3}(tokens|length)/,
    /(less|fewer|more) than \d+ (tokens|characters)/,
    /^\W*too (long|large)/,
  ].map(({ source }) => source).join("|"),
  "i",
);
/** A rejected text of at most this length is not truncated, since it is within every model's input limit. */
const MIN_TRUNCATION_CHARS = 100;

const embeddingsResponseSchema = z.object({
  data: z.array(z.object({ index: z.int(), embedding: z.array(z.number()).min(1) })),
});

/** A client of the OpenAI embeddings API, which Ollama and llama.cpp also implement. */
export class RemoteModel implements EmbeddingModel {
  readonly #abortController = new AbortController();

  constructor(private readonly server: { url: string; name: string; key?: string }) {}

  async embedTexts(texts: readonly string[], priority?: EmbeddingPriority): Promise<number[][]> {
    const isUrgent = priority === "query";
    const vectors: number[][] = [];
    for (let offset = 0; offset < texts.length; offset += TEXTS_PER_REQUEST) {
      vectors.push(...await this.#embedBatch(texts.slice(offset, offset + TEXTS_PER_REQUEST), isUrgent));
    }
    return vectors;
  }

  close(): void {
    this.#abortController.abort();
  }

  /** A rejected batch is bisected. A single text is truncated only if the server reports that it is too long. */
  async #embedBatch(texts: readonly string[], isUrgent: boolean): Promise<number[][]> {
    const { status, body } = await this.#postEmbeddingsRequest(texts, isUrgent);
    if (status === 200) return parseEmbeddings(body, texts.length);
    if (texts.length > 1) {
      const half = texts.length >> 1;
      const firstVectors = await this.#embedBatch(texts.slice(0, half), isUrgent);
      return [...firstVectors, ...await this.#embedBatch(texts.slice(half), isUrgent)];
    }
    if (isTooLongResponse(status, body) && texts[0].length > MIN_TRUNCATION_CHARS) {
      return this.#embedBatch([texts[0].slice(0, texts[0].length >> 1).toWellFormed()], isUrgent);
    }
    throw this.#createStatusError(status, body);
  }

  /** Returns a success or invalid-input response. Retries other failures, then throws `ModelError`. */
  async #postEmbeddingsRequest(input: readonly string[], isUrgent: boolean): Promise<{ status: number; body: string }> {
    const { url, name, key } = this.server;
    const options: RetryOptions = {
      method: "POST",
      headers: { "content-type": "application/json", ...key && { authorization: `Bearer ${key}` } },
      body: JSON.stringify({ model: name, input }),
      // Page text must be sent only to the configured URL.
      redirect: "manual",
      signal: this.#abortController.signal,
      timeoutMs: REQUEST_TIMEOUT_MS,
      maxRetryTimeMs: isUrgent ? QUERY_RETRY_TIME_MS : undefined,
    };
    try {
      return await fetchWithRetry(url, options, async (response) => {
        const { status } = response;
        const body = await response.text();
        const isRejection = INVALID_INPUT_STATUSES.includes(status) || isTooLongResponse(status, body);
        if (status === 200 || isRejection) return { status, body };
        throw this.#createStatusError(status, body);
      });
    } catch (error) {
      if (error instanceof ModelError) throw error;
      const { message, cause } = error as Error;
      throw new ModelError("cannot reach the embeddings URL", this.#redactKey((cause as Error)?.message ?? message));
    }
  }

  #createStatusError(status: number, body: string): ModelError {
    const message = `the embeddings URL returned HTTP ${status}`;
    // The body of an authentication error may quote a part of the key.
    return status === 401 || status === 403
      ? new ModelError(`${message}; check WIKI_EMBEDDINGS_KEY`)
      : new ModelError(message, quoteValue(this.#redactKey(body)));
  }

  #redactKey(text: string): string {
    return this.server.key ? text.replaceAll(this.server.key, "…") : text;
  }
}

/** llama.cpp reports an input that is too long with status 500. */
function isTooLongResponse(status: number, body: string): boolean {
  return status === 413 || ((status === 500 || INVALID_INPUT_STATUSES.includes(status)) && TOO_LONG_MESSAGE.test(body));
}

function parseEmbeddings(body: string, count: number): number[][] {
  try {
    const { data } = embeddingsResponseSchema.parse(JSON.parse(body));
    return Array.from({ length: count }, (_, index) => data.find((item) => item.index === index)!.embedding);
  } catch {
    throw new ModelError("the embeddings URL did not return a vector for each text");
  }
}
