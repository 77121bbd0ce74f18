const MAX_PASSAGE_CHARS = 2400;
/** How much of the prompt each later passage of a turn repeats. */
const PROMPT_EXCERPT_CHARS = 400;
/** Boundaries at which a passage may end, from the best. */
const SEPARATORS = ["\n\n", "\n", ". ", " "];

/** Splits the `text` of a turn into ranges of similar length, at paragraph ends where possible. */
export function splitIntoPassages(text: string): [start: number, end: number][] {
  const ranges: [number, number][] = [];
  for (let start = 0, end; start < text.length; start = end) {
    const remainingChars = text.length - start;
    const passageCount = Math.ceil(remainingChars / MAX_PASSAGE_CHARS);
    end = passageCount === 1 ? text.length : findPassageEnd(text, start, Math.ceil(remainingChars / passageCount));
    ranges.push([start, end]);
  }
  return ranges;
}

/**
 * Returns the passage from `start` to `end`. One that starts within the replies is preceded by the start of the prompt.
 * @param promptLength The length of the prompt, with which `text` starts.
 */
export function formatPassage(text: string, promptLength: number, start: number, end: number): string {
  const passage = text.slice(start, end).trim();
  if (!start) return passage;
  const excerptEnd = Math.min(start, promptLength);
  const excerpt = text.slice(
    0,
    excerptEnd > PROMPT_EXCERPT_CHARS ? findPassageEnd(text, 0, PROMPT_EXCERPT_CHARS) : excerptEnd,
  );
  return `${excerpt.trim()}\n\n… ${passage}`.trim();
}

function findPassageEnd(text: string, start: number, maxChars: number): number {
  const window = text.slice(start, start + maxChars);
  for (const separator of SEPARATORS) {
    const index = window.lastIndexOf(separator);
    if (index >= maxChars / 2) return start + index + separator.length;
  }
  return start + maxChars - Number(/[\ud800-\udbff]$/.test(window));
}
