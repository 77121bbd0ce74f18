import assert from "node:assert/strict";
import { parsePage } from "../../src/markdown/mod.ts";
import { createSearchEntry } from "../../src/search/analysis/mod.ts";
import { findNearDuplicate } from "../../src/search/mod.ts";
import { createSearchWiki, flushPendingPages } from "./fixture.ts";

const createWords = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}${index}`).join(" ");

const SHORT_TEXT = "Invoices go through a queue because the bank API times out.";
const TEMPLATE_TEXT = createWords("template", 100);
const EDITED_COPY = `---\ntags: [other]\n---\n${TEMPLATE_TEXT} new words ${createWords("own", 94)}`;

function findDuplicatePath({ context }, text) {
  const entry = structuredClone(createSearchEntry({ path: "new", title: "New", text, parsed: parsePage(text) }, []));
  return findNearDuplicate(context, entry);
}

for (const state of ["pending", "flushed"]) {
  Deno.test(`near-duplicate detection among ${state} pages`, async (t) => {
    await using wiki = await createSearchWiki({
      "a/long": `${TEMPLATE_TEXT} ${createWords("own", 100)}`,
      "a/short": SHORT_TEXT,
      todo: "TODO",
    });
    if (state === "flushed") await flushPendingPages(wiki.store);

    await t.step("finds the original of a copy with small edits", () => {
      assert.equal(findDuplicatePath(wiki, EDITED_COPY), "a/long");
      assert.equal(findDuplicatePath(wiki, `${SHORT_TEXT} Often.`), "a/short");
    });
    await t.step("ignores a page that only shares a template", () => {
      assert.equal(findDuplicatePath(wiki, `${TEMPLATE_TEXT} ${createWords("else", 100)}`), undefined);
    });
    await t.step("ignores a very short text", () => assert.equal(findDuplicatePath(wiki, "TODO"), undefined));
    await t.step("ignores a page outside the scope", () => {
      assert.equal(findDuplicatePath(wiki.withScope("b"), EDITED_COPY), undefined);
    });
    await t.step("ignores a deleted page", async () => {
      await wiki.runOperation("deletePage", { path: "a/long" });
      assert.equal(findDuplicatePath(wiki, EDITED_COPY), undefined);
    });
  });
}
