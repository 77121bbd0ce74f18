import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fc from "fast-check";
import { compareTexts, splitLines, traceLines, trimLineEnding } from "../../src/diff/mod.ts";
import { arbitraryText, SEEDED_RUN_OPTIONS } from "./arbitraries.ts";

const OLD_TEXT = "# Установка\n\nШаг один.\nШаг два.\n",
  NEW_TEXT = "# Установка\n\nШаг один, уточнённый.\nШаг два.\nШаг три.\n";
const createLargePage = (getWord) =>
  Array.from({ length: 20_000 }, (_, index) => `${getWord(index)} ${index}\n`).join("");
const splitTrimmedLines = (text) => splitLines(text).map(trimLineEnding);

Deno.test("a unified diff preserves Cyrillic file names", () => {
  assert.deepEqual(compareTexts(OLD_TEXT, NEW_TEXT, { format: "unified", oldName: "док@1", newName: "док@2" }), {
    stat: { added: 2, removed: 1 },
    unified:
      "--- док@1\n+++ док@2\n@@ -1,4 +1,5 @@\n # Установка\n \n-Шаг один.\n+Шаг один, уточнённый.\n Шаг два.\n+Шаг три.\n",
  });
});

Deno.test("the unified diff of equal texts is empty", () => {
  assert.equal(compareTexts(OLD_TEXT, OLD_TEXT, { format: "unified" }).unified, "");
});

Deno.test("the stat format returns only the line counts", () => {
  assert.deepEqual(compareTexts(OLD_TEXT, NEW_TEXT, { format: "stat" }), { stat: { added: 2, removed: 1 } });
});

for (const [command, ...args] of [["git", "apply", "-p0", "--unidiff-zero"], ["patch", "-p0", "--binary", "-sF0"]]) {
  Deno.test(`${command} applies exact and approximate patches`, async () => {
    const cwd = Deno.makeTempDirSync();
    try {
      const samples = await fc.sample(fc.tuple(arbitraryText, arbitraryText, fc.nat(3), fc.constantFrom(0, 1000)), {
        seed: 7,
        numRuns: 300,
      });
      const cases = [...samples, ["", "a", 3, 1000], ["a\r\n", "", 3, 1000]];
      const getFileName = (index) => `${["стр ", "page", '"q" '][index % 3]}${index}`;
      const input = cases.map(([oldText, newText, context, budgetMs], index) => {
        const name = getFileName(index);
        Deno.writeTextFileSync(`${cwd}/${name}`, oldText);
        return compareTexts(oldText, newText, { format: "unified", context, budgetMs, oldName: name, newName: name })
          .unified;
      }).join("");
      execFileSync(command, args, { cwd, input, stdio: "pipe" });
      cases.forEach(([, newText], index) =>
        assert.equal(Deno.readTextFileSync(`${cwd}/${getFileName(index)}`), newText)
      );
    } finally {
      Deno.removeSync(cwd, { recursive: true });
    }
  });
}

Deno.test("the lines and side formats reproduce both texts at any time limit", async () => {
  await fc.assert(
    fc.property(arbitraryText, arbitraryText, fc.constantFrom(0, 1000), (oldText, newText, budgetMs) => {
      const { lines, stat } = compareTexts(oldText, newText, { format: "lines", budgetMs });
      const { rows } = compareTexts(oldText, newText, { format: "side", budgetMs });
      assert.equal(lines.filter((line) => line.op === "insert").length, stat.added);
      for (const [side, text] of [["old", oldText], ["new", newText]]) {
        const expected = splitTrimmedLines(text).map((line, index) => [index + 1, line]),
          lineNumberField = `${side}_line`;
        assert.deepEqual(
          lines.filter((line) => line[lineNumberField]).map((line) => [line[lineNumberField], line.text]),
          expected,
        );
        const getRowText = (row) => row[`${side}_spans`]?.map((span) => span.text).join("") ?? row[`${side}_text`];
        assert.deepEqual(
          rows.filter((row) => row[lineNumberField]).map((row) => [row[lineNumberField], getRowText(row)]),
          expected,
        );
      }
    }),
    SEEDED_RUN_OPTIONS,
  );
});

Deno.test("an inline diff does not split words or grapheme clusters", () => {
  for (
    const [oldText, newText, changed] of [
      ["ttl is 5 s", "ttl is 60 s", "60"],
      ["ok 😀", "ok 😁", "😁"],
      ["👩‍👩‍👧 x", "👩‍👩‍👦 x", "👩‍👩‍👦"],
      ["👍🏻", "👍🏿", "👍🏿"],
      ["🇩🇪🇫🇷", "🇩🇪🇫🇮", "🇫🇮"],
      ["a cafe", "a cafe\u0301", "cafe\u0301"],
      ["先清空缓存", "先清除缓存", "除"],
    ]
  ) {
    const [row] = compareTexts(oldText, newText, { format: "side" }).rows;
    assert.deepEqual(row.new_spans.filter((span) => span.changed).map((span) => span.text), [changed]);
  }
});

Deno.test("the diff of a complete rewrite is exact", () => {
  assert.deepEqual(
    compareTexts(createLargePage(() => "old"), createLargePage(() => "new"), { format: "stat", budgetMs: 30_000 }),
    {
      stat: { added: 20_000, removed: 20_000 },
    },
  );
});

Deno.test("a diff that exceeds its time limit still matches unique lines", () => {
  assert.deepEqual(
    compareTexts(createLargePage(() => "old"), createLargePage((index) => index % 100 ? "old" : "new"), {
      format: "stat",
      budgetMs: 0,
    }),
    {
      stat: { added: 200, removed: 200 },
      approximate: true,
    },
  );
});

Deno.test("line tracing ignores line endings", () => {
  assert.deepEqual([...traceLines("new\r\na\r\nc\r\nd", "a\nb\nc")], [-1, 0, 2, -1]);
});

Deno.test("line tracing maps lines to equal older lines in increasing order", async () => {
  await fc.assert(
    fc.property(arbitraryText, arbitraryText, fc.constantFrom(0, 1000), (newerText, olderText, budgetMs) => {
      let lastOrigin = -1;
      traceLines(newerText, olderText, budgetMs).forEach((origin, index) => {
        if (origin < 0) return;
        assert.ok(origin > lastOrigin);
        assert.equal(splitTrimmedLines(olderText)[lastOrigin = origin], splitTrimmedLines(newerText)[index]);
      });
    }),
    SEEDED_RUN_OPTIONS,
  );
});
