import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, relative } from "node:path";
import { encodeText } from "../../src/core/mod.ts";
import { openWiki as openStore } from "../../src/operations/open_wiki.ts";
import { createStoreContext } from "../../src/operations/operation.ts";
import { createBackup } from "../../src/store/backup.ts";
import { readLockedFile } from "../../src/store/database_file.ts";
import { AccessScope, insertLogEntry, readLogText, writeLogText } from "../../src/store/mod.ts";
import { isPurgedContent } from "../../src/store/purge.ts";
import { createRestoredCrashDirectory } from "../faults/sample_wiki.ts";
import { assertWikiVerifies, getWikiFiles } from "../faults/support.ts";
import { createTempDirectory } from "../support/processes.ts";
import { createRunRequestInit, openTestWiki, runPurge } from "../support/wiki.ts";

const SECRET = "zebrahunter42";
const WRITER = { author: "", via: "test", run: "", scope: AccessScope.ALL };

/** Lists the files and directories under `directory` whose name or content contains `text`. */
function findCopies(directory, text = SECRET) {
  return readdirSync(directory, { recursive: true }).filter((name) => {
    const file = `${directory}/${name}`;
    const stat = statSync(file);
    if (name.includes(text) || !stat.isFile()) return name.includes(text);
    return Buffer.from(/\.db(-shm)?$/.test(name) ? readLockedFile(file, 0, stat.size) : readFileSync(file)).includes(
      text,
    );
  });
}

