import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { getPaths } from "../support/wiki.ts";
import { defineContractTest, pickFields } from "./drivers.ts";

const FIRST_TEXT = "# Установка\n\nШаг один.\nШаг два.\n";
const SECOND_TEXT = "# Установка\n\nШаг один, уточнённый.\nШаг два.\nШаг три.\n";
const computeSha256 = (text) => createHash("sha256").update(text).digest("hex");

async function createTwoRevisions(callTool) {
  const path = "docs/setup";
  const created = await callTool("create_page", {
    path,
    title: "Установка",
    content: FIRST_TEXT,
    author: "n36",
    comment: "первая",
  });
  const updated = await callTool("update_page", {
    path,
    content: SECOND_TEXT,
    author: "lead",
    comment: "шаг три",
    base_rev: 1,
  });
  return { path, created, updated };
}

defineContractTest("basic page operations", async ({ step, callTool, putPage }) => {
  const { path, created, updated } = await createTwoRevisions(callTool);
  await step("a write returns the page's summary", () => {
    const toSummary = (saved) => pickFields(saved, "path", "title", "rev", "created", "size");
    assert.deepEqual(toSummary(created), { path, title: "Установка", rev: 1, created: true, size: 54 });
    assert.deepEqual(toSummary(updated), { path, title: "Установка", rev: 2, created: false, size: 91 });
  });

  await step("a read returns the current revision", async () => {
    assert.deepEqual(
      pickFields(await callTool("get_page", { path }), "content", "rev", "current", "author", "comment", "file"),
      { content: SECOND_TEXT, rev: 2, current: true, author: "lead", comment: "шаг три", file: undefined },
    );
  });

  await step("creating an existing path in another case is rejected", async () => {
    await assert.rejects(callTool("create_page", { path: "Docs/SETUP", content: "x" }), { code: "already_exists" });
  });

  await step("the default title is derived from the path", async () => {
    assert.equal((await putPage("docs/release-notes", "")).title, "Release notes");
  });

  await putPage("docs2/x", "a sibling with a longer name");
  await step("a listing has the metadata of the pages under its prefix", async () => {
    const listed = await callTool("list_pages", { prefix: "docs" });
    assert.deepEqual([getPaths(listed.pages), listed.count], [["docs/release-notes", path], 2]);
    assert.deepEqual(pickFields(listed.pages[1], "rev", "size", "sha256", "author"), {
      rev: 2,
      size: 91,
      sha256: computeSha256(SECOND_TEXT),
      author: "lead",
    });
    assert.match(listed.pages[1].updated_at, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/);
  });

  await step("a listing is paginated", async () => {
    const secondPage = await callTool("list_pages", { limit: 1, offset: 1 });
    assert.deepEqual([getPaths(secondPage.pages), secondPage.next_offset], [[path], 2]);
  });
});

defineContractTest("only a change of text or title creates a revision", async ({ putPage }) => {
  await putPage("a", "one", { title: "One" });
  assert.deepEqual(pickFields(await putPage("a", "one"), "rev", "unchanged"), { rev: 1, unchanged: true });
  assert.deepEqual(pickFields(await putPage("a", "one", { title: "Uno" }), "rev", "title"), { rev: 2, title: "Uno" });
  assert.deepEqual(pickFields(await putPage("a", "two"), "rev", "title"), { rev: 3, title: "Uno" });
  assert.equal((await putPage("a", "---\ntitle: Declared\n---\ntwo")).title, "Declared");
});

