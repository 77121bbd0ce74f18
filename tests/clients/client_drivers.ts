// For each client: the tool calls that its model makes, and the command that runs it headless against the mock model.
// No command grants a wiki tool, except for Copilot CLI, which has no setting for that.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { spawn } from "node:child_process";

const API_KEY = "mock-key";

function writeFile(file, text, options) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text, options);
}

/** Codex's default model calls its tools from JavaScript. */
const createCodexCall = (name, input) => ({
  name: "exec",
  input: `text(await tools.${name}(${JSON.stringify(input)}))`,
});

/** Returns the TOML that trusting every hook under `/hooks` would add to Codex's configuration. */
async function createCodexHookTrust({ cwd, env }) {
  const server = spawn("codex", ["app-server"], { cwd, env, stdio: ["pipe", "pipe", "ignore"] });
  const sendRequest = (method, params) => server.stdin.write(`${JSON.stringify({ id: method, method, params })}\n`);
  sendRequest("initialize", { clientInfo: { name: "test", version: "1" } });
  let toml = "";
  for await (const line of createInterface({ input: server.stdout })) {
    const { id, result } = JSON.parse(line);
    if (id === "initialize") sendRequest("hooks/list", { cwds: [cwd] });
    if (id !== "hooks/list") continue;
    for (const { key, currentHash } of result.data[0].hooks) {
      const [hash, contentHash] = currentHash.split("/");
      toml += `\n[hooks.state.${JSON.stringify(key)}]\ntrusted_hash = "${hash}"\n`;
      if (contentHash) toml += `trusted_content_hash = "${contentHash}"\n`;
    }
    server.stdin.end();
  }
  return toml;
}

export const CLIENT_DRIVERS = {
  claude: {
    createReadCall: (file_path) => ({ name: "Read", input: { file_path } }),
    createEditCall: (file_path, old_string, new_string) => ({
      name: "Edit",
      input: { file_path, old_string, new_string },
    }),
    createWikiCall: (tool, input, isPlugin) => ({
      name: `mcp__${isPlugin ? "plugin_whywiki_" : ""}whywiki__${tool}`,
      input,
    }),
    prepareRun: ({ url, prompt }) => ({
      args: ["-p", prompt, "--permission-mode", "default", "--allowedTools", "Edit,EnterWorktree"],
      env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: API_KEY, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
    }),
  },
  codex: {
    createShellCall: (cmd) => createCodexCall("exec_command", { cmd, login: false, yield_time_ms: 30_000 }),
    createReadCall: (file) => CLIENT_DRIVERS.codex.createShellCall(`cat ${file}`),
    createEditCall: (file, oldLine, newLine) =>
      createCodexCall(
        "apply_patch",
        ["*** Begin Patch", `*** Update File: ${file}`, "@@", `-${oldLine}`, `+${newLine}`, "*** End Patch"].join("\n"),
      ),
    createWikiCall: (tool, input) => createCodexCall(`mcp__whywiki__${tool}`, input),
    async prepareRun({ url, prompt, cwd, root, env }) {
      const file = join(env.HOME, ".codex/config.toml");
      // `wiki setup -user` may have created the file.
      writeFile(file, "", { flag: "a" });
      const settings = [
        'model_provider = "mock"',
        `model_providers.mock = { name = "mock", base_url = "${url}/v1", wire_api = "responses" }`,
        // The scratch home is below /tmp, and must be read-only as a real one is.
        "sandbox_workspace_write.exclude_slash_tmp = true",
        `projects.${JSON.stringify(root)}.trust_level = "trusted"`,
      ];
      writeFile(file, `${settings.join("\n")}\n${readFileSync(file, "utf8")}`);
      writeFile(file, await createCodexHookTrust({ cwd, env }), { flag: "a" });
      return { args: ["exec", "--sandbox", "workspace-write", prompt] };
    },
  },
  gemini: {
    createReadCall: (file_path) => ({ name: "read_file", input: { file_path } }),
    createEditCall: (file_path, old_string, new_string) => (
      { name: "replace", input: { file_path, old_string, new_string, instruction: "Replace the line" } }
    ),
    createWikiCall: (tool, input) => ({ name: `mcp_whywiki_${tool}`, input }),
    prepareRun({ url, prompt, cwd, env }) {
      const settings = {
        security: { auth: { selectedType: "gemini-api-key" } },
        privacy: { usageStatisticsEnabled: false },
      };
      writeFile(join(env.HOME, ".gemini/settings.json"), JSON.stringify(settings));
      writeFile(join(env.HOME, ".gemini/trustedFolders.json"), JSON.stringify({ [cwd]: "TRUST_FOLDER" }));
      return {
        args: ["--prompt", prompt, "--model", "gemini-2.5-pro", "--approval-mode", "auto_edit"],
        env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: API_KEY, GEMINI_CLI_NO_RELAUNCH: "true" },
      };
    },
  },
  opencode: {
    createReadCall: (filePath) => ({ name: "read", input: { filePath } }),
    createEditCall: (filePath, oldString, newString) => ({ name: "edit", input: { filePath, oldString, newString } }),
    createWikiCall: (tool, input) => ({ name: `whywiki_${tool}`, input }),
    prepareRun({ url, prompt }) {
      const anthropic = { options: { baseURL: `${url}/v1`, apiKey: API_KEY }, models: { mock: {} } };
      return {
        args: ["run", "--model", "anthropic/mock", prompt],
        env: {
          OPENCODE_CONFIG_CONTENT: JSON.stringify({ provider: { anthropic } }),
          OPENCODE_DISABLE_MODELS_FETCH: "1",
          // It tries to install its plugin SDK before it loads a plugin.
          npm_config_offline: "true",
        },
      };
    },
  },
  copilot: {
    createReadCall: (path) => ({ name: "view", input: { path } }),
    createEditCall: (path, old_str, new_str) => ({ name: "edit", input: { path, old_str, new_str } }),
    createWikiCall: (tool, input) => ({ name: `whywiki-${tool}`, input }),
    prepareRun({ url, prompt, cwd, env }) {
      const file = join(env.HOME, ".copilot/config.json");
      writeFile(file, "", { flag: "a" });
      const config = JSON.parse(readFileSync(file, "utf8").replace(/^\/\/.*/gm, "") || "{}");
      writeFile(file, JSON.stringify({ ...config, trustedFolders: [cwd] }));
      return {
        args: ["--prompt", prompt, "--allow-tool", "write", "--allow-tool", "whywiki"],
        env: {
          COPILOT_OFFLINE: "true",
          COPILOT_PROVIDER_TYPE: "anthropic",
          COPILOT_PROVIDER_BASE_URL: url,
          COPILOT_PROVIDER_API_KEY: API_KEY,
          COPILOT_MODEL: "claude-sonnet-4",
        },
      };
    },
  },
};
