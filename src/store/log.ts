import { decodeText, encodeText, getPathKey, getTopLevelSection, joinPath } from "../core/mod.ts";
import { convertLineEndings, getDominantLineEnding } from "../markdown/source_text.ts";
import { recordChange } from "./changes.ts";
import type { Database } from "./database.ts";
import { escapeLogEntryBody, isNewestFirst, splitLog } from "./log_format.ts";
import { findPage } from "./pages.ts";
import { readRevisionText } from "./revisions.ts";
import type { ScopedDatabase } from "./scope.ts";
import { combineConditions, sql } from "./sql.ts";
import { assertWritable, type Transaction } from "./transaction.ts";

export { parseLogEntry, splitLog, splitLogAtAppends } from "./log_format.ts";

// A `wiki` parameter is the name of a top-level section, or "" for the root.

export interface LogEntry {
  /** The 1-based index of the entry in its log. */
  position: number;
  /** The entry's source in log.md, from its heading up to the next entry's. */
  text: string;
}

export const EMPTY_LOG = "# Log\n";

/** Returns the wiki whose log is at `filePath`, or undefined if `filePath` is not the path of a log. */
export function parseLogPath(filePath: string): string | undefined {
  const match = /^(?:([^/]+)\/)?log\.md$/i.exec(filePath);
  return match && getPathKey(match[1] ?? "") !== "raw" ? match[1] ?? "" : undefined;
}

export function getLogPath(wiki: string): string {
  return joinPath(wiki, "log.md");
}

/** Lists the wikis in scope that have a log or a log page. */
export function listWikisWithLogs({ db, scope }: ScopedDatabase): string[] {
  const pages = db.all<{ path: string }>(sql`
    SELECT p.path FROM nodes n CROSS JOIN pages p ON p.key = n.key || '/wiki/log' WHERE n.parent_key = ''`);
  const wikis = [
    ...pages.map(({ path }) => getTopLevelSection(path)),
    ...db.all<{ wiki: string }>(sql`SELECT wiki FROM logs`).map(({ wiki }) => wiki),
  ];
  return [...new Map(wikis.map((wiki) => [getPathKey(wiki), wiki]))].sort(([a], [b]) => a < b ? -1 : 1)
    .map(([, wiki]) => wiki).filter((wiki) => scope.includesPath(wiki));
}

/** Returns the wiki whose log `wiki` means. An LLM wiki that was imported at the root has its log at wiki/log.md. */
export function resolveLogWiki(scopedDb: ScopedDatabase, wiki: string): string {
  const wikis = wiki ? [] : listWikisWithLogs(scopedDb);
  return !wikis.includes("") && wikis.includes("wiki") ? "wiki" : wiki;
}

/**
 * Splits the page `wiki/log` of `wiki`, where an LLM wiki that was imported as a section has its log. Its entries
 * precede those of log.md.
 */
function splitLogPage(scopedDb: ScopedDatabase, wiki: string): string[] {
  const page = wiki ? findPage(scopedDb, `${wiki}/wiki/log`) : undefined;
  return page ? splitLog(readRevisionText(scopedDb.db, page.revision_id)) : [""];
}

/** Returns the text before the first entry, unless it is the default title or lacks one of `words`. */
export function readLogPreamble(scopedDb: ScopedDatabase, wiki: string, words: string[]): string | undefined {
  if (!scopedDb.scope.includesPath(wiki)) return undefined;
  const bytes = scopedDb.db.getValue<Uint8Array>(sql`
    SELECT bytes FROM log_entries WHERE wiki_key = ${getPathKey(wiki)} AND position = 0`);
  return [splitLogPage(scopedDb, wiki)[0], bytes ? decodeText(bytes) : ""].map((text) => text.trim())
    .filter((text) => text && text !== EMPTY_LOG.trim() && containsWords(text, words)).join("\n\n") || undefined;
}

function containsWords(text: string, words: string[]): boolean {
  const foldedText = getPathKey(text);
  return words.every((word) => foldedText.includes(getPathKey(word)));
}

/** Returns the full text of the log.md of `wiki`, or undefined if it has none. */
export function readLogText({ db, scope }: ScopedDatabase, wiki: string): string | undefined {
  if (!scope.includesPath(wiki)) return undefined;
  const parts = readLogParts(db, wiki);
  return parts.length ? parts.join("") : undefined;
}

