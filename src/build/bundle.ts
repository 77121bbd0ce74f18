import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { transform } from "esbuild";

export const REPOSITORY_ROOT = fileURLToPath(new URL("../..", import.meta.url));

/**
 * Matches the name of the function in which the bundler wraps a module. The name is the module's path in the builder's
 * cache, including the registry's host, and appears only in stack traces.
 */
const MODULE_WRAPPER_NAME = /(\b__(?:commonJS|esm)\d*\(\{\s+(?:async )?)"(?:[^"\\]|\\.)*"/g;

/** lru-cache reads the `process` global when it is imported, only for `emitWarning`, and otherwise uses the console. */
const PROCESS_PROBE = "typeof process == `object` && process ? process : {}";

/** Runs `deno bundle` on `entries`, with code splitting so that dynamic imports stay lazy. See `minifyScripts`. */
export async function bundleEntries(
  entries: string[],
  outputDirectory: string,
  platform: "deno" | "browser",
): Promise<void> {
  const { success } = await new Deno.Command(Deno.execPath(), {
    args: [
      "bundle",
      "--quiet",
      "--code-splitting",
      `--platform=${platform}`,
      `--outdir=${outputDirectory}`,
      ...entries,
    ],
    cwd: REPOSITORY_ROOT,
    stdout: "inherit",
    stderr: "inherit",
  }).output();
  if (!success) throw new Error(`cannot bundle ${entries.join(", ")}`);
}

/**
 * Removes `PROCESS_PROBE` from the unminified scripts in `directory`. It makes Deno load node:process, which takes 12 ms
 * of CPU in every hook.
 */
export function removeProcessProbe(directory: string): void {
  const files = listScripts(directory).filter((file) => readFileSync(file, "utf8").includes(PROCESS_PROBE));
  if (!files.length) throw new Error("lru-cache no longer contains PROCESS_PROBE; update or remove it");
  for (const file of files) writeFileSync(file, readFileSync(file, "utf8").replaceAll(PROCESS_PROBE, "{}"));
}

/**
 * Minifies the scripts in `directory` in place, which shortens start-up.
 * `deno bundle --minify` cannot do this: its esbuild 0.25 inlines a `using` variable that is read once, so that its file
 * or lock is never released.
 */
export async function minifyScripts(directory: string): Promise<void> {
  await Promise.all(
    listScripts(directory).map(async (file) => {
      const source = readFileSync(file, "utf8").replace(MODULE_WRAPPER_NAME, '$1""');
      writeFileSync(file, (await transform(source, { minify: true, format: "esm", sourcefile: file })).code);
    }),
  );
}

function listScripts(directory: string): string[] {
  return readdirSync(directory).filter((name) => name.endsWith(".js")).map((name) => join(directory, name));
}
