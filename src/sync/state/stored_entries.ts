import {
  computeSha256,
  encodeText,
  findRawDirectorySection,
  getBaseName,
  getParentPath,
  getPathKey,
  quoteValue,
} from "../../core/mod.ts";
import {
  assertWritable,
  buildPrefixCondition,
  findFile,
  findFileBytes,
  findPage,
  findRevisionBytes,
  getLogPath,
  listWikisWithLogs,
  type Page,
  parseLogPath,
  readLogText,
  recordChange,
  type Revision,
  type ScopedDatabase,
  type Sql,
  sql,
  type StoredFile,
  type Transaction,
} from "../../store/mod.ts";

/** The kind and wiki path that a file maps to. A log's path ends in log.md. */
export interface WikiPathRef {
  kind: "page" | "file" | "log";
  path: string;
}

/** The page, attachment or log that is stored at a `WikiPathRef`. */
export type StoredEntry =
  & { path: string; sha256: string }
  & ({ kind: "page"; page: Page } | { kind: "file"; file: StoredFile } | { kind: "log"; text: string });

const QUERY_BATCH_SIZE = 500;
const PLAIN_TEXT_EXTENSION_PATTERN = /\.(te?xt|rst|adoc|org|tex|vtt|srt|eml|log|[ct]sv|jsonl?|ya?ml|toml|html?|xml)$/i;
const CONFLICT_SUFFIX_PATTERN = /\.conflict-[0-9a-f]{8}(?=\.[^./]*$|$)/;

/**
 * Whether `path` is a non-Markdown text source, which is stored as a page with its extension so that it is searchable.
 */
export function isPlainTextSource(path: string): boolean {
  return PLAIN_TEXT_EXTENSION_PATTERN.test(path) && findRawDirectorySection(path) !== undefined;
}

/**
 * Returns the default file path of an entry. A page named "log" has a second extension, since log.md is the wiki's
 * log.
 */
export function toFilePath({ kind, path }: WikiPathRef): string {
  if (kind !== "page" || isPlainTextSource(path)) return path;
  return parseLogPath(`${path}.md`) === undefined ? `${path}.md` : `${path}.md.md`;
}

export function toFileKey(pathRef: WikiPathRef): string {
  return getPathKey(toFilePath(pathRef));
}

export function findStoredEntry(view: ScopedDatabase, pathRef: WikiPathRef): StoredEntry | undefined {
  if (pathRef.kind === "log") {
    const text = readLogText(view, parseLogPath(pathRef.path)!);
    return text === undefined ? undefined : { kind: "log", path: pathRef.path, sha256: computeSha256(text), text };
  }
  const page = pathRef.kind === "page" ? findPage(view, pathRef.path) : undefined;
  if (page) return toPageEntry(page);
  const file = findFile(view, toFilePath(pathRef));
  return file && toFileEntry(file);
}

export function readStoredEntry(view: ScopedDatabase, entry: StoredEntry): Uint8Array {
  if (entry.kind === "log") return encodeText(entry.text);
  return entry.kind === "page"
    ? findRevisionBytes(view.db, entry.page.revision_id)!
    : findFileBytes(view, entry.path, entry.sha256)!;
}

/** Yields every page, log and attachment under `prefix`, reading `QUERY_BATCH_SIZE` rows at a time. */
export function* iterateStoredEntries(view: ScopedDatabase, prefix: string): Generator<StoredEntry> {
  for (const page of iterateRows<Page>(view, sql`pages`, prefix)) yield toPageEntry(page);
  for (const wiki of listWikisWithLogs(view)) {
    if (!prefix || getPathKey(prefix) === getPathKey(wiki)) {
      yield findStoredEntry(view, { kind: "log", path: getLogPath(wiki) })!;
    }
  }
  for (const file of iterateRows<StoredFile>(view, sql`files`, prefix)) yield toFileEntry(file);
}

/** Yields every revision under `prefix`, including those of deleted pages, oldest first. */
export function* iterateRevisions({ db, scope }: ScopedDatabase, prefix: string): Generator<Revision> {
  for (let lastId = 0, rows; lastId >= 0; lastId = rows.at(-1)?.id ?? -1) {
    yield* rows = db.all<Revision>(sql`
      SELECT * FROM revisions NOT INDEXED
      WHERE id > ${lastId} AND ${buildPrefixCondition(sql`key`, getPathKey(prefix))} AND ${
        scope.toSqlCondition(sql`key`)
      }
      ORDER BY id LIMIT ${QUERY_BATCH_SIZE}`);
  }
}

