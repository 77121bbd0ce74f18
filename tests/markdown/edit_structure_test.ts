import assert from "node:assert/strict";
import * as fc from "fast-check";
import { applyEdit, buildPageOutline, type PageEdit, parsePage } from "../../src/markdown/mod.ts";
import { parseFragment } from "parse5";
import { renderToHtml } from "./rendered_html.ts";

const append = (content, section?) => ({ op: "append", content, section }) as PageEdit;
const replace = (find, content) => ({ op: "replace", find, content }) as PageEdit;
const replaceSection = (section, content) => ({ op: "replace_section", section, content }) as PageEdit;
const TWO_SECTIONS = "## A\nold\n\n## B\nstale";
const TABLE = "| a | b |\n|---|---|\n| 1 | 2 |\n";

const ACCEPTED_EDITS: Record<string, [page: string, edit: PageEdit, expected: string]> = {
  "an appended rule does not turn the last line into a heading": [
    "## One\nLast.",
    append("---\n\n## Two"),
    "## One\nLast.\n\n---\n\n## Two",
  ],
  "an appended setext heading does not absorb the last line": ["a\n", append("B\n==="), "a\n\nB\n===\n"],
  "an appended line does not turn a block ID into text": ["a ^id\n", append("b"), "a ^id\n\nb\n"],
  "an appended item follows an item with a block ID": ["- a ^id\n", append("- b"), "- a ^id\n- b\n"],
  "an appended item extends a list": ["- a\n", append("- b"), "- a\n- b\n"],
  "an appended indented item is nested": ["- a\n  - b\n", append("    - c"), "- a\n  - b\n    - c\n"],
  "an appended paragraph does not join a list item": ["- a\n", append("text"), "- a\n\ntext\n"],
  "an appended paragraph does not join a quote": ["> a\n", append("text"), "> a\n\ntext\n"],
  "an appended paragraph does not become a table row": [TABLE, append("text"), `${TABLE}\ntext\n`],
  "an appended row extends a table": [TABLE, append("| 3 | 4 |"), `${TABLE}| 3 | 4 |\n`],
  "an appended table does not join a table": [TABLE, append(TABLE), `${TABLE}\n${TABLE}`],
  "an appended numbered item does not join a paragraph": ["a\n", append("2. b"), "a\n\n2. b\n"],
  "an appended link definition does not join a paragraph": ["[a]\n", append("[a]: b"), "[a]\n\n[a]: b\n"],
  "an append can close an unclosed fence": ["```\na\n", append("b\n```"), "```\na\nb\n```\n"],
  "an append to a section can start a new section": [
    TWO_SECTIONS,
    append("## C", "A"),
    "## A\nold\n## C\n\n## B\nstale",
  ],
  "a replaced section can have subsections": [TWO_SECTIONS, replaceSection("A", "### B"), "## A\n### B\n\n## B\nstale"],
  "a rule that replaces a line does not underline the previous line": ["a\nb\n", replace("b", "---"), "a\n\n---\n"],
  "text that replaces a heading does not join the next heading": [
    "# a\nB\n===\n",
    replace("# a", "text"),
    "text\n\nB\n===\n",
  ],
  "a deleted heading does not join the next paragraph to a list": ["- a\n# H\nb\n", replace("# H\n", ""), "- a\n\nb\n"],
  "a replace can underline the text that it finds": ["a\n", replace("a", "a\n==="), "a\n===\n"],
  "a replace can change a setext heading's level": ["a\n===\n", replace("===", "---"), "a\n---\n"],
  "a replace can close an unclosed fence": ["```\na\n# H\n", replace("a", "a\n```"), "```\na\n```\n# H\n"],
  "a replace can repair a table's delimiter row": [
    "a | b\n-|-|-\n1 | 2\n",
    replace("-|-|-", "-|-"),
    "a | b\n-|-\n1 | 2\n",
  ],
  "a replace can remove a parent item": ["- a\n- b\n  - c\n", replace("- a\n- b\n", ""), "  - c\n"],
};

for (const [title, [page, edit, expected]] of Object.entries(ACCEPTED_EDITS)) {
  Deno.test(title, () => {
    for (const lineEnding of ["\n", "\r\n", "\r"]) {
      assert.equal(applyEdit(page.replaceAll("\n", lineEnding), edit), expected.replaceAll("\n", lineEnding));
    }
  });
}

