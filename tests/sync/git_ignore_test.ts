import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { runCli } from "../support/cli.ts";
import { openSyncedWiki, writeTree } from "./directory_fixtures.ts";

/** A wiki with an unsynced directory of `files`, and a home directory of `homeFiles` for the commands that it runs. */
async function openWithHome(files, homeFiles = {}) {
  const wiki = await openSyncedWiki(files, { skipsFirstSync: true });
  const home = `${wiki.tempDirectory}/home`;
  writeTree(home, { ".gitconfig": "", ...homeFiles });
  const env = { PATH: Deno.env.get("PATH"), HOME: home, GIT_CONFIG_NOSYSTEM: "1" };
  return {
    ...wiki,
    home,
    runGit: (...args) => execFileSync("git", args, { cwd: wiki.root, env, stdio: "pipe" }),
    /** Returns the names of the pages afterwards. */
    async runCommand(command, extraEnv = {}) {
      const options = { clearEnv: true, env: { ...env, ...extraEnv } };
      const { code, stderr } = await runCli([command, "-data", wiki.dir, wiki.root], options);
      assert.equal(code, 0, stderr);
      return Object.keys(wiki.exportFiles()).sort();
    },
  };
}

const FILES = { "a.md": "a", "sub/private.md": "private" };
const DEFAULT_IGNORE_FILE = { ".config/git/ignore": "private.md\n" };

for (const command of ["sync", "import"]) {
  Deno.test(`${command} applies the default global ignore file`, async () => {
    await using wiki = await openWithHome(FILES, DEFAULT_IGNORE_FILE);
    wiki.runGit("init");
    assert.deepEqual(await wiki.runCommand(command), ["a.md"]);
  });
}

Deno.test("core.excludesFile replaces the default global ignore file", async () => {
  const homeFiles = { ".gitconfig": "[core]\nexcludesFile = ~/rules\n", rules: "a.md\n", ...DEFAULT_IGNORE_FILE };
  await using wiki = await openWithHome(FILES, homeFiles);
  wiki.runGit("init");
  assert.deepEqual(await wiki.runCommand("sync"), ["sub/private.md"]);
});

Deno.test("XDG_CONFIG_HOME relocates the global ignore file", async () => {
  await using wiki = await openWithHome(FILES, { "xdg/git/ignore": "private.md\n" });
  wiki.runGit("init");
  assert.deepEqual(await wiki.runCommand("sync", { XDG_CONFIG_HOME: `${wiki.home}/xdg` }), ["a.md"]);
});

Deno.test("the global ignore file applies in a nested repository", async () => {
  await using wiki = await openWithHome(FILES, DEFAULT_IGNORE_FILE);
  wiki.runGit("init", "sub");
  assert.deepEqual(await wiki.runCommand("sync"), ["a.md"]);
});

Deno.test("the default global ignore file applies when git is not installed", async () => {
  await using wiki = await openWithHome(FILES, DEFAULT_IGNORE_FILE);
  wiki.runGit("init");
  assert.deepEqual(await wiki.runCommand("sync", { PATH: wiki.home }), ["a.md"]);
});

Deno.test("a .gitignore overrides the global ignore file", async () => {
  await using wiki = await openWithHome({ ...FILES, ".gitignore": "!private.md\n" }, DEFAULT_IGNORE_FILE);
  wiki.runGit("init");
  assert.deepEqual(await wiki.runCommand("sync"), ["a.md", "sub/private.md"]);
});

Deno.test("only the tracked files of an ignored directory are synced", async () => {
  const files = { "out/deep/kept.md": "kept", "out/deep/other.md": "other", "out/.gitignore": "!*.md\n", "a.md": "a" };
  await using wiki = await openWithHome({ ...files, ".gitignore": "out/\na.md\n" });
  wiki.runGit("init");
  wiki.runGit("add", "--force", "a.md", "out/deep/kept.md");
  assert.deepEqual(await wiki.runCommand("sync"), ["a.md", "out/deep/kept.md"]);
});

Deno.test("an edit in the wiki is written to a tracked file that a pattern matches", async () => {
  await using wiki = await openWithHome({ "a.md": "a", ".gitignore": "*.md\n" });
  wiki.runGit("init");
  wiki.runGit("add", "--force", "a.md");
  await wiki.runCommand("sync");
  await wiki.put("a", "edited");
  await wiki.runCommand("sync");
  assert.equal(wiki.readFile("a.md"), "edited");
});
