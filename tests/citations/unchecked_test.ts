import assert from "node:assert/strict";
import { join } from "node:path";
import { Checkout } from "../../src/citations/checkout.ts";
import { createAgentProject } from "../agents/agent_project.ts";
import { openTestWiki } from "../support/wiki.ts";
import { POOL_SOURCE } from "./repository.ts";

const ANCHOR = "pool.ts#drain";

/** A wiki with one page, whose cited file was renamed in a repository with a corrupt index. */
async function openWikiWithFailingGit() {
  const repo = createAgentProject({ "pool.ts": POOL_SOURCE });
  const entry = await repo.pin(ANCHOR);
  repo.write({ "pool.ts": null, "renamed.ts": POOL_SOURCE, ".git/index": "corrupt" });
  const checkout = new Checkout(repo.root);
  const wiki = await openTestWiki({ policy: { openCheckout: () => Promise.resolve(checkout) } });
  await wiki.put("page", `---\ncode: [${entry}]\n---\nSockets.\n`);
  return {
    ...wiki,
    async [Symbol.asyncDispose]() {
      await wiki[Symbol.asyncDispose]();
      repo[Symbol.dispose]();
    },
  };
}

Deno.test("a git failure is reported by every operation that checks citations", async (test) => {
  await using wiki = await openWikiWithFailingGit();
  await using agent = await wiki.mcp();
  const GIT_MESSAGE = /git ls-files failed: .*index/;
  for (const query of ["", "stale=true", "kind=code_missing"]) {
    await test.step(`GET /lint?${query}`, async () => {
      const { clean, unchecked: [{ reason, ...group }] } = await wiki.rest(`GET /lint?${query}`);
      assert.deepEqual([clean, group], [false, { count: 1, examples: [{ path: "page", anchor: ANCHOR }] }]);
      assert.match(reason, GIT_MESSAGE);
    });
  }
  await test.step("wiki_lint", async () => {
    assert.equal((await agent.call("wiki_lint", { stale: true })).clean, false);
  });
  await test.step("the Health page", async () => {
    const html = await (await wiki.fetch("/health")).text();
    assert.match(html, GIT_MESSAGE);
    assert.doesNotMatch(html, /All is well/);
  });
  await test.step("the briefing", async () => {
    const { stale_incomplete, stale_reason } = await wiki.rest("GET /context");
    assert.equal(stale_incomplete, true);
    assert.match(stale_reason, GIT_MESSAGE);
  });
  await test.step("context for the renamed file", async () => {
    assert.match((await wiki.rest("GET /context?file=renamed.ts")).pages_incomplete, GIT_MESSAGE);
  });
  await test.step("a page read", async () => {
    assert.match((await wiki.rest("GET /pages/page")).code[0].reason, GIT_MESSAGE);
  });
  await test.step("a search hit", async () => {
    assert.equal((await wiki.rest("GET /search?q=sockets")).hits[0].code[0].state, "unchecked");
  });
});

Deno.test("a missing checkout is reported by lint, the briefing and context", async () => {
  await using wiki = await openTestWiki();
  await wiki.put("page", "Why.", { code: [ANCHOR] });
  const { clean, unchecked } = await wiki.rest("GET /lint?stale=true");
  assert.deepEqual([clean, /no checkout/.test(unchecked[0].reason)], [false, true]);
  assert.match((await wiki.rest("GET /context")).stale_reason, /no checkout/);
  assert.match((await wiki.rest("GET /context?file=/src/pool.ts")).pages_incomplete, /no checkout/);
});

