import { join } from "node:path";
import { LRUCache } from "lru-cache";
import type { Database } from "../../store/mod.ts";
import {
  type EmbeddingModel,
  type EmbeddingPriority,
  LocalModel,
  ModelError,
  type QuantizedVector,
  quantizeVector,
  RemoteModel,
} from "../models.ts";
import { embeddingEnvironment, getModelsDirectory, type ModelSetting } from "./state.ts";

/** The timeout for embedding a query. It includes the model's load time of about one second. */
const QUERY_TIMEOUT_MS = 5000;
/** A circuit breaker: after a failure, uncached queries fail immediately for this long instead of each timing out. */
const CIRCUIT_OPEN_MS = 10_000;

const embeddersByConnection = new WeakMap<Database, Embedder>();

/** Embeds queries and passages with the model that is set in a database. There is one instance per connection. */
export class Embedder {
  readonly #model: EmbeddingModel;
  /** Caches query vectors, so paginated requests embed each query once. */
  readonly #queryCache = new LRUCache<string, QuantizedVector>({ max: 100 });
  #lastFailure?: { error: unknown; circuitOpenUntil: number };

  /** Returns the embedder of `db`, replacing one that was created for a different `setting`. */
  static getInstance(db: Database, setting: ModelSetting): Embedder {
    if (JSON.stringify(embeddersByConnection.get(db)?.setting) !== JSON.stringify(setting)) {
      Embedder.releaseInstance(db);
      embeddersByConnection.set(db, new Embedder(db, setting));
    }
    return embeddersByConnection.get(db)!;
  }

  /** Closes the model of `db`, which rejects its pending calls. */
  static releaseInstance(db: Database): void {
    const embedder = embeddersByConnection.get(db);
    if (embedder) embedder.#model.close();
    embeddersByConnection.delete(db);
  }

  private constructor(db: Database, readonly setting: ModelSetting) {
    this.#model = openModel(db, setting);
  }

  /** Throws `ModelError` if the model fails. */
  embedPassages(texts: readonly string[], priority: EmbeddingPriority): Promise<QuantizedVector[]> {
    return this.#embedTexts(texts.map((text) => this.setting.prefixes.passage + text), priority);
  }

  /** Throws `ModelError` if the model fails or exceeds `QUERY_TIMEOUT_MS`. */
  async embedQuery(text: string): Promise<QuantizedVector> {
    const cached = this.#queryCache.get(text);
    if (cached) return cached;
    if (this.#lastFailure && Date.now() < this.#lastFailure.circuitOpenUntil) throw this.#lastFailure.error;
    const { promise: timeout, reject } = Promise.withResolvers<never>();
    const timer = setTimeout(
      () => reject(new ModelError(`the model timed out after ${QUERY_TIMEOUT_MS / 1000} s`)),
      QUERY_TIMEOUT_MS,
    );
    try {
      const [vector] = await Promise.race([this.#embedTexts([this.setting.prefixes.query + text], "query"), timeout]);
      this.#queryCache.set(text, vector);
      return vector;
    } catch (error) {
      this.#lastFailure = { error, circuitOpenUntil: Date.now() + CIRCUIT_OPEN_MS };
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  async #embedTexts(texts: string[], priority: EmbeddingPriority): Promise<QuantizedVector[]> {
    const { dimensions } = this.setting;
    const vectors = await this.#model.embedTexts(texts, priority);
    const mismatch = vectors.find(({ length }) => length !== dimensions);
    if (mismatch) {
      throw new ModelError(
        `the model returned ${mismatch.length} dimensions, expected ${dimensions}; set it again with \`wiki model\``,
      );
    }
    return vectors.map(quantizeVector);
  }
}

export function openModel(db: Database, { name, source }: Pick<ModelSetting, "name" | "source">): EmbeddingModel {
  return "url" in source
    ? new RemoteModel({ url: source.url, name, key: embeddingEnvironment.key })
    : new LocalModel(join(getModelsDirectory(db), source.directory), embeddingEnvironment.cacheDirectory);
}
