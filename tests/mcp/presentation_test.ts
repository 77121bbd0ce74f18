import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { AGENT_SKILLS } from "../../src/operations/dispatch.ts";
import { getPaths, openTestWiki } from "../support/wiki.ts";

/** Connects under the client name `name`. `call` returns the only copy of a result, and its line of JSON. */
async function connectAs(wiki, name) {
  const client = new Client({ name, version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL("http://localhost:8080/mcp"), { fetch: wiki.fetch }));
  return {
    async call(tool, args) {
      const { content: [{ text }, ...otherBlocks], structuredContent } = await client.callTool({
        name: tool,
        arguments: args,
      });
      assert.deepEqual([otherBlocks, structuredContent], [[], undefined]);
      return { text, fields: JSON.parse(text.split("\n")[0]), content: text.split("\ncontent:\n")[1] };
    },
    [Symbol.asyncDispose]: () => client.close(),
  };
}

Deno.test("a result for an agent client", async (test) => {
  await using wiki = await openTestWiki();
  await using agent = await connectAs(wiki, "codex-mcp-client");
  const quotedText = '# Paths\n\nUse "C:\\temp" for scratch files.\n\tIndented\n';
  const longText = 'Строка с "кавычками" и решением.\n'.repeat(700);
  await wiki.put("paths", quotedText);
  await wiki.put("long", longText);
  const assertWithinLimit = (text) => assert.ok(Buffer.byteLength(JSON.stringify(text)) <= 36_000);

  await test.step("has the page text verbatim", async () => {
    assert.equal((await agent.call("wiki_get_page", { path: "paths" })).content, quotedText);
  });
  await test.step("quotes nested text without escapes", async () => {
    assert.match((await agent.call("wiki_context", { query: "scratch files" })).text, /^ > Use "C:\\temp" for/m);
  });
  await test.step("does not count the omitted part of a page as read", async () => {
    await agent.call("wiki_get_page", { path: "long" });
    await agent.call("wiki_update_page", { path: "long", content: "Short" });
    assert.equal(await wiki.text("long"), longText);
  });
  await test.step("splits a page into parts that fit the client's byte limit", async () => {
    let joinedText = "";
    for (let offset = 0; offset !== undefined;) {
      const { text, fields, content } = await agent.call("wiki_get_page", { path: "long", offset });
      assertWithinLimit(text);
      [joinedText, offset] = [joinedText + content, fields.next_offset];
    }
    assert.equal(joinedText, longText);
  });
  await test.step("pages a list that is over the limit", async () => {
    for (let index = 0; index < 60; index++) await wiki.put(`list/${index}`, "Text", { title: "я".repeat(400) });
    const { text, fields } = await agent.call("wiki_list_pages", { prefix: "list" });
    assertWithinLimit(text);
    assert.equal(fields.next_offset, fields.pages.length);
  });
  await test.step("says that a result without paging was truncated", async () => {
    await wiki.put("long", "Short");
    await wiki.put("long", longText);
    const { text } = await agent.call("wiki_diff", { path: "long" });
    assertWithinLimit(text);
    assert.match(text, /\[Truncated: [^\n]+\]$/);
  });
  await test.step("leaves weak hits for the next page", async () => {
    await wiki.put("strong", "# Invoice queue retries\n\nThe invoice queue retries three times.");
    await wiki.put("weak", `# Meeting\n\n${"Other topics were discussed. ".repeat(30)}Somebody mentioned a queue.`);
    const { fields } = await agent.call("wiki_search", { query: "invoice queue retries" });
    const nextPage = await agent.call("wiki_search", { query: "invoice queue retries", offset: fields.next_offset });
    assert.deepEqual([getPaths(fields.hits), getPaths(nextPage.fields.hits)], [["strong"], ["weak"]]);
  });
});

Deno.test("field names", async (test) => {
  await using wiki = await openTestWiki();
  await using agent = await wiki.mcp();
  await wiki.put("a", "Invoices");
  await test.step("q and query are interchangeable", async () => {
    for (const field of ["q", "query"]) {
      assert.equal((await agent.call("wiki_search", { [field]: "invoices" })).count, 1);
      assert.deepEqual(getPaths((await agent.call("wiki_context", { [field]: "invoices" })).pages), ["a"]);
    }
  });
  await test.step("a move takes path or from", async () => {
    await agent.call("wiki_move_page", { path: "a", to: "b" });
    await agent.call("wiki_move_page", { from: "b", to: "c" });
    assert.equal(await wiki.text("c"), "Invoices");
  });
  await test.step("two values for one field are rejected", async () => {
    await assert.rejects(agent.call("wiki_move_page", { path: "c", from: "d", to: "e" }), /are one field/);
  });
});

Deno.test("the pages that the conventions skill prescribes give a clean lint", async () => {
  await using wiki = await openTestWiki();
  await using agent = await wiki.mcp();
  const { body } = AGENT_SKILLS.find(({ name }) => name === "wiki-conventions");
  const [, content] = /```markdown\n([^]+?)```/.exec(body);
  const [, linkLine] = /the line\s+`(- [^`]+)`/.exec(body);
  await agent.call("wiki_create_page", { path: "decisions/invoice-queue", content });
  await agent.call("wiki_create_page", { path: "index", content: `${linkLine}\n` });
  assert.deepEqual((await agent.call("wiki_lint")).issues, []);
});
