import { parsePage } from "../../../markdown/mod.ts";
import { convertYfmBlocks, convertYfmTables } from "./blocks.ts";
import { convertYfmInline, type YfmLinkRewriter } from "./inline.ts";
import { PlaceholderTable } from "./placeholder_table.ts";

/** A `+` after the `#` characters marks a collapsible heading. */
const HEADING_PATTERN = /^( {0,3}#{1,6})\+?(?= )/;
const ANCHOR_PATTERN = / ?\{#([^\s{}]{1,200})\}/g;
/** Matches an anchor at the end of a line or a cell. It is removed, because Markdown has only heading anchors. */
const NON_HEADING_ANCHOR_PATTERN = / ?\{#[\w-]{1,200}\}(?= {0,8}(?:\||$))/g;
const TOC_TAG_PATTERN = /^\{% *toc\b[^%]*%\} *$/;
const TREE_TAG_PATTERN = /^\{% *tree\b(?![^%]*\bpage=)[^%]*%\} *$/;

export interface YfmConversionOptions {
  rewriteLink: YfmLinkRewriter;
  /** The Markdown that replaces `{% tree %}`. */
  subpages: string;
}

export interface YfmConversionResult {
  markdown: string;
  /** Maps each `{#name}` on a heading to the anchor of the converted heading. */
  anchors: Map<string, string>;
  /** The names of the `{% tags %}` that have no Markdown equivalent and are left unchanged. */
  unconverted: string[];
}

/** Converts Yandex Flavored Markdown to GitHub Flavored Markdown. Code and formulas are left unchanged. */
export function convertYfm(yfm: string, { rewriteLink, subpages }: YfmConversionOptions): YfmConversionResult {
  const placeholders = new PlaceholderTable();
  const anchors = new Map<string, string>();
  let hasTree = false;
  const lines = placeholders.maskVerbatim(yfm.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n")).split("\n").map(
    (sourceLine) => {
      if (TOC_TAG_PATTERN.test(sourceLine)) return "";
      if (TREE_TAG_PATTERN.test(sourceLine) && !hasTree) {
        hasTree = true;
        return placeholders.maskVerbatim(subpages);
      }
      const line = convertYfmInline(sourceLine, placeholders, rewriteLink);
      if (!HEADING_PATTERN.test(line)) return line.replace(NON_HEADING_ANCHOR_PATTERN, "");
      const heading = line.replace(HEADING_PATTERN, "$1").replace(ANCHOR_PATTERN, "");
      const names = Array.from(line.matchAll(ANCHOR_PATTERN), ([, name]) => name);
      const anchor = names.length ? parsePage(placeholders.unmask(heading)).headings[0]?.id : undefined;
      if (anchor) names.forEach((name) => anchors.set(name, anchor));
      return heading;
    },
  );
  const masked = convertYfmBlocks(convertYfmTables(lines.join("\n").split("\n"), placeholders)).join("\n");
  const unconverted = new Set(Array.from(masked.matchAll(/\{% {0,8}(?!end)(\w+)/g), ([, name]) => name));
  const markdown = placeholders.unmask(masked).replace(/^\n+/, "").trimEnd();
  return { markdown: markdown && `${markdown}\n`, anchors, unconverted: [...unconverted] };
}
