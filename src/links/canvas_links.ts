// The links of JSON Canvas files (https://jsoncanvas.org): file nodes, group backgrounds, and links in text nodes.
import { encodeText, getBaseName, getParentPath, getPathKey, LIMITS, WikiError } from "../core/mod.ts";
import type { ParsedPage } from "../markdown/mod.ts";
import { replaceSpans, type TextSpan } from "../markdown/source_text.ts";
import {
  AccessScope,
  type Database,
  type EntryIdentity,
  getWriteDenialReason,
  type ScopedDatabase,
  sql,
  type TokenScopes,
  toSqlList,
  type Transaction,
  writeStoredFile,
} from "../store/mod.ts";
import { LinkResolver } from "./link_resolver.ts";
import { getLinkLookupKey, isIndexPath, stripMdExtension } from "./lookup_key.ts";
import { computePageLinkRewrites, type RelinkPlan } from "./relink.ts";
import type { RewritableLink } from "./rewrite_target.ts";

/** A string of the canvas that has links. The span covers its JSON source, and the links' spans refer to `text`. */
interface CanvasValue extends TextSpan {
  /** The decoded string. A path has a leading `/`, since it is relative to the vault and not to the canvas. */
  text: string;
  isPath: boolean;
  links: RewritableLink[];
}

/** A canvas as it was before a move. */
export interface CanvasSnapshot extends EntryIdentity {
  source: string;
  values: CanvasValue[];
}

/** A parameter, since this module loads at start-up and the parser does not. */
type PageParser = (text: string) => Pick<ParsedPage, "links">;

/** Matches each string, with its value if it is a key. `JSON.parse` reports no offsets. */
const JSON_STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;
const JSON_MEMBER = new RegExp(String.raw`(${JSON_STRING})(?:\s*:\s*(${JSON_STRING}))?`, "g");
/** No page has this id, so no redirect applies to a canvas. */
const CANVAS_PAGE_ID = -1;

/** Replaces the rows of `file`, if it is a canvas. */
export function indexCanvas(db: Database, file: EntryIdentity, parsePage: PageParser): void {
  if (!file.key.endsWith(".canvas")) return;
  unindexCanvas(db, file);
  for (const link of readCanvas(db, file, parsePage).values.flatMap(({ links }) => links)) {
    const keyJson = JSON.stringify(getLinkLookupKey(file.path, link));
    const name = getLinkName(link.target);
    if (keyJson) db.run(sql`INSERT OR IGNORE INTO canvas_links VALUES (${name}, ${file.key}, ${keyJson})`);
  }
}

export function unindexCanvas(db: Database, { key }: EntryIdentity): void {
  if (key.endsWith(".canvas")) db.run(sql`DELETE FROM canvas_links WHERE file_key = ${key}`);
}

export function reindexCanvases(db: Database, parsePage: PageParser): void {
  db.run(sql`DELETE FROM canvas_links`);
  for (const file of db.all<EntryIdentity>(sql`SELECT key, path FROM files WHERE key GLOB '*.canvas'`)) {
    indexCanvas(db, file, parsePage);
  }
}

/** Lists the paths of the canvases that link to the page at `path`, in path order. */
export function listCanvasBacklinks(scopedDb: ScopedDatabase, path: string): string[] {
  const key = getPathKey(path);
  const resolver = new LinkResolver(scopedDb);
  const rows = scopedDb.db.all<{ path: string; keyJson: string }>(sql`
    SELECT path, lookup_key AS keyJson FROM canvas_links CROSS JOIN files ON key = file_key
    WHERE name IN ${toSqlList(listEntryNames(scopedDb.db, key))} AND ${scopedDb.scope.toSqlCondition(sql`key`)}
    ORDER BY key`);
  return [
    ...new Set(rows.filter(({ keyJson }) => resolver.resolve(JSON.parse(keyJson)).key === key).map((row) => row.path)),
  ];
}

