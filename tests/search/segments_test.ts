import assert from "node:assert/strict";
import { dirname } from "node:path";
import { setImmediate } from "node:timers/promises";
import * as fc from "fast-check";
import { openWiki } from "../../src/operations/open_wiki.ts";
import { AccessScope, countPages, deleteStoredPage, findPage, writePage } from "../../src/store/mod.ts";
import { ScopedTextIndex } from "../../src/search/query/scoped_text_index.ts";
import { sql } from "../../src/store/sql.ts";
import { dropSegments } from "../../src/search/index/stored_entries.ts";
import { connectStdio } from "../support/processes.ts";
import { waitUntil } from "../sync/directory_fixtures.ts";
import { assertWikiVerifies } from "../faults/support.ts";
import { createSearchClient, createSearchWiki, flushPendingPages, UNSCOPED_WRITER } from "./fixture.ts";

// The last two words sort in opposite orders in UTF-8 and in UTF-16.
const WORDS = ["car", "cart", "cartel", "carpet", "dog", "dogma", "getCar", "x", "缓存", "\u{20000}", "\ufa0e"];
const QUERIES = [
  ...WORDS.map((word) => [word]),
  ["car dog"],
  ["ca"],
  ["carpte"],
  ["dog -cart"],
  ["car dog", { match: "all" }],
  ["car dog", { prefix: "a" }],
];

const arbitraryPath = fc.tuple(fc.constantFrom("a", "b"), fc.nat(40)).map((parts) => parts.join("/"));
const arbitraryText = fc.array(fc.constantFrom(...WORDS), { maxLength: 12 }).map((words) => words.join(" "));
const arbitraryStep = fc.record({
  /** A null text deletes the page. */
  writes: fc.array(fc.tuple(arbitraryPath, fc.option(arbitraryText, { freq: 4 })), { maxLength: 24, size: "max" }),
  usesOtherConnection: fc.boolean(),
  isRolledBack: fc.nat(5).map((value) => value === 0),
  /** The number of event-loop ticks for which the segment merger runs before the next step. */
  tickCount: fc.nat(4),
});

const countRows = ({ store }, table) => store.db.getValue({ text: `SELECT count(*) FROM ${table}`, values: [] });
const runQueries = (wiki) =>
  Array.fromAsync(
    [wiki, wiki.withScope("b")].flatMap((client) => QUERIES.map((query) => [client, ...query])),
    ([client, query, options]) => client.search(query, { limit: 100, ...options }),
  );

Deno.test("search results do not depend on how two connections' writes are distributed over segments", async () => {
  let maxSegmentCount = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(arbitraryStep, { minLength: 8, maxLength: 20 }), async (steps) => {
      await using wiki = await createSearchWiki({});
      const other = await openWiki(wiki.files);
      for (const { writes, usesOtherConnection, isRolledBack, tickCount } of steps) {
        const writePromise = (usesOtherConnection ? other : wiki.store).write(UNSCOPED_WRITER, (tx) => {
          for (const [path, text] of writes) {
            if (text !== null) writePage(tx, { path, text });
            else if (findPage(tx, path)) deleteStoredPage(tx, findPage(tx, path));
          }
          if (isRolledBack) throw new Error("rolled back");
        });
        await (isRolledBack ? assert.rejects(writePromise, /rolled back/) : writePromise);
        await wiki.withScope("b").search("car");
        for (const { context } of [wiki, wiki.withScope("b")]) {
          context.db.runInSnapshot(() => assert.equal(new ScopedTextIndex(context, {}).pageCount, countPages(context)));
        }
        for (let tick = 0; tick < tickCount; tick++) await setImmediate();
        maxSegmentCount = Math.max(maxSegmentCount, countRows(wiki, "search_segments"));
      }
      await other.close();
      await wiki.store.backgroundTask.waitUntilIdle();
      await assertWikiVerifies(wiki.store);
      const segmentedResponses = await runQueries(wiki);
      await wiki.store.db.runTransaction(() => dropSegments(wiki.store.db));
      assert.deepEqual(segmentedResponses, await runQueries(wiki));
    }),
    { seed: 11, numRuns: 15 },
  );
  assert.ok(maxSegmentCount > 1);
});

Deno.test("after 400 single writes", async (t) => {
  await using wiki = await createSearchWiki({});
  for (let index = 0; index < 400; index++) {
    await wiki.savePage(`p${index}`, `common own${index}`);
    await wiki.store.backgroundTask.waitUntilIdle();
  }
  await t.step("there are few segments", () => {
    assert.ok(countRows(wiki, "search_segments") <= 3 && countRows(wiki, "search_pending") < 16);
  });
  await t.step("every page is found", async () => {
    assert.equal((await wiki.findPaths("common", { limit: 1000 })).length, 400);
  });
  await t.step("deleting every page removes all segments", async () => {
    await wiki.store.write(UNSCOPED_WRITER, (tx) => {
      for (let index = 0; index < 400; index++) deleteStoredPage(tx, findPage(tx, `p${index}`));
    });
    await wiki.store.backgroundTask.waitUntilIdle();
    assert.deepEqual(["segments", "blocks", "pending"].map((name) => countRows(wiki, `search_${name}`)), [0, 0, 0]);
  });
});

