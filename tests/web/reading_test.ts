import assert from "node:assert/strict";
import { computeSha256 } from "../../src/core/mod.ts";
import { startWebServer } from "./web_server.ts";

Deno.test("reading", async (t) => {
  await using server = await startWebServer();
  const { visit, put, rest } = server;
  const assertIncludesAll = (html, parts) => parts.forEach((part) => assert.ok(html.includes(part), part));

  await t.step("each kind of link resolves to its URL", async () => {
    await put("docs/ops/db", "## Undo it\nsteps\n\n## Other\nunrelated\n\n![[home]]");
    for (const path of ["a/duplicate", "b/duplicate"]) await put(path, "x");
    const links =
      "[[db#Undo it]] [r](ops/db.md#x) [p](/w/gone?rev=2) [[duplicate]] [[New Idea]] [n](../top.md) [[ops/plan]]";
    await put("docs/home", `${links}\n\n![[db#Undo it]]\n\n![[home]]`);
    const { html } = await visit("/w/docs/home");
    assertIncludesAll(html, [
      'href="/w/docs/ops/db#undo-it"',
      'href="/w/docs/ops/db#x"',
      'href="/w/gone?rev=2"',
      "could mean a/duplicate or b/duplicate",
      'class="broken" href="/new?path=docs%2FNew+Idea"',
      'href="/new?path=top"',
      'href="/new?path=docs%2Fops%2Fplan"',
    ]);
  });

  await t.step("a section embed includes only that section", async () => {
    const { html } = await visit("/w/docs/home");
    assertIncludesAll(html, ["<p>steps</p>"]);
    assert.doesNotMatch(html, /unrelated/);
  });

  await t.step("a broken link resolves once its target is created", async () => {
    await put("docs/New%20Idea", "x");
    assert.match((await visit("/w/docs/home")).html, /href="\/w\/docs\/New%20Idea">New Idea<\/a> <a/);
  });

  await t.step("a page lists its backlinks", async () => {
    assert.match((await visit("/w/docs/ops/db")).html, /Linked from.*href="\/w\/docs\/home"/s);
  });

  await t.step("a moved path redirects", async () => {
    await put("old/page", "first text");
    await put("old/page", "second text");
    await rest("POST /move?path=old/page", { to: "new/page" });
    assert.equal((await visit("/w/old/page")).headers.get("location"), "/w/new/page");
  });

  await t.step("a revision URL remains valid after a move and a delete", async () => {
    await rest("DELETE /pages/new/page");
    for (const path of ["old", "new"]) assert.match((await visit(`/w/${path}/page?rev=1`)).html, /first text/);
  });

  await t.step("a deleted page gets 404 with a restore button", async () => {
    const { status, html } = await visit("/w/new/page");
    assert.deepEqual([status, html.includes("Restore the page")], [404, true]);
  });

  const sectionFiles = Array.from({ length: 300 }, (_, index) => [`big/p${String(index).padStart(3, "0")}.md`, "x"]);
  const sourcesYaml = [["same.txt", "a"], ["changed.txt", "was"], ["lost.txt", "a"]]
    .map(([path, text]) => `  - {path: ${path}, etag: ${computeSha256(text)}}\n`).join("");
  await server.importFiles({
    ...Object.fromEntries(sectionFiles),
    "kb/raw/same.txt": "a",
    "kb/raw/changed.txt": "b",
    "kb/raw/note.md": "x",
    "kb/cites.md": `---\nsources:\n${sourcesYaml}---\n`,
  });

  await t.step("a page displays the state of each source", async () => {
    assert.match((await visit("/w/kb/cites")).html, /Unchanged.*Changed since cited.*Missing/s);
  });

  await t.step("a source page is displayed as read-only", async () => {
    assert.deepEqual((await visit("/w/kb/raw/note")).html.match(/\/edit\/|Read-only/g), ["Read-only"]);
  });

  await t.step("the sidebar paginates a large level around the current page", async () => {
    const parseRowNumbers = ({ html }) => [...new Set(html.match(/(?<=\/w\/big\/p)\d+/g))].map(Number);
    const page = await visit("/w/big/p250");
    assertIncludesAll(page.html, ['href="/w/big/p250" aria-current="page"', "230 before", "30 more"]);
    const rowNumbers = [await visit("/tree/big?to=230"), page, await visit("/tree/big?from=270")].flatMap(
      parseRowNumbers,
    );
    assert.deepEqual(rowNumbers, Array.from({ length: 270 }, (_, index) => index + 30));
  });

  await t.step("Review groups an import into one run", async () => {
    assert.equal((await visit("/review")).html.match(/Show all 304 changes/g).length, 1);
  });

  await t.step("Review labels a page at a reused path as Created", async () => {
    await put("reused", "first");
    await rest("POST /move?path=reused", { to: "former" });
    await put("reused", "second", {}, "again");
    assertIncludesAll((await visit("/review?run=again")).html, ['class="verb write">Created<']);
  });

  await t.step("every view escapes user-supplied text", async () => {
    const markup = `"'><img src=x onerror=y>`;
    const path = encodeURIComponent(markup);
    const fields = { title: markup, author: markup, comment: markup };
    for (
      const content of [
        markup,
        `---\nkind: ${JSON.stringify(markup)}\ncode: [${
          JSON.stringify(markup)
        }]\n---\n## ${markup}\n[[${markup}x]] [[${markup}]]`,
      ]
    ) {
      for (const name of [path, `${path}/${path}`, `${path}2`]) await put(name, content, fields, markup);
    }
    await rest(`DELETE /pages/${path}2?author=${path}&comment=${path}`);
    await rest("POST /log", { entry: markup, author: markup });
    const pageRoutes = [
      "w",
      "source",
      "backlinks",
      "browse",
      "history",
      "diff",
      "blame",
      "graph",
      "edit",
      "move",
      "delete",
      "tree",
    ];
    const globalRoutes = ["", "review", "health", "graph", "log", "deleted", "new", "search", "quick-search", "signin"];
    const query = ["q", "parent", "title", "author", "next"].map((name) => `${name}=${path}`).join("&");
    for (
      const url of [...pageRoutes.map((view) => `/${view}/${path}`), ...globalRoutes.map((view) => `/${view}?${query}`)]
    ) {
      const { status, html, headers } = await visit(url);
      assert.equal(status, 200, url);
      assert.doesNotMatch(html, /<img src=x/, url);
      assert.match(
        headers.get("content-security-policy"),
        /default-src 'none'; script-src 'self';.*img-src 'self' data:;/,
      );
    }
  });

  await t.step("an invalid request gets an error status with its reason", async () => {
    const cases = {
      "/w/a%5Cb": [400, "backslash"],
      "/w/%FF": [400, "UTF-8"],
      "/w/docs/home?rev=9": [404, "no revision 9"],
      "/w/docs/hom": [404, "Did you mean"],
      "/search?updated_after=soon": [400, "expected a date"],
      "/history/docs/home?offset=x": [400, "offset"],
      "/nothing": [404, "nothing at"],
    };
    for (const [url, [status, reason]] of Object.entries(cases)) {
      const response = await visit(url);
      assert.deepEqual([response.status, response.html.includes(reason)], [status, true], url);
    }
  });

  await t.step("a page that cannot be rendered falls back to plain text", async () => {
    await put("expanding", `${"[a] ".repeat(2000)}\n\n[a]: /${"x".repeat(5000)}`);
    const { status, html } = await visit("/w/expanding");
    assert.deepEqual([status, html.includes("shown as plain text")], [200, true]);
  });

  const [styleSheetUrl] = /\/assets\/\w+\/wiki\.css/.exec((await visit("/")).html);

  await t.step("an asset is served as immutable", async () => {
    const { headers, html } = await visit(styleSheetUrl, { headers: { "accept-encoding": "identity" } });
    assert.match(headers.get("cache-control"), /immutable/);
    assert.match(html, /--accent/);
  });

  await t.step("an asset URL with an unknown hash or name gets 404", async () => {
    assert.equal((await visit("/assets/0/wiki.css")).status, 404);
    assert.equal((await visit(styleSheetUrl.replace("wiki.css", "..%2Fweb%2Fwiki.css"))).status, 404);
  });
});
