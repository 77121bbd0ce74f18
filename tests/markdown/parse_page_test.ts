import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parsePage } from "../../src/markdown/mod.ts";

const HEADINGS_PAGE =
  '# A *b* `c_d` [e](f) #\n```\n# no\n```\nTwo\n---\n## <a name="x"></a> Vec<T> &amp; operator[]\n## Two\n## [[p|q]]';
const METADATA_PAGE = "\ufeff---\r\ntags: '#a, b c'\r\naliases: [X y]\r\nsuperseded_by: '[[new|n]]'\r\n---";

const listLinkTargets = (text) => parsePage(text).links.map(({ target }) => target);

Deno.test("links are extracted from every link syntax outside code", () => {
  for (
    const [text, expected] of [
      ["~~~sh\nif [[ -d out ]]; then :; fi\n~~~\nWrite `[[demo]]`; see [[real]].", ["real"]],
      ["[[a|alias]] [[b#Heading]] ![[c.png]] [[ d ]] [[#here]]", ["a", "b", "c.png", "d"]],
      ["| x | y |\n|---|---|\n| ` | [[a\\|b]] |\n| ` | z |", ["a"]],
      ['[a](x.md "title") [b](<y z.md#top>) [c](/w/a%20b?rev=2) [d](f(1).md)', ["x.md", "y z.md", "/w/a b", "f(1).md"]],
      ["[![alt](pic.png)](page.md) [[1]](note.md) [a](b\\_c&amp;d.md)", ["pic.png", "page.md", "note.md", "b_c&d.md"]],
      ["[a], [x][b]\n\n[a]: one.md 'title'\n[b]:\n  <two.md>\n[^1]: footnote\n", ["one.md", "two.md"]],
      ["[a](..\\ops\\db.md)", ["../ops/db.md"]],
      ["text\n[a]: not-a-definition.md", []],
      ["[a](https://example.com) [b](mailto:a@example.com) [c](#top) [d](//example.com) [e]()", []],
      ["\\[[a]] \\[b](c) <code>[[nodiscard]]</code> [[1,2],[3,4]] [[_TOC_]]", []],
      ["    [[indented]]\n\n- item\n\n      [[code]]\n\n  [[nested]]", ["nested"]],
      ["> ```\n> [[code]]\n> ```\n> [quoted\n> text](a.md)", ["a.md"]],
      ["`` a ` [[code]] `` [`x`](a.md) [[b#`y`]]", ["a.md", "b"]],
      ["# [[a]]\n\n<details>\n[[b]]\n</details>", ["a", "b"]],
      ["---\nsee: '[[it''s]]'\nsuperseded_by: adr/2 # why\n---\n", ["it's", "adr/2"]],
      ["---\nsuperseded_by: null\n---\n", []],
    ]
  ) {
    assert.deepEqual(listLinkTargets(text), expected, text);
    assert.deepEqual(listLinkTargets(`\ufeff${text.replaceAll("\n", "\r\n")}`), expected, `${text} with CRLF`);
  }
});

Deno.test("a link's span covers only its target", () => {
  const text = "---\r\na: b\r\n---\r\n😀 [[x#h|y]]\r\n> q\r\n> [t](<a b.md#c>)";
  const spans = parsePage(text).links.map(({ start, end, line }) => [text.slice(start, end), line]);
  assert.deepEqual(spans, [["x", 4], ["a b.md", 6]]);
});

Deno.test("emphasis markers directly after a heading's anchor are parsed in the context of the anchor", () => {
  assert.equal(parsePage('## <a name="x"></a>*#**').headings[0].text, "*#**");
});

Deno.test("heading text excludes markup", () => {
  const { headings } = parsePage(HEADINGS_PAGE);
  assert.deepEqual(headings.map(({ level, text, line }) => [level, text, line]), [
    [1, "A b c_d e", 1],
    [2, "Two", 5],
    [2, "Vec<T> & operator[]", 7],
    [2, "Two", 8],
    [2, "q", 9],
  ]);
});

