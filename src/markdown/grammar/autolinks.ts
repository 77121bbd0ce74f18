// CommonMark's autolinks in angle brackets, and GFM's bare URLs and email addresses.
import type { InlineState } from "./inline_state.ts";
import { matchAt } from "./text_search.ts";

const BRACKETED_URL = /<([a-z][a-z\d+.-]{1,31}:[^\0- <>]*)>/iy;
const DOMAIN_LABEL = String.raw`[a-z\d](?:[a-z\d-]{0,61}[a-z\d])?`;
const BRACKETED_EMAIL = new RegExp(
  String.raw`<([\w.!#$%&'*+/=?^\x60{|}~-]+@${DOMAIN_LABEL}(?:\.${DOMAIN_LABEL}){0,127})>`,
  "iy",
);
const SCHEME_BEFORE = /(?<=(?<![a-z\d])(https?|ftp))/iy;
const WWW_BOUNDARY = /(?<=^|[\s*_~([])/y;
const DOMAIN = /[\p{L}\p{N}][\p{L}\p{N}_.-]{0,252}/uy;
const URL_REST = /[^\s<]*/y;
const URL_REST_IN_BRACKETS = /[^\s<\]]*/y;
const LOCAL_PART_BEFORE = /(?<=(?<![\w.+/\\-])((?:mailto:)?[\w.+-]{1,64}))/y;
const EMAIL_DOMAIN = /[\w-]{1,63}(?:\.[\w-]{1,63}){1,127}/y;

/** Adds a link whose text is the range from `start` to `end`. `padding` is the length of each enclosing bracket. */
function addAutolink(state: InlineState, start: number, end: number, urlPrefix: string, padding = 0): number {
  const text = state.getLiteral(start, end);
  const span = { start: state.offset + start, end: state.offset + end };
  return state.addNode({
    type: "Link",
    start: span.start - padding,
    end: span.end + padding,
    destination: { ...span, source: text, url: urlPrefix + text },
    children: [{ type: "Text", ...span, text }],
  });
}

export function parseBracketedAutolink(state: InlineState, index: number): number {
  const url = matchAt(BRACKETED_URL, state.text, index);
  const match = url ?? matchAt(BRACKETED_EMAIL, state.text, index);
  return match ? addAutolink(state, index + 1, index + 1 + match[1].length, url ? "" : "mailto:", 1) : -1;
}

/** Parses a bare URL. `index` is that of its `://` or `www.`. */
export function parseBareUrl(state: InlineState, index: number): number {
  const { text } = state;
  const hasScheme = text[index] === ":";
  const prefix = matchAt(hasScheme ? SCHEME_BEFORE : WWW_BOUNDARY, text, index);
  if (!prefix) return -1;
  const start = index - (prefix[1]?.length ?? 0), domainStart = index + (hasScheme ? "://" : "www.").length;
  const domain = start >= state.lastPartEnd && matchAt(DOMAIN, text, domainStart)?.[0];
  if (!domain || domain.replace(/[_.]+$/, "").split(".").slice(-2).join().includes("_")) return -1;
  const rest = matchAt(state.brackets.length ? URL_REST_IN_BRACKETS : URL_REST, text, domainStart)![0];
  return addAutolink(state, start, domainStart + getUrlLength(rest), hasScheme ? "" : "http://");
}

/** Returns the length of `url` without trailing punctuation, unmatched parentheses and character references. */
function getUrlLength(url: string): number {
  let unmatchedCount = url.split(")").length - url.split("(").length;
  let end = url.length;
  for (;; end--) {
    const last = url[end - 1];
    if (last === ";") end -= (/&[a-zA-Z\d]+;$/.exec(url.slice(Math.max(0, end - 33), end))?.[0].length ?? 1) - 1;
    else if (last === ")" ? unmatchedCount-- <= 0 : !`?!.,:*_~'"`.includes(last)) return end;
  }
}

/** Parses a bare email address. `index` is that of its `@`. */
export function parseBareEmail(state: InlineState, index: number): number {
  const localPart = matchAt(LOCAL_PART_BEFORE, state.text, index)?.[1];
  const domain = localPart && matchAt(EMAIL_DOMAIN, state.text, index + 1)?.[0];
  // The last character must be a letter, so that `package@1.2.3` is text.
  if (!domain || !/[a-z]$/i.test(domain) || index - localPart.length < state.lastPartEnd) return -1;
  const urlPrefix = localPart.startsWith("mailto:") ? "" : "mailto:";
  return addAutolink(state, index - localPart.length, index + 1 + domain.length, urlPrefix);
}
