import * as fc from "fast-check";
import { WikiError } from "../../src/core/mod.ts";

const EDGE_CASE_FRAGMENTS = [
  ..." \t\n\r\0\\/.:-#*?%\"'aB1éİßς中😀\u0301\ufeff\u202e\u2028\ud800",
  "\r\n",
  "__proto__",
  "$&",
];

/** Creates an arbitrary of strings composed of `fragments` and of characters that parsers often mishandle. */
export function createFragmentArbitrary(...fragments) {
  const unit = fc.oneof(
    { arbitrary: fc.constantFrom(...fragments), weight: 4 },
    fc.constantFrom(...EDGE_CASE_FRAGMENTS),
  );
  return fc.string({ unit, maxLength: 30, size: "max" });
}

/** Asserts a property `runCount` times. `FUZZ_SEED` sets the seed, and `FUZZ_TIMES` multiplies `runCount`. */
export function assertFuzzProperty(runCount, ...arbitrariesAndCheck) {
  const check = arbitrariesAndCheck.pop();
  return fc.assert(fc.asyncProperty(fc.tuple(...arbitrariesAndCheck), async (values) => void await check(...values)), {
    seed: Number(Deno.env.get("FUZZ_SEED") ?? 1),
    numRuns: runCount * Number(Deno.env.get("FUZZ_TIMES") ?? 1),
  });
}

/** Returns the result of `parse`, or undefined if it throws a `WikiError`. Other errors are rethrown. */
export function suppressWikiError(parse) {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof WikiError)) throw error;
  }
}
