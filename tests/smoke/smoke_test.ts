// Exercises each separately shipped chunk, worker and asset once, through the command in WIKI_COMMAND.
// tests/shipping/packages_test.ts fails if this suite leaves an asset unread.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { COMMAND_LOADERS } from "../../src/cli/command_loaders.ts";
import { VERSION } from "../../src/core/build_info.ts";
import { waitUntil, writeTree } from "../sync/directory_fixtures.ts";
import { createGitRepository, execGit } from "../sync/git_fixtures.ts";
import { FAKE_GITHUB_TOKEN, startMockServer } from "../support/mock_server.ts";
import { connectMcpClient, connectStdio, runWiki } from "../support/processes.ts";
import { createSmokeFixture } from "./smoke_fixture.ts";
import { writeTinyModel } from "./tiny_model.ts";

const readTextFile = (...path) => readFileSync(join(...path), "utf8");

Deno.test("-version prints only the version", async () => {
  const { stdout, stderr } = await runWiki(["-version"]);
  assert.deepEqual([stdout, stderr], [`whywiki ${VERSION}\n`, ""]);
});

Deno.test("-help loads every command", async () => {
  const help = await runWiki(["-help"]);
  for (const name of Object.keys(COMMAND_LOADERS)) assert.match(help.stdout, new RegExp(`^  ${name} +\\S`, "m"));
});

Deno.test("MCP over stdio", async (context) => {
  using wiki = createSmokeFixture();
  await using agent = await connectStdio(["-data", wiki.data, "-languages", "german"], wiki.env);

  await context.step("lists the tools", async () => {
    const { tools } = await agent.client.listTools();
    assert.deepEqual(tools.find(({ name }) => name === "wiki_create_page").inputSchema.required, ["path", "content"]);
  });

  await context.step("finds a written page with English and German stemming", async () => {
    await agent.call("wiki_create_page", { path: "why/queue", content: "Invoices wait in queues. Die Häuser.\n" });
    for (const query of ["invoice", "Haus"]) {
      assert.match(JSON.stringify(await agent.call("wiki_search", { query })), /why\/queue/);
    }
  });

  await context.step("rejects a credential", async () => {
    await assert.rejects(agent.call("wiki_create_page", { path: "keys", content: FAKE_GITHUB_TOKEN }), /GitHub/i);
  });

  await context.step("serves the skills as prompts", async () => {
    const { prompts } = await agent.client.listPrompts();
    assert.ok(prompts.length);
    for (const { name } of prompts) {
      assert.match((await agent.client.getPrompt({ name })).messages[0].content.text, /wiki_/);
    }
  });
});

Deno.test("one HTTP server serves every interface", async (context) => {
  using wiki = createSmokeFixture();
  await using server = await wiki.startServer();
  await using agent = await connectMcpClient(new StreamableHTTPClientTransport(new URL("/mcp", server.url)));

  await context.step("REST reads a page written over MCP", async () => {
    await agent.call("wiki_create_page", { path: "a", content: "See [[b]].\n" });
    assert.equal((await server.callRest("GET", "/pages/a")).content, "See [[b]].\n");
  });

  await context.step("a -remote command reads the page", async () => {
    assert.equal((await runWiki(["get", "a", "-remote", server.url], { env: wiki.env })).stdout, "See [[b]].\n");
  });

  await context.step("lint reports the broken link", async () => {
    assert.deepEqual((await server.callRest("GET", "/lint?kind=broken_link")).issues.map(({ path }) => path), ["a"]);
  });

  await context.step("the OpenAPI document is served", async () => {
    assert.ok((await server.callRest("GET", "/openapi.json")).paths["/api/v1/search"]);
  });

  await context.step("the metrics are served", async () => {
    assert.match(await server.fetchText("/api/v1/metrics"), /process_resident_memory_bytes \d/);
  });
});

