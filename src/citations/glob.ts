import { quoteValue, WikiError } from "../core/mod.ts";

const MAX_ALTERNATIVES = 64;
const BRACE_GROUP = /\{([^{},]*,[^{}]*)\}/;

/** Whether a path has `*`, `?` or `{a,b}`. Brackets are literal, because file-based routes use them. */
export function isGlob(path: string): boolean {
  return /[*?]/.test(path) || BRACE_GROUP.test(path);
}

/** Expands each `{a,b}` in `glob`. Throws `bad_request` if there are more than `MAX_ALTERNATIVES` results. */
export function expandBraces(glob: string): string[] {
  const patterns = [glob];
  for (let index = 0; index < patterns.length;) {
    const group = BRACE_GROUP.exec(patterns[index]);
    if (!group) index++;
    else {
      patterns.splice(index, 1, ...group[1].split(",").map((part) => patterns[index].replace(BRACE_GROUP, () => part)));
    }
    if (patterns.length > MAX_ALTERNATIVES) {
      throw new WikiError(
        "bad_request",
        `cannot cite ${quoteValue(glob)}: expected at most ${MAX_ALTERNATIVES} alternatives`,
      );
    }
  }
  return patterns;
}

/**
 * `*` and `?` match within a segment, `**` matches any number of segments, and a final `/` matches every descendant.
 */
export function matchesGlob(glob: string, path: string): boolean {
  const matchesName = (pattern: string, name: string) =>
    matchesWildcardPattern([...pattern], [...name], "*", (expected, actual) => expected === "?" || expected === actual);
  return expandBraces(glob.replace(/\/$/, "/*/**"))
    .some((pattern) => matchesWildcardPattern(pattern.split("/"), path.split("/"), "**", matchesName));
}

/**
 * Matches `items` against `pattern`, backtracking only to the last `wildcard`. A regular expression would backtrack to
 * every wildcard, which takes exponential time.
 */
function matchesWildcardPattern(
  pattern: string[],
  items: string[],
  wildcard: string,
  isMatch: (a: string, b: string) => boolean,
): boolean {
  let patternIndex = 0, retryPatternIndex = -1, retryItemIndex = 0;
  for (let itemIndex = 0; itemIndex < items.length;) {
    if (pattern[patternIndex] === wildcard) [retryPatternIndex, retryItemIndex] = [++patternIndex, itemIndex];
    else if (patternIndex < pattern.length && isMatch(pattern[patternIndex], items[itemIndex])) {
      [patternIndex, itemIndex] = [patternIndex + 1, itemIndex + 1];
    } else if (retryPatternIndex < 0) return false;
    else [patternIndex, itemIndex] = [retryPatternIndex, ++retryItemIndex];
  }
  return pattern.slice(patternIndex).every((element) => element === wildcard);
}
