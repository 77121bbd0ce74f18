import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { REPOSITORY_ROOT } from "../../src/build/bundle.ts";

/** Runs Deno with `args`, asserts that it succeeds, and returns its stdout followed by its stderr. */
export async function runDeno(args, { cwd = REPOSITORY_ROOT, env = {} } = {}) {
  const options = { args, cwd, env: { NO_COLOR: "1", ...env } };
  const { success, stdout, stderr } = await new Deno.Command(Deno.execPath(), options).output();
  const output = Buffer.concat([stdout, stderr]).toString();
  assert.ok(success, `deno ${args.join(" ")}\n${output}`);
  return output;
}

/** Asserts that the smoke suite passes on `command`, a command line whose words contain no space. */
export async function runSmokeSuite(command) {
  const output = await runDeno(["task", "smoke"], { env: { WIKI_COMMAND: command } });
  assert.match(output, /^ok \| [1-9]\d* passed/m);
}
