// HTML tags and Hugo shortcodes. The grammar reports each tag alone, so this module decides which of them form a pair.
import type { HtmlTag, InlineNode } from "../grammar/mod.ts";

/** A Hugo shortcode, such as `{{% tab "Linux" %}}`. */
export interface Shortcode extends Pick<HtmlTag, "text" | "name" | "closing"> {
  type: "Shortcode";
  /** The arguments by name. The key of a positional argument is its index. */
  attributes: Map<string, string>;
}

export type MarkupTag = HtmlTag | Shortcode;
export type InlineItem = InlineNode | Shortcode;

const SHORTCODE = /\{\{([<%])\s{0,20}(\/?) ?(\w[\w./-]{0,100})(\s[^{}]{0,1000}?)?\/?[>%]\}\}/g;
const SHORTCODE_HEAD = /\{\{[<%][^{}]*$/;
const SHORTCODE_TAIL = /^[^{}]*[>%]\}\}/;
const MAX_SHORTCODE_CHARS = 1000;
const SHORTCODE_ARGUMENT = /(?:([\w-]{1,40})=)?(?:"([^"]*)"|(\S+))/g;
/** Limits the nesting of pairs. Beyond it, the outermost opening tag remains unpaired. */
const MAX_OPEN_TAGS = 16;

/** The attributes that affect only layout or behavior. They are dropped without a marker if their value is a keyword. */
const IGNORED_ATTRIBUTES = new Set(
  [
    "align",
    "border",
    "height",
    "loading",
    "markdown",
    "rel",
    "target",
    "width",
    "color",
    "lang",
    "text",
    "langEqualsHeader",
    "persist",
  ],
);
const KEYWORD_VALUE = /^(?:[\w%#-]{0,16}|(?:no(?:opener|referrer|follow) ?){1,3})$/;

export function isMarkupTag(item: InlineItem): item is MarkupTag {
  return item.type === "HtmlTag" || item.type === "Shortcode";
}

/** Returns `nodes` with each shortcode in a text node as an item of its own. */
export function extractShortcodes(nodes: readonly InlineNode[]): InlineItem[] {
  return joinShortcodeParts(nodes).flatMap((node): InlineItem | InlineItem[] => {
    if (node.type !== "Text" || !node.text.includes("{{")) return node;
    const items: InlineItem[] = [];
    let offset = 0;
    for (const { 0: text, 2: slash, 3: name, 4: argumentText = "", index } of node.text.matchAll(SHORTCODE)) {
      if (index > offset) items.push({ ...node, text: node.text.slice(offset, index) });
      const attributes = new Map<string, string>();
      for (const [, key, quoted, bare] of argumentText.matchAll(SHORTCODE_ARGUMENT)) {
        attributes.set(key && !attributes.has(key) ? key : String(attributes.size), quoted ?? bare);
      }
      items.push({ type: "Shortcode", text, name, closing: slash === "/", attributes });
      offset = index + text.length;
    }
    if (offset < node.text.length) items.push({ ...node, text: node.text.slice(offset) });
    return items;
  });
}

/** Joins the text and code nodes of a shortcode that has a code span in an argument. */
function joinShortcodeParts(nodes: readonly InlineNode[]): InlineNode[] {
  const joined: InlineNode[] = [];
  for (let index = 0; index < nodes.length; index++) {
    const previous = joined.at(-1), head = nodes[index - 1], node = nodes[index], next = nodes[index + 1];
    if (
      node.type === "InlineCode" && previous?.type === "Text" && head.type === "Text" && next?.type === "Text" &&
      SHORTCODE_TAIL.test(next.text) && SHORTCODE_HEAD.test(head.text.slice(-MAX_SHORTCODE_CHARS))
    ) {
      joined[joined.length - 1] = { ...previous, end: next.end, text: previous.text + node.text + next.text };
      index++;
    } else joined.push(node);
  }
  return joined;
}

/** Maps each opening tag in `tags` to its closing tag, if it has one. The pairs are properly nested. */
export function pairTags<Tag extends MarkupTag>(tags: Iterable<Tag>): Map<Tag, Tag> {
  const pairs = new Map<Tag, Tag>();
  const openTags: Tag[] = [];
  for (const tag of tags) {
    if (!tag.closing) {
      if (openTags.push(tag) > MAX_OPEN_TAGS) openTags.shift();
      continue;
    }
    const index = openTags.findLastIndex(({ type, name }) => type === tag.type && name === tag.name);
    if (index >= 0 && !hasUndisplayedText(tag)) pairs.set(openTags.splice(index)[0], tag);
  }
  return pairs;
}

/** Whether `tag` contains text besides its name and `displayedAttributes`, so that it needs a marker when rendered. */
export function hasUndisplayedText(tag: MarkupTag, displayedAttributes: readonly string[] = []): boolean {
  for (const [name, value] of tag.attributes) {
    if (!displayedAttributes.includes(name) && !(IGNORED_ATTRIBUTES.has(name) && KEYWORD_VALUE.test(value))) {
      return true;
    }
  }
  if (tag.type === "Shortcode") return false;
  // `attributes` has one value for a repeated name.
  const words = tag.text.replace(/=\s*(?:"[^"]*"|'[^']*'|[^\s>]*)/g, " ").match(/[^\s</>]+/g) ?? [];
  return words.length > tag.attributes.size + 1;
}

const MAX_LABEL_CHARS = 60;

/** Returns the text of the marker of `tag`: the element name, or a shortcode's name and first argument. */
export function getMarkerLabel({ type, name, closing, attributes }: MarkupTag): string {
  const firstArgument = type === "Shortcode" && attributes.entries().find(([key]) => !IGNORED_ATTRIBUTES.has(key))?.[1];
  const label = `${closing ? "/" : ""}${name || "HTML"} ${firstArgument || ""}`.trim();
  return label.length > MAX_LABEL_CHARS ? `${label.slice(0, MAX_LABEL_CHARS).toWellFormed()}…` : label;
}
