import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Checkout } from "../../src/citations/checkout.ts";
import { formatPageUrl } from "../../src/web/urls.ts";
import { createAgentProject } from "../agents/agent_project.ts";
import { openTestWiki } from "../support/wiki.ts";
import { formatCitationStates, POOL_SOURCE } from "./repository.ts";

const ANCHOR = "pool.ts#L2-L4";
const HEADER = "const alpha = 1;\nconst beta = 2;\nconst gamma = 3;\nconst delta = 4;\n";
const EDITED_CODE = POOL_SOURCE.replace("free.pop", "free.shift");

/** Creates a wiki whose page `page` cites `anchors` in a repository in which `pool.ts` contains `text`. */
async function createFixture(anchors = [ANCHOR], text = POOL_SOURCE) {
  const repo = createAgentProject({ "pool.ts": text });
  let checkout = repo.checkout;
  const wiki = await openTestWiki({ policy: { openCheckout: () => Promise.resolve(checkout) } });
  await wiki.put("page", "Why.", { code: anchors });
  return {
    repo,
    wiki,
    getCitations: async () => (await wiki.rest("GET /pages/page")).code,
    confirm: (code = anchors, uncite = []) => wiki.rest("PATCH /pages/page", { code, uncite }),
    switchToShallowClone() {
      repo.git("clone", "-q", "--depth=1", pathToFileURL(repo.root).href, "../shallow");
      checkout = new Checkout(join(repo.outside, "shallow"));
    },
    async [Symbol.asyncDispose]() {
      await wiki[Symbol.asyncDispose]();
      repo[Symbol.dispose]();
    },
  };
}

Deno.test("changed lines cannot be confirmed in a shallow clone", async () => {
  await using fixture = await createFixture();
  fixture.repo.commit({ "pool.ts": HEADER + EDITED_CODE });
  fixture.switchToShallowClone();
  await assert.rejects(fixture.confirm(), { code: "ambiguous", message: /cite the code's new anchor/ });
  assert.deepEqual(formatCitationStates(await fixture.getCitations()), [`${ANCHOR} changed`]);
});

Deno.test("lines that cannot be located are cited again by dropping the old citation", async () => {
  await using fixture = await createFixture();
  fixture.repo.commit({ "pool.ts": EDITED_CODE });
  fixture.switchToShallowClone();
  await fixture.confirm([ANCHOR], [ANCHOR]);
  assert.deepEqual(formatCitationStates(await fixture.getCitations()), [`${ANCHOR} fresh`]);
});

for (
  const [change, text] of Object.entries({
    "deleted": POOL_SOURCE.split("\n").toSpliced(1, 3).join("\n"),
    "replaced by unrelated code": POOL_SOURCE.split("\n").toSpliced(1, 3, "  size() {", "    log(1);", "  }").join(
      "\n",
    ),
    "removed by a rewrite of the file": HEADER.repeat(3),
  })
) {
  Deno.test(`lines that were ${change} cannot be confirmed`, async () => {
    await using fixture = await createFixture();
    fixture.repo.write({ "pool.ts": text });
    assert.equal((await fixture.getCitations())[0].moved_to, undefined);
    await assert.rejects(fixture.confirm(), { code: "ambiguous", candidates: [] });
  });
}

Deno.test("shifted lines cannot be confirmed at their old range", async () => {
  await using fixture = await createFixture();
  for (const text of [POOL_SOURCE, EDITED_CODE]) {
    fixture.repo.write({ "pool.ts": HEADER + text });
    await assert.rejects(fixture.confirm(), { code: "ambiguous", candidates: ["pool.ts#L6-L8"] });
  }
});

Deno.test("lines that were edited without shifting can be confirmed", async () => {
  await using fixture = await createFixture([ANCHOR, "pool.ts#L3"]);
  fixture.repo.write({ "pool.ts": EDITED_CODE });
  await fixture.confirm();
  assert.deepEqual(formatCitationStates(await fixture.getCitations()), [`${ANCHOR} fresh`, "pool.ts#L3 fresh"]);
});

Deno.test("citations that shift into each other's ranges can be confirmed together", async () => {
  await using fixture = await createFixture(["pool.ts#L1", "pool.ts#L2"], HEADER);
  fixture.repo.write({ "pool.ts": `let first;\n${HEADER}` });
  await fixture.confirm(["pool.ts#L2", "pool.ts#L3"]);
  assert.deepEqual(formatCitationStates(await fixture.getCitations()), ["pool.ts#L2 fresh", "pool.ts#L3 fresh"]);
});

Deno.test("the page view has no Confirm button for lines that cannot be located", async () => {
  await using fixture = await createFixture();
  fixture.repo.write({ "pool.ts": HEADER.repeat(3) });
  const html = await (await fixture.wiki.fetch(formatPageUrl("page"))).text();
  assert.match(html, /cite the new anchor/);
  assert.doesNotMatch(html, /name="confirm"/);
});

Deno.test("the cite command rejects lines whose pinned text was never committed", async () => {
  using repo = createAgentProject();
  repo.write({ "pool.ts": POOL_SOURCE });
  await repo.wiki(["put", "page", "-code", ANCHOR], { stdin: "Why." });
  repo.write({ "pool.ts": HEADER + EDITED_CODE });
  const { code, stderr } = await repo.wiki(["cite", "page"]);
  assert.deepEqual([code, /new anchor/.test(stderr)], [1, true]);
});
