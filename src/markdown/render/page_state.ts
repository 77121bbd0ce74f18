import { hasGeneratedHeadings } from "../generated_anchors.ts";
import {
  findAnchors,
  type LinkDefinition,
  type MarkdownDocument,
  type MarkdownNode,
  type NodeAnchor,
  resolveAnchor,
  visitNodes,
} from "../grammar/mod.ts";
import { Footnotes } from "./footnotes.ts";
import { formatAttribute } from "./html_renderer.ts";
import type { MathRenderer } from "./math.ts";
import { NODE_COST, RenderBudget } from "./render_budget.ts";
import { addSlot, type RenderedHeading, type RenderSlot } from "./rendered_page.ts";

const SLOT_COST = 200;
/** Matches the ids of the browser interface, of footnotes, of remote images and of nested pages. */
const RESERVED_ID = /^(?:ui|line|note|image|nested):/;

/** The state that the token builders share while one page is rendered. */
export class PageState {
  readonly budget: RenderBudget;
  readonly anchors: NodeAnchor[];
  readonly anchorsByNode: Map<MarkdownNode, NodeAnchor[]>;
  readonly slots: RenderSlot[] = [];
  /** The headings rendered so far. */
  readonly headings: RenderedHeading[] = [];
  readonly footnotes: Footnotes;
  readonly usedDefinitions = new Set<LinkDefinition>();
  /** The names of the HTML elements that have a closing tag. */
  readonly closedTagNames = new Set<string>();
  readonly hasMath: boolean;
  readonly hasGeneratedHeadings: boolean;
  /** Set by the caller if `hasMath` is true. */
  mathRenderer?: MathRenderer;
  readonly #usedIds = new Set<string>();

  /** `parameters` is the front matter, from which Hugo's `param` shortcode reads. */
  constructor(document: MarkdownDocument, readonly text: string, readonly parameters: Record<string, unknown>) {
    this.budget = new RenderBudget(text.length);
    this.footnotes = new Footnotes(this.budget);
    let hasMath = false;
    visitNodes(document, (node) => {
      this.budget.consumeChars(NODE_COST);
      if (node.type === "InlineMath" || node.type === "MathBlock") hasMath = true;
      else if (node.type === "HtmlTag" && node.closing) this.closedTagNames.add(node.name);
      else if (node.type !== "FootnoteReference" && "definition" in node && node.definition) {
        this.usedDefinitions.add(node.definition);
      }
    });
    this.hasMath = hasMath;
    this.hasGeneratedHeadings = hasGeneratedHeadings(text);
    this.anchors = findAnchors(document);
    this.anchorsByNode = Map.groupBy(this.anchors, ({ node }): MarkdownNode => node);
  }

  /** Adds `slot` and returns its marker. */
  addSlot(slot: RenderSlot): string {
    this.budget.consumeChars(SLOT_COST);
    return addSlot(this.slots, slot);
  }

  /** Returns the id of the element of this page that `anchor` names, or undefined if there is none. */
  findElementId(anchor: string): string | undefined {
    // A path of headings is resolved by scanning the anchors.
    if (anchor.includes("#")) this.budget.consumeChars(this.anchors.length);
    return resolveAnchor(this.anchors, anchor)?.id;
  }

  /** Formats an `id` attribute. Returns "" if `id` is in use, or has a prefix of the generated ids. */
  formatUniqueId(id: string | undefined): string {
    if (!id || RESERVED_ID.test(id) || this.#usedIds.has(id)) return "";
    this.#usedIds.add(id);
    return formatAttribute("id", id);
  }

  renderFormula(tex: string, isDisplay: boolean): string {
    const html = this.mathRenderer!.renderFormula(tex, isDisplay);
    this.budget.consumeChars(html.length);
    return html;
  }
}
