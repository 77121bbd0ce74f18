import assert from "node:assert/strict";
import { createSearchWiki, listHighlights } from "./fixture.ts";

Deno.test("search over Markdown syntax and symbols", async (t) => {
  await using wiki = await createSearchWiki({
    markup: "# Top\n\n> - [x] **Bold** `a*b` [[page|alias]] <kbd>wombat</kbd> &amp; [text][ref] ^id\n",
    table: "| a | b |\n|---|---|\n| quokka | _two_ |\n",
    code: `\`\`\`python\n${"value = 1\n".repeat(100)}def __init__(*args, **numbat): pass\n\`\`\`\n`,
    done: "Deploy ✅ and roll back ❌️.\n",
    planned: "Deploy 🚀 later. #infra/redis `#code` https://example.com/#anchor\n",
    terminal: "Output: \x1b[1;31mpanicked\x1b[0m at main\x1b[32mstarted\x1b[m\n",
  });
  const search = async (query, options?) => (await wiki.search(query, options)).hits;
  const listPaths = async (query, options?) => (await search(query, options)).map(({ path }) => path);

  await t.step("a snippet has no inline or container markup", async () => {
    assert.equal((await search("wombat"))[0].snippet, "Bold a*b alias [wombat] & text");
  });
  await t.step("a snippet separates table cells", async () => {
    assert.equal((await search("quokka"))[0].snippet, "[quokka] · two");
  });
  await t.step("a snippet from the middle of a code block is verbatim", async () => {
    const [{ snippet, line }] = await search("numbat");
    assert.deepEqual([snippet, line], ["def __init__(*args, **[numbat]): pass", 102]);
  });
  await t.step("an emoji is found and highlighted", async () => {
    for (const [emoji, path] of [["✅", "done"], ["❌", "done"], ["🚀", "planned"]]) {
      assert.deepEqual((await search(emoji)).map((hit) => [hit.path, listHighlights(hit)]), [[path, [emoji]]]);
    }
  });
  await t.step("an absent emoji matches nothing", async () => assert.deepEqual(await listPaths("🔥"), []));
  await t.step("a word between colour codes is found", async () => {
    assert.equal((await search("panicked"))[0].snippet, "Output: [panicked] at main started");
    assert.deepEqual(await listPaths('"main started"'), ["terminal"]);
  });
  await t.step("the tag filter finds an inline tag and its parent", async () => {
    for (const tag of ["infra/redis", "infra"]) assert.deepEqual(await listPaths("deploy", { tag }), ["planned"]);
  });
  await t.step("the tag filter ignores code and URLs", async () => {
    for (const tag of ["code", "anchor"]) assert.deepEqual(await listPaths("deploy", { tag }), []);
  });
});
