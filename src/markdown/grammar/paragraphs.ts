// The blocks that start as a paragraph and are identified by a later line: setext headings, tables and definitions.
import type { BlockContext, BlockParser, LeafBlock, LeafBlockParser, Line } from "@lezer/markdown";
import { getBlockState } from "./block_state.ts";
import { normalizeLabel, parseLinkDefinition } from "./link_syntax.ts";
import type { Table } from "./nodes.ts";
import { countInlineNodes } from "./inline_state.ts";
import { LazyTableRow, parseTableAlignments } from "./tables.ts";
import { BLANK_LINE, matchAt, skipWhitespace } from "./text_search.ts";

const SETEXT_UNDERLINE = /(?:=+|-+)[ \t\r]*$/y;
const BLOCK_ID_LINE = /\^[a-zA-Z\d-]+[ \t\r]*$/y;
/** In CommonMark such a line starts an HTML block, which cannot be a heading. */
const LONE_HTML_TAG = /^<\/?[a-z][a-z\d-]*(?:\s[^<>]*)?\/?>\s*$/i;

export function addParagraph(context: BlockContext, source: string, start: number): void {
  const state = getBlockState();
  state.addBlock(context, state.createParagraph(source, start));
}

/** Records the link definitions at `index` of `content`. Returns the index of the remaining text. */
function addDefinitions(context: BlockContext, content: string, start: number, index: number): number {
  const state = getBlockState();
  for (let definition; (definition = parseLinkDefinition(content, index, start));) {
    if (index) state.countBlock();
    state.addBlock(context, definition);
    const label = normalizeLabel(definition.label);
    if (!state.scope.definitions.has(label)) state.scope.definitions.set(label, definition);
    index = skipWhitespace(content, definition.end - start);
  }
  return index;
}

class ParagraphParser implements LeafBlockParser {
  readonly #state = getBlockState();
  readonly #start: number;
  /** The length of the first line if it is a callout's title, which is not part of the paragraph. Otherwise 0. */
  readonly #titleLength: number;
  #lastLine: string;
  #lastLineStart: number;
  #table?: Table;
  /** For `$$` and `%%`, the offset up to which they are counted and whether the count is odd. */
  #delimiterScans?: Record<string, { offset: number; isOpen: boolean }>;

  constructor(leaf: LeafBlock) {
    this.#start = this.#lastLineStart = this.#state.bodyStart + leaf.start;
    this.#lastLine = leaf.content;
    const previous = this.#state.entries.at(-1)?.node;
    this.#titleLength = previous?.type === "CalloutTitle" && previous.start === this.#start ? leaf.content.length : 0;
  }

  nextLine(context: BlockContext, line: Line, leaf: LeafBlock): boolean {
    const state = this.#state;
    const content = line.text.slice(line.pos), start = state.getOffset(context, line.pos);
    if (this.#isAfterTitle() && state.isLineInContainer(context)) return true;
    if (this.#table) {
      if (!this.#canContinueBlock(context) || matchAt(BLOCK_ID_LINE, content, 0)) return true;
      this.#addRow(this.#table, content, start);
      return false;
    }
    if (this.#isAtUnderline(context)) return this.finish(context, leaf);
    const mayBeDelimiterRow = line.next === 124 || line.next === 45 || line.next === 58;
    const alignments = mayBeDelimiterRow && this.#canContinueBlock(context) &&
      parseTableAlignments(this.#lastLine, content);
    if (alignments) {
      this.#addText(context, leaf.content.slice(0, this.#lastLineStart - this.#start), false);
      this.#table = { type: "Table", start: this.#lastLineStart, end: 0, alignments, children: [] };
      this.#addRow(this.#table, this.#lastLine, this.#lastLineStart);
      this.#table.end = state.getLineEnd(context);
      state.addBlock(context, this.#table);
    }
    this.#lastLine = content;
    this.#lastLineStart = start;
    return false;
  }

  finish(context: BlockContext, leaf: LeafBlock): boolean {
    if (!this.#table && !this.#isAfterTitle()) this.#addText(context, leaf.content, this.#isAtUnderline(context));
    return true;
  }

  /** Whether the lines before the current one contain an odd number of `delimiter`. */
  hasOpenDelimiter(context: BlockContext, delimiter: string): boolean {
    const scan = (this.#delimiterScans ??= {})[delimiter] ??= { offset: this.#start, isOpen: false };
    const lineStart = this.#state.getOffset(context, 0);
    if (this.#state.text.slice(scan.offset, lineStart).split(delimiter).length % 2 === 0) scan.isOpen = !scan.isOpen;
    scan.offset = lineStart;
    return scan.isOpen && !this.#table;
  }

  #isAfterTitle(): boolean {
    return this.#titleLength > 0 && this.#lastLineStart === this.#start;
  }

  #canContinueBlock(context: BlockContext): boolean {
    const { line } = this.#state;
    return this.#state.isLineInContainer(context) && line.indent < line.baseIndent + 4;
  }

  #isAtUnderline(context: BlockContext): boolean {
    const { line, search } = this.#state;
    if (line.next !== 61 && line.next !== 45) return false;
    if (!matchAt(SETEXT_UNDERLINE, line.text, line.pos) || !this.#canContinueBlock(context)) return false;
    if (line.next === 45 || !this.hasOpenDelimiter(context, "$$")) return true;
    // An `=` between two `$$` of one paragraph is part of the formula.
    const offset = this.#state.getOffset(context, 0);
    return this.#state.findCloser("$$", offset) >= search.findNext(BLANK_LINE, offset);
  }

  #addRow(table: Table, source: string, start: number): void {
    const row = new LazyTableRow(source, start, table.alignments.length, this.#state);
    countInlineNodes(this.#state.scope, 1);
    table.children.push(row);
    table.end = row.end;
  }

  /** Records `content` as definitions followed by a paragraph or, with `isUnderlined`, by a heading. */
  #addText(context: BlockContext, content: string, isUnderlined: boolean): void {
    const state = this.#state;
    const index = addDefinitions(context, content, this.#start, skipWhitespace(content, this.#titleLength));
    if (index >= content.length) return;
    const source = content.slice(index), start = this.#start + index;
    if (!isUnderlined || LONE_HTML_TAG.test(source)) return addParagraph(context, source, start);
    const level = state.line.next === 61 ? 1 : 2;
    state.addBlock(context, state.createHeading(level, source, start, start, state.getLineEnd(context)));
    context.nextLine();
  }
}

/** Whether the paragraph `leaf` has a `$$` or `%%` that is not closed before the current line. */
export function hasOpenDelimiter(context: BlockContext, leaf: LeafBlock, delimiter: string): boolean {
  return leaf.parsers.some((parser) =>
    parser instanceof ParagraphParser && parser.hasOpenDelimiter(context, delimiter)
  );
}

export const paragraphParser: BlockParser = { name: "SetextHeading", leaf: (_, leaf) => new ParagraphParser(leaf) };
