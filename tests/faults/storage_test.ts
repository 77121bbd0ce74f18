import assert from "node:assert/strict";
import { chmodSync, chownSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { setImmediate } from "node:timers/promises";
import { LIMITS, WikiError } from "../../src/core/mod.ts";
import { AccessScope, eraseFreeSpace, purgeRevisions, writePage } from "../../src/store/mod.ts";
import { Sql, sql } from "../../src/store/sql.ts";
import { copyProgram, createTempDirectory, runWiki } from "../support/processes.ts";
import { openTestWiki, waitUntilWriteQueued } from "../support/wiki.ts";
import { openSampleWiki } from "./sample_wiki.ts";
import { assertWikiVerifies, readPageTexts, SeededRandom } from "./support.ts";

const WRITER = { author: "", via: "test", run: "", scope: AccessScope.ALL };

function readAllRows(db) {
  const tables = db.all(sql`SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table'`);
  return tables.map(({ name }) => db.all(new Sql(`SELECT * FROM ${name}`)));
}

/** Makes the statement at `statementIndex` fail on `db`, until the result is disposed. */
function injectFailure(db, statementIndex) {
  const methods = ["get", "all", "iterate", "run", "exec"];
  for (const method of methods) {
    db[method] = (query) => {
      if (query !== "ROLLBACK" && statementIndex-- === 0) {
        throw new WikiError("storage", "storage failed: disk I/O error");
      }
      return Object.getPrototypeOf(db)[method].call(db, query);
    };
  }
  return { [Symbol.dispose]: () => methods.forEach((method) => delete db[method]) };
}

Deno.test("a move that fails at any one of its statements changes nothing", async () => {
  await using wiki = await openSampleWiki();
  const readState = () => [readAllRows(wiki.wiki.db), readdirSync(wiki.files.revisions, { recursive: true })];
  const before = readState();
  const moveWithFailure = async (statementIndex) => {
    using _fault = injectFailure(wiki.wiki.db, statementIndex);
    return await wiki.send("POST /move?path=billing", { to: "money" });
  };
  let statementCount = 0;
  for (let response; (response = await moveWithFailure(statementCount)).status !== 200; statementCount++) {
    assert.deepEqual([response.json.error.code, readState()], ["storage", before], `statement ${statementCount}`);
  }
  assert.ok(statementCount > 50);
  // The last injected failure occurred after the commit, in the mirror.
  assert.match(await wiki.text("home"), /\[\[money\/queue\]\]/);
  await assertWikiVerifies(wiki.wiki);
});

Deno.test("a full database", async (test) => {
  await using wiki = await openSampleWiki();
  const { db } = wiki.wiki;
  const [before, largeText] = [readAllRows(db), "filler ".repeat(20_000)];
  db.exec("PRAGMA max_page_count = 1");
  await test.step("rejects writes with a disk-full error", async () => {
    for (
      const [signature, body] of [
        ["PUT /pages/home", { content: largeText }],
        ["POST /batch", { writes: [{ path: "small", content: "x" }, { path: "large", content: largeText }] }],
        ["PUT /files/large.bin", largeText],
        ["POST /log", { entry: largeText.slice(0, LIMITS.logEntryChars) }],
      ]
    ) await assert.rejects(wiki.rest(signature, body), { code: "storage", message: /disk is full/ });
    assert.deepEqual(readAllRows(db), before);
  });
  await test.step("still serves reads", async () => {
    assert.equal((await wiki.rest("GET /search?q=bank")).count, 1);
  });
  await test.step("accepts writes once space is available", async () => {
    db.exec("PRAGMA max_page_count = 100000");
    assert.equal((await wiki.put("home", largeText)).rev, 2);
    await assertWikiVerifies(wiki.wiki);
  });
});

Deno.test("while another program holds the write lock", async (test) => {
  await using wiki = await openSampleWiki();
  using other = new DatabaseSync(wiki.files.database);
  other.exec("BEGIN IMMEDIATE");
  await test.step("a write fails with busy after the lock timeout", async () => {
    const { lockTimeoutMs } = LIMITS;
    LIMITS.lockTimeoutMs = 100;
    await assert.rejects(wiki.put("rejected", "x"), { status: 503, code: "busy", message: /another process holds/ })
      .finally(() => LIMITS.lockTimeoutMs = lockTimeoutMs);
  });
  const writeQueued = waitUntilWriteQueued(wiki);
  const pendingWrite = wiki.put("queued", "x");
  await writeQueued;
  // One event loop iteration lets `pendingWrite` make its first lock attempt.
  await setImmediate();
  await test.step("reads succeed", async () => {
    assert.equal((await wiki.rest("GET /search?q=bank")).count, 1);
  });
  await test.step("a queued write commits after the release", async () => {
    other.exec("ROLLBACK");
    await pendingWrite;
    assert.deepEqual(Object.keys(readPageTexts(wiki.wiki)).sort(), ["billing/queue", "home", "queued"]);
  });
});

Deno.test({
  name: "a server keeps its lock on the database after a database worker has used it",
  ignore: Deno.build.os !== "linux",
  async fn() {
    await using wiki = await openTestWiki({ policy: { hasManyClients: true } });
    const isLocked = () => readFileSync("/proc/locks", "utf8").includes(`:${Deno.statSync(wiki.files.database).ino} `);
    await wiki.put("first", "text");
    assert.ok(isLocked());
    await wiki.rest("POST /batch", {
      writes: Array.from({ length: 100 }, (_, index) => ({ path: `p${index}`, content: "text" })),
    });
    assert.ok(isLocked());
  },
});

Deno.test("a read-only data directory", async (test) => {
  using tempDirectory = createTempDirectory();
  const dataDirectory = `${tempDirectory.path}/data`;
  // File permissions do not apply to root.
  const uid = Deno.uid() || 65534;
  mkdirSync(dataDirectory, 0o500);
  for (const path of [tempDirectory.path, dataDirectory]) chownSync(path, uid, Deno.gid());
  const program = copyProgram(tempDirectory.path);
  const runPut = () =>
    runWiki(["put", "a", "-data", dataDirectory], {
      program,
      stdin: "x",
      uid,
      cwd: tempDirectory.path,
      env: { DENO_DIR: tempDirectory.path },
    });
  await test.step("is reported as the cause of a failed write", async () => {
    const { code, stderr } = await runPut();
    assert.match(stderr, /\/data is read-only for this user/);
    assert.equal(code, 1);
  });
  await test.step("accepts writes once it is writable", async () => {
    chmodSync(dataDirectory, 0o700);
    assert.equal((await runPut()).code, 0);
  });
});

Deno.test("restoring a deleted page with the id of a live page does not overwrite that page", async () => {
  await using wiki = await openSampleWiki();
  const before = readPageTexts(wiki.wiki);
  const pageId = wiki.wiki.db.getValue(sql`SELECT id FROM pages WHERE path = 'home'`);
  wiki.wiki.db.run(sql`UPDATE tombstones SET page_id = ${pageId} WHERE path = 'gone'`);
  await wiki.put("gone", "back");
  await wiki.wiki.write(WRITER, (tx) => writePage(tx, { path: "other", text: "new", pageId }));
  assert.deepEqual(readPageTexts(wiki.wiki), { ...before, gone: "back", other: "new" });
});

Deno.test("a purge leaves no copy in B-tree pages that were split and merged", async () => {
  await using wiki = await openTestWiki();
  const random = new SeededRandom(1);
  await wiki.wiki.write(WRITER, (tx) => {
    for (let index = 0; index < 600; index++) {
      const word = `${random.nextWord()}${index % 3 ? "kept" : "hush"}${index}`;
      writePage(tx, {
        path: `p${random.nextInteger(400)}`,
        text: `---\ntags: [${word}]\n---\n# ${word}\n[[${word}]]\n`,
      });
    }
  });
  const secret = sql`SELECT r.* FROM revisions r JOIN bodies ON revision_id = id WHERE instr(bytes, 'hush')`;
  await wiki.wiki.write(WRITER, (tx) => purgeRevisions(tx, tx.db.all(secret)));
  await eraseFreeSpace(wiki.wiki.db);
  await assertWikiVerifies(wiki.wiki);
  assert.equal(statSync(`${wiki.files.database}-wal`).size, 0);
  assert.equal(readFileSync(wiki.files.database).indexOf("hush"), -1);
});
