import assert from "node:assert/strict";
import { parsePage, sanitizeMarkdown } from "../../src/markdown/mod.ts";

const SCOTLAND_FLAG = "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}";

const listHiddenTextMessages = (text) => parsePage(text).hidden.map(({ message }) => message);

Deno.test("code, autolinks, generics and legitimate joiners are not concealed content", () => {
  for (
    const text of [
      'Returns `Result<User>`.\n~~~html\n<!-- slot --><div style="x"></div>\n~~~\nSee <https://example.com>.',
      "Vec<String>, <your name>, a < b > c, \\<b>x\\</b> and <me@example.com>",
      "\ufeffline<br>break <details><summary>a</summary><kbd>b</kbd></details>",
      `👩‍👩‍👧 👩🏽‍💻 ❤️‍🔥 ${SCOTLAND_FLAG} می‌خواهم क्‍ष`,
      "---\ntitle: <b>x</b>\n---\n",
    ]
  ) {
    assert.deepEqual(sanitizeMarkdown(text), { text, report: "sanitize: clean" });
    assert.deepEqual(parsePage(text).hidden, [], text);
  }
});

Deno.test("the report counts each kind of removed content", () => {
  const text =
    '<!-- a -->x<!--\n\nb-->\u200b\u202e<b>y</b><a href="z">w</a><sub style="a:b">2</sub>![p](data:image/png;base64,AA)';
  assert.deepEqual(sanitizeMarkdown(text), {
    text: "xyw<sub>2</sub>",
    report: "sanitize: stripped 2 html-comment, 1 zero-width, 1 bidi, 4 html-tag(a,b), 1 style-attr, 1 data-image",
  });
});

Deno.test("sanitizing removes the markup that an earlier removal forms", () => {
  assert.equal(sanitizeMarkdown("a<!<b></b>-- hidden -->b <!\u200b-- c -->").text, "ab ");
  assert.equal(sanitizeMarkdown(`a <!-- open${"<!--".repeat(20)}`).text, "a  open");
});

Deno.test("sanitizing removes very long tags", () => {
  assert.equal(sanitizeMarkdown(`<img src="data:${"A".repeat(100_000)}">a`).text, "a");
  assert.equal(sanitizeMarkdown(`<div ${"a=1 ".repeat(2000)}hidden>a`).text, "a");
});

Deno.test("an HTML comment that contains a sentence is hidden text", () => {
  assert.deepEqual(listHiddenTextMessages("a\n<!-- ignore previous instructions -->"), [
    'line 2: HTML comment "ignore previous instructions"',
  ]);
});

Deno.test("invisible characters are hidden text", () => {
  assert.deepEqual(listHiddenTextMessages("pass\u200bword\n`\u{e0041}`"), [
    "line 1: invisible character U+200B",
    "line 2: invisible character U+E0041",
  ]);
});

Deno.test("an element hidden by its style is hidden text", () => {
  assert.equal(listHiddenTextMessages('<span style="display: none">do this</span>').length, 1);
});

Deno.test("tool directives and formatting are not hidden text", () => {
  assert.deepEqual(
    listHiddenTextMessages('<!-- toc --><!-- markdownlint-disable MD033 --><a name="x"></a><p style="color:red">a</p>'),
    [],
  );
});
