import assert from "node:assert/strict";
import { computeSha256 } from "../../src/core/mod.ts";
import { createLinkFixture, SAMPLE_FILE_BYTES } from "./link_fixture.ts";

const getFindingPaths = (findings) => findings.map((finding) => finding.split(":")[0]);

Deno.test("the orphan and unindexed checks skip entry pages, templates and sources", async () => {
  await using wiki = await createLinkFixture({
    "k/wiki/index": "[[a]]",
    "k/wiki/a": "[[b]]",
    "k/wiki/b": "",
    "k/wiki/lone": "[[lone]]",
    "k/wiki/log": "",
    "k/CLAUDE": "Link like [[page-name]].",
    "k/templates/adr": "[[the decision]]",
    "k/raw/clip": "---\na: b: c\n---\n[[nowhere]] <!-- one two three -->",
    "site/_index": "",
    "site/listed": "",
  });
  assert.deepEqual((await wiki.lint()).counts, { unindexed: 2, orphan: 1 });
  assert.deepEqual(getFindingPaths(await wiki.listFindings("unindexed")), ["k/wiki/b", "k/wiki/lone"]);
  assert.deepEqual(getFindingPaths(await wiki.listFindings("orphan")), ["k/wiki/lone"]);
  assert.deepEqual(await wiki.lint({ prefix: "site" }), { issues: [], counts: {}, clean: true });
});

Deno.test("a landing page is not treated as a catalog", async () => {
  await using wiki = await createLinkFixture({
    index: "[[p0]]",
    ...Object.fromEntries(Array.from({ length: 60 }, (_, index) => [`p${index}`, ""])),
  });
  assert.deepEqual(await wiki.listFindings("unindexed"), []);
});

Deno.test("a broken link's message suggests the intended path", async () => {
  await using wiki = await createLinkFixture({ "ops/deploy": "", "ops/Cache-keys": "", "issue-12": "", old: "" });
  await wiki.move("old", "archive/new");
  await wiki.put({ home: "![](a.png) [[deploi]] [[cache keys]] [a](./deploy.md) [[issue-13]]\n[b](/w/old)" });
  const findings = await wiki.listFindings("broken_link");
  assert.deepEqual(findings.map((finding) => /did you mean "(.*)"/.exec(finding)?.[1]), [
    "ops/deploy",
    "ops/Cache-keys",
    "ops/deploy",
    undefined,
    "archive/new",
    undefined,
  ]);
  assert.equal(findings[4], 'home: line 2: the link to "/w/old" is broken; did you mean "archive/new"?');
});

Deno.test("a broken link with two transposed letters gets a suggestion", async () => {
  await using wiki = await createLinkFixture({ alpha: "", home: "[[alpah]]" });
  assert.match((await wiki.listFindings("broken_link"))[0], /did you mean "alpha"/);
});

Deno.test("cited sources", async (test) => {
  const formatSources = (...entries) => `---\nsources:\n${entries.map((entry) => `  - ${entry}\n`).join("")}---\n`;
  await using wiki = await createLinkFixture({
    "k/raw/a": "text",
    "raw/b.pdf": SAMPLE_FILE_BYTES,
    "k/wiki/p": formatSources(
      `{path: a.md, etag: ${computeSha256("text")}}`,
      `{path: raw/b.pdf, etag: ${computeSha256(SAMPLE_FILE_BYTES)}}`,
    ),
    "k/wiki/q": formatSources("path: a.md"),
    "k/wiki/r": formatSources("https://example.com/a"),
  });
  await test.step("a matching hash is not reported", async () => {
    assert.deepEqual((await wiki.lint()).counts, { orphan: 3 });
  });

  await test.step("a changed source is reported if it has an etag", async () => {
    await wiki.put({ "k/raw/a": "changed" });
    assert.deepEqual(getFindingPaths(await wiki.listFindings("source_drift")), ["k/wiki/p"]);
  });

  await test.step("a missing source is reported with the number that remain", async () => {
    await wiki.remove("k/raw/a");
    const [partialLoss, totalLoss] = await wiki.listFindings("source_missing");
    assert.match(partialLoss, /^k\/wiki\/p: .*1 of 2 sources remains/);
    assert.match(totalLoss, /^k\/wiki\/q: .*no sources remain/);
  });
});

Deno.test("text findings", async (test) => {
  const comment = "<!-- keep this blank line -->";
  await using wiki = await createLinkFixture({
    a: "---\ntitle: Fix: keys\n---\n",
    b: comment,
    c: comment,
    d: comment,
    e: comment,
  });
  await test.step("invalid front matter is reported", async () => {
    assert.deepEqual(getFindingPaths(await wiki.listFindings("bad_metadata")), ["a"]);
  });

  await test.step("a comment repeated from a template is reported once", async () => {
    assert.deepEqual(await wiki.listFindings("hidden_text"), [
      'b: line 1: HTML comment "keep this blank line", also on 3 other pages',
    ]);
  });

  await test.step("a write replaces the page's findings", async () => {
    await wiki.put({ a: "", b: "" });
    assert.deepEqual((await wiki.lint()).counts, { hidden_text: 3, orphan: 5 });
  });
});

Deno.test("paginated findings equal the full report", async () => {
  await using wiki = await createLinkFixture({ a: "[[x]] [[y]]", b: "[[z]]" });
  const collectedIssues = [];
  for (let offset = 0; offset !== undefined;) {
    const report = await wiki.lint({ limit: 2, offset });
    assert.deepEqual(report.counts, { broken_link: 3, orphan: 2 });
    collectedIssues.push(...report.issues);
    offset = report.next_offset;
  }
  assert.deepEqual(collectedIssues, (await wiki.lint()).issues);
});
