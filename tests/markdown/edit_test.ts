import assert from "node:assert/strict";
import * as fc from "fast-check";
import {
  applyEdit,
  buildPageOutline,
  findHeadingSection,
  parsePage,
  setFrontMatterKey,
} from "../../src/markdown/mod.ts";

const DUPLICATE_HEADINGS_PAGE = "## Notes\none\n## Notes\ntwo";
const SELECTOR_PAGE = "# API\n## Risks (2026)\n## `a > b`\n## Notes\n# Web\n### Notes\n> # Quoted\n";

const captureReplaceError = (find) =>
  captureError(() => applyEdit("ttl: 5\naaa\n", { op: "replace", find, content: "" }));
const convertToCrlf = (text) => text.replaceAll("\n", "\r\n");

/** Returns the `code` and the `candidates` of the error that `action` throws. */
function captureError(action) {
  try {
    action();
  } catch ({ code, details }) {
    return [code, details.candidates];
  }
}

Deno.test("an edit changes only its target in LF and CRLF pages", () => {
  const createSetEdit = (key, content) => ({ op: "set", key, content });
  for (
    const [original, edit, expected] of [
      ["a\nb\nc\n", { op: "replace", find: "a\nb", content: "$& x\ny" }, "$& x\ny\nc\n"],
      ["a\nb\nc\n", { op: "replace", find: "\nb\n", content: "" }, "ac\n"],
      ["# A\n\nold\n## B\nx\n\n# C\n", { op: "replace_section", section: "A", content: "new" }, "# A\n\nnew\n\n# C\n"],
      ["# A\nold\n", { op: "replace_section", section: "A", content: "# A\n\nnew\n" }, "# A\nnew\n"],
      ["x\n# A", { op: "replace_section", section: "A", content: "new" }, "x\n# A\nnew"],
      ["# A\nold\n# B\n", { op: "replace_section", section: "A", content: "" }, "# A\n# B\n"],
      ["# A\nB\n===\n", { op: "append", section: "A", content: "new" }, "# A\nnew\n\nB\n===\n"],
      ["# A\n- 1\n\n# B\n", { op: "append", section: "A", content: "- 2" }, "# A\n- 1\n- 2\n\n# B\n"],
      ["a\n", { op: "append", content: "b" }, "a\nb\n"],
      ["a\nb", { op: "append", content: "c" }, "a\nb\nc"],
      ["\ufeffbody\n", createSetEdit("title", "Fix: cache keys"), "\ufeff---\ntitle: 'Fix: cache keys'\n---\nbody\n"],
      [
        "---\n# c\na:  'x # y'  # why\nb: 1.10\n---\n",
        createSetEdit("a", "[p, q]"),
        "---\n# c\na: [p, q]  # why\nb: 1.10\n---\n",
      ],
      ["---\na:\n- 1\n\n- 2\n\n# next\nb: 1\n---\n", createSetEdit("a", "true"), "---\na: true\n\n# next\nb: 1\n---\n"],
      ["---\n---\n", createSetEdit("see", "[[page]]"), "---\nsee: '[[page]]'\n---\n"],
      ["---\na: |\n  x\n  # y\nb: 1\n---\n", createSetEdit("a", "z\nw"), "---\na: |-\n  z\n  w\nb: 1\n---\n"],
    ]
  ) {
    assert.equal(applyEdit(original, edit), expected);
    assert.equal(applyEdit(convertToCrlf(original), edit), convertToCrlf(expected));
  }
});

Deno.test("a replace of missing text fails with the closest lines", () => {
  assert.deepEqual(captureReplaceError("ttl: 6"), ["not_found", ["ttl: 5", "aaa"]]);
});

Deno.test("a replace of repeated text is ambiguous", () => {
  assert.equal(captureReplaceError("aa")[0], "ambiguous");
});

Deno.test("a replace of empty text is rejected", () => {
  assert.equal(captureReplaceError("")[0], "bad_request");
});

