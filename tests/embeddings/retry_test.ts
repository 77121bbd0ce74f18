import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { HuggingFaceClient, RemoteModel } from "../../src/embeddings/models.ts";
import { startMockServer } from "../support/mock_server.ts";
import { createTempDirectory } from "../support/processes.ts";
import { startEmbeddingsServer } from "./fixture.ts";

const PASSAGE = "bill ".repeat(80);

const createFailure = (status, body = "", retryAfter = "0") =>
  new Response(body, { status, headers: { "retry-after": retryAfter } });
const embedPassage = (server, priority) =>
  new RemoteModel({ url: server.url, name: "m" }).embedTexts([PASSAGE], priority);

const TRANSIENT_FAILURES = {
  "status 500": () => new Response("internal error", { status: 500 }),
  "status 500 about a deadline": () => createFailure(500, "context deadline exceeded: the request took too long"),
  "status 503": () => createFailure(503),
  "status 429 about tokens": () => createFailure(429, "too many tokens per minute"),
  "status 429 with a date": () => createFailure(429, "", new Date(0).toUTCString()),
};

for (const [failure, createResponse] of Object.entries(TRANSIENT_FAILURES)) {
  Deno.test(`a passage is retried untruncated after ${failure}`, async () => {
    await using server = startEmbeddingsServer();
    server.interceptRequest = () => server.requests.length <= 2 && createResponse();
    await embedPassage(server);
    assert.deepEqual(server.embeddedTexts, [PASSAGE]);
  });
}

Deno.test("a passage is truncated when the server reports that it is too long", async () => {
  await using server = startEmbeddingsServer();
  for (
    const [status, message] of [
      [413, ""],
      [500, "input is too large to process"],
      [500, "the input length exceeds the context length"],
      [400, "maximum context length is 512 tokens"],
      [422, "inputs must have less than 512 tokens"],
    ]
  ) {
    server.interceptRequest = ([text]) => text.length > 200 && createFailure(status, message);
    await embedPassage(server);
    assert.equal(server.embeddedTexts.pop(), PASSAGE.slice(0, 200), message);
  }
});

Deno.test("a passage that is rejected for another reason is not retried", async () => {
  await using server = startEmbeddingsServer();
  server.interceptRequest = () => createFailure(400, "the model is not loaded");
  await assert.rejects(embedPassage(server), /returned HTTP 400/);
  assert.equal(server.requests.length, 1);
});

Deno.test("a query does not wait for a long Retry-After", async () => {
  await using server = startEmbeddingsServer();
  server.interceptRequest = () => createFailure(429, "", "30");
  await assert.rejects(embedPassage(server, "query"), /returned HTTP 429/);
  assert.equal(server.requests.length, 1);
});

const WEIGHTS_ETAG = `"${createHash("sha256").update("weights").digest("hex")}"`;

Deno.test("a download is retried after the connection closes before and within the body", async () => {
  using directory = createTempDirectory();
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const responseHead = `HTTP/1.1 200 OK\r\nConnection: close\r\nETag: ${WEIGHTS_ETAG}\r\nContent-Length: 7\r\n\r\n`;
  async function serveResponses(responses) {
    for (const response of responses) {
      using connection = await listener.accept();
      await connection.read(new Uint8Array(4096));
      await connection.write(new TextEncoder().encode(response));
    }
  }
  const targetFile = `${directory.path}/model.onnx`;
  await Promise.all([
    serveResponses(["", responseHead, `${responseHead}wei`, `${responseHead}weights`]),
    new HuggingFaceClient(`http://127.0.0.1:${listener.addr.port}`, "acme/tiny", () => {}).downloadFile(
      "model.onnx",
      targetFile,
    ),
  ]);
  assert.equal(Deno.readTextFileSync(targetFile), "weights");
});

Deno.test("a download is retried after status 503", async () => {
  using directory = createTempDirectory();
  await using server = startMockServer(() =>
    server.requests.length % 2 ? createFailure(503) : new Response("weights", { headers: { etag: WEIGHTS_ETAG } })
  );
  const targetFile = `${directory.path}/model.onnx`;
  await new HuggingFaceClient(server.url, "acme/tiny", () => {}).downloadFile("model.onnx", targetFile);
  assert.equal(Deno.readTextFileSync(targetFile), "weights");
});
