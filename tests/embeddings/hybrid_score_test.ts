import assert from "node:assert/strict";
import { SimilarityScale } from "../../src/embeddings/models.ts";

/** Returns the semantic part of the score of a page with the cosine 0.8, among 10,000 pages with `meanCosine`. */
function scoreBestPage(meanCosine) {
  const scale = new SimilarityScale(Array(32).fill(meanCosine), 10_000, 0.8, 0);
  return scale.computeHybridScore(0, scale.normalizeCosine(0.8));
}

Deno.test("a page that stands out from the others can outrank the best keyword hit", () => {
  assert.ok(scoreBestPage(0.1) > 1);
});

Deno.test("a model that finds all pages similar has almost no effect on the ranking", () => {
  assert.ok(scoreBestPage(0.7) < 0.01);
});
