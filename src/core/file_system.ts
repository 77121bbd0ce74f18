import { basename, dirname, isAbsolute, join, resolve } from "node:path";

// This module uses the Deno file API because importing node:fs would add about 10% to the start-up time.

/** Returns the file information of `path`, or undefined if it does not exist or is inaccessible. */
export function tryStat(path: string): Deno.FileInfo | undefined {
  try {
    return Deno.statSync(path);
  } catch {
    return undefined;
  }
}

/** Like `resolve(path)`, which loads `node:process` for a relative path and so adds about 15% to the start-up time. */
export function toAbsolutePath(path: string): string {
  return isAbsolute(path) ? resolve(path) : resolve(Deno.cwd(), path);
}

/** Returns `path` as an absolute path, with the symbolic links of its longest existing prefix resolved. */
export function resolveRealPath(path: string): string {
  const absolutePath = toAbsolutePath(path);
  if (tryStat(absolutePath)) return Deno.realPathSync(absolutePath);
  return dirname(absolutePath) === absolutePath
    ? absolutePath
    : join(resolveRealPath(dirname(absolutePath)), basename(absolutePath));
}

export interface AtomicWriteOptions {
  /** Must be on the file system of `path`. Default: `path` with the suffix `.PID.tmp`. */
  temporaryPath?: string;
  /** Default: the mode of the existing file. */
  mode?: number;
  /** Whether to fsync `content` before the rename. Default: true. */
  flush?: boolean;
}

/** Creates or replaces the file `path` by renaming a temporary file, so that no process reads a partial file. */
export function writeFileAtomically(path: string, content: Uint8Array, options: AtomicWriteOptions = {}): void {
  const { temporaryPath = `${path}.${Deno.pid}.tmp`, mode = tryStat(path)?.mode ?? undefined, flush = true } = options;
  try {
    Deno.writeFileSync(temporaryPath, content, { mode });
    if (flush) flushFile(temporaryPath);
    Deno.renameSync(temporaryPath, path);
  } catch (error) {
    if (tryStat(temporaryPath)?.isFile) Deno.removeSync(temporaryPath);
    throw error;
  }
}

/** Flushes the content of the file `path` to disk with fsync. */
export function flushFile(path: string): void {
  using file = Deno.openSync(path, { write: true });
  file.syncSync();
}

/** Returns a portable directory name for `key`, a path or a URL: its last segment and a 64-bit FNV-1a hash of all of it. */
export function formatDirectoryName(key: string): string {
  // node:crypto is slow to import and Web Crypto is asynchronous. The hash does not need to resist an attacker.
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(key)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return `${basename(key).replace(/^\.|[^\w.-]/g, "_").slice(0, 40)}-${hash.toString(16).padStart(16, "0")}`;
}

/** Converts a `file:` URL to a path. Loads node:url on the first call, since a static import would slow start-up. */
export function convertFileUrlToPath(url: string | URL): string {
  return process.getBuiltinModule("node:url").fileURLToPath(url);
}
