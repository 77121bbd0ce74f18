import assert from "node:assert/strict";
import { buildEndpointUrl, parseHttpUrl, sendHttpRequest } from "../../src/importers/http.ts";
import { startMockServer } from "../support/mock_server.ts";
import { createTempDirectory } from "../support/processes.ts";

Deno.test("a response above maxBytes is rejected, with or without Content-Length", async () => {
  await using server = startMockServer((url) =>
    new Response(
      url.pathname === "/declared"
        ? new Uint8Array(2000)
        : ReadableStream.from([new Uint8Array(600), new Uint8Array(600)]),
    )
  );
  for (const path of ["/declared", "/streamed"]) {
    await assert.rejects(sendHttpRequest(new URL(server.url + path), { maxBytes: 1000 }), { code: "too_large" });
  }
});

Deno.test("a stalled response times out", async () => {
  let streamController;
  await using server = startMockServer(() =>
    new Response(new ReadableStream({ start: (body) => (streamController = body).enqueue(new Uint8Array(1)) }))
  );
  await assert.rejects(sendHttpRequest(new URL(server.url), { timeoutMs: 300 }), {
    code: "busy",
    message: /timed out after 0.3 s/,
  });
  try {
    streamController.close();
  } catch { /* The stream was already canceled when the client disconnected. */ }
});

Deno.test("redirects are restricted", async (context) => {
  using directory = createTempDirectory();
  const file = `${directory.path}/local.txt`;
  Deno.writeTextFileSync(file, "");
  await using server = startMockServer((url) => {
    const location = { "/moved": "/new", "/loop": "/loop", "/file": `file://${file}` }[url.pathname];
    return location ? new Response(null, { status: 302, headers: { location } }) : new Response("", { status: 401 });
  });

  await context.step("the token is not forwarded", async () => {
    const response = sendHttpRequest(new URL(`${server.url}/moved`), { headers: { authorization: "Bearer secret" } });
    await assert.rejects(response, { code: "unauthorized", message: /after a redirect/ });
    assert.deepEqual(server.requests.map(({ headers }) => headers.authorization), ["Bearer secret", undefined]);
  });

  await context.step("a redirect loop is rejected", async () => {
    await assert.rejects(sendHttpRequest(new URL(`${server.url}/loop`)), /exceeded 10 redirects/);
  });

  await context.step("a redirect to a file URL is rejected", async () => {
    await assert.rejects(sendHttpRequest(new URL(`${server.url}/file`)), /not an http or https URL/);
  });
});

Deno.test("a request is retried after status 429", async () => {
  await using server = startMockServer(() =>
    server.requests.length < 3 ? new Response("", { status: 429, headers: { "retry-after": "0" } }) : new Response("ok")
  );
  assert.equal((await sendHttpRequest(new URL(server.url))).bytes.length, 2);
});

Deno.test("an error message includes the cause but no credential", async () => {
  const server = startMockServer(() => new Response());
  await server[Symbol.asyncDispose]();
  const url = new URL(`${server.url.replace("//", "//me:hunter2@")}/a?key=hunter2`);
  for (const [options, cause] of [[{}, /refused/i], [{ headers: { authorization: "hunter2\nx" } }, /printable/]]) {
    const { message } = await sendHttpRequest(url, options).catch((error) => error);
    assert.match(message, cause);
    assert.doesNotMatch(message, /hunter2/);
  }
});

Deno.test("a server URL may end in a mount path, a slash or the API root", () => {
  for (const suffix of ["/wiki", "/wiki/", "/wiki/api/v1", "/wiki/api/v1/"]) {
    const url = buildEndpointUrl(parseHttpUrl(`http://127.0.0.1${suffix}`), "/api/v1", "pages", { path: "a&b" });
    assert.equal(url.href, "http://127.0.0.1/wiki/api/v1/pages?path=a%26b");
  }
});
