// The inline syntax in square brackets: links, images, wikilinks, embeds and footnotes.
import type { InlineState, OpenBracket } from "./inline_state.ts";
import { findLabelEnd, MAX_LABEL_LENGTH, normalizeLabel, parseLinkTail } from "./link_syntax.ts";
import type { InlineNode, Link, WikiLink } from "./nodes.ts";
import { matchAt } from "./text_search.ts";
import { getPlainText } from "./tree.ts";

/** Bounds the depth of the tree. An opening bracket is text once this many later ones are open. */
const MAX_OPEN_BRACKETS = 32;
/** Only the heading and the alias may contain brackets, in pairs. */
export const WIKILINK =
  /\[\[([^[\]\n|#]{0,2048}(?:[|#][^[\]\n]{0,2048}(?:\[[^[\]\n]{0,255}\][^[\]\n]{0,2048}){0,8})?)\]\]/y;
const FOOTNOTE_REFERENCE = /\[\^([^\s[\]]{1,100})\]/y;
/** Matches a URL, or the table-of-contents directive of GitLab and Azure DevOps. */
const NON_PAGE_TARGET = /:\/\/|^_(?:TOC|TOSP)_$/;
/** Matches the content of a shell test, such as `[[ -f lock ]]` or `[[ $a == b ]]`, and a POSIX character class. */
const SHELL_SYNTAX = /^\s+(?:[-!]|.*(?:[$"]|\s(?:[=!]=?|=~|[<>]|-[a-z]{2})\s)).*\s$|^:[a-z]+:$/;

/** Splits the text between a wikilink's brackets. Inside a table, the `|` before an alias is escaped. */
export function splitWikiLink(inner: string): { name: string; alias?: string } {
  const index = inner.indexOf("|");
  if (index < 0) return { name: inner };
  const alias = inner.slice(index + 1).replaceAll("\\|", "|").trim();
  return { name: inner.slice(0, index - Number(inner[index - 1] === "\\")), alias: alias || undefined };
}

/** Creates the node for `[[inner]]`, unless that is not a link. `innerStart` is the document offset of `inner`. */
export function parseWikiLink(inner: string, innerStart: number, embed: boolean): WikiLink | undefined {
  const { name, alias } = splitWikiLink(inner);
  const parts = name.split("#").map((part) => part.trim());
  const label = parts.filter(Boolean).join(" › ");
  if (!label || NON_PAGE_TARGET.test(parts[0]) || (/[\s:]$/.test(inner) && SHELL_SYNTAX.test(inner))) return undefined;
  const start = innerStart - (embed ? 3 : 2), end = innerStart + inner.length + 2;
  return { type: "WikiLink", start, end, embed, inner, alias, label: alias ?? label, definition: undefined };
}

/** Parses the wikilink whose `[[` is at `index`. */
function matchWikiLink({ text, offset, scope }: InlineState, index: number, embed: boolean): WikiLink | undefined {
  const match = text[index + 1] === "[" && matchAt(WIKILINK, text, index);
  // If a destination follows, `[[1]]` is the text of an inline link.
  if (!match || parseLinkTail(text, index + match[0].length, offset)) return undefined;
  // A code span that starts inside the brackets and ends after them takes precedence.
  if (match[1].split("`").length % 2 === 0 && text.includes("`", index + match[0].length)) return undefined;
  const link = parseWikiLink(match[1], offset + index + 2, embed);
  if (link && scope.definitions.size) link.definition = scope.definitions.get(normalizeLabel(match[1]));
  return link;
}

/** Parses the syntax that starts with `[`, `![` or `^[`. */
export function parseOpeningBracket(state: InlineState, index: number): number {
  const { text, offset, brackets } = state;
  const kind = text[index] === "[" ? "link" : text[index] === "!" ? "image" : "footnote";
  const bracketIndex = kind === "link" ? index : index + 1;
  if (text[bracketIndex] !== "[") return -1;
  const wikiLink = matchWikiLink(state, bracketIndex, kind === "image");
  if (wikiLink) return state.addNode(wikiLink);

  const reference = state.scope.footnotes.size > 0 && matchAt(FOOTNOTE_REFERENCE, text, bracketIndex);
  if (reference) {
    const definition = state.scope.footnotes.get(normalizeLabel(reference[1]));
    const end = bracketIndex + reference[0].length;
    if (definition && !parseLinkTail(text, end, offset)) {
      return state.addNode({ type: "FootnoteReference", start: offset + bracketIndex, end: offset + end, definition });
    }
  }
  const delimiter = {};
  if (brackets.push({ kind, index: bracketIndex, delimiter }) > MAX_OPEN_BRACKETS) brackets.shift();
  return state.addDelimiter(delimiter, bracketIndex, bracketIndex + 1, true, false);
}

/** Parses the destination or the reference that follows the link text from `opener` to `closer`. */
function parseLinkSuffix(
  { text, offset, scope }: InlineState,
  opener: number,
  closer: number,
): Pick<Link, "destination" | "title" | "definition" | "end"> | undefined {
  const tail = parseLinkTail(text, closer + 1, offset);
  if (tail || !scope.definitions.size) return tail;
  const labelEnd = findLabelEnd(text, closer + 1);
  const label = labelEnd > closer + 3 ? text.slice(closer + 2, labelEnd - 1) : text.slice(opener + 1, closer);
  const definition = label.length <= MAX_LABEL_LENGTH ? scope.definitions.get(normalizeLabel(label)) : undefined;
  if (!definition) return undefined;
  const { destination, title } = definition;
  return { destination, title, definition, end: labelEnd < 0 ? closer + 1 : labelEnd };
}

/** Removes and returns the nodes between `bracket` and the index `closer`. */
function takeContent(state: InlineState, bracket: OpenBracket, closer: number): InlineNode[] {
  const { context, openers } = state;
  while (openers.length && openers.at(-1)!.index > bracket.index) openers.pop();
  const elements = context.takeContent(context.findOpeningDelimiter(bracket.delimiter)!);
  return state.createNodes(elements, bracket.index + 1, closer);
}

export function parseClosingBracket(state: InlineState, index: number): number {
  const { offset } = state;
  const bracket = state.brackets.pop();
  if (!bracket) return -1;
  const start = offset + bracket.index;
  const canBeLink = bracket.kind === "image" || bracket.index > state.lastLinkIndex;
  const suffix = canBeLink ? parseLinkSuffix(state, bracket.index, index) : undefined;
  if (!suffix) {
    // The pattern `^[a-z]+` in prose is not a footnote.
    if (
      bracket.kind !== "footnote" || index === bracket.index + 1 ||
      /[+*{]/.test(state.text[index + 1] ?? "") && !/\s/.test(state.text.slice(bracket.index, index))
    ) {
      return -1;
    }
    state.lastLinkIndex = Math.max(state.lastLinkIndex, bracket.index);
    const children = takeContent(state, bracket, index);
    return state.addNode({ type: "InlineFootnote", start: start - 1, end: offset + index + 1, children });
  }
  const { destination, title, definition } = suffix, end = offset + suffix.end;
  const content = takeContent(state, bracket, index);
  if (bracket.kind === "image") {
    const alt = getPlainText(content);
    return state.addNode({ type: "Image", start: start - 1, end, destination, title, definition, alt });
  }
  state.lastLinkIndex = bracket.index;
  return state.addNode({
    type: "Link",
    start,
    end,
    destination,
    title,
    definition,
    children: removeLinks(content, state),
  });
}

/** Replaces the nodes in a link's text that would themselves be links with their text. */
function removeLinks(nodes: InlineNode[], state: InlineState): InlineNode[] {
  return nodes.map((node) => {
    const { type, start, end } = node;
    if (type === "WikiLink" && !node.embed) return { type: "Text", start, end, text: node.label };
    if (type === "Link") return { type: "Text", start, end, text: getPlainText(node.children) };
    if (type === "Tag" || type === "FootnoteReference") {
      return state.createText(start - state.offset, end - state.offset);
    }
    if (type === "HtmlTag" && node.name === "a") node.destination = undefined;
    else if ("children" in node) node.children = removeLinks(node.children, state);
    return node;
  });
}