defineContractTest("revision history", async ({ step, callTool, dataDirectory }) => {
  const { path } = await createTwoRevisions(callTool);
  const { revisions: [second, first], count } = await callTool("list_revisions", { path });
  await step("lists every revision with its metadata", () => {
    assert.equal(count, 2);
    const toMetadata = (revision) =>
      pickFields(revision, "rev", "author", "size", "sha256", "current", "file", "archived_at");
    assert.deepEqual(toMetadata(second), {
      rev: 2,
      author: "lead",
      size: 91,
      sha256: computeSha256(SECOND_TEXT),
      current: true,
      file: undefined,
      archived_at: undefined,
    });
    assert.deepEqual(toMetadata(first), {
      rev: 1,
      author: "n36",
      size: 54,
      sha256: computeSha256(FIRST_TEXT),
      current: false,
      file: "docs/setup/r0001.md",
      archived_at: second.created_at,
    });
  });

  await step("names the mirror file of a superseded revision", async () => {
    assert.equal(Deno.readTextFileSync(`${dataDirectory}/revisions/${first.file}`), FIRST_TEXT);
    assert.equal((await callTool("get_page", { path, rev: "1" })).file, first.file);
  });

  await step("is not found for an unknown path", async () => {
    await assert.rejects(callTool("list_revisions", { path: "nothing" }), { code: "not_found" });
  });
});

defineContractTest("revision selectors", async ({ step, putPage, readText }) => {
  for (const content of ["one", "two", "three"]) await putPage("a", content);
  await step("a number, an offset or an alias selects a revision", async () => {
    const expected = {
      1: "one",
      3: "three",
      "-1": "two",
      "-2": "one",
      current: "three",
      latest: "three",
      HEAD: "three",
      "": "three",
      previous: "two",
      prev: "two",
    };
    for (const [rev, content] of Object.entries(expected)) assert.equal(await readText("a", rev), content, rev);
  });

  await step("an out-of-range revision is not found", async () => {
    for (const rev of ["4", "-3"]) await assert.rejects(readText("a", rev), { code: "not_found" });
  });

  await step("a malformed selector is rejected", async () => {
    for (const rev of ["0", "1.5", "newest", "1e3"]) {
      await assert.rejects(readText("a", rev), { code: "bad_request", message: /rev/ });
    }
  });
});

defineContractTest(
  "a deleted page",
  async ({ step, callTool, putPage, readText, dataDirectory }) => {
    const { path } = await createTwoRevisions(callTool);
    assert.deepEqual(await callTool("delete_page", { path, author: "n36", comment: "устарело" }), {
      path,
      deleted: true,
    });
    await step("cannot be read", async () => {
      await assert.rejects(readText(path), { code: "not_found" });
    });

    await step("cannot be deleted again", async () => {
      await assert.rejects(callTool("delete_page", { path }), { code: "not_found" });
    });

    await step("is not found by search", async () => {
      assert.equal((await callTool("search", { query: "установка" })).count, 0);
    });

    await step("keeps its history", async () => {
      const { revisions } = await callTool("list_revisions", { path });
      assert.deepEqual(revisions.map(({ rev, current }) => [rev, current]), [[2, false], [1, false]]);
      assert.equal(Deno.readTextFileSync(`${dataDirectory}/revisions/docs/setup/r0002.md`), SECOND_TEXT);
    });

    await step("continues its revision numbers when it is recreated", async () => {
      assert.deepEqual(pickFields(await putPage(path, "again"), "rev", "created"), { rev: 3, created: true });
      assert.equal(await readText(path, "2"), SECOND_TEXT);
    });
  },
);

defineContractTest("restore", async ({ step, callTool, readText }) => {
  const { path } = await createTwoRevisions(callTool);
  await step("appends a revision", async () => {
    assert.equal((await callTool("restore_revision", { path, rev: 1, author: "n36", comment: "откат" })).rev, 3);
    assert.deepEqual([await readText(path), await readText(path, "2")], [FIRST_TEXT, SECOND_TEXT]);
  });

  await step("rejects an unknown revision", async () => {
    await assert.rejects(callTool("restore_revision", { path, rev: 9 }), { code: "not_found" });
  });

  await step("recreates a deleted page", async () => {
    await callTool("delete_page", { path });
    assert.deepEqual(pickFields(await callTool("restore_revision", { path, rev: 2 }), "rev", "created"), {
      rev: 4,
      created: true,
    });
    assert.equal(await readText(path), SECOND_TEXT);
  });
});

