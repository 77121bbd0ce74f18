import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { InferenceSession, Tensor } from "onnxruntime-web/wasm";
import { convertFileUrlToPath, getAssetUrl, tryStat, VERSION, writeFileAtomically } from "../core/mod.ts";

export interface SessionOptions {
  /** The number of threads for one inference. The WebAssembly build always uses one. */
  threadCount: number;
  /** If set, the native library is loaded from a copy in this directory. A compiled binary has it only in memory. */
  cacheDirectory?: string;
}

/** The native and the WebAssembly builds have the same API, but each accepts only its own `Tensor` class. */
export interface OnnxSession {
  session: InferenceSession;
  Tensor: typeof Tensor;
}

/** The native library cannot be extracted or loaded, whichever model is set. */
export class RuntimeLoadError extends Error {}

const COMMON_OPTIONS = { logSeverityLevel: 4 } as const;

/** Loads the model in `file` with the runtime that `build/onnx_runtime.ts` selected for this platform. */
export function createOnnxSession(file: string, options: SessionOptions): Promise<OnnxSession> {
  const directory = convertFileUrlToPath(getAssetUrl("onnx"));
  const wasmFile = join(directory, "runtime.wasm");
  return existsSync(wasmFile) ? createWasmSession(wasmFile, file) : createNativeSession(directory, file, options);
}

async function createNativeSession(
  runtimeDirectory: string,
  file: string,
  { threadCount, cacheDirectory }: SessionOptions,
): Promise<OnnxSession> {
  const runtime = loadNativeRuntime(runtimeDirectory, cacheDirectory);
  runtime.env.logLevel = "fatal";
  const session = await runtime.InferenceSession.create(file, {
    ...COMMON_OPTIONS,
    intraOpNumThreads: threadCount,
    // Spinning threads would take CPU time from requests and from other processes.
    extra: { session: { intra_op: { allow_spinning: "0" } } },
  });
  return { session, Tensor: runtime.Tensor };
}

/** @throws {RuntimeLoadError} Unless the cause is a missing Deno permission, which is rethrown. */
function loadNativeRuntime(runtimeDirectory: string, cacheDirectory?: string): typeof import("onnxruntime-web/wasm") {
  // By default the library stores a device id and uploads usage events to Microsoft. This is its only run-time switch.
  Deno.env.set("ORT_DISABLE_TELEMETRY", "1");
  try {
    const directory = cacheDirectory ? extractRuntime(runtimeDirectory, cacheDirectory) : runtimeDirectory;
    return createRequire(import.meta.url)(join(directory, "runtime.cjs"));
  } catch (error) {
    throw error instanceof Deno.errors.NotCapable ? error : new RuntimeLoadError((error as Error).message);
  }
}

/**
 * Copies the files of `runtimeDirectory` that are missing under `cacheDirectory` or have another size there, and
 * returns the copy's directory.
 */
function extractRuntime(runtimeDirectory: string, cacheDirectory: string): string {
  const outputDirectory = join(cacheDirectory, `onnx-${VERSION}-${Deno.build.target}`);
  mkdirSync(outputDirectory, { recursive: true });
  for (const name of readdirSync(runtimeDirectory)) {
    const [sourceFile, outputFile] = [join(runtimeDirectory, name), join(outputDirectory, name)];
    if (tryStat(outputFile)?.size === statSync(sourceFile).size) continue;
    // The workers of one process share a pid, so the default temporary path could collide.
    const temporaryPath = `${outputFile}.${crypto.randomUUID()}.tmp`;
    writeFileAtomically(outputFile, readFileSync(sourceFile), { temporaryPath });
  }
  return outputDirectory;
}

async function createWasmSession(wasmFile: string, file: string): Promise<OnnxSession> {
  // The runtime resolves its own URL against `location.origin`, which is the invalid "null" for a file URL.
  Object.defineProperty(globalThis, "location", { value: undefined });
  const { env, InferenceSession, Tensor } = await import("onnxruntime-web/wasm");
  const wasmBinary = Deno.readFileSync(wasmFile);
  const weights = Deno.readFileSync(file);
  Object.assign(env.wasm, { numThreads: 1, wasmBinary });
  const session = await InferenceSession.create(weights, COMMON_OPTIONS);
  // The runtime has copied both buffers but retains references to them, so detach them to free the memory.
  for (const { buffer } of [wasmBinary, weights]) buffer.transfer(0);
  return { session, Tensor };
}
