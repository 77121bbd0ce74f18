import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createAgentProject } from "../agents/agent_project.ts";

Deno.test("a linked worktree without .wiki/", async (test) => {
  using project = createAgentProject({ "a.ts": "export const limit = 1;\n" });
  Deno.mkdirSync(join(project.root, ".wiki"));
  await project.wiki(["put", "limit", "-code", "a.ts"], { stdin: "# Limit\n" });
  const worktree = join(project.outside, "worktree");
  project.git("worktree", "add", worktree);
  Deno.writeTextFileSync(join(worktree, "a.ts"), "export const limit = 2;\n");
  const runWiki = (args, stdin) => project.wiki(args, { cwd: worktree, stdin });
  const getBriefing = async () =>
    (await runWiki(["hook", "claude"], JSON.stringify({ hook_event_name: "SessionStart", cwd: worktree }))).stdout;

  await test.step("checks the main working tree's uncommitted pages against its own code", async () => {
    assert.equal((await runWiki(["get", "limit", "-json"])).json().code[0].state, "changed");
  });
  await test.step("gets those pages from a hook", async () => assert.match(await getBriefing(), /a\.ts: changed/));
  await test.step("writes to the main working tree, also after setup", async () => {
    assert.equal((await runWiki(["setup", "claude"])).code, 0);
    await runWiki(["put", "new"], "Text\n");
    assert.deepEqual(
      [existsSync(join(project.root, ".wiki/new.md")), existsSync(join(worktree, ".wiki"))],
      [true, false],
    );
  });
  await test.step("does not stage Claude Code's local settings after setup", () => {
    project.git("-C", worktree, "add", "-A");
    assert.ok(existsSync(join(worktree, ".claude/settings.local.json")));
    assert.equal(project.git("-C", worktree, "ls-files", "*.json").trim(), ".mcp.json");
  });

  project.git("add", ".wiki");
  project.git("commit", "-m", "Add the wiki");
  await test.step("has no pages once they are committed on another branch", async () => {
    // A process resolves a worktree's pages directory once.
    assert.match((await project.runInNewProcess(["get", "limit", "-json"], { cwd: worktree })).stdout, /not_found/);
  });
  await test.step("is then told of that branch, and not to seed the wiki", async () => {
    const briefing = await getBriefing();
    assert.match(briefing, /Another branch has pages/);
    assert.doesNotMatch(briefing, /wiki-seed/);
  });
});

Deno.test("a linked worktree finds the main working tree's pages without reading the history", async () => {
  using project = createAgentProject({ "a.ts": "export const limit = 1;\n" });
  const rootSha = project.git("rev-parse", "HEAD").trim();
  project.git("commit", "--allow-empty", "-m", "Second commit");
  Deno.mkdirSync(join(project.root, ".wiki"));
  await project.wiki(["put", "limit"], { stdin: "# Limit\n" });
  const worktree = join(project.outside, "worktree");
  project.git("worktree", "add", worktree);
  Deno.removeSync(join(project.root, ".git/objects", rootSha.slice(0, 2), rootSha.slice(2)));
  assert.equal((await project.wiki(["get", "limit"], { cwd: worktree })).stdout, "# Limit\n");
});
