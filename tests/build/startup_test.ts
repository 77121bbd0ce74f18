import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";

const DIST = join(import.meta.dirname, "../../dist");
const STATIC_IMPORT = /(?:\bfrom ?|\bimport ?)"((?:node:|\.\/)[\w./-]+)"/g;

/** Each takes Deno 10 to 30 ms of CPU to load; all of `wiki -version` takes about 70 ms. */
const SLOW_MODULES = ["node:crypto", "node:diagnostics_channel", "node:fs", "node:module", "node:url"];

/** Lists the built-in modules and the chunks that the files `entries` of dist/ import statically, at any depth. */
function listStaticImports(entries) {
  // Iteration also visits the specifiers that the loop adds.
  const specifiers = new Set(entries.map((name) => `./${name}`));
  for (const specifier of specifiers) {
    if (specifier.startsWith("node:")) continue;
    const code = readFileSync(join(DIST, specifier), "utf8");
    for (const [, imported] of code.matchAll(STATIC_IMPORT)) specifiers.add(imported);
  }
  return specifiers;
}

Deno.test("a stdio server starts without importing a slow built-in module", () => {
  const entries = globSync(["wiki.js", "serve-*.js", "stdio-*.js"], { cwd: DIST });
  assert.equal(entries.length, 3);
  const specifiers = listStaticImports(entries);
  assert.deepEqual(SLOW_MODULES.filter((name) => specifiers.has(name)), []);
});

Deno.test("a hook imports zod only when it performs an operation", () => {
  const importsZod = (pattern) =>
    listStaticImports(globSync(pattern, { cwd: DIST })).values().some((specifier) =>
      specifier.startsWith("./") && readFileSync(join(DIST, specifier), "utf8").includes("$ZodType")
    );
  assert.deepEqual(["{wiki,hook-*,hook_tools-*,hook_turn-*}.js", "hook_pages-*.js"].map(importsZod), [false, true]);
});