/** Lists the entries that contain all of `words`, case-insensitively, newest first. */
export function listLogEntries(
  { db, scope }: ScopedDatabase,
  wiki: string,
  words: string[],
  limit: number,
  offset: number,
): LogEntry[] {
  if (!scope.includesPath(wiki)) return [];
  const hasWords = combineConditions(
    ...words.map((word) => sql`instr(fold(CAST(bytes AS TEXT)), ${getPathKey(word)})`),
  );
  const pageEntries = splitLogPage({ db, scope }, wiki).map((text, position) => ({ position, text })).slice(1);
  const condition = sql`wiki_key = ${getPathKey(wiki)} AND position > 0 AND ${hasWords}`;
  const reversedCount = countNewestFirstEntries(db, wiki);
  const order = reversedCount ? sql`iif(position > ${reversedCount}, position, -position)` : sql`position`;
  const entries = db.all<{ position: number; bytes: Uint8Array }>(sql`
    SELECT position, bytes FROM log_entries WHERE ${condition} ORDER BY ${order} DESC LIMIT ${limit} OFFSET ${offset}`)
    .map(({ position, bytes }) => ({ position: pageEntries.length + position, text: decodeText(bytes) }));
  if (entries.length === limit || pageEntries.length === 0) return entries;
  const start = Math.max(0, offset - db.getValue<number>(sql`SELECT count(*) FROM log_entries WHERE ${condition}`)!);
  const matches = pageEntries.filter(({ text }) => containsWords(text, words));
  if (!isNewestFirst(pageEntries[0].text, pageEntries.at(-1)!.text)) matches.reverse();
  return [...entries, ...matches.slice(start, start + limit - entries.length)];
}

/** Returns the number of entries before the first one from `insertLogEntry` if they are newest first, and otherwise 0. */
function countNewestFirstEntries(db: Database, wiki: string): number {
  const isInLog = sql`wiki_key = ${getPathKey(wiki)}`;
  const entryCount = db.getValue<number>(sql`
    SELECT position - 1 FROM log_entries
    WHERE ${isInLog} AND CAST(bytes AS TEXT) GLOB '## [[]????-??-??T??:??:??Z ??????]*' ORDER BY position LIMIT 1`) ??
    db.getValue<number>(sql`SELECT max(position) FROM log_entries WHERE ${isInLog}`) ?? 0;
  if (entryCount < 2) return 0;
  const [first, last] = [1, entryCount].map((position) =>
    decodeText(db.getValue<Uint8Array>(sql`SELECT bytes FROM log_entries WHERE ${isInLog} AND position = ${position}`)!)
  );
  return isNewestFirst(first, last) ? entryCount : 0;
}

/** Appends `entry` to the log of `wiki` in mcp-llm-wiki's format, with the log's existing line endings. */
export function insertLogEntry(tx: Transaction, wiki: string, entry: string): LogEntry {
  assertWritable(tx, getLogPath(wiki));
  const row = tx.db.get<{ position: number; bytes: Uint8Array }>(sql`
    SELECT position, bytes FROM log_entries WHERE wiki_key = ${getPathKey(wiki)} ORDER BY position DESC LIMIT 1`);
  const last = { position: row?.position ?? 0, text: row ? decodeText(row.bytes) : EMPTY_LOG };
  const lineEnding = getDominantLineEnding(last.text);
  if (!row || /[^\n]$/.test(last.text)) {
    writeLogRow(tx.db, wiki, last.position, row ? last.text + lineEnding : last.text);
  }
  const body = escapeLogEntryBody(entry.trim());
  const text = convertLineEndings(
    `## [${tx.at.slice(0, 19)}Z ${crypto.randomUUID().slice(0, 6)}] ${body}\n`,
    lineEnding,
  );
  writeLogRow(tx.db, wiki, last.position + 1, text);
  recordChange(tx, {
    op: "log",
    path: getLogPath(wiki),
    comment: body.split(/\r?\n/, 1)[0].slice(0, 200).toWellFormed(),
  });
  return { position: splitLogPage(tx, wiki).length + last.position, text };
}

/** Replaces the log of `wiki` with `text`, for an import or a sync. Returns whether the log changed. */
export function writeLogText(tx: Transaction, wiki: string, text: string, comment = ""): boolean {
  assertWritable(tx, getLogPath(wiki));
  const storedText = readLogText(tx, wiki);
  if (storedText === text) return false;
  writeLogRows(tx.db, wiki, text);
  recordChange(tx, { op: "log", path: getLogPath(wiki), comment });
  return true;
}

/** Splits each stored log again, after the rules of `splitLog` changed. No text changes. */
export function reindexLogs(db: Database): void {
  for (const { wiki } of db.all<{ wiki: string }>(sql`SELECT wiki FROM logs`)) {
    writeLogRows(db, wiki, readLogParts(db, wiki).join(""));
  }
}

function readLogParts(db: Database, wiki: string): string[] {
  return db.all<{ bytes: Uint8Array }>(sql`
    SELECT bytes FROM log_entries WHERE wiki_key = ${getPathKey(wiki)} ORDER BY position`)
    .map(({ bytes }) => decodeText(bytes));
}

function writeLogRows(db: Database, wiki: string, text: string): void {
  const storedParts = readLogParts(db, wiki);
  const parts = splitLog(text);
  parts.forEach((part, position) => part !== storedParts[position] && writeLogRow(db, wiki, position, part));
  db.run(sql`DELETE FROM log_entries WHERE wiki_key = ${getPathKey(wiki)} AND position >= ${parts.length}`);
}

function writeLogRow(db: Database, wiki: string, position: number, text: string): void {
  if (position === 0) db.run(sql`INSERT OR IGNORE INTO logs VALUES (${getPathKey(wiki)}, ${wiki})`);
  db.run(sql`INSERT OR REPLACE INTO log_entries VALUES (${getPathKey(wiki)}, ${position}, ${encodeText(text)})`);
}
