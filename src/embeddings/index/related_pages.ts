import { AccessScope, type Database, findPageById, type Page, type ScopedDatabase, sql } from "../../store/mod.ts";
import { computeCentroid, computeCosine, type QuantizedVector } from "../models.ts";
import { BinaryVectorIndex } from "./binary_vector_index.ts";
import { NearestNeighbors } from "./neighbors.ts";
import type { ModelSetting } from "./state.ts";

export interface RelatedPage {
  path: string;
  title: string;
  /** The cosine similarity between this page's nearest passage and the centroid of the requested page. */
  similarity: number;
}

/** A page that a client has created, and the run that created it. */
export interface CreatedPageRow {
  page_id: number;
  run: string;
}

/** The normalized similarity of two page centroids at which the pages are duplicates. */
const MIN_DUPLICATE_SIMILARITY = 0.6;
/** The minimum sample size for detecting a model that produces similar vectors for all texts in the wiki's language. */
const MIN_EMBEDDED_PAGE_COUNT = 4;
const MAX_DUPLICATE_CANDIDATES = 5;

/** Returns the `limit` pages most similar to `page`, or undefined if it is not embedded. It does not run the model. */
export async function findRelatedPages(
  scoped: ScopedDatabase,
  setting: ModelSetting,
  page: Page,
  limit: number,
): Promise<RelatedPage[] | undefined> {
  const { db } = scoped;
  const index = await BinaryVectorIndex.loadInstance(db, setting.id);
  return db.runInSnapshot(() => {
    const vector = readPageVector(db, page.id);
    if (!vector) return undefined;
    const neighbors = new NearestNeighbors(scoped, {}, { vector, setting, index }, page.id);
    return neighbors.pageIds.slice(0, limit).map((id) => {
      const { path, title } = findPageById(scoped, id)!;
      return { path, title, similarity: Number(neighbors.findNearestPassage(id)!.cosine.toFixed(2)) };
    });
  });
}

/** Stores a warning for each older page that the newly embedded page paraphrases. See `consumeDuplicateWarnings`. */
export async function recordSemanticDuplicates(
  db: Database,
  setting: ModelSetting,
  { page_id, run }: CreatedPageRow,
): Promise<void> {
  const index = await BinaryVectorIndex.loadInstance(db, setting.id);
  if (index.pageCount < MIN_EMBEDDED_PAGE_COUNT) return;
  const duplicateIds = db.runInSnapshot(() => {
    const vector = readPageVector(db, page_id);
    if (!vector) return [];
    const neighbors = new NearestNeighbors({ db, scope: AccessScope.ALL }, {}, { vector, setting, index }, page_id);
    const isDuplicate = (id: number) =>
      neighbors.scale.normalizeCosine(computeCosine(vector, readPageVector(db, id)!)) >= MIN_DUPLICATE_SIMILARITY;
    return neighbors.pageIds.filter((id) => id < page_id).slice(0, MAX_DUPLICATE_CANDIDATES).filter(isDuplicate);
  });
  if (!duplicateIds.length) return;
  await db.runTransaction(() => {
    for (const id of duplicateIds) {
      db.run(sql`INSERT OR IGNORE INTO semantic_duplicates VALUES (${page_id}, ${id}, ${run})`);
    }
  });
}

/**
 * Returns the centroid of a page's passage vectors, even if stale, so related pages remain available after an edit.
 */
function readPageVector(db: Database, pageId: number): QuantizedVector | undefined {
  const rows = db.all<{ vector: Uint8Array }>(sql`
    SELECT vector FROM passages JOIN vectors USING (hash) WHERE page_id = ${pageId}`);
  return rows.length ? computeCentroid(rows.map(({ vector }) => new Int8Array(vector))) : undefined;
}
