import assert from "node:assert/strict";
import { createBearerHeaders, createRunRequestInit, getPaths, openTestWiki } from "../support/wiki.ts";
import { createEmbeddedWiki } from "./fixture.ts";

const PAGES = { "open/money": "An invoice is due.", "open/pets": "A cat sleeps.", "open/water": "The river is deep." };

Deno.test("a page that contains no query word", async (t) => {
  await using wiki = await createEmbeddedWiki(PAGES);
  await t.step("is found by a hybrid search", async () => {
    const { mode, hits } = await wiki.search("kitten");
    assert.deepEqual([mode, getPaths(hits), hits[0].snippet], ["hybrid", ["open/pets"], "A cat sleeps."]);
  });
  await t.step("is not found by a keyword, exact or sorted search", async () => {
    wiki.modelServer.embeddedTexts.length = 0;
    for (const parameters of [{ mode: "keyword" }, { exact: true }, { sort: "path" }]) {
      assert.deepEqual(await wiki.findPaths("bill", parameters), []);
    }
    assert.deepEqual(wiki.modelServer.embeddedTexts, []);
  });
  await t.step("is found over MCP", async () => {
    await using agent = await wiki.mcp();
    assert.deepEqual(getPaths((await agent.call("wiki_search", { query: "bill" })).hits), ["open/money"]);
  });
});

