// The node types of the Markdown syntax tree. Every span is in UTF-16 offsets of the text given to `parseMarkdown`.
import type { TextSpan } from "../spans.ts";

export interface MarkdownDocument extends TextSpan {
  type: "Document";
  children: BlockNode[];
  /** The first definition of each link label, by normalized label. */
  definitions: Map<string, LinkDefinition>;
  /** The first definition of each footnote label, by normalized label. */
  footnotes: Map<string, FootnoteDefinition>;
}

/** A block with inline content. `children` is parsed on first access. */
export interface InlineContainer extends TextSpan {
  /** The content's source. Container markers are replaced with spaces, so `source[0]` is at `sourceStart`. */
  readonly source: string;
  readonly sourceStart: number;
  readonly children: InlineNode[];
}

export interface Paragraph extends InlineContainer {
  type: "Paragraph";
}

export interface HeadingNode extends InlineContainer {
  type: "Heading";
  level: number;
  /** The source of a trailing attribute list such as `{#id .class}`, which `source` excludes. */
  attributeList?: string;
  /** The `id` in the attribute list. */
  customId?: string;
}

export interface Blockquote extends TextSpan {
  type: "Blockquote";
  /** The quote is a callout if the first child is a `CalloutTitle`. */
  children: BlockNode[];
}

/** The first line of a callout, such as `[!tip]- Title`. */
export interface CalloutTitle extends TextSpan {
  type: "CalloutTitle";
  /** The lowercase type, such as "tip". */
  calloutType: string;
  /** "+" if the callout is expanded, "-" if it is collapsed, and "" if it is not collapsible. */
  foldMarker: string;
  /** The title, or no node. */
  children: (Paragraph | HeadingNode)[];
}

export interface List extends TextSpan {
  type: "List";
  /** The number of the first item. Undefined for a bullet list. */
  startNumber?: number;
  /** Whether a blank line separates two items, or two blocks of one item. */
  loose: boolean;
  children: ListItem[];
}

export interface ListItem extends TextSpan {
  type: "ListItem";
  /** The state of a task's checkbox, which the first paragraph's `source` excludes. */
  checked?: boolean;
  children: BlockNode[];
}

export interface CodeBlock extends TextSpan {
  type: "CodeBlock";
  fenced: boolean;
  /** Whether a fenced block ends without a closing fence. */
  unclosed?: boolean;
  /** The decoded info string of the fence. */
  info: string;
  /** The code. Each line ends with "\n". */
  text: string;
}

/**
 * A block whose content is not Markdown: `$$` or a `math` fence, a `%%` or HTML comment, or a `pre`, `script`, `style`
 * or `textarea` element. `text` is the TeX of a `MathBlock`, and otherwise the source with its delimiters.
 */
export interface LiteralBlock extends TextSpan {
  type: "MathBlock" | "CommentBlock" | "HtmlBlock";
  text: string;
}

export interface ThematicBreak extends TextSpan {
  type: "ThematicBreak";
}

export interface Table extends TextSpan {
  type: "Table";
  alignments: ("left" | "center" | "right" | null)[];
  /** The header row, then the body rows. A body row can have fewer or more cells than the header. */
  children: TableRow[];
}

export interface TableRow extends TextSpan {
  type: "TableRow";
  readonly source: string;
  readonly children: TableCell[];
}

export interface TableCell extends InlineContainer {
  type: "TableCell";
}

/** A URL as written in the source. The span excludes angle brackets and quotes. */
export interface Destination extends TextSpan {
  source: string;
  /** `source` with backslash escapes and character references decoded. */
  url: string;
  /** Set for Hugo's `ref` and `relref`. The span starts inside the quotes, and includes an anchor after the shortcode. */
  isPageReference?: true;
}

export interface LinkDefinition extends TextSpan {
  type: "LinkDefinition";
  label: string;
  destination: Destination;
  title?: string;
}

export interface FootnoteDefinition extends TextSpan {
  type: "FootnoteDefinition";
  label: string;
  children: BlockNode[];
}

/**
 * `text` is decoded in `Text`, where a soft line break is "\n", and in `InlineCode`. It is the source with its
 * delimiters in `Comment`, and the name without `#` or `^` in `Tag` and `BlockId`.
 */
export interface InlineLiteral extends TextSpan {
  type: "Text" | "InlineCode" | "Comment" | "Tag" | "BlockId";
  text: string;
}

export interface InlineMath extends TextSpan {
  type: "InlineMath";
  text: string;
  /** Whether the delimiter is `$$`. */
  display: boolean;
}

export interface HardBreak extends TextSpan {
  type: "HardBreak";
}

export interface InlineSpan extends TextSpan {
  type: "Emphasis" | "Strong" | "Strikethrough" | "Highlight" | "InlineFootnote";
  children: InlineNode[];
}

/** An inline link, a reference link or an autolink. It never contains another link, except an image or an embed. */
export interface Link extends TextSpan {
  type: "Link";
  destination: Destination;
  title?: string;
  /** Set for a reference link. `destination` and `title` are then those of the definition. */
  definition?: LinkDefinition;
  children: InlineNode[];
}

export interface Image extends Omit<Link, "type" | "children"> {
  type: "Image";
  /** The description as plain text, including a size suffix such as `|100`. */
  alt: string;
}

/** `[[target#anchor|alias]]`, or an embed. */
export interface WikiLink extends TextSpan {
  type: "WikiLink";
  embed: boolean;
  /** The text between the double brackets. */
  inner: string;
  alias?: string;
  /** The text to display: the alias, or the target and its headings. */
  label: string;
  /** The link definition whose label is `inner`. It supplies the destination. */
  definition?: LinkDefinition;
}

/** `[^label]`. Without a definition, that syntax is text. */
export interface FootnoteReference extends TextSpan {
  type: "FootnoteReference";
  definition: FootnoteDefinition;
}

/** One opening or closing HTML tag. The content between two tags is Markdown. */
export interface HtmlTag extends TextSpan {
  type: "HtmlTag";
  /** The source of the tag. */
  text: string;
  /** The lowercase element name, or "" for a declaration, a processing instruction or a CDATA section. */
  name: string;
  closing: boolean;
  /** The decoded attribute values, by lowercase name. */
  attributes: Map<string, string>;
  /** The `href` of an `a` or the `src` of an `img`. */
  destination?: Destination;
}

export type BlockNode =
  | Paragraph
  | HeadingNode
  | Blockquote
  | CalloutTitle
  | List
  | ListItem
  | CodeBlock
  | LiteralBlock
  | ThematicBreak
  | Table
  | TableRow
  | TableCell
  | LinkDefinition
  | FootnoteDefinition;

/** A block that spans the lines of other blocks. */
export type ContainerNode = Blockquote | List | ListItem | FootnoteDefinition;

export type InlineNode =
  | InlineLiteral
  | InlineMath
  | HardBreak
  | InlineSpan
  | Link
  | Image
  | WikiLink
  | FootnoteReference
  | HtmlTag;

export type MarkdownNode = MarkdownDocument | BlockNode | InlineNode;
