import assert from "node:assert/strict";
import * as fc from "fast-check";
import { convertYfm } from "../../src/importers/yandex/yfm/mod.ts";

const convertSample = (yfm) => convertYfm(yfm, { rewriteLink: (url) => url, subpages: "- [Child](/w/child)" });

const CASES = {
  "a note": [
    "Before\n{% note warning %}\n\nOne\n\nTwo\n\n{% endnote %}\nAfter",
    "Before\n\n> [!WARNING]\n> One\n>\n> Two\n\nAfter",
  ],
  "a cut in a titled note": [
    '{% note tip "Read "this"" %}\n\n{% cut "More" %}\n\nInside\n\n{% endcut %}\n\nOutside\n\n{% endnote %}',
    '> [!TIP] Read "this"\n> > [!NOTE]- More\n> > Inside\n>\n> Outside',
  ],
  "a note with code, in a list": [
    "1. Step\n\n   {% note alert %}\n\n   ```sh\n   a\n\n     ++b++\n   ```\n\n   {% endnote %}\n\n2. Next",
    "1. Step\n\n   > [!CAUTION]\n   > ```sh\n   > a\n   > \n   >   ++b++\n   > ```\n\n2. Next",
  ],
  "a cut that starts a list item": ['- {% cut "T" %}\n\n  Text\n\n  {% endcut %}', "- > [!NOTE]- T\n  > Text"],
  "a cut on one line": ['{% cut "T" %}Text{% endcut %}', "**T** Text"],
  tabs: [
    "{% list tabs %}\n\n- Linux\n\n  - apt\n\n- **macOS** {selected}\n\n  brew\n\n{% endlist %}",
    "- **Linux**\n\n  - apt\n\n- **macOS**\n\n  brew",
  ],
  columns: [
    "{% layout gap=l %}\n{% block col=6 %}\nLeft\n{% endblock %}\n{% block %}\nRight\n{% endblock %}\n{% endlayout %}",
    "Left\n\nRight",
  ],
  "a table": [
    'Text\n#|\n|:{header-rows="1"}\n|| A | B ||\n||::{align="center"} `a|b` \\| c | > | extra ||\n|# {wide-content}\nAfter',
    "Text\n\n| A | B |  |\n| --- | --- | --- |\n| `a\\|b` \\| c |  | extra |\n\nAfter",
  ],
  "a table as the editor saves it": [
    "#|\n||\n\nName\n\n|\n\nSteps\n\n||\n||\n\n#1\n\n|\n\n- one\n- two\n\n||\n|#",
    "| Name | Steps |\n| --- | --- |\n| #1 | - one<br>- two |",
  ],
  "a table with code": [
    "#|\n|| Name | Call ||\n|| list |\n```\na | b\n```\n||\n|#",
    "**Name**\n\nlist\n\n**Call**\n\n```\na | b\n```",
  ],
  "a table in a table": ["#|\n|| outer |\n#|\n|| a | b ||\n|#\n||\n|#", "outer\n\n| a | b |\n| --- | --- |"],
  "a table in a note": ["{% note info %}\n\n#|\n|| a ||\n|#\n\n{% endnote %}", "> [!NOTE]\n> | a |\n> | --- |"],
  "image sizes": [
    '![a](a.png =100x200) ![b](b.png "B" =x50) ![c](c.png){width=100 height=9}',
    '![a](a.png) ![b](b.png "B") ![c](c.png)',
  ],
  styles: [
    "{red}(a (b) {green}(c)) ++under++ ==mark== ##mo\\_no## x^2^ H~2~O ~~gone~~",
    "a (b) c under **mark** `mo_no` x<sup>2</sup> H<sub>2</sub>O ~~gone~~",
  ],
  "files and frames": [
    '{% file src="/a/.files/b c.pdf" name="b [1].pdf" %} {% include page="/x" %}',
    "[b \\[1\\].pdf](/a/.files/b%20c.pdf) [/x](/x)",
  ],
  "headings, tasks and terms": [
    "##+ Plan {#p}\n\n[x] done {#here}\n\nA [term](*t).\n\n[*t]: Meaning",
    "## Plan\n\n- [x] done\n\nA term[^t].\n\n[^t]: Meaning",
  ],
  "toc and tree tags": ["{% toc %}\n\n{% tree %}", "- [Child](/w/child)"],
};

