import { closest, distance } from "fastest-levenshtein";
import { LRUCache } from "lru-cache";
import { getPathKey, quoteValue } from "../core/mod.ts";
import type { PageAnchor } from "../markdown/mod.ts";
import { isImplicitAnchor } from "../markdown/source_text.ts";
import { type Database, type ScopedDatabase, sql } from "../store/mod.ts";
import { LinkResolver } from "./link_resolver.ts";

/** A link with an anchor. `position` is that of its row in `links`, or 0 for a link within the page. */
export type AnchorLink = [position: number, line: number, target: string, anchor: string];

/** What an anchor of a page can name. */
export interface AnchorTable {
  anchors: PageAnchor[];
  /** Set if a site generator adds headings to the page, whose anchors are then unknown. */
  isIncomplete?: true;
}

/** A `PageAnchor` as stored. Only a heading has a text. */
type StoredAnchor = [id: string, text?: string, level?: number, customId?: string];

/** A page's row. Its JSON is parsed on demand, since most links name an id exactly. */
interface StoredTable {
  path: string;
  json: string;
  parsed?: AnchorTable;
}

/** Bounds the memory of a lint, which visits every page. */
const MAX_CACHED_TABLES = 100;

/** An unresolved link as written, with the suggested paths, or the suggested ids if `anchor` is what is broken. */
export interface LinkFix {
  target: string;
  anchor?: string;
  replacements: string[];
}

export interface BrokenAnchor {
  line: number;
  formatMessage(): string;
  getLinkFix(): LinkFix;
}

/** The matching function of the grammar. A parameter, since this module loads at start-up and the grammar does not. */
export type AnchorResolver = (anchors: readonly PageAnchor[], anchor: string) => PageAnchor | undefined;

/** Returns `table` as the JSON that `writePageAnchors` stores. */
export function serializeAnchorTable(table: AnchorTable): string {
  const anchors = table.anchors.map(({ id, text, level, customId }): StoredAnchor =>
    text === undefined ? [id] : customId ? [id, text, level, customId] : [id, text, level]
  );
  return JSON.stringify({ ...table, anchors });
}

export function writePageAnchors(db: Database, pageId: number, tableJson: string, links: AnchorLink[]): void {
  const linksJson = links.length ? JSON.stringify(links) : undefined;
  db.run(sql`INSERT OR REPLACE INTO page_anchors VALUES (${pageId}, ${tableJson}, ${linksJson})`);
}

/** Looks up anchors in the indexed pages within the scope of `scopedDb`. It caches them, so use it for one snapshot. */
export class AnchorIndex {
  readonly #tables = new LRUCache<string, StoredTable>({ max: MAX_CACHED_TABLES });

  constructor(private readonly scopedDb: ScopedDatabase, private readonly resolveAnchor: AnchorResolver) {}

  /** Returns the HTML id that `anchor` names on the page at `path`, null if it has none, or undefined if unknown. */
  findAnchorId(path: string, anchor: string): string | null | undefined {
    const storedTable = this.#getTable(getPathKey(path));
    if (!storedTable) return undefined;
    const table = parseTable(storedTable);
    return this.resolveAnchor(table.anchors, anchor)?.id ??
      (table.isIncomplete || isImplicitAnchor(anchor) ? undefined : null);
  }

  /** Lists the anchors of the page at `path`, in text order. */
  listAnchors(path: string): PageAnchor[] {
    const storedTable = this.#getTable(getPathKey(path));
    return storedTable ? parseTable(storedTable).anchors : [];
  }

  /** Lists up to `limit` links of `page` whose destination exists and lacks their anchor. */
  listBrokenAnchors(page: { id: number; key: string }, limit = Infinity): BrokenAnchor[] {
    const { db, scope } = this.scopedDb;
    const linksJson = db.getValue<string>(sql`SELECT links FROM page_anchors WHERE page_id = ${page.id}`);
    if (!linksJson) return [];
    const links: AnchorLink[] = JSON.parse(linksJson);
    const rows = links.every(([position]) => position === 0)
      ? []
      : db.all<{ position: number; keyJson: string; key: string | null }>(sql`
      SELECT position, lookup_key AS keyJson, iif(state = 'page', target_key, NULL) AS key
      FROM links CROSS JOIN link_lookups l ON l.id = lookup_id WHERE page_id = ${page.id}`);
    // The stored resolutions apply to the whole wiki. A limited scope may resolve a link differently.
    const resolver = scope.sections && new LinkResolver(this.scopedDb);
    const keys = new Map(
      rows.map(({ position, keyJson, key }) => [position, resolver ? resolver.resolve(JSON.parse(keyJson)).key : key]),
    );
    return links.values().flatMap(([position, line, target, anchor]) => {
      const key = position ? keys.get(position) : page.key;
      if (!key || hasExactId(this.#getTable(key), anchor.toLowerCase()) || this.findAnchorId(key, anchor) !== null) {
        return [];
      }
      const getLinkFix = () => {
        const suggestion = suggestAnchor(this.listAnchors(key), anchor);
        return { target, anchor, replacements: suggestion ? [suggestion] : [] };
      };
      const formatMessage = () => {
        const table = this.#getTable(key)!;
        const [suggestion] = getLinkFix().replacements;
        return `line ${line}: the link to ${quoteValue(`${target}#${anchor}`)} names no heading or block of ${
          key === page.key ? "this page" : quoteValue(table.path)
        }${suggestion ? `; did you mean ${quoteValue(`#${suggestion}`)}?` : ""}`;
      };
      return [{ line, formatMessage, getLinkFix }];
    }).take(limit).toArray();
  }

  #getTable(key: string): StoredTable | undefined {
    const { db, scope } = this.scopedDb;
    if (!scope.includesPath(key)) return undefined;
    const table = this.#tables.get(key) ?? db.get<StoredTable>(sql`
      SELECT path, anchors AS json FROM pages CROSS JOIN page_anchors ON page_id = id WHERE key = ${key}`);
    this.#tables.set(key, table);
    return table;
  }
}

/** Searches the JSON for the start of a `StoredAnchor`, whose first element is its id. */
function hasExactId(table: StoredTable | undefined, id: string): boolean {
  return table?.json.includes(`[${JSON.stringify(id)}`) ?? false;
}

function parseTable(table: StoredTable): AnchorTable {
  if (table.parsed) return table.parsed;
  const stored: { anchors: StoredAnchor[]; isIncomplete?: true } = JSON.parse(table.json);
  const anchors = stored.anchors.map(([id, text, level, customId]): PageAnchor => (
    { kind: text !== undefined ? "heading" : id.startsWith("^") ? "block" : "html", id, text, level, customId }
  ));
  return table.parsed = { ...stored, anchors };
}

/** Suggests the id that is most similar to `anchor`, if at most a third of its characters differ. */
function suggestAnchor(anchors: PageAnchor[], anchor: string): string | undefined {
  const ids = anchors.map(({ id, customId }) => customId ?? id);
  const name = anchor.toLowerCase().replaceAll(" ", "-");
  const id = ids.length ? closest(name, ids) : undefined;
  return id && distance(name, id) <= name.length / 3 ? id : undefined;
}
