import assert from "node:assert/strict";
import { openWikiWithDirectory } from "./directory_fixtures.ts";

Deno.test("titles and front matter warnings", async ({ step }) => {
  const invalidText = "---\ntitle: Cache: why\ntags: [redis]\n---\n";
  await using wiki = await openWikiWithDirectory({ "Sub-Sequence.md": "a", "curl.md": "b", "cache.md": invalidText });
  const { warnings } = await wiki.import();
  const writeAndGetTitle = async (path, input) => (await wiki.rest(`PUT /pages/${path}`, input)).title;
  await step("an import names the invalid line and the fix", () => {
    assert.deepEqual(warnings.map(({ kind, path }) => [kind, path]), [["bad_metadata", "cache"]]);
    assert.match(warnings[0].message, /line 2.*write title: "Cache: why"/);
  });
  await step("a write names the invalid line and the fix", async () => {
    const { warnings } = await wiki.rest("PUT /pages/other", { content: invalidText });
    assert.match(warnings.find(({ kind }) => kind === "bad_metadata").message, /line 2.*write title: "Cache: why"/);
  });
  await step("an imported file name keeps its spelling", async () => {
    for (const path of ["Sub-Sequence", "curl"]) assert.equal((await wiki.rest(`GET /pages/${path}`)).title, path);
  });
  await step("the first heading is the title of a written page", async () => {
    assert.equal(await writeAndGetTitle("api", { content: "# API config is read once\n" }), "API config is read once");
  });
  await step("the title follows a changed heading", async () => {
    assert.equal(await writeAndGetTitle("api", { content: "# API config is cached\n" }), "API config is cached");
  });
  await step("an explicit title is kept when the heading changes", async () => {
    await writeAndGetTitle("named", { content: "# One\n", title: "Explicit" });
    assert.equal(await writeAndGetTitle("named", { content: "# Two\n" }), "Explicit");
  });
});
