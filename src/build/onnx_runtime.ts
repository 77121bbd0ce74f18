import { copyFileSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import * as esbuild from "esbuild";

/** The values of `process.platform` and `process.arch` for each target that onnxruntime-node has a library for. */
const NATIVE_TARGETS: Record<string, [platform: string, arch: string] | undefined> = {
  "x86_64-unknown-linux-gnu": ["linux", "x64"],
  "aarch64-unknown-linux-gnu": ["linux", "arm64"],
  "aarch64-apple-darwin": ["darwin", "arm64"],
  "x86_64-pc-windows-msvc": ["win32", "x64"],
  "aarch64-pc-windows-msvc": ["win32", "arm64"],
};
/** A second copy of the macOS library, under a name that the addon does not link to. */
const DUPLICATE_LIBRARY = /\.\d+\.\d+\.\d+\.dylib$/;

/**
 * Replaces `assets/onnx/` in `outputDirectory` with the ONNX runtime for the triple `target`: the native library if one
 * exists, and otherwise the WebAssembly build. `embeddings/onnx_runtime.ts` loads it.
 */
export async function copyOnnxRuntime(outputDirectory: string, target: string = Deno.build.target): Promise<void> {
  const { resolve } = createRequire(import.meta.url);
  const runtimeDirectory = join(outputDirectory, "assets", "onnx");
  rmSync(runtimeDirectory, { recursive: true, force: true });
  mkdirSync(runtimeDirectory, { recursive: true });
  if (!NATIVE_TARGETS[target]) {
    return copyFileSync(resolve("onnxruntime-web/ort-wasm-simd-threaded.wasm"), join(runtimeDirectory, "runtime.wasm"));
  }

  const [platform, arch] = NATIVE_TARGETS[target];
  const entry = resolve("onnxruntime-node");
  const libraryDirectory = join(dirname(entry), "../bin/napi-v6", platform, arch);
  for (const name of readdirSync(libraryDirectory)) {
    if (!DUPLICATE_LIBRARY.test(name)) copyFileSync(join(libraryDirectory, name), join(runtimeDirectory, name));
  }
  await esbuild.build({
    entryPoints: [entry],
    outfile: join(runtimeDirectory, "runtime.cjs"),
    bundle: true,
    minify: true,
    platform: "node",
    logLevel: "error",
    // esbuild cannot resolve packages in Deno's cache.
    alias: { "onnxruntime-common": createRequire(entry).resolve("onnxruntime-common") },
    // These make the addon's path a constant, which the plugin then replaces.
    define: { "process.platform": `"${platform}"`, "process.arch": `"${arch}"` },
    plugins: [{
      name: "addon-path",
      setup: (build) =>
        build.onResolve({ filter: /\.node$/ }, () => ({ path: "./onnxruntime_binding.node", external: true })),
    }],
  });
}
