import assert from "node:assert/strict";
import { refreshIndexes } from "../../src/store/reindex.ts";
import { escapeLogEntryBody, parseLogEntry, splitLog } from "../../src/store/log_format.ts";
import { openWikiWithDirectory } from "../sync/directory_fixtures.ts";

const listEntries = (text) => splitLog(text).slice(1).map(parseLogEntry).map(({ at, text }) => `${at}|${text}`);
const NATIVE_ENTRY = "## [2027-01-01T00:00:00Z abcdef] appended\n";
const DATED_LOG = "# Operations\n\nAppend-only.\n\n## 2026-04-23 — Ingest\nbulk\n### Detail\nx\n## 2026-04-28 — Lint\n";

for (
  const [style, text, expected] of [
    ["dated headings", DATED_LOG, ["2026-04-23|Ingest\nbulk\n### Detail\nx", "2026-04-28|Lint"]],
    ["level-1 headings", "\ufeff# 2026-04-23\r\na\r\n# 2026-04-24\r\nb\r\n", ["2026-04-23|a", "2026-04-24|b"]],
    ["month names", "# Log\n## 2026\n### April 3, 2026: a\n### 4 Apr 2026 b\n", ["April 3, 2026|a", "4 Apr 2026|b"]],
    ["trailing dates", "## Ingest (2026-04-23)\n", ["2026-04-23|Ingest (2026-04-23)"]],
    ["underlined dates", "2026-04-23\n----------\na\n", ["2026-04-23|a"]],
    ["undated headings", "# Log\n## One\n```\n## code\n```\n## Two\n", ["|One\n```\n## code\n```", "|Two"]],
    ["dated list items", "# Log\n- 2026-04-23: a\n- **2026-04-24** b\n", ["2026-04-23|a", "2026-04-24|b"]],
  ]
) {
  Deno.test(`a log with ${style} is split into the same entries before and after an append`, () => {
    assert.deepEqual(listEntries(text), expected);
    assert.deepEqual(listEntries(text + NATIVE_ENTRY), [...expected, "2027-01-01T00:00:00Z|appended"]);
  });
}

Deno.test("an appended body cannot forge an entry in any style", () => {
  const body = escapeLogEntryBody("a\n## 2001-01-01 b\n## [x] c\n## Details\n2001-01-01\n---\n- 2001-01-01 d");
  assert.equal(listEntries(`${DATED_LOG}## [2027-01-01T00:00:00Z abcdef] ${body}\n`).length, 3);
});

for (const [path, name] of [["wiki/log.md", ""], ["kueue/wiki/log.md", "kueue"], ["kueue/log.md", "kueue"]]) {
  Deno.test(`a log that is imported at ${path}`, async ({ step }) => {
    await using wiki = await openWikiWithDirectory({ [path]: DATED_LOG });
    await wiki.import();
    const readLog = (query = "") => wiki.rest(`GET /log?wiki=${name}&${query}`);
    const listNumbers = async (query) => (await readLog(query)).entries.map(({ number }) => number);
    await step("is read", async () => assert.deepEqual(await listNumbers(), [2, 1]));
    await step("is searched", async () => assert.deepEqual(await listNumbers("query=BULK"), [1]));
    await step("has a readable preamble", async () => assert.match((await readLog()).preamble, /Append-only/));
    await step("continues with appended entries", async () => {
      assert.equal((await wiki.rest("POST /log", { wiki: name, entry: "new" })).number, 3);
      assert.deepEqual([await listNumbers("limit=2"), await listNumbers("offset=2")], [[3, 2], [1]]);
    });
  });
}

for (const [path, name] of [["log.md", ""], ["kueue/wiki/log.md", "kueue"]]) {
  Deno.test(`a newest-first log at ${path} is listed newest first, after the appended entries`, async () => {
    await using wiki = await openWikiWithDirectory({ [path]: "## 3rd May 2026 c\n## 2026-04-28 b\n## 2026-04-23 a\n" });
    await wiki.import();
    const listTexts = async () => (await wiki.rest(`GET /log?wiki=${name}`)).entries.map(({ text }) => text);
    assert.deepEqual(await listTexts(), ["c", "b", "a"]);
    for (const entry of ["d", "e"]) await wiki.rest("POST /log", { wiki: name, entry });
    assert.deepEqual(await listTexts(), ["e", "d", "c", "b", "a"]);
  });
}

Deno.test("a line of a million backticks that is not a fence does not hide the next entry", () => {
  assert.equal(listEntries(`${"`".repeat(1_000_000)} x\`\n## 2026-04-23 a\n`).length, 1);
});

Deno.test("a log that an earlier version stored as one preamble is split by the reindex", async () => {
  await using wiki = await openWikiWithDirectory({ "log.md": "x" });
  await wiki.import();
  wiki.wiki.db.exec(
    `UPDATE log_entries SET bytes = CAST('${DATED_LOG}' AS BLOB); DELETE FROM meta WHERE name = 'analyser'`,
  );
  await refreshIndexes(wiki.wiki);
  assert.equal((await wiki.rest("GET /log")).count, 2);
});
