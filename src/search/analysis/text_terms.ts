import { Analyzer } from "./analyzer.ts";
import { forEachToken, splitToken } from "./tokens.ts";

/** Returns the terms of the words of `text` in order, and those of its stacked tokens. See `SubtokenSpan`. */
export function listTextTerms(
  text: string,
  languages: readonly string[],
): { words: string[]; stackedTerms: string[] } {
  const analyzer = Analyzer.getInstance(languages);
  const terms = { words: [] as string[], stackedTerms: [] as string[] };
  forEachToken(text, (token) => {
    for (const { start, end, stackedLength } of splitToken(token)) {
      const term = analyzer.toTerm(token.slice(start, end));
      if (term) (stackedLength ? terms.stackedTerms : terms.words).push(term);
    }
  });
  return terms;
}
