// Extracts the indexed content of a page's body. After a small edit of a large text, only the range around the edit is
// parsed, and the rest is taken from the previous result.
import { findChangedLines, findPartitionPoint, LIMITS } from "../core/mod.ts";
import { type CodeSpan, findCodeSpans } from "./code_spans.ts";
import {
  collectNodes,
  findAnchors,
  type MarkdownDocument,
  type PageAnchor,
  type ParsedRange,
  parseMarkdownRange,
  SlugGenerator,
} from "./grammar/mod.ts";
import { findHeadings, type Heading } from "./headings.ts";
import { countLineEndings } from "./line_endings.ts";
import { findLinks, type MarkdownLink } from "./links.ts";
import type { TextSpan } from "./spans.ts";

/** Each list is in text order. */
export interface BodyContent {
  headings: Heading[];
  anchors: (PageAnchor & { start: number })[];
  links: MarkdownLink[];
  codeSpans: CodeSpan[];
  tags: (TextSpan & { text: string })[];
}

/** The result for a large text, with the state that the parse of its next version needs. */
interface RetainedParse extends Pick<ParsedRange, "scope" | "blockCount"> {
  text: string;
  bodyStart: number;
  content: BodyContent;
  /** See `ParsedRange.listRestartOffsets`. */
  restartOffsets: number[];
  /** The closing delimiters that some block searched for without a match. */
  missingClosers: ReadonlySet<string | RegExp>;
}

/** The part of an edited text that may be parsed differently than before the edit. */
interface ReparsedRange {
  /** In the previous text and in the edited text. Each ends at a restart offset or at the end of its text. */
  oldSpan: TextSpan;
  span: TextSpan;
  /** The parse of `span` and of the blocks up to the next restart offset. */
  parsed: ParsedRange;
}

/** A whole parse of a shorter text takes a few milliseconds. */
export const MIN_INCREMENTAL_CHARS = 100_000;

let lastParse: RetainedParse | undefined;

/** Parses `text`, which has no bare CR, from `bodyStart`. The result must not be modified. Throws only `too_large`. */
export function parseBody(text: string, bodyStart: number): BodyContent {
  const content = reparseBody(text, bodyStart);
  if (content) return content;
  const parsed = parseMarkdownRange(text, { start: bodyStart, end: text.length });
  const { scope, blockCount, missingClosers } = parsed;
  const result = extractContent(text, parsed.document);
  if (text.length < MIN_INCREMENTAL_CHARS) return result;
  const restartOffsets = parsed.listRestartOffsets();
  lastParse = { text, bodyStart, content: result, restartOffsets, missingClosers, scope, blockCount };
  return result;
}

/** Like `parseBody` if `text` is a local edit of the last large text that was parsed. Otherwise returns undefined. */
export function reparseBody(text: string, bodyStart: number): BodyContent | undefined {
  if (!lastParse || text.length < MIN_INCREMENTAL_CHARS) return undefined;
  if (text === lastParse.text) return lastParse.content;
  const range = reparseRange(lastParse, text, bodyStart);
  const spliced = range && spliceRange(lastParse, text, bodyStart, range);
  return spliced && (lastParse = spliced).content;
}

/**
 * Returns a span of `text` that contains `target`, and outside which `edited` has the same blocks. The span can be
 * parsed on its own. Returns undefined if only the whole text is known to qualify.
 * @param edited The page with `target` replaced. Neither text has a bare CR.
 */
export function findAffectedSpan(
  { text, bodyStart }: { text: string; bodyStart: number },
  edited: { text: string; bodyStart: number },
  target: TextSpan,
): TextSpan | undefined {
  if (text.length < MIN_INCREMENTAL_CHARS) return undefined;
  parseBody(text, bodyStart);
  const range = reparseRange(lastParse!, edited.text, edited.bodyStart, target);
  return range && { start: range.span.start === edited.bodyStart ? 0 : range.span.start, end: range.oldSpan.end };
}

function extractContent(text: string, document: MarkdownDocument, nodes = collectNodes(document)): BodyContent {
  const anchors = findAnchors(document, nodes);
  return {
    headings: findHeadings(text, document, anchors),
    anchors: anchors.map(({ kind, id, text, level, customId, start }) => ({ kind, id, text, level, customId, start })),
    links: findLinks(text, nodes),
    codeSpans: findCodeSpans(text, document, nodes),
    tags: nodes.tags.map(({ text, start, end }) => ({ text, start, end })),
  };
}

/** Parses the blocks of `text` around its difference from `previous`, and around `target` in the previous text. */
function reparseRange(
  previous: RetainedParse,
  text: string,
  bodyStart: number,
  target: TextSpan = { start: Infinity, end: 0 },
): ReparsedRange | undefined {
  const { restartOffsets, missingClosers } = previous;
  const change = findChangedLines(previous.text, text);
  const countOffsetsBefore = (offset: number) =>
    findPartitionPoint(restartOffsets.length, (index) => restartOffsets[index] < offset);
  // The first line of the range must be unchanged, since it ends the block before it.
  const targetLineStart = previous.text.lastIndexOf("\n", target.start - 1);
  const restartOffset = restartOffsets[countOffsetsBefore(Math.min(change.start, targetLineStart)) - 1];
  const endIndex = countOffsetsBefore(Math.max(change.oldEnd, target.end) + 1);
  const [oldEnd = previous.text.length, oldParseEnd = previous.text.length] = restartOffsets.slice(
    endIndex,
    endIndex + 2,
  );
  const shift = text.length - previous.text.length;
  const span = { start: restartOffset ?? bodyStart, end: oldEnd + shift };
  const movesBodyStart = restartOffset !== undefined && bodyStart !== previous.bodyStart || span.end <= bodyStart;
  if (movesBodyStart || oldParseEnd + shift - span.start > text.length / 2) return undefined;
  const source = text.slice(span.start, span.end);
  const closesEarlierBlock = missingClosers.values().some((closer) =>
    typeof closer === "string" ? source.includes(closer) : source.search(closer) >= 0
  );
  if (closesEarlierBlock) return undefined;
  const parsed = parseMarkdownRange(text, { start: span.start, end: oldParseEnd + shift });
  if (span.end < text.length && !parsed.listRestartOffsets().includes(span.end)) return undefined;
  return { oldSpan: { start: restartOffset ?? previous.bodyStart, end: oldEnd }, span, parsed };
}

