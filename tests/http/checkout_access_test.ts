import assert from "node:assert/strict";
import { Checkout } from "../../src/citations/checkout.ts";
import { createSampleProject, POOL_SOURCE } from "../citations/repository.ts";
import { createTempDirectory, startServer } from "../support/processes.ts";
import { createBearerHeaders, createPingMessage, openMcpSession, openTestWiki } from "../support/wiki.ts";

const ANCHOR = "src/net/pool.ts#Pool.acquire";
const NEW_CODE = "unpublishedAlgorithm";
const ACCESS = { anonymous: "everyone", proxy: { header: "x-user", role: "write" } };
const OTHER_CALLERS = {
  "a token holder on loopback": { headers: createBearerHeaders("secret") },
  "a proxy user": { headers: { "x-user": "bob" } },
  // The address is only an argument of the handler; nothing is sent to it.
  "a remote client of -no-auth": { peer: "192.0.2.7" },
  "another OS user under -no-auth": { userDenialReason: "another user" },
};

/** Opens a wiki with one page whose cited code has changed since it was pinned. */
async function openCitingWiki(repository, access) {
  const checkout = new Checkout(repository.path, []);
  const policy = { openCheckout: () => Promise.resolve(checkout) };
  const wiki = await openTestWiki({ policy, access: { ...ACCESS, ...access }, tokens: "secret owner write\n" });
  await wiki.put("pool", "Why.", { code: [ANCHOR] });
  repository.write("src/net/pool.ts", POOL_SOURCE.replace("pop", NEW_CODE));
  return wiki;
}

const getState = async (wiki, init) => (await wiki.rest("GET /pages/pool", undefined, init)).code[0].state;

for (const [caller, init] of Object.entries(OTHER_CALLERS)) {
  Deno.test(`${caller} is served as if there were no checkout`, async () => {
    using repository = createSampleProject();
    await using wiki = await openCitingWiki(repository);
    for (const url of ["/api/v1/pages/pool", "/w/pool"]) {
      // The local user's request comes first, to fill any cache.
      assert.match(await (await wiki.fetch(url)).text(), new RegExp(NEW_CODE), url);
      const response = await wiki.fetch(url, init);
      assert.equal(response.status, 200);
      assert.doesNotMatch(await response.text(), new RegExp(NEW_CODE), url);
    }
    assert.deepEqual([await getState(wiki, init), await getState(wiki)], ["unchecked", "changed"]);
    for (const url of ["/api/v1/context?file=src/net/pool.ts", "/api/v1/citations", "/api/v1/lint"]) {
      assert.match(await (await wiki.fetch(url)).text(), /changed/, url);
      assert.doesNotMatch(await (await wiki.fetch(url, init)).text(), /"(code_)?changed"/, url);
    }
    const { warnings } = await wiki.put("probe", "Text.", { code: ["src/net/pool.ts#Pool.absent"] }, init);
    assert.ok(warnings.some(({ kind }) => kind === "unpinned"));
  });
}

Deno.test("MCP shows the checkout to the local user's session only", async () => {
  using repository = createSampleProject();
  await using wiki = await openCitingWiki(repository);
  for (const [headers, expected] of [[{}, "changed"], [createBearerHeaders("secret"), "unchecked"]]) {
    await using agent = await wiki.mcp(headers);
    assert.equal((await agent.call("wiki_get_page", { path: "pool" })).code[0].state, expected);
  }
});

Deno.test("another anonymous client cannot use the local user's MCP session", async () => {
  await using wiki = await openTestWiki({ access: ACCESS });
  const post = await openMcpSession(wiki);
  assert.equal((await post(createPingMessage(1), { userDenialReason: "another user" })).status, 404);
});

Deno.test("a server shows its checkout to token holders only with -repo", async () => {
  using repository = createSampleProject();
  for (const [flags, isPinned] of [[[], false], [["-repo", "."], true]]) {
    using directory = createTempDirectory();
    Deno.writeTextFileSync(`${directory.path}/tokens`, "secret ann write\n");
    await using server = await startServer(["-data", directory.path, ...flags], { cwd: repository.path });
    const url = `${server.url}/api/v1/pages/pool`;
    const body = JSON.stringify({ content: "Why.", code: [ANCHOR] });
    await (await fetch(url, { method: "PUT", body, headers: createBearerHeaders("secret") })).bytes();
    assert.equal((await (await fetch(url)).json()).code[0].state === "fresh", isPinned);
  }
});
