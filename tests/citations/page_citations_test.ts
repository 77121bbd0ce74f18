import assert from "node:assert/strict";
import { Checkout } from "../../src/citations/checkout.ts";
import { runCli } from "../support/cli.ts";
import { connectStdio, createTempDirectory, startServer } from "../support/processes.ts";
import { getPaths, openTestWiki } from "../support/wiki.ts";
import { createSampleProject, formatCitationStates, POOL_SOURCE } from "./repository.ts";

const ACQUIRE_ANCHOR = "src/net/pool.ts#Pool.acquire";
const path = "decisions/pool";

async function assertStaleUntilConfirmed({ call }, repo) {
  await call("wiki_create_page", {
    path,
    content: "Newest first keeps sockets warm.\n",
    code: JSON.stringify([ACQUIRE_ANCHOR]),
  });
  const readStates = async () => [
    formatCitationStates((await call("wiki_get_page", { path })).code),
    formatCitationStates((await call("wiki_search", { query: "sockets" })).hits[0].code),
    formatCitationStates((await call("wiki_context", { file: `${repo.path}/src/net/pool.ts` })).pages[0].code),
    getPaths((await call("wiki_context")).stale),
    (await call("wiki_lint", { stale: true })).counts,
  ];
  const repeatState = (state) => Array(3).fill([`${ACQUIRE_ANCHOR} ${state}`]);
  repo.write("src/net/pool.ts", `// A comment.\n${POOL_SOURCE}`);
  assert.deepEqual(await readStates(), [...repeatState("fresh"), [], {}]);

  repo.write("src/net/pool.ts", POOL_SOURCE.replace("free.pop", "free.shift"));
  await call("wiki_edit_page", { path, op: "append", content: "An ordinary edit confirms nothing.\n" });
  assert.deepEqual(await readStates(), [...repeatState("changed"), [path], { code_changed: 1 }]);
  assert.match((await call("wiki_get_page", { path })).code[0].diff, /^-.*free\.pop.*\n\+.*free\.shift/m);

  await call("wiki_edit_page", { path, code: [ACQUIRE_ANCHOR] });
  assert.deepEqual(await readStates(), [...repeatState("fresh"), [], {}]);
}

Deno.test("every tool reports a changed citation until it is cited again", async () => {
  using repo = createSampleProject();
  await using agent = await connectStdio(["-data", `${repo.path}/data`, "-repo", repo.path]);
  await assertStaleUntilConfirmed(agent, repo);
});

