import assert from "node:assert/strict";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { openWiki } from "../../src/operations/open_wiki.ts";
import { sql } from "../../src/store/sql.ts";
import { repairWiki, verifyWiki } from "../../src/store/verify/mod.ts";
import { flushPendingPages } from "../search/fixture.ts";
import { createTempDirectory, runWiki } from "../support/processes.ts";
import { openSampleWiki } from "./sample_wiki.ts";
import { assertWikiVerifies, getWikiFiles, readPageTexts } from "./support.ts";

const MIRROR_FILE = "billing/queue/r0001.md";
const HOME_PAGE_ID = "(SELECT id FROM pages WHERE path = 'home')";

const corruptMirror = (modify) => ({ mirror }) => modify(`${mirror.directory}/${MIRROR_FILE}`, mirror.directory);

/** Pairs of a corruption, as SQL or a function, and the prefix of the problem that `verify` must report. */
const REPAIRABLE = [
  ["DROP INDEX pages_by_update", "database pages_by_update"],
  ["DROP TRIGGER purge_bases", "database purge_bases"],
  ["DROP TABLE page_tags", "database page_tags"],
  ["DROP TABLE search_blocks", "database search_blocks"],
  ["UPDATE bodies SET bytes = x'00' WHERE revision_id = 1", "content billing/queue@1"],
  ["DELETE FROM bodies WHERE revision_id = 1", "content billing/queue@1"],
  ["DELETE FROM pages WHERE path = 'home'", "pages home"],
  ["UPDATE pages SET revision_id = 1, rev = 1 WHERE path = 'billing/queue'", "pages billing/queue"],
  ["UPDATE pages SET kind = 'other' WHERE path = 'home'", "metadata home"],
  ["UPDATE nodes SET pages = 9 WHERE key = 'billing'", "tree billing"],
  [`DELETE FROM search_entries WHERE page_id = ${HOME_PAGE_ID}`, "search home"],
  [`UPDATE search_entries SET postings = ' torn' WHERE page_id = ${HOME_PAGE_ID}`, "search home"],
  [`UPDATE search_entries SET bands = '[' WHERE page_id = ${HOME_PAGE_ID}`, "search "],
  ["UPDATE search_blocks SET terms = replace(terms, 'nowher', 'nowhez')", "search home"],
  ["UPDATE search_blocks SET lists = x'010203' WHERE terms = ''", "search filler/"],
  ["DELETE FROM search_blocks WHERE terms <> ''", "search "],
  ["UPDATE search_segments SET last_terms = 'a'", "search home"],
  ["UPDATE search_segments SET pages = CAST(pages || x'63000000' AS BLOB)", "search page #99"],
  ["DELETE FROM search_segments", "search home"],
  ["DELETE FROM links", "links home"],
  ["UPDATE link_lookups SET state = 'broken', target_key = NULL", "links home"],
  ["DELETE FROM link_dependencies", "links "],
  ["DELETE FROM link_names WHERE kind = 'file'", "links billing/chart.png"],
  ["DELETE FROM link_names WHERE kind = 'alias'", "links home"],
  ["INSERT INTO link_names VALUES ('page', 'ghost', 'ghost', 'ghost')", "links ghost"],
  ["INSERT INTO page_tags VALUES (99, 'ghost')", "metadata page #99"],
  ...["page_tags", "citations", "cited_sources", "pinned_pages", "page_findings"]
    .map((table) => [`DELETE FROM ${table}`, "metadata home"]),
  [corruptMirror((file) => rmSync(file)), `mirror ${MIRROR_FILE}`],
  [corruptMirror((file) => writeFileSync(file, "# Queue\n\nFirst drift.\n")), `mirror ${MIRROR_FILE}`],
  [corruptMirror((file, root) => cpSync(file, `${root}/old/queue/r0001.md`)), "mirror old/queue/r0001.md"],
];

