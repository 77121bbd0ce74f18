import type { ScopedDatabase } from "../../store/mod.ts";
import {
  type Analyzer,
  findSimilarTerms,
  findTermOccurrences,
  foldCaseAndDiacritics,
  Highlighter,
  isCorrectableWord,
  listCandidatePrefixes,
  listCandidateStems,
  PAGE_ID_MASK,
  type QueryWord,
} from "../analysis/mod.ts";
import { type ForwardIndexCache, readHitPages, readPageText } from "./forward_index.ts";
import type { ScopedTextIndex } from "./scoped_text_index.ts";

interface CorrectionContext {
  scoped: ScopedDatabase;
  index: ScopedTextIndex;
  entries: ForwardIndexCache;
  analyzer: Analyzer;
}

const SAMPLE_PAGE_COUNT = 8;
const SAMPLES_PER_PAGE = 4;

/**
 * Completes a prefix that is longer than the indexed stem, as "configurat" is longer than "configur". The index has
 * only stems, so the page text is sampled to confirm that a word with this prefix exists.
 */
export function completeWord(context: CorrectionContext, word: QueryWord): QueryWord | undefined {
  if (!isCorrectableWord(word) || context.index.hasTerm(word.parts[0].term)) return undefined;
  const term = listCandidateStems(word.prefix!)
    .find((stem) =>
      sampleSurfaceForms(context, stem).some((form) => foldCaseAndDiacritics(form).startsWith(word.prefix!))
    );
  return term ? { ...word, parts: [{ term, isStopWord: false }] } : undefined;
}

/** Returns the word most similar to `word` in the pages that match the scope and the filter, in its surface form. */
export function correctSpelling(context: CorrectionContext, word: QueryWord): QueryWord | undefined {
  const term = isCorrectableWord(word) && findClosestTerm(context.index, word.prefix!, word.parts[0].term);
  if (!term) return undefined;
  const [text = term] = sampleSurfaceForms(context, term);
  return { ...word, text: text.toLowerCase(), parts: [{ term, isStopWord: false }], prefix: undefined };
}

function findClosestTerm(index: ScopedTextIndex, word: string, stem: string): string | undefined {
  for (const prefixes of listCandidatePrefixes(word)) {
    const vocabulary = prefixes.flatMap((prefix) => index.listUnscopedTerms(prefix));
    const [closest] = findSimilarTerms(word, stem, vocabulary)
      .filter(({ term }) => index.hasTerm(term))
      .map((candidate) => ({ ...candidate, pageCount: index.countPagesWithTerm(candidate.term) }))
      .sort((a, b) => a.editDistance - b.editDistance || b.pageCount - a.pageCount);
    if (closest) return closest.term;
  }
}

/** Yields unstemmed occurrences of `term` from the pages in which it has the highest weight. */
function* sampleSurfaceForms({ scoped, index, entries, analyzer }: CorrectionContext, term: string): Generator<string> {
  const queryTerms = [{ term, isPrefix: false, weight: 1 }];
  const highlighter = new Highlighter(queryTerms, analyzer);
  const findForms = (text: string) => highlighter.findMatches(text).map(({ start, end }) => text.slice(start, end));
  for (const posting of index.listPostings(term, SAMPLE_PAGE_COUNT)) {
    const id = posting & PAGE_ID_MASK;
    const { terms } = entries.getEntry(id)!;
    const [page] = readHitPages(scoped, [id]);
    for (const position of findTermOccurrences(terms, queryTerms).positionsByTerm[0].slice(-SAMPLES_PER_PAGE)) {
      if (position < terms.textStart) yield* findForms(`${page.title} ${page.path}`);
      else yield* findForms(readPageText(scoped.db, page, terms.findCheckpointRange(position, position)));
    }
  }
}
