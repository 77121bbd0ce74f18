import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Utf8Buffer, WordCache } from "../../src/search/analysis/word_cache.ts";

const buffer = new Utf8Buffer();
const LOOKUP_FUNCTIONS = {
  string: (cache, key) => cache.lookUpText(`<${key}>`, 1, 1 + key.length),
  // The buffer is reused, so the bytes after the key are left over from longer keys and must be ignored.
  "UTF-8": (cache, key) => cache.lookUpBytes(buffer.setText(`<${key}`).view, 1, buffer.length),
};

for (const [keyType, lookUpKey] of Object.entries(LOOKUP_FUNCTIONS)) {
  Deno.test(`a growing cache of ${keyType} keys`, async (t) => {
    const computedKeys = [];
    const cache = new WordCache((key) => [computedKeys.push(key) - 1, key.length]);
    const unit = fc.constantFrom(..."abc\ufeffé😀");
    const keys = await fc.sample(fc.string({ unit, maxLength: 9 }), { seed: 6, numRuns: 20_000 });
    keys.push("long".repeat(5000));
    await t.step("returns the values of each key", () => {
      for (const key of [...keys, ...keys]) {
        const offset = lookUpKey(cache, key);
        assert.deepEqual([computedKeys[cache.records[offset]], cache.records[offset + 1]], [key, key.length]);
      }
    });
    await t.step("computes each distinct key once", () => assert.deepEqual(computedKeys, [...new Set(keys)]));
  });

  Deno.test(`a ${keyType} key whose computation throws is computed again`, () => {
    let callCount = 0;
    const cache = new WordCache(() => {
      if (++callCount === 1) throw new Error("computation failed");
      return [callCount];
    });
    assert.throws(() => lookUpKey(cache, "word"), /computation failed/);
    const offsets = [lookUpKey(cache, "word"), lookUpKey(cache, "word")];
    assert.deepEqual(offsets.map((offset) => cache.records[offset]), [2, 2]);
  });
}
