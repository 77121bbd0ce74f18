import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { computeSha256, WikiError } from "../../src/core/mod.ts";
import { formatTokenLine, parseTokenFile } from "../../src/http/mod.ts";
import { createBearerHeaders, openTestWiki } from "../support/wiki.ts";

const TOKENS = `# token author role\ntok-w постановщик write\nsha256:${computeSha256("tok-r")} отчёты read\n`;
// Peer addresses are only arguments of the handler; nothing is sent to them.
const REMOTE_ADDRESS = "192.0.2.7";

Deno.test("by default only a same-origin loopback request is served without a token", async () => {
  await using wiki = await openTestWiki({ tokens: TOKENS });
  const cases = [
    [{}, 200],
    [{ peer: "::1", headers: { host: "[::1]:8080" } }, 200],
    [{ headers: { origin: "http://localhost:8080", "sec-fetch-site": "same-origin" } }, 200],
    [{ headers: { "sec-fetch-site": "cross-site", "sec-fetch-dest": "document" } }, 200],
    [{ peer: REMOTE_ADDRESS, headers: createBearerHeaders("tok-w") }, 200],
    [{ peer: REMOTE_ADDRESS }, 401],
    [{ headers: { host: "rebound.example:8080" } }, 401],
    [{ headers: { host: "localhost.example" } }, 401],
    [{ headers: { "x-forwarded-for": REMOTE_ADDRESS } }, 401],
    [{ headers: createBearerHeaders("wrong") }, 401],
    [{ headers: { origin: "https://site.example", ...createBearerHeaders("tok-w") } }, 403],
    [{ headers: { origin: "http://localhost:3000" } }, 403],
    [{ headers: { origin: "null" } }, 403],
    [{ headers: { "sec-fetch-site": "cross-site", "sec-fetch-dest": "image" } }, 403],
  ];
  for (const [init, status] of cases) {
    assert.equal((await wiki.fetch("/api/v1/pages", init)).status, status, JSON.stringify(init));
    if (status !== 200) {
      assert.equal((await wiki.fetch("/mcp", { ...init, method: "POST", body: "{}" })).status, status);
    }
  }
});

Deno.test("/healthz is served to any address without a token", async () => {
  await using wiki = await openTestWiki({ tokens: TOKENS });
  assert.deepEqual(await (await wiki.fetch("/healthz", { peer: REMOTE_ADDRESS })).json(), { status: "ok" });
});

Deno.test("-no-auth serves other machines", async () => {
  await using wiki = await openTestWiki({ access: { anonymous: "everyone" } });
  assert.equal(
    (await wiki.fetch("/api/v1/pages", { peer: REMOTE_ADDRESS, headers: { host: "wiki.example" } })).status,
    200,
  );
});

Deno.test("-no-auth rejects a cross-site request", async () => {
  await using wiki = await openTestWiki({ access: { anonymous: "everyone" } });
  assert.equal((await wiki.fetch("/api/v1/pages", { headers: { origin: "https://site.example" } })).status, 403);
});

Deno.test("token authentication", async (test) => {
  await using wiki = await openTestWiki({ tokens: TOKENS, access: { anonymous: "nobody" } });
  await test.step("rejects a request without a token", async () => {
    await assert.rejects(wiki.rest("GET /pages"), { status: 401, code: "unauthorized" });
  });
  await test.step("replaces the author of a REST write", async () => {
    assert.equal(
      (await wiki.put("a", "one", { author: "other" }, { headers: createBearerHeaders("tok-w") })).author,
      "постановщик",
    );
  });
  await test.step("limits a read token to REST reads", async () => {
    const asReader = { headers: { "x-api-token": "tok-r" } };
    assert.equal((await wiki.rest("GET /pages/a", undefined, asReader)).rev, 1);
    await assert.rejects(wiki.put("a", "two", {}, asReader), { status: 403, code: "forbidden" });
  });

  await using writer = await wiki.mcp(createBearerHeaders("tok-w"));
  await writer.call("wiki_update_page", { path: "a", content: "two", author: "other" });
  await using reader = await wiki.mcp(createBearerHeaders("tok-r"));
  await test.step("replaces the author of an MCP write", async () => {
    assert.equal((await reader.call("wiki_search", { query: "two" })).hits[0].author, "постановщик");
  });
  await test.step("limits a read token to MCP reads", async () => {
    assert.ok((await reader.client.listTools()).tools.every(({ annotations }) => annotations.readOnlyHint));
    await assert.rejects(reader.call("wiki_delete_page", { path: "a" }), { code: "forbidden" });
  });
  await test.step("rejects another token's MCP session", async () => {
    const response = await wiki.fetch("/mcp", {
      method: "POST",
      body: "{}",
      headers: { ...createBearerHeaders("tok-r"), "mcp-session-id": writer.transport.sessionId },
    });
    assert.equal(response.status, 404);
  });
});

