import { Buffer } from "node:buffer";
import { stem as stemEnglish } from "porter2";
import { requireModule } from "../../core/mod.ts";
import { hashTerm } from "./minhash.ts";
import { listSubstringTerms } from "./substring.ts";
import { EMOJI, forEachToken, splitToken } from "./tokens.ts";
import { WordCache } from "./word_cache.ts";

/** The field offsets of a term record. A term is referenced by the offset of its record in `Analyzer.terms`. */
export const TERM_FIELD = {
  /** The index of the term's text in `Analyzer.termTexts`. */
  textIndex: 0,
  length: 1,
  hash: 2,
  /** Scratch fields of `createSearchEntry`: the last build that used the term, and its id and counts in that page. */
  buildId: 3,
  id: 4,
  textCount: 5,
  titleCount: 6,
  pathCount: 7,
} as const;

/** The field offsets of the record that `Analyzer.runs` stores for each term of a run. */
export const CACHED_TERM_FIELD_OFFSETS = {
  /** An offset in `Analyzer.terms`. It is never 0. */
  term: 0,
  /** See `SubtokenSpan.stackedLength`. It is -1 for a substring term, which has no position. */
  stackedLength: 1,
  /** The token's byte offset in the run, or -1 if this is not the token's first term. */
  tokenOffset: 2,
  recordSize: 3,
} as const;

const SCRIPT_BY_LANGUAGE: Record<string, RegExp> = {
  russian: /^\p{sc=Cyrillic}+$/u,
  arabic: /^\p{sc=Arabic}+$/u,
  armenian: /^\p{sc=Armenian}+$/u,
  tamil: /^\p{sc=Tamil}+$/u,
};
const LATIN_SCRIPT = /^[a-z]+$/;
const UNSTEMMABLE_CHARACTER = /[^a-z\u0400-\u0dff]/;
const MAX_TERM_CHARS = 80;
/** An analyzer whose caches contain more integers than this is replaced. */
const MAX_CACHE_SIZE = 8_000_000;

const PRINTABLE_ASCII = /^[ -~]*$/;
/** Diacritics that are optional in spelling. Marks that form a different letter, as in й or が, do not match. */
const OPTIONAL_MARKS = /(?<=[a-zα-ωеаиоуыэюя])(?!(?<=и)\u0306)\p{M}+|[\u0591-\u05c7\u064b-\u065f\u0640\p{DI}]/gu;
const NON_TERM_CHARACTER = new RegExp(String.raw`(?!${EMOJI})[^\p{L}\p{N}\p{M}_.\/:@+#\\\-]`, "gv");
const FOLDED_LETTERS: Record<string, string> = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };

type StemFunction = (word: string) => string;

