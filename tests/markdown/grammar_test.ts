import assert from "node:assert/strict";
import Slugger from "github-slugger";
import * as fc from "fast-check";
import {
  findAnchors,
  type MarkdownNode,
  parseMarkdown,
  parsePage,
  resolveAnchor,
  visitNodes,
} from "../../src/markdown/mod.ts";

/** Formats a node as `Type(children)` or `Type"text"`, and a `Text` node as its quoted text. */
function formatNode(node: MarkdownNode): string {
  if ("children" in node) return `${node.type}(${node.children.map(formatNode).join(" ")})`;
  return (node.type === "Text" ? "" : node.type) + ("text" in node ? `'${node.text}'` : "");
}

const TREES: Record<string, [markdown: string, expected: string]> = {
  "inline math keeps its backslashes": [
    "$\\{1,2\\}$, $`a$b`$ and $n$th",
    "Paragraph(InlineMath'\\{1,2\\}' ', ' InlineMath'a$b' ' and ' InlineMath'n' 'th')",
  ],
  "prices are text": ["costs $5 and $10, or $5-$9", "Paragraph('costs $5 and $10, or $5-$9')"],
  "shell variables are text": ["$HOME/$USER ${a}/${b}", "Paragraph('$HOME/$USER ${a}/${b}')"],
  "an equals line in display math is not an underline": ["a\n$$\nx\n=\n- y\n$$", "Paragraph('a') MathBlock'x\n=\n- y'"],
  "display math can start inside a line": ["a $$\nx\n=\ny\n$$", "Paragraph('a ' InlineMath'x\n=\ny')"],
  "a math fence is display math": ["```math\nx\n```", "MathBlock'x'"],
  "an unclosed $$ does not absorb later blocks": ["$$\n\n# a", "Paragraph('$$') Heading('a')"],
  "a comment block can contain blank lines and headings": [
    "%%\n\n# a\n%%\nb",
    "CommentBlock'%%\n\n# a\n%%' Paragraph('b')",
  ],
  "a highlight can contain emphasis": ["==a *b*==", "Paragraph(Highlight('a ' Emphasis('b')))"],
  "equality operators are not a highlight": ["x==1 and y==2", "Paragraph('x==1 and y==2')"],
  "one or two tildes strike through": [
    "~a~ ~~b~~ ~5 to ~9",
    "Paragraph(Strikethrough('a') ' ' Strikethrough('b') ' ~5 to ~9')",
  ],
  "a footnote can have several paragraphs": [
    "a[^n][^x]\n[^n]: b\n\n    c\n\nd",
    "Paragraph('a' FootnoteReference '[^x]') FootnoteDefinition(Paragraph('b') Paragraph('c')) Paragraph('d')",
  ],
  "an inline footnote differs from a character class": [
    "a^[b c] ^[a-z]+",
    "Paragraph('a' InlineFootnote('b c') ' ^[a-z]+')",
  ],
  "a callout's title can be a heading": [
    "> [!tip] ### T\n> b",
    "Blockquote(CalloutTitle(Heading('T')) Paragraph('b'))",
  ],
  "a lazy line continues a callout": ["> [!tip]\nb", "Blockquote(CalloutTitle() Paragraph('b'))"],
  "only the first line of a quote starts a callout": [
    "> a\n>\n> [!tip]",
    "Blockquote(Paragraph('a') Paragraph('[!tip]'))",
  ],
  "a rule directly after a table is not an underline": [
    "p\n|a|\n|-|\n---",
    "Paragraph('p') Table(TableRow(TableCell('a'))) ThematicBreak",
  ],
  "a pipe in code does not add a surplus cell": [
    "|a|\n|-|\n|`x|y`|",
    "Table(TableRow(TableCell('a')) TableRow(TableCell(InlineCode'x|y')))",
  ],
  "a bare URL excludes trailing punctuation": [
    "(https://a.org/b_(c)).",
    "Paragraph('(' Link('https://a.org/b_(c)') ').')",
  ],
  "a package version is not an email address": ["a@b.org pkg@1.2.3", "Paragraph(Link('a@b.org') ' pkg@1.2.3')"],
};

for (const [title, [markdown, expected]] of Object.entries(TREES)) {
  Deno.test(title, () => {
    for (const lineEnding of ["\n", "\r\n"]) {
      const { children } = parseMarkdown(markdown.replaceAll("\n", lineEnding));
      assert.equal(children.map(formatNode).join(" ").replaceAll("\r", ""), expected);
    }
  });
}