/** These destroy data that has no other copy, so `verify` must still report them after a repair. */
const UNREPAIRABLE = [
  ["UPDATE bodies SET bytes = x'ff' WHERE revision_id = 2", "content billing/queue@2"],
  ["DELETE FROM bodies WHERE revision_id = 2", "content billing/queue@2"],
  ["UPDATE blobs SET bytes = x'010204'", "content billing/chart.png"],
  ["DELETE FROM blobs", "content billing/chart.png"],
  ["DELETE FROM files", "history billing/chart.png"],
  ["DELETE FROM log_entries WHERE position = 1", "content log.md"],
  ["DELETE FROM changes WHERE seq = 3", "history change 4"],
  ["DELETE FROM revisions WHERE id = 1", "history old/queue@1"],
  ["UPDATE revisions SET rev = 7 WHERE id = 1", "history billing/queue@2"],
  ["UPDATE old_addresses SET revision_id = 2", "history old/queue@1"],
  ["DELETE FROM tombstones WHERE path = 'gone'", "history gone"],
  ["DROP TABLE blobs", "database blobs"],
  [corruptMirror((_, root) => writeFileSync(`${root}/notes.txt`, "mine")), "mirror notes.txt"],
];

Deno.test("verify reports each corruption until it is repaired", async (test) => {
  await using sample = await openSampleWiki();
  await flushPendingPages(sample.wiki);
  await assertWikiVerifies(sample.wiki);
  for (const row of [...REPAIRABLE, ...UNREPAIRABLE]) {
    const [corruption, problem] = row;
    await test.step(typeof corruption === "string" ? corruption : problem, async () => {
      using tempDirectory = createTempDirectory();
      await sample.wiki.db.copyTo(getWikiFiles(tempDirectory.path).database);
      const wiki = await openWiki(getWikiFiles(tempDirectory.path));
      await using _closing = { [Symbol.asyncDispose]: () => wiki.close() };
      const assertProblemReported = async () => {
        const reported = (await verifyWiki(wiki)).problems.listed.map(({ area, subject }) => `${area} ${subject}`);
        assert.ok(reported.some((line) => line.startsWith(problem)), `expected "${problem}"; reported: ${reported}`);
      };
      if (typeof corruption === "string") wiki.db.exec(corruption);
      else corruption(wiki);
      await assertProblemReported();
      await repairWiki(wiki);
      if (UNREPAIRABLE.includes(row)) return await assertProblemReported();
      await assertWikiVerifies(wiki);
      assert.deepEqual(readPageTexts(wiki), readPageTexts(sample.wiki));
    });
  }
});

Deno.test("`wiki verify` on a corrupt search index", async (test) => {
  await using wiki = await openSampleWiki();
  wiki.wiki.db.exec("DELETE FROM search_pending");
  await test.step("exits 1 with the problem", async () => {
    const result = await runWiki(["verify", "-data", wiki.dir]);
    assert.equal(result.code, 1);
    assert.match(result.stdout, /^search: billing\/queue: the segment postings do not match its search entry$/m);
  });
  await test.step("exits 0 after -repair rebuilds the index", async () => {
    const repaired = await runWiki(["verify", "-repair", "-json", "-data", wiki.dir]);
    assert.deepEqual([repaired.code, repaired.json().ok, repaired.json().found.length], [0, true, 2]);
    assert.equal((await wiki.rest("GET /search?q=bank")).count, 1);
  });
});

Deno.test("`wiki verify -repair` on a corrupt B-tree page", async (test) => {
  await using wiki = await openSampleWiki();
  using tempDirectory = createTempDirectory();
  const file = `${tempDirectory.path}/data/wiki.db`;
  mkdirSync(`${tempDirectory.path}/data`);
  await wiki.wiki.db.copyTo(file);
  const pageNumber = wiki.wiki.db.getValue(sql`SELECT rootpage FROM sqlite_schema WHERE name = 'bodies'`);
  const pageSize = wiki.wiki.db.getValue(sql`PRAGMA page_size`);
  writeFileSync(file, readFileSync(file).fill(0xab, (pageNumber - 1) * pageSize, pageNumber * pageSize));
  const { code, stdout, stderr } = await runWiki(["verify", "-repair", "-data", `${tempDirectory.path}/data`]);
  await test.step("exits 1 with a database problem", () => {
    assert.equal(code, 1);
    assert.match(stdout, /^database: /m);
  });
  await test.step("advises restoring a backup", () => assert.match(stderr, /malformed.*restore a backup/));
});
