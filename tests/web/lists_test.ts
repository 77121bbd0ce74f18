import assert from "node:assert/strict";
import { AccessScope, listAuthorNames } from "../../src/store/mod.ts";
import { queryRuns } from "../../src/store/runs.ts";
import { parsePatchRows } from "../../src/web/components/diff_table.ts";
import { createRunRequestInit, openTestWiki } from "../support/wiki.ts";

const parseGapLabels = (html) =>
  Array.from(html.matchAll(/<tr class="gap"><td colspan="\d">([^<]*)/g), (match) => match[1]);

const LINES = Array.from({ length: 200 }, (_, index) => `line ${index}\n`);

async function putAuthoredPages(wiki) {
  for (const [path, author] of [["a/1", "zoe"], ["a/2", "ann"], ["b/1", "bob"], ["b/2", "zoe"], ["b/3", undefined]]) {
    await wiki.put(path, "text", { author });
  }
}

Deno.test("parsePatchRows numbers rows from the hunk headers", async () => {
  const patch = "--- a\n+++ b\n@@ -3,2 +5,2 @@\n same\r\n--- was\r\n+++ is\r\n\\ No newline at end of file\n" +
    "@@ -20,2 +22,9 @@\n kept\n+cu…\n";
  const rows = (await parsePatchRows(patch)).map((hunk) =>
    hunk.map(({ old_line, new_line, old_text, new_text }) => [old_line, new_line, old_text, new_text])
  );
  assert.deepEqual(rows, [
    [[3, 5, "same", "same"], [4, 6, "-- was", "++ is"]],
    [[20, 22, "kept", "kept"], [undefined, 23, undefined, "cu…"]],
  ]);
});

Deno.test("a diff collapses the unchanged lines outside the context", async () => {
  await using wiki = await openTestWiki();
  await wiki.put("page", LINES.join(""));
  await wiki.put("page", LINES.with(50, "new\n").with(57, "newer\n").with(100, "newest\n").join(""));
  const diff = await (await wiki.fetch("/diff/page")).text();
  assert.deepEqual(parseGapLabels(diff), ["47 unchanged lines", "36 unchanged lines", "96 unchanged lines"]);
  assert.deepEqual(["line 46<", "line 47<", "line 54<"].map((text) => diff.includes(text)), [false, true, true]);
});

Deno.test("Review truncates a long diff", async () => {
  await using wiki = await openTestWiki();
  await wiki.put("page", LINES.join(""));
  assert.deepEqual(parseGapLabels(await (await wiki.fetch("/change/page?rev=1")).text()), ["140 more lines not shown"]);
});

Deno.test("the search form lists the authors in sorted order", async () => {
  await using wiki = await openTestWiki();
  await putAuthoredPages(wiki);
  assert.match(await (await wiki.fetch("/search")).text(), /Anyone.*?>ann<.*?>bob<.*?>zoe</s);
});

Deno.test("listAuthorNames returns only the authors within the access scope", async () => {
  await using wiki = await openTestWiki();
  await putAuthoredPages(wiki);
  assert.deepEqual(listAuthorNames({ db: wiki.wiki.db, scope: new AccessScope(["b"]) }), ["bob", "zoe"]);
});

Deno.test("interleaved runs are ordered by their last change", async () => {
  await using wiki = await openTestWiki();
  for (const [index, run] of [..."aabcbbddd"].entries()) {
    await wiki.put(`p${index}`, "text", {}, createRunRequestInit(run));
  }
  const runs = queryRuns({ db: wiki.wiki.db, scope: AccessScope.ALL }, {}, 10);
  assert.deepEqual(runs.map(({ run, changes }) => run + changes), ["d3", "b3", "c1", "a2"]);
});
