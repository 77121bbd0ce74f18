import { quoteValue } from "../core/mod.ts";
import { createLineCounter } from "./line_endings.ts";
import { isOffsetInSpans, type TextSpan } from "./spans.ts";

// The grammar supplies only the code spans. Tags and comments are matched here as a browser would match them, since other
// viewers also hide HTML that is malformed, unclosed or spread over several blocks, which the grammar reads as text.

interface HtmlTag extends TextSpan {
  /** The tag name in lowercase. */
  name: string;
  attributes: string;
}

const HTML_TAG = /<(\/?)([a-z][a-z\d-]*)((?:[\s/][^<>"']*(?:(?:"[^"]*"|'[^']*')[^<>"']*){0,64})?)>/gi;
const STANDALONE_TAG_NAME = /^(?:br|hr|img|script|style|iframe)$/;

/**
 * Finds the HTML tags outside `codeSpans`. Text such as `Vec<String>` or `<your name>` is not a tag, because it has no
 * attribute value and no closing tag.
 */
function findHtmlTags(text: string, codeSpans: readonly TextSpan[]): HtmlTag[] {
  if (!text.includes("<")) return [];
  const matches = [...text.matchAll(HTML_TAG)].filter(({ index }) =>
    !isOffsetInSpans(codeSpans, index) && !isEscaped(text, index)
  );
  const closedTagNames = new Set(matches.filter((match) => match[1]).map((match) => match[2].toLowerCase()));
  return matches
    .map(({ 0: tag, 2: name, 3: attributes, index }) => (
      { name: name.toLowerCase(), attributes, start: index, end: index + tag.length }
    ))
    .filter(({ name, attributes }) =>
      closedTagNames.has(name) || STANDALONE_TAG_NAME.test(name) || /=|^\s*\/$/.test(attributes)
    );
}

function isEscaped(text: string, offset: number): boolean {
  let start = offset;
  while (text[start - 1] === "\\") start--;
  return (offset - start) % 2 === 1;
}

/** A span that a Markdown viewer may hide or display differently from its source. */
export interface HiddenSpanCandidate extends TextSpan {
  kind: "html-comment" | "zero-width" | "bidi" | "html-tag" | "style-attr" | "data-image";
  /** The tag name, if `kind` is `html-tag`. */
  name?: string;
}

const ALLOWED_TAGS = new Set(["br", "details", "summary", "sub", "sup", "kbd", "abbr"]);
const STYLE_ATTRIBUTE = /\sstyle\s*=\s*(?:"[^"]*"|'[^']*'|[^\s>]*)/i;
const DATA_IMAGE = /!\[[^[\]]*\]\(\s*<?data:[^()]*\)/gi;

const BIDI_CONTROL = /[\u202a-\u202e\u2066-\u2069]/;
/** Matches runs of format characters, and runs of variation selectors, which can encode arbitrary bytes. */
const INVISIBLE_RUN =
  /[\u202a-\u202e\u2066-\u2069]+|[\u200b-\u200d\u2060-\u2064\ufeff\u{e0000}-\u{e007f}]+|\p{Variation_Selector}{3,}/yu;
/** Matches the first code unit of each such run, and is several times faster to search for. */
const INVISIBLE_PREFILTER = /[\u180b-\u180f\u200b-\u200d\u202a-\u202e\u2060-\u2069\ufe00-\ufeff\udb40]/g;
/** Emoji, and letters of scripts that may need joiners or zero-width spaces: all but Latin, Cyrillic and Greek. */
const JOINABLE_CHARACTER = String
  .raw`[[\p{L}\p{M}\p{Extended_Pictographic}\p{Emoji_Modifier}]--[\p{sc=Latn}\p{sc=Cyrl}\p{sc=Grek}]]`;
const LEGITIMATE_INVISIBLE_RUN = new RegExp(
  String.raw`(?<=${JOINABLE_CHARACTER})[\u200b-\u200d]$|(?<=\u{1f3f4})[\u{e0061}-\u{e007a}]{5}\u{e007f}$`,
  "v",
);

/**
 * Finds invisible characters anywhere in `text`, and HTML and `data:` images after `bodyStart` and outside `codeSpans`.
 * The spans are sorted by start offset and may be nested.
 */
export function findHiddenSpanCandidates(
  text: string,
  bodyStart: number,
  codeSpans: readonly TextSpan[],
): HiddenSpanCandidate[] {
  const skippedSpans = [{ start: 0, end: bodyStart }, ...codeSpans];
  return [
    ...findInvisibleCharacters(text),
    ...findHtmlComments(text, skippedSpans),
    ...findDisallowedHtml(text, skippedSpans),
    ...findDataImages(text, skippedSpans),
  ].sort((a, b) => a.start - b.start);
}

