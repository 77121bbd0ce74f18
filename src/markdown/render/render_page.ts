import { WikiError } from "../../core/mod.ts";
import { readFrontMatter } from "../front_matter.ts";
import { type BlockNode, type MarkdownDocument, parseMarkdown, resolveAnchor, visitNodes } from "../grammar/mod.ts";
import { BlockTokenBuilder } from "./block_tokens.ts";
import { renderFrontMatterPanel } from "./front_matter_panel.ts";
import { renderBlockTokens } from "./html_renderer.ts";
import { PageState } from "./page_state.ts";
import type { RenderedPage } from "./rendered_page.ts";

/**
 * Renders `text` as HTML without active content. With an `anchor`, renders only the section or block that it names.
 * Returns undefined if there is none, or if `text` exceeds the `RenderBudget` or a limit of the grammar.
 */
export async function renderPage(text: string, anchor = ""): Promise<RenderedPage | undefined> {
  const frontMatter = readFrontMatter(text);
  try {
    const document = parseMarkdown(text, frontMatter.bodyStart);
    const page = new PageState(document, text, frontMatter.data);
    const blocks = anchor ? selectBlocks(document, page, anchor) : document.children;
    if (!blocks) return undefined;
    // Imported lazily, because few pages have mathematics.
    if (page.hasMath) page.mathRenderer = new (await import("./math.ts")).MathRenderer();

    const properties = anchor ? "" : renderFrontMatterPanel(frontMatter, page);
    const builder = new BlockTokenBuilder(page);
    const tokens = [...builder.convertBlocks(blocks), ...builder.createFootnoteList()];
    // Comments can precede the title. They follow it in the output.
    const titleIndex = tokens[0] && "hasOnlyMarkers" in tokens[0] ? 1 : 0;
    const candidate = tokens[titleIndex];
    const titleHeading = candidate?.type === "heading" && candidate.depth === 1
      ? { text: page.headings.shift()!.text, html: renderBlockTokens(tokens.splice(titleIndex, 1)) }
      : undefined;
    const { title } = frontMatter.data;
    return {
      titleHeading,
      properties,
      declaredTitle: typeof title === "string" ? title : undefined,
      body: renderBlockTokens(tokens),
      headings: page.headings,
      slots: page.slots,
    };
  } catch (error) {
    if (error instanceof RangeError || (error instanceof WikiError && error.code === "too_large")) return undefined;
    throw error;
  }
}

/** Returns the block that `anchor` names, or the heading that it names with the blocks of its section. */
function selectBlocks(document: MarkdownDocument, { anchors }: PageState, anchor: string): BlockNode[] | undefined {
  const target = resolveAnchor(anchors, anchor)?.node;
  let blocks: BlockNode[] | undefined;
  visitNodes(document, (node, parent) => {
    if (node !== target || node.type === "HtmlTag") return;
    const siblings = (parent as { children: BlockNode[] }).children;
    const index = siblings.indexOf(node as BlockNode);
    if (node.type === "Heading") {
      const endIndex = siblings.findIndex((block, blockIndex) =>
        blockIndex > index && block.type === "Heading" && block.level <= node.level
      );
      blocks = siblings.slice(index, endIndex < 0 ? undefined : endIndex);
    } else if (node.type === "ListItem" && parent?.type === "List") {
      const startNumber = parent.startNumber === undefined ? undefined : parent.startNumber + index;
      blocks = [{ ...parent, startNumber, children: [node] }];
    } else blocks = [siblings[index]];
  });
  return blocks;
}
