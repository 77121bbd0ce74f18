import assert from "node:assert/strict";
import { computeSha256 } from "../../src/core/mod.ts";
import { listOperations } from "../../src/operations/list_operations.ts";
import { WEB_ROUTES } from "../../src/web/routes.ts";
import { createBearerHeaders, createRunRequestInit, openTestWiki } from "../support/wiki.ts";

/** Every name, text, title, author, comment and run that belongs to `hr` contains it, and no request does. */
const MARKER = /wombat/i;
const AS_GUEST = { headers: createBearerHeaders("limited") };
const PATHS = [
  "pub/a",
  "pub/arrived",
  "pub/first",
  "pub/left",
  "pub/first/p.png",
  "pub/arrived/p.png",
  "pub",
  "hr/plan",
];

/** `pub/arrived` has three revisions from `hr`, and was moved via `pub/first`. `pub/left` has moved to `hr`. */
async function openSeededWiki() {
  const wiki = await openTestWiki({ tokens: "limited guest write sections=pub\n" });
  const writeInHr = (path, text, title = "Wombat") =>
    wiki.put(path, text, { author: "wombat", comment: "wombat", title }, createRunRequestInit("wombat"));
  const movePage = (from, to) =>
    wiki.rest(`POST /move?path=${from}`, { to, author: "admin" }, createRunRequestInit("moves"));
  await writeInHr("hr/plan", "wombat");
  await wiki.put("pub/left", "Left");
  await wiki.put("pub/a", "Shared [[plan]] [l](/w/pub/left) [d](../hr/draft.md) [n](/w/hr/plan/new) ![[plan]]");
  await writeInHr("hr/draft", "Shared\nwombat one\n");
  await writeInHr("hr/draft", "Shared\nwombat two\n");
  await writeInHr("hr/draft", "Shared\nfinal\n", "Final");
  for (const bytes of ["wombat", "final"]) {
    await wiki.rest("PUT /files/hr/draft/p.png", bytes, createRunRequestInit("wombat"));
  }
  await writeInHr("hr/wombat-left", "wombat");
  await wiki.rest("DELETE /pages/hr/wombat-left", undefined, createRunRequestInit("wombat"));
  await movePage("hr/plan", "hr/wombat-plan");
  await movePage("pub/left", "hr/wombat-left");
  await movePage("hr/draft", "hr/wombat-draft");
  await movePage("hr/wombat-draft", "pub/first");
  await movePage("pub/first", "pub/arrived");
  return wiki;
}

async function callOperation(wiki, name, input, init) {
  const body = JSON.stringify({ input, via: "cli", run: "sweep", remember: false });
  return await (await wiki.fetch(`/api/v1/call/${name}`, { method: "POST", body, ...init })).text();
}

/** Lists the distinct inputs of `operation` for the sample paths and revisions, with and without optional fields. */
function listInputs(operation) {
  const inputs = PATHS.flatMap((path) =>
    [undefined, 1, 2, 3, -1].flatMap((rev) => [
      { path, rev, to: rev, query: "shared", text: "a", links: [{ kind: "wiki", target: "plan" }] },
      { path, from: rev, prefix: "pub" },
    ])
  ).map((input) => JSON.stringify(input, Object.keys(operation.input.shape).concat("target", "kind")));
  return [...new Set(inputs), "{}"].map((input) => JSON.parse(input));
}

Deno.test("no read operation shows a section-limited token a moved page's data from another section", async () => {
  await using wiki = await openSeededWiki();
  const disclosingOperations = new Set();
  for (const operation of listOperations().filter(({ role }) => role === "read")) {
    for (const input of listInputs(operation)) {
      const label = `${operation.name} ${JSON.stringify(input)}`;
      assert.doesNotMatch(await callOperation(wiki, operation.name, input, AS_GUEST), MARKER, label);
      if (disclosingOperations.has(operation.name)) continue;
      if (MARKER.test(await callOperation(wiki, operation.name, input, {}))) disclosingOperations.add(operation.name);
    }
  }
  const expected = ["getPage", "listRevisions", "diffRevisions", "blame", "links", "graph", "search", "listChanges"];
  assert.deepEqual(expected.filter((name) => !disclosingOperations.has(name)), []);
});

Deno.test("no web page shows a section-limited token a moved page's data from another section", async () => {
  await using wiki = await openSeededWiki();
  const urls = WEB_ROUTES.filter(([method]) => method === "GET").flatMap(([, route]) =>
    route.endsWith("*")
      ? PATHS.flatMap((path) => ["", "?rev=1&from=1", "?rev=3&to=3"].map((query) => route.replace("*", path) + query))
      : [route, `${route}?q=shared`, `${route}?run=moves`]
  );
  for (const url of urls) {
    const response = await wiki.fetch(url, AS_GUEST);
    assert.ok(response.status < 500, url);
    assert.doesNotMatch(JSON.stringify([...response.headers]) + await response.text(), MARKER, url);
  }
  assert.match(await (await wiki.fetch("/history/pub/arrived")).text(), MARKER);
});

