import type { PageTerms } from "./page_terms.ts";
import { mergeSortedLists } from "./posting.ts";
import type { QueryPhrase, QueryWord } from "./query.ts";

export const TERM_INDEX_BITS = 6;
/** The maximum number of query terms on which a page is scored. */
export const MAX_QUERY_TERMS = 1 << TERM_INDEX_BITS;
export const TERM_INDEX_MASK = MAX_QUERY_TERMS - 1;

/** A query term with its weight for scoring. */
export interface WeightedTerm {
  term: string;
  /** Whether it matches every longer term that starts with `term`. */
  isPrefix: boolean;
  /** The inverse document frequency, multiplied by a factor for the type of match. */
  weight: number;
  /** The position among the query's words. Undefined for a stacked token or a prefix. */
  position?: number;
  /** For a prefix, the term of the query word itself. Prefix matches are ignored in a page that contains it. */
  exactTerm?: string;
}

/** The occurrences of a query's terms in one page. */
export interface TermOccurrences {
  /** The ascending positions of each query term, by its index. */
  positionsByTerm: number[][];
  /** All occurrences as `encodeMatch` values, in ascending order. */
  matches: readonly number[];
}

/** Maps the start position of each occurrence to its exclusive end. */
type SpanMap = Map<number, number>;

/** Maps a page's term id to the index of its query term plus one. All zero between `findTermOccurrences` calls. */
let termLookupTable = new Uint8Array(1 << 12);

/** Packs `position` and `termIndex` into one integer that sorts by position. */
export function encodeMatch(position: number, termIndex: number): number {
  return position << TERM_INDEX_BITS | termIndex;
}

/** One scan of `page` finds all exact terms. Each prefix needs another scan, since it may match the same page terms. */
export function findTermOccurrences(page: PageTerms, queryTerms: readonly WeightedTerm[]): TermOccurrences {
  if (termLookupTable.length < page.termIdBound) termLookupTable = new Uint8Array(page.termIdBound);
  const positionsByTerm: number[][] = [];
  for (let termIndex = 0; termIndex < queryTerms.length; termIndex++) {
    positionsByTerm.push([]);
    const id = queryTerms[termIndex].isPrefix ? 0 : page.findTermId(queryTerms[termIndex].term);
    if (id) termLookupTable[id] = termIndex + 1;
  }
  let allMatches = scanPageAndClearTable(page);
  for (let termIndex = 0; termIndex < queryTerms.length; termIndex++) {
    const { term, isPrefix, exactTerm } = queryTerms[termIndex];
    if (!isPrefix || exactTerm && page.findTermId(exactTerm)) continue;
    const ids = page.findTermIdsByPrefix(term);
    for (const id of ids) termLookupTable[id] = termIndex + 1;
    if (ids.length) allMatches = mergeSortedLists(allMatches, scanPageAndClearTable(page));
  }

  const matches: number[] = [];
  for (let index = 0; index < allMatches.length; index++) {
    const positions = positionsByTerm[allMatches[index] & TERM_INDEX_MASK];
    const position = allMatches[index] >> TERM_INDEX_BITS;
    // A prefix may match both an identifier and its first word, which have the same position.
    if (positions.length && positions[positions.length - 1] === position) continue;
    positions.push(position);
    matches.push(allMatches[index]);
  }
  return { positionsByTerm, matches };
}

/** Returns the matches of the term ids that are set in `termLookupTable`, and clears the table. */
function scanPageAndClearTable(page: PageTerms): readonly number[] {
  const matches = mergeSortedLists(scanTermIds(page.words), scanTermIds(page.stackedTokens, page.stackedPositions));
  termLookupTable.fill(0, 0, page.termIdBound);
  return matches;
}

function scanTermIds(ids: ArrayLike<number>, positions?: ArrayLike<number>): number[] {
  const matches: number[] = [];
  const table = termLookupTable;
  for (let index = 0; (index = findNextMatchIndex(ids, table, index)) >= 0; index++) {
    matches.push(encodeMatch(positions ? positions[index] : index, table[ids[index]] - 1));
  }
  return matches;
}

function findNextMatchIndex(ids: ArrayLike<number>, table: Uint8Array, from: number): number {
  for (let index = from, { length } = ids; index < length; index++) if (table[ids[index]] !== 0) return index;
  return -1;
}

/** Returns the start positions at which `page` has the words of `phrase` consecutively, in any inflected form. */
export function findPhrasePositions(page: PageTerms, phrase: QueryPhrase): number[] {
  return [...findSequenceSpans(phrase, (word) => findWordSpans(page, word)).keys()];
}

function findWordSpans(page: PageTerms, { parts, identifierTerm }: QueryWord): SpanMap {
  const partSpans = findSequenceSpans(parts, ({ term }) => page.findTermSpans(term));
  return identifierTerm ? new Map([...partSpans, ...page.findTermSpans(identifierTerm)]) : partSpans;
}

/** Returns the spans in which each of `items` starts where the previous one ends. */
function findSequenceSpans<Item>(items: readonly Item[], findSpans: (item: Item) => SpanMap): SpanMap {
  const spans = findSpans(items[0]);
  for (let index = 1; index < items.length && spans.size; index++) {
    const nextSpans = findSpans(items[index]);
    for (const [start, end] of spans) {
      if (nextSpans.has(end)) spans.set(start, nextSpans.get(end)!);
      else spans.delete(start);
    }
  }
  return spans;
}
