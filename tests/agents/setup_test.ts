import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, lstatSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { AGENT_CLIENTS } from "../../src/agents/clients.ts";
import { ProjectSetup } from "../../src/agents/setup.ts";
import { TomlSettings } from "../../src/agents/toml_settings.ts";
import { computeSha256 } from "../../src/core/mod.ts";
import { AGENT_SKILLS } from "../../src/operations/skills.ts";
import { connectMcpClient } from "../support/processes.ts";
import { createAgentProject, runInShell } from "./agent_project.ts";

const [CLAUDE, CODEX] = AGENT_CLIENTS;

function installClient(root, client, options = {}) {
  const project = new ProjectSetup(root);
  project.addClients(client, options);
  project.apply();
  return { changes: project.listChanges({}), userModifiedFiles: project.userModifiedFiles };
}

function uninstallClient(root, client) {
  const project = new ProjectSetup(root);
  project.removeClients(client);
  project.apply();
  return { changes: project.listChanges({}) };
}

Deno.test("setup writes each client's files in that client's format", () => {
  using fixture = createAgentProject();
  for (const client of AGENT_CLIENTS) installClient(fixture.root, client, { isRemote: true });
  const server = { command: "wiki", args: ["-stdio"] };
  const args = ["-stdio", "-repo", "${workspaceFolder}"];
  const editorServers = { whywiki: { type: "stdio", ...server, args, env: { WIKI_TOKEN: "${env:WIKI_TOKEN}" } } };
  const formatHookCommand = (name) => `wiki hook ${name} 2>/dev/null || true`;
  const createHandler = (name) => ({ type: "command", timeout: 5, command: formatHookCommand(name) });
  const claudeTools = "Edit|Write|MultiEdit|NotebookEdit|Bash|PowerShell";
  const geminiTools = "write_file|replace|run_shell_command|invoke_agent";
  const wikiTools = ".*wiki_(context|(get|create|update|edit)_page)";

  assert.deepEqual(fixture.readJson(".mcp.json"), {
    mcpServers: { whywiki: { type: "stdio", ...server, alwaysLoad: true } },
  });
  assert.deepEqual(fixture.readJson(".claude/settings.local.json").hooks, {
    SessionStart: [{ matcher: "startup|resume|clear|compact|fork", hooks: [createHandler("claude")] }],
    UserPromptSubmit: [{ hooks: [createHandler("claude")] }],
    PreToolUse: [{ matcher: `^(${claudeTools})$`, hooks: [createHandler("claude")] }],
    PostToolUse: [{ matcher: `^(Read|${claudeTools}|${wikiTools})$`, hooks: [createHandler("claude")] }],
    PostToolUseFailure: [{ matcher: "Bash|PowerShell", hooks: [createHandler("claude")] }],
    Stop: [{ hooks: [createHandler("claude")] }],
  });
  assert.equal(
    fixture.readFile(".codex/config.toml"),
    'mcp_optional_startup_grace_ms = 10000\n[mcp_servers.whywiki]\ncommand = "wiki"\nargs = ["-stdio"]\n' +
      'default_tools_approval_mode = "approve"\nenv_vars = ["XDG_DATA_HOME", "XDG_CACHE_HOME", "WIKI_TOKEN"]\n',
  );
  assert.deepEqual(fixture.readJson(".codex/hooks.json").hooks, {
    SessionStart: [{ hooks: [createHandler("codex")] }],
    UserPromptSubmit: [{ hooks: [createHandler("codex")] }],
    PreToolUse: [{ matcher: "^(apply_patch|Bash)$", hooks: [createHandler("codex")] }],
    PostToolUse: [{ matcher: `^(apply_patch|Bash|${wikiTools})$`, hooks: [createHandler("codex")] }],
    Stop: [{ hooks: [createHandler("codex")] }],
  });
  const cursor = { timeout: 5, command: formatHookCommand("cursor") };
  assert.deepEqual(fixture.readJson(".cursor/mcp.json"), { mcpServers: editorServers });
  assert.deepEqual(fixture.readJson(".cursor/hooks.json"), {
    version: 1,
    hooks: {
      sessionStart: [cursor],
      preToolUse: [{ matcher: "^(Write|Delete|Shell)$", ...cursor }],
      postToolUse: [{ matcher: `^(Read|Write|Delete|Shell|${wikiTools})$`, ...cursor }],
      stop: [cursor],
      preCompact: [cursor],
    },
  });
  const vscode = [createHandler("vscode")];
  assert.deepEqual(fixture.readJson(".vscode/mcp.json"), { servers: editorServers });
  assert.deepEqual(fixture.readJson(".github/hooks/whywiki.json").hooks, {
    SessionStart: vscode,
    UserPromptSubmit: vscode,
    PreToolUse: vscode,
    PostToolUse: vscode,
    Stop: vscode,
    PreCompact: vscode,
  });
  const hooks = [{ ...createHandler("gemini"), name: "whywiki", timeout: 5000 }];
  assert.deepEqual(fixture.readJson(".gemini/settings.json"), {
    mcpServers: { whywiki: { ...server, trust: true, env: { WIKI_TOKEN: "${WIKI_TOKEN:-}" } } },
    hooks: {
      SessionStart: [{ hooks }],
      BeforeAgent: [{ hooks }],
      BeforeTool: [{ matcher: `^(${geminiTools})$`, hooks }],
      AfterTool: [{ matcher: `^(read_file|${geminiTools}|${wikiTools})$`, hooks }],
      AfterAgent: [{ hooks }],
      PreCompress: [{ matcher: "manual", hooks }],
    },
  });
  for (const directory of [".claude", ".agents", ".cursor", ".github", ".gemini"]) {
    for (const { name, file } of AGENT_SKILLS) {
      assert.equal(fixture.readFile(`${directory}/skills/${name}/SKILL.md`), file);
    }
  }
});

