import assert from "node:assert/strict";
import { registerTokenFile } from "../../src/store/token_scopes.ts";
import { refreshIndexes } from "../../src/store/mod.ts";
import { sql } from "../../src/store/sql.ts";
import { verifyWiki } from "../../src/store/verify/mod.ts";
import { startServer } from "../support/processes.ts";
import { createBearerHeaders, createRunRequestInit, getPaths, openTestWiki } from "../support/wiki.ts";

const TOKENS = "limited guest write sections=pub\n";
const GUEST_REQUEST_INIT = { headers: createBearerHeaders("limited") };

async function openLinkedWiki(text = "[[plan]]", tokens = TOKENS) {
  const wiki = await openTestWiki({ tokens });
  await wiki.put("hr/plan", "Plan");
  await wiki.put("pub/a", text);
  return wiki;
}

const movePage = (wiki, from, to, init?) => wiki.rest(`POST /move?path=${from}`, { to }, init);
const listTargets = async (wiki, path, init?) =>
  getPaths((await wiki.rest(`GET /links?path=${path}`, undefined, init)).outgoing);

Deno.test("a link whose rewrite would disclose its destination is redirected instead", async () => {
  const text = "[[plan]] [a](../hr/plan.md) [b](/w/hr/plan/later) ![c](/files/hr/plan/c.png)";
  await using wiki = await openLinkedWiki(text);
  await wiki.rest("PUT /files/hr/plan/c.png", "bytes");
  await movePage(wiki, "hr/plan", "hr/layoffs");
  await wiki.put("hr/layoffs/later", "Later");
  assert.equal(await wiki.text("pub/a"), text);
  assert.deepEqual(await listTargets(wiki, "pub/a"), [
    "hr/layoffs",
    "hr/layoffs",
    "hr/layoffs/later",
    "hr/layoffs/c.png",
  ]);
  assert.deepEqual(await listTargets(wiki, "pub/a", GUEST_REQUEST_INIT), [null, null, null, null]);
});

Deno.test("backlinks, the graph, lint and rendering follow a redirect", async () => {
  await using wiki = await openLinkedWiki();
  await movePage(wiki, "hr/plan", "hr/layoffs");
  assert.deepEqual((await wiki.rest("GET /links?path=hr/layoffs")).backlinks, ["pub/a"]);
  assert.deepEqual((await wiki.rest("GET /graph?path=pub/a")).nodes[0].links, ["hr/layoffs"]);
  assert.deepEqual((await wiki.rest("GET /lint?kind=broken_link")).issues, []);
  assert.match(await (await wiki.fetch("/w/pub/a")).text(), /href="\/w\/hr\/layoffs">plan</);
});

Deno.test("a redirect's index rows", async (test) => {
  await using wiki = await openLinkedWiki();
  await movePage(wiki, "hr/plan", "hr/layoffs");
  await test.step("pass verification", async () => {
    assert.deepEqual((await verifyWiki(wiki.wiki)).problems.listed, []);
  });

  await test.step("survive a rebuild of the indexes", async () => {
    await refreshIndexes(wiki.wiki, { force: true });
    assert.deepEqual(await listTargets(wiki, "pub/a"), ["hr/layoffs"]);
  });
});

Deno.test("a link across sections is rewritten when every token that reads it may read its destination", async () => {
  for (
    const tokens of ["", "t ann read sections=pub,hr\n", "t ann read sections=hr\n", "# t ann read sections=pub\n"]
  ) {
    await using wiki = await openLinkedWiki("[[plan]]", tokens);
    await movePage(wiki, "hr/plan", "hr/layoffs");
    assert.equal(await wiki.text("pub/a"), "[[layoffs]]", tokens);
  }
});

Deno.test("a move respects the -auth-tokens file of a server in another process", async () => {
  await using wiki = await openLinkedWiki("[[plan]]", "");
  Deno.writeTextFileSync(`${wiki.dir}/custom`, TOKENS);
  await using _server = await startServer(["-data", wiki.dir, "-auth-tokens", `${wiki.dir}/custom`]);
  await movePage(wiki, "hr/plan", "hr/layoffs");
  assert.equal(await wiki.text("pub/a"), "[[plan]]");
});