for (
  const [cause, yaml] of Object.entries({
    "invalid YAML": "title: a\ncode: [gone.py",
    "a malformed entry": "code:\n  - ../outside.py",
  })
) {
  Deno.test(`citations hidden by ${cause} are reported by lint, the briefing and context`, async () => {
    using repo = createAgentProject({ "pool.ts": POOL_SOURCE });
    await using wiki = await openTestWiki({ policy: { openCheckout: () => Promise.resolve(repo.checkout) } });
    await wiki.put("page", `---\n${yaml}\n---\nWhy.\n`);
    const { clean, unchecked } = await wiki.rest("GET /lint?stale=true");
    assert.deepEqual([clean, unchecked[0].examples], [false, [{ path: "page", anchor: "code:" }]]);
    const { stale_incomplete, stale_reason } = await wiki.rest("GET /context");
    assert.equal(stale_incomplete, true);
    assert.match(stale_reason, /"page" cannot be read/);
    assert.match((await wiki.rest("GET /context?file=pool.ts")).pages_incomplete, /"page" cannot be read/);
  });
}

Deno.test("invalid front matter without a code key does not fail the stale check", async () => {
  await using wiki = await openTestWiki();
  await wiki.put("page", "---\ntitle: a: b\n---\ncode: in the body\n");
  assert.equal((await wiki.rest("GET /lint?stale=true")).clean, true);
});

Deno.test("the stale check fails only for a prefix that matches no page", async () => {
  using repo = createAgentProject({ "pool.ts": POOL_SOURCE });
  await repo.wiki(["put", "docs/page"], { stdin: "Why." });
  assert.equal((await repo.wiki(["lint", "-stale", "-prefix", "docs"])).code, 0);
  const { code, stderr } = await repo.wiki(["lint", "-stale", "-prefix", "typo"]);
  assert.deepEqual([code, /"typo" matches no page/.test(stderr)], [1, true]);
});

Deno.test("lint is not clean if a cited file is over the size limit", async () => {
  using repo = createAgentProject({ "pool.ts": POOL_SOURCE });
  await using wiki = await openTestWiki({ policy: { openCheckout: () => Promise.resolve(repo.checkout) } });
  await wiki.put("page", "Why.", { code: [ANCHOR] });
  Deno.truncateSync(join(repo.root, "pool.ts"), 9 * 2 ** 20);
  const { clean, unchecked } = await wiki.rest("GET /lint?stale=true");
  assert.deepEqual([clean, /at most \d+ bytes/.test(unchecked[0].reason)], [false, true]);
});

Deno.test("a briefing that drops stale pages to fit max_chars is marked incomplete", async () => {
  using repo = createAgentProject();
  await using wiki = await openTestWiki({ policy: { openCheckout: () => Promise.resolve(repo.checkout) } });
  await wiki.put("page", "---\ncode: [gone/]\n---\n");
  assert.equal((await wiki.rest("GET /context")).stale_incomplete, undefined);
  const { stale, stale_incomplete } = await wiki.rest("GET /context?max_chars=100");
  assert.deepEqual([stale, stale_incomplete], [[], true]);
});

Deno.test("the lint command under the user's git environment", async (test) => {
  using repo = createAgentProject({ "pool.ts": POOL_SOURCE });
  using otherRepo = createAgentProject();
  await repo.wiki(["put", "page", "-code", ANCHOR], { stdin: "Why." });
  const runLint = (env) => repo.wiki(["lint", "-stale", "-data", "data"], { env });
  await test.step("ignores the variables that a git hook sets", async () => {
    repo.write({ ".gitignore": "pool.ts\n" });
    const gitDir = join(otherRepo.root, ".git");
    const env = { GIT_DIR: gitDir, GIT_WORK_TREE: otherRepo.root, GIT_INDEX_FILE: join(gitDir, "index") };
    assert.partialDeepStrictEqual(await runLint(env), { code: 0, stdout: "No findings.\n" });
  });
  repo.write({ "pool.ts": null });
  for (
    const [cause, env] of Object.entries({
      "dubious ownership": { GIT_TEST_ASSUME_DIFFERENT_OWNER: "1" },
      "cannot run git": { PATH: repo.home },
    })
  ) {
    await test.step(`exits 1 with "${cause}"`, async () => {
      const { code, stdout } = await runLint(env);
      assert.equal(code, 1);
      assert.match(stdout, new RegExp(`^1 citation could not be checked: .*${cause}.*\n {2}page: ${ANCHOR}\n$`));
    });
  }
});