Deno.test("the worker processes a large page", async (context) => {
  using wiki = createSmokeFixture();
  writeTree(wiki.project, { "notes.txt": "x\n" });
  await using server = await wiki.startServer();
  const content = `# Large\n\n${`${"Plain words. ".repeat(100)}\n\n`.repeat(320)}## End\n\nSee [[other]].\n`;

  await context.step("secret scan", async () => {
    await assert.rejects(server.callRest("PUT", "/pages/large", { content: content + FAKE_GITHUB_TOKEN }), /GitHub/i);
  });

  await context.step("write with a citation", async () => {
    await server.callRest("PUT", "/pages/large", { content, code: ["notes.txt"] });
  });

  await context.step("edit", async () => {
    await server.callRest("PATCH", "/pages/large", { op: "append", section: "End", content: "A *zebra*." });
  });

  await context.step("diff", async () => {
    assert.match(await server.fetchText("/api/v1/diff?path=large&from=1&to=2"), /A \*zebra\*/);
  });

  await context.step("link extraction", async () => {
    assert.equal((await server.callRest("GET", "/links?path=large")).outgoing[0].target, "other");
  });

  await context.step("rendering", async () => {
    assert.match(await server.fetchText("/w/large"), /<em>zebra<\/em>/);
  });
});

Deno.test("every style sheet, script and image that a page references is served", async () => {
  using wiki = createSmokeFixture();
  await using server = await wiki.startServer();
  const html = await server.fetchText("/");
  const paths = new Set(html.match(/\/assets\/[\w/.-]+/g));
  for (const path of paths) {
    // `fetchText` asserts the status. The body may be empty: the bundler emits empty shared chunks that others import.
    const text = await server.fetchText(path);
    for (const [, name] of text.matchAll(/(?:from|import\(?)"\.\/([\w.-]+)"/g)) paths.add(path.replace(/[^/]+$/, name));
  }
  for (const assetName of ["wiki.css", "editor", "graph", "diagram", "highlight"]) {
    assert.ok([...paths].some((path) => path.includes(`/${assetName}`)), assetName);
  }
});

const C_STYLE_SOURCE = "class A { int take() { return 1; } };";
const SOURCE_BY_FILE = {
  "a.cpp": C_STYLE_SOURCE,
  "a.cs": C_STYLE_SOURCE,
  "a.java": C_STYLE_SOURCE,
  "a.go": "package a\nfunc take() int { return 1 }",
  "a.js": "function take() { return 1; }",
  "a.php": "<?php function take() { return 1; }",
  "a.py": "def take():\n    return 1",
  "a.rb": "def take\n  1\nend",
  "a.rs": "fn take() -> i32 { 1 }",
  "a.ts": "function take(): number { return 1; }",
  "a.tsx": "function take() { return <b>1</b>; }",
};

Deno.test("citations are checked with each grammar", async (context) => {
  using wiki = createSmokeFixture();
  const files = Object.keys(SOURCE_BY_FILE);
  const writeSources = (edit) =>
    writeTree(wiki.project, Object.fromEntries(files.map((file) => [file, edit(SOURCE_BY_FILE[file])])));
  writeSources((text) => text);
  await using server = await wiki.startServer();
  await server.callRest("PUT", "/pages/why", { content: "Never twice.\n", code: files.map((file) => `${file}#take`) });

  await context.step("a formatting change is distinguished from a code change", async () => {
    for (const [state, edit] of [["fresh", ["take", "  take"]], ["changed", ["1", "2"]]]) {
      writeSources((text) => text.replace(...edit));
      const { pages } = await server.callRest("GET", `/context?${files.map((file) => `file=${file}`).join("&")}`);
      assert.deepEqual(pages[0].code.map((citation) => citation.state), files.map(() => state));
    }
  });

  await context.step("a hook reports the code change", async () => {
    const event = { hook_event_name: "PreToolUse", tool_name: "Edit", tool_input: { file_path: "a.go" } };
    const output = await wiki.runCommand(
      ["hook", "claude"],
      JSON.stringify({ ...event, session_id: "s", cwd: wiki.project }),
    );
    assert.match(output, /a\.go#take: changed/);
  });
});

/** The cross-reference table is omitted; PDF readers rebuild it. */
const MINIMAL_PDF = `%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Count 1/Kids[3 0 R]>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length 44>> stream
BT /F 12 Tf 72 700 Td (Printed words) Tj ET
endstream endobj
trailer <</Root 1 0 R>>`;

Deno.test("a web page and a PDF are clipped", async () => {
  using wiki = createSmokeFixture();
  const page = `<title>Queues</title><article><p>${"Invoices wait in a <b>queue</b>. ".repeat(20)}</p></article>`;
  await using server = startMockServer(() => new Response(page, { headers: { "content-type": "text/html" } }));
  writeTree(wiki.project, { "paper.pdf": MINIMAL_PDF });
  for (const [source, text] of [[server.url, /a \*\*queue\*\*/], ["paper.pdf", /Printed words/]]) {
    assert.match(await wiki.runCommand(["get", (await wiki.runJsonCommand("clip", source)).path]), text);
  }
});

Deno.test("setup installs the client files", async (context) => {
  using wiki = createSmokeFixture();
  await wiki.runCommand(["setup", "claude"]);

  await context.step("skills", () => {
    assert.match(readTextFile(wiki.project, ".claude/skills/wiki-query/SKILL.md"), /wiki_search/);
  });

  await context.step("server entry", () => {
    const [{ args }] = Object.values(JSON.parse(readTextFile(wiki.project, ".mcp.json")).mcpServers);
    assert.ok(args.includes("-stdio"));
  });
});

Deno.test("an imported directory is stored intact", async (context) => {
  using wiki = createSmokeFixture();
  const text = "\ufeff# Größe\r\n\r\nSee [[b]].";
  writeTree(wiki.project, { "in/größe.md": text, "in/b.md": "B\n" });
  await wiki.runCommand(["import", "in"]);

  await context.step("export writes the same bytes", async () => {
    await wiki.runCommand(["export", "out"]);
    assert.equal(readTextFile(wiki.project, "out/größe.md"), text);
  });

  await context.step("a backup contains the same bytes", async () => {
    await wiki.runCommand(["backup", "copy.db"]);
    assert.equal(await wiki.runCommand(["get", "größe", "-db", "copy.db"]), text);
  });

  await context.step("verify succeeds", async () => {
    await wiki.runCommand(["verify"]);
  });
});

Deno.test("mcp-llm-wiki's tools sync with a git repository", async (context) => {
  using wiki = createSmokeFixture();
  using repo = createGitRepository({ "wiki/theirs.md": "From git.\n" });
  const flags = ["-data", wiki.data, "-tools", "llm-wiki", "-git", `team=${repo.bare}`];
  await using agent = await connectStdio(flags, wiki.env);

  await context.step("pull", async () => {
    await waitUntil(async () => (await agent.call("wiki_list", { wiki: "team" })).result.length);
  });

  await context.step("push", async () => {
    await agent.call("wiki_save", { wiki: "team", page: "ours.md", content: "From the wiki.\n" });
    await waitUntil(() => execGit(repo.bare, "ls-tree", "-r", "trunk").includes("wiki/ours.md"));
    assert.equal(execGit(repo.bare, "show", "trunk:wiki/ours.md"), "From the wiki.");
  });
});

Deno.test("a local model finds a page that shares no word with the query", async () => {
  using wiki = createSmokeFixture();
  writeTinyModel(join(wiki.root, "model"), [["invoice", "bill"], ["cat", "kitten"]]);
  writeTree(wiki.project, { "in/money.md": "An invoice.\n", "in/pets.md": "A cat.\n" });
  await wiki.runCommand(["import", "in"]);
  await wiki.runCommand(["model", "pull", join(wiki.root, "model")]);
  await using server = await wiki.startServer();
  const getTopHitPath = async (query) => (await server.callRest("GET", `/search?q=${query}`)).hits[0]?.path;
  await waitUntil(async () => await getTopHitPath("kitten") === "pets" && await getTopHitPath("bill") === "money");
});
