import assert from "node:assert/strict";
import { Checkout } from "../../src/citations/checkout.ts";
import { findExplainingCommits } from "../../src/code_history/mod.ts";
import { getPaths, openTestWiki } from "../support/wiki.ts";
import { POOL_SOURCE } from "./repository.ts";
import { formatFunction, getSubjects, openWikiWithCode } from "./wiki_with_code.ts";

Deno.test("with 21 pages on one file", async (test) => {
  const names = Array.from({ length: 21 }, (_, index) => `step${index}`);
  const source = names.map(formatFunction).join("");
  await using project = await openWikiWithCode({ "src/steps.ts": source });
  const { wiki, repo, getContext } = project;
  const writes = names.map((name) => ({
    path: name,
    content: "A reason. ".repeat(60),
    code: [`src/steps.ts#${name}`],
  }));
  await wiki.rest("POST /batch", { writes });

  for (const suffix of ["#step0", ":2", ":2:7", ":1-3", "#L2-L3"]) {
    await test.step(`the page on the code at ${suffix} comes first`, async () => {
      assert.equal((await getContext(`src/steps.ts${suffix}`)).pages[0].path, "step0");
    });
  }
  await test.step("the omitted pages are named", async () => {
    const { pages, omitted, omitted_pages } = await getContext("src/steps.ts");
    assert.equal(omitted, 9);
    assert.deepEqual(getPaths([...pages, ...omitted_pages]).sort(), names.toSorted());
  });
  await test.step("the response is within max_chars, and counts every page", async () => {
    for (const max_chars of [100, 300, 700, 2000]) {
      const response = await getContext("src/steps.ts:2", { max_chars });
      assert.ok(JSON.stringify(response).length <= max_chars, `max_chars ${max_chars}`);
      assert.equal(response.pages.length + response.omitted, 21);
    }
  });
  await test.step("a cited range is matched at its current lines", async () => {
    await wiki.put("limit", "The limit is measured.", { code: ["src/steps.ts#L7"] });
    repo.write({ "src/steps.ts": `// A header.\n\n\n\n\n${source}` });
    assert.deepEqual(getPaths((await getContext("src/steps.ts:12")).pages.slice(0, 2)), ["limit", "step1"]);
    assert.equal((await getContext("src/steps.ts:7")).pages[0].path, "step0");
  });
  await test.step("a renamed function keeps its page", async () => {
    repo.write({ "src/steps.ts": source.replace("step3(", "third(") });
    assert.equal((await getContext("src/steps.ts#third")).pages[0].path, "step3");
  });
});

Deno.test("pages rank from the innermost symbol outwards, then other symbols, then mentions", async () => {
  await using project = await openWikiWithCode({ "src/pool.ts": POOL_SOURCE });
  const anchors = { method: "#Pool.acquire", class: "#Pool", file: "", other: "#drain" };
  for (const [path, suffix] of Object.entries(anchors)) {
    await project.wiki.put(path, path, { code: [`src/pool.ts${suffix}`] });
  }
  await project.wiki.put("scope", "scope", { code: ["src/"] });
  await project.wiki.put("mention", "See `src/pool.ts`.");
  assert.deepEqual(
    getPaths((await project.getContext("src/pool.ts:3")).pages),
    ["method", "class", "file", "scope", "other", "mention"],
  );
});

Deno.test("without a checkout, a symbol is matched by its name", async () => {
  await using wiki = await openTestWiki();
  for (const name of ["acquire", "release"]) await wiki.put(name, `---\ncode: ["a.ts#Pool.${name}"]\n---\n`);
  assert.deepEqual(getPaths((await wiki.rest("GET /context?file=a.ts%23acquire")).pages), ["acquire", "release"]);
});

Deno.test("a code span", async (test) => {
  await using project = await openWikiWithCode({
    "src/pool.ts": POOL_SOURCE,
    "src/lock.ts": "export class Lock {\n  acquire() {}\n}\n",
    "src/app.ts": 'import { drain } from "./pool.ts";\ndrain(pool);\n',
    "src/a/index.ts": "export {};\n",
    "src/b/index.ts": "export {};\n",
  });
  const listFilesAppliedTo = async (text) => {
    await project.wiki.put("note", text);
    const files = ["src/pool.ts", "src/lock.ts", "src/app.ts", "src/a/index.ts"];
    const responses = await Array.fromAsync(files, (file) => project.getContext(file, { max_commits: 0 }));
    return files.filter((_, index) => responses[index].pages.length > 0);
  };
  for (
    const [title, text, expectedFiles] of [
      ["with a path and a line applies to the file", "`./src/a/index.ts:1`", ["src/a/index.ts"]],
      ["with a unique file name applies to the file", "`lock.ts`", ["src/lock.ts"]],
      ["with the name of two files applies to neither", "`index.ts`", []],
      ["with a unique symbol applies to its definition, not its uses", "`drain()`", ["src/pool.ts"]],
      ["with a qualified name applies to its definition", "`Lock::acquire`", ["src/lock.ts"]],
      ["with the name of two symbols applies to neither", "`acquire`", []],
      ["inside a code block applies to nothing", "```\n`src/pool.ts`\n```", []],
    ]
  ) {
    await test.step(title, async () => assert.deepEqual(await listFilesAppliedTo(text), expectedFiles));
  }
  await test.step("no longer applies once a second definition is staged", async () => {
    assert.deepEqual(await listFilesAppliedTo("`drain()`"), ["src/pool.ts"]);
    project.repo.write({ "src/queue.ts": "export function drain() {}\n" });
    project.repo.git("add", "src/queue.ts");
    assert.deepEqual(await listFilesAppliedTo("`drain()`"), []);
    project.repo.git("rm", "-qf", "src/queue.ts");
  });
  await test.step("is named in the response, and starts the excerpt", async () => {
    await project.wiki.put("note", "An introduction.\n\nCall `drain` before exit.\n");
    const [{ mentions, excerpt, code }] = (await project.getContext("src/pool.ts")).pages;
    assert.deepEqual([mentions, excerpt, code], [["drain"], "Call `drain` before exit.", []]);
  });
});

