import * as operations from "../../src/operations/mod.ts";
import { openWiki } from "../../src/operations/open_wiki.ts";
import { AccessScope, refreshIndexes, writePage } from "../../src/store/mod.ts";
import { createTempDirectory } from "../support/processes.ts";
import { createEmptyStore } from "../support/store.ts";

export const UNSCOPED_WRITER = { author: "", via: "cli", run: "", scope: AccessScope.ALL };

/** Creates a temporary wiki with `pages`, a record of text by path. Its clock advances one second per reading. */
export async function createSearchWiki(pages, { languages = [] } = {}) {
  const directory = createTempDirectory();
  const files = await createEmptyStore(directory.path);
  let seconds = 0;
  const store = await openWiki(files, () => new Date(Date.UTC(2026, 0, 1, 0, 0, seconds++)));
  await refreshIndexes(store, { languages });
  const client = createSearchClient(store, AccessScope.ALL);
  for (const [path, content] of Object.entries(pages)) await client.savePage(path, content);
  return {
    ...client,
    files,
    withScope: (...sections) => createSearchClient(store, new AccessScope(sections)),
    async [Symbol.asyncDispose]() {
      await store.close();
      directory[Symbol.dispose]();
    },
  };
}

export function createSearchClient(store, scope) {
  const context = operations.createStoreContext(store, {}, { role: "write", scope, via: "rest", run: "test" });
  const runOperation = (name, input) => operations.performOperation(operations[name], context, input);
  const search = (query, options) => runOperation("searchWiki", { query, ...options });
  return {
    store,
    context,
    runOperation,
    search,
    savePage: (path, content, options) => runOperation("updatePage", { path, content, ...options }),
    findPaths: async (query, options) => (await search(query, options)).hits.map(({ path }) => path),
  };
}

/** Writes enough filler pages to reach the flush threshold, and waits until all pending pages are in a segment. */
export async function flushPendingPages(store) {
  await store.write(UNSCOPED_WRITER, (tx) => {
    for (let index = 0; index < 16; index++) {
      writePage(tx, { path: `filler/${index}`, text: `${crypto.randomUUID()} ${crypto.randomUUID()}` });
    }
  });
  await store.backgroundTask.waitUntilIdle();
}

/** Returns the highlighted text of each match in a hit's snippet, without the brackets. */
export function listHighlights({ snippet, marks }) {
  return marks.map(([start, end]) => snippet.slice(start + 1, end - 1));
}
