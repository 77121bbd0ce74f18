import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { globSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { runCli } from "../support/cli.ts";
import { connectStdio, runWiki, startServer } from "../support/processes.ts";
import { readTree, waitUntil } from "./directory_fixtures.ts";
import { createGitRepository, execGit, serveRepository } from "./git_fixtures.ts";

const ROUND_COUNT = 12;

async function exportFiles(data, target) {
  await runCli(["export", target, "-prefix", "w", "-data", data]);
  return readTree(target);
}

Deno.test("three servers and a plain clone converge without losing a write after an outage and kills", async () => {
  using repo = createGitRepository();
  await runCli(["init", repo.clone]);
  repo.commit({ "wiki/shared.md": "# Shared\n", "wiki/contested.md": "nobody\n" });
  repo.push();
  await using remote = serveRepository(repo, "bot:pw");
  const env = { WIKI_GIT: `w=${remote.getUrl("bot:pw")}`, WIKI_GIT_PULL: "0.5" };
  const startServerAt = (serverIndex) => startServer(["-data", `${repo.path}/data${serverIndex}`], { env });
  const servers = await Promise.all([0, 1, 2].map(startServerAt));
  await using _stop = {
    [Symbol.asyncDispose]: () => Promise.all(servers.map((server) => server[Symbol.asyncDispose]())),
  };
  const sendRequest = async (serverIndex, method, path, body) => {
    const response = await fetch(`${servers[serverIndex].url}/api/v1${path}`, { method, body: JSON.stringify(body) });
    return { ok: response.ok, ...await response.json() };
  };
  for (const serverIndex of [0, 1, 2]) {
    await waitUntil(async () => (await sendRequest(serverIndex, "GET", "/pages/w/wiki/shared")).ok);
  }

  const acknowledged = [];
  async function runServerWrites(serverIndex) {
    const writeAndRecord = async (marker, ...request) =>
      assert.ok((await sendRequest(serverIndex, ...request)).ok) ?? acknowledged.push(marker);
    for (let round = 0; round < ROUND_COUNT; round++) {
      const id = `${serverIndex}-${round}`;
      await writeAndRecord(`page ${id}.`, "PUT", `/pages/w/wiki/p${id}`, { content: `page ${id}.\n` });
      await writeAndRecord(`line ${id}.`, "PATCH", "/pages/w/wiki/shared", { op: "append", content: `line ${id}.` });
      await writeAndRecord(`[[p${id}]]`, "PATCH", "/pages/w/wiki/index", { op: "append", content: `- [[p${id}]]` });
      await writeAndRecord(`entry ${id}.`, "POST", "/log", { wiki: "w", entry: `entry ${id}.` });
      if (round === 4) {
        await writeAndRecord(`contested ${serverIndex}.`, "PUT", "/pages/w/wiki/contested", {
          content: `contested ${serverIndex}.\n`,
        });
      }
      if (serverIndex === 0) remote.isDown = round >= 3 && round < 6;
      // The delays vary the point of a pull or push at which each kill occurs.
      await sleep(150 + 37 * ((round * 3 + serverIndex) % 7));
      if ((round + serverIndex) % 4 !== 2) continue;
      servers[serverIndex].child.kill("SIGKILL");
      await servers[serverIndex].child.status;
      servers[serverIndex] = await startServerAt(serverIndex);
    }
  }
  async function runCloneWrites() {
    for (let round = 0; round < ROUND_COUNT / 2; round++, await sleep(500)) {
      const { "log.md": log, "wiki/index.md": index } = readTree(repo.clone);
      repo.commit({
        [`wiki/h${round}.md`]: `page h${round}.\n`,
        "wiki/index.md": `${index}- [[h${round}]]\n`,
        "log.md": `${log}## [${new Date().toISOString().slice(0, 19)}Z abcdef] entry h${round}.\n`,
      });
      acknowledged.push(`page h${round}.`, `[[h${round}]]`, `entry h${round}.`);
      await waitUntil(() => {
        repo.pullFiles();
        try {
          return repo.push() === "";
        } catch {
          return false;
        }
      });
    }
  }
  await Promise.all([...[0, 1, 2].map(runServerWrites), runCloneWrites()]);

  const isSynced = async (serverIndex) => {
    const [{ state, commit }] = (await sendRequest(serverIndex, "GET", "/healthz")).git;
    return state === "ok" && commit === execGit(repo.bare, "rev-parse", "trunk");
  };
  await waitUntil(async () => (await Promise.all([0, 1, 2].map(isSynced))).every(Boolean), 60_000);
  const { ".gitattributes": _attributes, "raw/.gitkeep": _keep, ...files } = repo.pullFiles();
  for (const serverIndex of [0, 1, 2]) {
    assert.deepEqual(await exportFiles(`${repo.path}/data${serverIndex}`, `${repo.path}/out${serverIndex}`), files);
  }
  const allText = Object.values(files).join("");
  assert.deepEqual(acknowledged.filter((marker) => allText.split(marker).length !== 2), []);
  assert.deepEqual(Object.keys(files).filter((name) => name.includes("conflict") && !name.includes("contested")), []);
  execGit(repo.bare, "fsck", "--strict");
});

Deno.test("stdio servers that share a data directory push each save exactly once", async () => {
  using repo = createGitRepository({ "a.md": "a" });
  const args = ["-data", `${repo.path}/data`, "-git", `w=${repo.bare}`];
  await Promise.all([0, 1, 2].map(async (serverIndex) => {
    await using agent = await connectStdio(args);
    for (const round of [0, 1, 2]) {
      await agent.call("wiki_create_page", { path: `w/p${serverIndex}${round}`, content: "x" });
    }
  }));
  // On a loaded machine the shutdown timeout can expire before the last push, so another server finishes it.
  await using _laterAgent = await connectStdio(args);
  await waitUntil(() => Object.keys(repo.pullFiles()).length === 10);
  assert.equal(repo.git("rev-list", "--count", "HEAD"), "10");
});

Deno.test("repositories bound by mcp-llm-wiki's variables", async ({ step }) => {
  const etag = createHash("sha256").update("source").digest("hex");
  const page = `---\ntitle: A\nkind: concept\nsources:\n  - path: s.txt\n    etag: ${etag}\n---\nSee [[b]].\n`;
  const log = "# Log\n## [2027-01-01T12:00:00Z 3fa9c1] theirs\n";
  using repo = createGitRepository({
    "raw/s.txt": "source",
    "wiki/a.md": page,
    "wiki/index.md": "[[a]] [[b]]",
    "log.md": log,
  });
  execGit(repo.path, "clone", "--quiet", "--bare", repo.bare, "shelf.git");
  await using remote = serveRepository(repo, "bot:token");
  await using agent = await connectStdio(["-data", `${repo.path}/data`, "-tools", "llm-wiki"], {
    AGENT_LLM_WIKI_URL: `${remote.origin}/`,
    AGENT_LLM_WIKI_ORG: "org",
    AGENT_LLM_WIKI_USER: "bot",
    AGENT_LLM_WIKI_TOKEN: "token",
    AGENT_LLM_WIKIS_RW: "team",
    AGENT_LLM_WIKIS_READONLY: "shelf, team",
    MCP_LLM_WIKI_READ_TTL: "0",
  });
  const savePage = (wiki, content) => agent.call("wiki_save", { wiki, page: "b.md", content });
  await step("a page from the remote is readable", async () => {
    assert.equal((await agent.call("wiki_read", { wiki: "shelf", page: "a.md" })).frontmatter.kind, "concept");
  });
  await step("a read-only wiki rejects a save", async () => {
    await assert.rejects(savePage("shelf", "x"), /read_only/);
  });

  await step("a save reports its pushed commit", async () => {
    const { committed, commit_sha, pushed } = await savePage("team", "See [[a]].\n");
    assert.deepEqual([committed, commit_sha, pushed], [true, execGit(repo.bare, "rev-parse", "trunk"), true]);
  });
  await step("a log entry is pushed", async () => {
    assert.ok((await agent.call("wiki_log_append", { wiki: "team", entry: "ours" })).pushed);
  });
  await step("lint accepts the pages of both sides", async () => {
    assert.deepEqual((await agent.call("wiki_lint", { wiki: "team" })).issues, []);
  });
  await step("the remote has the page and the log entry in mcp-llm-wiki's format", () => {
    const files = repo.pullFiles();
    assert.equal(files["wiki/b.md"], "See [[a]].\n");
    assert.match(files["log.md"].replace(log, ""), /^## \[\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ [0-9a-f]{6}\] ours\n$/);
  });

  await step("a changed source in the remote is reported as drift", async () => {
    repo.commit({ "raw/s.txt": "changed" });
    repo.push();
    assert.deepEqual((await agent.call("wiki_lint", { wiki: "team" })).issues.map(({ kind }) => kind), [
      "source_drift",
    ]);
  });
  await step("a save is committed but not pushed while the remote is down", async () => {
    remote.isDown = true;
    const offline = await savePage("team", "offline");
    assert.deepEqual([offline.committed, offline.pushed], [true, false]);
  });
});

Deno.test("an invalid binding is a usage error that omits the address", async () => {
  for (const value of ["https://u:s3cr@example.com/a.git?x=y", "w=--s3cr", "a/b=/s3cr", "raw=/s3cr"]) {
    const { code, stderr } = await runWiki(["-stdio", "-git", value]);
    assert.deepEqual([code, stderr.includes("s3cr")], [2, false]);
  }
});

Deno.test("a server with its default permissions shuts down while the remote hangs", async () => {
  using repo = createGitRepository({ "a.md": "a" });
  await using remote = serveRepository(repo, "bot:pw");
  remote.isHanging = true;
  // Raises git's own timeout to an hour, so that only the shutdown can end the transfer.
  const env = { GIT_HTTP_LOW_SPEED_TIME: "3600" };
  await using server = await startServer(["-data", `${repo.path}/data`, "-git", `w=${remote.getUrl("bot:pw")}`], {
    env,
  });
  await waitUntil(() => globSync(`${repo.path}/data/git/*/HEAD`).length);
  server.child.kill("SIGTERM");
  assert.equal((await server.child.status).code, 0);
  // Git removes its partial clone when it is terminated.
  await waitUntil(() => !globSync(`${repo.path}/data/git/*.part`).length);
});
