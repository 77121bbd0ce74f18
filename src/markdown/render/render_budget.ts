/** The budget of a page, in characters of output: a constant, plus a multiple of the source length, up to a maximum. */
const BASE_CHARS = 1_000_000;
const CHARS_PER_SOURCE_CHAR = 100;
const MAX_CHARS = 40_000_000;

/** The charge for a syntax node or a table cell, in addition to the text that it repeats or generates. */
export const NODE_COST = 40;

/**
 * Counts the work of one render, so that its result does not depend on CPU load. A short text can otherwise expand to
 * gigabytes, by padding table rows or by repeating the destination of a link definition.
 */
export class RenderBudget {
  #remainingChars: number;

  constructor(sourceLength: number) {
    this.#remainingChars = Math.min(BASE_CHARS + CHARS_PER_SOURCE_CHAR * sourceLength, MAX_CHARS);
  }

  /** Subtracts `charCount` from the budget. Throws `RangeError` if the budget is exceeded. */
  consumeChars(charCount: number): void {
    if ((this.#remainingChars -= charCount) < 0) throw new RangeError("the render budget is exceeded");
  }
}
