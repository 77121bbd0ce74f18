import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stop as stopEsbuild } from "esbuild";
import { buildBrowserAssets, copyGrammars, writeToolManifests } from "./assets.ts";
import { bundleEntries, minifyScripts, removeProcessProbe, REPOSITORY_ROOT } from "./bundle.ts";
import { copyOnnxRuntime } from "./onnx_runtime.ts";

// Builds wiki.js, the workers, their chunks and assets/ into dist/. `deno task build` skips this script
// unless one of the task's `files` has changed, so list each new input there.

/**
 * The workers, and the modules that `requireModule` loads. Each becomes dist/NAME.js, so names must be unique. A
 * library that calls `require` must be in one of these entries: in the main bundle it causes every startup to import
 * node:module, which takes 30 ms of CPU.
 */
const SECONDARY_ENTRIES = [
  "src/workers/worker.ts",
  "src/operations/analysis_worker.ts",
  "src/search/index/segment_worker.ts",
  "src/operations/database_worker.ts",
  "src/recall/commit_index_worker.ts",
  "src/embeddings/model_worker.ts",
  "src/search/analysis/snowball.ts",
  "src/content_checks/secretlint_preset.ts",
  "src/cli/progress_library.ts",
  "src/importers/clip/html_libraries.ts",
];

const outputDirectory = join(REPOSITORY_ROOT, "dist");
const assetsDirectory = join(outputDirectory, "assets");
rmSync(outputDirectory, { recursive: true, force: true });
mkdirSync(assetsDirectory, { recursive: true });
// Runs before the other bundles: the first bundle on a machine installs esbuild, and concurrent installs fail.
await bundleEntries(["main.ts"], outputDirectory, "deno");
await Promise.all([
  ...SECONDARY_ENTRIES.map((entry) => bundleEntries([entry], outputDirectory, "deno")),
  buildBrowserAssets(assetsDirectory),
  copyGrammars(assetsDirectory),
  copyOnnxRuntime(outputDirectory),
  writeToolManifests(assetsDirectory),
]);
removeProcessProbe(outputDirectory);
await minifyScripts(outputDirectory);
await stopEsbuild();
renameSync(join(outputDirectory, "main.js"), join(outputDirectory, "wiki.js"));
// Enables the unstable features for a plain `deno run dist/wiki.js`, which does not pass `RUNTIME_FLAGS`.
writeFileSync(
  join(outputDirectory, "deno.json"),
  JSON.stringify({ unstable: ["no-legacy-abort", "lazy-dynamic-imports"] }),
);
