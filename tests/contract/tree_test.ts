import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { getPaths } from "../support/wiki.ts";
import { defineContractTest, pickFields } from "./drivers.ts";

const OLD_PREFIX = "продукт/cardflow";
const NEW_PREFIX = "продукт/каталог/cardflow";

async function createProductPages(putPage) {
  await putPage(`${OLD_PREFIX}/обзор`, "first", { title: "CardFlow: обзор", author: "постановщик" });
  await putPage(`${OLD_PREFIX}/карточки`, `See [обзор](/w/${OLD_PREFIX}/обзор).`, { author: "постановщик" });
  await putPage(`${OLD_PREFIX}/интеграции/1c`, "1c", { author: "n36" });
}

defineContractTest("the tree", async ({ step, callTool, putPage }) => {
  await step("is empty for an empty wiki", async () => {
    assert.deepEqual(await callTool("tree"), { path: "", exists: false, pages: 0, children: 0, nodes: [], count: 0 });
  });

  await createProductPages(putPage);
  const { nodes, ...root } = await callTool("tree", { path: "продукт", depth: 2 });
  await step("has page and child counts for each section", () => {
    assert.deepEqual(root, { path: "продукт", exists: false, pages: 3, children: 1, count: 4 });
    assert.deepEqual(nodes[0], {
      path: OLD_PREFIX,
      name: "cardflow",
      title: "Cardflow",
      parent: "продукт",
      depth: 1,
      exists: false,
      pages: 3,
      children: 3,
    });
    assert.deepEqual(nodes.slice(1).map(({ name, exists, pages, children }) => [name, exists, pages, children]), [
      ["интеграции", false, 1, 1],
      ["карточки", true, 1, 0],
      ["обзор", true, 1, 0],
    ]);
  });

  await step("has the metadata of each page", () => {
    assert.deepEqual(pickFields(nodes[3], "title", "rev", "author", "size", "depth"), {
      title: "CardFlow: обзор",
      rev: 1,
      author: "постановщик",
      size: 5,
      depth: 2,
    });
    assert.ok(Date.parse(nodes[3].updated));
  });

  await step("updates its counts after writes", async () => {
    await putPage(OLD_PREFIX, "the section's own page");
    await callTool("delete_page", { path: `${OLD_PREFIX}/интеграции/1c` });
    assert.deepEqual(pickFields(await callTool("tree", { path: OLD_PREFIX }), "exists", "pages", "children"), {
      exists: true,
      pages: 3,
      children: 2,
    });
  });

  await step("drops a section whose last page is deleted", async () => {
    await assert.rejects(callTool("tree", { path: `${OLD_PREFIX}/интеграции` }), { code: "not_found" });
  });
});

defineContractTest("tree limits", async ({ step, callTool, putPage }) => {
  await putPage("1/2/3/4/5/6/7", "deep");
  await putPage("z", "last");
  await step("depth is clamped to 5", async () => {
    assert.deepEqual(getPaths((await callTool("tree", { depth: 99 })).nodes), [
      "1",
      "1/2",
      "1/2/3",
      "1/2/3/4",
      "1/2/3/4/5",
      "z",
    ]);
  });

  await step("limit drops the deepest nodes", async () => {
    const capped = await callTool("tree", { depth: 5, limit: 3 });
    assert.deepEqual([getPaths(capped.nodes), capped.truncated], [["1", "1/2", "z"], true]);
  });
});

