import assert from "node:assert/strict";
import { mkdirSync, readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { formatFunction } from "../citations/wiki_with_code.ts";
import { createEdit, createRead, createShellCall, openHookFixture, POOL_SOURCE } from "./hook_fixture.ts";

const PAGE_TEXT = /> The bank locks/;

/** Returns a function that runs a step of `context` in a new session. */
const bindSessionStep = (context, fixture) => (title, run) =>
  context.step(title, () => {
    fixture.startSession();
    return run();
  });

Deno.test("a read delivers pages", async (context) => {
  await using fixture = await openHookFixture();
  const { sendAfter, send, wiki } = fixture;
  const runStep = bindSessionStep(context, fixture);

  await runStep("concurrent reads send a page once", async () => {
    const texts = (await Promise.all([1, 2, 3].map(() => sendAfter(createRead())))).filter(Boolean);
    assert.equal(texts.length, 1);
    assert.match(texts[0], /\[page why\/take@1\]\n> Three tries\n> Cites src\/pool.ts#take: fresh\n> The bank/);
  });
  await runStep("a read of other lines sends nothing", async () => {
    assert.equal(await sendAfter(createRead({ offset: 6, limit: 4 })), "");
    assert.match(await sendAfter(createRead({ offset: 2, limit: 1 })), PAGE_TEXT);
  });
  await runStep("a file that no page cites sends nothing", async () => {
    assert.equal(await sendAfter(createRead({ file_path: "src/other.ts" })), "");
  });
  await runStep("a file outside the checkout sends nothing", async () => {
    assert.equal(await sendAfter(createRead({ file_path: join(fixture.repo.outside, "src/pool.ts") })), "");
  });
  await runStep("a shell command reads by its line range", async () => {
    assert.equal(await sendAfter(createShellCall("sed -n '6,9p' src/pool.ts")), "");
    assert.match(await sendAfter(createShellCall("cd src && head -n 2 pool.ts")), PAGE_TEXT);
  });
  await runStep("a resumed session is not sent the page again", async () => {
    await sendAfter(createRead());
    await send({ hook_event_name: "SessionStart", source: "resume" });
    assert.equal(await sendAfter(createRead()), "");
  });
  await runStep("a page is sent again after either kind of compaction event", async () => {
    await sendAfter(createRead());
    await send({ hook_event_name: "SessionStart", source: "compact" });
    assert.match(await sendAfter(createRead()), PAGE_TEXT);
    assert.equal(await send({ hook_event_name: "PreCompact" }, { client: "vscode" }), undefined);
    assert.match(await sendAfter(createRead()), PAGE_TEXT);
  });
  await runStep("a start deletes the state of idle sessions", async () => {
    const sessionsDirectory = join(fixture.cacheDirectory, "sessions");
    mkdirSync(join(sessionsDirectory, "idle"));
    utimesSync(join(sessionsDirectory, "idle"), 0, 0);
    await send({ hook_event_name: "SessionStart" });
    assert.equal(readdirSync(sessionsDirectory).includes("idle"), false);
  });
  await runStep("a page is sent again when its revision changes", async () => {
    await sendAfter(createRead());
    await wiki.rest("PUT /pages/why/take", { content: `${await wiki.text("why/take")}More\n` });
    assert.match(await sendAfter(createRead()), /why\/take@2/);
  });
  await runStep("only commits that state a reason accompany the pages", async () => {
    fixture.commit("Raise give\n\nBecause the queue stalls at 7.", { "src/pool.ts": POOL_SOURCE.replace("7", "8") });
    const text = await sendAfter(createRead());
    assert.match(text, /\[commit \w{10}, [\d-]+\]\n> Raise give\n> Because the queue stalls/);
    assert.equal(text.match(/\[commit/g).length, 1);
  });
});

Deno.test("an edit of cited code is held once", async (context) => {
  await using fixture = await openHookFixture();
  const { getHoldReason, sendBefore, sendAfter, send, repo } = fixture;
  const runStep = bindSessionStep(context, fixture);
  const createWrite = (content) => ({ tool_name: "Write", tool_input: { file_path: "src/pool.ts", content } });

  await runStep("the page is the reason, and the retry gets no response", async () => {
    assert.match(await getHoldReason(createEdit()), PAGE_TEXT);
    assert.equal(await sendBefore(createEdit()), undefined);
  });
  await runStep("of concurrent edits, one is held", async () => {
    const edits = [createEdit(), createEdit(), createEdit("function take", "function grab")];
    assert.equal((await Promise.all(edits.map((edit) => getHoldReason(edit)))).filter(Boolean).length, 1);
  });
  await runStep("a retry after compaction is not held", async () => {
    await getHoldReason(createEdit());
    await send({ hook_event_name: "SessionStart", source: "compact" });
    assert.equal(await getHoldReason(createEdit()), "");
  });
  await runStep("a page that a read delivered holds nothing", async () => {
    await sendAfter(createRead());
    assert.equal(await sendBefore(createEdit()), undefined);
  });
  await runStep("a page that a wiki tool returned holds nothing", async () => {
    const tool_response = [{ type: "text", text: JSON.stringify(await fixture.getContext("src/pool.ts")) }];
    await sendAfter({ tool_name: "mcp__whywiki__wiki_context", tool_input: {}, tool_response });
    assert.equal(await sendBefore(createEdit()), undefined);
  });
  await runStep("an edit of another function is not held", async () => {
    for (
      const edit of [
        createEdit("limit = 7", "limit = 8"),
        createEdit("}\n\nexport function give", "}\n\nexport function lend"),
        createEdit("export function give", `${formatFunction("lend", 1)}export function give`),
        createWrite(formatFunction("lend", 1) + POOL_SOURCE.replace("7", "8")),
      ]
    ) assert.equal(await sendBefore(edit), undefined);
  });
  for (
    const [title, call] of Object.entries({
      "a whole-file write": createWrite(POOL_SOURCE.replace("3", "5")),
      "an insertion": createEdit("limit = 3;\n", "limit = 3;\n  log();\n"),
      "an edit whose old text is not found": createEdit("limit  =  3"),
      "sed -i": createShellCall("sed -i s/3/5/ src/pool.ts"),
    })
  ) await runStep(`${title} is held`, async () => assert.match(await getHoldReason(call), PAGE_TEXT));
  await runStep("a patch hunk is located after its header", async () => {
    const createPatch = (header) => ({
      tool_name: "apply_patch",
      tool_input: {
        command: `*** Begin Patch\r\n*** Update File: src/pool.ts\r\n@@ ${header}\r\n` +
          "-  return Math.min(input.length, limit);\r\n+  return 0;\r\n*** End Patch\r\n",
      },
    });
    assert.equal(await getHoldReason(createPatch("export function give"), { client: "codex" }), "");
    assert.match(await getHoldReason(createPatch("export function take"), { client: "codex" }), PAGE_TEXT);
  });
  await runStep("a subagent is held separately", async () => {
    assert.match(await getHoldReason({ ...createEdit(), agent_id: "sub" }), PAGE_TEXT);
    assert.match(await getHoldReason(createEdit()), PAGE_TEXT);
  });
  await runStep("a subagent without an id is held separately", async () => {
    const sendGemini = (hook_event_name, call) => send({ hook_event_name, ...call }, { client: "gemini" });
    const [subagent, edit] = [{ tool_name: "invoke_agent" }, { ...createEdit(), tool_name: "replace" }];
    await sendGemini("BeforeTool", subagent);
    assert.equal((await sendGemini("BeforeTool", edit)).decision, "deny");
    assert.equal(await sendGemini("BeforeTool", edit), undefined);
    await sendGemini("AfterTool", subagent);
    assert.match((await sendGemini("BeforeTool", edit)).reason, PAGE_TEXT);
  });
  for (
    const [title, call, options] of [
      ["holding is off", createEdit(), { holdsEdits: false }],
      ["the state cannot be written", createEdit(), { cacheDirectory: join(repo.root, "src/other.ts") }],
      ["there is no session id", { ...createEdit(), session_id: undefined }],
    ]
  ) {
    await runStep(`if ${title}, the page is context that does not call the code fresh`, async () => {
      const { additionalContext, ...fields } = (await sendBefore(call, options)).hookSpecificOutput;
      assert.deepEqual(fields, { hookEventName: "PreToolUse" });
      assert.match(additionalContext, /> Cites src\/pool.ts#take\n> The bank/);
    });
  }
  await runStep("Cursor and VS Code get their own formats", async () => {
    const write = { ...createWrite(""), hook_event_name: "preToolUse", cwd: "", workspace_roots: [repo.root] };
    const { permission, agent_message } = await send(write, { client: "cursor" });
    assert.deepEqual([permission, PAGE_TEXT.test(agent_message)], ["deny", true]);
    fixture.startSession();
    const replacements = [{ filePath: "src/pool.ts", oldString: "limit = 3", newString: "" }];
    const edit = { tool_name: "multi_replace_string_in_file", tool_input: { replacements } };
    assert.match(await getHoldReason(edit, { client: "vscode" }), PAGE_TEXT);
  });
  await runStep("pages past the size limit follow with the retry, which is not held", async () => {
    for (let index = 0; index < 15; index++) await fixture.wiki.put(`more/${index}`, "Text\n", { code: ["src/"] });
    const reason = await getHoldReason(createEdit());
    const { additionalContext } = (await sendBefore(createEdit("= 3;", "= 4;\n//"))).hookSpecificOutput;
    const paths = (reason + additionalContext).match(/\w+\/\w+(?=@)/g);
    assert.deepEqual([paths.length, new Set(paths).size, await sendBefore(createEdit())], [16, 16, undefined]);
  });
  await runStep("a failed check does not hold", async () => {
    repo.write({ ".git/index": "corrupt" });
    const { additionalContext } = (await sendBefore(createEdit())).hookSpecificOutput;
    assert.match(additionalContext, /#take: unchecked \(git ls-files failed/);
  });
});

Deno.test("the briefing lists the decisions in force, the most linked first, and the stale ones", async () => {
  await using fixture = await openHookFixture();
  const { wiki, repo } = fixture;
  await wiki.put("decisions/queue", "# One queue\n");
  await wiki.put("decisions/cache", "# No cache\n\nSee [[decisions/queue]].\n");
  await wiki.put("decisions/threads", "---\nstatus: rejected\n---\n# Threads\n");
  repo.write({ "src/pool.ts": POOL_SOURCE.replace("3", "5") });
  const { additionalContext } = (await fixture.send({ hook_event_name: "SessionStart" })).hookSpecificOutput;
  assert.match(
    additionalContext,
    /> ## Decisions\n> - One queue \(decisions\/queue\)\n> - No cache \S+\n> ## Pages whose code has changed\n> - Three tries /,
  );
});

Deno.test("a read of an ignored file delivers no page that mentions its symbol", async () => {
  await using fixture = await openHookFixture();
  const { repo, wiki, sendAfter } = fixture;
  await wiki.put("why/sign", "# Signing\n\n`signRequest` adds the date.\n");
  repo.write({ ".gitignore": "local.ts\n", "src/local.ts": "export function signRequest() {}\n" });
  assert.equal(await sendAfter(createRead({ file_path: "src/local.ts" })), "");
  repo.write({ ".gitignore": "" });
  assert.match(await sendAfter(createRead({ file_path: "src/local.ts" })), /why\/sign/);
});

Deno.test("a read to which no page applies needs no git", async () => {
  await using fixture = await openHookFixture();
  const { repo, wiki, sendAfter } = fixture;
  await wiki.put("why/sign", "# Signing\n\n`signRequest` adds the date.\n");
  repo.write({ ".git/index": "corrupt", "src/caller.ts": "export const signed = signRequest();\n" });
  assert.equal(await sendAfter(createRead({ file_path: "src/caller.ts" })), "");
  repo.write({ "src/signer.ts": "export function signRequest() {}\n" });
  assert.match(await sendAfter(createRead({ file_path: "src/signer.ts" })), /git ls-files failed/);
});

Deno.test("a cached citation state follows each version of the file", async () => {
  await using fixture = await openHookFixture();
  const states = [];
  const [reformatted, changed] = [`// A comment\n${POOL_SOURCE}`, POOL_SOURCE.replace("limit = 3", "limit = 5")];
  for (const source of [reformatted, changed, reformatted, changed]) {
    fixture.repo.write({ "src/pool.ts": source });
    fixture.startSession();
    states.push(/#take: (\w+)/.exec(await fixture.sendAfter(createRead()))?.[1]);
  }
  assert.deepEqual(states, ["fresh", "changed", "fresh", "changed"]);
});
