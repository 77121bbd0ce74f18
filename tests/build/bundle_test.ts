import assert from "node:assert/strict";
import { globSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { gunzipSync } from "node:zlib";
import { bundleEntries, minifyScripts, REPOSITORY_ROOT } from "../../src/build/bundle.ts";
import { createTempDirectory } from "../support/processes.ts";
import { findBuilderPaths } from "./builder_paths.ts";

Deno.test("no script or style sheet in dist/ contains a path of the builder", () => {
  const files = globSync(join(REPOSITORY_ROOT, "dist/**/*.{js,cjs,mjs,json,gz}"));
  assert.ok(files.some((file) => file.endsWith("main.js.gz")));
  for (const file of files) {
    const bytes = readFileSync(file);
    assert.deepEqual(findBuilderPaths(file.endsWith(".gz") ? gunzipSync(bytes) : bytes), [], file);
  }
});

Deno.test("a minified browser bundle disposes a `using` variable that is read once", async () => {
  using directory = createTempDirectory();
  const [entry, outputDirectory] = ["entry.js", "output"].map((name) => join(directory.path, name));
  writeFileSync(entry, "export function readValue(open) { using resource = open(); return resource.value; }");
  await bundleEntries([entry], outputDirectory, "browser");
  await minifyScripts(outputDirectory);
  const { readValue } = await import(pathToFileURL(join(outputDirectory, "entry.js")));
  let disposalCount = 0;
  assert.equal(readValue(() => ({ value: 7, [Symbol.dispose]: () => disposalCount++ })), 7);
  assert.equal(disposalCount, 1);
});
