import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { resolveLinks } from "../../src/operations/browser_reads.ts";
import { performOperation } from "../../src/operations/operation.ts";
import { editPage } from "../../src/operations/edit.ts";
import { undoChanges } from "../../src/operations/undo.ts";
import { openWikiWithDirectory } from "../sync/directory_fixtures.ts";
import { createLinkFixture } from "./link_fixture.ts";

const GUIDE =
  "# Guide\n\n## Set up\nInstall the tool.\n\n### Notes\nFirst notes.\n\n## Usage {#use}\nRun it. ^run\n\n" +
  '### Notes\nOther remarks here.\n\n<a name="Legacy"></a>\n';
const replaceText = ({ context }, path, find, content) =>
  performOperation(editPage, context, { path, op: "replace", find, content });

Deno.test("anchors", async ({ step }) => {
  await using wiki = await createLinkFixture({
    guide: GUIDE,
    generated: '{{% include "intro.md" %}}',
    tabs: "{{% tab %}}\n\n    ## Linux\n\n{{% /tab %}}",
    valid:
      "[a](guide.md#set-up) [[guide#Set up]] [b](guide.md#Set%20up) [c](guide.md#use) [[guide#^run]] [d](#top) [i](#tab/linux) [j](tabs.md#linux) " +
      "[[guide#Usage#Notes]] [e](guide.md#notes-1) [f](guide.md#Legacy) [g](generated.md#intro) [h](missing.md#x)",
    invalid: "[a](guide.md#setup-x)\n[[guide#^none]]\n[[guide#Set up#Usage]]\n[b](#gone)",
  });
  await step("are reported only where the page lacks them", async () => {
    assert.deepEqual(await wiki.listFindings("broken_anchor"), [
      'invalid: line 1: the link to "guide.md#setup-x" names no heading or block of "guide"',
      'invalid: line 2: the link to "guide#^none" names no heading or block of "guide"',
      'invalid: line 3: the link to "guide#Set up#Usage" names no heading or block of "guide"',
      'invalid: line 4: the link to "#gone" names no heading or block of this page',
    ]);
  });
  await step("resolve to HTML ids", async () => {
    const links = ["Usage#Notes", "none"].map((anchor) => ({ kind: "wiki", target: "guide", anchor }));
    const [nested, missing] = await performOperation(resolveLinks, wiki.context, { path: "valid", links });
    assert.deepEqual([nested.fragment, missing.isAnchorMissing], ["notes-1", true]);
  });
  await step("are checked on a write, with a suggestion", async () => {
    const { warnings } = await replaceText(wiki, "invalid", "setup-x", "set-ups");
    assert.match(warnings.find(({ kind }) => kind === "broken_anchor").message, /did you mean "#set-up"/);
  });
});

Deno.test("a renamed heading", async ({ step }) => {
  const links =
    "[a](guide.md#set-up) [[guide#Set up|x]] [b](guide.md#Set%20up) [[guide#Set up#Notes]] `[[guide#Set up]]`";
  await using wiki = await createLinkFixture({ guide: `${GUIDE}\n[up](#set-up)`, reader: links });
  wiki.context.caller.run = "rename";
  const { warnings } = await replaceText(wiki, "guide", "## Set up", "## First (easy) steps");
  await step("is followed in each link's spelling", () => {
    assert.equal(
      wiki.readText("reader"),
      "[a](guide.md#first-easy-steps) [[guide#First (easy) steps|x]] [b](guide.md#First%20%28easy%29%20steps) " +
        "[[guide#First (easy) steps#Notes]] `[[guide#Set up]]`",
    );
  });
  await step("is followed within its page", () => assert.match(wiki.readText("guide"), /\(#first-easy-steps\)$/));
  await step("is reported with the pages that changed", () => {
    assert.match(warnings.find(({ kind }) => kind === "relinked").message, /"reader"/);
  });
  await step("is undone together with its links", async () => {
    await performOperation(undoChanges, wiki.context, { run: "rename" });
    assert.deepEqual(["guide", "reader"].map(wiki.readText), [`${GUIDE}\n[up](#set-up)`, links]);
  });
});

Deno.test("links keep their headings when one of two with the same text is renamed", async () => {
  await using wiki = await createLinkFixture({ guide: GUIDE, reader: "[a](guide.md#notes) [b](guide.md#notes-1)" });
  await replaceText(wiki, "guide", "### Notes\nFirst", "### Hints\nFirst");
  assert.equal(wiki.readText("reader"), "[a](guide.md#hints) [b](guide.md#notes)");
});

Deno.test("a section that is replaced by another is not a rename", async () => {
  await using wiki = await createLinkFixture({ guide: "## Allowed\nread replicas\n", reader: "[[guide#Allowed]]" });
  await replaceText(wiki, "guide", "Allowed\nread replicas", "Never\ndrop tables");
  assert.equal(wiki.readText("reader"), "[[guide#Allowed]]");
});

Deno.test("a renamed heading is not written to a page that the writer may not change", async () => {
  const link = "[[a/guide#Set up]]";
  await using wiki = await createLinkFixture({ "a/guide": GUIDE, "a/raw/source": link, "b/reader": link });
  const { warnings = [] } = await replaceText(wiki.withScope(["a"]), "a/guide", "Set up", "Start");
  assert.deepEqual([wiki.readText("a/raw/source"), wiki.readText("b/reader"), warnings], [link, link, []]);
});

Deno.test("a renamed heading is not disclosed to a token that may not read its page", async () => {
  await using wiki = await createLinkFixture({ "hr/guide": GUIDE, "pub/reader": "[[guide#Set up]]" });
  Deno.writeTextFileSync(join(dirname(wiki.context.db.file), "tokens"), "token-pub ann read sections=pub\n");
  await replaceText(wiki, "hr/guide", "Set up", "Layoffs");
  assert.equal(wiki.readText("pub/reader"), "[[guide#Set up]]");
});

Deno.test("a heading that an import renames changes no other page", async () => {
  await using wiki = await openWikiWithDirectory({ "guide.md": GUIDE.replace("Set up", "Start") });
  await wiki.rest("PUT /pages/guide", { content: GUIDE });
  await wiki.rest("PUT /pages/reader", { content: "[[guide#Set up]]" });
  await wiki.import();
  assert.match((await wiki.rest("GET /pages/guide")).content, /## Start/);
  assert.equal((await wiki.rest("GET /pages/reader")).rev, 1);
});
