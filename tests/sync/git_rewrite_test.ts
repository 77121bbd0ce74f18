import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { GitReplica } from "../../src/sync/git/git_replica.ts";
import { parseRemote } from "../../src/sync/git/remote.ts";
import { runPurge } from "../support/wiki.ts";
import { waitUntil } from "./directory_fixtures.ts";
import { createGitRepository, execGit, openGitSyncedWiki } from "./git_fixtures.ts";

/** All writes share one author time, which is the hardest case for recognizing a rewritten commit. */
const now = () => new Date("2026-05-06T07:08:09Z");
const LINES = "1\n2\n3\n4\n5\n";

async function openAndSyncWiki(repo) {
  const wiki = await openGitSyncedWiki(repo.bare, { now });
  await wiki.syncWithRemote();
  return wiki;
}

async function writeAndPush(wiki, path, text) {
  await wiki.put(path, text);
  await wiki.syncWithRemote();
}

async function pushPageAndCommitDeletion(wiki, repo) {
  await writeAndPush(wiki, "w/b", "b");
  repo.pullFiles();
  repo.git("rm", "b.md");
  repo.commit({});
}

function resetRemote(repo, commitCount) {
  repo.pullFiles();
  repo.git("reset", "--hard", `HEAD~${commitCount}`);
  repo.push("--force");
}

function amendRemote(repo, files, message = "amended") {
  repo.pullFiles();
  repo.commit(files, message, "--amend");
  repo.push("--force");
}

async function assertConverges(wiki, repo, expected) {
  await wiki.syncWithRemote();
  assert.deepEqual([wiki.exportFiles("w"), repo.pullFiles()], [expected, expected]);
}

