import assert from "node:assert/strict";
import { connectStdio, createTempDirectory } from "../support/processes.ts";
import { openTestWiki } from "../support/wiki.ts";

/** Calls `body` with a wiki whose page `a` has `text`, and with one MCP session's tools, which default to that page. */
async function withMcpSession(text, body) {
  await using wiki = await openTestWiki();
  await using agent = await wiki.mcp();
  await wiki.put("a", text);
  const bindTool = (name) => (args) => agent.call(name, { path: "a", ...args });
  const savePage = (content, args) => bindTool("wiki_update_page")({ content, ...args });
  await body({
    wiki,
    agent,
    savePage,
    readPage: bindTool("wiki_get_page"),
    editPage: bindTool("wiki_edit_page"),
    deletePage: bindTool("wiki_delete_page"),
  });
}

Deno.test("a write without base_rev conflicts with changes that the session has not read", () =>
  withMcpSession("ttl: 5\n", async ({ wiki, readPage, savePage, deletePage }) => {
    await readPage();
    await wiki.put("a", "ttl: 10\n");
    await assert.rejects(savePage("ttl: 60\n"), {
      code: "revision_conflict",
      current_rev: 2,
      message: /revision 2, not 1/,
    });
    await assert.rejects(deletePage(), { code: "revision_conflict" });
    await readPage();
    assert.equal((await savePage("ttl: 60\n")).rev, 3);
  }));

Deno.test("a merge result that the session has not read is never its base", () =>
  withMcpSession("one\ntwo\nthree\n", async ({ wiki, readPage, savePage }) => {
    await readPage();
    await wiki.put("a", "one\ntwo\nthree\ntheirs\n");
    const { rev, merged } = await savePage("ONE\ntwo\nthree\n");
    assert.equal(merged, true);
    await savePage("ONE\nTWO\nthree\n", { base_rev: rev });
    await savePage("1\nTWO\nthree\n");
    assert.equal(await wiki.text("a"), "1\nTWO\nthree\ntheirs\n");
  }));

Deno.test("reading an old revision does not change the session's base", () =>
  withMcpSession("one\n", async ({ wiki, readPage, savePage }) => {
    await wiki.put("a", "two\n");
    await readPage();
    await savePage((await readPage({ rev: "1" })).content);
    assert.equal(await wiki.text("a"), "one\n");
  }));

Deno.test("a long page", (test) =>
  withMcpSession(
    `# Top\n${"A line of filler.\n".repeat(2000)}## End\nlast\n`,
    async ({ readPage, savePage, editPage }) => {
      await test.step("cannot be replaced after a truncated read", async () => {
        const firstPart = await readPage();
        assert.ok(firstPart.content.endsWith("\n") && firstPart.next_offset < firstPart.total_chars);
        for (const args of [{}, { base_rev: 1 }]) {
          await assert.rejects(savePage(firstPart.content, args), { message: /only part/ });
        }
      });

      await test.step("cannot be replaced after an edit of one section", async () => {
        await editPage({ op: "replace_section", section: "End", content: "final\n" });
        await assert.rejects(savePage("x"), { message: /only part/ });
      });

      await test.step("can be replaced once every range is read", async () => {
        await readPage({ offset: (await readPage()).next_offset });
        await readPage({ section: "End" });
        assert.equal((await savePage("short")).rev, 3);
      });
    },
  ));

Deno.test("replace_section does not overwrite another writer's unread change", () =>
  withMcpSession("## A\nx: 1\n\n## B\ny: 1\n", async ({ wiki, readPage, editPage }) => {
    const replaceSection = (section, content) => editPage({ op: "replace_section", section, content });
    await readPage();
    await wiki.put("a", "## A\nx: 2\n\n## B\ny: 1\n");
    await replaceSection("B", "y: 2\n");
    await replaceSection("B", "y: 3\n");
    await assert.rejects(replaceSection("A", "x: 3\n"), { code: "revision_conflict" });
    await readPage({ section: "A" });
    await replaceSection("A", "x: 3\n");
    assert.equal(await wiki.text("a"), "## A\nx: 3\n\n## B\ny: 3\n");
  }));

