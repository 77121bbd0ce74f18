import assert from "node:assert/strict";
import { mergeTexts } from "../../src/diff/mod.ts";

const TABLE = "| a | b |\n|---|---|\n| 1 | 2 |\n";
const SECTIONS = "## Allowed\n- read\n\n## Never\n- drop\n";
const wrapFrontMatter = (yaml) => `---\n${yaml}---\n# Page\n`;

/** Rows are `[base, first, second, expected]`. The result does not depend on which writer is `current`. */
const SYMMETRIC_MERGES = {
  "an appended item stays above an appended section": [
    "## Allowed\n- read\n",
    "## Allowed\n- read\n\n## Never\n- drop\n",
    "## Allowed\n- read\n- migrate\n",
    "## Allowed\n- read\n- migrate\n\n## Never\n- drop\n",
  ],
  "an appended item stays above a section appended along with an edit of the last item": [
    "## Allowed\n- read\n",
    "## Allowed\n- read replicas\n\n## Never\n- drop\n",
    "## Allowed\n- read\n- migrate\n",
    "## Allowed\n- read replicas\n- migrate\n\n## Never\n- drop\n",
  ],
  "an appended subsection stays under its parent": [
    "## A\n",
    "## A\n\n## B\n",
    "## A\n\n### A1\n",
    "## A\n\n### A1\n\n## B\n",
  ],
  "an appended row stays in its table": [
    TABLE,
    `${TABLE}\nNote.\n`,
    `${TABLE}| 3 | 4 |\n`,
    `${TABLE}| 3 | 4 |\n\nNote.\n`,
  ],
  "an appended line stays in its quote": ["> a\n", "> a\n\ntext\n", "> a\n> b\n", "> a\n> b\n\ntext\n"],
  "a nested item stays under its parent": ["- a\n", "- a\n- b\n", "- a\n  - a1\n", "- a\n  - a1\n- b\n"],
  "an appended item stays out of an appended list": [
    "Do:\n- a\n",
    "Do:\n- a\n\nAvoid:\n- x\n",
    "Do:\n- a\n- b\n",
    "Do:\n- a\n- b\n\nAvoid:\n- x\n",
  ],
  "a prepended item stays in its list": [
    "# T\n- a\n",
    "# T\n- z\n- a\n",
    "# T\nNote.\n\n- a\n",
    "# T\nNote.\n\n- z\n- a\n",
  ],
  "text stays out of an unclosed fence": ["# T\n", "# T\n```\ncode\n", "# T\ntext\n", "# T\ntext\n```\ncode\n"],
  "an item follows its renamed heading": [
    SECTIONS,
    SECTIONS.replace("Never", "Never in production"),
    `${SECTIONS}- truncate\n`,
    `${SECTIONS.replace("Never", "Never in production")}- truncate\n`,
  ],
  "an item follows the renamed heading of an empty section": [
    "## Todo\n",
    "## To do\n",
    "## Todo\n- a\n",
    "## To do\n- a\n",
  ],
  "an edited line follows a reworded heading": ["# A\nx\n", "# B\nx\n", "# A\ny\n", "# B\ny\n"],
  "an item of a subsection follows a new page title": [
    "# A\n## S\n- a\n",
    "# B\n## S\n- a\n",
    "# A\n## S\n- a\n- b\n",
    "# B\n## S\n- a\n- b\n",
  ],
  "an item follows its section into a group at a skipped level": [
    "# T\n\n### X\n- a\n\n### Y\n- b\n",
    "# T\n\n## Group\n### X\n- a\n\n### Y\n- b\n",
    "# T\n\n### X\n- a\n\n### Y\n- b\n- c\n",
    "# T\n\n## Group\n### X\n- a\n\n### Y\n- b\n- c\n",
  ],
  "an appended paragraph stays above an appended bold label": [
    "**Do**\n\nRead.\n",
    "**Do**\n\nRead.\n\n**Never**\n\nDrop.\n",
    "**Do**\n\nRead.\n\nMigrate.\n",
    "**Do**\n\nRead.\n\nMigrate.\n\n**Never**\n\nDrop.\n",
  ],
  "an appended paragraph stays above an appended HTML heading": [
    "<h2>Do</h2>\n",
    "<h2>Do</h2>\n\n<h2>Never</h2>\n",
    "<h2>Do</h2>\n\nMigrate.\n",
    "<h2>Do</h2>\n\nMigrate.\n\n<h2>Never</h2>\n",
  ],
  "a line of code stays under its indentation parent": [
    "allow:\n  - a\n",
    "allow:\n  - a\ndeny:\n  - b\n",
    "allow:\n  - a\n  - c\n",
    "allow:\n  - a\n  - c\ndeny:\n  - b\n",
  ].map((yaml) => `~~~yaml\n${yaml}~~~\n`),
  "an item can be added below a section that was commented out": [
    "## A\na\n\n## B\n- b\n",
    "<!--\n## A\na\n-->\n\n## B\n- b\n",
    "## A\na\n\n## B\n- b\n- c\n",
    "<!--\n## A\na\n-->\n\n## B\n- b\n- c\n",
  ],
  "a row follows a renamed column": [
    TABLE,
    TABLE.replace("a", "name"),
    `${TABLE}| 3 | 4 |\n`,
    `${TABLE.replace("a", "name")}| 3 | 4 |\n`,
  ],
  "a title can be added above another writer's edit": ["- a\n", "# T\n\n- a\n", "- a\n- b\n", "# T\n\n- a\n- b\n"],
  "a paragraph can be appended to the section before a deleted one": [
    SECTIONS,
    "## Allowed\n- read\n",
    SECTIONS.replace("## Never", "Note.\n\n## Never"),
    "## Allowed\n- read\n\nNote.\n",
  ],
  "a line stays a paragraph when the paragraph that it continued is removed": [
    "a\n\nx\n",
    "a\n",
    "a\n\nx\ny\n",
    "a\n\ny\n",
  ],
  "a retried append of a section that had merged adds nothing": [
    "# T\n",
    "# T\n\n## X\n\n- x\n\n## Y\n\n- y\n",
    "# T\n\n## Y\n\n- y\n",
    "# T\n\n## X\n\n- x\n\n## Y\n\n- y\n",
  ],
  "CRLF text without a final newline keeps its sections": [
    "## A\r\n- a",
    "## A\r\n- a\r\n\r\n## B\r\n- b",
    "## A\r\n- a\r\n- c",
    "## A\r\n- a\r\n- c\r\n\r\n## B\r\n- b",
  ],
  "lines that end in a bare CR merge": ["a\rb\r", "A\rb\r", "a\rB\r", "A\rB\r"],
  "adjacent keys merge with their comments, CRLF and BOM": [
    "\ufeff---\r\n# note\r\na:   1 # one\r\nb: '2'\r\nc: 3\r\n---\r\n",
    "\ufeff---\r\n# note\r\na:   1 # one\r\nb: '5'\r\nc: 3\r\n---\r\n",
    "\ufeff---\r\n# note\r\na:   1 # one\r\nb: '2'\r\n---\r\n",
    "\ufeff---\r\n# note\r\na:   1 # one\r\nb: '5'\r\n---\r\n",
  ],
  "front matter stays above text that the other writer prepended": [
    "\ufefftext\n",
    "\ufeff---\na: 1\n---\ntext\n",
    "\ufeffintro\n\ntext\n",
    "\ufeff---\na: 1\n---\nintro\n\ntext\n",
  ],
  "an appended list item stays under its key": [
    "t:\n  - a\n",
    "t:\n  - a\nu:\n  - x\n",
    "t:\n  - a\n  - b\n",
    "t:\n  - a\n  - b\nu:\n  - x\n",
  ]
    .map(wrapFrontMatter),
  "an appended field stays in its list item": [
    "code:\n  - path: a\n",
    "code:\n  - path: a\n  - path: b\n",
    "code:\n  - path: a\n    pin: p\n",
    "code:\n  - path: a\n    pin: p\n  - path: b\n",
  ].map(wrapFrontMatter),
  "an edited key follows a reordering": ["a: 1\nb: 2\n", "b: 2\na: 1\n", "a: 5\nb: 2\n", "b: 2\na: 5\n"].map(
    wrapFrontMatter,
  ),
};

