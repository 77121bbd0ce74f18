import {
  deriveTitleFromPath,
  encodeText,
  getParentPath,
  getPathKey,
  getTopLevelSection,
  joinPath,
  quoteValue,
  WikiError,
} from "../core/mod.ts";
import type { Database } from "./database.ts";
import { getLogPath, listWikisWithLogs, readLogText, writeLogText } from "./log.ts";
import { queueMirrorRemoval, queueMirrorWrite } from "./mirror.ts";
import { findPageById } from "./pages.ts";
import { reindexPage } from "./reindex.ts";
import type { Revision } from "./revisions.ts";
import { Sql, sql } from "./sql.ts";
import type { Transaction } from "./transaction.ts";

/** A value that a purge rewrote. */
export interface Redaction {
  field: "title" | "comment" | "author" | "run" | "log" | "path";
  /** The page, file or log that the value belongs to. */
  path: string;
}

const PLACEHOLDER = "[purged]";
/** The minimum length of a fragment prefix to redact. A log change's comment may truncate the fragment. */
const MIN_PREFIX_LENGTH = 6;
/** Matches the columns of hashes and timestamps, which can contain a short fragment only as a false positive. */
const GENERATED_COLUMN = /sha|hash|^head$|^bands$|^at$|_at$/;

/** The tables with free-text columns. Each also has `path`. */
const TEXT_FIELDS = {
  revisions: ["comment", "author"],
  changes: ["comment", "author", "run"],
  tombstones: ["comment", "author"],
  pages: ["author"],
  files: ["author"],
} as const;

/** The table, key column and path column of each record of a former path. */
const HISTORY_PATHS = [
  ["revisions", "key", "path"],
  ["old_addresses", "key", "path"],
  ["tombstones", "key", "path"],
  ["changes", "key", "path"],
  ["changes", "from_key", "from_path"],
].map((names) => names.map((name) => new Sql(name)));

/**
 * Replaces `fragment` in titles, comments, author and run names, logs, former paths and the features' tables.
 * @throws `bad_request` if the path of a live page or file contains `fragment`.
 */
export function redactFragment(tx: Transaction, fragment: string): Redaction[] {
  const { db } = tx;
  const livePath = db.getValue<string>(sql`
    SELECT path FROM (SELECT key, path FROM pages UNION ALL SELECT key, path FROM files)
    WHERE instr(key, ${fragment}) OR instr(path, ${fragment})`);
  if (livePath) {
    const advice = "move or delete it, then purge again";
    throw new WikiError(
      "bad_request",
      `nothing was purged: the path ${quoteValue(livePath)} contains the text; ${advice}`,
    );
  }
  const redactions = [
    ...redactLogs(tx, fragment),
    ...redactFormerPaths(tx, fragment),
    ...redactTitles(tx, fragment),
    ...redactTextFields(db, fragment),
  ];
  // No token's scope includes the placeholder, so these comments remain masked for section-limited tokens.
  db.run(sql`
    UPDATE changes SET comment_sections = json_array(${PLACEHOLDER}) WHERE instr(comment_sections, ${fragment})`);
  for (const hooks of tx.hooks) hooks.onFragmentPurged?.(db, fragment, PLACEHOLDER);
  return [...new Map(redactions.map((redaction) => [`${redaction.field} ${redaction.path}`, redaction])).values()];
}

/** Changes the title of `revision` without adding a revision. */
export function replaceTitle(tx: Transaction, revision: Revision, title: string): Redaction {
  const { db } = tx;
  db.run(sql`UPDATE revisions SET title = ${title} WHERE id = ${revision.id}`);
  const isCurrent = db.runAndDetectChange(sql`
    UPDATE pages SET title = ${title} WHERE id = ${revision.page_id} AND revision_id = ${revision.id}`);
  if (isCurrent) reindexPage(tx, findPageById(tx, revision.page_id)!);
  for (const hooks of tx.hooks) hooks.onTitleRedacted?.(db, revision);
  return { field: "title", path: revision.path };
}

/**
 * Lists each column that still contains `fragment`, as `table.column`, with the page's path if the row has a `page_id`.
 */
export function findFragmentInTables(db: Database, fragment: string): string[] {
  const columns = db.all<{ table: string; column: string; has_page: number }>(sql`
    SELECT t.name AS "table", c.name AS "column",
      EXISTS (SELECT 1 FROM pragma_table_info(t.name) WHERE name = 'page_id') AS has_page
    FROM sqlite_schema t, pragma_table_info(t.name) c
    WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' AND t.name <> 'mirror_queue'
      AND (c.type IN ('TEXT', 'ANY') OR c.name = 'bytes' AND c.type = 'BLOB')`);
  return columns.filter(({ column }) => !GENERATED_COLUMN.test(column)).flatMap(({ table, column, has_page }) =>
    db.all<{ path: string | null }>(
      new Sql(
        `SELECT DISTINCT ${has_page ? "(SELECT path FROM pages WHERE id = t.page_id)" : "NULL"} AS path
        FROM "${table}" t WHERE instr(CAST(t."${column}" AS BLOB), ?)`,
        [encodeText(fragment)],
      ),
    ).map(({ path }) => `${table}.${column}${path ? ` of page ${quoteValue(path)}` : ""}`)
  );
}

