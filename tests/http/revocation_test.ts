import assert from "node:assert/strict";
import {
  createBearerHeaders,
  createPingMessage,
  createToolCallMessage,
  getPaths,
  holdWriteLock,
  openMcpSession,
  openTestWiki,
  waitUntilWriteQueued,
} from "../support/wiki.ts";

const TOKENS = "secret ann write\n";
const AS_ANN = { headers: createBearerHeaders("secret") };
const TOKEN_FILE_EDITS = {
  "is revoked": "",
  "loses its write role": "secret ann read\n",
  "is limited to a section": "secret ann write sections=pub\n",
  "is replaced by another of the same name": "new-secret ann write\n",
};

const writeTokens = (wiki, text) => Deno.writeTextFileSync(`${wiki.dir}/tokens`, text);

async function openEventStream(wiki) {
  const events = (await wiki.fetch("/api/v1/events", AS_ANN)).body.pipeThrough(new TextDecoderStream()).values();
  assert.match((await events.next()).value, /^retry/);
  return events;
}

for (const [edit, tokens] of Object.entries(TOKEN_FILE_EDITS)) {
  Deno.test(`an event stream ends with no further event when its token ${edit}`, async () => {
    await using wiki = await openTestWiki({ tokens: TOKENS });
    const events = await openEventStream(wiki);
    writeTokens(wiki, tokens);
    await wiki.put("hr/plan", "text");
    assert.deepEqual(await Array.fromAsync(events), []);
  });
}

Deno.test("an event stream continues when another token is added", async () => {
  await using wiki = await openTestWiki({ tokens: TOKENS });
  const events = await openEventStream(wiki);
  writeTokens(wiki, `other bob read\n${TOKENS}`);
  await wiki.put("hr/plan", "text");
  assert.match((await events.next()).value, /hr\/plan/);
  await events.return();
});

Deno.test("revoking a token terminates its MCP session with a write in progress", async () => {
  await using wiki = await openTestWiki({ tokens: TOKENS });
  const post = await openMcpSession(wiki, AS_ANN);
  const lock = holdWriteLock(wiki.files.database);
  const queued = waitUntilWriteQueued(wiki);
  const response = post(createToolCallMessage(1, "wiki_create_page", { path: "revoked", content: "text" }));
  await queued;
  writeTokens(wiki, "");
  assert.equal((await response).status, 401);
  writeTokens(wiki, TOKENS);
  lock.close();
  assert.equal((await post(createPingMessage(2))).status, 404);
  await wiki.put("later", "text");
  assert.deepEqual(getPaths((await wiki.rest("GET /pages")).pages), ["later"]);
});

Deno.test("a queued REST write is discarded once its token is revoked", async () => {
  await using wiki = await openTestWiki({ tokens: TOKENS });
  const lock = holdWriteLock(wiki.files.database);
  const queued = waitUntilWriteQueued(wiki);
  const write = wiki.put("revoked", "text", {}, AS_ANN);
  await queued;
  writeTokens(wiki, "");
  lock.close();
  await assert.rejects(write, { status: 401 });
  assert.deepEqual((await wiki.rest("GET /pages")).pages, []);
});
