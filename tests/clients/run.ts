// Installs the pinned clients, and runs the tests of this directory in a network namespace that has only loopback.
// Usage: deno task test:clients [--filter NAME]
// CLIENTS_PATH lists directories that already have the clients' commands, and skips the installation.
import { join } from "node:path";

const CLIENT_PACKAGES = [
  "@anthropic-ai/claude-code@2.1.361",
  "@github/copilot@1.0.102",
  "@google/gemini-cli@0.72.0",
  "@openai/codex@0.183.0",
  "opencode-ai@1.19.6",
];

async function runCommand(command, args, env) {
  return (await new Deno.Command(command, { args, env }).spawn().status).code;
}

async function runTests(clientsPath) {
  const testCommand = [Deno.execPath(), "test", "-A", "--no-check", import.meta.dirname, ...Deno.args];
  const script = 'ip link set lo up && exec "$@"';
  return await runCommand("unshare", ["--map-root-user", "--net", "sh", "-c", script, "sh", ...testCommand], {
    CLIENTS_PATH: clientsPath,
  });
}

async function installAndRunTests() {
  const directory = Deno.makeTempDirSync();
  try {
    return await runCommand("npm", ["install", "--prefix", directory, "--no-audit", "--no-fund", ...CLIENT_PACKAGES]) ||
      await runTests(join(directory, "node_modules/.bin"));
  } finally {
    Deno.removeSync(directory, { recursive: true });
  }
}

const clientsPath = Deno.env.get("CLIENTS_PATH");
Deno.exit(await (clientsPath ? runTests(clientsPath) : installAndRunTests()));
