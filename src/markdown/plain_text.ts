// Entry point for the plain text of a page, which snippets and embedding passages use. It loads no YAML parser.
import {
  type BlockNode,
  createMarkupTest,
  decodeEscapes,
  getPlainText,
  type InlineContainer,
  type InlineNode,
  type MarkdownDocument,
  normalizeLabel,
  parseMarkdown,
  visitNodes,
} from "./grammar/mod.ts";
import { createLineCounter, replaceBareCr } from "./line_endings.ts";
import type { TextSpan } from "./spans.ts";

export { parseHeadings } from "./headings.ts";

/** Text without markup from one source line. */
export interface TextRun {
  text: string;
  /** The offset of the run's source. */
  start: number;
  /** The leaf block or table cell that contains the run. */
  block: BlockNode;
}

/** A bracket directly after one of these characters is more likely an index, as in `calls[i](x)`, than a link. */
const INDEXED_EXPRESSION_END = /[a-zA-Z\d\]]/;
const REFERENCE_LABEL = /\]\[([^[\]]+)\]|\[([^[\]]+)\]\[\]/g;

/** Collects the runs of the nodes that overlap `range`. */
class RunCollector {
  readonly runs: TextRun[] = [];

  constructor(private readonly text: string, private readonly range: TextSpan) {}

  addDocument(document: MarkdownDocument): void {
    visitNodes(document, (node) => {
      if (!this.#isInRange(node)) return false;
      if (node.type === "Paragraph" || node.type === "Heading" || node.type === "TableCell") {
        this.#addInlines(node.children, node);
        return false;
      }
      if (
        node.type === "CodeBlock" || node.type === "MathBlock" || node.type === "HtmlBlock" ||
        node.type === "CommentBlock"
      ) {
        this.#addLiteralBlock(node);
      }
    });
  }

  #isInRange({ start, end }: TextSpan): boolean {
    return start < this.range.end && end > this.range.start;
  }

  #addLiteralBlock(block: BlockNode & { text: string }): void {
    const source = this.text.slice(block.start, block.end);
    let index = block.type === "CodeBlock" && block.fenced ? source.indexOf("\n") : 0;
    for (const { 0: line } of block.text.matchAll(/\S.*/g)) {
      index = source.indexOf(line, index);
      this.#addLines(line, block.start + index, block);
      index += line.length;
    }
  }

  #addInlines(nodes: InlineNode[], block: BlockNode & InlineContainer): void {
    const isMarkup = createMarkupTest(nodes);
    for (const node of nodes) {
      if (!this.#isInRange(node)) continue;
      const { start, end } = node;
      const source = block.source.slice(start - block.sourceStart, end - block.sourceStart);
      if (node.type === "Text") this.#addLines(source, start, block, decodeEscapes);
      else if (node.type === "Comment") this.#addLines(source, start, block);
      else if (node.type === "HtmlTag") {
        this.#addLines(isMarkup(node) ? node.name === "br" ? " " : "" : source, start, block);
      } else if (node.type === "Link" && INDEXED_EXPRESSION_END.test(this.text[start - 1] ?? "")) {
        this.#addLines(source, start, block);
      } else if (!("children" in node)) this.runs.push({ text: getPlainText([node]), start, block });
      else {
        if (node.type === "InlineFootnote") this.#addLines(" ", start, block);
        this.#addInlines(node.children, block);
      }
    }
  }

  /** Adds a run for each line in the part of `source` that is within the range. */
  #addLines(source: string, start: number, block: BlockNode, decode = (line: string) => line): void {
    const from = Math.max(0, this.range.start - start);
    for (const { 0: line, index } of source.slice(from, Math.max(0, this.range.end - start)).matchAll(/[^\r\n]+/g)) {
      this.runs.push({ text: decode(line), start: start + from + index, block });
    }
  }
}

/** Returns the text of the page `text` from `bodyStart` on, in text order, without markup or link destinations. */
export function listTextRuns(text: string, bodyStart: number): TextRun[] {
  const collector = new RunCollector(text, { start: bodyStart, end: text.length });
  collector.addDocument(parseMarkdown(text, bodyStart));
  return collector.runs;
}

/**
 * Returns the plain text of `range` in `excerpt`, a part of a page's body. Each line of the result is the text of the
 * corresponding line of the range.
 */
export function getExcerptText(excerpt: string, range: TextSpan): string {
  excerpt = replaceBareCr(excerpt);
  const document = parseMarkdown(excerpt);
  // The definitions are usually outside the excerpt, so every full or collapsed reference is assumed to have one.
  for (const match of excerpt.matchAll(REFERENCE_LABEL)) {
    const label = match[1] ?? match[2], destination = { start: 0, end: 0, source: "", url: "" };
    document.definitions.set(normalizeLabel(label), { type: "LinkDefinition", start: 0, end: 0, label, destination });
  }
  const collector = new RunCollector(excerpt, range);
  collector.addDocument(document);
  const getLineNumber = createLineCounter(excerpt);
  let result = "", line = getLineNumber(range.start), previousBlock: BlockNode | undefined;
  for (const { text, start, block } of collector.runs) {
    const runLine = getLineNumber(start);
    if (runLine > line) result += "\n".repeat(runLine - line);
    else if (previousBlock && block !== previousBlock) result += " · ";
    result += text.replaceAll("\n", " ");
    [line, previousBlock] = [runLine, block];
  }
  return result;
}
