import { computeSha256, encodeText, getPathKey, LIMITS, quoteValue, WikiError } from "../core/mod.ts";
import { recordChange } from "./changes.ts";
import type { Database } from "./database.ts";
import { queueMirrorWrite } from "./mirror.ts";
import type { PageAnalysis } from "./page_analysis.ts";
import { indexPage, unindexPage } from "./page_indexing.ts";
import { findPage, findTombstone, type Page, type Tombstone } from "./pages.ts";
import { getMaxRev } from "./revisions.ts";
import { sql } from "./sql.ts";
import { assertWritable, type Transaction } from "./transaction.ts";
import { addPageToTree, removePageFromTree } from "./tree.ts";

export interface PageWriteInput {
  path: string;
  text: string;
  title?: string;
  comment?: string;
  op?: "write" | "restore";
  /** Precomputed by bulk writers on a worker. Its title overrides `title`. */
  analysis?: PageAnalysis;
  /** The UTF-8 bytes of `text` and their hash, if the caller has already computed them. */
  encoded?: { bytes: Uint8Array; sha256: string };
  /** The id of the deleted page that this write restores, if another page has used the path since. */
  pageId?: number;
}

/** The hook that `Wiki.source` adds to a transaction, to give each written page the form that it has in the source. */
export interface PageNormalizer {
  normalizePage?(tx: Transaction, input: PageWriteInput, previous: Page | undefined): PageWriteInput;
}

export interface PageWriteResult {
  page: Page;
  previous?: Page;
  /** Undefined if neither the text nor the title changed, in which case no revision was added. */
  analysis?: PageAnalysis;
}

export interface ImportedRevision {
  path: string;
  rev: number;
  text: string;
  comment: string;
  analysis: PageAnalysis;
}

/** @throws `too_large` if `byteCount` exceeds `LIMITS.pageBytes`. */
export function assertPageSize(path: string, byteCount: number): void {
  if (byteCount <= LIMITS.pageBytes) return;
  throw new WikiError("too_large", `page ${quoteValue(path)} is ${byteCount} bytes; the limit is ${LIMITS.pageBytes}`);
}

/** Creates the page at `input.path` or adds a revision to it. An existing page retains the letter case of its path. */
export function writePage(tx: Transaction & PageNormalizer, input: PageWriteInput): PageWriteResult {
  assertWritable(tx, input.path);
  if (tx.normalizePage) input = tx.normalizePage(tx, input, findPage(tx, input.path));
  const bytes = input.encoded?.bytes ?? encodeText(input.text);
  assertPageSize(input.path, bytes.length);
  const hash = input.encoded?.sha256 ?? computeSha256(bytes);
  const previous = findPage(tx, input.path);
  const title = input.analysis?.title ?? input.title;
  if (previous?.sha256 === hash && (title ?? previous.title) === previous.title) return { page: previous, previous };

  const { db, author, at } = tx;
  const { comment = "", op = "write" } = input;
  const path = previous?.path ?? input.path;
  const key = getPathKey(path);
  const analysis = input.analysis ?? tx.analyzePage({
    path,
    text: input.text,
    title,
    previous: previous && { title: previous.title, declared_title: previous.declared_title },
  });
  const rev = (previous?.rev ?? getMaxRev(db, key)) + 1;
  const revisionId = db.getValue<number>(sql`SELECT coalesce(max(id), 0) + 1 FROM revisions`)!;
  if (previous) archiveCurrentRevision(tx, previous);
  const page = upsertPageRow(db, previous?.id ?? findRestoredPageId(tx, input, rev), {
    key,
    path,
    revision_id: revisionId,
    rev,
    title: analysis.title,
    ...getFrontMatterColumns(analysis),
    size: bytes.length,
    sha256: hash,
    author,
    created_at: previous?.created_at ?? at,
    updated_at: at,
  });
  db.run(sql`
    INSERT INTO revisions (id, page_id, key, path, rev, title, size, sha256, author, comment, created_at)
    VALUES (${revisionId}, ${page.id}, ${key}, ${path}, ${rev}, ${page.title}, ${page.size}, ${hash}, ${author},
      ${comment}, ${at})`);
  db.run(sql`INSERT INTO bodies VALUES (${revisionId}, ${bytes})`);
  if (!previous) registerPagePath(tx, page);
  for (const indexer of tx.indexers) indexer.onPageWritten?.(db, page, analysis.results[indexer.name], tx);
  indexPage(tx, page, analysis, !previous);
  const ids = { page_id: page.id, before_id: previous?.revision_id, after_id: revisionId };
  recordChange(tx, { op, path, rev, sha256: hash, comment, ...ids });
  return { page, previous, analysis };
}

