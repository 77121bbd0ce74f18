import assert from "node:assert/strict";
import { addPageLink, correctLink, getHealthReport } from "../../src/operations/mod.ts";
import { createStoreContext, performOperation } from "../../src/operations/operation.ts";
import { AccessScope } from "../../src/store/mod.ts";
import { getPaths, openTestWiki } from "../support/wiki.ts";

Deno.test("link fixes", async (test) => {
  await using wiki = await openTestWiki({ tokens: "tok-pub guest read sections=pub\n" });
  const perform = (operation, input, caller = {}) =>
    performOperation(
      operation,
      createStoreContext(wiki.wiki, {}, { role: "write", scope: AccessScope.ALL, via: "web", run: "fix", ...caller }),
      input,
    );
  const listFindings = async (prefix, kind, caller) =>
    (await perform(getHealthReport, { prefix, kind }, caller)).issues;
  await wiki.put("ops/deploy", "# Deploy [v2]\n\n## Roll back\n\nText. ^block-one\n");
  for (const path of ["ops/eu/limits", "ops/us/limits"]) await wiki.put(path, "Limits.");
  await wiki.rest("PUT /files/ops/chart.png", "bytes");

  const corrections = [
    ["a wikilink, keeping its alias and anchor", "[[deploi#Roll back|how]]", "[[deploy#Roll back|how]]"],
    ["a relative link, keeping its title", '[x](old/deploy.md "t")', '[x](deploy.md "t")'],
    ["every spelling of the target", "[[deploi]] and [[Deploi]]", "[[deploy]] and [[deploy]]"],
    ["no code span", "`[[deploi]]` [[deploi]]", "`[[deploi]]` [[deploy]]"],
    ["a link definition", "[x][a]\n\n[a]: deploi.md\n", "[x][a]\n\n[a]: deploy.md\n"],
    ["a front matter link", '---\nup: "[[deploi]]"\n---\n', '---\nup: "[[deploy]]"\n---\n'],
    ["a page with CRLF line endings", "\ufeffé\r\n\r\n[[deploi]]\r\n", "\ufeffé\r\n\r\n[[deploy]]\r\n"],
    ["an image", "![c](img/chart.png)", "![c](chart.png)"],
    ["an ambiguous link", "[[limits]]", "[[eu/limits]]"],
    ["an anchor that is an id", "[x](deploy.md#rol-back)", "[x](deploy.md#roll-back)"],
    ["an anchor that is a heading's text", "[[deploy#Rol back]]", "[[deploy#Roll back]]"],
    ["a block id", "[[deploy#^block-on]]", "[[deploy#^block-one]]"],
    ["an anchor within the page", "[x](#detials)\n\n## Details\n", "[x](#details)\n\n## Details\n"],
  ];
  for (const [name, text, expected] of corrections) {
    await test.step(`a suggestion corrects ${name}`, async () => {
      await wiki.put("ops/page", text);
      const { rev, link: { replacements: [replacement], ...link } } = (await listFindings("ops/page"))[0];
      await perform(correctLink, { path: "ops/page", base_rev: rev, ...link, replacement });
      assert.equal(await wiki.text("ops/page"), expected);
    });
  }

  const additions = [
    ["under a new heading", "ops/page", "Text.", "Text.\n\n## See also\n\n- [Deploy \\[v2\\]](deploy.md)"],
    [
      "as a wikilink if the page has those",
      "ops/page",
      "[[eu/limits]]\n",
      "[[eu/limits]]\n\n## See also\n\n- [[deploy]]\n",
    ],
    [
      "to an existing See also list",
      "ops/page",
      "## See also\n\n- [[eu/limits]]\n\n## End\n",
      "## See also\n\n- [[eu/limits]]\n- [[deploy]]\n\n## End\n",
    ],
    [
      "with the page's line ending",
      "ops/page",
      "[[eu/limits]]\r\n",
      "[[eu/limits]]\r\n\r\n## See also\r\n\r\n- [[deploy]]\r\n",
    ],
    ["to the list of an index page", "ops/eu/index", "- [[limits]]\n", "- [[limits]]\n- [[deploy]]\n"],
  ];
  for (const [name, path, text, expected] of additions) {
    await test.step(`a link is added ${name}`, async () => {
      await wiki.put(path, text);
      await perform(addPageLink, { path, to: "ops/deploy" });
      assert.equal(await wiki.text(path), expected);
    });
  }

  await test.step("a link is not added twice", async () => {
    await assert.rejects(perform(addPageLink, { path: "ops/page", to: "ops/deploy" }), /already links/);
  });

  await test.step("a link is not added inside an unclosed code block", async () => {
    await wiki.put("ops/page", "```\ncode\n");
    await assert.rejects(perform(addPageLink, { path: "ops/page", to: "ops/deploy" }), { code: "bad_request" });
  });

  await test.step("a link that resolves is not changed", async () => {
    await wiki.put("ops/page", "[[deploy]]");
    const input = { path: "ops/page", target: "deploy", replacement: "ops/eu/limits" };
    await assert.rejects(perform(correctLink, input), { code: "revision_conflict" });
  });

  await test.step("a fix of an outdated revision is rejected", async () => {
    const { rev } = await wiki.put("ops/page", "[[deploi]]");
    await wiki.put("ops/page", "Not [[deploi]]");
    const input = { path: "ops/page", base_rev: rev, target: "deploi", replacement: "ops/deploy" };
    await assert.rejects(perform(correctLink, input), { code: "revision_conflict" });
  });

  await test.step("a destination outside the caller's sections counts as missing", async () => {
    await wiki.put("hr/plan", "Secret.");
    const input = { path: "ops/page", target: "deploi", replacement: "hr/plan" };
    await assert.rejects(perform(correctLink, input, { scope: new AccessScope(["ops"]) }), { code: "not_found" });
  });

  await test.step("an orphan's link sources are its parent, then pages about it, in its section", async () => {
    await wiki.put("team", "The team.");
    await wiki.put("team/notes", "We discussed the pager rotation.");
    await wiki.put("hr/duty", "The pager rotation.");
    await wiki.put("team/pager-rotation", "Weekly.");
    const [{ link_sources }] = await listFindings("team/pager-rotation", "orphan");
    assert.deepEqual(getPaths(link_sources), ["team", "team/notes"]);
  });

  await test.step("a page is not a link source if one of its readers may not read the orphan", async () => {
    for (const path of ["pub/news", "hr/news"]) await wiki.put(path, "No layoffs.");
    await wiki.put("layoffs", "Confidential.");
    const sourcePaths = getPaths((await listFindings("layoffs", "orphan"))[0].link_sources);
    assert.deepEqual(sourcePaths.filter((path) => path.endsWith("/news")), ["hr/news"]);
  });

  await test.step("a reader gets no link sources", async () => {
    assert.deepEqual((await listFindings("team/pager-rotation", "orphan", { role: "read" }))[0].link_sources, []);
  });

  await test.step("the link source of an unindexed page is the index page", async () => {
    await wiki.put("team/index", "- [[notes]]\n");
    assert.deepEqual(getPaths((await listFindings("team/pager-rotation", "unindexed"))[0].link_sources), [
      "team/index",
    ]);
  });

  await test.step("each finding has its line", async () => {
    const frontMatter = "---\nkind: note\nsources: [lost.md]\nsummary: a: b\n---\n";
    await wiki.put(
      "lines",
      `${frontMatter}[[nowhere]]\n[x](#nothing)\nzero\u200bwidth\n\n<<<<<<< a\nb\n=======\n>>>>>>> b\n`,
    );
    assert.deepEqual(Object.fromEntries((await listFindings("lines")).map(({ kind, line }) => [kind, line])), {
      source_missing: 3,
      bad_metadata: 4,
      broken_link: 6,
      broken_anchor: 7,
      hidden_text: 8,
      sync_conflict: 10,
      orphan: undefined,
    });
  });
});
