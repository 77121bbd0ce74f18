import { replaceBareCr } from "../../markdown/source_text.ts";
import { type Analyzer, foldCaseAndDiacritics } from "./analyzer.ts";
import { encodeMatch, type WeightedTerm } from "./occurrences.ts";
import { findBestWindow } from "./score.ts";
import { findEnclosingRun, forEachToken, hasOnlyAsciiTokens, removeControlSequences, splitToken } from "./tokens.ts";

export interface TermMatch {
  start: number;
  end: number;
  /** The index of the query term that matches. */
  termIndex: number;
}

export type HighlightRange = [start: number, end: number];

export interface Snippet {
  /** One line of text with each match in brackets. */
  snippet: string;
  /** The range of each match in `snippet`, in UTF-16 units, including its brackets. */
  marks: HighlightRange[];
  /** The 1-based line of the first match in the page. */
  line: number;
}

/** The range of a page's text from which a snippet is taken. */
export interface SnippetSource {
  text: string;
  /** The line of the page on which `text` starts. */
  line: number;
  isStartTruncated: boolean;
  isEndTruncated: boolean;
}

/** Finds the words of a text that match `queryTerms`, in any inflected form. */
export class Highlighter {
  /** Prefixes of the query terms. Other words skip the slow stemmer, which changes little more than the suffix. */
  readonly #termPrefixes: string[];
  /** Caches the matches of each token run, because the same words recur across the hits of one search. */
  readonly #matchesByRun = new Map<string, TermMatch[]>();

  constructor(readonly queryTerms: readonly WeightedTerm[], private readonly analyzer: Analyzer) {
    this.#termPrefixes = queryTerms.map(({ term }) => term.slice(0, Math.max(1, term.length - 2)));
  }

  /** Returns the matches in `text`, ordered by start offset. */
  findMatches(text: string): TermMatch[] {
    // Folding may shift the offsets of non-ASCII text, so such a text is analyzed as a single run.
    const runs = hasOnlyAsciiTokens(text) ? this.#findCandidateRuns(text) : [[0, text.length]];
    const matches: TermMatch[] = [];
    for (const [from, to] of runs) {
      for (const { start, end, termIndex } of this.#getRunMatches(text.slice(from, to))) {
        matches.push({ start: from + start, end: from + end, termIndex });
      }
    }
    return matches.sort((a, b) => a.start - b.start);
  }

  /** Maps the start offset of each run that contains a term prefix to its end offset. */
  #findCandidateRuns(text: string): Map<number, number> {
    const folded = text.toLowerCase();
    const runs = new Map<number, number>();
    for (const prefix of this.#termPrefixes) {
      for (let offset = 0; (offset = folded.indexOf(prefix, offset)) >= 0;) {
        const [start, end] = findEnclosingRun(text, offset);
        runs.set(start, end);
        offset = end;
      }
    }
    return runs;
  }

  #getRunMatches(run: string): TermMatch[] {
    let matches = this.#matchesByRun.get(run);
    if (!matches) this.#matchesByRun.set(run, matches = this.#analyzeRun(run));
    return matches;
  }

  #analyzeRun(run: string): TermMatch[] {
    const matches: TermMatch[] = [];
    forEachToken(run, (token, offset) => {
      if (!this.#hasTermPrefix(token)) return;
      for (const { start, end } of splitToken(token)) {
        const word = token.slice(start, end);
        const wordTerm = (word === token || this.#hasTermPrefix(word.replaceAll("\\", ""))) &&
          this.analyzer.toTerm(word);
        if (!wordTerm) continue;
        const termIndex = this.queryTerms
          .findIndex(({ term, isPrefix }) => isPrefix ? wordTerm.startsWith(term) : wordTerm === term);
        if (termIndex >= 0) matches.push({ start: offset + start, end: offset + end, termIndex });
      }
    });
    return matches;
  }

  #hasTermPrefix(word: string): boolean {
    const folded = foldCaseAndDiacritics(word);
    return this.#termPrefixes.some((prefix) => folded.includes(prefix));
  }
}

/**
 * Creates a snippet that highlights the query terms in `plainText`, the text of `source` without markup. Uses the
 * Markdown source if only that has a match, such as in a link's destination, or if `plainText` is blank.
 */
