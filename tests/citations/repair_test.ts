import assert from "node:assert/strict";
import { Checkout } from "../../src/citations/checkout.ts";
import { parseCitation } from "../../src/citations/mod.ts";
import { createCodeRepository, formatCitationStates } from "./repository.ts";
import { formatFunction, getSubjects, openWikiWithCode } from "./wiki_with_code.ts";

const formatSource = (retryLimit, pageSize = 1) =>
  formatFunction("retry", retryLimit) + formatFunction("page", pageSize);

/** Creates a repository with `a.ts`, whose `check` returns the state, the causing commits' subjects and `isUncommitted`. */
function createHistory() {
  const repo = createCodeRepository({ "a.ts": formatSource(1) }, { initArgs: ["-b", "main"] });
  return {
    ...repo,
    commit(message, changes = {}) {
      repo.write(changes);
      repo.git("add", "-A");
      repo.git("commit", "-q", "--allow-empty", "-m", message);
    },
    async check(entry, checkout = repo.checkout) {
      const [{ state, causes }] = await checkout.checkCitations([parseCitation(entry)], { withCauses: true });
      return [state, getSubjects(causes.commits), causes.isUncommitted];
    },
    clone(...options) {
      repo.git("clone", "-q", "--single-branch", ...options, `file://${repo.root}`, `${repo.outside}/clone`);
      return new Checkout(`${repo.outside}/clone`);
    },
  };
}

for (const anchor of ["a.ts#retry", "a.ts#L2-L3"]) {
  Deno.test(`the causes of ${anchor} are the commits since the pin that changed that code`, async () => {
    using repo = createHistory();
    repo.commit("before", { "a.ts": formatSource(2) });
    const entry = await repo.pin(anchor);
    repo.commit("first", { "a.ts": formatSource(3) });
    repo.commit("neighbor", { "a.ts": formatSource(3, 7) });
    repo.commit("comment", { "a.ts": `// A header.\n${formatSource(3, 7)}` });
    repo.commit("second", { "a.ts": formatSource(4, 7) });
    assert.deepEqual(await repo.check(entry), ["changed", ["second", "first"], false]);
  });
}

Deno.test("an uncommitted change is told apart from commits", async () => {
  using repo = createHistory();
  const entry = await repo.pin("a.ts#retry");
  repo.write({ "a.ts": formatSource(2) });
  assert.deepEqual(await repo.check(entry), ["changed", [], true]);
  repo.commit("raise");
  assert.deepEqual(await repo.check(entry), ["changed", ["raise"], false]);
  repo.write({ "a.ts": formatSource(3) });
  assert.deepEqual(await repo.check(entry), ["changed", ["raise"], true]);
});

Deno.test("a missing symbol, file and directory name the commit that deleted them", async () => {
  using repo = createHistory();
  repo.commit("add", { "lib/b.ts": formatFunction("parse", 9) });
  const entries = await Array.fromAsync(["a.ts#retry", "lib/b.ts", "lib/"], repo.pin);
  repo.git("rm", "-qr", "lib");
  repo.commit("delete", { "a.ts": formatFunction("page", 1) });
  repo.commit("later", { "a.ts": formatFunction("page", 2) });
  for (const entry of entries) assert.deepEqual(await repo.check(entry), ["missing", ["delete"], false], entry);
});

Deno.test("a merged change is credited to its own commit", async () => {
  using repo = createHistory();
  const entry = await repo.pin("a.ts#retry");
  repo.git("switch", "-qc", "topic");
  repo.commit("raise", { "a.ts": formatSource(2) });
  repo.git("switch", "-q", "main");
  repo.commit("neighbor", { "a.ts": formatSource(1, 2) });
  repo.git("merge", "-q", "--no-edit", "topic");
  assert.deepEqual(await repo.check(entry), ["changed", ["raise"], false]);
});

Deno.test("after a rebase, the causes are the rewritten commits", async () => {
  using repo = createHistory();
  repo.git("switch", "-qc", "topic");
  repo.commit("pinned", { "a.ts": formatSource(2) });
  const entry = await repo.pin("a.ts#retry");
  repo.commit("raise", { "a.ts": formatSource(3) });
  repo.git("switch", "-q", "main");
  repo.commit("neighbor", { "a.ts": formatSource(1, 2) });
  repo.git("rebase", "-q", "main", "topic");
  assert.deepEqual(await repo.check(entry, repo.clone()), ["changed", ["raise"], false]);
});

