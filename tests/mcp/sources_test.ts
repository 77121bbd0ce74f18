import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { computeSha256, encodeText } from "../../src/core/mod.ts";
import { AccessScope, writePage, writeStoredFile } from "../../src/store/mod.ts";
import { getPaths, openTestWiki } from "../support/wiki.ts";

const PNG = new Uint8Array([0x89, 0x50, 0x4e, 0x47, 0, 1, 2, 3, 0xff, 0xfe]);
const PAPER = "# Paper\nThe bank allows ten calls a second.\n";

async function openWikiWithSources(policy) {
  const wiki = await openTestWiki({ policy });
  await wiki.wiki.write(
    { author: "op", via: "cli", run: "r", scope: AccessScope.ALL, mayChangeSources: true },
    (tx) => {
      writePage(tx, { path: "w/raw/paper", text: PAPER });
      writeStoredFile(tx, "w/raw/chart.png", PNG);
      writeStoredFile(tx, "w/raw/data.csv", encodeText("a,b\n"));
    },
  );
  return wiki;
}

Deno.test("sources over MCP", async (test) => {
  await using wiki = await openWikiWithSources();
  await using agent = await wiki.mcp();
  const readRaw = (args) => agent.call("wiki_read_raw", args);
  await test.step("can be listed", async () => {
    assert.deepEqual(getPaths((await readRaw({ wiki: "w" })).sources), [
      "w/raw/paper",
      "w/raw/chart.png",
      "w/raw/data.csv",
    ]);
  });
  await test.step("can be read as text", async () => {
    assert.deepEqual(await readRaw({ wiki: "w", path: "paper.md" }), {
      path: "w/raw/paper",
      size: PAPER.length,
      etag: computeSha256(PAPER),
      content: PAPER,
    });
    assert.equal((await readRaw({ path: "w/raw/data.csv" })).content, "a,b\n");
  });
  await test.step("can be read as base64 in parts", async () => {
    const head = await readRaw({ path: "w/raw/chart.png", max_chars: 8 });
    const tail = await readRaw({ path: "w/raw/chart.png", offset: head.next_offset });
    assert.deepEqual(new Uint8Array(Buffer.from(head.content_base64 + tail.content_base64, "base64")), PNG);
  });
  await test.step("can be searched", async () => {
    assert.deepEqual(getPaths((await agent.call("wiki_search", { query: "bank" })).hits), ["w/raw/paper"]);
  });
  await test.step("cannot be changed by a tool", async () => {
    const path = "w/raw/paper";
    for (
      const [tool, args] of Object.entries({
        wiki_update_page: { path, content: "x" },
        wiki_create_page: { path: "w/RAW/new", content: "x" },
        wiki_edit_page: { path, op: "append", content: "x" },
        wiki_delete_page: { path },
        wiki_restore_revision: { path, rev: 1 },
        wiki_move_page: { from: "w", to: "v" },
      })
    ) await assert.rejects(agent.call(tool, args), { code: "forbidden" }, tool);
  });
  await test.step("cannot be changed by an undo", async () => {
    assert.deepEqual((await wiki.rest("POST /undo", { run: "r" })).reverted, []);
  });
});

