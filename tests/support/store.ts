import { join } from "node:path";
import { openWiki } from "../../src/operations/open_wiki.ts";
import { refreshIndexes } from "../../src/store/mod.ts";
import { createTempDirectory } from "./processes.ts";

let emptyDatabase;

const getWikiFiles = (directory) => ({ database: join(directory, "wiki.db"), revisions: join(directory, "revisions") });

async function buildEmptyDatabase() {
  using directory = createTempDirectory();
  const files = getWikiFiles(directory.path);
  const wiki = await openWiki(files);
  await refreshIndexes(wiki);
  await wiki.close();
  return Deno.readFileSync(files.database);
}

/**
 * Writes an empty wiki's database into the existing `directory`, and returns the paths for `openWiki`. It is a copy of
 * one that is created once, because running the migrations takes ten times as long as opening the result.
 */
export async function createEmptyStore(directory) {
  const files = getWikiFiles(directory);
  Deno.writeFileSync(files.database, await (emptyDatabase ??= buildEmptyDatabase()), { mode: 0o600 });
  return files;
}
