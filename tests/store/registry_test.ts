import assert from "node:assert/strict";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { listDerivedTables } from "../../src/store/page_indexing.ts";
import { AccessScope, writePage } from "../../src/store/mod.ts";
import { Sql } from "../../src/store/sql.ts";
import { verifyWiki } from "../../src/store/verify/mod.ts";
import { createLinkFixture } from "../links/link_fixture.ts";

const WRITER = { author: "tester", via: "cli", run: "run", scope: AccessScope.ALL };
const TEXT = `---
tags: [storage]
aliases: [Pool]
pinned: true
repo: example.com/acme/shop
status: rejected
alwaysApply: true
code: [src/pool.ts, {}]
sources: [paper.pdf]
---
# Connection pool

See [[target]], [[missing]] and \`Pool.acquire\`. <!-- hidden -->
`;

/** Lists the local modules that importing `entry` evaluates: its static value imports, transitively. */
function listEagerImports(entry, files = new Set()) {
  if (files.has(entry)) return files;
  files.add(entry);
  const staticImport = /^(?:import|export) (?!type )[^;]*?from "(\.[^"]+\.ts)";/gm;
  for (const [, specifier] of Deno.readTextFileSync(entry).matchAll(staticImport)) {
    listEagerImports(join(entry, "..", specifier), files);
  }
  return files;
}

for (const entry of ["operations/open_wiki.ts", "cli/main.ts"]) {
  Deno.test(`importing ${entry} loads no Markdown parser, search analyzer or link code`, () => {
    const files = [...listEagerImports(fileURLToPath(new URL(`../../src/${entry}`, import.meta.url)))]
      .map((file) => file.replaceAll("\\", "/").split("/src/").at(-1));
    assert.ok(files.includes("store/wiki.ts"));
    const lazyModule =
      /^markdown\/(?!source_text|line_endings|locate_front_matter|spans|generated_anchors|record_id)|^links\/|\/analy[sz]er\.ts$|registry\.ts$/;
    assert.deepEqual(files.filter((file) => lazyModule.test(file)), []);
  });
}

Deno.test("analysis on a worker equals inline analysis", async () => {
  await using fixture = await createLinkFixture();
  const { wiki } = fixture.context;
  const inputs = [{ path: "pool", text: TEXT, fromFile: true }, { path: "empty", text: "" }];
  assert.deepEqual(await wiki.analyzePages(inputs, { onWorker: true }), await wiki.analyzePages(inputs));
});

Deno.test("a page written with a precomputed analysis passes verification", async () => {
  await using fixture = await createLinkFixture({ target: "Target" });
  const { wiki } = fixture.context;
  const [analysis] = await wiki.analyzePages([{ path: "pool", text: TEXT }]);
  await wiki.write(WRITER, (tx) => writePage(tx, { path: "pool", text: TEXT, analysis: structuredClone(analysis) }));
  const { problems, hasCheckedIndexes } = await verifyWiki(wiki);
  assert.deepEqual([hasCheckedIndexes, problems.listed], [true, []]);
});

Deno.test("deleting the only page empties every derived table except the revision counts and the search queue", async () => {
  await using fixture = await createLinkFixture({
    pool: TEXT,
    "map.canvas": new TextEncoder().encode('{"nodes":[{"file":"pool.md"}]}'),
  });
  const { wiki, db } = fixture.context;
  const { indexers } = await wiki.loadWriteModules();
  const listNonEmptyTables = () =>
    listDerivedTables(indexers).filter((table) => db.get(new Sql(`SELECT 1 FROM ${table}`)));
  assert.deepEqual(listDerivedTables(indexers).filter((table) => !listNonEmptyTables().includes(table)), [
    "search_segments",
    "search_blocks",
    // These need a model.
    "vectors",
    "embedded_pages",
    "passages",
    "embedding_queue",
    "semantic_duplicates",
  ]);
  await fixture.remove("pool");
  await fixture.remove("map.canvas");
  assert.deepEqual(listNonEmptyTables(), ["revision_counts", "search_pending"]);
});
