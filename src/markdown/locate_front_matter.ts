import { replaceBareCr } from "./line_endings.ts";
import type { TextSpan } from "./spans.ts";

export type FrontMatterSyntax = "yaml" | "toml";

export interface FrontMatterLocation {
  /** The span between the delimiter lines. Undefined if the page has no front matter. */
  content?: TextSpan;
  /** `toml` between `+++` lines. Otherwise `yaml`, also for a page without front matter. */
  syntax: FrontMatterSyntax;
  /** The offset of the Markdown body, after the front matter or the byte order mark. */
  bodyStart: number;
}

const OPENING_DELIMITER = /^\ufeff?(---|\+\+\+)[ \t]*\r?\n/;
const CLOSING_DELIMITERS = { yaml: /\n(?:---|\.\.\.)[ \t]*(?:\r?\n|$)/g, toml: /\n\+\+\+[ \t]*(?:\r?\n|$)/g };
/** Distinguishes front matter from a leading horizontal rule: its first non-comment line must be a key. */
const LEADING_KEYS = {
  yaml: /^[ \t]*[^\s#>*|-][^\n:]{0,200}:(?:\s|$)|^\w[\w-]{0,80}(?::| ?=)[^\r\n]*\r?\n\w[\w-]{0,80}:\s/,
  toml: /^[ \t]*(?:\[|[^\n=:]{1,200}[=:])/,
};
const FIRST_CONTENT_LINE = /^[ \t]*[^\s#]/m;

/** Locates the front matter of `text` without parsing it, so that callers do not load the parsers. */
export function locateFrontMatter(text: string): FrontMatterLocation {
  text = replaceBareCr(text);
  const noFrontMatter = { syntax: "yaml", bodyStart: text[0] === "\ufeff" ? 1 : 0 } as const;
  const opening = OPENING_DELIMITER.exec(text);
  if (!opening) return noFrontMatter;
  const start = opening[0].length;
  const syntax = opening[1] === "+++" ? "toml" : "yaml";
  CLOSING_DELIMITERS[syntax].lastIndex = start - 1;
  const closing = CLOSING_DELIMITERS[syntax].exec(text);
  if (!closing) return noFrontMatter;
  const end = closing.index + 1;
  const source = text.slice(start, end);
  const contentOffset = source.search(FIRST_CONTENT_LINE);
  if (contentOffset >= 0 && !LEADING_KEYS[syntax].test(source.slice(contentOffset))) return noFrontMatter;
  return { content: { start, end }, syntax, bodyStart: closing.index + closing[0].length };
}
