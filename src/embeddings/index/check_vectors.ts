import type { ProblemCollector } from "../../store/maintenance.ts";
import { type Database, sql } from "../../store/mod.ts";
import { packSignBits } from "../vector.ts";
import { buildPendingCondition, readModelSetting } from "./state.ts";

/** The rows that nothing refers to. A vector reveals much of its text, so it must not outlive that text. */
const ORPHANED_PASSAGES = sql`passages WHERE page_id NOT IN (SELECT page_id FROM embedded_pages)`;
const ORPHANED_VECTORS = sql`vectors WHERE hash NOT IN (SELECT hash FROM passages)`;

interface PageFault {
  pageId: number;
  message: string;
}

/** Checks the stored vectors against the pages, the model's dimensions and their sign bits. It does not run the model. */
export function checkVectors(db: Database, problems: ProblemCollector): void {
  for (const { pageId, message } of listPageFaults(db)) {
    const path = db.getValue<string>(sql`SELECT path FROM pages WHERE id = ${pageId}`);
    problems.add("vectors", path ?? `page #${pageId}`, message);
  }
  if (hasOrphanedRows(db)) problems.add("vectors", "", "some vectors belong to no page");
}

/** Deletes what `checkVectors` reports, and queues the affected pages for embedding. */
export async function repairVectors(db: Database): Promise<void> {
  const faults = db.runInSnapshot(() => listPageFaults(db));
  if (!faults.length && !hasOrphanedRows(db)) return;
  await db.runTransaction(() => {
    // Pages that share a vector with a faulty page are included, since embedding would reuse that vector.
    const pageIds = new Set(faults.flatMap(({ pageId }) => [pageId, ...listPagesWithSharedVectors(db, pageId)]));
    for (const pageId of pageIds) {
      db.run(sql`DELETE FROM embedded_pages WHERE page_id = ${pageId}`);
      if (readModelSetting(db)) db.run(sql`INSERT OR IGNORE INTO embedding_queue VALUES (${pageId}, 0)`);
    }
    db.run(sql`DELETE FROM ${ORPHANED_PASSAGES}`);
    db.run(sql`DELETE FROM ${ORPHANED_VECTORS}`);
  });
}

function listPageFaults(db: Database): PageFault[] {
  const setting = readModelSetting(db);
  const listFaults = (message: string, pageIds: { id: number }[]) => pageIds.map(({ id }) => ({ pageId: id, message }));
  const embeddedPages = db.all<{ id: number }>(sql`SELECT page_id AS id FROM embedded_pages`);
  if (!setting) return listFaults("it has vectors, but no model is set", embeddedPages);
  const isPending = buildPendingCondition(db);
  const outdatedPages = db.all<{ id: number }>(sql`
    SELECT id FROM pages
    WHERE NOT EXISTS (SELECT 1 FROM embedded_pages WHERE page_id = id AND revision_id = pages.revision_id)
      AND NOT ${isPending}`);
  const deletedPages = db.all<{ id: number }>(sql`
    SELECT page_id AS id FROM embedded_pages WHERE id NOT IN (SELECT pages.id FROM pages) AND NOT ${isPending}`);
  const corruptPages = embeddedPages.filter(({ id }) => !hasValidVectors(db, id, setting.dimensions));
  return [
    ...listFaults("its current revision is neither embedded nor queued", outdatedPages),
    ...listFaults("the page is deleted, but its vectors remain", deletedPages),
    ...listFaults("its vectors are missing or corrupt", corruptPages),
  ];
}

function hasValidVectors(db: Database, pageId: number, dimensions: number): boolean {
  const rows = db.all<{ ordinal: number; vector: Uint8Array | null }>(sql`
    SELECT ordinal, vector FROM passages LEFT JOIN vectors USING (hash) WHERE page_id = ${pageId} ORDER BY ordinal`);
  const isComplete = rows.every(({ ordinal, vector }, index) => ordinal === index && vector?.length === dimensions);
  if (!rows.length || !isComplete) return false;
  const signs = packSignBits(rows.map(({ vector }) => new Int8Array(vector!)));
  return !!db.get(sql`SELECT 1 FROM embedded_pages WHERE page_id = ${pageId} AND signs = ${signs}`);
}

function hasOrphanedRows(db: Database): boolean {
  return !!(db.get(sql`SELECT 1 FROM ${ORPHANED_PASSAGES}`) ?? db.get(sql`SELECT 1 FROM ${ORPHANED_VECTORS}`));
}

function listPagesWithSharedVectors(db: Database, pageId: number): number[] {
  return db.all<{ page_id: number }>(sql`
    SELECT DISTINCT page_id FROM passages WHERE hash IN (SELECT hash FROM passages WHERE page_id = ${pageId})`)
    .map(({ page_id }) => page_id);
}
