// Checks that an edit does not change how the lines outside its target are parsed.
import { quoteValue, WikiError } from "../core/mod.ts";
import { type BlockNode, isContainer, parseMarkdown } from "./grammar/mod.ts";
import { countLineEndings, createLineCounter, detectLineEnding, replaceBareCr } from "./line_endings.ts";
import { locateFrontMatter } from "./locate_front_matter.ts";
import { findAffectedSpan } from "./parse_body.ts";
import { replaceSpans, type TextSpan } from "./spans.ts";

/** The leaf block or the front matter that a line belongs to. */
interface LineBlock {
  /** Undefined for front matter. */
  node?: BlockNode;
  /** The kind of block as a noun phrase for error messages, such as "a code block". */
  kind: string;
  /** The types of the enclosing containers, outermost first. */
  containerPath: string;
  /** The top-level block that is or contains this one. */
  outermost: TextSpan;
  firstLine: number;
}

interface PageLines {
  lines: string[];
  /** Indexed by line. A blank line between blocks has no entry. */
  blocks: (LineBlock | undefined)[];
}

/** A replacement of a span of the page. */
export interface TextReplacement extends TextSpan {
  text: string;
  /** Whether `text` consists of whole blocks, which must not become part of a different kind of block. */
  isBlockContent: boolean;
}

/** A part of a page. The offsets of `target` and the line indexes are relative to `text`. */
interface EditExcerpt {
  text: string;
  target: TextReplacement;
  original: PageLines;
  edited: PageLines;
  /** Converts a line index to a line number of the page. */
  getLineNumber(index: number): number;
}

const FRONT_MATTER = "front matter";
const BLOCK_KINDS: Partial<Record<BlockNode["type"], string>> = {
  CodeBlock: "a code block",
  MathBlock: "a formula",
  CommentBlock: "a comment",
  HtmlBlock: "an HTML element",
  Table: "a table",
  ThematicBreak: "a horizontal rule",
  LinkDefinition: "a link definition",
  CalloutTitle: "a callout title",
};

function parsePageLines(text: string, bodyStart: number): PageLines {
  text = replaceBareCr(text);
  const lines = text.split(/\r?\n/);
  const blocks = new Array<LineBlock | undefined>(lines.length).fill(undefined);
  const getLineNumber = createLineCounter(text);
  if (bodyStart > 1) {
    const outermost = { start: 0, end: bodyStart };
    blocks.fill({ kind: FRONT_MATTER, containerPath: "", outermost, firstLine: 0 }, 0, getLineNumber(bodyStart - 1));
  }
  const addBlocks = (nodes: BlockNode[], containerPath: string, outermost?: BlockNode): void => {
    for (const node of nodes) {
      if (isContainer(node)) {
        addBlocks(node.children, `${containerPath}/${node.type}`, outermost ?? node);
        continue;
      }
      const kind = node.type === "Heading" ? `a level-${node.level} heading` : BLOCK_KINDS[node.type] ?? "a paragraph";
      const firstLine = getLineNumber(node.start) - 1;
      blocks.fill(
        { node, kind, containerPath, outermost: outermost ?? node, firstLine },
        firstLine,
        getLineNumber(node.end),
      );
    }
  };
  addBlocks(parseMarkdown(text, bodyStart).children, "");
  return { lines, blocks };
}

/** Parses the part of the page that an edit of `target` can affect, before and after the edit. */
function parseEditExcerpt(pageText: string, editedText: string, target: TextReplacement): EditExcerpt {
  const [page, editedPage] = [pageText, editedText].map((text) => (
    { text: replaceBareCr(text), bodyStart: locateFrontMatter(text).bodyStart }
  ));
  const { start, end } = findAffectedSpan(page, editedPage, target) ?? { start: 0, end: pageText.length };
  const [original, edited] = [page, editedPage].map(({ text, bodyStart }) =>
    parsePageLines(text.slice(start, end + text.length - pageText.length), start ? 0 : bodyStart)
  );
  return {
    text: pageText.slice(start, end),
    target: { ...target, start: target.start - start, end: target.end - start },
    original,
    edited,
    getLineNumber: (index) => createLineCounter(pageText)(start) + index,
  };
}

/**
 * Applies `replacement` to `text`. Adds a blank line before or after it if the surrounding lines would otherwise be
 * parsed differently. Throws `bad_request` if no blank line prevents that.
 */
export function replacePreservingStructure(text: string, replacement: TextReplacement): string {
  const lineEnding = detectLineEnding(text);
  let firstProblem: string | undefined, fallback: string | undefined;
  for (const [before, after] of listPaddings(text, replacement)) {
    const content = lineEnding.repeat(before) + replacement.text + lineEnding.repeat(after);
    const editedText = replaceSpans(text, [{ ...replacement, text: content }]);
    const excerpt = parseEditExcerpt(text, editedText, replacement);
    const { edited, target, getLineNumber } = excerpt;
    const problem = findOutsideChange(excerpt);
    firstProblem ??= problem;
    if (problem) continue;
    if (!replacement.isBlockContent) return editedText;
    const { index, block, ownBlock } = findFirstContentLine(excerpt.text.slice(0, target.start), content, edited);
    if (!block || !ownBlock) return editedText;
    const isSameKind = block.kind === ownBlock.kind && block.containerPath === ownBlock.containerPath;
    if (isSameKind && (block.firstLine === index || !hasOpeningLine(block))) return editedText;
    if (isContinuation(content, block, ownBlock)) return editedText;
    if (!isUnclosedFence(block)) fallback ??= editedText;
    else {
      firstProblem ??= `put content inside the unclosed code block that starts at line ${
        getLineNumber(block.firstLine)
      }`;
    }
  }
  if (fallback !== undefined) return fallback;
  throw new WikiError(
    "bad_request",
    `the edit would ${firstProblem}; make the edit cover the whole block with its delimiters, or write the whole page`,
  );
}

