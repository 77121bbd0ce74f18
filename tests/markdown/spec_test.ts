import assert from "node:assert/strict";
import spec from "commonmark-spec";
import * as fc from "fast-check";
import { compareRendererWithIndex } from "./link_agreement.ts";
import { compareWithSpec } from "./spec_html.ts";

/** The numbers of the CommonMark examples whose HTML differs on purpose. docs/markdown.md lists the same kinds. */
const DELIBERATE_DIFFERENCES = {
  "raw HTML is not passed through": [
    ...Array.from({ length: 44 }, (_, index) => 148 + index),
    ...[21, 31, 201, 308, 309, 344, 475, 476, 477, 491, 494, 524, 536, 613, 614, 615, 616, 617, 623, 625, 626, 627],
    ...[628, 629, 630, 631, 642, 643],
  ],
  "bare URLs and email addresses are links": [602, 608, 611, 612],
  "other URL schemes are not links": [596, 598, 599, 601],
  "double brackets are wikilinks": [548, 559, 590],
  "#name is a tag": [64, 619],
  "a backslash in a destination is a slash": [202, 502],
  "an empty destination is the top of the page": [200, 485, 486, 487, 567],
  "an empty link text shows the destination": [484],
  "a missing anchor is marked as broken": [501],
};

Deno.test("the CommonMark examples render as specified, apart from the deliberate differences", async () => {
  const differingNumbers: number[] = [];
  for (const example of spec.tests) {
    const { actual, expected } = await compareWithSpec(example);
    if (actual !== expected) differingNumbers.push(example.number);
  }
  assert.deepEqual(differingNumbers, Object.values(DELIBERATE_DIFFERENCES).flat().sort((a, b) => a - b));
});

async function assertAgreement(markdown: string): Promise<boolean> {
  const { rendered, indexed } = await compareRendererWithIndex(markdown);
  assert.deepEqual(rendered, indexed, JSON.stringify({ markdown, rendered, indexed }));
  return indexed.links.length > 0;
}

Deno.test("the renderer and the index agree on the links and headings of every CommonMark example", async () => {
  for (const { markdown } of spec.tests) await assertAgreement(markdown.replaceAll("→", "\t"));
});

const FRAGMENTS = [
  ..."[]()!*_`$|\\^# \n\n\ta",
  ...["[[", "]]", "](", "\n\n", "\r\n", "==", "%%", "$$", "\n- ", "\n> ", "\n    ", "\n# ", "\n---\n", "\n```\n"],
  ...["[[@]]", "![[@]]", "[[@#h|[x] y]]", "[t](@)", "![t](@)", "[r]", "[t][r]", "\n\n[r]: @\n", "[[#a]]", "[t](#a)"],
  ...["[^n]", "\n[^n]: ", "^[", " ^id\n", "\n|a|b|\n|-|-|\n", "\n> [!tip] ", "www.example.com/", "<!--", "-->"],
  ...['<a href="@">', "</a>", '<img src="@">', "<code>", "</code>", "<details>", "<summary>", "</details>", "<div>"],
];

Deno.test("the renderer and the index agree on the links and headings of random text", async () => {
  let linkedTextCount = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(fc.constantFrom(...FRAGMENTS), { maxLength: 25, size: "max" }), async (fragments) => {
      let targetCount = 0;
      if (await assertAgreement(fragments.join("").replaceAll("@", () => `p${targetCount++}`))) linkedTextCount++;
    }),
    { seed: 1, numRuns: 3000 },
  );
  assert.ok(linkedTextCount > 1000, `only ${linkedTextCount} texts have a link`);
});