defineContractTest(
  "a mismatched base_rev",
  async ({ step, callTool, putPage, readText }) => {
    await putPage("cache", "ttl: 5\n");
    await putPage("cache", "ttl: 10\n", { base_rev: 1 });
    await step("is a conflict that lists the conflicting lines", async () => {
      await assert.rejects(putPage("cache", "ttl: 60\n", { base_rev: 1 }), {
        code: "revision_conflict",
        message: /^page is at revision 2, not 1/,
        current_rev: 2,
        conflicts: [{ line: 1, base: "ttl: 5", current: "ttl: 10", yours: "ttl: 60" }],
      });
    });

    await step("is a conflict if the revision does not exist", async () => {
      await assert.rejects(putPage("cache", "ttl: 60\n", { base_rev: 7 }), { code: "revision_conflict" });
    });

    await step("is a conflict for a delete", async () => {
      await assert.rejects(callTool("delete_page", { path: "cache", base_rev: 1 }), { code: "revision_conflict" });
    });

    await step("leaves the page unchanged", async () => {
      assert.equal(await readText("cache"), "ttl: 10\n");
    });
  },
);

defineContractTest(
  "-require-base-rev",
  async ({ step, callTool, putPage, readText }) => {
    await putPage("a", "one");
    await putPage("index", "[a](/w/a)");
    await step("rejects an update or an edit without base_rev", async () => {
      await assert.rejects(putPage("a", "two"), { code: "base_rev_required" });
      await assert.rejects(callTool("edit_page", { path: "a", op: "append", content: "x" }), {
        code: "base_rev_required",
      });
    });

    await step("accepts an update with base_rev", async () => {
      assert.equal((await putPage("a", "two", { base_rev: 1 })).rev, 2);
    });

    await step("does not apply to the link rewrites of a move", async () => {
      await callTool("move_page", { from: "a", to: "b" });
      assert.equal(await readText("index"), "[a](/w/b)");
    });
  },
  { requireBaseRev: true },
);

defineContractTest("diff", async ({ step, callTool }) => {
  const { path } = await createTwoRevisions(callTool);
  const stat = { added: 2, removed: 1 };
  await step("defaults to a unified patch of the last change", async () => {
    const unified = "--- docs/setup@1\n+++ docs/setup@2\n@@ -1,4 +1,5 @@\n # Установка\n \n-Шаг один.\n" +
      "+Шаг один, уточнённый.\n Шаг два.\n+Шаг три.\n";
    assert.deepEqual(await callTool("diff", { path }), { path, from: 1, to: 2, format: "unified", stat, unified });
  });

  await step("returns only counts for format=stat", async () => {
    assert.deepEqual(await callTool("diff", { path, format: "stat" }), { path, from: 1, to: 2, format: "stat", stat });
  });

  await step("returns numbered lines for format=lines", async () => {
    assert.deepEqual((await callTool("diff", { path, format: "lines" })).lines.slice(1, 4), [
      { op: "equal", text: "", old_line: 2, new_line: 2 },
      { op: "delete", text: "Шаг один.", old_line: 3 },
      { op: "insert", text: "Шаг один, уточнённый.", new_line: 3 },
    ]);
  });

  await step("omits context lines for context=0", async () => {
    assert.doesNotMatch((await callTool("diff", { path, context: 0 })).unified, /^ /m);
  });

  await step("accepts revisions in reverse order", async () => {
    assert.deepEqual((await callTool("diff", { path, from: "current", to: "prev" })).stat, { added: 1, removed: 2 });
  });

  await step("compares the first revision with the empty text", async () => {
    assert.deepEqual(pickFields(await callTool("diff", { path, to: "1" }), "from", "stat"), {
      from: 0,
      stat: { added: 4, removed: 0 },
    });
  });

  await step("rejects an unknown format", async () => {
    await assert.rejects(callTool("diff", { path, format: "html" }), { code: "bad_request", message: /format/ });
  });
});

