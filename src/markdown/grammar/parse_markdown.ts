import { type BlockContext, type BlockParser, type Line, parser } from "@lezer/markdown";
import { replaceBareCr } from "../line_endings.ts";
import type { TextSpan } from "../spans.ts";
import { BlockState, getBlockState, runWithBlockState } from "./block_state.ts";
import type { InlineScope } from "./inline_state.ts";
import { normalizeLabel } from "./link_syntax.ts";
import { delimitedBlockParser, fencedCodeParser, indentedCodeParser } from "./literal_blocks.ts";
import type {
  BlockNode,
  ContainerNode,
  FootnoteDefinition,
  HeadingNode,
  List,
  ListItem,
  MarkdownDocument,
} from "./nodes.ts";
import { addParagraph, paragraphParser } from "./paragraphs.ts";
import { findRunEnd, isWhitespace, matchAt, skipWhitespace, skipWhitespaceBackward } from "./text_search.ts";
import { isContainer } from "./tree.ts";

/** Lezer's cost per line increases with the nesting depth, so markers beyond this depth are parsed as text. */
const MAX_NESTING_DEPTH = 40;
const FOOTNOTE_MARKER = /\[\^([^\s[\]]{1,100})\]:[ \t]*/y;
const CALLOUT_MARKER = /\[!([\p{L}\p{N}_-]{1,40})(?:\|[^[\]]{0,100})?\](?![([:])([+-]?)[ \t]*/uy;
const TASK_MARKER = /^\[([ xX])\](?:\s+|$)/;
const AFTER_EMPTY_LINE = /(?<=\n\r?\n)/y;
const TWO_LINE_ENDINGS = /\n[^\n]*\n/;

/** Runs first at the start of every block. */
const limitParser: BlockParser = {
  name: "Limit",
  before: "LinkReference",
  parse(context, line) {
    const state = getBlockState();
    state.line = line;
    state.countBlock();
    // One column of a tab after `>` belongs to the marker. Lezer counts only a space.
    if (line.text[line.basePos] === "\t" && line.text[line.basePos - 1] === ">") {
      line.moveBaseColumn(line.baseIndent + 1);
    }
    if (context.depth <= MAX_NESTING_DEPTH || line.next < 0) return false;
    addParagraph(context, line.text.slice(line.pos), state.getOffset(context, line.pos));
    context.nextLine();
    return true;
  },
};

/** Parses the ATX heading at the index `position` of the current line. */
function parseAtxHeading(context: BlockContext, { text }: Line, position: number): HeadingNode | undefined {
  if (text.charCodeAt(position) !== 35) return undefined;
  const markerEnd = findRunEnd(text, position), level = markerEnd - position;
  if (level > 6 || (markerEnd < text.length && !isWhitespace(text.charCodeAt(markerEnd)))) return undefined;
  let contentEnd = skipWhitespaceBackward(text, text.length);
  while (contentEnd > markerEnd && text[contentEnd - 1] === "#") contentEnd--;
  if (!isWhitespace(text.charCodeAt(contentEnd - 1))) contentEnd = text.length;
  const state = getBlockState();
  const lineStart = state.getOffset(context, 0), contentStart = skipWhitespace(text, markerEnd);
  const content = text.slice(contentStart, contentEnd);
  return state.createHeading(level, content, lineStart + contentStart, lineStart + position, state.getLineEnd(context));
}

const atxHeadingParser: BlockParser = {
  name: "ATXHeading",
  parse(context, line) {
    const heading = parseAtxHeading(context, line, line.pos);
    if (!heading) return false;
    getBlockState().addBlock(context, heading);
    context.nextLine();
    return true;
  },
};

const calloutTitleParser: BlockParser = {
  name: "CalloutTitle",
  parse(context, line) {
    const marker = line.next === 91 && context.parentType().name === "Blockquote" &&
      matchAt(CALLOUT_MARKER, line.text, line.pos);
    // `line.markers` has only the markers of the quotes that started on earlier lines.
    if (!marker || line.text.slice(0, line.pos).split(">").length - 1 === line.markers.length) return false;
    const state = getBlockState();
    const titleIndex = line.pos + marker[0].length;
    const title = parseAtxHeading(context, line, titleIndex) ??
      state.createParagraph(line.text.slice(titleIndex), state.getOffset(context, titleIndex));
    state.addBlock(context, {
      type: "CalloutTitle",
      start: state.getOffset(context, line.pos),
      end: state.getLineEnd(context),
      calloutType: marker[1].toLowerCase(),
      foldMarker: marker[2],
      children: title.source ? [title] : [],
    });
    // The line also starts a paragraph, so that Lezer lets a lazy continuation line join the callout.
    return false;
  },
};

const footnoteDefinitionParser: BlockParser = {
  name: "FootnoteDefinition",
  parse(context, line) {
    const marker = line.next === 91 && matchAt(FOOTNOTE_MARKER, line.text, line.pos);
    if (!marker) return false;
    const state = getBlockState();
    const start = state.getOffset(context, line.pos), end = start + marker[0].length;
    const node: FootnoteDefinition = { type: "FootnoteDefinition", start, end, label: marker[1], children: [] };
    state.addBlock(context, node);
    const label = normalizeLabel(node.label);
    if (!state.scope.footnotes.has(label)) state.scope.footnotes.set(label, node);
    context.startComposite("FootnoteDefinition", line.pos);
    line.moveBase(line.pos + marker[0].length);
    return null;
  },
  endLeaf: (_, line) => line.next === 91 && matchAt(FOOTNOTE_MARKER, line.text, line.pos) !== null,
};

/** GitHub indents the later blocks of a footnote by four columns, and Obsidian by two. */
function continueFootnote(_: BlockContext, line: Line): boolean {
  if (line.next < 0) return true;
  if (line.indent < line.baseIndent + 2) return false;
  line.moveBaseColumn(Math.min(line.indent, line.baseIndent + 4));
  return true;
}

/** A parser with the name of one of Lezer's replaces it. */
const blockParser = parser.configure({
  defineNodes: [{ name: "FootnoteDefinition", block: true, composite: continueFootnote }],
  remove: ["LinkReference"],
  parseBlock: [
    limitParser,
    indentedCodeParser,
    fencedCodeParser,
    atxHeadingParser,
    delimitedBlockParser,
    calloutTitleParser,
    footnoteDefinitionParser,
    paragraphParser,
  ],
});

/**
 * Parses `text` from the offset `bodyStart` in linear time. Inline content is parsed when it is first read. Both steps
 * throw only `too_large`.
 */
export function parseMarkdown(text: string, bodyStart = 0): MarkdownDocument {
  return parseMarkdownRange(replaceBareCr(text), { start: bodyStart, end: text.length }).document;
}

export interface ParsedRange extends Pick<BlockState, "blockCount" | "missingClosers"> {
  document: MarkdownDocument;
  scope: InlineScope;
  /**
   * Lists the ascending offsets, after the range's start, from which a parse yields the same blocks as this one. The
   * blocks before such an offset depend on no text after its line, apart from the absence of `missingClosers`.
   */
  listRestartOffsets(): number[];
}

/** Parses a range of `text`, which has no bare CR. A search for a closing delimiter continues after the range. */
export function parseMarkdownRange(text: string, { start, end }: TextSpan): ParsedRange {
  const state = new BlockState(text, start);
  addLezerBlocks(state, runWithBlockState(state, () => blockParser.parse(text.slice(start, end))));
  const { scope, blockCount, missingClosers } = state;
  const { definitions, footnotes } = scope;
  const children = nestBlocks(state);
  return {
    document: { type: "Document", start, end, children, definitions, footnotes },
    scope,
    blockCount,
    missingClosers,
    listRestartOffsets: () => listRestartOffsets(state, children),
  };
}

/** Lists the unindented top-level list items and blocks after a blank line that no lookahead passes over. */
function listRestartOffsets({ text, bodyStart, lookaheads }: BlockState, blocks: BlockNode[]): number[] {
  const offsets: number[] = [];
  let lookaheadIndex = 0, lookaheadEnd = -1;
  for (
    const { type, start } of blocks.flatMap((block): BlockNode[] => block.type === "List" ? block.children : [block])
  ) {
    for (; lookaheads[lookaheadIndex]?.start < start; lookaheadIndex++) {
      lookaheadEnd = Math.max(lookaheadEnd, lookaheads[lookaheadIndex].end);
    }
    const startsBlock = type === "ListItem" ? text[start - 1] === "\n" : matchAt(AFTER_EMPTY_LINE, text, start);
    if (startsBlock && start > bodyStart && start > lookaheadEnd) offsets.push(start);
  }
  return offsets;
}

/** Adds the quotes, lists, items and thematic breaks of `tree` to `state.entries`. */
function addLezerBlocks({ entries, text, bodyStart }: BlockState, tree: ReturnType<typeof parser.parse>): void {
  let depth = -1;
  let newList: List | undefined;
  tree.iterate({
    enter({ name, from, to }) {
      depth++;
      const start = bodyStart + from, end = bodyStart + to - Number(text[bodyStart + to - 1] === "\r");
      if (name === "Blockquote") entries.push({ depth, node: { type: "Blockquote", start, end, children: [] } });
      else if (name === "HorizontalRule") entries.push({ depth, node: { type: "ThematicBreak", start, end } });
      else if (name === "BulletList" || name === "OrderedList") {
        newList = { type: "List", start, end: start, startNumber: undefined, loose: false, children: [] };
        entries.push({ depth, node: newList });
      } else if (name === "ListMark") {
        if (newList) newList.start = start;
        if (newList && end - start > 1) newList.startNumber = Number(text.slice(start, end - 1));
        newList = undefined;
        entries.push({ depth: depth - 1, node: { type: "ListItem", start, end, checked: undefined, children: [] } });
      }
    },
    leave: () => void depth--,
  });
  entries.sort((a, b) => a.node.start - b.node.start || a.depth - b.depth);
}

/** Builds the tree from `state.entries` and returns the top-level blocks. */
function nestBlocks(state: BlockState): BlockNode[] {
  const blocks: BlockNode[] = [];
  const containers: ContainerNode[] = [];
  const closeContainers = (remainingCount: number): void => {
    while (containers.length > remainingCount) {
      const container = containers.pop()!;
      container.end = Math.max(container.end, container.children.at(-1)?.end ?? 0);
      if (container.type === "ListItem") readTaskMarker(container, state);
      if (container.type !== "List") continue;
      container.loose = hasBlankSeparator(container, state.text) ||
        container.children.some((item) => hasBlankSeparator(item, state.text));
    }
  };
  for (const { node, depth } of state.entries) {
    closeContainers(depth - 1);
    const siblings: BlockNode[] = containers.at(-1)?.children ?? blocks;
    siblings.push(node);
    if (isContainer(node)) containers.push(node);
  }
  closeContainers(0);
  return blocks;
}

function hasBlankSeparator({ children }: List | ListItem, text: string): boolean {
  return children.some(({ start }, index) =>
    index > 0 && TWO_LINE_ENDINGS.test(text.slice(children[index - 1].end, start))
  );
}

function readTaskMarker(item: ListItem, state: BlockState): void {
  const [paragraph] = item.children;
  if (paragraph?.type !== "Paragraph") return;
  const marker = TASK_MARKER.exec(paragraph.source);
  if (!marker) return;
  item.checked = marker[1] !== " ";
  item.children[0] = state.createParagraph(
    paragraph.source.slice(marker[0].length),
    paragraph.start + marker[0].length,
  );
}
