import { getCharCode } from "./word_cache.ts";

/** A letter of a script that has no spaces between words, or that attaches particles to words. */
const UNSPACED_LETTER = String
  .raw`[[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Hang}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmr}\p{sc=Mymr}]&&\p{L}]`;
/** A separator inside an identifier, with an optional Markdown escape. */
const IDENTIFIER_SEPARATOR = String.raw`(?:\\?[._\/\-]|::|__|@)`;

/** Returns the pattern of a word or an identifier for the given character classes. */
function buildTokenPattern(letters: string, digits: string, marks: string): string {
  const alphanumeric = `[${letters}${digits}]`;
  // Repetitions are bounded so that no input produces a token too long for a snippet or for the regex engine's stack.
  const word = `${alphanumeric}[${alphanumeric}${marks}]{0,127}`;
  // Matches the suffix of C++ or C#, but nothing in `a++b` or `page#anchor`.
  const suffix = String.raw`(?:\+\+(?!${letters})|(?<!${alphanumeric}{2})(?<=${letters})#(?!${alphanumeric}))`;
  return `${word}(?:${IDENTIFIER_SEPARATOR}${word}){0,15}${suffix}?`;
}

/** A pictograph, a check mark or a flag. Each is a token. Legal symbols such as © are not. */
export const EMOJI = String.raw`[[\p{Extended_Pictographic}✓✗✘]--[©®™]]|\p{Regional_Indicator}{1,2}`;
const ESCAPE_BYTE = 27;
/** A terminal control sequence, such as a colour code. It separates words and is not part of one. */
// deno-lint-ignore no-control-regex
const CONTROL_SEQUENCE = /\x1b(?:\[[0-?]{0,64}[@-~]|\(B)/g;
const MAX_CONTROL_SEQUENCE_BYTES = 67;

const ASCII_TOKEN = new RegExp(buildTokenPattern("[A-Za-z]", "0-9", ""), "gv");
/** Created on first use, because it takes 15 ms to compile. */
let unicodeTokenPattern: RegExp | undefined;
let unspacedStartPattern: RegExp | undefined;

const SEPARATOR_CLASS = 1, SUFFIX_CLASS = 2, TOKEN_START_CLASS = 3;
/** The class of each UTF-8 byte, or 0 if no token contains it. A separator or a suffix can only continue a token. */
const BYTE_CLASSES = Uint8Array.from({ length: 256 }, (_, code) => {
  const character = String.fromCharCode(code);
  if (/[A-Za-z0-9\x80-\xff]/.test(character)) return TOKEN_START_CLASS;
  return "\\._/-:@".includes(character) ? SEPARATOR_CLASS : "+#".includes(character) ? SUFFIX_CLASS : 0;
});

const SIMPLE_WORD = /^[A-Z]?[a-z0-9]*$/;
/** One component of a qualified name, such as `get_user` in `db.get_user`. */
const NAME_COMPONENT = /(?:[^.\/:@\\-]|\\_)+/g;
const SNAKE_CASE_PART = /[^_\\]+/g;
/** Matches between `get` and `User`, and between `HTTP` and `Server`, but not inside `URLs`. */
const CAMEL_CASE_BOUNDARY = /(?<=\p{Ll}\p{M}?|\p{L}\p{N})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}\p{M}?\p{Ll})/u;
/** One base character with its combining marks, in composed or decomposed form. */
const GRAPHEME = /.[\p{M}\u1160-\u11ff\uff9e\uff9f]*/gu;
const MAX_IDENTIFIER_CHARS = 80;

/**
 * A range of a token. It is either a word, which occupies the next position in the text, or a stacked token: an
 * additional term, such as a whole identifier, that shares the position of the next word.
 */
export interface SubtokenSpan {
  start: number;
  end: number;
  /** The number of following words that a stacked token spans, or 0 for a word. */
  stackedLength: number;
}

/** Calls `visit` with each word, identifier, emoji and sequence of unspaced script in `text`. It is not reentrant. */
export function forEachToken(text: string, visit: (token: string, offset: number) => void): void {
  const pattern = hasOnlyAsciiTokens(text) ? ASCII_TOKEN : unicodeTokenPattern ??= new RegExp(
    buildTokenPattern(String.raw`[\p{L}--${UNSPACED_LETTER}]`, String.raw`\p{N}`, String.raw`\p{M}\u00ad`) +
      String.raw`|${UNSPACED_LETTER}[${UNSPACED_LETTER}\p{M}]{0,4095}|${EMOJI}`,
    "gv",
  );
  pattern.lastIndex = 0;
  for (let match; (match = pattern.exec(text));) visit(match[0], match.index);
}

/**
 * Calls `visit` with the byte range of each run: a maximal sequence of bytes that can occur in tokens, without trailing
 * separators. The tokens of a run do not depend on the surrounding text, so they can be cached.
 */
export function forEachTokenByteRange(
  utf8: Uint8Array,
  from: number,
  to: number,
  visit: (start: number, end: number) => void,
): void {
  for (let offset = from; offset < to; offset++) {
    if (BYTE_CLASSES[utf8[offset]] !== TOKEN_START_CLASS) {
      if (utf8[offset] === ESCAPE_BYTE) offset += getControlSequenceLength(utf8, offset) - 1;
      continue;
    }
    const start = offset++;
    while (offset < to && BYTE_CLASSES[utf8[offset]]) offset++;
    // No token ends in a separator, so `word.` and `word:` can share the cache entry of `word`.
    let end = offset;
    while (BYTE_CLASSES[utf8[end - 1]] === SEPARATOR_CLASS) end--;
    visit(start, end);
    // The loop's increment must not skip the byte that ends the run, since it may start a control sequence.
    offset--;
  }
}

