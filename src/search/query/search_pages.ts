import { getCitationsByPageId } from "../../citations/mod.ts";
import type { NearestNeighbors, NearestPassage } from "../../embeddings/index/mod.ts";
import { ModelError, readModelSetting } from "../../embeddings/mod.ts";
import {
  completeIndexRebuild,
  type Database,
  isSearchIndexComplete,
  type PageFilter,
  type PageSort,
  queryPages,
  readLanguages,
  type ScopedDatabase,
  sql,
  type Wiki,
} from "../../store/mod.ts";
import {
  Analyzer,
  dropStopWords,
  Highlighter,
  parseSearchQuery,
  type QueryPhrase,
  type QueryWord,
  type SearchQuery,
  type Snippet,
} from "../analysis/mod.ts";
import { preferAnswerSnippet } from "./answer_snippet.ts";
import { ForwardIndexCache, type HitPage, readHitPages } from "./forward_index.ts";
import { readKeywordSnippet, readLiteralSnippet, readSemanticSnippet } from "./hit_snippets.ts";
import { HybridRanking } from "./hybrid_ranking.ts";
import { KeywordRanking } from "./keyword_ranking.ts";
import { findPagesWithLiteral } from "./literal.ts";
import { createQueryPredicate, isWordIndexed } from "./query_postings.ts";
import { ScopedTextIndex } from "./scoped_text_index.ts";
import { completeWord, correctSpelling } from "./word_correction.ts";

export interface SearchRequest {
  query: string;
  filter: PageFilter;
  sort: PageSort | "relevance";
  limit: number;
  offset: number;
  requireAll: boolean;
  exact: boolean;
  /** Ends the first page of a keyword ranking at this fraction of the best score. */
  minRelativeScore?: number;
  snippetChars: number;
  /** Enables hybrid ranking if set. Called inside the search's database snapshot. */
  findNeighbors?(): NearestNeighbors;
}

export interface PageHit extends Snippet {
  page: HitPage;
  /** The last heading on or before `line`. */
  section?: string;
  superseded: boolean;
  supersededBy?: string;
  /** The entries of the page's `code:` key, if it has any. */
  citations?: string[];
}

export interface SearchResult {
  hits: PageHit[];
  hasMore: boolean;
  /** Maps each query word with no match in the scope and filter to the correction used instead, if any. */
  unmatched: Map<string, string | undefined>;
}

interface SemanticRanking extends Pick<SearchRequest, "findNeighbors"> {
  /** Set if semantic ranking was requested, explicitly or by setting a model. */
  mode?: "hybrid" | "keyword";
  /** The reason that semantic ranking is unavailable. */
  notice?: string;
}

type SearchContext = ScopedDatabase & { wiki: Wiki };

const MAX_CORRECTED_WORDS = 3;

/** Returns up to `request.limit` hits from `request.offset`. An empty query selects pages by the filter alone. */
export async function searchPages(context: SearchContext, request: SearchRequest): Promise<SearchResult> {
  const { query, filter, sort, limit, offset, exact } = request;
  if (!exact || !query) return searchCompleteIndex(context, request);
  const ids = await findPagesWithLiteral(context, filter, query, sort === "relevance" ? offset + limit + 1 : Infinity);
  return context.db.runInSnapshot(() => new SearchExecutor(context, request).buildLiteralResult(ids));
}

/** Runs the search after completing any index rebuild for a new analyzer or languages, so no page is omitted. */
async function searchCompleteIndex(context: SearchContext, request: SearchRequest): Promise<SearchResult> {
  const { db, wiki } = context;
  while (true) {
    const result = db.runInSnapshot(() =>
      isSearchIndexComplete(db) ? new SearchExecutor(context, request).searchIndex() : undefined
    );
    if (result) return result;
    await completeIndexRebuild(wiki);
  }
}

/** Embeds `query` for a hybrid search. The vector index is imported only if a model is set. */
export async function prepareSemanticRanking(
  context: SearchContext,
  query: string,
  filter: PageFilter,
  mode: SemanticRanking["mode"],
): Promise<SemanticRanking> {
  if (mode === "keyword") return {};
  const setting = readModelSetting(context.db);
  if (!setting) return mode ? fallBackToKeywords("no model is set; `wiki model pull` sets one") : {};
  const text = getEmbeddingQueryText(query, context.wiki.languages);
  if (!text) return {};
  const { prepareNeighborSearch } = await import("../../embeddings/index/mod.ts");
  try {
    return { mode: "hybrid", findNeighbors: await prepareNeighborSearch(context, setting, text, filter) };
  } catch (error) {
    if (error instanceof ModelError) return fallBackToKeywords(error.message);
    throw error;
  }
}

function fallBackToKeywords(reason: string): SemanticRanking {
  return { mode: "keyword", notice: `Searched by keyword only: ${reason}.` };
}

/** Returns `query` without its exclusions, or "" if it has no other words. */
function getEmbeddingQueryText(query: string, languages: readonly string[]): string {
  const { words, excluded } = parseSearchQuery(query, Analyzer.getInstance(languages));
  return excluded.length || !words.length ? words.map((word) => word.text).join(" ") : query;
}

/** Executes one request in one snapshot of the database. */
class SearchExecutor {
  readonly db: Database;
  readonly analyzer: Analyzer;
  readonly index: ScopedTextIndex;
  readonly entries: ForwardIndexCache;
  readonly #unmatched: SearchResult["unmatched"] = new Map();

