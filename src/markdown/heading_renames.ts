import { type PageAnchor, resolveAnchor } from "./grammar/mod.ts";
import type { MarkdownLink } from "./links.ts";
import type { ParsedPage } from "./parse_page.ts";
import type { TextSpan } from "./spans.ts";

export interface PageVersion extends Pick<ParsedPage, "anchors" | "headings"> {
  text: string;
}

/** How an edit changed the anchors of a page. */
export interface AnchorChanges {
  oldAnchors: PageAnchor[];
  newAnchors: PageAnchor[];
  /** The new heading that each old one became, where that is unambiguous. */
  successors: Map<PageAnchor, PageAnchor>;
}

/** The share of words that two sections must have in common to be one section under two headings. */
const MIN_SECTION_SIMILARITY = 0.5;
/** Sections are compared pairwise. An edit that replaces more headings than this is a rewrite, not a rename. */
const MAX_CHANGED_HEADINGS = 50;

/** Pairs the headings of `before` with those of `after`: by their text, or else by the words of their sections. */
export function matchHeadings(before: PageVersion, after: PageVersion): AnchorChanges {
  const [oldHeadings, newHeadings] = [before, after].map(({ anchors }) =>
    anchors.filter(({ kind }) => kind === "heading")
  );
  const [oldGroups, newGroups] = [oldHeadings, newHeadings].map((headings) =>
    Map.groupBy(headings.keys(), (index) => headings[index].text)
  );
  const successors = new Map<PageAnchor, PageAnchor>();
  const addSuccessor = (oldIndex: number, newIndex: number) =>
    successors.set(oldHeadings[oldIndex], newHeadings[newIndex]);
  for (const [text, indexes] of oldGroups) {
    const newIndexes = newGroups.get(text);
    if (newIndexes?.length !== indexes.length) continue;
    indexes.forEach((index, position) => addSuccessor(index, newIndexes[position]));
    oldGroups.delete(text);
    newGroups.delete(text);
  }
  const changes = { oldAnchors: before.anchors, newAnchors: after.anchors, successors };
  const [oldIndexes, newIndexes] = [oldGroups, newGroups].map((groups) => [...groups.values()].flat());
  if (Math.max(oldIndexes.length, newIndexes.length) > MAX_CHANGED_HEADINGS) return changes;

  const newSections = newIndexes.map((newIndex) => ({ newIndex, words: listSectionWords(after, newIndex) }));
  const pairs = oldIndexes.flatMap((oldIndex) => {
    const oldWords = listSectionWords(before, oldIndex);
    return newSections.flatMap(({ newIndex, words }) => {
      const hasSameIndex = oldIndex === newIndex && oldHeadings.length === newHeadings.length;
      const wordCount = oldWords.union(words).size;
      const similarity = wordCount ? oldWords.intersection(words).size / wordCount : Number(hasSameIndex);
      // Between equally similar sections, the one at the same position is preferred.
      return similarity < MIN_SECTION_SIMILARITY
        ? []
        : { oldIndex, newIndex, score: similarity + (hasSameIndex ? 1e-9 : 0) };
    });
  });
  for (const pair of pairs) {
    const hasRival = pairs.some((other) =>
      other !== pair && other.score >= pair.score &&
      (other.oldIndex === pair.oldIndex || other.newIndex === pair.newIndex)
    );
    if (!hasRival) addSuccessor(pair.oldIndex, pair.newIndex);
  }
  return changes;
}

/** Returns the edit that keeps the anchor of `link` on its heading, or undefined if none is needed or possible. */
export function rewriteLinkAnchor(
  { oldAnchors, newAnchors, successors }: AnchorChanges,
  { kind, anchor = "", anchorSpan, quote, isPageReference }: MarkdownLink,
): TextSpan & { text: string } | undefined {
  const findSuccessor = (name: string) => successors.get(resolveAnchor(oldAnchors, name)!);
  const successor = findSuccessor(anchor);
  if (!anchorSpan || !successor || resolveAnchor(newAnchors, anchor) === successor) return undefined;
  const names = anchor.split("#");
  const headingPath = names.map((name, index) => {
    const path = names.slice(0, index + 1).join("#");
    const heading = findSuccessor(path);
    // Obsidian writes a space for each character that a wikilink cannot contain.
    const isRenamed = heading && heading.text !== resolveAnchor(oldAnchors, path)?.text;
    return isRenamed ? heading.text!.replace(/[\s#|^[\]`\\]+/g, " ").trim() : name;
  }).join("#");
  const { id, customId } = resolveAnchor(oldAnchors, anchor)!;
  const wasId = kind === "url" || isPageReference
    ? [id, customId].includes(anchor.toLowerCase())
    : anchor === id && anchor.includes("-");
  const text = [...wasId ? [] : [headingPath], successor.customId, successor.id].find((candidate) =>
    // In front matter, punctuation could end or change the value.
    candidate && (quote === undefined || !/["'\\:,{}]/.test(candidate)) &&
    resolveAnchor(newAnchors, candidate) === successor
  );
  if (!text) return undefined;
  const encodeCharacter = (character: string) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
  return { ...anchorSpan, text: kind === "url" ? text.replace(/[ %<>&"'()]/g, encodeCharacter) : text };
}

/** Lists the words of the section of the heading `index`, with its subsections. */
function listSectionWords({ text, headings }: PageVersion, index: number): Set<string> {
  const { end, level } = headings[index];
  const nextHeading = headings.values().drop(index + 1).find((heading) => heading.level <= level);
  return new Set(text.slice(end, nextHeading?.start).match(/[\p{L}\p{N}]+/gu));
}
