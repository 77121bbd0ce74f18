import assert from "node:assert/strict";
import { parsePage } from "../../src/markdown/mod.ts";
import { escapeHtmlAndInvisibleCharacters, renderPage } from "../../src/markdown/render/mod.ts";
import { renderToCompactHtml, renderToHtml } from "./rendered_html.ts";

/** Asserts that the compact HTML of each key of `cases` includes its value. */
async function assertRendered(cases) {
  for (const [text, expected] of Object.entries(cases)) {
    const html = await renderToCompactHtml(text);
    assert.ok(html.includes(expected), `${JSON.stringify(text)} rendered as ${html}`);
  }
}

Deno.test("each supported syntax renders to its HTML", () =>
  assertRendered({
    "~~a~~ **b** _c_ `d`": "<del>a</del> <strong>b</strong> <em>c</em> <code>d</code>",
    "| a |\n|--:|\n| b |": '<td class="right">b</td>',
    "| a |\n|---|\n| b<br>**c<BR />d** |": "<td>b<br><strong>c<br>d</strong></td>",
    "| a | b |\n|---|---|\n| c |": "<td>c</td><td></td>",
    "- [x] done": 'checked aria-label="Done"> done',
    "3. c": '<ol start="3">',
    "- a\n- b": "<li>a</li><li>b</li>",
    "- a\n\n- b": "<li><p>a</p></li>",
    "see www.example.com": '<a href="http://www.example.com"',
    "AT&amp;T &copy; &amp;lt; \\*": "AT&amp;T © &amp;lt; *",
    "```c++ title=x\na<b\n```": 'c++ title=x</span><pre tabindex="0"><code data-language="c++">a&lt;b</code>',
    "a ==b *c*== d": "a <mark>b <em>c</em></mark> d",
    "a #infra/redis": '<a class="tag" data-slot>#infra/redis</a>',
    "a %%b%% c": "<p>a ‹comment› c</p>",
  }));

Deno.test("a callout has a title with Markdown", () =>
  assertRendered({
    "> [!WARNING]\n> Hot": '<div class="callout warning"><p class="callout-title"><span>Warning</span></p><p>Hot</p>',
    "> [!tip]- A *title*\n> Body": '<summary class="callout-title"><span>A <em>title</em></span></summary><p>Body</p>',
    "> [!tip] ### Title\n> Body": '<div class="callout-title"><h3 id="title">Title</h3></div><p>Body</p>',
  }));

Deno.test("headings, blocks and HTML anchors are link targets", async () => {
  await assertRendered({
    "## Some Heading\n[[#Some Heading]]": '<a href="#some-heading">Some Heading</a>',
    "## A\n### N\n## B\n### N\n[[#B#N]]": '<a href="#n-1">',
    '## <a name="old"></a> New': '<span id="old"></span> New',
    "## New {.wide #old}": '<h2 id="new">New ‹attributes›</h2>',
    '<div id="box">a</div>': '<span id="box"></span>',
    "text ^id": '<span class="block-target" id="^id"></span><p>text',
    "- item ^id\n\n[[#^id]]": '<li id="^id">item',
  });
  assert.match(await renderToHtml("## New {#old}"), /<h2 id="new">New<a class="anchor" id="old" href="#old"/);
});

Deno.test("a front matter value that is a link is rendered as one", () =>
  assertRendered({
    "---\nup: [[t]]\n---\n": "<dd><a data-slot>t</a></dd>",
    '---\nup: "[a *b*](t.md)"\n---\n': "<dd><a data-slot>a b</a></dd>",
    '---\nup: "[a](javascript:x)"\n---\n': "<dd>a‹link›</dd>",
  }));