Deno.test("-remote", async (test) => {
  using repo = createSampleProject();
  using directory = createTempDirectory();
  const token = (await runCli(["token", "add", "ann", "-data", directory.path])).stdout.trim();
  await using server = await startServer([
    "-data",
    directory.path,
    "-auth-tokens",
    `${directory.path}/tokens`,
    "-repo",
    "",
  ]);
  const env = { WIKI_REMOTE: server.url, WIKI_TOKEN: token };
  await using agent = await connectStdio(["-repo", repo.path], env);
  await test.step("checks citations against the client's checkout", async () => {
    await assertStaleUntilConfirmed(agent, repo);
  });

  const runCommand = (args, options) => runCli(args, { cwd: repo.path, env, ...options });
  await test.step("reads pages from the server", async () => {
    const { author, code } = (await runCommand(["get", path, "-json"])).json();
    assert.deepEqual([author, formatCitationStates(code)], ["ann", [`${ACQUIRE_ANCHOR} fresh`]]);
  });
  await test.step("merges an MCP write with a CLI write", async () => {
    const { content } = (await runCommand(["get", path, "-json"])).json();
    await runCommand(["put", path], { stdin: `${content}From the command.\n` });
    assert.equal(
      (await agent.call("wiki_update_page", { path, content: content.replace("Newest", "Oldest") })).merged,
      true,
    );
  });

  const getStderr = async (args, options) => (await runCommand(args, options)).stderr;
  await test.step("rejects a write to a source", async () => {
    assert.match(await getStderr(["put", "raw/x"]), /under raw\//);
  });
  await test.step("rejects operator commands", async () => {
    assert.match(await getStderr(["purge", path, "1"]), /only for the wiki command, on the data directory/);
    assert.match(await getStderr(["reindex"]), /with -remote/);
  });
  await test.step("names WIKI_TOKEN when it is missing", async () => {
    assert.match(await getStderr(["get", path], { env: { WIKI_REMOTE: server.url } }), /WIKI_TOKEN/);
  });
});

function openWikiWithCheckout(repo) {
  const checkout = new Checkout(repo.path);
  return openTestWiki({ policy: { openCheckout: () => Promise.resolve(checkout) } });
}

Deno.test("the pins in a page's front matter", async (test) => {
  using repo = createSampleProject();
  await using wiki = await openWikiWithCheckout(repo);
  await using agent = await wiki.mcp();
  await test.step("survive a rewrite by the same connection", async () => {
    await agent.call("wiki_update_page", { path, content: "One.\n", code: ["src/net/pool.ts#drain", "src/**"] });
    await agent.call("wiki_update_page", { path, content: "Two.\n" });
    assert.match(
      await wiki.text(path),
      /^---\ncode:\n {2}- src\/net\/pool\.ts#drain @[\w.]+\n {2}- src\/\*\*\n---\nTwo\.\n$/,
    );
  });
  await test.step("locate code that moved to another file", async () => {
    const [pool, drain] = POOL_SOURCE.split("\n\n");
    repo.write("src/net/pool.ts", pool);
    repo.write("src/net/drain.ts", drain);
    assert.partialDeepStrictEqual((await wiki.rest(`GET /pages/${path}`)).code[0], {
      state: "moved",
      moved_to: "src/net/drain.ts#drain",
    });
  });
  await test.step("are replaced by code and uncite in a batch", async () => {
    await wiki.rest("POST /batch", {
      writes: [{ op: "append", path, content: "Moved.", code: ["src/net/drain.ts#drain"], uncite: ["src/**"] }],
    });
    assert.deepEqual(formatCitationStates((await wiki.rest(`GET /pages/${path}`)).code), [
      "src/net/drain.ts#drain fresh",
    ]);
  });
  await test.step("cause a warning when a write drops them", async () => {
    assert.partialDeepStrictEqual(await wiki.put(path, "No front matter."), {
      warnings: [{ kind: "citations_dropped" }],
    });
  });
});

Deno.test("citing on a write", async (test) => {
  using repo = createSampleProject();
  await using wiki = await openWikiWithCheckout(repo);
  const citeAnchor = (anchor) => wiki.put(path, "x", { code: [anchor] });
  await test.step("suggests candidates for an unknown symbol", async () => {
    await assert.rejects(
      citeAnchor("src/net/pool.ts#aquire"),
      (error) => error.code === "not_found" && error.candidates.includes(ACQUIRE_ANCHOR),
    );
  });
  await test.step("rejects an ignored file", async () => {
    await assert.rejects(citeAnchor(".env"), { code: "not_found" });
  });
  await test.step("rejects a path outside the checkout", async () => {
    await assert.rejects(citeAnchor("../outside.ts"), { code: "bad_request" });
  });
  await test.step("rejects a page whose code key has another use", async () => {
    await assert.rejects(wiki.put(path, "---\ncode: 404\n---\n", { code: ["src/app.ts"] }), { code: "bad_request" });
  });
  await test.step("creates no page when it is rejected", async () => {
    assert.equal((await wiki.rest("GET /healthz")).pages, 0);
  });

  await using wikiWithoutCheckout = await openTestWiki();
  await test.step("preserves an existing pin when there is no checkout", async () => {
    assert.partialDeepStrictEqual(
      await wikiWithoutCheckout.put(path, (await citeAnchor(ACQUIRE_ANCHOR)).content, { code: [ACQUIRE_ANCHOR] }),
      {
        content: await wiki.text(path),
        warnings: [{ kind: "unpinned" }],
      },
    );
  });
  await test.step("leaves the citation unchecked when there is no checkout", async () => {
    assert.deepEqual((await wikiWithoutCheckout.rest(`GET /pages/${path}`)).code, [{
      anchor: ACQUIRE_ANCHOR,
      state: "unchecked",
    }]);
  });
  await test.step("warns about a malformed entry", async () => {
    assert.partialDeepStrictEqual(await wikiWithoutCheckout.put("b", "---\ncode: [../x.ts]\n---\n"), {
      warnings: [{ kind: "bad_metadata" }],
    });
  });
});

Deno.test("context", async (test) => {
  using repo = createSampleProject();
  await using wiki = await openWikiWithCheckout(repo);
  const body = 'Some "quoted" reasoning, 理由.\n'.repeat(100);
  await wiki.put("symbol", `# Symbol\n\n${body}`, { code: [ACQUIRE_ANCHOR] });
  await wiki.put("old", `---\nsuperseded_by: symbol\n---\n${body}`, { code: [ACQUIRE_ANCHOR] });
  await wiki.put("directory", body, { code: ["src/net/"] });
  await wiki.put("glob", `---\npinned: true\n---\n${body}`, { code: ["src/**/*.ts"] });
  await wiki.put("other", "Intro.\n\nThe port is fixed by the load balancer.\n", { code: ["src/app.ts"] });
  const listPages = async (query) => getPaths((await wiki.rest(`GET /context?${query}`)).pages);
  await test.step("orders pages from the most specific citation", async () => {
    assert.deepEqual(await listPages("file=src/net/pool.ts"), ["symbol", "directory", "glob", "old"]);
  });
  await test.step("accepts a symbol or line after the file", async () => {
    for (const suffix of ["%23port", ":1"]) {
      assert.deepEqual(await listPages(`file=src/app.ts${suffix}`), ["other", "glob"]);
    }
  });
  await test.step("accepts several files", async () => {
    assert.deepEqual(await listPages("file=./src/app.ts&file=README.md"), ["other", "glob"]);
  });
  await test.step("lists pages that match q last", async () => {
    assert.deepEqual(await listPages("file=src/net/new.go&q=why+this+port"), ["directory", "other"]);
  });
  await test.step("omits pages that do not apply or are skipped", async () => {
    assert.deepEqual(
      [await listPages("file=src/network.txt"), await listPages(""), await listPages("file=src/app.ts&skip=glob")],
      [[], ["glob"], ["other"]],
    );
  });
  await test.step("starts an excerpt after the title", async () => {
    assert.match((await wiki.rest("GET /context?file=src/net/pool.ts")).pages[0].excerpt, /^Some "quoted"/);
  });
  await test.step("stays within max_chars", async () => {
    for (const query of ["file=src/net/pool.ts", "q=reasoning", "q="]) {
      for (const maxChars of [100, 250, 500, 1000, 4000]) {
        const { text, json } = await wiki.send(`GET /context?${query}&max_chars=${maxChars}`);
        assert.ok(
          text.length <= maxChars && (maxChars < 500 || json.pages[0].excerpt),
          `${query} ${maxChars}: ${text}`,
        );
      }
    }
  });
});

Deno.test("context for the checkout root includes every citation", async () => {
  using repo = createSampleProject();
  await using wiki = await openWikiWithCheckout(repo);
  await wiki.put("symbol", "Why.", { code: [ACQUIRE_ANCHOR] });
  await wiki.put("file", "Why.", { code: ["src/app.ts"] });
  const listPages = async (file) =>
    (await wiki.rest(`GET /context?file=${file}`)).pages.map(({ path, code }) => `${path} ${code[0].state}`).sort();
  assert.deepEqual(await listPages("."), ["file fresh", "symbol fresh"]);
});

Deno.test("context follows a renamed file", async () => {
  using repo = createSampleProject();
  await using wiki = await openWikiWithCheckout(repo);
  await wiki.put("symbol", "Why.", { code: [ACQUIRE_ANCHOR] });
  await wiki.put("file", "Why.", { code: ["src/app.ts"] });
  const listPages = async (file) =>
    (await wiki.rest(`GET /context?file=${file}`)).pages.map(({ path, code }) => `${path} ${code[0].state}`).sort();
  repo.git("mv", "src/net", "src/io");
  repo.git("mv", "src/app.ts", "main.ts");
  repo.write("src/other.ts", "export const acquire = 1;\n");
  repo.git("commit", "-am", "rename");
  assert.deepEqual(await listPages("src/io/pool.ts"), ["symbol moved"]);
  assert.deepEqual(await listPages("src/io"), ["symbol moved"]);
  assert.deepEqual(await listPages("main.ts"), ["file moved"]);
  assert.deepEqual(await listPages("src/other.ts"), []);
  repo.write("src/io/pool.ts", POOL_SOURCE.replace("free.pop", "free.shift"));
  assert.deepEqual(await listPages("src/io/pool.ts"), ["symbol changed"]);
});

Deno.test("context follows a file whose directory, name and text all changed", async () => {
  using repo = createSampleProject();
  await using wiki = await openWikiWithCheckout(repo);
  await wiki.put(path, "Why.", { code: ["src/net/pool.ts"] });
  repo.git("mv", "src/net/pool.ts", "sockets.ts");
  repo.write("sockets.ts", POOL_SOURCE.replace("free.pop", "free.shift"));
  const listPages = async (file) => getPaths((await wiki.rest(`GET /context?file=${file}`)).pages);
  assert.deepEqual(await listPages("sockets.ts"), [path]);
  repo.git("commit", "-am", "rename");
  assert.deepEqual([await listPages("sockets.ts"), await listPages("src/app.ts")], [[path], []]);
});

Deno.test("lines that changed and shifted are confirmed at their new range", async () => {
  using repo = createSampleProject();
  await using wiki = await openWikiWithCheckout(repo);
  await wiki.put(path, "Why.", { code: ["src/net/pool.ts#L2-L4"] });
  repo.write("src/net/pool.ts", `const a = 1;\nconst b = 2;\n${POOL_SOURCE.replace("free.pop", "free.shift")}`);
  const [{ state, moved_to }] = (await wiki.rest(`GET /pages/${path}`)).code;
  assert.deepEqual([state, moved_to], ["changed", "src/net/pool.ts#L4-L6"]);
  await wiki.rest(`PATCH /pages/${path}`, { code: [moved_to] });
  assert.deepEqual(formatCitationStates((await wiki.rest(`GET /pages/${path}`)).code), [`${moved_to} fresh`]);
});

Deno.test("the citation commands", async (test) => {
  using repo = createSampleProject();
  const runCommand = (...args) =>
    runCli([...args, "-data", `${repo.path}/data`], { cwd: `${repo.path}/src`, stdin: "Why." });
  await runCommand("put", path);
  await runCommand("put", "port", "-code", "src/app.ts");
  await test.step("cite pins an anchor", async () => {
    assert.equal(
      (await runCommand("cite", path, ACQUIRE_ANCHOR)).stdout,
      `${path}, revision 2\n  ${ACQUIRE_ANCHOR}: fresh\n`,
    );
  });
  await test.step("context resolves a file against the working directory", async () => {
    assert.match(
      (await runCommand("context", "net/pool.ts", "-max-commits", "0")).stdout,
      /^## Pool \(decisions\/pool@2\)\nCites .* fresh\nWhy\.\n$/,
    );
  });

  repo.git("checkout", "-b", "work");
  repo.write("src/net/pool.ts", POOL_SOURCE.replace("free.pop", "free.shift"));
  repo.git("commit", "-am", "oldest first");
  await test.step("context -diff lists the pages that a branch affects", async () => {
    assert.deepEqual(getPaths((await runCommand("context", "-diff", "main", "-json")).json().pages), [path]);
  });
  await test.step("context -diff does not pass its ref to git as an option", async () => {
    assert.match((await runCommand("context", "-diff", "--output=x")).stderr, /no commit/);
  });
  await test.step("lint -stale exits 1 for a stale page", async () => {
    assert.equal((await runCommand("lint", "-stale")).code, 1);
  });
  await test.step("lint -stale exits 2 without a checkout", async () => {
    using otherDirectory = createTempDirectory();
    const result = await runCli(["lint", "-stale", "-data", `${repo.path}/data`], { cwd: otherDirectory.path });
    assert.deepEqual([result.code, /no checkout/.test(result.stderr)], [2, true]);
  });
  await test.step("cite without an anchor confirms the page", async () => {
    await runCommand("cite", path);
    assert.equal((await runCommand("lint", "-stale")).code, 0);
  });
  await test.step("cite -remove removes a citation", async () => {
    assert.equal((await runCommand("cite", path, ACQUIRE_ANCHOR, "-remove")).stdout, `${path}, revision 4\n`);
  });
});

Deno.test("a briefing's recent changes omit attachments", async () => {
  using repo = createSampleProject();
  await using wiki = await openWikiWithCheckout(repo);
  await wiki.put("decision", "Why.");
  for (let index = 0; index < 10; index++) await wiki.rest(`PUT /files/shot${index}.png`, new Uint8Array([index]));
  assert.deepEqual((await wiki.rest("GET /context")).recent.map(({ path }) => path), ["decision"]);
});
