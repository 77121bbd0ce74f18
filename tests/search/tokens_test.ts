import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { forEachToken, forEachTokenByteRange, hasOnlyAsciiTokens } from "../../src/search/analysis/tokens.ts";

function listTokens(text) {
  const tokens = [];
  forEachToken(text, (token, offset) => tokens.push([token, offset]));
  return tokens;
}

Deno.test("the ASCII tokenizer and the Unicode tokenizer agree on ASCII tokens", async () => {
  const fragments = [..."aZ7._/-:@\\+#[ \n\u00a0\u2011\u2019\u2026\ufeff", "::", "++", "C", "x".repeat(130)];
  await fc.assert(
    fc.property(fc.array(fc.constantFrom(...fragments), { maxLength: 60, size: "max" }), (parts) => {
      const text = parts.join("");
      assert.ok(hasOnlyAsciiTokens(text));
      assert.deepEqual(listTokens(`${text} é`), [...listTokens(text), ["é", text.length + 1]]);
    }),
    { seed: 4, numRuns: 2000 },
  );
});

Deno.test("tokenizing each run equals tokenizing the whole text", async () => {
  const asciiCharacters = Array.from({ length: 128 }, (_, code) => String.fromCharCode(code));
  const otherFragments = [..."aZ7Cé\u0301\u00ad中😀я\u2014", "::", "++", "__", "x".repeat(130)];
  const arbitraryFragment = fc.oneof(fc.constantFrom(...asciiCharacters), fc.constantFrom(...otherFragments));
  await fc.assert(
    fc.property(fc.array(arbitraryFragment, { maxLength: 60, size: "max" }), (parts) => {
      const text = parts.join("");
      const runTokens = [];
      const bytes = Buffer.from(text);
      forEachTokenByteRange(bytes, 0, bytes.length, (from, to) => {
        const [before, run] = [bytes.toString("utf8", 0, from), bytes.toString("utf8", from, to)];
        runTokens.push(...listTokens(run).map(([token, offset]) => [token, before.length + offset]));
      });
      assert.deepEqual(runTokens, listTokens(text));
    }),
    { seed: 5, numRuns: 3000 },
  );
});
