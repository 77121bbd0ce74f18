import { unescape } from "node:querystring";
import type { TextSpan } from "../spans.ts";
import { splitWikiLink } from "./inline_links.ts";
import type { Destination, MarkdownNode, WikiLink } from "./nodes.ts";

/** A URL with a scheme or a host. The scheme is not checked. */
export interface ExternalLinkTarget {
  kind: "external";
  url: string;
  embed: boolean;
}

/** A reference to a page or file of the wiki, before resolution. The span covers the source of `target`. */
export interface InternalLinkTarget extends TextSpan {
  /** `wiki` is `[[target]]`; `url` is a Markdown or HTML destination. */
  kind: "wiki" | "url";
  /** The decoded path or name, without the anchor or query. It is "" in a link to the same page. */
  target: string;
  /** The decoded text after the first `#`, or "". */
  anchor: string;
  /** The source of `anchor`, if that is not empty. */
  anchorSpan?: TextSpan;
  /** The query string with its `?`, or "". */
  query: string;
  /** Whether the target is displayed in place, as an image or an embed is. */
  embed: boolean;
  /** Set if the destination is the value of an HTML attribute. */
  html?: boolean;
  /** Set if the destination is the argument of Hugo's `ref` or `relref`. */
  isPageReference?: true;
  /** The quote character around that argument. */
  quote?: string;
}

export type NodeLinkTarget = ExternalLinkTarget | InternalLinkTarget;

const EXTERNAL_URL = /^(?:[a-z][a-z\d+.-]*:|[/\\]{2})/i;
const NEEDS_DECODING = /[?#%\\]/;
const URL_PARTS = /^([^?#]*)([^#]*)#?(.*)$/s;
/** In a destination's source, a delimiter can be escaped, and the `#` of a character reference is not a delimiter. */
const SOURCE_PATH_END = /\\?(?:\?|(?<!&)#)|$/;
const SOURCE_ANCHOR_MARK = /(?<!&)#/;

/** Returns the target of `node` if it is a link, an image or an embed. Both the index and the renderer use it. */
export function getLinkTarget(node: MarkdownNode): NodeLinkTarget | undefined {
  switch (node.type) {
    case "Link":
    case "Image":
      return parseDestination(node.destination, node.type === "Image");
    case "WikiLink":
      return node.definition ? parseDestination(node.definition.destination, node.embed) : getWikiLinkTarget(node);
    case "HtmlTag": {
      const target = node.destination && parseDestination(node.destination, node.name === "img");
      return target && target.kind !== "external" ? { ...target, html: true } : target;
    }
  }
}

function getWikiLinkTarget({ inner, embed, end }: WikiLink): InternalLinkTarget {
  const { name } = splitWikiLink(inner);
  const innerStart = end - 2 - inner.length;
  const [path] = name.split("#", 1);
  const target = path.trim(), anchor = name.slice(path.length + 1).trim();
  const start = innerStart + path.indexOf(target);
  const anchorEnd = innerStart + name.trimEnd().length;
  const anchorSpan = anchor ? { start: anchorEnd - anchor.length, end: anchorEnd } : undefined;
  return { kind: "wiki", target, anchor, anchorSpan, query: "", embed, start, end: start + target.length };
}

/**
 * Hugo looks up the argument of `ref` by file path and then by name, not as a URL, so it is resolved like a wikilink.
 * A bare file name is resolved as a URL, because that tries the page's own directory first.
 */
function parsePageReference({ url, source, start, end }: Destination, embed: boolean): InternalLinkTarget {
  const [path] = source.split(/["#]/, 1);
  const anchor = url.slice(path.length + 1);
  const kind = /^[^/]+\.md$/i.test(path) ? "url" : "wiki";
  const anchorSpan = anchor ? { start: start + source.indexOf("#") + 1, end } : undefined;
  const target = decodePercentEscapes(path), span = { start, end: start + path.length };
  return { kind, target, anchor, anchorSpan, query: "", embed, isPageReference: true, quote: '"', ...span };
}

function parseDestination(destination: Destination, embed: boolean): NodeLinkTarget {
  const { url, source, start, end } = destination;
  if (EXTERNAL_URL.test(url)) return { kind: "external", url, embed };
  if (destination.isPageReference) return parsePageReference(destination, embed);
  if (url === source && !NEEDS_DECODING.test(url)) {
    return { kind: "url", target: url, anchor: "", anchorSpan: undefined, query: "", embed, start, end };
  }
  const [, path, query, anchor] = URL_PARTS.exec(url)!;
  const markIndex = anchor ? source.search(SOURCE_ANCHOR_MARK) : -1;
  return {
    kind: "url",
    // Browsers treat a backslash as a slash.
    target: decodePercentEscapes(path.replaceAll("\\", "/")),
    anchor: decodePercentEscapes(anchor),
    anchorSpan: markIndex < 0 ? undefined : { start: start + markIndex + 1, end },
    query,
    embed,
    start,
    end: start + source.search(SOURCE_PATH_END),
  };
}

function decodePercentEscapes(text: string): string {
  return text.includes("%") ? unescape(text) : text;
}
