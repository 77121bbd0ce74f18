import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { LIMITS } from "../../src/core/mod.ts";
import { createHttpHandler, TokenFile } from "../../src/http/mod.ts";
import { openTestWiki } from "../support/wiki.ts";

/** Serves `wiki` on a socket. `send` transmits `path` verbatim, where `fetch` would normalize it. */
function startServer(wiki) {
  const access = { anonymous: "everyone", tokens: new TokenFile(`${wiki.dir}/tokens`) };
  const handler = createHttpHandler({ wiki: wiki.wiki, policy: {}, access });
  const server = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    (incoming) => handler(incoming, { address: "192.0.2.1" }),
  );
  return {
    async send(method, path, body) {
      const options = { host: "127.0.0.1", port: server.addr.port, method, path, agent: false };
      return (await once(request(options).end(body), "response"))[0];
    },
    [Symbol.asyncDispose]: () => server.shutdown(),
  };
}

Deno.test("a dot segment in a raw URL path is rejected as bad_path", async () => {
  await using wiki = await openTestWiki();
  await using server = startServer(wiki);
  await wiki.put("b", "text");
  const largeBody = JSON.stringify({ content: "word ".repeat(20_000) });
  for (const path of ["a/../b", "a/%2e%2e/b", "../tree"]) {
    for (const [method, body] of [["GET"], ["PUT", largeBody]]) {
      const { error } = await json(await server.send(method, `/api/v1/pages/${path}`, body));
      assert.equal(error?.code, "bad_path", `${method} ${path}`);
    }
  }
});

Deno.test("a path parameter is percent-decoded exactly once", async () => {
  await using wiki = await openTestWiki();
  assert.equal((await wiki.rest("PUT /pages/a%2F100%2541%20%D1%8F", { content: "text" })).path, "a/100%41 я");
});

Deno.test("an empty, malformed or multi-line path parameter is rejected as bad_path", async () => {
  await using wiki = await openTestWiki();
  for (const url of ["/pages/", "/pages/100%", "/files/%FF.txt", "/pages/a%0Ab"]) {
    assert.equal((await wiki.send(`GET ${url}`)).json.error?.code, "bad_path", url);
  }
});

Deno.test("a percent-encoded route name matches no route", async () => {
  await using wiki = await openTestWiki();
  for (const url of ["/%6Dcp", "/%6Detrics", "/api/v1/%74ree"]) assert.equal((await wiki.fetch(url)).status, 404, url);
});

Deno.test("an unsupported method gets 405 with the supported methods in Allow", async () => {
  await using wiki = await openTestWiki();
  const expectedByUrl = {
    "/api/v1/pages": "GET, HEAD, POST",
    "/api/v1/pages/": "GET, HEAD, PUT, PATCH, DELETE",
    "/api/v1/pages/a/b": "GET, HEAD, PUT, PATCH, DELETE",
    "/api/v1/revisions/1": "GET, HEAD",
    "/api/v1/openapi.json": "GET, HEAD",
    "/api/v1/call/getPage": "POST",
    "/metrics": "GET, HEAD",
    "/mcp": "POST, DELETE",
  };
  for (const [url, expected] of Object.entries(expectedByUrl)) {
    const { status, headers } = await wiki.fetch(url, { method: "OPTIONS" });
    assert.deepEqual([status, headers.get("allow")], [405, expected], url);
  }
});

Deno.test("an unknown REST path gets a JSON 404 only after authentication", async () => {
  await using wiki = await openTestWiki();
  for (const url of ["/api/v1", "/api/v1/", "/api/v1/tree/"]) {
    assert.equal((await wiki.fetch(url, { peer: "192.0.2.1" })).status, 401, url);
    assert.equal((await (await wiki.fetch(url)).json()).error.code, "not_found", url);
  }
});

Deno.test("HEAD returns the headers of GET", async () => {
  await using wiki = await openTestWiki();
  await using server = startServer(wiki);
  await wiki.put("a", "text");
  await wiki.rest("PUT /files/a.txt", "bytes");
  for (const path of ["/api/v1/pages/a", "/api/v1/files/a.txt", "/files/a.txt"]) {
    const [get, head] = [(await server.send("GET", path)).resume(), (await server.send("HEAD", path)).resume()];
    assert.equal(head.statusCode, 200, path);
    assert.deepEqual({ ...head.headers, date: "" }, { ...get.headers, date: "" }, path);
  }
});

Deno.test("HEAD of the event stream does not count toward the stream limit", async () => {
  await using wiki = await openTestWiki();
  for (let index = 0; index <= LIMITS.eventStreams; index++) {
    assert.equal((await wiki.fetch("/api/v1/events", { method: "HEAD" })).status, 200);
  }
});

Deno.test("pages, files and errors forbid content sniffing", async () => {
  await using wiki = await openTestWiki();
  await wiki.put("a", "text");
  await wiki.rest("PUT /files/a.txt", "bytes");
  for (const url of ["/api/v1/pages/a?format=raw", "/api/v1/files/a.txt", "/files/a.txt", "/api/v1/pages/missing"]) {
    assert.equal((await wiki.fetch(url)).headers.get("x-content-type-options"), "nosniff", url);
  }
});
