export { getAnchorId } from "../grammar/mod.ts";
export { escapeAttribute, escapeHtmlAndInvisibleCharacters } from "./escape_html.ts";
export { renderCodeBlock } from "./html_renderer.ts";
export { renderPage } from "./render_page.ts";
export * from "./rendered_page.ts";
