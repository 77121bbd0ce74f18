import type { Token } from "marked";
import type { FootnoteDefinition, InlineSpan } from "../grammar/mod.ts";
import { createBlockElement, createHtmlToken, createInlineElement, createTextToken } from "./html_renderer.ts";
import type { RenderBudget } from "./render_budget.ts";

/** The approximate length of the HTML of a reference and its back link. */
const REFERENCE_COST = 200;

/** A footnote definition, or an inline footnote. */
export type FootnoteNode = FootnoteDefinition | InlineSpan;

/** Numbers the footnotes of a page in the order of their first reference, and builds the list at its end. */
export class Footnotes {
  readonly #referenced = new Map<FootnoteNode, { number: number; referenceCount: number }>();
  readonly #referenceOrder: FootnoteNode[] = [];
  readonly #definitions: FootnoteDefinition[] = [];

  constructor(private readonly budget: RenderBudget) {}

  /** Records `definition`, so that it is displayed even if nothing references it. */
  addDefinition(definition: FootnoteDefinition): void {
    this.#definitions.push(definition);
  }

  /** Creates the superscript number of a reference to `footnote`. Inside a link, it is not a link itself. */
  createReference(footnote: FootnoteNode, inLink: boolean): Token {
    this.budget.consumeChars(REFERENCE_COST);
    const entry = this.#referenced.get(footnote) ?? { number: this.#referenceOrder.push(footnote), referenceCount: 0 };
    this.#referenced.set(footnote, entry);
    const { number } = entry;
    const content = inLink ? number : `<a href="#note:${number}" aria-label="Footnote ${number}">${number}</a>`;
    return createHtmlToken(`<sup class="note-ref" id="note:${number}:${++entry.referenceCount}">${content}</sup>`);
  }

  /** Builds the list of footnotes. `convertContent` returns the block tokens of one, and can add further references. */
  createList(convertContent: (footnote: FootnoteNode) => Token[]): Token[] {
    const contents = new Map<FootnoteNode, Token[]>();
    // Both arrays can grow during the iteration. Referenced footnotes go first, so that the numbers follow the text.
    for (let referenceIndex = 0, definitionIndex = 0;;) {
      const footnote = this.#referenceOrder[referenceIndex]
        ? this.#referenceOrder[referenceIndex++]
        : this.#definitions[definitionIndex++];
      if (!footnote) break;
      if (!contents.has(footnote)) contents.set(footnote, convertContent(footnote));
    }
    if (!contents.size) return [];
    const items = Array.from(this.#referenced, ([footnote, { number, referenceCount }]) => {
      const blocks = contents.get(footnote)!;
      const backLinks = createHtmlToken(renderBackLinks(number, referenceCount));
      const lastBlock = blocks.at(-1);
      (lastBlock?.type === "paragraph" ? lastBlock.tokens! : blocks).push(backLinks);
      return createBlockElement("li", ` id="note:${number}"`, blocks);
    });
    for (const definition of this.#definitions) {
      if (this.#referenced.has(definition)) continue;
      const label = createInlineElement("span", ' class="raw"', [createTextToken(`[^${definition.label}] is unused`)]);
      items.push(createBlockElement("li", ' class="unused"', [label, ...contents.get(definition)!]));
    }
    return [createBlockElement("ol", ' class="footnotes" aria-label="Footnotes"', items)];
  }
}

function renderBackLinks(number: number, referenceCount: number): string {
  return Array.from(
    { length: referenceCount },
    (_, index) =>
      ` <a class="note-back" href="#note:${number}:${index + 1}" aria-label="Back to reference ${number}">↩\ufe0e${
        index ? `<sup>${index + 1}</sup>` : ""
      }</a>`,
  ).join("");
}
