import assert from "node:assert/strict";
import { createBearerHeaders, createRunRequestInit, getPaths, openTestWiki } from "../support/wiki.ts";
import { getRedirectLocation, openUrl, submitForm } from "./form_client.ts";

const movePath = (wiki, from, to, init) => wiki.rest("POST /move", { from, to }, init);
const getUrls = (page) =>
  page.select("article :is(a, img)").filter((element) => !element.closest(".byline"))
    .map((element) => element.getAttribute("href") ?? element.getAttribute("src"));

Deno.test("the old URL of a moved path", async (test) => {
  await using wiki = await openTestWiki();
  for (const path of ["ops/run", "ops/deep/db", "ops/é #1", "used", "short", "solo"]) await wiki.put(path, "one\n");
  await wiki.rest("PUT /files/ops/pic.png", "image");
  await movePath(wiki, "ops", "interim");
  await movePath(wiki, "interim", "docs/ops");
  await wiki.rest("DELETE /pages/used");
  await wiki.put("short", "two\n");
  await movePath(wiki, "short", "used");
  await movePath(wiki, "solo", "removed");
  await wiki.rest("DELETE /pages/removed");
  const pageRoutes = [
    "w",
    "edit",
    "source",
    "blame",
    "history",
    "diff",
    "backlinks",
    "graph",
    "browse",
    "move",
    "delete",
  ];
  const expectedLocations = [
    ...pageRoutes.map((route) => [`/${route}/ops/run`, `/${route}/docs/ops/run`]),
    ...["w", "browse", "graph", "move"].map((route) => [`/${route}/ops`, `/${route}/docs/ops`]),
    ...["edit", "source", "blame", "history", "files"].map((route) => [`/${route}/ops`, "/w/docs/ops"]),
    ["/browse/OPS/deep?offset=1", "/browse/docs/ops/deep?offset=1"],
    ["/w/interim", "/w/docs/ops"],
    ["/w/ops/%C3%A9%20%231", "/w/docs/ops/%C3%A9%20%231"],
    ["/files/ops/pic.png", "/files/docs/ops/pic.png"],
    ["/search?q=one&prefix=ops", "/search?q=one&prefix=docs%2Fops"],
    ["/diff/short?from=1", "/diff/used?from=2"],
    ["/w/solo", "/w/removed"],
    ["/w/ops/run?rev=1", null],
    ["/w/ops/unknown", null],
    ["/files/ops/unknown.png", null],
  ];
  for (const [url, expectedLocation] of expectedLocations) {
    await test.step(`${url} redirects to ${expectedLocation}`, async () => {
      assert.equal(await getRedirectLocation(wiki, url), expectedLocation);
    });
  }

  await test.step("serves a new page at that path", async () => {
    await wiki.put("ops/run", "new\n");
    assert.deepEqual(
      [await getRedirectLocation(wiki, "/w/ops/run"), await getRedirectLocation(wiki, "/w/ops")],
      [null, null],
    );
  });
});

Deno.test("an old revision", async (test) => {
  await using wiki = await openTestWiki();
  const text = "![](pic.png) [[db]] [r](../top.md) [s](/w/ops/deep) [a](/w/ops/deep/db)\n";
  for (const path of ["top", "ops/deep/db"]) await wiki.put(path, "text\n");
  await wiki.rest("PUT /files/ops/pic.png", "image");
  for (const path of ["ops/run", "ops/deleted"]) await wiki.put(path, text);
  await wiki.put("ops/run", "replaced\n");
  await wiki.rest("DELETE /pages/ops/deleted");
  await movePath(wiki, "ops", "docs/ops");
  await movePath(wiki, "docs/ops/deep/db", "docs/ops/deep/store");
  await movePath(wiki, "docs/ops/run", "run");
  await wiki.put("db", "An unrelated page with the old name.\n");
  const expectedUrls = [
    "/files/docs/ops/pic.png",
    "/w/docs/ops/deep/store",
    "/w/top",
    "/w/docs/ops/deep",
    "/w/docs/ops/deep/store",
  ];

  for (const url of ["/w/run?rev=1", "/w/ops/run?rev=1", "/w/ops/deleted?rev=1"]) {
    await test.step(`at ${url} links to its former destinations`, async () => {
      assert.deepEqual(getUrls(await openUrl(wiki, url)), expectedUrls);
    });
  }

  await test.step("is restored over REST with its links rewritten", async () => {
    const { warnings } = await wiki.rest("POST /restore?path=run", { rev: 1 });
    assert.deepEqual(
      [await wiki.text("run"), warnings.map(({ kind }) => kind)],
      ["![](docs/ops/pic.png) [[store]] [r](top.md) [s](/w/docs/ops/deep) [a](/w/docs/ops/deep/store)\n", ["relinked"]],
    );
  });

  await test.step("of a deleted page is restored over MCP with working links", async () => {
    await using agent = await wiki.mcp();
    await agent.client.callTool({ name: "wiki_restore_revision", arguments: { path: "ops/deleted", rev: 1 } });
    assert.deepEqual(getUrls(await openUrl(wiki, "/w/ops/deleted")), expectedUrls);
  });

  await test.step("keeps its stored text", async () => {
    assert.equal((await wiki.rest("GET /pages/run?rev=1")).content, text);
  });

  await test.step("is restored byte for byte if its links still resolve", async () => {
    await wiki.put("stable", "[[Top]] [[missing]]\r\n");
    await wiki.put("stable", "replaced");
    await movePath(wiki, "db", "database");
    assert.equal((await wiki.rest("POST /restore?path=stable", { rev: 1 })).warnings, undefined);
    assert.equal(await wiki.text("stable"), "[[Top]] [[missing]]\r\n");
  });

  await test.step("follows two pages that exchanged paths", async () => {
    for (const path of ["left", "right"]) await wiki.put(path, "text");
    await wiki.put("pair", "[l](/w/left) [r](/w/right)");
    for (const [from, to] of [["left", "spare"], ["right", "left"], ["spare", "right"]]) await movePath(wiki, from, to);
    assert.deepEqual(getUrls(await openUrl(wiki, "/w/pair?rev=1")), ["/w/right", "/w/left"]);
  });
});

