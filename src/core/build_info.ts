import { convertFileUrlToPath } from "./file_system.ts";

export const VERSION = "0.2.0";

/** Whether this code runs from the source tree, and not from `dist/` or the binary. */
export const IS_RUNNING_FROM_SOURCE = import.meta.url.endsWith(".ts");

/** Returns the URL of the file `name` that `deno task build` writes to `dist/assets/`. */
export function getAssetUrl(name: string): URL {
  return new URL(`${IS_RUNNING_FROM_SOURCE ? "../../dist" : "."}/assets/${name}`, import.meta.url);
}

/** Resolves the source URL of a build entry (see src/build/main.ts) to the file to run, which in `dist/` is NAME.js. */
export function resolveEntryUrl(sourceUrl: URL): URL {
  return IS_RUNNING_FROM_SOURCE
    ? sourceUrl
    : new URL(sourceUrl.href.replace(/^.*\/(.+)\.ts$/, "./$1.js"), import.meta.url);
}

/** Loads the build entry at `sourceUrl` synchronously. For large libraries that synchronous code rarely needs. */
export function requireModule<Module>(sourceUrl: URL): Module {
  // A static import of this built-in module would slow start-up.
  const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);
  return require(convertFileUrlToPath(resolveEntryUrl(sourceUrl)));
}
