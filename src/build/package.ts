import { execSync } from "node:child_process";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { VERSION } from "../core/mod.ts";
import { REPOSITORY_ROOT } from "./bundle.ts";
import { formatBatchLauncher, formatShellLauncher } from "./launcher.ts";
import { createStagingDirectory } from "./staging.ts";

// Packs dist/ as an npm package for the platform `--target`, and writes the tarball to `--output`.
//
// A package serves one platform, because its ONNX runtime and its launcher do. It depends directly on the package with
// Deno's executable: the `deno` package starts Node on every run unless its install script has run, and even then
// replaces only its own command.

interface Platform {
  os: "darwin" | "linux" | "win32";
  cpu: "arm64" | "x64";
  libc?: "glibc";
}

const PLATFORM_BY_TARGET: Record<string, Platform> = {
  "x86_64-unknown-linux-gnu": { os: "linux", cpu: "x64", libc: "glibc" },
  "aarch64-unknown-linux-gnu": { os: "linux", cpu: "arm64", libc: "glibc" },
  "x86_64-apple-darwin": { os: "darwin", cpu: "x64" },
  "aarch64-apple-darwin": { os: "darwin", cpu: "arm64" },
  "x86_64-pc-windows-msvc": { os: "win32", cpu: "x64" },
  "aarch64-pc-windows-msvc": { os: "win32", cpu: "arm64" },
};

/** Returns a launcher that searches the ancestor `node_modules` directories for `denoPackage`, as Node would. */
function formatPosixLauncher(denoPackage: string): string {
  const denoExecutable = `"$directory/node_modules/${denoPackage}/deno"`;
  return formatShellLauncher(denoExecutable, '"${launcher%/bin/wiki}/dist/wiki.js"', [
    // A client's PATH may lack the system's directories.
    'launcher=$(PATH=/usr/bin:/bin:$PATH readlink -f -- "$0") || exit',
    "directory=${launcher%/bin/wiki}",
    `until [ -x ${denoExecutable} ]; do`,
    '  if [ -z "$directory" ]; then',
    `    echo "wiki: the dependency ${denoPackage} of $launcher is missing; install the package again" >&2`,
    "    exit 1",
    "  fi",
    "  directory=${directory%/*}",
    "done",
  ]);
}

/** Returns a launcher that finds `denoPackage` inside this package, as in a global installation, or else next to it. */
function formatWindowsLauncher(denoPackage: string): string {
  const executablePath = `${denoPackage.replace("/", "\\")}\\deno.exe`;
  return formatBatchLauncher('"%deno_executable%"', '"%~dp0..\\dist\\wiki.js"', [
    `set "deno_executable=%~dp0..\\node_modules\\${executablePath}"`,
    `if not exist "%deno_executable%" set "deno_executable=%~dp0..\\..\\${executablePath}"`,
  ]);
}

function writePackageFiles(directory: string, { os, cpu, libc }: Platform): void {
  const denoPackage = `@deno/${[os, cpu, libc].filter(Boolean).join("-")}`;
  const [launcherFile, launcher] = os === "win32"
    ? ["bin/wiki.cmd", formatWindowsLauncher(denoPackage)]
    : ["bin/wiki", formatPosixLauncher(denoPackage)];
  const manifest = {
    name: "whywiki",
    version: VERSION,
    description: "Long-term memory for coding agents and their team",
    type: "module",
    bin: { wiki: launcherFile },
    engines: { node: ">=26" },
    os: [os],
    cpu: [cpu],
    libc: libc && [libc],
    dependencies: { [denoPackage]: Deno.version.deno },
    // Yarn would otherwise keep the files in an archive, which the launcher cannot read.
    preferUnplugged: true,
  };
  mkdirSync(join(directory, "bin"));
  writeFileSync(join(directory, launcherFile), launcher, { mode: 0o755 });
  writeFileSync(join(directory, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
  copyFileSync(join(REPOSITORY_ROOT, "README.md"), join(directory, "README.md"));
}

const { target, output } = parseArgs({
  args: Deno.args,
  options: { target: { type: "string", default: Deno.build.target }, output: { type: "string" } },
}).values;
if (!Object.hasOwn(PLATFORM_BY_TARGET, target)) {
  throw new Error(`--target must be one of ${Object.keys(PLATFORM_BY_TARGET).join(", ")}; got ${target}`);
}
const platform = PLATFORM_BY_TARGET[target];
const outputFile = output ?? `whywiki-${platform.os}-${platform.cpu}.tgz`;

using stagingDirectory = await createStagingDirectory(target);
writePackageFiles(stagingDirectory.path, platform);
// On Windows npm is a batch file, which needs a shell.
execSync("npm pack --loglevel=error", { cwd: stagingDirectory.path, stdio: ["ignore", "ignore", "inherit"] });
copyFileSync(join(stagingDirectory.path, `whywiki-${VERSION}.tgz`), outputFile);
console.log(`Wrote ${outputFile}`);
