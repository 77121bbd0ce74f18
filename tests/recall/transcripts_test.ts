import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { zstdCompressSync } from "node:zlib";
import { redactSecrets } from "../../src/content_checks/mod.ts";
import { readRecord, TranscriptStore } from "../../src/recall/mod.ts";
import { catchUpTranscripts, setAutoImport } from "../../src/recall/transcripts/import_transcripts.ts";
import {
  createClaudeSession,
  createCodexItem,
  createCodexModelMessage,
  createCodexRecord,
  createLegacyCodexTurn,
  createRecallProject,
} from "./fixture.ts";

const CODEX_LOG = "codex/sessions/2026/09/01/rollout-a.jsonl";

async function importTexts(project) {
  await project.importLogs();
  return (await project.listTurns()).map(({ text }) => text);
}

function isOnDisk(project, text) {
  const directory = dirname(TranscriptStore.getDatabaseFile(project.scope));
  return [...Deno.readDirSync(directory)].some(({ name }) =>
    new TextDecoder("latin1").decode(Deno.readFileSync(join(directory, name))).includes(text)
  );
}

async function purgeTranscripts(project, target) {
  using store = await TranscriptStore.open(project.scope);
  return await store.purge(target);
}

Deno.test("a Claude Code log yields only its prose, date and files", async () => {
  using project = createRecallProject();
  const { logName, createRecord, createUser, createAssistant } = createClaudeSession(join(project.root, "src"));
  const createEdit = (file_path) => ({ type: "tool_use", name: "Edit", input: { file_path, new_string: "noise" } });
  project.appendLog(logName, [
    { type: "queue-operation", content: "noise" },
    createRecord("attachment", { attachment: { type: "hook_additional_context", content: ["noise"] } }),
    createUser([
      { type: "text", text: "<ide_opened_file>noise</ide_opened_file>" },
      { type: "text", text: "Why <b>three</b> retries?<system-reminder>noise</system-reminder>" },
    ], { timestamp: "2026-03-04T06:00:00+01:00" }),
    createAssistant([{ type: "thinking", thinking: "noise" }, createEdit(join(project.root, "src/pool.ts"))]),
    createAssistant([createEdit(join(project.outside, "elsewhere.ts"))]),
    createUser([{ type: "tool_result", content: [{ type: "text", text: "noise" }] }]),
    createUser("Stop hook feedback:\nnoise", { isMeta: true }),
    createUser("noise", { isCompactSummary: true }),
    createUser(
      "<command-name>/compact</command-name>\n  <command-message>noise</command-message>\n<command-args></command-args>",
    ),
    createUser("<local-command-stdout>noise</local-command-stdout>"),
    createUser("[Request interrupted by user]"),
    createAssistant("The bank locks the account."),
  ]);
  await project.importLogs();
  assert.deepEqual((await project.listTurns()).map(({ text, at, files }) => ({ text, at, files })), [{
    text: "User: Why <b>three</b> retries?\n\nAssistant: The bank locks the account.",
    at: "2026-03-04T05:00:00.000Z",
    files: ["src/pool.ts"],
  }]);
});

Deno.test("a paginated Codex log yields only its prose and files", async () => {
  using project = createRecallProject();
  project.appendLog(CODEX_LOG, [
    createCodexRecord("session_meta", { id: "a", cwd: project.root, history_mode: "paginated" }),
    createCodexModelMessage("user", "noise"),
    createCodexItem({
      type: "UserMessage",
      content: [{ text: "# Context\nnoise\n## My request for Codex:\nWhy three?" }],
    }),
    createCodexItem({ type: "Reasoning", content: [{ text: "noise" }] }),
    createCodexItem({
      type: "FileChange",
      changes: { [join(project.root, "src/pool.ts")]: { unified_diff: "noise" } },
    }),
    createCodexItem({ type: "HookPrompt", fragments: [{ text: "noise" }] }),
    createCodexItem({ type: "AgentMessage", content: [{ text: "The bank." }] }),
    createCodexModelMessage("assistant", "The bank."),
    createCodexRecord("compacted", { message: "noise" }),
  ]);
  assert.deepEqual(await importTexts(project), ["User: Why three?\n\nAssistant: The bank."]);
  assert.deepEqual((await project.listTurns())[0].files, ["src/pool.ts"]);
});

Deno.test("a legacy Codex fork adds only its new turns", async () => {
  using project = createRecallProject();
  const createParentLog = () => [
    createCodexRecord("session_meta", { id: "a", cwd: project.root }),
    createCodexModelMessage("user", "<environment_context>noise</environment_context>"),
    ...createLegacyCodexTurn("First?", "One."),
  ];
  project.appendLog(CODEX_LOG, createParentLog());
  project.appendLog("codex/archived_sessions/rollout-b.jsonl", [
    createCodexRecord("session_meta", { id: "b", cwd: project.root, forked_from_id: "a" }),
    ...createParentLog(),
    ...createLegacyCodexTurn("Second?", "Two."),
  ]);
  assert.deepEqual(await importTexts(project), ["User: First?\n\nAssistant: One.", "User: Second?\n\nAssistant: Two."]);
});

