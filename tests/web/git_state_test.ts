import assert from "node:assert/strict";
import { Checkout } from "../../src/citations/checkout.ts";
import { createCodeRepository } from "../citations/repository.ts";
import { openCheckout } from "../repository/checkout_fixtures.ts";
import { openTestWiki } from "../support/wiki.ts";

const fetchHtml = async (wiki, path) => await (await wiki.fetch(path)).text();

Deno.test("a page in repository mode", async (test) => {
  await using checkout = await openCheckout({ "committed.md": "# A\n", "modified.md": "# B\n" });
  checkout.commit({ ".gitignore": "build/\n" });
  checkout.git("checkout", "-qb", "<b>x");
  checkout.writeFiles({ "modified.md": "# C\n", "new.md": "# D\n", "build/notes.md": "# E\n" });
  const expectedLabels = {
    committed: "Committed",
    modified: "Uncommitted changes",
    new: "Not committed",
    "build/notes": "Ignored by git",
  };
  for (const [path, label] of Object.entries(expectedLabels)) {
    await test.step(`shows its file and branch with the state "${label}"`, async () => {
      const pattern = new RegExp(`>${label}</span> <code>.wiki/${path}.md</code> on <code>&lt;b&gt;x</code>`);
      assert.match(await fetchHtml(checkout.wiki, `/w/${path}`), pattern);
    });
  }
  await test.step("shows a detached HEAD", async () => {
    checkout.git("checkout", "-q", "--detach");
    assert.match(await fetchHtml(checkout.wiki, "/w/committed"), /on a detached HEAD/);
  });
});

Deno.test("a page of a shared store", async (test) => {
  using repository = createCodeRepository({ "a.ts": "export const a = 1;\n" }, { initArgs: ["-b", "main"] });
  repository.git("remote", "add", "origin", "git@example.com:acme/shop.git");
  const policy = { openCheckout: () => Promise.resolve(new Checkout(repository.root)) };
  await using wiki = await openTestWiki({ policy });
  await wiki.put("foreign", "---\nrepo: example.com/acme/other\ncode: [a.ts]\n---\nElsewhere.\n");
  repository.git("checkout", "-qb", "experiment");
  repository.commit({ "jitter.ts": "export function jitter() {}\n" });
  await wiki.rest("PUT /pages/proposed", { content: "Unlimited.\n", code: ["jitter.ts#jitter"], author: "agent" });
  repository.git("checkout", "-q", "main");
  const html = await fetchHtml(wiki, "/w/proposed");

  await test.step("names its unmerged branch", () => {
    assert.match(html, /written on the branch\s+<code>experiment</);
  });
  await test.step("names its unmerged branch in search results", async () => {
    assert.match(await fetchHtml(wiki, "/search?q=unlimited"), /From branch <bdi>experiment</);
  });
  await test.step("has no button for a citation of an unmerged branch", () => {
    assert.match(html, />Other branch</);
    assert.doesNotMatch(html, /<button name="(confirm|drop)"/);
  });
  await test.step("has no button for a citation of another repository", async () => {
    const foreignHtml = await fetchHtml(wiki, "/w/foreign");
    assert.match(foreignHtml, />Other repository</);
    assert.doesNotMatch(foreignHtml, /<button name="(confirm|drop)"/);
  });
});