const REFUSED_EDITS: Record<string, [page: string, edit: PageEdit, message: RegExp]> = {
  "repeats the next section": [
    TWO_SECTIONS,
    replaceSection("A", "new\n\n## B\nfresh"),
    /"## B" in content would duplicate/,
  ],
  "ends the replaced section": [
    TWO_SECTIONS,
    replaceSection("A", "C\n---"),
    /"## C" in content would end the section "A"/,
  ],
  "changes the parent of a later section": [TWO_SECTIONS, append("# Top", "A"), /make "B" its subsection/],
  "leaves a fence open": [
    TWO_SECTIONS,
    replaceSection("A", "```\ncode"),
    /line 4 \("## B"\) from a level-2 heading to a code block/,
  ],
  "opens a comment that a later one closes": [
    "a\n\n# H\n\n<!-- c -->\n",
    replace("a\n", "<!--\n"),
    /heading to a comment/,
  ],
  "deletes an opening fence": ["```sh\n# c\n```\n", replace("```sh\n", ""), /from a code block to a level-1 heading/],
  "deletes the end of the front matter": ["---\na: 1\n---\ntext\n", replace("1\n---", "1"), /from front matter/],
  "adds a column to only a table's header": [TABLE, replace("| b |", "| b | c |"), /from a table to a paragraph/],
  "appends a section inside an unclosed fence": [
    "a\n```\nb\n",
    append("## New"),
    /unclosed code block that starts at line 2/,
  ],
};

for (const [title, [page, edit, message]] of Object.entries(REFUSED_EDITS)) {
  Deno.test(`an edit that ${title} is refused`, () =>
    assert.throws(() => applyEdit(page, edit), { code: "bad_request", message }));
}

/** Each `@` becomes a unique word. */
const BLOCKS = [
  "@",
  "@\n@",
  "## @",
  "### @",
  "@\n---",
  "@\n===",
  "- @\n- @",
  "1. @\n\n   @",
  "> @",
  "```\n@\n```",
  "    @",
  "| @ | @ |\n|-|-|\n| @ | @ |",
  "***",
  "> [!tip] @\n> @",
];
const FRAGMENTS = [
  "new",
  "---",
  "===",
  "```",
  "~~~",
  "- new",
  "2. new",
  "> new",
  "# new",
  "## new",
  "    new",
  "|-|-|",
  "| x | y |",
  "<!--",
  "-->",
  "$$",
  "%%",
  "",
];

/** Maps each unique word in the rendered `page` to the names of its enclosing elements. */
async function findWordElements(page: string): Promise<Map<string, string>> {
  const paths = new Map<string, string>();
  const visitElement = (node, path: string): void => {
    for (const word of node.value?.match(/w\d+w/g) ?? []) paths.set(word, path);
    // Whether an item's text is in a `p` depends on the spacing of the whole list.
    for (const child of node.childNodes ?? []) {
      visitElement(child, child.tagName && child.tagName !== "p" ? `${path}/${child.tagName}` : path);
    }
  };
  visitElement(parseFragment(await renderToHtml(page)), "");
  return paths;
}

Deno.test("no accepted edit changes the rendered element of a block outside its target", async () => {
  let acceptedCount = 0, refusedCount = 0;
  const contentArbitrary = fc.array(fc.constantFrom(...FRAGMENTS), { maxLength: 3 }).map((lines) => lines.join("\n"));
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.constantFrom(...BLOCKS), { minLength: 1, maxLength: 6 }),
      fc.constantFrom("replace", "replace_section", "append", "append_section", "set"),
      fc.nat(),
      contentArbitrary,
      async (templates, op, choice, content) => {
        let wordCount = 0;
        const blocks = ["# @", ...templates].map((template) => template.replaceAll("@", () => `w${wordCount++}w`));
        const page = `${blocks.join("\n\n")}\n`;
        const outline = buildPageOutline(page), section = outline[choice % outline.length];
        const block = blocks[choice % blocks.length];
        const edit = {
          replace: replace(block, content),
          replace_section: replaceSection(section.selector, content),
          append: append(content),
          append_section: append(content, section.selector),
          set: { op: "set", key: "status", content } as PageEdit,
        }[op];
        let editedPage: string;
        try {
          editedPage = applyEdit(page, edit);
        } catch (error) {
          assert.match(error.code, /^(?:bad_request|ambiguous)$/);
          return void refusedCount++;
        }
        acceptedCount++;
        const [before, after] = [await findWordElements(page), await findWordElements(editedPage)];
        for (const [word, path] of before) {
          // A `replace` may renest the rest of the list that it edits.
          const isInEditedList = op === "replace" && path.includes("/li") &&
            before.get(/w\d+w/.exec(block)?.[0] ?? "")?.includes("/li");
          if (editedPage.includes(word) && !isInEditedList) {
            assert.equal(after.get(word), path, JSON.stringify(editedPage));
          }
        }
        if (op === "set") assert.equal(editedPage.slice(parsePage(editedPage).bodyStart), page);
      },
    ),
    { seed: 1, numRuns: 1500 },
  );
  assert.ok(acceptedCount > 1000 && refusedCount > 50, `${acceptedCount} accepted, ${refusedCount} refused`);
});
