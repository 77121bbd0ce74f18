import { getExcerptText, parseHeadings } from "../../markdown/plain_text.ts";
import type { Database } from "../../store/mod.ts";
import { createTermSnippet, encodeMatch, findBestWindow, type Highlighter, type Snippet } from "../analysis/mod.ts";
import { type ForwardIndexEntry, type HitPage, readPageBytes } from "./forward_index.ts";

// A decision page repeats the words of the question where it lists what was not chosen. A snippet from that part reads
// as the opposite of the decision.

/** A heading or label of the options that were not chosen, as decision records and RFC templates word it. */
const REJECTION_LABEL = new RegExp(
  String.raw`^[^\p{L}]*(?:(?:${
    [
      "(?:rejected|discarded|dismissed|abandoned|declined|considered|other|failed) " +
      "(?:alternative|option|approach|idea|design|solution|proposal|attempt)(?:e?s)?",
      "(?:alternative|option|approach|idea|design|solution)(?:e?s)? (?:that )?(?:we |were )?(?:considered|rejected)",
      "(?:considered (?:and|but) |what (?:was|we) )?(?:rejected|ruled out|discarded)",
      "alternatives?(?: (?:approaches|designs|options|solutions))?|not (?:chosen|taken)|pros and cons of the options",
      "what (?:did not|didn['’]t) work",
      "(?:отклон|отвергн)\\p{L}*(?: (?:вариант|альтернатив|решени)\\p{L}*)?|(?:рассмотренные )?альтернативы",
      "рассмотренные варианты",
    ].join("|")
  })[*_ ]*(?:[:.(—–]|- |$)|why not\b)`,
  "iu",
);
/** A query with one of these terms asks for the rejected options. They also mark a page that may have such a label. */
const REJECTION_TERMS = ["reject", "altern", "discard"];
const LIST_ITEM = /^\s*(?:[-*+]|\d+[.)])\s/;
const MAX_PAGE_BYTES = 200_000;

interface LineRange {
  start: number;
  end: number;
}

/**
 * Returns `snippet`, unless it is from a part of `page` about rejected options and another part also matches. Then it
 * returns the best snippet of those other parts.
 */
export function preferAnswerSnippet(
  db: Database,
  page: HitPage,
  entry: ForwardIndexEntry,
  snippet: Snippet,
  { highlighter, maxChars }: { highlighter: Highlighter; maxChars: number },
): Snippet {
  const { queryTerms } = highlighter;
  if (page.size > MAX_PAGE_BYTES || queryTerms.some(({ term }) => REJECTION_TERMS.includes(term))) return snippet;
  const headings = entry.headings.split("\n");
  const followsRejectionHeading = headings.slice(0, entry.terms.findHeadingIndex(snippet.line) + 1)
    .some((text) => REJECTION_LABEL.test(text));
  if (!followsRejectionHeading && !REJECTION_TERMS.some((term) => entry.terms.findTermId(term))) return snippet;

  const lines = new TextDecoder().decode(readPageBytes(db, page, 0, page.size)).split(/\r\n?|\n/);
  // Most pages have those terms only in prose, and must not be parsed.
  if (!followsRejectionHeading && !lines.slice(0, snippet.line).some(isRejectionLabelLine)) return snippet;
  const { terms } = entry;
  const bodyIndex = terms.findCheckpointRange(terms.bodyStart, terms.bodyStart).line - 1;
  const ranges = listAnswerRanges(lines, bodyIndex);
  if (snippet.line <= bodyIndex || ranges.some(({ start, end }) => start < snippet.line && snippet.line <= end)) {
    return snippet;
  }
  const [best] = ranges.map(({ start, end }) => {
    const text = lines.slice(start, end).join("\n");
    const matches = highlighter.findMatches(text).map((match) => encodeMatch(match.start, match.termIndex));
    return { text, line: start + 1, score: findBestWindow(queryTerms, matches, 0, maxChars).score };
  }).sort((a, b) => b.score - a.score);
  if (!best?.score) return snippet;
  const source = { ...best, isStartTruncated: false, isEndTruncated: false };
  const plainText = getExcerptText(best.text, { start: 0, end: best.text.length });
  return createTermSnippet(source, plainText, highlighter, maxChars);
}

/**
 * Returns the ranges of `lines` from `bodyIndex` that are not about rejected options. Such a section includes its
 * subsections. A labeled paragraph or list item includes the list that follows it.
 */
function listAnswerRanges(lines: string[], bodyIndex: number): LineRange[] {
  const body = lines.slice(bodyIndex).join("\n");
  const headingsByIndex = new Map(parseHeadings(body).map((heading) => [bodyIndex + heading.line - 1, heading]));
  const bodyContentStart = body.search(/\S/);
  const ranges: LineRange[] = [];
  let rejectedLevel = Infinity;
  let label: string | undefined;
  for (let index = bodyIndex; index < lines.length; index++) {
    const line = lines[index];
    const heading = headingsByIndex.get(index);
    if (heading) {
      const { level, text, start } = heading;
      // The page's title does not make the whole page a rejected option.
      const isTitle = level === 1 && start === bodyContentStart;
      if (level <= rejectedLevel) rejectedLevel = !isTitle && REJECTION_LABEL.test(text) ? level : Infinity;
      label = undefined;
    } else if (line.trim()) {
      const startsBlock = index === bodyIndex || !lines[index - 1].trim() || LIST_ITEM.test(line);
      const endsLabel = label !== undefined && startsBlock &&
        (LIST_ITEM.test(label) ? line.search(/\S/) <= label.search(/\S/) : !LIST_ITEM.test(line));
      if (endsLabel) label = undefined;
      if (isRejectionLabelLine(line)) label ??= line;
    }
    if (rejectedLevel < Infinity || label !== undefined) continue;
    if (ranges.at(-1)?.end === index) ranges.at(-1)!.end++;
    else ranges.push({ start: index, end: index + 1 });
  }
  return ranges;
}

/** In a paragraph, only the explicit forms with a colon or emphasis are labels. */
function isRejectionLabelLine(line: string): boolean {
  return /^[^:]{0,40}(?::|\*\*\s*$|\.\*\*)/.test(line) && REJECTION_LABEL.test(line);
}
