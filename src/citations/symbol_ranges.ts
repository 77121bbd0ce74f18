import type { CitedLineRange } from "./citation.ts";
import { listSymbolLineRanges } from "./code_outline.ts";
import type { SymbolRanges } from "./code_overlap.ts";
import { DiskCache } from "./disk_cache.ts";
import type { SourceFile } from "./source_file.ts";

/**
 * Returns the symbols that `source` defines. Loads a parser only if this version of the file is not cached.
 * @param cacheDirectory Shares the result with later processes.
 * @throws {WikiError} `too_large` if the file exceeds the parser's size or time limit.
 */
export async function getSymbolRanges(source: SourceFile, cacheDirectory: string | undefined): Promise<SymbolRanges> {
  const cache = new DiskCache<[string, CitedLineRange[]][]>("symbols", () => cacheDirectory);
  const key = `${source.blobIds[0]} ${source.path}`;
  let entries = cache.readEntry(key);
  if (!entries) {
    const outline = await (await import("./outline_cache.ts")).getCodeOutline(source);
    entries = Array.from(outline.symbols.keys(), (symbol) => [symbol, listSymbolLineRanges(outline, symbol)]);
    cache.writeEntry(key, entries);
  }
  return new Map(entries);
}
