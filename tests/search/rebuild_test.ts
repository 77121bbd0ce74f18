import assert from "node:assert/strict";
import { openWiki } from "../../src/operations/open_wiki.ts";
import { refreshIndexes, writeMetadataValue, writePage } from "../../src/store/mod.ts";
import { repairWiki } from "../../src/store/verify/mod.ts";
import { createSearchWiki, UNSCOPED_WRITER } from "./fixture.ts";

/** A rebuild commits 200 pages at a time, newest first, so the page `oldest` is in the second batch. */
async function createTwoBatchWiki() {
  const wiki = await createSearchWiki({ oldest: "---\ntags: [city]\n---\nDie alten Häuser stehen am [[river]]." });
  await wiki.store.write(UNSCOPED_WRITER, (tx) => {
    for (let index = 0; index < 200; index++) {
      writePage(tx, { path: `filler/${index}`, text: "filler" });
    }
  });
  return wiki;
}

const REBUILDS = {
  "a reindex": (store, onProgress) => refreshIndexes(store, { force: true, onProgress }),
  "a repair": repairWiki,
  "a repair of a dropped table": (store, onProgress) => {
    store.db.exec("DROP TABLE search_entries");
    return repairWiki(store, onProgress);
  },
  "a change of languages": (store, onProgress) => refreshIndexes(store, { languages: ["german"], onProgress }),
  "a change of the analyzer": async (store, onProgress) => {
    await store.db.runTransaction(() => writeMetadataValue(store.db, "analyser", 0));
    await refreshIndexes(store, { onProgress });
  },
};

async function abortAfterFirstBatch(wiki, rebuild) {
  const other = await openWiki(wiki.files);
  await assert.rejects(rebuild(other, () => assert.fail("aborted")), /aborted/);
  await other.close();
}

for (const [name, rebuild] of Object.entries(REBUILDS)) {
  Deno.test(`search is complete after ${name} is interrupted in another connection`, async () => {
    await using wiki = await createTwoBatchWiki();
    await abortAfterFirstBatch(wiki, rebuild);
    assert.deepEqual(await wiki.findPaths("", { tag: "city" }), ["oldest"]);
    assert.deepEqual(await wiki.findPaths("Die alten Häuser", { exact: true }), ["oldest"]);
    assert.deepEqual(await wiki.findPaths("stehen"), ["oldest"]);
  });
}

Deno.test("search stems every page for a new language while the rebuild runs", async () => {
  await using wiki = await createTwoBatchWiki();
  let hits;
  await REBUILDS["a change of languages"](wiki.store, () => hits ??= wiki.findPaths('"Haus"'));
  assert.deepEqual(await hits, ["oldest"]);
});
