import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { createAgentProject, runInShell } from "../agents/agent_project.ts";
import { connectStdio } from "../support/processes.ts";

function createRepositoryWithWiki() {
  const fixture = createAgentProject({ ".wiki/team.md": "# Team\n" });
  const repositories = join(fixture.env.XDG_DATA_HOME, "whywiki/repositories");
  return {
    ...fixture,
    addWorktree(name) {
      fixture.git("worktree", "add", "-q", `../${name}`);
      return join(fixture.outside, name);
    },
    hasStore: (name) =>
      readdirSync(join(repositories, readdirSync(repositories)[0], "worktrees")).some((store) =>
        store.startsWith(name)
      ),
    listRecoverablePaths: async () => (await fixture.wiki(["recover", "-json"])).json().pages.map(({ path }) => path),
  };
}

Deno.test("the uncommitted pages of a removed worktree", async (context) => {
  using fixture = createRepositoryWithWiki();
  {
    await using agent = await connectStdio(["-repo", fixture.addWorktree("feature")], fixture.env);
    for (const path of ["draft", "junk", "team", "deleted"]) {
      await agent.call("wiki_update_page", { path, content: `New ${path}\n` });
    }
    await agent.call("wiki_delete_page", { path: "deleted" });
  }
  fixture.git("worktree", "remove", "--force", "../feature");

  await context.step("are reported by the next command", async () => {
    assert.match((await fixture.wiki(["get", "team"])).stderr, /3 uncommitted wiki pages\. `wiki recover`/);
  });

  await context.step("are reported in an agent's briefing", async () => {
    const options = { stdin: '{"hook_event_name": "SessionStart"}', cwd: fixture.root, env: fixture.env };
    assert.match((await runInShell("wiki hook claude", options)).stdout, /`wiki recover`/);
  });

  await context.step("are listed, except one that was deleted on purpose", async () => {
    assert.deepEqual((await fixture.listRecoverablePaths()).sort(), ["draft", "junk", "team"]);
  });

  await context.step("are restored to their files", async () => {
    await fixture.wiki(["recover", "draft", "team"]);
    assert.deepEqual([".wiki/draft.md", ".wiki/team.md"].map(fixture.readFile), ["New draft\n", "New team\n"]);
  });

  await context.step("are no longer reported once restored or discarded", async () => {
    await fixture.wiki(["recover", "-all", "-discard"]);
    assert.deepEqual(
      [(await fixture.wiki(["get", "team"])).stderr, existsSync(join(fixture.root, ".wiki/junk.md"))],
      ["", false],
    );
  });
});

Deno.test("a page that git clean removed is restored", async () => {
  using fixture = createRepositoryWithWiki();
  await fixture.wiki(["put", "draft"], { stdin: "# Draft\n" });
  fixture.git("clean", "-fdq");
  await fixture.wiki(["recover", "-all"]);
  assert.equal(fixture.readFile(".wiki/draft.md"), "# Draft\n");
});

Deno.test("the store of a removed worktree whose pages are committed", async (context) => {
  using fixture = createRepositoryWithWiki();
  const worktree = fixture.addWorktree("feature");
  {
    await using agent = await connectStdio(["-repo", worktree], fixture.env);
    await agent.call("wiki_create_page", { path: "done", content: "# Done\n" });
    fixture.git("-C", worktree, "add", "-A");
    fixture.git("-C", worktree, "commit", "-qm", "Add a page");
    fixture.git("worktree", "remove", "../feature");

    await context.step("is kept while a server has it open", async () => {
      await fixture.wiki(["get", "team"]);
      assert.ok(fixture.hasStore("feature"));
    });
  }

  await context.step("is deleted by a later command", async () => {
    await fixture.wiki(["get", "team"]);
    assert.equal(fixture.hasStore("feature"), false);
  });
});
