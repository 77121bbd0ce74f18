import assert from "node:assert/strict";
import { computeSha256 } from "../../src/core/mod.ts";
import { GoWikiApi, importGoWiki } from "../../src/importers/go_wiki/mod.ts";
import { AccessScope } from "../../src/store/mod.ts";
import { runCli } from "../support/cli.ts";
import { openTestWiki } from "../support/wiki.ts";
import { FAKE_GITHUB_TOKEN, startMockServer } from "../support/mock_server.ts";

const getRevisionTimestamp = (rev) => new Date(Date.UTC(2025, 0, 1, 0, rev)).toISOString();

/** Starts a mock of go-wiki's read API. `pages[path][rev]` is the revision's text, or an object of its fields. */
function startMockGoWiki(pages, { token, deleted = [], interceptRevision = () => undefined } = {}) {
  const createErrorResponse = (status, code) => Response.json({ error: { code, message: code } }, { status });
  const listRevisions = (path) =>
    Object.entries(pages[path]).map(([rev, entry], index, entries) => {
      const fields = typeof entry === "string" ? { content: entry } : entry;
      const current = index === entries.length - 1 && !deleted.includes(path);
      const times = {
        created_at: getRevisionTimestamp(+rev),
        ...(!current && { archived_at: getRevisionTimestamp(+rev + 1) }),
      };
      return {
        path,
        rev: +rev,
        title: path,
        author: "lead",
        sha256: computeSha256(fields.content),
        current,
        ...times,
        ...fields,
      };
    }).reverse();
  return startMockServer((url, request) => {
    if (token && request.headers.get("authorization") !== `Bearer ${token}`) {
      return createErrorResponse(401, "unauthorized");
    }
    const { path, limit = 200, offset = 0, format } = Object.fromEntries(url.searchParams);
    if (url.pathname === "/api/v1/pages") {
      const livePaths = Object.keys(pages).filter((path) => !deleted.includes(path));
      const listedPages = livePaths.slice(+offset, +offset + Math.min(+limit, 1000)).map((path) => ({ path }));
      return Response.json({ pages: listedPages.length ? listedPages : null, count: listedPages.length });
    }
    if (!pages[path]) return createErrorResponse(404, "not_found");
    if (url.pathname === "/api/v1/revisions") {
      return Response.json({ path, revisions: listRevisions(path).map(({ content: _, ...metadata }) => metadata) });
    }
    const revision = listRevisions(path).find(({ rev }) => url.pathname === `/api/v1/revisions/${rev}`);
    return interceptRevision(revision) ?? (format === "raw" ? new Response(revision.content) : Response.json(revision));
  });
}

function runImport({ wiki }, { url }, options) {
  const writer = { author: "me", via: "import", run: "r", scope: AccessScope.ALL, mayChangeSources: true };
  return importGoWiki(wiki, writer, new GoWikiApi(new URL(url)), options);
}

const getRevisionText = async (wiki, path, rev) =>
  (await wiki.rest(`GET /revisions/${rev}?path=${encodeURIComponent(path)}`)).content;
const listRevisionNumbers = async (wiki, path) =>
  (await wiki.rest(`GET /revisions?path=${path}`)).revisions.map(({ rev }) => rev).reverse();
const listChanges = async (wiki) => (await wiki.rest("GET /changes?limit=1000")).changes;

