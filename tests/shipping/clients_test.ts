import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Validator } from "@seriousme/openapi-schema-validator";
import { createTempDirectory, startServer, WIKI_COMMAND } from "../support/processes.ts";
import { runDeno } from "./run_deno.ts";

const CONFORMANCE = "npm:@modelcontextprotocol/conformance@0.2.0-alpha.12";
const INSPECTOR = "npm:@modelcontextprotocol/inspector@2.19.0";

/** The other scenarios need the suite's own tools, an unsupported capability or a later protocol revision. */
const SCENARIOS = [
  "server-initialize",
  "server-session-lifecycle",
  "ping",
  "tools-list",
  "resources-list",
  "prompts-list",
  "dns-rebinding-protection",
];

Deno.test("the conformance scenarios that apply to any server pass", async () => {
  using directory = createTempDirectory();
  await using server = await startServer(["-data", directory.path]);
  for (const scenario of SCENARIOS) {
    const args = ["server", "--url", `${server.url}/mcp`, "--scenario", scenario];
    const output = await runDeno(["run", "-A", "--no-config", CONFORMANCE, ...args], { cwd: directory.path });
    assert.match(output, /Passed: ([1-9]\d*)\/\1, 0 failed/, scenario);
  }
});

Deno.test("each tool set passes the Inspector's strict schema check", async () => {
  for (const tools of ["all", "core", "llm-wiki"]) {
    using directory = createTempDirectory();
    await using server = await startServer(["-data", directory.path, "-tools", tools]);
    const args = ["--cli", `${server.url}/mcp`, "--transport", "http", "--method", "tools/list", "--strict"];
    const output = await runDeno(["run", "-A", "--no-config", INSPECTOR, ...args], { cwd: directory.path });
    assert.match(output, /"name": "wiki_search"/);
    assert.doesNotMatch(output, /^(Warning|Error)/m);
  }
});

// Every other MCP test uses the 1.x client.
Deno.test("the 2.x client negotiates the protocol revision on both transports", async () => {
  using directory = createTempDirectory();
  await using server = await startServer(["-data", directory.path]);
  const [command, ...args] = [...WIKI_COMMAND, "-stdio", "-data", directory.path];
  const transports = {
    stdio: new StdioClientTransport({ command, args }),
    http: new StreamableHTTPClientTransport(new URL("/mcp", server.url)),
  };
  for (const [path, transport] of Object.entries(transports)) {
    const client = new Client({ name: "test-agent", version: "2" }, { versionNegotiation: { mode: "auto" } });
    await client.connect(transport);
    await client.callTool({ name: "wiki_create_page", arguments: { path, content: "Why.\n" } });
    const { structuredContent } = await client.callTool({ name: "wiki_get_page", arguments: { path } });
    await client.close();
    assert.equal(structuredContent.content, "Why.\n");
  }
});

Deno.test("openapi.json is valid OpenAPI", async () => {
  using directory = createTempDirectory();
  await using server = await startServer(["-data", directory.path]);
  const validator = new Validator();
  const description = await (await fetch(`${server.url}/api/v1/openapi.json`)).json();
  assert.deepEqual(await validator.validate(description), { valid: true });
  assert.ok(validator.resolveRefs().paths["/api/v1/search"]);
});
