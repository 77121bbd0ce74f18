import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { runCli } from "../support/cli.ts";
import { createBearerHeaders, openTestWiki } from "../support/wiki.ts";

Deno.test("a filter on a section that does not exist", async (test) => {
  await using wiki = await openTestWiki({ tokens: "scoped-token guest read sections=ops\n" });
  for (const path of ["billing/queue", "ops/runbooks/deploy", "ops/notes"]) await wiki.put(path, "text");
  const messagePattern = /No such section: "biling".*the nearest is "billing"/;

  const listRoutes = [
    "/search?q=text&",
    "/pages?",
    "/pages?author=a&",
    "/graph?",
    "/changes?",
    "/files?",
    "/citations?",
  ];
  for (const route of listRoutes) {
    await test.step(`GET ${route}prefix has a notice`, async () => {
      assert.match((await wiki.rest(`GET ${route}prefix=biling`)).notice, messagePattern);
    });
  }

  for (const route of ["/lint?", "/lint?stale=true&"]) {
    await test.step(`GET ${route}prefix fails`, async () => {
      await assert.rejects(wiki.rest(`GET ${route}prefix=biling`), { status: 404, candidates: ["billing"] });
    });
  }

  for (const route of ["/search", "/graph", "/health"]) {
    await test.step(`the ${route} view links to the nearest section`, async () => {
      const html = await (await wiki.fetch(`${route}?prefix=biling`)).text();
      assert.match(html, new RegExp(`No such section.*href="${route}\\?prefix=billing"`));
    });
  }

  await test.step("an existing section without results has no notice", async () => {
    assert.equal((await wiki.rest("GET /files?prefix=BILLING")).notice, undefined);
  });

  await test.step("a nested section is found by its last segment", async () => {
    await assert.rejects(wiki.rest("GET /lint?prefix=runbook"), { candidates: ["ops/runbooks"] });
  });

  await test.step("a section outside the token's sections is neither confirmed nor suggested", async () => {
    const request = wiki.rest("GET /lint?prefix=billing", undefined, { headers: createBearerHeaders("scoped-token") });
    await assert.rejects(request, ({ status, candidates }) => status === 404 && !candidates.includes("billing"));
  });

  await test.step("token add warns about each missing section", async () => {
    const { code, stderr } = await runCli(["token", "add", "ci", "-sections", "ops,biling", "-data", wiki.dir]);
    assert.deepEqual([code, stderr.match(/No such section/g).length, messagePattern.test(stderr)], [0, 1, true]);
  });

  await test.step("the log has a notice", async () => {
    assert.match((await wiki.rest("GET /log?wiki=biling")).notice, messagePattern);
  });

  await test.step("a section that has only a log has no notice", async () => {
    await wiki.rest("POST /log", { wiki: "journal", entry: "Imported the runbooks." });
    assert.equal((await wiki.rest("GET /log?wiki=journal&q=absent")).notice, undefined);
  });

  await test.step("the list of sources fails", async () => {
    await assert.rejects(wiki.rest("GET /sources?wiki=biling"), { status: 404, message: messagePattern });
  });

  const runServer = (...args) => runCli(["-stdio", "-data", wiki.dir, ...args]);
  await test.step("a server warns if -read-only names it", async () => {
    const { code, stderr } = await runServer("-read-only", "ops", "-read-only", "biling");
    assert.equal(code, 0);
    assert.match(stderr, /-read-only: No such section: .*biling.*billing/);
  });

  await test.step("a server does not warn if -read-only names an existing section", async () => {
    const { code, stderr } = await runServer("-read-only", "BILLING");
    assert.deepEqual([code, stderr.includes("No such section")], [0, false]);
  });

  await test.step("export fails and creates no directory", async () => {
    const { code, stderr } = await runCli(["export", `${wiki.dir}/out`, "-prefix", "biling", "-data", wiki.dir]);
    assert.deepEqual([code, messagePattern.test(stderr), existsSync(`${wiki.dir}/out`)], [1, true, false]);
  });
});
