import { join } from "node:path";
import { Checkout } from "../../src/citations/checkout.ts";
import { mountCheckout } from "../../src/repository/mod.ts";
import { getPaths, openTestWiki } from "../support/wiki.ts";
import { readTree, writeTree } from "../sync/directory_fixtures.ts";
import { createGitRepository } from "../sync/git_fixtures.ts";

/** Opens a new store, as a server would, for the checkout at `root`. */
export async function openMountedWiki(root, { beforeMount, templatesDirectory } = {}) {
  const wiki = await openTestWiki({ policy: { openCheckout: () => Promise.resolve(new Checkout(root)) } });
  await beforeMount?.(wiki);
  mountCheckout(wiki.wiki, Deno.realPathSync(root), { getAuthor: () => "local", templatesDirectory });
  return {
    ...wiki,
    listPaths: async () => getPaths((await wiki.rest("GET /pages?limit=1000")).pages).sort(),
    listDeletedPages: async () => (await wiki.rest("GET /deleted")).pages,
    appendLog: (entry, fields) => wiki.rest("POST /log", { entry, ...fields }),
    listLogEntries: async (query = "") => (await wiki.rest(`GET /log${query}`)).entries.map(({ text }) => text),
  };
}

/** Creates a repository whose first commit has `pages` in .wiki/, and a wiki that is mounted on its clone. */
export async function openCheckout(pages = {}, options = {}) {
  const repository = createGitRepository({ "main.ts": "export const a = 1;\n" });
  const directory = join(repository.clone, ".wiki");
  writeTree(directory, pages);
  repository.commit({}, "Add the pages");
  const wiki = await openMountedWiki(repository.clone, options);
  return {
    ...repository,
    wiki,
    directory,
    writeFiles: (files) => writeTree(directory, files),
    readFiles: () => readTree(directory),
    async [Symbol.asyncDispose]() {
      await wiki[Symbol.asyncDispose]();
      repository[Symbol.dispose]();
    },
  };
}
