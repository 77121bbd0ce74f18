import assert from "node:assert/strict";
import { LIMITS } from "../../src/core/mod.ts";
import { AccessScope, writePage } from "../../src/store/mod.ts";
import { runCli } from "../support/cli.ts";
import { createBearerHeaders, getPaths, openTestWiki } from "../support/wiki.ts";

Deno.test("each outcome has its status and error code", async () => {
  await using wiki = await openTestWiki({ policy: { requireBaseRev: true } });
  const steps = [
    ["POST /pages", { path: "a", content: "one" }, 201],
    ["POST /pages", { path: "a", content: "one" }, 409, "already_exists"],
    ["PUT /pages/b", { content: "one" }, 201],
    ["PUT /pages/b", { content: "two", base_rev: 1 }, 200],
    ["PUT /pages/b", { content: "three", base_rev: 1 }, 409, "revision_conflict"],
    ["PUT /pages/b", { content: "three", base_rev: 0 }, 409, "revision_conflict"],
    ["PUT /pages/b", { content: "three" }, 428, "base_rev_required"],
    ["POST /restore?path=b", { rev: 1 }, 200],
    ["POST /move?path=b", { to: "c" }, 200],
    ["DELETE /pages/c?author=n36&comment=old", undefined, 200],
    ["GET /pages/c", undefined, 404, "not_found"],
    ["GET /revisions", undefined, 400, "bad_path"],
    ["GET /revisions/9?path=a", undefined, 404, "not_found"],
    ["GET /pages/a%2F..%2Fb", undefined, 400, "bad_path"],
    ["GET /pages/%E0%A4", undefined, 400, "bad_path"],
    ["GET /pages/a?format=pdf", undefined, 400, "bad_request"],
    ["GET /pages?limt=5", undefined, 400, "bad_request"],
    ["GET /pages?limit=1&limit=2", undefined, 400, "bad_request"],
    ["GET /pages?__proto__=1", undefined, 400, "bad_request"],
    ["GET /diff?path=a&format=stat&raw=1", undefined, 400, "bad_request"],
    ["PUT /pages/d", '{"content": ', 400, "bad_request"],
    ["PUT /pages/d", "[]", 400, "bad_request"],
    ["PUT /pages/d", new Uint8Array([0x22, 0xff, 0x22]), 400, "bad_request"],
    ["PUT /pages/d", { path: "e", content: "x" }, 400, "bad_request"],
    ["PUT /pages/d", { content: "x", base_rev: "1" }, 400, "bad_request"],
    ["PUT /pages/d", '\ufeff{"content": "saved by PowerShell", "title": null}', 201],
    ["POST /tree", undefined, 405, "method_not_allowed"],
    ["GET /nothing", undefined, 404, "not_found"],
    ["GET /search?q=&author=&limit=", undefined, 200],
  ];
  for (const [signature, body, status, code] of steps) {
    const response = await wiki.send(signature, body);
    assert.deepEqual([response.status, response.json.error?.code], [status, code], signature);
  }
  assert.deepEqual(getPaths((await wiki.rest("GET /pages")).pages), ["a", "d"]);
  assert.equal((await wiki.rest("GET /healthz")).pages, 2);
  assert.deepEqual(getPaths((await wiki.rest("GET /deleted")).pages), ["c"]);
});

Deno.test("a page object has go-wiki's fields", async () => {
  let now = new Date("2026-08-25T22:07:36.372Z");
  await using wiki = await openTestWiki({ now: () => now });
  await wiki.put("docs/setup", "one");
  now = new Date("2026-08-25T22:07:36.382Z");
  const expected = {
    path: "docs/setup",
    title: "Setup",
    content: "two",
    rev: 2,
    author: "lead",
    comment: "why",
    created_at: "2026-08-25T22:07:36.372Z",
    updated_at: "2026-08-25T22:07:36.382Z",
  };
  assert.partialDeepStrictEqual(await wiki.put("docs/setup", "two", { author: "lead", comment: "why" }), expected);
  assert.partialDeepStrictEqual(await wiki.rest("GET /pages/docs/setup"), expected);
  assert.equal((await wiki.rest("GET /revisions/current?path=docs/setup")).created_at, expected.updated_at);
});