Deno.test("removal after repeated setups restores the project byte for byte", () => {
  const otherHooks = '[{"hooks": [{"command": "other hook claude"}]}]';
  const populatedJson =
    `{\n    // mine\n    "servers": {}, "mcpServers": { "a": {} },\n    "hooks": {"PreToolUse": ${otherHooks}, "SessionStart": []}\n}`;
  const jsonTexts = [
    undefined,
    "",
    "{}",
    "{\n}\n",
    "// soon",
    '{"version":1}',
    populatedJson,
    `\uFEFF${populatedJson.replaceAll("\n", " \r\n")}`,
  ];
  const tomlTexts = [undefined, "", "\n", "# soon", '\uFEFFmodel = "m"\r\n[mcp_servers.a]\r\nurl = "u" # mine\r\n'];
  using fixture = createAgentProject();
  Deno.mkdirSync(join(fixture.root, ".claude"));
  for (const [index, text] of jsonTexts.entries()) {
    for (const { server, hooks } of text === undefined ? [] : AGENT_CLIENTS) {
      // A script belongs to setup alone.
      if (server.file.endsWith(".js")) continue;
      fixture.write({
        [server.file]: server.file.endsWith(".toml") ? tomlTexts[index] ?? "a = 1" : text,
        [hooks.file]: text,
      });
    }
    const before = fixture.takeSnapshot();
    for (const client of AGENT_CLIENTS) {
      installClient(fixture.root, client, { tools: "core" });
      installClient(fixture.root, client);
      assert.deepEqual(installClient(fixture.root, client).changes, []);
      assert.equal(
        fixture.readFile(client.hooks.file).split(`wiki hook ${client.name}`).length - 1,
        Object.keys(client.hooks.events).length,
      );
      assert.doesNotMatch(fixture.readFile(client.server.file) + fixture.readFile(client.hooks.file), /core/);
      uninstallClient(fixture.root, client);
      assert.deepEqual(fixture.takeSnapshot(), before);
      assert.deepEqual(uninstallClient(fixture.root, client).changes, []);
    }
  }
});

