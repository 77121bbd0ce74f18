// The rules for links and images, whether written as Markdown, as a wikilink or as HTML.
import type { Token } from "marked";
import { isImplicitAnchor } from "../generated_anchors.ts";
import { getLinkTarget, type HtmlTag, type Image, type Link, type WikiLink } from "../grammar/mod.ts";
import { escapeAttribute } from "./escape_html.ts";
import { createHtmlToken, createMarkerToken, createTextToken, formatAttribute } from "./html_renderer.ts";
import type { PageState } from "./page_state.ts";
import type { AnchoredLinkTarget, EmbedOptions } from "./rendered_page.ts";

export type LinkNode = Link | Image | WikiLink | HtmlTag;

const WEB_URL = /^(?:https?:|\/\/)/i;
const CONTACT_URL = /^(?:mailto|tel):/i;
const DATA_IMAGE = /^data:image\/(?:png|jpeg|gif|webp|avif);base64,[a-z\d+/=]+$/i;
/** Obsidian's image size: `alt|100` or `alt|100x50`. */
const SIZE_SUFFIX = /(^|\|) ?(\d{1,4})(?:x(\d{1,4}))? ?$/;

/**
 * Creates the link of `node` around `label`. With a scheme that is not allowed, it is text and a marker.
 * @param source The text from which `node` was parsed.
 */
export function createLinkTokens(node: LinkNode, label: Token[], page: PageState, source = page.text): Token[] {
  const attributes = formatLinkAttributes(node, page);
  if (!attributes) return [...label, createSourceMarker("link", node, source)];
  return [{ type: "link", raw: "", href: "", text: "", tokens: label, attributes }];
}

function formatLinkAttributes(node: LinkNode, page: PageState): string | undefined {
  const target = getLinkTarget(node);
  if (!target) return undefined;
  const title = getTitle(node, page);
  if (target.kind === "external") {
    if (!WEB_URL.test(target.url) && !CONTACT_URL.test(target.url)) return undefined;
    return `${formatAttribute("href", target.url)} rel="noreferrer nofollow"${formatAttribute("title", title)}`;
  }
  if (target.target) return ` ${page.addSlot({ type: "link", linkTarget: toAnchoredTarget(target), title })}`;
  // Browsers scroll to the top for an empty fragment and for `#top`.
  const id = (target.anchor && page.findElementId(target.anchor)) ?? (target.anchor === "top" ? "" : undefined);
  if (id !== undefined) return ` href="#${escapeAttribute(id)}"${formatAttribute("title", title)}`;
  return page.hasGeneratedHeadings || isImplicitAnchor(target.anchor)
    ? ` class="outside"${
      formatAttribute("title", `The anchor ${target.anchor} is not defined in the text of this page`)
    }`
    : ` class="broken"${formatAttribute("title", `This page has no heading or anchor ${target.anchor}`)}`;
}

/** Creates the image or embed of `node`. */
export function createEmbedTokens(
  node: Image | WikiLink | HtmlTag,
  { inLink, isStandalone }: { inLink: boolean; isStandalone: boolean },
  page: PageState,
): Token[] {
  const target = getLinkTarget(node);
  const options: EmbedOptions = { ...readLabelAndSize(node), title: getTitle(node, page), inLink };
  if (target?.kind === "external") {
    if (WEB_URL.test(target.url)) {
      return [createHtmlToken(page.addSlot({ type: "remote_image", url: target.url, ...options }))];
    }
    if (DATA_IMAGE.test(target.url)) {
      const { label, title, width, height } = options;
      const attributes = Object.entries({ title, width, height }).map(([name, value]) => formatAttribute(name, value));
      return [createHtmlToken(`<img src="${target.url}" alt="${escapeAttribute(label)}"${attributes.join("")}>`)];
    }
  } else if (target && (target.target || (target.anchor && node.type === "WikiLink"))) {
    const linkTarget = toAnchoredTarget(target);
    return [createHtmlToken(page.addSlot({ type: "embed", linkTarget, isStandalone, ...options }))];
  }
  return [createTextToken(options.label), createSourceMarker("image", node, page.text)];
}

function readLabelAndSize(node: Image | WikiLink | HtmlTag): Pick<EmbedOptions, "label" | "width" | "height"> {
  if (node.type === "HtmlTag") {
    const [width, height] = ["width", "height"].map((name) =>
      Number(/^(\d{1,4})(?:px)?$/.exec(node.attributes.get(name) ?? "")?.[1]) || undefined
    );
    return { label: node.attributes.get("alt") ?? "", width, height };
  }
  const label = node.type === "Image" ? node.alt : node.label;
  const size = SIZE_SUFFIX.exec(label);
  // A number alone is a size only as an alias. In `![1](a.png)` and `![[2024]]` it is text.
  if (!size || !(size[1] || (node.type === "WikiLink" && node.alias))) return { label };
  return { label: label.slice(0, size.index).trim(), width: Number(size[2]), height: Number(size[3]) || undefined };
}

/** Returns the tooltip of `node`, and charges the budget for the text that a reference to a definition repeats. */
function getTitle(node: LinkNode, page: PageState): string | undefined {
  if (node.type === "HtmlTag") return node.attributes.get("title");
  if (node.definition) page.budget.consumeChars(node.definition.end - node.definition.start);
  return node.type === "WikiLink" ? node.definition?.title : node.title;
}

function toAnchoredTarget({ kind, target, anchor, query }: AnchoredLinkTarget): AnchoredLinkTarget {
  return { kind, target, anchor, query };
}

function createSourceMarker(label: string, node: LinkNode, text: string): Token {
  const definition = node.type === "HtmlTag" ? undefined : node.definition;
  const spans = definition ? [node, definition] : [node];
  return createMarkerToken(label, spans.map(({ start, end }) => text.slice(start, end)).join("\n"));
}
