// The delimiter runs of emphasis, strikethrough and highlights.
import { type DelimiterType, InlineContext } from "@lezer/markdown";
import type { InlineState } from "./inline_state.ts";
import { findRunEnd } from "./text_search.ts";

/** Indexed by run length, because a run of tildes pairs only with a run of equal length. */
const STRIKETHROUGH_TYPES = [
  undefined,
  { resolve: "Strikethrough", mark: "EmphasisMark" },
  { resolve: "Strikethrough", mark: "EmphasisMark" },
];
const HIGHLIGHT_TYPE = { resolve: "Highlight", mark: "EmphasisMark" };
const WHITESPACE = /\s/, PUNCTUATION = /[\p{P}\p{S}]/u;

/**
 * Lezer searches backward from each closing delimiter, which is quadratic if many have no opener. A closer is regular
 * if it is short and matches the innermost of at most `MAX_REGULAR_DEPTH` openers. Other closers are text once their
 * total length in a block exceeds `MAX_IRREGULAR_LENGTH`. This bounds both the work and the depth of the tree.
 */
const MAX_IRREGULAR_LENGTH = 256;
const MAX_REGULAR_DEPTH = 8;
const MAX_REGULAR_LENGTH = 3;

function getDelimiterType(character: string, length: number): DelimiterType | undefined {
  if (character === "*") return InlineContext.emphasisAsterisk;
  if (character === "_") return InlineContext.emphasisUnderscore;
  if (character === "~") return STRIKETHROUGH_TYPES[length];
  return length === 2 ? HIGHLIGHT_TYPE : undefined;
}

type CharacterClass = "whitespace" | "punctuation" | "other";

function classifyCharacter(character: string): CharacterClass {
  return WHITESPACE.test(character) ? "whitespace" : PUNCTUATION.test(character) ? "punctuation" : "other";
}

const ASCII_CLASSES = Array.from({ length: 128 }, (_, code) => classifyCharacter(String.fromCharCode(code)));

/** Returns the class of the character that occupies `index`. The ends of `text` count as whitespace. */
function getCharacterClass(text: string, index: number): CharacterClass {
  if (index < 0 || index >= text.length) return "whitespace";
  const code = text.charCodeAt(index);
  if (code < 128) return ASCII_CLASSES[code];
  const isLowSurrogate = code >= 0xdc00 && code <= 0xdfff && index > 0;
  return classifyCharacter(String.fromCodePoint(text.codePointAt(index - Number(isLowSurrogate))!));
}

export function parseDelimiterRun(state: InlineState, index: number): number {
  const { text, openers } = state;
  const character = text[index], end = findRunEnd(text, index), length = end - index;
  const type = getDelimiterType(character, length);
  if (!type) return end;
  const before = getCharacterClass(text, index - 1), after = getCharacterClass(text, end);
  const isSpaceBefore = before === "whitespace", isSpaceAfter = after === "whitespace";
  const isPunctuationBefore = before === "punctuation", isPunctuationAfter = after === "punctuation";
  const isLeftFlanking = !isSpaceAfter && (!isPunctuationAfter || isSpaceBefore || isPunctuationBefore);
  const isRightFlanking = !isSpaceBefore && (!isPunctuationBefore || isSpaceAfter || isPunctuationAfter);
  let canOpen = isLeftFlanking && (character !== "_" || !isRightFlanking || isPunctuationBefore);
  let canClose = isRightFlanking && (character !== "_" || !isLeftFlanking || isPunctuationAfter);
  // The operators in `x==1 and y==2` are not a highlight.
  if (character === "=" && /\w/.test(text[index - 1] ?? "")) canOpen = false;

  const opener = openers.at(-1);
  if (
    canClose && opener?.type === type && opener.length === length && length <= MAX_REGULAR_LENGTH &&
    openers.length <= MAX_REGULAR_DEPTH
  ) {
    openers.pop();
    return state.addDelimiter(type, index, end, canOpen, true);
  }
  // An irregular closer may consume any opener, so no later closer can be assumed to match one of these.
  if (canClose && (state.irregularCloserLength += length) > MAX_IRREGULAR_LENGTH) canClose = false;
  if (canClose) openers.length = 0;
  if (canOpen) openers.push({ type, index, length });
  return canOpen || canClose ? state.addDelimiter(type, index, end, canOpen, canClose) : end;
}