Deno.test("an undo after a move by another run", async (test) => {
  await using wiki = await openTestWiki();
  const text = "[a](/w/ops/a)\n\nfirst\n\nsecond\n\n[b](/w/ops/b)\n";
  const expectedText = text.replaceAll("/w/ops/", "/w/docs/");
  const init = createRunRequestInit("cleanup");
  for (const path of ["ops/a", "ops/b"]) await wiki.put(path, "text\n");
  for (const path of ["deleted", "emptied", "shortened"]) await wiki.put(path, text);
  await wiki.rest("DELETE /pages/deleted", undefined, init);
  await wiki.put("emptied", "no links\n", {}, init);
  await wiki.put("shortened", "first\n\nsecond\n\n[b](/w/ops/b)\n", {}, init);
  await movePath(wiki, "ops", "docs");
  await wiki.rest("POST /undo", { run: "cleanup" });

  for (const path of ["deleted", "emptied", "shortened"]) {
    await test.step(`restores the links of the ${path} page with their new paths`, async () => {
      assert.equal(await wiki.text(path), expectedText);
    });
  }
});

Deno.test("a token that is limited to a section", async (test) => {
  await using wiki = await openTestWiki({ tokens: "tok-all ann write\ntok-pub bob write sections=pub\n" });
  const [admin, limited] = ["tok-all", "tok-pub"].map((token) => ({ headers: createBearerHeaders(token) }));
  await wiki.put("pub/team/plan", "text", {}, admin);
  await wiki.rest("PUT /files/pub/team/pic.png", "image", admin);
  for (const text of ["[[plan]] ![](team/pic.png)", "replaced"]) await wiki.put("pub/index", text, {}, admin);
  await movePath(wiki, "pub/team", "hr/layoffs", admin);

  await test.step("is not redirected out of it", async () => {
    for (const url of ["/w/pub/team", "/w/pub/team/plan", "/files/pub/team/pic.png", "/graph?prefix=pub/team"]) {
      assert.equal(await getRedirectLocation(wiki, url, limited), null, url);
    }
  });

  await test.step("learns no new path from an old revision", async () => {
    assert.doesNotMatch((await openUrl(wiki, "/w/pub/index?rev=1", limited)).html, /layoffs/);
  });

  await test.step("learns no new path from another user's restore, whose links work", async () => {
    await wiki.rest("POST /restore?path=pub/index", { rev: 1 }, admin);
    assert.doesNotMatch((await openUrl(wiki, "/source/pub/index", limited)).html, /layoffs/);
    assert.deepEqual(getUrls(await openUrl(wiki, "/w/pub/index", admin)), [
      "/w/hr/layoffs/plan",
      "/files/hr/layoffs/pic.png",
    ]);
  });
});

Deno.test("a deleted page", async (test) => {
  await using wiki = await openTestWiki();
  for (const path of ["spec", "other", "parent", "parent/child"]) await wiki.put(path, `${path} text\n`);
  await wiki.rest("DELETE /pages/spec");
  await movePath(wiki, "other", "spec");

  await test.step("is listed while another page has its path", async () => {
    assert.partialDeepStrictEqual((await wiki.rest("GET /deleted")).pages, [{
      path: "spec",
      rev: 1,
      path_in_use: true,
    }]);
  });

  await movePath(wiki, "spec", "away");
  await test.step("is named by the page to which its URL redirects", async () => {
    assert.match((await openUrl(wiki, "/w/spec")).text, /A page at spec was deleted.*Restore the page.*other text/);
  });

  await test.step("is restorable from Deleted after the other page has left", async () => {
    const [form] = (await openUrl(wiki, "/deleted")).select(".rows form");
    await submitForm(
      wiki,
      await openUrl(wiki, `${form.getAttribute("action")}?rev=${form.querySelector("input").value}`),
    );
    assert.deepEqual([await wiki.text("spec"), getPaths((await wiki.rest("GET /deleted")).pages)], ["spec text\n", []]);
  });

  await test.step("is named above its child pages", async () => {
    await wiki.rest("DELETE /pages/parent");
    assert.match((await openUrl(wiki, "/w/parent")).text, /A page at parent was deleted.*Restore the page.*child/);
  });
});

Deno.test("a move to a path with a trailing slash", async (test) => {
  await using wiki = await openTestWiki();
  await wiki.put("ops/run", "text");

  await test.step("keeps the name", async () => {
    assert.equal((await submitForm(wiki, await openUrl(wiki, "/move/ops/run"), { to: "docs/" })).url, "/w/docs/run");
  });

  await test.step("renames a source that also has one", async () => {
    assert.equal((await movePath(wiki, "docs/", "manual/")).to, "manual");
  });

  await test.step("can name the top level, also in a batch", async () => {
    await wiki.rest("POST /batch", { writes: [{ op: "move", from: "manual/run", to: "/" }] });
    assert.equal(await wiki.text("run"), "text");
  });
});
