import { decodeHTMLStrict } from "entities/decode";
import type { Token, Tokens } from "marked";
import {
  type BlockNode,
  type Blockquote,
  getLinkTarget,
  type HeadingNode,
  type Image,
  type List,
  type ListItem,
  type LiteralBlock,
  type Paragraph,
  type Table,
  type TableCell,
  type TableRow,
  type WikiLink,
} from "../grammar/mod.ts";
import { createCallout, createContainer, isContainerTag } from "./containers.ts";
import {
  createBlockElement,
  createGroupToken,
  createHtmlToken,
  createInlineElement,
  createMarkerToken,
  createTextToken,
  isBlankText,
} from "./html_renderer.ts";
import { createPermalinkToken, InlineTokenBuilder } from "./inline_tokens.ts";
import { createEmbedTokens } from "./link_tokens.ts";
import { extractShortcodes, type InlineItem, type MarkupTag, pairTags } from "./markup_tags.ts";
import type { PageState } from "./page_state.ts";
import { NODE_COST } from "./render_budget.ts";

const MEDIA_FILE = /\.(?:png|jpe?g|gif|webp|avif|svg|bmp|ico|mp[34]|m4a|ogg|ogv|wav|flac|webm|mov|mkv)$/i;
/** A `<pre>` element without attributes or markup, except for an inner `<code>`. */
const PLAIN_PRE_ELEMENT = /^\s*<pre>(?:<code>)?\n?([^<]*)(?:<\/code>)?<\/pre>\s*$/i;

/** Converts block nodes to marked tokens. */
export class BlockTokenBuilder {
  readonly #inline: InlineTokenBuilder;

  constructor(private readonly page: PageState) {
    this.#inline = new InlineTokenBuilder(page);
  }