Deno.test("no link is rewritten across sections while a server's token file is unreadable", async () => {
  await using wiki = await openLinkedWiki("[[plan]]", "");
  await wiki.put("hr/index", "[[plan]]");
  await registerTokenFile(wiki.wiki.db, `${wiki.dir}/missing`);
  assert.deepEqual((await movePage(wiki, "hr/plan", "hr/layoffs")).relinked_pages, ["hr/index"]);
});

Deno.test("links are rewritten across sections again once a server has started without the missing token file", async () => {
  await using wiki = await openLinkedWiki("[[plan]]", "");
  await registerTokenFile(wiki.wiki.db, `${wiki.dir}/missing`);
  await registerTokenFile(wiki.wiki.db, `${wiki.dir}/tokens`);
  assert.equal((await movePage(wiki, "hr/plan", "hr/layoffs")).relinked_pages.length, 1);
});

Deno.test("a redirect follows later moves of either page", async () => {
  await using wiki = await openLinkedWiki("[a](../hr/plan.md)");
  await movePage(wiki, "hr/plan", "hr/layoffs");
  await movePage(wiki, "hr", "people");
  await movePage(wiki, "pub/a", "pub/deep/a");
  assert.equal(await wiki.text("pub/deep/a"), "[a](../hr/plan.md)");
  assert.deepEqual(await listTargets(wiki, "pub/deep/a"), ["people/layoffs"]);
});

Deno.test("a redirected link is rewritten once its destination is readable", async () => {
  await using wiki = await openLinkedWiki();
  await movePage(wiki, "hr/plan", "hr/layoffs");
  await movePage(wiki, "hr/layoffs", "pub/news");
  assert.equal(await wiki.text("pub/a"), "[[news]]");
});

Deno.test("a relative link that discloses no new name is rewritten when its page moves", async () => {
  await using wiki = await openLinkedWiki("[a](../hr/plan.md)");
  await movePage(wiki, "pub/a", "pub/deep/a");
  assert.equal(await wiki.text("pub/deep/a"), "[a](../../hr/plan.md)");
});

Deno.test("a redirect takes precedence over a new page at the old path", async () => {
  await using wiki = await openLinkedWiki();
  await movePage(wiki, "hr/plan", "hr/layoffs");
  await wiki.put("hr/plan", "Another plan");
  await wiki.put("pub/a", "Edited [[plan]]");
  await wiki.put("pub/b", "[[plan]]");
  assert.deepEqual([await listTargets(wiki, "pub/a"), await listTargets(wiki, "pub/b")], [["hr/layoffs"], ["hr/plan"]]);
});

Deno.test("undoing the move removes the redirect", async () => {
  await using wiki = await openLinkedWiki();
  await movePage(wiki, "hr/plan", "hr/layoffs", createRunRequestInit("move"));
  await wiki.rest("POST /undo", { run: "move" });
  await wiki.put("hr/layoffs", "Unrelated");
  assert.deepEqual(await listTargets(wiki, "pub/a"), ["hr/plan"]);
});

Deno.test("a link that an undo restores regains its redirect", async () => {
  await using wiki = await openLinkedWiki();
  await movePage(wiki, "hr/plan", "hr/layoffs");
  await wiki.put("pub/a", "No link", {}, createRunRequestInit("edit"));
  await wiki.rest("POST /undo", { run: "edit" });
  assert.deepEqual(await listTargets(wiki, "pub/a"), ["hr/layoffs"]);
});

Deno.test("deleting a revision's text deletes the redirects of links that the page no longer has", async () => {
  await using wiki = await openLinkedWiki();
  await movePage(wiki, "hr/plan", "hr/layoffs");
  await wiki.put("pub/a", "No link");
  const { db } = wiki.wiki;
  db.run(sql`DELETE FROM bodies WHERE revision_id = (SELECT id FROM revisions WHERE key = 'pub/a' AND rev = 1)`);
  assert.deepEqual(db.all(sql`SELECT target FROM link_redirects`), []);
});

Deno.test("a link that a section-limited mover may not rewrite follows the move", async () => {
  await using wiki = await openLinkedWiki();
  await wiki.put("hr/index", "[a](/w/pub/a)");
  assert.equal((await movePage(wiki, "pub/a", "pub/b", GUEST_REQUEST_INIT)).relinked, 0);
  assert.deepEqual([await wiki.text("hr/index"), await listTargets(wiki, "hr/index")], ["[a](/w/pub/a)", ["pub/b"]]);
});
