import assert from "node:assert/strict";
import * as fc from "fast-check";
import { mergeIntoSegments } from "../../src/diff/merge_segments.ts";
import { mergeTexts } from "../../src/diff/mod.ts";

const resolveConflicts = (segments, side) =>
  segments.flatMap((segment) => typeof segment === "string" ? segment : segment[side]).join("\n");
const listConflicts = (segments) => segments.filter((segment) => typeof segment !== "string");

Deno.test("a conflict is returned whole, between the merged lines", () => {
  const paragraph = "word ".repeat(500);
  const segments = mergeIntoSegments(
    `top\n\n${paragraph}\n\nbottom\n`,
    `TOP\n\n${paragraph}theirs\n\nbottom\n`,
    `top\n\n${paragraph}mine\n\nBOTTOM\n`,
  );
  assert.deepEqual(segments, [
    "TOP",
    "",
    { current: [`${paragraph}theirs`], mine: [`${paragraph}mine`] },
    "",
    "BOTTOM",
    "",
  ]);
});

Deno.test("each of 500 conflicts is returned separately", () => {
  const createText = (value) =>
    Array.from({ length: 500 }, (_, index) => `## Key ${index}\n${value} ${index}\n`).join("");
  const segments = mergeIntoSegments(createText("old"), `added\n${createText("theirs")}`, createText("mine"));
  assert.equal(listConflicts(segments).length, 500);
  assert.equal(resolveConflicts(segments, "mine"), `added\n${createText("mine")}`);
});

Deno.test("an edit of a line next to a conflict stays outside it", () => {
  const segments = mergeIntoSegments(
    "host: old\nttl: 5\nowner: ann\n",
    "host: new\nttl: 10\nowner: bob\n",
    "host: old\nttl: 60\nowner: ann\n",
  );
  assert.deepEqual(segments, ["host: new", { current: ["ttl: 10"], mine: ["ttl: 60"] }, "owner: bob", ""]);
});

Deno.test("front matter merges by key around a conflicting key", () => {
  const createText = (status, tags) => `---\nstatus: ${status}\nkind: note\ntags: [${tags}]\n---\nBody\n`;
  const segments = mergeIntoSegments(createText("open", "a"), createText("done", "a, b"), createText("stale", "a, c"));
  assert.equal(resolveConflicts(segments, "mine"), createText("stale", "a, b, c"));
});

Deno.test("an item that was added to a deleted section is a conflict", () => {
  const [current, mine] = ["## Allowed\n- read\n", "## Allowed\n- read\n\n## Never\n- drop\n- truncate\n"];
  const segments = mergeIntoSegments("## Allowed\n- read\n\n## Never\n- drop\n", current, mine);
  assert.deepEqual([resolveConflicts(segments, "current"), resolveConflicts(segments, "mine")], [current, mine]);
});

Deno.test("without a base, the differing lines are one conflict", () => {
  assert.deepEqual(mergeIntoSegments(undefined, "a\nb\nz", "a\nc\nz"), ["a", { current: ["b"], mine: ["c"] }, "z"]);
});

Deno.test("for any edits", async (t) => {
  const arbitraryLine = fc.constantFrom("", "## Heading", "- item", "text", "key: value", "---", "```", "| a | b |");
  const arbitraryEdit = fc.constantFrom("keep", "keep", "keep", "keep", "delete", "change", "insert");
  const applyEdit = (line, edit, label) =>
    ({ keep: [line], delete: [], change: [`${line} ${label}`], insert: [line, `new ${label}`] })[edit];
  const arbitraryVersions = fc.array(fc.tuple(arbitraryLine, arbitraryEdit, arbitraryEdit), {
    maxLength: 30,
    size: "max",
  })
    .map((rows) => {
      const base = rows.map(([line], index) => /\w$/.test(line) ? `${line} ${index}` : line);
      const edited = ["current", "mine"].map((side, sideIndex) =>
        base.flatMap((line, index) => applyEdit(line, rows[index][sideIndex + 1], `${side}${index};`))
      );
      return [base, ...edited].map((lines) => lines.join("\n"));
    });
  const assertProperty = (predicate) => fc.assert(fc.property(arbitraryVersions, predicate), { seed: 1, numRuns: 150 });

  await t.step("choosing one side of every conflict keeps each line that its writer wrote, once", () => {
    assertProperty(([base, current, mine]) => {
      const segments = mergeIntoSegments(base, current, mine);
      for (const [side, text] of Object.entries({ current, mine })) {
        const listLabels = (value) => (value.match(new RegExp(`${side}\\d+;`, "g")) ?? []).sort();
        assert.deepEqual(listLabels(resolveConflicts(segments, side)), listLabels(text));
      }
    });
  });

  await t.step("there is a conflict exactly if mergeTexts reports one", () => {
    assertProperty((versions) =>
      listConflicts(mergeIntoSegments(...versions)).length > 0 === "conflicts" in mergeTexts(...versions)
    );
  });
});