for (const [name, [yfm, markdown]] of Object.entries(CASES)) {
  Deno.test(`YFM: ${name}`, () => {
    assert.equal(convertSample(yfm).markdown, `${markdown}\n`);
    assert.equal(convertSample(`\uFEFF${yfm.replaceAll("\n", "\r\n")}\r\n`).markdown, `${markdown}\n`);
  });
}

Deno.test("YFM: code, formulas, URLs and text that resembles markup are unchanged", () => {
  for (
    const text of [
      "````md\n{% note info %}\n```\n#|\n|| a ||\n|#\n````",
      "Text\n\n    {% cut %} ++a++",
      "`{red}(a)` and ``==a` b==``",
      "$a^2^ + b$ and\n\n$$\nx^a^\n$$",
      "C++ and C++, a==b==c, 1 == 2 == 3, ~/a~b, \\++a++, {red}(open",
      "https://example.com/?a===b==&c=^d^/ [a](https://example.com/a_(b)?c=~d~)",
      "Title\n=====\n\n| a | b |\n|---|---|",
      "#|\n|| never | closed",
      "private \uE0000\uE001 signs",
    ]
  ) assert.equal(convertSample(text).markdown, `${text}\n`);
});

Deno.test("YFM: heading anchors and unconverted tags are reported", () => {
  const { markdown, anchors, unconverted } = convertSample(
    '## Как `это` работает {#how}\n\n{% wgrid id="7" %}\n\n`{% other %}`',
  );
  assert.deepEqual([[...anchors], unconverted], [[["how", "как-это-работает"]], ["wgrid"]]);
  assert.ok(markdown.includes('{% wgrid id="7" %}'));
});

Deno.test("YFM: arbitrary markup is converted without losing text", async () => {
  const arbitraryFragment = fc.constantFrom(
    ...[
      "{% note info %}",
      "{% endnote %}",
      '{% cut "t" %}',
      "{% endcut %}",
      "{% list tabs %}",
      "{% endlist %}",
      "{% block %}",
    ],
    ...[
      "#|",
      "|#",
      "||",
      "|",
      "```",
      "`",
      "$",
      "++",
      "==",
      "##",
      "^",
      "~",
      "{red}(",
      "(",
      ")",
      "[",
      "](",
      "\\",
      "- ",
      "> ",
      "  ",
    ],
    ...["\n", "\n", "\n", "\n\n", "WORD", "WORD", "WORD", "\n#|\n||", "||\n|#\n"],
  );
  await fc.assert(
    fc.property(fc.array(arbitraryFragment, { maxLength: 60, size: "max" }), (fragments) => {
      const yfm = fragments.map((text, index) => text === "WORD" ? `w${index}w` : text).join("");
      const { markdown } = convertSample(yfm);
      for (const word of yfm.match(/w\d+w/g) ?? []) assert.ok(markdown.includes(word), word);
      assert.doesNotMatch(markdown, /[\uE000\uE001]|undefined/);
    }),
    { seed: 7, numRuns: 3000 },
  );
});

Deno.test("YFM: nested blocks preserve their code", async () => {
  const arbitraryLeaf = fc.constantFrom("text", "```\n{% note %} ++a++ | b\n```", "`||` c");
  const { block } = fc.letrec((tie) => ({
    block: fc.oneof(
      { maxDepth: 4 },
      arbitraryLeaf,
      tie("block").map((inner) => `{% note info %}\n\n${inner}\n\n{% endnote %}`),
      tie("block").map((inner) => `{% list tabs %}\n\n- Tab\n\n${inner.replace(/^(?=.)/gm, "  ")}\n\n{% endlist %}`),
      fc.tuple(tie("block"), tie("block")).map(([a, b]) => `#|\n||\n\n${a}\n\n|\n\n${b}\n\n||\n|#`),
    ),
  }));
  await fc.assert(
    fc.property(block, (yfm) => {
      const { markdown } = convertSample(yfm);
      const code = "{% note %} ++a++ | b";
      assert.equal(markdown.split(code).length, yfm.split(code).length);
      assert.doesNotMatch(markdown.replaceAll(code, ""), /\{%|#\||\|#/);
    }),
    { seed: 7, numRuns: 500 },
  );
});

Deno.test("YFM: output size is linear in the input size for deep nesting", () => {
  for (const opening of ["{% note %}\nx\n", "#|\n||\n", `${" ".repeat(3)}{% cut %}\n\n`]) {
    const yfm = opening.repeat(5000) + "||\n|#\n".repeat(5000);
    assert.ok(convertSample(yfm).markdown.length < 20 * yfm.length);
  }
});
