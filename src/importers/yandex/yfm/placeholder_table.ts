import { findCodeSpans, parseMarkdown } from "../../../markdown/mod.ts";

const PLACEHOLDER_PATTERN = /\uE000(\d+)(b?)\uE001/g;
/** Matches a backslash escape, a code span, a formula or a placeholder delimiter character. */
const VERBATIM_PATTERN = new RegExp(
  [
    String.raw`\\[!-/:-@[-\x60{-~]`,
    String.raw`(?<!\x60)(\x60{1,16})(?!\x60)(?:.|\n(?![ \t]*\n)){1,4000}?(?<!\x60)\1(?!\x60)`,
    String.raw`\$\$[^$]{1,4000}\$\$`,
    String.raw`(?<![\w$])\$(?=\S)[^$\n]{1,1000}(?<=\S)\$(?!\d)`,
    String.raw`[\uE000\uE001]`,
  ].join("|"),
  "g",
);

/** Replaces verbatim text with placeholders that no conversion rule matches, and restores it afterwards. */
export class PlaceholderTable {
  readonly #originalTexts: string[] = [];

  /**
   * Masks code, formulas and escapes. Line indents stay unmasked, so that a block can still be quoted or reindented.
   */
  maskVerbatim(text: string): string {
    let result = "", offset = 0;
    const maskInlineSpans = (prose: string) => prose.replace(VERBATIM_PATTERN, (match) => this.#maskLines(match));
    for (const { start, end } of findCodeSpans(text, parseMarkdown(text))) {
      result += maskInlineSpans(text.slice(offset, start)) + this.#maskLines(text.slice(start, end));
      offset = end;
    }
    return result + maskInlineSpans(text.slice(offset));
  }

  mask(text: string): string {
    return this.#createPlaceholder(this.unmask(text), "");
  }

  /** Whether `text` contains a placeholder for a line of a multiline span. */
  hasMultilinePlaceholder(text: string): boolean {
    return text.includes("b\uE001");
  }

  unmask(text: string): string {
    return text.replace(PLACEHOLDER_PATTERN, (_, index) => this.#originalTexts[index]);
  }

  #maskLines(text: string): string {
    if (!text.includes("\n")) return this.#createPlaceholder(text, "");
    return text.split("\n").map((line) => {
      const [indent] = /^[ \t>]*/.exec(line)!;
      return indent + this.#createPlaceholder(line.slice(indent.length), "b");
    }).join("\n");
  }

  #createPlaceholder(text: string, kind: "b" | ""): string {
    return `\uE000${this.#originalTexts.push(text) - 1}${kind}\uE001`;
  }
}
