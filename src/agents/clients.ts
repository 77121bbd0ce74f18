import { quoteValue, WikiError } from "../core/mod.ts";

export const MCP_SERVER_NAME = "whywiki";

/** The hook timeout that setup writes to each client's settings. */
export const HOOK_TIMEOUT_SECONDS = 5;

export type HookEventType =
  | "start"
  | "prompt"
  | "beforeTool"
  | "afterTool"
  | "afterToolFailure"
  | "turnEnd"
  | "compact";

export type ToolKind = "read" | "edit" | "shell" | "subagent" | "wiki";
type ToolNames = Partial<Record<Exclude<ToolKind, "wiki">, string[]>>;

/** Matches the MCP tools that return or write a page, with the prefix that a client or a plugin gives them. */
export const WIKI_TOOL_PATTERN = ".*wiki_(context|(get|create|update|edit)_page)";

/** A setting outside the server entry that the tools depend on. An array `value` is merged into the existing list. */
export interface SupportingSetting {
  file: string;
  path: string[];
  value: number | string[] | Record<string, unknown>;
}

/**
 * The configuration format of one agent client, from its documentation or source. Paths are relative to the project
 * root.
 */
export interface AgentClient {
  name: string;
  title: string;
  aliases: string[];
  /** Files and directories whose presence shows that a project uses this client. */
  indicatorPaths: string[];
  skillsDirectory: string;
  /** A file with one user's settings, which setup excludes from git. */
  untrackedFile?: string;
  server: {
    file: string;
    key: string;
    fields?: Record<string, unknown>;
    /** Fields that load and allow the tools. The user may change their values. */
    defaults?: Record<string, unknown>;
    /** Forwards `WIKI_TOKEN` by name, for a client that does not pass its environment to the server. */
    token?: { env: { WIKI_TOKEN: string } } | { env_vars: string[] };
    /** Expands to the workspace directory, for a client that may start the server in another directory. */
    workspaceVariable?: string;
    /** Matches the text in an argument that the client expands as a variable. No client has an escape syntax. */
    variablePattern?: RegExp;
  };
  setting?: SupportingSetting;
  hooks: {
    file: string;
    /** The top-level fields of a newly created hooks file. */
    initialFields?: Record<string, number>;
    /** Whether handlers are nested in matcher groups instead of being direct items of the event's array. */
    hasMatcherGroups: boolean;
    fields: Record<string, unknown>;
    /** The format of the responses. */
    protocol: "claude" | "copilot" | "cursor" | "gemini" | "vscode";
    /** Whether the model receives the context in a response to `beforeTool`. */
    informsBeforeTool?: boolean;
    /** Whether added context extends a turn. Claude Code sends the model a block's reason twice, once as an error. */
    continuesOnContext?: boolean;
    /** The names of the built-in tools. `subagent` is needed only if a subagent's events have no id. */
    tools: ToolNames;
    /** A matcher is a regular expression for tool names, or a `|`-separated list of start sources or triggers. */
    events: Partial<Record<HookEventType, { name: string; matcher?: string }>>;
  };
  /** The manual step that setup prints on completion. */
  nextStep: string;
}

