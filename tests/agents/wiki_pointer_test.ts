import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { ProjectSetup } from "../../src/agents/setup.ts";
import { createAgentProject } from "./agent_project.ts";

function editWikiFiles(root, method) {
  const project = new ProjectSetup(root);
  project[method]();
  project.apply();
  return project.listChanges({}).map(({ file }) => file).filter((file) => !file.startsWith(".wiki/")).sort();
}

const addPointer = (root) => editWikiFiles(root, "addWikiFiles");
const removePointer = (root) => editWikiFiles(root, "removeWikiFiles");

Deno.test("the pointer goes to each instruction file that would otherwise lack it", () => {
  for (
    const [files, expected] of [
      [{}, ["AGENTS.md"]],
      [{ "CLAUDE.md": "Rules\n" }, ["CLAUDE.md"]],
      [{ "AGENTS.md": "A\n", "CLAUDE.md": "B\n" }, ["AGENTS.md", "CLAUDE.md"]],
      [{ "AGENTS.md": "A\n", "CLAUDE.md": "See @AGENTS.md.\n" }, ["AGENTS.md"]],
      [{ "CLAUDE.md": "@./AGENTS.md" }, ["AGENTS.md"]],
      [{ "AGENTS.md": "A\n", "CLAUDE.md": "```\n@AGENTS.md\n```\n" }, ["AGENTS.md", "CLAUDE.md"]],
    ]
  ) {
    using fixture = createAgentProject(files, { git: false });
    assert.deepEqual(addPointer(fixture.root), expected);
  }
});

Deno.test("removal after repeated additions restores the bytes", () => {
  for (const text of [undefined, "", "\n", "a", "a\n", "a\n\n", "\uFEFFa\r\nb", "a\r\n", "<!-- whywiki -->\nmine\n"]) {
    using fixture = createAgentProject(text === undefined ? {} : { "AGENTS.md": text }, { git: false });
    const before = fixture.takeSnapshot();
    addPointer(fixture.root);
    assert.deepEqual(addPointer(fixture.root), []);
    removePointer(fixture.root);
    assert.deepEqual(fixture.takeSnapshot(), before);
  }
});

Deno.test("removal preserves the text that was added after the pointer", () => {
  using fixture = createAgentProject({ "AGENTS.md": "Before\n" }, { git: false });
  addPointer(fixture.root);
  fixture.write({ "AGENTS.md": `${fixture.readFile("AGENTS.md")}\nAfter\n` });
  removePointer(fixture.root);
  assert.equal(fixture.readFile("AGENTS.md"), "Before\n\nAfter\n");
});

Deno.test("two names of one file get one pointer", () => {
  using fixture = createAgentProject({ "CLAUDE.md": "Rules\n" }, { git: false });
  symlinkSync("CLAUDE.md", join(fixture.root, "AGENTS.md"));
  addPointer(fixture.root);
  assert.equal(fixture.readFile("CLAUDE.md").split("<!-- whywiki -->").length, 2);
  assert.ok(Deno.lstatSync(join(fixture.root, "AGENTS.md")).isSymlink);
});

Deno.test("an instruction file that links out of the working tree is not written", () => {
  using fixture = createAgentProject({ "../home/.profile": "mine\n" }, { git: false });
  symlinkSync("../home/.profile", join(fixture.root, "AGENTS.md"));
  assert.deepEqual([addPointer(fixture.root), fixture.readFile("../home/.profile")], [["CLAUDE.md"], "mine\n"]);
});

Deno.test("a rule that ignores code does not keep a page out of commits", () => {
  using fixture = createAgentProject({ ".gitignore": "build/\n" });
  addPointer(fixture.root);
  fixture.commit({ ".wiki/build/notes.md": "Notes\n" });
  assert.match(fixture.git("ls-files"), /\.wiki\/build\/notes\.md/);
});
