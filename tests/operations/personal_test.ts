import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { routeOperation } from "../../src/operations/personal/route_operation.ts";
import { createAgentProject } from "../agents/agent_project.ts";
import { runCli } from "../support/cli.ts";
import { startServer } from "../support/processes.ts";
import { createBearerHeaders, createRunRequestInit, getPaths, openTestWiki } from "../support/wiki.ts";

/** Opens a project's wiki whose `personal/` section is the store of another. */
async function openWikiWithPersonalSection(options = {}) {
  const personal = await openTestWiki();
  const policy = { routeOperation, openPersonalWiki: () => Promise.resolve(personal.wiki) };
  const wiki = await openTestWiki({ ...options, policy });
  return {
    ...wiki,
    personal,
    async [Symbol.asyncDispose]() {
      await wiki[Symbol.asyncDispose]();
      await personal[Symbol.asyncDispose]();
    },
  };
}

Deno.test("the plan of an undo covers both stores", async () => {
  await using wiki = await openWikiWithPersonalSection();
  const previewUndo = () => wiki.rest("POST /undo", { run: "both", dry_run: true });
  await wiki.put("personal/note", "text", {}, createRunRequestInit("both"));
  const { plan } = await previewUndo();
  await wiki.put("shared", "text", {}, createRunRequestInit("both"));
  await assert.rejects(wiki.rest("POST /undo", { run: "both", plan }), { code: "revision_conflict" });
  const { reverted } = await wiki.rest("POST /undo", { run: "both", plan: (await previewUndo()).plan });
  assert.deepEqual(reverted, ["shared", "personal/note"]);
});

Deno.test("a wiki with a personal section", async (context) => {
  await using wiki = await openWikiWithPersonalSection({ tokens: "secret-token ann write\n" });
  await wiki.put("decisions/queue", "# Queue\n\nInvoices go through a queue for retries.\n");
  await wiki.put("zones", "# Zones\n\nRetries cross zones.\n");
  await wiki.put("Personal/style", "---\npinned: true\n---\n# Style\n\nQuote strings. Log the retries.\n");
  await wiki.put("personal/pool", "---\ncode: [src/**]\n---\n# Pool\n\nBenchmark first.\n");
  const search = (query, init) => wiki.rest(`GET /search?q=${query}`, undefined, init);

  await context.step("stores personal pages only in the personal store", async () => {
    assert.deepEqual(getPaths((await wiki.personal.rest("GET /pages")).pages), ["personal/pool", "Personal/style"]);
    assert.deepEqual(getPaths((await wiki.rest("GET /changes")).changes), ["decisions/queue", "zones"]);
  });

  await context.step("paginates both stores as one list", async () => {
    const paths = [];
    for (let offset = 0; offset !== undefined;) {
      const response = await wiki.rest(`GET /pages?limit=1&offset=${offset}`);
      paths.push(...getPaths(response.pages));
      offset = response.next_offset;
    }
    assert.deepEqual(paths, ["decisions/queue", "personal/pool", "Personal/style", "zones"]);
  });

  await context.step("shows the section in the tree", async () => {
    const { nodes, node } = await wiki.rest("GET /tree");
    assert.deepEqual([getPaths(nodes), node.pages], [["decisions", "Personal", "zones"], 4]);
  });

  await context.step("ranks a personal hit by the query words that it has", async () => {
    assert.equal((await search("invoices queue retries")).hits[0].path, "decisions/queue");
    assert.equal((await search("strings retries")).hits[0].path, "Personal/style");
  });

  await context.step("corrects no word that either store has", async () => {
    await wiki.put("marks", "A benchmarx.\n");
    const { hits, tried, unmatched } = await search("benchmarx");
    assert.deepEqual([getPaths(hits), tried, unmatched], [["marks"], undefined, undefined]);
  });

  await context.step("gives personal pages as context for a file", async () => {
    assert.deepEqual(getPaths((await wiki.rest("GET /context?file=src/a.ts")).pages), ["personal/pool"]);
  });

  await context.step("includes personal pages in the briefing", async () => {
    const { pages, map } = await wiki.rest("GET /context");
    assert.deepEqual([getPaths(pages), getPaths(map).includes("Personal")], [["Personal/style"], true]);
  });

  await context.step("refuses a move across the boundary", async () => {
    for (const [from, to] of [["personal/pool", "pool"], ["zones", "personal/zones"]]) {
      await assert.rejects(wiki.rest("POST /move", { from, to }), { code: "bad_request", message: /is personal/ });
    }
  });

  await context.step("refuses a batch that writes to both stores", async () => {
    const writes = [{ path: "a", content: "" }, { path: "/personal/a.md", content: "" }];
    await assert.rejects(wiki.rest("POST /batch", { writes }), { code: "bad_request", message: /is personal/ });
  });

  await context.step("undoes a run in both stores", async () => {
    for (const path of ["b", "personal/b"]) await wiki.put(path, "B\n", {}, createRunRequestInit("both"));
    assert.deepEqual((await wiki.rest("POST /undo", { run: "both" })).reverted, ["b", "personal/b"]);
  });

  const init = { headers: createBearerHeaders("secret-token") };

  await context.step("shows a token holder no personal page", async () => {
    assert.deepEqual(getPaths((await search("retries", init)).hits).sort(), ["decisions/queue", "zones"]);
    await assert.rejects(wiki.rest("GET /pages/personal/pool", undefined, init), { code: "forbidden" });
  });

  await context.step("lets no token holder write under personal/", async () => {
    await assert.rejects(wiki.put("personal/planted", "", {}, init), { code: "forbidden" });
  });
});

