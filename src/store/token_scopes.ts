import { dirname, join, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { getPathKey, getTopLevelSection, parsePath, tryStat } from "../core/mod.ts";
import type { Database } from "./database.ts";
import { readMetadataValue, writeMetadataValue } from "./meta.ts";
import { AccessScope } from "./scope.ts";

/** The scopes of the section-limited tokens, or "unknown" if a token file cannot be read. */
export type TokenScopes = AccessScope[] | "unknown";

/**
 * Records that a server uses the token file `file`, so that a move in any process can read its tokens. Registered files
 * that do not exist for this server are unregistered.
 */
export async function registerTokenFile(db: Database, file: string): Promise<void> {
  const listCurrentFiles = () =>
    [...new Set([...listRegisteredFiles(db).filter(tryStat), resolve(file)])]
      .filter((path) => path !== getDefaultTokenFile(db));
  if (isDeepStrictEqual(listCurrentFiles(), listRegisteredFiles(db))) return;
  await db.runTransaction(() => writeMetadataValue(db, "token_files", listCurrentFiles()));
}

/**
 * Returns the section-limited scopes in the token file in the database's directory and in every registered token file.
 */
export function listTokenScopes(db: Database): TokenScopes {
  const defaultFile = getDefaultTokenFile(db);
  const scopes: AccessScope[] = [];
  for (const file of [defaultFile, ...listRegisteredFiles(db)]) {
    try {
      scopes.push(...parseScopes(Deno.readTextFileSync(file)));
    } catch (error) {
      // A registered file that this process cannot find may still be mounted in the server's container.
      if (file !== defaultFile || !(error instanceof Deno.errors.NotFound)) return "unknown";
    }
  }
  return scopes;
}

/** Returns whether some token may read the page at `pagePath` but not `destinationPath`. */
export function isDestinationOutsideReaderScope(
  scopes: TokenScopes,
  pagePath: string,
  destinationPath: string,
): boolean {
  if (scopes === "unknown") {
    return getPathKey(getTopLevelSection(pagePath)) !== getPathKey(getTopLevelSection(destinationPath));
  }
  return scopes.some((scope) => scope.includesPath(pagePath) && !scope.includesPath(destinationPath));
}

/**
 * Parses the scopes in the token file `text`. Unlike the server's parser, it accepts a malformed file, whose tokens
 * become valid again once the file is fixed.
 */
function parseScopes(text: string): AccessScope[] {
  const limits = text.replace(/(^|\s)#.*/gm, "").matchAll(/\ssections=(\S+)/g);
  return Array.from(limits, ([, sections]) => new AccessScope(sections.split(",").map(decodeSection)));
}

function decodeSection(encoded: string): string {
  return parsePath(decodeURIComponent(encoded));
}

function getDefaultTokenFile(db: Database): string {
  return join(dirname(resolve(db.file)), "tokens");
}

function listRegisteredFiles(db: Database): string[] {
  return readMetadataValue<string[]>(db, "token_files") ?? [];
}
