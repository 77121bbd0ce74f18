import assert from "node:assert/strict";
import { startServer } from "../support/processes.ts";
import { createAgentProject } from "./agent_project.ts";

// The Russian word makes the hook load a stemmer synchronously.
const PROMPT = "Срочно: the bank locks our merchant account when the settlement upload is retried too often.";
const DECISION = "Cap settlement upload retries\n\nThe bank locks the merchant account on a fourth upload.";
const PAGE = "# Settlement\n\nThe bank unlocks a merchant account an hour after a retried upload.\n";

async function sendPrompt(project) {
  const event = { hook_event_name: "UserPromptSubmit", session_id: "session", cwd: project.root, prompt: PROMPT };
  const { stdout } = await project.wiki(["hook", "claude"], {
    stdin: JSON.stringify(event),
    signal: AbortSignal.timeout(30_000),
  });
  return stdout && JSON.parse(stdout).hookSpecificOutput.additionalContext;
}

for (const mode of ["repository", "private", "remote"]) {
  Deno.test(`the prompt hook recalls a page and a commit in ${mode} mode`, async () => {
    using project = createAgentProject();
    await using server = mode === "remote" ? await startServer(["-data", `${project.outside}/server`]) : undefined;
    project.git("commit", "-q", "--allow-empty", "-m", DECISION);
    const modeFlags = { repository: [], private: ["-private"], remote: ["-remote", server?.url] }[mode];
    assert.equal((await project.wiki(["setup", "claude", ...modeFlags])).code, 0);
    assert.equal((await project.wiki(["put", "settlement"], { stdin: PAGE })).code, 0);
    const text = await sendPrompt(project);
    assert.match(text, /^\[page settlement@1, \d{4}-.*\]\n> # Settlement\n> The bank unlocks/m);
    assert.match(text, /^\[commit .*\]\n> Cap settlement upload retries$/m);
  });
}
