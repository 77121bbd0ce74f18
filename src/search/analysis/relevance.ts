import type { Analyzer } from "./analyzer.ts";
import { FUNCTION_WORDS, GENERIC_WORDS } from "./common_words.ts";
import { encodeMatch, MAX_QUERY_TERMS, TERM_INDEX_BITS, TERM_INDEX_MASK, type WeightedTerm } from "./occurrences.ts";
import type { QueryWord } from "./query.ts";
import { computeIdf, findBestWindow, saturateTermFrequency } from "./score.ts";
import { forEachToken, splitToken } from "./tokens.ts";

// Decides whether a hit bears on a request at all, which a ranking does not say. A source is scored on its best passage,
// in a unit that does not depend on the corpus: 1 is one occurrence of a word that no other document has.

export interface TopicTerm extends WeightedTerm {
  /** Whether it is a number or one of `GENERIC_WORDS`. */
  isGeneric: boolean;
}

/** The terms of a request, weighted for one corpus. */
export interface Topic {
  /** The highest-weighted of the terms that the corpus has. */
  terms: TopicTerm[];
  /** The weight of all terms, including those that the corpus lacks. */
  totalWeight: number;
}

export interface Relevance {
  /** The BM25 of the best passage and the title. */
  score: number;
  /** The share of `Topic.totalWeight` that they contain. */
  coverage: number;
  /** The number of their terms that are not generic, plus one if the title has such a term. */
  termCount: number;
  /** The position of the first match in the passage. */
  position: number;
}

/** A source is relevant if it meets one of `coverageRules`, or has `minTermCount` terms and is an outlier. */
export interface RelevancePolicy {
  minTermCount: number;
  /** The share of the best score that a source needs, unless it is an outlier. */
  minRelativeScore: number;
  coverageRules: readonly { minTermCount: number; minCoverage: number }[];
}

/** `query` is for a search that the caller asked for. The others are stricter, since nobody asked for their results. */
export const RELEVANCE_POLICIES = {
  query: { minTermCount: 1, minRelativeScore: 0.45, coverageRules: [{ minTermCount: 0, minCoverage: 0.4 }] },
  page: {
    minTermCount: 3,
    minRelativeScore: 0.6,
    coverageRules: [{ minTermCount: 3, minCoverage: 0.55 }, { minTermCount: 2, minCoverage: 0.8 }],
  },
  record: { minTermCount: 3, minRelativeScore: 0.6, coverageRules: [{ minTermCount: 3, minCoverage: 0.75 }] },
} as const satisfies Record<string, RelevancePolicy>;

const TERM_WEIGHTS = { part: 0.5, generic: 0.25 };
/** Added to the size of a corpus, so that a word is not common because two of three pages have it. */
const PRIOR_DOCUMENT_COUNT = 30;
const PASSAGE_WORD_COUNT = 100;
/** A term in the title counts as this many occurrences. */
const TITLE_FREQUENCY = 2;
/** The source at this rank shows what an unrelated one scores. An outlier exceeds it by both margins. */
const BASELINE_RANK = 5;
const OUTLIER_MARGIN = { difference: 0.85, ratio: 1.4 };
/** In a small corpus, the baseline is at least this factor times the square root of `Topic.totalWeight`. */
const MIN_BASELINE_FACTOR = 0.35;
/** The further terms of a long request are ignored. */
const MAX_TOPIC_TERMS = 120;

const CYRILLIC_LETTER = /[\u0400-\u04ff]/;

const commonTermsByKey = new Map<string, Record<"functionTerms" | "genericTerms", Set<string>>>();

/** The Russian words are included only if `words` need them, since their stemmer is slow to load. */
function getCommonTerms(words: readonly QueryWord[], analyzer: Analyzer) {
  const hasCyrillic = words.some(({ text }) => CYRILLIC_LETTER.test(text));
  const toTerms = (list: string) =>
    new Set(
      list.trim().split(/\s+/).filter((word) => hasCyrillic || !CYRILLIC_LETTER.test(word))
        .flatMap((word) => analyzer.toTerm(word) ?? []),
    );
  return commonTermsByKey.getOrInsertComputed(
    `${hasCyrillic} ${analyzer.languages.join()}`,
    () => ({ functionTerms: toTerms(FUNCTION_WORDS), genericTerms: toTerms(GENERIC_WORDS) }),
  );
}

