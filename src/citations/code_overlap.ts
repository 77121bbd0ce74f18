import type { Citation, CitedLineRange } from "./citation.ts";

/** Maps each qualified symbol name of a file to the line ranges of its definitions. */
export type SymbolRanges = ReadonlyMap<string, CitedLineRange[]>;

/**
 * Scores how closely `cited` matches `target`, which are symbols or line ranges of one file. The same code scores 1, and
 * unrelated code 0. If `symbols` lacks one of them, as when there is no checkout, they are compared as written.
 */
export function scoreOverlap(target: Citation, cited: Citation, symbols: SymbolRanges): number {
  const [targetRanges, citedRanges] = [target, cited].map((citation) => listLineRanges(citation, symbols));
  if (!targetRanges.length || !citedRanges.length) {
    return target.symbol && cited.symbol ? scoreNameOverlap(target.symbol, cited.symbol) : 0;
  }
  const score = computeJaccardIndex(targetRanges, citedRanges);
  if (score || !target.lines || !cited.lines) return score;
  // Other lines of the same function rank below every citation that includes a requested line.
  return computeJaccardIndex(findEnclosingRanges(target.lines, symbols), citedRanges) * Number.EPSILON;
}

function listLineRanges({ symbol, lines }: Citation, symbols: SymbolRanges): CitedLineRange[] {
  if (!symbol) return lines ? [lines] : [];
  return symbols.get(symbol) ?? [...symbols].flatMap(([name, ranges]) => name.endsWith(`.${symbol}`) ? ranges : []);
}

function scoreNameOverlap(targetName: string, citedName: string): number {
  if (`.${citedName}`.endsWith(`.${targetName}`)) return 1;
  return targetName.startsWith(`${citedName}.`) || citedName.startsWith(`${targetName}.`) ? 0.5 : 0;
}

/** Returns the range of the innermost definition that contains `lines`, or no range. */
function findEnclosingRanges([first, last]: CitedLineRange, symbols: SymbolRanges): CitedLineRange[] {
  return [...symbols.values()].flat().filter((range) => range[0] <= first && last <= range[1])
    .sort((a, b) => countLines([a]) - countLines([b])).slice(0, 1);
}

function computeJaccardIndex(a: CitedLineRange[], b: CitedLineRange[]): number {
  const sharedCount = countLines(
    a.flatMap((x) => b.map((y): CitedLineRange => [Math.max(x[0], y[0]), Math.min(x[1], y[1])])),
  );
  return sharedCount && sharedCount / Math.max(sharedCount, countLines(a) + countLines(b) - sharedCount);
}

function countLines(ranges: CitedLineRange[]): number {
  return ranges.reduce((sum, [first, last]) => sum + Math.max(0, last - first + 1), 0);
}
