import assert from "node:assert/strict";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { verifyWiki } from "../../src/store/maintenance.ts";
import { writeTree } from "../sync/directory_fixtures.ts";
import { createGitRepository, execGit } from "../sync/git_fixtures.ts";
import { openMountedWiki } from "./checkout_fixtures.ts";

function createLargeRepository() {
  const repository = createGitRepository(
    Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`.wiki/p${index}.md`, `Page ${index}\n`])),
  );
  const templatesDirectory = join(repository.path, "templates");
  return {
    ...repository,
    templatesDirectory,
    openWiki: (root) => openMountedWiki(root, { templatesDirectory }),
    addWorktree(name, commit = "HEAD") {
      repository.git("worktree", "add", "--detach", `../${name}`, commit);
      return join(repository.path, name);
    },
  };
}

Deno.test("a store that starts from a template", async (test) => {
  using repository = createLargeRepository();
  repository.commit({ ".wiki/later.md": "Later\n" });
  await using firstWiki = await repository.openWiki(repository.clone);
  await firstWiki.put("draft", "Uncommitted\n");
  repository.git("rm", "-q", ".wiki/p2.md");
  writeTree(repository.clone, { ".wiki/p1.md": "A zebra\n" });
  repository.git("commit", "-qam", "Edit a page");
  const worktree = repository.addWorktree("second");
  await using wiki = await repository.openWiki(worktree);

  await test.step("has the pages of its own checkout", async () => {
    const paths = await wiki.listPaths();
    assert.deepEqual(["later", "draft", "p2"].filter((path) => paths.includes(path)), ["later"]);
  });
  await test.step("credits what differs to its commit", async () => {
    const { rev, comment } = await wiki.rest("GET /pages/p1");
    assert.deepEqual([rev, comment], [2, "Edit a page"]);
  });
  await test.step("has no trace of the other store's uncommitted page", async () => {
    await assert.rejects(wiki.rest("GET /pages/draft?rev=1"), { status: 404 });
  });
  await test.step("writes to its own checkout", async () => {
    await wiki.put("p3", "Edited\n");
    assert.equal(execGit(worktree, "status", "--porcelain"), "M .wiki/p3.md");
  });
  await test.step("passes verification", async () => {
    assert.deepEqual((await verifyWiki(wiki.wiki)).problems.listed, []);
  });
  await test.step("is not used where the template's commit is not an ancestor", async () => {
    await using olderWiki = await repository.openWiki(repository.addWorktree("older", "HEAD~2"));
    await assert.rejects(olderWiki.rest("GET /pages/later?rev=1"), { status: 404 });
  });
  await test.step("is built from the files if the templates are corrupt", async () => {
    const { templatesDirectory } = repository;
    for (const name of readdirSync(templatesDirectory)) writeFileSync(join(templatesDirectory, name), "corrupt");
    await using rebuiltWiki = await repository.openWiki(repository.addWorktree("rebuilt"));
    assert.equal((await rebuiltWiki.rest("GET /pages/p1")).rev, 1);
  });
});

Deno.test("a new store with an uncommitted page is not saved as a template", async () => {
  using repository = createLargeRepository();
  writeTree(repository.clone, { ".wiki/draft.md": "Uncommitted\n" });
  await using wiki = await repository.openWiki(repository.clone);
  await wiki.listPaths();
  assert.equal(existsSync(repository.templatesDirectory), false);
});
