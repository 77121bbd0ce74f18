import { getBaseName, getParentPath, getTopLevelSection, joinPath, listAncestorPaths } from "../core/mod.ts";
import { buildPrefixCondition, parseLogPath, type ScopedDatabase, type Sql, sql, toSqlList } from "../store/mod.ts";
import {
  getFileLookupKey,
  getUnredirectedLookupKey,
  INDEX_PAGE_NAMES,
  type LinkLookupKey,
  listMainLanguageKeys,
  stripMdExtension,
} from "./lookup_key.ts";

/** A page, a file, or a section that has no page of its own. */
export interface LinkDestination {
  state: "page" | "file" | "section";
  key: string;
  path: string;
}

/** An `external` link points outside the wiki, so it is neither reported nor rendered as a link. */
export type LinkResolution =
  | LinkDestination
  | { state: "broken" | "external"; key?: undefined; path?: undefined }
  | { state: "ambiguous"; key?: undefined; path?: undefined; candidates: string[] };

const MAX_CANDIDATES = 5;
const LINK_NAMES = sql`link_names`;
/** Matches the lowercase content of an attribute of C or C++, such as `[[noreturn]]` or `[[gnu::cold]]`. */
const CPP_ATTRIBUTE_PATTERN = new RegExp(
  "^(?:assume|carries_dependency|deprecated|fallthrough|(?:un)?likely|maybe_unused|no_unique_address|nodiscard|" +
    String.raw`noreturn|(?:clang|gnu|gsl|msvc)::\w+)(?:\(.*\))?$`,
);

/**
 * Resolves lookup keys within the scope of `scopedDb`. `dependencies` collects each path key and name that was queried,
 * since the result can change only if one of them does.
 */
export class LinkResolver {
  readonly dependencies = new Set<string>();

  /** The relations that replace `link_names` in queries by key and by name. */
  readonly #namesByKey: Sql;
  readonly #namesByName: Sql;

  /** @param selectNames Derives, from the table `link_names`, another relation in which to resolve links. */
  constructor(private readonly scopedDb: ScopedDatabase, selectNames = (linkNames: Sql) => linkNames) {
    this.#namesByKey = selectNames(LINK_NAMES);
    this.#namesByName = selectNames(sql`link_names INDEXED BY link_names_by_name`);
  }

  resolve(lookupKey: LinkLookupKey | undefined): LinkResolution {
    if (!lookupKey) return { state: "external" };
    if (lookupKey[0] === "redirect") {
      return this.#findDestination([lookupKey[1] === "file" ? "files" : "w", lookupKey[2]]) ??
        this.resolve(getUnredirectedLookupKey(lookupKey));
    }
    return this.#findDestination(lookupKey) ?? this.classifyUnresolved(lookupKey);
  }

  /** Returns the resolution of `lookupKey`, which has no destination and is not a redirect. */
  classifyUnresolved(lookupKey: LinkLookupKey | undefined): LinkResolution {
    const fileKey = getFileLookupKey(lookupKey);
    const isExternal = !fileKey || fileKey[0] === "site" || isLogLookup(fileKey) ||
      fileKey[0] === "name" && CPP_ATTRIBUTE_PATTERN.test(fileKey[2]) || this.#isSkippedFile(lookupKey!);
    return { state: isExternal ? "external" : "broken" };
  }

