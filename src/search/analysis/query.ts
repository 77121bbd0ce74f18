import { type Analyzer, foldCaseAndDiacritics } from "./analyzer.ts";
import { STOP_WORDS } from "./common_words.ts";
import { forEachToken, isUnspacedScript, removeControlSequences, splitToken } from "./tokens.ts";

/** One token of a query: a word, an identifier or a run of a script without spaces. */
export interface QueryWord {
  /** The token as typed. */
  text: string;
  /** The terms of its words, in order. A plain word has one. */
  parts: { term: string; isStopWord: boolean }[];
  /** For an identifier, the term of the whole token. */
  identifierTerm?: string;
  /** The other stacked tokens: nested identifiers or single characters. */
  stackedTerms: string[];
  /** Terms that start with this string also match. Undefined for a quoted word. */
  prefix?: string;
  isStopWord: boolean;
  isUnspaced: boolean;
}

export type QueryPhrase = readonly QueryWord[];

export interface SearchQuery {
  /** All words that are not excluded, including the words of required phrases. */
  words: QueryWord[];
  required: QueryPhrase[];
  excluded: QueryPhrase[];
}

/** A quoted phrase, or the text up to a space or a quote. A leading dash negates only before a quote or a letter. */
const CLAUSE_PATTERN = /(?<negation>(?<!\S)-(?=["\p{L}]))?(?:"(?<quoted>[^"]*)"|(?<unquoted>[^\s"]+))/gu;

const STOP_WORD_SETS = new Map(Object.entries(STOP_WORDS).map(([name, words]) => [name, new Set(words.split(/\s+/))]));

/** Parses any `text` without a syntax error. Other punctuation, including an unclosed quote, separates words. */
export function parseSearchQuery(text: string, analyzer: Analyzer): SearchQuery {
  const query: SearchQuery = { words: [], required: [], excluded: [] };
  for (const match of text.matchAll(CLAUSE_PATTERN)) {
    const { negation, quoted, unquoted } = match.groups!;
    const words = parseQueryWords(quoted ?? unquoted, analyzer);
    if (!words.length) continue;
    if (negation) query.excluded.push(words);
    else if (quoted) {
      query.required.push(words);
      query.words.push(...words);
    } else query.words.push(...words.map((word) => ({ ...word, prefix: getMatchPrefix(word) })));
  }
  return query;
}

export function parseQueryWords(text: string, analyzer: Analyzer): QueryWord[] {
  const words: QueryWord[] = [];
  forEachToken(removeControlSequences(text), (token) => {
    const subtokens = splitToken(token).flatMap(({ start, end, stackedLength }) => {
      const part = token.slice(start, end);
      const term = analyzer.toTerm(part);
      return term ? { part, term, stackedLength } : [];
    });
    const parts = subtokens.filter(({ stackedLength }) => !stackedLength).map(({ part, term }) => {
      // An upper-case word such as IT, US or WHO is an acronym, not a stop word.
      const isAcronym = part.length > 1 && part === part.toUpperCase();
      return { term, isStopWord: !isAcronym && isInStopList(foldCaseAndDiacritics(part), analyzer.languages) };
    });
    if (!parts.length) return;
    const isUnspaced = isUnspacedScript(token);
    const stackedTerms = subtokens.filter(({ stackedLength }) => stackedLength).map(({ term }) => term);
    const isIdentifier = !isUnspaced && subtokens[0].stackedLength === parts.length;
    const identifierTerm = isIdentifier ? stackedTerms.shift() : undefined;
    const isStopWord = parts.length === 1 && parts[0].isStopWord;
    words.push({ text: token, parts, identifierTerm, stackedTerms, isStopWord, isUnspaced });
  });
  return words;
}

/** Returns the `items` that are not stop words, or all `items` if every one is a stop word. */
export function dropStopWords<Item extends { isStopWord: boolean }>(items: readonly Item[]): readonly Item[] {
  return items.every(({ isStopWord }) => isStopWord) ? items : items.filter(({ isStopWord }) => !isStopWord);
}

function getMatchPrefix({ text, parts, isUnspaced }: QueryWord): string | undefined {
  return isUnspaced && parts.length > 1 ? undefined : foldCaseAndDiacritics(text);
}

function isInStopList(foldedWord: string, languages: readonly string[]): boolean {
  return languages.some((language) => STOP_WORD_SETS.get(language)?.has(foldedWord));
}
