import { Buffer } from "node:buffer";
import { type Database, type Sql, sql, toSqlList } from "../../store/mod.ts";
import type { SearchEntry } from "../analysis/mod.ts";
import type { PageBands } from "../analysis/segment.ts";

/** A random 53-bit integer, which a JavaScript number represents exactly. */
export const RANDOM_ID_SQL: Sql = sql`random() >> 11`;

/** The part of a page's entry that is stored in a segment. */
export interface PagePostings {
  id: number;
  postings: string;
  bands: number[];
}

/** Caches the entry that each connection wrote last, since the connection usually reads it back immediately. */
const lastSavedEntries = new WeakMap<Database, { stamp: number; page: PagePostings }>();

/** Inserts or replaces the entry of `pageId`. Call it inside the transaction that writes the page. */
export function saveSearchEntry(db: Database, pageId: number, entry: SearchEntry): void {
  const { postings, positions, headings, fingerprint: { bins, bands }, superseded, supersededBy } = entry;
  db.run(sql`
    INSERT OR REPLACE INTO search_entries
      (page_id, fingerprint, bands, superseded, superseded_by, headings, postings, positions)
    VALUES (${pageId}, ${bins}, ${JSON.stringify(bands)}, ${Number(superseded)}, ${supersededBy}, ${headings},
      ${postings}, ${positions})`);
  const stamp = markPending(db, pageId, Buffer.byteLength(postings));
  lastSavedEntries.set(db, { stamp, page: { id: pageId, postings, bands } });
}

export function deleteSearchEntry(db: Database, pageId: number): void {
  db.run(sql`DELETE FROM search_entries WHERE page_id = ${pageId}`);
  markPending(db, pageId, 0);
}

/** Marks `pageId` as pending and returns its stamp, a random id for this version of the entry. */
function markPending(db: Database, pageId: number, byteCount: number): number {
  const stamp = Math.floor(Math.random() * 2 ** 52);
  db.run(sql`INSERT OR REPLACE INTO search_pending VALUES (${pageId}, ${stamp}, ${byteCount})`);
  return stamp;
}

/** Returns undefined if the page is deleted. */
export function readPendingEntry(db: Database, stamp: number, pageId: number): PagePostings | undefined {
  const cached = lastSavedEntries.get(db);
  if (cached?.stamp === stamp) return cached.page;
  const row = db.get<{ postings: string; bands: string }>(sql`
    SELECT postings, bands FROM search_entries WHERE page_id = ${pageId}`);
  return row && { id: pageId, postings: row.postings, bands: JSON.parse(row.bands) };
}

/**
 * Returns the arguments of `buildSegment` for the `pageIds` that have an entry. The postings are read as bytes, because
 * strings would take three times the memory.
 */
export function readSegmentInput(db: Database, pageIds: readonly number[]): [pages: PageBands[], postings: Uint8Array] {
  const rows = db.all<{ id: number; bands: string; line: Uint8Array }>(sql`
    SELECT page_id AS id, json(bands) AS bands, CAST(postings || char(10) AS BLOB) AS line FROM search_entries
    WHERE page_id IN ${toSqlList(pageIds)} ORDER BY page_id`);
  return [rows.map(({ id, bands }) => [id, JSON.parse(bands)]), Buffer.concat(rows.map(({ line }) => line))];
}

export function clearTextIndex(db: Database): void {
  db.exec("DELETE FROM search_entries");
  dropSegments(db);
}

/**
 * Deletes all segments, which may contain the terms of removed text, and marks every entry as pending. The new stamps
 * also invalidate any segment that is being built.
 */
export function dropSegments(db: Database): void {
  db.exec("DELETE FROM search_segments; DELETE FROM search_blocks; DELETE FROM search_pending");
  db.run(sql`INSERT INTO search_pending SELECT page_id, ${RANDOM_ID_SQL}, octet_length(postings) FROM search_entries`);
}
