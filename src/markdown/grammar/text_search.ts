/** Matches a line that is blank apart from block quote markers. */
export const BLANK_LINE = /\n[ \t\r>]*\n/g;

/**
 * Searches a text for closing delimiters. It caches the last result for each pattern, so that searches from increasing
 * offsets take linear time in total, however many opening delimiters are unclosed.
 */
export class TextSearch {
  #results?: Map<string | RegExp, { from: number; offset: number }>;

  constructor(private readonly text: string) {}

  /** Returns the offset of the first match at or after `from`, or `Infinity`. A RegExp must have the `g` flag. */
  findNext(pattern: string | RegExp, from: number): number {
    const cached = (this.#results ??= new Map()).get(pattern);
    if (cached && cached.from <= from && from <= cached.offset) return cached.offset;
    const index = typeof pattern === "string"
      ? this.text.indexOf(pattern, from)
      : matchAt(pattern, this.text, from)?.index ?? -1;
    const offset = index < 0 ? Infinity : index;
    this.#results.set(pattern, { from, offset });
    return offset;
  }
}

/** Executes `pattern`, which must have the `y` or `g` flag, from `offset`. */
export function matchAt(pattern: RegExp, text: string, offset: number): RegExpExecArray | null {
  pattern.lastIndex = offset;
  return pattern.exec(text);
}

/** Whether `code` is the code of a space, a tab or a line ending character. */
export function isWhitespace(code: number): boolean {
  return code === 32 || code === 10 || code === 9 || code === 13;
}

export function skipWhitespace(text: string, offset: number): number {
  while (isWhitespace(text.charCodeAt(offset))) offset++;
  return offset;
}

export function skipWhitespaceBackward(text: string, offset: number): number {
  while (offset > 0 && isWhitespace(text.charCodeAt(offset - 1))) offset--;
  return offset;
}

/** Returns the end of the run of equal characters that starts at `offset`. */
export function findRunEnd(text: string, offset: number): number {
  const code = text.charCodeAt(offset);
  while (text.charCodeAt(offset) === code) offset++;
  return offset;
}