Deno.test("after the pinned commit is squashed", async (test) => {
  using repo = createHistory();
  repo.commit("before", { "a.ts": formatSource(2) });
  repo.git("switch", "-qc", "topic");
  repo.commit("pinned", { "a.ts": formatSource(3) });
  const entry = await repo.pin("a.ts#retry");
  repo.commit("raise", { "a.ts": formatSource(4), ".wiki/retry.md": `---\ncode:\n  - ${entry}\n---\n` });
  repo.git("switch", "-q", "main");
  repo.git("merge", "-q", "--squash", "topic");
  repo.commit("squash");
  repo.git("branch", "-qD", "topic");
  repo.commit("later", { "a.ts": formatSource(5) });
  const clone = repo.clone();

  await test.step("the reflog dates the pin", async () => {
    Deno.removeSync(`${repo.root}/.wiki`, { recursive: true });
    assert.deepEqual(await repo.check(entry), ["changed", ["later", "squash"], false]);
  });
  await test.step("the committed page dates the pin in a new clone", async () => {
    assert.deepEqual(await repo.check(entry, clone), ["changed", ["later", "squash"], false]);
  });
  await test.step("only the last change is named if nothing dates the pin", async () => {
    Deno.removeSync(`${clone.root}/.wiki`, { recursive: true });
    assert.deepEqual(await repo.check(entry, new Checkout(clone.root)), ["changed", ["later"], false]);
  });
});

Deno.test("the boundary commit of a shallow clone is not named as a cause", async () => {
  using repo = createHistory();
  const entry = await repo.pin("a.ts#retry");
  repo.commit("raise", { "a.ts": formatSource(2) });
  repo.commit("unrelated", { "b.ts": "" });
  assert.deepEqual(await repo.check(entry, repo.clone("--depth=1")), ["changed", [], false]);
});

Deno.test("a renamed function", async (test) => {
  const formatWalk = (name, step = 1) =>
    `export function ${name}(node, depth) {\n  if (!node.parent || depth > 100) return depth;\n` +
    `  visited.add(node.id);\n  return ${name}(node.parent, depth + ${step});\n}\n`;
  using repo = createCodeRepository({
    "a.ts": formatWalk("walk"),
    "twins.ts": formatWalk("first") + formatWalk("second"),
    "b.py": "class Pool:\n    def take(self):\n        return self.acquire\n",
  });
  const checkAfter = async (anchor, changes) => {
    repo.git("checkout", "-q", ".");
    const entry = await repo.pin(anchor);
    repo.write(changes);
    const { state, movedTo } = await repo.check(entry);
    return [state, movedTo];
  };
  await test.step("is moved, with its recursive calls", async () => {
    assert.deepEqual(await checkAfter("a.ts#walk", { "a.ts": formatWalk("climb") }), ["moved", "a.ts#climb"]);
  });
  await test.step("is moved if its body already used the new name", async () => {
    const changes = { "b.py": "class Pool:\n    def acquire(self):\n        return self.acquire\n" };
    assert.deepEqual(await checkAfter("b.py#take", changes), ["moved", "b.py#Pool.acquire"]);
  });
  await test.step("is changed, with its new anchor, if it was also edited", async () => {
    assert.deepEqual(await checkAfter("a.ts#walk", { "a.ts": formatWalk("climb", 2) }), ["changed", "a.ts#climb"]);
  });
  await test.step("is not an identical function that existed before", async () => {
    assert.deepEqual(await checkAfter("twins.ts#first", { "twins.ts": formatWalk("second") }), ["missing", undefined]);
  });
});

Deno.test("a file that was rewritten and then renamed is followed", async (test) => {
  using repo = createHistory();
  const entry = await repo.pin("a.ts");
  const text = "export const settings = loadSettings();\n";
  repo.commit("rewrite", { "a.ts": text });
  const assertFollowedTo = async (path) => {
    assert.equal((await repo.checkout.checkCitations([parseCitation(entry)]))[0].movedTo, path);
    assert.deepEqual(await repo.check(entry), ["changed", ["rewrite"], false]);
  };
  repo.write({ "a.ts": null, "lib/b.ts": text });
  await test.step("before the rename is staged", () => assertFollowedTo("lib/b.ts"));
  repo.commit("rename");
  repo.commit("rename again", { "lib/b.ts": null, "lib/c.ts": text });
  await test.step("through two committed renames", () => assertFollowedTo("lib/c.ts"));
});

