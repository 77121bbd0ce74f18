import assert from "node:assert/strict";
import * as fc from "fast-check";
import { applyEdit, parsePage } from "../../src/markdown/mod.ts";
import { MIN_INCREMENTAL_CHARS, reparseBody } from "../../src/markdown/parse_body.ts";
import { createSearchEntry } from "../../src/search/analysis/mod.ts";
import { verifyWiki } from "../../src/store/verify/mod.ts";
import { openTestWiki } from "../support/wiki.ts";

const RUN_COUNT = 40;
/** One long line, which makes a text large and costs little to parse. */
const PADDING = `\n\n~~~~~~\n${"-".repeat(MIN_INCREMENTAL_CHARS)}\n~~~~~~\n\n`;
/** Analyzing it discards the retained results for the previous large text. */
const UNRELATED_TEXT = "=".repeat(MIN_INCREMENTAL_CHARS);

const COMMON_LINES = [
  "tëxt `code.spanNames` #tag running",
  "# Notes",
  "## Notes {#custom}",
  "- item [[target#part]]",
  "2. [link](other.md#part)",
  "  indented [[nested]]",
  "> quote ^block",
  "^alone",
  '<a id="anchor" href="page.md">',
  "| a | [[cell]] |",
  "|---|---|",
  "[label] and [^note]",
  "===",
  "    code",
];
const NONLOCAL_LINES = [
  "```",
  "$$",
  "%%",
  "<!-- some hidden words here",
  "-->",
  "<pre>",
  "</pre>",
  "---",
  "[label]: defined.md#part",
  "![label]",
  "[^note]: footnote",
  "title: Title",
];

const arbitraryLine = fc.tuple(
  fc.oneof(
    { arbitrary: fc.constantFrom(...COMMON_LINES), weight: 6 },
    { arbitrary: fc.constantFrom(...NONLOCAL_LINES), weight: 1 },
  ),
  fc.constantFrom("\n", "\n\n", "\n\n", "\r\n\r\n", " "),
).map((parts) => parts.join(""));
const createLinesArbitrary = (maxLength) =>
  fc.array(arbitraryLine, { maxLength, size: "max" }).map((lines) => lines.join(""));
const arbitraryPage = fc.tuple(
  fc.constantFrom("", "---\ntags: [a]\nup: '[[parent]]'\n---\n"),
  createLinesArbitrary(15),
  createLinesArbitrary(15),
).map(([frontMatter, head, tail]) => frontMatter + head + PADDING + tail);
const arbitrarySplice = fc.record({ position: fc.nat(), deletedCount: fc.nat(12), inserted: createLinesArbitrary(2) });

/** Returns the span that `splice` replaces, which starts outside the long line of `text`. */
function getSpliceSpan(text, { position, deletedCount }) {
  const paddingStart = text.indexOf("-".repeat(1000)), paddingLength = MIN_INCREMENTAL_CHARS - 1000;
  let start = position % (text.length - paddingLength + 1 - 990);
  if (start > paddingStart) start += paddingLength + 990;
  return { start, end: start + deletedCount };
}

function applySplice(text, splice) {
  const { start, end } = getSpliceSpan(text, splice);
  return text.slice(0, start) + splice.inserted + text.slice(end);
}

function analyzeText(text) {
  const parsed = parsePage(text);
  return { parsed, entry: createSearchEntry({ path: "page", title: "Page", text, parsed }, []) };
}

Deno.test("the parse and the search entry after each of a series of edits equal those of the whole text", async () => {
  let incrementalCount = 0;
  await fc.assert(
    fc.property(arbitraryPage, fc.array(arbitrarySplice, { minLength: 4, maxLength: 4 }), (text, splices) => {
      analyzeText(text);
      const versions = splices.map((splice) => {
        text = applySplice(text, splice);
        if (!text.startsWith("-") && reparseBody(text, 0)) incrementalCount++;
        return { text, analysis: analyzeText(text) };
      });
      for (const { text, analysis } of versions) {
        analyzeText(UNRELATED_TEXT);
        assert.deepEqual(analysis, analyzeText(text));
      }
    }),
    { seed: 1, numRuns: RUN_COUNT },
  );
  assert.ok(incrementalCount > RUN_COUNT / 2, `only ${incrementalCount} edits were parsed incrementally`);
});

Deno.test("an edit of a large page has the same outcome as on a small page", async () => {
  const getOutcome = (text, edit) => {
    try {
      return applyEdit(text, edit).replace(/-{1000,}/, "-");
    } catch (error) {
      return error.message;
    }
  };
  await fc.assert(
    fc.property(arbitraryPage, fc.nat(), createLinesArbitrary(2), (text, position, content) => {
      const marked = applySplice(text, { position, deletedCount: 0, inserted: "MARK" }).replace("MARK-", "MARK ");
      const edits = [{ op: "append" }, { op: "replace", find: "MARK" }, { op: "append", section: "Notes[1]" }];
      for (const edit of edits.map((edit) => ({ ...edit, content }))) {
        const expected = getOutcome(marked.replace(/-{1000,}/, "-".repeat(1000)), edit);
        assert.equal(getOutcome(marked, edit), expected);
      }
    }),
    { seed: 2, numRuns: RUN_COUNT },
  );
});

Deno.test("the indexes after small edits of a large page equal rebuilt ones", async () => {
  await using wiki = await openTestWiki();
  await wiki.put("target", "# Part\n");
  for (const [index, page] of (await fc.sample(arbitraryPage, { seed: 3, numRuns: 2 })).entries()) {
    let text = page;
    await wiki.put("large", text);
    for (const splice of await fc.sample(arbitrarySplice, { seed: index, numRuns: 6 })) {
      await wiki.put("large", text = applySplice(text, splice));
    }
    analyzeText(UNRELATED_TEXT);
    assert.deepEqual((await verifyWiki(wiki.wiki)).problems.listed, []);
  }
});
