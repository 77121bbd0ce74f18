import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parseFragment } from "parse5";
import { renderToHtml } from "./rendered_html.ts";

const splitWords = (text) => new Set(text.split(" "));
const ALLOWED_ELEMENTS = splitWords(
  "a abbr blockquote br code dd del details div dl dt em h1 h2 h3 h4 h5 h6 hr img input kbd label li mark ol p pre " +
    "slot span strong sub summary sup table tbody td th thead tr ul",
);
const ALLOWED_ATTRIBUTES = splitWords(
  "alt aria-hidden aria-label checked class data-label data-language data-slot disabled height href id open rel src " +
    "start tabindex title type width",
);
const MATH_ELEMENT = /^(?:m[a-z]+|none|span)$/;
const FORBIDDEN_MATH_ATTRIBUTE = /^(?:on.*|style|id|href|src|xlink.*)$/;
const VOID_ELEMENTS = splitWords("br hr img input");

/** Asserts that a browser finds only known markup in `html`, and that it needs no error recovery to build the tree. */
function assertNoActiveContent(html) {
  assert.doesNotMatch(html, /\0/);
  const ids = new Set();
  const checkChildren = ({ childNodes }, inMath) => {
    for (const node of childNodes) {
      const { nodeName, attrs, sourceCodeLocation } = node;
      if (nodeName === "#text") continue;
      const isMath = inMath || nodeName === "math";
      assert.ok(isMath ? MATH_ELEMENT.test(nodeName) : ALLOWED_ELEMENTS.has(nodeName), nodeName);
      assert.ok(isMath || VOID_ELEMENTS.has(nodeName) || sourceCodeLocation?.endTag, `${nodeName} is not closed`);
      for (const { name, value } of attrs) {
        assert.ok(isMath ? !FORBIDDEN_MATH_ATTRIBUTE.test(name) : ALLOWED_ATTRIBUTES.has(name), name);
        if (name === "href") assert.match(value, /^(#|https?:|\/\/|mailto:|tel:)/i);
        if (name === "src") assert.match(value, /^data:image\/(?!svg)/i);
        if (name === "id") assert.ok(ids.size < ids.add(value).size, `the id ${value} is repeated`);
      }
      checkChildren(node, isMath);
    }
  };
  checkChildren(parseFragment(html, { sourceCodeLocationInfo: true }), false);
}

async function assertInertForFragments(fragments, numRuns) {
  const text = fc.array(fc.constantFrom(...fragments), { maxLength: 14, size: "max" }).map((parts) => parts.join(""));
  const property = fc.asyncProperty(text, async (page) => assertNoActiveContent(await renderToHtml(page)));
  await fc.assert(property, { seed: 1, numRuns });
}

Deno.test("generated text renders without active content", async () => {
  const fragments = [
    ..."<>[]()\"'`*_|\\!#&\0 \n",
    ...[
      "<script>",
      "<code>",
      "<img/src=x onerror=y>",
      "<a name='x'>",
      "<!--",
      "[[",
      "]]",
      "](",
      "\n\n",
      "```",
      "> [!x]",
    ],
    ...["javascript:x", "java&#9;script:x", "&#106;avascript:x", "data:text/html,x", "data:image/svg+xml;base64,AA"],
    ...[
      "https://a.b/",
      "[a]: ",
      "[a]",
      "[^a]",
      "[^a]: ",
      "\n|-|-|\n",
      "---\na: ",
      "\n---\n",
      "# ",
      "{#",
      "&quot;",
      "\0" + "0\0",
    ],
  ];
  await assertInertForFragments(fragments, 4000);
});

Deno.test("generated HTML and extension syntax renders as balanced, known markup", () =>
  assertInertForFragments([
    ...["details", "summary", "kbd", "sub", "a", "abbr", "div"].flatMap((name) => [`<${name}>`, `</${name}>`]),
    ...['<a href="javascript:x">', '<a href="p" onclick=x>', "<a href='https://a.b/\"x'>", "<a id='\"x'>", "<br x>"],
    ...["<abbr title='\"><x>'>", "<img src=p width='1\"x'>", "<img src=' javascript:x'>", "<details open ontoggle=x>"],
    ...['{{% alert title="<x>" %}}', "{{% /alert %}}", "{{< tab '\"x >}}", "{{< /tab >}}", "<!-- c -->", "%%"],
    ...["[", "](p)", "[[p]]", "![[p]]", "[[#h]]", "^[", "]", "[^a]", "\n\n[^a]: ", " ^b\n", " #t", "==", "*", "$x$"],
    ...["\n", "\n\n", "\n- ", "\n> ", "\n> [!x]- ", "\n# h", "\n\n|a|\n|-|\n|", "x", "www.a.b "],
  ], 4000));

Deno.test("TeX cannot add links, ids, styles or elements", async () => {
  const formulas = String.raw`\href{javascript:x}{a} \url{javascript:x} \style{color:red}{a} \class{notice}{a} \id{x}{a}
    \includegraphics{x.png} \text{<script>x</script>} \label{x}\ref{x} \color{"onclick=x}a \tag{<b>}a \char"3c
    \fcolorbox{red}{blue}{a} \begin{align}a\label{x}\end{align} \cancel{a} \verb|<x>| \operatorname{<x>}`.split(/\s+/);
  for (const tex of formulas) assertNoActiveContent(await renderToHtml(`$$\n${tex}\n$$`));
});

Deno.test("script URLs and event handlers render without active content", async () => {
  const text = "<code> <img/src=x onerror=alert(1)> [a](&#106;avascript:x) <javascript:x> ![a](data:text/html,x)";
  assertNoActiveContent(await renderToHtml(text));
});
