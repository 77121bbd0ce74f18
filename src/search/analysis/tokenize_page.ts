// Converts a page to lists of terms. After an edit of a large text, the terms of its unchanged fragments are copied
// from the previous result.
import { findChangedLines } from "../../core/mod.ts";
import { type Analyzer, CACHED_TERM_FIELD_OFFSETS } from "./analyzer.ts";
import { createPositionLists, IntList, type PositionLists } from "./page_terms.ts";
import { UNINDEXED_TEXT_TERM } from "./substring.ts";
import { forEachTokenByteRange } from "./tokens.ts";
import { Utf8Buffer } from "./word_cache.ts";

export interface TokenizerInput {
  titles: readonly string[];
  /** The path and the tags. */
  pathLabels: readonly string[];
  /** It has no bare CR. */
  text: string;
  bodyStart: number;
  headings: readonly { line: number; start: number }[];
}

/** In these lists a term is its offset in `analyzer.terms`. They are valid until the next call of `tokenizePage`. */
export interface TokenizedPage {
  readonly analyzer: Analyzer;
  readonly lists: PositionLists;
  /** See substring.ts. A term may occur repeatedly. */
  readonly substringTerms: IntList;
}

/** The state of a `PageTokenizer` between two fragments of the text. */
interface TokenizerState {
  byteOffset: number;
  line: number;
  wordCount: number;
  stackedCount: number;
  checkpointCount: number;
  substringTermCount: number;
}

const CHECKPOINT_INTERVAL_WORDS = 16;
const CHECKPOINT_INTERVAL_BYTES = 400;
/** A fragment is a heading, or the text up to the next heading or to the first line ending after this length. */
const MAX_FRAGMENT_CHARS = 20_000;
/** A longer text gets lists of its own, which are retained for its next version. A shorter one uses the shared lists. */
const MIN_RETAINED_CHARS = 100_000;

const sharedBuffer = new Utf8Buffer();
const sharedLists = { lists: createPositionLists(), substringTerms: new IntList() };
let lastLargePage: PageTokenizer | undefined;

export function tokenizePage(analyzer: Analyzer, input: TokenizerInput): TokenizedPage {
  const { text } = input;
  const isLarge = text.length >= MIN_RETAINED_CHARS;
  const page = new PageTokenizer(analyzer, text, isLarge);
  if (isLarge && lastLargePage?.analyzer === analyzer) page.reuseFragments(lastLargePage);
  for (const labels of [input.titles, input.pathLabels]) {
    for (const label of labels) page.addLabel(label);
    page.startRegion();
  }
  page.addText(input.bodyStart);
  page.startRegion();
  for (const { start, line } of input.headings) {
    page.addText(start);
    const lineEnd = text.indexOf("\n", start);
    page.addHeading(line, lineEnd < 0 ? text.length : lineEnd);
  }
  page.addText(text.length);
  page.finish();
  if (isLarge) lastLargePage = page;
  return page;
}

/** Add the labels first, then the text from start to end. */
class PageTokenizer implements TokenizedPage {
  readonly lists: PositionLists;
  readonly substringTerms: IntList;
  /** The end of the text that has been added. */
  #charOffset = 0;
  #byteOffset = 0;
  #line = 1;
  #buffer = sharedBuffer;
  /** `offset` is relative to the current fragment. */
  readonly #lastCheckpoint = { position: 0, offset: 0 };
  /** The fragments of a large text, by their start offset. */
  readonly #fragments?: Map<number, { length: number; before: TokenizerState; after: TokenizerState }>;
  #previous?: { page: PageTokenizer; change: ReturnType<typeof findChangedLines> };

  constructor(readonly analyzer: Analyzer, private readonly text: string, isLarge: boolean) {
    this.lists = isLarge ? createPositionLists() : sharedLists.lists;
    this.substringTerms = isLarge ? new IntList() : sharedLists.substringTerms;
    for (const list of [...Object.values(this.lists), this.substringTerms]) list.length = 0;
    if (!isLarge) return;
    this.#fragments = new Map();
    this.#buffer = new Utf8Buffer();
  }

  reuseFragments(page: PageTokenizer): void {
    this.#previous = { page, change: findChangedLines(page.text, this.text) };
  }

  startRegion(): void {
    this.lists.regions.push(this.lists.words.length);
  }

