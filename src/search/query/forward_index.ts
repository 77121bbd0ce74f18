import { buildPageAuthorExpression, type Database, type Page, type ScopedDatabase, sql } from "../../store/mod.ts";
import { type CheckpointRange, PageTerms, type TermOccurrences } from "../analysis/mod.ts";

export interface ForwardIndexEntry {
  terms: PageTerms;
  /** The text of each heading, one per line. */
  headings: string;
  isSuperseded: boolean;
  supersededBy?: string;
  /** Cached by `KeywordRanking`, since both the score and the snippet need it. */
  occurrences?: TermOccurrences;
}

/** The columns of a page that a search hit reports. */
export type HitPage = Pick<
  Page,
  "id" | "revision_id" | "path" | "title" | "rev" | "author" | "size" | "created_at" | "updated_at"
>;

interface EntryRow {
  page_id: number;
  superseded: number;
  superseded_by: string | null;
  headings: string;
  postings: string;
  positions: Uint8Array;
}

const MAX_CACHED_ENTRIES = 100;

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** Caches forward-index entries for one search, so ranking and snippet generation read each entry once. */
export class ForwardIndexCache {
  readonly #entriesById = new Map<number, ForwardIndexEntry>();

  constructor(private readonly db: Database) {}

  /** Returns undefined for a page that the rebuild after an analyzer change has not yet indexed. */
  getEntry(id: number): ForwardIndexEntry | undefined {
    return this.#entriesById.get(id) ?? this.getEntries([id])[0];
  }

  getEntries(ids: readonly number[]): (ForwardIndexEntry | undefined)[] {
    if (this.#entriesById.size >= MAX_CACHED_ENTRIES) this.#entriesById.clear();
    const uncachedIds = ids.filter((id) => !this.#entriesById.has(id));
    const rows = this.db.all<EntryRow>(sql`
      SELECT page_id, superseded, superseded_by, headings, postings, positions
      FROM json_each(${JSON.stringify(uncachedIds)}) requested CROSS JOIN search_entries ON page_id = requested.value`);
    for (const row of rows) {
      this.#entriesById.set(row.page_id, {
        terms: new PageTerms(row.postings, row.positions),
        headings: row.headings,
        isSuperseded: !!row.superseded,
        supersededBy: row.superseded_by ?? undefined,
        occurrences: undefined,
      });
    }
    return ids.map((id) => this.#entriesById.get(id));
  }
}

/** Returns the pages in `scope` that have these `ids`, in the order of `ids`. */
export function readHitPages({ db, scope }: ScopedDatabase, ids: readonly number[]): HitPage[] {
  return db.all(sql`
    SELECT p.id, revision_id, p.path, title, rev, ${
      buildPageAuthorExpression(scope)
    } AS author, size, created_at, updated_at
    FROM json_each(${JSON.stringify(ids)}) requested CROSS JOIN pages p ON p.id = requested.value
    WHERE ${scope.toSqlCondition(sql`p.key`)}`);
}

/** Reads the bytes of a page's current revision from the offset `from` to the exclusive offset `to`. */
export function readPageBytes(db: Database, { revision_id }: HitPage, from: number, to: number): Uint8Array {
  const query = sql`SELECT substr(bytes, ${from + 1}, ${to - from}) FROM bodies WHERE revision_id = ${revision_id}`;
  return db.getValue(query) ?? new Uint8Array();
}

export function readPageText(db: Database, page: HitPage, { fromByte, toByte }: CheckpointRange): string {
  return decoder.decode(readPageBytes(db, page, fromByte, toByte));
}
