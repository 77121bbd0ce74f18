import {
  getBaseName,
  getParentPath,
  getPathKey,
  joinPath,
  listAncestorPaths,
  replacePathPrefix,
} from "../../core/mod.ts";
import { buildPrefixCondition, type Database, sql } from "../../store/mod.ts";
import { toFileKey, toFilePath, type WikiPathRef } from "./stored_entries.ts";

/**
 * Patterns for Windows device names, keyed by their first letter. The names are also reserved when followed by spaces
 * or an extension.
 */
const DEVICE_SUFFIXES = { a: "ux", c: "on|onin\\$|onout\\$|om[0-9¹²³]", l: "pt[0-9¹²³]", n: "ul", p: "rn" };

/** Characters that Windows forbids between `before` and `after`, which are zero-width regular expressions. */
const FORBIDDEN_CHARACTERS = [
  { before: "", characters: '<>:"|?*', after: "" },
  { before: "", characters: ". ", after: "(?=/|$)" },
  ...Object.entries(DEVICE_SUFFIXES).map(([letter, suffix]) => ({
    before: "(?<=^|/)",
    characters: letter + letter.toUpperCase(),
    after: `(?=(?:${suffix}) *(?:[./]|$))`,
  })),
];

/** Each pattern matches a forbidden character or its percent-encoding at any depth, such as `%3F` and `%253F`. */
const ESCAPE_PATTERNS = FORBIDDEN_CHARACTERS.map(({ before, characters, after }) =>
  new RegExp(`${before}(?:[${characters}]|%(?:25)*(?:${[...characters].map(formatHex).join("|")}))${after}`, "gi")
);

/**
 * Percent-encodes what Windows forbids in the segments of `name`: `Why?.md` becomes `Why%3F.md`, and `aux.md` becomes
 * `%61ux.md`. A `%` is encoded only where it would be read as such an escape, so `100%.md` and `a%20b.md` are unchanged.
 */
export function escapeFileName(name: string): string {
  const escapeMatch = (match: string) => match.length === 1 ? `%${formatHex(match)}` : `%25${match.slice(1)}`;
  return ESCAPE_PATTERNS.reduce((text, pattern) => text.replace(pattern, escapeMatch), name);
}

/** The inverse of `escapeFileName`. Forbidden characters that are not escaped in `name` are returned unchanged. */
export function unescapeFileName(name: string): string {
  if (!name.includes("%")) return name;
  const unescapeMatch = (match: string) => match.replace(/^%../, decodeURIComponent);
  return ESCAPE_PATTERNS.reduceRight((text, pattern) => text.replace(pattern, unescapeMatch), name);
}

function formatHex(character: string): string {
  return character.charCodeAt(0).toString(16).toUpperCase();
}

/**
 * Stores the unescaped `fileName`, which is relative to the wiki root, if it differs from the default for `pathRef`.
 */
export function saveOriginalFileName(db: Database, pathRef: WikiPathRef, fileName: string): void {
  const key = toFileKey(pathRef);
  const getStemKey = (segment = "") => getPathKey(segment).replace(/(\.md)+$/, "");
  const pathSegments = pathRef.path.split("/");
  const name = fileName.split("/")
    .map((segment, index) =>
      getStemKey(segment) === getStemKey(pathSegments[index]) ? segment : unescapeFileName(segment)
    )
    .join("/");
  if (name === toFilePath(pathRef)) db.run(sql`DELETE FROM original_file_names WHERE key = ${key}`);
  else db.run(sql`INSERT OR REPLACE INTO original_file_names VALUES (${key}, ${pathRef.path}, ${name})`);
}

/**
 * Returns the escaped file name of `pathRef`, relative to `prefix`. A file or directory that already exists in the
 * replica `replicaId` retains its name there. An export passes no `replicaId` and uses the name from any replica,
 * provided that an import maps it back to the same path.
 */
