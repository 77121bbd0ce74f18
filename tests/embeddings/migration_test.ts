import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { gunzipSync } from "node:zlib";
import { readModelSetting } from "../../src/embeddings/mod.ts";
import { sql } from "../../src/store/mod.ts";
import { openDatabase } from "../../src/store/schema.ts";
import { createTempDirectory } from "../support/processes.ts";

const FORMAT_1_DATABASE = gunzipSync(Deno.readFileSync(new URL("../fixtures/format-1/wiki.db.gz", import.meta.url)));

/** Executes `setupSql` in a format 1 database, migrates it, and returns the result of `readResult(db)`. */
async function migrateAndRead(setupSql, readResult) {
  using directory = createTempDirectory();
  const file = `${directory.path}/wiki.db`;
  Deno.writeFileSync(file, FORMAT_1_DATABASE);
  const connection = new DatabaseSync(file);
  connection.exec(setupSql);
  connection.close();
  const db = await openDatabase(file);
  try {
    return readResult(db);
  } finally {
    db.close();
  }
}

const SOURCES = {
  local: [{ folder: "model-a" }, { directory: "model-a" }],
  remote: [{ url: "http://localhost/v1" }, { url: "http://localhost/v1" }],
};

for (const [type, [oldSource, expectedSource]] of Object.entries(SOURCES)) {
  Deno.test(`migration preserves the setting of a ${type} model`, async () => {
    const fields = { id: "abc", name: "m", prefixes: { query: "", passage: "p: " }, dimensions: 384 };
    const cosine = 0.1 + 0.2;
    const json = JSON.stringify({ ...fields, source: oldSource, unrelated: cosine });
    const setting = await migrateAndRead(`INSERT OR REPLACE INTO meta VALUES ('model', '${json}')`, readModelSetting);
    assert.deepEqual(setting, { ...fields, source: expectedSource, baselineCosine: cosine });
  });
}

Deno.test("migration preserves an unreported duplicate warning", async () => {
  const row = await migrateAndRead(
    "INSERT INTO twins VALUES (2, 1, 'pending')",
    (db) => db.get(sql`SELECT * FROM semantic_duplicates WHERE run = 'pending'`),
  );
  assert.deepEqual({ ...row }, { page_id: 2, duplicate_id: 1, run: "pending" });
});