Deno.test("context's commits", async (test) => {
  const formatSource = (retryLimit, pageSize) => formatFunction("retry", retryLimit) + formatFunction("page", pageSize);
  await using project = await openWikiWithCode({ "src/a.ts": formatSource(1, 1) });
  const { commit, getContext } = project;
  const reason = "The bank locks an account after a fourth attempt, so more retries would block payments.";
  const sha = commit(`Retry three times\n\n${reason}`, { "src/a.ts": formatSource(3, 1) });
  commit("Use smaller pages\n\nOtherwise the proxy times out.", { "src/a.ts": formatSource(3, 2) });
  commit("Tweak\n\nSigned-off-by: A <a@example.com>", { "src/a.ts": formatSource("2 + 1", 2) });

  await test.step("prefer a reason to a more recent change", async () => {
    const { commits } = await getContext("src/a.ts#retry", { max_commits: 1 });
    assert.deepEqual(commits.map(({ sha, body }) => [sha, body]), [[sha, reason]]);
  });
  await test.step("leave out the changes of other symbols", async () => {
    assert.deepEqual(getSubjects((await getContext("src/a.ts:7")).commits), ["Use smaller pages", "change"]);
  });
  await test.step("follow a whole file through a rename", async () => {
    commit("Rename", { "src/a.ts": null, "src/b.ts": formatSource("2 + 1", 2) });
    const { commits } = await getContext("src/b.ts", { max_commits: 2 });
    assert.deepEqual(getSubjects(commits), ["Retry three times", "Use smaller pages"]);
  });
  for (const [title, cloneArgs, expectedSubjects, expectedReason] of [
    ["leave out the commit at which a shallow clone ends", ["--depth=1"], [], /shallow clone/],
    ["come from the nested repository that has the file", [], ["Retry three times"], /^$/],
  ]) {
    await test.step(title, async () => {
      const { repo } = project;
      const directory = `clone${cloneArgs.length}`;
      repo.git("clone", "-q", ...cloneArgs, `file://${repo.checkout.root}`, directory);
      const { commits, incompleteReason = "" } = await findExplainingCommits(
        new Checkout(repo.checkout.root),
        [{ path: `${directory}/src/b.ts` }],
        { limit: 1, signal: new AbortController().signal },
      );
      assert.deepEqual(getSubjects(commits), expectedSubjects);
      assert.match(incompleteReason, expectedReason);
    });
  }
  await test.step("are skipped with max_commits 0", async () => {
    assert.deepEqual(await getContext("src/b.ts", { max_commits: 0 }), { pages: [] });
  });
  await test.step("are reported as incomplete for an unknown symbol", async () => {
    assert.match((await getContext("src/b.ts#absent")).commits_incomplete, /no such symbol/);
  });
});

Deno.test("with a shared checkout, a token that is limited to sections", async (test) => {
  await using project = await openWikiWithCode(
    { "a.ts": formatFunction("retry", 1) + formatFunction("page", 1) },
    {
      access: { sharesCheckout: true },
      tokens: "reader-0123456789abcdef reader read\nscoped-0123456789abcdef scoped read sections=decisions\n",
    },
  );
  await project.wiki.put("decisions/retry", "# Retry\n", { code: ["a.ts#retry"] });
  project.commit("Confidential, because the bank asked", {
    "a.ts": formatFunction("retry", 3) + formatFunction("page", 3),
  });
  const hasCommitMessage = async (name, url) => {
    const headers = { authorization: `Bearer ${name}-0123456789abcdef` };
    return (await (await project.wiki.fetch(`/api/v1${url}`, { headers })).text()).includes("Confidential");
  };
  for (const url of ["/context?file=a.ts", "/pages/decisions/retry", "/lint", "/lint?kind=undocumented"]) {
    await test.step(`gets no commit message from ${url}`, async () => {
      assert.deepEqual([await hasCommitMessage("reader", url), await hasCommitMessage("scoped", url)], [true, false]);
    });
  }
});
