import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, utimesSync, writeFileSync } from "node:fs";
import { runGit } from "../../src/git/mod.ts";
import { createGitRepository, execGit } from "../sync/git_fixtures.ts";

const env = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
const decodeStdout = ({ stdout }) => new TextDecoder().decode(stdout).trim();

Deno.test("runGit passes stdin to a command in a bare repository", async () => {
  using repo = createGitRepository({ "a.md": "text" });
  const result = await runGit(["cat-file", "--batch"], { gitDir: repo.bare, input: ["trunk:", "a.md\n"], env });
  assert.match(decodeStdout(result), / blob 4\ntext$/);
});

Deno.test("runGit throws git's message for an exit code that is not accepted", async () => {
  using repo = createGitRepository({ "a.md": "a" });
  const args = ["cat-file", "blob", "HEAD:absent"];
  await assert.rejects(runGit(args, { cwd: repo.clone, env }), { code: "storage", message: /'absent' does not exist/ });
  assert.equal((await runGit(args, { cwd: repo.clone, env, acceptedExitCodes: [128] })).exitCode, 128);
});

Deno.test("runGit names a working directory that does not exist", async () => {
  using repo = createGitRepository();
  await assert.rejects(runGit(["status"], { cwd: `${repo.path}/absent`, env }), /absent" does not exist/);
});

Deno.test("runGit terminates a blocked command on timeout or abort", async () => {
  using repo = createGitRepository();
  execFileSync("mkfifo", [`${repo.path}/fifo`]);
  const args = ["config", "--file", `${repo.path}/fifo`, "--list"];
  await assert.rejects(runGit(args, { cwd: repo.path, env, timeoutMs: 1 }), /timed out after 1 ms/);
  await assert.rejects(runGit(args, { cwd: repo.path, env, signal: AbortSignal.timeout(1) }), /aborted/);
});

Deno.test("runGit runs no hook file, config hook or fsmonitor", async () => {
  using repo = createGitRepository({ "a.md": "a" });
  const [script, marker] = [`${repo.clone}/.git/hooks/post-index-change`, `${repo.path}/marker`];
  writeFileSync(script, `#!/bin/sh\ntouch '${marker}'\n`, { mode: 0o755 });
  repo.git("config", "core.fsmonitor", script);
  repo.git("config", "hook.a=b.command", script);
  repo.git("config", "hook.a=b.event", "post-index-change");
  const refreshIndex = ["update-index", "--refresh", "--force-write-index"];
  utimesSync(`${repo.clone}/a.md`, 1, 1);
  await runGit(refreshIndex, { cwd: repo.clone, env });
  assert.equal(existsSync(marker), false);
  repo.git(...refreshIndex);
  assert.equal(existsSync(marker), true);
});

Deno.test("runGit fetches a missing blob only in a transport call", async () => {
  using repo = createGitRepository({ "a.md": "text" });
  execGit(repo.bare, "config", "uploadpack.allowFilter", "true");
  execGit(
    repo.path,
    "clone",
    "--bare",
    "--filter=blob:none",
    "-c",
    "protocol.file.allow=always",
    `file://${repo.bare}`,
    "partial",
  );
  const [args, options] = [["cat-file", "blob", "trunk:a.md"], { gitDir: `${repo.path}/partial`, env }];
  await assert.rejects(runGit(args, options), { code: "storage" });
  assert.equal(decodeStdout(await runGit(args, { ...options, transport: true })), "text");
});

Deno.test("runGit is not redirected by the variables that git exports to a hook", () => {
  using repo = createGitRepository({ "a.md": "a" });
  const variables = repo.git("rev-parse", "--local-env-vars").split("\n")
    .filter((name) => !["GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT"].includes(name));
  const script = `import { runGit } from "${import.meta.resolve("../../src/git/mod.ts")}";
    await Deno.stdout.write((await runGit(["ls-files"], { cwd: Deno.args[0] })).stdout);`;
  const output = execFileSync(Deno.execPath(), ["eval", script, repo.clone], {
    env: { ...Deno.env.toObject(), ...env, ...Object.fromEntries(variables.map((name) => [name, repo.bare])) },
    encoding: "utf8",
  });
  assert.equal(output, "a.md\n");
});
