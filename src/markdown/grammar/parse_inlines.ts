import { type InlineContext, parser } from "@lezer/markdown";
import { parseBareEmail, parseBareUrl, parseBracketedAutolink } from "./autolinks.ts";
import { parseDelimiterRun } from "./emphasis.ts";
import { parseHtml } from "./html.ts";
import { parseClosingBracket, parseOpeningBracket } from "./inline_links.ts";
import {
  parseBackslash,
  parseBlockId,
  parseCodeSpan,
  parseComment,
  parseLineEnding,
  parseMath,
  parseTag,
} from "./inline_literals.ts";
import { type InlineRule, type InlineScope, InlineState } from "./inline_state.ts";
import type { InlineNode } from "./nodes.ts";

/** The rules that are tried, in order, for the first character of a match of `SYNTAX_START`. */
const RULES: Record<string, InlineRule[]> = {
  "\\": [parseBackslash],
  "\n": [parseLineEnding],
  "`": [parseCodeSpan],
  "$": [parseMath],
  "%": [parseComment],
  "#": [parseTag],
  "<": [parseBracketedAutolink, parseHtml],
  "*": [parseDelimiterRun],
  "_": [parseDelimiterRun],
  "~": [parseDelimiterRun],
  "=": [parseDelimiterRun],
  "[": [parseOpeningBracket],
  "!": [parseOpeningBracket],
  "^": [parseOpeningBracket, parseBlockId],
  "]": [parseClosingBracket],
  ":": [parseBareUrl],
  "w": [parseBareUrl],
  "@": [parseBareEmail],
};
const SYNTAX_START = /[\\\n`$#<*_~[\]^@]|%(?=%)|=(?==)|!(?=\[)|:(?=\/\/)|w(?=ww\.)/g;
const ANY_SYNTAX = new RegExp(`&|${SYNTAX_START.source}`);

let currentState: InlineState | undefined;

/** Applies `RULES` to the whole text. Lezer would otherwise call every rule for every character. */
function applyRules(context: InlineContext): number {
  const state = currentState!;
  const { text } = state;
  state.context = context;
  for (let index = 0; index < text.length;) {
    SYNTAX_START.lastIndex = index;
    if (!SYNTAX_START.test(text)) break;
    const start = SYNTAX_START.lastIndex - 1;
    index = start + 1;
    for (const rule of RULES[text[start]]) {
      const end = rule(state, start);
      if (end < 0) continue;
      index = end;
      break;
    }
  }
  return text.length;
}

// Lezer pairs the delimiters. Its own rules for links, code spans and HTML are not used, because they take quadratic
// time on unclosed delimiters and do not check that a link reference is defined.
const inlineParser = parser.configure({
  defineNodes: ["Node", "Strikethrough", "Highlight"],
  parseInline: [{ name: "Rules", before: "Escape", parse: applyRules }],
});

/** Parses the inline content `source`, which starts at the document offset `offset`. */
export function parseInlines(
  source: string,
  offset: number,
  blockType: InlineState["blockType"],
  scope: InlineScope,
): InlineNode[] {
  if (!ANY_SYNTAX.test(source)) {
    return source ? [{ type: "Text", start: offset, end: offset + source.length, text: source }] : [];
  }
  const state = currentState = new InlineState(source, offset, blockType, scope);
  try {
    return state.createNodes(inlineParser.parseInline(source, 0), 0, source.length);
  } finally {
    currentState = undefined;
  }
}