Deno.test("response formats", async (test) => {
  await using wiki = await openTestWiki();
  await wiki.put("d/a", "keep\nthe old word\n");
  await wiki.put("d/a", "keep\nthe new word\n");
  const getTypeAndText = async (signature) => {
    const { headers, text } = await wiki.send(signature);
    return [headers.get("content-type").split(";")[0], text];
  };
  await test.step("format=raw returns Markdown", async () => {
    assert.deepEqual(await getTypeAndText("GET /pages/d/a?format=raw"), ["text/markdown", "keep\nthe new word\n"]);
    assert.deepEqual(await getTypeAndText("GET /revisions/-1?path=d/a&format=raw"), [
      "text/markdown",
      "keep\nthe old word\n",
    ]);
  });
  await test.step("raw=1 returns a unified diff", async () => {
    assert.deepEqual(await getTypeAndText("GET /diff?path=d/a&raw=1"), [
      "text/x-diff",
      "--- d/a@1\n+++ d/a@2\n@@ -1,2 +1,2 @@\n keep\n-the old word\n+the new word\n",
    ]);
  });
  await test.step("format=json returns the lines format", async () => {
    const lines = await wiki.rest("GET /diff?path=d/a&format=json");
    assert.deepEqual([lines.format, lines.from.file, lines.to.current], ["lines", "d/a/r0001.md", true]);
  });
  await test.step("format=side returns rows with changed spans", async () => {
    const { rows } = await wiki.rest("GET /diff?path=d/a&format=side");
    assert.deepEqual(
      [rows.map(({ kind }) => kind), rows[1].new_spans.find(({ changed }) => changed).text],
      [[
        "equal",
        "replace",
      ], "new"],
    );
  });
  await test.step("the tree is nested", async () => {
    const tree = await wiki.rest("GET /tree?depth=2");
    assert.deepEqual([tree.count, tree.node.pages, tree.nodes[0].nodes[0].path], [1, 1, "d/a"]);
  });
});

Deno.test("list and tree responses are limited in size", async () => {
  await using wiki = await openTestWiki();
  await wiki.wiki.write({ author: "", via: "cli", run: "", scope: AccessScope.ALL }, (tx) => {
    for (let index = 0; index < 2050; index++) writePage(tx, { path: `wide/${index}`, text: "" });
  });
  assert.deepEqual(
    [(await wiki.rest("GET /pages")).count, (await wiki.rest("GET /pages?limit=5000")).count],
    [200, 1000],
  );
  const { count, node, next_offset } = await wiki.rest("GET /tree?path=wide");
  assert.deepEqual([count, node.children, next_offset], [2000, 2050, 2000]);
  assert.equal((await wiki.rest("GET /tree?path=wide&offset=2000")).count, 50);
});

Deno.test("exactly one of two concurrent creations succeeds", async () => {
  await using wiki = await openTestWiki();
  const responses = await Promise.all(["x", "y"].map((content) => wiki.send("POST /pages", { path: "a", content })));
  assert.deepEqual(responses.map(({ status }) => status).sort(), [201, 409]);
});

Deno.test("a declared or chunked body over the limit gets 413", async () => {
  await using wiki = await openTestWiki();
  const declared = await wiki.send("PUT /pages/a", "{}", { headers: { "content-length": LIMITS.requestBytes + 1 } });
  const infiniteBody = new ReadableStream({ pull: (controller) => controller.enqueue(new Uint8Array(1 << 20)) });
  const streamed = await wiki.send("PUT /pages/a", undefined, { body: infiniteBody });
  assert.deepEqual([declared.status, streamed.status, streamed.json.error.code], [413, 413, "too_large"]);
});