Deno.test("a semantic hit shows its most similar passage", async () => {
  const filler = "The river is deep. ".repeat(40);
  await using wiki = await createEmbeddedWiki({
    ...PAGES,
    long: `---\nkind: é\n---\n# Long\n\n${filler}\n\n## Network\n\nWe retry.\n`,
  });
  const [{ path, snippet, line, section }] = (await wiki.search("flaky")).hits;
  assert.deepEqual([path, line, section], ["long", 8, "Network"]);
  assert.match(snippet, /^[# ]*Network We retry\./);
});

Deno.test("a page is found by the meaning of its fenced code", async () => {
  await using wiki = await createEmbeddedWiki({ ...PAGES, script: "Run this:\n\n```sh\nretry --all\n```\n" });
  const [{ path, snippet }] = (await wiki.search("flaky")).hits;
  assert.deepEqual([path, snippet], ["script", "retry --all"]);
});

Deno.test("the most similar page is found among hundreds", async () => {
  await using wiki = await createEmbeddedWiki({});
  const writes = Array.from({ length: 300 }, (_, index) => ({ path: `p${index}`, content: "A river." }));
  writes[250].content = "A cat.";
  for (let index = 0; index < writes.length; index += 100) {
    await wiki.rest("POST /batch", { writes: writes.slice(index, index + 100) });
  }
  await wiki.embedPages();
  assert.deepEqual(await wiki.findPaths("kitten"), ["p250"]);
});

Deno.test("semantic hits", async (t) => {
  await using wiki = await createEmbeddedWiki(
    { ...PAGES, "closed/pets": "---\ntags: [zoo]\n---\nA cat hunts mice." },
    { tokens: "s scoped read sections=open\n" },
  );
  await t.step("include all similar pages by default", async () => {
    assert.deepEqual((await wiki.findPaths("kitten")).sort(), ["closed/pets", "open/pets"]);
  });
  await t.step("respect filters", async () => {
    assert.deepEqual(await wiki.findPaths("kitten", { prefix: "open" }), ["open/pets"]);
    assert.deepEqual(await wiki.findPaths("kitten", { tag: "zoo" }), ["closed/pets"]);
  });
  await t.step("respect exclusions", async () => {
    assert.deepEqual(await wiki.findPaths("kitten -mice -river"), ["open/pets"]);
  });
  await t.step("respect required phrases", async () => {
    assert.deepEqual(await wiki.findPaths('kitten "hunts mice"'), ["closed/pets"]);
  });
  await t.step("respect match=all", async () => {
    assert.deepEqual(await wiki.findPaths("kitten", { match: "all" }), []);
  });
  await t.step("respect a token's scope", async () => {
    const scopedInit = { headers: createBearerHeaders("s") };
    assert.deepEqual(await wiki.findPaths("kitten", {}, scopedInit), ["open/pets"]);
    assert.deepEqual((await wiki.rest("GET /related?path=open/pets", undefined, scopedInit)).pages, []);
    await assert.rejects(wiki.rest("GET /related?path=closed/pets", undefined, scopedInit), { status: 404 });
  });
});

Deno.test("a page with the exact identifier ranks above a semantically closer page", async () => {
  await using wiki = await createEmbeddedWiki({
    ...PAGES,
    exact: `Call \`retry_invoice\` by the river. ${"The river is deep. ".repeat(10)}`,
    near: "A flaky bill.",
  });
  assert.equal((await wiki.findPaths("why does retry invoice fail", { mode: "keyword" }))[0], "exact");
  assert.notEqual((await wiki.findPaths("why does retry invoice fail"))[0], "exact");
  for (const query of ["retry_invoice", "why does retry_invoice fail"]) {
    const [first, ...rest] = await wiki.findPaths(query);
    assert.deepEqual([first, rest.includes("near")], ["exact", true], query);
  }
});

Deno.test("a superseded page ranks below its successor", async () => {
  await using wiki = await createEmbeddedWiki({
    old: "---\nsuperseded_by: new\n---\nWe retry.",
    new: "We retry.",
    ...PAGES,
  });
  assert.deepEqual(await wiki.findPaths("flaky"), ["new", "old"]);
});

Deno.test("pagination returns every hit once", async () => {
  const pages = Array.from(
    { length: 50 },
    (_, index) => [`p${index}`, `${["cat", "kitten"][index % 2]} number ${index}`],
  );
  const unrelatedPages = Array.from({ length: 150 }, (_, index) => [`q${index}`, "river"]);
  await using wiki = await createEmbeddedWiki({});
  const writes = [...pages, ...unrelatedPages].map(([path, content]) => ({ path, content }));
  for (let index = 0; index < writes.length; index += 50) {
    await wiki.rest("POST /batch", { writes: writes.slice(index, index + 50) });
  }
  await wiki.embedPages();
  const allPaths = await wiki.findPaths("kitten", { limit: 100 });
  const paginatedPaths = [];
  for (let offset = 0; offset < 60; offset += 7) {
    paginatedPaths.push(...await wiki.findPaths("kitten", { limit: 7, offset }));
  }
  assert.deepEqual(paginatedPaths, allPaths);
  assert.equal(new Set(allPaths).size, allPaths.length);
  assert.ok(allPaths.length >= 48 && allPaths.every((path) => path.startsWith("p")));
});

Deno.test("before a changed page is embedded", async (t) => {
  await using wiki = await createEmbeddedWiki(PAGES);
  await wiki.put("open/pets", "A bill is late.");
  await wiki.rest("DELETE /pages/open/water");
  await t.step("the write has not called the model", () => {
    assert.deepEqual(wiki.modelServer.embeddedTexts, []);
  });
  await t.step("its new text is found by keyword", async () => {
    assert.deepEqual(await wiki.findPaths("bill"), ["open/pets", "open/money"]);
  });
  await t.step("its previous text is not found semantically", async () => {
    assert.deepEqual([await wiki.findPaths("kitten"), await wiki.findPaths("stream")], [[], []]);
  });
});

Deno.test("without a model", async (t) => {
  await using wiki = await openTestWiki();
  await wiki.put("a", "text");
  await t.step("only an explicit hybrid search has a notice", async () => {
    assert.equal((await wiki.rest("GET /search?q=cat")).notice, undefined);
    assert.match((await wiki.rest("GET /search?q=cat&mode=hybrid")).notice, /no model is set/);
  });
  await t.step("related pages have the state off", async () => {
    assert.deepEqual(await wiki.rest("GET /related?path=a"), { state: "off", pages: [] });
  });
});

Deno.test("search falls back to keywords with a notice if the model fails", async () => {
  await using wiki = await createEmbeddedWiki(PAGES);
  wiki.modelServer.interceptRequest = () => new Response("at /srv/private", { status: 503 });
  const { mode, notice, ...response } = await wiki.search("cat bill");
  assert.deepEqual([mode, notice], ["keyword", "Searched by keyword only: the embeddings URL returned HTTP 503."]);
  assert.deepEqual(response, await wiki.search("cat bill", { mode: "keyword" }));
});

Deno.test("related pages", async (t) => {
  await using wiki = await createEmbeddedWiki({ ...PAGES, same: "A kitten plays.", half: "A kitten by a stream." });
  await t.step("are the most similar other pages", async () => {
    const { state, pages } = await wiki.rest("GET /related?path=open/pets");
    assert.deepEqual([state, getPaths(pages), pages[0].similarity], ["ready", ["same", "half"], 1]);
  });
  await t.step("are pending for a page that is not embedded", async () => {
    await wiki.put("fresh", "A cat.");
    assert.deepEqual(await wiki.rest("GET /related?path=fresh"), { state: "pending", pages: [] });
  });
  await t.step("are found without calling the model", () => {
    assert.deepEqual(wiki.modelServer.embeddedTexts, []);
  });
});

Deno.test("the warning about a semantic duplicate", async (t) => {
  await using wiki = await createEmbeddedWiki(PAGES, { tokens: "s scoped write sections=mine\n" });
  const writeAndGetWarnings = async (path, init) => (await wiki.put(path, crypto.randomUUID(), {}, init)).warnings;
  assert.equal(
    (await wiki.put("mine/billing", "The bill must be paid.", {}, createRunRequestInit("one"))).warnings,
    undefined,
  );
  await wiki.put("mine/network", "We retry.", {}, createRunRequestInit("one"));
  await wiki.embedPages();
  await t.step("is not sent to another run", async () => {
    assert.equal(await writeAndGetWarnings("notes", createRunRequestInit("other")), undefined);
  });
  await t.step("is not sent to a token that cannot read the older page", async () => {
    assert.equal(
      await writeAndGetWarnings("mine/notes", {
        headers: { ...createBearerHeaders("s"), ...createRunRequestInit("one").headers },
      }),
      undefined,
    );
  });
  await t.step("is sent with the next write of the same run", async () => {
    assert.deepEqual(await writeAndGetWarnings("notes", createRunRequestInit("one")), [{
      kind: "duplicate",
      message: 'the new page "mine/billing" says much the same as "open/money"; consider merging them',
    }]);
  });
  await t.step("is sent only once", async () => {
    assert.equal(await writeAndGetWarnings("notes", createRunRequestInit("one")), undefined);
  });
});
