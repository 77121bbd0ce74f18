import {
  DEFAULT_DIFF_TIMEOUT_MS,
  getMergedLineText,
  mapVersions,
  mergeBody,
  mergeLinesByUnion,
  mergePage,
  type MergeVersions,
  type PartMergeResult,
  stripMarkdownLineEnding,
} from "../diff/mod.ts";
import { collectNodes, parseLineStructure, parseMarkdown } from "../markdown/mod.ts";

/** A heading and the lines up to the next heading of any level. The text before the first heading has no heading. */
interface IndexSection {
  heading: string[];
  body: string[];
  /** The key of the enclosing section. */
  parentKey: string;
  level: number;
  followsBlankLine: boolean;
}

/**
 * Merges two versions of an index page with no conflict. A line that either side removed stays removed, and the new
 * lines of both are retained under their headings, `theirs` first. A heading or an entry that both added appears once.
 * A front matter key that both changed has the value from `theirs`.
 */
export function mergeIndexPage(base: string, ours: string, theirs: string): string {
  if (ours === base || ours === theirs) return theirs;
  if (theirs === base) return ours;
  return mergePage({ base, current: theirs, mine: ours }, mergeIndexBody, DEFAULT_DIFF_TIMEOUT_MS).text;
}

function mergeIndexBody(lines: MergeVersions<string[]>, timeoutMs: number): PartMergeResult {
  const merge = mergeBody(lines, timeoutMs);
  const merged = merge.conflicts.length > 0 ? mergeSectionsByUnion(lines, timeoutMs) : merge.lines;
  return { lines: removeExcessEntries(merged, lines), conflicts: [] };
}

function isIndexEntry(line: string): boolean {
  return line.includes("[") && collectNodes(parseMarkdown(line.trim())).links.length > 0;
}

/** Removes entries that one side moved and the other deleted, and deduplicates entries that both added or moved. */
function removeExcessEntries(merged: string[], lines: MergeVersions<string[]>): string[] {
  const groups = mapVersions(lines, (list) => Map.groupBy(list, stripMarkdownLineEnding));
  const counts = new Map<string, number>();
  return merged.filter((line) => {
    const text = stripMarkdownLineEnding(line);
    if (!isIndexEntry(text)) return true;
    const { base, current, mine } = mapVersions(groups, (group) => group.get(text)?.length ?? 0);
    const maxCount = base > 0 && (current === 0 || mine === 0) ? 0 : Math.max(current, mine);
    counts.set(text, (counts.get(text) ?? 0) + 1);
    return counts.get(text)! <= maxCount;
  });
}

/** Merges section by section. A section that one side removed is retained for the lines that the other side added. */
function mergeSectionsByUnion(lines: MergeVersions<string[]>, timeoutMs: number): string[] {
  const sections = mapVersions(lines, splitSections);
  const keys = mapVersions(sections, (map) => [...map.keys()]);
  const allSections = new Map([...sections.base, ...sections.mine, ...sections.current]);
  // Sections that one side removed are added back to the order, after their predecessor in the other side.
  const mergedKeys = new Set(mergeLinesByUnion(keys, timeoutMs).map((line) => getMergedLineText(keys, line)));
  const successors = new Map<string, string[]>();
  for (const sideKeys of [keys.current, keys.mine]) {
    let predecessor = "";
    for (const key of sideKeys) {
      if (mergedKeys.has(key)) predecessor = key;
      else successors.getOrInsert(predecessor, []).push(key);
    }
  }
  const orderedKeys = new Set([...mergedKeys].flatMap((key) => [key, ...successors.get(key) ?? []]));
  const childKeys = Map.groupBy([...orderedKeys].filter(Boolean), (key) => allSections.get(key)!.parentKey);

  const mergeSection = (key: string): string[] => {
    const bodies = mapVersions(sections, (map) => map.get(key)?.body ?? []);
    // Sorts deeper headings first, since a heading after a shallower sibling would become its subsection.
    const children = (childKeys.get(key) ?? []).sort((a, b) => allSections.get(b)!.level - allSections.get(a)!.level);
    const parts = [mergeBodiesByUnion(bodies, timeoutMs / allSections.size)];
    for (const child of children) {
      const part = mergeSection(child);
      if (part.length === 0) continue;
      const previousLine = parts.at(-1)!.at(-1) ?? allSections.get(key)!.heading.at(-1);
      parts.push(allSections.get(child)!.followsBlankLine && previousLine?.trim() ? ["", ...part] : part);
    }
    const content = parts.flat();
    const isRetained = mergedKeys.has(key) || content.some((line) => line.trim());
    return isRetained ? allSections.get(key)!.heading.concat(content) : [];
  };
  return mergeSection("");
}

/** The sections by key: the heading path, with an ordinal that distinguishes equal headings. */
function splitSections(lines: string[]): Map<string, IndexSection> {
  const texts = lines.map(stripMarkdownLineEnding);
  const structure = parseLineStructure(texts);
  let section: IndexSection = { heading: [], body: [], parentKey: "", level: 0, followsBlankLine: false };
  const sections = new Map([["", section]]);
  const keysByLine = new Map<number, string>(), pathCounts = new Map<string, number>();
  for (const [index, block] of structure.blocks.entries()) {
    if (block?.level && block.start === index) {
      const parentKey = keysByLine.get(structure.sections[index]) ?? "";
      const path = `${parentKey}\n${block.level} ${texts[index].trim()}`;
      pathCounts.set(path, (pathCounts.get(path) ?? 0) + 1);
      keysByLine.set(index, `${path}\n${pathCounts.get(path)}`);
      section = {
        heading: [],
        body: [],
        parentKey,
        level: block.level,
        followsBlankLine: texts[index - 1]?.trim() === "",
      };
      sections.set(keysByLine.get(index)!, section);
    }
    section[block?.level ? "heading" : "body"].push(lines[index]);
  }
  return sections;
}

/** Merges the lines of one section. Where they conflict, both sides' lines are retained. */
function mergeBodiesByUnion(bodies: MergeVersions<string[]>, timeoutMs: number): string[] {
  // Leading and trailing blank lines are copied from one side only, so that they occur exactly once.
  const trimmed = mapVersions(
    bodies,
    (body) => body.slice(body.findIndex((line) => line.trim()), body.findLastIndex((line) => line.trim()) + 1),
  );
  const merge = mergeBody(trimmed, timeoutMs);
  const content = merge.conflicts.length === 0
    ? merge.lines
    : mergeLinesByUnion(mapVersions(trimmed, (body) => body.map(stripMarkdownLineEnding)), timeoutMs)
      .map((line) => getMergedLineText(trimmed, line));
  const layout = trimmed.current.length > 0 || bodies.mine.length === 0 ? bodies.current : bodies.mine;
  const start = layout.findIndex((line) => line.trim());
  if (start < 0) return content.concat(layout);
  const trailingLines = layout.slice(layout.findLastIndex((line) => line.trim()) + 1);
  return content.length > 0 ? layout.slice(0, start).concat(content, trailingLines) : trailingLines;
}