Deno.test("user edits made after setup are preserved", async (context) => {
  using fixture = createAgentProject();
  for (const client of [CLAUDE, CODEX]) installClient(fixture.root, client);
  const settings = fixture.readJson(".claude/settings.local.json");
  settings.hooks.PreToolUse[0].hooks.push({ command: "mine" });
  const skill = ".claude/skills/wiki-query/SKILL.md", crlfSkill = ".claude/skills/wiki-lint/SKILL.md";
  fixture.write({
    ".claude/settings.local.json": JSON.stringify(settings),
    ".codex/config.toml": `${
      fixture.readFile(".codex/config.toml")
    }enabled = false\n\n# theirs\n[mcp_servers.b]\nurl = "u"\n`,
    [skill]: "My own\n",
    [crlfSkill]: fixture.readFile(crlfSkill).replaceAll("\n", "\r\n"),
  });

  await context.step("by a second setup", () => {
    const secondInstallation = installClient(fixture.root, CLAUDE);
    assert.deepEqual([secondInstallation.changes, secondInstallation.userModifiedFiles], [[], [skill]]);
    installClient(fixture.root, CODEX, { tools: "core" });
    assert.equal(
      new TomlSettings(fixture.readFile(".codex/config.toml")).get(["mcp_servers", "whywiki", "enabled"]),
      false,
    );
  });

  await context.step("by removal", () => {
    for (const client of [CLAUDE, CODEX]) uninstallClient(fixture.root, client);
    assert.deepEqual(fixture.readJson(".claude/settings.local.json").hooks, {
      PreToolUse: [{ matcher: settings.hooks.PreToolUse[0].matcher, hooks: [{ command: "mine" }] }],
    });
    assert.equal(fixture.readFile(".codex/config.toml").trim(), '# theirs\n[mcp_servers.b]\nurl = "u"');
    assert.deepEqual(
      [readdirSync(join(fixture.root, ".claude/skills")), fixture.readFile(skill)],
      [["wiki-query"], "My own\n"],
    );
  });
});

Deno.test("a skill installed by an older version is replaced", () => {
  using fixture = createAgentProject();
  installClient(fixture.root, CLAUDE);
  const skill = `.claude/skills/${AGENT_SKILLS[0].name}/SKILL.md`, manifestFile = ".git/.whywiki-setup-claude.json";
  fixture.write({
    [skill]: "old",
    [manifestFile]: fixture.readFile(manifestFile).replace(computeSha256(AGENT_SKILLS[0].file), computeSha256("old")),
  });
  installClient(fixture.root, CLAUDE);
  assert.equal(fixture.readFile(skill), AGENT_SKILLS[0].file);
});

