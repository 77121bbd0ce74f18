// The one Markdown grammar. Every other module takes links, headings, blocks and code from its syntax tree.
export {
  findAnchors,
  getAnchorId,
  getHeadingText,
  type NodeAnchor,
  type PageAnchor,
  resolveAnchor,
  slug,
  SlugGenerator,
} from "./anchors.ts";
export { parseWikiLink } from "./inline_links.ts";
export { decodeEscapes, normalizeLabel } from "./link_syntax.ts";
export { getLinkTarget, type InternalLinkTarget, type NodeLinkTarget } from "./link_targets.ts";
export type * from "./nodes.ts";
export { type ParsedRange, parseMarkdown, parseMarkdownRange } from "./parse_markdown.ts";
export { type CollectedNodes, collectNodes, createMarkupTest, getPlainText, isContainer, visitNodes } from "./tree.ts";
