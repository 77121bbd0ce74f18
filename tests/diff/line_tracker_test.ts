import assert from "node:assert/strict";
import * as fc from "fast-check";
import { LineTracker, splitLines, traceLines } from "../../src/diff/mod.ts";

const arbitraryFragment = fc.string({ unit: fc.constantFrom("a\n", "b\n", "\n", "é", "è\n", "a\r\n"), maxLength: 12 });
const arbitrarySplice = fc.tuple(fc.nat(30), fc.nat(3), arbitraryFragment.map((text) => text.slice(0, 4)));

Deno.test("tracking lines by changed ranges equals tracing whole versions", async () => {
  const arbitraryHistory = fc.array(fc.array(arbitrarySplice, { maxLength: 2 }), { maxLength: 5 });
  await fc.assert(
    fc.asyncProperty(arbitraryFragment, arbitraryFragment, arbitraryHistory, async (head, tail, history) => {
      let text = head + tail;
      const tracker = new LineTracker(new TextEncoder().encode(text), traceLines);
      let indexes = splitLines(text).map((_, index) => index);
      for (const splices of history) {
        const older = splices.reduce(
          (result, [start, length, inserted]) => result.slice(0, start) + inserted + result.slice(start + length),
          text,
        );
        const origins = traceLines(text, older);
        const expected = [...indexes.keys()].filter((line) => origins[indexes[line]] < 0);
        assert.deepEqual(await tracker.moveToOlderVersion(new TextEncoder().encode(older)), expected);
        indexes = indexes.map((index) => origins[index] ?? -1);
        text = older;
      }
    }),
    { seed: 1, numRuns: 3000 },
  );
});
