import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { stop as stopEsbuild } from "esbuild";
import { REPOSITORY_ROOT } from "./bundle.ts";
import { copyOnnxRuntime } from "./onnx_runtime.ts";

/**
 * Creates a temporary directory with a copy of dist/ whose ONNX runtime is the one for the triple `target`. Disposing
 * the result removes the directory.
 */
export async function createStagingDirectory(target: string): Promise<{ path: string } & Disposable> {
  const path = Deno.makeTempDirSync({ prefix: "whywiki-staging-" });
  cpSync(join(REPOSITORY_ROOT, "dist"), join(path, "dist"), { recursive: true });
  if (target !== Deno.build.target) {
    await copyOnnxRuntime(join(path, "dist"), target);
    await stopEsbuild();
  }
  return { path, [Symbol.dispose]: () => rmSync(path, { recursive: true }) };
}
