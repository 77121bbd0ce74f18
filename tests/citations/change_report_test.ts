import assert from "node:assert/strict";
import { join } from "node:path";
import { runCli } from "../support/cli.ts";
import { createCodeRepository } from "./repository.ts";

const SOURCE = "export function first() {\n  return 1;\n}\n\nexport function second() {\n  return 2;\n}\n";

Deno.test("CI reports on a depth-1 clone of a pull request's merge commit", async (test) => {
  using repo = createCodeRepository({ "src/a,b.ts": SOURCE }, { initArgs: ["-b", "main"] });
  const formatPage = async (title, anchor) =>
    `---\ntitle: "${title}"\ncode:\n  - ${await repo.pin(anchor)}\n---\n100% sure.\n::error::text\n`;
  repo.commit({
    ".wiki/first.md": await formatPage("First", "src/a,b.ts#first"),
    ".wiki/second.md": await formatPage("Two: <b>a|b</b>", "src/a,b.ts#second"),
    ".wiki/style.md": await formatPage("Style", "src/**"),
  });
  repo.git("checkout", "-qb", "feature");
  repo.commit({ "src/a,b.ts": SOURCE.replace("2", "3") });
  repo.git("checkout", "-qb", "merge", "main");
  repo.git("merge", "-q", "--no-ff", "--no-edit", "feature");
  repo.git("clone", "-q", "--depth=1", `file://${repo.root}`, "../ci");
  const [cwd, summaryFile] = ["ci", "summary.md"].map((name) => join(repo.outside, name));
  const runInClone = (...args) => runCli(args, { cwd, env: { GITHUB_STEP_SUMMARY: summaryFile } });

  await test.step("a base that was not fetched is an error with the remedy", async () => {
    const { code, stderr } = await runInClone("context", "-diff", "origin/main");
    assert.notEqual(code, 0);
    assert.match(stderr, /the clone has no such commit\. It is shallow: fetch that branch/);
  });
  repo.git("-C", cwd, "fetch", "-q", "--depth=1", "origin", "main:refs/remotes/origin/main");
  await test.step("annotations mark the changed lines of cited code", async () => {
    const { stdout } = await runInClone("context", "-diff", "origin/main", "-format", "github");
    const commands = stdout.trimEnd().split("\n").map((line) => /^::(.*?)::(.*)$/.exec(line).slice(1));
    assert.deepEqual(commands.map(([command]) => command), [
      "warning file=src/a%2Cb.ts,line=6,endLine=6,title=Two%3A <b>a|b</b> (second)",
      "notice file=src/a%2Cb.ts,line=6,endLine=6,title=Style (style)",
    ]);
    assert.equal(commands[1][1], "Cites src/**: applies%0A%0A100%25 sure.%0A::error::text");
  });
  await test.step("the job summary escapes page text", () => {
    assert.match(Deno.readTextFileSync(summaryFile), /^\| Two: \\<b\\>a\\\|b\\<\/b\\> \| second \| .*changed/m);
  });
  await test.step("lint fails on the stale page", async () => {
    const { code, stdout } = await runInClone("lint", "-stale");
    assert.deepEqual([code, stdout.split(":")[0]], [1, "second"]);
  });
});
