import assert from "node:assert/strict";
import { copyFileSync, renameSync, rmSync } from "node:fs";
import { runCli } from "../support/cli.ts";
import { createTempDirectory, startServer } from "../support/processes.ts";
import { createBearerHeaders, openTestWiki } from "../support/wiki.ts";

const FAULTS = {
  removed: (database) => rmSync(database),
  replaced(database) {
    copyFileSync(database, `${database}.copy`);
    renameSync(`${database}.copy`, database);
  },
};

for (const [fault, applyFault] of Object.entries(FAULTS)) {
  Deno.test(`/healthz returns 503 without details after the database was ${fault}`, async () => {
    await using wiki = await openTestWiki();
    assert.equal((await wiki.fetch("/healthz")).status, 200);
    applyFault(wiki.files.database);
    const response = await wiki.fetch("/healthz");
    assert.deepEqual([response.status, await response.json()], [503, { status: "unavailable" }]);
  });

  Deno.test(`/api/v1/healthz fails after the database was ${fault}`, async () => {
    await using wiki = await openTestWiki();
    await wiki.rest("GET /healthz");
    applyFault(wiki.files.database);
    await assert.rejects(wiki.rest("GET /healthz"), { code: "storage" });
  });
}

Deno.test("a server's monitoring output", async (test) => {
  using directory = createTempDirectory();
  const token = (await runCli(["token", "add", "ann", "-data", directory.path])).stdout.trim();
  await using server = await startServer(["-data", directory.path, "-log-level", "debug"]);
  const fetchText = async (url, init) =>
    await (await fetch(server.url + url, { headers: createBearerHeaders(token), ...init })).text();
  await fetchText("/api/v1/pages/a", { method: "PUT", body: '{"content": "wombat"}' });
  await fetchText("/api/v1/search?q=wombat");
  await fetchText("/api/v1/pages/missing");
  await fetchText("/api/v1/pages", { headers: createBearerHeaders("wombat") });
  await test.step("/metrics counts pages and operations", async () => {
    const metrics = await fetchText("/metrics");
    assert.match(metrics, /^wiki_pages 1$/m);
    assert.match(metrics, /^wiki_operation_seconds_count\{operation="getPage",via="rest",outcome="not_found"\} 1$/m);
  });
  server.child.kill("SIGINT");
  await server.child.status;
  const lines = server.log().trim().split("\n").map((line) => JSON.parse(line));
  await test.step("the log has a JSON line for each operation", () => {
    assert.partialDeepStrictEqual(lines[1], { level: "debug", message: "updatePage", caller: "ann", outcome: "ok" });
  });
  await test.step("the log has the address of a failed sign-in", () => {
    assert.ok(lines.some(({ level, peer }) => level === "warn" && peer === "127.0.0.1"));
  });
  await test.step("the log contains no token, query or page text", () => {
    assert.ok(!server.log().includes("wombat") && !server.log().includes(token));
  });
});
