import {
  encodeMatch,
  TERM_INDEX_BITS,
  TERM_INDEX_MASK,
  type TermOccurrences,
  type WeightedTerm,
} from "./occurrences.ts";
import type { PageTerms } from "./page_terms.ts";
import { findLowerBound } from "./posting.ts";

const BM25_K1 = 1.2;
const BM25_B = 0.75;

/** BM25's average document length at indexing time. It is constant, so postings do not depend on other pages. */
const AVERAGE_PAGE_WORD_COUNT = 400;
const AVERAGE_TITLE_WORD_COUNT = 8;
const PASSAGE_WORD_COUNT = 80;

/** The weight of each ranking signal, relative to 1 for the BM25 score of the whole page. */
const SIGNAL_WEIGHTS = { passage: 0.5, title: 0.4, path: 0.1, headings: 0.1, proximity: 0.3 };

/** The score added by one more occurrence of a term, indexed by its count in the window. Limited to 32 occurrences. */
const MARGINAL_SCORES = Array.from(
  { length: 32 },
  (_, count) => saturateTermFrequency(count + 1, 1) - saturateTermFrequency(count, 1),
);

export interface ScoredWindow {
  score: number;
  /** The positions of the first and last match in the window. */
  first: number;
  last: number;
}

/** BM25's term-frequency factor, in [0, 1]. `relativeLength` is the text's length divided by the average length. */
export function saturateTermFrequency(count: number, relativeLength: number): number {
  return count / (count + BM25_K1 * (1 - BM25_B + BM25_B * relativeLength));
}

/** Returns BM25's inverse document frequency. */
export function computeIdf(documentFrequency: number, pageCount: number): number {
  return Math.log(1 + (Math.max(0, pageCount - documentFrequency) + 0.5) / (documentFrequency + 0.5));
}

/**
 * Returns a term's weight, in [0, 1], in a page of `wordCount` words. It approximates `scorePage` from counts alone:
 * the page's BM25, an estimate of the best passage's BM25, and a title bonus.
 */
export function estimateTermWeight(textCount: number, titleCount: number, wordCount: number): number {
  const passageCount = textCount && Math.max(1, textCount / Math.sqrt(Math.max(1, wordCount / PASSAGE_WORD_COUNT)));
  const pageWeight = saturateTermFrequency(textCount + titleCount, wordCount / AVERAGE_PAGE_WORD_COUNT);
  return (pageWeight + saturateTermFrequency(passageCount, 1) + 0.6 * saturateTermFrequency(titleCount, 1)) / 2.3;
}

/** Returns the BM25 of `page` and of its best passage, plus bonuses for title, path, headings and term proximity. */
export function scorePage(
  page: PageTerms,
  queryTerms: readonly WeightedTerm[],
  { positionsByTerm, matches }: TermOccurrences,
  averageWordCount: number,
): number {
  let score = SIGNAL_WEIGHTS.passage * findBestWindow(queryTerms, matches, page.textStart, PASSAGE_WORD_COUNT).score;
  for (let index = 0; index < queryTerms.length; index++) {
    const positions = positionsByTerm[index];
    if (!positions.length) continue;
    let titleCount = 0;
    let labelCount = 0;
    for (; labelCount < positions.length && positions[labelCount] < page.textStart; labelCount++) {
      if (positions[labelCount] < page.pathStart) titleCount++;
    }
    score += queryTerms[index].weight * (
      saturateTermFrequency(positions.length, page.wordCount / averageWordCount) +
      SIGNAL_WEIGHTS.title * saturateTermFrequency(titleCount, page.pathStart / AVERAGE_TITLE_WORD_COUNT) +
      SIGNAL_WEIGHTS.path * saturateTermFrequency(labelCount - titleCount, 1) +
      SIGNAL_WEIGHTS.headings * saturateTermFrequency(page.countInHeadings(positions), 1)
    );
  }
  return score + SIGNAL_WEIGHTS.proximity * scoreProximity(queryTerms, positionsByTerm);
}

/** Scores consecutive query terms that occur in the page in the same order and no farther apart than in the query. */
function scoreProximity(queryTerms: readonly WeightedTerm[], positionsByTerm: number[][]): number {
  let score = 0;
  for (let index = 0, previous = -1; index < queryTerms.length; index++) {
    const { position, weight } = queryTerms[index];
    if (position === undefined) continue;
    if (previous >= 0) {
      const maxDistance = position - queryTerms[previous].position!;
      const pairCount = countPairs(positionsByTerm[previous], positionsByTerm[index], maxDistance);
      score += (weight + queryTerms[previous].weight) / 2 * saturateTermFrequency(pairCount, 1);
    }
    previous = index;
  }
  return score;
}

/** Counts the `leftPositions` that are followed by one of the `rightPositions` within `maxDistance`. */
function countPairs(leftPositions: readonly number[], rightPositions: readonly number[], maxDistance: number): number {
  let pairCount = 0;
  let rightIndex = 0;
  for (const left of leftPositions) {
    while (rightIndex < rightPositions.length && rightPositions[rightIndex] <= left) rightIndex++;
    if (rightIndex < rightPositions.length && rightPositions[rightIndex] - left <= maxDistance) pairCount++;
  }
  return pairCount;
}

/** Finds the earliest window of `width` positions from `start` with the highest BM25. With no match, its score is 0. */
export function findBestWindow(
  queryTerms: readonly { weight: number }[],
  matches: readonly number[],
  start: number,
  width: number,
): ScoredWindow {
  const counts = new Int32Array(queryTerms.length);
  let left = findLowerBound(matches, encodeMatch(start, 0));
  let bestScore = 0;
  let first = start;
  let last = start;
  for (let right = left, score = 0; right < matches.length; right++) {
    const added = matches[right] & TERM_INDEX_MASK;
    if (counts[added]++ < MARGINAL_SCORES.length) {
      score += queryTerms[added].weight * MARGINAL_SCORES[counts[added] - 1];
    }
    const position = matches[right] >> TERM_INDEX_BITS;
    for (; matches[left] >> TERM_INDEX_BITS <= position - width; left++) {
      const removed = matches[left] & TERM_INDEX_MASK;
      if (--counts[removed] < MARGINAL_SCORES.length) {
        score -= queryTerms[removed].weight * MARGINAL_SCORES[counts[removed]];
      }
    }
    // The epsilon prevents rounding errors from selecting a later window with an equal score.
    if (score > bestScore + 1e-9) {
      bestScore = score;
      first = matches[left] >> TERM_INDEX_BITS;
      last = position;
    }
  }
  return { score: bestScore, first, last };
}