Deno.test("8 stale pages are brought up to date in 9 MCP calls", async () => {
  const indexes = [...Array(8).keys()];
  const formatFiles = (limit, names = indexes.map((index) => `limit${index}`)) =>
    Object.fromEntries(indexes.map((index) => [`src/m${index}.ts`, formatFunction(names[index], limit + index)]));
  await using project = await openWikiWithCode(formatFiles(100));
  const filler = "A paragraph on the project's background.\n\n".repeat(200);
  await project.wiki.rest("POST /batch", {
    writes: indexes.map((index) => ({
      path: `decisions/m${index}`,
      content: `${index % 2 ? filler : ""}The limit is ${100 + index} because of the proxy.\n`,
      code: [`src/m${index}.ts#${index < 6 ? `limit${index}` : "L2-L3"}`],
    })),
  });
  const files = formatFiles(500);
  const sha = project.commit("Raise the limits", { ...files, "src/m7.ts": `// A header.\n${files["src/m7.ts"]}` });

  await using agent = await project.wiki.mcp();
  const { issues } = await agent.call("wiki_lint", { stale: true, diff: true });
  assert.equal(issues.length, 8);
  for (const { path, rev, content, diff, anchor, moved_to, commits } of issues) {
    assert.deepEqual(commits, [{ sha, subject: "Raise the limits" }]);
    const [, oldLimit, newLimit] = /^-.* = (\d+);\n\+.* = (\d+);/m.exec(diff);
    const [find] = content.match(`The limit is ${oldLimit}`);
    const edit = { op: "replace", find, content: find.replace(oldLimit, newLimit), code: [moved_to ?? anchor] };
    const { code } = await agent.call("wiki_edit_page", { path, base_rev: rev, ...edit });
    assert.deepEqual(formatCitationStates(code), [`${moved_to ?? anchor} fresh`]);
  }

  assert.equal((await project.wiki.rest("GET /lint?stale=true")).clean, true);
  assert.match(await project.wiki.text("decisions/m7"), /The limit is 507 /);
});

Deno.test("a long diff in lint", async (test) => {
  const formatLongFunction = (comment, limit) =>
    `function run() {\n${`  // ${comment}\n${"  step();\n".repeat(8)}`.repeat(10)}  return ${limit};\n}\n`;
  await using project = await openWikiWithCode({ "a.ts": formatLongFunction("old", 1) });
  await project.wiki.put("run", "It returns 1.", { code: ["a.ts#run"] });
  project.repo.write({ "a.ts": formatLongFunction("new", 2) });
  const getIssue = async (query) => (await project.wiki.rest(`GET /lint?stale=true&diff=true&${query}`)).issues[0];

  await test.step("starts with the hunk that changes code", async () => {
    assert.match((await getIssue("max_chars=300")).diff, /^\+ {2}return 2;$/m);
  });
  await test.step("continues at next_diff_offset", async () => {
    let diff = "";
    for (let offset = 0; offset !== undefined;) {
      const issue = await getIssue(`max_chars=400&diff_offset=${offset}`);
      [diff, offset] = [diff + issue.diff, issue.next_diff_offset];
    }
    assert.ok(diff.length > 800);
    assert.equal(diff, (await getIssue("")).diff);
  });
});

Deno.test("a stale citation", async (test) => {
  await using project = await openWikiWithCode({ "src/a.ts": formatSource(1) });
  const { wiki } = project;
  await wiki.put("retry", "One attempt.", { code: ["src/a.ts#retry", "src/"] });
  const sha = project.commit("Retry <b>twice</b>", { "src/a.ts": formatSource(2) });
  const commits = [{ sha, subject: "Retry <b>twice</b>" }];

  await test.step("has its commits in every read", async () => {
    const statuses = [
      (await wiki.rest("GET /pages/retry")).code[0],
      (await wiki.rest("GET /search?q=attempt")).hits[0].code[0],
      (await wiki.rest("GET /citations")).citations[0],
      (await project.getContext("src/a.ts")).pages[0].code[0],
      (await wiki.rest("GET /context")).stale[0].code[0],
      (await wiki.rest("GET /lint")).issues[0],
    ];
    assert.deepEqual(statuses.map((status) => status.commits), Array(6).fill(commits));
  });
  await test.step("has its state in the response to every write", async () => {
    const responses = [
      await wiki.rest("PATCH /pages/retry", { op: "append", content: "More." }),
      (await wiki.rest("POST /batch", { writes: [{ op: "append", path: "retry", content: "Again." }] })).results[0],
      await wiki.rest("POST /restore?path=retry", { rev: 1 }),
    ];
    const expectedCode = [
      { anchor: "src/a.ts#retry", state: "changed", commits },
      { anchor: "src/", state: "applies" },
    ];
    assert.deepEqual(responses.map(({ code }) => code), Array(3).fill(expectedCode));
  });
  await test.step("shows its commits as text in the browser", async () => {
    const html = await (await wiki.fetch("/w/retry")).text();
    assert.match(html, new RegExp(`${sha.slice(0, 10)}</code> <a [^>]*>Retry &lt;b&gt;twice`));
  });
});
