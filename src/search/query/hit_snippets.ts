import { Buffer } from "node:buffer";
import { getExcerptText } from "../../markdown/plain_text.ts";
import type { Database } from "../../store/mod.ts";
import {
  type CheckpointRange,
  createSnippet,
  createTermSnippet,
  findBestWindow,
  findPhrasePositions,
  type Highlighter,
  type PageTerms,
  type QueryPhrase,
  type Snippet,
} from "../analysis/mod.ts";
import { NEWLINE_BYTE } from "../analysis/word_cache.ts";
import { type HitPage, readPageBytes } from "./forward_index.ts";
import { listLiteralEncodings } from "./literal.ts";

/** The average number of characters per word, including adjacent spaces and markup. */
const AVERAGE_WORD_CHARS = 8;
/** The maximum UTF-8 size of one UTF-16 unit. */
const MAX_BYTES_PER_CHAR = 3;
/** The text around a snippet that is parsed with it, to identify the code block, table or link that it is in. */
const MAX_PRECEDING_BYTES = 16_000;
const FOLLOWING_BYTES = 300;

export interface SnippetQuery {
  highlighter: Highlighter;
  /** The page's `TermOccurrences.matches` for the terms of `highlighter`. */
  matches: readonly number[];
  /** A required phrase, whose first occurrence in the body takes precedence over `matches`. */
  phrase?: QueryPhrase;
}

/** Returns a snippet of the passage that best matches `query`, or of the start of the body if the text has no match. */
export function readKeywordSnippet(
  db: Database,
  page: HitPage,
  terms: PageTerms,
  query: SnippetQuery,
  maxChars: number,
): Snippet {
  const wordCount = Math.ceil(maxChars / AVERAGE_WORD_CHARS);
  const first = findBestPosition(terms, query, wordCount);
  const from = Math.max(first - Math.ceil(wordCount / 4), first < terms.bodyStart ? terms.textStart : terms.bodyStart);
  // Read 50% more words, since short words and removed link targets take fewer characters than the average.
  const range = terms.findCheckpointRange(from, first + wordCount * 1.5);
  return readRangeSnippet(db, page, terms.findSectionStartByte(range.fromByte), range, query.highlighter, maxChars);
}

/** Returns a plain text snippet of `range`, which is parsed from `sectionByte`, an offset outside any block. */
function readRangeSnippet(
  db: Database,
  page: HitPage,
  sectionByte: number,
  { fromByte, toByte, line, startsAtBoundary }: CheckpointRange,
  highlighter: Highlighter,
  maxChars: number,
): Snippet {
  const firstByte = Math.min(fromByte, Math.max(sectionByte, fromByte - MAX_PRECEDING_BYTES));
  const bytes = readPageBytes(db, page, firstByte, toByte + FOLLOWING_BYTES);
  // With `stream`, the decoder holds back an incomplete character at the end of each part.
  const decoder = new TextDecoder();
  const [before, text, after] = [[firstByte, fromByte], [fromByte, toByte], [toByte, Infinity]]
    .map(([from, to]) => decoder.decode(bytes.subarray(from - firstByte, to - firstByte), { stream: true }));
  const isFrontMatter = sectionByte > fromByte;
  const span = { start: before.length, end: before.length + text.length };
  const plainText = isFrontMatter ? text : getExcerptText(before + text + after, span);
  const source = { text, line, isStartTruncated: !startsAtBoundary, isEndTruncated: toByte < page.size };
  return createTermSnippet(source, plainText, highlighter, maxChars);
}

/** Returns the position of the best match, preferring the body to the front matter. */
function findBestPosition(terms: PageTerms, { highlighter, matches, phrase }: SnippetQuery, wordCount: number): number {
  const phraseStart = phrase && findPhrasePositions(terms, phrase).find((position) => position >= terms.bodyStart);
  if (phraseStart !== undefined) return phraseStart;
  for (const start of [terms.bodyStart, terms.textStart]) {
    const { score, first } = findBestWindow(highlighter.queryTerms, matches, start, wordCount);
    if (score) return first;
  }
  return terms.bodyStart;
}

/** Returns a snippet of the embedded passage that starts at `byte` and `line`, with any query terms highlighted. */
export function readSemanticSnippet(
  db: Database,
  page: HitPage,
  { byte, line }: { byte: number; line: number },
  highlighter: Highlighter,
  maxChars: number,
): Snippet {
  const range = { fromByte: byte, toByte: byte + 2 * maxChars * MAX_BYTES_PER_CHAR, line, startsAtBoundary: true };
  // A passage never starts inside a fence, so parsing can start at it if the start of the page is too far back.
  return readRangeSnippet(db, page, byte <= MAX_PRECEDING_BYTES ? 0 : byte, range, highlighter, maxChars);
}

/** Returns a snippet of the first occurrence of `literal` in `page`. */
export function readLiteralSnippet(db: Database, page: HitPage, literal: string, maxChars: number): Snippet {
  const bytes = Buffer.from(readPageBytes(db, page, 0, page.size).buffer);
  // There is no occurrence if another writer has changed the page since it matched.
  const [{ offset, length } = { offset: 0, length: 0 }] = listLiteralEncodings(literal)
    .map((encoding) => ({ offset: bytes.indexOf(encoding), length: encoding.length }))
    .filter(({ offset }) => offset >= 0)
    .sort((a, b) => a.offset - b.offset);
  // The margin exceeds the snippet's size, so an incomplete character at either end is never shown.
  const margin = 2 * maxChars * MAX_BYTES_PER_CHAR;
  const before = bytes.toString("utf8", Math.max(0, offset - margin), offset);
  const text = before + bytes.toString("utf8", offset, offset + length + margin);
  const end = before.length + bytes.toString("utf8", offset, offset + length).length;
  const matches = length ? [{ start: before.length, end, termIndex: 0 }] : [];
  const source = { text, line: 1, isStartTruncated: false, isEndTruncated: false };
  const { snippet, marks } = createSnippet(source, matches, [{ weight: 1 }], maxChars);
  return { snippet, marks, line: getLineNumber(bytes, offset) };
}

/** Returns the 1-based line of the byte at `offset`. LF, CRLF and a bare CR each end a line, as in the index. */
function getLineNumber(bytes: Buffer, offset: number): number {
  let line = 1;
  for (let end = bytes.indexOf("\n"); end >= 0 && end < offset; end = bytes.indexOf("\n", end + 1)) line++;
  for (let end = bytes.indexOf("\r"); end >= 0 && end < offset; end = bytes.indexOf("\r", end + 1)) {
    if (bytes[end + 1] !== NEWLINE_BYTE) line++;
  }
  return line;
}
