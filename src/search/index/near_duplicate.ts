import {
  buildPageCondition,
  findPageById,
  type PageAnalysis,
  type ScopedDatabase,
  sql,
  toSqlList,
} from "../../store/mod.ts";
import type { SearchEntry } from "../analysis/mod.ts";
import { openTextIndex } from "./open_index.ts";

/** The minimum Jaccard index of near duplicates. Pages from one template score about 0.5, edited copies far higher. */
const MIN_DUPLICATE_SIMILARITY = 0.75;
const MAX_PAGES_PER_BAND = 50;
const MAX_CANDIDATES = 24;

/** Returns the result of `searchIndexer` in `analysis`. */
export function getSearchEntry(analysis: PageAnalysis): SearchEntry {
  return analysis.results.search as SearchEntry;
}

/**
 * Returns the path of the page whose body is most similar to `entry`, if it is a near duplicate. Call it in a snapshot.
 */
export function findNearDuplicate(scoped: ScopedDatabase, entry: SearchEntry, excludedId?: number): string | undefined {
  const { bins, bands } = entry.fingerprint;
  const index = openTextIndex(scoped.db)(buildPageCondition(scoped, {}));
  const bandCounts = index.countSharedBands(bands, MAX_PAGES_PER_BAND);
  const candidateIds = [...bandCounts.keys()].filter((id) => id !== excludedId)
    .sort((a, b) => bandCounts.get(b)! - bandCounts.get(a)!)
    .slice(0, MAX_CANDIDATES);
  if (!candidateIds.length) return undefined;
  const [best] = scoped.db.all<{ id: number; fingerprint: Uint8Array }>(sql`
    SELECT page_id AS id, fingerprint FROM search_entries WHERE page_id IN ${toSqlList(candidateIds)}`)
    .map(({ id, fingerprint }) => ({ id, similarity: estimateJaccardIndex(bins, fingerprint) }))
    .filter(({ similarity }) => similarity >= MIN_DUPLICATE_SIMILARITY)
    .sort((a, b) => b.similarity - a.similarity);
  return best && findPageById(scoped, best.id)?.path;
}

/** Estimates the fraction of word bigrams that two bodies share, from their MinHash bins. */
function estimateJaccardIndex(leftBins: Uint8Array, rightBins: Uint8Array): number {
  let usedCount = 0;
  let equalCount = 0;
  for (let bin = 0; bin < leftBins.length; bin++) {
    if (leftBins[bin] || rightBins[bin]) usedCount++;
    if (leftBins[bin] && leftBins[bin] === rightBins[bin]) equalCount++;
  }
  return equalCount / usedCount;
}
