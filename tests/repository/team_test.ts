import assert from "node:assert/strict";
import { chmodSync, chownSync, existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { runCli } from "../support/cli.ts";
import { connectStdio, copyProgram, createTempDirectory, runWiki } from "../support/processes.ts";
import { getPaths } from "../support/wiki.ts";
import { readTree, writeTree } from "../sync/directory_fixtures.ts";
import { createGitRepository, execGit } from "../sync/git_fixtures.ts";

Deno.test("a team with agents running in each checkout", async (test) => {
  using origin = createGitRepository({ "src/queue.ts": "export const size = 1;\n", ".wiki/README.txt": "Pages\n" });
  await using agents = new AsyncDisposableStack();
  const getUserEnv = (user) => ({ XDG_DATA_HOME: join(origin.path, `${user}-data`) });
  /** The pages and the log entries that were acknowledged and must reach the trunk. */
  const expected = { pages: {}, logEntries: [] };

  async function startAgent(user, directoryName) {
    const root = join(origin.path, directoryName);
    const agent = agents.use(await connectStdio(["-repo", root], getUserEnv(user)));
    const git = (...args) => execGit(root, ...args);
    return {
      ...agent,
      root,
      git,
      commit: (message) => [git("add", "--all"), git("commit", "-m", message)],
      /** Writes a page and a log entry. */
      async recordDecision(path, { isAbandoned = false, code } = {}) {
        await agent.call("wiki_create_page", {
          path,
          content: `The decision about ${path}.\n`,
          title: `On ${path}`,
          code,
        });
        await agent.call("wiki_log_append", { entry: `Decided ${path}` });
        if (isAbandoned) return;
        expected.pages[path] = `On ${path}`;
        expected.logEntries.push(`Decided ${path}`);
      },
      /** Asserts that the agent is served exactly `paths`, with the text of their files, and that this changes no file. */
      async assertPages(paths) {
        const status = git("status", "--porcelain", "--ignored");
        assert.deepEqual(getPaths((await agent.call("wiki_list_pages")).pages).sort(), paths);
        assert.deepEqual(getPaths((await agent.call("wiki_search", { query: "decision" })).hits).sort(), paths);
        const files = readTree(join(root, ".wiki"));
        for (const path of paths) {
          assert.equal((await agent.call("wiki_get_page", { path })).content, files[`${path}.md`]);
        }
        assert.equal(git("status", "--porcelain", "--ignored"), status);
      },
    };
  }

  for (const name of ["ada", "bob"]) execGit(origin.path, "clone", origin.bare, name);
  execGit(join(origin.path, "ada"), "worktree", "add", "-b", "squashed", "../ada-worktree");
  const [ada, adaWorktree, bob] = await Promise.all([
    startAgent("ada", "ada"),
    startAgent("ada", "ada-worktree"),
    startAgent("bob", "bob"),
  ]);

  await test.step("serves each worktree and clone only its own pages", async () => {
    ada.git("switch", "-c", "merged");
    bob.git("switch", "-c", "rebased");
    await Promise.all([
      ada.recordDecision("merged", { code: ["src/queue.ts#size"] }),
      adaWorktree.recordDecision("squashed"),
      bob.recordDecision("rebased"),
    ]);
    await Promise.all([
      ada.assertPages(["merged"]),
      adaWorktree.assertPages(["squashed"]),
      bob.assertPages(["rebased"]),
    ]);
    for (const developer of [ada, adaWorktree, bob]) developer.commit("Record a decision");
  });
  await test.step("does not serve the pages of an abandoned branch", async () => {
    bob.git("switch", "-c", "abandoned", "trunk");
    await bob.recordDecision("abandoned", { isAbandoned: true });
    await bob.assertPages(["abandoned"]);
    bob.commit("Try another way");
    bob.git("switch", "rebased");
    await bob.assertPages(["rebased"]);
    bob.git("branch", "-D", "abandoned");
  });
  await test.step("follows a merge and a squash", async () => {
    ada.git("switch", "trunk");
    await ada.assertPages([]);
    ada.git("merge", "--no-ff", "--no-edit", "merged");
    ada.git("merge", "--squash", "squashed");
    await ada.assertPages(["merged", "squashed"]);
    ada.commit("Squash a branch");
    ada.git("push", "origin", "trunk");
    await adaWorktree.assertPages(["squashed"]);
  });
  await test.step("follows a rebase, and retains an uncommitted page", async () => {
    await bob.recordDecision("late");
    bob.git("pull", "--rebase", "origin", "trunk");
    await bob.assertPages(["late", "merged", "rebased", "squashed"]);
    bob.commit("Record a late decision");
    bob.git("push", "origin", "HEAD:trunk");
  });
  await test.step("loses no write of concurrent processes in one checkout", async () => {
    const runPut = () =>
      runWiki(["put", "command"], { cwd: join(ada.root, "src"), env: getUserEnv("ada"), stdin: "A decision.\n" });
    const [{ code, stderr }] = await Promise.all([runPut(), ada.recordDecision("one"), ada.recordDecision("two")]);
    assert.equal(code, 0, stderr);
    expected.pages.command = "command";
    ada.commit("Record more decisions");
    ada.git("pull", "--no-rebase", "--no-edit", "origin", "trunk");
    await ada.assertPages(Object.keys(expected.pages).sort());
    ada.git("push", "origin", "trunk");
  });

  execGit(origin.path, "clone", "--depth=1", `file://${origin.bare}`, "ci");
  const ciRoot = join(origin.path, "ci");
  const ciOptions = { cwd: join(ciRoot, "src"), env: getUserEnv("ci") };
  await test.step("delivers a page to a hook in a new shallow clone", async () => {
    const event = {
      hook_event_name: "PreToolUse",
      tool_name: "Edit",
      cwd: ciRoot,
      tool_input: { file_path: join(ciRoot, "src/queue.ts") },
    };
    const { stdout } = await runWiki(["hook", "claude"], {
      ...ciOptions,
      cwd: origin.path,
      stdin: JSON.stringify(event),
    });
    assert.match(stdout, /On merged/);
  });
  await test.step("gives CI every acknowledged write, with its title", async () => {
    const ci = await startAgent("ci", "ci");
    const { pages } = await ci.call("wiki_list_pages");
    assert.deepEqual(Object.fromEntries(pages.map(({ path, title }) => [path, title])), expected.pages);
    const { entries } = await ci.call("wiki_log_read");
    assert.deepEqual(entries.map(({ text }) => text).sort(), expected.logEntries.sort());
    assert.equal(ci.git("status", "--porcelain", "--ignored"), "");
  });
  await test.step("fails CI's lint once the cited code changes", async () => {
    assert.equal((await runCli(["lint", "-stale"], ciOptions)).code, 0);
    writeTree(ciRoot, { "src/queue.ts": "export const size = 2;\n" });
    assert.equal((await runCli(["lint", "-stale"], ciOptions)).code, 1);
  });
  await test.step("does not treat a page's file as code", async () => {
    writeTree(ciRoot, { ".wiki/style.md": '---\ncode: ["**/*.md"]\n---\nWrap at 120 columns.\n', "notes.md": "" });
    const listPages = async (file) => getPaths((await runCli(["context", file, "-json"], ciOptions)).json().pages);
    assert.deepEqual([await listPages("../notes.md"), await listPages("../.wiki/merged.md")], [["style"], []]);
  });
  await test.step("uses -data instead of the checkout's pages", async () => {
    await runCli(["put", "elsewhere", "-data", join(origin.path, "explicit")], { ...ciOptions, stdin: "x" });
    assert.deepEqual(
      [existsSync(join(origin.path, "explicit/wiki.db")), existsSync(join(ciRoot, ".wiki/elsewhere.md"))],
      [true, false],
    );
  });
});

Deno.test("a store that cannot be written", { ignore: Deno.build.os === "windows" }, async (test) => {
  using directory = createTempDirectory();
  const [root, data, temporary, locked] = ["checkout", "data", "tmp", "locked"].map((name) =>
    join(directory.path, name)
  );
  for (const path of [root, temporary, locked]) mkdirSync(path);
  execGit(root, "init");
  writeTree(root, { ".wiki/a.md": "First\n" });
  await runCli(["put", "a", "-data", data], { stdin: "Stored\n" });
  // File permissions do not apply to root.
  const uid = Deno.uid() || 65534;
  const dataFiles = readdirSync(data).map((name) => join(data, name));
  for (const path of [directory.path, temporary, locked, data, ...dataFiles]) chownSync(path, uid, Deno.gid());
  using cleanup = new DisposableStack();
  for (const path of [data, locked]) {
    chmodSync(path, 0o500);
    cleanup.defer(() => chmodSync(path, 0o700));
  }
  const program = copyProgram(directory.path);
  const env = { DENO_DIR: directory.path, XDG_DATA_HOME: locked, TMPDIR: temporary };
  const runCommand = (...args) => runWiki(args, { program, uid, cwd: root, env, stdin: "New\n" });

  await test.step("serves the checkout's files", async () => {
    assert.equal((await runCommand("get", "a")).stdout, "First\n");
  });
  await test.step("refuses a write in repository mode", async () => {
    const { code, stderr } = await runCommand("put", "a");
    assert.deepEqual([code, readTree(join(root, ".wiki"))], [1, { "a.md": "First\n" }]);
    assert.match(stderr, /is read-only for this user; edit the page's file instead/);
  });
  await test.step("is read with -data", async () => {
    assert.match((await runCommand("search", "stored", "-data", data)).stdout, /Stored/);
  });
  await test.step("refuses a write with -data", async () => {
    assert.match((await runCommand("put", "a", "-data", data)).stderr, /is read-only for this user/);
  });
  await test.step("leaves no temporary copy", () => {
    assert.deepEqual(readdirSync(temporary), []);
  });
});
