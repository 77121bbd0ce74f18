import { type FrontMatter, isYamlMap } from "../front_matter.ts";
import { toWikilinkText } from "../front_matter_links.ts";
import { getPlainText, type Image, type Link, parseMarkdown, parseWikiLink } from "../grammar/mod.ts";
import { readMetadata } from "../metadata.ts";
import { escapeAttribute, escapeHtmlAndInvisibleCharacters as escapeText } from "./escape_html.ts";
import { createTextToken, renderCodeBlock, renderInlineTokens } from "./html_renderer.ts";
import { createLinkTokens } from "./link_tokens.ts";
import type { PageState } from "./page_state.ts";
import { NODE_COST } from "./render_budget.ts";

const COMMENT_PREFILTER = /(?:^|\s)#/;
const MARKDOWN_LINK = /^!?\[[^[\]\n]*\]\([^\n]+\)$/;
const MAX_CHIPS = 8;

/** Renders the front matter as a collapsible panel. Includes its source if it has problems or may have comments. */
export function renderFrontMatterPanel({ content, syntax, data, problems }: FrontMatter, page: PageState): string {
  const source = content ? page.text.slice(content.start, content.end).trimEnd() : "";
  if (!source) return "";
  const { kind, tags, status, superseded, supersededBy } = readMetadata(data);
  const chips = [kind, data.status, ...tags.map((tag) => `#${tag}`)].filter((chip) => typeof chip === "string" && chip)
    .slice(0, MAX_CHIPS).map((chip) => `<span class="chip">${escapeText(String(chip))}</span>`);
  const summaryHtml = chips.join("") || `<span class="keys">${escapeText(Object.keys(data).join(", "))}</span>`;
  const state = escapeText(!supersededBy && status || "superseded");
  const successor = supersededBy ? ` by ${renderWikilink(supersededBy, page)}` : "";
  return (superseded ? `<p class="notice warning">This page is ${state}${successor}.</p>` : "") +
    `<details class="properties"${problems.length ? " open" : ""}><summary>Properties ${summaryHtml}</summary>` +
    problems.map(({ message }) => `<p class="notice warning">${escapeText(message)}</p>`).join("") +
    (Object.keys(data).length ? renderValue(data, page) : "") +
    `${problems.length || COMMENT_PREFILTER.test(source) ? renderCodeBlock(source, syntax) : ""}</details>`;
}

function renderValue(value: unknown, page: PageState): string {
  // A YAML alias repeats its value.
  page.budget.consumeChars(NODE_COST + (typeof value === "string" ? value.length : 0));
  const wikilinkText = toWikilinkText(value);
  if (wikilinkText) return renderWikilink(wikilinkText, page);
  if (Array.isArray(value)) return `<ul>${value.map((item) => `<li>${renderValue(item, page)}</li>`).join("")}</ul>`;
  if (isYamlMap(value)) {
    const rows = Object.entries(value).map(([key, item]) =>
      `<dt>${escapeText(key)}</dt><dd>${renderValue(item, page)}</dd>`
    );
    return `<dl>${rows.join("")}</dl>`;
  }
  const text = String(value ?? "");
  const link = MARKDOWN_LINK.test(text) && parseSingleLink(text);
  if (link) {
    return renderInlineTokens(createLinkTokens(link, [createTextToken(getPlainText([link]) || text)], page, text));
  }
  if (!/^https?:\/\/\S+$/.test(text)) return escapeText(text);
  return `<a href="${escapeAttribute(text)}" rel="noreferrer nofollow">${escapeText(text)}</a>`;
}

/** Returns the link or image that `markdown` consists of. */
function parseSingleLink(markdown: string): Link | Image | undefined {
  const [block] = parseMarkdown(markdown).children;
  const [node, ...otherNodes] = block?.type === "Paragraph" ? block.children : [];
  return (node?.type === "Link" || node?.type === "Image") && !otherNodes.length ? node : undefined;
}

/** `inner` is the text between the double brackets. */
function renderWikilink(inner: string, page: PageState): string {
  const link = parseWikiLink(inner, 0, false);
  return link
    ? renderInlineTokens(createLinkTokens(link, [createTextToken(link.label)], page))
    : escapeText(`[[${inner}]]`);
}