Deno.test("a segment built from several batches attributes each term to the correct page", async () => {
  await using wiki = await createSearchWiki({});
  await wiki.store.write(UNSCOPED_WRITER, (tx) => {
    for (let index = 0; index < 2100; index++) {
      writePage(tx, { path: `p${index}`, text: index % 7 ? `缓存 größe${index}x` : "" });
    }
  });
  await wiki.store.backgroundTask.waitUntilIdle();
  assert.deepEqual([countRows(wiki, "search_pending"), countRows(wiki, "search_segments")], [0, 1]);
  for (const index of [1, 999, 1000, 1999, 2000, 2099]) {
    assert.deepEqual(await wiki.findPaths(`"größe${index}x"`), [`p${index}`]);
  }
  await assertWikiVerifies(wiki.store);
});

Deno.test("a corrupt entry does not affect the postings of other pages", async () => {
  for (const corruption of [" junk", "!", " junk!", "junk", " "]) {
    await using wiki = await createSearchWiki({ a: "apple", b: "banana", c: "cherry" });
    await wiki.store.db.runTransaction(() =>
      wiki.store.db.run(sql`UPDATE search_entries SET postings = postings || ${corruption} WHERE page_id = 1`)
    );
    await flushPendingPages(wiki.store);
    assert.deepEqual([await wiki.findPaths("banana"), await wiki.findPaths("cherry")], [["b"], ["c"]], corruption);
  }
});

Deno.test("the enlarged page cache is restored only after the last bulk write", async () => {
  await using wiki = await createSearchWiki({});
  const getCacheSize = () => wiki.store.db.getValue(sql`PRAGMA cache_size`);
  const defaultCacheSize = getCacheSize();
  const [first, second] = [wiki.store.beginBulkWrites(), wiki.store.beginBulkWrites()];
  await first[Symbol.asyncDispose]();
  assert.notEqual(getCacheSize(), defaultCacheSize);
  await second[Symbol.asyncDispose]();
  assert.equal(getCacheSize(), defaultCacheSize);
});

Deno.test("a failed batch does not hide a page from a scoped caller's later searches", async () => {
  await using wiki = await createSearchWiki({ "a/existing": "apple" });
  await flushPendingPages(wiki.store);
  const writes = [
    { op: "delete", path: "a/existing" },
    { op: "create", path: "a/new", content: "banana" },
    { op: "delete", path: "a/absent" },
  ];
  await assert.rejects(wiki.withScope("a").runOperation("applyBatch", { writes }), /no page "a\/absent"/);
  assert.deepEqual(await wiki.withScope("a").findPaths("apple"), ["a/existing"]);
});

Deno.test("a purge removes the page's terms even while a segment is being built", async () => {
  for (let tickCount = 0; tickCount < 4; tickCount++) {
    await using wiki = await createSearchWiki({ leak: "zqxflushed" });
    await flushPendingPages(wiki.store);
    const other = createSearchClient(await openWiki(wiki.files), AccessScope.ALL);
    other.context.caller.isOperator = true;
    await wiki.store.write(UNSCOPED_WRITER, (tx) => {
      for (let index = 0; index < 16; index++) {
        writePage(tx, { path: index ? `more/${index}` : "leak", text: index ? "text" : "zqxpending" });
      }
    });
    for (let tick = 0; tick < tickCount; tick++) await setImmediate();
    await other.runOperation("purgeContent", { path: "leak", all: true });
    await Promise.all([other.store.close(), wiki.store.backgroundTask.waitUntilIdle()]);
    assert.equal(wiki.store.db.get(sql`SELECT terms FROM search_blocks WHERE instr(terms, 'zqx')`), undefined);
    assert.equal((await wiki.findPaths("text", { limit: 20 })).length, 15);
  }
});

Deno.test("closing does not wait for another connection's bulk write to end", async () => {
  await using wiki = await createSearchWiki({});
  const other = await openWiki(wiki.files);
  await using _bulk = wiki.store.backgroundTask.beginBulkWrites();
  let batchCount = 0;
  const writeBatch = () =>
    wiki.store.write(UNSCOPED_WRITER, (tx) => {
      for (let index = 0; index < 16; index++) writePage(tx, { path: `batch${batchCount}/${index}`, text: "text" });
    }).then(() => batchCount++);
  await writeBatch();
  await other.write(UNSCOPED_WRITER, (tx) => writePage(tx, { path: "one", text: "text" }));
  let isClosed = false;
  const closePromise = other.close().then(() => isClosed = true);
  while (!isClosed && batchCount < 100) await writeBatch().then(() => setImmediate());
  await closePromise;
  assert.ok(batchCount < 20, `it closed after ${batchCount} batches`);
});

Deno.test("a server flushes the pages that an interrupted import left pending", async () => {
  await using wiki = await createSearchWiki({});
  await flushPendingPages(wiki.store);
  await wiki.store.db.runTransaction(() => dropSegments(wiki.store.db));
  await using _agent = await connectStdio(["-data", dirname(wiki.files.database)]);
  await waitUntil(() => !countRows(wiki, "search_pending"));
  assert.deepEqual([countRows(wiki, "search_pending"), countRows(wiki, "search_segments")], [0, 1]);
});
