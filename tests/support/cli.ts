import { Buffer } from "node:buffer";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { RUNTIME_FLAGS } from "../../src/core/permissions.ts";
import { connectMcpClient, runWiki } from "./processes.ts";

// Runs the built program in a child process that earlier commands have used, which takes a tenth of the time of a new
// one. Module-level caches survive between commands, so use processes.ts if the subject is the process itself: its
// start-up, signals, permissions, a race between processes, or what one process leaves on disk for the next one's cache.

const HOST_SCRIPT = fileURLToPath(new URL("./cli_host.ts", import.meta.url));
const BUNDLE_URL = new URL("../../dist/wiki.js", import.meta.url).href;

/** Servers have their own hosts, because a server changes the log format of its process. */
const idleHosts = { command: [], server: [] };

/**
 * Like `runWiki`, in a reused process. A hook, which schedules its own termination, gets a new process, as does a call
 * with any option that is not named here.
 */
export async function runCli(args, options = {}) {
  const { cwd, env, clearEnv, stdin = "", ...processOptions } = options;
  if (args[0] === "hook" || Object.keys(processOptions).length) return await runWiki(args, options);
  const command = spawnCli(args, { cwd, env, clearEnv });
  command.writeStdin(stdin);
  return await command.finish();
}

/** Like `connectStdio`, in a reused process. */
export function connectReusedStdio(args, env = {}) {
  let command;
  const transport = {
    start() {
      const onStdoutLine = (line) => transport.onmessage(JSON.parse(line));
      command = spawnCli(["-stdio", ...args], { env, onStdoutLine });
      command.result.catch(transport.onerror).then(transport.onclose);
      return Promise.resolve();
    },
    send: (message) => Promise.resolve(command.writeStdin(`${JSON.stringify(message)}\n`)),
    close: () => command.finish(),
  };
  return connectMcpClient(transport);
}

/**
 * Starts a command in a reused process. `finish` closes its stdin and returns `result`, the exit code and the output.
 * @param onStdoutLine Called with each complete line.
 */
export function spawnCli(args, { cwd = Deno.cwd(), env = {}, clearEnv = false, onStdoutLine } = {}) {
  const pool = idleHosts[args.includes("-stdio") ? "server" : "command"];
  const host = pool.pop() ?? startHost();
  const { promise: result, resolve, reject } = Promise.withResolvers();
  const output = { stdout: "", stderr: "" };
  let isRunning = true;
  let reportedLength = 0;

  host.onExit = () => reject(new Error(`the host process exited during: wiki ${args.join(" ")}\n${output.stderr}`));
  host.onMessage = (message) => {
    if (!isRunning) return;
    for (const name in output) output[name] += Buffer.from(message[name] ?? "", "base64").toString();
    for (let end; onStdoutLine && (end = output.stdout.indexOf("\n", reportedLength)) >= 0; reportedLength = end + 1) {
      onStdoutLine(output.stdout.slice(reportedLength, end));
    }
    if (!("code" in message)) return;
    isRunning = false;
    host.setReferenced(false);
    pool.push(host);
    resolve({ code: message.code, ...output, json: () => JSON.parse(output.stdout) });
  };
  host.setReferenced(true);
  host.send({ args: args.map(String), cwd, env: { ...!clearEnv && Deno.env.toObject(), ...env } });

  const sendStdin = (stdin) => void (isRunning && host.send({ stdin }));
  return {
    result,
    writeStdin: (content) => sendStdin(Buffer.from(content).toString("base64")),
    finish: () => (sendStdin(null), result),
  };
}

/** Starts cli_host.ts, which exits when this process does, since its stdin then closes. */
function startHost() {
  const args = ["run", "--quiet", "--no-config", ...RUNTIME_FLAGS, HOST_SCRIPT, BUNDLE_URL];
  const child = spawn(Deno.execPath(), args, { stdio: ["pipe", "pipe", "inherit"] });
  const host = {
    send: (message) => child.stdin.write(`${JSON.stringify(message)}\n`),
    /** An idle host must not keep this process alive. */
    setReferenced(isReferenced) {
      for (const handle of [child, child.stdin, child.stdout]) handle[isReferenced ? "ref" : "unref"]();
    },
  };
  createInterface({ input: child.stdout }).on("line", (line) => host.onMessage(JSON.parse(line)));
  child.on("close", () => host.onExit());
  return host;
}
