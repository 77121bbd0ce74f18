// The anchors that a page has on its site but not in its text. Neither lint nor the renderer reports them as broken.

/** Matches the directives with which Hugo, Jekyll, DocFX and MkDocs insert another file. */
const INCLUDE_PATTERN = /\{(?:\{[<%]|%)-?\s*(?:include|readfile)|\[!include\b|^--8<--/im;
/** Browsers and code hosts define these for every page: its top, a text fragment and a line range. DocFX defines `tab/`. */
const IMPLICIT_ANCHOR_PATTERN = /^(?:top$|tab\/|:~:|L\d+(?:-L\d+)?$)|\{\{|\{%/;

/** Hugo also removes the indentation of a shortcode's content, which is a code block in Markdown. */
export function hasGeneratedHeadings(text: string): boolean {
  return INCLUDE_PATTERN.test(text) || text.includes("{{%") && /^ {4,80}#{2,6} /m.test(text);
}

export function isImplicitAnchor(anchor: string): boolean {
  return IMPLICIT_ANCHOR_PATTERN.test(anchor);
}
