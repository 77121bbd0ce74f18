import { encodePosting, findLowerBound, findTermOffset, mergeSortedLists, PAGE_ID_MASK } from "../analysis/posting.ts";
import { forEachPageWithBand } from "../analysis/segment.ts";
import { getRequiredPart, UNINDEXED_TEXT_TERM } from "../analysis/substring.ts";
import type { PagePostings } from "./stored_entries.ts";
import type { StoredSegment } from "./stored_segment.ts";

interface TermPostings {
  /** One list per segment, including pages that are not live. */
  segmentLists: Int32Array[];
  pendingList: number[];
}

/** The inverted index of a subset of the pages in one snapshot. No result depends on which segment a page is in. */
export class TextIndex {
  /** An exclusive upper bound on the page ids. */
  readonly pageIdBound: number;
  readonly #postingsByTerm = new Map<string, TermPostings>();

  /**
   * `segmentByPageId` has the 1-based number of the segment in which each page is live, or 0.
   * `pendingPages` is in ascending id order.
   */
  constructor(
    private readonly segments: readonly StoredSegment[],
    private readonly segmentByPageId: Uint16Array,
    private readonly pendingPages: readonly PagePostings[],
    readonly pageCount: number,
  ) {
    this.pageIdBound = Math.max(segmentByPageId.length, (pendingPages.at(-1)?.id ?? 0) + 1);
  }

  /** Returns the `limit` postings of `term` with the highest weight. They are sorted unless `limit` is Infinity. */
  listPostings(term: string, limit: number): readonly number[] {
    const { segmentLists, pendingList } = this.#getTermPostings(term);
    if (limit === Infinity) {
      return segmentLists.reduce(
        (output, list, index) => collectLivePostings(list, this.segmentByPageId, index + 1, limit, output),
        [...pendingList],
      );
    }
    let best: readonly number[] = pendingList.slice(0, limit);
    for (let index = 0; index < segmentLists.length; index++) {
      const list = segmentLists[index];
      // Once `best` has `limit` postings, only those that sort before its last one can be inserted.
      const candidates = best.length < limit ? list : list.subarray(0, findLowerBound(list, best.at(-1)!));
      best = mergeSortedLists(best, collectLivePostings(candidates, this.segmentByPageId, index + 1, limit), limit);
    }
    return best;
  }

  countPagesWithTerm(term: string): number {
    const { segmentLists, pendingList } = this.#getTermPostings(term);
    return segmentLists.reduce(
      (sum, list, index) => sum + countLivePostings(list, this.segmentByPageId, index + 1),
      pendingList.length,
    );
  }

  /**
   * Returns the first `limit` postings of the terms that start with `prefix`, excluding `prefix` itself. They are
   * sorted by term unless `limit` is Infinity.
   */
  listPrefixPostings(prefix: string, limit: number): number[] {
    if (limit === Infinity) return this.#listAllPrefixPostings(prefix);
    const listsByTerm = new Map<string, readonly number[]>();
    const addPostings = (term: string, list: number[]) =>
      listsByTerm.set(term, mergeSortedLists(listsByTerm.get(term) ?? [], list));
    this.segments.forEach((segment, index) => {
      let remaining = limit;
      segment.forEachTerm(prefix, (term, list) => {
        const liveList = term === prefix ? [] : collectLivePostings(list, this.segmentByPageId, index + 1, remaining);
        if (liveList.length) addPostings(term, liveList);
        return (remaining -= liveList.length) > 0;
      });
    });
    this.#forEachPendingPosting(prefix, (term, posting) => term !== prefix && addPostings(term, [posting]));
    const postings: number[] = [];
    for (const term of [...listsByTerm.keys()].sort()) {
      for (const posting of listsByTerm.get(term)!) if (postings.push(posting) === limit) return postings;
    }
    return postings;
  }