/** Rows are `[base, current, mine, expected]`. The lines of `current` precede those of `mine`. */
const ORDERED_MERGES = {
  "two appends that each continue a list and add a section are interleaved": [
    "## A\n- a\n",
    "## A\n- a\n- b\n\n## B\nx\n",
    "## A\n- a\n- c\n\n## C\ny\n",
    "## A\n- a\n- b\n- c\n\n## B\nx\n\n## C\ny\n",
  ],
  "two appended paragraphs remain separate blocks": [
    "# T\n\n",
    "# T\n\nOne.\n",
    "# T\n\nTwo.\n",
    "# T\n\nOne.\n\nTwo.\n",
  ],
  "two appended tables remain separate blocks": [
    "# T\n",
    `# T\n${TABLE}`,
    "# T\n| c |\n|---|\n",
    `# T\n${TABLE}\n| c |\n|---|\n`,
  ],
  "a heading that both writers added appears once": [
    "# T\n\n## End\n",
    "# T\n\n## Notes\n\n- a\n\n## End\n",
    "# T\n\n## Notes\n\n- b\n\n## End\n",
    "# T\n\n## Notes\n\n- a\n- b\n\n## End\n",
  ],
  "front matter that both writers added becomes one block": [
    "# Page\n",
    ...["a: 1\n", "b: 2\n", "a: 1\nb: 2\n"].map(wrapFrontMatter),
  ],
  "a key that both writers added with one value appears once": [
    "a: 1\n",
    "s: x\na: 1\n",
    "a: 1\ns: 'x'\n",
    "s: x\na: 1\n",
  ].map(wrapFrontMatter),
  "additions to one block list merge": ["t:\n- a\n", "t:\n- a\n- b\n", "t:\n- a\n- c\n", "t:\n- a\n- b\n- c\n"].map(
    wrapFrontMatter,
  ),
  "additions to one flow list merge": ["t: [a]\n", "t: [a, b]\n", "t: [a, 'c, d']\n", "t: [a, b, 'c, d']\n"].map(
    wrapFrontMatter,
  ),
  "flow lists of tags that both writers added merge": ["", "tags: [a, b]\n", "tags: [c, a]\n", "tags: [a, b, c]\n"].map(
    wrapFrontMatter,
  ),
  "block lists of tags that both writers added after another key merge": [
    "a: 1\n",
    "a: 1\ntags:\n  - b\n",
    "a: 1\ntags:\n  - c\n",
    "a: 1\ntags:\n  - b\n  - c\n",
  ].map(wrapFrontMatter),
  "definitions of different footnotes merge": [
    "a\n\n",
    "a\n\n[^1]: A\n",
    "a\n\n[^2]: B\n",
    "a\n\n[^1]: A\n[^2]: B\n",
  ],
  "a block list that both writers added has the items of both": ["", "t:\n- b\n", "t:\n- c\n", "t:\n- b\n- c\n"].map(
    wrapFrontMatter,
  ),
};

