import { decodeText, getPathKey, WikiError } from "../core/mod.ts";
import {
  AccessScope,
  type Database,
  deleteStoredPage,
  findFile,
  findPage,
  findRevisionBytes,
  parseLogPath,
  queryRevisions,
  readLogText,
  type Revision,
  type ScopedDatabase,
  sql,
  type Transaction,
  type Wiki,
  writeLogText,
  writePage,
  type WriterContext,
  writeStoredFile,
} from "../store/mod.ts";
import { mergeLog } from "./merge_log.ts";
import { convertToLf } from "./mount/mounted_directory.ts";
import {
  getConflictCopyPath,
  iterateStoredEntries,
  readStoredEntry,
  type StoredEntry,
} from "./state/stored_entries.ts";

export interface HistoryCopyOptions {
  /** Selects the paths to copy. Default: all. */
  isIncluded?(path: string): boolean;
  /** Whether a page that is deleted in the source is live in the destination. Default: false. */
  restoresDeletedPages?: boolean;
}

export interface HistoryCopyReport {
  /** The paths that were written in the destination. */
  copied: string[];
  /** The paths of the copies that were made because the destination has other content at the original path. */
  conflicts: string[];
}

type RevisionText = Pick<Revision, "id" | "title" | "sha256">;

const COMMENT = "copied from another store";

/**
 * Adds to `destination` the pages, attachments and log entries of `source` that it lacks. Revisions keep their author,
 * comment and time. It overwrites nothing that `source` has not seen, and a second call copies only what is new.
 */
export async function copyHistory(
  { db }: Wiki,
  destination: Wiki,
  writer: WriterContext,
  { isIncluded = () => true, restoresDeletedPages = false }: HistoryCopyOptions = {},
): Promise<HistoryCopyReport> {
  const source = { db, scope: AccessScope.ALL };
  const report: HistoryCopyReport = { copied: [], conflicts: [] };
  const copyEntry = async (path: string, write: (tx: Transaction) => string | undefined) => {
    const writtenPath = isIncluded(path) && await destination.write(writer, write);
    if (!writtenPath) return;
    report[getPathKey(writtenPath) === getPathKey(path) ? "copied" : "conflicts"].push(writtenPath);
  };
  await using _bulkWrites = destination.beginBulkWrites();
  for (const { path } of db.all<{ path: string }>(sql`SELECT path FROM revisions GROUP BY key ORDER BY key`)) {
    await copyEntry(path, (tx) => db.runInSnapshot(() => copyPage(source, tx, path, restoresDeletedPages)));
  }
  for (const entry of iterateStoredEntries(source, "")) {
    if (entry.kind === "file") await copyEntry(entry.path, (tx) => copyFile(source, tx, entry));
    if (entry.kind === "log") await copyEntry(entry.path, (tx) => copyLog(tx, entry.path, entry.text));
  }
  return report;
}

/** Returns the path of the live page that it wrote, if any. */
function copyPage(source: ScopedDatabase, tx: Transaction, path: string, isRestored: boolean): string | undefined {
  const revisions = queryRevisions(source, path, -1).reverse();
  const lastRevision = revisions.at(-1)!;
  const isLive = isRestored || findPage(source, path) !== undefined;
  const isSameText = createTextComparator(source, tx);
  // The time distinguishes a copied revision from a later one that restores the same text.
  const hasCurrentText = (destinationPath: string) =>
    queryRevisions(tx, destinationPath, -1)
      .some((copy) => copy.created_at >= lastRevision.created_at && isSameText(lastRevision, copy));
  const page = findPage(tx, path);
  // The destination's page is an ancestor if `source` has had its text.
  const ancestorIndex = page
    ? revisions.findLastIndex((original) => isSameText(original, { ...page, id: page.revision_id }))
    : -1;
  const isDiverged = page !== undefined && ancestorIndex < 0;
  if (hasCurrentText(path) || isDiverged && !isLive) return undefined;
  const destinationPath = isDiverged ? getConflictCopyPath({ kind: "page", path, sha256: lastRevision.sha256 }) : path;
  if (isDiverged && hasCurrentText(destinationPath)) return undefined;

  const newRevisions = revisions.slice(ancestorIndex + 1);
  for (const { id, title, author, comment, created_at } of newRevisions) {
    const bytes = findRevisionBytes(source.db, id);
    // A purged revision has no text.
    if (!bytes) continue;
    const text = decodeText(bytes);
    const isTitleStorable = !("normalizePage" in tx) || addTitle(tx, text, title) !== undefined;
    writePage(
      { ...tx, author, at: created_at },
      { path: destinationPath, text, comment, ...isTitleStorable && { title } },
    );
  }
  const writtenPage = findPage(tx, destinationPath);
  // A page that the destination already had stays, although `source` has deleted it.
  if (!isLive && !page && writtenPage) deleteStoredPage(tx, writtenPage, COMMENT);
  return isLive && newRevisions.length ? destinationPath : undefined;
}

/**
 * Returns a function that compares the text of a revision in `source` with that of a revision in `tx`. It ignores what a
 * mounted store changes in a copy: line endings, and the title that it adds to the front matter.
 */
function createTextComparator(
  source: ScopedDatabase,
  tx: Transaction,
): (original: RevisionText, copy: RevisionText) => boolean {
  const listTextForms = (db: Database, { id, title }: RevisionText) => {
    const bytes = findRevisionBytes(db, id);
    const text = bytes && convertToLf(decodeText(bytes));
    return text === undefined ? [] : [text, addTitle(tx, text, title) ?? text];
  };
  return (original, copy) => {
    if (original.sha256 === copy.sha256) return true;
    const copyForms = listTextForms(tx.db, copy);
    return listTextForms(source.db, original).some((text) => copyForms.includes(text));
  };
}

/** Returns `text` with `title` in its front matter, or undefined if the front matter is invalid. */
function addTitle(tx: Transaction, text: string, title: string): string | undefined {
  try {
    return tx.text.setFrontMatterKey(text, "title", title);
  } catch (error) {
    if (!(error instanceof WikiError)) throw error;
  }
}

function copyFile(source: ScopedDatabase, tx: Transaction, entry: StoredEntry): string | undefined {
  const existingHash = findFile(tx, entry.path)?.sha256;
  const path = existingHash && existingHash !== entry.sha256 ? getConflictCopyPath(entry) : entry.path;
  if (findFile(tx, path)?.sha256 === entry.sha256) return undefined;
  return writeStoredFile(tx, path, readStoredEntry(source, entry), COMMENT).path;
}

function copyLog(tx: Transaction, path: string, text: string): string | undefined {
  const wiki = parseLogPath(path)!;
  return writeLogText(tx, wiki, mergeLog("", text, readLogText(tx, wiki) ?? ""), COMMENT) ? path : undefined;
}
