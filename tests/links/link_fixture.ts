import { getGraph, getLinks } from "../../src/operations/links.ts";
import { lintWiki } from "../../src/operations/lint.ts";
import { movePage } from "../../src/operations/move.ts";
import { createStoreContext, performOperation, runWriteTransaction } from "../../src/operations/operation.ts";
import { openWiki } from "../../src/operations/open_wiki.ts";
import * as store from "../../src/store/mod.ts";
import { createTempDirectory } from "../support/processes.ts";
import { createEmptyStore } from "../support/store.ts";

/** Opens a wiki in a temporary directory. `entries` maps each path to a page's text or a file's bytes. */
export async function createLinkFixture(entries = {}) {
  const directory = createTempDirectory();
  const wiki = await openWiki(await createEmptyStore(directory.path));
  wiki.db.exec("PRAGMA synchronous = OFF");
  const withScope = (sections?) => {
    const context = createStoreContext(
      wiki,
      {},
      { role: "write", scope: new store.AccessScope(sections), via: "cli", isOperator: true, run: "r" },
    );
    const runWrite = (body) => runWriteTransaction(context, "tester", body);
    return {
      context,
      put: (entries) =>
        runWrite((tx) => {
          for (const [path, text] of Object.entries(entries)) {
            if (typeof text === "string") store.writePage(tx, { path, text });
            else store.writeStoredFile(tx, path, text);
          }
        }),
      remove: (path) =>
        runWrite((tx) => {
          const [page, file] = [store.findPage(tx, path), store.findFile(tx, path)];
          if (page) store.deleteStoredPage(tx, page);
          if (file) store.deleteStoredFile(tx, file);
        }),
      readText: (path) => store.readRevisionText(wiki.db, store.requirePage(context, path).revision_id),
      move: (from, to) => performOperation(movePage, context, { from, to }),
      getLinks: (path, input = {}) => performOperation(getLinks, context, { path, ...input }),
      listTargets: async (path) =>
        (await performOperation(getLinks, context, { path })).outgoing.map((link) => link.path),
      getGraph: (input = {}) => performOperation(getGraph, context, input),
      lint: (input = {}) => performOperation(lintWiki, context, input),
      listFindings: async (kind) =>
        (await performOperation(lintWiki, context, { kind, limit: 1000 })).issues.map(({ path, message }) =>
          `${path}: ${message}`
        ),
    };
  };
  await withScope().put(entries);
  return {
    ...withScope(),
    withScope,
    async [Symbol.asyncDispose]() {
      await wiki.close();
      directory[Symbol.dispose]();
    },
  };
}

export const SAMPLE_FILE_BYTES = new Uint8Array([1, 2, 3]);
