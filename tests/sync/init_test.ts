import assert from "node:assert/strict";
import { runCli } from "../support/cli.ts";
import { createTempDirectory } from "../support/processes.ts";
import { readTree, writeTree } from "./directory_fixtures.ts";
import { createGitRepository } from "./git_fixtures.ts";

const LAYOUT = {
  "raw/.gitkeep": "",
  "wiki/index.md": "# Index\n",
  "log.md": "# Log\n",
  ".gitattributes": "log.md merge=llm-wiki-log\nindex.md merge=llm-wiki-index\n",
};

Deno.test("the init command", async ({ step }) => {
  using tempDirectory = createTempDirectory();
  const existingFiles = { "README.md": "r", "wiki/a.md": "a", "log.md": "# Log\n## [x] y\n" };
  const attributes = { ".gitattributes": `*.png binary\n${LAYOUT[".gitattributes"]}` };
  writeTree(tempDirectory.path, { ...existingFiles, ".gitattributes": "*.png binary" });
  await step("adds only what is missing", async () => {
    await runCli(["init", tempDirectory.path]);
    assert.deepEqual(readTree(tempDirectory.path), { ...LAYOUT, ...existingFiles, ...attributes });
  });
  await step("only lists the files for an unconfirmed -reset", async () => {
    const unconfirmed = await runCli(["init", tempDirectory.path, "-reset"]);
    assert.equal(unconfirmed.code, 1);
    assert.match(unconfirmed.stderr, /^A reset clears:\n {2}wiki\/a.md\n {2}log.md\n/);
    assert.deepEqual(readTree(tempDirectory.path), { ...LAYOUT, ...existingFiles, ...attributes });
  });
  await step("restores the initial layout for -reset -yes", async () => {
    await runCli(["init", "-reset", "-yes"], { cwd: tempDirectory.path });
    assert.deepEqual(readTree(tempDirectory.path), { ...LAYOUT, "README.md": "r", ...attributes });
  });
});

Deno.test("git merges the log and the index with the drivers that init installs", async () => {
  using repo = createGitRepository();
  await runCli(["init", repo.clone]);
  assert.deepEqual(readTree(repo.clone), LAYOUT);
  const [first, second] = ["## [2027-01-01T00:00:01Z aaaaaa] first\n", "## [2027-01-01T00:00:02Z bbbbbb] second\n"];
  repo.commit({ "wiki/index.md": "# Index\n- [[old]]\n" });
  repo.git("branch", "other");
  repo.commit({ "log.md": `# Log\n${second}`, "wiki/index.md": "# Index\n- [[old]]\n- [[a]]\n" });
  repo.git("switch", "other");
  repo.commit({ "log.md": `# Log\n${first}`, "wiki/index.md": "# Index\n- [[b]]\n" });
  repo.git("merge", "--no-edit", "-");
  assert.deepEqual(readTree(repo.clone), {
    ...LAYOUT,
    "log.md": `# Log\n${first}${second}`,
    "wiki/index.md": "# Index\n- [[b]]\n- [[a]]\n",
  });
});