export function getEscapedFileName(db: Database, prefix: string, pathRef: WikiPathRef, replicaId?: number): string {
  const name = replacePathPrefix(getOriginalFileName(db, pathRef), prefix, "");
  if (escapeFileName(name) === name) return name;
  return listAncestorPaths(name).map((ancestor) => {
    const segment = getBaseName(ancestor);
    const escaped = escapeFileName(segment);
    if (escaped === segment) return segment;
    const key = ancestor === name ? toFileKey(pathRef) : getPathKey(joinPath(prefix, ancestor));
    const existing = findExistingSegment(db, key, replicaId);
    const isReusable = existing && (unescapeFileName(existing) === segment || (replicaId && existing === segment));
    return isReusable ? existing : escaped;
  }).join("/");
}

/** Unescapes the file name `name`, which is relative to `prefix`, and returns it relative to the wiki root. */
export function resolveFileName(db: Database, prefix: string, name: string): string {
  if (unescapeFileName(name) === name) return joinPath(prefix, name);
  return name.split("/").reduce((parent, segment) => {
    const literal = joinPath(parent, segment);
    const key = getPathKey(literal);
    // The key of a page ends in exactly one ".md", also for a file named "a.mdx" or "a.md.md".
    const isLiteral = db.get(sql`
      SELECT 1 FROM literal_file_keys WHERE (${buildPrefixCondition(sql`key`, key)}) OR key = ${
        key.replace(/(\.md)*$/, ".md")
      }`);
    return isLiteral ? literal : joinPath(parent, unescapeFileName(segment));
  }, prefix);
}

/** The last segment of the name that a replica has for the file or directory with this `key`. */
function findExistingSegment(db: Database, key: string, replicaId?: number): string | undefined {
  const base = db.get<{ key: string; name: string }>(sql`
    SELECT key, name FROM replica_bases
    WHERE replica_id IN (SELECT id FROM replicas WHERE id = coalesce(${replicaId}, id)) AND ${
      buildPrefixCondition(sql`key`, key)
    }`);
  // `base.name` is relative to the replica's prefix, so the segments are aligned at the end.
  return base?.name.split("/").at(key.split("/").length - base.key.split("/").length - 1);
}

/**
 * Returns the unescaped file name of `pathRef`, relative to the wiki root: the stored name, or else the default name in
 * the original form of its directory.
 */
export function getOriginalFileName(db: Database, pathRef: WikiPathRef): string {
  return findStoredFileName(db, pathRef) ??
    joinPath(getOriginalDirectoryName(db, getParentPath(pathRef.path)), getBaseName(toFilePath(pathRef)));
}

/** Updates the stored file names for `moves`. Each segment that is still in the path retains its original form. */
export function updateFileNamesAfterMove(
  db: Database,
  kind: WikiPathRef["kind"],
  moves: { from: string; to: string }[],
): void {
  const namedMoves = moves.map(({ from, to }) => ({ from: { kind, path: from }, to: { kind, path: to } }))
    .map((move) => ({ ...move, name: findStoredFileName(db, move.from) })).filter(({ name }) => name);
  for (const { from } of namedMoves) saveOriginalFileName(db, from, toFilePath(from));
  for (const { from, to, name } of namedMoves) {
    const originalSegments = name!.split("/");
    const originalsBySegment = new Map(
      toFilePath(from).split("/").map((segment, index) => [segment, originalSegments[index]]),
    );
    saveOriginalFileName(
      db,
      to,
      toFilePath(to).split("/").map((segment) => originalsBySegment.get(segment) ?? segment).join("/"),
    );
  }
}

function findStoredFileName(db: Database, pathRef: WikiPathRef): string | undefined {
  return db.getValue(
    sql`SELECT name FROM original_file_names WHERE key = ${toFileKey(pathRef)} AND path = ${pathRef.path}`,
  );
}

/**
 * Returns the directory `path` in its original Unicode form, so that a new page does not create an NFC duplicate of an
 * NFD directory.
 */
function getOriginalDirectoryName(db: Database, path: string): string {
  // An ASCII name has only one Unicode form.
  if (!/\P{ASCII}/u.test(path)) return path;
  const key = getPathKey(path);
  const descendantName = db.getValue<string>(
    sql`SELECT name FROM original_file_names WHERE key > ${`${key}/`} AND key < ${`${key}0`}`,
  );
  const name = descendantName?.split("/", path.split("/").length).join("/");
  return name?.normalize("NFC") === path
    ? name
    : joinPath(getOriginalDirectoryName(db, getParentPath(path)), getBaseName(path));
}
