import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { getAgentClient } from "../../src/agents/mod.ts";
import { PLUGIN_CLIENT_NAMES, PluginSetup, ProjectSetup } from "../../src/agents/setup.ts";
import { createTempDirectory } from "../support/processes.ts";
import { createAgentProject } from "./agent_project.ts";

const USER_SETTINGS = {
  "claude/settings.json": '{\n  "permissions": {\n    "allow": ["Read"]\n  }\n}\n',
  "codex/config.toml": 'model = "m"\n\n[mcp_servers.other]\ncommand = "other"\n',
  "copilot/mcp-config.json": '{\n  "mcpServers": {\n    "other": { "command": "other" }\n  }\n}\n',
};

/** Returns the text of each file below `directory` by path, with null for a directory. */
function takeSnapshot(directory) {
  return Object.fromEntries(
    readdirSync(directory, { recursive: true, withFileTypes: true }).map((entry) => {
      const path = join(entry.parentPath, entry.name);
      return [relative(directory, path), entry.isFile() ? readFileSync(path, "utf8") : null];
    }),
  );
}

for (const name of PLUGIN_CLIENT_NAMES) {
  Deno.test(`the ${name} plugin`, async (test) => {
    using home = createTempDirectory();
    for (const [file, text] of Object.entries(USER_SETTINGS)) {
      mkdirSync(dirname(join(home.path, file)));
      writeFileSync(join(home.path, file), text);
    }
    const directories = Object.fromEntries(PLUGIN_CLIENT_NAMES.map((name) => [name, join(home.path, name)]));
    const runSetup = (action) => {
      const plugin = new PluginSetup(getAgentClient(name), directories);
      plugin[action]([]);
      plugin.apply();
      return plugin.files.changes;
    };
    const originalFiles = takeSnapshot(home.path);
    await test.step("has the server, the hooks and the skills", () => {
      const text = runSetup("add").map(({ after }) => after).join("\n");
      for (const pattern of [/WIKI_PLUGIN/, /wiki hook \w+ -plugin/, /name: wiki-conventions/]) {
        assert.match(text, pattern);
      }
    });
    await test.step("is unchanged by a second setup", () => assert.deepEqual(runSetup("add"), []));
    await test.step("is removed without a trace", () => {
      runSetup("remove");
      assert.deepEqual(takeSnapshot(home.path), originalFiles);
    });
  });
}

Deno.test("a user's plugin", async (test) => {
  using project = createAgentProject();
  const startEvent = JSON.stringify({ hook_event_name: "SessionStart", session_id: "one", cwd: project.root });
  const runHook = async (...flags) => (await project.wiki(["hook", "claude", ...flags], { stdin: startEvent })).stdout;
  const countTools = async () => {
    const stdin = '{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n';
    return (await project.wiki(["-stdio"], { stdin, env: { WIKI_PLUGIN: "claude" } })).json().result.tools.length;
  };
  const originalFiles = project.takeSnapshot();

  await test.step("is not written by a dry run", async () => {
    const { stdout } = await project.wiki(["setup", "gemini", "-user", "-dry-run"], { env: { GEMINI_CLI_HOME: "" } });
    assert.match(stdout, /Would create .*gemini-extension\.json/);
    assert.deepEqual(takeSnapshot(project.home), {});
  });
  await test.step("takes no flag that selects a wiki", async () => {
    assert.match((await project.wiki(["setup", "gemini", "-user", "-private"])).stderr, /applies to one project/);
  });
  await test.step("is silent without a wiki", async () => {
    assert.deepEqual([await runHook("-plugin"), await countTools()], ["", 0]);
  });
  await test.step("creates nothing without a wiki", () => {
    assert.deepEqual([project.takeSnapshot(), takeSnapshot(project.home)], [originalFiles, {}]);
  });
  project.write({ ".wiki/rules.md": "---\npinned: true\n---\nNever on a Friday.\n" });
  await test.step("serves a repository that has a wiki", async () => assert.ok(await countTools() > 0));
  await test.step("and a project's hook give one briefing", async () => {
    const outputs = await Promise.all([runHook("-plugin"), runHook()]);
    assert.equal(outputs.filter((output) => output.includes("Friday")).length, 1);
  });
  await test.step("yields to a project's server with other arguments", async () => {
    const whywiki = { command: "wiki", args: ["-stdio", "-tools", "core"] };
    project.write({ ".mcp.json": JSON.stringify({ mcpServers: { whywiki } }) });
    assert.equal(await countTools(), 0);
  });
});

Deno.test("removing one client keeps the skills that another reads from the same directory", () => {
  using project = createAgentProject();
  const setup = new ProjectSetup(project.root);
  for (const name of ["vscode", "copilot"]) setup.addClients(getAgentClient(name), { isRemote: false });
  setup.removeClients(getAgentClient("vscode"));
  setup.apply();
  assert.match(project.readFile(".github/skills/wiki-conventions/SKILL.md"), /Maintaining the wiki/);
});
