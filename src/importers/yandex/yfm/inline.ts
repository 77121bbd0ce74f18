import type { PlaceholderTable } from "./placeholder_table.ts";

/** Maps the URL of a link in Yandex Wiki to its URL after the import. */
export type YfmLinkRewriter = (url: string) => string;

const DESTINATION_PATTERN = String.raw`<[^<>]{1,2000}>|(?:[^\s()]|\([^\s()]{0,200}\)){1,2000}`;
const SIZE_PATTERN = String.raw`(?: {1,8}=\d{0,5}%?x?\d{0,5}%?)?`;
const LINK_SUFFIX_PATTERN = new RegExp(
  String.raw`\]\((${DESTINATION_PATTERN})${SIZE_PATTERN}( {1,8}"[^"]{0,1000}")?${SIZE_PATTERN} {0,8}\)`,
  "g",
);
const LINK_DEFINITION_PATTERN = /^( {0,3}\[(?![\^*])[^[\]]{1,999}\]: +)(\S+)(?=(?: +["'(].*)?$)/;
const EMBED_TAG_PATTERN =
  /\{% {0,8}(file|include|iframe)\b((?:(?!\{%|%\}).){0,4000})%\}|\/(iframe)\/\(([^()]{0,4000})\)/g;
const ATTRIBUTES_PATTERN =
  /(?<=\uE001)\{(?:width|height|target|inline)=[^{}]*\}| ?\{(?:\.cell-align[\w-]*|style="[^"{}]*"|wide-content|sticky-header)\}/g;
const COLOR_OR_PARENTHESIS_PATTERN = /\{(?:gray|yellow|orange|red|green|blue|violet)\}\(|[()]/g;

/**
 * Creates a pattern for text between two pairs of `char`. It does not match inside a word: `C++`, `a==b`.
 */
function createSpanPattern(char: string): RegExp {
  const wordChar = String.raw`[\p{L}\p{N}${char}]`;
  return new RegExp(
    String.raw`(?<!${wordChar})[${char}]{2}(?![\s${char}])((?:(?![${char}]{2}).){1,2000})(?<=\S)[${char}]{2}`,
    "gu",
  );
}
const UNDERLINE_PATTERN = createSpanPattern("+");
const HIGHLIGHT_PATTERN = createSpanPattern("=");
const MONOSPACE_PATTERN = createSpanPattern("#");

export function formatMarkdownLink(text: string, url: string): string {
  return `[${text.replace(/[\\[\]`*<]/g, "\\$&")}](${url})`;
}

/** Converts the links and inline styles of `line`. */
export function convertYfmInline(line: string, placeholders: PlaceholderTable, rewriteLink: YfmLinkRewriter): string {
  const rewriteDestination = (destination: string) => {
    const url = unescapeText(placeholders, destination).replace(/^<(.*)>$/, "$1");
    const rewrittenUrl = rewriteLink(url);
    return rewrittenUrl === url && !/\s/.test(url)
      ? destination
      : rewrittenUrl.replace(/\s/g, encodeURIComponent).replaceAll("(", "%28").replaceAll(")", "%29");
  };
  const lineWithLinks = line
    .replace(
      /\[([^[\]]{1,500})\]\(\*([\p{L}\p{N}_-]{1,100})\)/gu,
      (_, term, key) => term + placeholders.mask(`[^${key}]`),
    )
    .replace(/^\[\*([\p{L}\p{N}_-]{1,100})\]:/u, (_, key) => placeholders.mask(`[^${key}]:`))
    .replace(LINK_DEFINITION_PATTERN, (_, label, url) => label + placeholders.mask(rewriteDestination(url)))
    .replace(
      LINK_SUFFIX_PATTERN,
      (_, url, title = "") => `]${placeholders.mask(`(${rewriteDestination(url)}${title})`)}`,
    )
    .replace(EMBED_TAG_PATTERN, (match, _tag, args, _old, oldArgs) => {
      const getAttribute = (name: string) => new RegExp(`\\b${name}="([^"]*)"`).exec(args ?? oldArgs)?.[1];
      const url = getAttribute("src") ?? getAttribute("page");
      return url
        ? placeholders.mask(
          formatMarkdownLink(placeholders.unmask(getAttribute("name") ?? url), rewriteDestination(url)),
        )
        : match;
    })
    .replace(
      /<(https?:\/\/[^\s<>]+)>|\bhttps?:\/\/[^\s<>()[\]{}|"\uE000]*[\w/=]/g,
      (match, autolinkUrl, offset: number, text: string) => {
        const url = autolinkUrl ?? match;
        const rewrittenUrl = text[offset - 1] === "[" ? url : rewriteLink(url);
        return placeholders.mask(rewrittenUrl[0] === "/" ? formatMarkdownLink(url, rewrittenUrl) : match);
      },
    );
  return removeColors(lineWithLinks)
    .replace(ATTRIBUTES_PATTERN, "")
    .replace(/^( {0,3})(?=\[[ xX]\] )/, "$1- ")
    .replace(
      MONOSPACE_PATTERN,
      (_, text) =>
        placeholders.unmask(text).includes("`") ? text : placeholders.mask(`\`${unescapeText(placeholders, text)}\``),
    )
    .replace(UNDERLINE_PATTERN, "$1")
    .replace(HIGHLIGHT_PATTERN, (_, text) => text.includes("**") ? text : `**${text}**`)
    .replace(/(?<!\[)\^([^\s^|[\]]{1,100})\^/g, "<sup>$1</sup>")
    .replace(/(?<!~)~([^\s~|/]{1,100})~(?!~)/g, "<sub>$1</sub>");
}

function unescapeText(placeholders: PlaceholderTable, text: string): string {
  return placeholders.unmask(text).replace(/\\([!-/:-@[-`{-~])/g, "$1");
}

/** Replaces `{red}(text)` with `text`, which may contain balanced parentheses. */
function removeColors(line: string): string {
  if (!line.includes("}(")) return line;
  const openTokens: RegExpExecArray[] = [];
  const removedOffsets = new Set<number>();
  for (const token of line.matchAll(COLOR_OR_PARENTHESIS_PATTERN)) {
    if (token[0] !== ")") openTokens.push(token);
    else {
      const opening = openTokens.pop();
      if (opening && opening[0] !== "(") removedOffsets.add(opening.index).add(token.index);
    }
  }
  return line.replace(COLOR_OR_PARENTHESIS_PATTERN, (token, index) => removedOffsets.has(index) ? "" : token);
}
