import type { Token } from "marked";
import { isYamlMap } from "../front_matter.ts";
import {
  getLinkTarget,
  getPlainText,
  type HtmlTag,
  type InlineNode,
  type Link,
  parseMarkdown,
  visitNodes,
  type WikiLink,
} from "../grammar/mod.ts";
import {
  createGroupToken,
  createHtmlToken,
  createInlineElement,
  createMarkerToken,
  createTextToken,
  formatAttribute,
  isBlankText,
  type MarkerToken,
} from "./html_renderer.ts";
import { createEmbedTokens, createLinkTokens } from "./link_tokens.ts";
import {
  extractShortcodes,
  getMarkerLabel,
  hasUndisplayedText,
  type InlineItem,
  type MarkupTag,
  pairTags,
  type Shortcode,
} from "./markup_tags.ts";
import type { PageState } from "./page_state.ts";

const SPAN_TOKEN_TYPES = { Emphasis: "em", Strong: "strong", Strikethrough: "del" } as const;
/** The allowed inline elements that have content. */
const PAIRED_ELEMENTS = new Set(["a", "abbr", "kbd", "sub", "sup"]);
/** The attributes whose values are displayed or used, by element. An `id` is used on every element. */
const DISPLAYED_ATTRIBUTES: ReadonlyMap<string, string[]> = new Map([
  ["a", ["href", "name", "title"]],
  ["abbr", ["title"]],
  ["img", ["src", "alt", "title"]],
]);
/** Elements that are markup even without attributes or a closing tag, unlike the `<String>` of `Vec<String>`. */
const UNCLOSED_ELEMENT = /^(?:|hr|p|li|wbr|img|script|style|iframe)$/;
const BLOCK_ELEMENT = /^(?:p|div|li|tr|dt|dd|h[1-6]|hr|table|blockquote|figcaption)$/;

/** Converts inline nodes to marked tokens. No HTML of the page is copied: allowed elements are generated anew. */
export class InlineTokenBuilder {
  #inLink = false;
  /** The type and name of each opening tag that has been rendered as a marker. */
  readonly #markedTags = new Set<string>();

  constructor(private readonly page: PageState) {}

  convertNodes(nodes: readonly InlineNode[]): Token[] {
    return this.convertItems(extractShortcodes(nodes));
  }