const LINK_SOURCES: Record<string, [markdown: string, expected: string[]]> = {
  "parentheses after a reference link are prose": ["[API][a](beta)\n\n[a]: https://example.com", []],
  "an undefined reference does not hide the link after it": ["[API][a](beta)", ["beta"]],
  "a link's text can contain brackets": ["[a [b] c](u)", ["u"]],
  "an unused definition is not a link": ["[TODO]: tomorrow", []],
  "a definition with several uses is one link": ["[a] [b][a]\n\n[a]: <x y.md#h>", ["x y.md"]],
  "a wikilink uses the definition of its text": ["[[Graph View]]\n\n[graph view]: docs/graph.md", ["docs/graph.md"]],
  "an alias can contain brackets": ["[[t|[draft] plan]]\n\n|a|\n|-|\n|[[u\\|[x] y]]|\n|[[v|z]]|", ["t", "u", "v"]],
  "a footnote's second paragraph has links": ["[^1]: a\n\n    [[b]]", ["b"]],
  "HTML images and anchors are links": ["<img alt=x src='a&amp;b.png'> <A HREF=c.md?x>c</a>", ["a&amp;b.png", "c.md"]],
  "math, comments and code elements have no links": ["$g[n](z)$ %%[[a]]%% <!-- [[b]] --> <code>[[c]]</code>", []],
  "shell tests and character classes are not wikilinks": ['if [[ -f lock ]] || [[ $a == "b" ]]; [[:alpha:]]', []],
  "a link's text has no links except images": ["[[[a]] ![[b.png]]](c) ![[[d]]](e.png)", ["b.png", "c", "e.png"]],
};

for (const [title, [markdown, expected]] of Object.entries(LINK_SOURCES)) {
  Deno.test(
    title,
    () => assert.deepEqual(parsePage(markdown).links.map(({ start, end }) => markdown.slice(start, end)), expected),
  );
}

Deno.test("a link's anchor is decoded and has its own span", () => {
  const markdown = "[x](T.md#My%20Heading) [[T#A#B|c]] [[#^id]]";
  const { links, samePageLinks } = parsePage(markdown);
  assert.deepEqual(
    [...links, ...samePageLinks].map((
      { anchor, anchorSpan },
    ) => [anchor, markdown.slice(anchorSpan!.start, anchorSpan!.end)]),
    [["My Heading", "My%20Heading"], ["A#B", "A#B"], ["^id", "^id"]],
  );
});

Deno.test("inline tags follow the declared tags and exclude other uses of #", () => {
  const markdown = "---\ntags: [a]\n---\n#A #b/c. **#d** #12 e#f `#g` \\#h #include #1a2b3c [#i](j) <span>#к</span>";
  assert.deepEqual(parsePage(markdown).tags, ["a", "b/c", "d", "к"]);
});

Deno.test("a block ID names its paragraph, its item or the block before it", () => {
  const markdown = "a ^p\n\n- b ^i\n  - c\n\n|d|\n|-|\n^t\n";
  assert.deepEqual(
    findAnchors(parseMarkdown(markdown)).map(({ id, node }) => [id, markdown.slice(node.start, node.end)]),
    [["^p", "a ^p"], ["^i", "- b ^i\n  - c"], ["^t", "|d|\n|-|"]],
  );
});

Deno.test("an anchor resolves by slug, text, custom ID or heading path", () => {
  const { anchors } = parsePage("# A\n## Notes\n# B: why? {.x #own}\n## Notes\n# C# tips\n<a name=Old></a> ^id");
  const expectedIds = {
    "notes-1": "notes-1",
    Notes: "notes",
    "B why#Notes": "notes-1",
    own: "b-why",
    "C# tips": "c-tips",
    Old: "Old",
    "^id": "^id",
    "A#own": undefined,
    missing: undefined,
  };
  for (const [anchor, id] of Object.entries(expectedIds)) assert.equal(resolveAnchor(anchors, anchor)?.id, id, anchor);
});

Deno.test("heading IDs equal those of github-slugger", () => {
  const title = fc.oneof(fc.string({ unit: "grapheme-ascii" }), fc.constantFrom("a", "a-1", "A", "É é"));
  fc.assert(
    fc.property(fc.array(title), (titles) => {
      const slugger = new Slugger();
      const { headings } = parsePage(titles.map((text) => `# ${text}\n`).join(""));
      for (const { id, text } of headings) assert.equal(id, slugger.slug(text));
    }),
    { seed: 1, numRuns: 300 },
  );
});

/** With quadratic work, each of these texts would take minutes. */
const HOSTILE_UNITS = [
  "[a](",
  "[a](<",
  '[a](b "',
  "[[a|[",
  "![",
  "^[",
  "a* ",
  "*a _b ",
  "*",
  "[*](a)b* ",
  "$a ",
  "$$ a\n",
  "<!--",
  "<a b='",
  "<code>",
  "www.a_",
  "a@",
  " ",
  "`a``",
];

Deno.test("hostile text parses to a shallow tree", () => {
  const nestedTexts = [["*a ", " a*"], ["![", "](a)"], ["**", "**"], ["> - ", ""]].map(([opener, closer]) =>
    `${opener.repeat(20_000)}a${closer.repeat(20_000)}`
  );
  for (const text of [...HOSTILE_UNITS.map((unit) => `a${unit.repeat(40_000)}a\nb`), ...nestedTexts]) {
    const depths = new Map<MarkdownNode | undefined, number>();
    visitNodes(parseMarkdown(text), (node, parent) => {
      depths.set(node, (depths.get(parent) ?? 0) + 1);
      assert.ok(depths.get(node)! < 400, text.slice(0, 20));
    });
  }
});

Deno.test("a long paragraph keeps all of its emphasis", () => {
  const [paragraph] = parseMarkdown("**a** and *b _c_*\n".repeat(2000)).children;
  assert.equal(formatNode(paragraph).match(/Strong|Emphasis/g)!.length, 6000);
});