/** Returns the result for `text`, or undefined if the edit involves a definition or may exceed a limit. */
function spliceRange(
  previous: RetainedParse,
  text: string,
  bodyStart: number,
  { oldSpan, span, parsed }: ReparsedRange,
): RetainedParse | undefined {
  const oldPart = extractRangeContent(previous, previous.text, oldSpan);
  const part = extractRangeContent(previous, text, span);
  if (!oldPart || !part) return undefined;
  // A reference is recorded at its definition, which is outside the range.
  const hasSameReferences = part.references.length === oldPart.references.length &&
    part.references.every(({ definition, isEmbed }, index) =>
      definition === oldPart.references[index].definition && isEmbed === oldPart.references[index].isEmbed
    );
  // Both counts are upper bounds. A whole parse makes them exact again.
  const blockCount = previous.blockCount + part.blockCount;
  const nodeCount = previous.scope.nodeCount + part.nodeCount;
  if (!hasSameReferences || blockCount > LIMITS.pageBlocks || nodeCount > LIMITS.pageInlineNodes) return undefined;

  const shift = span.end - oldSpan.end;
  const start = span.start === bodyStart ? 0 : span.start;
  const lineShift = countLineEndings(text.slice(start, span.end)) -
    countLineEndings(previous.text.slice(start, oldSpan.end));
  const shiftSpan = <Item extends TextSpan>(item: Item): Item => ({
    ...item,
    start: item.start + shift,
    end: item.end + shift,
  });
  const splice = <Item extends { start: number }>(items: Item[], inserted: Item[], shiftItem: (item: Item) => Item) => [
    ...items.filter(({ start }) => start < oldSpan.start),
    ...inserted,
    // At the end of the text, an empty item belongs to the range.
    ...oldSpan.end < previous.text.length ? items.filter(({ start }) => start >= oldSpan.end).map(shiftItem) : [],
  ];
  const old = previous.content;
  // A substring retains its whole parent string, so the new items are copied.
  const added = structuredClone(part.getContent());
  const content = assignSlugs({
    headings: splice(old.headings, added.headings, (item) => ({ ...shiftSpan(item), line: item.line + lineShift })),
    anchors: splice(old.anchors, added.anchors, (item) => ({ ...item, start: item.start + shift })),
    links: splice(old.links, added.links, (item) => ({
      ...shiftSpan(item),
      line: item.line + lineShift,
      ...item.anchorSpan && { anchorSpan: shiftSpan(item.anchorSpan) },
    })),
    codeSpans: splice(old.codeSpans, added.codeSpans, shiftSpan),
    tags: splice(old.tags, added.tags, shiftSpan),
  });
  const restartOffsets = [
    ...previous.restartOffsets.filter((offset) => offset <= oldSpan.start),
    ...parsed.listRestartOffsets().filter((offset) => offset < span.end),
    ...previous.restartOffsets.filter((offset) => offset >= oldSpan.end).map((offset) => offset + shift),
  ];
  const missingClosers = previous.missingClosers.union(parsed.missingClosers);
  const scope = { ...previous.scope, nodeCount };
  return { text, bodyStart, content, restartOffsets, missingClosers, scope, blockCount };
}

/** Extracts the content of `span` with the definitions of `previous`. Returns undefined if `span` has a definition. */
function extractRangeContent(previous: RetainedParse, text: string, span: TextSpan) {
  const parsed = parseMarkdownRange(text, span);
  const { scope, blockCount } = parsed;
  if (scope.definitions.size || scope.footnotes.size) return undefined;
  // Inline content is parsed on demand, so it uses these definitions.
  Object.assign(scope, { definitions: previous.scope.definitions, footnotes: previous.scope.footnotes });
  const nodes = collectNodes(parsed.document);
  const references = nodes.links.flatMap((node) =>
    node.type !== "HtmlTag" && node.definition
      ? { definition: node.definition, isEmbed: node.type === "WikiLink" ? node.embed : node.type === "Image" }
      : []
  );
  const links = nodes.links.filter((node) => node.type === "HtmlTag" || !node.definition);
  const getContent = () => extractContent(text, parsed.document, { ...nodes, links });
  return { getContent, references, blockCount, nodeCount: scope.nodeCount };
}

/** Makes the slugs unique across the page. A range's own parse knows only its own headings. */
function assignSlugs(content: BodyContent): BodyContent {
  const slugs = new SlugGenerator();
  const headings = content.headings.map((heading) => {
    const id = slugs.createUniqueSlug(heading.text);
    return id === heading.id ? heading : { ...heading, id };
  });
  let headingIndex = 0;
  const anchors = content.anchors.map((anchor) => {
    const id = anchor.kind === "heading" ? headings[headingIndex++].id : anchor.id;
    return id === anchor.id ? anchor : { ...anchor, id };
  });
  return { ...content, headings, anchors };
}
