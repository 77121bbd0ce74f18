// The blocks whose content is not Markdown: code, display math, comments and raw HTML elements.
import type { BlockContext, BlockParser, Line } from "@lezer/markdown";
import { type BlockState, getBlockState } from "./block_state.ts";
import { decodeEscapes } from "./link_syntax.ts";
import type { LiteralBlock } from "./nodes.ts";
import { addParagraph, hasOpenDelimiter } from "./paragraphs.ts";
import { BLANK_LINE, findRunEnd, matchAt, skipWhitespace } from "./text_search.ts";

const CODE_INDENT = 4;

/** Returns `line` without its line ending and its indentation up to `column`. A partly removed tab becomes spaces. */
function getLineContent(line: Line, column: number): string {
  const { text } = line;
  const position = column && Math.min(line.findColumn(column), line.pos);
  const content = text.slice(position, text.endsWith("\r") ? -1 : undefined);
  return text[position - 1] === "\t" ? " ".repeat(Math.max(0, line.countIndent(position) - column)) + content : content;
}

export const indentedCodeParser: BlockParser = {
  name: "IndentedCode",
  parse(context, line) {
    if (line.indent < line.baseIndent + CODE_INDENT || line.next < 0) return false;
    const state = getBlockState();
    const start = state.getOffset(context, line.findColumn(line.baseIndent + CODE_INDENT));
    let text = "", blankLines = "", end = start;
    do {
      const column = line.baseIndent + CODE_INDENT;
      if (line.next < 0) blankLines += `${getLineContent(line, column)}\n`;
      else if (line.indent < column) break;
      else {
        text += `${blankLines}${getLineContent(line, column)}\n`;
        blankLines = "";
        end = state.getLineEnd(context);
      }
    } while (context.nextLine() && state.isLineInContainer(context));
    state.addBlock(context, { type: "CodeBlock", start, end, fenced: false, info: "", text });
    return true;
  },
};

export const fencedCodeParser: BlockParser = {
  name: "FencedCode",
  parse(context, line) {
    const marker = line.next;
    if (marker !== 96 && marker !== 126) return false;
    const fenceEnd = findRunEnd(line.text, line.pos), fenceLength = fenceEnd - line.pos;
    if (fenceLength < 3 || (marker === 96 && line.text.includes("`", fenceEnd))) return false;
    const state = getBlockState();
    const start = state.getOffset(context, line.pos), fenceIndent = line.indent - line.baseIndent;
    const info = decodeEscapes(line.text.slice(fenceEnd).trim());
    let text = "", end = state.getLineEnd(context), unclosed = true;
    while (context.nextLine() && state.isLineInContainer(context) && state.getOffset(context, 0) < state.text.length) {
      end = state.getLineEnd(context);
      if (line.next === marker && line.indent < line.baseIndent + CODE_INDENT) {
        const runEnd = findRunEnd(line.text, line.pos);
        if (runEnd - line.pos >= fenceLength && line.skipSpace(runEnd) === line.text.length) {
          unclosed = false;
          context.nextLine();
          break;
        }
      }
      text += `${getLineContent(line, line.baseIndent + fenceIndent)}\n`;
    }
    state.addBlock(
      context,
      info === "math"
        ? { type: "MathBlock", start, end, text: text.trim() }
        : { type: "CodeBlock", start, end, fenced: true, unclosed, info, text },
    );
    return true;
  },
};

interface DelimitedBlock {
  type: LiteralBlock["type"];
  /** The text offset after the closing delimiter. */
  end: number;
  /** Whether lines without the markers of the enclosing containers continue the block. */
  allowsLazyLines: boolean;
}

const FENCE_LINE = /\n[ \t>]*(?:```|~~~)/g;
const LINE_REST = /[ \t\r]*(?:\^[a-zA-Z\d-]+[ \t\r]*)?(?:\n|$)/y;
const LINE_PREFIX = /(?<=\n[ \t>]*)/y;
const RAW_ELEMENT_START = /<(pre|script|style|textarea)(?=[\s>]|$)/iy;
const RAW_ELEMENT_END = /<\/(?:pre|script|style|textarea)>/gi;

/** Finds the `$$` or `%%` block that starts at the offset `start`. */
function findDoubleMarkerBlock(state: BlockState, start: number): DelimitedBlock | undefined {
  const { text, search } = state;
  const delimiter = text[start] === "$" ? "$$" : "%%";
  if (findRunEnd(text, start) !== start + 2) return undefined;
  const closer = state.findCloser(delimiter, start + 2);
  if (closer === Infinity) return undefined;
  if (!matchAt(LINE_REST, text, closer + 2) && !matchAt(LINE_PREFIX, text, closer)) return undefined;
  const hasBlankLine = search.findNext(BLANK_LINE, start) < closer;
  if (delimiter === "$$") {
    // A stray `$$`, such as the shell's process ID, must not pair with one in a later block.
    if (search.findNext(FENCE_LINE, start) < closer) return undefined;
    if (hasBlankLine && !matchAt(LINE_REST, text, start + 2) && text[start + 2] !== "\\") return undefined;
  }
  return { type: delimiter === "$$" ? "MathBlock" : "CommentBlock", end: closer + 2, allowsLazyLines: !hasBlankLine };
}

/** Finds the HTML comment or raw element that starts at the offset `start`. An unclosed one is a paragraph. */
function findHtmlBlock(state: BlockState, start: number): DelimitedBlock | undefined {
  const { text, search } = state;
  const isComment = text.startsWith("<!--", start);
  if (!isComment && !matchAt(RAW_ELEMENT_START, text, start)) return undefined;
  const closer = state.findCloser(isComment ? "-->" : RAW_ELEMENT_END, start + 2);
  if (closer === Infinity) return undefined;
  const end = text.indexOf(">", closer) + 1;
  if (isComment && end <= search.findNext("\n", start) && !matchAt(LINE_REST, text, end)) return undefined;
  return { type: isComment ? "CommentBlock" : "HtmlBlock", end, allowsLazyLines: false };
}

function findDelimitedBlock(context: BlockContext, { next, pos }: Line): DelimitedBlock | undefined {
  if (next !== 36 && next !== 37 && next !== 60) return undefined;
  const state = getBlockState();
  return (next === 60 ? findHtmlBlock : findDoubleMarkerBlock)(state, state.getOffset(context, pos));
}

export const delimitedBlockParser: BlockParser = {
  name: "HTMLBlock",
  parse(context, line) {
    const block = findDelimitedBlock(context, line);
    if (!block) return false;
    const state = getBlockState();
    const start = state.getOffset(context, line.pos);
    let text = "", content = line.text.slice(line.pos).replace(/\r$/, ""), end = state.getLineEnd(context);
    while (context.nextLine() && end < block.end && (block.allowsLazyLines || state.isLineInContainer(context))) {
      text += `${content}\n`;
      content = getLineContent(line, line.baseIndent);
      end = state.getLineEnd(context);
    }
    const rest = state.text.slice(block.end, end);
    text += content.slice(0, content.length - rest.length);
    if (block.type === "MathBlock") text = text.slice(2, end < block.end ? undefined : -2).trim();
    state.addBlock(context, { type: block.type, start, end: end - rest.length, text });
    const restIndex = skipWhitespace(rest, 0);
    if (restIndex < rest.length) addParagraph(context, rest.slice(restIndex), block.end + restIndex);
    return true;
  },
  endLeaf: (context, line, leaf) =>
    (line.next === 36 || line.next === 37) && !hasOpenDelimiter(context, leaf, line.next === 36 ? "$$" : "%%") &&
    findDelimitedBlock(context, line) !== undefined,
};
