import assert from "node:assert/strict";
import { listBrokenLinks, resolveLinkTargets } from "../../src/links/link_queries.ts";
import { requirePage } from "../../src/store/mod.ts";
import { createLinkFixture, SAMPLE_FILE_BYTES } from "./link_fixture.ts";

Deno.test("a dot in a name does not start an extension", async () => {
  await using wiki = await createLinkFixture({
    vue: "",
    "vue.js": "",
    "api-v2.1": "",
    home: "[[vue.js]] [[api-v2.1]]",
  });
  assert.deepEqual(await wiki.listTargets("home"), ["vue.js", "api-v2.1"]);
  assert.deepEqual((await wiki.getLinks("vue")).backlinks, []);
});

Deno.test("a name that matches two pages equally is ambiguous", async () => {
  await using wiki = await createLinkFixture({ "api/auth": "", "web/auth": "", home: "[[api/auth]] [[auth]]" });
  assert.deepEqual((await wiki.getLinks("home")).outgoing, [
    { target: "api/auth", path: "api/auth" },
    { target: "auth", path: null, candidates: ["api/auth", "web/auth"] },
  ]);
  assert.deepEqual((await wiki.getLinks("api/auth")).backlinks, ["home"]);
  assert.deepEqual((await wiki.getLinks("web/auth")).backlinks, []);
  assert.match((await wiki.listFindings("ambiguous_link")).join(), /^home: line 1: .*"api\/auth" or "web\/auth"/);
});

Deno.test("each link syntax resolves relative to its page", async () => {
  const pages = [
    "Note",
    "a/Note",
    "v/Top",
    "v/a/Note",
    "v/a/Top",
    "v/b/c/Note",
    "v/d/README",
    "v/e/x",
    "w/Far",
    "v/Café",
  ];
  await using wiki = await createLinkFixture({
    ...Object.fromEntries(pages.map((path) => [path, ""])),
    "v/k8s": "---\naliases: [Kubernetes]\n---\n",
    "v/img/pic.png": SAMPLE_FILE_BYTES,
  });
  for (
    const [from, kind, target, expected] of [
      ["v/a/p", "wiki", "note", "v/a/Note"],
      ["v/b/p", "wiki", "Note.md", "v/b/c/Note"],
      ["v/b/p", "wiki", "a/Note", "v/a/Note"],
      ["v/b/p", "wiki", "/a/Note", "a/Note"],
      ["v/a/p", "wiki", "Top", "v/Top"],
      ["v/a/p", "wiki", "./Top", "v/a/Top"],
      ["v/p", "wiki", "Note", "ambiguous"],
      ["p", "wiki", "Note", "Note"],
      ["v/p", "wiki", "Far", "w/Far"],
      ["v/p", "wiki", "kubernetes", "v/k8s"],
      ["v/p", "wiki", "Cafe\u0301", "v/Café"],
      ["v/p", "wiki", "pic.png", "v/img/pic.png"],
      ["v/p", "wiki", "e", "v/e"],
      ["v/p", "wiki", "ote", "broken"],
      ["v/a/p", "url", "../img/pic.png", "v/img/pic.png"],
      ["v/a/p", "url", "../../img/pic.png", "v/img/pic.png"],
      ["v/p", "url", "../../../v/img/pic.png", "v/img/pic.png"],
      ["p", "url", "/files/v/img/pic.png", "v/img/pic.png"],
      ["v/a/p", "url", "../d/", "v/d/README"],
      ["v/a/p", "url", "../Note/", "v/a/Note"],
      ["v/a/p", "url", "../Note.md", "broken"],
      ["p", "url", "/w/V/e", "v/e"],
      ["v/p", "url", "/w/Top", "broken"],
      ["v/a/p", "url", "/b/c/note/", "v/b/c/Note"],
      ["v/p", "url", "/dotnet/api", "external"],
      ["v/p", "url", "../../src/main.go", "external"],
      ["v/p", "url", "../src/main.go", "external"],
      ["v/p", "url", "../img/gone.png", "broken"],
      ["v/wiki/p", "url", "../log.md", "external"],
      ["v/wiki/p", "url", "log.md", "broken"],
      ["v/wiki/p", "wiki", "log", "external"],
      ["v/wiki/p", "wiki", "Far", "broken"],
      ["v/wiki/p", "wiki", "w/Far", "w/Far"],
    ]
  ) {
    const [{ state, path }] = resolveLinkTargets(wiki.context, { path: from }, [{ kind, target }]);
    assert.equal(path ?? state, expected, `${target} from ${from}`);
  }
});

