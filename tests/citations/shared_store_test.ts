import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { join } from "node:path";
import { Checkout } from "../../src/citations/checkout.ts";
import * as ops from "../../src/operations/mod.ts";
import { AccessScope } from "../../src/store/mod.ts";
import { runCli } from "../support/cli.ts";
import { connectStdio, createTempDirectory, startServer } from "../support/processes.ts";
import { getPaths, openTestWiki } from "../support/wiki.ts";
import { createCodeRepository } from "./repository.ts";

const ANCHOR = "src/retry.ts#retry";
const formatFunction = (name, value) => `export function ${name}() {\n  return ${value};\n}\n`;

function createProject(name, url = `git@example.com:acme/${name}.git`) {
  const repo = createCodeRepository(
    { "src/retry.ts": formatFunction("retry", `"${name}"`) },
    { initArgs: ["-b", "main"] },
  );
  if (url) repo.git("remote", "add", "origin", url);
  return repo;
}

/** Returns the operations of a caller that works in the checkout at `root`. */
function connectCheckout({ wiki }, root) {
  const caller = { role: "write", scope: AccessScope.ALL, via: "cli", run: "run" };
  const context = ops.createStoreContext(wiki, { openCheckout: () => Promise.resolve(new Checkout(root)) }, caller);
  const perform = (operation, input) => ops.performOperation(operation, context, input);
  return {
    perform,
    write: (path, code, content = "Three attempts.\n") => perform(ops.updatePage, { path, content, code }),
    read: (path) => perform(ops.getPage, { path }),
    lint: () => perform(ops.lintWiki, { stale: true }),
    listApplicable: async (fields) =>
      getPaths((await perform(ops.getCodeContext, { file: ["src/retry.ts"], ...fields })).pages),
  };
}

function commitOnBranch(repo, branch, files) {
  repo.git("checkout", "-qb", branch);
  repo.commit(files);
}

Deno.test("a write records its repository, branch and commit", async () => {
  await using wiki = await openTestWiki();
  using shop = createProject("shop", "https://user:password@example.com/acme/shop.git");
  const { content } = await connectCheckout(wiki, shop.root).write("retry", [ANCHOR]);
  assert.match(content, /^repo: example\.com\/acme\/shop$/m);
  const [{ repo, branch, commit }] = (await wiki.rest("GET /changes")).changes;
  assert.deepEqual([repo, branch, commit], ["example.com/acme/shop", "main", shop.git("rev-parse", "HEAD")]);
});

Deno.test("citations and scopes apply only in their own repository", async (test) => {
  await using wiki = await openTestWiki();
  using shop = createProject("shop");
  using blog = createProject("blog");
  const [inShop, inBlog] = [shop, blog].map(({ root }) => connectCheckout(wiki, root));
  await inBlog.write("blog/style", ["src/**"]);
  await inShop.write("shop/retry", [ANCHOR]);
  await inShop.write("shop/style", undefined, "---\ncode:\n  - src/**\n---\nNo classes.\n");

  await test.step("context omits the other repository's pages before it applies the limit", async () => {
    assert.deepEqual(await inShop.listApplicable(), ["shop/retry", "shop/style"]);
    assert.deepEqual(await inBlog.listApplicable({ limit: 1 }), ["blog/style"]);
  });
  await test.step("the briefing omits the other repository's recent changes and decisions", async () => {
    const { recent, decisions } = await inBlog.perform(ops.getCodeContext, {});
    assert.deepEqual(getPaths(recent), ["blog/style"]);
    assert.deepEqual(getPaths(decisions).filter((path) => path.startsWith("shop/")), []);
  });
  await test.step("a read names the other repository", async () => {
    const [{ state, repo }] = (await inBlog.read("shop/retry")).code;
    assert.deepEqual([state, repo], ["unchecked", "example.com/acme/shop"]);
  });
  await test.step("lint passes and counts the skipped citations", async () => {
    const { clean, skipped } = await inBlog.lint();
    assert.deepEqual([clean, skipped.map(({ count }) => count)], [true, [2]]);
  });
  await test.step("an edit from another repository does not reassign the page", async () => {
    await inBlog.perform(ops.editPage, { path: "shop/style", op: "append", content: "A typo fix.\n" });
    assert.deepEqual(await inBlog.listApplicable(), ["blog/style"]);
  });
  await test.step("citing another repository's page is refused", async () => {
    const edit = inBlog.perform(ops.editPage, { path: "shop/retry", code: [ANCHOR] });
    await assert.rejects(edit, /its citations refer to "example.com\/acme\/shop"/);
  });
  await test.step("a clone with another URL form and no shared commit is the same repository", async () => {
    blog.git("remote", "set-url", "origin", "https://example.com/Acme/shop");
    assert.deepEqual(await inBlog.listApplicable({ limit: 1 }), ["shop/retry"]);
  });
});