Deno.test("a selector that matches duplicate headings fails with numbered selectors", () => {
  assert.deepEqual(captureError(() => findHeadingSection(DUPLICATE_HEADINGS_PAGE, "Notes")), ["ambiguous", [
    "Notes[1]",
    "Notes[2]",
  ]]);
  assert.deepEqual(captureError(() => findHeadingSection(DUPLICATE_HEADINGS_PAGE, "notes"))[0], "ambiguous");
});

Deno.test("a numbered selector edits one of several duplicate sections", () => {
  assert.equal(
    applyEdit(DUPLICATE_HEADINGS_PAGE, { op: "replace_section", section: "Notes[2]", content: "2" }),
    "## Notes\none\n## Notes\n2",
  );
});

Deno.test("a selector that matches no heading fails with the closest selectors", () => {
  assert.deepEqual(captureError(() => findHeadingSection("## Risks (2026)\nold", "Hazards")), ["not_found", [
    "Risks (2026)",
  ]]);
});

Deno.test("each selector form finds its heading", () => {
  for (
    const [selector, line] of [
      ["risks (2026)", 2],
      ["# Risks (2026)", 2],
      ["#risks-2026", 2],
      ["a > b", 3],
      ["`a > b`", 3],
      ["web > notes", 6],
      ["## Notes", 4],
      ["notes-1", 6],
    ]
  ) assert.equal(findHeadingSection(SELECTOR_PAGE, selector).heading.line, line, selector);
});

Deno.test("a heading in a block quote is not a section", () => {
  assert.equal(captureError(() => findHeadingSection(SELECTOR_PAGE, "Quoted"))[0], "not_found");
});

Deno.test("every selector in an outline finds its own section", () => {
  const heading = fc.tuple(
    fc.constantFrom("#", "##"),
    fc.constantFrom("A", "a", "A[1]", "A[2]", "a-1", "A > a", "", "!"),
  );
  return fc.assert(
    fc.property(fc.array(heading), (headings) => {
      const text = headings.map((parts) => `${parts.join(" ")}\nbody\n`).join("");
      for (const { selector, offset, length } of buildPageOutline(text)) {
        const { start, end } = findHeadingSection(text, selector);
        assert.deepEqual([start, end], [offset, offset + length]);
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});

Deno.test("setting a key is rejected if the front matter cannot be edited safely", () => {
  for (const text of ["---\n  a: 1\n  b: 2\n---\n", "---\n{a: 1}\n---\n"]) {
    assert.equal(captureError(() => setFrontMatterKey(text, "a", "2"))[0], "bad_request", text);
  }
});

Deno.test("setting a key changes only that key's value", () => {
  const scalar = fc.string({ unit: fc.constantFrom(..."a1: #'\"-[\n\\é".split(""), "---") });
  const value = fc.oneof(scalar, fc.array(scalar), fc.array(fc.record({ path: scalar }, { noNullPrototype: true })));
  return fc.assert(
    fc.property(value, value, (first, second) => {
      const page = "---\nbefore: 1 # c\nkey: x\nafter: 2\n---\nbody";
      const text = setFrontMatterKey(setFrontMatterKey(page, "key", first), "key", second);
      assert.deepEqual(parsePage(text).frontMatter.key, second);
      assert.ok(text.startsWith("---\nbefore: 1 # c\n") && text.endsWith("\nafter: 2\n---\nbody"));
    }),
    { seed: 1, numRuns: 1000 },
  );
});

Deno.test("an edit of a page with bare CRs matches the edit of its LF form", () => {
  const page = "---\nstatus: draft\n---\n# A\n\none\ntwo\n\n# B\n";
  const edits = [
    { op: "set", key: "status", content: "done" },
    { op: "append", section: "A", content: "three\nfour" },
    { op: "replace_section", section: "A", content: "new" },
    { op: "replace", find: "one\ntwo", content: "1\n2" },
  ];
  for (const edit of edits) {
    assert.equal(applyEdit(page.replaceAll("\n", "\r"), edit), applyEdit(page, edit).replaceAll("\n", "\r"));
  }
});