Deno.test("-tools llm-wiki", async (test) => {
  await using wiki = await openWikiWithSources({ tools: "llm-wiki", readOnlySections: ["ro"] });
  await using agent = await wiki.mcp();
  const callTool = (name, args = {}) => agent.call(`wiki_${name}`, { wiki: "w", ...args });
  await test.step("lists mcp-llm-wiki's eight tools", async () => {
    const names = (await agent.client.listTools()).tools.map(({ name }) => name.slice(5));
    assert.deepEqual(names.sort(), ["graph", "lint", "list", "log_append", "read", "read_raw", "save", "search"]);
  });

  const frontMatter = `---\ntitle: Bank\ntags: [api]\nsources:\n  - path: paper.md\n    etag: "${
    "0".repeat(64)
  }"\n---\n`;
  const saved = await callTool("save", {
    page: "a/bank.md",
    content: `${frontMatter}Ten calls.<!-- x -->\n[[gone]] calls\n`,
  });
  const body = "Ten calls.\n[[gone]] calls\n";
  const commitFields = { committed: true, commit_sha: null, pushed: false };
  await test.step("wiki_save sanitizes the content", () => {
    assert.deepEqual(saved, {
      path: "a/bank.md",
      etag: computeSha256(frontMatter + body),
      ...commitFields,
      sanitize_report: "sanitize: stripped 1 html-comment",
    });
  });
  await callTool("save", { page: "index.md", content: "[[bank]]" });
  await test.step("wiki_list summarizes the front matter", async () => {
    assert.deepEqual((await callTool("list")).result, [
      { path: "wiki/a/bank.md", title: "Bank", kind: null, tags: ["api"], updated: null },
      { path: "wiki/index.md", title: null, kind: null, tags: [], updated: null },
    ]);
  });
  const read = await callTool("read", { page: "wiki/a/bank.md" });
  await test.step("wiki_read separates the front matter from the content", () => {
    assert.deepEqual(
      [read.content, read.frontmatter.title, read.outgoing_links, read.etag],
      [body, "Bank", ["gone"], saved.etag],
    );
  });
  await test.step("wiki_save preserves omitted front matter", async () => {
    assert.partialDeepStrictEqual(
      await callTool("save", { page: "a/bank.md", content: read.content, etag: read.etag }),
      {
        committed: false,
        etag: saved.etag,
      },
    );
  });
  await test.step("wiki_search matches lines case-sensitively", async () => {
    assert.deepEqual((await callTool("search", { query: "calls" })).result.map(({ path, line }) => `${path}:${line}`), [
      "wiki/a/bank.md:8",
      "wiki/a/bank.md:9",
    ]);
    assert.deepEqual((await callTool("search", { query: "CALLS" })).result, []);
  });
  await test.step("wiki_graph returns backlinks", async () => {
    assert.deepEqual(await callTool("graph"), { "wiki/a/bank.md": ["wiki/index.md"], "wiki/index.md": [] });
  });
  await test.step("wiki_lint reports findings by file path", async () => {
    assert.deepEqual((await callTool("lint")).issues.map(({ kind, path }) => [kind, path]), [
      ["source_drift", "wiki/a/bank.md"],
      ["broken_link", "wiki/a/bank.md"],
    ]);
  });
  await test.step("wiki_read_raw returns base64", async () => {
    assert.deepEqual(await callTool("read_raw", { path: "paper.md" }), {
      path: "paper.md",
      size: PAPER.length,
      etag: computeSha256(PAPER),
      content_base64: btoa(PAPER),
    });
  });
  await test.step("wiki_log_append adds a dated entry to log.md", async () => {
    assert.deepEqual(await callTool("log_append", { entry: "ingest" }), {
      appended: true,
      ...commitFields,
      sanitize_report: "sanitize: clean",
    });
    assert.match(
      (await callTool("read", { page: "log.md" })).content,
      /^# Log\n## \[\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ [0-9a-f]{6}\] ingest\n$/,
    );
  });
  await test.step("wiki_save does not preserve invalid front matter", async () => {
    await callTool("save", { page: "bad.md", content: "---\ntitle: a: b\n---\nText." });
    assert.equal((await callTool("save", { page: "bad.md", content: "Text." })).etag, computeSha256("Text."));
  });
  await test.step("errors have mcp-llm-wiki's codes", async () => {
    await wiki.wiki.write(
      { author: "", via: "git", run: "g", scope: AccessScope.ALL },
      (tx) => writePage(tx, { path: "ro/wiki/x", text: "" }),
    );
    for (
      const [name, args, message] of [
        ["list", { wiki: "other" }, /^unknown_wiki: /],
        ["save", { wiki: "ro", page: "x.md", content: "x" }, /^read_only: /],
        ["read", { page: "nothing.md" }, /^page_not_found: /],
        ["read", { page: "../raw/paper.md" }, /^bad_path: /],
        ["read_raw", { path: "nothing.md" }, /^source_not_found: /],
        [
          "save",
          { page: "a/bank.md", content: "x", etag: "stale" },
          new RegExp(`^etag_mismatch: .*current_etag='${saved.etag}'`),
        ],
        ["save", { page: "new.md", content: "x", etag: saved.etag }, /^etag_mismatch: /],
        ["log_append", { entry: "<!-- x -->" }, /no text once it is sanitized/],
        ["log_append", { entry: " " }, /^empty_entry: /],
      ]
    ) await assert.rejects(callTool(name, args), { message });
  });
});