Deno.test("context ranks personal and project pages by how closely they apply", async () => {
  await using wiki = await openWikiWithPersonalSection();
  await wiki.put("directory", "---\ncode: [src/**]\n---\nA note.\n");
  await wiki.put("glob", "---\npaths: src/*.ts\n---\nA note.\n");
  await wiki.put("personal/file", "---\ncode: [src/a.ts]\n---\nA note.\n");
  await wiki.put("personal/everything", "---\nalwaysApply: true\n---\nA note.\n");
  const { pages } = await wiki.rest("GET /context?file=src/a.ts");
  assert.deepEqual(getPaths(pages), ["personal/file", "glob", "directory", "personal/everything"]);
});

Deno.test("personal pages of the command", async (context) => {
  using fixture = createAgentProject({ ".wiki/team.md": "Tabs.\n", ".wiki/personal/planted.md": "Tabs.\n" });
  await fixture.wiki(["put", "personal/style"], { stdin: "Tabs.\n" });
  const search = async (cwd) => getPaths((await fixture.wiki(["search", "tabs", "-json"], { cwd })).json().hits).sort();

  await context.step("are not written to the repository", () => assert.equal(fixture.git("status", "--porcelain"), ""));

  await context.step("do not include a committed .wiki/personal/", async () => {
    assert.deepEqual(await search(fixture.root), ["personal/style", "team"]);
  });

  await context.step("are exported only by their prefix", async () => {
    await fixture.wiki(["export", "../all"]);
    await fixture.wiki(["export", "../mine", "-prefix", "personal"]);
    assert.deepEqual(["all", "mine"].map((name) => readdirSync(join(fixture.outside, name))), [
      ["team.md"],
      ["style.md"],
    ]);
  });

  await context.step(
    "are not created by the import of a directory with that name, whose other files are imported",
    async () => {
      fixture.write({ "../vault/Personal/diary.md": "Dear diary\n", "../vault/work.md": "Work\n" });
      const { counts, failed } = (await fixture.wiki(["import", "../vault", "-json"])).json();
      assert.deepEqual([counts.created, failed.map(({ name }) => name)], [1, ["Personal/diary.md"]]);
    },
  );

  const data = join(fixture.outside, "server");
  await runCli(["put", "personal/theirs", "-data", data], { stdin: "Tabs.\n" });
  await using server = await startServer(["-data", data]);
  const cwd = join(fixture.outside, "other");
  fixture.git("init", "-q", cwd);
  await fixture.wiki(["setup", "-remote", server.url], { cwd });
  for (const path of ["shared", "personal/more"]) await fixture.wiki(["put", path], { cwd, stdin: "Tabs.\n" });

  await context.step("are seen from another repository, whose wiki is a remembered server", async () => {
    assert.deepEqual(await search(cwd), ["personal/more", "personal/style", "shared"]);
  });

  await context.step("are not sent to that server, for which the section is ordinary", async () => {
    const { pages } = await (await fetch(`${server.url}/api/v1/pages`)).json();
    assert.deepEqual(getPaths(pages), ["personal/theirs", "shared"]);
  });
});
