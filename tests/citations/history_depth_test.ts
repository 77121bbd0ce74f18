import assert from "node:assert/strict";
import { join } from "node:path";
import { formatFunction, getSubjects, openWikiWithCode } from "./wiki_with_code.ts";

// Git fails on a deleted object, which shows whether a request reads that part of the history without measuring time.

Deno.test("with an unreadable root commit", async (test) => {
  await using project = await openWikiWithCode({ "README.md": "Version 0\n" });
  const { repo, wiki, commit, getContext } = project;
  const deleteObject = (id) => Deno.removeSync(join(repo.checkout.root, ".git/objects", id.slice(0, 2), id.slice(2)));
  const rootSha = repo.git("rev-parse", "HEAD");
  for (const version of [1, 2, 3]) commit("Update the README", { "README.md": `Version ${version}\n` });
  const creationSha = commit("Add retries", { "a.ts": formatFunction("retry", 1) });
  commit("Rename the module", { "a.ts": null, "b.ts": formatFunction("retry", 1) });
  commit("Retry twice", { "b.ts": formatFunction("retry", 2) });
  await wiki.put("retries", "The bank allows two attempts.", { code: ["b.ts#retry"] });
  deleteObject(rootSha);
  const expectedSubjects = ["Add retries", "Rename the module", "Retry twice"];

  await test.step("context reads a file's history only back to its creation", async () => {
    const { commits, commits_incomplete } = await getContext("b.ts");
    assert.deepEqual([getSubjects(commits).sort(), commits_incomplete], [expectedSubjects, undefined]);
  });

  await test.step("lint reads the history only back to the pinned version", async () => {
    repo.write({ "b.ts": formatFunction("retry", 3) });
    const { issues: [{ diff, uncommitted }] } = await wiki.rest("GET /lint?stale=true&diff=true");
    assert.match(diff, /^- +const limit = 2;$/m);
    assert.equal(uncommitted, true);
    repo.git("checkout", "b.ts");
  });

  await test.step("context reuses a file's history after a commit to another file", async () => {
    commit("Update the README", { "README.md": "Version 4\n" });
    deleteObject(repo.git("rev-parse", `${creationSha}^`));
    assert.deepEqual(getSubjects((await getContext("b.ts")).commits).sort(), expectedSubjects);
  });

  await test.step("context lists a new commit to the file", async () => {
    commit("Create the cache", { "c.ts": formatFunction("get", 1) });
    await getContext("c.ts");
    commit("Resize the cache", { "c.ts": formatFunction("get", 2) });
    assert.deepEqual(getSubjects((await getContext("c.ts")).commits).sort(), ["Create the cache", "Resize the cache"]);
  });
});
