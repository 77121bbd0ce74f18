import assert from "node:assert/strict";
import { join } from "node:path";
import { createAgentProject } from "../agents/agent_project.ts";

Deno.test("cite resolves an anchor from the working directory, or else from the checkout root", async () => {
  const source = "export function run() {}\n";
  using project = createAgentProject({
    ".wiki/a.md": "# A\n",
    "src/a.ts": source,
    "src/net/b.ts": source,
    "c.ts": source,
  });
  const result = await project.wiki(["cite", "a", "a.ts#run", "net/", "c.ts#run", "-json"], {
    cwd: join(project.root, "src"),
  });
  assert.deepEqual(result.json().code.map(({ anchor }) => anchor).sort(), ["c.ts#run", "src/a.ts#run", "src/net/"]);
});

Deno.test("lint prints a file name that has a line break on one line", async () => {
  using project = createAgentProject({ ".wiki/a\n::error::b.md": "# A\n" });
  const { stdout } = await project.wiki(["lint"]);
  assert.match(stdout, /^"a\\n::error::b\.md": sync_conflict: /);
});

Deno.test("setup changes no file if the wiki to migrate has a page that cannot be a file", async () => {
  using project = createAgentProject();
  await project.wiki(["put", ".notes/a", "-data", ".git/whywiki"], { stdin: "# A\n" });
  const { code, stderr } = await project.wiki(["setup", "claude"]);
  assert.deepEqual([code, project.git("status", "--porcelain")], [1, ""]);
  assert.match(stderr, /wiki setup -private`:\n {2}"\.notes\/a": hidden/);
});
