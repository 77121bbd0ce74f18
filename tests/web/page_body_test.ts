import assert from "node:assert/strict";
import { WEB_ROUTES } from "../../src/web/routes.ts";
import { startWebServer } from "./web_server.ts";

const TARGET_PAGE = `## First
### Notes
first notes

## Other
### Notes
other notes[^a], see [[#First]]

A block. ^id

## My Heading

[^a]: A footnote.
`;

Deno.test("page body", async (t) => {
  await using server = await startWebServer();
  await server.put("docs/T", TARGET_PAGE);
  let pageCount = 0;

  /** Stores `text` as a new page and returns the HTML of its article. */
  async function renderArticle(text) {
    const path = `docs/page-${++pageCount}`;
    await server.put(path, text);
    return /<article.*<\/article>/s.exec((await server.visit(`/w/${path}`)).html)[0];
  }

  await t.step("a link leads to the id of its block or heading", async () => {
    const html = await renderArticle("[[T#^id]] [[T#Other#Notes]] [x](T.md#My%20Heading)");
    assert.deepEqual(html.match(/(?<=href="\/w\/docs\/T#)[^"]*/g), ["%5Eid", "notes-1", "my-heading"]);
  });

  await t.step("a link to a missing heading is marked", async () => {
    assert.match(await renderArticle("[[T#Nowhere]]"), /class="missing-anchor"/);
  });

  await t.step("a path outside the wiki is not a link", async () => {
    assert.match(await renderArticle("[x](/specs/otlp/?a=b)"), /<a class="outside" title="[^"]*">x/);
  });

  await t.step("each view of the server can be linked", async () => {
    const scriptEndpoint = /^\/(?:tree|state|change|quick-search|completions)\b/;
    const urls = WEB_ROUTES.filter(([method, route]) => method === "GET" && !scriptEndpoint.test(route))
      .map(([, route]) => route.replace("*", "docs/T"));
    assert.doesNotMatch(await renderArticle(urls.map((url) => `[x](${url})`).join(" ")), /class="outside"[^>]*>/);
  });

  await t.step("a block embed in a list item displays only that block", async () => {
    const html = await renderArticle("- see ![[T#^id]]");
    assert.match(html, /<li>see <div class="embedded"><div class="embed">.*A block\./s);
    assert.doesNotMatch(html, /other notes/);
  });

  await t.step("a same-page link inside an embed leads to the embedded page", async () => {
    assert.match(await renderArticle("![[T#Other#Notes]]"), /href="\/w\/docs\/T#first"/);
  });

  await t.step("a page can embed its own section", async () => {
    assert.equal((await renderArticle("![[#A]]\n\n## A\nrepeated")).match(/repeated/g).length, 2);
  });

  await t.step("the footnotes of embeds have unique ids, and every fragment has a target", async () => {
    const html = await renderArticle("a[^a]\n\n![[T#Other]]\n\n![[T]]\n\n[^a]: own");
    const ids = html.match(/(?<= id=")[^"]*/g);
    assert.equal(new Set(ids).size, 6);
    assert.deepEqual(html.match(/(?<= href="#)[^"]*/g).toSorted(), ids.toSorted());
  });

  await t.step("embeds beyond the limit are links", async () => {
    assert.equal((await renderArticle("![[T#^id]]\n\n".repeat(21))).match(/class="embed"/g).length, 20);
  });

  await t.step("an inline tag links to the pages that have it", async () => {
    const [, href] = /class="tag" href="([^"]*)"/.exec(await renderArticle("Uses #infra/redis"));
    assert.ok((await server.visit(href)).html.includes(`docs/page-${pageCount}<`));
  });

  await t.step("a long page with mathematics renders on a worker", async () => {
    assert.match(await renderArticle(`$x^2$\n\n${"Some words.\n\n".repeat(5000)}`), /<msup>/);
  });
});