const CONFLICTS = {
  "an item added below an inserted label": [
    "Allowed:\n- read\n- drop\n",
    "Allowed:\n- read\n\nNever:\n- drop\n",
    "Allowed:\n- read\n- drop\n- migrate\n",
  ],
  "an item added below a label inserted without a blank line": [
    "Allowed:\n- read\n- drop\n",
    "Allowed:\n- read\nNever:\n- drop\n",
    "Allowed:\n- read\n- drop\n- migrate\n",
  ],
  "an item added to a list that was replaced with its label": [
    "# R\n\nAllowed:\n- read\n",
    "# R\n\nNever:\n- drop\n",
    "# R\n\nAllowed:\n- read\n- migrate\n",
  ],
  "an item nested under a renamed label item": ["- Do:\n  - a\n", "- Avoid:\n  - a\n", "- Do:\n  - a\n  - b\n"],
  "a line edited under a negated heading": ["## Do\n- a\n", "## Do not\n- a\n", "## Do\n- b\n"],
  "an item added to a section that joined a negated group": [
    "# T\n### X\n- a\n",
    "# T\n## Never\n### X\n- a\n",
    "# T\n### X\n- a\n- b\n",
  ],
  "an item added to a list that was commented out": ["- a\n- b\n", "<!--\n- a\n- b\n-->\n", "- a\n- new\n- b\n"],
  "a paragraph added to text that moved into a details element": [
    "a\n\nb\n",
    "<details><summary>Old</summary>\n\na\n\nb\n\n</details>\n",
    "a\n\nnew\n\nb\n",
  ],
  "a line of code added under a renamed parent": ["allow:\n- a\n", "deny:\n- a\n", "allow:\n- a\n- b\n"]
    .map((yaml) => `~~~\n${yaml}~~~\n`),
  "one footnote defined twice": ["a\n\nb\n\nc\n", "a[^1]\n\nb\n\nc\n\n[^1]: A\n", "a\n\nb[^1]\n\nc\n\n[^1]: B\n"],
  "one link label defined twice": ["a\n\nb\n", "[X]: /a\n\na\n\nb\n", "a\n\nb\n\n[x]: /b\n"],
  "one flow list item replaced twice": ["t: [a]\n", "t: [b]\n", "t: [c]\n"].map(wrapFrontMatter),
  "an item added under a heading that was extended, moved and replaced": [
    "## Todo\n## B\n",
    "## Done\n## B\n## Todo later\n",
    "## Todo\n- a\n## B\n",
  ],
  "an item added to a deleted section": [SECTIONS, "## Allowed\n- read\n", `${SECTIONS}- truncate\n`],
  "an item added to a replaced section": [
    SECTIONS,
    "## Allowed\n- read\n\n## Owners\n- alice\n",
    `${SECTIONS}- truncate\n`,
  ],
  "an item added under a deleted heading": [SECTIONS, SECTIONS.replace("## Never\n", ""), `${SECTIONS}- truncate\n`],
  "an item added to a moved section": [
    `${SECTIONS}\n## Z\n- z\n- zz\n`,
    "## Allowed\n- read\n\n## Z\n- z\n- zz\n\n## Never\n- drop\n",
    `${SECTIONS}- truncate\n\n## Z\n- z\n- zz\n`,
  ],
  "an item added below an inserted heading": ["## A\n- a\n- b\n", "## A\n- a\n## B\n- b\n", "## A\n- a\n- b\n- c\n"],
  "an item added to a subsection that got another parent": [
    "## A\n### S\n- a\n",
    "## A\n## B\n### S\n- a\n",
    "## A\n### S\n- a\n- b\n",
  ],
  "an item added to a deleted list": ["Do:\n- a\n\nAvoid:\n- x\n", "Do:\n- a\n", "Do:\n- a\n\nAvoid:\n- x\n- y\n"],
  "an item nested under a deleted item": ["- a\n- b\n", "- a\n", "- a\n- b\n  - b1\n"],
  "a line added between deleted fence delimiters": ["```\na\nb\n```\n", "a\nb\n", "```\na\nx\nb\n```\n"],
  "a line added to text that became code": ["a\nb\n", "```\na\nb\n```\n", "a\nx\nb\n"],
  "an edited line that became a setext heading": ["a\nb\n\n---\n", "a\nb\n---\n", "A\nb\n\n---\n"],
  "a row added to a table that gained a column": [
    TABLE,
    "| a | b | c |\n|---|---|---|\n| 1 | 2 | x |\n",
    `${TABLE}| 3 | 4 |\n`,
  ],
  "a row added to a table whose columns were swapped": [
    TABLE,
    "| b | a |\n|---|---|\n| 2 | 1 |\n",
    `${TABLE}| 3 | 4 |\n`,
  ],
  "a row added to a deleted table": [`text\n\n${TABLE}`, "text\n", `text\n\n${TABLE}| 3 | 4 |\n`],
  "one heading added at two positions": ["## A\n## B\n", "## A\n## N\nx\n## B\n", "## A\n## B\n## N\ny\n"],
  "one key added with two values": ["a: 1\n", "s: x\na: 1\n", "a: 1\ns: y\n"].map(wrapFrontMatter),
  "one nested key added with two values": ["m:\n  a: 1\n", "m:\n  s: x\n  a: 1\n", "m:\n  a: 1\n  s: y\n"].map(
    wrapFrontMatter,
  ),
  "an item added to a deleted key": ["t:\n- a\nu:\n- x\n", "t:\n- a\n", "t:\n- a\nu:\n- x\n- y\n"].map(wrapFrontMatter),
  "an item added to a block list that became a flow list": ["t:\n  - a\n", "t: [a]\n", "t:\n  - a\n  - b\n"].map(
    wrapFrontMatter,
  ),
  "one comment edited twice": ["# a\nk: 1\n", "# b\nk: 1\n", "# c\nk: 1\n"].map(wrapFrontMatter),
};

