import assert from "node:assert/strict";
import * as fc from "fast-check";
import { decodePath, encodePath, getPathKey, isWithinPrefix, parsePath, WikiError } from "../../src/core/mod.ts";
import { truncateRange } from "../../src/operations/mod.ts";

Deno.test("every path that parsePath accepts is canonical and stays under the root", async () => {
  const fragments = fc.constantFrom(
    "a",
    "B",
    "/",
    ".",
    ".md",
    ".MD",
    " ",
    "e\u0301",
    "İ",
    "Σ",
    "%",
    "(",
    "\\",
    "\t",
    "\ud83d",
  );
  await fc.assert(
    fc.property(fc.string({ unit: fragments }), (input) => {
      let path;
      try {
        path = parsePath(input);
      } catch (error) {
        return assert.ok(error instanceof WikiError && error.code === "bad_path");
      }
      assert.equal(parsePath(path), path);
      assert.equal(decodePath(encodePath(path)), path);
      assert.ok(path.split("/").every((segment) => !["", ".", ".."].includes(segment)));
      assert.ok(isWithinPrefix(`${path}/x`, path) && !isWithinPrefix(`${path}x`, path));
      assert.equal(getPathKey(`${path}/x`), `${getPathKey(path)}/x`);
    }),
    { seed: 2, numRuns: 3000 },
  );
});

Deno.test("truncateRange splits a text only at grapheme boundaries", async () => {
  const characters = ["a", "\n", "\r\n", "e\u0301", "😀", "👩‍👩‍👧", "漢"];
  await fc.assert(
    fc.property(
      fc.array(fc.constantFrom(...characters), { maxLength: 200, size: "max" }),
      fc.integer({ min: 1, max: 90 }),
      (graphemes, maxChars) => {
        const text = graphemes.join("");
        let boundary = 0;
        const boundaries = new Set(graphemes.map((character) => boundary += character.length));
        for (let offset = 0; offset < text.length;) {
          const [start, end] = truncateRange(text, offset, text.length, maxChars);
          assert.ok(start === offset && end > start && boundaries.has(end));
          assert.ok(end - start <= maxChars || characters.includes(text.slice(start, end)));
          offset = end;
        }
      },
    ),
    { seed: 3, numRuns: 300 },
  );
});
