import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { join } from "node:path";
import { findRelevantRecords } from "../../src/recall/relevant_records.ts";
import { createRecallProject, importCommits } from "./fixture.ts";

const createMessages = (count) => Array.from({ length: count }, (_, index) => `Routine step${index}`);

Deno.test("commit messages are analyzed like pages", async (test) => {
  using project = createRecallProject();
  await importCommits(project.root, [
    "Limit attempts\n\nThe bank locks the account after the fourth retry.",
    "Rename getUserById",
    "修复数据库缓存",
    "Убрать карточки",
    "Account for bank holidays in authentication",
  ]);
  const cases = [
    ["retried", ["Limit attempts"]],
    ["get_user_by_id", ["Rename getUserById"]],
    ["缓存", ["修复数据库缓存"]],
    ["карточку", ["Убрать карточки"]],
    ["auth", ["Account for bank holidays in authentication"]],
    ['"bank locked"', ["Limit attempts"]],
    ["bank -holiday", ["Limit attempts"]],
    ["bank retry", ["Limit attempts"], { requireAll: true }],
    ['"never written" -retry', ["Limit attempts"], { isProse: true }],
    ["", ["Rename getUserById"], { filter: { literal: "serBy" } }],
    ["bank", ["Account for bank holidays in authentication", "Limit attempts"], { order: "newest" }],
    ["?!", []],
  ];
  for (const [query, expected, options] of cases) {
    await test.step(`${query} ${JSON.stringify(options ?? {})}`, async () => {
      assert.deepEqual(await project.findSubjects(query, options), expected);
    });
  }
});

Deno.test("each worktree finds only its own history in the shared index", async () => {
  using project = createRecallProject();
  const worktree = join(project.outside, "worktree");
  project.commitMessage("Queue shared");
  project.git("worktree", "add", "-q", worktree);
  project.git("-C", worktree, "commit", "-q", "--allow-empty", "-m", "Queue feature");
  project.commitMessage("Queue main");
  assert.deepEqual((await project.findSubjects("queue", { root: worktree })).sort(), ["Queue feature", "Queue shared"]);
  assert.deepEqual((await project.findSubjects("queue")).sort(), ["Queue main", "Queue shared"]);
  assert.equal(globSync(`${project.scope.userDirectories.cache}/**/*.db`).length, 1);
});

Deno.test("a merge adds the merged branch's commits", async () => {
  using project = createRecallProject();
  project.git("switch", "-qc", "feature");
  project.commitMessage("Queue feature");
  project.git("switch", "-q", "main");
  assert.deepEqual(await project.findSubjects("queue"), []);
  project.git("merge", "-q", "--no-ff", "-m", "Merge", "feature");
  assert.deepEqual(await project.findSubjects("queue"), ["Queue feature"]);
});

Deno.test("a generated merge message", async (test) => {
  using project = createRecallProject();
  const subject = "Fix the deadlock between the reaper and the pool";
  await importCommits(project.root, [
    ...createMessages(30),
    `${subject}\n\nThe lock order differed.`,
    `Merge pull request #71 from ann/reaper-pool-deadlock\n\n${subject}`,
    "Merge pull request #72 from ann/backoff\n\nRetry with backoff",
  ]);

  await test.step("is one hit with the commit that it repeats", async () => {
    assert.deepEqual(await project.findSubjects("reaper pool deadlock"), [subject]);
  });
  await test.step("is a hit if that commit does not match", async () => {
    assert.deepEqual(await project.findSubjects("71"), ["Merge pull request #71 from ann/reaper-pool-deadlock"]);
  });
  await test.step("is a hit if its title is no commit's subject", async () => {
    assert.deepEqual(await project.findSubjects("backoff"), ["Merge pull request #72 from ann/backoff"]);
  });
  await test.step("is not recalled for a prompt with the commit that it repeats", async () => {
    const { records } = await findRelevantRecords(project.scope, "reaper pool deadlock", { includeTranscripts: false });
    assert.deepEqual(records.map((record) => record.subject), [subject]);
  });
});

Deno.test("a commit that was rewritten affects neither the hits nor their scores", async () => {
  using project = createRecallProject();
  project.commitMessage("Queue invoices");
  const expected = (await project.search("commits", "queue")).hits;
  project.commitMessage("Queue draft");
  assert.equal((await project.findSubjects("queue")).length, 2);
  project.git("reset", "-q", "HEAD~");
  assert.deepEqual((await project.search("commits", "queue")).hits, expected);
});

Deno.test("a shallow clone finds older commits only after it deepens", async () => {
  using project = createRecallProject();
  await importCommits(project.root, ["Queue first", "Queue second", "Queue third"]);
  const [root, otherRoot] = ["shallow", "other"].map((name) => join(project.outside, name));
  for (const clone of [root, otherRoot]) project.git("clone", "-q", "--depth=1", `file://${project.root}`, clone);
  assert.deepEqual(await project.findSubjects("queue", { root }), ["Queue third"]);
  project.git("-C", root, "fetch", "-q", "--deepen=1");
  assert.deepEqual(await project.findSubjects("queue", { root, order: "oldest" }), ["Queue second", "Queue third"]);
  assert.deepEqual(await project.findSubjects("queue", { root: otherRoot }), ["Queue third"]);
});

Deno.test("a search without a time budget indexes one batch, and reports that older commits remain", async () => {
  using project = createRecallProject();
  await importCommits(project.root, createMessages(40));
  const first = await project.search("commits", "routine", { budgetMs: 0 });
  assert.deepEqual([first.isComplete, first.hits.length], [false, 16]);
  const second = await project.search("commits", "routine");
  assert.deepEqual([second.isComplete, second.hits.length], [true, 40]);
});

Deno.test("concurrent searches index each of several thousand commits once", async () => {
  using project = createRecallProject();
  await importCommits(project.root, createMessages(4200));
  const results = await Promise.all([1, 2].map(() => project.search("commits", "routine", { limit: 5000 })));
  for (const { hits } of results) {
    assert.equal(new Set(hits.map(({ sha }) => sha)).size, 4200);
    assert.equal(new Set(hits.map(({ score }) => score)).size, 1);
  }
});

Deno.test("a branch without commits has no hits", async () => {
  using project = createRecallProject();
  project.git("switch", "-q", "--orphan", "empty");
  assert.deepEqual(await project.findSubjects("change"), []);
});

Deno.test("a corrupt commit index is rebuilt", async () => {
  using project = createRecallProject();
  await project.findSubjects("change");
  Deno.writeTextFileSync(globSync(`${project.scope.userDirectories.cache}/**/*.db`)[0], "not SQLite ".repeat(100));
  assert.deepEqual(await project.findSubjects("change"), ["change"]);
});

Deno.test("hits are in descending order of score, from the best match to the weakest", async () => {
  using project = createRecallProject();
  const expected = ["Queue invoice retry", "Queue invoice draft", "Queue other draft", "Queue other long draft"];
  await importCommits(project.root, expected);
  assert.deepEqual(await project.findSubjects("queue invoice retry"), expected);
});
