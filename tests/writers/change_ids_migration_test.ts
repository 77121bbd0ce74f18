import assert from "node:assert/strict";
import { Database } from "../../src/store/database.ts";
import migration from "../../src/store/schema/format_2/access.sql" with { type: "text" };
import format1 from "../../src/store/schema/pages.sql" with { type: "text" };
import { sql } from "../../src/store/sql.ts";

/** Migrates a format-1 feed and returns the rows of `query`. A change is `[run, op, path, comment, fromPath]`. */
function queryMigratedFeed(changes, query, setupScript = "") {
  const db = new Database(":memory:");
  try {
    db.exec(format1);
    for (const [run, op, path, comment = "", fromPath] of changes) {
      db.run(sql`
        INSERT INTO changes (op, key, path, from_key, from_path, author, via, run, comment, at)
        VALUES (${op}, ${path}, ${path}, ${fromPath}, ${fromPath}, 'ann', 'cli', ${run}, ${comment}, '2026-01-02')`);
    }
    db.exec(setupScript + migration);
    return db.all(query).map(Object.values);
  } finally {
    db.close();
  }
}

Deno.test("the migration derives the ids of transactions, moves and link rewrites", () => {
  const changes = [
    ["a", "write", "pub/a", "move retries → queue"],
    ["b", "move", "hr/y", "", "hr/x"],
    ["b", "file", "hr/y/p.png", "", "hr/x/p.png"],
    ["b", "write", "pub/a", "move hr/x → hr/y"],
    ["b", "move", "pub/c", "", "pub/b"],
    ["b", "write", "pub/a", "move pub/b → pub/c"],
    ["b", "write", "pub/a", "move retries → queue"],
  ];
  assert.deepEqual(queryMigratedFeed(changes, sql`SELECT transaction_id, move_id, comment_sections FROM changes`), [
    [1, null, null],
    [2, 2, null],
    [2, 2, null],
    [2, 2, '["hr","hr"]'],
    [2, 5, null],
    [2, 5, '["pub","pub"]'],
    [2, null, null],
  ]);
});

Deno.test("the migration records undone page and file changes", () => {
  const changes = [
    ["bad", "write", "a"],
    ["bad", "file", "p.png"],
    ["other", "file", "q.png"],
    ["undo", "write", "a", "undo run bad"],
    ["undo", "file", "p.png", "undo run bad"],
    ["later", "file", "q.png", "undo ann since 2026-01-01"],
  ];
  const setupScript = "INSERT INTO undone VALUES (1, 1, '2026-01-02 undo');";
  assert.deepEqual(queryMigratedFeed(changes, sql`SELECT * FROM undone_changes`, setupScript), [
    [1, 4],
    [2, 4],
    [3, 6],
  ]);
});
