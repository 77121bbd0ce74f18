import assert from "node:assert/strict";
import { createEdit, createShellCall, openHookFixture, POOL_SOURCE } from "./hook_fixture.ts";

const STALE_REPORT = /> why\/take: src\/pool.ts#take: changed/;
const RECORD_REQUEST = /record it with wiki_create_page/;
const STALE_SOURCE = POOL_SOURCE.replace("3", "5");
const SCRIPT_CALL = createShellCall("python3 rewrite.py");
const LONG_TEXT = Array.from({ length: 70 }, (_, index) => `export const value${index} = 1;\n`).join("");

Deno.test("a turn is told which pages it made stale", async (context) => {
  await using fixture = await openHookFixture();
  const { repo, runCall, endTurn, sendPrompt } = fixture;
  const firstCommit = repo.git("rev-parse", "HEAD");
  const writeSource = (text) => repo.write({ "src/pool.ts": text });
  const changeTake = (call = createEdit()) => runCall(call, () => writeSource(STALE_SOURCE));
  const writeLongFile = () =>
    runCall(
      { tool_name: "Write", tool_input: { file_path: "src/new.ts", content: LONG_TEXT } },
      () => repo.write({ "src/new.ts": LONG_TEXT }),
    );
  const runStep = (title, run) =>
    context.step(title, async () => {
      repo.git("checkout", "-qf", "--detach", firstCommit);
      repo.git("clean", "-qf");
      fixture.startSession();
      await sendPrompt({ prompt_id: "first" });
      await run();
    });

  await runStep("an edit is reported once, and again in one reminder", async () => {
    assert.match(await changeTake(), STALE_REPORT);
    assert.equal(await runCall(createEdit("= 5", "= 6"), () => writeSource(POOL_SOURCE.replace("3", "6"))), "");
    const reminder = await endTurn();
    assert.match(reminder, STALE_REPORT);
    assert.doesNotMatch(reminder, RECORD_REQUEST);
    assert.equal(await endTurn(), "");
  });
  await runStep("a script that edits and commits is reported", async () => {
    assert.match(await runCall(SCRIPT_CALL, () => repo.commit({ "src/pool.ts": STALE_SOURCE })), STALE_REPORT);
  });
  await runStep("a script that deletes the file is reported", async () => {
    assert.match(await runCall(SCRIPT_CALL, () => writeSource(null)), /#take: missing/);
  });
  await runStep("a script that edits a file with other uncommitted changes is reported", async () => {
    writeSource(POOL_SOURCE.replace("7", "8"));
    assert.match(await changeTake(SCRIPT_CALL), STALE_REPORT);
  });
  await runStep("an edit that is reverted causes no reminder", async () => {
    await changeTake();
    await runCall(SCRIPT_CALL, () => writeSource(POOL_SOURCE));
    assert.equal(await endTurn(), "");
  });
  for (const [title, save] of [["committed", repo.commit], ["uncommitted", repo.write]]) {
    await runStep(`an older ${title} change is not attributed to the turn`, async () => {
      save({ "src/pool.ts": STALE_SOURCE });
      assert.equal(await runCall(SCRIPT_CALL, () => writeSource(STALE_SOURCE.replace("7", "8"))), "");
      assert.equal(await endTurn(), "");
    });
  }
  await runStep("the user's edit between two commands is not attributed to the turn", async () => {
    await runCall(SCRIPT_CALL, () => {});
    writeSource(STALE_SOURCE);
    assert.equal(await runCall(SCRIPT_CALL, () => {}) + await endTurn(), "");
  });
  await runStep("an older change that is hidden and restored is not attributed to the turn", async () => {
    writeSource(STALE_SOURCE);
    await runCall(SCRIPT_CALL, () => writeSource(POOL_SOURCE));
    assert.equal(await changeTake(SCRIPT_CALL) + await endTurn(), "");
  });
  for (const command of ["checkout", "merge"]) {
    await runStep(`git ${command} is not attributed to the turn`, async () => {
      repo.commit({ "src/pool.ts": STALE_SOURCE });
      const otherCommit = repo.git("rev-parse", "HEAD");
      repo.git("checkout", "-q", firstCommit);
      assert.equal(await runCall(SCRIPT_CALL, () => repo.git(command, "-q", otherCommit)) + await endTurn(), "");
    });
  }
  await runStep("a turn after an interrupted one is not reminded", async () => {
    await changeTake();
    await sendPrompt({ prompt_id: "second" });
    assert.equal(await endTurn(), "");
  });
  await runStep("a message during the turn keeps the reminder", async () => {
    await changeTake();
    await sendPrompt({ prompt_id: "first" });
    assert.match(await endTurn(), STALE_REPORT);
  });
  await runStep("substantial work is asked for a decision", async () => {
    await writeLongFile();
    assert.match(await endTurn(), RECORD_REQUEST);
  });
  await runStep("substantial work in a here-document is asked for a decision", async () => {
    const call = createShellCall(`cat > src/new.ts <<'END'\n${LONG_TEXT}END`);
    await runCall(call, () => repo.write({ "src/new.ts": LONG_TEXT }));
    assert.match(await endTurn(), RECORD_REQUEST);
  });
  await runStep("substantial work with sed -i is asked for a decision", async () => {
    await runCall(createShellCall("sed -i -f script src/other.ts"), () => repo.write({ "src/other.ts": LONG_TEXT }));
    assert.match(await endTurn(), RECORD_REQUEST);
  });
  await runStep("a program's redirected output is not substantial work", async () => {
    await runCall(createShellCall("make > build.log"), () => repo.write({ "build.log": LONG_TEXT }));
    assert.equal(await endTurn(), "");
  });
  await runStep("substantial work that is reverted causes no reminder", async () => {
    await writeLongFile();
    await runCall(SCRIPT_CALL, () => repo.write({ "src/new.ts": null }));
    assert.equal(await endTurn(), "");
  });
  await runStep("a turn that Cursor reports as failed is not extended", async () => {
    await changeTake();
    assert.equal(await fixture.send({ hook_event_name: "stop", status: "error" }, { client: "cursor" }), undefined);
  });
  await runStep("substantial work that wrote a page is not reminded", async () => {
    await writeLongFile();
    await fixture.sendAfter({ tool_name: "mcp__whywiki__wiki_create_page", tool_input: { path: "why/new" } });
    assert.equal(await endTurn(), "");
  });
  await runStep("work that follows the reminder causes no other, even if the client does not flag it", async () => {
    await changeTake();
    await sendPrompt({ prompt: await endTurn() });
    await writeLongFile();
    assert.equal(await endTurn(), "");
  });
  await runStep("the briefing in front of a prompt recalls nothing", async () => {
    const prompt = "<hook_context>Three tries: the bank locks the account. src/pool.ts</hook_context>\n\nyes";
    assert.equal(await fixture.send({ hook_event_name: "BeforeAgent", prompt }, { client: "gemini" }), undefined);
  });
  await runStep("a turn that another hook has extended is not reminded", async () => {
    await changeTake();
    assert.equal(await endTurn({ stop_hook_active: true }), "");
  });
  await runStep("a check that fails after the edit is reported", async () => {
    const text = await runCall(
      createEdit(),
      () => repo.write({ "src/pool.ts": STALE_SOURCE, ".git/index": "corrupt" }),
    );
    repo.write({ ".git/index": null });
    assert.match(text, /#take: unchecked \(git ls-files failed/);
  });
  await runStep("a page that was stale when it arrived is not attributed to the turn", async () => {
    const pageText = await fixture.wiki.text("why/take");
    await fixture.wiki.put("why/take", "# Three tries\n", { code: [] });
    await changeTake();
    await fixture.wiki.put("why/take", pageText);
    assert.equal(await runCall(createEdit("= 7", "= 8"), () => writeSource(STALE_SOURCE.replace("7", "8"))), "");
    assert.equal(await endTurn(), "");
  });
  await runStep("a confirmed page causes no reminder, until the next edit", async () => {
    await changeTake();
    await fixture.wiki.put("why/take", await fixture.wiki.text("why/take"), { code: ["src/pool.ts#take"] });
    assert.equal(await endTurn(), "");
    assert.match(await runCall(SCRIPT_CALL, () => writeSource(POOL_SOURCE.replace("3", "6"))), STALE_REPORT);
  });
});