Deno.test("after another writer's unread change", (test) =>
  withMcpSession(
    "---\nttl: 5\n---\n## X\nx\n## Y\ny\n",
    async ({ wiki, agent, readPage, editPage, deletePage, savePage }) => {
      const conflictError = { code: "revision_conflict" };
      const text = "---\nttl: 10\n---\n## X\ntheirs\n## Y\ny\n## Risks\nr\n";
      await readPage();
      await wiki.put("a", text, { title: "Theirs" });
      await test.step("setting a changed key is a conflict", async () => {
        await assert.rejects(editPage({ op: "set", key: "ttl", content: "60" }), {
          conflicts: [{ line: 1, base: "ttl: 5", current: "ttl: 10", yours: "ttl: 60" }],
        });
      });

      await test.step("replacing a new section is a conflict", async () => {
        await assert.rejects(editPage({ op: "replace_section", section: "Risks", content: "mine" }), conflictError);
      });

      await test.step("changing the title too is a conflict", async () => {
        await assert.rejects(savePage("---\nttl: 5\n---\n## X\nx\n## Y\nY\n", { title: "Mine" }), conflictError);
      });

      await test.step("reading other parts does not permit replacing a changed section", async () => {
        await readPage({ format: "outline" });
        await readPage({ section: "Y" });
        await assert.rejects(editPage({ op: "replace_section", section: "X", content: "mine" }), conflictError);
      });

      await test.step("a delete is a conflict", async () => {
        await assert.rejects(deletePage(), conflictError);
      });

      await test.step("the rejected writes leave the page unchanged", async () => {
        assert.equal(await wiki.text("a"), text);
      });

      await test.step("setting another key succeeds", async () => {
        await editPage({ op: "set", key: "owner", content: "me" });
      });

      await test.step("a restore has a warning", async () => {
        assert.equal((await agent.call("wiki_restore_revision", { path: "a", rev: 1 })).warnings[0].kind, "unread");
      });
    },
  ));

Deno.test("a write with an unusable base", (test) =>
  withMcpSession("good\n", async ({ wiki, readPage, savePage }) => {
    await test.step("is a conflict if it resends an old revision", async () => {
      await wiki.put("a", "bad\n");
      await assert.rejects(savePage((await readPage({ rev: "1" })).content), { code: "revision_conflict" });
    });

    await test.step("is a conflict if another page now has the path", async () => {
      await readPage();
      await wiki.rest("POST /move?path=a", { to: "b" });
      await wiki.put("a", "another subject\n");
      await assert.rejects(savePage("bad\nmore\n"), { code: "revision_conflict", moved_to: "b" });
    });
  }));

Deno.test("a session's own writes and link rewrites cause no conflict", () =>
  withMcpSession("x", async ({ agent, readPage, savePage, deletePage }) => {
    await savePage("## A\n[a](/w/a)\n## B\nb\n", { path: "b" });
    await readPage({ path: "b", section: "B" });
    await savePage("## A\n[a](/w/a)\n", { path: "b" });
    await agent.call("wiki_move_page", { from: "a", to: "c" });
    assert.equal((await deletePage({ path: "b" })).deleted, true);
  }));

Deno.test("a write to a vacated path", (test) =>
  withMcpSession("one\n", async ({ wiki, agent, readPage, savePage }) => {
    await test.step("is a conflict if another writer moved the page", async () => {
      await readPage();
      await wiki.rest("POST /move?path=a", { to: "b" });
      await assert.rejects(savePage("two\n"), { code: "revision_conflict", moved_to: "b" });
    });

    await test.step("is a conflict if another writer deleted the page", async () => {
      await readPage({ path: "b" });
      await wiki.rest("DELETE /pages/b");
      await assert.rejects(savePage("two\n", { path: "b" }), { code: "revision_conflict", message: /deleted/ });
    });

    await test.step("creates a page if the session itself moved the old one", async () => {
      await agent.call("wiki_create_page", { path: "b", content: "mine\n" });
      await agent.call("wiki_move_page", { from: "b", to: "c" });
      assert.equal((await savePage("fresh\n", { path: "b" })).created, true);
    });

    await test.step("leaves the moved page's read state intact", async () => {
      assert.equal((await savePage("still mine\n", { path: "c" })).warnings, undefined);
    });
  }));

Deno.test("replacing an unread page succeeds with a warning", () =>
  withMcpSession("one\n", async ({ savePage }) => {
    assert.partialDeepStrictEqual(await savePage("two\n"), { rev: 2, warnings: [{ kind: "unread" }] });
  }));

Deno.test("eight processes that start concurrently on an empty directory lose no append", async () => {
  using directory = createTempDirectory();
  await using stack = new AsyncDisposableStack();
  const agents = await Promise.all(
    Array.from({ length: 8 }, async () => stack.use(await connectStdio(["-data", `${directory.path}/new`]))),
  );
  await agents[0].call("wiki_create_page", { path: "shared", content: "" });
  const lines = agents.map((_, agentIndex) =>
    Array.from({ length: 25 }, (_, line) => `agent ${agentIndex} line ${line}`)
  );
  await Promise.all(agents.map(async ({ call }, agentIndex) => {
    for (const content of lines[agentIndex]) await call("wiki_edit_page", { path: "shared", op: "append", content });
  }));
  const { content, rev } = await agents[7].call("wiki_get_page", { path: "shared" });
  assert.deepEqual([content.trim().split("\n").sort(), rev], [lines.flat().sort(), 201]);
  assert.equal([...Deno.readDirSync(`${directory.path}/new/revisions/shared`)].length, 200);
});
