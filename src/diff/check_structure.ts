import { type BlockKind, groupSiblingHeadings, type LineContext, type MarkdownBlock } from "../markdown/mod.ts";
import { hasSameNegationCount, isEquivalentLabel } from "./compare_labels.ts";
import { getMergedLineText, MERGE_SIDES, type MergedLine, type MergeSide } from "./merge_lines.ts";
import { type ParsedLines, parseLines, type TracedLines } from "./trace_origins.ts";

export interface TracedVersions extends Record<MergeSide, TracedLines> {
  base: ParsedLines;
}

/** A line of the merge result that is in a different section or block than in its writer's version. */
export interface StructureViolation {
  index: number;
  scope: "section" | "block";
}

/** Block kinds whose first line has distinct syntax and determines how the remaining lines are interpreted. */
const BLOCK_KINDS_WITH_HEADER = new Set<BlockKind>(["item", "table", "fenced_code", "heading"]);

/**
 * Parses the result of a merge and returns its violations in line order. A written line must have the context that it
 * has in its writer's version. A line that both writers kept must have the context that it has in either writer's
 * version.
 */
export function findStructureViolations(versions: TracedVersions, mergedLines: MergedLine[]): StructureViolation[] {
  const texts = { base: versions.base.lines, current: versions.current.lines, mine: versions.mine.lines };
  const lines = mergedLines.map((line) => getMergedLineText(texts, line));
  const origins = Int32Array.from(
    mergedLines,
    ({ base, current, mine }) =>
      base >= 0 ? base : versions.current.origins[current] ?? versions.mine.origins[mine] ?? -1,
  );
  const merged = { ...parseLines(lines), origins };
  const firstIndex = lines.findIndex((line) => line.trim());
  const titleIndex = merged.blocks[firstIndex]?.level === 1 ? firstIndex : -1;
  const comparers = MERGE_SIDES.map((side) =>
    new ContextComparer(side, versions[side], merged, mergedLines, versions.base.lines, titleIndex)
  );

  const duplicates = findDuplicateHeadings(merged, mergedLines).union(findDuplicateDefinitions(merged, mergedLines));
  const violations: StructureViolation[] = [];
  // A title added above all of the base's content does not change the meaning of that content.
  const hasNewTitle = titleIndex >= 0 && origins[titleIndex] < 0;
  let lastBaseLine = -1;
  for (const [index, line] of mergedLines.entries()) {
    if (!lines[index].trim()) continue;
    const writers = comparers.filter(({ side }) => line[side] >= 0);
    const ignoredHeading = hasNewTitle && (lastBaseLine >= 0 || origins[index] >= 0) ? titleIndex : -1;
    const joinsParagraphs = origins[index] >= 0 && merged.blocks[index]?.kind === "paragraph" &&
      merged.blocks[index] === merged.blocks[lastBaseLine] &&
      comparers.every((comparer) => comparer.areInDifferentBlocks(origins[lastBaseLine], origins[index]));
    if (duplicates.has(index) || !writers.some((comparer) => comparer.hasSameContexts(index, ignoredHeading))) {
      violations.push({ index, scope: "section" });
    } else if (joinsParagraphs || !writers.some((comparer) => comparer.hasSameBlocks(index))) {
      violations.push({ index, scope: "block" });
    }
    if (origins[index] >= 0) lastBaseLine = index;
  }
  return violations;
}

/** Finds the headings that duplicate a sibling added by the other writer, which makes both selectors ambiguous. */
function findDuplicateHeadings(merged: ParsedLines, mergedLines: MergedLine[]): Set<number> {
  const pairs = groupSiblingHeadings(merged.lines, merged).filter((group) =>
    group.length === 2 && MERGE_SIDES.every((side) => group.some((index) => mergedLines[index][side] < 0))
  );
  return new Set(pairs.map(([, second]) => second));
}

/** Finds the footnote and link definitions whose label the other writer defined with a different target. */
function findDuplicateDefinitions({ lines, blocks }: ParsedLines, mergedLines: MergedLine[]): Set<number> {
  const getLabel = (index: number) =>
    [blocks[index], blocks[index]?.parent].find((block) => block?.start === index && block.label)?.label;
  const definitions = lines.keys().filter((index) => mergedLines[index].base < 0 && getLabel(index));
  const isCurrent = (index: number) => mergedLines[index].current >= 0;
  return new Set(
    Map.groupBy(definitions, getLabel).values().flatMap(([first, ...others]) =>
      others.filter((index) => isCurrent(index) !== isCurrent(first) && lines[index] !== lines[first])
    ),
  );
}

/** Compares the context of a line in a merge's result with its context in one writer's version. */
class ContextComparer {
  /** Maps each base line index to the index of its unchanged or modified copy in `version`. */
  readonly #indexByOrigin = new Map<number, number>();
  /** Maps each block of `version` to the merged blocks that contain any of its base lines. */
  readonly #successors = new Map<MarkdownBlock, Set<MarkdownBlock>>();
  /** The blocks of the result that contain base lines. */
  readonly #inheritedBlocks = new Set<MarkdownBlock>();
  /** Maps each block that the writer created to the merged block that contains its first line. */
  readonly #createdBlocks = new Map<MarkdownBlock, MarkdownBlock>();

