import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { GitReplica } from "../../src/sync/git/git_replica.ts";
import { parseRemote } from "../../src/sync/git/remote.ts";
import { listGitSyncStates } from "../../src/sync/state/mod.ts";
import { createTempDirectory } from "../support/processes.ts";
import { openWikiWithDirectory, readTree, waitUntil, writeTree } from "./directory_fixtures.ts";

/** Disables the user's and the system's git config. */
const ISOLATED_GIT_ENV = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

export function execGit(cwd, ...args) {
  const identityArgs = ["-c", "user.name=Grace", "-c", "user.email=grace@example.com"];
  // Otherwise each commit, fetch and merge starts another process.
  const maintenanceArgs = ["-c", "maintenance.auto=false"];
  const options = { cwd, env: { ...Deno.env.toObject(), ...ISOLATED_GIT_ENV }, encoding: "utf8", stdio: "pipe" };
  return execFileSync("git", [...identityArgs, ...maintenanceArgs, ...args], options).trim();
}

/** Creates a bare repository and a working clone of it. `files`, if given, are pushed as the first commit. */
export function createGitRepository(files) {
  const tempDirectory = createTempDirectory();
  const [bare, clone] = [`${tempDirectory.path}/team.git`, `${tempDirectory.path}/clone`];
  execGit(tempDirectory.path, "init", "--quiet", "--bare", "--initial-branch=trunk", bare);
  execGit(tempDirectory.path, "clone", "--quiet", bare, clone);
  const repository = {
    ...tempDirectory,
    bare,
    clone,
    git: (...args) => execGit(clone, ...args),
    commit(newFiles, message = "edit", ...options) {
      writeTree(clone, newFiles);
      execGit(clone, "add", "--all");
      execGit(clone, "commit", "--quiet", "--allow-empty", "-m", message, ...options);
    },
    push: (...options) => execGit(clone, "push", "--quiet", ...options, "origin", "HEAD:trunk"),
    /** Pulls, and returns the clone's files. */
    pullFiles() {
      execGit(clone, "pull", "--quiet", "--no-rebase", "--no-edit", "origin", "trunk");
      return readTree(clone);
    },
  };
  if (files) repository.commit(files, "seed"), repository.push();
  return repository;
}

/** Serves the repository over HTTP on loopback with `git http-backend`, requiring `credentials` (USER:PASSWORD). */
export function serveRepository({ path }, credentials) {
  const remoteState = { isDown: false, isHanging: false };
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    while (remoteState.isHanging) await new Promise((resolve) => setTimeout(resolve, 20));
    if (remoteState.isDown) return new Response("down", { status: 503 });
    const receivedCredentials = atob(request.headers.get("authorization")?.slice("Basic ".length) ?? "");
    if (receivedCredentials !== credentials) {
      return new Response(`invalid credentials: ${receivedCredentials}`, {
        status: 401,
        headers: { "www-authenticate": "Basic" },
      });
    }
    const { pathname, search } = new URL(request.url);
    const env = {
      ...ISOLATED_GIT_ENV,
      GIT_PROJECT_ROOT: path,
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "user",
      REQUEST_METHOD: request.method,
      PATH_INFO: pathname.replace(/^\/org/, ""),
      QUERY_STRING: search.slice(1),
      CONTENT_TYPE: request.headers.get("content-type") ?? "",
      HTTP_CONTENT_ENCODING: request.headers.get("content-encoding") ?? "",
      HTTP_GIT_PROTOCOL: request.headers.get("git-protocol") ?? "",
    };
    const body = await request.blob().catch(() => new Blob());
    const child = new Deno.Command("git", {
      args: ["http-backend"],
      env,
      stdin: "piped",
      stdout: "piped",
      stderr: "null",
    }).spawn();
    const [{ stdout }] = await Promise.all([child.output(), body.stream().pipeTo(child.stdin).catch(() => {})]);
    const [headerText] = new TextDecoder().decode(stdout.subarray(0, 1000)).split("\r\n\r\n");
    return new Response(stdout.subarray(headerText.length + 4), {
      headers: headerText.split("\r\n").map((line) => line.split(": ")),
    });
  });
  return Object.assign(remoteState, {
    origin: `http://127.0.0.1:${server.addr.port}`,
    getUrl: (userInfo) => `http://${userInfo}@127.0.0.1:${server.addr.port}/team.git`,
    [Symbol.asyncDispose]: () => (remoteState.isHanging = false, server.shutdown()),
  });
}

/** Opens a wiki that syncs its section "w" with `address` while a replica from `startReplica` is running. */
export async function openGitSyncedWiki(address, { readOnly = false, now } = {}) {
  const wiki = await openWikiWithDirectory({}, { now });
  const logMessages = [];
  const startReplica = () =>
    GitReplica.start(wiki.wiki, {
      section: "w",
      remote: parseRemote(address),
      readOnly,
      pullIntervalMs: 0,
      committer: "whywiki",
      directory: `${wiki.dir}/git`,
      log: (line) => logMessages.push(line),
      createRunId: () => crypto.randomUUID(),
    });
  const getState = () => listGitSyncStates(wiki.view)[0];
  return {
    ...wiki,
    logMessages,
    startReplica,
    getState,
    async syncWithRemote() {
      const startedAt = new Date().toISOString();
      await using _replica = await startReplica();
      await waitUntil(() => getState()?.pulled_at >= startedAt || getState()?.error);
      assert.deepEqual([getState().error, getState().state], [undefined, "ok"]);
    },
  };
}
