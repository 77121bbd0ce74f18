import { copyFileSync, cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, join, resolve } from "node:path";
import { quoteShellArgument } from "../core/mod.ts";
import { REPOSITORY_ROOT } from "./bundle.ts";
import { formatBatchLauncher, formatShellLauncher } from "./launcher.ts";

// Installs `wiki` under the directory argument, or else under Deno's install root. It copies dist/ and the Deno
// executable, because `deno install` would depend on this clone and on a `deno` on PATH, which npx does not provide.

const installRoot = resolve(Deno.args.at(-1) ?? Deno.env.get("DENO_INSTALL_ROOT") ?? join(homedir(), ".deno"));
const binDirectory = basename(installRoot) === "bin" ? installRoot : join(installRoot, "bin");
const programDirectory = join(binDirectory, "..", "whywiki");
const denoExecutable = join(programDirectory, basename(Deno.execPath()));
rmSync(programDirectory, { recursive: true, force: true });
cpSync(join(REPOSITORY_ROOT, "dist"), programDirectory, { recursive: true });
copyFileSync(Deno.execPath(), denoExecutable);

const isWindows = Deno.build.os === "windows";
const programFile = join(programDirectory, "wiki.js");
const script = isWindows
  ? formatBatchLauncher(`"${denoExecutable}"`, `"${programFile}"`)
  : formatShellLauncher(quoteShellArgument(denoExecutable), quoteShellArgument(programFile));
const launcherFile = join(binDirectory, isWindows ? "wiki.cmd" : "wiki");
mkdirSync(binDirectory, { recursive: true });
writeFileSync(launcherFile, script, { mode: 0o755 });
console.log(`Installed ${launcherFile}`);
if (!Deno.env.get("PATH")?.split(delimiter).includes(binDirectory)) console.log(`Add ${binDirectory} to your PATH.`);