Deno.test("a Codex subagent's inherited records are skipped", async () => {
  using project = createRecallProject();
  const source = { subagent: { thread_spawn: { parent_thread_id: "parent" } } };
  project.appendLog(CODEX_LOG, [
    createCodexRecord("session_meta", { id: "child", cwd: project.root, source, subagent_history_start_ordinal: 2 }),
    createCodexItem({ type: "UserMessage", content: [{ text: "Inherited" }] }, { ordinal: 1 }),
    createCodexItem({ type: "AgentMessage", content: [{ text: "Own" }] }, { ordinal: 2 }),
  ]);
  await project.importLogs();
  const turns = (await project.listTurns()).map(({ text, conversation, subagent }) => [text, conversation, subagent]);
  assert.deepEqual(turns, [["Assistant: Own", "parent", true]]);
});

Deno.test("a log that Codex has compressed is read", async () => {
  using project = createRecallProject();
  const meta = createCodexRecord("session_meta", { id: "a", cwd: project.root });
  const file = project.appendLog(CODEX_LOG, [meta, ...createLegacyCodexTurn("First?", "One.")]);
  Deno.writeFileSync(`${file}.zst`, zstdCompressSync(Deno.readFileSync(file)));
  Deno.removeSync(file);
  assert.deepEqual(await importTexts(project), ["User: First?\n\nAssistant: One."]);
});

Deno.test("a forked Claude Code session adds only its new turns", async () => {
  using project = createRecallProject();
  const [original, fork] = ["a", "b"].map((id) => createClaudeSession(project.root, id));
  const firstTurn = original.createTurn("First?", "One.");
  project.appendLog(original.logName, firstTurn);
  await project.importLogs();
  project.appendLog(fork.logName, [{ ...firstTurn[1], sessionId: "b" }, ...fork.createTurn("Second?", "Two.")]);
  assert.deepEqual(await importTexts(project), ["User: First?\n\nAssistant: One.", "User: Second?\n\nAssistant: Two."]);
});

Deno.test("only sessions in this repository's checkouts are imported", async () => {
  using project = createRecallProject();
  const { root, outside } = project;
  for (const name of ["worktree", "deleted"]) project.git("worktree", "add", "-q", join(outside, name));
  Deno.removeSync(join(outside, "deleted"), { recursive: true });
  for (const directory of [`${root}-other`, join(root, "nested")]) project.git("init", "-q", directory);
  const directories = {
    subdirectory: join(root, "src"),
    worktree: join(outside, "worktree"),
    deleted: join(outside, "deleted/src"),
    sibling: `${root}-other`,
    nested: join(root, "nested"),
    parent: outside,
  };
  for (const [name, cwd] of Object.entries(directories)) {
    const session = createClaudeSession(cwd, name);
    project.appendLog(session.logName, [
      session.createUser(name),
      session.createUser("left", { cwd: `${root}-other` }),
    ]);
  }
  assert.deepEqual(await importTexts(project), ["User: subdirectory", "User: worktree", "User: deleted"]);
});

Deno.test("a truncated last line is imported once the client completes it", async () => {
  using project = createRecallProject();
  const session = createClaudeSession(project.root);
  const [prompt, reply] = session.createTurn("Why?", "Because of the bank.");
  const line = `${JSON.stringify(reply)}\n`;
  project.appendLog(session.logName, [prompt, line.slice(0, 50)]);
  assert.deepEqual((await project.importLogs()).failed, []);
  project.appendLog(session.logName, [line.slice(50)]);
  assert.deepEqual(await importTexts(project), ["User: Why?\n\nAssistant: Because of the bank."]);
});

for (const [name, terminator] of [["CR", "\r"], ["CRLF", "\r\n"]]) {
  Deno.test(`a log with ${name} line endings is imported`, async () => {
    using project = createRecallProject();
    const session = createClaudeSession(project.root);
    const lines = session.createTurn("Why?", "Because of the bank.").map((record) =>
      JSON.stringify(record) + terminator
    );
    project.appendLog(session.logName, lines);
    assert.deepEqual(await importTexts(project), ["User: Why?\n\nAssistant: Because of the bank."]);
  });
}

Deno.test("an invalid line is reported, and the rest of its log is imported", async () => {
  using project = createRecallProject();
  const session = createClaudeSession(project.root);
  const file = project.appendLog(session.logName, [
    session.createUser("Why?"),
    "{broken\n",
    session.createAssistant("So."),
  ]);
  const { failed, added } = await project.importLogs();
  assert.deepEqual([failed.map(({ name }) => name), added], [[file], 2]);
});

