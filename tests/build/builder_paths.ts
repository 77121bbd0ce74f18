import { createRequire } from "node:module";
import { join } from "node:path";
import { REPOSITORY_ROOT } from "../../src/build/bundle.ts";

/** The module cache has the layout `npm/REGISTRY/PACKAGE/VERSION/`. */
const REGISTRY_DIRECTORY = join(createRequire(import.meta.url).resolve("esbuild/package.json"), "../../..");
// The bundler writes paths relative to the repository, so only the last components of a cache path are certain.
const BUILDER_PATHS = [
  REGISTRY_DIRECTORY.slice(REGISTRY_DIRECTORY.lastIndexOf("/npm/")),
  join(REPOSITORY_ROOT, "src/"),
];

/** Returns the paths of this machine's module cache and checkout that occur in `content`, a Buffer or a string. */
export function findBuilderPaths(content) {
  return BUILDER_PATHS.filter((path) => content.includes(path));
}