/** Lists how many blank lines to add before and after `replacement`. They can only be added at line boundaries. */
function listPaddings(text: string, { start, end, text: content }: TextReplacement): [number, number][] {
  const isLineBoundary = (character = "\n") => character === "\n" || character === "\r";
  const canPadBefore = start > 0 && (isLineBoundary(text[start - 1]) || content !== "" && isLineBoundary(content[0]));
  const canPadAfter = end < text.length &&
    (isLineBoundary(text[end]) || isLineBoundary(content.at(-1) ?? text[start - 1]));
  const paddings: [number, number][] = [[0, 0], [1, 0], [0, 1], [1, 1]];
  return paddings.filter(([before, after]) => (!before || canPadBefore) && (!after || canPadAfter));
}

/** Finds the first non-blank line of `content`: its index and block in `edited`, and its block in `content` alone. */
function findFirstContentLine(
  precedingText: string,
  content: string,
  edited: PageLines,
): { index: number; block?: LineBlock; ownBlock?: LineBlock } {
  const { lines, blocks } = parsePageLines(content, 0);
  const ownIndex = lines.findIndex((line) => line.trim()), index = countLineEndings(precedingText) + ownIndex;
  return { index, block: edited.blocks[index], ownBlock: blocks[ownIndex] };
}

/** Whether the first line of `block` has a different role from its other lines. */
function hasOpeningLine({ node }: LineBlock): boolean {
  return node?.type === "CodeBlock" ? node.fenced : node?.type !== "Paragraph";
}

/** Whether `content`, which on its own starts with `ownBlock`, is written to continue `block` or its containers. */
function isContinuation(content: string, block: LineBlock, ownBlock: LineBlock): boolean {
  // Only an append to an empty page can be in the front matter.
  if (block.kind === FRONT_MATTER) return true;
  if (block.node?.type === "CodeBlock" && block.node.fenced) return !block.node.unclosed;
  const firstLine = /^[^\r\n]*/.exec(content.replace(/^[\r\n]+/, ""))![0];
  if (block.node?.type === "Table") return ownBlock.node?.type === "Paragraph" && firstLine.includes("|");
  return block.containerPath !== "" && /^[ \t]/.test(firstLine);
}

function endsInBlockId({ node }: LineBlock): boolean {
  return node?.type === "Paragraph" && node.children.at(-1)?.type === "BlockId";
}

function isUnclosedFence(block: LineBlock | undefined): boolean {
  return block?.node?.type === "CodeBlock" && block.node.unclosed === true;
}

/** Describes the first line outside `target` that `edited` parses differently from `original`, the lines of `text`. */
function findOutsideChange({ text, target, original, edited, getLineNumber }: EditExcerpt): string | undefined {
  // Closing an unclosed fence is meant to change the lines after it.
  const closesFence = original.blocks.some(isUnclosedFence) && !edited.blocks.some(isUnclosedFence);
  if (closesFence && !target.isBlockContent) return undefined;
  const firstIndex = countLineEndings(text.slice(0, target.start));
  const lastIndex = original.lines.length - 1 - countLineEndings(text.slice(target.end));
  const startsAtLineEnd = /^[\r\n]?$/.test(text[target.start] ?? ""),
    endsAtLineStart = /[\r\n]/.test(text[target.end - 1] ?? "\n");
  const shift = edited.lines.length - original.lines.length;
  for (const [index, block] of original.blocks.entries()) {
    const isBefore = index < firstIndex || (index === firstIndex && startsAtLineEnd);
    const isAfter = index > lastIndex || (index === lastIndex && endsAtLineStart);
    const editedIndex = isBefore ? index : index + shift, line = original.lines[index];
    if (!block || !(isBefore || isAfter) || !line.trim() || edited.lines[editedIndex] !== line) continue;
    const editedBlock = edited.blocks[editedIndex];
    if (isPermittedChange(block, editedBlock, target)) continue;
    const formatLocation = () => `line ${getLineNumber(index)} (${quoteValue(line)})`;
    if (block.kind !== editedBlock?.kind) {
      return `change ${formatLocation()} from ${block.kind} to ${editedBlock?.kind ?? "markup"}`;
    }
    const isExtended = original.blocks[index + 1] !== block && edited.blocks[editedIndex + 1] === editedBlock;
    if (isExtended && target.isBlockContent && endsInBlockId(block)) {
      return `turn the block ID of ${formatLocation()} into text`;
    }
    const isMerged = hasOpeningLine(block) && (block.firstLine === index) !== (editedBlock.firstLine === editedIndex);
    // A `replace` inside a list or a quote may change the nesting of the rest of it.
    const canRenest = !target.isBlockContent && overlaps(block.outermost, target);
    if (isMerged || (block.containerPath !== editedBlock.containerPath && !canRenest)) {
      return `move ${formatLocation()} into another block`;
    }
  }
}

function overlaps(first: TextSpan, second: TextSpan): boolean {
  return first.start < second.end && second.start <= first.end;
}

/** Whether `target` is a `replace` that edits the heading `block`, or repairs a table or front matter around it. */
function isPermittedChange(block: LineBlock, editedBlock: LineBlock | undefined, target: TextReplacement): boolean {
  if (target.isBlockContent || !block.node) return false;
  if (editedBlock?.kind === FRONT_MATTER) return target.start < editedBlock.outermost.end;
  if (block.node.start >= target.end || block.node.end <= target.start) return false;
  const types = `${block.node.type} ${editedBlock?.node?.type}`;
  return types === "Heading Heading" || types === "Paragraph Table";
}