Deno.test("a proxy's user header", async (test) => {
  const access = {
    anonymous: "nobody",
    proxy: { header: "X-Auth-User", role: "write" },
    trustedProxies: ["192.0.2.0/29"],
  };
  await using wiki = await openTestWiki({ tokens: TOKENS, access });
  const headers = { "x-auth-user": Buffer.from("Анна").toString("latin1") };
  await test.step("replaces the author", async () => {
    assert.equal(
      (await wiki.put("a", "one", { author: "other" }, { peer: `::ffff:${REMOTE_ADDRESS}`, headers })).author,
      "Анна",
    );
  });
  await test.step("is ignored from an untrusted address or with an invalid token", async () => {
    for (
      const init of [
        { headers },
        { peer: "192.0.2.8", headers },
        { peer: REMOTE_ADDRESS },
        { peer: REMOTE_ADDRESS, headers: { ...headers, ...createBearerHeaders("wrong") } },
      ]
    ) {
      await assert.rejects(wiki.rest("GET /pages", undefined, init), { status: 401 });
    }
  });
  await test.step("grants the configured role", async () => {
    await using readOnlyWiki = await openTestWiki({
      access: { anonymous: "nobody", proxy: { header: "X-Auth-User", role: "read" } },
    });
    assert.equal((await readOnlyWiki.rest("GET /pages", undefined, { headers })).count, 0);
    await assert.rejects(readOnlyWiki.put("a", "one", {}, { headers }), { status: 403 });
  });
});

Deno.test("token file parsing ignores a BOM, whitespace, comments and letter case", () => {
  const expected = parseTokenFile("tok-a ann write\ntok-b bob read\n");
  const text = `\ufefftok-a\tann   # the default role\r\n  sha256:${
    computeSha256("tok-b").toUpperCase()
  }  bob  READ  \r\n\r\n`;
  assert.deepEqual(parseTokenFile(text), expected);
});

Deno.test("the error for a malformed token line has only its line number", () => {
  for (
    const line of [
      "s3cret",
      "s3cret Ann Lee write",
      "s3cret ann admin",
      "sha256:s3cret ann",
      "ok ann",
      "s3cret ann read sections=",
      "s3cret ann read sections=a/b",
    ]
  ) {
    assert.throws(
      () => parseTokenFile(`ok first\n${line}`),
      ({ message }) => message.startsWith("line 2 ") && !message.includes("s3cret"),
      line,
    );
  }
});

Deno.test("any text parses as a token file or throws a WikiError", async () => {
  const words = fc.constantFrom("a", "b", " ", "\n", "\r", "#", "read", "sections=", ",", "%", "sha256:", "/", "é");
  await fc.assert(
    fc.property(fc.string({ unit: words }), (text) => {
      try {
        assert.ok(parseTokenFile(text).every(({ author, sections }) => author && sections?.length !== 0));
      } catch (error) {
        assert.ok(error instanceof WikiError);
      }
    }),
    { seed: 1, numRuns: 2000 },
  );
});

Deno.test("a formatted token line round-trips", () => {
  const entry = { author: "ann", role: "read", sections: ["Team notes", "50%,#"] };
  assert.partialDeepStrictEqual(parseTokenFile(formatTokenLine("t", entry))[0], entry);
});
