import { WikiError } from "../core/mod.ts";
import { findCodeSpans } from "./code_spans.ts";
import { parseMarkdown } from "./grammar/mod.ts";
import { findHiddenSpanCandidates, type HiddenSpanCandidate } from "./hidden_text.ts";
import { locateFrontMatter } from "./front_matter.ts";
import { isOffsetInSpans, replaceSpans } from "./spans.ts";

const REPORT_ORDER = ["html-comment", "zero-width", "bidi", "html-tag", "style-attr", "data-image"] as const;
/** Multiple passes are required because a removal can join adjacent text into new markup, as in `<!<b></b>-- x -->`. */
const MAX_PASSES = 8;

/** Removes comments, invisible characters, raw HTML and `data:` images outside code. `report` counts each kind. */
export function sanitizeMarkdown(text: string): { text: string; report: string } {
  let strippedSpans: HiddenSpanCandidate[] = [];
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const spans = findRemovableSpans(text);
    if (!spans.length) return { text, report: formatReport(strippedSpans) };
    text = replaceSpans(text, spans.map((span) => ({ ...span, text: "" })));
    strippedSpans = strippedSpans.concat(spans);
  }
  throw new WikiError("bad_request", `cannot sanitize the text: its HTML is nested over ${MAX_PASSES} levels deep`);
}

function findRemovableSpans(text: string): HiddenSpanCandidate[] {
  const { bodyStart } = locateFrontMatter(text);
  const code = findCodeSpans(text, parseMarkdown(text, bodyStart));
  let previousEnd = 0;
  return findHiddenSpanCandidates(text, bodyStart, code).filter(({ start, end }) => {
    if (start < previousEnd || isOffsetInSpans(code, start)) return false;
    previousEnd = end;
    return true;
  });
}

function formatReport(strippedSpans: HiddenSpanCandidate[]): string {
  const spansByKind = Map.groupBy(strippedSpans, ({ kind }) => kind);
  const parts = REPORT_ORDER.filter((kind) => spansByKind.has(kind)).map((kind) => {
    const spans = spansByKind.get(kind)!;
    const names = kind === "html-tag" ? `(${[...new Set(spans.map(({ name }) => name))].sort()})` : "";
    return `${spans.length} ${kind}${names}`;
  });
  return `sanitize: ${parts.length ? `stripped ${parts.join(", ")}` : "clean"}`;
}
