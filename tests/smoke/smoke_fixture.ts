import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { execGit } from "../sync/git_fixtures.ts";
import { createTempDirectory, runWiki, startServer } from "../support/processes.ts";

/** Creates a data directory, a home directory and a git project. Each path contains a space and a non-ASCII letter. */
export function createSmokeFixture() {
  const tempDirectory = createTempDirectory();
  const root = join(Deno.realPathSync(tempDirectory.path), "café wiki");
  const [data, home, project] = ["data", "home", "project"].map((name) => join(root, name));
  for (const directory of [home, project]) mkdirSync(directory, { recursive: true });
  execGit(project, "init", "--quiet");
  const env = { HOME: home, USERPROFILE: home, XDG_CACHE_HOME: home };
  return {
    root,
    data,
    project,
    env,
    /** Runs `wiki` with `args`, asserts that it exits with 0, and returns its stdout. */
    async runCommand(args, stdin) {
      const { code, stdout, stderr } = await runWiki([...args, "-data", data], { stdin, env, cwd: project });
      assert.equal(code, 0, `wiki ${args.join(" ")}\n${stdout}${stderr}`);
      return stdout;
    },
    async runJsonCommand(...args) {
      return JSON.parse(await this.runCommand([...args, "-json"]));
    },
    async startServer(...args) {
      const server = await startServer(["-data", data, ...args], { env, cwd: project });
      async function fetchText(path, method = "GET", body) {
        const response = await fetch(new URL(path, server.url), { method, body: body && JSON.stringify(body) });
        const text = await response.text();
        assert.ok(response.ok, `${method} ${path}: ${response.status} ${text.slice(0, 500)}\n${server.log()}`);
        return text;
      }
      const callRest = async (method, path, body) => JSON.parse(await fetchText(`/api/v1${path}`, method, body));
      return { ...server, fetchText, callRest };
    },
    [Symbol.dispose]: tempDirectory[Symbol.dispose],
  };
}
