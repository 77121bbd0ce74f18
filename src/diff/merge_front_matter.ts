import { isDeepStrictEqual } from "node:util";
import {
  type FrontMatterSyntax,
  isYamlMap,
  parseFrontMatterValue,
  readFrontMatter,
  splitFrontMatterEntries,
} from "../markdown/mod.ts";
import type { LineIndexRange } from "./combine_edits.ts";
import {
  applyLineMerge,
  type ConflictRanges,
  getMergedLineText,
  locateConflict,
  mapVersions,
  mergeLines,
  mergeLinesByUnion,
  mergeScalarValue,
  type MergeVersions,
  type PartMergeResult,
  stripMarkdownLineEnding,
} from "./merge_lines.ts";

/** A top-level key with the lines of its value, or one line that belongs to no key, such as a comment. */
interface MergeEntry extends LineIndexRange {
  /** `KEY_PREFIX` followed by the key, or the text of the line if it has no key. */
  id: string;
  lines: string[];
  isTable: boolean;
}

/** Prevents key IDs from colliding with comment IDs, which never contain a line break. */
const KEY_PREFIX = "\n";
const FLOW_LIST = /^([^[]*(?::[ \t]|=)[ \t]*\[)([^[\]]*)(\].*)$/s;
const FLOW_ITEM = /"(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|[^,\s][^,]*/g;
/** Keys whose lists are sets. If both writers add such a key, the result is the union of the lists. */
const SET_VALUED_KEY = /^(?:tags|aliases|code)[ \t]*[:=]/;

/**
 * Merges front matter by key. `blocks` are its lines with their line endings, including both delimiters, or empty for
 * a version without front matter. The lines of a key that only one writer changed are copied unchanged.
 */
export function mergeFrontMatter(blocks: MergeVersions<string[]>, budgetMs: number): PartMergeResult {
  const trivialMerge = tryTrivialMerge(blocks);
  if (trivialMerge) return { lines: trivialMerge, conflicts: [] };

  const wholeConflict = {
    lines: blocks.current,
    conflicts: [mapVersions(blocks, ({ length }) => ({ start: 0, end: length }))],
  };
  const syntaxes = new Set(Object.values(blocks).filter(({ length }) => length > 0).map(getSyntax));
  if (syntaxes.size > 1) return wholeConflict;
  const [syntax] = syntaxes;
  const entries = mapVersions(blocks, (block) => splitEntries(block, syntax));
  const entriesById = mapVersions(entries, (list) => Map.groupBy(list, ({ id }) => id));
  const conflicts: ConflictRanges[] = [];
  const linesById = new Map<string, string[]>();
  for (const { id } of [...entries.current, ...entries.mine]) {
    if (!id.startsWith(KEY_PREFIX) || linesById.has(id)) continue;
    const matches = mapVersions(entriesById, (map) => map.get(id) ?? []);
    const lines = mapVersions(matches, (list) => list.flatMap((entry) => entry.lines));
    const merged = mergeEntry(lines, syntax, budgetMs / entries.current.length);
    linesById.set(id, merged ?? lines.current);
    if (merged) continue;
    conflicts.push(mapVersions(matches, ([entry], name) => {
      const start = Math.max(0, blocks[name].length - 1);
      return entry ?? { start, end: start };
    }));
  }

  const remaining = mapVersions(
    entries,
    (list) => list.filter(({ id }) => !id.startsWith(KEY_PREFIX) || linesById.get(id)?.length),
  );
  const ordered = mergeEntryOrder(remaining, budgetMs);
  const content = (ordered && moveKeysBeforeTables(ordered))?.flatMap(({ id, lines }) => linesById.get(id) ?? lines) ??
    [];
  const pickDelimiter = (index: number): string =>
    mergeScalarValue(mapVersions(blocks, (lines) => lines.at(index))) ??
      (blocks.current.at(index) ?? blocks.mine.at(index))!;
  const isRemoved = content.length === 0 && (blocks.current.length === 0 || blocks.mine.length === 0);
  const lines = isRemoved ? [] : [pickDelimiter(0), ...content, pickDelimiter(-1)];

  if (ordered && isValidMerge(blocks, lines, conflicts.length > 0)) {
    return { lines, conflicts: conflicts.sort((a, b) => a.current.start - b.current.start) };
  }
  return wholeConflict;
}

/** Returns the merged lines if at most one writer changed `lines` or both made the same change, otherwise undefined. */
function tryTrivialMerge(lines: MergeVersions<string[]>): string[] | undefined {
  const { base, current, mine } = mapVersions(lines, joinLines);
  if (current === base && mine === base) {
    return isDeepStrictEqual(lines.current, lines.base) ? lines.mine : lines.current;
  }
  if (current === base) return lines.mine;
  return mine === base || mine === current ? lines.current : undefined;
}

function joinLines(lines: string[]): string {
  return lines.map((line) => `${stripMarkdownLineEnding(line)}\n`).join("");
}

function getSyntax(block: string[]): FrontMatterSyntax {
  return block[0].startsWith("+++") ? "toml" : "yaml";
}

function splitEntries(block: string[], syntax: FrontMatterSyntax): MergeEntry[] {
  const lines = block.slice(1, -1);
  return splitFrontMatterEntries(lines, syntax).map(({ key, isTable, start, end }) => ({
    id: key === undefined ? stripMarkdownLineEnding(lines[start]) : KEY_PREFIX + key,
    isTable,
    start: start + 1,
    end: end + 1,
    lines: lines.slice(start, end),
  }));
}

/** A key that follows a TOML table header would belong to that table. */
function moveKeysBeforeTables(entries: MergeEntry[]): MergeEntry[] {
  const tableIndex = entries.findIndex(({ isTable }) => isTable);
  if (tableIndex < 0) return entries;
  const { keys = [], others = [] } = Object.groupBy(
    entries.slice(tableIndex),
    ({ id, isTable }) => id.startsWith(KEY_PREFIX) && !isTable ? "keys" : "others",
  );
  return [...entries.slice(0, tableIndex), ...keys, ...others];
}

/** Merges the `lines` of one key (empty in a version without the key). Returns undefined on a conflict. */
function mergeEntry(lines: MergeVersions<string[]>, syntax: FrontMatterSyntax, budgetMs: number): string[] | undefined {
  const trivialMerge = tryTrivialMerge(lines);
  if (trivialMerge) return trivialMerge;
  if (lines.current.length === 0 || lines.mine.length === 0) return undefined;
  const parseEntry = (entry: string[]) => parseFrontMatterValue(joinLines(entry), syntax).value;
  const values = mapVersions(lines, parseEntry);
  if (lines.base.length === 0 && values.current && isDeepStrictEqual(values.current, values.mine)) return lines.current;
  const flowList = mergeFlowList(lines, budgetMs);
  if (flowList && values.current && isMergedValue(values, parseEntry(flowList))) return flowList;
  if (lines.base.length === 0) {
    // Both writers added the key. Its first line is used as the base, so that two block lists merge.
    lines = { ...lines, base: lines.current.slice(0, 1) };
  }
  // Try both writer orders: one writer may have extended the last list item while the other appended a new item.
  for (const ordered of [lines, { base: lines.base, current: lines.mine, mine: lines.current }]) {
    const merge = mergeLines(mapVersions(ordered, (list) => list.map(stripMarkdownLineEnding)), budgetMs);
    if (merge.conflicts.length > 0) return undefined;
    const merged = applyLineMerge(merge).map((line) => getMergedLineText(ordered, line));
    if (!values.current || !values.mine || isMergedValue(values, parseEntry(merged))) return merged;
  }
}

/** Merges a one-line `key: [a, b]` by item. Returns undefined for any other value, and for a conflict. */
function mergeFlowList(lines: MergeVersions<string[]>, budgetMs: number): string[] | undefined {
  const { base, current, mine } = mapVersions(lines, (list) => list.length === 1 ? FLOW_LIST.exec(list[0]) : null);
  if (!current || !mine || !(base || (lines.base.length === 0 && SET_VALUED_KEY.test(current[1])))) return undefined;
  const items = mapVersions(
    { base, current, mine },
    (match) => (match?.[2].match(FLOW_ITEM) ?? []).map((item) => item.trim()),
  );
  const merge = mergeLines(items, budgetMs);
  if (base && merge.conflicts.length > 0) return undefined;
  const merged = (base ? applyLineMerge(merge) : mergeLinesByUnion(items, budgetMs)).map((line) =>
    getMergedLineText(items, line)
  );
  const suffix = mergeScalarValue({ base: base?.[3], current: current[3], mine: mine[3] });
  return [`${current[1]}${(base ? merged : [...new Set(merged)]).join(", ")}${suffix}`];
}

/** Merges the entry order and deduplicates keys. Returns undefined if both writers changed the same non-key line. */
function mergeEntryOrder(entries: MergeVersions<MergeEntry[]>, budgetMs: number): MergeEntry[] | undefined {
  const ids = mapVersions(entries, (list) => list.map(({ id }) => id));
  const merge = mergeLines(ids, budgetMs);
  const changesComment = (range: LineIndexRange): boolean => {
    const ranges = locateConflict(merge, range);
    const { base, current, mine } = mapVersions(ranges, ({ start, end }, name) => ids[name].slice(start, end));
    return base.some((id) => !id.startsWith(KEY_PREFIX) && !current.includes(id) && !mine.includes(id));
  };
  if (merge.conflicts.some(changesComment)) return undefined;
  const seenKeys = new Set<string>();
  return (merge.conflicts.length > 0 ? mergeLinesByUnion(ids, budgetMs) : applyLineMerge(merge))
    .map(({ current, mine }) => entries.current[current] ?? entries.mine[mine])
    .filter(({ id }) => !id.startsWith(KEY_PREFIX) || (!seenKeys.has(id) && seenKeys.add(id)));
}

/** Whether the merged `lines` are valid and have both writers' values. True if either writer's lines are invalid. */
function isValidMerge(blocks: MergeVersions<string[]>, lines: string[], hasConflicts: boolean): boolean {
  const parsed = mapVersions(blocks, (block) => readFrontMatter(joinLines(block)));
  if (parsed.current.problems.length > 0 || parsed.mine.problems.length > 0) return true;
  const { data, problems } = readFrontMatter(joinLines(lines));
  if (problems.length > 0) return false;
  return hasConflicts || parsed.base.problems.length > 0 ||
    isMergedValue(mapVersions(parsed, ({ data }) => data), data);
}

/** Whether the YAML value `merged` has the changes of both writers, and no value that neither of them wrote. */
function isMergedValue(values: MergeVersions<unknown>, merged: unknown): boolean {
  const { base, current, mine } = values;
  if (isDeepStrictEqual(current, base)) return isDeepStrictEqual(merged, mine);
  if (isDeepStrictEqual(mine, base) || isDeepStrictEqual(mine, current)) return isDeepStrictEqual(merged, current);
  const isMergedMember = (key: string | number): boolean =>
    isMergedValue(mapVersions(values, (value) => getMember(value, key)), getMember(merged, key));
  if (isYamlMap(current) && isYamlMap(mine) && isYamlMap(merged)) {
    return Object.keys({ ...current, ...mine, ...merged }).every(isMergedMember);
  }
  if (Array.isArray(current) && Array.isArray(mine) && Array.isArray(merged)) {
    const [baseItems, currentItems, myItems, mergedItems] = [Array.isArray(base) ? base : [], current, mine, merged]
      .map((items) => new Set(items.map((item) => JSON.stringify(item))));
    const expectedItems = currentItems.union(myItems).difference(baseItems).union(currentItems.intersection(myItems));
    if (expectedItems.symmetricDifference(mergedItems).size === 0) return true;
    return [current, mine].every(({ length }) => length === merged.length) && merged.keys().every(isMergedMember);
  }
  // A multi-line string merges by lines, like the body.
  return [base, current, mine, merged].every((value) => typeof value === "string" && value.trimEnd().includes("\n"));
}

function getMember(value: unknown, key: string | number): unknown {
  return value && typeof value === "object" && Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined;
}
