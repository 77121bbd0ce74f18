import { Buffer } from "node:buffer";
import { WikiError } from "../../core/mod.ts";
import { type Database, sql, toSqlList } from "../../store/mod.ts";
import { findLowerBound } from "../analysis/posting.ts";
import { buildTrigramBitSets, getBitSetBytes, getPostingList, type IndexSegment } from "../analysis/segment.ts";
import { coversIdentifier, forEachTrigramHash, getRequiredPart } from "../analysis/substring.ts";
import { RANDOM_ID_SQL } from "./stored_entries.ts";

export interface SegmentRow {
  id: number;
  bytes_per_page: number;
  /** The ascending ids of the pages whose postings in this segment are live, unless the page is pending. */
  pages: Int32Array;
}

interface BlockRow {
  terms: string;
  lists: Uint8Array;
}

interface DecodedBlock {
  terms: string[];
  lists: Int32Array;
}

const EMPTY_POSTING_LIST = new Int32Array();
const MAX_CACHED_BLOCKS = 128;
/** Fits in one SQLite page. */
const MAX_BIT_SET_ROW_BYTES = 4000;

/** Returns the size of a row of trigram bit sets. A segment's rows are its bands, its blocks, and then these. */
function getBitSetRowBytes(blockCount: number): number {
  const bitSetBytes = getBitSetBytes(blockCount);
  return bitSetBytes * Math.max(1, Math.floor(MAX_BIT_SET_ROW_BYTES / bitSetBytes));
}

export function listSegments(db: Database): SegmentRow[] {
  return db.all<SegmentRow & { pages: Uint8Array }>(sql`SELECT id, bytes_per_page, pages FROM search_segments`)
    .map((row) => ({ ...row, pages: toInt32Array(row.pages) }));
}

export function saveSegment(
  db: Database,
  { blocks, bands, trigramBitSets }: IndexSegment,
  pageIds: number[],
  bytesPerPage: number,
): void {
  const insertBlock = (terms: string, lists: ArrayBufferView) =>
    db.run(sql`INSERT INTO search_blocks (terms, lists) VALUES (${terms}, ${toUint8Array(lists)})`);
  const firstBlockId = insertBlock("", bands);
  let lastBlockId = firstBlockId;
  for (const { terms, lists } of blocks) lastBlockId = insertBlock(terms, lists);
  const rowBytes = getBitSetRowBytes(blocks.length);
  for (let offset = 0; offset < trigramBitSets.length; offset += rowBytes) {
    lastBlockId = insertBlock("", trigramBitSets.subarray(offset, offset + rowBytes));
  }
  const lastTerms = blocks.map(({ terms }) => terms.slice(terms.lastIndexOf(" ") + 1)).join(" ");
  db.run(sql`
    INSERT INTO search_segments VALUES (${RANDOM_ID_SQL}, ${bytesPerPage}, ${firstBlockId},
      ${lastBlockId}, ${toUint8Array(new Int32Array(pageIds))}, ${lastTerms})`);
}

/** Reduces the live pages of segment `id` to `pageIds`. Deletes the segment if `pageIds` is empty. */
export function updateSegmentLivePages(db: Database, id: number, pageIds: Int32Array): void {
  if (pageIds.length) {
    return void db.run(sql`UPDATE search_segments SET pages = ${toUint8Array(pageIds)} WHERE id = ${id}`);
  }
  db.run(sql`
    DELETE FROM search_blocks WHERE id IN (
      SELECT b.id FROM search_segments s JOIN search_blocks b ON b.id BETWEEN first_block AND last_block
      WHERE s.id = ${id})`);
  db.run(sql`DELETE FROM search_segments WHERE id = ${id}`);
}

/** Reads a segment's posting lists. They are immutable, so they can be cached, and include pages that are not live. */
export class StoredSegment {
  readonly #firstBlockId: number;
  /** The last term of each block. */
  readonly #lastTerms: string[];
  #bands?: Float64Array;
  /** A FIFO cache. A prefix scan reads the same block as its term, and consecutive searches often share words. */
  readonly #blockCache = new Map<number, DecodedBlock>();

  constructor(private readonly db: Database, readonly id: number) {
    const row = db.get<{ first_block: number; last_terms: string }>(sql`
      SELECT first_block, last_terms FROM search_segments WHERE id = ${id}`)!;
    this.#firstBlockId = row.first_block;
    this.#lastTerms = row.last_terms ? row.last_terms.split(" ") : [];
  }

