// The elements that enclose blocks: callouts, `<details>`, and the common paired shortcodes of Hugo themes.
import type { Token } from "marked";
import {
  createBlockElement,
  createGroupToken,
  createInlineElement,
  createMarkerToken,
  createTextToken,
  type ElementToken,
} from "./html_renderer.ts";
import type { InlineTokenBuilder } from "./inline_tokens.ts";
import { type InlineItem, isMarkupTag, type MarkupTag } from "./markup_tags.ts";

const CALLOUT_TYPES_BY_VARIANT = Object.entries({
  tip: ["tip", "hint", "success", "check", "done"],
  important: ["important", "example", "question", "help", "faq"],
  warning: ["warning", "attention"],
  danger: ["caution", "danger", "error", "bug", "failure", "fail", "missing"],
});

type ContainerKind = "details" | "summary" | "callout" | "tab" | "group";

const CONTAINER_KINDS: Record<MarkupTag["type"], Map<string, ContainerKind>> = {
  HtmlTag: new Map([["details", "details"], ["summary", "summary"]]),
  Shortcode: new Map([
    ...["alert", "admonition", "callout", "caution", "hint", "note", "notice", "pageinfo", "tip", "warning"]
      .map((name) => [name, "callout"] as const),
    ["details", "details"],
    ["expand", "details"],
    ["tab", "tab"],
    ["tabpane", "group"],
    ["tabs", "group"],
  ]),
};
const TITLE_ARGUMENTS = ["title", "header", "summary", "name", "0"];
/** The arguments of a callout shortcode that can hold its type. The first positional one is the type if it is a word. */
const TYPE_ARGUMENTS = ["type", "color", "severity", "0"];

export function isContainerTag(item: InlineItem): item is MarkupTag {
  return isMarkupTag(item) && CONTAINER_KINDS[item.type].has(item.name);
}

/**
 * Creates a callout of `type`, such as "tip". `title` has inline tokens or one heading, and defaults to the type.
 * `foldMarker` is "+" if the callout is expanded, "-" if it is collapsed, and "" if it is not collapsible.
 */
export function createCallout(type: string, foldMarker: string, title: Token[], body: Token[]): Token {
  const variant = CALLOUT_TYPES_BY_VARIANT.find(([, types]) => types.includes(type))?.[0] ?? "note";
  const isHeading = title[0]?.type === "heading";
  const label = title.length ? title : [createTextToken(type[0].toUpperCase() + type.slice(1))];
  const titleElement = createBlockElement(
    foldMarker ? "summary" : isHeading ? "div" : "p",
    ' class="callout-title"',
    isHeading ? title : [createInlineElement("span", "", label)],
  );
  const attributes = ` class="callout ${variant}"${foldMarker === "+" ? " open" : ""}`;
  return createBlockElement(foldMarker ? "details" : "div", attributes, [titleElement, ...body]);
}

/** Creates the element of the container that `tag` opens, with the block tokens `body`. */
export function createContainer(
  tag: MarkupTag,
  body: Token[],
  isFirstInDetails: boolean,
  inline: InlineTokenBuilder,
): Token {
  const kind = CONTAINER_KINDS[tag.type].get(tag.name)!;
  const typeArgument = kind === "callout"
    ? TYPE_ARGUMENTS.find((name) => /^[a-z]{1,20}$/.test(tag.attributes.get(name) ?? ""))
    : undefined;
  const titleArgument = tag.type === "Shortcode" && kind !== "group"
    ? TITLE_ARGUMENTS.find((name) => name !== typeArgument && tag.attributes.get(name))
    : undefined;
  const title = titleArgument ? [createTextToken(tag.attributes.get(titleArgument)!)] : [];
  const displayedAttributes = [typeArgument, titleArgument].filter((name) => name !== undefined);
  if (tag.attributes.get("open")?.match(/^(?:|open|true)$/)) displayedAttributes.push("open");
  const remainder = inline.convertTagRemainder(tag, displayedAttributes);
  switch (kind) {
    case "callout": {
      const defaultType = /^(?:caution|hint|tip|warning)$/.test(tag.name) ? tag.name : "note";
      return createCallout(typeArgument ? tag.attributes.get(typeArgument)! : defaultType, "", title, [
        ...remainder,
        ...body,
      ]);
    }
    case "tab":
      return createBlockElement("div", ' class="tab"', [
        createInlineElement("p", ' class="tab-title"', [...title, ...remainder]),
        ...body,
      ]);
    case "group":
      return createBlockElement("div", "", [...remainder, ...body]);
    case "summary": {
      if (!isFirstInDetails) return createBlockElement("div", "", [createMarkerToken(tag.name, tag.text), ...body]);
      const content = body.map((token) => token.type === "paragraph" ? createGroupToken(token.tokens!) : token);
      return createBlockElement("summary", "", [...content, ...remainder]);
    }
    case "details": {
      const summary = (body[0] as ElementToken | undefined)?.name === "summary"
        ? body.shift()!
        : createInlineElement("summary", "", title.length ? title : [createTextToken("Details")]);
      const attributes = ` class="disclosure"${displayedAttributes.includes("open") ? " open" : ""}`;
      return createBlockElement("details", attributes, [summary, ...remainder, ...body]);
    }
  }
}