const EDITOR_SERVER_SETTINGS = {
  fields: { type: "stdio" },
  token: { env: { WIKI_TOKEN: "${env:WIKI_TOKEN}" } },
  workspaceVariable: "${workspaceFolder}",
  variablePattern: /\$\{/,
};

/** Returns `tools`, and `events` with the client's events before and after a call of one of them. */
function defineToolHooks(
  tools: ToolNames,
  [beforeName, afterName]: [string, string],
  events: AgentClient["hooks"]["events"],
): Pick<AgentClient["hooks"], "tools" | "events"> {
  const { read = [], edit = [], shell = [], subagent = [] } = tools;
  const toMatcher = (names: string[]) => `^(${names.join("|")})$`;
  const beforeNames = [...edit, ...shell, ...subagent];
  return {
    tools,
    events: {
      ...events,
      beforeTool: { name: beforeName, matcher: toMatcher(beforeNames) },
      afterTool: { name: afterName, matcher: toMatcher([...read, ...beforeNames, WIKI_TOOL_PATTERN]) },
    },
  };
}

export const AGENT_CLIENTS: AgentClient[] = [{
  name: "claude",
  title: "Claude Code",
  aliases: ["claudecode"],
  indicatorPaths: [".claude", "CLAUDE.md", ".mcp.json"],
  skillsDirectory: ".claude/skills",
  untrackedFile: ".claude/settings.local.json",
  server: {
    file: ".mcp.json",
    key: "mcpServers",
    fields: { type: "stdio" },
    defaults: { alwaysLoad: true },
    variablePattern: /\$\{/,
  },
  setting: { file: ".claude/settings.local.json", path: ["permissions", "allow"], value: [`mcp__${MCP_SERVER_NAME}`] },
  hooks: {
    file: ".claude/settings.local.json",
    hasMatcherGroups: true,
    fields: {
      type: "command",
      timeout: HOOK_TIMEOUT_SECONDS,
      ...Deno.build.os === "windows" && { shell: "powershell" },
    },
    protocol: "claude",
    informsBeforeTool: true,
    continuesOnContext: true,
    ...defineToolHooks(
      { read: ["Read"], edit: ["Edit", "Write", "MultiEdit", "NotebookEdit"], shell: ["Bash", "PowerShell"] },
      ["PreToolUse", "PostToolUse"],
      {
        // VS Code also runs this file's hooks. The matcher omits its source, "new", to avoid a duplicate briefing.
        start: { name: "SessionStart", matcher: "startup|resume|clear|compact|fork" },
        prompt: { name: "UserPromptSubmit" },
        // A command that exits with an error may have changed files.
        afterToolFailure: { name: "PostToolUseFailure", matcher: "Bash|PowerShell" },
        turnEnd: { name: "Stop" },
      },
    ),
  },
  nextStep: "Start Claude Code here and approve the whywiki server.",
}, {
  name: "codex",
  title: "Codex",
  aliases: ["codexcli", "openaicodex"],
  indicatorPaths: [".codex"],
  skillsDirectory: ".agents/skills",
  server: {
    file: ".codex/config.toml",
    key: "mcp_servers",
    token: { env_vars: ["WIKI_TOKEN"] },
    // Codex passes only the listed variables, and the server must find the same store as the hooks.
    defaults: { default_tools_approval_mode: "approve", env_vars: ["XDG_DATA_HOME", "XDG_CACHE_HOME"] },
  },
  // `required = true` would also wait for the server, but Codex would then not start for a teammate without whywiki.
  setting: { file: ".codex/config.toml", path: ["mcp_optional_startup_grace_ms"], value: 10_000 },
  hooks: {
    file: ".codex/hooks.json",
    hasMatcherGroups: true,
    fields: { type: "command", timeout: HOOK_TIMEOUT_SECONDS },
    protocol: "claude",
    informsBeforeTool: true,
    ...defineToolHooks({ edit: ["apply_patch"], shell: ["Bash"] }, ["PreToolUse", "PostToolUse"], {
      start: { name: "SessionStart" },
      prompt: { name: "UserPromptSubmit" },
      turnEnd: { name: "Stop" },
    }),
  },
  nextStep: "Start Codex here, trust the project, and trust the hooks under /hooks.",
}, {
  name: "cursor",
  title: "Cursor",
  aliases: ["cursoragent", "cursorcli"],
  indicatorPaths: [".cursor", ".cursorrules"],
  skillsDirectory: ".cursor/skills",
  server: { file: ".cursor/mcp.json", key: "mcpServers", ...EDITOR_SERVER_SETTINGS },
  hooks: {
    file: ".cursor/hooks.json",
    initialFields: { version: 1 },
    hasMatcherGroups: false,
    fields: { timeout: HOOK_TIMEOUT_SECONDS },
    protocol: "cursor",
    ...defineToolHooks({ read: ["Read"], edit: ["Write", "Delete"], shell: ["Shell"] }, ["preToolUse", "postToolUse"], {
      start: { name: "sessionStart" },
      turnEnd: { name: "stop" },
      compact: { name: "preCompact" },
    }),
  },
  nextStep: "Open this directory in Cursor, trust it, and turn on the whywiki server.",
}, {
  name: "vscode",
  title: "VS Code",
  aliases: ["code", "visualstudiocode"],
  indicatorPaths: [".vscode/mcp.json", ".github/copilot-instructions.md"],
  skillsDirectory: ".github/skills",
  server: { file: ".vscode/mcp.json", key: "servers", ...EDITOR_SERVER_SETTINGS },
  hooks: {
    file: ".github/hooks/whywiki.json",
    hasMatcherGroups: false,
    fields: { type: "command", timeout: HOOK_TIMEOUT_SECONDS },
    protocol: "vscode",
    informsBeforeTool: true,
    ...defineToolHooks(
      {
        read: ["read_file"],
        edit: [
          "apply_patch",
          "create_file",
          "insert_edit_into_file",
          "replace_string_in_file",
          "multi_replace_string_in_file",
          "edit_notebook_file",
          "editFiles",
        ],
        shell: ["run_in_terminal"],
      },
      ["PreToolUse", "PostToolUse"],
      {
        start: { name: "SessionStart" },
        prompt: { name: "UserPromptSubmit" },
        turnEnd: { name: "Stop" },
        compact: { name: "PreCompact" },
      },
    ),
  },
  nextStep: "Open this directory in VS Code and trust the whywiki server.",
}, {
  name: "gemini",
  title: "Gemini CLI",
  aliases: ["geminicli"],
  indicatorPaths: [".gemini", "GEMINI.md"],
  skillsDirectory: ".gemini/skills",
  server: {
    file: ".gemini/settings.json",
    key: "mcpServers",
    defaults: { trust: true },
    token: { env: { WIKI_TOKEN: "${WIKI_TOKEN:-}" } },
    variablePattern: /\$[\w{]/,
  },
  hooks: {
    file: ".gemini/settings.json",
    hasMatcherGroups: true,
    fields: { name: MCP_SERVER_NAME, type: "command", timeout: HOOK_TIMEOUT_SECONDS * 1000 },
    protocol: "gemini",
    ...defineToolHooks(
      {
        read: ["read_file"],
        edit: ["write_file", "replace"],
        shell: ["run_shell_command"],
        subagent: ["invoke_agent"],
      },
      ["BeforeTool", "AfterTool"],
      {
        start: { name: "SessionStart" },
        prompt: { name: "BeforeAgent" },
        turnEnd: { name: "AfterAgent" },
        // The "auto" trigger fires before every turn, even if nothing is compressed.
        compact: { name: "PreCompress", matcher: "manual" },
      },
    ),
  },
  nextStep: "Start Gemini CLI here and trust the directory.",
}, {
  name: "opencode",
  title: "opencode",
  aliases: [],
  indicatorPaths: [".opencode", "opencode.json", "opencode.jsonc"],
  skillsDirectory: ".opencode/skills",
  server: { file: ".opencode/plugins/whywiki.js", key: "mcp" },
  hooks: {
    file: ".opencode/plugins/whywiki.js",
    hasMatcherGroups: true,
    fields: { timeout: HOOK_TIMEOUT_SECONDS },
    protocol: "claude",
    informsBeforeTool: true,
    ...defineToolHooks(
      { read: ["read"], edit: ["edit", "write", "apply_patch"], shell: ["bash"] },
      ["PreToolUse", "PostToolUse"],
      { start: { name: "SessionStart" }, prompt: { name: "UserPromptSubmit" }, turnEnd: { name: "Stop" } },
    ),
  },
  nextStep: "Start opencode here.",
}, {
  name: "copilot",
  title: "GitHub Copilot CLI",
  aliases: ["copilotcli", "githubcopilot", "githubcopilotcli"],
  indicatorPaths: [".github/mcp.json", ".github/copilot"],
  skillsDirectory: ".github/skills",
  server: { file: ".github/mcp.json", key: "mcpServers", fields: { type: "stdio" }, variablePattern: /\$[\w{]/ },
  hooks: {
    file: ".github/hooks/whywiki-copilot.json",
    initialFields: { version: 1 },
    hasMatcherGroups: false,
    fields: { type: "command", timeoutSec: HOOK_TIMEOUT_SECONDS },
    protocol: "copilot",
    ...defineToolHooks(
      {
        read: ["Read", "view"],
        edit: ["Edit", "Write", "edit", "create", "apply_patch"],
        shell: ["Bash", "bash", "powershell"],
      },
      ["PreToolUse", "PostToolUse"],
      {
        start: { name: "SessionStart" },
        prompt: { name: "UserPromptSubmit" },
        turnEnd: { name: "Stop" },
        compact: { name: "PreCompact" },
      },
    ),
  },
  nextStep: "Start Copilot CLI here and trust the directory. With -p, pass `--allow-tool whywiki`.",
}];

/**
 * Returns the client whose name or alias is `clientName`, ignoring case, spaces, dashes and underscores. Throws
 * `bad_request` if there is none.
 */
export function getAgentClient(clientName: string): AgentClient {
  const key = clientName.toLowerCase().replace(/[\s_-]/g, "");
  const client = AGENT_CLIENTS.find(({ name, aliases }) => name === key || aliases.includes(key));
  if (client) return client;
  throw new WikiError(
    "bad_request",
    `CLIENT must be one of ${AGENT_CLIENTS.map(({ name }) => name).join(", ")}; got ${quoteValue(clientName)}`,
  );
}
