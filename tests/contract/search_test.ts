import assert from "node:assert/strict";
import { getPaths } from "../support/wiki.ts";
import { defineContractTest } from "./drivers.ts";

/** Waits until `Date.now()` has advanced, so that the next write gets a later timestamp than the last. */
async function waitForClockTick() {
  const startTime = Date.now();
  while (Date.now() <= startTime) await new Promise((resolve) => setTimeout(resolve, 1));
}

defineContractTest("search", async ({ step, callTool, putPage }) => {
  await putPage("продукт/карточки", "Карточки создаются импортом. Ещё текст.");
  await putPage("billing/queue", "Invoices go through a queue because the bank API times out.");
  await putPage("billing/tax", "An obsolete remark.");
  await putPage("billing/tax", "We round the tax on invoices.");
  const searchPaths = async (query) => getPaths((await callTool("search", { query })).hits);
  await step("matches word forms and prefixes", async () => {
    for (const query of ["карточку", "карточк", "ЕЩЕ"]) {
      assert.deepEqual(await searchPaths(query), ["продукт/карточки"], query);
    }
    assert.deepEqual(await searchPaths("queued"), ["billing/queue"]);
  });

  await step("ranks the pages that match a question", async () => {
    assert.deepEqual(await searchPaths("why did we decide to queue invoices?"), ["billing/queue", "billing/tax"]);
  });

  await step("matches path segments", async () => {
    assert.deepEqual((await searchPaths("billing")).sort(), ["billing/queue", "billing/tax"]);
  });

  await step("ignores old revisions", async () => {
    assert.deepEqual(await searchPaths("obsolete"), []);
  });

  await step("accepts unbalanced punctuation", async () => {
    assert.deepEqual(await searchPaths('(bank "'), ["billing/queue"]);
  });

  const [hit] = (await callTool("search", { query: "bank" })).hits;
  await step("marks the match in the snippet", () => {
    assert.match(hit.snippet, /the \[bank\] API/);
  });

  await step("returns the documented fields", () => {
    assert.deepEqual(Object.keys(hit).sort(), [
      "author",
      "created_at",
      "line",
      "path",
      "rev",
      "size",
      "snippet",
      "title",
      "updated_at",
    ]);
  });
});

defineContractTest("metadata queries", async ({ step, callTool, putPage }) => {
  const writes = [
    ["docs/b", "n36", "apple"],
    ["docs/a", "lead", "Cherry"],
    ["misc/c", "n36", "banana"],
    ["docs/b", "lead", "apple"],
  ];
  for (const [index, [path, author, title]] of writes.entries()) {
    await putPage(path, `word ${index}`, { author, title });
    await waitForClockTick();
  }
  const [{ created_at: middleTimestamp }] = (await callTool("search", { prefix: "misc" })).hits;
  const cases = [
    [{ prefix: "docs", sort: "path" }, "ab"],
    [{ author: "n36" }, "c"],
    [{ contributor: "n36", sort: "path" }, "bc"],
    [{ contributor: "n36", prefix: "docs" }, "b"],
    [{ created_after: middleTimestamp }, "c"],
    [{ created_before: middleTimestamp, sort: "path" }, "ab"],
    [{ updated_after: middleTimestamp, sort: "path" }, "bc"],
    [{ updated_before: middleTimestamp }, "a"],
    [{ updated_before: "2001-01-01" }, ""],
    [{ updated_after: "2001-01-01T03:00:00+03:00", sort: "updated" }, "acb"],
    [{ sort: "-updated" }, "bca"],
    [{ sort: "created" }, "bac"],
    [{ sort: "-created" }, "cab"],
    [{ sort: "title" }, "bca"],
    [{ sort: "path", limit: 1, offset: 1 }, "b"],
  ];
  const searchBaseNames = async (args) =>
    getPaths((await callTool("search", args)).hits).map((path) => path.at(-1)).join("");
  await step("each filter and sort order works with and without a query", async () => {
    for (const [filter, expected] of cases) {
      assert.equal(await searchBaseNames(filter), expected, JSON.stringify(filter));
      assert.equal(await searchBaseNames({ ...filter, query: "word" }), expected, `word ${JSON.stringify(filter)}`);
    }
  });

  await step("an empty search lists the most recently updated page first", async () => {
    assert.equal(await searchBaseNames({}), "bca");
  });

  await step("list_pages accepts the search filters", async () => {
    assert.deepEqual(getPaths((await callTool("list_pages", { author: "lead" })).pages), ["docs/b", "docs/a"]);
  });

  await step("list_authors counts each author's edits", async () => {
    await putPage("misc/c", "again", { author: "n36" });
    assert.deepEqual(await callTool("list_authors"), {
      authors: [{ author: "n36", edits: 3 }, { author: "lead", edits: 2 }],
      count: 2,
    });
  });
});

defineContractTest("a partial read", async ({ step, callTool, putPage }) => {
  const content = "# Deploy\nintro\n## Steps\n👩‍👩‍👧 one\n### Detail\ntwo\n## Rollback\nthree\n";
  await putPage("deploy", content);
  const readPage = (args) => callTool("get_page", { path: "deploy", ...args });
  await step("returns the outline without the content", async () => {
    const { outline, content: outlineContent } = await readPage({ format: "outline" });
    assert.deepEqual(
      [outline.map(({ text, line }) => [text, line]), outlineContent],
      [[["Deploy", 1], ["Steps", 3], ["Detail", 5], ["Rollback", 7]], undefined],
    );
  });

  await step("returns a section with its subsections", async () => {
    assert.equal((await readPage({ section: "steps" })).content, "## Steps\n👩‍👩‍👧 one\n### Detail\ntwo\n");
  });

  await step("suggests the closest heading for a missing section", async () => {
    await assert.rejects(
      readPage({ section: "Rolback" }),
      (error) => error.code === "not_found" && error.candidates[0] === "Rollback",
    );
  });

  await step("rejects an offset past the end", async () => {
    await assert.rejects(readPage({ offset: 9999 }), { code: "bad_request" });
  });

  await step("pages through the text without splitting a grapheme cluster", async () => {
    const parts = [];
    for (let offset = 0; offset !== undefined;) {
      const part = await readPage({ offset, max_chars: 9 });
      parts.push(part.content);
      offset = part.next_offset;
    }
    assert.equal(parts.join(""), content);
    assert.ok(parts.every((part) => part.length <= 9) && parts.some((part) => part.includes("👩‍👩‍👧")));
  });
});
