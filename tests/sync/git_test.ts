import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { chmodSync, globSync, lstatSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import * as fc from "fast-check";
import { parseRemote } from "../../src/sync/git/remote.ts";
import { listConflictCopies } from "../../src/sync/state/stored_entries.ts";
import { PNG_BYTES, readTree, waitUntil } from "./directory_fixtures.ts";
import { createGitRepository, execGit, openGitSyncedWiki, serveRepository } from "./git_fixtures.ts";

Deno.test("the first pull", async ({ step }) => {
  using repo = createGitRepository({
    "wiki/a.md": "1\n2\n3\n4\n",
    "wiki/b.md": "[[a]]",
    "gone.md": "x",
    "raw/x.bin": PNG_BYTES,
  });
  repo.commit(
    { "wiki/a.md": "1\n2\n3\n4\n5\n" },
    "Add five\n\nIt was missing.",
    "--author=Ada <a@example.com>",
    "--date=2020-02-03T04:05:06Z",
  );
  repo.git("mv", "wiki/a.md", "wiki/c.md");
  repo.git("rm", "gone.md");
  repo.commit({});
  repo.push();
  await using wiki = await openGitSyncedWiki(repo.bare);
  await wiki.syncWithRemote();
  await step("stores the remote's files", () => {
    assert.deepEqual(wiki.exportFiles("w"), readTree(repo.clone));
  });
  await step("attributes each revision to its commit", async () => {
    const { author, at, comment, via } = (await wiki.listChanges("w/wiki/a"))[1];
    assert.deepEqual(
      [author, at, comment, via],
      ["Ada", "2020-02-03T04:05:06.000Z", "Add five\n\nIt was missing.", "git"],
    );
  });
  await step("applies a rename as a move", async () => {
    assert.equal((await wiki.rest("GET /pages/w/wiki/c")).rev, 2);
  });
  await step("pushes no commit", () => {
    assert.equal(execGit(repo.bare, "rev-list", "--count", "trunk"), "3");
  });
});

Deno.test("a push to an empty repository", async ({ step }) => {
  using repo = createGitRepository();
  await using wiki = await openGitSyncedWiki(repo.bare, { now: () => new Date("2026-05-06T07:08:09Z") });
  await wiki.put("w/a", "a draft from before the binding");
  await wiki.put("w/a", "1", { author: "ada", comment: "first" });
  await wiki.syncWithRemote();
  await wiki.put("w/a", "2", { author: "--evil <x>", comment: "--amend" });
  await wiki.put('w/-"ё" b', "[[a]]");
  await wiki.move("w/a", "w/c");
  await wiki.put("other/x", "x");
  await wiki.syncWithRemote();
  await step("writes the section's files and the merge attributes to the default branch", () => {
    const attributes = "log.md merge=llm-wiki-log\nindex.md merge=llm-wiki-index\n";
    assert.deepEqual(repo.pullFiles(), { ".gitattributes": attributes, "c.md": "2", "-%22ё%22 b.md": "[[c]]" });
  });
  await step("creates one commit per write with its author, time and comment", () => {
    assert.deepEqual(repo.git("log", "--reverse", "--format=%an|%at|%s").split("\n"), [
      "ada|1778051289|first",
      "--evil x|1778051289|--amend",
      "whywiki|1778051289|Add -%22ё%22 b.md",
      "whywiki|1778051289|move w/a → w/c",
    ]);
  });
  await step("creates only valid git objects", () => {
    execGit(repo.bare, "fsck", "--strict");
  });
});

Deno.test("a commit's message names no path of another section", async () => {
  using repo = createGitRepository({ "a.md": "[[early]]", "leaving.md": "x" });
  await using wiki = await openGitSyncedWiki(repo.bare);
  await wiki.put("closed/early", "y");
  await wiki.put("closed/coming", "z");
  await wiki.syncWithRemote();
  await wiki.move("closed/early", "closed/late");
  await wiki.move("w/leaving", "closed/left");
  await wiki.move("closed/coming", "w/come");
  await wiki.syncWithRemote();
  assert.deepEqual(repo.pullFiles(), { "a.md": "[[late]]", "come.md": "z" });
  assert.deepEqual(repo.git("log", "--reverse", "--format=%s").split("\n"), [
    "seed",
    "move … → …",
    "Delete leaving.md",
    "Add come.md",
  ]);
});

Deno.test("concurrent edits in the wiki and the remote", async ({ step }) => {
  const oldEntry = "## [2020-01-01T00:00:00Z aaaaaa] old\n";
  const theirEntry = "## [2020-01-02T00:00:00Z bbbbbb] theirs\n";
  const index = "# Index\n- [[a]]\n- [[b]]\n";
  using repo = createGitRepository({
    "a.md": "1\n2\n3\n",
    "b.md": "ttl: 5\n",
    "log.md": `# Log\n${oldEntry}`,
    "wiki/index.md": index,
  });
  await using wiki = await openGitSyncedWiki(repo.bare);
  await wiki.syncWithRemote();
  await wiki.put("w/a", "uno\n2\n3\n");
  await wiki.put("w/a", "one\n2\n3\n", { author: "ada" });
  await wiki.put("w/b", "ttl: 10\n");
  await wiki.put("w/wiki/index", `${index}\n## New\n- [[o]]\n`);
  await wiki.rest("POST /log", { wiki: "w", entry: "ours" });
  repo.commit({ "a.md": "1\n2\nthree\n", "b.md": "ttl: 60\n", "log.md": `# Log\n${theirEntry}` });
  repo.commit({ "b.md": "ttl: 61\n", "wiki/index.md": "# Index\n- [[a]]\n\n## New\n- [[t]]\n" });
  repo.push();
  await wiki.syncWithRemote();

  const [{ path }, ...otherCopies] = listConflictCopies(wiki.view);
  const { "log.md": log, ...pages } = repo.pullFiles();
  await step(
    "leave both sides with the same files",
    () => assert.deepEqual(wiki.exportFiles("w"), readTree(repo.clone)),
  );
  await step("create a conflict copy only for edits of the same line", () => {
    assert.deepEqual(otherCopies, []);
    assert.deepEqual(pages, {
      "a.md": "one\n2\nthree\n",
      "b.md": "ttl: 61\n",
      [`${path.slice(2)}.md`]: "ttl: 10\n",
      "wiki/index.md": "# Index\n- [[a]]\n\n## New\n- [[t]]\n- [[o]]\n",
    });
  });
  await step("merge the log in time order", () => {
    assert.match(log, /^# Log\n## \[.*\] theirs\n## \[\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ [0-9a-f]{6}\] ours\n$/);
  });
  await step("push no intermediate commit that reverts the remote's edit", () => {
    assert.equal(repo.git("log", "--format=%an", "--", "a.md"), "ada\nGrace\nGrace");
  });
});

Deno.test("an unpushed edit of a file that the remote renamed", async ({ step }) => {
  using repo = createGitRepository({ "a.md": "1\n" });
  await using wiki = await openGitSyncedWiki(repo.bare);
  await wiki.syncWithRemote();
  await wiki.put("w/a", "1\n2\n", { author: "ada", comment: "two" });
  repo.git("mv", "a.md", "b.md");
  repo.commit({});
  repo.push();
  await wiki.syncWithRemote();
  await step("is pushed to the new name", () => {
    assert.deepEqual(repo.pullFiles(), { "b.md": "1\n2\n" });
  });
  await step("retains its author and comment", () => {
    assert.equal(repo.git("log", "-1", "--format=%an %s"), "ada two");
  });
});

Deno.test("a user's merge commit adds only the merged branch's change, with its original author", async () => {
  using repo = createGitRepository({ "a.md": "a" });
  await using wiki = await openGitSyncedWiki(repo.bare);
  await wiki.syncWithRemote();
  await wiki.put("w/ours", "ours");
  await wiki.syncWithRemote();
  repo.commit({ "a.md": "a2" }, "real reason", "--author=Ada <a@example.com>");
  repo.pullFiles();
  repo.push();
  await wiki.syncWithRemote();
  assert.deepEqual((await wiki.listChanges("w")).slice(2).map(({ path, author, comment }) => [path, author, comment]), [
    ["w/a", "Ada", "real reason"],
  ]);
});

Deno.test("a push does not change files that the wiki skipped", async () => {
  const unsyncedFiles = {
    ".github/ci.yml": "ci",
    "main.ts": "code",
    "bad.md": Buffer.from([0xff]),
    "A.md": "1",
    "a.md": "2",
  };
  using repo = createGitRepository({ ...unsyncedFiles, "run.md": "x", ["café.MD".normalize("NFD")]: "x" });
  symlinkSync("main.ts", `${repo.clone}/link.md`);
  chmodSync(`${repo.clone}/run.md`, 0o755);
  repo.commit({});
  repo.push();
  await using wiki = await openGitSyncedWiki(repo.bare);
  await wiki.syncWithRemote();
  assert.equal(await wiki.text("w/a"), "1");
  for (const path of ["w/run", "w/café", "w/bad", "w/link", "w/main.ts/below", "w/.github/x"]) {
    await wiki.put(path, "wiki");
  }
  await using replica = await wiki.startReplica();
  assert.deepEqual(await replica.pushPendingChanges(), { committed: false, commit_sha: null, pushed: false });
  assert.deepEqual(repo.pullFiles(), { ...unsyncedFiles, "run.md": "wiki", ["café.MD".normalize("NFD")]: "wiki" });
  assert.ok(lstatSync(`${repo.clone}/link.md`).isSymbolicLink() && lstatSync(`${repo.clone}/run.md`).mode & 0o100);
  const skipped = wiki.getState().skipped.map(({ name }) => name).sort();
  assert.deepEqual(skipped, ["a.md", "bad.md", "link.md", "main.ts/below.md", "w/.github/x"]);
});

Deno.test("after a force-push", async ({ step }) => {
  using repo = createGitRepository({ "a.md": "a" });
  await using writable = await openGitSyncedWiki(repo.bare);
  await using readOnly = await openGitSyncedWiki(repo.bare, { readOnly: true });
  await writable.syncWithRemote();
  await writable.put("w/a", "a2");
  await writable.put("w/b", "b");
  await writable.syncWithRemote();
  await readOnly.syncWithRemote();
  repo.commit({ "c.md": "c" });
  repo.push("--force");
  await step("a read-only wiki applies the new history", async () => {
    await readOnly.put("w/local", "never pushed");
    await readOnly.syncWithRemote();
    assert.deepEqual(readOnly.exportFiles("w"), { "a.md": "a", "c.md": "c", "local.md": "never pushed" });
  });
  await step("a writable wiki pushes its dropped writes again", async () => {
    await writable.syncWithRemote();
    assert.deepEqual(repo.pullFiles(), { "a.md": "a2", "b.md": "b", "c.md": "c" });
  });
});

Deno.test("git sync adds no duplicate revisions", async ({ step }) => {
  using repo = createGitRepository({ "a.md": "old" });
  repo.commit({ "a.md": "a" });
  repo.push();
  await using wiki = await openGitSyncedWiki(repo.bare);
  await step("after an import of the same files", async () => {
    wiki.writeFiles({ "a.md": "a" });
    await wiki.import({ prefix: "w" });
    await wiki.syncWithRemote();
    await wiki.put("w/b", "b");
    await wiki.syncWithRemote();
    assert.equal((await wiki.listChanges("w")).length, 2);
  });
  const [clone] = globSync(`${wiki.dir}/git/*.git`);
  await step("with stale lock files in the clone", async () => {
    for (const lock of ["refs/heads/trunk", "refs/wiki/ours", "packed-refs"]) {
      writeFileSync(`${clone}/${lock}.lock`, "");
    }
    await wiki.put("w/c", "c");
    await wiki.syncWithRemote();
    assert.equal((await wiki.listChanges("w")).length, 3);
  });
  await step("after the clone is deleted", async () => {
    rmSync(clone, { recursive: true });
    await wiki.put("w/d", "d");
    await wiki.syncWithRemote();
    assert.deepEqual(repo.pullFiles(), { "a.md": "a", "b.md": "b", "c.md": "c", "d.md": "d" });
    assert.equal((await wiki.listChanges("w")).length, 4);
  });
});

Deno.test("an unconfirmed push that succeeded does not conflict with later writes", async () => {
  using repo = createGitRepository({ "a.md": "0\n" });
  await using wiki = await openGitSyncedWiki(repo.bare);
  {
    await using replica = await wiki.startReplica();
    await replica.pullIfStale();
    renameSync(repo.bare, `${repo.bare}.away`);
    await wiki.put("w/a", "1\n");
    await wiki.put("w/a", "2\n");
    const { committed, commit_sha, pushed } = await replica.pushPendingChanges();
    assert.deepEqual([committed, pushed, wiki.getState().state, wiki.getState().unpushed], [true, false, "failing", 2]);
    execGit(globSync(`${wiki.dir}/git/*.git`)[0], "push", `${repo.bare}.away`, `${commit_sha}:refs/heads/trunk`);
  }
  renameSync(`${repo.bare}.away`, repo.bare);
  await wiki.put("w/a", "3\n");
  await using replica = await wiki.startReplica();
  assert.deepEqual(await replica.pushPendingChanges(), {
    committed: true,
    commit_sha: execGit(repo.bare, "rev-parse", "trunk"),
    pushed: true,
  });
  assert.deepEqual(repo.pullFiles(), { "a.md": "3\n" });
  assert.equal(repo.git("rev-list", "--count", "HEAD"), "4");
});

Deno.test("credentials appear in no file, state or log, even if the remote echoes them", async () => {
  using repo = createGitRepository({ "a.md": "a" });
  await using remote = serveRepository(repo, "bot:s3cr/et'$(x)");
  for (const [userInfo, state] of [["bot:s3cr%2Fet'$(x)", "ok"], ["bot:s3cr-wrong", "failing"]]) {
    await using wiki = await openGitSyncedWiki(remote.getUrl(userInfo));
    await wiki.put("w/b", "b");
    await using replica = await wiki.startReplica();
    assert.equal((await replica.pushPendingChanges()).pushed, state === "ok");
    await waitUntil(() => wiki.getState()?.state === state);
    const persistedText = Object.values(readTree(wiki.dir)).join() +
      JSON.stringify([wiki.getState(), wiki.logMessages]);
    assert.ok(persistedText.includes(`${remote.origin}/team.git`) && !persistedText.includes("s3cr"));
    if (state === "failing") assert.match(wiki.getState().error, /invalid credentials: bot:\*\*\*/);
  }
});

Deno.test("a remote that hangs blocks neither a write nor shutdown", async () => {
  using repo = createGitRepository({ "a.md": "a" });
  await using remote = serveRepository(repo, "bot:pw");
  await using wiki = await openGitSyncedWiki(remote.getUrl("bot:pw"));
  {
    await using replica = await wiki.startReplica();
    await replica.pullIfStale();
    remote.isHanging = true;
    await wiki.put("w/a", "a2");
    const { committed, pushed } = await replica.pushPendingChanges();
    assert.deepEqual([committed, pushed], [true, false]);
  }
  remote.isHanging = false;
  await wiki.syncWithRemote();
  assert.deepEqual(repo.pullFiles(), { "a.md": "a2" });
});

Deno.test("parseRemote separates the credentials and the branch from the URL", () => {
  assert.deepEqual(parseRemote("https://u:p%40@example.com/a.git#docs/x"), {
    url: "https://example.com/a.git",
    branch: "docs/x",
    credentials: { username: "u", password: "p@" },
  });
});

Deno.test("parseRemote accepts an scp-like address", () => {
  assert.equal(parseRemote("git@example.com:a/b.git").url, "git@example.com:a/b.git");
});

Deno.test("parseRemote rejects an invalid address without including it in the error", () => {
  const invalidAddresses = [
    "--upload-pack=s3cr",
    "ext::s3cr",
    "https://u:12/s3cr@example.com/a",
    "https://u:s3cr#x@example.com/a",
  ];
  for (
    const address of [
      ...invalidAddresses,
      "https://example.com/a?t=s3cr",
      "ssh://u:s3cr@example.com/a",
      "u:s3cr@example.com/a",
    ]
  ) {
    assert.throws(
      () => parseRemote(address),
      (error) => error.code === "bad_request" && !error.message.includes("s3cr"),
    );
  }
});

Deno.test("two wikis and the remote converge on every undeleted line after random changes", async () => {
  const name = fc.constantFrom("a", "A", "b", "b.md.d/c", "wiki/index");
  const action = fc.constantFrom("append", "append", "prepend", "move", "delete", "log", "sync", "sync");
  const actions = fc.array(fc.tuple(action, fc.nat(1), name, name), { minLength: 12, maxLength: 30 });
  await fc.assert(
    fc.asyncProperty(actions, async (actions) => {
      using repo = createGitRepository({ "keep.md": "keep" });
      await using first = await openGitSyncedWiki(repo.bare);
      await using second = await openGitSyncedWiki(repo.bare);
      let lines = [];
      for (const [step, [action, wikiIndex, name, otherName]] of actions.entries()) {
        const wiki = [first, second][wikiIndex];
        const [text, otherText] = await Promise.all(
          [name, otherName].map((path) => wiki.text(`w/${path}`).catch(() => "")),
        );
        const line = `line ${step}.\n`;
        if (action === "sync") await wiki.syncWithRemote();
        else if (action === "move") await (text && !otherText && wiki.move(`w/${name}`, `w/${otherName}`));
        else if (action === "delete") {
          await (text && wiki.rest(`DELETE /pages/w/${name}`));
          lines = lines.filter((line) => !text.includes(line));
        } else {
          lines.push(line);
          if (action === "log") await wiki.rest("POST /log", { wiki: "w", entry: line });
          else await wiki.put(`w/${name}`, action === "prepend" ? line + text : text + line);
        }
      }
      for (const wiki of [first, second, first]) await wiki.syncWithRemote();
      const files = repo.pullFiles();
      assert.deepEqual([first.exportFiles("w"), second.exportFiles("w")], [files, files]);
      assert.deepEqual(lines.filter((line) => !Object.values(files).join("").includes(line)), []);
    }),
    { seed: 7, numRuns: 6, endOnFailure: true },
  );
});