for (const [title, [base, first, second, text]] of Object.entries(SYMMETRIC_MERGES)) {
  Deno.test(title, () => {
    assert.deepEqual(mergeTexts(base, first, second), { text });
    assert.deepEqual(mergeTexts(base, second, first), { text });
  });
}

for (const [title, [base, current, mine, text]] of Object.entries(ORDERED_MERGES)) {
  Deno.test(title, () => assert.deepEqual(mergeTexts(base, current, mine), { text }));
}

for (const [title, [base, first, second]] of Object.entries(CONFLICTS)) {
  Deno.test(`${title} is a conflict`, () => {
    for (const [current, mine] of [[first, second], [second, first]]) {
      const result = mergeTexts(base, current, mine);
      assert.ok(result.conflicts?.length > 0, result.text);
      for (const conflict of result.conflicts) {
        assert.notEqual(conflict.current, conflict.yours);
        assert.ok(current.split("\n").slice(conflict.line - 1).join("\n").startsWith(conflict.current));
        assert.ok(base.includes(conflict.base) && mine.includes(conflict.yours));
      }
    }
  });
}

const RENAMES = [
  ["Allowed", "ALLOWED!", true],
  ["Alowed", "Allowed", true],
  ["Recieve", "Receive", true],
  ["Set up", "Setup", true],
  ["1. Build", "2. Build", true],
  ["Allowed", "Allowed commands", true],
  ["Allowed", "Never do", false],
  ["Allowed", "Not allowed", false],
  ["Allowed", "Disallowed", false],
  ["Not allowed", "Allowed", false],
  ["Do", "Don’t", false],
  ["Included", "Excluded", false],
  ["Staging", "Production", false],
  ["v1.2", "v1.3", false],
  ["Tools", "Tools (deprecated)", false],
];