/** Converts tokens to index terms, for pages, queries and snippets alike. */
export class Analyzer {
  static #instance?: Analyzer;
  readonly #stemmers: { script: RegExp; stem: StemFunction }[];
  readonly termTexts: string[] = [];
  /** Maps a run from `forEachTokenByteRange` to one `CACHED_TERM_FIELD_OFFSETS` record per term, followed by a 0. */
  readonly runs: WordCache = new WordCache((run) => this.#analyzeRun(run));
  /** Maps a term's text to its `TERM_FIELD` record. */
  readonly terms: WordCache = new WordCache((text) => this.#createTermRecord(text));
  /** Maps a word as written to its offset in `terms`, or to 0. */
  readonly #words = new WordCache((word) => [this.#analyzeWord(word)]);

  /** Returns the shared analyzer for `languages`. Call it again for each page, so that full caches are discarded. */
  static getInstance(languages: readonly string[]): Analyzer {
    const names = [...new Set(["english", "russian", ...languages.toSorted()])];
    const current = Analyzer.#instance;
    const isReusable = current?.languages.join() === names.join() &&
      current.runs.size + current.#words.size + current.terms.size <= MAX_CACHE_SIZE;
    return Analyzer.#instance = isReusable ? current : new Analyzer(names);
  }

  private constructor(readonly languages: readonly string[]) {
    this.#stemmers = languages.map((name) => ({
      script: SCRIPT_BY_LANGUAGE[name] ?? LATIN_SCRIPT,
      stem: createStemmer(name),
    }));
  }

  /** Returns the index term of `word`, or undefined if `word` has no searchable characters. */
  toTerm(word: string): string | undefined {
    const term = this.#lookUpWord(word, 0, word.length);
    return term ? this.#getTermText(term) : undefined;
  }

  #getTermText(term: number): string {
    return this.termTexts[this.terms.records[term + TERM_FIELD.textIndex]];
  }

  #lookUpWord(text: string, start: number, end: number): number {
    const offset = this.#words.lookUpText(text, start, end);
    return this.#words.records[offset];
  }

  #analyzeRun(run: string): number[] {
    const records: number[] = [];
    const runTerms: string[] = [];
    let charOffset = 0;
    let byteOffset = 0;
    forEachToken(run, (token, tokenStart) => {
      if (tokenStart) byteOffset += Buffer.byteLength(run.slice(charOffset, tokenStart));
      charOffset = tokenStart;
      let tokenOffset = byteOffset;
      const spans = splitToken(token);
      for (let index = 0; index < spans.length; index++) {
        const { start, end, stackedLength } = spans[index];
        // A whole identifier rarely recurs in another run, so it bypasses the word cache.
        const term = stackedLength && !index
          ? this.#analyzeWord(token.slice(start, end))
          : this.#lookUpWord(token, start, end);
        if (!term) continue;
        records.push(term, stackedLength, tokenOffset);
        runTerms.push(this.#getTermText(term));
        tokenOffset = -1;
      }
    });
    for (const text of listSubstringTerms(run, runTerms)) records.push(this.terms.lookUpText(text), -1, -1);
    records.push(0);
    return records;
  }

  #analyzeWord(word: string): number {
    const text = this.#stemWord(foldCaseAndDiacritics(word).replaceAll("\\", ""));
    return text ? this.terms.lookUpText(text) : 0;
  }

  /** Returns the fields in the order of `TERM_FIELD`. */
  #createTermRecord(text: string): number[] {
    // A V8 slice retains its whole parent string. Copying `text` lets the parent be collected.
    return [this.termTexts.push(` ${text}`.slice(1)) - 1, text.length, hashTerm(text), 0, 0, 0, 0, 0];
  }

  /** The language of `word` is unknown, so every stemmer for its script is applied in sequence to produce one term. */
  #stemWord(word: string): string {
    if (word.length > MAX_TERM_CHARS) return word.slice(0, MAX_TERM_CHARS).toWellFormed();
    if (word.length < 3 || UNSTEMMABLE_CHARACTER.test(word)) return word;
    let term = word;
    for (const { script, stem } of this.#stemmers) {
      if (script.test(term)) term = foldCaseAndDiacritics(stem(term)) || term;
    }
    return term;
  }
}

/** Normalizes `word` for comparison: lower case, no accents, and е for ё. */
export function foldCaseAndDiacritics(word: string): string {
  if (PRINTABLE_ASCII.test(word)) return word.toLowerCase();
  return word.normalize("NFKD").toLowerCase()
    .replace(OPTIONAL_MARKS, "")
    .replace(/[ßæœøłđıς]/g, (letter) => FOLDED_LETTERS[letter])
    // A few characters decompose into spaces or punctuation, which a term must not contain.
    .replace(NON_TERM_CHARACTER, "")
    .normalize("NFC");
}

/** Snowball takes 60 ms to load, so it is loaded on the stemmer's first call. English does not use it. */
function createStemmer(language: string): StemFunction {
  if (language === "english") return stemEnglish;
  let stemmer: { stem: StemFunction } | undefined;
  return (word) => {
    stemmer ??= requireModule<typeof import("./snowball.ts")>(new URL("./snowball.ts", import.meta.url))
      .snowball.newStemmer(language);
    return stemmer!.stem(word);
  };
}
