import assert from "node:assert/strict";
import * as fc from "fast-check";
import { createSearchWiki, listHighlights } from "./fixture.ts";

const PROPERTY_OPTIONS = { seed: 1, numRuns: 300 };
const arbitraryFragment = fc.constantFrom(
  ...'""--  *()+#:._/\\!\n\0\ud800😀缓存é\u0301ﷺ½',
  "queue",
  "NOT",
  "Карточки",
  "\r\n",
  "# ",
);
const arbitraryText = fc.oneof(
  fc.string({ unit: "binary" }),
  fc.string({ unit: arbitraryFragment, maxLength: 60, size: "max" }),
);

Deno.test("a hit at the end of a long page has the correct section, line and snippet", async () => {
  await using wiki = await createSearchWiki({
    long: `${"наполнитель filler text\n".repeat(5000)}## Tail\nwombatvalve`,
  });
  const [{ section, line, snippet }] = (await wiki.search("wombatvalve")).hits;
  assert.deepEqual({ section, line, snippet }, { section: "Tail", line: 5002, snippet: "[wombatvalve]" });
});

Deno.test("a BOM, CRLF and NFD do not affect a hit", async () => {
  const text = "---\ntags: [x]\n---\n# Top\nintro\n\n## Résumé\n\nthe déjà [vu] effect\n";
  await using wiki = await createSearchWiki({
    p1: text,
    p2: `\ufeff${text.replaceAll("\n", "\r\n").normalize("NFD")}`,
  });
  const { hits } = await wiki.search("deja");
  assert.deepEqual(
    hits.map((hit) => [hit.section.normalize(), hit.line, hit.snippet.normalize(), listHighlights(hit).length]),
    Array(2).fill(["Résumé", 9, "the [déjà] [vu] effect", 1]),
  );
});

Deno.test("the snippet shows the passage with the most query words", async () => {
  const filler = "lorem ipsum dolor\n".repeat(40);
  await using wiki = await createSearchWiki({
    page: `## A\nbank\n${filler}## B\nthe bank timed out\n${filler}## C\ntime`,
  });
  const [hit] = (await wiki.search("bank times")).hits;
  assert.deepEqual([hit.section, listHighlights(hit)], ["B", ["bank", "timed"]]);
});

Deno.test("a snippet", async (t) => {
  await using wiki = await createSearchWiki({
    links: "See [the queue](../ops/broker.md) and calls[i](x).",
    phrase: `bank slow bank slow bank\n${"lorem ipsum\n".repeat(40)}a slow\nday for the river bank`,
  });
  await t.step("omits link targets", async () => {
    assert.equal((await wiki.search("queue")).hits[0].snippet, "See the [queue] and calls[i](x).");
  });
  await t.step("includes a link target that has the only match", async () => {
    assert.deepEqual(listHighlights((await wiki.search("broker")).hits[0]), ["broker"]);
  });
  await t.step("shows a required phrase", async () => {
    assert.equal((await wiki.search('"river bank"')).hits[0].line, 43);
  });
});

Deno.test("max_chars", async (t) => {
  await using wiki = await createSearchWiki(
    Object.fromEntries([..."abcdef"].map((name) => [name, "queue and more ".repeat(90)])),
  );
  const { hits, ...rest } = await wiki.search("queue", { max_chars: 900 });
  await t.step("bounds the size of the response", () => {
    assert.ok(JSON.stringify({ ...rest, hits: hits.map(({ marks: _, ...hit }) => hit) }).length <= 900);
    assert.ok(hits.length > 1 && hits.length < 6);
  });
  await t.step("sets next_offset to the first omitted hit", () => {
    assert.equal(rest.next_offset, hits.length);
  });
  await t.step("lengthens snippets when there is space", async () => {
    assert.ok((await wiki.search("queue", { max_chars: 8000 })).hits[0].snippet.length > 400);
  });
  await t.step("is rejected if no hit fits", async () => {
    await assert.rejects(wiki.search("queue", { max_chars: 50 }), { code: "bad_request", message: /at least \d+/ });
  });
});

Deno.test("any query is accepted", async () => {
  await using wiki = await createSearchWiki({
    one: "won't std::map (draft) NOT queue 缓存",
    two: "Карточки é",
    empty: "",
  });
  const examples = ["won't", "std::map", "(draft", '"open', "NOT", "*", "C++", "a ".repeat(2000), "缓".repeat(4000)];
  await fc.assert(
    fc.asyncProperty(arbitraryText, fc.boolean(), fc.constantFrom("any", "all"), async (query, exact, match) => {
      const response = await wiki.search(query, { exact, match });
      assert.equal(response.count, response.hits.length);
    }),
    { ...PROPERTY_OPTIONS, numRuns: 1000, examples: examples.map((query) => [query, false, "any"]) },
  );
});

Deno.test("a word is found on its own line whatever surrounds it", async () => {
  await using wiki = await createSearchWiki({});
  await fc.assert(
    fc.asyncProperty(arbitraryText, arbitraryText, fc.boolean(), async (before, after, exact) => {
      await wiki.savePage("page", `${before} needle ${after}`.toWellFormed());
      const [hit] = (await wiki.search("needle", { exact })).hits;
      assert.deepEqual([hit.line, listHighlights(hit)], [before.split(/\r\n?|\n/).length, ["needle"]]);
      assert.ok(hit.snippet.isWellFormed());
    }),
    PROPERTY_OPTIONS,
  );
});

Deno.test("a hit's line number counts LF, CRLF and a bare CR as line endings", async () => {
  await using wiki = await createSearchWiki({ page: "one\rtwo\r\nthree\n\r## Last\rneedle" });
  for (const exact of [false, true]) {
    const [{ line, section }] = (await wiki.search("needle", { exact })).hits;
    assert.deepEqual({ line, section }, { line: 6, section: "Last" }, `exact: ${exact}`);
  }
});

Deno.test("exact matches any line ending with any other", async () => {
  const pages = { cr: "one\rtwo", crlf: "one\r\ntwo", lf: "one\ntwo" };
  await using wiki = await createSearchWiki(pages);
  for (const literal of Object.values(pages)) {
    assert.deepEqual(await wiki.findPaths(literal, { exact: true, sort: "path" }), ["cr", "crlf", "lf"]);
  }
});

Deno.test("exact finds every substring of a page", async () => {
  await using wiki = await createSearchWiki({});
  await fc.assert(
    fc.asyncProperty(arbitraryText, arbitraryText, arbitraryText, async (before, middle, after) => {
      const literal = middle.toWellFormed() || "x";
      await wiki.savePage("page", before.toWellFormed() + literal + after.toWellFormed());
      assert.deepEqual(await wiki.findPaths(literal, { exact: true }), ["page"]);
    }),
    PROPERTY_OPTIONS,
  );
});
