import assert from "node:assert/strict";
import { join } from "node:path";
import { performOperation, searchCorpus } from "../../src/operations/mod.ts";
import { AccessScope } from "../../src/store/mod.ts";
import { runCli } from "../support/cli.ts";
import { createBearerHeaders, openTestWiki } from "../support/wiki.ts";
import { createClaudeSession, createRecallProject } from "./fixture.ts";

const COMMIT_MESSAGE = "Limit <b>retries</b>\n\nThe bank locks the account.";
const TOKENS = "full ann read\nlimited bob read sections=notes\n";

async function createPopulatedProject() {
  const project = createRecallProject();
  const session = createClaudeSession(project.root);
  project.commitMessage(COMMIT_MESSAGE);
  project.appendLog(session.logName, [
    ...session.createTurn("Why three?", "The bank says so."),
    session.createUser("Ok"),
  ]);
  await project.importLogs();
  return project;
}

const listCorpora = ({ hits }) => hits.map(({ corpus = "pages" }) => corpus);

Deno.test("search with a corpus", async (test) => {
  using project = await createPopulatedProject();
  await using wiki = await openTestWiki({ policy: project.policy, tokens: TOKENS, access: { sharesCheckout: true } });
  await wiki.put("notes/bank", "# Bank\n");
  await wiki.put("notes/other", "# Other\n\nA bank.");
  const sha = project.git("rev-parse", "HEAD");
  const search = (query, init) => wiki.rest(`GET /search?${query}`, undefined, init);

  await test.step("searches only pages by default", async () => {
    assert.deepEqual(listCorpora(await search("q=bank")), ["pages", "pages"]);
  });
  await test.step("returns a commit's id, author, subject and snippet", async () => {
    const [{ at: _at, score: _score, ...hit }] = (await search("q=bank&corpus=commits")).hits;
    const snippet = "The [bank] locks the account.";
    assert.deepEqual(hit, { corpus: "commits", sha, author: "test", subject: "Limit <b>retries</b>", snippet });
  });
  await test.step("does not repeat a matching subject in the snippet", async () => {
    assert.equal((await search("q=retries&corpus=commits")).hits[0].snippet, "The bank locks the account.");
  });
  await test.step("pages through all corpora without gaps or repeats", async () => {
    const { hits } = await search("q=bank&corpus=all");
    assert.deepEqual(listCorpora({ hits }).sort(), ["commits", "pages", "pages", "transcripts"]);
    const first = await search("q=bank&corpus=all&limit=3");
    const second = await search(`q=bank&corpus=all&limit=3&offset=${first.next_offset}`);
    assert.deepEqual([[...first.hits, ...second.hits], second.next_offset], [hits, undefined]);
  });
  await test.step("rejects a filter that only pages have", async () => {
    await assert.rejects(search("q=bank&corpus=commits&tag=a"), { code: "bad_request", message: /^tag applies/ });
  });
  await test.step("reads a commit in parts", async () => {
    const first = await search(`id=${sha.slice(0, 7)}&max_chars=30`);
    const second = await search(`id=${sha}&offset=${first.next_offset}`);
    assert.equal(first.hits[0].text + second.hits[0].text, COMMIT_MESSAGE);
  });
  await test.step("reads a transcript hit and the next turn over MCP", async () => {
    await using client = await wiki.mcp();
    const findHit = async (input) => (await client.call("wiki_search", input)).hits[0];
    const turn = await findHit({ id: (await findHit({ query: "bank", corpus: "transcripts" })).id });
    assert.equal(turn.text, "User: Why three?\n\nAssistant: The bank says so.");
    assert.equal((await findHit({ id: turn.next })).text, "User: Ok");
  });
  await test.step("escapes a commit in the browser's results and on its own page", async () => {
    for (const url of ["/search?q=bank&corpus=all", `/search?id=${sha}`]) {
      assert.match(await (await wiki.fetch(url)).text(), /Limit &lt;b&gt;retries/);
    }
  });
  await test.step("never serves transcripts to a token, even with a shared checkout", async () => {
    const init = { headers: createBearerHeaders("full") };
    const [{ id }] = (await search("q=bank&corpus=transcripts")).hits;
    await assert.rejects(search("q=bank&corpus=transcripts", init), { code: "forbidden" });
    await assert.rejects(search(`id=${id}`, init), { code: "not_found" });
    assert.deepEqual(listCorpora(await search("q=bank&corpus=all", init)), ["pages", "commits", "pages"]);
  });
  await test.step("serves no commits to a token that is limited to sections", async () => {
    const init = { headers: createBearerHeaders("limited") };
    await assert.rejects(search(`id=${sha}`, init), { code: "forbidden" });
    const response = await search("q=bank&corpus=all", init);
    assert.deepEqual([listCorpora(response), response.incomplete], [["pages", "pages"], true]);
  });
  await test.step("serves another OS user nothing from a checkout that is not shared", async () => {
    await using openWiki = await openTestWiki({ policy: project.policy, access: { anonymous: "everyone" } });
    const response = await openWiki.rest("GET /search?q=bank&corpus=all", undefined, { userDenialReason: "other" });
    assert.deepEqual(response.hits, []);
  });
  await test.step("sends a remote server only the search for pages", async () => {
    const calls = [];
    const context = {
      policy: project.policy,
      caller: { role: "read", scope: AccessScope.ALL, via: "cli", run: "run" },
      async runRemotely(_context, name, input) {
        calls.push(name);
        const body = JSON.stringify({ input, via: "cli", run: "run", remember: false });
        return (await (await wiki.fetch(`/api/v1/call/${name}`, { method: "POST", body })).json()).output;
      },
    };
    const countHits = async (corpus) =>
      (await performOperation(searchCorpus, context, { query: "bank", corpus })).count;
    assert.deepEqual([await countHits("transcripts"), await countHits("commits"), calls], [1, 1, []]);
    assert.deepEqual([await countHits("all"), calls], [4, ["search"]]);
  });
});

