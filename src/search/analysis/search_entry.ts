import { replaceBareCr } from "../../markdown/source_text.ts";
import { Analyzer, TERM_FIELD } from "./analyzer.ts";
import { computeMinHash, type MinHashSignature } from "./minhash.ts";
import { IntList, packPositionLists } from "./page_terms.ts";
import { formatPostingSuffix } from "./posting.ts";
import { estimateTermWeight } from "./score.ts";
import { type TokenizedPage, tokenizePage } from "./tokenize_page.ts";

/** The forward-index entry of a page. It is plain data, so a worker can return it. */
export interface SearchEntry {
  /** One posting for each distinct term, in the text encoding that posting.ts describes. */
  postings: string;
  /** The packed position lists, which `PageTerms` reads. */
  positions: Uint8Array;
  /** The text of each heading, one per line. */
  headings: string;
  fingerprint: MinHashSignature;
  superseded: boolean;
  supersededBy?: string;
}

export interface AnalyzablePage {
  path: string;
  title: string;
  text: string;
  parsed: {
    bodyStart: number;
    tags: readonly string[];
    aliases: readonly string[];
    superseded: boolean;
    supersededBy?: string;
    headings: readonly { text: string; line: number; start: number }[];
  };
}

/** The weight of a path or tag word in a posting, relative to 1 for a title word. */
const PATH_WORD_WEIGHT = 0.2;
const MAX_HEADING_CHARS = 200;

/** Analyzes a page for the index. `languages` are stemmed in addition to English and Russian. */
export function createSearchEntry(
  { path, title, text, parsed }: AnalyzablePage,
  languages: readonly string[],
): SearchEntry {
  const page = tokenizePage(Analyzer.getInstance(languages), {
    titles: [title, ...parsed.aliases],
    pathLabels: [path, ...parsed.tags],
    text: replaceBareCr(text),
    bodyStart: parsed.bodyStart,
    headings: parsed.headings,
  });
  return {
    ...buildEntry(page),
    headings: parsed.headings
      .map((heading) => heading.text.slice(0, MAX_HEADING_CHARS).toWellFormed().replace(/[\n\0]/g, " ")).join("\n"),
    superseded: parsed.superseded,
    supersededBy: parsed.supersededBy,
  };
}

let lastBuildId = 0;
/** Reused from one page to the next, to avoid allocation. */
const distinctTerms = new IntList(), words = new IntList(), stackedTokens = new IntList();

/** Assigns each term of `page` its id, and builds the parts of the entry that depend on the whole page. */
function buildEntry(page: TokenizedPage): Pick<SearchEntry, "postings" | "positions" | "fingerprint"> {
  const { lists, substringTerms, analyzer: { termTexts, terms: { records: terms } } } = page;
  const buildId = ++lastBuildId;
  const [pathStart, textStart, bodyStart] = lists.regions.values;
  let nextTermId = 1;
  distinctTerms.length = 0;
  const registerTerm = (term: number): void => {
    terms[term + TERM_FIELD.buildId] = buildId;
    terms[term + TERM_FIELD.id] = nextTermId;
    terms[term + TERM_FIELD.textCount] = terms[term + TERM_FIELD.titleCount] = terms[term + TERM_FIELD.pathCount] = 0;
    nextTermId += terms[term + TERM_FIELD.length] + " !a".length;
    distinctTerms.push(term);
  };
  const countTerms = (tokens: Int32Array, ids: IntList, positions?: Int32Array): void => {
    ids.length = 0;
    for (let index = 0; index < tokens.length; index++) {
      const term = tokens[index], position = positions ? positions[index] : index;
      if (!term) {
        ids.push(0);
        continue;
      }
      if (terms[term + TERM_FIELD.buildId] !== buildId) registerTerm(term);
      const labelField = position < pathStart ? TERM_FIELD.titleCount : TERM_FIELD.pathCount;
      terms[term + (position < textStart ? labelField : TERM_FIELD.textCount)]++;
      ids.push(terms[term + TERM_FIELD.id]);
    }
  };
  countTerms(lists.words.values, words);
  countTerms(lists.stackedTokens.values, stackedTokens, lists.stackedPositions.values);
  for (const term of substringTerms.values) if (terms[term + TERM_FIELD.buildId] !== buildId) registerTerm(term);

  const parts: string[] = [];
  for (const term of distinctTerms.values) {
    const labelCount = terms[term + TERM_FIELD.titleCount] + PATH_WORD_WEIGHT * terms[term + TERM_FIELD.pathCount];
    const weight = estimateTermWeight(terms[term + TERM_FIELD.textCount], labelCount, lists.words.length);
    parts.push(" ", termTexts[terms[term + TERM_FIELD.textIndex]], formatPostingSuffix(weight));
  }
  const postings = parts.join("");
  return {
    postings,
    positions: packPositionLists({ ...lists, words, stackedTokens }, postings),
    fingerprint: computeMinHash(lists.words.values.subarray(bodyStart), terms.subarray(TERM_FIELD.hash)),
  };
}