for (const [oldName, newName, isMerged] of RENAMES) {
  Deno.test(`an item added under "${oldName}", renamed "${newName}", ${isMerged ? "merges" : "is a conflict"}`, () => {
    for (const template of ["## NAME", "**NAME**", "<h2>NAME</h2>", "**NAME:**"]) {
      const [base, renamed] = [oldName, newName].map((name) => `${template.replace("NAME", name)}\n- a\n- b\n`);
      const expected = isMerged ? `${renamed}- c\n` : undefined;
      assert.equal(mergeTexts(base, renamed, `${base}- c\n`).text, expected, template);
      assert.equal(mergeTexts(base, `${base}- c\n`, renamed).text, expected, template);
    }
  });
}

Deno.test("a structural conflict shows the edits of both writers", () => {
  assert.deepEqual(mergeTexts(SECTIONS, "## Allowed\n- read\n", `${SECTIONS}- truncate\n`).conflicts, [
    { line: 3, base: "\n## Never\n- drop", current: "", yours: "\n## Never\n- drop\n- truncate" },
  ]);
});

Deno.test("a front matter conflict shows both values of the key", () => {
  assert.deepEqual(mergeTexts(...["a: 1\n", "s: x\na: 1\n", "a: 1\ns: y\n"].map(wrapFrontMatter)).conflicts, [
    { line: 2, base: "", current: "s: x", yours: "s: y" },
  ]);
});
