// Measures what a prompt recalls, through whole `wiki hook claude` processes. Run `deno task build` first.
//   prompt_recall.ts tasks SDE_BENCH BOLTONS   checkouts of vectorize-io/sde-bench and mahmoud/boltons
//   prompt_recall.ts everyday WIKI REPOSITORY  a directory of pages, and any git repository for its history
//   prompt_recall.ts speed WIKI [REPOSITORY]   without REPOSITORY, 50,000 commits are made of the pages' paragraphs
// The prompts in prompts/ and their labels are model-written. The questions are about the Kueue LLM wiki.
import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { join, resolve } from "node:path";
import { createAgentProject } from "../agents/agent_project.ts";
import { createClaudeSession, importCommits } from "../recall/fixture.ts";

/** The tasks that sort after this name are held out, and are never opened. */
const HELD_OUT_START = "boltons-m";
const BOLTONS_COMMIT = "979fa9b613fa8c0a455ae16ea6f2ec91c11ecafe";
const MAX_TASK_CHARS = 5000;
const COMMIT_COUNT = 50_000;
const RUN_COUNT = 15;
const DAY_MS = 86_400_000;

const readJson = (file) => JSON.parse(Deno.readTextFileSync(file));
const readPrompts = (name) => Deno.readTextFileSync(join(import.meta.dirname, "prompts", name)).trim().split("\n");
const getMedian = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const normalizeText = (text) => text.replace(/^> /gm, "").replace(/\s+/g, " ").trim();

using project = createAgentProject();
const env = { CLAUDE_CONFIG_DIR: join(project.outside, "claude") };

async function runCommand(...args) {
  const { code, stderr } = await project.runInNewProcess(args, { env });
  assert.equal(code, 0, stderr);
}

/** Returns the text that the hook's response to `event` adds to the model's context. */
async function sendEvent(sessionId, event) {
  const stdin = JSON.stringify({ session_id: sessionId, cwd: project.root, ...event });
  const { stdout, stderr } = await project.runInNewProcess(["hook", "claude", "-verbose"], { stdin, env });
  assert.equal(stderr, "");
  const { additionalContext, permissionDecisionReason } = stdout ? JSON.parse(stdout).hookSpecificOutput : {};
  return additionalContext ?? permissionDecisionReason ?? "";
}

const sendPrompt = (prompt, sessionId = crypto.randomUUID()) =>
  sendEvent(sessionId, { hook_event_name: "UserPromptSubmit", prompt });

function checkOutHistory(repository, ref) {
  project.git("fetch", "-q", repository, ref);
  project.git("reset", "-q", "--hard", "FETCH_HEAD");
}

/** Writes a Claude Code log of `messages` that is `ageDays` old, and returns its session id. */
function writeConversation(messages, ageDays) {
  const sessionId = crypto.randomUUID();
  const session = createClaudeSession(project.root, sessionId);
  const lines = messages.map(({ role, text }, index) => {
    const timestamp = new Date(Date.now() - ageDays * DAY_MS + index * 1000).toISOString();
    return `${JSON.stringify((role === "user" ? session.createUser : session.createAssistant)(text, { timestamp }))}\n`;
  });
  project.write({ [`../${session.logName}`]: lines.join("") });
  return sessionId;
}

/** Commits a placeholder for the task's module, since the real ones are generated together with the held-out tasks. */
function commitModule({ module, function: name = "run" }, message) {
  project.write({ [module]: `def ${name}():\n    return ${JSON.stringify(crypto.randomUUID())}\n` });
  project.git("add", module);
  project.git("commit", "-q", "-m", message);
}

/** Returns what reaches the model before its first edit of the task's module. */
async function runTask({ bug_report, module }) {
  const sessionId = crypto.randomUUID();
  const promptText = await sendPrompt(bug_report, sessionId);
  const tool_input = { file_path: join(project.root, module) };
  let toolText = "";
  for (
    const [hook_event_name, tool_name] of [["PreToolUse", "Read"], ["PostToolUse", "Read"], ["PreToolUse", "Edit"]]
  ) {
    toolText += await sendEvent(sessionId, { hook_event_name, tool_name, tool_input });
  }
  return { promptText, toolText };
}

async function measureTask(task) {
  project.git("reset", "-q", "--hard", BOLTONS_COMMIT);
  commitModule(task, "feat: add a module");
  const isSilent = !await sendPrompt(task.bug_report);
  const conversations = Array.isArray(task.conversations?.[0]) ? task.conversations : [task.conversations ?? []];
  const sessionIds = task.conversations
    ? conversations.map((messages, index) => writeConversation(messages, 60 - 30 * index))
    : [];
  if (task.conversations) await runCommand("import", "transcripts");
  else {
    commitModule(task, `${task.decision_subject}\n\n${task.decision_rationale}`);
    commitModule(task, task.cause_subject);
  }
  const { promptText, toolText } = await runTask(task);
  for (const sessionId of sessionIds) await runCommand("purge", "-transcripts", "-conversation", sessionId);
  // The decision is a commit's whole body, or the whole last reply of the last conversation.
  const decision = task.decision_rationale ?? conversations.at(-1).findLast(({ role }) => role !== "user").text;
  const hasDecision = (text) => text.length <= MAX_TASK_CHARS && normalizeText(text).includes(normalizeText(decision));
  const result = {
    task: task.codebase,
    isSilent,
    isInPrompt: hasDecision(promptText),
    isBeforeEdit: hasDecision(promptText + toolText),
    promptChars: promptText.length,
    toolChars: toolText.length,
  };
  console.log(JSON.stringify(result));
  if (Deno.env.get("VERBOSE")) console.log(promptText + toolText);
  return result;
}