Deno.test("a link resolves while its target exists", async () => {
  await using wiki = await createLinkFixture({ home: "[[deploy]] ![[a.png]] [s](/w/ops) [[ship]]" });
  const listBrokenTargets = () =>
    listBrokenLinks(wiki.context, requirePage(wiki.context, "home").id).map(({ target }) => target);
  assert.equal(listBrokenTargets().length, 4);
  await wiki.put({ "ops/deploy": "---\naliases: ship\n---\n", "img/a.png": SAMPLE_FILE_BYTES });
  assert.deepEqual(listBrokenTargets(), []);
  await wiki.put({ "ops/deploy": "" });
  assert.deepEqual(listBrokenTargets(), ["ship"]);
  await wiki.remove("ops/deploy");
  await wiki.remove("img/a.png");
  assert.equal(listBrokenTargets().length, 4);
});

Deno.test("a section-limited caller sees nothing of other sections", async () => {
  const ownEntries = { "a/p": "[[plan]] [[duplicate]] [[plans]] [s](/w/b) [q](../b/plan.md)", "a/q": "" };
  await using isolatedWiki = await createLinkFixture(ownEntries);
  await using sharedWiki = await createLinkFixture({
    ...ownEntries,
    "b/plan": "[[a/q]] [[gone]]",
    "b/duplicate": "",
    "c/duplicate": "",
    index: "",
  });
  const readResponses = (client) =>
    Promise.all([client.getLinks("a/p"), client.getLinks("a/q"), client.lint(), client.getGraph()]);
  assert.deepEqual(await readResponses(sharedWiki.withScope(["a"])), await readResponses(isolatedWiki));
  await assert.rejects(sharedWiki.withScope(["a"]).getLinks("b/plan"), { code: "not_found" });
});

Deno.test("the graph", async (test) => {
  await using wiki = await createLinkFixture({
    "s/a": "[[b]] [[a]] [[far]]",
    "s/b": "[[c]]",
    "s/c": "",
    far: "[[s/a]]",
  });
  const formatEdges = ({ nodes }) => nodes.map(({ path, links }) => `${path}>${links}`);
  await test.step("of a section is paginated", async () => {
    const firstPage = await wiki.getGraph({ prefix: "s", limit: 2 });
    assert.deepEqual([formatEdges(firstPage), firstPage.next_offset], [["s/a>s/b", "s/b>s/c"], 2]);
    assert.deepEqual(formatEdges(await wiki.getGraph({ prefix: "s", offset: 2 })), ["s/c>"]);
  });

  await test.step("around a page extends to depth", async () => {
    assert.deepEqual(formatEdges(await wiki.getGraph({ path: "s/c" })), ["s/c>", "s/b>s/c"]);
    assert.deepEqual(formatEdges(await wiki.getGraph({ path: "s/c", depth: 2 })), ["s/c>", "s/b>s/c", "s/a>s/b"]);
  });
});

Deno.test("an attachment's bare name resolves in the page's directory before other directories", async () => {
  const text = "![](Pasted%20image.png) ![](near.png) ![](twice.png) ![](./far.png) ![](none.png)";
  const files = ["v/media/Pasted image.png", "v/near.png", "v/notes/near.png", "v/a/twice.png", "v/b/twice.png"];
  await using wiki = await createLinkFixture({ "v/notes/day": text });
  await wiki.put(Object.fromEntries([...files, "v/media/far.png"].map((path) => [path, SAMPLE_FILE_BYTES])));
  assert.deepEqual(await wiki.listTargets("v/notes/day"), [files[0], files[2], null, null, null]);
  assert.equal((await wiki.listFindings("broken_link")).length, 2);
});
