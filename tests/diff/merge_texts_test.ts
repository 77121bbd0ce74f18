import assert from "node:assert/strict";
import * as fc from "fast-check";
import { mergeTexts, splitLines, trimLineEnding } from "../../src/diff/mod.ts";
import { arbitraryText, SEEDED_RUN_OPTIONS } from "./arbitraries.ts";

/** Creates a page with one line per character of `letters`. `_` is a blank line. */
const createPage = (letters) => [...letters].map((letter) => `${letter === "_" ? "" : letter}\n`).join("");

for (
  const [title, base, current, mine, expected] of [
    ["adjacent edits merge", "abc", "Abc", "aBc", "ABc"],
    ["two appends are both kept, current's first", "a", "a_x", "a_y", "a_x_y"],
    ["two insertions into an empty page are both kept", "", "x", "y", "xy"],
    ["the same change is applied once", "abcd", "aXcD", "aXcd", "aXcD"],
    ["the same edit inside a larger one is applied once", "abcd", "ABcd", "aBCd", "ABCd"],
    ["the same insertion beside an edit is applied once", "abc", "aBXc", "abXc", "aBXc"],
    ["a retried append that had merged adds nothing", "a", "a_x_y", "a_y", "a_x_y"],
    ["the same insertion among repeated lines is applied once", "a_b_c", "A_b_x_c", "a_b_x_c_d", "A_b_x_c_d"],
    ["entries that share a heading are both kept whole", "a", "a_hxs", "a_hys", "a_hxs_hys"],
    ["a line that ends one edit and starts the next conflicts", "ab", "Axb", "axB"],
    ["a paragraph that ends one edit and starts the next conflicts", "a_b", "A_x_b", "a_x_B"],
    ["overlapping deletions merge", "abcde", "ade", "abe", "ae"],
    ["undoing an append keeps a later one", "ax", "axy", "a", "ay"],
    ["a deletion concurrent with an edit conflicts", "abc", "aBc", "ac"],
    ["a deletion concurrent with a wider edit conflicts", "abc", "ABc", "Ac"],
    ["an insertion into deleted lines conflicts", "abcd", "ad", "abXcd"],
    ["two moves of one line conflict", "xabcdef", "abcxdef", "abcdefx"],
    ["a move concurrent with a deletion conflicts", "xabc", "abcx", "abc"],
  ]
) {
  Deno.test(title, () => {
    const result = mergeTexts(createPage(base), createPage(current), createPage(mine));
    if (expected) assert.deepEqual(result, { text: createPage(expected) });
    else {
      assert.ok(
        result.conflicts.length > 0 && mergeTexts(createPage(base), createPage(mine), createPage(current)).conflicts,
      );
    }
  });
}

Deno.test("a conflict shows the three versions at the current text's line", () => {
  assert.deepEqual(mergeTexts("a\nttl: 5\nz\n", "new\na\nttl: 10\nz\n", "a\nttl: 60\nz\n"), {
    conflicts: [{ line: 3, base: "ttl: 5", current: "ttl: 10", yours: "ttl: 60" }],
  });
  assert.deepEqual(mergeTexts(createPage("a"), createPage("axy"), createPage("ayz")).conflicts, [
    { line: 2, base: "", current: "x\ny", yours: "y\nz" },
  ]);
  assert.deepEqual(mergeTexts(createPage("abcd"), createPage("ad"), createPage("abCd")).conflicts, [
    { line: 2, base: "b\nc", current: "", yours: "b\nC" },
  ]);
});

function listLongConflicts() {
  const createText = (word) =>
    Array.from({ length: 50 }, (_, index) => `keep ${index}\n${word.repeat(5000)}${index}\n`).join("");
  return mergeTexts(createText("a"), createText("😀"), createText("c")).conflicts;
}

Deno.test("at most 10 conflicts are returned", () => {
  assert.equal(listLongConflicts().length, 10);
});

Deno.test("a conflict excerpt is truncated to 600 UTF-16 units", () => {
  assert.equal(listLongConflicts()[0].current, `${"😀".repeat(300)}…`);
});

Deno.test("line endings merge independently of the text", () => {
  for (
    const [base, current, mine, text] of [
      ["a", "a\nx", "a\ny", "a\nx\ny"],
      ["a", "a\nx\n", "a\ny", "a\nx\ny\n"],
      ["a\r\nb", "a\r\nb\r\nx", "a\r\nb\r\ny", "a\r\nb\r\nx\r\ny"],
      ["a\nb", "a\nB", "a\nb\ny", "a\nB\ny"],
      ["a\nb\n", "a\nb", "A\nb\n", "A\nb"],
      ["a\r\nb\nc\r\n", "A\r\nb\nc\r\n", "a\r\nb\nC\r\n", "A\r\nb\nC\r\n"],
      ["a\nb\n", "a\r\nb\r\n", "a\nB\n", "a\r\nB\r\n"],
      ["\ufeffa\nb\n", "\ufeffa\nB\n", "\ufeffa\nb\nc\n", "\ufeffa\nB\nc\n"],
    ]
  ) assert.deepEqual(mergeTexts(base, current, mine), { text });
});

const action = fc.constantFrom("keep", "keep", "keep", "edit", "delete", "insert");
const scripts = fc.array(fc.tuple(action, action), { maxLength: 10 });

/** Returns the lines that `actions` produce. New lines start with `writer`, so equal prefixes give equal changes. */
function applyActions(actions, writer) {
  return actions.flatMap((action, index) =>
    ({ keep: [`b${index}`], edit: [`${writer}e${index}`], delete: [], insert: [`b${index}`, `${writer}i${index}`] })[
      action
    ]
  );
}

Deno.test("a merge contains exactly the new and retained lines, in each writer's order", async () => {
  const joinLines = (lines) => lines.map((line) => `${line}\n`).join("");
  let mergeCount = 0;
  await fc.assert(
    fc.property(scripts, fc.constantFrom("c", "m"), fc.constantFrom(0, 1000), (script, myPrefix, budgetMs) => {
      const base = script.map((_, index) => `b${index}`);
      const current = applyActions(script.map(([action]) => action), "c"),
        mine = applyActions(script.map(([, action]) => action), myPrefix);
      const { text } = mergeTexts(joinLines(base), joinLines(current), joinLines(mine), budgetMs);
      if (text === undefined) return assert.ok(script.some((pair) => pair.includes("edit") || pair.includes("delete")));
      mergeCount++;
      if (myPrefix === "m") assert.ok(!script.some((pair) => pair.every((action) => action === "edit")));
      const mergedLines = splitLines(text).map(trimLineEnding);
      const isRetained = (line) => !base.includes(line) || (current.includes(line) && mine.includes(line));
      assert.deepEqual(mergedLines.toSorted(), [...new Set([...current, ...mine])].filter(isRetained).sort());
      for (const writer of [current, mine]) {
        assert.deepEqual(mergedLines.filter((line) => writer.includes(line)), writer.filter(isRetained));
      }
    }),
    { ...SEEDED_RUN_OPTIONS, numRuns: 4000 },
  );
  assert.ok(mergeCount > 1000);
});

Deno.test("a merge of repeated lines contains only lines from its inputs", async () => {
  await fc.assert(
    fc.property(arbitraryText, arbitraryText, arbitraryText, (base, current, mine) => {
      const { text } = mergeTexts(base, current, mine);
      const inputLines = new Set([current, mine].flatMap(splitLines).map(trimLineEnding));
      for (const line of splitLines(text ?? "")) assert.ok(inputLines.has(trimLineEnding(line)));
    }),
    SEEDED_RUN_OPTIONS,
  );
});