  /**
   * Converts the sibling `blocks`. A pair of container tags, such as `<details>`, encloses the blocks between them, and
   * splits the paragraphs that contain it. If `isTight`, paragraphs have no `<p>` element.
   */
  convertBlocks(blocks: readonly BlockNode[], isTight = false): Token[] {
    const itemsByBlock = blocks.map(getInlineItems);
    const pairs = pairContainerTags(blocks, itemsByBlock);
    const openContainers: { tag: MarkupTag; siblings: Token[] }[] = [];
    let tokens: Token[] = [];
    blocks.forEach((block, blockIndex) => {
      const id = block.type !== "ListItem" && this.#formatBlockId(block);
      if (id) tokens.push(createHtmlToken(`<span class="block-target"${id}></span>`));
      const items = itemsByBlock[blockIndex];
      if (!items) return appendBlock(tokens, this.#convertBlock(block));
      let runStart = 0;
      const appendRun = (runEnd: number) => {
        const run = items.slice(runStart, runEnd);
        appendBlock(tokens, this.#convertParagraph(run, isTight && !openContainers.length));
        runStart = runEnd + 1;
      };
      items.forEach((item, index) => {
        if (isContainerTag(item) && pairs.has(item)) {
          appendRun(index);
          openContainers.push({ tag: item, siblings: tokens });
          tokens = [];
        } else if (openContainers.length && item === pairs.get(openContainers.at(-1)!.tag)) {
          appendRun(index);
          const { tag, siblings } = openContainers.pop()!;
          const isFirstInDetails = openContainers.at(-1)?.tag.name === "details" && !siblings.length;
          siblings.push(createContainer(tag, tokens, isFirstInDetails, this.#inline));
          tokens = siblings;
        } else if (isStandaloneEmbed(item, items[index - 1], items[index + 1])) {
          appendRun(index);
          const embed = createEmbedTokens(item, { inLink: false, isStandalone: true }, this.page);
          tokens.push(createInlineElement("div", ' class="embedded"', embed));
        }
      });
      appendRun(items.length);
    });
    return tokens;
  }

  /** Builds the list of footnotes. Call it after all blocks are converted. */
  createFootnoteList(): Token[] {
    return this.page.footnotes.createList((footnote) =>
      footnote.type === "FootnoteDefinition"
        ? this.convertBlocks(footnote.children)
        : [createParagraphToken(this.#inline.convertNodes(footnote.children))]
    );
  }

  #convertBlock(block: BlockNode): Token | undefined {
    switch (block.type) {
      case "Heading":
        return this.#convertHeading(block);
      case "ThematicBreak":
        return { type: "hr", raw: "" };
      case "CodeBlock":
        return { type: "code", raw: "", text: block.text.replace(/\n$/, ""), lang: block.info };
      case "MathBlock":
        return createParagraphToken([createHtmlToken(this.page.renderFormula(block.text, true))]);
      case "CommentBlock":
        return createMarkerParagraph([createMarkerToken("comment", block.text)]);
      case "HtmlBlock":
        return convertHtmlBlock(block);
      case "Blockquote":
        return this.#convertBlockquote(block);
      case "List":
        return this.#convertList(block);
      case "Table":
        return this.#convertTable(block);
      case "FootnoteDefinition":
        return void this.page.footnotes.addDefinition(block);
      case "LinkDefinition":
        // An unused definition is a common way to write a comment.
        return this.page.usedDefinitions.has(block) ? undefined : createMarkerParagraph([
          createMarkerToken("unused link", this.page.text.slice(block.start, block.end)),
        ]);
    }
  }

  #convertParagraph(items: InlineItem[], isTight: boolean): Token | undefined {
    const tokens = this.#inline.convertItems(items);
    if (tokens.every(isBlankText)) return undefined;
    if (isTight) return createGroupToken(tokens);
    const hasOnlyMarkers = tokens.every((token) => token.type === "marker" || isBlankText(token));
    return hasOnlyMarkers ? createMarkerParagraph(tokens) : createParagraphToken(tokens);
  }

  #convertHeading(heading: HeadingNode): Token {
    const { level, customId, attributeList, children } = heading;
    const { id, text = "" } = this.page.anchorsByNode.get(heading)!.find(({ kind }) => kind === "heading")!;
    this.page.headings.push({ level, text, id });
    const attributes = this.page.formatUniqueId(id);
    const tokens = this.#inline.convertNodes(children);
    if (attributeList && attributeList.replaceAll(" ", "") !== `{#${customId}}`) {
      tokens.push(createTextToken(" "), createMarkerToken("attributes", attributeList));
    }
    tokens.push(createPermalinkToken(customId ?? id, this.page.formatUniqueId(customId)));
    return { type: "heading", raw: "", text, depth: level, tokens, attributes };
  }

  #convertBlockquote({ children }: Blockquote): Token {
    const [first, ...body] = children;
    if (first?.type !== "CalloutTitle") {
      return { type: "blockquote", raw: "", text: "", tokens: this.convertBlocks(children) };
    }
    const title = first.children.flatMap((node: Paragraph | HeadingNode) =>
      node.type === "Heading" ? this.#convertHeading(node) : this.#inline.convertNodes(node.children)
    );
    return createCallout(first.calloutType, first.foldMarker, title, this.convertBlocks(body));
  }

  #convertList({ startNumber, loose, children }: List): Tokens.List {
    const items = children.map((item) => this.#convertListItem(item, loose));
    return { type: "list", raw: "", ordered: startNumber !== undefined, start: startNumber ?? "", loose, items };
  }

  #convertListItem(item: ListItem, loose: boolean): Tokens.ListItem & { attributes: string } {
    const { checked, children } = item;
    const attributes = this.#formatBlockId(item);
    const tokens = this.convertBlocks(children, !loose);
    if (checked !== undefined) {
      (tokens[0]?.type === "paragraph" ? tokens[0].tokens! : tokens).unshift({ type: "checkbox", raw: "", checked });
    }
    return { type: "list_item", raw: "", text: "", task: checked !== undefined, loose, tokens, attributes };
  }

  #convertTable({ alignments, children }: Table): Tokens.Table {
    const convertCell = (cell?: TableCell) => cell ? this.convertBlocks([cell], true) : [];
    const convertRow = ({ children: cells }: TableRow, rowIndex: number) => {
      this.page.budget.consumeChars(NODE_COST * Math.max(0, alignments.length - cells.length));
      const row = alignments.map((align, index) => (
        { text: "", header: rowIndex === 0, align, tokens: convertCell(cells[index]) }
      ));
      // GFM drops the cells beyond the header's column count. Append them to the last cell to keep them visible.
      for (const cell of cells.slice(alignments.length)) {
        const separator = createInlineElement("span", ' class="raw"', [createTextToken(" | ")]);
        row.at(-1)!.tokens.push(separator, createBlockElement("div", ' class="surplus"', convertCell(cell)));
      }
      return row;
    };
    const [header, ...rows] = children.map(convertRow);
    return { type: "table", raw: "", align: alignments, header, rows };
  }

