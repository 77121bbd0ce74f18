import assert from "node:assert/strict";
import { AccessScope } from "../../src/store/mod.ts";
import { assertMountable, copyHistory } from "../../src/sync/mod.ts";
import { openTestWiki } from "../support/wiki.ts";
import { openCheckout } from "./checkout_fixtures.ts";

const WRITER = { scope: AccessScope.ALL, author: "local", via: "cli", run: "run" };

Deno.test("pages that a mounted store normalizes", async (test) => {
  await using checkout = await openCheckout({ "a.md": "# A\n" });
  await using privateWiki = await openTestWiki();
  const putPage = (path, content, title) => privateWiki.rest(`PUT /pages/${path}`, { content, title, author: "ann" });
  const publishPages = () => copyHistory(privateWiki.wiki, checkout.wiki.wiki, WRITER);
  await putPage("titled", "First\n", "A title");
  await putPage("crlf", "# Lines\r\n\r\nText\r\n");
  await putPage("invalid", "---\nkey: [\n---\nText\n", "Another title");

  await test.step("are copied, even with invalid front matter", async () => {
    assert.deepEqual(await publishPages(), { copied: ["crlf", "invalid", "titled"], conflicts: [] });
  });
  await test.step("are not copied twice", async () => {
    assert.deepEqual(await publishPages(), { copied: [], conflicts: [] });
  });
  await test.step("are not copied back", async () => {
    const report = await copyHistory(checkout.wiki.wiki, privateWiki.wiki, WRITER);
    assert.deepEqual(report, { copied: ["a"], conflicts: [] });
  });
  await test.step("receive a later revision without a conflict", async () => {
    await putPage("titled", "Second\n", "A title");
    assert.deepEqual(await publishPages(), { copied: ["titled"], conflicts: [] });
    assert.equal(checkout.readFiles()["titled.md"], "---\ntitle: A title\n---\nSecond\n");
  });
  await test.step("conflict if both stores changed them", async () => {
    await putPage("titled", "Third\n", "A title");
    await checkout.wiki.put("titled", "Fourth\n");
    assert.match((await publishPages()).conflicts.join(), /^titled\.conflict-\w+$/);
  });
});

Deno.test("assertMountable lists exactly the paths that cannot be files", async () => {
  await using wiki = await openTestWiki();
  for (const path of ["a", "a/b", "con", "what?", "personal/.x"]) await wiki.put(path, "Text\n");
  assertMountable(wiki.wiki);
  for (const path of [".notes/x", "a.md/b"]) await wiki.put(path, "Text\n");
  await wiki.rest("PUT /files/data.xyz?author=ann", "1,2");
  assert.throws(() => assertMountable(wiki.wiki), ({ message }) => {
    assert.deepEqual(message.split("\n  ").slice(1).sort(), [
      '".notes/x": hidden',
      '"a.md/b": its directory has the file name of "a"',
      '"data.xyz": neither Markdown nor an attachment',
    ]);
    return true;
  });
});
