import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { getStaticTOMLValue, parseTOML } from "toml-eslint-parser";
import { formatShellLauncher } from "../../src/build/launcher.ts";
import { quoteShellArgument } from "../../src/core/mod.ts";
import { runInShell } from "../agents/agent_project.ts";
import { ISOLATED_GIT_ENV } from "../citations/repository.ts";
import { extractReleaseSnapshot } from "../fixtures/release_snapshot.ts";
import { connectMcpClient, createTempDirectory, runWiki, UNPRIVILEGED_TEMP_DIRECTORY } from "../support/processes.ts";

const FILE_INPUT = { file_path: "src/queue.ts" };

/** For each client that 0.1.0 supported: its files, and the events for which that version registered hooks. */
export const RELEASE_CLIENTS = {
  claude: {
    server: [".mcp.json", "mcpServers"],
    hooksFile: ".claude/settings.local.json",
    skillsDirectory: ".claude/skills",
    startEvent: { hook_event_name: "SessionStart", source: "startup" },
    editEvent: { hook_event_name: "PreToolUse", tool_name: "Edit", tool_input: FILE_INPUT },
  },
  codex: {
    server: [".codex/config.toml", "mcp_servers"],
    hooksFile: ".codex/hooks.json",
    skillsDirectory: ".agents/skills",
    startEvent: { hook_event_name: "SessionStart", source: "startup" },
    editEvent: {
      hook_event_name: "PreToolUse",
      tool_name: "apply_patch",
      tool_input: { command: "*** Begin Patch\n*** Update File: src/queue.ts\n@@\n-  return 1;\n+  return 2;\n" },
    },
  },
  cursor: {
    server: [".cursor/mcp.json", "mcpServers"],
    hooksFile: ".cursor/hooks.json",
    skillsDirectory: ".cursor/skills",
    startEvent: { hook_event_name: "sessionStart" },
    editEvent: { hook_event_name: "postToolUse", tool_name: "Write", tool_input: FILE_INPUT },
  },
  vscode: {
    server: [".vscode/mcp.json", "servers"],
    hooksFile: ".github/hooks/whywiki.json",
    skillsDirectory: ".github/skills",
    startEvent: { hook_event_name: "SessionStart", source: "new" },
    editEvent: {
      hook_event_name: "PreToolUse",
      tool_name: "replace_string_in_file",
      tool_input: { filePath: "src/queue.ts" },
    },
  },
  gemini: {
    server: [".gemini/settings.json", "mcpServers"],
    hooksFile: ".gemini/settings.json",
    skillsDirectory: ".gemini/skills",
    startEvent: { hook_event_name: "SessionStart", source: "startup" },
    editEvent: { hook_event_name: "AfterTool", tool_name: "write_file", tool_input: FILE_INPUT },
  },
};

/**
 * Extracts what version 0.1.0 wrote (see tests/fixtures/make_release.ts), as if the current program had been installed
 * over it: its entries start the current dist/, with the runtime flags of 0.1.0.
 * @param projectName "repository", whose wiki is `.git/whywiki`, or "directory", whose wiki is `../data`.
 */
export function createReleaseFixture(projectName) {
  const tempDirectory = createTempDirectory({ parent: UNPRIVILEGED_TEMP_DIRECTORY });
  const root = Deno.realPathSync(tempDirectory.path);
  const [project, home, binDirectory] = [projectName, "home", "bin"].map((name) => join(root, name));
  const program = join(import.meta.dirname, "../../dist/wiki.js");
  const { token } = extractReleaseSnapshot("0.1.0", { root, deno: Deno.execPath(), program });
  mkdirSync(binDirectory);
  const launcher = formatShellLauncher(quoteShellArgument(Deno.execPath()), quoteShellArgument(program));
  writeFileSync(join(binDirectory, "wiki"), launcher, { mode: 0o755 });
  const env = {
    ...Deno.env.toObject(),
    ...ISOLATED_GIT_ENV,
    HOME: home,
    XDG_DATA_HOME: join(home, "data"),
    XDG_CACHE_HOME: join(home, "cache"),
    PATH: [binDirectory, Deno.env.get("PATH")].join(delimiter),
  };
  const readFile = (file) => readFileSync(join(project, file), "utf8");

  function readServerEntry({ server: [file, key] }) {
    const text = readFile(file);
    return (file.endsWith(".toml") ? getStaticTOMLValue(parseTOML(text)) : JSON.parse(text))[key].whywiki;
  }

  return {
    root,
    project,
    env,
    token,
    readFile,
    readServerEntry,
    /** Runs `wiki` with `args` in the project, asserts that it exits with 0, and returns its JSON output. */
    async runCommand(...args) {
      const result = await runWiki([...args, "-json"], { cwd: project, env });
      assert.equal(result.code, 0, `wiki ${args.join(" ")}\n${result.stdout}${result.stderr}`);
      return result.json();
    },
    /** Starts the server as `client` would, from its settings. */
    connectServer(client) {
      const { command, args } = readServerEntry(client);
      const expandedArgs = args.map((argument) => argument.replace("${workspaceFolder}", project));
      return connectMcpClient(new StdioClientTransport({ command, args: expandedArgs, cwd: project, env }));
    },
    /** Runs each handler that the settings of `client` have for `event`, and returns the outputs that are not empty. */
    async runHooks(client, event, sessionId = crypto.randomUUID()) {
      const handlers = JSON.parse(readFile(client.hooksFile)).hooks[event.hook_event_name]
        .filter(({ matcher = "" }) => new RegExp(matcher).test(event.tool_name ?? event.source))
        .flatMap((entry) => entry.hooks ?? entry);
      // Each handler has its own session, so that a duplicate handler is not silent.
      const results = await Array.fromAsync(handlers, ({ command }, index) => {
        const stdin = JSON.stringify({
          ...event,
          cwd: project,
          session_id: index ? `${sessionId}-${index}` : sessionId,
        });
        return runInShell(command, { stdin, cwd: project, env });
      });
      assert.deepEqual(results.filter(({ code, stderr }) => code || stderr), []);
      return results.map(({ stdout }) => stdout).filter(Boolean);
    },
    [Symbol.dispose]: tempDirectory[Symbol.dispose],
  };
}