export function createTermSnippet(
  source: SnippetSource,
  plainText: string,
  highlighter: Highlighter,
  maxChars: number,
): Snippet {
  let text = removeControlSequences(plainText);
  let matches = highlighter.findMatches(text);
  if (!matches.length) {
    const sourceText = removeControlSequences(source.text);
    const sourceMatches = highlighter.findMatches(sourceText);
    if (sourceMatches.length || !text.trim()) [text, matches] = [sourceText, sourceMatches];
  }
  return createSnippet({ ...source, text }, matches, highlighter.queryTerms, maxChars);
}

/** Extracts up to `maxChars` characters around the highest-scoring `matches`, truncated at word boundaries. */
export function createSnippet(
  { text, line, isStartTruncated, isEndTruncated }: SnippetSource,
  matches: readonly TermMatch[],
  queryTerms: readonly { weight: number }[],
  maxChars: number,
): Snippet {
  text = replaceBareCr(text);
  const encodedMatches = matches.map(({ start, termIndex }) => encodeMatch(start, termIndex));
  const { first, last } = findBestWindow(queryTerms, encodedMatches, 0, Math.floor(maxChars * 0.8));
  const lastEnd = matches.find(({ start }) => start === last)?.end ?? last;
  const start = findSnippetStart(text, first, Math.max(0, maxChars - (lastEnd - first)) / 3);
  const end = findSnippetEnd(text, Math.min(lastEnd, start + maxChars), start + maxChars);

  const lineStart = text.lastIndexOf("\n", start) + 1;
  let snippet = isStartTruncated && !lineStart || text.slice(lineStart, start).trim() ? "… " : "";
  const marks: HighlightRange[] = [];
  let offset = start;
  for (const [from, to] of mergeMatchRanges(matches, start, end)) {
    snippet += collapseWhitespace(text.slice(offset, from));
    const highlight = `[${collapseWhitespace(text.slice(from, offset = to))}]`;
    marks.push([snippet.length, snippet.length + highlight.length]);
    snippet += highlight;
  }
  snippet += collapseWhitespace(text.slice(offset, end)).trimEnd();
  if (isEndTruncated || /\S/.test(text.slice(end))) snippet += " …";
  return { snippet, marks, line: line + text.slice(0, Math.max(first, start)).split("\n").length - 1 };
}

/** Returns the start of the line, or else of the first word, within `maxContextChars` before `matchStart`. */
function findSnippetStart(text: string, matchStart: number, maxContextChars: number): number {
  const minStart = alignToCharacter(text, Math.max(0, Math.floor(matchStart - maxContextChars)));
  const context = text.slice(minStart, matchStart);
  const start = minStart + (context.lastIndexOf("\n") + 1 || (minStart && context.indexOf(" ") + 1));
  return start + Math.max(0, text.slice(start).search(/\S/));
}

/** Returns the offset of the last whitespace from `minEnd` to `maxEnd`, or `maxEnd` if there is none. */
function findSnippetEnd(text: string, minEnd: number, maxEnd: number): number {
  if (maxEnd >= text.length) return text.length;
  const spaceIndex = text.slice(minEnd, maxEnd + 1).search(/\s\S*$/);
  return spaceIndex < 0 ? alignToCharacter(text, maxEnd) : minEnd + spaceIndex;
}

/** Decrements `offset` until it is neither inside a surrogate pair nor before a combining mark. */
function alignToCharacter(text: string, offset: number): number {
  while (offset > 0 && text.charCodeAt(offset) >= 0x300 && /[\udc00-\udfff\p{M}]/u.test(text[offset])) offset--;
  return offset;
}

function mergeMatchRanges(matches: readonly TermMatch[], from: number, to: number): HighlightRange[] {
  const ranges: HighlightRange[] = [];
  for (const { start, end } of matches) {
    if (start < from || start >= to) continue;
    const previous = ranges.at(-1);
    if (previous && start <= previous[1]) previous[1] = Math.max(previous[1], Math.min(end, to));
    else ranges.push([start, Math.min(end, to)]);
  }
  return ranges;
}

function collapseWhitespace(text: string): string {
  // The pattern does not match a single space, so most strings are returned without a copy.
  return text.replace(/[\s\p{Cc}]{2,}|(?! )[\s\p{Cc}]/gu, " ");
}