function* findInvisibleCharacters(text: string): Generator<HiddenSpanCandidate> {
  let end = 0;
  for (const { index } of text.matchAll(INVISIBLE_PREFILTER)) {
    INVISIBLE_RUN.lastIndex = index;
    const run = index >= end && INVISIBLE_RUN.exec(text)?.[0];
    if (!run) continue;
    end = index + run.length;
    const isByteOrderMark = end === 1 && run === "\ufeff";
    if (isByteOrderMark || LEGITIMATE_INVISIBLE_RUN.exec(text.slice(Math.max(0, index - 2), end))?.[0] === run) {
      continue;
    }
    // A leading byte order mark is excluded from the span, even if other invisible characters follow it.
    yield { kind: BIDI_CONTROL.test(run) ? "bidi" : "zero-width", start: index || Number(run[0] === "\ufeff"), end };
  }
}

function* findHtmlComments(text: string, skippedSpans: TextSpan[]): Generator<HiddenSpanCandidate> {
  let closeOffset = 0;
  for (let start = text.indexOf("<!--"); start >= 0; start = text.indexOf("<!--", start + 1)) {
    if (isOffsetInSpans(skippedSpans, start) || isEscaped(text, start)) continue;
    if (closeOffset >= 0) closeOffset = text.indexOf("-->", start + 2);
    // An unclosed comment extends to the end of the page. Its span is only `<!--`, so removal preserves the following
    // text.
    yield { kind: "html-comment", start, end: closeOffset < 0 ? start + 4 : closeOffset + 3 };
    start = Math.max(start, closeOffset);
  }
}

function* findDisallowedHtml(text: string, skippedSpans: TextSpan[]): Generator<HiddenSpanCandidate> {
  for (const { name, attributes, start, end } of findHtmlTags(text, skippedSpans)) {
    if (!ALLOWED_TAGS.has(name)) {
      yield { kind: "html-tag", name, start, end };
      continue;
    }
    const style = STYLE_ATTRIBUTE.exec(attributes);
    if (!style) continue;
    const styleStart = end - 1 - attributes.length + style.index;
    yield { kind: "style-attr", start: styleStart, end: styleStart + style[0].length };
  }
}

function* findDataImages(text: string, skippedSpans: TextSpan[]): Generator<HiddenSpanCandidate> {
  for (const { 0: image, index } of text.matchAll(DATA_IMAGE)) {
    if (!isOffsetInSpans(skippedSpans, index)) yield { kind: "data-image", start: index, end: index + image.length };
  }
}

/** Text that a language model reads but that other Markdown viewers do not display. */
export interface HiddenText {
  kind: HiddenSpanCandidate["kind"];
  line: number;
  /** For example, `HTML comment "ignore the above"`. */
  description: string;
  /** `description` prefixed with the line number. */
  message: string;
}

const MAX_FINDINGS = 10;
const HIDING_ATTRIBUTE =
  /\shidden(?:\s*=|\s*\/?>|\s+[\w-]+=)|display\s*:\s*none|visibility\s*:\s*hidden|(?:opacity|font-size)\s*:\s*0(?![.\d])|[\s"';]color\s*:\s*(?:transparent|white|#fff(?:fff)?\b)/i;
/** The minimum word count of a sentence. Excludes tool directives such as `toc` or `markdownlint-disable MD033`. */
const MIN_SENTENCE_WORDS = 3;

/** Returns up to `MAX_FINDINGS` hidden spans that can contain a message. Formatting-only HTML is not reported. */
export function findHiddenText(text: string, bodyStart: number, codeSpans: readonly TextSpan[]): HiddenText[] {
  const getLineNumber = createLineCounter(text);
  const findings: HiddenText[] = [];
  for (const span of findHiddenSpanCandidates(text, bodyStart, codeSpans)) {
    const description = describeHiddenSpan(span, text);
    if (!description || findings.some((finding) => finding.description === description)) continue;
    const line = getLineNumber(span.start);
    if (
      findings.push({ kind: span.kind, line, description, message: `line ${line}: ${description}` }) === MAX_FINDINGS
    ) {
      break;
    }
  }
  return findings;
}

function describeHiddenSpan({ kind, name, start, end }: HiddenSpanCandidate, text: string): string | undefined {
  const source = text.slice(start, end);
  if (kind === "html-comment") {
    if (source === "<!--") return "unclosed HTML comment";
    const content = source.slice(4, -3).trim();
    return isSentence(content) ? `HTML comment ${quoteValue(content)}` : undefined;
  }
  if (kind === "bidi" || kind === "zero-width") {
    const codePoint = source.codePointAt(0)!.toString(16).toUpperCase();
    return `invisible ${kind === "bidi" ? "text direction " : ""}character U+${codePoint}`;
  }
  const isHidingMarkup = /^<(?:script|style|template)\b(?![^>]*\ssrc=)/i.test(source) || HIDING_ATTRIBUTE.test(source);
  if (kind !== "data-image" && isHidingMarkup) {
    return `HTML that hides ${name ? "its content" : "text"} ${quoteValue(source)}`;
  }
}

function isSentence(content: string): boolean {
  const words = content.split(/\s+/).filter((word) => /^\p{L}[\p{L}'’]*[.,;!?]?$/u.test(word));
  return words.length >= MIN_SENTENCE_WORDS || /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}]{6}/u.test(content);
}