Deno.test("a page cannot define an id twice, or an id of the interface", async () => {
  const html = await renderToHtml('<a id="ui:contents"></a><a id="note:1"></a><a id="x"></a><a name="x"></a>');
  assert.deepEqual(html.match(/ id="[^"]*"/g), [' id="x"']);
});

Deno.test("a link to a missing anchor of the same page has no href", () =>
  assertRendered({ "[a](#nowhere)": '<a class="broken" title="This page has no heading or anchor nowhere">a</a>' }));

Deno.test("footnotes are numbered in the order of their references", async () => {
  const html = await renderToHtml("a[^z] b^[inline] c[^y] d[^z]\n\n[^y]: why\n[^z]: zed");
  assert.equal(html.replace(/<[^>]*>|↩\ufe0e/g, "").replace(/\s+/g, " "), "a1 b2 c3 d1 zed 2 inline why ");
});

Deno.test("a footnote links back to each of its references", async () => {
  const html = await renderToHtml("a[^n] b[^n]\n\n[^n]: word");
  const findValues = (pattern) => Array.from(html.matchAll(pattern), ([, value]) => value);
  assert.deepEqual(findValues(/ id="([^"]*)"/g), ["note:1:1", "note:1:2", "note:1"]);
  assert.deepEqual(findValues(/ href="#([^"]*)"/g), ["note:1", "note:1", "note:1:1", "note:1:2"]);
});

Deno.test("a footnote can have several paragraphs and reference another footnote", () =>
  assertRendered({
    "a[^n]\n\n[^n]: one\n\n    two": '<li id="note:1"><p>one</p><p>two <a class="note-back"',
    "a[^n]\n\n[^m]: inner\n[^n]: outer[^m]": '<li id="note:2"><p>inner',
  }));

Deno.test("allowed HTML elements are rendered", () =>
  assertRendered({
    "<kbd>Ctrl</kbd> H<sub>2</sub>O x<SUP>*n*</SUP>": "<kbd>Ctrl</kbd> H<sub>2</sub>O x<sup><em>n</em></sup>",
    '<abbr title="a &quot;b">AB</abbr>': '<abbr title="a &quot;b">AB</abbr>',
    "b<br>c": "<p>b<br>c</p>",
    '<a href="page.md" target="_blank">a</a>': "<p><a data-slot>a</a></p>",
    '<a href="https://a.example"><img src="p.png"></a>': 'rel="noreferrer nofollow"><slot></slot></a>',
    "<details open>\n<summary>A `b`</summary>\n\n- c\n\n</details>\n\nd":
      '<details class="disclosure" open><summary>A <code>b</code></summary><ul><li>c</li></ul></details><p>d</p>',
    "<details>a<details><summary>b</summary>c</details></details>":
      '<summary>Details</summary><p>a</p><details class="disclosure"><summary>b</summary><p>c</p></details></details>',
    "| a |\n|-|\n| <details><summary>b</summary>c</details> |": '<td><details class="disclosure"><summary>b',
  }));

Deno.test("other HTML becomes a marker", () =>
  assertRendered({
    '<span class="caption">a</span> b': "<p>‹span›a b</p>",
    '<kbd onclick="x">a</kbd>': "<kbd>a</kbd>‹kbd›",
    '<a href="javascript:x">a</a>': "<p>a‹link›</p>",
    "<!-- a -->\n\n<!-- b -->": '<p class="markers">‹comment› ‹comment›</p>',
    'a <span class="b"><!-- c -->': "a ‹span›‹comment›",
    "<script>\na\n\nb\n</script>": '<p class="markers">‹script›</p>',
    "<table>\n<tr><td>a</td><td>b</td></tr>\n<tr><td>c</td></tr>\n</table>": "<p>‹tr›a‹td›b</p><p>‹tr›c</p>",
  }));

Deno.test("a type argument that is named like an element is text", () =>
  assertRendered({
    "Props<P> and Vec<Style>": "<p>Props&lt;P&gt; and Vec&lt;Style&gt;</p>",
    "a<Summary>b</Summary>": "<div>‹summary›<p>b</p></div>",
  }));

Deno.test("an unclosed tag encloses nothing", () =>
  assertRendered({
    "Vec<String> and <details> stay": "<p>Vec&lt;String&gt; and &lt;details&gt; stay</p>",
    "*<sub>a* b</sub>": "<p><em>‹sub›a</em> b</p>",
  }));

Deno.test("Hugo shortcodes are rendered as their common meaning, or as markers", () =>
  assertRendered({
    '{{% alert title="Mind" color="warning" %}} a {{% /alert %}}':
      '<div class="callout warning"><p class="callout-title"><span>Mind</span></p><p> a </p></div>',
    '{{< tabpane text=true >}} {{% tab "Go" %}}\n\na\n\n{{% /tab %}} {{< /tabpane >}}':
      '<div><div class="tab"><p class="tab-title">Go</p><p>a</p></div></div>',
    "---\nvers: {otel: 1.10}\n---\nv{{% param vers.otel %}}": "<p>v1.10</p>",
    "---\nnote: See [a](b).\n---\n{{% param note %}}": "<p>See a.</p>",
    '{{% tab header="Maven (`pom.xml`)" %}}a{{% /tab %}}': '<p class="tab-title">Maven (pom.xml)</p>',
    "a\n\n    {{% tab Go %}}\n\nb": "‹tab Go›",
    "a {{< youtube abc >}} `{{< b >}}`": "<p>a ‹youtube abc› <code>{{&lt; b &gt;}}</code></p>",
  }));

Deno.test("a tab whose closing shortcode is in an indented code block encloses nothing", () =>
  assertRendered({
    "{{% tab A %}}\n\na\n\n    {{% /tab %}} text {{% tab B %}}\n\nb\n\n{{% /tab %}}": "‹tab A›",
  }));

Deno.test("a link to an anchor that a site generator may define is marked as outside, not as broken", () =>
  assertRendered({
    "[a](#setup)\n\n{{% include setup.md %}}":
      '<a class="outside" title="The anchor setup is not defined in the text of this page">a</a>',
    "[a](#tab/linux)": '<a class="outside"',
  }));

Deno.test("an image's size and alternative text are separated", async () => {
  const cases = {
    "![alt|100](p.png)": ["alt", 100, undefined],
    "![[p.png|100x50]]": ["", 100, 50],
    "![[p.png|alt|100]]": ["alt", 100, undefined],
    "![1](p.png)": ["1", undefined, undefined],
    "![a *b*](p.png)": ["a b", undefined, undefined],
    "![alt|100](https://a.example/p.png)": ["alt", 100, undefined],
    '<img src="p.png" alt="alt" width="32px" height="50%">': ["alt", 32, undefined],
  };
  for (const [text, expected] of Object.entries(cases)) {
    const { slots: [{ label, width, height }] } = await renderPage(text);
    assert.deepEqual([label, width, height], expected, text);
  }
});

Deno.test("an anchor selects its section or block", async () => {
  const text = "## A\n### N\na\n## B\n### N\n[b][r]\n#### Deep\n## C\nc ^p\n\n1. d\n2. e ^i\n\n[r]: /x";
  const cases = {
    "B#N": '<h3 id="n-1">N</h3><p><a data-slot>b</a></p><h4 id="deep">Deep</h4>',
    "^p": '<span class="block-target" id="^p"></span><p>c </p>',
    "^i": '<ol start="2"><li id="^i">e </li></ol>',
  };
  for (const [anchor, expected] of Object.entries(cases)) {
    assert.equal(await renderToCompactHtml(text, anchor), expected);
  }
  assert.equal(await renderPage(text, "missing"), undefined);
});

Deno.test("TeX is rendered as MathML", () =>
  assertRendered({
    "$\\{1,2\\}$": ">{</mo><mn>1,2</mn>",
    "$$\na\n=\nb\n$$": '<math display="block"',
    "```math\n\\frac12\n```": "<mfrac>",
    "$\\begin{alignedat}{2}a&=b\\\\c&=d\\end{alignedat}$": "<mtable",
    "$\\sum_{\\substack{a\\\\b}}$": "<mtable",
    "costs $5 and $10": "<p>costs $5 and $10</p>",
    "$\\newcommand{\\R}{\\sqrt{r}}$ then $\\R$": "<msqrt>",
    "$\\color{red}x$": 'mathcolor="#ff0000"',
  }));

Deno.test("an invalid formula is displayed as source with the cause", () =>
  assertRendered({
    "$\\nope{x}$": '<code class="math-error" title="Unsupported function name: \\nope">\\nope{x}</code>',
  }));

Deno.test("the size of an array is bounded", async () => {
  const formulas = [
    `\\begin{matrix}${"&".repeat(2000)}${"\\\\".repeat(2000)}\\end{matrix}`,
    "\\begin{alignedat}{999999999}a\\end{alignedat}",
    "\\def\\a#1#2{#1{alignedat}{9e9}}\\a\\begin{matrix}a\\end{alignedat}",
  ];
  for (const tex of formulas) assert.match(await renderToHtml(`$${tex}$`), /class="math-error"/, tex);
});

Deno.test("the expansion of macros is bounded", async () => {
  for (const tex of ["\\def\\a{\\a}\\a", "\\def\\a#1{\\a{#1#1#1#1}}\\a x", `\\def\\a{${"x".repeat(5000)}\\a}\\a`]) {
    assert.match(await renderToHtml(`$${tex}$ $y$`), /class="math-error" title="[^"]*many.*<mi>y<\/mi>/, tex);
  }
});

