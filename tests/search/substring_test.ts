import assert from "node:assert/strict";
import * as fc from "fast-check";
import { ScopedTextIndex } from "../../src/search/query/scoped_text_index.ts";
import { writePage } from "../../src/store/mod.ts";
import { createSearchWiki, UNSCOPED_WRITER } from "./fixture.ts";

const FRAGMENTS = [
  ..."get User HTTP Server running nationalization dying skies Häuser café 東京 v3 11 x E4021 strlen".split(" "),
  ...["_", "__", "___", "\\_", ".", "::", "/", "-", "++", " ", " ", "\n", "\n# ", "\x1b[31m", "e\u0301", "\u212a"],
  "a1".repeat(70),
];
const arbitraryText = fc.string({ unit: fc.constantFrom(...FRAGMENTS), minLength: 2, maxLength: 8 });

/** Writes `texts`, by default as p0, p1 and so on, followed by more pages than a search scans without the index. */
async function createWikiWithTexts(texts, { languages = [], getPath = (index) => `p${index}` } = {}) {
  const wiki = await createSearchWiki({}, { languages });
  await wiki.store.write(UNSCOPED_WRITER, (tx) => {
    texts.forEach((text, index) => writePage(tx, { path: getPath(index), text }));
    for (let index = 0; index < 100; index++) writePage(tx, { path: `filler/${index}`, text: "?" });
  });
  await wiki.store.backgroundTask.waitUntilIdle();
  return wiki;
}

Deno.test("an exact search finds every page that contains the query", async () => {
  const texts = await fc.sample(arbitraryText, { seed: 1, numRuns: 90 });
  await using wiki = await createWikiWithTexts(texts, { languages: ["german"] });
  // These pages stay pending, and the others are in a segment.
  for (const index of [0, 1, 2]) await wiki.savePage(`p${index}`, texts[index] += " pendingIdentifiers");
  await fc.assert(
    fc.asyncProperty(
      fc.nat(texts.length - 1),
      fc.nat(),
      fc.integer({ min: 4, max: 16 }),
      async (page, start, length) => {
        const query = texts[page].slice(start % texts[page].length).slice(0, length);
        const hits = await wiki.findPaths(query, { exact: true, limit: 100 });
        const missing = [...texts.keys()].filter((index) =>
          texts[index].includes(query) && !hits.includes(`p${index}`)
        );
        assert.deepEqual(missing, [], JSON.stringify(query));
      },
    ),
    { seed: 2, numRuns: 400 },
  );
});

Deno.test("the index narrows an identifier to the pages that may contain it", async () => {
  await using wiki = await createWikiWithTexts(["db.getUserName()", "get the user name", "getUserNames", "getUser"]);
  assert.deepEqual(new ScopedTextIndex(wiki.context, {}).findPagesWithIdentifier("etusernam"), new Set([1, 3]));
});

Deno.test("an indexed exact search applies the filter and the scope", async () => {
  const paths = ["a/one", "a/deep/two", "b/three"];
  await using wiki = await createWikiWithTexts(paths.map(() => "getUserName"), { getPath: (index) => paths[index] });
  const findPaths = async (client, filter) => (await client.findPaths("etUserNam", { exact: true, ...filter })).sort();
  assert.deepEqual(await findPaths(wiki, { prefix: "a/deep" }), ["a/deep/two"]);
  assert.deepEqual(await findPaths(wiki.withScope("a")), ["a/deep/two", "a/one"]);
  assert.deepEqual(await findPaths(wiki.withScope("c")), []);
});
