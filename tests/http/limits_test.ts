import assert from "node:assert/strict";
import { LIMITS } from "../../src/core/mod.ts";
import { openTestWiki } from "../support/wiki.ts";

const repeatLetter = (count) => "a".repeat(count);
const createList = (count, createItem) => Array.from({ length: count }, (_, index) => createItem(index));
const createPutWithFields = (fields) => ["PUT /pages/p", { content: crypto.randomUUID(), ...fields }];
const createPutAtPath = (path) => [`PUT /pages/${path}`, { content: "x" }];

/** For each limit, a function that creates a request of the given size, and the error code for exceeding the limit. */
const LIMIT_CASES = {
  pageBytes: [(size) => createPutWithFields({ content: " ".repeat(size) }), "too_large"],
  fileBytes: [(size) => ["PUT /files/f.bin", new Uint8Array(size)], "too_large"],
  pageLinks: [(size) => createPutWithFields({ content: "[[a]]\n".repeat(size) }), "too_large"],
  pageBlocks: [(size) => createPutWithFields({ content: "a\n\n".repeat(size) }), "too_large"],
  pathBytes: [(size) => createPutAtPath(`${repeatLetter(199)}/`.repeat(5) + repeatLetter(size - 1000)), "bad_path"],
  pathSegmentBytes: [(size) => createPutAtPath(repeatLetter(size)), "bad_path"],
  pathDepth: [(size) => createPutAtPath(createList(size, () => "d").join("/")), "bad_path"],
  titleChars: [(size) => createPutWithFields({ title: repeatLetter(size) }), "bad_request"],
  authorChars: [(size) => createPutWithFields({ author: repeatLetter(size) }), "bad_request"],
  commentChars: [(size) => createPutWithFields({ comment: repeatLetter(size) }), "bad_request"],
  logEntryChars: [(size) => ["POST /log", { entry: repeatLetter(size) }], "bad_request"],
  queryChars: [
    (size) => [`GET /search?q=${createList(size, (index) => `w${index}`).join("+").slice(0, size)}`],
    "bad_request",
  ],
  batchWrites: [
    (size) => ["POST /batch", { writes: createList(size, (index) => ({ path: `b${index}`, content: "x" })) }],
    "bad_request",
  ],
  citations: [(size) => createPutWithFields({ code: createList(size, (index) => `src/d${index}/`) }), "bad_request"],
  contextFiles: [(size) => [`GET /context?${createList(size, (index) => `file=f${index}`).join("&")}`], "bad_request"],
};

for (const [name, [createRequest, code]] of Object.entries(LIMIT_CASES)) {
  Deno.test(`the limit ${name}`, async (test) => {
    await using wiki = await openTestWiki();
    await test.step("rejects a larger request", async () => {
      await assert.rejects(wiki.rest(...createRequest(LIMITS[name] + 1)), {
        code,
        message: new RegExp(`\\b${LIMITS[name]}\\b`),
      });
      assert.deepEqual((await wiki.rest("GET /changes")).changes, []);
    });
    await test.step("accepts a request of exactly that size", () => wiki.rest(...createRequest(LIMITS[name])));
  });
}

Deno.test("front matter over the size limit is ignored with a warning", async () => {
  await using wiki = await openTestWiki();
  const createText = (bytes) => `---\n${"title: Kept\n#".padEnd(bytes - 1, "x")}\n---\n`;
  assert.equal((await wiki.put("fits", createText(LIMITS.frontMatterBytes))).title, "Kept");
  const { title, warnings } = await wiki.put("over", createText(LIMITS.frontMatterBytes + 1));
  assert.equal(title, "Over");
  assert.ok(warnings.some(({ message }) => message.includes(`over ${LIMITS.frontMatterBytes} bytes`)));
});

Deno.test("an event stream over the limit is rejected until another closes", async () => {
  await using wiki = await openTestWiki();
  const openStream = () => wiki.fetch("/api/v1/events");
  const streams = await Array.fromAsync(createList(LIMITS.eventStreams, () => openStream), (next) => next());
  assert.deepEqual([streams.at(-1).status, (await openStream()).status], [200, 429]);
  await streams.pop().body.cancel();
  streams.push(await openStream());
  assert.equal(streams.at(-1).status, 200);
  await Promise.all(streams.map(({ body }) => body.cancel()));
});