function redactLogs(tx: Transaction, fragment: string): Redaction[] {
  const { db } = tx;
  return listWikisWithLogs(tx).filter((wiki) => readLogText(tx, wiki)?.includes(fragment)).map((wiki) => {
    const path = getLogPath(wiki);
    const changes = sql`SELECT seq, comment FROM changes WHERE op = 'log' AND key = ${getPathKey(path)}`;
    for (const { seq, comment } of db.all<{ seq: number; comment: string }>(changes)) {
      const start = comment.lastIndexOf(fragment.slice(0, MIN_PREFIX_LENGTH));
      if (start < 0 || !fragment.startsWith(comment.slice(start))) continue;
      db.run(sql`UPDATE changes SET comment = ${comment.slice(0, start) + PLACEHOLDER} WHERE seq = ${seq}`);
    }
    writeLogText(tx, wiki, readLogText(tx, wiki)!.replaceAll(fragment, PLACEHOLDER), "a text was purged");
    return { field: "log", path };
  });
}

/**
 * Redacts `fragment` in titles. Matching is case-insensitive, since a default title capitalizes the page name and the
 * search index case-folds it.
 */
function redactTitles(tx: Transaction, fragment: string): Redaction[] {
  const pattern = new RegExp(RegExp.escape(fragment), "giu");
  return tx.db.iterate<Revision>(sql`SELECT * FROM revisions`).filter(({ title }) => title.search(pattern) >= 0)
    .toArray()
    .map((revision) => replaceTitle(tx, revision, revision.title.replace(pattern, PLACEHOLDER)));
}

function redactTextFields(db: Database, fragment: string): Redaction[] {
  return Object.entries(TEXT_FIELDS).flatMap(([table, fields]) =>
    fields.flatMap((field) => {
      const column = new Sql(field);
      return db.all<{ path: string }>(sql`
        UPDATE ${new Sql(table)} SET ${column} = replace(${column}, ${fragment}, ${PLACEHOLDER})
        WHERE instr(${column}, ${fragment}) RETURNING path`).map(({ path }) => ({ field, path }));
    })
  );
}

/** Moves the history of each former path that contains `fragment` to a generated path. */
function redactFormerPaths(tx: Transaction, fragment: string): Redaction[] {
  const { db } = tx;
  const paths = new Map(HISTORY_PATHS.flatMap(([table, key, path]) =>
    db.all<{ key: string; path: string }>(sql`
      SELECT DISTINCT ${key} AS key, ${path} AS path FROM ${table}
      WHERE instr(${key}, ${fragment}) OR instr(${path}, ${fragment})`).map((row) => [row.key, row.path])
  ));
  return [...paths].filter(([key]) => !isPathInUse(tx, key)).map(([oldKey, oldPath]) => {
    // Retain the section if possible, since it determines which tokens may read the history.
    const section = getParentPath(oldPath) && getTopLevelSection(oldPath);
    const keepsSection = !`${section}/ ${getPathKey(section)}/`.includes(fragment);
    const newPath = joinPath(keepsSection ? section : "", `purged-${crypto.randomUUID().slice(0, 8)}`);
    const newKey = getPathKey(newPath);
    for (const revision of db.all<Revision>(sql`SELECT * FROM revisions WHERE key = ${oldKey}`)) {
      queueMirrorRemoval(db, revision);
      queueMirrorWrite(db, { ...revision, path: newPath });
    }
    db.run(sql`
      UPDATE revisions SET title = ${deriveTitleFromPath(newPath)}
      WHERE key = ${oldKey} AND title = ${deriveTitleFromPath(oldPath)}`);
    for (const [table, key, path] of HISTORY_PATHS) {
      db.run(sql`UPDATE ${table} SET ${key} = ${newKey}, ${path} = ${newPath} WHERE ${key} = ${oldKey}`);
    }
    db.run(sql`UPDATE file_versions SET key = ${newKey} WHERE key = ${oldKey}`);
    for (const hooks of tx.hooks) hooks.onPathRedacted?.(db, oldKey);
    return { field: "path", path: newPath };
  });
}

function isPathInUse({ db, hooks }: Transaction, key: string): boolean {
  const isLive = db.get(sql`
    SELECT 1 FROM pages WHERE key = ${key} UNION ALL SELECT 1 FROM files WHERE key = ${key}
    UNION ALL SELECT 1 FROM logs WHERE ltrim(key || '/log.md', '/') = ${key}`);
  return !!isLive || hooks.some((feature) => feature.isPathInUse?.(db, key));
}
