import { cpSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { RUNTIME_FLAGS } from "../../src/core/permissions.ts";
import "./environment.ts";

const DIST_DIRECTORY = fileURLToPath(new URL("../../dist", import.meta.url));

const buildBundleCommand = (deno, dist) => [
  deno,
  "run",
  "--quiet",
  "--no-config",
  ...RUNTIME_FLAGS,
  join(dist, "wiki.js"),
];

/** The command line of the program under test. The variable `WIKI_COMMAND` overrides it, to test a compiled binary. */
export const WIKI_COMMAND = Deno.env.get("WIKI_COMMAND")?.split(" ") ??
  buildBundleCommand(Deno.execPath(), DIST_DIRECTORY);

/**
 * Copies Deno and the bundle into `directory` and returns their command line. Another OS user can run the copy even if
 * the originals are in a private directory.
 */
export function copyProgram(directory) {
  const [deno, dist] = ["deno", "dist"].map((name) => join(directory, name));
  cpSync(Deno.execPath(), deno, { dereference: true });
  cpSync(DIST_DIRECTORY, dist, { recursive: true });
  return buildBundleCommand(deno, dist);
}

/** A parent directory for a process without `--allow-all`, which Deno denies access to tests/run.ts's /dev/shm. */
export const UNPRIVILEGED_TEMP_DIRECTORY = Deno.env.get("TMPDIR")?.startsWith("/dev/") ? "/tmp" : undefined;

export function createTempDirectory({ parent } = {}) {
  const path = Deno.makeTempDirSync({ dir: parent, prefix: "whywiki-" });
  return { path, [Symbol.dispose]: () => Deno.removeSync(path, { recursive: true }) };
}

export function spawnWiki(args, { program = WIKI_COMMAND, ...options } = {}) {
  const [command, ...rest] = [...program, ...args];
  return new Deno.Command(command, { args: rest, stdin: "piped", stdout: "piped", stderr: "piped", ...options })
    .spawn();
}

/** Runs the program with `args` in a new process, and returns its exit code and output. `runCli` is much faster. */
export async function runWiki(args, { stdin = "", ...options } = {}) {
  const child = spawnWiki(args, options);
  const [{ code, stdout, stderr }] = await Promise.all([
    child.output(),
    new Blob([stdin]).stream().pipeTo(child.stdin).catch(() => {}),
  ]);
  const decodeOutput = (bytes) => new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
  return {
    code,
    stdout: decodeOutput(stdout),
    stderr: decodeOutput(stderr),
    json: () => JSON.parse(decodeOutput(stdout)),
  };
}

/** Starts the HTTP server on a free loopback port. */
export async function startServer(args, options = {}) {
  const child = spawnWiki(["-addr", "127.0.0.1:0", ...args], { ...options, stdin: "null", stdout: "null" });
  let log = "";
  const url = await new Promise((resolve, reject) => {
    child.stderr.pipeThrough(new TextDecoderStream()).pipeTo(
      new WritableStream({
        write(chunk) {
          const match = /http:\/\/\S+/.exec(log += chunk);
          if (match) resolve(match[0]);
        },
        close: () => reject(new Error(log)),
      }),
    );
  });
  return { url, child, log: () => log, [Symbol.asyncDispose]: () => child[Symbol.asyncDispose]() };
}

export async function connectMcpClient(transport) {
  // The SDK is imported lazily, since a test's child process that imports this module does not need it.
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const client = new Client({ name: "test-agent", version: "1" });
  await client.connect(transport);
  return {
    client,
    transport,
    /** Returns the tool's structured result. A tool error is thrown with its fields. */
    async call(name, args = {}) {
      const result = await client.callTool({ name, arguments: args });
      const [{ text }] = result.content;
      if (!result.isError) return result.structuredContent;
      throw Object.assign(new Error(text), text.startsWith("{") ? JSON.parse(text).error : {});
    },
    [Symbol.asyncDispose]: () => client.close(),
  };
}

export async function connectStdio(args, env = {}) {
  const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
  const [command, ...rest] = [...WIKI_COMMAND, "-stdio", ...args];
  const options = { command, args: rest, env: { ...Deno.env.toObject(), ...env }, maxBufferSize: 2 ** 28 };
  return await connectMcpClient(new StdioClientTransport(options));
}
