import { Buffer } from "node:buffer";
import { listTextRuns, type TextRun } from "../markdown/plain_text.ts";
import { createLineCounter, locateFrontMatter, replaceBareCr } from "../markdown/source_text.ts";

/** A section of a page's text that is embedded as one vector. */
export interface Passage {
  /** The model's input: the title, the preceding heading, and the text without markup. */
  text: string;
  /** The byte offset and the 1-based line at which the passage starts in the page. */
  byte: number;
  line: number;
}

/** About 200 tokens of English, which is within the input limit of small models. */
const MAX_PASSAGE_CHARS = 900;
const MAX_LABEL_CHARS = 150;
/** These limits bound the cost of one page. Prose has priority. Only keyword search finds the rest. */
const MAX_PASSAGES = 100;
const MAX_PAGE_CHARS = 300_000;

/** Up to 450 characters, ending at the first available of: the line end, a sentence end, a word end. */
const TEXT_CHUNK = /.{1,450}$|.{1,450}(?:[.!?]\s|[。！？])|.{1,450}\s|.{1,450}/gsu;

/** A passage before its position is converted to bytes and lines. */
interface PassageDraft {
  text: string;
  offset: number;
  /** The length of `text` without its label. */
  bodyLength: number;
}

/**
 * Splits `page` at headings and sentences, so that an edit changes few passages. The fenced code of each section gets
 * separate passages, so that it does not dilute the prose. A page without text yields `title` as its only passage.
 */
export function splitIntoPassages(title: string, page: string): Passage[] {
  const { bodyStart } = locateFrontMatter(page);
  page = replaceBareCr(page.slice(0, bodyStart + MAX_PAGE_CHARS)).toWellFormed();
  const titleText = normalizeText(title).slice(0, MAX_LABEL_CHARS);
  const prose: PassageDraft[] = [];
  const code: PassageDraft[] = [];
  let heading = "";
  let headingOffset = 0;
  for (const runs of groupTextByLine(page, bodyStart).values()) {
    const { block } = runs[0];
    const isHeading = block.type === "Heading";
    const isCode = block.type === "CodeBlock" && block.fenced;
    const drafts = isCode ? code : prose;
    for (const { 0: chunk, index } of runs.map(({ text }) => text).join("").matchAll(TEXT_CHUNK)) {
      const text = normalizeText(chunk);
      if (isHeading && !index) {
        heading = text === titleText ? "" : text.slice(0, MAX_LABEL_CHARS);
        headingOffset = block.start;
      }
      if (!/[\p{L}\p{N}]/u.test(text) || text === titleText) continue;
      let draft = drafts.at(-1);
      if (
        !draft || draft.bodyLength + text.length > MAX_PASSAGE_CHARS ||
        (isCode ? draft.offset < headingOffset : isHeading && draft.bodyLength > MAX_PASSAGE_CHARS / 2)
      ) {
        const label = [titleText, isHeading ? "" : heading].filter(Boolean).join(": ").toWellFormed();
        // A snippet is parsed from the passage's offset, which therefore must not be inside a fence.
        const offset = isCode ? block.start : findSourceOffset(page, runs, index);
        drafts.push(draft = { text: `${label}.`, offset, bodyLength: 0 });
      }
      draft.text += ` ${text}`;
      draft.bodyLength += text.length;
    }
  }
  const getLineNumber = createLineCounter(page);
  const passages = [...prose, ...code].slice(0, MAX_PASSAGES).sort((a, b) => a.offset - b.offset)
    .map(({ text, offset }) => ({ text, byte: Buffer.byteLength(page.slice(0, offset)), line: getLineNumber(offset) }));
  return passages.length ? passages : [{ text: titleText.toWellFormed(), byte: 0, line: 1 }];
}

/** Groups the text outside display math by 1-based line. Table cells are separated by a space. */
function groupTextByLine(page: string, bodyStart: number): Map<number, TextRun[]> {
  const getLineNumber = createLineCounter(page);
  const runs = listTextRuns(page, bodyStart)
    .filter(({ block }) => block.type !== "MathBlock")
    .map((run, index, all) => all[index + 1]?.block === run.block ? run : { ...run, text: `${run.text} ` });
  return Map.groupBy(runs, ({ start }) => getLineNumber(start));
}

/** Returns the offset in `page` of the character at `index` in the text of `runs`, or of a nearby earlier character. */
function findSourceOffset(page: string, runs: TextRun[], index: number): number {
  for (const { text, start } of runs) {
    if (index < text.length) return start + index - Number(/[\udc00-\udfff]/.test(page[start + index] ?? ""));
    index -= text.length;
  }
  return runs[0].start;
}

function normalizeText(text: string): string {
  return text.normalize("NFC").replace(/\s+/g, " ").trim();
}