  get bands(): Float64Array {
    if (this.#bands) return this.#bands;
    const { buffer, length } = this.#readBlockRow(0).lists;
    return this.#bands = new Float64Array(buffer, 0, length >> 3);
  }

  readPostings(term: string): Int32Array {
    const blockIndex = findLowerBound(this.#lastTerms, term);
    if (blockIndex === this.#lastTerms.length) return EMPTY_POSTING_LIST;
    const { terms, lists } = this.#getBlock(blockIndex);
    const termIndex = terms.indexOf(term);
    return termIndex < 0 ? EMPTY_POSTING_LIST : getPostingList(lists, termIndex);
  }

  /** Calls `visit` with each term that starts with `prefix`, in sort order, until `visit` returns false. */
  forEachTerm(prefix: string, visit: (term: string, postings: Int32Array) => boolean): void {
    for (let blockIndex = findLowerBound(this.#lastTerms, prefix); blockIndex < this.#lastTerms.length; blockIndex++) {
      const { terms, lists } = this.#getBlock(blockIndex);
      for (let index = findLowerBound(terms, prefix); index < terms.length; index++) {
        if (!terms[index].startsWith(prefix) || !visit(terms[index], getPostingList(lists, index))) return;
      }
    }
  }

  /** Returns the posting lists of the terms that cover the lowercase `identifier`. */
  listCoveringPostings(identifier: string): Int32Array[] {
    const blockCount = this.#lastTerms.length;
    if (!blockCount) return [];
    const requiredPart = getRequiredPart(identifier);
    const candidates = new Uint8Array(getBitSetBytes(blockCount)).fill(0xff);
    forEachTrigramHash(requiredPart, (hash) => {
      const bitSet = this.#readTrigramBitSet(hash);
      for (let index = 0; index < candidates.length; index++) candidates[index] &= bitSet[index];
    });
    const ids: number[] = [];
    for (let index = 0; index < blockCount; index++) {
      if (candidates[index >> 3] & 1 << (index & 7)) ids.push(this.#firstBlockId + 1 + index);
    }
    return this.db.all<BlockRow>(sql`
      SELECT terms, lists FROM search_blocks WHERE id IN ${toSqlList(ids)} AND instr(terms, ${requiredPart})`)
      .flatMap(({ terms, lists }) =>
        terms.split(" ").flatMap((term, index) =>
          coversIdentifier(term, identifier) ? [getPostingList(toInt32Array(lists), index)] : []
        )
      );
  }

  /** Whether the trigram bit sets match the stored terms. */
  hasValidTrigramBitSets(): boolean {
    const blocks = this.#lastTerms.map((_, index) => this.#readBlockRow(1 + index));
    const expected = buildTrigramBitSets(blocks), rowBytes = getBitSetRowBytes(blocks.length);
    for (let offset = 0, row = 1 + blocks.length; offset < expected.length; offset += rowBytes, row++) {
      if (Buffer.compare(this.#readBlockRow(row).lists, expected.subarray(offset, offset + rowBytes))) return false;
    }
    return true;
  }

  #readTrigramBitSet(hash: number): Uint8Array {
    const blockCount = this.#lastTerms.length;
    const offset = hash * getBitSetBytes(blockCount), rowBytes = getBitSetRowBytes(blockCount);
    return this.#readBlockRow(1 + blockCount + Math.floor(offset / rowBytes)).lists.subarray(offset % rowBytes);
  }

  #getBlock(blockIndex: number): DecodedBlock {
    let block = this.#blockCache.get(blockIndex);
    if (block) return block;
    if (this.#blockCache.size === MAX_CACHED_BLOCKS) this.#blockCache.delete(this.#blockCache.keys().next().value!);
    const { terms, lists } = this.#readBlockRow(1 + blockIndex);
    this.#blockCache.set(blockIndex, block = { terms: terms.split(" "), lists: toInt32Array(lists) });
    return block;
  }

  #readBlockRow(offset: number): BlockRow {
    const row = this.db.get<BlockRow>(sql`
      SELECT terms, lists FROM search_blocks WHERE id = ${this.#firstBlockId + offset}`);
    if (!row) throw new WikiError("storage", "the search index is damaged; run `wiki verify -repair`");
    return row;
  }
}

/** The SQLite driver allocates a separate buffer for each BLOB, so the byte offset is always 0. */
function toInt32Array({ buffer, length }: Uint8Array): Int32Array {
  return new Int32Array(buffer, 0, length >> 2);
}

function toUint8Array({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array {
  return new Uint8Array(buffer, byteOffset, byteLength);
}
