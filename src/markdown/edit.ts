import { quoteValue, WikiError } from "../core/mod.ts";
import { replacePreservingStructure } from "./edit_structure.ts";
import { findNearestByEditDistance } from "./find_nearest.ts";
import { convertLineEndings, createLineCounter, detectLineEnding, replaceBareCr } from "./line_endings.ts";
import { findHeadingSection, type HeadingSection, listSections, type SectionNode } from "./sections.ts";
import { setFrontMatterKeyFromText } from "./set_front_matter_key.ts";
import type { TextSpan } from "./spans.ts";

export type PageEdit =
  | { op: "replace"; find: string; content: string }
  | { op: "replace_section"; section: string; content: string }
  | { op: "append"; section?: string; content: string }
  | { op: "set"; key: string; content: string };

/**
 * Applies `edit` to `text` and leaves all other bytes, and the blocks that they form, unchanged. Throws `bad_request`, or `ambiguous` or `not_found`
 * with `candidates`.
 */
export function applyEdit(text: string, edit: PageEdit): string {
  switch (edit.op) {
    case "replace":
      return replaceText(text, edit.find, edit.content);
    case "set":
      return setFrontMatterKeyFromText(text, edit.key, edit.content);
    case "replace_section": {
      const section = findHeadingSection(text, edit.section);
      const content = removeLeadingHeading(edit.content, text.slice(section.start, section.bodyStart));
      return editSection(text, section, getSectionContentSpan(text, section), content, edit.op);
    }
    case "append": {
      if (edit.section === undefined) {
        return replaceWithLines(text, { start: text.length, end: text.length }, edit.content);
      }
      const section = findHeadingSection(text, edit.section);
      const { end } = getSectionContentSpan(text, section);
      return editSection(text, section, { start: end, end }, edit.content, edit.op);
    }
  }
}

/**
 * Replaces `span` of `section` with `content`. Throws `bad_request` if a heading in `content` would end the section,
 * unless `op` is `append` and the heading starts a new section that leaves the other sections as they are.
 */
function editSection(
  text: string,
  section: HeadingSection,
  span: TextSpan,
  content: string,
  op: PageEdit["op"],
): string {
  const editedText = replaceWithLines(text, span, content);
  const contentEnd = span.end + editedText.length - text.length;
  const sections = listSections(editedText);
  const isNew = ({ heading }: HeadingSection) => heading.start >= span.start && heading.start < contentEnd;
  const getKey = ({ heading, parent }: SectionNode) => `${parent?.start} ${heading.text.toLowerCase()}`;
  const existingKeys = new Set(sections.filter((other) => !isNew(other)).map(getKey));
  const nextSection = sections.find(({ heading }) => heading.start >= contentEnd);
  for (const added of sections.filter(isNew)) {
    if (added.heading.level > section.heading.level) continue;
    const effect = existingKeys.has(getKey(added))
      ? "duplicate a section of the page"
      : nextSection?.parent === added
      ? `make ${quoteValue(nextSection.heading.text)} its subsection`
      : op === "replace_section" && `end the section ${quoteValue(section.heading.text)}`;
    if (!effect) continue;
    const heading = quoteValue(`${"#".repeat(added.heading.level)} ${added.heading.text}`);
    throw new WikiError(
      "bad_request",
      `the heading ${heading} in content would ${effect}; edit one section at a time, or use a heading below level ${section.heading.level}`,
    );
  }
  return editedText;
}

/** Returns the span of a section's body, excluding leading and trailing blank lines so that an edit preserves them. */
function getSectionContentSpan(text: string, { bodyStart, end }: HeadingSection): TextSpan {
  text = replaceBareCr(text);
  const body = text.slice(bodyStart, end);
  if (!body.trim()) return { start: bodyStart, end: bodyStart };
  const start = bodyStart + body.lastIndexOf("\n", body.length - body.trimStart().length) + 1;
  return { start, end: text.indexOf("\n", bodyStart + body.trimEnd().length) + 1 || end };
}

/**
 * Removes `heading` from the start of `content`. A section read includes the heading, so clients often include it in
 * `content`. The existing heading line is preserved.
 */
