import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";
import { holdWriteLock, openTestWiki, waitUntilWriteQueued } from "../support/wiki.ts";

const BODY_LIMITS = { unreservedBytes: 100, smallBodyBytes: 1000, smallPoolBytes: 2000, largePoolBytes: 100_000 };
const LARGE_BYTES = 60_000;
const openLimitedWiki = (limits) => openTestWiki({ bodyLimits: { ...BODY_LIMITS, ...limits } });

function sendBody(wiki, url, byteCount, { isChunked = false, ...init } = {}) {
  const headers = isChunked ? {} : { "content-length": String(byteCount) };
  return wiki.fetch(url, { method: "PUT", body: new Uint8Array(byteCount), headers, ...init });
}

/** Starts an upload that holds a reservation and sends the rest of its body when `finish` is called. */
async function startUpload(wiki, options) {
  const [reserved, finished] = [Promise.withResolvers(), Promise.withResolvers()];
  const body = ReadableStream.from(async function* () {
    yield new Uint8Array(200);
    reserved.resolve();
    await finished.promise;
    yield new Uint8Array(LARGE_BYTES - 200);
  }());
  const response = sendBody(wiki, "/api/v1/files/pending.bin", LARGE_BYTES, { body, ...options });
  await reserved.promise;
  return { response, finish: () => (finished.resolve(), response) };
}

for (const isChunked of [false, true]) {
  const kind = isChunked ? "chunked" : "declared";

  Deno.test(`${kind} bodies over the budget get 503 from REST, MCP and forms`, async () => {
    await using wiki = await openLimitedWiki({ queueTimeoutMs: 0 });
    const upload = await startUpload(wiki, { isChunked });
    for (const url of ["/api/v1/pages", "/mcp", "/edit/page"]) {
      const { status, headers } = await sendBody(wiki, url, LARGE_BYTES, { method: "POST", isChunked });
      assert.deepEqual([status, headers.get("retry-after")], [503, "5"], url);
    }
    assert.equal((await upload.finish()).status, 201);
  });

  Deno.test(`${kind} bodies that exceed the budget together are served sequentially`, async () => {
    await using wiki = await openLimitedWiki();
    const responses = await Promise.all(
      ["a", "b", "c"].map((name) => sendBody(wiki, `/api/v1/files/${name}.bin`, LARGE_BYTES, { isChunked })),
    );
    assert.deepEqual(responses.map(({ status }) => status), [201, 201, 201]);
  });
}

Deno.test("small writes are served while an upload holds the whole budget", async () => {
  await using wiki = await openLimitedWiki({ queueTimeoutMs: 0 });
  const upload = await startUpload(wiki, { isChunked: true });
  assert.equal((await sendBody(wiki, "/api/v1/files/a.bin", 100, { isChunked: true })).status, 201);
  assert.equal((await sendBody(wiki, "/api/v1/files/b.bin", 1000)).status, 201);
  await upload.finish();
});

Deno.test("a smaller upload gets its reservation after an earlier one that is waiting", async () => {
  await using wiki = await openLimitedWiki();
  const upload = await startUpload(wiki);
  const reservationOrder = [];
  const responses = [];
  for (const [name, isChunked] of [["chunked", true], ["declared", false]]) {
    const body = ReadableStream.from(function* () {
      yield new Uint8Array(200);
      reservationOrder.push(name);
      yield new Uint8Array(1800);
    }());
    responses.push(sendBody(wiki, `/api/v1/files/${name}.bin`, 2000, { body, isChunked }));
    // A request reaches the pool through microtasks alone.
    await setImmediate();
  }
  await Promise.all([upload.finish(), ...responses]);
  assert.deepEqual(reservationOrder, ["chunked", "declared"]);
});

Deno.test("a stalled upload times out without keeping its reservation", async () => {
  await using wiki = await openLimitedWiki({ stallTimeoutMs: 1 });
  const upload = await startUpload(wiki);
  assert.equal((await sendBody(wiki, "/api/v1/files/a.bin", LARGE_BYTES)).status, 201);
  assert.equal((await upload.response).status, 503);
});

Deno.test("an upload whose connection fails releases its reservation", async () => {
  await using wiki = await openLimitedWiki({ queueTimeoutMs: 0 });
  const body = ReadableStream.from(function* () {
    yield new Uint8Array(200);
    throw new Error("connection reset");
  }());
  assert.equal((await sendBody(wiki, "/api/v1/files/a.bin", LARGE_BYTES, { body })).status, 400);
  assert.equal((await sendBody(wiki, "/api/v1/files/a.bin", LARGE_BYTES)).status, 201);
});

Deno.test("the body of an unauthenticated request is not read", async () => {
  await using wiki = await openTestWiki({ access: { anonymous: "nobody" } });
  for (const url of ["/api/v1/pages", "/mcp", "/edit/page"]) {
    let readCount = 0;
    const body = new ReadableStream({ pull: () => void readCount++ }, { highWaterMark: 0 });
    const { status } = await wiki.fetch(url, { method: "POST", body });
    assert.deepEqual([status, readCount], [401, 0], url);
  }
});

Deno.test("a sign-in form is too small to need a reservation", async () => {
  await using wiki = await openTestWiki({ access: { anonymous: "nobody" } });
  for (const isChunked of [false, true]) {
    assert.equal((await sendBody(wiki, "/signin", 20_000, { method: "POST", isChunked })).status, 413);
  }
});

Deno.test("a received body gets 503 while others fill the processing budget", async () => {
  await using wiki = await openLimitedWiki({ processingPoolBytes: 1000, queueTimeoutMs: 0 });
  const lock = holdWriteLock(wiki.files.database);
  const queued = waitUntilWriteQueued(wiki);
  const first = sendBody(wiki, "/api/v1/files/a.bin", 2000);
  await queued;
  assert.equal((await sendBody(wiki, "/api/v1/files/b.bin", 2000)).status, 503);
  lock.close();
  assert.equal((await first).status, 201);
});
