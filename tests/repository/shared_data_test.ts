import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { savePageOrigin } from "../../src/citations/mod.ts";
import { createAgentProject } from "../agents/agent_project.ts";
import { openCheckout } from "./checkout_fixtures.ts";

Deno.test("a purge in repository mode", async (test) => {
  using fixture = createAgentProject({ "main.ts": "" });
  await fixture.wiki(["put", "leak", "-data", ".git/whywiki"], { stdin: "The password is swordfish.\n" });
  await fixture.wiki(["setup", "claude"]);
  fixture.git("worktree", "add", "-q", "../feature");
  const worktree = realpathSync(join(fixture.outside, "feature"));
  // Without this directory the worktree would share the uncommitted pages and the store of the main one.
  Deno.mkdirSync(join(worktree, ".wiki"));
  await fixture.wiki(["put", "copy", "-repo", worktree], { stdin: "Try swordfish.\n" });
  const report = (await fixture.wiki(["purge", "-containing", "swordfish", "-json"])).json();

  await test.step("reaches the other checkouts' stores and the migration's backup", () => {
    const files = readdirSync(fixture.env.XDG_DATA_HOME, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
    assert.deepEqual(files.filter((file) => readFileSync(file).includes("swordfish")), []);
    assert.equal(report.other_stores.length, 2);
  });
  await test.step("lists another checkout's file that has the text", () => {
    assert.deepEqual(report.remaining, [join(worktree, ".wiki/copy.md")]);
  });
  await test.step("stops that file from being served", async () => {
    assert.equal((await fixture.wiki(["get", "copy", "-repo", worktree])).code, 1);
  });
});

Deno.test("a committed ./data store is opened only with -data", async () => {
  using fixture = createAgentProject({ "main.ts": "" });
  await fixture.wiki(["put", "a", "-data", "data"], { stdin: "Text\n" });
  fixture.git("add", "--force", "data/wiki.db");
  assert.match((await fixture.wiki(["get", "a"])).stderr, /git tracks it; pass -data data/);
  assert.equal((await fixture.wiki(["get", "a", "-data", "data"])).stdout, "Text\n");
});

Deno.test("-data .git/whywiki creates that store in a repository that has no other wiki", async () => {
  using fixture = createAgentProject();
  await fixture.wiki(["put", "a", "-data", ".git/whywiki"], { stdin: "Text\n" });
  assert.deepEqual([".git/whywiki/wiki.db", "data"].filter((path) => existsSync(join(fixture.root, path))), [
    ".git/whywiki/wiki.db",
  ]);
});

Deno.test("a page in .wiki/", async (test) => {
  await using checkout = await openCheckout({ "a.md": "---\nrepo: github.com/upstream/shop\ncode: [main.ts]\n---\n" });
  const { wiki } = checkout;

  await test.step("applies although its repo key names the upstream of a fork", async () => {
    assert.deepEqual((await wiki.rest("GET /context?file=main.ts")).pages.map(({ path }) => path), ["a"]);
  });
  await test.step("is not labeled with the branch that a migrated store recorded", async () => {
    const origin = { repo: realpathSync(checkout.bare), branch: "gone", commit: "1".repeat(40) };
    savePageOrigin(wiki.wiki.db, 1, origin, new Date().toISOString());
    assert.equal((await wiki.rest("GET /pages/a")).from_branch, undefined);
  });
});