Deno.test("a file that cannot be edited safely aborts setup with no change", () => {
  for (
    const [client, file, text, cause] of [
      [CLAUDE, ".claude/settings.local.json", '{\n"a": 1\n"b": 2}', /settings.local.json: .*line 3: comma expected/],
      [CLAUDE, ".claude/settings.local.json", '{"hooks": {"PreToolUse": {}}}', /hooks.PreToolUse is not an array/],
      [CLAUDE, ".mcp.json", "[]", /top level/],
      [CLAUDE, ".mcp.json", new Uint8Array([255, 254, 123, 0, 125, 0]), /not valid UTF-8/],
      [CLAUDE, ".mcp.json", '{"mcpServers": {"whywiki": {"url": "u"}}}', /setup did not write/],
      [CLAUDE, ".claude/skills", "a file", /cannot edit .claude\/skills/],
      [CODEX, ".codex/config.toml", "a = 1\nb = c\n", /not valid TOML \(line 2/],
      [CODEX, ".codex/config.toml", "mcp_servers = { a = {} }", /written inline/],
    ]
  ) {
    using fixture = createAgentProject({ [file]: text }, { git: false });
    const before = fixture.takeSnapshot();
    assert.throws(() => installClient(fixture.root, client), cause);
    assert.deepEqual(fixture.takeSnapshot(), before);
  }
});

Deno.test("a path that the client would expand is rejected", () => {
  using fixture = createAgentProject({}, { git: false });
  const fixedCommand = { program: ["/bin/wiki"], flags: { data: "/a/$HOME" } };
  assert.throws(() => installClient(fixture.root, AGENT_CLIENTS[4], { fixedCommand }), /as a variable/);
});

Deno.test("a symbolic link out of the working tree or into .git is not written through", () => {
  for (const [link, target] of [[".claude", "../home"], [".mcp.json", "../home/mine.json"], [".claude", ".git"]]) {
    using fixture = createAgentProject();
    Deno.writeTextFileSync(join(fixture.home, "mine.json"), "{}");
    symlinkSync(target, join(fixture.root, link));
    assert.throws(() => installClient(fixture.root, CLAUDE), /leads out of the working tree/);
    assert.deepEqual([readdirSync(fixture.home), fixture.readFile("../home/mine.json")], [["mine.json"], "{}"]);
  }
});

Deno.test("a teammate's setup accepts the committed entries and changes none", () => {
  using fixture = createAgentProject();
  for (const client of AGENT_CLIENTS) installClient(fixture.root, client);
  fixture.commit();
  fixture.git("clone", "-q", ".", "../clone");
  for (const client of AGENT_CLIENTS) {
    const { changes } = installClient(join(fixture.outside, "clone"), client);
    const expected = client === CLAUDE ? ["create .claude/settings.local.json"] : [];
    assert.deepEqual(changes.map(({ action, file }) => `${action} ${file}`), expected);
  }
});

Deno.test("setup adds Claude Code's local settings to info/exclude once, and -remove deletes the pattern", () => {
  using fixture = createAgentProject();
  fixture.write({ ".git/info/exclude": "*.log\n" });
  installClient(fixture.root, CLAUDE);
  installClient(fixture.root, CLAUDE);
  assert.equal(fixture.readFile(".git/info/exclude"), "*.log\n/.claude/settings.local.json\n");
  uninstallClient(fixture.root, CLAUDE);
  assert.equal(fixture.readFile(".git/info/exclude"), "*.log\n");
});

Deno.test("committed entries with another machine's paths are made portable", () => {
  using fixture = createAgentProject();
  const flags = { data: "/home/ann/shop/.git/whywiki", repo: "/home/ann/shop" };
  installClient(fixture.root, CODEX, {
    fixedCommand: { program: ["/opt/deno", "run", "wiki.js"], flags },
    tools: "core",
  });
  fixture.commit();
  fixture.git("clone", "-q", ".", "../clone");
  installClient(join(fixture.outside, "clone"), CLAUDE);
  assert.match(fixture.readFile("../clone/.codex/config.toml"), /"wiki"\nargs = \["-stdio", "-tools", "core"\]/);
  assert.deepEqual(
    fixture.readJson("../clone/.codex/hooks.json").hooks.SessionStart.flatMap(({ hooks }) =>
      hooks.map(({ command }) => command)
    ),
    ["wiki hook codex 2>/dev/null || true"],
  );
});

Deno.test("a hook succeeds silently for a teammate without whywiki", async () => {
  using fixture = createAgentProject();
  installClient(fixture.root, AGENT_CLIENTS[2]);
  const [{ command }] = fixture.readJson(".cursor/hooks.json").hooks.sessionStart;
  assert.deepEqual(await runInShell(`PATH=; ${command}`), { code: 0, stdout: "", stderr: "" });
});

Deno.test("without a client name, the clients whose files exist are added", () => {
  using fixture = createAgentProject({ "GEMINI.md": "", ".cursor/rules/a.mdc": "", ".vscode/tasks.json": "{}" });
  const project = new ProjectSetup(fixture.root);
  project.addClients(undefined, {});
  assert.deepEqual(project.clients.map(({ name }) => name), ["cursor", "gemini"]);
});

Deno.test("a symbolic link to a settings file is written through", async (context) => {
  using fixture = createAgentProject({ "mine.json": '{"a": 1}' });
  chmodSync(join(fixture.root, "mine.json"), 0o600);
  symlinkSync("mine.json", join(fixture.root, ".mcp.json"));
  installClient(fixture.root, CLAUDE);

  await context.step("the link is preserved", () => {
    assert.ok(
      lstatSync(join(fixture.root, ".mcp.json")).isSymbolicLink() && fixture.readJson("mine.json").mcpServers.whywiki,
    );
  });

  await context.step("the mode of its target is preserved", () => {
    assert.equal(statSync(join(fixture.root, "mine.json")).mode & 0o777, 0o600);
  });
});

Deno.test("setup in a repository", async (context) => {
  using fixture = createAgentProject({ "src/a.ts": "", "deno.json": "not a config" });
  const before = fixture.takeSnapshot();

  await context.step("a dry run prints the diff without writing", async () => {
    const dryRun = (await fixture.wiki(["setup", "Claude-Code", "-dry-run", "-json"])).json();
    assert.match(dryRun.changes.find(({ file }) => file === ".mcp.json").diff, /\+ +"whywiki"/);
    assert.deepEqual([fixture.takeSnapshot(), readdirSync(fixture.home)], [before, []]);
  });

  const { stdout } = await fixture.wiki(["setup"], { cwd: join(fixture.root, "src") });

  await context.step("the report says who can read the pages", () => {
    assert.match(stdout, /visible to anyone who can read the repository/);
  });

  await context.step("the report says how to add a client if none was detected", () => {
    assert.match(stdout, /wiki setup CLIENT/);
  });

  await context.step("the initial files are no lint finding", async () => {
    assert.equal((await fixture.wiki(["lint", "-json"])).json().clean, true);
  });

  await context.step("the report warns if wiki is not on PATH", async () => {
    const env = { PATH: dirname(execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" })) };
    assert.match((await fixture.wiki(["setup", "claude"], { env })).stdout, /`wiki` is not on PATH/);
  });

  await context.step("no file names a path of this machine", () => {
    assert.ok(!JSON.stringify(fixture.takeSnapshot()).includes(fixture.outside));
  });

  await context.step("removal leaves no file that git reports", async () => {
    assert.equal((await fixture.wiki(["setup", "-remove"])).code, 0);
    assert.deepEqual([fixture.takeSnapshot(), fixture.git("status", "--porcelain", "--ignored")], [before, ""]);
  });

  await context.step("the registered command starts an MCP server that writes to .wiki", async () => {
    await fixture.wiki(["setup", "claude"]);
    const { command, args } = fixture.readJson(".mcp.json").mcpServers.whywiki;
    await using agent = await connectMcpClient(
      new StdioClientTransport({ command, args, cwd: fixture.root, env: fixture.env }),
    );
    await agent.call("wiki_create_page", { path: "kept", content: "# Kept\n" });
    assert.equal(fixture.readFile(".wiki/kept.md"), "# Kept\n");
  });

  await context.step("the pages survive removal", async () => {
    await fixture.wiki(["setup", "claude", "-remove"]);
    assert.equal((await fixture.wiki(["get", "kept"])).stdout, "# Kept\n");
  });
});

Deno.test("setup remembers its flags outside the repository", async (context) => {
  using fixture = createAgentProject({ "pkg/a.ts": "" });
  const data = join(fixture.outside, `my "wiki's" $HOME \`id\``);
  await fixture.wiki(["setup", "claude", "-data", data, "-repo", "pkg", "-tools", "core"]);

  await context.step("only the portable flag is in the entry", () => {
    assert.deepEqual(fixture.readJson(".mcp.json").mcpServers.whywiki.args, ["-stdio", "-tools", "core"]);
  });

  await context.step("the hook uses the data directory", async () => {
    const [{ hooks: [{ command }] }] = fixture.readJson(".claude/settings.local.json").hooks.SessionStart;
    await fixture.wiki(["put", "notes/a", "-data", data], { stdin: "# A\n" });
    const options = { stdin: '{"hook_event_name": "SessionStart"}', cwd: fixture.root, env: fixture.env };
    assert.match((await runInShell(command, options)).stdout, /notes\/a/);
  });

  await context.step("citations refer to the checkout", async () => {
    assert.match((await fixture.wiki(["cite", "notes/a", "a.ts"])).stdout, /a\.ts/);
  });

  await context.step("a remote setup writes neither the token nor the URL", async () => {
    const env = { WIKI_TOKEN: "hunter2" };
    assert.equal((await fixture.wiki(["setup", "gemini", "-remote", "http://127.0.0.1:1"], { env })).code, 0);
    assert.doesNotMatch(JSON.stringify(fixture.takeSnapshot()), /hunter2|127\.0\.0\.1|\.wiki/);
  });

  await context.step("an invalid flag or client exits with 2", async () => {
    for (
      const args of [
        ["cursor", "-remote", "http://:hunter2@127.0.0.1:1"],
        ["cursor", "-tools", "few"],
        ["emacs"],
        ["-private", "-data", "d"],
        ["-publish"],
      ]
    ) assert.equal((await fixture.wiki(["setup", ...args])).code, 2);
  });

  await context.step("the home directory is rejected as a project", async () => {
    assert.match((await fixture.wiki(["setup", "gemini"], { cwd: fixture.home })).stderr, /home directory/);
  });
});

Deno.test("outside a repository the wiki is ./data, as for every other command", async () => {
  using fixture = createAgentProject({}, { git: false });
  await fixture.wiki(["setup", "vs code"]);
  assert.deepEqual(fixture.readJson(".vscode/mcp.json").servers.whywiki.args.slice(-4), [
    "-data",
    join(fixture.root, "data"),
    "-repo",
    fixture.root,
  ]);
});
