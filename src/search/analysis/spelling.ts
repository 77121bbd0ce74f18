import { distance } from "fastest-levenshtein";
import type { QueryWord } from "./query.ts";

const MIN_WORD_LENGTH = 4;
const MIN_LENGTH_FOR_TWO_EDITS = 8;
const MAX_SUFFIX_LENGTH = 4;

/** Only alphabetic words are completed or corrected: a different digit or separator means a different identifier. */
export function isCorrectableWord({ prefix, parts, isUnspaced }: QueryWord): boolean {
  return !isUnspaced && parts.length === 1 && !!prefix && prefix.length >= MIN_WORD_LENGTH && /^\p{L}+$/u.test(prefix);
}

/** Returns the prefixes of `word` that may be the stem of a longer word, longest first. */
export function listCandidateStems(word: string): string[] {
  const length = Math.min(MAX_SUFFIX_LENGTH + 2, word.length - 3);
  return Array.from({ length }, (_, index) => word.slice(0, -1 - index));
}

/**
 * Returns groups of prefixes for corrections of `word`, most probable first. A full vocabulary scan would be too slow.
 */
export function listCandidatePrefixes(word: string): string[][] {
  const [first, second, third] = word;
  return [[first + second + third], [...new Set([first + second, first + third, second + first, second + third])]];
}

/** Returns the `terms` within one or two edits of the folded `word` or of its `stem`. */
export function findSimilarTerms(
  word: string,
  stem: string,
  terms: readonly string[],
): { term: string; editDistance: number }[] {
  const maxEdits = word.length < MIN_LENGTH_FOR_TWO_EDITS ? 1 : 2;
  const spellings = [...new Set([word, stem])];
  const transpositions = new Set(spellings.flatMap(listTranspositions));
  const computeDistance = (term: string) => {
    if (transpositions.has(term)) return 1;
    // A typo in the suffix, as in "configuraton", prevents the stemmer from removing that suffix.
    const isSuffixTypo = term.length > MIN_WORD_LENGTH && word.startsWith(term) &&
      word.length - term.length <= MAX_SUFFIX_LENGTH;
    return Math.min(isSuffixTypo ? 1.5 : Infinity, ...spellings.map((spelling) => distance(spelling, term)));
  };
  return terms
    .filter((term) => term.length >= stem.length - MAX_SUFFIX_LENGTH && term.length <= word.length + maxEdits)
    .map((term) => ({ term, editDistance: computeDistance(term) }))
    .filter(({ term, editDistance }) => Math.floor(editDistance) <= maxEdits && /^\p{L}{3,}$/u.test(term));
}

function listTranspositions(word: string): string[] {
  return Array.from(
    word.slice(1),
    (_, index) => word.slice(0, index) + word[index + 1] + word[index] + word.slice(index + 2),
  );
}
