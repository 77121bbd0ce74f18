import assert from "node:assert/strict";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setImmediate } from "node:timers/promises";
import { spawnWiki, startServer } from "../support/processes.ts";
import { createAgentProject } from "./agent_project.ts";

const POOL_SOURCE = "export function take() {\n  return 1;\n}\n";
const CHANGED_POOL_SOURCE = POOL_SOURCE.replace("1", "2");

/** Creates a project whose page `why/pool` cites the function `take`. */
async function createCitedProject() {
  const fixture = createAgentProject({ "src/pool.ts": POOL_SOURCE, "src/other.ts": "" });
  const data = join(fixture.outside, "data");
  await fixture.wiki(["put", "why/pool", "-data", data], { stdin: "# Pool\n\nNever take twice.\n" });
  await fixture.wiki(["cite", "why/pool", "src/pool.ts#take", "-data", data]);
  async function runHook(client, event, flags = ["-data", data], env = {}) {
    const stdin = typeof event === "string"
      ? event
      : JSON.stringify({ session_id: crypto.randomUUID(), cwd: fixture.root, ...event });
    const { code, stdout, stderr } = await fixture.wiki(["hook", client, ...flags], { stdin, env, cwd: fixture.home });
    assert.deepEqual([code, stderr], [0, ""]);
    return stdout;
  }
  const createEditEvent = (file_path = "src/pool.ts") => ({
    hook_event_name: "PreToolUse",
    tool_name: "Edit",
    tool_input: { file_path },
  });
  return { ...fixture, data, runHook, createEditEvent };
}

