import { RUNTIME_FLAGS } from "../core/mod.ts";

// The scripts that start the program with a given Deno. They run for every hook, so they start no other runtime.
// `denoExecutable` and `programFile` are already quoted, and may refer to variables that `preamble` sets.

const RUN_ARGUMENTS = ["run", "--quiet", "--no-config", ...RUNTIME_FLAGS].join(" ");
/** Without this variable, `deno run` asks dl.deno.land for the latest version once a day. */
const UPDATE_CHECK_SETTING = "DENO_NO_UPDATE_CHECK=1";

/** Returns a POSIX shell script that replaces itself with Deno, which therefore receives the client's signals. */
export function formatShellLauncher(denoExecutable: string, programFile: string, preamble: string[] = []): string {
  return [
    "#!/bin/sh",
    ...preamble,
    `export ${UPDATE_CHECK_SETTING}`,
    `exec ${denoExecutable} ${RUN_ARGUMENTS} ${programFile} "$@"`,
    "",
  ].join("\n");
}

/** Returns a Windows batch file that runs Deno and exits with its exit code. */
export function formatBatchLauncher(denoExecutable: string, programFile: string, preamble: string[] = []): string {
  return [
    "@echo off",
    "setlocal",
    ...preamble,
    `set ${UPDATE_CHECK_SETTING}`,
    `${denoExecutable} ${RUN_ARGUMENTS} ${programFile} %*`,
    "",
  ].join("\r\n");
}