  #formatBlockId(block: BlockNode): string {
    return this.page.formatUniqueId(this.page.anchorsByNode.get(block)?.find(({ kind }) => kind === "block")?.id);
  }
}

/** Returns the content of `block` if it is rendered as a paragraph. */
function getInlineItems(block: BlockNode): InlineItem[] | undefined {
  if (block.type === "Paragraph" || block.type === "TableCell") return extractShortcodes(block.children);
  // Hugo expands shortcodes before it parses Markdown, so an indented line of them is not code.
  const items = extractIndentedShortcodes(block);
  return items?.every((item) => item.type !== "Text" || !item.text.trim()) ? items : undefined;
}

/** Splits `block` into text and shortcodes, if it is an indented code block that has shortcode syntax. */
function extractIndentedShortcodes(block: BlockNode): InlineItem[] | undefined {
  if (block.type !== "CodeBlock" || block.fenced || !block.text.includes("{{")) return undefined;
  return extractShortcodes([{ type: "Text", start: block.start, end: block.end, text: block.text }]);
}

/**
 * Pairs the container tags of `itemsByBlock`. A shortcode that is displayed in an indented code block still takes part,
 * as it does in Hugo, so that its partner does not pair with a later tag.
 */
function pairContainerTags(
  blocks: readonly BlockNode[],
  itemsByBlock: (InlineItem[] | undefined)[],
): Map<MarkupTag, MarkupTag> {
  const tagsByBlock = blocks.map((block, index) =>
    (itemsByBlock[index] ?? extractIndentedShortcodes(block))?.filter(isContainerTag) ?? []
  );
  const tagsInCode = new Set(tagsByBlock.filter((_, index) => !itemsByBlock[index]).flat());
  return new Map(pairTags(tagsByBlock.flat()).entries().filter(([, closingTag]) => !tagsInCode.has(closingTag)));
}

function createParagraphToken(tokens: Token[]): Tokens.Paragraph {
  return { type: "paragraph", raw: "", text: "", tokens };
}

function createMarkerParagraph(markers: Token[]): Token {
  return { ...createInlineElement("p", ' class="markers"', markers), hasOnlyMarkers: true };
}

/** Appends `block` to `tokens`. Consecutive paragraphs of markers share one line. */
function appendBlock(tokens: Token[], block: Tokens.Generic | undefined): void {
  const previous: Tokens.Generic | undefined = tokens.at(-1);
  if (block?.hasOnlyMarkers && previous?.hasOnlyMarkers) {
    previous.tokens!.push(createTextToken(" "), createGroupToken(block.tokens!));
  } else if (block) tokens.push(block);
}

function convertHtmlBlock({ text }: LiteralBlock): Token {
  const code = PLAIN_PRE_ELEMENT.exec(text)?.[1];
  if (code !== undefined) return { type: "code", raw: "", text: decodeHTMLStrict(code).trimEnd() };
  return createMarkerParagraph([createMarkerToken(/\w+/.exec(text)![0].toLowerCase(), text)]);
}

/** Whether `item` is rendered as a block: it embeds a page, or it is a wikilink embed on a line of its own. */
function isStandaloneEmbed(item: InlineItem, previous?: InlineItem, next?: InlineItem): item is Image | WikiLink {
  if (item.type !== "Image" && !(item.type === "WikiLink" && item.embed)) return false;
  const target = getLinkTarget(item);
  if (!target || target.kind === "external") return false;
  if (item.type === "Image") return /\.md$/i.test(target.target);
  return !MEDIA_FILE.test(target.target) ||
    ((!previous || (previous.type === "Text" && previous.text.endsWith("\n"))) &&
      (!next || (next.type === "Text" && next.text.startsWith("\n"))));
}
