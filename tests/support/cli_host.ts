import { Buffer } from "node:buffer";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { format } from "node:util";

// The child process of `spawnCli`. It runs the bundle at the URL in its argument, one command at a time, and exchanges
// JSON lines with its parent. It receives `{ args, cwd, env }` and then `{ stdin }`, which is null at the end of input.
// It sends `{ stdout }` and `{ stderr }`, and finally `{ code }`. Bytes are in Base64.

const { args: [bundleUrl], stdin: parentInput, stdout: parentOutput, exit } = Deno;

let commandCount = 0;

function sendMessage(message) {
  for (let remaining = Buffer.from(`${JSON.stringify(message)}\n`); remaining.length;) {
    remaining = remaining.subarray(parentOutput.writeSync(remaining));
  }
}

function setDenoProperties(properties) {
  for (const [name, value] of Object.entries(properties)) {
    Object.defineProperty(Deno, name, { value, configurable: true });
  }
}

function setEnvironment(env) {
  for (const name of Object.keys(Deno.env.toObject())) if (!Object.hasOwn(env, name)) Deno.env.delete(name);
  for (const [name, value] of Object.entries(env)) Deno.env.set(name, value);
}

/** Returns a replacement for `Deno.stdin`, and the controller that supplies its bytes. */
function createInput() {
  let controller;
  const readable = new ReadableStream({ type: "bytes", start: (streamController) => controller = streamController });
  async function read(buffer) {
    const reader = readable.getReader({ mode: "byob" });
    const { done, value } = await reader.read(new Uint8Array(buffer.length));
    reader.releaseLock();
    if (done) return null;
    buffer.set(value);
    return value.length;
  }
  return { stdin: { isTerminal: () => false, readable, read }, controller };
}

function createOutput(name) {
  const writeSync = (bytes) => (sendMessage({ [name]: Buffer.from(bytes).toString("base64") }), bytes.length);
  const writeLine = (...values) => void writeSync(Buffer.from(`${format(...values)}\n`));
  return { isTerminal: () => false, writeSync, writeLine };
}

async function runCommand({ args, cwd, env }, stdin) {
  let code;
  setDenoProperties({ args, stdin, exit: (exitCode) => code ??= exitCode });
  setEnvironment(env);
  Deno.chdir(cwd);
  // A new query evaluates the entry module again. The chunks that it imports stay loaded.
  await import(`${bundleUrl}?${commandCount++}`);
  Deno.chdir("/");
  sendMessage({ code });
}

const [stdout, stderr] = [createOutput("stdout"), createOutput("stderr")];
setDenoProperties({ mainModule: bundleUrl, stdout, stderr });
Object.assign(console, { log: stdout.writeLine, warn: stderr.writeLine, error: stderr.writeLine });

let input;
for await (const line of createInterface({ input: Readable.fromWeb(parentInput.readable) })) {
  const message = JSON.parse(line);
  if (message.args) runCommand(message, (input = createInput()).stdin);
  else if (message.stdin) input.controller.enqueue(Uint8Array.fromBase64(message.stdin));
  else if (message.stdin === null) {
    input.controller.close();
    input.controller.byobRequest?.respond(0);
  }
}
exit(0);
