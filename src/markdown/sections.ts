import { quoteValue, WikiError } from "../core/mod.ts";
import { locateFrontMatter } from "./front_matter.ts";
import { slug } from "./grammar/mod.ts";
import { type Heading, parseHeadings } from "./headings.ts";
import { replaceBareCr } from "./line_endings.ts";
import { findNearestByEditDistance } from "./find_nearest.ts";
import { reparseBody } from "./parse_body.ts";

/** A heading and its content, up to the next heading of the same or a higher level. */
export interface HeadingSection {
  heading: Heading;
  start: number;
  /** The offset after the heading's line ending. */
  bodyStart: number;
  end: number;
}

export interface OutlineEntry {
  level: number;
  text: string;
  /** Identifies this section when passed to `findHeadingSection`. */
  selector: string;
  line: number;
  offset: number;
  length: number;
}

export interface SectionNode extends HeadingSection {
  parent?: SectionNode;
  selector: string;
}

const MAX_CANDIDATES = 20;

export function buildPageOutline(text: string): OutlineEntry[] {
  return listSections(text).map(({ heading: { level, text, line }, selector, start, end }) => (
    { level, text, selector, line, offset: start, length: end - start }
  ));
}

/**
 * Finds the section that `selector` identifies. A selector is a heading's text or anchor, `Parent > Child`, or
 * `Notes[2]` for the second of several equal headings. Throws `ambiguous` or `not_found`, with valid selectors as
 * `candidates`.
 */
export function findHeadingSection(text: string, selector: string): HeadingSection {
  const sections = listSections(text);
  const matches = selectSections(sections, selector.trim(), text);
  if (matches.length === 1) {
    const [{ heading, start, bodyStart, end }] = matches;
    return { heading, start, bodyStart, end };
  }
  if (matches.length) {
    const listedMatches = matches.slice(0, MAX_CANDIDATES);
    const choices = listedMatches.map((match) => `${quoteValue(match.selector)} (line ${match.heading.line})`).join(
      ", ",
    );
    throw new WikiError(
      "ambiguous",
      `section ${quoteValue(selector)} matches ${matches.length} headings; choose ${choices}`,
      {
        candidates: listedMatches.map((match) => match.selector),
      },
    );
  }
  const candidates = findNearestByEditDistance(selector, sections, ({ heading }) => heading.text, MAX_CANDIDATES).map((
    section,
  ) => section.selector);
  const hint = candidates.length ? `the nearest is ${quoteValue(candidates[0])}` : "the page has no headings";
  throw new WikiError("not_found", `no section ${quoteValue(selector)}; ${hint}`, { candidates });
}

/** Returns the sections of `text` in text order. */
export function listSections(text: string): SectionNode[] {
  text = replaceBareCr(text);
  const page = locateFrontMatter(text);
  const headings = reparseBody(text, page.bodyStart)?.headings ?? parseHeadings(text, page.bodyStart);
  const sections: SectionNode[] = [];
  headings.forEach((heading) => {
    // A heading in a block quote or list starts no section, because replacing its content would split that block.
    if (heading.nested) return;
    const start = Math.max(text.lastIndexOf("\n", heading.start) + 1, Number(text[0] === "\ufeff"));
    let parent = sections.at(-1);
    for (; parent && parent.heading.level >= heading.level; parent = parent.parent) parent.end = start;
    const bodyStart = text.indexOf("\n", heading.end) + 1 || text.length;
    sections.push({
      heading,
      start,
      bodyStart,
      end: text.length,
      parent,
      selector: heading.text,
    });
  });
  for (const duplicates of Map.groupBy(sections, ({ heading }) => normalizeHeadingText(heading.text)).values()) {
    // A heading that is empty or already ends in `[N]` is assigned an ordinal even if it is unique.
    if (duplicates.length > 1 || /^$|\[\d+\]$/.test(duplicates[0].selector)) {
      duplicates.forEach((duplicate, index) => duplicate.selector += `[${index + 1}]`);
    }
  }
  return sections;
}

/** Matches `selector` exactly, then by name, then as `name[N]`, and returns the first non-empty result. */
function selectSections(sections: SectionNode[], selector: string, text: string): SectionNode[] {
  const exactMatches = sections.filter((section) => section.selector === selector);
  if (exactMatches.length) return exactMatches;
  const matches = findSectionsByName(sections, selector, text);
  if (matches.length) return matches;
  const ordinalMatch = /^(.*)\[(\d+)\]$/s.exec(selector);
  const ordinal = Number(ordinalMatch?.[2]);
  return ordinalMatch && ordinal ? findSectionsByName(sections, ordinalMatch[1], text).slice(ordinal - 1, ordinal) : [];
}

function findSectionsByName(sections: SectionNode[], selector: string, text: string): SectionNode[] {
  const matchers: ((section: SectionNode, part: SelectorPart) => boolean)[] = [
    ({ heading }, part) => normalizeHeadingText(heading.text) === part.text,
    ({ heading }, part) =>
      normalizeHeadingText(text.slice(heading.start, heading.end).replace(/^#+/, "")) === part.text,
    ({ heading }, part) => [heading.id, heading.customId?.toLowerCase(), slug(heading.text)].includes(part.text),
  ];
  for (const selectorParts of [[selector], selector.split(" > ", 7)].map((parts) => parts.map(parseSelectorPart))) {
    const matchesPart = (section: SectionNode, part: SelectorPart, allowedMatchers: typeof matchers) =>
      (!part.level || part.level === section.heading.level) &&
      allowedMatchers.some((matcher) => matcher(section, part));
    const lastPart = selectorParts.pop()!;
    const hasMatchingAncestors = (section: SectionNode) => {
      let unmatchedCount = selectorParts.length;
      for (let ancestor = section.parent; ancestor && unmatchedCount; ancestor = ancestor.parent) {
        if (matchesPart(ancestor, selectorParts[unmatchedCount - 1], matchers)) unmatchedCount--;
      }
      return !unmatchedCount;
    };
    // The number of `#` characters disambiguates equal headings, and is ignored if no heading has that level.
    for (const part of lastPart.level ? [lastPart, { ...lastPart, level: 0 }] : [lastPart]) {
      for (const matcher of matchers) {
        const matches = sections.filter((section) =>
          matchesPart(section, part, [matcher]) && hasMatchingAncestors(section)
        );
        if (matches.length) return matches;
      }
    }
  }
  return [];
}

interface SelectorPart {
  text: string;
  /** The required heading level, or 0 for any level. */
  level: number;
}

function parseSelectorPart(source: string): SelectorPart {
  const [, hashes, space, rest] = /^(#*)(\s*)(.*)$/s.exec(source.trim())!;
  return { text: normalizeHeadingText(rest), level: space ? hashes.length : 0 };
}

function normalizeHeadingText(text: string): string {
  return text.normalize("NFC").toLowerCase().replace(/\s+/g, " ").trim();
}
