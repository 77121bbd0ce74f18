import {
  computeIdf,
  dropStopWords,
  findPhrasePositions,
  PAGE_ID_MASK,
  type QueryPhrase,
  type QueryWord,
  type SearchQuery,
  type WeightedTerm,
} from "../analysis/mod.ts";
import type { ForwardIndexCache } from "./forward_index.ts";
import type { ScopedTextIndex } from "./scoped_text_index.ts";

/** A shorter word is matched as a prefix only if no page contains the word itself. */
const MIN_PREFIX_CHARS = 3;
/** The minimum `limit` for reading the postings of a prefix. */
const MIN_PREFIX_DEPTH = 500;
/** The weight of each type of partial match, relative to 1 for the word as typed. */
const MATCH_WEIGHTS = { part: 0.5, prefix: 0.3, hyphenated: 0.1 };

export interface QueryPostings {
  listsByTerm: Map<WeightedTerm, readonly number[]>;
  /** The limit on the postings that were read per term, or Infinity if no list was truncated. */
  depth: number;
}

type PagePredicate = (pageId: number) => boolean;

let pageSlots = new Int32Array();

/**
 * Calls `callback` with a zeroed array indexed by page id. It is reused because allocation is slower than a search.
 */
export function runWithPageScratchArray<Result>(pageIdBound: number, callback: (slots: Int32Array) => Result): Result {
  if (pageSlots.length < pageIdBound) pageSlots = new Int32Array(pageIdBound * 1.25);
  try {
    return callback(pageSlots);
  } finally {
    pageSlots.fill(0);
  }
}

/** Weights each term of `words` by its inverse document frequency, and reads its top `depth` postings. */
export function loadQueryPostings(index: ScopedTextIndex, words: readonly QueryWord[], depth: number): QueryPostings {
  const listsByTerm: QueryPostings["listsByTerm"] = new Map();
  let isTruncated = false;
  const loadedLists = new Map<string, readonly number[]>();
  const rankedWords = new Set(dropStopWords(words));
  const isSingleTerm = rankedWords.size === 1 && [...rankedWords][0].parts.length === 1;
  const addTerm = (term: string, matchWeight: number, position?: number) => {
    if (loadedLists.has(term)) return;
    const list = index.listPostings(term, depth);
    loadedLists.set(term, list);
    isTruncated ||= list.length === depth;
    if (!list.length) return;
    // IDF only weights terms relative to each other, so the pages of a single common term need not be counted.
    const idf = isSingleTerm && list.length === depth ? 1 : computeIdf(index.countPagesWithTerm(term), index.pageCount);
    listsByTerm.set({ term, isPrefix: false, weight: matchWeight * idf, position, exactTerm: undefined }, list);
  };

  let position = 0;
  for (const word of words) {
    if (rankedWords.has(word)) {
      const { parts, identifierTerm, stackedTerms } = word;
      // Hyphenation is inconsistent, so only other identifiers are weighted higher as a whole than as parts.
      const isHyphenated = /^\p{L}+(-\p{L}+)+$/u.test(word.text);
      if (identifierTerm) addTerm(identifierTerm, isHyphenated ? MATCH_WEIGHTS.hyphenated : 1);
      for (const part of dropStopWords(parts)) {
        addTerm(part.term, identifierTerm && !isHyphenated ? MATCH_WEIGHTS.part : 1, position + parts.indexOf(part));
      }
      for (const term of stackedTerms) addTerm(term, MATCH_WEIGHTS.part);
    }
    position += word.parts.length;
  }

  for (const word of rankedWords) {
    const prefix = getEffectivePrefix(index, word);
    const exactTerm = word.identifierTerm ?? word.parts[0].term;
    if (!prefix || loadedLists.has(`${prefix}*`)) continue;
    loadedLists.set(`${prefix}*`, []);
    const exactList = loadedLists.get(exactTerm) ?? [];
    // If `depth` pages match exactly, pages with only a prefix match rank too low to be needed.
    if (exactList.length === depth) continue;
    const prefixDepth = Math.max(depth, MIN_PREFIX_DEPTH);
    const prefixList = index.listPrefixPostings(prefix, prefixDepth);
    isTruncated ||= prefixList.length === prefixDepth;
    const list = prefixList.length ? selectPrefixOnlyPostings(index, prefixList, exactList) : prefixList;
    if (!list.length) continue;
    const idf = computeIdf(list.length + exactList.length, index.pageCount);
    const weight = (exactList.length ? MATCH_WEIGHTS.prefix : 1) * idf;
    listsByTerm.set({ term: prefix, isPrefix: true, weight, position: undefined, exactTerm }, list);
  }
  return { listsByTerm, depth: isTruncated ? depth : Infinity };
}

