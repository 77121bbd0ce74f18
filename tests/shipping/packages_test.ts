import assert from "node:assert/strict";
import { cpSync, globSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { REPOSITORY_ROOT } from "../../src/build/bundle.ts";
import { RUNTIME_FLAGS } from "../../src/core/permissions.ts";
import { findBuilderPaths } from "../build/builder_paths.ts";
import { execGit } from "../sync/git_fixtures.ts";
import { createTempDirectory } from "../support/processes.ts";
import { runDeno, runSmokeSuite } from "./run_deno.ts";

/**
 * Returns an environment with a Deno cache in `directory` that shares only the downloads. Deno would otherwise keep a
 * copy of each temporary checkout's dist/ in the user's task cache.
 */
function createBuildEnvironment(directory) {
  const cacheDirectory = join(directory, "deno-cache");
  mkdirSync(cacheDirectory);
  for (const name of ["npm", "dl"]) symlinkSync(join(Deno.env.get("DENO_DIR"), name), join(cacheDirectory, name));
  return { DENO_DIR: cacheDirectory };
}

function listFiles(directory) {
  return globSync("**", { cwd: directory }).filter((name) => statSync(join(directory, name)).isFile()).sort();
}

Deno.test("a copy of dist/ runs the smoke suite", async (context) => {
  using directory = createTempDirectory();
  const [dist, auditLog, command] = ["copy", "audit.jsonl", "wiki"].map((name) => join(directory.path, name));
  cpSync(join(REPOSITORY_ROOT, "dist"), dist, { recursive: true });
  const argv = [
    Deno.execPath(),
    "run",
    "--quiet",
    "--no-config",
    "--cached-only",
    ...RUNTIME_FLAGS,
    join(dist, "wiki.js"),
  ];
  const env = `DENO_DIR=${directory.path}/cache DENO_AUDIT_PERMISSIONS=${auditLog}.$$`;
  writeFileSync(command, `#!/bin/sh\n${env} exec ${argv.join(" ")} "$@"\n`, { mode: 0o755 });

  await context.step("it passes with an empty module cache", async () => {
    await runSmokeSuite(command);
  });

  const accesses = globSync(`${auditLog}.*`).map((file) => readFileSync(file, "utf8")).join("");
  await context.step("it connects only to loopback", () => {
    // The audit log has a URL for a fetch, and HOST:PORT for a socket.
    const hosts = accesses.matchAll(/"permission":"net","value":"(?:\w+:\/\/)?([^":/]*)/g).map(([, host]) => host);
    assert.deepEqual([...new Set(hosts)], ["127.0.0.1"]);
  });

  await context.step("it reads every asset", () => {
    const unread = listFiles(join(dist, "assets")).filter((name) => !accesses.includes(`assets/${name}"`));
    // The audit log omits what `require` loads, and the shared library that the ONNX addon links to.
    assert.deepEqual(
      unread.filter((name) => !name.startsWith("onnx/libonnxruntime.")),
      ["grammars/LICENSE", "onnx/runtime.cjs"],
    );
  });
});

Deno.test("the installed command passes the smoke suite after its clone is deleted", async () => {
  using directory = createTempDirectory();
  const clone = join(directory.path, "clone");
  // Commit the working tree to a temporary repository, so that uncommitted changes are tested.
  const origin = [`--git-dir=${join(directory.path, "origin.git")}`, `--work-tree=${REPOSITORY_ROOT}`];
  execGit(directory.path, "init", "--quiet", "--bare", "origin.git");
  execGit(REPOSITORY_ROOT, ...origin, "add", "--all");
  execGit(REPOSITORY_ROOT, ...origin, "commit", "--quiet", "-m", "all");
  execGit(directory.path, "clone", "--quiet", `file://${join(directory.path, "origin.git")}`, clone);
  await runDeno(["task", "install"], {
    cwd: clone,
    env: { ...createBuildEnvironment(directory.path), DENO_INSTALL_ROOT: directory.path },
  });
  rmSync(clone, { recursive: true });
  await runSmokeSuite(join(directory.path, "bin", "wiki"));
});

// DENORT_BIN substitutes Deno for the runtime that would be downloaded: the file list is accurate, but the binary does
// not run.
Deno.test("the Dockerfile's build stage compiles a binary", async (context) => {
  using directory = createTempDirectory();
  const [stage] = readFileSync(join(REPOSITORY_ROOT, "Dockerfile"), "utf8").split("\nFROM ");
  for (const [, names] of stage.matchAll(/^COPY (.*) \S+$/gm)) {
    for (const name of names.split(" ")) {
      cpSync(join(REPOSITORY_ROOT, name), join(directory.path, name), { recursive: true });
    }
  }
  const [, ...args] = JSON.parse(/^RUN (.*)$/m.exec(stage)[1]);
  await runDeno(args, {
    cwd: directory.path,
    env: { ...createBuildEnvironment(directory.path), DENORT_BIN: Deno.execPath() },
  });
  const binary = readFileSync(join(directory.path, "wiki"), "latin1");

  await context.step("it embeds exactly the files of dist/", () => {
    const embedded = [...binary.matchAll(/\{"File":\{"n":"([^"]+)"/g)].map(([, name]) => name);
    assert.deepEqual(embedded.sort(), listFiles(join(directory.path, "dist")).map((name) => basename(name)).sort());
  });

  await context.step("it contains no path of the builder", () => {
    assert.deepEqual([directory.path, "whywiki-staging-"].filter((path) => binary.includes(path)), []);
    assert.deepEqual(findBuilderPaths(binary), []);
  });
});
