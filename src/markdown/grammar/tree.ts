import type {
  BlockNode,
  CodeBlock,
  ContainerNode,
  HeadingNode,
  HtmlTag,
  Image,
  InlineLiteral,
  InlineNode,
  Link,
  LiteralBlock,
  MarkdownDocument,
  MarkdownNode,
  Paragraph,
  WikiLink,
} from "./nodes.ts";

/**
 * Calls `visit` for `node` and its descendants in text order. If `visit` returns false, the node's children are
 * skipped, and its inline content is not parsed.
 */
export function visitNodes(
  node: MarkdownNode,
  visit: (node: MarkdownNode, parent: MarkdownNode | undefined) => boolean | void,
  parent?: MarkdownNode,
): void {
  if (visit(node, parent) === false || !("children" in node)) return;
  for (const child of node.children) visitNodes(child, visit, node);
}

/** The nodes of a document that are indexed, each list in text order. */
export interface CollectedNodes {
  /** The headings, the HTML tags, and each block ID with the block that it names. */
  anchors: (HeadingNode | HtmlTag | (InlineLiteral & { block: BlockNode }))[];
  links: (Link | Image | WikiLink | HtmlTag)[];
  /** The code blocks, math blocks and code spans. */
  code: (CodeBlock | LiteralBlock | InlineLiteral)[];
  tags: InlineLiteral[];
}

/**
 * Collects the indexed nodes of `document` in one pass. Inline content is parsed only if its source matches
 * `prefilter`, and the default matches the syntax of every collected inline node.
 */
export function collectNodes(document: MarkdownDocument, prefilter = /[[<`#^]/): CollectedNodes {
  const collected: CollectedNodes = { anchors: [], links: [], code: [], tags: [] };
  const { anchors, links, code, tags } = collected;
  const collectInlines = (nodes: InlineNode[]): void => {
    for (const node of nodes) {
      const { type } = node;
      if (type === "Text") continue;
      if (type === "InlineCode") code.push(node);
      else if (type === "Tag") tags.push(node);
      else if (type === "Link" || type === "Image" || type === "WikiLink" || type === "HtmlTag") links.push(node);
      if (type === "HtmlTag") anchors.push(node);
      else if ("children" in node) collectInlines(node.children);
    }
  };
  const collectBlocks = (nodes: readonly BlockNode[], parent?: BlockNode): void => {
    for (let index = 0; index < nodes.length; index++) {
      const node = nodes[index], { type } = node;
      if (type === "Heading") anchors.push(node);
      if (type === "Paragraph" || type === "Heading" || type === "TableCell") {
        if (!prefilter.test(node.source)) continue;
        collectInlines(node.children);
        const last = node.children.at(-1);
        if (type === "Paragraph" && last?.type === "BlockId") {
          anchors.push({ ...last, block: getNamedBlock(node, parent, nodes[index - 1]) });
        }
      } else if (type === "CodeBlock" || type === "MathBlock") code.push(node);
      else if ((type !== "TableRow" || prefilter.test(node.source)) && "children" in node) {
        collectBlocks(node.children, node);
      }
    }
  };
  collectBlocks(document.children);
  return collected;
}

/** Returns the block that the block ID at the end of `paragraph` names. */
function getNamedBlock(paragraph: Paragraph, parent?: BlockNode, previous?: BlockNode): BlockNode {
  if (paragraph.children.length === 1 && previous) return previous;
  const endsQuote = parent?.type === "Blockquote" && parent.children.at(-1) === paragraph;
  return endsQuote || (parent?.type === "ListItem" && !previous) ? parent : paragraph;
}

export function isContainer(node: MarkdownNode): node is ContainerNode {
  const { type } = node;
  return type === "Blockquote" || type === "List" || type === "ListItem" || type === "FootnoteDefinition";
}

/** The elements whose opening tag is markup even without an attribute or a closing tag in the same block. */
const STANDALONE_ELEMENT = /^(?:br|hr|img|details|summary|div|p|table|thead|tbody|tr|td|th|ul|ol|li)$/;

/** Creates a test of whether a tag among the siblings `nodes` is markup. The tag in `Vec<String>` is not. */
export function createMarkupTest(nodes: readonly InlineNode[]): (tag: HtmlTag) => boolean {
  let closedNames: Set<string> | undefined;
  return ({ name, closing, text }) => {
    if (closing || STANDALONE_ELEMENT.test(name) || text.includes("=") || text.endsWith("/>")) return true;
    closedNames ??= new Set(nodes.flatMap((node) => node.type === "HtmlTag" && node.closing ? node.name : []));
    return closedNames.has(name);
  };
}

/** Returns the text of `nodes` without markup or comments. */
export function getPlainText(nodes: readonly InlineNode[]): string {
  const isMarkup = createMarkupTest(nodes);
  let result = "";
  for (const node of nodes) {
    if (node.type !== "HtmlTag") result += getNodeText(node);
    else if (!isMarkup(node)) result += node.text;
    else if (node.name === "br") result += " ";
  }
  return result;
}

function getNodeText(node: Exclude<InlineNode, HtmlTag>): string {
  switch (node.type) {
    case "Text":
    case "InlineCode":
    case "InlineMath":
      return node.text;
    case "Tag":
      return `#${node.text}`;
    case "HardBreak":
      return "\n";
    case "Image":
      return node.alt;
    case "WikiLink":
      return node.alias ?? node.inner;
    case "Comment":
    case "BlockId":
    case "FootnoteReference":
      return "";
    case "InlineFootnote":
      return ` ${getPlainText(node.children)}`;
    default:
      return getPlainText(node.children);
  }
}