Deno.test("text that other Markdown viewers hide is visible", async () => {
  const cases = [
    "<!-- SECRET -->",
    "<div hidden>\nSECRET\n</div>",
    '<span title="SECRET">a</span>',
    "[//]: # (SECRET)",
    "[a]\n\n[a]: /x\n[SECRET]: /x",
    "[a]\n\n[a]: /x\n[a]: /SECRET",
    "| a |\n|---|\n| b | SECRET |",
    "| a |\n|---|\n| b <br SECRET> |",
    "```js SECRET\n```",
    "[](SECRET)",
    "[^unused]: SECRET",
    "a[^n]\n\n[^n]: b\n[^n]: SECRET",
    "%%\nSECRET\n%%",
    '<kbd title="SECRET">a</kbd>',
    '<abbr title="a" title="SECRET">a</abbr>',
    '<img src="p.png" data-x="SECRET">',
    '<details data-x="SECRET">a</details>',
    "{{% alert x=SECRET %}}a{{% /alert %}}",
    "{{% alert %}}a{{% /alert SECRET %}}",
    "[a][b]\n\n[b]: javascript:SECRET",
    "$$\nx % SECRET\n$$",
    "$\\phantom{SECRET}$",
    "---\na: b # SECRET\n---\n",
    "---\na: b: SECRET\n---\n",
  ];
  for (const text of cases) assert.match((await renderToHtml(text)).replace(/<[^>]*>/g, ""), /SECRET/, text);
});