  #findDestination(lookupKey: LinkLookupKey): LinkResolution | undefined {
    const [type, ...keys] = lookupKey;
    const [key, name] = keys;
    switch (type) {
      case "name":
        return this.#findByName(key, name);
      case "file_name":
        return this.#findPageOrFile(key) ?? this.#findByFileName(key);
      case "page_url":
        return this.#findByPageUrl(key, name, getFileLookupKey(lookupKey));
      case "w":
        return this.#findByKey("page", stripMdExtension(key)) ?? this.#findSection(stripMdExtension(key));
      case "files":
        return this.#findByKey("file", key);
      default:
        return this.#findTranslatedPath(keys) ?? (type === "site" ? this.#findBySiteAlias(keys) : undefined);
    }
  }

  /** Finds the entry with the base name of the missing `key`, in the main language or elsewhere in the vault. */
  #findByFileName(key: string): LinkResolution | undefined {
    const name = stripMdExtension(getBaseName(key));
    // During an import most misses are pages that do not exist yet. One query and one dependency decide those.
    if (!this.scopedDb.db.getValue(sql`SELECT 1 FROM ${this.#namesByName} WHERE name = ${name}`)) {
      this.dependencies.add(formatNameDependency("", name));
      return undefined;
    }
    return this.#findFirstPath(listMainLanguageKeys(key)) ?? this.#findByName(getParentPath(key), getBaseName(key));
  }

  #findFirstPath(keys: string[]): LinkDestination | undefined {
    return findFirstResult(keys, (key) => this.#findPageOrFile(key) ?? this.#findDirectory(key));
  }

  /** Finds the first of `keys`. A missing translation falls back to the main language, as does a section's page. */
  #findTranslatedPath(keys: string[]): LinkDestination | undefined {
    const destination = this.#findFirstPath(keys);
    if (destination && destination.state !== "section") return destination;
    const original = this.#findFirstPath((destination ? [destination.key] : keys).flatMap(listMainLanguageKeys));
    return destination && original?.state !== "page" ? destination : original;
  }

  #findByPageUrl(directory: string, key: string, fileKey: LinkLookupKey | undefined): LinkResolution | undefined {
    const byFile = fileKey && this.#findDestination(fileKey);
    const byUrl = this.#findTranslatedPath([key]) ??
      (byFile ? undefined : this.#findDescendant(getParentPath(key), getBaseName(key), "alias"));
    return byUrl?.key && byUrl.key !== byFile?.key && this.#isInHugoTree(directory) ? byUrl : byFile;
  }

  #isInHugoTree(directory: string): boolean {
    return [...listAncestorPaths(directory).reverse(), ""].some((ancestor) =>
      this.#findByKey("page", joinPath(ancestor, "_index"))
    );
  }

  /** Finds the page that lists the absolute URL `keys[0]` under `aliases:`, preferring the linking page's language. */
  #findBySiteAlias(keys: string[]): LinkDestination | undefined {
    const alias = `/${keys[0]}`;
    this.dependencies.add(formatNameDependency("", alias));
    const { db, scope } = this.scopedDb;
    const pages = db.all<LinkDestination>(sql`
      SELECT 'page' AS state, key, path FROM ${this.#namesByName}
      WHERE name = ${alias} AND +kind = 'alias' AND ${scope.toSqlCondition(sql`key`)} ORDER BY key`);
    if (pages.length < 2) return pages[0];
    const roots = keys.slice(1).flatMap((key) => [key, ...listMainLanguageKeys(key)])
      .map((key) => key.slice(0, -keys[0].length)).sort((a, b) => b.length - a.length);
    return findFirstResult(roots, (root) => pages.find(({ key }) => key.startsWith(root)));
  }

  /** Whether the link names a file that an import or a sync skipped. `recordSkippedFiles` re-resolves such links. */
  #isSkippedFile(lookupKey: LinkLookupKey): boolean {
    const [type, ...keys] = getFileLookupKey(lookupKey)!;
    const { db, scope } = this.scopedDb;
    // The table is empty during a first import, and this query costs a tenth of the one below.
    if (type === "w" || type === "files" || !db.getValue(sql`SELECT 1 FROM skipped_files`)) return false;
    const paths = type === "name" ? [] : [...keys, ...lookupKey[0] === "page_url" ? [lookupKey[2]] : []];
    const name = type === "name" || type === "file_name" ? getBaseName(keys.at(-1)!) : undefined;
    return db.get(sql`
      SELECT 1 FROM skipped_files
      WHERE (key IN ${toSqlList(paths.flatMap(listAncestorPaths))} OR name IN (${name}, ${name && `${name}.md`}))
        AND ${scope.toSqlCondition(sql`key`)}`) !== undefined;
  }

  /**
   * Searches the top-level section of `directory`, then the whole wiki. In each it tries the exact path, the nearest
   * path suffix, then the nearest alias.
   */
  #findByName(directory: string, name: string): LinkResolution | undefined {
    const ancestors = directory ? listAncestorPaths(directory).reverse() : [];
    const searchFrom = (root: string, directories: string[]) =>
      this.#findPageOrFile(joinPath(root, name)) ??
        findFirstResult(
          directories,
          (ancestor) =>
            this.#findPageOrFile(joinPath(ancestor, name)) ?? this.#findDescendant(ancestor, name, "suffix"),
        ) ??
        findFirstResult(directories, (ancestor) => this.#findDescendant(ancestor, name, "alias"));
    // An LLM wiki (`SECTION/wiki/`) is self-contained, so it matches pages of other sections only by full path.
    const isLlmWiki = directory.split("/")[1] === "wiki";
    return (directory ? searchFrom(getTopLevelSection(directory), ancestors) : undefined) ??
      searchFrom("", isLlmWiki ? [] : [""]) ??
      findFirstResult([...ancestors, ""], (ancestor) => this.#findDirectory(joinPath(ancestor, name)));
  }

  #findPageOrFile(key: string): LinkDestination | undefined {
    const pageKey = stripMdExtension(key);
    return (key === pageKey ? this.#findByKey("file", key) : undefined) ?? this.#findByKey("page", pageKey);
  }

  #findDirectory(key: string): LinkDestination | undefined {
    const section = key === stripMdExtension(key) ? this.#findSection(key) : undefined;
    return section &&
      (findFirstResult(INDEX_PAGE_NAMES, (name) => this.#findByKey("page", `${key}/${name}`)) ?? section);
  }

  #findByKey(kind: "page" | "file", key: string): LinkDestination | undefined {
    this.dependencies.add(key);
    if (!this.scopedDb.scope.includesPath(key)) return undefined;
    const path = this.scopedDb.db.getValue<string>(
      sql`SELECT path FROM ${this.#namesByKey} WHERE kind = ${kind} AND key = ${key}`,
    );
    return path === undefined ? undefined : { state: kind, key, path };
  }

  #findSection(key: string): LinkDestination | undefined {
    this.dependencies.add(key);
    const [descendant] = this.scopedDb.scope.includesPath(key)
      ? listFirstTwoDescendants(this.scopedDb, key, this.#namesByKey)
      : [];
    return descendant && { state: "section", key, path: descendant.path.split("/", key.split("/").length).join("/") };
  }

  #findDescendant(directory: string, name: string, matchType: "suffix" | "alias"): LinkResolution | undefined {
    const bareName = stripMdExtension(name);
    const matchCondition = matchType === "alias" ? sql`name = ${bareName} AND +kind = 'alias'` : sql`
      name = ${getBaseName(bareName)} AND (+kind = 'page' OR +kind = 'file' AND ${Number(bareName === name)})
      AND substr(key, -length(${bareName}) - 1) = ${`/${bareName}`}`;
    const candidates = this.scopedDb.db.all<LinkDestination>(sql`
      SELECT iif(kind = 'file', 'file', 'page') AS state, key, path FROM ${this.#namesByName}
      WHERE ${matchCondition} AND ${buildPrefixCondition(sql`key`, directory)} AND ${
        this.scopedDb.scope.toSqlCondition(sql`key`)
      }
      ORDER BY key DESC LIMIT ${MAX_CANDIDATES}`).reverse();
    // Further candidates cannot remove an ambiguity, so only two are recorded as dependencies. They are the last two,
    // since a section's pages are moved or deleted in key order.
    if (candidates.length > 1 && matchType === "suffix") {
      for (const { key } of candidates.slice(-2)) this.dependencies.add(key);
    } else this.dependencies.add(formatNameDependency(directory, bareName));
    return candidates.length > 1
      ? { state: "ambiguous", candidates: candidates.map(({ path }) => path) }
      : candidates[0];
  }
}

