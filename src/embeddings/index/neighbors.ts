import { type PageFilter, type ScopedDatabase, sql } from "../../store/mod.ts";
import {
  BinaryVectorScorer,
  computeCosine,
  MIN_NORMALIZED_SIMILARITY,
  type QuantizedVector,
  SimilarityScale,
} from "../models.ts";
import { type BinaryPageVectors, BinaryVectorIndex } from "./binary_vector_index.ts";
import { Embedder } from "./embedder.ts";
import type { ModelSetting } from "./state.ts";

export interface VectorQuery {
  vector: QuantizedVector;
  setting: ModelSetting;
  index: BinaryVectorIndex;
}

/** The passage of a page that is most similar to a query vector. */
export interface NearestPassage {
  cosine: number;
  byte: number;
  line: number;
}

/** The number of pages that are selected by Hamming distance for a binary score. */
const SCORED_PAGE_COUNT = 192;
/** The number of pages, and of passages per page, that are selected by binary score for an exact cosine. */
const RESCORED_PAGE_COUNT = 48;
const RESCORED_PASSAGE_COUNT = 3;
/** The number of pages from which the mean similarity is estimated. */
const SAMPLE_PAGE_COUNT = 32;

/** Embeds `text` and loads the index, then returns the search function to call in a snapshot. Throws `ModelError`. */
export async function prepareNeighborSearch(
  scoped: ScopedDatabase,
  setting: ModelSetting,
  text: string,
  filter: PageFilter,
): Promise<() => NearestNeighbors> {
  const [vector, index] = await Promise.all([
    Embedder.getInstance(scoped.db, setting).embedQuery(text),
    BinaryVectorIndex.loadInstance(scoped.db, setting.id),
  ]);
  return () => new NearestNeighbors(scoped, filter, { vector, setting, index });
}

/** The pages most similar to a query vector. Pages outside the scope or the filter do not affect the result. */
export class NearestNeighbors {
  /** The pages with at least `MIN_NORMALIZED_SIMILARITY`, most similar first. */
  readonly pageIds: number[];
  readonly scale: SimilarityScale;
  readonly #scorer: BinaryVectorScorer;
  readonly #pagesById: Map<number, BinaryPageVectors>;
  readonly #passageCache = new Map<number, NearestPassage | undefined>();

  constructor(
    private readonly scoped: ScopedDatabase,
    filter: PageFilter,
    private readonly query: VectorQuery,
    excludedId?: number,
  ) {
    this.#scorer = new BinaryVectorScorer(query.vector);
    this.#pagesById = query.index.filterPages(scoped, filter);
    const pages: BinaryPageVectors[] = [];
    for (const page of this.#pagesById.values()) if (page.page_id !== excludedId) pages.push(page);
    const candidateIds = this.#selectCandidates(pages);
    const sampleSize = Math.min(SAMPLE_PAGE_COUNT, pages.length);
    const sampleIds = Array.from(
      { length: sampleSize },
      (_, index) => pages[Math.floor(index * pages.length / sampleSize)].page_id,
    );

    this.rescorePages([...candidateIds, ...sampleIds]);
    const getCosine = (id: number) => this.findNearestPassage(id)?.cosine ?? 0;
    candidateIds.sort((a, b) => getCosine(b) - getCosine(a) || a - b);
    this.scale = new SimilarityScale(
      sampleIds.map(getCosine),
      pages.length,
      getCosine(candidateIds[0]),
      query.setting.baselineCosine,
    );
    this.pageIds = candidateIds.filter((id) => this.getNormalizedSimilarity(id)! >= MIN_NORMALIZED_SIMILARITY);
  }

  /** Returns undefined if the page is not yet embedded. */
  getNormalizedSimilarity(pageId: number): number | undefined {
    const passage = this.findNearestPassage(pageId);
    return passage && this.scale.normalizeCosine(passage.cosine);
  }

  /** Returns undefined if the page is not yet embedded. */
  findNearestPassage(pageId: number): NearestPassage | undefined {
    this.rescorePages([pageId]);
    return this.#passageCache.get(pageId);
  }

  /** Computes the exact cosines of the best passages of `pageIds` with one query, and caches each page's nearest. */
  rescorePages(pageIds: readonly number[]): void {
    const passageKeys: [stamp: number, ordinal: number][] = [];
    for (const pageId of pageIds) {
      const page = this.#pagesById.get(pageId);
      if (!page || this.#passageCache.has(pageId)) continue;
      this.#passageCache.set(pageId, undefined);
      const scores = this.#scorer.scoreVectors(page.signs);
      const ordinals = selectTopItems([...scores.keys()], RESCORED_PASSAGE_COUNT, (ordinal) => scores[ordinal]);
      for (const ordinal of ordinals) passageKeys.push([page.stamp, ordinal]);
    }
    if (!passageKeys.length) return;
    // Matching `stamp` excludes rows that another process has replaced since the sign bits were loaded.
    const rows = this.scoped.db.all<{ page_id: number; vector: Uint8Array; byte: number; line: number }>(sql`
      SELECT e.page_id, vector, byte, line FROM json_each(${JSON.stringify(passageKeys)})
      CROSS JOIN embedded_pages e ON stamp = value ->> 0
      CROSS JOIN passages p ON p.page_id = e.page_id AND ordinal = value ->> 1
      CROSS JOIN vectors USING (hash)`);
    for (const { page_id, vector, byte, line } of rows) {
      const cosine = computeCosine(this.query.vector, new Int8Array(vector.buffer, vector.byteOffset, vector.length));
      const nearest = this.#passageCache.get(page_id);
      if (!nearest || cosine > nearest.cosine) this.#passageCache.set(page_id, { cosine, byte, line });
    }
  }

  /** Returns the ids of the `RESCORED_PAGE_COUNT` `pages` with the highest binary score of any passage. */
  #selectCandidates(pages: BinaryPageVectors[]): number[] {
    const scorer = this.#scorer;
    const nearPages = selectTopItems(pages, SCORED_PAGE_COUNT, ({ signs }) => -scorer.computeMinDistance(signs));
    return selectTopItems(nearPages, RESCORED_PAGE_COUNT, ({ signs }) => Math.max(...scorer.scoreVectors(signs)))
      .map(({ page_id }) => page_id);
  }
}

/** Returns the `count` `items` with the highest score, best first. Equal scores are in the order of `items`. */
function selectTopItems<Item>(items: readonly Item[], count: number, getScore: (item: Item) => number): Item[] {
  const top: { item: Item; score: number }[] = [];
  let threshold = -Infinity;
  for (const item of items) {
    const score = getScore(item);
    if (score <= threshold) continue;
    let index = top.length;
    for (; index && top[index - 1].score < score; index--) top[index] = top[index - 1];
    top[index] = { item, score };
    if (top.length > count) threshold = top.pop()!.score;
  }
  return top.map(({ item }) => item);
}
