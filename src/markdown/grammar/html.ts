// Inline HTML: tags, comments and `code` elements.
import { decodeHTMLAttribute } from "entities/decode";
import type { InlineState } from "./inline_state.ts";
import { decodeEscapes } from "./link_syntax.ts";
import type { HtmlTag } from "./nodes.ts";
import { matchAt } from "./text_search.ts";

const TAG_START = /<(\/?)([a-zA-Z][a-zA-Z\d-]*)/y;
const ATTRIBUTE = /\s+([a-zA-Z_:][\w.:-]*)(?:\s*=\s*(?:([^\s"'=<>`]+)|'([^']*)'|"([^"]*)"))?/y;
const TAG_END = /\s*\/?>/y;
/** Bounds the number of scans that pass over one character. */
const MAX_ATTRIBUTES = 64;
const CODE_ELEMENT = /<code>([^<]*)<\/code>/iy;
/** A type argument, as in `Vec<Table>`, named like an element that counts as markup without a closing tag. */
const TYPE_ARGUMENT = /(?<=\w)<(P|Details|Div|Img|Script|Style|Summary|Table)>/y;
const URL_ATTRIBUTES = new Map([["a", "href"], ["img", "src"]]);

export function parseHtml(state: InlineState, index: number): number {
  const { text, offset } = state;
  const start = offset + index;
  if (text[index + 1] === "!" || text[index + 1] === "?") return parseNonElement(state, index);
  const code = matchAt(CODE_ELEMENT, text, index);
  if (code) {
    const content = decodeEscapes(code[1].replace(/\s+/g, " "));
    return state.addNode({ type: "InlineCode", start, end: start + code[0].length, text: content });
  }
  const typeName = matchAt(TYPE_ARGUMENT, text, index)?.[1];
  if (typeName && state.search.findNext(`</${typeName}>`, index) === Infinity) return -1;
  const tag = parseTag(state, index);
  return tag ? state.addNode(tag) : -1;
}

/** Parses a comment, a processing instruction, a CDATA section or a declaration. */
function parseNonElement(state: InlineState, index: number): number {
  const opener = /^<(?:!--|\?|!\[CDATA\[|!(?=[a-zA-Z]))/.exec(state.text.slice(index, index + 9))?.[0];
  if (!opener) return -1;
  const closer = { "<!--": "-->", "<?": "?>", "<![CDATA[": "]]>" }[opener] ?? ">";
  const end = state.search.findNext(closer, index + 2) + closer.length;
  if (end === Infinity) return -1;
  const fields = { start: state.offset + index, end: state.offset + end, text: state.text.slice(index, end) };
  return state.addNode(
    opener === "<!--"
      ? { type: "Comment", ...fields }
      : { type: "HtmlTag", ...fields, name: "", closing: false, attributes: new Map() },
  );
}

function parseTag({ text, offset }: InlineState, index: number): HtmlTag | undefined {
  const tagStart = matchAt(TAG_START, text, index);
  if (!tagStart) return undefined;
  const closing = tagStart[1] === "/", name = tagStart[2].toLowerCase();
  const attributes = new Map<string, string>();
  let destination: HtmlTag["destination"];
  let end = index + tagStart[0].length;
  for (let count = 0, match; !closing && count < MAX_ATTRIBUTES && (match = matchAt(ATTRIBUTE, text, end)); count++) {
    end += match[0].length;
    const key = match[1].toLowerCase(), source = match[2] ?? match[3] ?? match[4] ?? "";
    if (attributes.has(key)) continue;
    const value = source.includes("&") ? decodeHTMLAttribute(source) : source;
    attributes.set(key, value);
    if (key !== URL_ATTRIBUTES.get(name) || !source.trim()) continue;
    const start = offset + end - Number(match[2] === undefined) - source.trimStart().length;
    destination = { start, end: start + source.trim().length, source: source.trim(), url: value.trim() };
  }
  const tagEnd = matchAt(TAG_END, text, end)?.[0];
  if (!tagEnd || (closing && tagEnd.includes("/"))) return undefined;
  end += tagEnd.length;
  const span = { start: offset + index, end: offset + end };
  return { type: "HtmlTag", ...span, text: text.slice(index, end), name, closing, attributes, destination };
}
