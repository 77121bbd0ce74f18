/** The weight of normalized similarity at full confidence, relative to 1 for the best keyword score. */
const MAX_SEMANTIC_WEIGHT = 2;
/** The minimum normalized similarity for a page that contains no query word to be a hit. */
export const MIN_NORMALIZED_SIMILARITY = 0.1;
/**
 * The number of unrelated pseudo-pages added to the sample mean, so that a page can exceed the mean in a small wiki.
 */
const PRIOR_PAGE_COUNT = 8;

/** Texts on unrelated subjects. Their mean cosine is a model's baseline, which ranges from 0 to 0.8 between models. */
export const CALIBRATION_TEXTS: readonly string[] = [
  "The build fails when two jobs write to the same cache.",
  "Simmer the lentils with cumin until they are soft.",
  "Who won the cup final after extra time?",
  "Tenants must give notice a month before they leave.",
  "Glaciers carved the valley during the last ice age.",
  "violin bow technique for beginners",
];

/** Converts the cosines of one query to a scale that is comparable between models, wikis and queries. */
export class SimilarityScale {
  /**
   * How far the best page stands out from the mean, from 0 to 1. It is low if the model produces similar vectors for
   * all pages, as it does for a language that it does not support or for the jargon of a narrow subject.
   */
  readonly confidence: number;
  readonly #mean: number;

  /** `sampleCosines` are from a sample of `pageCount` pages, of which the most similar has `maxCosine`. */
  constructor(
    sampleCosines: readonly number[],
    pageCount: number,
    maxCosine: number,
    private readonly baselineCosine: number,
  ) {
    const sampleMean = sampleCosines.reduce((sum, cosine) => sum + this.#rescaleCosine(cosine), 0) /
      (sampleCosines.length || 1);
    this.#mean = Math.max(0, sampleMean * pageCount / (pageCount + PRIOR_PAGE_COUNT));
    const max = this.#rescaleCosine(maxCosine);
    this.confidence = max > this.#mean ? 1 - this.#mean / max : 0;
  }

  /** Returns the margin of `cosine` over the mean, discounted by `confidence`. */
  normalizeCosine(cosine: number): number {
    return this.confidence * (this.#rescaleCosine(cosine) - this.#mean);
  }

  /** `keywordScore` is a fraction of the best keyword score. */
  computeHybridScore(keywordScore: number, normalizedSimilarity: number): number {
    return keywordScore + MAX_SEMANTIC_WEIGHT * this.confidence * normalizedSimilarity;
  }

  /** Maps `baselineCosine` to 0 and 1 to 1. */
  #rescaleCosine(cosine: number): number {
    return (cosine - this.baselineCosine) / (1 - this.baselineCosine);
  }
}
