import { encodePosting, findLowerBound, getPostingLevel, PAGE_ID_MASK, WEIGHT_LEVEL_COUNT } from "./posting.ts";
import { forEachTrigramHash, TRIGRAM_HASH_COUNT } from "./substring.ts";
import { NEWLINE_BYTE, WordCache } from "./word_cache.ts";

/** Consecutive terms in sort order, with their posting lists. */
export interface PostingBlock {
  /** Separated by spaces. */
  terms: string;
  /** The start offset of each term's list, the end offset of the last list, and then the lists. */
  lists: Int32Array;
}

/** The inverted index of a set of pages. */
export interface IndexSegment {
  blocks: PostingBlock[];
  /** `band * PAGE_ID_BOUND + pageId` for each MinHash band of each page, in ascending order. */
  bands: Float64Array;
  /** For each trigram hash, a bit set of the blocks whose terms have it. All sets have the same number of bytes. */
  trigramBitSets: Uint8Array;
}

export type PageBands = [id: number, bands: number[]];

/** Two blocks of this size fit in one SQLite page. A longer posting list is stored in a separate block. */
const MAX_BLOCK_BYTES = 1900;
const PAGE_ID_BOUND = PAGE_ID_MASK + 1;
/** Every byte of a term is greater than this one. */
const TERM_END_BYTE = "!".charCodeAt(0);

/** `pages` is in ascending id order. `postingChunks` has one UTF-8 line per page, and no line spans two chunks. */
export function buildSegment(pages: PageBands[], ...postingChunks: Uint8Array[]): IndexSegment {
  const bandKeys: number[] = [];
  for (const [id, bands] of pages) for (const band of bands) bandKeys.push(band * PAGE_ID_BOUND + id);
  const blocks = invertPostings(postingChunks, pages.map(([id]) => id));
  return { blocks, bands: new Float64Array(bandKeys).sort(), trigramBitSets: buildTrigramBitSets(blocks) };
}

export function getBitSetBytes(blockCount: number): number {
  return Math.ceil(blockCount / 8);
}

export function buildTrigramBitSets(blocks: { terms: string }[]): Uint8Array {
  const bitSetBytes = getBitSetBytes(blocks.length);
  const bitSets = new Uint8Array(TRIGRAM_HASH_COUNT * bitSetBytes);
  blocks.forEach(({ terms }, index) =>
    forEachTrigramHash(terms, (hash) => bitSets[hash * bitSetBytes + (index >> 3)] |= 1 << (index & 7))
  );
  return bitSets;
}

/** Calls `visit` with the id of each page that has `band`, until `visit` returns false. */
export function forEachPageWithBand(bands: Float64Array, band: number, visit: (id: number) => boolean): void {
  const end = (band + 1) * PAGE_ID_BOUND;
  let index = findLowerBound(bands, band * PAGE_ID_BOUND);
  while (bands[index] < end && visit(bands[index] & PAGE_ID_MASK)) index++;
}

/** Returns the posting list of the term at `termIndex` in a block, given the block's `lists`. */
export function getPostingList(lists: Int32Array, termIndex: number): Int32Array {
  return lists.subarray(lists[termIndex], lists[termIndex + 1]);
}

function invertPostings(chunks: Uint8Array[], pageIds: number[]): PostingBlock[] {
  const { terms, counts, termIds, postings } = parsePostings(chunks, pageIds);
  const sortedTermIds = terms.map((_, termId) => termId).sort((a, b) => terms[a] < terms[b] ? -1 : 1);
  const listStarts = new Int32Array(terms.length + 1);
  const writeOffsets = new Int32Array(terms.length);
  sortedTermIds.forEach((termId, index) => {
    writeOffsets[termId] = listStarts[index];
    listStarts[index + 1] = listStarts[index] + counts[termId];
  });
  const sortedTerms = sortedTermIds.map((termId) => terms[termId]);
  return splitIntoBlocks(sortedTerms, listStarts, groupPostingsByTerm(postings, termIds, writeOffsets));
}

/** Returns the `postings` in input order with their `termIds`, which are indexes into `terms` and `counts`. */
function parsePostings(chunks: Uint8Array[], pageIds: number[]) {
  const terms: string[] = [];
  const counts: number[] = [];
  const termIdCache = new WordCache((term) => {
    counts.push(0);
    return [terms.push(term) - 1];
  });
  const termIds = new Int32Array(chunks.reduce((sum, { length }) => sum + length, 0) / " x!a".length);
  const postings = new Int32Array(termIds.length);
  let postingCount = 0;
  let pageIndex = 0;
  const parseChunk = (bytes: Uint8Array) => {
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    for (let offset = 0; offset < bytes.length;) {
      if (bytes[offset++] === NEWLINE_BYTE) {
        pageIndex++;
        continue;
      }
      let end = offset;
      while (bytes[end] > TERM_END_BYTE) end++;
      // Skip a malformed posting, so that a corrupt entry does not affect the pages after it.
      if (bytes[end] !== TERM_END_BYTE || bytes[end + 1] === NEWLINE_BYTE) {
        offset = end;
        continue;
      }
      const recordOffset = termIdCache.lookUpBytes(view, offset, end);
      counts[termIds[postingCount] = termIdCache.records[recordOffset]]++;
      postings[postingCount++] = encodePosting(bytes[end + 1], pageIds[pageIndex]);
      offset = end + "!a".length;
    }
  };
  chunks.forEach(parseChunk);
  return { terms, counts, termIds, postings: postings.subarray(0, postingCount) };
}

/** A counting sort of `postings` by term. One pass per weight level makes each term's list ascending. */
function groupPostingsByTerm(postings: Int32Array, termIds: Int32Array, writeOffsets: Int32Array): Int32Array {
  const lists = new Int32Array(postings.length);
  for (let level = 0; level < WEIGHT_LEVEL_COUNT; level++) {
    for (let index = 0; index < postings.length; index++) {
      if (getPostingLevel(postings[index]) === level) lists[writeOffsets[termIds[index]]++] = postings[index];
    }
  }
  return lists;
}

function splitIntoBlocks(terms: string[], listStarts: Int32Array, postings: Int32Array): PostingBlock[] {
  const getByteSize = (index: number) => terms[index].length + 1 + 4 * (1 + listStarts[index + 1] - listStarts[index]);
  const blocks: PostingBlock[] = [];
  for (let first = 0, end = 0; first < terms.length; first = end) {
    let byteSize = getByteSize(end++);
    while (end < terms.length && (byteSize += getByteSize(end)) <= MAX_BLOCK_BYTES) end++;
    const headerLength = end - first + 1;
    const lists = new Int32Array(headerLength + listStarts[end] - listStarts[first]);
    for (let index = 0; index < headerLength; index++) {
      lists[index] = headerLength + listStarts[first + index] - listStarts[first];
    }
    lists.set(postings.subarray(listStarts[first], listStarts[end]), headerLength);
    blocks.push({ terms: terms.slice(first, end).join(" "), lists });
  }
  return blocks;
}