Deno.test("a start event with a BOM returns a briefing", async () => {
  using fixture = await createCitedProject();
  assert.match(
    await fixture.runHook("cursor", '\uFEFF{"hook_event_name": "sessionStart"}'),
    /^\{"additional_context":.*why\/pool/,
  );
});

Deno.test("a hook that runs only after an edit delivers the page with its new state", async () => {
  using fixture = await createCitedProject();
  fixture.write({ "src/pool.ts": CHANGED_POOL_SOURCE });
  const event = { ...fixture.createEditEvent(), hook_event_name: "AfterTool", tool_name: "replace" };
  const { hookSpecificOutput } = JSON.parse(await fixture.runHook("gemini", event));
  assert.match(hookSpecificOutput.additionalContext, /#take: changed.*\n> Never take twice/);
});

Deno.test("WIKI_HOLD=false turns holding off", async () => {
  using fixture = await createCitedProject();
  const output = await fixture.runHook("claude", fixture.createEditEvent(), undefined, { WIKI_HOLD: "false" });
  assert.deepEqual(Object.keys(JSON.parse(output).hookSpecificOutput), ["hookEventName", "additionalContext"]);
});

Deno.test("code is checked in the agent's worktree, with a local or a remote wiki", async () => {
  using fixture = await createCitedProject();
  const worktree = join(fixture.root, ".claude/worktrees/w");
  fixture.git("worktree", "add", "-q", worktree);
  fixture.write({ ".claude/worktrees/w/src/pool.ts": CHANGED_POOL_SOURCE });
  await using server = await startServer(["-data", fixture.data], { cwd: fixture.home });
  for (
    const flags of [["-repo", fixture.root, "-data", fixture.data], ["-repo", fixture.root, "-remote", server.url]]
  ) {
    assert.match(
      await fixture.runHook("claude", fixture.createEditEvent(join(worktree, "src/pool.ts")), flags),
      /#take: changed/,
    );
    assert.match(
      await fixture.runHook("claude", { hook_event_name: "SessionStart", cwd: worktree }, flags),
      /#take: changed/,
    );
    assert.match(
      await fixture.runHook("claude", {
        ...fixture.createEditEvent(join(fixture.root, "src/pool.ts")),
        cwd: fixture.home,
      }, flags),
      /#take: fresh/,
    );
  }
});

Deno.test("a hook prints nothing for invalid input", async () => {
  using fixture = await createCitedProject();
  for (const input of ["", "{", "null", "[]", JSON.stringify({ ...fixture.createEditEvent(), cwd: 7 })]) {
    assert.equal(await fixture.runHook("claude", input), "");
  }
  assert.equal(await fixture.runHook("emacs", fixture.createEditEvent()), "");
});

Deno.test("without a wiki, hooks print and create nothing", async () => {
  using fixture = createAgentProject({ "src/pool.ts": POOL_SOURCE });
  const files = fixture.takeSnapshot();
  const call = { tool_name: "Bash", tool_input: { command: "cat src/pool.ts > copy.ts" }, prompt: "Rename the pool" };
  for (const hook_event_name of ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"]) {
    const stdin = JSON.stringify({ session_id: "s", hook_event_name, ...call });
    assert.equal((await fixture.wiki(["hook", "claude"], { stdin })).stdout, "");
  }
  assert.deepEqual([fixture.takeSnapshot(), readdirSync(fixture.home)], [files, []]);
});

Deno.test("a hook reports an unreadable wiki once a session", async () => {
  using fixture = createAgentProject({ "broken/wiki.db": "not a database ".repeat(100) });
  const stdin = JSON.stringify({
    session_id: "s",
    hook_event_name: "PreToolUse",
    tool_name: "Edit",
    tool_input: { file_path: "a.ts" },
  });
  const runHook = () => fixture.wiki(["hook", "claude", "-verbose", "-data", "broken"], { stdin });
  const [first, second] = [await runHook(), await runHook()];
  assert.match(first.stdout, /wiki could not be read \(cannot open/);
  assert.deepEqual([first.code, second.code, second.stdout], [0, 0, ""]);
  assert.match(second.stderr, /cannot open/);
});

Deno.test("a hook reports a timeout of the database, the server or git", async (context) => {
  using lockedFixture = await createCitedProject();
  using lock = new DatabaseSync(join(lockedFixture.data, "wiki.db"));
  lock.exec("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE");
  using silentServer = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const remoteFlags = ["-remote", `http://127.0.0.1:${silentServer.addr.port}`];
  // Git blocks while it opens a configuration file that is a FIFO with no writer.
  using blockedFixture = await createCitedProject();
  const fifo = join(blockedFixture.outside, "fifo");
  new Deno.Command("mkfifo", { args: [fifo] }).outputSync();

  const [database, server, git] = await Promise.all([
    lockedFixture.runHook("claude", lockedFixture.createEditEvent()),
    lockedFixture.runHook("claude", lockedFixture.createEditEvent(), remoteFlags),
    blockedFixture.runHook("claude", blockedFixture.createEditEvent(), undefined, { GIT_CONFIG_GLOBAL: fifo }),
  ]);
  await context.step("database", () => assert.match(database, /wiki could not be read \(timed out/));
  await context.step("server", () => assert.match(server, /wiki could not be read \(timed out/));
  await context.step("git", () => assert.match(git, /#take: unchecked \(the check timed out\)/));
});

Deno.test("a briefing hook reports an incomplete check that found no stale page", async () => {
  using fixture = await createCitedProject();
  const output = await fixture.runHook("claude", { hook_event_name: "SessionStart" }, undefined, {
    GIT_TEST_ASSUME_DIFFERENT_OWNER: "1",
  });
  assert.match(output, /check for stale pages is incomplete \(.*dubious ownership/);
});

Deno.test("a hook checks all unchanged files with one git process", async () => {
  using fixture = await createCitedProject();
  fixture.write({ "src/untracked.ts": POOL_SOURCE });
  await fixture.wiki(["put", "why/other", "-data", fixture.data], { stdin: "Text\n" });
  await fixture.wiki(["cite", "why/other", "src/", "src/other.ts", "src/untracked.ts#take", "-data", fixture.data]);
  // A start would otherwise also index the commits, possibly in a background process.
  assert.equal((await fixture.wiki(["reindex", "-commits", "-data", fixture.data])).code, 0);
  for (const event of [fixture.createEditEvent(), { hook_event_name: "SessionStart" }]) {
    const traceFile = join(fixture.outside, `${event.hook_event_name}.trace`);
    assert.match(await fixture.runHook("claude", event, undefined, { GIT_TRACE: traceFile }), /why\/other/);
    const commands = readFileSync(traceFile, "utf8").match(/(?<=built-in: git )\S+/g);
    assert.deepEqual(commands, ["ls-files"]);
  }
});

Deno.test("a hook waits for a locked database", { ignore: Deno.build.os !== "linux" }, async () => {
  using fixture = await createCitedProject();
  const database = join(fixture.data, "wiki.db");
  const lock = new DatabaseSync(database);
  lock.exec("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE");
  const child = spawnWiki(["hook", "claude", "-data", fixture.data], { cwd: fixture.root, env: fixture.env });
  const output = child.output();
  await new Blob([JSON.stringify(fixture.createEditEvent())]).stream().pipeTo(child.stdin);
  await waitUntilFileOpened(child.pid, database);
  lock.close();
  assert.match(new TextDecoder().decode((await output).stdout), /Never take twice/);
});

/** Resolves once process `pid` has `file` open. Throws if the process exits first. */
async function waitUntilFileOpened(pid, file) {
  const directory = `/proc/${pid}/fd`;
  const isTargetFile = (descriptor) => {
    try {
      return readlinkSync(join(directory, descriptor)) === file;
    } catch {
      // The descriptor was closed after it was listed.
      return false;
    }
  };
  while (!readdirSync(directory).some(isTargetFile)) await setImmediate();
}

Deno.test("a private wiki holds an edit, and reminds of the page that it made stale", async () => {
  using fixture = createAgentProject({ "src/pool.ts": POOL_SOURCE });
  await fixture.wiki(["setup", "claude", "-private"]);
  await fixture.wiki(["put", "why/pool"], { stdin: "# Pool\n\nNever take twice.\n" });
  await fixture.wiki(["cite", "why/pool", "src/pool.ts#take"]);
  async function sendEvent(hook_event_name) {
    const event = { hook_event_name, session_id: "one", tool_name: "Edit", tool_input: { file_path: "src/pool.ts" } };
    return (await fixture.wiki(["hook", "claude"], { stdin: JSON.stringify(event) })).stdout;
  }
  assert.match(await sendEvent("PreToolUse"), /"deny".*Never take twice/);
  fixture.write({ "src/pool.ts": CHANGED_POOL_SOURCE });
  assert.match(await sendEvent("PostToolUse"), /why\/pool: src\/pool.ts#take: changed/);
  assert.match(await sendEvent("Stop"), /"additionalContext":"Wiki reminder.*why\/pool/);
});

Deno.test("a hook prints and creates nothing where there is no wiki", async () => {
  using fixture = createAgentProject({ "src/pool.ts": POOL_SOURCE });
  const filesBefore = fixture.takeSnapshot();
  for (const hook_event_name of ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"]) {
    const event = { hook_event_name, session_id: "one", tool_name: "Edit", tool_input: { file_path: "src/pool.ts" } };
    const { code, stdout } = await fixture.wiki(["hook", "claude"], { stdin: JSON.stringify(event) });
    assert.deepEqual([code, stdout], [0, ""]);
  }
  assert.deepEqual([fixture.takeSnapshot(), readdirSync(fixture.home)], [filesBefore, []]);
});
