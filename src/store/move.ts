import { getPathKey, getTopLevelSection, quoteValue, WikiError } from "../core/mod.ts";
import { getLastSeq, recordChange } from "./changes.ts";
import { findFile, moveStoredFiles, type StoredFile } from "./files.ts";
import { indexPage } from "./page_indexing.ts";
import { queueMirrorRemoval, queueMirrorWrite } from "./mirror.ts";
import { registerPagePath, removePageFromPath } from "./page_writes.ts";
import { findPage, type Page } from "./pages.ts";
import { getMaxRev, getRevisionById, readRevisionText, type Revision } from "./revisions.ts";
import { sql } from "./sql.ts";
import { assertWritable, type Transaction } from "./transaction.ts";

export interface MoveRequest {
  pages: { page: Page; to: string }[];
  files: { file: StoredFile; to: string }[];
  /**
   * The source prefix, if the move renames one. Links to its sections and to missing pages under it are updated too.
   */
  from?: string;
  to?: string;
  /** The comment of the revisions that rewrite links. By default it is generated from `from` and `to`. */
  comment?: string;
  /**
   * Whether a synced directory or repository already applied the move. If true, links are not rewritten, and sources
   * under `raw/` may be moved.
   */
  isExternal?: boolean;
}

/**
 * Moves pages with their history, and files. It does not rewrite links: `applyMove` in links/ does. Returns the
 * transaction in which further writes are recorded as part of this move.
 * @throws `already_exists` if a destination exists, `forbidden` if a path is not writable.
 */
export function movePagesAndFiles(outerTx: Transaction, move: MoveRequest): Transaction {
  const { from = "", to = "", isExternal = false } = move;
  const commentSections = move.comment === undefined
    ? [from, to].map((path) => getPathKey(getTopLevelSection(path)))
    : undefined;
  const tx = {
    ...outerTx,
    mayChangeSources: isExternal && outerTx.mayChangeSources,
    move: { id: getLastSeq(outerTx.db) + 1, commentSections },
  };
  const pageMoves = move.pages.map(({ page, to }) => ({ from: page.path, to }));
  const fileMoves = move.files.map(({ file, to }) => ({ from: file.path, to }));
  assertMovesAllowed(tx, pageMoves, findPage);
  assertMovesAllowed(tx, fileMoves, findFile);

  // Remove all source paths first, so that a destination may be another page's source.
  for (const { page } of move.pages) removePageFromPath(tx, page, "move", "");
  for (const { page, to } of move.pages) insertMovedPage(tx, page, to);
  moveStoredFiles(tx, move.files);
  for (const hooks of tx.hooks) hooks.onMoved?.(tx.db, pageMoves, fileMoves);
  return tx;
}

function assertMovesAllowed(
  tx: Transaction,
  moves: { from: string; to: string }[],
  findEntry: (tx: Transaction, path: string) => { key: string } | undefined,
): void {
  const sourceKeys = new Set(moves.map(({ from }) => getPathKey(from)));
  for (const { from, to } of moves) {
    assertWritable(tx, from);
    assertWritable(tx, to);
    const existing = findEntry(tx, to);
    if (existing && !sourceKeys.has(existing.key)) {
      throw new WikiError("already_exists", `${quoteValue(to)} already exists`);
    }
  }
}

function insertMovedPage(tx: Transaction, from: Page, path: string): void {
  const { db } = tx;
  const key = getPathKey(path);
  const rev = from.rev + moveHistory(tx, from, path);
  // Read the author from the revision, since `from.author` may be masked by the caller's access scope.
  const page = { ...from, key, path, rev, author: getRevisionById(db, from.revision_id).author };
  db.run(sql`
    INSERT INTO pages VALUES (${page.id}, ${key}, ${path}, ${page.revision_id}, ${rev}, ${page.title},
      ${page.declared_title}, ${page.kind}, ${page.size}, ${page.sha256}, ${page.author}, ${page.created_at},
      ${page.updated_at})`);
  registerPagePath(tx, page);
  indexPage(tx, page, tx.analyzePage({ path, title: page.title, text: readRevisionText(db, page.revision_id) }), true);
  const ids = { page_id: page.id, before_id: page.revision_id, after_id: page.revision_id };
  recordChange(tx, { op: "move", path, from_path: from.path, rev, sha256: page.sha256, ...ids });
}

/**
 * Moves the revisions of `page` to `path`. Returns the offset added to their numbers, which ensures that no number
 * already issued at `path` is reused.
 */
function moveHistory({ db }: Transaction, page: Page, path: string): number {
  const key = getPathKey(path);
  const isPageRevision = sql`key = ${page.key} AND page_id = ${page.id}`;
  const history = db.all<Pick<Revision, "id" | "path" | "rev" | "archived_at">>(sql`
    SELECT id, path, rev, archived_at FROM revisions WHERE ${isPageRevision} ORDER BY rev`);
  const keepsAddresses = key === page.key;
  const revOffset = keepsAddresses ? 0 : Math.max(0, getMaxRev(db, key) + 1 - history[0].rev);
  if (!keepsAddresses) {
    db.run(sql`INSERT INTO old_addresses SELECT key, rev, path, id FROM revisions WHERE ${isPageRevision}`);
  }
  db.run(sql`UPDATE revisions SET key = ${key}, path = ${path}, rev = rev + ${revOffset} WHERE ${isPageRevision}`);
  const archived = history.filter((revision) => revision.archived_at !== null);
  for (const revision of archived) queueMirrorRemoval(db, revision);
  for (const { id, rev } of archived) queueMirrorWrite(db, { id, path, rev: rev + revOffset });
  return revOffset;
}
