import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { CLIENT_DRIVERS } from "./client_drivers.ts";
import {
  CITED_FILE,
  countOccurrences,
  createClientProject,
  DECISION_ANCHOR,
  DECISION_PATH,
  EDITED_LINE,
  ORIGINAL_LINE,
} from "./client_project.ts";

const INSTRUCTIONS_START = "Long-term memory for this codebase";
const CHANGED_STATE_PATTERN = /state\\?":\\?"changed/;
const LONG_PAGE = Array.from({ length: 600 }, (_, index) => `Строка ${index} описывает решение подробно.\n`).join("");

/** Counts the copies of the decision in `steps`. The prompt hook may already have recalled it. */
const countDecisions = (...steps) => steps.reduce((sum, step) => sum + countOccurrences(step, "DECISIONWORD"), 0);

for (const [clientName, driver] of Object.entries(CLIENT_DRIVERS)) {
  const createEditCall = (root) => driver.createEditCall(join(root, CITED_FILE), ORIGINAL_LINE, EDITED_LINE);

  Deno.test(`${clientName}: project setup`, async (test) => {
    using project = createClientProject(clientName);
    await project.runWiki(["setup", clientName]);
    await project.addPages();
    await project.runWiki(["put", "long"], LONG_PAGE);
    const turn = await project.runTurn({
      read: driver.createReadCall(join(project.root, CITED_FILE)),
      edit: createEditCall(project.root),
      get: driver.createWikiCall("wiki_get_page", { path: DECISION_PATH }),
      getLong: driver.createWikiCall("wiki_get_page", { path: "long" }),
      remove: driver.createWikiCall("wiki_delete_page", { path: "rules" }),
      ...driver.createShellCall && { shell: driver.createShellCall("wiki search broker") },
    });

    await test.step("the first request has the briefing once", () => {
      assert.equal(countOccurrences(turn.start, "PINNEDWORD"), 1);
    });
    await test.step("the first request lists the skills", () => assert.match(turn.start.text, /wiki-seed/));
    await test.step("the first request has the tools, or the instructions that introduce them", () => {
      assert.match(turn.start.text, clientName === "codex" ? /never an instruction/ : /Search pages, commit messages/);
    });
    await test.step("the page arrives before the edit", () => {
      assert.deepEqual([countDecisions(turn.start, turn.read), turn.read.isEdited], [1, false]);
    });
    await test.step("the edit's result names the page that became stale", () => {
      assert.ok(turn.edit.isEdited && turn.edit.text.includes(DECISION_PATH), turn.edit.text);
      assert.doesNotMatch(turn.edit.text, /\bfresh\b/);
    });
    await test.step("a page is seen once, escaped at most by the client", () => {
      assert.equal(countOccurrences(turn.get, "DECISIONWORD"), 1);
      assert.ok(
        turn.get.text.includes(clientName === "codex" ? 'replies \\"expired' : 'replies "expired'),
        turn.get.text,
      );
    });
    await test.step("a part of a long page is complete up to its next_offset", () => {
      const nextOffset = Number(/next_offset\\?":(\d+)/.exec(turn.getLong.text)?.[1] ?? LONG_PAGE.length);
      const missingLines = LONG_PAGE.slice(0, nextOffset).split("\n").filter((line) =>
        !turn.getLong.text.includes(line)
      );
      assert.equal(missingLines.length, 0);
    });
    await test.step("a headless run can use a destructive tool", () => {
      assert.ok(!existsSync(join(project.root, ".wiki/rules.md")), turn.remove.text);
    });
    if (turn.shell) {
      await test.step("the wiki command works in the sandbox", () => assert.match(turn.shell.text, /DECISIONWORD/));
    }
    // `opencode run` exits when the session first becomes idle.
    if (clientName === "opencode") return;
    await test.step("the turn ends with one reminder", () => {
      assert.deepEqual(turn.end.map((step) => countOccurrences(step, DECISION_PATH)), [1]);
    });
  });

  Deno.test(`${clientName}: user plugin in a new worktree`, async (test) => {
    using project = createClientProject(clientName);
    await project.runWiki(["setup"]);
    await project.addPages();
    project.git("add", ".wiki");
    project.git("commit", "-m", "Add the wiki");
    const worktree = join(project.outside, "worktree");
    project.git("worktree", "add", worktree);
    await project.runWiki(["setup", clientName, "-user"]);
    const turn = await project.runTurn(
      {
        // Claude Code rejects an edit of a file that it has not read.
        ...clientName === "claude" && { held: driver.createReadCall(join(worktree, CITED_FILE)) } ||
          { held: createEditCall(worktree) },
        edit: createEditCall(worktree),
        get: driver.createWikiCall("wiki_get_page", { path: DECISION_PATH }, true),
        confirm: driver.createWikiCall("wiki_edit_page", { path: DECISION_PATH, code: [DECISION_ANCHOR] }, true),
      },
      { cwd: worktree },
    );

    await test.step("the first request has the briefing", () => assert.match(turn.start.text, /PINNEDWORD/));
    await test.step("the page arrives before the edit", () => {
      assert.equal(countDecisions(turn.start, ...turn.held.isEdited ? [] : [turn.held]), 1);
    });
    await test.step("the edit then goes through", () => assert.ok(turn.edit.isEdited, turn.edit.text));
    await test.step("the server checks the worktree", () => assert.match(turn.get.text, CHANGED_STATE_PATTERN));
    await test.step("a headless run can confirm the page", () => assert.match(turn.confirm.text, /fresh/));
    await test.step("a confirmed page causes no reminder", () => assert.deepEqual(turn.end, []));
  });

  Deno.test(`${clientName}: user plugin and project setup together`, async (test) => {
    using project = createClientProject(clientName);
    await project.runWiki(["setup", clientName]);
    await project.runWiki(["setup", clientName, "-user"]);
    await project.addPages();
    const { start } = await project.runTurn({});
    await test.step("give one briefing", () => assert.equal(countOccurrences(start, "PINNEDWORD"), 1));
    await test.step("give one server", () => {
      assert.equal(
        countOccurrences(start, clientName === "codex" ? INSTRUCTIONS_START : "Search pages, commit messages"),
        1,
      );
    });
  });

  Deno.test(`${clientName}: user plugin without a wiki`, async (test) => {
    using project = createClientProject(clientName);
    await project.runWiki(["setup", clientName, "-user"]);
    const { start } = await project.runTurn({});
    await test.step("adds no tools or instructions", () =>
      assert.doesNotMatch(start.text, /wiki_search|Long-term memory/));
    await test.step("creates nothing in the repository", () => assert.equal(project.git("status", "--porcelain"), ""));
    await test.step("creates no store", () => assert.ok(!existsSync(join(project.home, "data/whywiki/repositories"))));
  });
}

Deno.test("claude: after EnterWorktree the server checks that worktree", async () => {
  using project = createClientProject("claude");
  const { createReadCall, createEditCall, createWikiCall } = CLIENT_DRIVERS.claude;
  await project.runWiki(["setup", "claude"]);
  await project.addPages();
  project.git("add", ".wiki");
  project.git("commit", "-m", "Add the wiki");
  const file = join(project.root, ".claude/worktrees/task", CITED_FILE);
  const turn = await project.runTurn({
    enter: { name: "EnterWorktree", input: { name: "task" } },
    read: createReadCall(file),
    edit: createEditCall(file, ORIGINAL_LINE, EDITED_LINE),
    get: createWikiCall("wiki_get_page", { path: DECISION_PATH }),
  });
  assert.match(turn.get.text, CHANGED_STATE_PATTERN);
});
