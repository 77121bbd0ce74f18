import { type BlockNode, isContainer, normalizeLabel, parseMarkdown } from "./grammar/mod.ts";
import { createLineCounter } from "./line_endings.ts";

/** Display math, raw HTML elements and `%%` comments are `fenced_code`, since their delimiters have the same role. */
export type BlockKind =
  | "quote"
  | "list"
  | "item"
  | "paragraph"
  | "fenced_code"
  | "indented_code"
  | "rule"
  | "heading"
  | "table";

export interface MarkdownBlock {
  kind: BlockKind;
  /** The index of the block's first line. */
  start: number;
  /** The enclosing list, item or quote. */
  parent?: MarkdownBlock;
  /** The level of a heading that starts a section. Undefined for a heading inside a list or block quote. */
  level?: number;
  /** The header cells of a table. */
  columns?: string[];
  /** The normalized label of a link definition, or of a footnote with a leading `^`. */
  label?: string;
}

/** The block and section of each line. Both arrays are indexed by line. */
export interface LineStructure {
  /** The innermost block that contains the line; undefined between top-level blocks. */
  blocks: (MarkdownBlock | undefined)[];
  /** The line index of the nearest enclosing heading, or -1. A heading's own lines map to its parent heading. */
  sections: Int32Array;
}

/** Assigns each of `lines` (Markdown without front matter or line endings) to its block and section. */
export function parseLineStructure(lines: string[]): LineStructure {
  const blocks = new Array<MarkdownBlock | undefined>(lines.length).fill(undefined);
  const text = lines.join("\n");
  const getLineNumber = createLineCounter(text);
  const addBlocks = (nodes: BlockNode[], parent?: MarkdownBlock): void => {
    for (const node of nodes) {
      const start = getLineNumber(node.start) - 1;
      const block: MarkdownBlock = { kind: getBlockKind(node), start, parent, level: undefined };
      if (node.type === "Heading" && !parent) block.level = node.level;
      else if (node.type === "Table") block.columns = node.children[0].children.map(({ source }) => source);
      else if (node.type === "LinkDefinition") block.label = normalizeLabel(node.label);
      else if (node.type === "FootnoteDefinition") block.label = `^${normalizeLabel(node.label)}`;
      blocks.fill(block, start, start + text.slice(node.start, node.end).split("\n").length);
      if (isContainer(node)) addBlocks(node.children, block);
    }
  };
  addBlocks(parseMarkdown(text).children);
  return { blocks, sections: findSections(blocks) };
}

function getBlockKind(node: BlockNode): BlockKind {
  switch (node.type) {
    case "Blockquote":
      return "quote";
    case "List":
      return "list";
    case "ListItem":
    case "FootnoteDefinition":
      return "item";
    case "Heading":
      return "heading";
    case "Table":
      return "table";
    case "ThematicBreak":
      return "rule";
    case "CodeBlock":
      return node.fenced ? "fenced_code" : "indented_code";
    case "MathBlock":
    case "HtmlBlock":
      return "fenced_code";
    case "CommentBlock":
      return node.text.startsWith("%%") ? "fenced_code" : "paragraph";
    default:
      return "paragraph";
  }
}

/** The top-level block that is or contains `block`. */
export function getOutermostBlock(block: MarkdownBlock | undefined): MarkdownBlock | undefined {
  while (block?.parent) block = block.parent;
  return block;
}

/** Groups the line indexes of section headings by heading text and parent section. */
export function groupSiblingHeadings(lines: string[], { blocks, sections }: LineStructure): number[][] {
  const headings = blocks.keys().filter((index) => blocks[index]?.level && blocks[index].start === index);
  return [...Map.groupBy(headings, (index) => `${sections[index]} ${lines[index]}`).values()];
}

function findSections(blocks: (MarkdownBlock | undefined)[]): Int32Array {
  const sections = new Int32Array(blocks.length);
  let heading = -1;
  for (const [index, block] of blocks.entries()) {
    if (!block?.level) sections[index] = heading;
    else if (index > block.start) sections[index] = sections[block.start];
    else {
      while (heading >= 0 && blocks[heading]!.level! >= block.level) heading = sections[heading];
      sections[index] = heading;
      heading = index;
    }
  }
  return sections;
}