Deno.test("a commit search in a shallow clone is incomplete", async () => {
  using project = createRecallProject();
  project.commitMessage(COMMIT_MESSAGE);
  project.git("fetch", "-q", "--depth=1", `file://${project.root}`, "main");
  await using wiki = await openTestWiki({ policy: project.policy });
  const { incomplete, notice } = await wiki.rest("GET /search?q=queue&corpus=commits");
  assert.equal(incomplete, true);
  assert.match(notice, /git fetch --unshallow/);
});

Deno.test("the command line", async (test) => {
  using project = createRecallProject();
  const session = createClaudeSession(project.root);
  project.appendLog(session.logName, session.createTurn("Why three?", "The bank says so."));
  project.write({ "transcripts/notes.md": "# Notes\n" });
  const runCommand = async (...args) => {
    const options = { cwd: project.root, env: project.env };
    const { code, stdout, stderr } = await runCli([...args, "-data", join(project.outside, "wiki")], options);
    assert.equal(code, 0, stderr);
    return stdout;
  };
  await test.step("imports a directory named transcripts", async () => {
    assert.match(await runCommand("import", "./transcripts"), /1 created/);
  });
  await test.step("imports transcripts", async () => {
    assert.match(await runCommand("import", "transcripts"), /2 new messages .* 1 turn of 1 conversation/);
  });
  await test.step("prints a transcript hit", async () => {
    const expected = /^turn-\w+ {2}2026-09-01 {2}claude conversation session-1\n.*\[bank\]/;
    assert.match(await runCommand("search", "bank", "-corpus", "transcripts"), expected);
  });
  await test.step("purges a text from transcripts as well as pages", async () => {
    assert.match(await runCommand("purge", "-containing", "bank says"), /Purged 1 turn of 1 conversation/);
    assert.deepEqual(await project.listTurns(), []);
  });
});