Deno.test("a go-wiki is imported through the command", async (context) => {
  await using wiki = await openTestWiki();
  const first = {
    content: "\uFEFFШаг один\r\n",
    title: "Установка",
    author: "n",
    comment: "первая",
    created_at: "2025-01-01T03:00:00.123456+03:00",
  };
  await using server = startMockGoWiki(
    { "доки/a&b": { 3: first, 4: "same", 5: "same", 9: "newest" } },
    { token: "tok" },
  );
  const runCommand = (...flags) =>
    runCli(["import", "go-wiki", server.url, "-data", wiki.dir, ...flags], { env: { GO_WIKI_TOKEN: "tok" } });

  await context.step("a wrong token is rejected", async () => {
    assert.match((await runCommand("-token", "wrong")).stderr, /returned status 401/);
  });

  await context.step("a dry run writes nothing", async () => {
    assert.match((await runCommand("-dry-run")).stdout, /Would import 1 page \(1 new\) and 4 revisions/);
    assert.deepEqual(await listChanges(wiki), []);
  });

  await context.step("the report counts pages and revisions", async () => {
    assert.deepEqual((await runCommand("-json")).json(), {
      created: 1,
      updated: 0,
      unchanged: 0,
      revisions: 4,
      skipped: [],
      warnings: [],
    });
  });

  await context.step("each revision preserves its number, text and metadata", async () => {
    const path = encodeURIComponent("доки/a&b");
    const { revisions } = await wiki.rest(`GET /revisions?path=${path}`);
    assert.deepEqual(revisions.map(({ rev }) => rev), [9, 5, 4, 3]);
    const { title, author, comment, created_at, file } = revisions[3];
    assert.deepEqual([title, author, comment, created_at], ["Установка", "n", "первая", "2025-01-01T00:00:00.123Z"]);
    assert.equal(await getRevisionText(wiki, "доки/a&b", 3), first.content);
    assert.equal(Deno.readTextFileSync(`${wiki.files.revisions}/${revisions[1].file}`), "same");
    assert.equal(file, "доки/a&b/r0003.md");
  });

  const feed = await listChanges(wiki);
  await context.step("the revisions are recorded as one run", () => {
    assert.deepEqual(feed.filter(({ op }) => op === "write").map(({ rev }) => rev), [3, 4, 5, 9]);
    assert.equal(new Set(feed.map(({ run, via }) => run + via)).size, 1);
  });

  await context.step("the latest revision is indexed", async () => {
    assert.equal((await wiki.rest("GET /search?q=newest")).hits[0].rev, 9);
  });

  await context.step("a second import changes nothing", async () => {
    assert.equal((await runCommand("-json")).json().unchanged, 1);
    assert.deepEqual(await listChanges(wiki), feed);
  });

  await context.step("a local write continues the revision numbers", async () => {
    assert.equal((await wiki.put("доки/a&b", "ours")).rev, 10);
  });
});

Deno.test("the page list is paginated beyond 1,000 pages", async () => {
  await using server = startMockGoWiki(
    Object.fromEntries(Array.from({ length: 2100 }, (_, index) => [`p${index}`, { 1: "x" }])),
  );
  assert.equal((await new GoWikiApi(new URL(server.url)).listPaths()).length, 2100);
});

Deno.test("an interrupted import resumes at the first missing revision", async () => {
  await using wiki = await openTestWiki();
  let isUnavailable = true;
  const pages = {
    long: Object.fromEntries(Array.from({ length: 130 }, (_, index) => [index + 1, `text ${index + 1}`])),
  };
  const createUnavailableResponse = () => new Response("", { status: 503, headers: { "retry-after": "0" } });
  await using server = startMockGoWiki(pages, {
    interceptRevision: ({ rev }) => isUnavailable && rev === 120 ? createUnavailableResponse() : undefined,
  });
  await assert.rejects(runImport(wiki, server), { code: "busy" });
  assert.equal((await listRevisionNumbers(wiki, "long")).length, 100);
  isUnavailable = false;
  server.requests.length = 0;
  assert.equal((await runImport(wiki, server)).revisions, 30);
  assert.equal(server.requests.filter(({ url }) => url.searchParams.has("format")).length, 30);
  assert.equal(await getRevisionText(wiki, "long", 120), "text 120");
});

