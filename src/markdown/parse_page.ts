import { getPathKey, LIMITS } from "../core/mod.ts";
import { readFrontMatter } from "./front_matter.ts";
import { findFrontMatterLinks } from "./front_matter_links.ts";
import type { PageAnchor } from "./grammar/mod.ts";
import type { Heading } from "./headings.ts";
import { findHiddenText, type HiddenText } from "./hidden_text.ts";
import { createLineCounter, replaceBareCr } from "./line_endings.ts";
import { addLineNumbers, type MarkdownLink } from "./links.ts";
import { type FrontMatterMetadata, readMetadata } from "./metadata.ts";
import { type BodyContent, parseBody } from "./parse_body.ts";

/**
 * Supports `structuredClone`, for use in workers. Offsets are UTF-16 indexes into the whole text; lines are 1-based.
 */
export interface ParsedPage extends FrontMatterMetadata {
  frontMatter: Record<string, unknown>;
  bodyStart: number;
  headings: Heading[];
  /** The headings, block IDs and HTML IDs that a link can name, in text order. */
  anchors: PageAnchor[];
  /** The links to other pages and to files. */
  links: MarkdownLink[];
  /** The links that consist of an anchor only. */
  samePageLinks: MarkdownLink[];
  /** The content of each backtick code span. */
  codeSpans: { text: string; line: number }[];
  hidden: HiddenText[];
}

/** Extracts the data that the indexers need from `text`, in linear time. Throws only `too_large`. */
export function parsePage(text: string): ParsedPage {
  text = replaceBareCr(text);
  const { data, bodyStart, problems } = readFrontMatter(text);
  const metadata = readMetadata(data, text.slice(bodyStart));
  metadata.problems.push(...problems.map(({ message }) => message));

  const { headings, anchors, links: bodyLinks, codeSpans, tags } = parseBody(text, bodyStart);
  const links = addLineNumbers(text, findFrontMatterLinks(text.slice(0, bodyStart))).concat(bodyLinks);
  const getLineNumber = createLineCounter(text);
  return {
    ...metadata,
    tags: addInlineTags(metadata.tags, tags),
    frontMatter: data,
    bodyStart,
    headings,
    anchors: anchors.map(({ kind, id, text, level, customId }) => ({ kind, id, text, level, customId })),
    links: links.filter(({ target }) => target),
    samePageLinks: links.filter(({ target }) => !target),
    codeSpans: codeSpans.filter(({ kind }) => kind === "inline").map(({ text, start }) => ({
      text,
      line: getLineNumber(start),
    })),
    hidden: findHiddenText(text, bodyStart, codeSpans),
  };
}

/** Returns `declaredTags` followed by the other `#tags` of the page, up to `LIMITS.listItems` of them. */
function addInlineTags(declaredTags: string[], tags: BodyContent["tags"]): string[] {
  const tagsByKey = new Map<string, string>();
  for (const { text } of tags) if (tagsByKey.size < LIMITS.listItems) tagsByKey.getOrInsert(getPathKey(text), text);
  for (const tag of declaredTags) tagsByKey.delete(getPathKey(tag));
  return [...declaredTags, ...tagsByKey.values()];
}
