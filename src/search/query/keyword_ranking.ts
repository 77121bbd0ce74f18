import FlatQueue from "flatqueue";
import {
  dropStopWords,
  findTermOccurrences,
  getPostingWeight,
  MAX_QUERY_TERMS,
  PAGE_ID_MASK,
  scorePage,
  type SearchQuery,
  type TermOccurrences,
  type WeightedTerm,
} from "../analysis/mod.ts";
import type { ForwardIndexCache, ForwardIndexEntry } from "./forward_index.ts";
import {
  createQueryPredicate,
  loadQueryPostings,
  type QueryPostings,
  runWithPageScratchArray,
} from "./query_postings.ts";
import type { ScopedTextIndex } from "./scoped_text_index.ts";

/** The number of top candidates that are scored exactly. */
export const RERANK_COUNT = 16;
/** The number of hits after the first `RERANK_COUNT` that are also ranked from truncated posting lists. */
const SECOND_TIER_COUNT = 100;
export const SUPERSEDED_SCORE_FACTOR = 0.5;
/** Breaks score ties by page id. Exceeds rounding error, but `id * factor` is far below any posting weight. */
const TIE_BREAK_FACTOR = 1e-12;

/** Parallel arrays of page ids and their approximate scores. */
interface PageScores {
  ids: number[];
  scores: number[];
}

/**
 * Ranks the pages that match a query in two stages. The postings give each page an approximate score, and the top
 * `RERANK_COUNT` pages are scored exactly from their entries. The order depends only on the query and the wiki, not on
 * how many hits are consumed, so pagination neither skips nor repeats a page.
 */
export class KeywordRanking {
  readonly queryTerms: readonly WeightedTerm[];
  /** Whether a page satisfies the query's phrases, its exclusions and `requireAll`. */
  readonly satisfiesConditions: (id: number) => boolean;
  readonly #initialDepth: number;
  readonly #initialScores: PageScores;
  /** The exact scores of the top candidates. Set by `iterateByRelevance`. */
  #topScores: number[] = [];

  constructor(
    private readonly index: ScopedTextIndex,
    private readonly entries: ForwardIndexCache,
    private readonly query: SearchQuery,
    requireAll: boolean,
  ) {
    const hasConditions = requireAll || query.required.length > 0 || query.excluded.length > 0;
    const postings = loadQueryPostings(index, query.words, hasConditions ? Infinity : computeListDepth(query, index));
    const terms = [...postings.listsByTerm.keys()];
    const topTerms = terms.length > MAX_QUERY_TERMS &&
      terms.toSorted((a, b) => b.weight - a.weight).slice(0, MAX_QUERY_TERMS);
    this.queryTerms = topTerms ? terms.filter((term) => topTerms.includes(term)) : terms;
    this.#initialDepth = postings.depth;
    this.#initialScores = sumApproximateScores(postings, index.pageIdBound);
    this.satisfiesConditions = createQueryPredicate(index, entries, query, requireAll);
  }

  /** Yields the ids of all matching pages, best first. Hits after the first `RERANK_COUNT` are computed lazily. */
  *iterateByRelevance(): Generator<number> {
    const yieldedIds = new Set<number>();
    const topIds = [...this.#iterateTier(RERANK_COUNT, RERANK_COUNT, yieldedIds)];
    const scores = this.computeExactScores(topIds);
    this.#topScores = [...scores.values()];
    yield* topIds.sort((a, b) => scores.get(b)! - scores.get(a)! || a - b);
    yield* this.#iterateTier(RERANK_COUNT + SECOND_TIER_COUNT, SECOND_TIER_COUNT, yieldedIds);
    yield* this.#iterateTier(Infinity, Infinity, yieldedIds);
  }

  /** Counts the hits that score at least `fraction` of the best one, or returns Infinity if all top candidates do. */
  countStrongHits(fraction: number): number {
    const minScore = Math.max(...this.#topScores) * fraction;
    const hitCount = this.#topScores.filter((score) => score >= minScore).length;
    return hitCount < this.#topScores.length ? hitCount : Infinity;
  }

  /** Returns the ids of all matching pages, unordered. */
  listMatchingIds(): number[] {
    return this.#getApproximateScores(Infinity).ids.filter(this.satisfiesConditions);
  }

  getOccurrences(entry: ForwardIndexEntry): TermOccurrences {
    return entry.occurrences ??= findTermOccurrences(entry.terms, this.queryTerms);
  }

  computeExactScores(ids: number[]): Map<number, number> {
    const entries = this.entries.getEntries(ids) as ForwardIndexEntry[];
    // The average is over `ids` only, because a wiki-wide statistic would leak information about pages out of scope.
    const averageWordCount = entries.reduce((sum, { terms }) => sum + terms.wordCount, 1) / ids.length;
    return new Map(entries.map((entry, index) => {
      const score = scorePage(entry.terms, this.queryTerms, this.getOccurrences(entry), averageWordCount);
      return [ids[index], entry.isSuperseded ? score * SUPERSEDED_SCORE_FACTOR : score];
    }));
  }

  /** Returns scores from at least the top `depth` postings of each term. */
  #getApproximateScores(depth: number): PageScores {
    if (depth <= this.#initialDepth) return this.#initialScores;
    return sumApproximateScores(loadQueryPostings(this.index, this.query.words, depth), this.index.pageIdBound);
  }

  /** Yields the top `count` pages by approximate score that are not in `yieldedIds`. Ties are in ascending id order. */
  *#iterateTier(depth: number, count: number, yieldedIds: Set<number>): Generator<number> {
    const { ids, scores } = this.#getApproximateScores(depth);
    const queue = new FlatQueue<number>();
    for (let index = 0; index < ids.length; index++) {
      queue.push(ids[index], ids[index] * TIE_BREAK_FACTOR - scores[index]);
    }
    for (let id; count > 0 && (id = queue.pop());) {
      if (yieldedIds.has(id) || !this.satisfiesConditions(id)) continue;
      yieldedIds.add(id);
      count--;
      yield id;
    }
  }
}

/** Returns how many postings to read per term. More terms need longer lists, since a top hit must be in several. */
function computeListDepth({ words }: SearchQuery, { pageCount }: ScopedTextIndex): number {
  const termCount = dropStopWords(words).flatMap(({ parts }) => parts).length;
  return termCount === 1 ? RERANK_COUNT : Math.min(termCount, 8) * Math.max(100, Math.ceil(Math.sqrt(pageCount)));
}

function sumApproximateScores({ listsByTerm, depth }: QueryPostings, pageIdBound: number): PageScores {
  const sums: PageScores = { ids: [], scores: [] };
  runWithPageScratchArray(pageIdBound, (slots) => {
    for (const [{ weight, isPrefix }, list] of listsByTerm) {
      // A page that is absent from a truncated list may still contain the term, so subtract its expected weight.
      const baselineWeight = list.length === depth && !isPrefix ? getPostingWeight(list.at(-1)!) / 2 : 0;
      addPostingScores(sums, slots, list, weight, baselineWeight);
    }
  });
  return sums;
}

/** `slots` maps a page id to its index in `ids` plus one. */
function addPostingScores(
  { ids, scores }: PageScores,
  slots: Int32Array,
  postings: readonly number[],
  termWeight: number,
  baselineWeight: number,
): void {
  for (let index = 0; index < postings.length; index++) {
    const id = postings[index] & PAGE_ID_MASK;
    const score = termWeight * (getPostingWeight(postings[index]) - baselineWeight);
    if (slots[id]) scores[slots[id] - 1] += score;
    else slots[id] = ids.push(id), scores.push(score);
  }
}
