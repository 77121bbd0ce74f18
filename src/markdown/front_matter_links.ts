import { getLinkTarget, type InternalLinkTarget, parseMarkdown, parseWikiLink, visitNodes } from "./grammar/mod.ts";
import { YAML_NULL_PATTERN } from "./metadata.ts";
import type { TextSpan } from "./spans.ts";

/** `quote` is the quote character of the value, or "". */
type FrontMatterLink = InternalLinkTarget & { quote: string };

const WIKILINK = String.raw`\[\[([^[\]\r\n]{1,2048})\]\]`;
const QUOTED_WIKILINK = new RegExp(String.raw`(["'])!?${WIKILINK}\1`, "g");
const QUOTED_MARKDOWN_LINK = /(["'])(!?\[[^[\]\r\n]{0,1024}\]\([^\r\n"'\\]{1,2048}\))\1/g;
/** Matches a value or list item that consists of unquoted wikilinks, whether or not that is valid YAML. */
const UNQUOTED_WIKILINKS = new RegExp(
  String
    .raw`^([ \t]{0,80}(?:- {1,8}|(?:- )?[^\s#:][^:\r\n]{0,200}:[ \t]{1,80}))((?:\[ ?)?(?:${WIKILINK}[, ]{0,8}){1,1000}\]?)(?:[ \t]*#.*|[ \t]*)$`,
  "gm",
);
/** The inside of a nested list of numbers or quoted strings, such as `[[1, 2]]`. */
const NESTED_LIST = /^\s*(?:["']|-?[\d.]+\s*,[-\d., ]*$)/;
const SUPERSEDED_BY_ENTRY =
  /^(superseded[_-]by(?::[ \t]+|[ \t]*=[ \t]*))(["']?)([^\s"'[\]#|>&*!{][^\r\n[\]#|]{0,1024}?)\2(?:[ \t]+#.*|[ \t]*)$/m;

/**
 * Finds the links in `source`, a page's text up to its body: each value or list item that is a link, and the value of
 * `superseded_by`. It reads the text and not the parsed data, so that a link in an invalid entry still follows a move.
 */
export function findFrontMatterLinks(source: string): FrontMatterLink[] {
  const links: FrontMatterLink[] = [];
  const addWikilink = (inner: string, offset: number, quote: string) => {
    const node = parseWikiLink(inner, offset, false);
    const link = node && getLinkTarget(node);
    if (link?.kind !== "wiki" || !link.target) return;
    const target = quote === "'" ? link.target.replaceAll("''", "'") : link.target.replaceAll('\\"', '"');
    links.push({ ...link, quote, target });
  };
  const successor = SUPERSEDED_BY_ENTRY.exec(source);
  if (successor && !YAML_NULL_PATTERN.test(successor[3])) {
    const { 1: key, 2: quote, 3: inner, index } = successor;
    addWikilink(inner, index + key.length + quote.length, quote);
  }
  if (source.includes("[[")) {
    for (const { 0: match, 1: quote, 2: inner, index } of source.matchAll(QUOTED_WIKILINK)) {
      addWikilink(inner, index + match.indexOf("[[") + 2, quote);
    }
    for (const { 1: key, 2: value, index } of source.matchAll(UNQUOTED_WIKILINKS)) {
      for (const { 1: inner, index: valueOffset } of value.matchAll(new RegExp(WIKILINK, "g"))) {
        if (!NESTED_LIST.test(inner)) addWikilink(inner, index + key.length + valueOffset + 2, "");
      }
    }
  }
  for (const { 1: quote, 2: markdown, index } of source.includes("](") ? source.matchAll(QUOTED_MARKDOWN_LINK) : []) {
    visitNodes(parseMarkdown(markdown), (node) => {
      const link = getLinkTarget(node);
      if (link?.kind !== "url" || !link.target) return;
      const shiftSpan = ({ start, end }: TextSpan) => ({ start: start + index + 1, end: end + index + 1 });
      links.push({ ...link, ...shiftSpan(link), anchorSpan: link.anchorSpan && shiftSpan(link.anchorSpan), quote });
    });
  }
  // A link can match two patterns only if one contains the other.
  return links.sort((a, b) => a.start - b.start).filter((link, index) =>
    index === 0 || links[index - 1].end <= link.start
  );
}

/** Returns the text between the brackets if the parsed `value` is a wikilink. YAML reads `[[name]]` as nested lists. */
export function toWikilinkText(value: unknown): string | undefined {
  if (typeof value === "string") return /^!?\[\[([^[\]]+)\]\]$/.exec(value)?.[1];
  const items: unknown = Array.isArray(value) && value.length === 1 ? value[0] : undefined;
  const text = Array.isArray(items) && items.every((item) => typeof item === "string") ? items.join(", ") : "";
  return text && !NESTED_LIST.test(text) ? text : undefined;
}