for (const isCloneDeleted of [false, true]) {
  const suffix = isCloneDeleted ? ", with a new clone" : "";
  const deleteCloneIfRequested = (wiki) => isCloneDeleted && rmSync(`${wiki.dir}/git`, { recursive: true });

  Deno.test(`a reset of other authors' commits is applied without a push${suffix}`, async () => {
    using repo = createGitRepository({ "a.md": "a", "b.md": "b" });
    repo.git("rm", "b.md");
    repo.commit({ "a.md": "a2", "mistake.md": "x" });
    repo.push();
    await using wiki = await openAndSyncWiki(repo);
    resetRemote(repo, 1);
    deleteCloneIfRequested(wiki);
    await assertConverges(wiki, repo, { "a.md": "a", "b.md": "b" });
    assert.equal(execGit(repo.bare, "rev-list", "--count", "trunk"), "1");
  });

  Deno.test(`an amend of the wiki's commit is applied${suffix}`, async () => {
    using repo = createGitRepository({ "a.md": LINES });
    await using wiki = await openAndSyncWiki(repo);
    await writeAndPush(wiki, "w/a", `top\n${LINES}mistake\n`);
    amendRemote(repo, { "a.md": `top\n${LINES}` });
    deleteCloneIfRequested(wiki);
    await assertConverges(wiki, repo, { "a.md": `top\n${LINES}` });
  });

  Deno.test(`after a reset, only the wiki's own writes are pushed again${suffix}`, async () => {
    using repo = createGitRepository({ "a.md": "a", "deleted.md": "d", "log.md": "# Log\n" });
    await using wiki = await openAndSyncWiki(repo);
    repo.commit({ "mistake.md": "x", "log.md": "# Log\n## [2020-01-01T00:00:00Z aaaaaa] mistake\n" });
    repo.push();
    await wiki.syncWithRemote();
    await wiki.put("w/a", "a2");
    await wiki.put("w/new", "new");
    await wiki.rest("DELETE /pages/w/deleted");
    await wiki.rest("POST /log", { wiki: "w", entry: "ours" });
    await wiki.syncWithRemote();
    repo.git("reset", "--hard", "HEAD~1");
    repo.push("--force");
    deleteCloneIfRequested(wiki);
    await wiki.syncWithRemote();
    const { "log.md": log, ...pages } = repo.pullFiles();
    assert.deepEqual([pages, wiki.exportFiles("w")], [{ "a.md": "a2", "new.md": "new" }, repo.pullFiles()]);
    assert.match(log, /^# Log\n## \[.*\] ours\n$/);
  });

  Deno.test(`a write on top of a dropped commit is pushed again without that commit's lines${suffix}`, async () => {
    using repo = createGitRepository({ "a.md": LINES });
    repo.commit({ "a.md": `mistake\n${LINES}` });
    repo.push();
    await using wiki = await openAndSyncWiki(repo);
    await writeAndPush(wiki, "w/a", `mistake\n${LINES}ours\n`);
    resetRemote(repo, 2);
    deleteCloneIfRequested(wiki);
    await assertConverges(wiki, repo, { "a.md": `${LINES}ours\n` });
  });

  Deno.test(`a dropped write that conflicts with the new history is reported instead of pushed${suffix}`, async () => {
    using repo = createGitRepository({ "a.md": "ttl: 1\n" });
    await using wiki = await openAndSyncWiki(repo);
    await writeAndPush(wiki, "w/a", "ttl: 2\n");
    repo.commit({ "a.md": "ttl: 3\n" });
    repo.push("--force");
    deleteCloneIfRequested(wiki);
    await assertConverges(wiki, repo, { "a.md": "ttl: 3\n" });
    assert.match(wiki.logMessages.join(), /w\/a: .*rewritten/);
  });

  Deno.test(`a dropped move is pushed again${suffix}`, async () => {
    using repo = createGitRepository({ "a.md": LINES });
    await using wiki = await openAndSyncWiki(repo);
    await wiki.move("w/a", "w/b");
    await wiki.syncWithRemote();
    repo.commit({ "a.md": `${LINES}6\n` });
    repo.push("--force");
    deleteCloneIfRequested(wiki);
    await assertConverges(wiki, repo, { "b.md": `${LINES}6\n` });
  });

  Deno.test(`a write is merged into an amended earlier commit${suffix}`, async () => {
    using repo = createGitRepository({ "a.md": LINES });
    await using wiki = await openAndSyncWiki(repo);
    await writeAndPush(wiki, "w/a", `${LINES}agent\n`);
    repo.commit({ "a.md": LINES.replace("1", "one") }, "amended", "--amend");
    repo.push("--force");
    deleteCloneIfRequested(wiki);
    await assertConverges(wiki, repo, { "a.md": `${LINES.replace("1", "one")}agent\n` });
  });

  Deno.test(`text that a squash removed is not pushed again${suffix}`, async () => {
    using repo = createGitRepository({ "a.md": LINES });
    await using wiki = await openAndSyncWiki(repo);
    await writeAndPush(wiki, "w/a", `${LINES}leaked\n`);
    await writeAndPush(wiki, "w/b", "first\n");
    await writeAndPush(wiki, "w/b", "first\nsecond\n");
    const expected = { "a.md": `${LINES}redacted\n`, "b.md": "first, polished\n" };
    repo.pullFiles();
    repo.git("reset", "--soft", "HEAD~3");
    repo.commit(expected);
    repo.push("--force");
    deleteCloneIfRequested(wiki);
    await assertConverges(wiki, repo, expected);
  });

  Deno.test(`text that a new history lacks is not pushed again${suffix}`, async () => {
    using repo = createGitRepository({ "a.md": LINES });
    await using wiki = await openAndSyncWiki(repo);
    await writeAndPush(wiki, "w/a", `${LINES}leaked\n`);
    repo.pullFiles();
    repo.git("checkout", "--orphan", "fresh");
    repo.commit({ "a.md": LINES }, "fresh", "--author=Ada <ada@example.com>");
    repo.push("--force");
    deleteCloneIfRequested(wiki);
    await assertConverges(wiki, repo, { "a.md": LINES });
  });
}

Deno.test("a push does not fast-forward over a reset that the wiki has not pulled", async () => {
  using repo = createGitRepository({ "a.md": "a" });
  repo.commit({ "mistake.md": "x" });
  repo.push();
  await using wiki = await openGitSyncedWiki(repo.bare);
  await using replica = await wiki.startReplica();
  await waitUntil(() => wiki.getState()?.pulled_at);
  resetRemote(repo, 1);
  await wiki.put("w/b", "b");
  await waitUntil(async () => (await replica.pushPendingChanges()).pushed);
  assert.deepEqual(repo.pullFiles(), { "a.md": "a", "b.md": "b" });
});

Deno.test("a wiki does not push again the dropped writes of another wiki", async () => {
  using repo = createGitRepository({ "a.md": "a" });
  await using wiki = await openAndSyncWiki(repo);
  await using otherWiki = await openAndSyncWiki(repo);
  await writeAndPush(otherWiki, "w/theirs", "theirs");
  await writeAndPush(wiki, "w/ours", "ours");
  resetRemote(repo, 2);
  await assertConverges(wiki, repo, { "a.md": "a", "ours.md": "ours" });
});

Deno.test("a squashed history does not restore a page that a later commit deleted", async () => {
  using repo = createGitRepository({ "a.md": "a" });
  await using wiki = await openAndSyncWiki(repo);
  await pushPageAndCommitDeletion(wiki, repo);
  repo.push();
  await wiki.syncWithRemote();
  repo.git("checkout", "--orphan", "squashed");
  repo.commit({});
  repo.push("--force");
  await assertConverges(wiki, repo, { "a.md": "a" });
});

Deno.test("purged text is not pushed again", async () => {
  using repo = createGitRepository({ "a.md": LINES });
  await using wiki = await openAndSyncWiki(repo);
  await writeAndPush(wiki, "w/a", `${LINES}confidential\n`);
  await runPurge(wiki, { containing: "confidential" });
  repo.commit({ "a.md": `top\n${LINES}` });
  repo.push("--force");
  await assertConverges(wiki, repo, { "a.md": `top\n${LINES}` });
  assert.equal(execGit(repo.bare, "log", "-Sconfidential", "trunk"), "");
});

Deno.test("a deleted page is not restored to a remote that was made shallow after the last pull", async () => {
  using repo = createGitRepository({ "a.md": "a" });
  await using wiki = await openAndSyncWiki(repo);
  await pushPageAndCommitDeletion(wiki, repo);
  // The new boundary commit has the author line of the true root.
  const rootDate = repo.git("log", "--max-parents=0", "--format=%aI");
  repo.commit({ "c.md": "c" }, "edit", `--date=${rootDate}`);
  rmSync(repo.bare, { recursive: true });
  execGit(repo.path, "clone", "--bare", "--depth=1", `file://${repo.clone}`, repo.bare);
  await assertConverges(wiki, repo, { "a.md": "a", "c.md": "c" });
});

Deno.test("binding the section to an unrelated repository deletes nothing", async () => {
  using repo = createGitRepository({ "a.md": "a" });
  using otherRepo = createGitRepository({ "b.md": "b" });
  await using wiki = await openAndSyncWiki(repo);
  const firstReplica = await wiki.startReplica();
  await firstReplica[Symbol.asyncDispose]();
  await using _replica = await GitReplica.start(wiki.wiki, {
    ...firstReplica.options,
    remote: parseRemote(otherRepo.bare),
  });
  await waitUntil(() => wiki.getState().pushed_at);
  assert.deepEqual(otherRepo.pullFiles(), { "a.md": "a", "b.md": "b" });
});

Deno.test("a file that the wiki had before the binding is not restored after a rewrite removes it", async () => {
  using repo = createGitRepository({ "a.md": "a", "secret.md": "secret" });
  await using wiki = await openGitSyncedWiki(repo.bare, { now });
  await wiki.put("w/secret", "secret");
  await wiki.syncWithRemote();
  repo.git("rm", "secret.md");
  amendRemote(repo, {});
  await assertConverges(wiki, repo, { "a.md": "a" });
});

Deno.test("a purge deletes or rolls back the files that the wiki pushed", async () => {
  using repo = createGitRepository({ "a.md": LINES });
  await using wiki = await openAndSyncWiki(repo);
  await wiki.put("w/leak", "confidential\n");
  await writeAndPush(wiki, "w/a", `${LINES}confidential\n`);
  assert.deepEqual((await runPurge(wiki, { containing: "confidential" })).remaining, []);
  await assertConverges(wiki, repo, { "a.md": LINES });
});

for (const name of ["a.md", "new.md", "new.svg"]) {
  Deno.test(`a user's commit of ${name} with purged text`, async ({ step }) => {
    using repo = createGitRepository({ "a.md": LINES });
    await using wiki = await openAndSyncWiki(repo);
    repo.commit({ [name]: "notes\nconfidential\n" });
    repo.push();
    await wiki.syncWithRemote();
    await step("is listed by the purge", async () => {
      assert.deepEqual((await runPurge(wiki, { containing: "confidential" })).remaining, [`${repo.bare}: ${name}`]);
    });
    {
      await using replica = await wiki.startReplica();
      await waitUntil(() => wiki.getState().skipped.length);
      await step("makes the sync state failing", () => {
        assert.deepEqual(
          [wiki.getState().state, wiki.getState().error],
          ["failing", `the remote has purged text in ${name}`],
        );
      });
      await step("is not changed by a push", () => assert.equal(repo.pullFiles()[name], "notes\nconfidential\n"));
      repo.commit({ [name]: "notes\n" });
      repo.push();
      await waitUntil(async () => (await replica.pullIfStale(), wiki.getState().state === "ok"));
    }
    await step(
      "syncs after the text is removed",
      () => assertConverges(wiki, repo, { "a.md": LINES, [name]: "notes\n" }),
    );
  });
}