/** Returns the length of the control sequence at `offset`, or 1 if the escape character there starts none. */
function getControlSequenceLength(utf8: Uint8Array, offset: number): number {
  const text = String.fromCharCode(...utf8.subarray(offset, offset + MAX_CONTROL_SEQUENCE_BYTES));
  const [match] = text.matchAll(CONTROL_SEQUENCE);
  return match?.index === 0 ? match[0].length : 1;
}

/** Removes the terminal control sequences of `text`. One between two words becomes a space, as in the index. */
export function removeControlSequences(text: string): string {
  if (!text.includes("\x1b")) return text;
  return text.replace(CONTROL_SEQUENCE, "\0").replace(/(?<=[\p{L}\p{N}])\0+(?=[\p{L}\p{N}])/gu, " ").replaceAll(
    "\0",
    "",
  );
}

/** Returns the maximal range of token characters in `text` that contains `offset`. */
export function findEnclosingRun(text: string, offset: number): [start: number, end: number] {
  let start = offset;
  let end = offset + 1;
  while (start > 0 && getCharClass(getCharCode(text, start - 1))) start--;
  while (end < text.length && getCharClass(getCharCode(text, end))) end++;
  return [start, end];
}

function getCharClass(code: number): number {
  return code < 128 ? BYTE_CLASSES[code] : TOKEN_START_CLASS;
}

/** Whether the only non-ASCII characters of `text` are whitespace and punctuation such as dashes and quotes. */
export function hasOnlyAsciiTokens(text: string): boolean {
  return !/[^ -~\s\u2010-\u2027]/.test(text);
}

export function isUnspacedScript(token: string): boolean {
  return token >= "\u0e00" && (unspacedStartPattern ??= new RegExp(`^${UNSPACED_LETTER}`, "v")).test(token);
}

/** Returns the words of `token`, each preceded by the stacked tokens that share its position. */
export function splitToken(token: string): SubtokenSpan[] {
  if (SIMPLE_WORD.test(token)) return [{ start: 0, end: token.length, stackedLength: 0 }];
  return isUnspacedScript(token) ? splitIntoBigrams(token) : splitIdentifier(token);
}

/** Splits `db.getUser` into the words `db`, `get` and `User`, and the stacked tokens `db.getUser` and `getUser`. */
function splitIdentifier(token: string): SubtokenSpan[] {
  // Index "v3.11" as "3.11".
  const prefixLength = /^v\d+\\?\.\d/i.test(token) ? 1 : 0;
  const spans: SubtokenSpan[] = [];
  for (const [name, nameStart] of listMatches(token.slice(prefixLength), prefixLength, NAME_COMPONENT)) {
    const firstIndex = spans.length;
    if (SIMPLE_WORD.test(name)) spans.push({ start: nameStart, end: nameStart + name.length, stackedLength: 0 });
    else {
      for (let [part, start] of listMatches(name, nameStart, SNAKE_CASE_PART)) {
        for (const word of SIMPLE_WORD.test(part) ? [part] : part.split(CAMEL_CASE_BOUNDARY)) {
          spans.push({ start, end: start += word.length, stackedLength: 0 });
        }
      }
      insertStackedToken(spans, firstIndex);
    }
  }
  insertStackedToken(spans, 0);
  return spans;
}

/** Inserts a stacked token for `spans` from `firstIndex` on, unless the first of them already has that range. */
function insertStackedToken(spans: SubtokenSpan[], firstIndex: number): void {
  const { start, end: firstEnd } = spans[firstIndex];
  const { end } = spans[spans.length - 1];
  if (end === firstEnd || end - start > MAX_IDENTIFIER_CHARS) return;
  let stackedLength = 0;
  for (let index = firstIndex; index < spans.length; index++) if (!spans[index].stackedLength) stackedLength++;
  spans.splice(firstIndex, 0, { start, end, stackedLength });
}

/** Each character bigram is a word, so no dictionary is needed. Single characters are stacked tokens. */
function splitIntoBigrams(token: string): SubtokenSpan[] {
  const characters = listMatches(token, 0, GRAPHEME).map(([text, start]) => ({ start, end: start + text.length }));
  if (characters.length === 1) return [{ ...characters[0], stackedLength: 0 }];
  const spans: SubtokenSpan[] = [];
  characters.forEach(({ start, end }, index) => {
    // Only ideographs and Hangul syllables are meaningful as single characters.
    if (token[start] >= "\u3400" || /[\u1100-\u11ff]/.test(token[start])) spans.push({ start, end, stackedLength: 1 });
    if (index > 0) spans.push({ start: characters[index - 1].start, end, stackedLength: 0 });
  });
  return spans;
}

function listMatches(text: string, baseOffset: number, pattern: RegExp): [text: string, start: number][] {
  const matches: [string, number][] = [];
  for (let match; (match = pattern.exec(text));) matches.push([match[0], baseOffset + match.index]);
  return matches;
}
