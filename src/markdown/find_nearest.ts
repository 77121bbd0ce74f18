import { distance } from "fastest-levenshtein";

/** Bounds the cost of one comparison. A prefix of this length is sufficient to distinguish texts. */
const MAX_COMPARED_CHARS = 120;

/** Returns the `count` items whose text is closest to `query` by edit distance, closest first. */
export function findNearestByEditDistance<Item>(
  query: string,
  items: Item[],
  getText: (item: Item) => string,
  count: number,
): Item[] {
  const normalizeText = (text: string) => text.trim().slice(0, MAX_COMPARED_CHARS).toLowerCase();
  const normalizedQuery = normalizeText(query);
  const computeDistanceRatio = (text: string) =>
    text.includes(normalizedQuery)
      ? 0
      : distance(normalizedQuery, text) / Math.max(normalizedQuery.length, text.length);
  return items.map((item) => ({ item, score: computeDistanceRatio(normalizeText(getText(item))) }))
    .sort((a, b) => a.score - b.score).slice(0, count).map(({ item }) => item);
}