  /**
   * Returns the sorted terms that start with `prefix`, including terms of deleted pages and of pages outside the
   * subset.
   */
  listTerms(prefix: string): string[] {
    const terms = new Set<string>();
    for (const segment of this.segments) segment.forEachTerm(prefix, (term) => !!terms.add(term));
    this.#forEachPendingPosting(prefix, (term) => terms.add(term));
    return [...terms].sort();
  }

  /** Returns the ids of a superset of the pages whose text contains the lowercase `identifier` in any letter case. */
  findPagesWithIdentifier(identifier: string): Set<number> {
    const postings = [...this.listPostings(UNINDEXED_TEXT_TERM, Infinity)];
    this.segments.forEach((segment, index) => {
      for (const list of segment.listCoveringPostings(identifier)) {
        collectLivePostings(list, this.segmentByPageId, index + 1, Infinity, postings);
      }
    });
    const pendingPages = this.pendingPages.filter((page) => page.postings.includes(getRequiredPart(identifier)));
    return new Set([...postings.map((posting) => posting & PAGE_ID_MASK), ...pendingPages.map(({ id }) => id)]);
  }

  /**
   * Maps page ids to the number of `bands` that they have. The scan of a band stops at about `maxPagesPerBand` pages.
   */
  countSharedBands(bands: readonly number[], maxPagesPerBand: number): Map<number, number> {
    const counts = new Map<number, number>();
    for (const band of bands) {
      const ids = this.pendingPages.filter((page) => page.bands.includes(band)).map(({ id }) => id);
      this.segments.forEach((segment, index) =>
        forEachPageWithBand(
          segment.bands,
          band,
          (id) => this.segmentByPageId[id] !== index + 1 || ids.push(id) < maxPagesPerBand,
        )
      );
      for (const id of ids) counts.set(id, (counts.get(id) ?? 0) + 1);
    }
    return counts;
  }

  #listAllPrefixPostings(prefix: string): number[] {
    const postings: number[] = [];
    this.segments.forEach((segment, index) =>
      segment.forEachTerm(prefix, (term, list) => {
        if (term !== prefix) collectLivePostings(list, this.segmentByPageId, index + 1, Infinity, postings);
        return true;
      })
    );
    this.#forEachPendingPosting(prefix, (term, posting) => term !== prefix && postings.push(posting));
    return postings;
  }

  #getTermPostings(term: string): TermPostings {
    return this.#postingsByTerm.getOrInsertComputed(term, () => {
      const pendingList: number[] = [];
      this.#forEachPendingPosting(`${term}!`, (_, posting) => pendingList.push(posting));
      pendingList.sort((a, b) => a - b);
      return { segmentLists: this.segments.map((segment) => segment.readPostings(term)), pendingList };
    });
  }

  #forEachPendingPosting(prefix: string, visit: (term: string, posting: number) => void): void {
    for (const { id, postings } of this.pendingPages) {
      for (let start = 0; (start = findTermOffset(postings, prefix, start));) {
        const end = postings.indexOf("!", start);
        visit(postings.slice(start, end), encodePosting(postings.charCodeAt(end + 1), id));
      }
    }
  }
}

/** Appends the postings of `list` whose page is live in `segmentNumber` to `output`, until it has `limit` items. */
function collectLivePostings(
  list: Int32Array,
  segmentByPageId: Uint16Array,
  segmentNumber: number,
  limit: number,
  output: number[] = [],
): number[] {
  for (let index = 0; index < list.length && output.length < limit; index++) {
    if (segmentByPageId[list[index] & PAGE_ID_MASK] === segmentNumber) output.push(list[index]);
  }
  return output;
}

function countLivePostings(list: Int32Array, segmentByPageId: Uint16Array, segmentNumber: number): number {
  let count = 0;
  for (let index = 0; index < list.length; index++) {
    if (segmentByPageId[list[index] & PAGE_ID_MASK] === segmentNumber) count++;
  }
  return count;
}
