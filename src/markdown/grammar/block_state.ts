import type { BlockContext, Line } from "@lezer/markdown";
import { LIMITS, WikiError } from "../../core/mod.ts";
import type { TextSpan } from "../spans.ts";
import type { InlineScope } from "./inline_state.ts";
import { parseInlines } from "./parse_inlines.ts";
import type { BlockNode, HeadingNode, InlineContainer, InlineNode, Paragraph, TableCell } from "./nodes.ts";
import { skipWhitespaceBackward, TextSearch } from "./text_search.ts";

/**
 * The state of one block parse. Leaf blocks are recorded here and not in Lezer's tree, whose construction would
 * dominate the parse time.
 */
export class BlockState {
  /** The blocks in text order. A top-level block has depth 1. */
  readonly entries: { node: BlockNode; depth: number }[] = [];
  readonly scope: InlineScope = { definitions: new Map(), footnotes: new Map(), nodeCount: 0 };
  readonly search: TextSearch;
  /** Lezer's line object, which it updates in place. */
  line!: Line;
  blockCount = 0;
  /** From each offset at which a search for a closing delimiter started, to its match. */
  readonly lookaheads: TextSpan[] = [];
  readonly missingClosers = new Set<string | RegExp>();

  constructor(readonly text: string, readonly bodyStart: number) {
    this.search = new TextSearch(text);
  }

  /** Throws `too_large` after `LIMITS.pageBlocks` calls, to bound memory use. */
  countBlock(): void {
    if (++this.blockCount <= LIMITS.pageBlocks) return;
    throw new WikiError(
      "too_large",
      `the text has over ${LIMITS.pageBlocks} paragraphs, headings, list items and quotes`,
    );
  }

  /** Like `search.findNext`, and records that the current block depends on the text up to the match. */
  findCloser(closer: string | RegExp, from: number): number {
    const offset = this.search.findNext(closer, from);
    if (offset === Infinity) this.missingClosers.add(closer);
    else this.lookaheads.push({ start: from, end: offset });
    return offset;
  }

  addBlock(context: BlockContext, node: BlockNode): void {
    this.entries.push({ node, depth: context.depth });
  }

  /** Returns the text offset of the index `position` in the current line. */
  getOffset(context: BlockContext, position: number): number {
    return this.bodyStart + context.lineStart + position;
  }

  /** Returns the text offset of the end of the current line, before its line ending. */
  getLineEnd(context: BlockContext): number {
    const { text } = this.line;
    return this.getOffset(context, text.length - Number(text.endsWith("\r")));
  }

  /** Whether the current line has the markers and indentation of every open container. */
  isLineInContainer(context: BlockContext): boolean {
    // Lezer's own fenced code parser makes this comparison, but its type declarations omit `Line.depth`.
    // deno.json therefore pins Lezer's exact version.
    return (this.line as Line & { depth: number }).depth >= context.depth;
  }

  createParagraph(source: string, start: number): Paragraph {
    return new InlineBlock("Paragraph", source, start, this.scope);
  }

  createHeading(level: number, content: string, contentStart: number, start: number, end: number): HeadingNode {
    const attributeList = content.includes("{") ? ATTRIBUTE_LIST.exec(content) : null;
    const heading = new InlineBlock("Heading", content.slice(0, attributeList?.index), contentStart, this.scope);
    const customId = attributeList ? /[{ ]#([^ }]+)/.exec(attributeList[1])?.[1] : undefined;
    heading.start = start;
    heading.end = end;
    heading.level = level;
    heading.attributeList = attributeList?.[1];
    heading.customId = customId;
    return heading;
  }

  createTableCell(source: string, start: number): TableCell {
    return new InlineBlock("TableCell", source, start, this.scope);
  }
}

const ATTRIBUTE = String.raw`(?:[#.][\p{L}\p{N}_][\p{L}\p{N}_.:-]*|[\w-]+=(?:"[^"{}]*"|[^\s"{}]+))`;
/** The syntax of Hugo and Pandoc for the attributes of a heading. It must start with an ID or a class. */
const ATTRIBUTE_LIST = new RegExp(String.raw`(\{ ?(?=[#.])${ATTRIBUTE}(?: ${ATTRIBUTE}){0,16} ?\})\s*$`, "u");

class InlineBlock<Type extends "Paragraph" | "Heading" | "TableCell"> implements InlineContainer {
  start: number;
  end: number;
  readonly source: string;
  // Only a heading uses these three. All blocks have them, so that property access is monomorphic.
  level = 0;
  attributeList?: string;
  customId?: string;
  readonly #scope: InlineScope;
  #children?: InlineNode[];

  constructor(readonly type: Type, source: string, readonly sourceStart: number, scope: InlineScope) {
    this.source = source.slice(0, skipWhitespaceBackward(source, source.length));
    this.start = sourceStart;
    this.end = sourceStart + this.source.length;
    this.#scope = scope;
  }

  get children(): InlineNode[] {
    return this.#children ??= parseInlines(this.source, this.sourceStart, this.type, this.#scope);
  }
}

let currentState: BlockState | undefined;

/** Returns the state of the parse in progress. Lezer's callbacks have no parameter for it. */
export function getBlockState(): BlockState {
  return currentState!;
}

/** Calls the synchronous function `parse` with `state` as the state of the parse in progress. */
export function runWithBlockState<Result>(state: BlockState, parse: () => Result): Result {
  currentState = state;
  try {
    return parse();
  } finally {
    currentState = undefined;
  }
}
