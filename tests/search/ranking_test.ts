import assert from "node:assert/strict";
import { openWiki } from "../../src/operations/open_wiki.ts";
import { AccessScope } from "../../src/store/mod.ts";
import { createSearchClient, createSearchWiki } from "./fixture.ts";

const createFiller = (wordCount) => Array.from({ length: wordCount }, (_, index) => `w${index}`).join(" ");

Deno.test("a allPaths question finds the page that answers it", async () => {
  await using wiki = await createSearchWiki({
    chatter: "Why did we decide to do it? We did, and we decide to do so again.",
    answer: "Invoices go through a queue because the bank API times out.",
    half: "The mail queue is long.",
  });
  assert.equal((await wiki.findPaths("why did we decide to queue invoices?"))[0], "answer");
});

Deno.test("a word scores for each query prefix that it matches, in either order", async () => {
  await using wiki = await createSearchWiki({
    ...Object.fromEntries(Array.from({ length: 8 }, (_, index) => [`filler${index}`, createFiller(5)])),
    both: "the kubernetes cluster is big",
    once: "the kubelet daemon is big",
    twice: "kubelet kubelet daemon is big",
  });
  for (const query of ["kube kubern", "kubern kube"]) {
    assert.deepEqual(await wiki.findPaths(query), ["both", "twice", "once"], query);
  }
});

Deno.test("each ranking signal boosts a page", async (t) => {
  const plainText = `cache ${createFiller(100)} eviction`;
  const cases = {
    title: ["boosted", plainText, { title: "Cache" }],
    heading: ["boosted", `## cache\n${createFiller(100)} eviction`],
    path: ["cache/boosted", plainText],
    passage: ["boosted", `eviction w0 cache ${createFiller(99)}`],
  };
  for (const [name, [path, ...rest]] of Object.entries(cases)) {
    await t.step(name, async () => {
      await using wiki = await createSearchWiki({ plain: plainText });
      await wiki.savePage(path, ...rest);
      assert.deepEqual(await wiki.findPaths("cache eviction"), [path, "plain"]);
    });
  }
});

Deno.test("a superseded page", async (t) => {
  await using wiki = await createSearchWiki({
    old: "---\nsuperseded_by: new\n---\nQueue queue.",
    older: "---\nstatus: superseded\n---\nQueue.",
    new: "We use a queue for all of the invoices now.",
  });
  const { hits } = await wiki.search("queue");
  await t.step("ranks below a current page", () => {
    assert.deepEqual(hits.map(({ path }) => path), ["new", "old", "older"]);
  });
  await t.step("is flagged in its hit", () => {
    const flags = hits.map((hit) => [hit.superseded_by, hit.superseded]);
    assert.deepEqual(flags, [[undefined, undefined], ["new", undefined], [undefined, true]]);
  });
});

Deno.test("pagination returns the same sequence of hits for any page size", async () => {
  await using wiki = await createSearchWiki({});
  const createText = (index) =>
    `${index % 9 ? "alpha" : "alphabet"} ${"beta ".repeat(index % 4)}${createFiller(index % 30)}`;
  const writes = Array.from({ length: 330 }, (_, index) => ({
    path: `s${index % 2}/p${index}`,
    content: createText(index),
  }));
  for (const { path, content } of writes) await wiki.savePage(path, content);
  const cases = [
    ["alpha", {}, 330],
    ["alpha beta", {}, 330],
    ["alpha", { prefix: "s1" }, 165],
    ["alpha beta", { match: "all" }, 247],
    ['"beta beta"', {}, 164],
    ["alpha", { sort: "-updated" }, 330],
    ["lpha", { exact: true }, 330],
    ["", {}, 330],
  ];
  for (const [query, options, expectedCount] of cases) {
    const allPaths = await wiki.findPaths(query, { ...options, limit: 1000 });
    assert.equal(new Set(allPaths).size, expectedCount, query);
    const paginatedPaths = [];
    for (let offset = 0; offset !== undefined;) {
      const response = await wiki.search(query, { ...options, limit: offset ? 70 : 7, offset });
      paginatedPaths.push(...response.hits.map(({ path }) => path));
      offset = response.next_offset;
    }
    assert.deepEqual(paginatedPaths, allPaths, query);
  }
});

const SEARCH_TYPES = {
  "a keyword search": { query: "queue" },
  "a search without a query": { query: "" },
  "an exact search": { query: "queue", exact: true },
};

for (const [name, searchOptions] of Object.entries(SEARCH_TYPES)) {
  Deno.test(name, async (t) => {
    await using wiki = await createSearchWiki({});
    await wiki.savePage("a/one", "---\ntags: [ops]\nkind: decision\n---\nqueue", { author: "ann" });
    await wiki.savePage("b/two", "queue", { author: "ann" });
    await wiki.savePage("b/two", "queue again", { author: "bob" });
    const findPaths = (options) => wiki.findPaths(undefined, { ...searchOptions, ...options });
    await t.step("applies filters", async () => {
      for (const filter of [{ prefix: "a" }, { author: "ann" }, { tag: "ops" }, { kind: "decision" }]) {
        assert.deepEqual(await findPaths(filter), ["a/one"]);
      }
      assert.deepEqual(await findPaths({ updated_after: "2026-01-02" }), []);
    });
    await t.step("applies the sort order", async () => {
      assert.deepEqual(await findPaths({ contributor: "ann", sort: "-updated" }), ["b/two", "a/one"]);
      assert.deepEqual(await findPaths({ sort: "title" }), ["a/one", "b/two"]);
    });
  });
}

Deno.test("pages outside a caller's scope do not affect its responses", async () => {
  await using wiki = await createSearchWiki({ "open/p1": "falcon", "open/p2": "osprey", "open/p3": "mergers" });
  const runQueries = () =>
    Promise.all(
      ["falcon osprey", "takeover", "takeovre", "takeo", "acquisiti", "mergor", '"takeover"', "-falcon", ""]
        .flatMap((query) => [false, true].map((exact) => wiki.withScope("open").search(query, { exact }))),
    );
  const before = await runQueries();
  for (const name of ["p1", "p2", "p3"]) await wiki.savePage(`secret/${name}`, "falcon takeover acquisition mergo");
  assert.deepEqual(await runQueries(), before);
});

Deno.test("search reflects a change from another connection", async (t) => {
  await using wiki = await createSearchWiki({ lemur: "first" });
  const other = createSearchClient(await openWiki(wiki.files), AccessScope.ALL);
  assert.deepEqual(await wiki.findPaths("first"), ["lemur"]);
  await t.step("edit", async () => {
    await other.savePage("lemur", "second");
    assert.deepEqual([await wiki.findPaths("first"), await wiki.findPaths("second")], [[], ["lemur"]]);
  });
  await t.step("move", async () => {
    await other.runOperation("movePage", { from: "lemur", to: "zoo/lemur" });
    assert.deepEqual(await wiki.findPaths("zoo"), ["zoo/lemur"]);
  });
  await t.step("delete", async () => {
    await other.runOperation("deletePage", { path: "zoo/lemur" });
    assert.deepEqual(await wiki.findPaths("second"), []);
  });
  await other.store.close();
});
