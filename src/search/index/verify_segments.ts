import { type Database, Sql } from "../../store/mod.ts";
import { PAGE_ID_MASK } from "../analysis/posting.ts";
import { buildSegment, getPostingList, type IndexSegment } from "../analysis/segment.ts";
import { readSegmentInput } from "./stored_entries.ts";
import { listSegments, StoredSegment } from "./stored_segment.ts";

/** Returns the ids of the pages whose postings or bands in the segments differ from their entries. */
export function findMisindexedPages(db: Database): Set<number> {
  const readPageIds = (table: "search_pending" | "search_entries") =>
    new Set(db.all<{ id: number }>(new Sql(`SELECT page_id AS id FROM ${table}`)).map(({ id }) => id));
  const pendingIds = readPageIds("search_pending");
  const idsWithoutSegment = readPageIds("search_entries").difference(pendingIds);
  const misindexedIds = new Set<number>();
  for (const { id, pages } of listSegments(db)) {
    const liveIds = new Set(pages).difference(pendingIds);
    // `delete` returns false for a page that has no entry or is also in an earlier segment.
    for (const pageId of liveIds) if (!idsWithoutSegment.delete(pageId)) misindexedIds.add(pageId);
    const expected = buildSegment(...readSegmentInput(db, [...liveIds]));
    compareSegments(new StoredSegment(db, id), expected, liveIds, misindexedIds);
  }
  return misindexedIds.union(idsWithoutSegment);
}

/** Adds to `misindexedIds` each of the `liveIds` for which `stored` differs from `expected`. */
function compareSegments(
  stored: StoredSegment,
  expected: IndexSegment,
  liveIds: Set<number>,
  misindexedIds: Set<number>,
): void {
  const compareLists = (storedList: Iterable<number>, expectedList: ArrayLike<number> & Iterable<number>) => {
    const liveList = [...storedList].filter((value) => liveIds.has(getPageId(value)));
    const isEqual = liveList.length === expectedList.length &&
      liveList.every((value, index) => value === expectedList[index]);
    if (isEqual) return;
    const difference = new Set(liveList).symmetricDifference(new Set(expectedList));
    // An empty difference means that the list has the expected values in a different order.
    for (const value of difference.size ? difference : liveList) misindexedIds.add(getPageId(value));
  };
  const expectedTerms = new Set<string>();
  for (const { terms, lists } of expected.blocks) {
    terms.split(" ").forEach((term, index) => {
      expectedTerms.add(term);
      compareLists(stored.readPostings(term), getPostingList(lists, index));
    });
  }
  stored.forEachTerm("", (term, list) => {
    if (!expectedTerms.has(term)) compareLists(list, []);
    return true;
  });
  compareLists(stored.bands, expected.bands);
  if (!misindexedIds.size && !stored.hasValidTrigramBitSets()) liveIds.forEach((id) => misindexedIds.add(id));
}

function getPageId(postingOrBand: number): number {
  return postingOrBand & PAGE_ID_MASK;
}
