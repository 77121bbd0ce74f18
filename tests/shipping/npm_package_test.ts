import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { gunzipSync } from "node:zlib";
import { VERSION } from "../../src/core/mod.ts";
import { runInShell } from "../agents/agent_project.ts";
import { findBuilderPaths } from "../build/builder_paths.ts";
import { createSampleProject } from "../citations/repository.ts";
import { createTempDirectory } from "../support/processes.ts";
import { runDeno, runSmokeSuite } from "./run_deno.ts";

/** Creates `directory` with a link to each of the commands `names`, for use as the only directory on PATH. */
function linkCommands(directory, names) {
  mkdirSync(directory);
  for (const name of names) {
    symlinkSync(execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim(), join(directory, name));
  }
  return directory;
}

function listOnnxFiles(tarball) {
  return execFileSync("tar", ["-tzf", tarball], { encoding: "utf8" }).match(/(?<=\/assets\/onnx\/).+/g).sort();
}

Deno.test("the npm package", async (context) => {
  using directory = createTempDirectory();
  using project = createSampleProject();
  const [tarball, prefix, movedPrefix] = ["whywiki.tgz", "prefix", "café prefix"].map((name) =>
    join(Deno.realPathSync(directory.path), name)
  );
  const nodePath = linkCommands(join(directory.path, "node"), ["node", "npm"]);
  const gitPath = linkCommands(join(directory.path, "git"), ["git"]);
  /** Runs `commandLine` in the project, with only `binDirectory` and git on PATH. */
  const runWithBin = (binDirectory, commandLine, stdin) =>
    runInShell(`PATH="$TEST_PATH"; ${commandLine}`, {
      stdin,
      cwd: project.path,
      env: { HOME: directory.path, TEST_PATH: [binDirectory, gitPath].join(delimiter) },
    });

  await runDeno(["task", "package", `--output=${tarball}`]);
  const installArguments = ["install", "--global", "--ignore-scripts", "--prefer-offline", "--prefix", prefix, tarball];
  execFileSync(join(nodePath, "npm"), installArguments, {
    cwd: directory.path,
    env: { ...Deno.env.toObject(), PATH: nodePath },
    stdio: "pipe",
  });

  await context.step("contains no path of the builder", () => {
    assert.deepEqual(findBuilderPaths(gunzipSync(readFileSync(tarball))), []);
  });

  await context.step("passes the smoke suite with neither Node nor Deno on PATH", async () => {
    await runSmokeSuite(`/usr/bin/env PATH=${gitPath} ${join(prefix, "bin/wiki")}`);
  });

  await context.step("keeps a repository's hooks working after it is moved", async () => {
    const setupCommand = "wiki setup claude && echo Newest first. | wiki put pool && wiki cite pool src/net/pool.ts";
    const setup = await runWithBin(join(prefix, "bin"), setupCommand);
    assert.equal(setup.code, 0, setup.stderr);
    renameSync(prefix, movedPrefix);
    const { hooks } = JSON.parse(readFileSync(join(project.path, ".claude/settings.local.json"), "utf8"));
    const event = { hook_event_name: "PreToolUse", tool_name: "Edit", tool_input: { file_path: "src/net/pool.ts" } };
    const hook = await runWithBin(
      join(movedPrefix, "bin"),
      hooks.PreToolUse[0].hooks[0].command,
      JSON.stringify(event),
    );
    assert.match(hook.stdout, /Newest first/);
  });

  // A project's own installation, like that of npx, has Deno next to the package and the command in `.bin`.
  const modulesDirectory = join(movedPrefix, "lib/node_modules");
  const localBin = join(modulesDirectory, ".bin");
  renameSync(join(modulesDirectory, "whywiki/node_modules/@deno"), join(modulesDirectory, "@deno"));
  mkdirSync(localBin);
  symlinkSync("../whywiki/bin/wiki", join(localBin, "wiki"));

  await context.step("finds a hoisted Deno", async () => {
    assert.equal((await runWithBin(localBin, "wiki -version")).stdout, `whywiki ${VERSION}\n`);
  });

  await context.step("warns in setup if the command is on PATH only through npx", async () => {
    assert.match((await runWithBin(localBin, "wiki setup claude")).stdout, /`wiki` is not on PATH/);
  });

  await context.step("names the dependency if Deno is missing", async () => {
    rmSync(join(modulesDirectory, "@deno"), { recursive: true });
    const { code, stderr } = await runWithBin(localBin, "wiki -version");
    assert.equal(code, 1);
    assert.match(stderr, /the dependency @deno\/\S+ of .* is missing/);
  });
});

Deno.test("a package for another platform has only that platform's ONNX runtime", async () => {
  using directory = createTempDirectory();
  const tarball = join(directory.path, "whywiki.tgz");
  await runDeno(["task", "package", "--target=x86_64-apple-darwin", `--output=${tarball}`]);
  assert.deepEqual(listOnnxFiles(tarball), ["runtime.wasm"]);
});
