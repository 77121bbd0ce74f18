import { collectNodes, type MarkdownDocument } from "./grammar/mod.ts";
import type { TextSpan } from "./spans.ts";

export interface CodeSpan extends TextSpan {
  kind: "fenced" | "indented" | "inline";
  /** The code without its delimiters. */
  text: string;
}

/** Returns the code blocks and backtick code spans of `document`, the syntax tree of `text`, in text order. */
export function findCodeSpans(
  text: string,
  document: MarkdownDocument,
  nodes = collectNodes(document, /`/),
): CodeSpan[] {
  const spans: CodeSpan[] = [];
  for (const node of nodes.code) {
    const { start, end } = node;
    if (node.type !== "CodeBlock" && (text[start] === "$" || text[start] === "<")) continue;
    const kind = node.type === "InlineCode"
      ? "inline"
      : node.type === "CodeBlock" && !node.fenced
      ? "indented"
      : "fenced";
    spans.push({ start, end, kind, text: node.text });
  }
  return spans;
}
