import assert from "node:assert/strict";
import { existsSync, globSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { PNG_BYTES, waitUntil, writeTree } from "./directory_fixtures.ts";
import { createGitRepository, execGit, openGitSyncedWiki, serveRepository } from "./git_fixtures.ts";

/** Runs git_sync_child.ts with `config` as the user's global git config, and returns the wiki's export. */
async function syncWithConfig(repo, config, address, env = {}) {
  writeFileSync(`${repo.path}/gitconfig`, config);
  const { success, stdout, stderr } = await new Deno.Command(Deno.execPath(), {
    args: ["run", "-A", `${import.meta.dirname}/git_sync_child.ts`, `${repo.path}/gitconfig`, address, "w/docs/new"],
    env,
  }).output();
  assert.ok(success, new TextDecoder().decode(stderr));
  return JSON.parse(new TextDecoder().decode(stdout));
}

Deno.test("the user's git config and hooks do not affect sync", async () => {
  const files = { "Docs/a.md": "a\r\n", "docs/b.md": "b\n" };
  using repo = createGitRepository(files);
  const [hooks, marker] = [`${repo.path}/template/hooks`, `${repo.path}/marker`];
  mkdirSync(hooks, { recursive: true });
  const events = ["pre-push", "reference-transaction", "pre-receive"];
  for (const event of events) writeFileSync(`${hooks}/${event}`, `#!/bin/sh\ntouch '${marker}'\n`, { mode: 0o755 });
  const config = `
    [core]\nignorecase = true\nautocrlf = true\nhooksPath = ${hooks}
    [hook "user"]\ncommand = ${hooks}/pre-push\n${events.map((event) => `event = ${event}\n`).join("")}
    [init]\ntemplateDir = ${repo.path}/template\ndefaultObjectFormat = sha256\ndefaultRefFormat = reftable
    [push]\ngpgSign = true\npushOption = unsupported
    [diff]\norderFile = ${repo.path}/absent
    [i18n]\nlogOutputEncoding = UTF-16
    [safe]\nbareRepository = explicit\n`;
  const env = { GIT_DIR: `${repo.clone}/.git`, GIT_NAMESPACE: "other", GIT_DEFAULT_HASH: "sha256" };
  const exportedFiles = await syncWithConfig(repo, config, repo.bare, env);
  const expected = { ...files, "docs/new.md": "from the wiki\n" };
  assert.deepEqual([repo.pullFiles(), exportedFiles, existsSync(marker)], [expected, expected, false]);
});

Deno.test("a push uses the user's URL rewrites and credential helper", async () => {
  using repo = createGitRepository({ "a.md": "a" });
  await using remote = serveRepository(repo, "bot:token");
  const config = `
    [url "${remote.origin}/"]\ninsteadOf = ${remote.origin}/alias/
    [account]\nname = bot
    [credential]\nhelper = "!f() { echo username=$(git config account.name); echo password=$GIT_TOKEN; }; f"\n`;
  await syncWithConfig(repo, config, `${remote.origin}/alias/team.git`, { GIT_TOKEN: "token" });
  assert.equal(repo.pullFiles()["docs/new.md"], "from the wiki\n");
});

Deno.test("safe.directory allows a local remote of another owner", async () => {
  using repo = createGitRepository({ "a.md": "a" });
  const env = { GIT_TEST_ASSUME_DIFFERENT_OWNER: "1" };
  await assert.rejects(syncWithConfig(repo, "", repo.bare, env), /dubious ownership/);
  await syncWithConfig(repo, `[safe]\ndirectory = ${repo.bare}\n`, repo.bare, env);
  assert.equal(repo.pullFiles()["docs/new.md"], "from the wiki\n");
});

Deno.test("sync works with an empty SHA-256 remote", async () => {
  using repo = createGitRepository();
  execGit(repo.path, "init", "--bare", "--object-format=sha256", "--initial-branch=trunk", "sha256.git");
  await using writer = await openGitSyncedWiki(`${repo.path}/sha256.git`);
  await using reader = await openGitSyncedWiki(`${repo.path}/sha256.git`);
  await reader.syncWithRemote();
  await writer.put("w/a", "a");
  await writer.syncWithRemote();
  await reader.syncWithRemote();
  assert.deepEqual(reader.exportFiles("w"), { "a.md": "a" });
  assert.equal(reader.getState().commit.length, 64);
});

Deno.test("sync works with a shallow remote", async () => {
  using repo = createGitRepository({ "a.md": "1" });
  repo.commit({ "a.md": "2" });
  repo.push();
  execGit(repo.path, "clone", "--bare", "--depth=1", `file://${repo.bare}`, "shallow.git");
  await using wiki = await openGitSyncedWiki(`${repo.path}/shallow.git`);
  await wiki.syncWithRemote();
  await wiki.put("w/b", "b");
  await wiki.syncWithRemote();
  assert.deepEqual(wiki.exportFiles("w"), { "a.md": "2", "b.md": "b" });
  assert.equal(execGit(`${repo.path}/shallow.git`, "show", "trunk:b.md"), "b");
});

const CLONE_CORRUPTIONS = {
  "stale locks of both ref backends": (clone) => {
    try {
      execGit(clone, "refs", "migrate", "--ref-format=reftable");
      writeTree(clone, { "reftable/tables.list.lock": "" });
    } catch {
      // Git before 2.46 has only the files backend.
      writeTree(clone, { "refs/heads/trunk.lock": "", "refs/wiki/ours.lock": "" });
    }
  },
  "missing objects": (clone) => rmSync(`${clone}/objects/pack`, { recursive: true }),
  "a missing HEAD": (clone) => rmSync(`${clone}/HEAD`),
  "been deleted": (clone) => rmSync(clone, { recursive: true }),
};
for (const [description, corruptClone] of Object.entries(CLONE_CORRUPTIONS)) {
  Deno.test(`a running replica recovers from a clone that has ${description}`, async () => {
    using repo = createGitRepository({ "a.png": PNG_BYTES });
    await using wiki = await openGitSyncedWiki(repo.bare);
    await using replica = await wiki.startReplica();
    await replica.pullIfStale();
    corruptClone(globSync(`${wiki.dir}/git/*.git`)[0]);
    await wiki.put("w/b", "b");
    await waitUntil(async () => (await replica.pushPendingChanges()).pushed);
    assert.deepEqual(repo.pullFiles(), { "a.png": PNG_BYTES, "b.md": "b" });
  });
}
