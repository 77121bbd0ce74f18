import { distance } from "fastest-levenshtein";

/** Words, without apostrophes, and symbols that negate or retract a heading. */
const NEGATIONS = new Set(
  `no not non never none nothing neither nor without except unless cannot cant dont donts doesnt didnt wont isnt arent
  mustnt shouldnt avoid avoided anti bad wrong ban banned blocked deny denied disabled disallowed discouraged forbidden
  prohibited rejected revoked unsafe unsupported abandoned cancelled canceled deprecated obsolete outdated removed
  superseded former formerly previously nicht nie niemals kein keine ohne pas jamais sans nunca sin não не нет нельзя
  никогда без запрещено ❌ ✗ ✘ 🚫 ⛔ 👎 ~~ !`.split(/\s+/),
);
/** Matches a word or a negation symbol. `!` matches only as a prefix operator. */
const WORD = /[\p{L}\p{M}\p{N}]+|[❌✗✘🚫⛔👎]|~~|!(?=[\p{L}(=])/gu;
const TAG_OR_APOSTROPHE = /<[^<>]*>|['’]/g;
const NUMBERING = /^[\s#*_]*\d+[.)]\s/;
const MIN_MISSPELLED_CHARS = 4;
const MAX_MISSPELLED_CHARS = 40;

/**
 * Whether renaming a heading or label from `oldText` to `newText` is likely to preserve its meaning: only case,
 * punctuation, numbering or spelling changes, or words other than negations are added.
 */
export function isEquivalentLabel(oldText: string, newText: string): boolean {
  if (oldText === newText) return true;
  if (!hasSameNegationCount(oldText, newText)) return false;
  const [oldWords, newWords] = [oldText, newText].map(splitWords);
  if (oldWords.join("") === newWords.join("")) return true;
  let matchCount = 0;
  for (const word of newWords) {
    if (matchCount < oldWords.length && isSpellingVariant(oldWords[matchCount], word)) matchCount++;
  }
  return matchCount === oldWords.length;
}

/** Whether `oldText` and `newText` have the same number of negations. */
export function hasSameNegationCount(oldText: string, newText: string): boolean {
  return oldText === newText || countNegations(oldText) === countNegations(newText);
}

function countNegations(text: string): number {
  return splitWords(text).filter((word) => NEGATIONS.has(word)).length;
}

function splitWords(text: string): string[] {
  return text.normalize("NFKC").toLowerCase().replace(TAG_OR_APOSTROPHE, "").replace(NUMBERING, "").match(WORD) ?? [];
}

/**
 * Whether the words differ by at most one edit or transposition. Words that have different first letters ("typical",
 * "atypical") or contain a digit ("v1", "v2") must be equal.
 */
function isSpellingVariant(first: string, second: string): boolean {
  if (first === second) return true;
  const length = Math.max(first.length, second.length);
  if (length > MAX_MISSPELLED_CHARS || first[0] !== second[0] || /\p{N}/u.test(first + second)) return false;
  const editCount = distance(first, second);
  if (editCount === 1) return length >= MIN_MISSPELLED_CHARS;
  return editCount === 2 && String([...first].sort()) === String([...second].sort());
}
