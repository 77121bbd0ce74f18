import { join } from "node:path";
import { parseArgs } from "node:util";
import { COMPILED_RUNTIME_FLAGS } from "../core/mod.ts";
import { REPOSITORY_ROOT } from "./bundle.ts";
import { createStagingDirectory } from "./staging.ts";

// Compiles dist/ into one executable. Arguments such as --target and --output are passed to `deno compile`.

const { target = Deno.build.target } =
  parseArgs({ args: Deno.args, strict: false, options: { target: { type: "string" } } }).values;
using stagingDirectory = await createStagingDirectory(String(target));
const programDirectory = join(stagingDirectory.path, "dist");
const outputArguments = Deno.args.some((arg) => /^(--output|-o)\b/.test(arg)) ? [] : ["--output=wiki"];
const { success } = await new Deno.Command(Deno.execPath(), {
  args: [
    "compile",
    // Stored in the binary. It keeps Deno's diagnostics out of the program's stderr.
    "--quiet",
    "--no-config",
    "--no-check",
    `--include=${programDirectory}`,
    ...COMPILED_RUNTIME_FLAGS,
    ...outputArguments,
    ...Deno.args,
    join(programDirectory, "wiki.js"),
  ],
  cwd: REPOSITORY_ROOT,
  stdout: "inherit",
  stderr: "inherit",
}).output();
if (!success) throw new Error("deno compile failed");