Deno.test("a log that the client rewrote is read from its start", async () => {
  using project = createRecallProject();
  const session = createClaudeSession(project.root);
  const first = session.createUser("First?");
  const file = project.appendLog(session.logName, [first]);
  await project.importLogs();
  Deno.removeSync(file);
  project.appendLog(session.logName, [session.createUser("Inserted before the first?"), first]);
  assert.deepEqual(await importTexts(project), ["User: First?", "User: Inserted before the first?"]);
});

Deno.test("a passage from the end of a long reply starts with the question", async () => {
  using project = createRecallProject();
  const session = createClaudeSession(project.root);
  const reply = `${"Filler sentence. ".repeat(40_000 / 17)}\n\nThe bank locks it.`;
  project.appendLog(session.logName, session.createTurn("Why three retries?", reply));
  await project.importLogs();
  const { hits } = await project.search("transcripts", "bank retries");
  assert.equal(hits.length, 1);
  assert.match(hits[0].text, /^User: Why three retries\?\n\n… [^]{1,2400}The bank locks it\.$/);
  const turn = await readRecord(project.scope, hits[0].id, { corpora: ["transcripts"] });
  assert.equal(turn.text, `User: Why three retries?\n\nAssistant: ${reply}`);
});

Deno.test("credentials do not reach the database", async () => {
  using project = createRecallProject();
  const session = createClaudeSession(project.root);
  const tokenBody = "k3Jq9ZxT7bVn2LmW8sRd4HyC6fGp1AeU5oNi";
  project.appendLog(session.logName, [session.createUser(`Push with ghp_${tokenBody} today`)]);
  assert.deepEqual(await importTexts(project), ["User: Push with [redacted] today"]);
  assert.equal(isOnDisk(project, tokenBody) || isOnDisk(project, tokenBody.toLowerCase()), false);
});

Deno.test("redaction covers likely credentials that a write would accept", () => {
  const cases = {
    "DB_PASSWORD=hunter2-prod now": "DB_PASSWORD=[redacted] now",
    '{"api_key": "plainletters"}': '{"api_key": "[redacted]"}',
    "postgres://app:short@db/shop": "postgres://app:[redacted]@db/shop",
    "Authorization: Basic dXNlcjpwYXNz": "Authorization: Basic [redacted]",
    [`-----BEGIN EC PRIVATE ${"KEY"}-----\nMHcC\nAQEE\n-----END EC PRIVATE KEY----- ok`]: "[redacted] ok",
  };
  for (const [text, expected] of Object.entries(cases)) assert.equal(redactSecrets(text), expected);
});

Deno.test("redaction keeps prose and code about credentials", () => {
  const text = "The token is refreshed hourly: token = readToken(), password: string, at http://localhost:8080/a@b.";
  assert.equal(redactSecrets(text), text);
});

Deno.test("the database is readable only by its owner", { ignore: Deno.build.os === "windows" }, async () => {
  using project = createRecallProject();
  await project.importLogs();
  const file = TranscriptStore.getDatabaseFile(project.scope);
  assert.deepEqual([file, dirname(file)].map((path) => Deno.statSync(path).mode & 0o777), [0o600, 0o700]);
});

Deno.test("new conversations are caught up only while automatic import is enabled", async () => {
  using project = createRecallProject();
  const session = createClaudeSession(project.root);
  const countAdded = async () => (await catchUpTranscripts(project.scope, project.agentDirectories))?.added;
  await project.importLogs();
  project.appendLog(session.logName, session.createTurn("Why?", "So."));
  assert.equal(await countAdded(), undefined);
  await setAutoImport(project.scope, true);
  assert.deepEqual([await countAdded(), await countAdded()], [2, 0]);
});

for (
  const [name, target, expected] of [
    ["everything", { all: true }, []],
    ["one conversation", { conversation: "a" }, ["User: Kept"]],
    ["a text", { containing: "zanzibar" }, ["User: Kept"]],
  ]
) {
  Deno.test(`a purge of ${name} leaves the disk, and is not undone by later imports`, async () => {
    using project = createRecallProject();
    const [session, other, fork] = ["a", "b", "c"].map((id) => createClaudeSession(project.root, id));
    const turn = session.createTurn("Which host?", "It is zanzibar.");
    project.appendLog(session.logName, turn);
    project.appendLog(other.logName, [other.createUser("Kept")]);
    await project.importLogs();
    using _otherConnection = await TranscriptStore.open(project.scope);
    assert.ok(isOnDisk(project, "zanzibar"));
    await purgeTranscripts(project, target);
    assert.equal(isOnDisk(project, "zanzibar"), false);
    project.appendLog(session.logName, [session.createUser("Again zanzibar")]);
    project.appendLog(fork.logName, turn.map((record) => ({ ...record, sessionId: "c" })));
    assert.deepEqual(await importTexts(project), expected);
  });
}
