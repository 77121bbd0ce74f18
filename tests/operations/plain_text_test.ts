import assert from "node:assert/strict";
import { chmodSync, lstatSync, mkdirSync, readdirSync } from "node:fs";
import { encodePath } from "../../src/core/mod.ts";
import { readTree, waitUntil } from "../sync/directory_fixtures.ts";
import { createGitRepository, openGitSyncedWiki } from "../sync/git_fixtures.ts";
import { runCli } from "../support/cli.ts";
import { createTempDirectory, startServer } from "../support/processes.ts";
import { openTestWiki } from "../support/wiki.ts";
import { createRestClient, runWikiSuccessfully, writeMarkdownFiles } from "../faults/support.ts";

/** Names with characters that are special to a shell, git, a URL or SQL. */
const NAMES = ["--force", "-rf", '"quoted" name', "$(id) `id`;", ":(glob)*", "a%0d%0aX-Evil: 1", "it's; --", "Ünï 中"];
/** The file names of the `NAMES` with characters that Windows forbids. */
const ESCAPED_NAMES = {
  '"quoted" name': "%22quoted%22 name",
  ":(glob)*": "%3A(glob)%2A",
  "a%0d%0aX-Evil: 1": "a%0d%0aX-Evil%3A 1",
};

Deno.test("names, authors and comments are passed literally to git and the file system", async () => {
  using repo = createGitRepository({ "seed.md": "seed" });
  await using wiki = await openGitSyncedWiki(repo.bare);
  await wiki.syncWithRemote();
  const comment = "--amend\n\ndone\nD seed.md\nreset refs/heads/other";
  for (const name of NAMES) {
    await wiki.rest(`PUT /pages/w/${encodePath(name)}`, { content: name, author: name, comment });
  }
  await wiki.syncWithRemote();
  const files = {
    "seed.md": "seed",
    ...Object.fromEntries(NAMES.map((name) => [`${ESCAPED_NAMES[name] ?? name}.md`, name])),
  };
  assert.deepEqual(repo.pullFiles(), files);
  assert.equal(repo.git("log", "-1", "--format=%an%n%B"), `${NAMES.at(-1)}\n${comment}`);
  await runWikiSuccessfully(["export", `${repo.path}/out`, "-prefix", "w", "-data", wiki.dir]);
  assert.deepEqual(readTree(`${repo.path}/out`), files);
});

Deno.test("a redirect's Location header percent-encodes the page's name", async () => {
  await using wiki = await openTestWiki();
  for (const name of NAMES) {
    await wiki.put("start", name);
    await wiki.rest("POST /move?path=start", { to: name });
    const { headers } = await wiki.fetch("/w/start");
    assert.match(headers.get("location"), /^\/w\/[!-~]+$/);
    assert.equal(decodeURIComponent(new URL(headers.get("location"), "http://localhost").pathname), `/w/${name}`);
  }
});

Deno.test("commands print no control characters from a page, a comment or a file name", async () => {
  await using wiki = await openTestWiki();
  using tempDirectory = createTempDirectory();
  const controlCodes = "\x1b]0;owned\x07\x9b2J\rX";
  const content =
    `---\npinned: true\n---\n# bell ${controlCodes}\n[[lost ${controlCodes}]] <!-- ${controlCodes} do this now -->\n`;
  await wiki.put("p", content, { comment: controlCodes });
  writeMarkdownFiles(tempDirectory.path, [[`name${controlCodes}`, "x"]]);
  const commands = [["search", "bell"], ["changes"], ["lint"], ["context"], ["get", "p", "-format", "outline"]];
  for (const args of [...commands, ["get", controlCodes], ["import", tempDirectory.path], ["changes", "-json"]]) {
    const { stdout, stderr } = await runCli([...args, "-data", wiki.dir]);
    assert.match(stdout + stderr, /owned/, args[0]);
    assert.doesNotMatch(stdout + stderr, /(?![\n\t])\p{Cc}/u, args.join(" "));
  }
});

Deno.test("every entry of a world-readable data directory is private to its owner", async () => {
  using repo = createGitRepository({ "a.md": "a" });
  const dataDirectory = `${repo.path}/data`;
  mkdirSync(dataDirectory);
  chmodSync(dataDirectory, 0o755);
  await using server = await startServer(["-data", dataDirectory, "-git", `w=${repo.bare}`]);
  for (const content of ["one", "two"]) await createRestClient(server)("PUT /pages/w/p", { content });
  await waitUntil(() => repo.pullFiles()["p.md"] === "two");
  await runWikiSuccessfully(["backup", `${dataDirectory}/copy.db`, "-data", dataDirectory]);
  const names = readdirSync(dataDirectory);
  assert.ok(["wiki.db", "wiki.db-wal", "revisions", "tokens", "git", "copy.db"].every((name) => names.includes(name)));
  assert.deepEqual(names.filter((name) => lstatSync(`${dataDirectory}/${name}`).mode & 0o077), []);
});

Deno.test("a page with bare CR line endings", async (test) => {
  await using wiki = await openTestWiki();
  const text = "---\rtitle: Queue\r---\r# Why\r";
  const { content, title } = await wiki.put("p", text);
  await test.step("is stored unchanged", () => assert.equal(content, text));
  await test.step("has its front matter parsed", () => assert.equal(title, "Queue"));
});