function removeLeadingHeading(content: string, heading: string): string {
  const lines = convertLineEndings(replaceBareCr(content), "\n").trimStart();
  const line = convertLineEndings(replaceBareCr(heading), "\n").trim();
  if (!lines.startsWith(line) || !/^[ \t]*(?:\n|$)/.test(lines.slice(line.length))) return content;
  return lines.slice(line.length).replace(/^\s*(?:\n|$)/, "");
}

/** Replaces `span` with `content` as whole lines. Does not add a final line ending to a page that has none. */
function replaceWithLines(text: string, span: TextSpan, content: string): string {
  if (!content) return replacePreservingStructure(text, { ...span, text: "", isBlockContent: true });
  const isEmptyPage = text === "" || text === "\ufeff";
  const lfText = replaceBareCr(text);
  const prefix = isEmptyPage || lfText[span.start - 1] === "\n" ? "" : "\n";
  const isUnterminatedEnd = span.end === text.length && !isEmptyPage && !lfText.endsWith("\n");
  const suffix = isUnterminatedEnd || /[\r\n]$/.test(content) ? "" : "\n";
  const lines = convertLineEndings(prefix + content + suffix, detectLineEnding(text));
  return replacePreservingStructure(text, { ...span, text: lines, isBlockContent: true });
}

const MAX_CANDIDATES = 5;
const CONTEXT_CHARS = 80;
const LINE_ENDING = /\r\n?/g;

/** Replaces the single occurrence of `find` in `text` with `content`. Matching ignores the kind of line ending. */
function replaceText(text: string, find: string, content: string): string {
  if (!find) throw new WikiError("bad_request", "find is empty; give the exact text to replace");
  const lfText = text.replace(LINE_ENDING, "\n");
  const searchText = find.replace(LINE_ENDING, "\n");
  const matchOffsets: number[] = [];
  for (
    let index = lfText.indexOf(searchText);
    index >= 0 && matchOffsets.length < MAX_CANDIDATES;
    index = lfText.indexOf(searchText, index + 1)
  ) {
    matchOffsets.push(index);
  }
  if (!matchOffsets.length) throw createTextNotFoundError(lfText, searchText);
  if (matchOffsets.length > 1) throw createAmbiguousTextError(lfText, searchText, matchOffsets);
  const start = toOriginalOffset(text, matchOffsets[0]);
  const end = toOriginalOffset(text, matchOffsets[0] + searchText.length);
  const replacement = convertLineEndings(content, detectLineEnding(text));
  return replacePreservingStructure(text, { start, end, text: replacement, isBlockContent: false });
}

/** Converts an `offset` in the LF-normalized copy of `text` to an offset in `text`. */
function toOriginalOffset(text: string, offset: number): number {
  for (let index = text.indexOf("\r\n"); index >= 0 && index < offset; index = text.indexOf("\r\n", index + 2)) {
    offset++;
  }
  return offset;
}

function createTextNotFoundError(lfText: string, searchText: string): WikiError {
  const lines = [...new Set(lfText.split("\n"))].filter((line) => line.trim());
  // The first line of `searchText` that is absent from the page is the most likely to be mistyped.
  const searchLines = searchText.split("\n", 100).filter((line) => line.trim());
  const mistypedLine = searchLines.find((line) => !lfText.includes(line)) ?? searchLines[0] ?? searchText;
  const candidates = findNearestByEditDistance(mistypedLine, lines, (line) => line, 3).map((line) =>
    line.slice(0, 500).toWellFormed()
  );
  const hint = candidates.length ? `the nearest line is ${quoteValue(candidates[0])}` : "the page is empty";
  return new WikiError("not_found", `the page does not contain ${quoteValue(searchText)}; ${hint}`, { candidates });
}

function createAmbiguousTextError(lfText: string, searchText: string, matchOffsets: number[]): WikiError {
  const lines = [...new Set(matchOffsets.map(createLineCounter(lfText)))].join(", ");
  const candidates = matchOffsets.map((index) =>
    lfText.slice(Math.max(0, index - CONTEXT_CHARS), index + Math.min(searchText.length, 500) + CONTEXT_CHARS)
      .toWellFormed()
  );
  const message = `${
    quoteValue(searchText)
  } occurs more than once (line ${lines}); add the text around the one to replace`;
  return new WikiError("ambiguous", message, { candidates });
}