async function measureTasks(benchmark, boltons) {
  checkOutHistory(boltons, "HEAD");
  project.git("reset", "-q", "--hard", BOLTONS_COMMIT);
  readJson(join(benchmark, "gen/decoy_conversations.json")).forEach(({ turns }, index) => {
    writeConversation(turns, 1 + index);
  });
  await runCommand("setup", "claude", "-transcripts");
  await runCommand("reindex", "-commits");
  const results = [];
  for (const name of globSync("boltons-*", { cwd: benchmark }).filter((name) => name < HELD_OUT_START).sort()) {
    results.push(await measureTask(readJson(join(benchmark, name, "tasks/main/task.json"))));
  }
  const formatCount = (field) => `${results.filter((result) => result[field]).length} of ${results.length}`;
  const charCounts = results.map(({ promptChars, toolChars }) => promptChars + toolChars);
  console.log(`Decision delivered by the prompt hook: ${formatCount("isInPrompt")}`);
  console.log(`Decision delivered before the edit: ${formatCount("isBeforeEdit")}`);
  console.log(`Silent without the decision: ${formatCount("isSilent")}`);
  console.log(`Characters: median ${getMedian(charCounts)}, maximum ${Math.max(...charCounts)}`);
}

async function importWiki(directory) {
  await runCommand("setup", "claude", "-private");
  // The import exits with 1 if it skips a file.
  await project.runInNewProcess(["import", directory], { env });
  await runCommand("reindex", "-commits");
}

async function measureEverydayPrompts(wiki, repository) {
  checkOutHistory(repository, "HEAD");
  await importWiki(wiki);
  const listOrigins = (text) => text.match(/^\[.*\]$/gm) ?? [];
  const prompts = readPrompts("everyday.txt");
  let falseAlarmCount = 0;
  for (const prompt of prompts) {
    const text = await sendPrompt(prompt);
    if (text) console.log(`False alarm ${++falseAlarmCount}: ${prompt} ${listOrigins(text).join(" ")}`);
  }
  console.log(`False alarms: ${falseAlarmCount} of ${prompts.length}`);
  const questions = readPrompts("kueue_questions.tsv").map((line) => line.split("\t"))
    .filter(([page]) => globSync(`**/wiki/${page}.md`, { cwd: wiki }).length);
  let recalledCount = 0;
  for (const [page, question] of questions) {
    const origins = listOrigins(await sendPrompt(question));
    if (origins.some((origin) => origin.includes(`/${page}@`))) recalledCount++;
    else console.log(`Missed ${page}: ${origins.join(" ") || "silent"}`);
  }
  console.log(`Questions that recalled their page: ${recalledCount} of ${questions.length}`);
}

async function measureSpeed(wiki, repository) {
  const paragraphs = globSync(join(wiki, "**/*.md")).sort()
    .flatMap((file) => Deno.readTextFileSync(file).split(/\r?\n\r?\n/))
    .filter((text) => /^[A-Z]/.test(text) && text.length > 80 && text.length < 800);
  if (repository) checkOutHistory(repository, "HEAD");
  else {
    const createMessage = (_, index) => `${paragraphs.at(-index).slice(0, 60)}\n\n${paragraphs[index]}`;
    project.git("branch", "-M", "main");
    await importCommits(project.root, paragraphs.slice(0, COMMIT_COUNT).map(createMessage));
  }
  await importWiki(wiki);
  const longParagraphs = paragraphs.slice(0, COMMIT_COUNT).filter((text) => text.length > 350);
  const everydayPrompts = readPrompts("everyday.txt").slice(-RUN_COUNT);
  const cases = {
    "wiki -version": () => project.runInNewProcess(["-version"]),
    "A first prompt that recalls": (run) => sendPrompt(longParagraphs[run * 7], `recall-${run}`).then(assert.ok),
    "A first prompt on an everyday task": (run) => sendPrompt(everydayPrompts[run]),
    "A later prompt on the same task": (run) => sendPrompt(`Also: ${longParagraphs[run * 7]}`, `recall-${run}`),
    "An event that the hook ignores": () => sendEvent("ignored", { hook_event_name: "Notification" }),
  };
  const durationsByLabel = new Map();
  for (let run = 0; run < RUN_COUNT; run++) {
    for (const [label, runCase] of Object.entries(cases)) {
      const startTime = performance.now();
      await runCase(run);
      durationsByLabel.getOrInsert(label, []).push(performance.now() - startTime);
    }
  }
  console.log(`${project.git("rev-list", "--count", "HEAD").trim()} commits`);
  const baselineMs = getMedian(durationsByLabel.get("wiki -version"));
  for (const [label, durations] of durationsByLabel) {
    const medianMs = getMedian(durations);
    console.log(`${label}: median ${medianMs.toFixed(0)} ms, ${(medianMs / baselineMs).toFixed(1)} times`);
  }
}

const [mode, ...directories] = Deno.args;
const measure = { tasks: measureTasks, everyday: measureEverydayPrompts, speed: measureSpeed }[mode];
assert.ok(measure, "expected the mode tasks, everyday or speed; see the top of this file");
await measure(...directories.map((directory) => resolve(directory)));
