import {
  completeIndexRebuild,
  isSearchIndexComplete,
  readLanguages,
  type ScopedDatabase,
  type Wiki,
} from "../../store/mod.ts";
import {
  Analyzer,
  createTopic,
  findTermOccurrences,
  listTopicTerms,
  MAX_QUERY_TERMS,
  measureRelevance,
  parseQueryWords,
  parseSearchQuery,
  type Relevance,
  RELEVANCE_POLICIES,
  selectRelevant,
  type Topic,
} from "../analysis/mod.ts";
import { ForwardIndexCache, type ForwardIndexEntry } from "./forward_index.ts";
import { KeywordRanking, RERANK_COUNT } from "./keyword_ranking.ts";
import { ScopedTextIndex } from "./scoped_text_index.ts";

// Applies the relevance rule to pages. It is an entry point of its own, since it needs no Markdown parser.

export interface RelevantPage {
  pageId: number;
  /** The line at which the best passage or its section starts. Undefined if that is near the start of the page. */
  line?: number;
  superseded: boolean;
}

/** An excerpt starts at the beginning of the page if the passage starts within this many words of it. */
const MAX_LEADING_WORDS = 100;
/** Otherwise it starts at the passage's heading, if that is within this many lines. */
const MAX_HEADING_DISTANCE = 6;

/** Returns the pages that clearly bear on `prompt`, best first. It uses no prefixes, corrections or embeddings. */
export async function findPagesForPrompt(
  context: ScopedDatabase & { wiki: Wiki },
  prompt: string,
): Promise<RelevantPage[]> {
  const { db, wiki } = context;
  if (!isSearchIndexComplete(db)) await completeIndexRebuild(wiki);
  return db.runInSnapshot(() => {
    const [index, entries] = [new ScopedTextIndex(context, {}), new ForwardIndexCache(db)];
    if (!index.pageCount) return [];
    const analyzer = Analyzer.getInstance(readLanguages(db));
    const terms = listTopicTerms(parseQueryWords(prompt, analyzer), analyzer);
    const topic = createTopic(terms, index.pageCount, ({ term }) => index.countPagesWithTerm(term));
    const words = topic.terms.filter(({ isGeneric }) => !isGeneric).map(({ term }) => ({
      text: term,
      parts: [{ term, isStopWord: false }],
      stackedTerms: [],
      isStopWord: false,
      isUnspaced: false,
    }));
    if (!words.length) return [];
    const ranking = new KeywordRanking(index, entries, { words, required: [], excluded: [] }, false);
    const candidates = ranking.iterateByRelevance().take(RERANK_COUNT).map((pageId) => {
      const entry = entries.getEntry(pageId)!;
      return { pageId, entry, ...measurePage(topic, entry) };
    }).toArray();
    return selectRelevant(candidates, topic, RELEVANCE_POLICIES.page).map(({ pageId, entry, position }) => ({
      pageId,
      line: findExcerptLine(entry, position),
      superseded: entry.isSuperseded,
    }));
  });
}

/**
 * Returns the relevant ones of `hits`, in their order.
 * @param corrections The spelling that the search used instead of a word of `query`.
 */
export function omitWeakHits<Hit extends { pageId: number }>(
  scoped: ScopedDatabase,
  hits: Hit[],
  query: string,
  corrections: Record<string, string> = {},
): Hit[] {
  const analyzer = Analyzer.getInstance(readLanguages(scoped.db));
  const words = parseSearchQuery(query, analyzer).words.flatMap((word) =>
    Object.hasOwn(corrections, word.text) ? parseSearchQuery(corrections[word.text], analyzer).words : word
  );
  const terms = listTopicTerms(words, analyzer);
  if (!terms.length) return hits;
  const prefixByTerm = new Map(
    words.map(({ identifierTerm, parts, prefix }) => [identifierTerm ?? parts[0].term, prefix]),
  );
  return scoped.db.runInSnapshot(() => {
    const [index, entries] = [new ScopedTextIndex(scoped, {}), new ForwardIndexCache(scoped.db)];
    const topic = createTopic(terms, index.pageCount, ({ term }) => {
      const prefix = prefixByTerm.get(term);
      return index.countPagesWithTerm(term) || (prefix ? index.listPrefixPostings(prefix, 1).length : 0);
    });
    // As in the search, a longer word counts in a page that lacks the word itself.
    const prefixTerms = topic.terms.flatMap((term) => {
      const prefix = prefixByTerm.get(term.term);
      return prefix ? { ...term, term: prefix, isPrefix: true, exactTerm: term.term } : [];
    });
    topic.terms = [...topic.terms, ...prefixTerms].slice(0, MAX_QUERY_TERMS);
    const candidates = hits.flatMap((hit) => {
      const entry = entries.getEntry(hit.pageId);
      return entry ? { hit, ...measurePage(topic, entry) } : [];
    });
    const relevantHits = new Set(selectRelevant(candidates, topic, RELEVANCE_POLICIES.query).map(({ hit }) => hit));
    return hits.filter((hit) => relevantHits.has(hit));
  });
}

function measurePage(topic: Topic, { terms }: ForwardIndexEntry): Relevance {
  return measureRelevance(topic, findTermOccurrences(terms, topic.terms).matches, terms.pathStart, terms.pathStart);
}

function findExcerptLine({ terms }: ForwardIndexEntry, position: number): number | undefined {
  if (position - terms.bodyStart < MAX_LEADING_WORDS) return undefined;
  const { line } = terms.findCheckpointRange(position, position);
  for (let distance = 0; distance <= MAX_HEADING_DISTANCE; distance++) {
    if (terms.findHeadingIndex(line - distance - 1) < terms.findHeadingIndex(line)) return line - distance;
  }
  return line;
}