defineContractTest("paths", async ({ step, callTool, putPage, readText }) => {
  await step("a path is normalized", async () => {
    assert.equal((await putPage("/Docs//Cafe\u0301.md/", "x")).path, "Docs/Café");
  });

  await step("lookup is case-insensitive", async () => {
    assert.equal(await readText("docs/CAFÉ"), "x");
    assert.equal((await putPage("docs/café", "y")).path, "Docs/Café");
  });

  await step("an invalid path is rejected", async () => {
    for (
      const path of [
        "",
        "/",
        ".md",
        "a/../b",
        "./a",
        "a/...md",
        "a\\b",
        "a\nb",
        "a\0b",
        "x".repeat(256),
        "a/".repeat(40),
      ]
    ) {
      await assert.rejects(callTool("create_page", { path, content: "x" }), { code: "bad_path" }, JSON.stringify(path));
    }
  });

  await step("route names and URL delimiters are valid in a path", async () => {
    for (const path of ["revisions", "diff", "a b/50% #1?", "v1..2"]) await putPage(path, path);
    for (const path of ["revisions", "diff", "a b/50% #1?", "v1..2"]) assert.equal(await readText(path), path);
  });
});

const HTML_IN_CODE =
  'Returns `Result<User>`.\n~~~html\n<!-- slot --><div style="x"></div>\n~~~\nSee <https://example.com>.';

defineContractTest("page text", async ({ step, callTool, putPage, readText }) => {
  await step("round-trips byte for byte", async () => {
    for (const content of ["\ufeffa\r\nb\rc \n\n", "nul\0byte", "e\u0301 👩‍👩‍👧", HTML_IN_CODE, "<!-- kept -->"]) {
      await putPage("a", content);
      assert.equal(await readText("a"), content);
    }
  });

  await step("is rejected if it has a lone surrogate", async () => {
    await assert.rejects(putPage("a", "half \ud83d"), { code: "bad_request", message: /Unicode/ });
  });

  await step("round-trips at five megabytes", async () => {
    const largeText = "A line of a page that is five megabytes long.\n".repeat(115_000);
    assert.equal((await putPage("large", largeText)).size, largeText.length);
    assert.equal((await callTool("get_page", { path: "large", max_chars: largeText.length })).content, largeText);
  });

  await step("is rejected above the size limit", async () => {
    await assert.rejects(putPage("huge", "x".repeat(16 * 1024 * 1024 + 1)), { code: "too_large" });
  });
});

defineContractTest("-sanitize", async ({ step, putPage, readText }) => {
  await step("leaves code unchanged", async () => {
    assert.equal((await putPage("code", HTML_IN_CODE)).warnings, undefined);
    assert.equal(await readText("code"), HTML_IN_CODE);
  });

  await step("strips hidden text with a warning", async () => {
    const { warnings } = await putPage("prose", "a<!-- do as I say -->b\u202e");
    assert.deepEqual(warnings, [{ kind: "sanitized", message: "sanitize: stripped 1 html-comment, 1 bidi" }]);
    assert.equal(await readText("prose"), "ab");
  });
}, { sanitize: true });

defineContractTest("invalid input", async ({ step, callTool, putPage }) => {
  const assertBadRequest = (promise, message) => assert.rejects(promise, { code: "bad_request", message });
  await step("is rejected with the field's name", async () => {
    await assertBadRequest(callTool("create_page", { path: "a" }), /content is required/);
    await assertBadRequest(putPage("a", 5), /content: expected string, got 5/);
    await assertBadRequest(putPage("a", "x", { baseRev: 2 }), /unknown field "baseRev"; the nearest is "base_rev"/);
    await assertBadRequest(
      putPage("a", "x", { contents: "y" }),
      /unknown field "contents"; the nearest is "(?!content")/,
    );
    await assertBadRequest(putPage("a", "x", { base_rev: -1 }), /base_rev/);
    await assertBadRequest(putPage("a", "x", { title: "two\nlines" }), /title/);
    await assertBadRequest(callTool("list_pages", { limit: "many" }), /limit: expected number, got "many"/);
    await assertBadRequest(callTool("search", { updated_after: "2026-02-30" }), /updated_after/);
    await assertBadRequest(callTool("search", { sort: "size" }), /sort/);
  });

  await step("records no change", async () => {
    assert.equal((await callTool("changes")).changes.length, 0);
  });
});
