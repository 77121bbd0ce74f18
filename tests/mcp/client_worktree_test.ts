import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { createAgentProject } from "../agents/agent_project.ts";

for (const mode of ["repository", "private"]) {
  Deno.test(`a stdio server in ${mode} mode follows the client's root`, async (test) => {
    using project = createAgentProject({ "a.ts": "export const limit = 1;\n" });
    await project.wiki(["setup", `-${mode}`]);
    let root = project.root;
    const client = new Client({ name: "test-agent", version: "1" }, { capabilities: { roots: {} } });
    client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(root).href }] }));
    await using cleanup = new AsyncDisposableStack();
    cleanup.defer(() => client.close());
    await client.connect(new StdioClientTransport({ command: "wiki", args: ["-stdio"], cwd: root, env: project.env }));
    const callTool = async (name, args) => (await client.callTool({ name, arguments: args })).structuredContent;
    const getState = async () => (await callTool("wiki_get_page", { path: "limit" })).code[0].state;

    await callTool("wiki_create_page", { path: "limit", content: "Why", code: ["a.ts"] });
    project.git("add", ".");
    project.git("commit", "--allow-empty", "-m", "Add the wiki");
    const worktree = join(project.outside, "worktree");
    project.git("worktree", "add", worktree);
    Deno.writeTextFileSync(join(worktree, "a.ts"), "export const limit = 2;\n");

    await test.step("into a worktree", async () => {
      root = worktree;
      assert.equal(await getState(), "changed");
    });
    if (mode === "repository") {
      await test.step("and writes that worktree's files", async () => {
        await callTool("wiki_create_page", { path: "new", content: "Text" });
        assert.deepEqual([worktree, project.root].map((path) => existsSync(join(path, ".wiki/new.md"))), [true, false]);
      });
    }
    await test.step("back to the main checkout", async () => {
      root = project.root;
      assert.equal(await getState(), "fresh");
    });
    await test.step("but not out of the repository", async () => {
      root = project.home;
      assert.equal(await getState(), "fresh");
    });
  });
}
