import assert from "node:assert/strict";
import { importDirectory } from "../../src/sync/directory/import_export.ts";
import { SyncDirectory } from "../../src/sync/directory/sync_directory.ts";
import { createAgentProject, runInShell } from "../agents/agent_project.ts";
import { createTempDirectory } from "../support/processes.ts";
import { getPaths, openTestWiki } from "../support/wiki.ts";
import { createTestWriter, writeTree } from "../sync/directory_fixtures.ts";

async function importFiles({ wiki: store }, files, options = {}) {
  using directory = createTempDirectory();
  writeTree(directory.path, files);
  return await importDirectory(
    store,
    createTestWriter("import"),
    new SyncDirectory(store, directory.path, ""),
    options,
  );
}

Deno.test("a rule file applies to the files of its globs", async (test) => {
  await using wiki = await openTestWiki();
  const files = ["a.ts", "src/b.tsx", "src/api/c.ts", "app/[id]/d.js"];
  for (
    const [frontMatter, expectedFiles] of [
      ['paths:\n  - "src/api/**/*.ts"\n  - "*.ts"', ["a.ts", "src/api/c.ts"]],
      ["paths:\n  - **/*.tsx # components", ["src/b.tsx"]],
      ["paths: src/*.{ts,tsx}, app/[id]/**", ["src/b.tsx", "app/[id]/d.js"]],
      ['paths: ["**/*.[jt]s", "!src/**"]', ["a.ts", "app/[id]/d.js"]],
      ["description: Style: strict\nglobs: *.ts,*.tsx\nalwaysApply: false", ["a.ts", "src/b.tsx", "src/api/c.ts"]],
      ['globs: "src/api/**", "*.js"', ["src/api/c.ts", "app/[id]/d.js"]],
      ["globs: [*.tsx, *.js]", ["src/b.tsx", "app/[id]/d.js"]],
      ["description: On request\nglobs:\nalwaysApply: false", []],
      ["globs: *.py\nalwaysApply: true", files],
      ["applyTo: '**/*.tsx,**/*.js'", ["src/b.tsx", "app/[id]/d.js"]],
      ["applyTo: ../**", []],
    ]
  ) {
    await test.step(JSON.stringify(frontMatter), async () => {
      const text = `---\n${frontMatter}\n---\nA rule.\n`.replaceAll("\n", "\r\n");
      await importFiles(wiki, { "rule.mdc": text });
      const responses = await Array.fromAsync(files, (file) => wiki.rest(`GET /context?file=${file}`));
      assert.deepEqual(files.filter((_, index) => responses[index].pages.length), expectedFiles);
      assert.equal(await wiki.text("rule.mdc"), text);
      assert.deepEqual((await wiki.rest("GET /lint?kind=bad_metadata")).issues, []);
    });
  }
});

Deno.test("an unconditional rule is in the briefing", async () => {
  await using wiki = await openTestWiki();
  await importFiles(wiki, {
    "always.mdc": "---\nalwaysApply: true\n---\n",
    "everything.instructions.md": '---\napplyTo: "**"\n---\n',
    "some.mdc": "---\nglobs: *.ts\nalwaysApply: false\n---\n",
  });
  assert.deepEqual(getPaths((await wiki.rest("GET /context")).pages), ["always.mdc", "everything.instructions"]);
});

Deno.test("a Claude Code rule without paths", async (test) => {
  await using wiki = await openTestWiki();
  await importFiles(wiki, {
    "rules/claude/general.md": "A rule.\n",
    "rules/claude/python.md": '---\npaths: "**/*.py"\n---\nA rule.\n',
    "rules/other.md": "A page.\n",
  });
  await test.step("is in the briefing", async () => {
    assert.deepEqual(getPaths((await wiki.rest("GET /context")).pages), ["rules/claude/general"]);
  });
  await test.step("applies to every file", async () => {
    assert.deepEqual(getPaths((await wiki.rest("GET /context?file=src/a.ts")).pages), ["rules/claude/general"]);
  });
});

