import * as fc from "fast-check";

export const SEEDED_RUN_OPTIONS = { seed: 7, numRuns: 2000 };

/** Texts of frequently repeated lines, with mixed line endings and an optional unterminated last line. */
export const arbitraryText = fc.tuple(
  fc.array(fc.constantFrom("a\n", "b\n", "c d\n", "\n", "a\r\n", "-- я\n", "\\ x \n"), { maxLength: 14 }),
  fc.constantFrom("", "", "a", "z"),
).map(([lines, last]) => lines.join("") + last);
