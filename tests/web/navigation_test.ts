import assert from "node:assert/strict";
import { createAgentProject } from "../agents/agent_project.ts";
import { createTempDirectory, startServer } from "../support/processes.ts";
import { createBearerHeaders, openTestWiki } from "../support/wiki.ts";

Deno.test("the sidebar and the search results", async (test) => {
  await using wiki = await openTestWiki({ now: () => new Date("2026-03-01T23:30:00Z") });
  const fetchHtml = async (url) => await (await wiki.fetch(url)).text();
  const listRows = async (path) =>
    Array.from(
      (await fetchHtml(`/tree/${path}`)).matchAll(/href="\/w\/([^"]*)">([^<]*)/g),
      ([, path, label]) => [label, path],
    );
  const titles = {
    "sorted/a": "Step 10",
    "sorted/b": "step 9",
    "sorted/c": "Écoute",
    "site/x/_index": "Concepts",
    "site/x/signals": "Signals",
    "site/a/index": "Leaf bundle",
    "twins/en": "Docs",
    "twins/ja": "Docs",
  };
  for (const [path, title] of Object.entries(titles)) await wiki.put(path, "text", { title });

  await test.step("rows are sorted by their labels", async () => {
    assert.deepEqual((await listRows("sorted")).map(([label]) => label), ["Écoute", "step 9", "Step 10"]);
  });

  await test.step("a section's row stands for its index page", async () => {
    assert.deepEqual(await listRows("site"), [["Concepts", "site/x/_index"], ["Leaf bundle", "site/a/index"]]);
  });

  await test.step("an index page is not repeated among the children", async () => {
    assert.deepEqual(await listRows("site/x"), [["Signals", "site/x/signals"]]);
  });

  await test.step("equal titles are followed by their names", async () => {
    assert.deepEqual((await listRows("twins")).map(([label]) => label), ["Docs (en)", "Docs (ja)"]);
  });

  await test.step("a hit under a repeated heading links to its own heading", async () => {
    await wiki.put("file", "# File\n\n### Remarks\n\nOpens.\n\n### Remarks\n\nFlushes.\n\n### Remarks\n\nCloses.\n");
    assert.match(await fetchHtml("/search?q=flushes"), /href="\/w\/file\?mark=Flushes[^"]*#remarks-1"/);
  });

  await test.step("a snippet has no Markdown syntax", async () => {
    await wiki.put("styled", "A **bold** [walrus](https://example.com/x) in `code`.");
    assert.match(await fetchHtml("/search?q=walrus"), /<p>A bold <mark>walrus<\/mark> in code\.<\/p>/);
  });

  await test.step("the section filter suggests the sections", async () => {
    const [, options] = /<datalist[^>]*>(.*?)<\/datalist>/s.exec(await fetchHtml("/search"));
    assert.deepEqual(options.match(/(?<=value=")[^"]+/g), ["site", "sorted", "twins", "site/a", "site/x"]);
  });

  for (const [timeZone, expected] of [["", false], ["Asia/Tokyo", true]]) {
    await test.step(`a date filter starts at midnight in ${timeZone || "UTC"}`, async () => {
      const html = await fetchHtml(`/search?q=walrus&updated_after=2026-03-02&tz=${timeZone}`);
      assert.equal(html.includes("<mark>"), expected);
    });
  }

  await test.step("an unknown time zone is rejected", async () => {
    assert.equal((await wiki.fetch("/search?updated_after=2026-03-02&tz=Mars/Base")).status, 400);
  });
});

Deno.test("the first screen", async (test) => {
  const fetchHomeText = async ({ url }, headers) =>
    (await (await fetch(url, { headers })).text()).replace(/&(?:#39|#x27|apos);/g, "'");
  using directory = createTempDirectory();
  Deno.mkdirSync(`${directory.path}/my wiki`);
  Deno.writeTextFileSync(`${directory.path}/my wiki/tokens`, "reader-token guest read\n");
  await using server = await startServer(["-data", `${directory.path}/my wiki`]);

  await test.step("names the served data directory", async () => {
    assert.ok((await fetchHomeText(server)).includes(`-prefix docs -data '${directory.path}/my wiki'`));
  });

  await test.step("shows a reader no path of the server", async () => {
    assert.ok(!(await fetchHomeText(server, createBearerHeaders("reader-token"))).includes("my wiki"));
  });

  await test.step("names the checkout in repository mode", async () => {
    using project = createAgentProject({ ".wiki/README.txt": "Pages." });
    await using repositoryServer = await startServer(["-repo", project.root], { env: project.env });
    assert.match(
      await fetchHomeText(repositoryServer),
      new RegExp(`wiki setup claude<.*-repo ${RegExp.escape(project.root)}<`, "s"),
    );
  });
});