Deno.test("a repository without a remote keeps its pages after its directory moves", async () => {
  await using wiki = await openTestWiki();
  using shop = createProject("shop", "");
  const { content } = await connectCheckout(wiki, shop.root).write("retry", [ANCHOR]);
  assert.doesNotMatch(content, /repo:/);
  renameSync(shop.root, join(shop.outside, "moved"));
  assert.deepEqual(await connectCheckout(wiki, join(shop.outside, "moved")).listApplicable(), ["retry"]);
});

Deno.test("a page from an unmerged branch is labelled and ranked last until the branch is merged", async () => {
  await using wiki = await openTestWiki();
  using shop = createProject("shop");
  const agent = connectCheckout(wiki, shop.root);
  await agent.write("kept", [ANCHOR]);
  commitOnBranch(shop, "experiment", { "notes.txt": "x" });
  await agent.write("proposed", [ANCHOR], "Unlimited attempts.\n");
  shop.git("checkout", "-q", "main");
  assert.deepEqual(await agent.listApplicable(), ["kept", "proposed"]);
  assert.equal((await agent.read("proposed")).from_branch, "experiment");
  assert.equal((await agent.perform(ops.searchWiki, { query: "unlimited" })).hits[0].from_branch, "experiment");
  shop.git("merge", "-q", "experiment");
  assert.equal((await agent.read("proposed")).from_branch, undefined);
});

Deno.test("a page is not labelled after its own branch amends the commit", async () => {
  await using wiki = await openTestWiki();
  using shop = createProject("shop");
  const agent = connectCheckout(wiki, shop.root);
  await agent.write("retry", [ANCHOR]);
  shop.git("commit", "-q", "--amend", "-m", "reworded");
  assert.equal((await agent.read("retry")).from_branch, undefined);
});

Deno.test("code that only another branch has is neither missing nor changed", async () => {
  await using wiki = await openTestWiki();
  using shop = createProject("shop");
  const agent = connectCheckout(wiki, shop.root);
  // The write must be later than the last commit of `main`, whose time has a resolution of one second.
  wiki.wiki.now = () => new Date(Date.now() + 5000);
  shop.git("checkout", "-qb", "feature");
  shop.write({ "src/retry.ts": formatFunction("retry", 5), "src/jitter.ts": formatFunction("jitter", 1) });
  await agent.write("jitter", [ANCHOR, "src/jitter.ts#jitter"]);
  shop.commit();
  shop.git("checkout", "-q", "main");
  const states = (await agent.read("jitter")).code.map(({ state, from_branch }) => [state, from_branch]);
  assert.deepEqual(states, [["unchecked", "feature"], ["unchecked", "feature"]]);
  assert.equal((await agent.lint()).clean, true);
});

Deno.test("a squashed branch's code is reported once it is deleted", async () => {
  await using wiki = await openTestWiki();
  using shop = createProject("shop");
  const agent = connectCheckout(wiki, shop.root);
  commitOnBranch(shop, "feature", { "src/jitter.ts": formatFunction("jitter", 1) });
  await agent.write("jitter", ["src/jitter.ts#jitter"]);
  shop.git("checkout", "-q", "main");
  shop.git("merge", "--squash", "feature");
  shop.git("commit", "-qm", "squashed");
  shop.commit({ "src/jitter.ts": null });
  assert.deepEqual((await agent.lint()).counts, { code_missing: 1 });
});

Deno.test("confirming a page removes the label of its squashed branch", async () => {
  await using wiki = await openTestWiki();
  using shop = createProject("shop");
  const agent = connectCheckout(wiki, shop.root);
  commitOnBranch(shop, "feature", { "notes.txt": "x" });
  await agent.write("retry", [ANCHOR]);
  shop.git("checkout", "-q", "main");
  await agent.perform(ops.editPage, { path: "retry", code: [ANCHOR] });
  assert.equal((await agent.read("retry")).from_branch, undefined);
});

Deno.test("a shallow clone reports deleted code, although it lacks the write's commit", async () => {
  await using wiki = await openTestWiki();
  using shop = createProject("shop");
  await connectCheckout(wiki, shop.root).write("retry", [ANCHOR]);
  shop.commit({ "src/retry.ts": null });
  shop.git("clone", "-q", "--depth=1", `file://${shop.root}`, "../ci");
  shop.git("-C", "../ci", "checkout", "-q", "--detach");
  assert.deepEqual((await connectCheckout(wiki, join(shop.outside, "ci")).lint()).counts, { code_missing: 1 });
});

Deno.test("a -remote client sends its origin and is given only its repository's pages", async () => {
  using data = createTempDirectory();
  using shop = createProject("shop");
  using blog = createProject("blog");
  await using server = await startServer(["-data", data.path], { cwd: data.path });
  await using agent = await connectStdio(["-remote", server.url, "-repo", shop.root]);
  await agent.call("wiki_create_page", { path: "style", content: "No classes.\n", code: ["src/**"] });
  assert.deepEqual(getPaths((await agent.call("wiki_context", { file: "src/retry.ts" })).pages), ["style"]);
  const result = await runCli(["context", "src/retry.ts", "-remote", server.url, "-json"], { cwd: blog.root });
  assert.deepEqual(result.json().pages, []);
});
