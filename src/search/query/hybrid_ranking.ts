import type { NearestNeighbors, NearestPassage } from "../../embeddings/index/mod.ts";
import { dropStopWords, type QueryWord, type SearchQuery } from "../analysis/mod.ts";
import type { ForwardIndexCache } from "./forward_index.ts";
import { type KeywordRanking, RERANK_COUNT, SUPERSEDED_SCORE_FACTOR } from "./keyword_ranking.ts";

/** Reranks the top keyword hits and the top semantic hits by a combined score. All other hits follow them. */
export class HybridRanking {
  /** Maps page ids to snippet passages, for hits whose score is mostly semantic. */
  readonly snippetPassages = new Map<number, NearestPassage>();

  constructor(
    private readonly keywordRanking: KeywordRanking,
    private readonly neighbors: NearestNeighbors,
    private readonly entries: ForwardIndexCache,
    private readonly query: SearchQuery,
  ) {}

  *iterateByRelevance(): Generator<number> {
    const keywordIds = this.keywordRanking.iterateByRelevance();
    const semanticIds = this.neighbors.pageIds
      .filter((id) => this.entries.getEntry(id) && this.keywordRanking.satisfiesConditions(id));
    const topKeywordIds: number[] = [];
    // `Iterator.prototype.take` would close the generator.
    for (let step; topKeywordIds.length < RERANK_COUNT && !(step = keywordIds.next()).done;) {
      topKeywordIds.push(step.value);
    }
    const rerankedIds = new Set([...topKeywordIds, ...semanticIds.slice(0, RERANK_COUNT)]);
    yield* this.#rerankPages([...rerankedIds], topKeywordIds);
    const semanticOnlyIds = new Set(semanticIds).difference(rerankedIds);
    for (const id of keywordIds) {
      semanticOnlyIds.delete(id);
      if (!rerankedIds.has(id)) yield id;
    }
    for (const id of semanticOnlyIds) {
      this.snippetPassages.set(id, this.neighbors.findNearestPassage(id)!);
      yield id;
    }
  }

  #rerankPages(ids: number[], topKeywordIds: number[]): number[] {
    const { neighbors } = this;
    neighbors.rescorePages(ids);
    const keywordScores = this.keywordRanking.computeExactScores(ids);
    const maxKeywordScore = Math.max(...keywordScores.values()) || 1;
    const maxSimilarity = Math.max(0, ...ids.map((id) => neighbors.getNormalizedSimilarity(id) ?? 0));
    const scores = new Map(ids.map((id) => {
      const keywordScore = keywordScores.get(id)! / maxKeywordScore;
      // For a page that is not yet embedded, assume a similarity proportional to its keyword score.
      let similarity = neighbors.getNormalizedSimilarity(id) ?? keywordScore * maxSimilarity;
      const { isSuperseded } = this.entries.getEntry(id)!;
      if (isSuperseded) similarity = Math.min(similarity, similarity * SUPERSEDED_SCORE_FACTOR);
      const score = neighbors.scale.computeHybridScore(keywordScore, similarity);
      const passage = neighbors.findNearestPassage(id);
      if (passage && score > 2 * keywordScore) this.snippetPassages.set(id, passage);
      return [id, score];
    }));
    const rankedIds = ids.toSorted((a, b) => scores.get(b)! - scores.get(a)! || a - b);
    return [...new Set([...this.#findIdentifierHits(topKeywordIds, rankedIds), ...rankedIds])];
  }

  /** Returns the ids to rank first because they match query identifiers, which embeddings distinguish poorly. */
  #findIdentifierHits(topKeywordIds: number[], rankedIds: number[]): number[] {
    const words = dropStopWords(this.query.words);
    const containsWord = (id: number, { identifierTerm, parts }: QueryWord) =>
      this.entries.getEntry(id)!.terms.findTermId(identifierTerm ?? parts[0].term) > 0;
    const identifiers = words.filter(isIdentifier);
    if (identifiers.length === words.length) {
      return topKeywordIds.filter((id) => identifiers.some((word) => containsWord(id, word)));
    }
    // In a query with other words, the first hit must contain every identifier that the first keyword hit contains.
    const required = topKeywordIds.length ? identifiers.filter((word) => containsWord(topKeywordIds[0], word)) : [];
    const firstId = rankedIds.find((id) => required.every((word) => containsWord(id, word)));
    return firstId === undefined ? [] : [firstId];
  }
}

/** True for `getUser`, `db.ts`, `E4021`, `C++` and `ECONNRESET`, but not for `read-only`. */
function isIdentifier({ text, identifierTerm }: QueryWord): boolean {
  return identifierTerm ? !/^\p{L}+(-\p{L}+)+$/u.test(text) : /[\d+#]|^\p{Lu}{4,}$/u.test(text);
}
