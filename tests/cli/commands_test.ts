import assert from "node:assert/strict";
import { existsSync, readFileSync, statSync } from "node:fs";
import { COMMAND_LOADERS } from "../../src/cli/command_loaders.ts";
import { runCli } from "../support/cli.ts";
import { createTempDirectory, runWiki, startServer } from "../support/processes.ts";
import { createBearerHeaders } from "../support/wiki.ts";

Deno.test("page commands work through pipes", async (context) => {
  using directory = createTempDirectory();
  const runCommand = (args, stdin, run = runCli) => run(["-data", directory.path, ...args], { stdin });
  const text = "\ufeff# Queue\r\nInvoices \x1b[31m wait.\r\n## Why\r\nThe bank.";

  await context.step("put reads the page from stdin", async () => {
    assert.equal(
      (await runCommand(["put", "docs/queue", "-comment", "-json", "--author=ann"], text, runWiki)).stdout,
      "Created docs/queue, revision 1\n",
    );
    assert.equal((await runCommand(["put", "docs/queue", "-base-rev", "1", "-json"], "two")).json().rev, 2);
  });

  await context.step("get prints the exact bytes", async () => {
    assert.equal((await runCommand(["get", "docs/queue", "-rev", "-1"], "", runWiki)).stdout, text);
    assert.equal(
      (await runCommand(["get", "docs/queue", "-rev", "1", "-section", "Why"])).stdout,
      "## Why\r\nThe bank.",
    );
  });

  await context.step("search prints highlighted snippets", async () => {
    await runCommand(["put", "docs/queue"], text);
    const { stdout } = await runCommand(["search", "invoice", "-sort", "-updated"]);
    assert.match(stdout, /^docs\/queue:\d.*\n.*\[Invoices\]/);
  });

  await context.step("changes escapes control characters", async () => {
    await runCommand(["put", "docs/queue", "-comment", "\x1b[2J"], "three");
    assert.match((await runCommand(["changes", "-newest", "-limit", "1"])).stdout, /\t\\u001b\[2J\n/);
  });

  await context.step("changes filters by author", async () => {
    assert.match(
      (await runCommand(["changes", "-author", "ann"])).stdout,
      /^1\t.*\tann\twrite\tdocs\/queue@1\t-json\n$/,
    );
  });

  await context.step("lint exits with 1 only if there are findings", async () => {
    assert.deepEqual(
      [(await runCommand(["lint", "-kind", "broken_link"])).code, (await runCommand(["put", "b"], "[[gone]]")).code],
      [0, 0],
    );
    assert.equal((await runCommand(["lint", "-kind", "broken_link"], "", runWiki)).code, 1);
  });
});

Deno.test("an error prints its cause with the exit code of its kind", async () => {
  using directory = createTempDirectory();
  const cases = [
    [["get", "nothing", "-data", "."], 1, /no page "nothing"/],
    [["get", "a", "-data", "typo"], 1, /no wiki at "typo"/],
    [["put", "a", "missing.md"], 1, /cannot read "missing.md"/],
    [["-auth-tokens", "missing"], 1, /token file missing/],
    [["imprt"], 2, /unknown command "imprt"/],
    [["get"], 2, /PATH is missing/],
    [["get", "a", "b"], 2, /unexpected argument "b"/],
    [["get", "a", "-revv", "1"], 2, /nearest is -rev/],
    [["search", "-limit", "many", "-data", "."], 2, /limit: expected number/],
    [["-addr", "8080"], 2, /HOST:PORT/],
    [["-trust-header-role", "admin"], 2, /read or write/],
    [["-no-auth", "-trust-header", "X-User"], 2, /contradicts/],
    [["-require-base-rev=maybe"], 2, /true or false/],
    [["-languages", "klingon"], 2, /german/],
  ];
  for (const [args, code, message] of cases) {
    // A server changes the log format of its process.
    const run = args[0].startsWith("-") ? runWiki : runCli;
    const result = await run(args, { cwd: directory.path });
    assert.match(result.stderr, message);
    assert.deepEqual([result.code, result.stdout], [code, ""], args.join(" "));
  }
});

Deno.test("an error is printed as JSON with -json", async () => {
  using directory = createTempDirectory();
  assert.equal((await runCli(["get", "nothing", "-json"], { cwd: directory.path })).json().error.code, "not_found");
});

Deno.test("--help lists the flags and commands", async (context) => {
  const { stdout } = await runCli(["--help"]);

  await context.step("go-wiki's flags have their environment variables", () => {
    for (
      const name of "addr data db revisions require-base-rev auth-tokens trust-header trust-header-role stdio-author"
        .split(" ")
    ) {
      assert.match(stdout, new RegExp(`-${name} .*\\[WIKI_${name.toUpperCase().replaceAll("-", "_")}\\]`));
    }
  });

  await context.step("every command is listed with examples", async () => {
    for (const [name, loadCommand] of Object.entries(COMMAND_LOADERS)) {
      assert.ok((await loadCommand()).examples.length && stdout.includes(`\n  ${name} `), name);
    }
  });
});

Deno.test("-version prints a semantic version", async () => {
  assert.match((await runCli(["-version"])).stdout, /^whywiki \d+\.\d+\.\d+\n$/);
});

Deno.test("flags override environment variables", async (context) => {
  using directory = createTempDirectory();
  const env = { WIKI_DB: "x/one.db", WIKI_REVISIONS: "ignored", WIKI_REQUIRE_BASE_REV: "1" };
  const runPut = (stdin, ...args) =>
    runCli(["put", "a", "-revisions", "old", ...args], { cwd: directory.path, env, stdin });

  await context.step("-require-base-rev=false overrides its variable", async () => {
    assert.deepEqual(
      [(await runPut("1")).code, (await runPut("2")).code, (await runPut("2", "-require-base-rev=false")).code],
      [0, 1, 0],
    );
  });

  await context.step("WIKI_DB and -revisions set the file locations", () => {
    assert.deepEqual(
      ["x/one.db", "old/a/r0001.md", "ignored", "data"].map((name) => existsSync(`${directory.path}/${name}`)),
      [
        true,
        true,
        false,
        false,
      ],
    );
  });
});

Deno.test("a running server with the default token file", async (context) => {
  using directory = createTempDirectory();
  await using server = await startServer(["-data", directory.path]);
  const runTokenCommand = (...args) => runCli(["token", ...args, "-data", directory.path]);
  const getStatus = async (headers) => (await fetch(`${server.url}/api/v1/pages`, { method: "HEAD", headers })).status;
  const [ownerToken] = readFileSync(`${directory.path}/tokens`, "utf8").split(" ");
  let secret;

  await context.step("a proxied request needs the owner's token", async () => {
    const proxyHeaders = { "x-forwarded-for": "192.0.2.7" };
    assert.deepEqual(
      [
        await getStatus({}),
        await getStatus(proxyHeaders),
        await getStatus({ ...proxyHeaders, ...createBearerHeaders(ownerToken) }),
      ],
      [200, 401, 200],
    );
  });

  await context.step("the owner's token is private", () => {
    assert.deepEqual(
      [statSync(`${directory.path}/tokens`).mode & 0o077, server.log().includes(ownerToken)],
      [0, false],
    );
  });

  await context.step("an added token is accepted", async () => {
    secret = (await runTokenCommand("add", "ci", "-role", "read")).stdout.trim();
    assert.deepEqual(
      [await getStatus(createBearerHeaders(secret)), readFileSync(`${directory.path}/tokens`, "utf8").includes(secret)],
      [200, false],
    );
  });

  await context.step("list prints each token", async () => {
    assert.match((await runTokenCommand("list")).stdout, /^\w{8}\towner\twrite\n\w{8}\tci\tread\n$/);
  });

  await context.step("a revoked token is rejected", async () => {
    await runTokenCommand("revoke", "ci");
    assert.deepEqual(
      [
        await getStatus(createBearerHeaders(secret)),
        await getStatus(createBearerHeaders(ownerToken)),
        (await runTokenCommand("revoke", "ci")).code,
      ],
      [401, 200, 1],
    );
  });

  await context.step("SIGTERM shuts the server down cleanly", async () => {
    const events = await fetch(`${server.url}/api/v1/events`);
    server.child.kill("SIGTERM");
    assert.match(await events.text(), /^retry/);
    assert.deepEqual([(await server.child.status).code, existsSync(`${directory.path}/wiki.db-wal`)], [0, false]);
  });
});

Deno.test("`help COMMAND` is the same as `COMMAND --help`", async () => {
  assert.equal((await runCli(["help", "get"])).stdout, (await runCli(["get", "--help"])).stdout);
});
