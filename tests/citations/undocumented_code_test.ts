import assert from "node:assert/strict";
import { openTestWiki } from "../support/wiki.ts";
import { formatFunction, openWikiWithCode } from "./wiki_with_code.ts";

Deno.test("seeding a wiki", async (test) => {
  const formatFiles = (retryLimit, pageSize, width) => ({
    "src/a.ts": formatFunction("retry", retryLimit) + formatFunction("page", pageSize),
    "src/b.ts": formatFunction("wrap", width),
    "tests/a_test.ts": formatFunction("testRetry", retryLimit),
  });
  await using project = await openWikiWithCode(formatFiles(1, 1, 1));
  const { wiki, commit } = project;
  const sha = commit("Retry three times\n\nOtherwise the bank would lock the account.", formatFiles(3, 1, 1));
  commit("Use smaller pages to avoid a timeout", formatFiles(3, 2, 1));
  commit("Update the width", formatFiles(3, 2, 80));
  await using agent = await wiki.mcp();
  const listIssues = async () => (await agent.call("wiki_lint", { kind: "undocumented" })).issues;

  await test.step("the empty briefing names the next step", async () => {
    assert.match((await agent.call("wiki_context")).next_step, /wiki-seed/);
  });
  await test.step("lint lists the symbols whose commits give reasons, best first", async () => {
    const issues = await listIssues();
    assert.deepEqual(issues.map(({ anchor }) => anchor), ["src/a.ts#retry", "src/a.ts#page"]);
    assert.deepEqual(issues[0].commits, [{ sha, subject: "Retry three times" }]);
  });
  await test.step("an ordinary lint does not list them", async () => {
    assert.equal((await agent.call("wiki_lint")).clean, true);
  });
  await wiki.put("decisions/retry", "A fourth attempt locks the account.", { code: ["src/a.ts#retry"] });
  await test.step("a cited symbol is not listed", async () => {
    assert.deepEqual((await listIssues()).map(({ anchor }) => anchor), ["src/a.ts#page"]);
  });
  await test.step("the briefing of a wiki with pages has no next step", async () => {
    assert.equal((await agent.call("wiki_context")).next_step, undefined);
  });
});

Deno.test("listing undocumented code without a checkout is an error", async () => {
  await using wiki = await openTestWiki();
  await assert.rejects(wiki.rest("GET /lint?kind=undocumented"), { code: "bad_request" });
});

Deno.test("undocumented code keeps the commits from before its file was renamed", async () => {
  await using project = await openWikiWithCode({ "a.ts": formatFunction("retry", 1) });
  const subject = "Retry three times to avoid a lockout";
  const sha = project.commit(subject, { "a.ts": formatFunction("retry", 3) });
  project.repo.git("mv", "a.ts", "b.ts");
  project.commit("Rename the file");
  const { issues } = await project.wiki.rest("GET /lint?kind=undocumented");
  assert.deepEqual(issues.map(({ anchor, commits }) => [anchor, commits]), [["b.ts#retry", [{ sha, subject }]]]);
});