Deno.test("If-None-Match accepts an ETag or a content hash", async () => {
  await using wiki = await openTestWiki();
  const { sha256 } = await wiki.put("a", "one");
  const etag = (await wiki.send("GET /pages/a")).headers.get("etag");
  const getStatus = async (url, tag) =>
    (await wiki.send(`GET ${url}`, undefined, { headers: { "if-none-match": tag } })).status;
  assert.deepEqual(
    [await getStatus("/pages/a", `"x", W/${etag}`), await getStatus("/pages/a?format=raw", `"${sha256}"`)],
    [304, 304],
  );
  await wiki.put("a", "one", { title: "Renamed" });
  assert.deepEqual([await getStatus("/pages/a", etag), await getStatus("/pages/a", `"${sha256}"`)], [200, 304]);
  await wiki.put("a", "two");
  assert.equal(await getStatus("/pages/a", `"${sha256}"`), 200);
});

Deno.test("a repeated read is not shared with another scope", async () => {
  await using wiki = await openTestWiki({ tokens: "other-sections-only ann read sections=b\n" });
  await wiki.put("a", "one");
  assert.deepEqual([await wiki.text("a"), await wiki.text("a")], ["one", "one"]);
  const getAsScoped = (url) =>
    wiki.send(`GET ${url}`, undefined, { headers: createBearerHeaders("other-sections-only") });
  assert.deepEqual([(await getAsScoped("/pages")).status, (await getAsScoped("/pages/a")).status], [200, 404]);
});

Deno.test("a repeated read returns another process's write", async () => {
  await using wiki = await openTestWiki({ tokens: "other-sections-only ann read sections=b\n" });
  await wiki.put("a", "one");
  assert.deepEqual([await wiki.text("a"), await wiki.text("a")], ["one", "one"]);
  await runCli(["put", "a", "-data", wiki.dir], { stdin: "two" });
  assert.equal(await wiki.text("a"), "two");
});

Deno.test("a stored file", async (test) => {
  await using wiki = await openTestWiki();
  const svg = '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>';
  const firstVersion = await wiki.rest("PUT /files/docs/a.svg", svg);
  await test.step("is replaced unless replace=false", async () => {
    assert.equal((await wiki.send("PUT /files/docs/a.svg?replace=false", "other")).status, 409);
    assert.equal((await wiki.send("PUT /files/docs/a.svg", "other")).status, 200);
  });
  const oldVersion = await wiki.send(`GET /files/docs/a.svg?sha256=${firstVersion.sha256}`);
  await test.step("keeps its earlier versions", () => {
    assert.deepEqual([oldVersion.text, oldVersion.headers.get("content-type")], [svg, "image/svg+xml; charset=utf-8"]);
  });
  await test.step("is served with a sandbox policy", () => {
    assert.match(oldVersion.headers.get("content-security-policy"), /^sandbox/);
  });
  await test.step("cannot be written under raw/", async () => {
    assert.equal((await wiki.send("PUT /files/raw/a.txt", "x")).status, 403);
  });
  await test.step("moves with its section", async () => {
    await wiki.put("home", "![](docs/a.svg)");
    await wiki.rest("POST /move?path=docs", { to: "guide" });
    assert.deepEqual(
      [getPaths((await wiki.rest("GET /files")).files), await wiki.text("home")],
      [["guide/a.svg"], "![](guide/a.svg)"],
    );
  });
  await test.step("can be deleted", async () => {
    await wiki.rest("DELETE /files/guide/a.svg");
    assert.equal((await wiki.send("GET /files/guide/a.svg")).status, 404);
  });
});

Deno.test("OpenAPI operation ids are unique", async () => {
  await using wiki = await openTestWiki();
  const { paths } = await wiki.rest("GET /openapi.json");
  const ids = Object.values(paths).flatMap(Object.values).map(({ operationId }) => operationId);
  assert.equal(new Set(ids).size, ids.length);
});

Deno.test("OpenAPI documents each field in the query or the body", async () => {
  await using wiki = await openTestWiki();
  const { paths } = await wiki.rest("GET /openapi.json");
  const { parameters, requestBody } = paths["/api/v1/move"].post;
  assert.partialDeepStrictEqual(parameters[0], { name: "path", in: "query", required: true });
  assert.deepEqual(requestBody.content["application/json"].schema.required, ["to"]);
  assert.ok(paths["/api/v1/search"].get.parameters.some(({ name }) => name === "q"));
});
