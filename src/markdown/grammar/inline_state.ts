import type { DelimiterType, Element, InlineContext } from "@lezer/markdown";
import { LIMITS, WikiError } from "../../core/mod.ts";
import { decodeEscapes } from "./link_syntax.ts";
import type { FootnoteDefinition, InlineNode, InlineSpan, LinkDefinition } from "./nodes.ts";
import { TextSearch } from "./text_search.ts";

/** The data that all inline parses of one document share. */
export interface InlineScope {
  definitions: Map<string, LinkDefinition>;
  footnotes: Map<string, FootnoteDefinition>;
  nodeCount: number;
}

/** Adds `count` to the node count of `scope`. Throws `too_large` above `LIMITS.pageInlineNodes`, to bound memory use. */
export function countInlineNodes(scope: InlineScope, count: number): void {
  if ((scope.nodeCount += count) <= LIMITS.pageInlineNodes) return;
  throw new WikiError("too_large", `the text has over ${LIMITS.pageInlineNodes} links, spans, table rows and cells`);
}

/** A function that parses the syntax at `index` of `state.text`. It returns the index after it, or -1. */
export type InlineRule = (state: InlineState, index: number) => number;

export interface OpenBracket {
  kind: "link" | "image" | "footnote";
  index: number;
  /** A unique delimiter type, by which Lezer finds this bracket. */
  delimiter: DelimiterType;
}

/**
 * Lezer's type declarations omit `Element.children`, so deno.json pins its exact version. `node` is set on the elements
 * that `addNode` creates.
 */
type NodeElement = Element & { children: NodeElement[]; node?: InlineNode };

/** The node type for each element that Lezer creates from a pair of delimiters. */
const SPAN_TYPES: Record<string, InlineSpan["type"]> = {
  Emphasis: "Emphasis",
  StrongEmphasis: "Strong",
  Strikethrough: "Strikethrough",
  Highlight: "Highlight",
};
/** The lookbehind keeps a long run of spaces from being scanned once per space. */
const PADDED_LINE_ENDING = /(?<![ \t])[ \t]*\r?\n[ \t]*|\r?\n[ \t]*/g;

/** The state of the parse of one paragraph, heading or table cell. Indexes are relative to `text`. */
export class InlineState {
  context!: InlineContext;
  readonly search: TextSearch;
  readonly brackets: OpenBracket[] = [];
  /** The emphasis-like delimiters that may still open a span. */
  readonly openers: { type: DelimiterType; index: number; length: number }[] = [];
  /** The total length of the closing delimiters for which Lezer may search the whole block. */
  irregularCloserLength = 0;
  /** The index of the last link's opening bracket. An earlier bracket cannot start a link. */
  lastLinkIndex = -1;
  /** The index after the last node or delimiter. */
  lastPartEnd = 0;
  /** The index of the last backtick run of each length. Set once a search has reached the end of the text. */
  lastBacktickRuns?: Map<number, number>;

  constructor(
    readonly text: string,
    /** The document offset of `text[0]`. */
    readonly offset: number,
    readonly blockType: "Paragraph" | "Heading" | "TableCell",
    readonly scope: InlineScope,
  ) {
    this.search = new TextSearch(text);
  }

  /** Adds `node`, whose span is in document offsets. Returns the index after it. */
  addNode(node: InlineNode): number {
    countInlineNodes(this.scope, 1);
    const element = this.context.elt("Node", node.start - this.offset, node.end - this.offset) as NodeElement;
    element.node = node;
    return this.lastPartEnd = this.context.addElement(element);
  }

  addDelimiter(type: DelimiterType, start: number, end: number, canOpen: boolean, canClose: boolean): number {
    countInlineNodes(this.scope, 1);
    return this.lastPartEnd = this.context.addDelimiter(type, start, end, canOpen, canClose);
  }

  /** Returns the source from `start` to `end`, with the `\|` of a table cell unescaped. */
  getLiteral(start: number, end: number): string {
    const source = this.text.slice(start, end);
    return this.blockType === "TableCell" ? source.replaceAll("\\|", "|") : source;
  }

  /** Converts `elements` to nodes, and the rest of the range from `start` to `end` to `Text` nodes. */
  createNodes(elements: readonly Element[], start: number, end: number): InlineNode[] {
    const nodes: InlineNode[] = [];
    for (const { type, from, to, node, children } of elements as NodeElement[]) {
      if (start < from) nodes.push(this.createText(start, from));
      start = to;
      nodes.push(
        node ?? {
          type: SPAN_TYPES[this.context.parser.nodeSet.types[type].name],
          start: this.offset + from,
          end: this.offset + to,
          // The first and last children are the delimiters.
          children: this.createNodes(children.slice(1, -1), children[0].to, children.at(-1)!.from),
        },
      );
    }
    if (start < end) nodes.push(this.createText(start, end));
    return nodes;
  }

  createText(start: number, end: number): InlineNode {
    const source = this.text.slice(start, end);
    const text = decodeEscapes(source.includes("\n") ? source.replace(PADDED_LINE_ENDING, "\n") : source);
    return { type: "Text", start: this.offset + start, end: this.offset + end, text };
  }
}