Deno.test("a page whose history has diverged is skipped", async () => {
  await using wiki = await openTestWiki();
  const pages = { edited: { 1: "a" }, quiet: { 1: "a" }, moved: { 1: "a" }, dropped: { 1: "a" } };
  await using server = startMockGoWiki(pages);
  await runImport(wiki, server);
  for (const path of ["edited", "quiet", "own", "late"]) await wiki.put(path, "ours");
  await wiki.rest("POST /move?path=moved", { to: "elsewhere" });
  await wiki.rest("DELETE /pages/dropped");
  for (const path of ["edited", "moved", "dropped"]) Object.assign(pages[path], { 2: "theirs", 3: "more" });
  Object.assign(pages, { own: { 1: "theirs" }, late: { 5: "theirs" } });
  const before = await listChanges(wiki);

  const { skipped, unchanged } = await runImport(wiki, server);
  assert.deepEqual(skipped.map(({ name }) => name), ["dropped", "edited", "late", "moved", "own"]);
  assert.equal(unchanged, 1);
  assert.deepEqual(await listChanges(wiki), before);
  assert.equal((await runImport(wiki, server, { prefix: "old" })).created, 6);
});

Deno.test("a page written during the import is skipped", async () => {
  await using wiki = await openTestWiki();
  const writeConcurrently = async ({ content }) => (await wiki.put("a", "ours"), new Response(content));
  await using server = startMockGoWiki({ a: { 4: "theirs" } }, { interceptRevision: writeConcurrently });
  assert.match((await runImport(wiki, server)).skipped[0].reason, /local revision 1/);
  assert.equal(await wiki.text("a"), "ours");
});

Deno.test("an import continues after invalid input", async (context) => {
  await using wiki = await openTestWiki();
  await using server = startMockGoWiki({
    a: { 1: "one", 2: { content: "tampered", sha256: computeSha256("two") }, 3: "three" },
    Doc: { 1: "upper" },
    doc: { 1: "lower" },
    "bad\\path": { 1: "x" },
    keys: { 1: `key ${FAKE_GITHUB_TOKEN}`, 2: `key ${FAKE_GITHUB_TOKEN}\nmore`, 3: "gone" },
  });
  const result = await runCli(["import", "go-wiki", server.url, "-data", wiki.dir, "-json"]);

  await context.step("corrupt revisions and invalid or duplicate paths are reported", () => {
    assert.equal(result.code, 1);
    assert.deepEqual(result.json().skipped.map(({ name }) => name), ["a@2", "bad\\path", "doc"]);
  });

  await context.step("a credential is reported once", () => {
    assert.deepEqual(result.json().warnings.map(({ name }) => name), ["keys@1"]);
  });

  await context.step("the other revisions are imported", async () => {
    assert.deepEqual(
      [await listRevisionNumbers(wiki, "a"), await listRevisionNumbers(wiki, "keys"), await wiki.text("doc")],
      [[1, 3], [1, 2, 3], "upper"],
    );
  });

  await context.step("a second import adds nothing", async () => {
    assert.equal((await runImport(wiki, server)).revisions, 0);
  });
});

Deno.test("a deleted page is imported on request", async (context) => {
  await using wiki = await openTestWiki();
  const pages = { old: { 1: "a", 2: "b" } }, deleted = ["old"];
  await using server = startMockGoWiki(pages, { deleted });

  await context.step("its history is imported", async () => {
    assert.equal((await runImport(wiki, server, { deleted })).revisions, 2);
    await assert.rejects(wiki.text("old"), { deleted: true });
    assert.equal(await getRevisionText(wiki, "old", 2), "b");
  });

  await context.step("a second import changes nothing", async () => {
    assert.equal((await runImport(wiki, server, { deleted })).unchanged, 1);
  });

  await context.step("its history continues when the page is recreated", async () => {
    pages.old[3] = "b";
    deleted.pop();
    await runImport(wiki, server);
    assert.deepEqual([await listRevisionNumbers(wiki, "old"), await wiki.text("old")], [[1, 2, 3], "b"]);
  });
});