function createFile(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

const LOCATIONS = {
  "a title": (wiki) => wiki.put("page", "text", { title: `Key ${SECRET}` }),
  "a revision's comment": (wiki) => wiki.put("page", "text", { comment: `set ${SECRET}` }),
  "a deletion's comment": async (wiki) => {
    await wiki.put("page", "text");
    await wiki.rest(`DELETE /pages/page?comment=${SECRET}`);
  },
  "an author's name": (wiki) => wiki.put("page", "text", { author: SECRET }),
  "a run's name": (wiki) => wiki.put("page", "text", {}, createRunRequestInit(SECRET)),
  "a log entry": ({ wiki }) => wiki.write(WRITER, (tx) => insertLogEntry(tx, "", `rotated ${SECRET}`)),
  "a log's preamble": ({ wiki }) => wiki.write(WRITER, (tx) => writeLogText(tx, "ops", `# Log ${SECRET}\n`)),
  "a file": (wiki) => wiki.rest("PUT /files/key.txt", `key=${SECRET}`),
  "an old version of a file": async (wiki) => {
    await wiki.rest("PUT /files/key.txt", `key=${SECRET}`);
    await wiki.rest("PUT /files/key.txt", "key=");
  },
  "links, tags, aliases and citations": async (wiki) => {
    await wiki.put("page", "text");
    await wiki.put(
      "page",
      `---\ntags: [${SECRET}]\naliases: [${SECRET}]\nsources: [raw/${SECRET}]\n---\n[[${SECRET}]]`,
    );
  },
  "the path of a deleted page": async (wiki) => {
    await wiki.put(`ops/${SECRET}`, "text");
    await wiki.rest(`DELETE /pages/ops/${SECRET}`);
  },
  "the former path of a page": async (wiki) => {
    await wiki.put(SECRET, "text");
    await wiki.put("index", `[[${SECRET}]]`);
    await wiki.rest(`POST /move?path=${SECRET}`, { to: "page" });
  },
  "the path of a deleted file": async (wiki) => {
    await wiki.rest(`PUT /files/${SECRET}.txt`, "text");
    await wiki.rest(`DELETE /files/${SECRET}.txt`);
  },
  "a mirror file that matches no revision": ({ dir }) => createFile(`${dir}/revisions/a/r0007.md`, SECRET),
  "the mirror's temporary file": ({ dir }) => createFile(`${dir}/revisions/%draft`, SECRET),
  "a git clone": ({ dir }) => createFile(`${dir}/git/0123456789abcdef.git/packed-refs`, SECRET),
};

for (const [name, storeSecret] of Object.entries(LOCATIONS)) {
  Deno.test(`purge removes a fragment from ${name}`, async () => {
    await using wiki = await openTestWiki();
    await storeSecret(wiki);
    assert.notDeepEqual(findCopies(wiki.dir), []);
    const { remaining } = await runPurge(wiki, { containing: SECRET });
    assert.deepEqual([remaining, findCopies(wiki.dir)], [[], []]);
    await assertWikiVerifies(wiki.wiki);
  });
}

Deno.test("a dry run returns the same report as the purge that follows it", async () => {
  await using wiki = await openTestWiki();
  for (const name of ["a title", "a log entry", "a file", "a git clone"]) await LOCATIONS[name](wiki);
  const planned = await runPurge(wiki, { containing: SECRET, dry_run: true });
  assert.deepEqual([planned.purged_files.length, planned.redacted.length, planned.removed.length], [1, 2, 1]);
  assert.deepEqual(await runPurge(wiki, { containing: SECRET }), { ...planned, dry_run: false });
});

Deno.test("purge removes the text that was written after a restored backup", async () => {
  using root = createTempDirectory();
  const { dataDirectory } = await createRestoredCrashDirectory(root.path);
  const wiki = await openStore(getWikiFiles(dataDirectory));
  const text = "Written after the backup";
  assert.deepEqual(findCopies(dataDirectory, text), ["wiki.db-wal.stale"]);
  await runPurge({ wiki }, { containing: text });
  await wiki.close();
  assert.deepEqual(findCopies(dataDirectory, text), []);
});

Deno.test("a page keeps its text when only its title contains the fragment", async () => {
  await using wiki = await openTestWiki();
  await LOCATIONS["a title"](wiki);
  await runPurge(wiki, { containing: SECRET });
  const { title, content } = await wiki.rest("GET /pages/page");
  assert.deepEqual([title, content], ["Key [purged]", "text"]);
});

Deno.test("a log keeps the text around the fragment", async () => {
  await using wiki = await openTestWiki();
  await LOCATIONS["a log's preamble"](wiki);
  await runPurge(wiki, { containing: SECRET });
  assert.equal(readLogText(createStoreContext(wiki.wiki, {}, WRITER), "ops"), "# Log [purged]\n");
});

Deno.test("purging the current version of a file", async (test) => {
  await using wiki = await openTestWiki();
  await wiki.rest("PUT /files/key.txt", "key=");
  await LOCATIONS["a file"](wiki);
  const [{ sha256 }] = (await runPurge(wiki, { containing: SECRET })).purged_files;
  await test.step("reverts the file to its previous version", async () => {
    assert.equal((await wiki.send("GET /files/key.txt")).text, "key=");
  });
  await test.step("makes the purged version return 410", async () => {
    assert.equal((await wiki.send(`GET /files/key.txt?sha256=${sha256}`)).status, 410);
  });
});

Deno.test("purge changes nothing while the path of a live page contains the fragment", async () => {
  await using wiki = await openTestWiki();
  await wiki.put(SECRET, "text");
  await wiki.put("index", `[[${SECRET}]]`);
  await assert.rejects(runPurge(wiki, { containing: SECRET }), { code: "bad_request", message: /move or delete it/ });
  assert.equal(await wiki.text("index"), `[[${SECRET}]]`);
});

Deno.test("purge reports the user's files that contain the text instead of deleting them", async () => {
  await using wiki = await openTestWiki();
  await wiki.put("page", SECRET);
  await createBackup(wiki.wiki, `${wiki.dir}/backup.db`);
  const names = ["backup.db", "git/mine.git/config", "revisions/page/notes.md"];
  for (const name of names.slice(1)) createFile(`${wiki.dir}/${name}`, `${"x".repeat(2 ** 20 + 8)}${SECRET}`);
  const { remaining } = await runPurge(wiki, { containing: SECRET });
  assert.deepEqual(remaining.map((file) => relative(Deno.realPathSync(wiki.dir), file)).sort(), names);
  assert.deepEqual(findCopies(wiki.dir).sort(), names);
});

Deno.test("purge reports an index entry that contains the fragment only after case folding", async () => {
  await using wiki = await openTestWiki();
  await wiki.put("page", SECRET.toUpperCase());
  assert.deepEqual((await runPurge(wiki, { containing: SECRET })).remaining, [
    'search_entries.postings of page "page"',
  ]);
});

Deno.test("purging a revision leaves no copy in comments, inherited titles or files", async () => {
  await using wiki = await openTestWiki();
  const text = `---\ntitle: ${SECRET}\n---\n`;
  await wiki.put("page", text, { comment: SECRET });
  await wiki.put("page", "text");
  await wiki.rest("PUT /files/copy.txt", text);
  createFile(`${wiki.dir}/revisions/other/r0003.md`, text);
  await runPurge(wiki, { path: "page", rev: 1 });
  assert.deepEqual(findCopies(wiki.dir), []);
  await assertWikiVerifies(wiki.wiki);
});

Deno.test("purging a whole page removes only the mirror files in its own directory", async () => {
  await using wiki = await openTestWiki();
  for (const path of ["page", "page/child"]) for (const text of ["stub", "text"]) await wiki.put(path, text);
  createFile(`${wiki.dir}/revisions/page/r0009.md`, SECRET);
  await runPurge(wiki, { path: "page", all: true });
  assert.deepEqual([findCopies(wiki.dir), existsSync(`${wiki.dir}/revisions/page/child/r0001.md`)], [[], true]);
});

const isPurged = ({ wiki }, text) => isPurgedContent(wiki.db, encodeText(text));

Deno.test("a purged fragment is recognized at any offset of any text", async () => {
  await using wiki = await openTestWiki();
  await runPurge(wiki, { containing: "hünter2-prod" });
  const texts = ["hünter2-prod", "hünter2-prod\nend", `${"padding ".repeat(20_000)}hünter2-prod`, "hünter2-pro", ""];
  assert.deepEqual(texts.map((text) => isPurged(wiki, text)), [true, true, true, false, false]);
});

Deno.test("a purged revision is recognized with either line ending", async () => {
  await using wiki = await openTestWiki();
  await wiki.put("keys", "one\r\ntwo\r\n");
  await runPurge(wiki, { path: "keys", rev: 1 });
  assert.deepEqual(["one\r\ntwo\r\n", "one\ntwo\n", "one\n"].map((text) => isPurged(wiki, text)), [true, true, false]);
});

Deno.test("blank and shared texts of a page purged with -all do not count as purged", async () => {
  await using wiki = await openTestWiki();
  const texts = ["\n", "TODO\n", "password\n"];
  for (const text of texts) await wiki.put("keys", text);
  await wiki.put("other", "TODO\n");
  await runPurge(wiki, { path: "keys", all: true });
  assert.deepEqual(texts.map((text) => isPurged(wiki, text)), [false, false, true]);
});