  constructor(readonly scoped: ScopedDatabase, private readonly request: SearchRequest) {
    this.db = scoped.db;
    this.analyzer = Analyzer.getInstance(readLanguages(scoped.db));
    this.index = new ScopedTextIndex(scoped, request.filter);
    this.entries = new ForwardIndexCache(scoped.db);
  }

  searchIndex(): SearchResult {
    const { query: text, sort, requireAll, findNeighbors, offset, minRelativeScore } = this.request;
    const query = parseSearchQuery(text, this.analyzer);
    if (!query.words.length) return this.#buildQueryResult(this.#selectWithoutWords(query));
    let ranking = new KeywordRanking(this.index, this.entries, query, requireAll);
    const words = this.#correctWords(query.words);
    if (words) ranking = new KeywordRanking(this.index, this.entries, { ...query, words }, requireAll);
    const hybrid = findNeighbors && new HybridRanking(ranking, findNeighbors(), this.entries, query);
    const pages = sort === "relevance"
      ? this.#readRankedPages((hybrid ?? ranking).iterateByRelevance())
      : this.#readSortedPages(ranking.listMatchingIds());
    const strongPages = minRelativeScore && !offset && !hybrid
      ? pages.slice(0, ranking.countStrongHits(minRelativeScore))
      : pages;
    const result = this.#buildQueryResult(strongPages, ranking, query.required[0], hybrid?.snippetPassages);
    return { ...result, hasMore: pages.length > result.hits.length };
  }

  buildLiteralResult(ids: number[]): SearchResult {
    const { query, sort, snippetChars } = this.request;
    const pages = sort === "relevance" ? this.#readRankedPages(ids.values()) : this.#readSortedPages(ids);
    return this.#buildResult(pages, (page) => readLiteralSnippet(this.db, page, query, snippetChars));
  }

  /** Handles a `query` that is empty or has only exclusions or punctuation. */
  #selectWithoutWords(query: SearchQuery): HitPage[] {
    if (query.excluded.length) {
      const ids = this.db.all<{ id: number }>(sql`SELECT id FROM pages`).map(({ id }) => id);
      return this.#readSortedPages(ids.filter(createQueryPredicate(this.index, this.entries, query, false)));
    }
    const text = this.request.query.trim();
    if (!text) return this.#readSortedPages();
    this.#unmatched.set(text, undefined);
    return [];
  }

  /** Returns `words` with completions and corrections, or undefined if there are none. Records the unmatched words. */
  #correctWords(words: readonly QueryWord[]): QueryWord[] | undefined {
    const replacements = new Map<string, QueryWord | undefined>();
    for (const word of dropStopWords(words)) {
      if (replacements.has(word.text)) continue;
      let replacement = completeWord(this, word);
      if (!replacement && !isWordIndexed(this.index, word)) {
        replacement = this.#unmatched.size < MAX_CORRECTED_WORDS ? correctSpelling(this, word) : undefined;
        this.#unmatched.set(word.text, replacement?.text);
      }
      replacements.set(word.text, replacement);
    }
    return replacements.values().some(Boolean) ? words.map((word) => replacements.get(word.text) ?? word) : undefined;
  }

  /** Reads up to `limit + 1` pages, as does `#readSortedPages`. The extra page determines `hasMore`. */
  #readRankedPages(rankedIds: IteratorObject<number>): HitPage[] {
    const { limit, offset } = this.request;
    return readHitPages(this.scoped, rankedIds.drop(offset).take(limit + 1).toArray());
  }

  #readSortedPages(ids?: number[]): HitPage[] {
    const { filter, sort, limit, offset } = this.request;
    return queryPages(this.scoped, filter, {
      sort: sort === "relevance" ? "-updated" : sort,
      limit: limit + 1,
      offset,
      ids,
    });
  }

  #buildQueryResult(
    pages: HitPage[],
    ranking?: KeywordRanking,
    phrase?: QueryPhrase,
    snippetPassages?: Map<number, NearestPassage>,
  ): SearchResult {
    const { snippetChars } = this.request;
    const highlighter = new Highlighter(ranking?.queryTerms ?? [], this.analyzer);
    return this.#buildResult(pages, (page) => {
      const passage = !phrase && snippetPassages?.get(page.id);
      const entry = this.entries.getEntry(page.id);
      const matches = entry && !passage && ranking?.getOccurrences(entry).matches || [];
      const snippet = passage
        ? readSemanticSnippet(this.db, page, passage, highlighter, snippetChars)
        : entry && readKeywordSnippet(this.db, page, entry.terms, { highlighter, matches, phrase }, snippetChars);
      if (!snippet || !entry) return snippet ?? { snippet: "", marks: [], line: 1 };
      const answer = preferAnswerSnippet(this.db, page, entry, snippet, { highlighter, maxChars: snippetChars });
      // A required phrase stays visible if only the rejected options contain it.
      return phrase && answer.marks.length < dropStopWords(phrase).length ? snippet : answer;
    });
  }

  #buildResult(pages: HitPage[], readSnippet: (page: HitPage) => Snippet): SearchResult {
    const citations = getCitationsByPageId(this.db, pages.map(({ id }) => id));
    const hits = pages.slice(0, this.request.limit).map((page): PageHit => {
      const entry = this.entries.getEntry(page.id);
      const { snippet, marks, line } = readSnippet(page);
      const section = entry?.headings.split("\n")[entry.terms.findHeadingIndex(line)];
      return {
        page,
        snippet,
        marks,
        line,
        section,
        superseded: !!entry?.isSuperseded,
        supersededBy: entry?.supersededBy,
        citations: citations.get(page.id),
      };
    });
    return { hits, hasMore: pages.length > hits.length, unmatched: this.#unmatched };
  }
}