  addLabel(text: string): void {
    const { runs } = this.analyzer;
    const { bytes, view, length } = this.#buffer.setText(text);
    forEachTokenByteRange(bytes, 0, length, (from, to) => this.#addRun(runs.lookUpBytes(view, from, to), -1));
    this.lists.words.push(0);
  }

  addHeading(line: number, end: number): void {
    const { lists } = this;
    lists.headingLines.push(line);
    lists.headingStarts.push(lists.words.length);
    this.addText(end);
    lists.headingEnds.push(lists.words.length);
  }

  /** Adds the text from the end of the previous call to the UTF-16 offset `end`. */
  addText(end: number): void {
    while (this.#charOffset < end) {
      const start = this.#charOffset, splitOffset = start + MAX_FRAGMENT_CHARS;
      this.#charOffset = end <= splitOffset ? end : Math.min(end, this.text.indexOf("\n", splitOffset) + 1 || end);
      const before = this.#fragments && this.#getState();
      if (!this.#copyFragment(start, this.#charOffset)) {
        this.#tokenizeFragment(this.text.slice(start, this.#charOffset));
      }
      if (before) this.#fragments!.set(start, { length: this.#charOffset - start, before, after: this.#getState() });
    }
  }

  finish(): void {
    this.#lastCheckpoint.offset = 0;
    this.#addCheckpoint(0);
    this.#previous = undefined;
  }

  #tokenizeFragment(fragment: string): void {
    const { runs, terms } = this.analyzer;
    const { bytes, view, length } = this.#buffer.setText(fragment);
    this.#lastCheckpoint.offset = 0;
    this.#addCheckpoint(0);
    forEachTokenByteRange(bytes, 0, length, (from, to) => this.#addRun(runs.lookUpBytes(view, from, to), from));
    // The letters of a terminal control sequence are in no run.
    if (fragment.includes("\x1b")) this.substringTerms.push(terms.lookUpText(UNINDEXED_TEXT_TERM));
    this.#line += this.#buffer.countNewlines(this.#lastCheckpoint.offset, length);
    this.#byteOffset += length;
  }

  /** Returns false if the previous version has no fragment that is known to equal the text from `start` to `end`. */
  #copyFragment(start: number, end: number): boolean {
    if (!this.#previous) return false;
    const { page, change } = this.#previous;
    if (end > change.start && start < change.end) return false;
    const fragment = page.#fragments!.get(end <= change.start ? start : start + change.oldEnd - change.end);
    if (fragment?.length !== end - start) return false;
    const { before, after } = fragment;
    const { lists } = this;
    const positionShift = lists.words.length - before.wordCount;
    const copyList = (name: keyof PositionLists, count: keyof TokenizerState, shift = 0) =>
      lists[name].pushRange(page.lists[name], before[count], after[count], shift);
    copyList("words", "wordCount");
    copyList("stackedTokens", "stackedCount");
    copyList("stackedPositions", "stackedCount", positionShift);
    copyList("stackedLengths", "stackedCount");
    copyList("checkpoints", "checkpointCount", positionShift);
    copyList("checkpointBytes", "checkpointCount", this.#byteOffset - before.byteOffset);
    copyList("checkpointLines", "checkpointCount", this.#line - before.line);
    this.substringTerms.pushRange(page.substringTerms, before.substringTermCount, after.substringTermCount);
    this.#byteOffset += after.byteOffset - before.byteOffset;
    this.#line += after.line - before.line;
    return true;
  }

  #getState(): TokenizerState {
    const { words, stackedTokens, checkpoints } = this.lists;
    return {
      byteOffset: this.#byteOffset,
      line: this.#line,
      wordCount: words.length,
      stackedCount: stackedTokens.length,
      checkpointCount: checkpoints.length,
      substringTermCount: this.substringTerms.length,
    };
  }

  /** `runOffset` is an offset in `Analyzer.runs`. `startByte` is the run's offset in its fragment, or -1 for a label. */
  #addRun(runOffset: number, startByte: number): void {
    const { lists } = this;
    const { records: runs } = this.analyzer.runs;
    for (
      let offset = runOffset;
      runs[offset + CACHED_TERM_FIELD_OFFSETS.term];
      offset += CACHED_TERM_FIELD_OFFSETS.recordSize
    ) {
      const tokenOffset = runs[offset + CACHED_TERM_FIELD_OFFSETS.tokenOffset];
      if (startByte >= 0 && tokenOffset >= 0) this.#addCheckpointIfDue(startByte + tokenOffset);
      const term = runs[offset + CACHED_TERM_FIELD_OFFSETS.term];
      const stackedLength = runs[offset + CACHED_TERM_FIELD_OFFSETS.stackedLength];
      if (stackedLength === 0) lists.words.push(term);
      else if (stackedLength > 0) {
        lists.stackedTokens.push(term);
        lists.stackedPositions.push(lists.words.length);
        lists.stackedLengths.push(stackedLength);
      } else if (startByte >= 0) this.substringTerms.push(term);
    }
  }

  #addCheckpointIfDue(offset: number): void {
    const last = this.#lastCheckpoint;
    const wordCount = this.lists.words.length - last.position;
    const isDue = wordCount >= CHECKPOINT_INTERVAL_WORDS || offset - last.offset >= CHECKPOINT_INTERVAL_BYTES;
    if (isDue) this.#addCheckpoint(offset);
  }

  #addCheckpoint(offset: number): void {
    const { lists } = this;
    const last = this.#lastCheckpoint;
    this.#line += this.#buffer.countNewlines(last.offset, offset);
    last.offset = offset;
    last.position = lists.words.length;
    lists.checkpoints.push(last.position);
    lists.checkpointBytes.push(this.#byteOffset + offset);
    lists.checkpointLines.push(this.#line);
  }
}
