import assert from "node:assert/strict";
import { createAgentProject } from "../agents/agent_project.ts";
import { WIKI_COMMAND } from "../support/processes.ts";

// Measures the wall time and the CPU time of complete `wiki hook` processes, including git, as multiples of
// `wiki -version`. The wiki is in repository mode. Each page cites one function, and has code spans that name others.
// Usage: hook.ts [RUNS] [PAGES]

const [RUN_COUNT = 21, PAGE_COUNT = 300] = Deno.args.map(Number);
const FILE_COUNT = Math.ceil(PAGE_COUNT / 2);
const getFilePath = (index) => `src/part${index % 20}/file${index}.ts`;
const createSource = (index, value = 0) =>
  ["load", "save", "parse", "format"].map((verb) => `export function ${verb}Item${index}() {\n  return ${value};\n}\n`)
    .join("\n");
const [CITED_FILE, UNCITED_FILE] = [getFilePath(7), "src/uncited.ts"];

using project = createAgentProject({
  ...Object.fromEntries(Array.from({ length: FILE_COUNT }, (_, index) => [getFilePath(index), createSource(index)])),
  [UNCITED_FILE]: createSource("Uncited"),
});
for (let index = 0; index < PAGE_COUNT; index++) {
  const [fileIndex, otherIndex] = [index >> 1, (index * 7 + 1) % FILE_COUNT];
  const pin = await project.pin(`${getFilePath(fileIndex)}#${index % 2 ? "save" : "load"}Item${fileIndex}`);
  const body = `Decision ${index} keeps the queue short. `.repeat(20) +
    `\n\n\`parseItem${otherIndex}\` in \`${getFilePath(otherIndex)}\` reads \`MAX_ITEMS\`, so run \`make test\`.`;
  project.write({ [`.wiki/s${index % 10}/p${index}.md`]: `---\ncode:\n  - ${pin}\n---\n# P${index}\n\n${body}\n` });
}
project.commit();
assert.equal((await project.wiki(["search", "queue"])).code, 0);

/** Returns `wallMs` and `cpuMs`. Asserts that the output matches `expectedOutput`, and that nothing failed. */
function measureProcess(args, event, expectedOutput, env = {}) {
  const input = JSON.stringify({ session_id: crypto.randomUUID(), cwd: project.root, ...event });
  const output = new Deno.Command("bash", {
    args: ["-c", 'TIMEFORMAT="%3R %3U %3S"; time "$@" <<< "$0"', input, ...WIKI_COMMAND, ...args],
    cwd: project.root,
    env: { ...project.env, ...env, LC_ALL: "C" },
  }).outputSync();
  const [stdout, stderr] = [output.stdout, output.stderr].map((bytes) => new TextDecoder().decode(bytes));
  assert.match(stdout, expectedOutput);
  assert.match(stderr, /^[\d.]+ [\d.]+ [\d.]+\n$/);
  const [wallMs, userMs, systemMs] = stderr.split(" ").map((seconds) => 1000 * Number(seconds));
  return { wallMs, cpuMs: userMs + systemMs };
}

const HOOK_ARGS = ["hook", "claude", "-verbose"];
const getMedian = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Alternates the hook with `wiki -version`, so that a change in load affects both. The first run fills the caches. */
function measureHook(label, event, expectedOutput = /^$/, createEnv = () => ({})) {
  measureProcess(HOOK_ARGS, event, expectedOutput);
  const [versionTimes, hookTimes] = [[], []];
  for (let run = 0; run < RUN_COUNT; run++) {
    versionTimes.push(measureProcess(["-version"], {}, /whywiki/));
    hookTimes.push(measureProcess(HOOK_ARGS, event, expectedOutput, createEnv()));
  }
  const formatMedian = (field) => {
    const [versionMs, hookMs] = [versionTimes, hookTimes].map((times) => getMedian(times.map((time) => time[field])));
    return `${hookMs.toFixed(0)} ms, ${(hookMs / versionMs).toFixed(2)} times wiki -version`;
  };
  console.log(`${label}: wall ${formatMedian("wallMs")}; CPU ${formatMedian("cpuMs")}`);
}

const createToolEvent = (hook_event_name, tool_name, tool_input) => ({ hook_event_name, tool_name, tool_input });
const createRead = (file_path) => createToolEvent("PostToolUse", "Read", { file_path });
const createEdit = (file_path, old_string) =>
  createToolEvent("PreToolUse", "Edit", { file_path, old_string, new_string: `async ${old_string}` });
const createCommand = (name, command) => ({ ...createToolEvent(name, "Bash", { command }), session_id: "shell" });
measureHook("End of a turn, nothing changed", { hook_event_name: "Stop" });
measureHook("Before a read-only command", createCommand("PreToolUse", "git status"));
measureHook("Before another command", createCommand("PreToolUse", "make"));
measureHook("After another command", createCommand("PostToolUse", "make"));
measureHook("Read, no page applies", createRead(UNCITED_FILE));
measureHook("Edit, no page applies", createEdit(UNCITED_FILE, "function loadItem"));
measureHook("Read, file as cited", createRead(CITED_FILE), /fresh/);
measureHook("Held edit, file as cited", createEdit(CITED_FILE, "function loadItem"), /deny.*fresh/);
const createEmptyCache = () => ({ XDG_CACHE_HOME: Deno.makeTempDirSync({ dir: project.outside }) });
measureHook("Read, first parse of the file", createRead(CITED_FILE), /fresh/, createEmptyCache);
project.write({ [CITED_FILE]: createSource(7, 1) });
measureHook("Read, file changed", createRead(CITED_FILE), /changed/);
measureHook("Briefing, one file changed", { hook_event_name: "SessionStart" }, /briefing/);
