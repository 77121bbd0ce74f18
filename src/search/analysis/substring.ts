// Substring search through the term dictionary. For each ASCII identifier of a page, the page has a term that contains
// it in lower case, or that ends with all but its last character. Most identifiers get one from the analyzer. The
// others are added as substring terms, which no keyword query matches.

/** A substring term is this prefix and an identifier. */
const SUBSTRING_TERM_PREFIX = "~";
/** The term of a page whose identifiers are not all indexed. Such a page is a candidate for every substring. */
export const UNINDEXED_TEXT_TERM = SUBSTRING_TERM_PREFIX;

const GRAM_LENGTH = 3;
/** Matches an identifier that has a trigram before its last character. */
const IDENTIFIER_PATTERN = /[A-Za-z\d]\w{2,}[A-Za-z\d]/g;
const MAX_IDENTIFIER_CHARS = 80;
/** Bounds the work for one run, which is quadratic in its number of identifiers. */
const MAX_RUN_CHARS = 2000;
const TRIGRAM_HASH_BITS = 11;
export const TRIGRAM_HASH_COUNT = 1 << TRIGRAM_HASH_BITS;

/** Lists the identifiers of `text` as written. Each identifier of a substring is part of one of these. */
export function listIdentifiers(text: string): string[] {
  return text.match(IDENTIFIER_PATTERN) ?? [];
}

/** Whether a page with `term` may contain the lowercase `identifier`. */
export function coversIdentifier(term: string, identifier: string): boolean {
  return term.includes(identifier) || term.endsWith(getRequiredPart(identifier));
}

/** Returns the text that every term that covers `identifier` contains. */
export function getRequiredPart(identifier: string): string {
  return identifier.slice(0, -1);
}

/** Lists the substring terms for the identifiers of `run` that none of its `terms` covers. */
export function listSubstringTerms(run: string, terms: readonly string[]): string[] {
  const substringTerms: string[] = [];
  for (const written of listIdentifiers(run)) {
    if (run.length > MAX_RUN_CHARS || written.length > MAX_IDENTIFIER_CHARS) return [UNINDEXED_TEXT_TERM];
    const identifier = written.toLowerCase();
    if (!terms.some((term) => coversIdentifier(term, identifier))) {
      substringTerms.push(SUBSTRING_TERM_PREFIX + identifier);
    }
  }
  return substringTerms;
}

/** Calls `visit` with a hash below `TRIGRAM_HASH_COUNT` for each trigram of `text`. */
export function forEachTrigramHash(text: string, visit: (hash: number) => void): void {
  for (let index = 0, trigram = 0; index < text.length; index++) {
    trigram = (trigram << 8 | text.charCodeAt(index) & 0xff) & 0xffffff;
    if (index >= GRAM_LENGTH - 1) visit(Math.imul(trigram, 0x9e3779b1) >>> 32 - TRIGRAM_HASH_BITS);
  }
}