/** Inserts or replaces the row in `pages`. If `id` is undefined, SQLite assigns a new one. */
function upsertPageRow(db: Database, id: number | undefined, page: Omit<Page, "id">): Page {
  const { key, path, revision_id, rev, title, declared_title, kind, size, sha256, author, created_at, updated_at } =
    page;
  return {
    id: db.run(sql`
      INSERT OR REPLACE INTO pages VALUES (${id}, ${key}, ${path}, ${revision_id}, ${rev}, ${title}, ${declared_title},
        ${kind}, ${size}, ${sha256}, ${author}, ${created_at}, ${updated_at})`),
    ...page,
  };
}

/** Returns the columns of `pages` that are derived from the front matter. */
export function getFrontMatterColumns({ declaredTitle, kind }: PageAnalysis): Pick<Page, "declared_title" | "kind"> {
  return { declared_title: declaredTitle ?? null, kind: kind?.toLowerCase() ?? null };
}

/** Deletes `page`. Its revisions remain at the path, and a later page at that path continues their numbering. */
export function deleteStoredPage(tx: Transaction, page: Page, comment = ""): void {
  assertWritable(tx, page.path);
  archiveCurrentRevision(tx, page);
  removePageFromPath(tx, page, "delete", comment);
  for (const hooks of tx.hooks) hooks.onPageDeleted?.(tx.db, page);
  recordChange(tx, {
    op: "delete",
    path: page.path,
    page_id: page.id,
    rev: page.rev,
    before_id: page.revision_id,
    comment,
  });
}

/** Deletes the tombstone at the path of `page` and adds it to the tree. Call it after inserting the row in `pages`. */
export function registerPagePath({ db }: Transaction, page: Page): void {
  db.run(sql`DELETE FROM tombstones WHERE key = ${page.key}`);
  addPageToTree(db, page.path);
}

/** Removes `page` from `pages`, the tree and the indexes, and records a tombstone at its path. */
export function removePageFromPath(tx: Transaction, page: Page, reason: Tombstone["reason"], comment: string): void {
  tx.db.run(sql`DELETE FROM pages WHERE id = ${page.id}`);
  tx.db.run(sql`
    INSERT INTO tombstones VALUES (${page.key}, ${page.path}, ${page.id}, ${reason}, ${tx.author}, ${comment}, ${tx.at})`);
  removePageFromTree(tx.db, page.path);
  unindexPage(tx, page);
}

function archiveCurrentRevision({ db, at }: Transaction, page: Page): void {
  db.run(sql`UPDATE revisions SET archived_at = ${at} WHERE id = ${page.revision_id}`);
  queueMirrorWrite(db, { ...page, id: page.revision_id });
}

/**
 * Returns the id of the deleted page that a write restores, or undefined if there is none or a live page has that id.
 */
function findRestoredPageId(tx: Transaction, { path, pageId }: PageWriteInput, rev: number): number | undefined {
  const tombstone = rev > 1 ? findTombstone(tx, path) : undefined;
  const id = pageId ?? (tombstone?.reason === "delete" ? tombstone.page_id : undefined);
  return id === undefined || tx.db.get(sql`SELECT 1 FROM pages WHERE id = ${id}`) ? undefined : id;
}

/**
 * Adds `revision`, preserving its revision number from the source wiki.
 * @throws `revision_conflict` unless `revision.rev` is greater than every number issued at the path.
 */
export function writeImportedRevision(tx: Transaction, revision: ImportedRevision): void {
  const { db } = tx;
  const { path, rev } = revision;
  if (rev <= getMaxRev(db, getPathKey(path))) {
    throw new WikiError("revision_conflict", `page ${quoteValue(path)} already has revision ${rev} or a later one`);
  }
  let { page, analysis } = writePage(tx, revision);
  if (!analysis) {
    // Two consecutive identical revisions mean that the page was deleted and recreated.
    deleteStoredPage(tx, page);
    ({ page, analysis } = writePage(tx, revision));
  }
  if (page.rev === rev) return;
  // Replace the revision number that `writePage` assigned with `rev`. This is safe before the commit.
  db.run(sql`UPDATE pages SET rev = ${rev} WHERE id = ${page.id}`);
  db.run(sql`UPDATE revisions SET rev = ${rev} WHERE id = ${page.revision_id}`);
  db.run(sql`UPDATE changes SET rev = ${rev} WHERE seq = (SELECT max(seq) FROM changes WHERE page_id = ${page.id})`);
}