/** Reads the canvases that a move may affect, and adds their resolutions to `plan`. Call it before any row is moved. */
export function planCanvasRelink({ db, text }: Transaction, plan: RelinkPlan): CanvasSnapshot[] {
  if (!db.get(sql`SELECT 1 FROM canvas_links`)) return [];
  const moves = [...plan.newPaths.page, ...plan.newPaths.file];
  const names = moves.flatMap(([key, newPath]) => [...listEntryNames(db, key), getLinkName(newPath)]);
  const files = db.all<EntryIdentity>(sql`
    SELECT key, path FROM files WHERE key IN (
      SELECT file_key FROM canvas_links
      WHERE name IN ${toSqlList(names)} OR file_key IN ${toSqlList([...plan.newPaths.file.keys()])})`);
  const resolver = new LinkResolver({ db, scope: AccessScope.ALL });
  const lookups = db.all<{ keyJson: string }>(sql`
    SELECT lookup_key AS keyJson FROM canvas_links WHERE file_key IN ${toSqlList(files.map(({ key }) => key))}`);
  for (const { keyJson } of lookups) plan.resolutions.set(keyJson, resolver.resolve(JSON.parse(keyJson)));
  return files.map((file) => readCanvas(db, file, text.parsePage));
}

/** Rewrites the links of those `canvases` that `tx` may write. A link whose new path would be disclosed is left. */
export function relinkCanvases(
  tx: Transaction,
  plan: RelinkPlan,
  canvases: CanvasSnapshot[],
  tokenScopes: TokenScopes,
  comment: string,
): void {
  for (const { key, path: oldPath, source, values } of canvases) {
    const path = plan.newPaths.file.get(key) ?? oldPath;
    if (getWriteDenialReason(tx, path)) continue;
    const canvasPlan = { ...plan, oldPaths: new Map([[CANVAS_PAGE_ID, oldPath]]) };
    const edits = values.flatMap((value) => {
      const page = { id: CANVAS_PAGE_ID, path, text: value.text };
      const { text } = computePageLinkRewrites(tx.db, canvasPlan, { mode: "rewrite", tokenScopes }, page, value);
      return text === value.text ? [] : { ...value, text: JSON.stringify(value.isPath ? text.slice(1) : text) };
    });
    if (edits.length > 0) writeStoredFile(tx, path, encodeText(replaceSpans(source, edits)), comment);
  }
}

/** A canvas that is not JSON in UTF-8, or that exceeds the limits of a page, has no links. */
function readCanvas(db: Database, { key, path }: EntryIdentity, parsePage: PageParser): CanvasSnapshot {
  const bytes = db.getValue<Uint8Array>(sql`
    SELECT bytes FROM files JOIN blobs USING (sha256) WHERE key = ${key} AND size <= ${LIMITS.pageBytes}`);
  try {
    const source = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
    JSON.parse(source.replace(/^\ufeff/, ""));
    const values = findCanvasValues(source, parsePage);
    if (values.reduce((sum, { links }) => sum + links.length, 0) <= LIMITS.pageLinks) {
      return { key, path, source, values };
    }
  } catch (error) {
    if (!(error instanceof SyntaxError || error instanceof TypeError || error instanceof WikiError)) throw error;
  }
  return { key, path, source: "", values: [] };
}

function findCanvasValues(source: string, parsePage: PageParser): CanvasValue[] {
  return source.matchAll(JSON_MEMBER).flatMap(({ 0: member, 1: key, 2: json, index }): CanvasValue[] => {
    const isPath = key === '"file"' || key === '"background"';
    if (!json || !isPath && key !== '"text"') return [];
    const text = `${isPath ? "/" : ""}${JSON.parse(json)}`;
    const links: RewritableLink[] = isPath
      ? [{ kind: "wiki", target: text, start: 0, end: text.length, line: 1, embed: true, isVerbatim: true }]
      : parsePage(text).links;
    return [{ start: index + member.length - json.length, end: index + member.length, text, isPath, links }];
  }).toArray();
}

function getLinkName(target: string): string {
  return getPathKey(stripMdExtension(getBaseName(target.replace(/\/$/, ""))));
}

/** Lists the names by which a link can refer to the entry `key`. */
function listEntryNames(db: Database, key: string): string[] {
  const aliases = db.all<{ name: string }>(sql`SELECT name FROM link_names WHERE kind = 'alias' AND key = ${key}`);
  return [key, ...isIndexPath(key) ? [getParentPath(key)] : [], ...aliases.map(({ name }) => name)].map(getLinkName);
}