  constructor(
    readonly side: MergeSide,
    readonly version: TracedLines,
    readonly merged: TracedLines,
    readonly mergedLines: MergedLine[],
    baseLines: string[],
    readonly titleIndex: number,
  ) {
    version.origins.forEach((origin, index) => {
      if (origin < 0 || !version.lines[index].trim()) return;
      this.#indexByOrigin.set(origin, index);
      const isModified = version.lines[index] !== baseLines[origin];
      for (let block = version.blocks[index]; block; block = block.parent) {
        // A nested line that the writer modified may have been paired with a line of another item.
        if (isModified && block.kind === "item" && block.start !== index) continue;
        if (!this.#successors.has(block)) this.#successors.set(block, new Set());
      }
    });
    merged.origins.forEach((origin, index) => {
      const ownIndex = this.#indexByOrigin.get(origin);
      if (ownIndex === undefined) return;
      const isOwnEdit = mergedLines[index].base < 0 && mergedLines[index][side] >= 0;
      let ownBlock = version.blocks[ownIndex];
      for (let block = merged.blocks[index]; block; block = block.parent, ownBlock = ownBlock?.parent) {
        this.#inheritedBlocks.add(block);
        // A modified nested line may be paired with a line of another item, so it does not identify its parent item.
        if (isOwnEdit && block.kind === "item" && block.start !== index) continue;
        if (ownBlock) this.#successors.get(ownBlock)?.add(block);
      }
    });
  }

  /** Whether the merged line at `index` has the same contexts as in `version`, ignoring `ignoredHeading`. */
  hasSameContexts(index: number, ignoredHeading: number): boolean {
    const { version, merged } = this;
    const isAdded = merged.origins[index] < 0;
    let ownContext = version.contexts[this.mergedLines[index][this.side]], context = merged.contexts[index];
    let child: LineContext | undefined;
    for (; ownContext && context; child = context, ownContext = ownContext.parent, context = context.parent) {
      if (child && this.#isGroupHeading(context, child, ownContext)) context = context.parent!;
      const ownOrigin = version.origins[ownContext.start], origin = merged.origins[context.start];
      const isSameContext = ownOrigin >= 0 && origin >= 0 ? ownOrigin === origin : ownContext.text === context.text;
      if (!isSameContext || ownContext.kind !== context.kind) return false;
      // The weaker check applies to an edited line, which was already under the old heading, and to the page title
      // above a subsection, whose own heading determines its meaning.
      const isTitleOfSubsection = context.start === this.titleIndex && child?.kind === "heading";
      const isValidRename = isAdded && !isTitleOfSubsection ? isEquivalentLabel : hasSameNegationCount;
      if (!isValidRename(ownContext.text, context.text)) return false;
    }
    return !ownContext && (!context || context.start === ignoredHeading);
  }

  /** Whether the other writer inserted `context` at a skipped level between the headings `child` and `ownParent`. */
  #isGroupHeading(context: LineContext, child: LineContext, ownParent: LineContext): boolean {
    const { origins } = this.merged;
    return [context, child, context.parent].every((heading) => heading?.kind === "heading") &&
      origins[context.start] < 0 && this.mergedLines[context.start][this.side] < 0 && origins[child.start] >= 0 &&
      context.level! > ownParent.level! && hasSameNegationCount("", context.text);
  }

  /** Whether the merged line at `index` is in the same block as in `version`, at every nesting level. */
  hasSameBlocks(index: number): boolean {
    const ownIndex = this.mergedLines[index][this.side];
    let ownBlock = this.version.blocks[ownIndex], block = this.merged.blocks[index];
    for (; ownBlock && block; ownBlock = ownBlock.parent, block = block.parent) {
      if (ownBlock.kind !== block.kind || !haveSameColumns(ownBlock, block)) return false;
      if (BLOCK_KINDS_WITH_HEADER.has(block.kind) && (ownBlock.start === ownIndex) !== (block.start === index)) {
        return false;
      }
      if (!this.#isSuccessor(ownBlock, block)) return false;
    }
    return ownBlock === block;
  }

  areInDifferentBlocks(firstOrigin: number, secondOrigin: number): boolean {
    const [first, second] = [firstOrigin, secondOrigin].map((origin) => this.#indexByOrigin.get(origin) ?? -1);
    return this.version.blocks[first] !== this.version.blocks[second];
  }

  #isSuccessor(ownBlock: MarkdownBlock, block: MarkdownBlock): boolean {
    const successors = this.#successors.get(ownBlock);
    if (successors?.size) return successors.has(block);
    // The other writer removed all base lines of the block. Its remaining lines must not become part of another block.
    if (successors) return !BLOCK_KINDS_WITH_HEADER.has(block.kind) && !this.#inheritedBlocks.has(block);

    if (this.#createdBlocks.getOrInsert(ownBlock, block) !== block) return false;
    if (block.kind !== "paragraph" && block.kind !== "quote") return true;
    if (this.#inheritedBlocks.has(block)) return false;
    // Consecutive lines from two writers may form one paragraph, unless a blank line preceded `ownBlock`.
    const followsBlankLine = this.version.lines[ownBlock.start - 1]?.trim() === "";
    return !followsBlankLine || this.merged.lines[block.start] === this.version.lines[ownBlock.start];
  }
}

/** Whether two tables have the same columns. A rename is allowed; an addition, removal or reordering is not. */
function haveSameColumns({ columns: ownColumns }: MarkdownBlock, { columns }: MarkdownBlock): boolean {
  if (!ownColumns || !columns) return true;
  return ownColumns.length === columns.length &&
    ownColumns.every((name, index) => name === columns[index] || !name || !columns.includes(name));
}
