// CommonMark's link labels, destinations and titles, which inline links and link definitions share.
import { decodeHTMLStrict } from "entities/decode";
import type { Destination, LinkDefinition } from "./nodes.ts";
import { matchAt, skipWhitespace } from "./text_search.ts";

export const MAX_LABEL_LENGTH = 999;
/** Bounds the number of scans that pass over one character. The reference implementation has the same limit. */
const MAX_PARENTHESIS_DEPTH = 32;
export const ASCII_PUNCTUATION = /[!-/:-@[-`{-~]/;
export const CHARACTER_REFERENCE = /&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z][a-zA-Z\d]{1,31});/y;
const ESCAPE_OR_REFERENCE = new RegExp(String.raw`\\${ASCII_PUNCTUATION.source}|${CHARACTER_REFERENCE.source}`, "g");
const LINE_REST = /[ \t\r]*(?=\n|$)/y;
/** Hugo's `{{< ref "path#anchor" >}}` and `relref`. The anchor can also follow the shortcode. */
const PAGE_REFERENCE = /(\{\{[<%] {0,8}(?:rel)?ref {1,8}(?:path=)?")([^"\n]{1,999})" {0,8}[>%]\}\}(#[^\s()]{1,999})?/y;

/** Decodes the backslash escapes and character references in `source`. */
export function decodeEscapes(source: string): string {
  if (!source.includes("\\") && !source.includes("&")) return source;
  return source.replace(ESCAPE_OR_REFERENCE, (match) => match[0] === "\\" ? match[1] : decodeHTMLStrict(match));
}

export function normalizeLabel(label: string): string {
  return label.trim().replace(/\s+/g, " ").toLowerCase().toUpperCase();
}

/** Returns the index after the first unescaped `closer` after `index`, or -1 if one of `forbidden` precedes it. */
function findDelimitedEnd(text: string, index: number, closer: string, forbidden: string, limit = text.length): number {
  for (index++; index < limit; index++) {
    const character = text[index];
    if (character === closer) return index + 1;
    if (forbidden.includes(character)) break;
    if (character === "\\" && text[index + 1] !== "\n") index++;
  }
  return -1;
}

/** Returns the index after the link label at `index`, or -1. The label may be empty. */
export function findLabelEnd(text: string, index: number): number {
  if (text[index] !== "[") return -1;
  return findDelimitedEnd(text, index, "]", "[", Math.min(text.length, index + MAX_LABEL_LENGTH + 2));
}

/** Returns the index after the destination at `index`, or -1. The destination may be empty. */
function findDestinationEnd(text: string, index: number): number {
  if (text[index] === "<") return findDelimitedEnd(text, index, ">", "<\n");
  const reference = text[index] === "{" && matchAt(PAGE_REFERENCE, text, index);
  if (reference) return index + reference[0].length;
  let depth = 0;
  for (; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code <= 32 || code === 127 || (code === 41 && !depth)) break;
    if (code === 41) depth--;
    else if (code === 40 && ++depth > MAX_PARENTHESIS_DEPTH) break;
    else if (code === 92 && text.charCodeAt(index + 1) > 32) index++;
  }
  return depth ? -1 : index;
}

function createDestination(text: string, start: number, end: number, offset: number): Destination {
  const reference = text[start] === "{" && matchAt(PAGE_REFERENCE, text, start);
  if (reference) {
    const [, head, path, anchor = ""] = reference;
    start += head.length;
    if (!anchor) end = start + path.length;
    const source = text.slice(start, end);
    return { start: offset + start, end: offset + end, source, url: path + anchor, isPageReference: true };
  }
  if (text[start] === "<") start++, end--;
  const source = text.slice(start, end);
  return { start: offset + start, end: offset + end, source, url: decodeEscapes(source) };
}

/** Parses the whitespace and the title that follow a destination ending at `index`. */
function parseTitle(text: string, index: number): { title: string; end: number } | undefined {
  const start = skipWhitespace(text, index), opener = text[start];
  if (start === index || (opener !== '"' && opener !== "'" && opener !== "(")) return undefined;
  const end = opener === "(" ? findDelimitedEnd(text, start, ")", "(") : findDelimitedEnd(text, start, opener, "");
  if (end >= 0) return { title: decodeEscapes(text.slice(start + 1, end - 1).replace(/\r?\n[ \t]*/g, "\n")), end };
}

/** Parses `(destination "title")` at `index`. `offset` is the text offset of `text[0]`, and `end` is an index. */
export function parseLinkTail(
  text: string,
  index: number,
  offset: number,
): { destination: Destination; title?: string; end: number } | undefined {
  if (text[index] !== "(") return undefined;
  const start = skipWhitespace(text, index + 1);
  const destinationEnd = findDestinationEnd(text, start);
  if (destinationEnd < 0) return undefined;
  const title = parseTitle(text, destinationEnd);
  const closerIndex = skipWhitespace(text, title?.end ?? destinationEnd);
  if (text[closerIndex] !== ")") return undefined;
  const destination = createDestination(text, start, destinationEnd, offset);
  return { destination, title: title?.title, end: closerIndex + 1 };
}

/** Parses the link definition at `index`. `offset` is the text offset of `text[0]`. */
export function parseLinkDefinition(text: string, index: number, offset: number): LinkDefinition | undefined {
  const labelEnd = findLabelEnd(text, index);
  if (labelEnd < 0 || text[labelEnd] !== ":") return undefined;
  const label = text.slice(index + 1, labelEnd - 1);
  const start = skipWhitespace(text, labelEnd + 1);
  const destinationEnd = findDestinationEnd(text, start);
  if (destinationEnd <= start || !label.trim()) return undefined;
  let title = parseTitle(text, destinationEnd);
  if (title && !matchAt(LINE_REST, text, title.end)) title = undefined;
  if (!title && !matchAt(LINE_REST, text, destinationEnd)) return undefined;
  return {
    type: "LinkDefinition",
    start: offset + index,
    end: offset + (title?.end ?? destinationEnd),
    label,
    destination: createDestination(text, start, destinationEnd, offset),
    title: title?.title,
  };
}
