import assert from "node:assert/strict";
import { createRunRequestInit, openTestWiki } from "../support/wiki.ts";

const ALLOWED_SECTION = "## Allowed\n- read replicas\n";
const NEVER_SECTION = "\n## Never\n- drop tables\n";
const STALE_MERGE = { base_rev: 1, merge: true };

Deno.test("a merged write keeps its item above a section that was appended meanwhile", async () => {
  await using wiki = await openTestWiki();
  await wiki.put("rules", ALLOWED_SECTION);
  await wiki.put("rules", ALLOWED_SECTION + NEVER_SECTION);
  await wiki.put("rules", `${ALLOWED_SECTION}- run migrations\n`, STALE_MERGE);
  assert.equal(await wiki.text("rules"), `${ALLOWED_SECTION}- run migrations\n${NEVER_SECTION}`);
});

Deno.test("a merged write to a section that was deleted meanwhile is a conflict", async () => {
  await using wiki = await openTestWiki();
  await wiki.put("rules", ALLOWED_SECTION + NEVER_SECTION);
  await wiki.put("rules", ALLOWED_SECTION);
  await assert.rejects(wiki.put("rules", `${ALLOWED_SECTION}${NEVER_SECTION}- truncate\n`, STALE_MERGE), {
    code: "revision_conflict",
  });
  assert.equal(await wiki.text("rules"), ALLOWED_SECTION);
});

Deno.test("an undo does not remove the heading of an item that another writer added", async () => {
  await using wiki = await openTestWiki();
  await wiki.put("rules", ALLOWED_SECTION);
  await wiki.put("rules", ALLOWED_SECTION + NEVER_SECTION, {}, createRunRequestInit("first"));
  await wiki.put("rules", `${ALLOWED_SECTION}${NEVER_SECTION}- truncate\n`);
  assert.deepEqual((await wiki.rest("POST /undo", { run: "first" })).conflicts, ["rules"]);
  assert.equal(await wiki.text("rules"), `${ALLOWED_SECTION}${NEVER_SECTION}- truncate\n`);
});

Deno.test("a stale replace_section keeps its item above a section that was appended meanwhile", async () => {
  await using wiki = await openTestWiki();
  await wiki.put("rules", ALLOWED_SECTION);
  await wiki.put("rules", ALLOWED_SECTION + NEVER_SECTION);
  const content = "- read replicas\n- run migrations\n";
  await wiki.rest("PATCH /pages/rules", { op: "replace_section", section: "Allowed", content, ...STALE_MERGE });
  assert.equal(await wiki.text("rules"), `${ALLOWED_SECTION}- run migrations\n${NEVER_SECTION}`);
});

Deno.test("front matter that two writers added is read as one block", async () => {
  await using wiki = await openTestWiki();
  await wiki.put("rules", ALLOWED_SECTION);
  await wiki.put("rules", `---\nstatus: draft\n---\n${ALLOWED_SECTION}`);
  await wiki.put("rules", `---\ntags: [db]\n---\n${ALLOWED_SECTION}`, STALE_MERGE);
  assert.equal(await wiki.text("rules"), `---\nstatus: draft\ntags: [db]\n---\n${ALLOWED_SECTION}`);
});
