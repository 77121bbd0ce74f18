// The inline syntax without Markdown content: escapes, line breaks, code, math, comments, tags and block IDs.
import type { InlineState } from "./inline_state.ts";
import { ASCII_PUNCTUATION } from "./link_syntax.ts";
import { findRunEnd, isWhitespace, matchAt, skipWhitespace } from "./text_search.ts";

const LINE_ENDING = /\r?\n[ \t]*/g;
const TAG = /(?<=^|[\s>*_=~])#((?:[\p{L}\p{N}\p{M}\p{Extended_Pictographic}_/-]){1,200})/uy;
/** Preprocessor directives and hexadecimal colours, which programmers often write outside code. */
const NON_TAG_NAME =
  /^(?:include|define|undef|pragma|if|ifn?def|elif|else|endif|(?=[a-f]*\d)(?:[\da-f]{3}){1,2}|f{3}|f{6})$/i;
const BLOCK_ID = /(?<=^|\s|\]\])\^([a-zA-Z\d-]{1,200})$/y;
const MATH_TERMINATOR = /\\[^]|[$`]/g;

function addHardBreak(state: InlineState, start: number, lineEndingIndex: number): number {
  const end = skipWhitespace(state.text, lineEndingIndex);
  return state.addNode({ type: "HardBreak", start: state.offset + start, end: state.offset + end });
}

/** Skips an escaped character, which is decoded with the surrounding text, or parses a hard line break. */
export function parseBackslash(state: InlineState, index: number): number {
  const next = state.text[index + 1] ?? "";
  if (next === "\n" || next === "\r") return addHardBreak(state, index, index + 1);
  return ASCII_PUNCTUATION.test(next) ? index + 2 : -1;
}

export function parseLineEnding(state: InlineState, index: number): number {
  const lineEnd = index - Number(state.text[index - 1] === "\r");
  let start = lineEnd;
  while (state.text[start - 1] === " ") start--;
  return lineEnd - start < 2 ? -1 : addHardBreak(state, start, index);
}

/** Returns the index of the first run of exactly `length` backticks at or after `from`, or -1. */
function findBacktickRun(state: InlineState, from: number, length: number): number {
  const { text, lastBacktickRuns } = state;
  if (lastBacktickRuns && (lastBacktickRuns.get(length) ?? -1) < from) return -1;
  let runs: Map<number, number> | undefined;
  for (let start, end = from; (start = text.indexOf("`", end)) >= 0;) {
    end = findRunEnd(text, start);
    if (end - start === length) return start;
    (runs ??= new Map()).set(end - start, start);
  }
  state.lastBacktickRuns = runs ?? new Map();
  return -1;
}

export function parseCodeSpan(state: InlineState, index: number): number {
  const contentStart = findRunEnd(state.text, index), length = contentStart - index;
  const closer = findBacktickRun(state, contentStart, length);
  if (closer < 0) return contentStart;
  let text = state.getLiteral(contentStart, closer);
  if (text.includes("\n")) text = text.replace(LINE_ENDING, " ");
  if (text[0] === " " && text.endsWith(" ") && /[^ ]/.test(text)) text = text.slice(1, -1);
  return state.addNode({ type: "InlineCode", start: state.offset + index, end: state.offset + closer + length, text });
}

/** Returns the index of the first unescaped `$` at or after `from`, or -1 if a code span may start before it. */
function findMathCloser(text: string, from: number): number {
  for (let match; (match = matchAt(MATH_TERMINATOR, text, from)); from = match.index + 2) {
    if (match[0].length === 1) return match[0] === "$" ? match.index : -1;
  }
  return -1;
}

/** Whether the dollar signs at `opener` and `closer` delimit a formula, and are not prices or shell variables. */
function isFormula(text: string, opener: number, closer: number): boolean {
  if (isWhitespace(text.charCodeAt(opener + 1)) || isWhitespace(text.charCodeAt(closer - 1))) return false;
  if (/[a-zA-Z\d]/.test(text[opener - 1] ?? "")) return false;
  const next = text[closer + 1] ?? "";
  if (/[\d{_]/.test(next) || (next === "(" && text[opener + 1] === "(")) return false;
  // `$n$th` is a formula, but `$HOME/$USER` is not.
  return !/[a-zA-Z]/.test(next) || (closer - opener === 2 && /[a-z]/.test(next));
}

/** Parses `$x$`, `$$x$$` and GitHub's `` $`x`$ ``. */
export function parseMath(state: InlineState, index: number): number {
  const { text, offset } = state;
  const runEnd = findRunEnd(text, index);
  if (runEnd - index > 2) return runEnd;
  const display = runEnd - index === 2, isQuoted = !display && text[runEnd] === "`";
  const contentStart = runEnd + Number(isQuoted);
  const closer = isQuoted ? text.indexOf("`", contentStart) : findMathCloser(text, contentStart);
  if (closer <= contentStart) return runEnd;
  if (display || isQuoted ? text[closer + 1] !== "$" : !isFormula(text, index, closer)) return runEnd;
  const end = closer + contentStart - index;
  const formula = state.getLiteral(contentStart, closer).trim();
  return state.addNode({ type: "InlineMath", start: offset + index, end: offset + end, text: formula, display });
}

export function parseComment(state: InlineState, index: number): number {
  const contentStart = findRunEnd(state.text, index);
  const end = state.search.findNext("%%", contentStart) + 2;
  if (end === Infinity) return contentStart;
  const text = state.text.slice(index, end);
  return state.addNode({ type: "Comment", start: state.offset + index, end: state.offset + end, text });
}

/** Parses `#name` or `#parent/child`. The name must contain a letter, so `#12` is text. */
export function parseTag(state: InlineState, index: number): number {
  // A tag may directly follow an HTML tag or an emphasis delimiter, but not those characters as text.
  if (index !== state.lastPartEnd && /\S/.test(state.text[index - 1])) return -1;
  const text = matchAt(TAG, state.text, index)?.[1].replace(/[_/-]+$/, "");
  if (!text || text[0] === "/" || !/\p{L}/u.test(text) || NON_TAG_NAME.test(text)) return -1;
  const start = state.offset + index;
  return state.addNode({ type: "Tag", start, end: start + 1 + text.length, text });
}

/** Parses the `^id` that ends a paragraph. */
export function parseBlockId(state: InlineState, index: number): number {
  const text = state.blockType === "Paragraph" && matchAt(BLOCK_ID, state.text, index)?.[1];
  if (!text) return -1;
  return state.addNode({ type: "BlockId", start: state.offset + index, end: state.offset + state.text.length, text });
}