Deno.test("a referenced link definition is not displayed", async () => {
  assert.doesNotMatch(await renderToHtml("[a] [b][C d]\n\n[A]: /x\n[c  D]: /y"), /class="raw"/);
});

Deno.test("invisible characters are displayed as code points", async () => {
  assert.match(await renderToHtml("a\u200bb &#x202e; `\u{e0041}` \x1b"), /U\+200B.*U\+202E.*U\+E0041.*U\+001B/);
});

Deno.test("joiners in emoji and Persian text are preserved", () => {
  assert.equal(escapeHtmlAndInvisibleCharacters("👩‍💻 می‌خواهم"), "👩‍💻 می‌خواهم");
});

Deno.test("the expansion of invisible characters is bounded", () => {
  assert.ok(escapeHtmlAndInvisibleCharacters("a\0".repeat(1_000_000)).length < 3_000_000);
});

Deno.test("a run of invisible characters is collapsed into one marker", () => {
  assert.match(escapeHtmlAndInvisibleCharacters("\u{e0041}".repeat(9)), /data-label="9 invisible characters"/);
});

Deno.test("angle brackets in code are escaped", async () => {
  assert.match(
    await renderToHtml("Returns `Result<User>`.\n~~~html\n<!-- slot -->\n~~~\nSee <https://example.com>."),
    /Result&lt;User&gt;/,
  );
});

const LINKED_PAGE = "---\ntitle: T\n---\n# Top\n\n## Notes\n\n> ## Notes\n\n## `a<b>` & [[x|y]] ##\n\nC #\n===\n\n" +
  "[[a b#c|d]] ![[e.png]] [f](g%20h.md?x#y) `[[no]]` [[1]](i) [j][k]\n\n| t |\n|---|\n| [[l\\|m]] |\n\n[k]: <n o>\n";

Deno.test("a leading level-1 heading is the title heading", async () => {
  assert.equal((await renderPage(LINKED_PAGE)).titleHeading.text, "Top");
});

Deno.test("rendered heading anchors match those of the parser", async () => {
  assert.deepEqual(
    (await renderPage(LINKED_PAGE)).headings.map(({ id }) => id),
    parsePage(LINKED_PAGE).headings.map(({ id }) => id).slice(1),
  );
});

Deno.test("rendered link targets match those of the parser", async () => {
  assert.deepEqual(
    (await renderPage(LINKED_PAGE)).slots.map(({ linkTarget }) => linkTarget.target).sort(),
    parsePage(LINKED_PAGE).links.map(({ target }) => target).sort(),
  );
});

Deno.test("a BOM and CRLF line endings do not change the HTML", async () => {
  assert.equal(await renderToHtml(`\ufeff${LINKED_PAGE.replaceAll("\n", "\r\n")}`), await renderToHtml(LINKED_PAGE));
});

Deno.test("rendering returns undefined if the output would exceed the budget", async () => {
  const sparseTable = `${"|a".repeat(1000)}|\n${"|-".repeat(1000)}|\n${"x\n".repeat(3000)}`;
  const repeatedUrl = `${"[a] ".repeat(2000)}\n\n[a]: /${"x".repeat(5000)}`;
  const repeatedParameter = `---\na: ${"x".repeat(20_000)}\n---\n${"{{% param a %}}".repeat(2000)}`;
  for (const text of [sparseTable, repeatedUrl, repeatedParameter]) assert.equal(await renderPage(text), undefined);
});

Deno.test("the nesting depth of the output is bounded", async () => {
  const count = 2000;
  for (const [open, close] of [[">", ""], ["<details>", "</details>"], ["<sub>", "</sub>"]]) {
    const html = await renderToHtml(`${open.repeat(count)} a ${close.repeat(count)}`);
    assert.ok(html.match(/<(?:blockquote|details|sub)\b/g).length < 100, open);
  }
});
