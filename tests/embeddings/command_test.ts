import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { waitUntil, writeTree } from "../sync/directory_fixtures.ts";
import { startMockServer } from "../support/mock_server.ts";
import { writeTinyModel } from "../smoke/tiny_model.ts";
import { runWiki, startServer } from "../support/processes.ts";
import { getPaths, openTestWiki } from "../support/wiki.ts";
import { createEmbeddedWiki } from "./fixture.ts";

async function runJsonCommand(wiki, ...args) {
  const result = await runWiki([...args, "-json", "-data", wiki.dir]);
  assert.equal(result.code, 0, result.stderr);
  return result.json();
}

/**
 * Serves `directory` with the Hugging Face API. If set, `corruptBytes` modifies a body after its ETag is computed, and
 * `etag` replaces the ETag.
 */
function startMockHub(directory) {
  const hub = startMockServer(({ pathname }) => {
    const file = join(directory, pathname.replace(/^\/[^/]+\/[^/]+\/resolve\/(main|abc1|[\da-f]{40})\//, ""));
    if (!existsSync(file)) return new Response(null, { status: 404 });
    const bytes = readFileSync(file);
    const etag = hub.etag ?? `"${createHash("sha256").update(bytes).digest("hex")}"`;
    return new Response(hub.corruptBytes?.(bytes) ?? bytes, { headers: { etag, "x-repo-commit": "abc1" } });
  });
  return hub;
}

Deno.test("the model command", async (test) => {
  await using wiki = await openTestWiki();
  await wiki.put("pets", "A cat.");
  await wiki.put("money", "An invoice.");
  writeTinyModel(join(wiki.dir, "hub"), [["invoice", "bill"], ["cat", "kitten"]]);
  await using hub = startMockHub(join(wiki.dir, "hub"));
  const pullArgs = ["model", "pull", "acme/tiny", "-hub", hub.url];
  const modelsDirectory = `${wiki.files.database}-model`;

  await test.step("rejects a download with the wrong hash", async () => {
    hub.corruptBytes = (bytes) => bytes.reverse();
    const result = await runWiki([...pullArgs, "-data", wiki.dir]);
    assert.match(result.stderr, /hash mismatch: expected \w{64}/);
    assert.deepEqual([result.code, readdirSync(modelsDirectory)], [1, []]);
  });
  await test.step("rejects a download for which the hub reports no hash", async () => {
    Object.assign(hub, { corruptBytes: undefined, etag: '"5f3a-1b2c"' });
    const result = await runWiki([...pullArgs, "-data", wiki.dir]);
    assert.match(result.stderr, /ETag has no hash/);
    assert.deepEqual([result.code, readdirSync(modelsDirectory)], [1, []]);
  });
  await test.step("rejects other files under the default model's name", async () => {
    const result = await runWiki(["model", "pull", "-hub", hub.url, "-data", wiki.dir]);
    assert.match(result.stderr, /have the wrong SHA-256: expected \w{64}/);
    assert.deepEqual([result.code, readdirSync(modelsDirectory)], [1, []]);
  });
  await test.step("sets the pulled model", async () => {
    hub.etag = undefined;
    assert.deepEqual(await runJsonCommand(wiki, ...pullArgs), { model: "acme/tiny", pending: 2 });
  });
  await test.step("enables semantic search after a reindex", async () => {
    await runJsonCommand(wiki, "reindex");
    assert.deepEqual(getPaths((await runJsonCommand(wiki, "search", "kitten")).hits), ["pets"]);
  });
  await test.step("is suggested when the model's files are missing", async () => {
    rmSync(modelsDirectory, { recursive: true });
    const { hits, notice } = await wiki.rest("GET /search?query=cat+bill");
    assert.deepEqual(getPaths(hits), ["pets"]);
    assert.match(notice, /files are missing; run `wiki model pull`/);
  });
  await test.step("reuses the vectors when the same model is pulled again", async () => {
    assert.equal((await runJsonCommand(wiki, ...pullArgs)).pending, 0);
  });
  await test.step("removes the model with off", async () => {
    assert.deepEqual(await runJsonCommand(wiki, "model", "off"), { model: null });
    assert.deepEqual(readdirSync(modelsDirectory), []);
  });
});

Deno.test("an invalid model is rejected with the reason", async () => {
  await using wiki = await openTestWiki();
  writeTree(join(wiki.dir, "broken"), { "model.onnx": "not a model", "tokenizer.json": "{}" });
  for (
    const [args, expectedCode, expectedMessage] of [
      [["pull", wiki.dir], 1, /is not an ONNX model/],
      [["pull", join(wiki.dir, "broken")], 1, /the model failed to run: ./],
      [["pull", "no such thing"], 2, /or OWNER\/MODEL/],
      [["use", "m", "-url", "localhost:11434"], 2, /an http or https URL/],
    ]
  ) {
    const result = await runWiki(["model", ...args, "-data", wiki.dir]);
    assert.match(result.stderr, expectedMessage);
    assert.equal(result.code, expectedCode);
  }
  assert.equal((await wiki.rest("GET /healthz")).embedding, undefined);
});

Deno.test("background embedding", async (test) => {
  await using wiki = await createEmbeddedWiki({});
  await wiki.rest("POST /batch", {
    writes: Array.from({ length: 40 }, (_, index) => ({ path: `p${index}`, content: "cat" })),
  });
  const stalledResponse = Promise.withResolvers();
  let requestCount = 0;
  wiki.modelServer.interceptRequest = () => ++requestCount === 2 && stalledResponse.promise;
  await using server = await startServer(["-data", wiki.dir]);
  await waitUntil(() => requestCount === 2);
  await test.step("commits each batch", async () => {
    assert.equal((await (await fetch(new URL("/api/v1/healthz", server.url))).json()).embedding.pending, 8);
  });
  await test.step("resumes in another process after a kill", async () => {
    server.child.kill("SIGKILL");
    await server.child.status;
    stalledResponse.resolve(new Response());
    await wiki.embedPages();
    assert.equal(wiki.modelServer.embeddedTexts.length, 40);
    assert.equal((await wiki.rest("GET /healthz")).embedding.pending, 0);
  });
});

// The next test downloads the model, and fails if the hub is unreachable. WIKI_TEST_OFFLINE=1 skips it.
const ignore = Boolean(Deno.env.get("WIKI_TEST_OFFLINE"));

Deno.test("hybrid search with the default model", { ignore }, async (test) => {
  await using wiki = await openTestWiki();
  const pages = {
    network: "When a call to the API times out or fails, we retry it with exponential backoff.",
    colours: "Buttons are blue, and the dark theme follows the system setting.",
    pins: "ADR-0172 pins @acme/queue 3.11.2 and max_retry_ms in src/net/pool.ts",
    decoy: "3 queues, 11 pools, 2 ADRs",
    core: "core in C++",
    tools: "tools in C#",
    driver: "driver in C",
    deploy: "部署前先清空redis缓存再重启",
    migrate: "本番データベースを移行する",
    billing: "Invoices go through a queue because the bank API times out.",
  };
  for (const [path, text] of Object.entries(pages)) await wiki.put(path, text);
  await runJsonCommand(wiki, "model", "pull");
  await using server = await startServer(["-data", wiki.dir]);
  await waitUntil(async () => !(await wiki.rest("GET /healthz")).embedding.pending, 120_000);
  await wiki.put("long", `${"Filler goes here. ".repeat(8500)}\n\n## Tail\nwombatvalve`);
  const search = async (query) => {
    const response = await fetch(new URL(`/api/v1/search?${new URLSearchParams({ q: query })}`, server.url));
    assert.equal(response.status, 200, query);
    return response.json();
  };

  async function assertFirstHit(query, expectedPath) {
    const { mode, hits } = await search(query);
    assert.deepEqual([mode, hits[0].path], ["hybrid", expectedPath], query);
  }

  await test.step("finds a paraphrase", () => assertFirstHit("flaky http requests", "network"));
  await test.step("ranks an exact identifier first", async () => {
    for (const identifier of ["ADR-0172", "@acme/queue", "3.11.2", "max_retry_ms", "src/net/pool.ts"]) {
      await assertFirstHit(identifier, "pins");
      await assertFirstHit(`"${identifier}"`, "pins");
    }
    await assertFirstHit("C++", "core");
  });
  await test.step("ranks a word in CJK text first", async () => {
    await assertFirstHit("缓存", "deploy");
    await assertFirstHit("redis", "deploy");
    await assertFirstHit("データベース", "migrate");
  });
  await test.step("ranks the answer to a question first", async () => {
    await assertFirstHit("why did we decide to queue invoices?", "billing");
  });
  await test.step("finds a word at the end of a long page", async () => {
    const [{ section, snippet }] = (await search("wombatvalve")).hits;
    assert.deepEqual([section, snippet.includes("[wombatvalve]")], ["Tail", true]);
  });
  await test.step("accepts any punctuation", async () => {
    for (const query of ["won't", "std::map", "(draft", '"open', "NOT", "*"]) await search(query);
  });
});