Deno.test("a page that moved in has only the move's revision for a section-limited token", async () => {
  await using wiki = await openSeededWiki();
  const listHistory = async (init?) =>
    (await wiki.rest("GET /revisions?path=pub/arrived", undefined, init)).revisions
      .map(({ rev, author, comment }) => [rev, author, comment]);
  assert.deepEqual(await listHistory(AS_GUEST), [[3, "admin", ""]]);
  assert.deepEqual(await listHistory(), [3, 2, 1].map((rev) => [rev, "wombat", "wombat"]));
});

Deno.test("no write gives a section-limited token a revision from another section", async () => {
  await using wiki = await openSeededWiki();
  for (
    const [signature, body] of [
      ["POST /restore?path=pub/arrived", { rev: 1 }],
      ["POST /restore?path=pub/arrived", { rev: -1 }],
      ["PUT /pages/pub/arrived", { content: "Shared\nmine\n", base_rev: 1, merge: true }],
      ["PUT /pages/pub/arrived", { content: "Shared\nfinal\n" }],
      ["PATCH /pages/pub/arrived", { op: "append", content: "mine", base_rev: 2 }],
      ["POST /move?path=pub/arrived", { to: "pub/renamed" }],
      ["POST /undo", { run: "moves" }],
    ]
  ) assert.doesNotMatch((await wiki.send(signature, body, AS_GUEST)).text, MARKER, signature);
  assert.equal((await wiki.rest("GET /revisions/3?path=pub/renamed")).author, "wombat");
});

Deno.test("a file that moved in does not expose its earlier versions", async () => {
  await using wiki = await openSeededWiki();
  const getStatus = async (path, init?) =>
    (await wiki.send(`GET /files/${path}?sha256=${computeSha256("wombat")}`, undefined, init)).status;
  assert.deepEqual([await getStatus("pub/arrived/p.png", AS_GUEST), await getStatus("hr/draft/p.png")], [404, 200]);
});

Deno.test("filters do not match an author from another section", async () => {
  await using wiki = await openSeededWiki();
  for (const filter of ["author", "contributor"]) {
    const countHits = async (init?) => (await wiki.rest(`GET /search?q=final&${filter}=wombat`, undefined, init)).count;
    assert.deepEqual([await countHits(AS_GUEST), await countHits()], [0, 1], filter);
  }
});

Deno.test("only a generated comment that names another section is masked", async () => {
  await using wiki = await openSeededWiki();
  await wiki.put("pub/a", "Edited", { comment: "move retries → queue" });
  const expected = ["move retries → queue", "move pub/first → pub/arrived", "move … → …", ""];
  const { revisions } = await wiki.rest("GET /revisions?path=pub/a", undefined, AS_GUEST);
  const { changes } = await wiki.rest("GET /changes?prefix=pub/a&newest=true", undefined, AS_GUEST);
  for (const rows of [revisions, changes]) assert.deepEqual(rows.map(({ comment }) => comment), expected);
});

Deno.test("undoing a move out of a section does not disclose the edits that the undo reverses", async () => {
  await using wiki = await openTestWiki({ tokens: "limited guest write sections=pub\n" });
  await wiki.put("pub/x", "Public");
  await wiki.rest("POST /move?path=pub/x", { to: "hr/x" }, createRunRequestInit("bad"));
  await wiki.put("hr/x", "wombat", {}, createRunRequestInit("bad"));
  await wiki.rest("POST /undo", { run: "bad" });
  const { revisions } = await wiki.rest("GET /revisions?path=pub/x", undefined, AS_GUEST);
  assert.deepEqual(revisions.map(({ sha256 }) => sha256), [computeSha256("Public"), computeSha256("Public")]);
  assert.ok(!(await wiki.send("GET /changes", undefined, AS_GUEST)).text.includes(computeSha256("wombat")));
});

Deno.test("a section-limited token cannot undo the edit that a batch made to a page as it moved in", async () => {
  await using wiki = await openTestWiki({ tokens: "limited guest write sections=pub\n" });
  await wiki.put("hr/x", "wombat");
  const writes = [{ op: "move", from: "hr/x", to: "pub/x" }, { path: "pub/x", content: "Redacted", author: "editor" }];
  await wiki.rest("POST /batch", { writes });
  const { conflicts } = await wiki.rest("POST /undo", { author: "editor", since: "2000-01-01" }, AS_GUEST);
  assert.deepEqual([conflicts, await wiki.text("pub/x")], [["pub/x"], "Redacted"]);
});

Deno.test("no MCP resource shows a section-limited token a revision from another section", async () => {
  await using wiki = await openSeededWiki();
  await using agent = await wiki.mcp(AS_GUEST.headers);
  const listing = await agent.client.listResources();
  const contents = await Promise.all(listing.resources.map(({ uri }) => agent.client.readResource({ uri })));
  assert.match(JSON.stringify(contents), /final/);
  assert.doesNotMatch(JSON.stringify([listing, contents]), MARKER);
  await assert.rejects(agent.client.readResource({ uri: "wiki:///pub/arrived?rev=1" }), /no revision 1/);
});
