import assert from "node:assert/strict";
import * as fc from "fast-check";
import { load } from "js-yaml";
import { coversFile, formatCitation, getLiteralPrefix, parseCitation } from "../../src/citations/citation.ts";
import { computeTokenFingerprint, findFingerprintMatches } from "../../src/citations/pin.ts";

Deno.test("each anchor syntax is parsed", () => {
  for (
    const [entry, citation] of Object.entries({
      "src/pool.ts#Pool.acquire @ab.12": { path: "src/pool.ts", symbol: "Pool.acquire", pin: "ab.12" },
      " ./src//a.ts#L10-L20 ": { path: "src/a.ts", lines: [10, 20] },
      "src\\a.ts:10-20": { path: "src/a.ts", lines: [10, 20] },
      "a.ts:7": { path: "a.ts", lines: [7, 7] },
      "app/[id]/page.tsx#Page()": { path: "app/[id]/page.tsx", symbol: "Page" },
      "C#/a b.cs": { path: "C#/a b.cs" },
      "a.ts#Pool.#size": { path: "a.ts", symbol: "Pool.#size" },
      "a.rb#Net::Pool#open?": { path: "a.rb", symbol: "Net.Pool.open?" },
      "src/a.cpp#Vec::operator/": { path: "src/a.cpp", symbol: "Vec.operator/" },
      "@scope/x/": { path: "@scope/x/" },
      ".": { path: "**" },
    })
  ) assert.deepEqual(parseCitation(entry), citation);
});

Deno.test("an anchor that is malformed or outside the checkout is rejected", () => {
  const invalidEntries = [
    "",
    "../a",
    "a/../../b",
    "/etc/x",
    "C:\\x",
    ".git/config",
    "a/.GIT/x",
    "a\nb",
    "a:0",
    "a:9-2",
    "*.ts#f",
  ];
  for (const entry of [...invalidEntries, "{a,b}".repeat(7), "a".repeat(2000)]) {
    assert.throws(() => parseCitation(entry), { code: "bad_request" }, entry);
  }
});

Deno.test("an entry round-trips as a plain YAML scalar", async () => {
  const name = fc.stringMatching(/^[a-c@[\]()é!&%-]{1,5}$/);
  const selector = fc.constantFrom("", "/", "/**/*.ts", "#A.b @0a.1", ":3-4 @0a.1");
  const property = fc.property(fc.array(name, { minLength: 1 }), selector, (names, suffix) => {
    const citation = parseCitation(names.join("/") + suffix);
    assert.deepEqual(parseCitation(load(`- ${formatCitation(citation)}`)[0]), citation);
  });
  await fc.assert(property, { seed: 1 });
});

Deno.test("a citation covers only the matching files below its literal prefix", () => {
  for (
    const [entry, prefix, coveredFile, otherFile] of [
      ["src/a.ts#f", "src/a.ts", "src/a.ts", "src/a.tsx"],
      ["src/net", "src/net", "src/net/a/b.ts", "src/network.ts"],
      ["src/net/", "src/net", "src/net/a.ts", "src/a.ts"],
      ["src/*.ts", "src", "src/.a.ts", "src/a/b.ts"],
      ["src/**/*.{ts,go}", "src", "src/a.go", "src/a/b.py"],
      ["pkg/*/test/", "pkg", "pkg/a/test/b/c.ts", "pkg/a/test"],
      ["app/[id]/*.tsx", "app/[id]", "app/[id]/page.tsx", "app/i/page.tsx"],
      ["**/a?.ts", "", "x/y/a1.ts", "a.ts"],
      ["cafe\u0301/a", "café/a", "café/a", "cafe/a"],
      ["*a".repeat(100) + "b", "", "a".repeat(200) + "b", "a".repeat(200)],
    ]
  ) {
    const citation = parseCitation(entry);
    assert.deepEqual(
      [getLiteralPrefix(citation), coversFile(citation, coveredFile), coversFile(citation, otherFile)],
      [prefix, true, false],
    );
  }
});

Deno.test("the rolling fingerprint finds exactly the equal token sequences", async () => {
  const words = fc.array(fc.constantFrom("a", "b"), { minLength: 1, maxLength: 30 });
  const toTokens = (texts) => texts.map((text) => ({ text }));
  const property = fc.property(words, words, (fileWords, queryWords) => {
    const sequence = queryWords.slice(0, 3);
    const expected = [...fileWords.keys()].filter((index) => fileWords.join("").startsWith(sequence.join(""), index));
    assert.deepEqual(
      findFingerprintMatches(toTokens(fileWords), sequence.length, computeTokenFingerprint(toTokens(sequence))),
      expected,
    );
  });
  await fc.assert(property, { seed: 1 });
});
