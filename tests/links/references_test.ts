import assert from "node:assert/strict";
import { decodeText, encodeText } from "../../src/core/mod.ts";
import { performOperation } from "../../src/operations/operation.ts";
import { undoChanges } from "../../src/operations/undo.ts";
import { verifyWiki } from "../../src/store/maintenance.ts";
import { findFile, findFileBytes } from "../../src/store/mod.ts";
import { createLinkFixture, SAMPLE_FILE_BYTES } from "./link_fixture.ts";

const wrapYaml = (lines) => `---\n${lines}\n---\n`;
const formatCanvas = (page, image, name) =>
  `{"nodes":[\n\t{"id":"1","type":"file","file":"${page}","subpath":"#H"},\n\t{"id":"2","type":"group","background":"${image}"},` +
  `\n\t{"id":"3","type":"text","text":"\\"file\\": see\\n[[${name}]] \`[[t]]\`"}],"edges":[]}`;
const readFileText = ({ context }, path) => decodeText(findFileBytes(context, path, findFile(context, path).sha256));

Deno.test("a reference has a backlink and follows a move", async ({ step }) => {
  const formats = {
    "unquoted value": (name) => wrapYaml(`up: [[${name}]] # parent`),
    "unquoted list item": (name) => wrapYaml(`up:\n  - [[${name}#H|alias]]`),
    "unquoted row": (name) => wrapYaml(`up: [[other]], [[${name}]]`),
    "unquoted flow list": (name) => wrapYaml(`up: [[[${name}]], [[other]]]`),
    "quoted Markdown link": (name) => wrapYaml(`up: "[text](${name}.md)"`),
    "TOML string": (name) => `+++\nup = ["[[${name}]]"]\n+++\n`,
    "TOML successor": (name) => `+++\nsuperseded_by = "${name}"\n+++\n`,
    "alias with brackets": (name) => `[[${name}|[draft] plan]]`,
    "footnote paragraph": (name) => `a[^1]\n\n[^1]: one\n\n    [[${name}]]\n`,
    "HTML link": (name) => `<a href="${name}.md">x</a>`,
  };
  const pages = Object.fromEntries(Object.entries(formats).map(([path, formatText]) => [path, formatText("t")]));
  await using wiki = await createLinkFixture({ t: "", ...pages });
  const { backlinks } = await wiki.getLinks("t");
  await wiki.move("t", "u");
  for (const [path, formatText] of Object.entries(formats)) {
    await step(path, () => assert.deepEqual([backlinks.includes(path), wiki.readText(path)], [true, formatText("u")]));
  }
});

Deno.test("an HTML image follows a move to a name with a quotation mark", async () => {
  await using wiki = await createLinkFixture({ page: "<img src='pic.png'>", "pic.png": SAMPLE_FILE_BYTES });
  await wiki.move("pic.png", "it's.png");
  assert.equal(wiki.readText("page"), "<img src='it%27s.png'>");
});

Deno.test("a front matter value is quoted if its new target needs it", async () => {
  await using wiki = await createLinkFixture({
    t: "",
    yaml: wrapYaml("up: [[t|x]]"),
    toml: "+++\nup = '[[t]]'\n+++\n",
  });
  await wiki.move("t", "@ann's");
  assert.deepEqual(["yaml", "toml"].map(wiki.readText), [
    wrapYaml(`up: "[[@ann's|x]]"`),
    `+++\nup = "[[@ann's]]"\n+++\n`,
  ]);
});

Deno.test("a nested list in front matter is not a link", async () => {
  await using wiki = await createLinkFixture({
    page: wrapYaml('a: [[1, 2]]\nb: [["x"]]\nc: [[p, q], [r]]\n# d: [[e]]'),
  });
  assert.deepEqual(await wiki.listTargets("page"), []);
});

Deno.test("a canvas", async ({ step }) => {
  const original = formatCanvas("notes/t.md", "notes/pic.png", "t");
  await using wiki = await createLinkFixture({
    "v/notes/t": "",
    "v/notes/pic.png": SAMPLE_FILE_BYTES,
    "v/broken.canvas": encodeText("{"),
  });
  await wiki.put({ "v/notes/map.canvas": encodeText("{}") });
  await wiki.put({ "v/notes/map.canvas": encodeText(original) });
  const moveAndUndo = async (from, to, readMovedState) => {
    const run = `move ${from}`;
    const { context, move } = wiki.withScope();
    context.caller.run = run;
    await move(from, to);
    const movedState = readMovedState();
    const { conflicts } = await performOperation(undoChanges, wiki.context, { run });
    assert.deepEqual([conflicts, readFileText(wiki, "v/notes/map.canvas")], [[], original]);
    return movedState;
  };
  await step(
    "is a backlink",
    async () => assert.deepEqual((await wiki.getLinks("v/notes/t")).backlinks, ["v/notes/map.canvas"]),
  );
  await step(
    "keeps its page from being an orphan",
    async () => assert.deepEqual(await wiki.listFindings("orphan"), []),
  );
  await step("follows a renamed page", async () => {
    const text = await moveAndUndo("v/notes/t", "v/u", () => readFileText(wiki, "v/notes/map.canvas"));
    assert.equal(text, formatCanvas("u.md", "notes/pic.png", "u"));
  });
  await step("follows the directory that it moves with", async () => {
    const text = await moveAndUndo("v/notes", "v/old/notes", () => readFileText(wiki, "v/old/notes/map.canvas"));
    assert.equal(text, formatCanvas("old/notes/t.md", "old/notes/pic.png", "t"));
  });
  await step("is unchanged when the whole vault moves", async () => {
    assert.equal(await moveAndUndo("v", "x/v", () => readFileText(wiki, "x/v/notes/map.canvas")), original);
  });
  await step(
    "has an index that verifies",
    async () => assert.deepEqual((await verifyWiki(wiki.context.wiki)).problems.listed, []),
  );
});

Deno.test("a canvas in another section is hidden from a section-limited caller", async () => {
  await using wiki = await createLinkFixture({
    "a/t": "",
    "b/map.canvas": encodeText(formatCanvas("a/t.md", "", "t")),
  });
  assert.deepEqual((await wiki.withScope(["a"]).getLinks("a/t")).backlinks, []);
});