/** Returns the terms of `words` other than function words. Their weights do not yet include document frequencies. */
export function listTopicTerms(words: readonly QueryWord[], analyzer: Analyzer): TopicTerm[] {
  const { functionTerms, genericTerms } = getCommonTerms(words, analyzer);
  const terms = new Map<string, TopicTerm>();
  const addTerm = (term: string, matchWeight: number) => {
    const isGeneric = genericTerms.has(term) || /^\d+$/.test(term);
    const weight = matchWeight * (isGeneric ? TERM_WEIGHTS.generic : 1);
    if (functionTerms.has(term) || weight <= (terms.get(term)?.weight ?? 0)) return;
    terms.set(term, { term, weight, isGeneric, isPrefix: false });
  };
  for (const { text, parts, identifierTerm, stackedTerms, isUnspaced } of words) {
    // Hyphenation is inconsistent, so a hyphenated word counts as its parts.
    const isIdentifier = identifierTerm !== undefined && !/^\p{L}+(-\p{L}+)+$/u.test(text);
    if (isIdentifier) addTerm(identifierTerm, 1);
    for (const { term, isStopWord } of parts) {
      if (!isStopWord) addTerm(term, isIdentifier || isUnspaced ? TERM_WEIGHTS.part : 1);
    }
    if (isIdentifier) { for (const term of stackedTerms) addTerm(term, TERM_WEIGHTS.part); }
  }
  return terms.values().take(MAX_TOPIC_TERMS).toArray();
}

/** Weights `terms` by their rarity among `documentCount` documents. */
export function createTopic(
  terms: readonly TopicTerm[],
  documentCount: number,
  countDocuments: (term: TopicTerm) => number,
): Topic {
  const getIdf = (frequency: number) => computeIdf(Math.max(1, frequency), documentCount + PRIOR_DOCUMENT_COUNT);
  const weighted = terms.map((term) => {
    const frequency = countDocuments(term);
    return { frequency, term: { ...term, weight: term.weight * getIdf(frequency) / getIdf(1) } };
  });
  return {
    terms: weighted.filter(({ frequency }) => frequency).map(({ term }) => term)
      .sort((a, b) => b.weight - a.weight).slice(0, MAX_QUERY_TERMS),
    totalWeight: weighted.reduce((sum, { term }) => sum + term.weight, 0),
  };
}

/**
 * Measures a document from its `matches`, which are `encodeMatch` values of `topic.terms`.
 * @param titleEnd The exclusive end position of the title.
 * @param textStart The position from which a passage may start.
 */
export function measureRelevance(topic: Topic, matches: readonly number[], titleEnd = 0, textStart = 0): Relevance {
  const { first, last } = findBestWindow(topic.terms, matches, textStart, PASSAGE_WORD_COUNT);
  const frequencies = new Map<TopicTerm, number>();
  let hasTitleTerm = false;
  for (const match of matches) {
    const [position, term] = [match >> TERM_INDEX_BITS, topic.terms[match & TERM_INDEX_MASK]];
    const isInTitle = position < titleEnd;
    if (!isInTitle && (position < first || position > last)) continue;
    frequencies.set(term, (frequencies.get(term) ?? 0) + (isInTitle ? TITLE_FREQUENCY : 1));
    hasTitleTerm ||= isInTitle && !term.isGeneric;
  }
  const relevance = { score: 0, coverage: 0, termCount: Number(hasTitleTerm), position: first };
  for (const [{ weight, isGeneric }, frequency] of frequencies) {
    relevance.score += weight * saturateTermFrequency(frequency, 1) / saturateTermFrequency(1, 1);
    relevance.coverage += weight / topic.totalWeight;
    if (!isGeneric) relevance.termCount++;
  }
  return relevance;
}

/** Returns a function that measures a text for which no index has the positions. */
export function createTextMeasurer(topic: Topic, analyzer: Analyzer): (text: string) => Relevance {
  const indexByTerm = new Map(topic.terms.map(({ term }, index) => [term, index]));
  const termIndexesByToken = new Map<string, number[]>();
  const listTermIndexes = (token: string) =>
    splitToken(token).flatMap(({ start, end }) =>
      indexByTerm.get(analyzer.toTerm(token.slice(start, end)) ?? "") ?? []
    );
  return (text) => {
    const matches: number[] = [];
    let position = 0;
    forEachToken(text, (token) => {
      for (const index of termIndexesByToken.getOrInsertComputed(token, listTermIndexes)) {
        matches.push(encodeMatch(position, index));
      }
      position++;
    });
    return measureRelevance(topic, matches);
  };
}

/** Returns the relevant ones of `candidates`, best first. They must be the top hits of a corpus, one for each source. */
export function selectRelevant<Candidate extends Relevance>(
  candidates: readonly Candidate[],
  { totalWeight }: Topic,
  { minTermCount, minRelativeScore, coverageRules }: RelevancePolicy,
): Candidate[] {
  const ranked = candidates.toSorted((a, b) => b.score - a.score);
  const baseline = Math.max(ranked[BASELINE_RANK - 1]?.score ?? 0, MIN_BASELINE_FACTOR * Math.sqrt(totalWeight));
  const outlierScore = Math.max(baseline + OUTLIER_MARGIN.difference, baseline * OUTLIER_MARGIN.ratio);
  return ranked.filter(({ score, coverage, termCount }) =>
    score >= outlierScore && termCount >= minTermCount ||
    score >= minRelativeScore * ranked[0].score &&
      coverageRules.some((rule) => termCount >= rule.minTermCount && coverage >= rule.minCoverage)
  );
}