/** Whether `lookupKey` refers to a wiki's log, which is always readable although it is not a page. */
function isLogLookup(lookupKey: LinkLookupKey): boolean {
  if (!["name", "path", "file_name"].includes(lookupKey[0])) return false;
  return parseLogPath(`${stripMdExtension(lookupKey[0] === "name" ? lookupKey[2] : lookupKey[1])}.md`) !== undefined;
}

/** Lists the dependencies that are invalidated when a page or file with `aliases` is added or removed at `key`. */
export function listInvalidatedDependencies(key: string, aliases: string[] = []): string[] {
  const directories = ["", ...listAncestorPaths(key)];
  const suffixes = directories.slice(0, -1).map((directory) => key.slice(directory ? directory.length + 1 : 0));
  return [
    key,
    ...directories.flatMap((directory, depth) =>
      [...suffixes.slice(depth), ...aliases].map((name) => formatNameDependency(directory, name))
    ),
  ];
}

/** Lists the ancestors of `key` that contain no other page, and so are created and removed with that page. */
export function listSinglePageSections(scopedDb: Pick<ScopedDatabase, "db">, key: string): string[] {
  const sections: string[] = [];
  for (let ancestor = getParentPath(key); ancestor; ancestor = getParentPath(ancestor)) {
    if (listFirstTwoDescendants(scopedDb, ancestor).some((page) => page.key !== key)) break;
    sections.push(ancestor);
  }
  return sections;
}

function listFirstTwoDescendants(
  { db }: Pick<ScopedDatabase, "db">,
  key: string,
  names = LINK_NAMES,
): { key: string; path: string }[] {
  return db.all(sql`
    SELECT key, path FROM ${names} WHERE kind = 'page' AND key > ${`${key}/`} AND key < ${`${key}0`}
    ORDER BY key LIMIT 2`);
}

/** No path key contains `//`, so a name dependency never equals a path dependency. */
function formatNameDependency(directory: string, name: string): string {
  return `${directory}//${name}`;
}

function findFirstResult<Item, Result>(
  items: readonly Item[],
  find: (item: Item) => Result | undefined,
): Result | undefined {
  for (const item of items) {
    const result = find(item);
    if (result) return result;
  }
}