/** Returns the highest-weight posting of each page that is in `prefixList` but not in `exactList`. */
function selectPrefixOnlyPostings(
  { pageIdBound }: ScopedTextIndex,
  prefixList: readonly number[],
  exactList: readonly number[],
): number[] {
  const selected: number[] = [];
  // A page's slot is its index in `selected` plus one, or -1 if the page is in `exactList`.
  runWithPageScratchArray(pageIdBound, (slots) => {
    for (let index = 0; index < exactList.length; index++) slots[exactList[index] & PAGE_ID_MASK] = -1;
    for (let index = 0; index < prefixList.length; index++) {
      const id = prefixList[index] & PAGE_ID_MASK;
      if (slots[id] > 0) selected[slots[id] - 1] = Math.min(selected[slots[id] - 1], prefixList[index]);
      else if (!slots[id]) slots[id] = selected.push(prefixList[index]);
    }
  });
  return selected;
}

function getEffectivePrefix(index: ScopedTextIndex, { prefix, identifierTerm, parts }: QueryWord): string | undefined {
  return prefix && (prefix.length >= MIN_PREFIX_CHARS || !index.hasTerm(identifierTerm ?? parts[0].term))
    ? prefix
    : undefined;
}

/** Whether `index` contains `word` as a whole, as a prefix or as separate parts. */
export function isWordIndexed(index: ScopedTextIndex, word: QueryWord): boolean {
  const { parts, identifierTerm, prefix, isUnspaced } = word;
  const isPartIndexed = ({ term }: { term: string }) => index.hasTerm(term);
  return (isUnspaced ? parts.some(isPartIndexed) : parts.every(isPartIndexed)) ||
    !!identifierTerm && index.hasTerm(identifierTerm) ||
    !!prefix && index.listPrefixPostings(prefix, 1).length > 0;
}

/** Returns a predicate that checks the `required` and `excluded` phrases and, if `requireAll` is set, all `words`. */
export function createQueryPredicate(
  index: ScopedTextIndex,
  entries: ForwardIndexCache,
  { words, required, excluded }: SearchQuery,
  requireAll: boolean,
): PagePredicate {
  const createPhrasePredicate = (phrase: QueryPhrase): PagePredicate => {
    // The posting lists eliminate most pages, so few entries are read.
    const predicates = dropStopWords(phrase).map((word) => createWordPredicate(index, word));
    const isSingleTerm = phrase.length === 1 && phrase[0].parts.length === 1;
    return (id) =>
      predicates.every((hasWord) => hasWord(id)) &&
      (isSingleTerm || findPhrasePositions(entries.getEntry(id)!.terms, phrase).length > 0);
  };
  const wordPredicates = requireAll ? words.map((word) => createWordPredicate(index, word)) : [];
  const requiredPredicates = required.map(createPhrasePredicate);
  const excludedPredicates = excluded.map(createPhrasePredicate);
  return (id) =>
    wordPredicates.every((hasWord) => hasWord(id)) &&
    requiredPredicates.every((hasPhrase) => hasPhrase(id)) &&
    !excludedPredicates.some((hasPhrase) => hasPhrase(id));
}

/** Returns a predicate that tests whether a page contains `word` as a whole, as a prefix or as all of its parts. */
function createWordPredicate(index: ScopedTextIndex, word: QueryWord): PagePredicate {
  const prefix = getEffectivePrefix(index, word);
  const partFlags = word.parts.map(({ term }) => index.toPageFlags(index.listPostings(term)));
  const wordFlags = index.toPageFlags(
    word.identifierTerm ? index.listPostings(word.identifierTerm) : [],
    prefix ? index.listPrefixPostings(prefix) : [],
  );
  return (id) => wordFlags[id] === 1 || partFlags.every((flags) => flags[id] === 1);
}
