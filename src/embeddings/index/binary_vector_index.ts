import { yieldToEventLoop } from "../../core/mod.ts";
import {
  buildPageCondition,
  type Database,
  getLastSeq,
  type PageFilter,
  type ScopedDatabase,
  sql,
} from "../../store/mod.ts";

/** A row of `embedded_pages`. */
export interface BinaryPageVectors {
  /** Increases with each inserted row. */
  stamp: number;
  page_id: number;
  revision_id: number;
  /** The output of `packSignBits` for the page's passages. */
  signs: Int32Array;
}

/** The number of rows that are read before yielding to the event loop. */
const LOAD_BATCH_SIZE = 500;

const indexesByConnection = new WeakMap<Database, BinaryVectorIndex>();

/** An in-memory index of the sign bits of all vectors, which take one eighth of the size of the vectors. */
export class BinaryVectorIndex {
  readonly #pagesByRevisionId = new Map<number, BinaryPageVectors>();
  readonly #pagesById = new Map<number, BinaryPageVectors>();
  #lastStamp = 0;
  /** Caches the last result of `filterPages`, since most searches use the same scope and filter. */
  #lastFilterResult?: { key: string; pages: Map<number, BinaryPageVectors> };

  /** Returns the index of `db`, after loading the rows that any process has added since the last call. */
  static async loadInstance(db: Database, modelId: string): Promise<BinaryVectorIndex> {
    if (indexesByConnection.get(db)?.modelId !== modelId) indexesByConnection.set(db, new BinaryVectorIndex(modelId));
    const index = indexesByConnection.get(db)!;
    while (index.#loadNextBatch(db) === LOAD_BATCH_SIZE) await yieldToEventLoop();
    return index;
  }

  private constructor(readonly modelId: string) {}

  get pageCount(): number {
    return this.#pagesById.size;
  }

  /** Returns, by page id, the pages in scope that pass `filter` and whose current revision is embedded. */
  filterPages(scoped: ScopedDatabase, filter: PageFilter): Map<number, BinaryPageVectors> {
    const { db } = scoped;
    const condition = buildPageCondition(scoped, filter);
    const key = JSON.stringify([getLastSeq(db), this.#lastStamp, condition.text, condition.values]);
    if (this.#lastFilterResult?.key !== key) {
      const json = db.getValue<string>(sql`SELECT json_group_array(revision_id) FROM pages p WHERE ${condition}`)!;
      this.#lastFilterResult = { key, pages: new Map() };
      for (const revisionId of JSON.parse(json)) {
        const page = this.#pagesByRevisionId.get(revisionId);
        if (page) this.#lastFilterResult.pages.set(page.page_id, page);
      }
    }
    return this.#lastFilterResult.pages;
  }

  /** Returns the number of rows that were loaded. */
  #loadNextBatch(db: Database): number {
    const rows = db.all<Omit<BinaryPageVectors, "signs"> & { signs: Uint8Array }>(sql`
      SELECT * FROM embedded_pages WHERE stamp > ${this.#lastStamp} ORDER BY stamp LIMIT ${LOAD_BATCH_SIZE}`);
    // Copy to plain objects and one contiguous buffer: the driver's rows are slow to read and have a buffer each.
    const { buffer } = new Uint8Array(rows.reduce((sum, { signs }) => sum + signs.length, 0));
    let offset = 0;
    for (const { stamp, page_id, revision_id, signs } of rows) {
      new Uint8Array(buffer, offset).set(signs);
      const page = { stamp, page_id, revision_id, signs: new Int32Array(buffer, offset, signs.length / 4) };
      offset += signs.length;
      this.#pagesByRevisionId.delete(this.#pagesById.get(page_id)?.revision_id ?? 0);
      this.#pagesByRevisionId.set(revision_id, page);
      this.#pagesById.set(page_id, page);
      this.#lastStamp = stamp;
    }
    return rows.length;
  }
}
