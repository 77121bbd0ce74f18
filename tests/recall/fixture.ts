import { dirname, join } from "node:path";
import { Checkout } from "../../src/citations/checkout.ts";
import { searchCorpora } from "../../src/recall/mod.ts";
import { importTranscripts } from "../../src/recall/transcripts/import_transcripts.ts";
import { createCodeRepository, ISOLATED_GIT_ENV } from "../citations/repository.ts";

/** Creates a repository with one commit, and scratch directories for the user and the clients. */
export function createRecallProject() {
  const repository = createCodeRepository(
    { "src/pool.ts": "export const retries = 3;\n" },
    { initArgs: ["-b", "main"] },
  );
  const { root, outside } = repository;
  const userDirectories = { data: join(outside, "data/whywiki"), cache: join(outside, "cache/whywiki") };
  const agentDirectories = { claude: join(outside, "claude"), codex: join(outside, "codex") };
  const scope = { root, userDirectories };
  const search = (corpus, query, { root: checkoutRoot = root, ...options } = {}) =>
    searchCorpora({ ...scope, root: checkoutRoot }, { corpora: [corpus], query, limit: 100, ...options });
  return {
    ...repository,
    scope,
    agentDirectories,
    policy: { userDirectories, agentDirectories, openCheckout: () => Promise.resolve(new Checkout(root)) },
    env: {
      ...ISOLATED_GIT_ENV,
      XDG_DATA_HOME: join(outside, "data"),
      XDG_CACHE_HOME: join(outside, "cache"),
      CLAUDE_CONFIG_DIR: agentDirectories.claude,
      CODEX_HOME: agentDirectories.codex,
    },
    search,
    commitMessage: (message, ...args) => repository.git("commit", "-q", "--allow-empty", "-m", message, ...args),
    findSubjects: async (query, options) => (await search("commits", query, options)).hits.map((hit) => hit.subject),
    importLogs: () => importTranscripts(scope, agentDirectories),
    /** Returns the first passage of every turn, oldest first. */
    listTurns: async () => (await search("transcripts", "", { order: "oldest" })).hits,
    /** Appends `records` to the log `name` in the scratch directory. A string is written as it is. */
    appendLog(name, records) {
      const file = join(outside, name);
      Deno.mkdirSync(dirname(file), { recursive: true });
      const lines = records.map((record) => typeof record === "string" ? record : `${JSON.stringify(record)}\n`);
      Deno.writeTextFileSync(file, lines.join(""), { append: true });
      return file;
    },
  };
}

/** Adds a commit for each of `messages` to the branch `main` of the repository at `root`, with one git process. */
export async function importCommits(root, messages, { hasParent = true } = {}) {
  const stream = messages.map((message, index) =>
    `commit refs/heads/main\ncommitter Ann <ann@example.com> ${1_700_000_000 + index} +0000\n` +
    `data ${new TextEncoder().encode(message).length}\n${message}\n${
      !index && hasParent ? "from refs/heads/main^0\n" : ""
    }`
  );
  const options = { args: ["fast-import", "--quiet"], cwd: root, env: ISOLATED_GIT_ENV, stdin: "piped" };
  const child = new Deno.Command("git", options).spawn();
  await new Blob([stream.join("")]).stream().pipeTo(child.stdin);
  if (!(await child.status).success) throw new Error("git fast-import failed");
}

let recordCount = 0;
const createTimestamp = () => new Date(Date.UTC(2026, 8, 1, 0, 0, recordCount++)).toISOString();

/** Returns builders for the records of one Claude Code session. */
export function createClaudeSession(cwd, sessionId = "session-1") {
  const createRecord = (type, fields) => ({
    type,
    cwd,
    sessionId,
    uuid: crypto.randomUUID(),
    timestamp: createTimestamp(),
    ...fields,
  });
  const createUser = (content, fields) => createRecord("user", { message: { role: "user", content }, ...fields });
  const createAssistant = (content, fields) =>
    createRecord("assistant", {
      message: {
        role: "assistant",
        content: typeof content === "string" ? [{ type: "text", text: content }] : content,
      },
      ...fields,
    });
  return {
    logName: `claude/projects/project/${sessionId}.jsonl`,
    createRecord,
    createUser,
    createAssistant,
    createTurn: (prompt, reply, fields) => [createUser(prompt, fields), createAssistant(reply, fields)],
  };
}

export const createCodexRecord = (type, payload, fields) => ({
  timestamp: createTimestamp(),
  type,
  payload,
  ...fields,
});

export const createCodexItem = (item, fields) =>
  createCodexRecord("event_msg", { type: "item_completed", item }, fields);

export const createCodexModelMessage = (role, text) =>
  createCodexRecord("response_item", { type: "message", role, content: [{ type: "input_text", text }] });

/** Returns the records of one turn in Codex's legacy history mode, which logs each message twice. */
export const createLegacyCodexTurn = (prompt, reply) => [
  createCodexModelMessage("user", prompt),
  createCodexRecord("event_msg", { type: "user_message", message: prompt }),
  createCodexRecord("event_msg", { type: "agent_message", message: reply }),
  createCodexModelMessage("assistant", reply),
];
