export { findCodeSpans } from "./code_spans.ts";
export { applyEdit, type PageEdit } from "./edit.ts";
export { isYamlMap, locateFrontMatter, readFrontMatter } from "./front_matter.ts";
export { splitFrontMatterEntries } from "./front_matter_entries.ts";
export { parseFrontMatterValue } from "./front_matter_values.ts";
export type { FrontMatterSyntax } from "./locate_front_matter.ts";
export * from "./grammar/mod.ts";
export { type AnchorChanges, matchHeadings, rewriteLinkAnchor } from "./heading_renames.ts";
export type { Heading } from "./headings.ts";
export type { HiddenText } from "./hidden_text.ts";
export { findLineContexts, isCodeBlock, type LineContext } from "./line_contexts.ts";
export { convertLineEndings, getDominantLineEnding, type LineEnding } from "./line_endings.ts";
export {
  type BlockKind,
  getOutermostBlock,
  groupSiblingHeadings,
  type LineStructure,
  type MarkdownBlock,
  parseLineStructure,
} from "./line_structure.ts";
export type { LinkTarget, MarkdownLink } from "./links.ts";
export type { CitedSource } from "./metadata.ts";
export { type ParsedPage, parsePage } from "./parse_page.ts";
export { sanitizeMarkdown } from "./sanitize.ts";
export { buildPageOutline, findHeadingSection, type HeadingSection, type OutlineEntry } from "./sections.ts";
export { type FrontMatterValue, setFrontMatterKey } from "./set_front_matter_key.ts";
export { resolveAnchor } from "./grammar/mod.ts";
export { type PageAnchor } from "./grammar/mod.ts";
