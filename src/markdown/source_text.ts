// Entry point for the text functions that do not load the Markdown parser.
export { hasGeneratedHeadings, isImplicitAnchor } from "./generated_anchors.ts";
export { convertLineEndings, createLineCounter, getDominantLineEnding, replaceBareCr } from "./line_endings.ts";
export { locateFrontMatter } from "./locate_front_matter.ts";
export { getRecordId } from "./record_id.ts";
export { replaceSpans, type TextSpan } from "./spans.ts";