defineContractTest(
  "a section move",
  async ({ step, callTool, putPage, readText, dataDirectory }) => {
    await createProductPages(putPage);
    await putPage(`${OLD_PREFIX}/обзор`, "second");
    const formatRegistry = (prefix) =>
      `- [CardFlow](/w/${prefix}/обзор) — карточки\n- [1С](/w/${
        encodeURI(`${prefix}/интеграции/1c`)
      })\n- [Раздел][cards]\n` +
      `- [Другое](/w/${OLD_PREFIX}2)\n\n[cards]: /w/${prefix}/карточки#создание\n`;
    await putPage("реестр/домены", formatRegistry(OLD_PREFIX));

    await step("reports the moved and relinked pages", async () => {
      assert.deepEqual(await callTool("move_page", { from: OLD_PREFIX, to: NEW_PREFIX, author: "n36" }), {
        from: OLD_PREFIX,
        to: NEW_PREFIX,
        moved: 3,
        pages: [`${OLD_PREFIX}/интеграции/1c`, `${OLD_PREFIX}/карточки`, `${OLD_PREFIX}/обзор`],
        relinked: 2,
        relinked_pages: [`${NEW_PREFIX}/карточки`, "реестр/домены"],
      });
    });

    await step("rewrites links in their original form", async () => {
      assert.deepEqual(
        pickFields(await callTool("get_page", { path: "реестр/домены" }), "content", "rev", "author", "comment"),
        { content: formatRegistry(NEW_PREFIX), rev: 2, author: "n36", comment: `move ${OLD_PREFIX} → ${NEW_PREFIX}` },
      );
    });

    await step("moves the history and its mirror files", async () => {
      const { revisions } = await callTool("list_revisions", { path: `${NEW_PREFIX}/обзор` });
      assert.deepEqual(revisions.map(({ rev, file }) => [rev, file]), [
        [2, undefined],
        [1, `${NEW_PREFIX}/обзор/r0001.md`],
      ]);
      assert.equal(Deno.readTextFileSync(`${dataDirectory}/revisions/${revisions[1].file}`), "first");
      assert.equal(existsSync(`${dataDirectory}/revisions/${OLD_PREFIX}`), false);
    });

    await step("updates the search index", async () => {
      assert.deepEqual(getPaths((await callTool("search", { query: "second" })).hits), [`${NEW_PREFIX}/обзор`]);
    });

    await step("reports the new path to a read of the old one", async () => {
      await assert.rejects(readText(`${OLD_PREFIX}/обзор`), { code: "not_found", moved_to: `${NEW_PREFIX}/обзор` });
    });

    await step("reports the new path to a stale write", async () => {
      await assert.rejects(putPage(`${OLD_PREFIX}/обзор`, "late", { base_rev: 2 }), {
        code: "revision_conflict",
        moved_to: `${NEW_PREFIX}/обзор`,
      });
    });

    await step("leaves revisions readable at the old path", async () => {
      assert.deepEqual(
        [await readText(`${OLD_PREFIX}/обзор`, "1"), await readText(`${OLD_PREFIX}/обзор`, "2")],
        ["first", "second"],
      );
    });
  },
);

defineContractTest("a rejected move changes nothing", async ({ callTool, putPage }) => {
  for (const path of ["a/x", "a/y", "b/y", "c"]) await putPage(path, path);
  const assertMoveRejected = (from, to, code) => assert.rejects(callTool("move_page", { from, to }), { code });
  await assertMoveRejected("nothing", "d", "not_found");
  await assertMoveRejected("a", "c", "already_exists");
  await assertMoveRejected("a", "b", "already_exists");
  await assertMoveRejected("a", "a/x/inner", "bad_request");
  await assertMoveRejected("a", "a", "bad_request");
  await assertMoveRejected("a", "../up", "bad_path");
  await assertMoveRejected("a", "raw", "forbidden");
  assert.deepEqual(getPaths((await callTool("list_pages")).pages), ["a/x", "a/y", "b/y", "c"]);
});

defineContractTest("revision numbers", async ({ step, callTool, putPage, readText }) => {
  await putPage("b", "old b");
  await callTool("delete_page", { path: "b" });
  await putPage("a", "a1");
  await putPage("a", "a2");
  await callTool("move_page", { from: "a", to: "b" });
  await step("a moved page's numbers continue those of its destination", async () => {
    assert.deepEqual(await Promise.all(["1", "2", "3"].map((rev) => readText("b", rev))), ["old b", "a1", "a2"]);
  });

  await step("a new page's numbers continue those of a vacated path", async () => {
    assert.equal((await putPage("a", "new a")).rev, 3);
    assert.equal(await readText("a", "1"), "a1");
  });

  await step("a change of case keeps the numbers", async () => {
    await callTool("move_page", { from: "b", to: "B" });
    assert.deepEqual(pickFields(await callTool("get_page", { path: "b" }), "path", "rev"), { path: "B", rev: 3 });
  });
});

defineContractTest(
  "a link still parses after its target is moved to a name with link syntax",
  async ({ callTool, putPage, readText }) => {
    await putPage("ops/db", "## Undo");
    await putPage("ops/db2", "other");
    await putPage("home", "[a](/w/ops/db#undo) [b](/w/ops/db2)");
    await callTool("move_page", { from: "ops/db", to: "run/1) db" });
    assert.match(await readText("home"), /^\[a\]\(\/w\/run\/1%29%20db#undo\) \[b\]\(\/w\/ops\/db2\)$/);
    assert.deepEqual(getPaths((await callTool("graph", { path: "home" })).outgoing), ["run/1) db", "ops/db2"]);
  },
);
