import { findAnchors, type MarkdownDocument, type NodeAnchor, parseMarkdown } from "./grammar/mod.ts";
import { createLineCounter } from "./line_endings.ts";
import type { TextSpan } from "./spans.ts";

/** The span starts at the first `#` and ends at the end of the line or setext underline, before the line ending. */
export interface Heading extends TextSpan {
  level: number;
  /** The heading text, without Markdown or HTML markup. */
  text: string;
  /** The slug, which is unique in the page. */
  id: string;
  /** The `id` of a trailing `{#id}`. */
  customId?: string;
  line: number;
  /** Whether the heading is inside a block quote, a list or a footnote. */
  nested: boolean;
}

/** Parses `text` from the offset `bodyStart`, and returns its headings in text order. */
export function parseHeadings(text: string, bodyStart = 0): Heading[] {
  const document = parseMarkdown(text, bodyStart);
  return findHeadings(text, document, findAnchors(document));
}

/** Returns the headings of `document`, the syntax tree of `text`, in text order. */
export function findHeadings(
  text: string,
  document: MarkdownDocument,
  anchors: readonly NodeAnchor[],
): Heading[] {
  const getLineNumber = createLineCounter(text);
  const topLevelHeadings = new Set(document.children.filter(({ type }) => type === "Heading"));
  const headings: Heading[] = [];
  for (const { kind, node, id, text } of anchors) {
    if (kind !== "heading" || node.type !== "Heading") continue;
    const { level, start, end, customId } = node;
    const nested = !topLevelHeadings.has(node);
    headings.push({ level, text: text!, id, customId, line: getLineNumber(start), start, end, nested });
  }
  return headings;
}
