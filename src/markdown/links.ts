import { type CollectedNodes, getLinkTarget, type LinkDefinition } from "./grammar/mod.ts";
import { createLineCounter } from "./line_endings.ts";
import type { TextSpan } from "./spans.ts";

/** The target of a link, before resolution. */
export interface LinkTarget {
  /** `wiki` is `[[target]]`; `url` is `[text](target)` or `[label]: target`. */
  kind: "wiki" | "url";
  /** The decoded path or name, without the anchor or query. */
  target: string;
}

/** A link to a page or file of the wiki. The span covers only the source text of the target. */
export interface MarkdownLink extends LinkTarget, TextSpan {
  line: number;
  /** Whether the link is `![[target]]` or `![text](target)`. */
  embed: boolean;
  /** The decoded text after the first `#`. */
  anchor?: string;
  /** The source of a non-empty `anchor`. */
  anchorSpan?: TextSpan;
  /** Set if the target is in the `href` or `src` attribute of an HTML tag. */
  html?: boolean;
  /** Set if the target is the argument of Hugo's `ref` or `relref`. */
  isPageReference?: true;
  /** Set for a link in front matter or a shortcode: its quote character, or "" for an unquoted value. */
  quote?: string;
}

/**
 * Finds the links to pages and files among `nodes` of `text`, ordered by the offset of their target. A link to an anchor of the same
 * page has the target "". A link definition counts once if any link uses it, and otherwise not at all.
 */
export function findLinks(text: string, nodes: CollectedNodes): MarkdownLink[] {
  const links: Omit<MarkdownLink, "line">[] = [];
  const usedDefinitions = new Set<LinkDefinition>();
  for (const node of nodes.links) {
    const target = getLinkTarget(node);
    if (!target || target.kind === "external" || !(target.target || target.anchor)) continue;
    if (node.type !== "HtmlTag" && node.definition) {
      if (usedDefinitions.has(node.definition)) continue;
      usedDefinitions.add(node.definition);
    }
    links.push(target);
  }
  return addLineNumbers(text, links);
}

/** Sorts `links` by their offset in `text`, and sets the `line` of each. */
export function addLineNumbers(text: string, links: Omit<MarkdownLink, "line">[]): MarkdownLink[] {
  const getLineNumber = createLineCounter(text);
  return links.sort((a, b) => a.start - b.start).map((link) =>
    Object.assign(link, { line: getLineNumber(link.start) })
  );
}
