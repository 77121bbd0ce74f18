import assert from "node:assert/strict";
import { repairWiki, verifyWiki } from "../../src/store/maintenance.ts";
import { FAKE_GITHUB_TOKEN } from "../support/mock_server.ts";
import { runPurge } from "../support/wiki.ts";
import { createEmbeddedWiki } from "./fixture.ts";

const PAGES = { pets: "A cat.", money: "An invoice." };
const PETS_ID = "(SELECT id FROM pages WHERE path = 'pets')";
const PETS_HASH = `(SELECT hash FROM passages WHERE page_id = ${PETS_ID})`;

async function listProblems(wiki) {
  const { problems } = await verifyWiki(wiki.wiki);
  return problems.listed.map(({ area, subject, message }) => `${area}: ${subject}: ${message}`);
}

Deno.test("verify accepts the vectors before and after changed pages are embedded", async () => {
  await using wiki = await createEmbeddedWiki({ ...PAGES, moved: "A river.", purged: "A stream." });
  await wiki.put("pets", `A kitten ${FAKE_GITHUB_TOKEN}.`, { allow_secret: true });
  await wiki.embedPages();
  await runPurge(wiki, { containing: FAKE_GITHUB_TOKEN });
  await runPurge(wiki, { path: "purged", all: true });
  await wiki.put("new", "A bill.");
  await wiki.rest("DELETE /pages/money");
  await wiki.rest("POST /move", { from: "moved", to: "water" });
  assert.deepEqual(await listProblems(wiki), []);
  await wiki.embedPages();
  assert.deepEqual(await listProblems(wiki), []);
});

const CORRUPT_MESSAGE = /^vectors: pets: its vectors are missing or corrupt$/m;
const CORRUPTIONS = {
  "a missing vector": [`DELETE FROM vectors WHERE hash = ${PETS_HASH}`, CORRUPT_MESSAGE],
  "a truncated vector": [`UPDATE vectors SET vector = x'01' WHERE hash = ${PETS_HASH}`, CORRUPT_MESSAGE],
  "an overwritten vector": [`UPDATE vectors SET vector = zeroblob(7) WHERE hash = ${PETS_HASH}`, CORRUPT_MESSAGE],
  "wrong sign bits": [`UPDATE embedded_pages SET signs = zeroblob(4) WHERE page_id = ${PETS_ID}`, CORRUPT_MESSAGE],
  "a missing passage": [`DELETE FROM passages WHERE page_id = ${PETS_ID}`, CORRUPT_MESSAGE],
  "a page that is not queued": [`DELETE FROM embedded_pages WHERE page_id = ${PETS_ID}`, /pets: .*nor queued/],
  "the vectors of a deleted page": [
    `UPDATE embedded_pages SET page_id = 99 WHERE page_id = ${PETS_ID}`,
    /page #99: the page is deleted/,
  ],
  "an orphaned vector": ["INSERT INTO vectors VALUES ('a', zeroblob(7))", /belong to no page/],
  "a missing table": ["DROP TABLE vectors", /^vectors: : cannot be checked/m],
};

for (const [description, [corruptionSql, expectedMessage]] of Object.entries(CORRUPTIONS)) {
  Deno.test(`verify reports ${description}, and a repair restores the search`, async () => {
    await using wiki = await createEmbeddedWiki(PAGES);
    wiki.db.exec(corruptionSql);
    assert.match((await listProblems(wiki)).join("\n"), expectedMessage);
    await repairWiki(wiki.wiki);
    assert.deepEqual(await listProblems(wiki), []);
    await wiki.embedPages();
    assert.deepEqual(await wiki.findPaths("kitten"), ["pets"]);
  });
}