/** Whether a change at or after `seq` set the text of `page` to the one with the SHA-256 `hash`. */
export function hasHashSinceSeq({ db }: ScopedDatabase, page: Page, hash: string, seq: number): boolean {
  return !!db.get(sql`SELECT 1 FROM changes WHERE page_id = ${page.id} AND seq >= ${seq} AND sha256 = ${hash}`);
}

/** Whether the page already had its current text before change `seq`. */
export function hasCurrentHashBeforeSeq({ db }: ScopedDatabase, { id, sha256 }: Page, seq: number): boolean {
  return !!db.get(sql`SELECT 1 FROM changes WHERE page_id = ${id} AND seq < ${seq} AND sha256 = ${sha256}`);
}

export function deleteLog(tx: Transaction, path: string, comment: string): void {
  assertWritable(tx, path);
  const key = getPathKey(parseLogPath(path)!);
  tx.db.run(sql`DELETE FROM log_entries WHERE wiki_key = ${key}`);
  tx.db.run(sql`DELETE FROM logs WHERE key = ${key}`);
  recordChange(tx, { op: "log", path, comment });
}

/**
 * Returns the path for the wiki's version in a conflict. Its marker identifies the copy in every replica until it is
 * deleted.
 */
export function getConflictCopyPath({ kind, path, sha256 }: Pick<StoredEntry, "kind" | "path" | "sha256">): string {
  const name = getBaseName(path);
  const extension = kind === "file" ? /\.[^.]{1,10}$/.exec(name)?.[0] ?? "" : "";
  // 55 four-byte characters plus the marker fit within the 255-byte name limit.
  const stem = [...name.slice(0, name.length - extension.length)];
  const truncatedStem = encodeText(name).length > 230 ? stem.slice(0, 55) : stem;
  return `${path.slice(0, getParentPath(path) ? -name.length : 0)}${truncatedStem.join("")}.conflict-${
    sha256.slice(0, 8)
  }${extension}`;
}

export function isConflictCopy(path: string): boolean {
  return CONFLICT_SUFFIX_PATTERN.test(path);
}

/** Lists the conflict copies in the scope, each with a message that names the original path. */
export function listConflictCopies({ db, scope }: ScopedDatabase): { path: string; message: string }[] {
  const conflictCondition = sql`instr(key, '.conflict-') AND ${scope.toSqlCondition(sql`key`)}`;
  return db.all<{ path: string }>(sql`
    SELECT path FROM pages INDEXED BY sqlite_autoindex_pages_1 WHERE ${conflictCondition}
    UNION ALL SELECT path FROM files WHERE ${conflictCondition} ORDER BY path`)
    .filter(({ path }) => CONFLICT_SUFFIX_PATTERN.test(path))
    .map(({ path }) => ({
      path,
      message:
        `contains one side of a sync conflict, and ${
          quoteValue(path.replace(CONFLICT_SUFFIX_PATTERN, ""))
        } the other; ` +
        "merge this copy into that one, then delete it",
    }));
}

function* iterateRows<Row extends { key: string }>(
  { db, scope }: ScopedDatabase,
  table: Sql,
  prefix: string,
): Generator<Row> {
  const key = getPathKey(prefix);
  const queryBatch = (lowerBound: Sql) =>
    db.all<Row>(sql`
      SELECT * FROM ${table} WHERE ${lowerBound} AND ${key ? sql`key < ${`${key}0`}` : sql`1`}
      AND ${buildPrefixCondition(sql`+key`, key)} AND ${
        scope.toSqlCondition(sql`key`)
      } ORDER BY key LIMIT ${QUERY_BATCH_SIZE}`);
  for (let rows = queryBatch(sql`key >= ${key}`); rows.length; rows = queryBatch(sql`key > ${rows.at(-1)!.key}`)) {
    yield* rows;
  }
}

function toPageEntry(page: Page): StoredEntry {
  return { kind: "page", path: page.path, sha256: page.sha256, page };
}

function toFileEntry(file: StoredFile): StoredEntry {
  return { kind: "file", path: file.path, sha256: file.sha256, file };
}