Deno.test("heading slugs match GitHub's anchors", () => {
  const { headings } = parsePage(HEADINGS_PAGE);
  assert.deepEqual(headings.map(({ id }) => id), ["a-b-c_d-e", "two", "vect--operator", "two-1", "q"]);
});

Deno.test("front matter scalars remain strings", () => {
  assert.equal(parsePage("---\ntitle: 2027-01-02\n---\n").title, "2027-01-02");
});

Deno.test("invalid front matter is reported with its line number", () => {
  const invalidPage = parsePage("---\nkind: a\ntitle: Fix: cache keys\n---\nbody");
  assert.match(invalidPage.problems[0], /not valid YAML at line 3/);
  assert.deepEqual([invalidPage.frontMatter, invalidPage.bodyStart], [{ kind: "a" }, 39]);
});

Deno.test("oversized front matter is reported", () => {
  assert.match(parsePage(`---\na: ${"x".repeat(300_000)}\n---\n`).problems[0], /is over/);
});

Deno.test("metadata values are normalized", () => {
  const page = parsePage(METADATA_PAGE);
  assert.deepEqual([page.tags, page.aliases, page.supersededBy], [["a", "b", "c"], ["X y"], "new"]);
});

Deno.test("a page with a successor or a superseded status is superseded", () => {
  assert.ok(parsePage(METADATA_PAGE).superseded && parsePage("---\nstatus: Superseded\n---\n").superseded);
});

Deno.test("a page that starts with a horizontal rule has no front matter", () => {
  const page = parsePage("---\nSee [[a]].\n\n---\ntext");
  assert.deepEqual([page.bodyStart, page.problems, page.links.length], [0, [], 1]);
});

Deno.test("only the malformed entries of a sources list are reported", () => {
  const etag = "a".repeat(64);
  const page = parsePage(`---\nsources:\n- {path: a, etag: ${etag}}\n- b\n- {etag: x}\n- {path: c, etag: x}\n---\n`);
  assert.deepEqual(page.sources, [{ path: "a", etag }, { path: "b" }, { path: "c" }]);
  assert.equal(page.problems.length, 2);
});

Deno.test("a sources value that is not a list is reported", () => {
  assert.equal(parsePage("---\nsources: a.md\n---\n").problems.length, 1);
});

Deno.test("an empty sources key is valid", () => {
  assert.deepEqual(parsePage("---\nsources:\n---\n").problems, []);
});

Deno.test("any text parses to cloneable data with ordered spans", () => {
  const fragment = fc.constantFrom(
    ..."[]()`#>-!\\<|: a\n\t".split(""),
    "[[",
    "]]",
    "\r\n",
    "---\n",
    "```",
    "\ud800",
    "<!--",
  );
  return fc.assert(
    fc.property(fc.string({ unit: fragment, maxLength: 60, size: "max" }), (text) => {
      const page = parsePage(text);
      assert.deepEqual(structuredClone(page), page);
      for (const spans of [page.links, page.headings]) {
        const offsets = [0, ...spans.flatMap(({ start, end }) => [start, end]), text.length];
        assert.deepEqual(offsets, offsets.toSorted((a, b) => a - b));
      }
    }),
    { seed: 1, numRuns: 5000 },
  );
});

Deno.test("a link after unclosed or deeply nested markup is still found", () => {
  for (const unit of ["[a](", "> ", "- ", "[", "<!--", "<a b='", "[a]: b '\n"]) {
    assert.equal(listLinkTargets(`${unit.repeat(50_000)} [[last]]`).at(-1), "last", unit);
  }
});

Deno.test("a page whose lines end in a bare CR parses like one with LF", () => {
  const page = "---\ntitle: Queue\ntags:\n  - a\n---\n# Why\n\n```\n[[code]]\n```\n\nSee [[other]].\n\nHow\n---\n";
  assert.deepEqual(parsePage(page.replaceAll("\n", "\r")), parsePage(page));
});

Deno.test("a heading keeps its type arguments", () => {
  const text = "Return Promise<void> from Vec<Table> and Props<P>";
  assert.equal(parsePage(`# ${text}`).headings[0].text, text);
});