Deno.test("a decision record's status", async (test) => {
  await using wiki = await openTestWiki();
  await importFiles(wiki, { "adr/0002-use-queue.md": "# Use a queue\n" });
  const supersededByName = { superseded: true, superseded_by: "0002-use-queue" };
  for (
    const [title, header, expected] of [
      [
        "is read from adr-tools",
        "# 1. Poll\n\n## Status\n\nSuperceded by [2. Use a queue](0002-use-queue.md)",
        supersededByName,
      ],
      ["is read from MADR 2", "# Poll\n\n* Status: superseded by [ADR-0002](./0002-use-queue.md)", supersededByName],
      ["is read from MADR 4", '---\nstatus: "superseded by ADR-2"\n---\n', {
        superseded: true,
        superseded_by: "ADR-0002",
      }],
      ["may be rejected", "# Poll\n\n**Status:** Rejected", { superseded: true, status: "rejected" }],
      ["may be deprecated", "---\nstatus: deprecated\n---\n", { superseded: true, status: "deprecated" }],
      ["may be proposed", "# Poll\n\n## Status\n\nProposed", { status: "proposed" }],
      ["is in force if it supersedes another", "## Status\n\nAccepted\n\nSupercedes [2](0002-use-queue.md)", {}],
      ["is not taken from a sentence", "## Status\n\nRejected requests are retried.", {}],
      ["is not taken from a later section", "## Options\n\nStatus: rejected", {}],
    ]
  ) {
    await test.step(title, async () => {
      await importFiles(wiki, { "adr/0001-poll.md": `${header}\n\n## Context\n\nSee \`src/poll.ts\`.\n` });
      const [{ superseded, superseded_by, status }] = (await wiki.rest("GET /context?file=src/poll.ts")).pages;
      assert.deepEqual(JSON.parse(JSON.stringify({ superseded, superseded_by, status })), expected);
    });
  }
});

Deno.test("a record's number and a memory's name resolve as links", async () => {
  await using wiki = await openTestWiki();
  await importFiles(wiki, {
    "adr/0002-use-queue.md": "# Use a queue\n",
    "feedback_tests.md": "---\nname: real-database\ndescription: Tests: no mocks\nmetadata:\n  type: feedback\n---\n",
    "notes.md": "[[ADR-0002]] [[real-database]]",
  });
  assert.deepEqual(Object.keys((await wiki.rest("GET /lint")).counts), ["orphan"]);
  assert.equal((await wiki.rest("GET /pages/feedback_tests")).title, "real-database");
});

Deno.test("a knowledge bundle's type is the kind, and its sources are not findings", async () => {
  await using wiki = await openTestWiki();
  const text = "---\ntype: Metric\nsources:\n  - id: policy\n    resource: https://example.com/policy\n---\nRevenue.\n";
  await importFiles(wiki, { "index.md": "* [Revenue](/metrics/revenue.md)\n", "metrics/revenue.md": text });
  assert.deepEqual(getPaths((await wiki.rest("GET /pages?kind=Metric")).pages), ["metrics/revenue"]);
  assert.deepEqual((await wiki.rest("GET /lint")).issues, []);
});

Deno.test("a named file that is not Markdown fails, instead of being skipped", async () => {
  await using wiki = await openTestWiki();
  const { counts } = await importFiles(wiki, { "a.py": "", "b.md": "" }, { fileName: "a.py" });
  assert.deepEqual([counts.failed, (await wiki.rest("GET /pages")).count], [1, 0]);
});

Deno.test("setup", async (test) => {
  using project = createAgentProject({
    ".adr-dir": "design notes/records\n",
    "design notes/records/0001-poll.md": "# 1. Poll\n",
    ".claude/rules/api/style.md": "A rule.\n",
    ".cursor/rules/style.mdc": "---\nglobs: *.ts\n---\nA rule.\n",
    ".github/instructions/style.instructions.md": "A rule.\n",
    "knowledge/index.md": "* [Revenue](revenue.md)\n",
    "knowledge/revenue.md": "---\ntype: Metric\n---\n",
    "docs/index.md": "# Manual\n",
    "docs/0001-intro.md": "# Introduction\n",
  });
  const memoryDirectory = `${project.home}/.claude/projects/${project.root.replace(/[^a-zA-Z0-9]/g, "-")}/memory`;
  writeTree(memoryDirectory, { "MEMORY.md": "A private note.\n" });
  const env = { CLAUDE_CONFIG_DIR: `${project.home}/.claude` };
  const { importable } = (await project.wiki(["setup", "claude", "-json"], { env })).json();

  await test.step("lists the notes that it finds", () => {
    assert.deepEqual(importable.map(({ kind, directory, count }) => [kind, directory, count]), [
      ["decisions", "design notes/records", 1],
      ["claude_rules", ".claude/rules", 1],
      ["cursor_rules", ".cursor/rules", 1],
      ["copilot_instructions", ".github/instructions", 1],
      ["knowledge_bundle", "knowledge", 2],
      ["claude_memory", memoryDirectory, 1],
    ]);
  });
  await test.step("prints commands that import them, with the memory outside the repository", async () => {
    const commands = [importable[0].command, importable[2].command, importable[5].command, "wiki import README.md"];
    await runInShell(commands.join(" && "), { cwd: project.root, env: project.env });
    const pageFiles = Object.keys(project.takeSnapshot()).filter((file) => /^\.wiki\/[^.]*\.mdc?$/.test(file));
    assert.deepEqual(pageFiles.sort(), [
      ".wiki/README.md",
      ".wiki/decisions/0001-poll.md",
      ".wiki/rules/cursor/style.mdc",
    ]);
    assert.equal((await project.wiki(["get", "personal/claude/repo/MEMORY"])).stdout, "A private note.\n");
  });
});