  convertItems(items: readonly InlineItem[]): Token[] {
    const pairs = pairTags(
      items.filter((item): item is HtmlTag => item.type === "HtmlTag" && PAIRED_ELEMENTS.has(item.name)),
    );
    const tokens: Token[] = [];
    for (let index = 0; index < items.length; index++) {
      const item = items[index];
      const closingTag = item.type === "HtmlTag" && pairs.get(item);
      if (closingTag) {
        const endIndex = items.indexOf(closingTag, index);
        tokens.push(...this.#convertElement(item, items.slice(index + 1, endIndex)));
        index = endIndex;
      } else tokens.push(...this.#convertItem(item));
    }
    return mergeMarkers(tokens);
  }

  /** Returns the link targets that `tag` defines, and a marker if it has text other than `displayedAttributes`. */
  convertTagRemainder(tag: MarkupTag, displayedAttributes = DISPLAYED_ATTRIBUTES.get(tag.name) ?? []): Token[] {
    const tokens = this.#createAnchorTokens(tag);
    if (hasUndisplayedText(tag, ["id", ...displayedAttributes])) tokens.push(createMarkerToken(tag.name, tag.text));
    return tokens;
  }

  #convertItem(item: InlineItem): Token[] {
    const { page } = this;
    switch (item.type) {
      case "Text":
        return [createTextToken(item.text)];
      case "InlineCode":
        return [{ type: "codespan", raw: "", text: item.text }];
      case "HardBreak":
        return [{ type: "br", raw: "" }];
      case "Emphasis":
      case "Strong":
      case "Strikethrough":
        return [{ type: SPAN_TOKEN_TYPES[item.type], raw: "", text: "", tokens: this.convertNodes(item.children) }];
      case "Highlight":
        return [createInlineElement("mark", "", this.convertNodes(item.children))];
      case "InlineMath":
        return [createHtmlToken(page.renderFormula(item.text, item.display))];
      case "Comment":
        return [createMarkerToken("comment", item.text)];
      case "BlockId":
        return this.#inLink ? [] : [createPermalinkToken(`^${item.text}`)];
      case "Tag": {
        const label = [createTextToken(`#${item.text}`)];
        if (this.#inLink) return label;
        return [createInlineElement("a", ` class="tag" ${page.addSlot({ type: "tag", name: item.text })}`, label)];
      }
      case "FootnoteReference":
        return [page.footnotes.createReference(item.definition, this.#inLink)];
      case "InlineFootnote":
        return [page.footnotes.createReference(item, this.#inLink)];
      case "Link":
        return this.#convertLink(item, extractShortcodes(item.children));
      case "WikiLink":
        return item.embed
          ? createEmbedTokens(item, { inLink: this.#inLink, isStandalone: false }, page)
          : this.#convertLink(item, [{ ...item, type: "Text", text: item.label }]);
      case "Image":
        return createEmbedTokens(item, { inLink: this.#inLink, isStandalone: false }, page);
      case "HtmlTag":
        return this.#convertUnpairedTag(item);
      case "Shortcode":
        return this.#convertShortcode(item);
    }
  }

  #convertLink(node: Link | WikiLink | HtmlTag, content: InlineItem[]): Token[] {
    if (this.#inLink) return [createGroupToken(this.convertItems(content))];
    this.#inLink = true;
    const label = this.convertItems(content);
    this.#inLink = false;
    // A link without text would be invisible.
    if (label.every(isBlankText) && node.type !== "WikiLink") label.push(createTextToken(node.destination?.url ?? ""));
    return createLinkTokens(node, [createGroupToken(label)], this.page);
  }

  #convertElement(tag: HtmlTag, content: InlineItem[]): Token[] {
    if (tag.name !== "a") {
      const title = tag.name === "abbr" ? formatAttribute("title", tag.attributes.get("title")) : "";
      return [createInlineElement(tag.name, title, this.convertItems(content)), ...this.convertTagRemainder(tag)];
    }
    // Links cannot be nested, so a link in the content follows the outer link.
    const isLabel = tag.destination && !content.some(containsInternalLink);
    return [
      ...tag.destination ? this.#convertLink(tag, isLabel ? content : []) : [],
      ...this.convertTagRemainder(tag, tag.destination ? undefined : ["name"]),
      ...isLabel || !content.length ? [] : [createGroupToken(this.convertItems(content))],
    ];
  }

  #convertUnpairedTag(tag: HtmlTag): Token[] {
    if (tag.name === "br") return [...this.convertTagRemainder(tag), { type: "br", raw: "" }];
    if (tag.name === "a" && tag.attributes.size) {
      this.#markedTags.add(getTagKey(tag));
      return this.#convertElement(tag, []);
    }
    if (tag.name === "img" && tag.destination) {
      const image = createEmbedTokens(tag, { inLink: this.#inLink, isStandalone: false }, this.page);
      return [...image, ...this.convertTagRemainder(tag)];
    }
    const isMarkup = this.page.closedTagNames.has(tag.name) || UNCLOSED_ELEMENT.test(tag.name) ||
      /=|\/>$/.test(tag.text);
    return isMarkup ? [...this.#createAnchorTokens(tag), this.#createTagMarker(tag)] : [createTextToken(tag.text)];
  }

  /** Replaces `param` with its value in the front matter. Any other shortcode needs the site's templates. */
  #convertShortcode(shortcode: Shortcode): Token[] {
    if (shortcode.name === "param" && shortcode.attributes.size === 1) {
      const keys = shortcode.attributes.get("0")?.split(".") ?? [];
      const value = keys.reduce<unknown>((map, key) => isYamlMap(map) ? map[key] : undefined, this.page.parameters);
      if (typeof value === "string") {
        this.page.budget.consumeChars(value.length);
        // The value is Markdown, but the index has no links in it, so only its text is displayed.
        const [block, ...otherBlocks] = parseMarkdown(value).children;
        const isParagraph = block?.type === "Paragraph" && !otherBlocks.length;
        return [createTextToken(isParagraph ? getPlainText(block.children) : value)];
      }
    }
    return [this.#createTagMarker(shortcode)];
  }

  #createTagMarker(tag: MarkupTag): MarkerToken {
    if (!tag.closing) this.#markedTags.add(getTagKey(tag));
    return {
      ...createMarkerToken(getMarkerLabel(tag), tag.text),
      isHtmlTag: tag.type === "HtmlTag",
      startsLine: tag.type === "HtmlTag" && !tag.closing && BLOCK_ELEMENT.test(tag.name),
      isRedundant: tag.closing && this.#markedTags.has(getTagKey(tag)) && !hasUndisplayedText(tag),
    };
  }

  #createAnchorTokens(tag: MarkupTag): Token[] {
    const anchors = tag.type === "HtmlTag" ? this.page.anchorsByNode.get(tag) ?? [] : [];
    return anchors.map(({ id }) => createHtmlToken(`<span${this.page.formatUniqueId(id)}></span>`));
  }
}

/** Creates the link to the element `id` that appears when the pointer is over its heading or block. */
export function createPermalinkToken(id: string, attributes = ""): Token {
  const fragment = `${formatAttribute("href", `#${id}`)}${formatAttribute("title", `#${id}`)}`;
  return createHtmlToken(`<a class="anchor"${attributes}${fragment} aria-hidden="true" tabindex="-1"></a>`);
}

function getTagKey({ type, name }: MarkupTag): string {
  return `${type} ${name}`;
}

function containsInternalLink(item: InlineItem): boolean {
  if (item.type === "Shortcode") return false;
  let isFound = false;
  visitNodes(item, (node) => {
    const target = (node.type === "Link" || node.type === "WikiLink" || node.type === "HtmlTag") && getLinkTarget(node);
    isFound ||= Boolean(target && target.kind !== "external" && !target.embed);
  });
  return isFound;
}

/** The label of the first marker must also describe the second, so a comment or a shortcode keeps its own. */
function canMergeMarkers(first: MarkerToken, second: MarkerToken): boolean {
  return Boolean(first.isRedundant || second.isRedundant) || Boolean(first.isHtmlTag && second.isHtmlTag);
}

/**
 * Joins the markers that only whitespace separates, and removes the redundant ones. Breaks the line before a marker of
 * a block element, so that an HTML table or list is displayed row by row.
 */
function mergeMarkers(tokens: Token[]): Token[] {
  const merged: Token[] = [];
  for (let index = 0; index < tokens.length; index++) {
    if (tokens[index].type !== "marker") {
      merged.push(tokens[index]);
      continue;
    }
    const marker = { ...tokens[index] } as MarkerToken;
    for (;;) {
      const separator = isBlankText(tokens[index + 1]) ? tokens[index + 1].raw : undefined;
      const nextIndex = index + (separator === undefined ? 1 : 2);
      const next = tokens[nextIndex] as MarkerToken | undefined;
      if (next?.type !== "marker" || !canMergeMarkers(marker, next)) break;
      if (marker.isRedundant) {
        marker.label = next.label;
        marker.isHtmlTag = next.isHtmlTag;
        if (separator) merged.push(createTextToken(" "));
      }
      marker.raw += (separator ?? "") + next.raw;
      marker.startsLine ||= next.startsLine;
      marker.isRedundant &&= next.isRedundant;
      index = nextIndex;
    }
    if (marker.startsLine && !merged.every(isBlankText)) merged.push({ type: "br", raw: "" });
    if (!marker.isRedundant) merged.push(marker);
  }
  return merged;
}
