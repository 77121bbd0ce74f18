import { Buffer } from "node:buffer";
import { findChangedLines, quoteValue } from "../core/mod.ts";
import { replaceBareCr } from "../markdown/source_text.ts";

export interface ContentLoss {
  kind: "shrink" | "placeholder";
  /** One sentence, without a final period. */
  message: string;
}

/** The minimum size reduction to report. Halving a short page is a normal edit. */
const MIN_SHRINK_BYTES = 500;

/** Detects probable accidental loss of content between `previousText` and `text`. Returns at most one of each kind. */
export function findContentLosses(previousText: string, text: string): ContentLoss[] {
  if (previousText === "") return [];
  [previousText, text] = [previousText, text].map(replaceBareCr);
  return [findShrinkage(previousText, text), findNewPlaceholder(previousText, text)].filter((loss) =>
    loss !== undefined
  );
}

function findShrinkage(previousText: string, text: string): ContentLoss | undefined {
  const previousByteCount = Buffer.byteLength(previousText), byteCount = Buffer.byteLength(text);
  if (byteCount > previousByteCount / 2 || (previousByteCount - byteCount < MIN_SHRINK_BYTES && text.trim() !== "")) {
    return undefined;
  }
  return { kind: "shrink", message: `the page shrank from ${previousByteCount} to ${byteCount} bytes` };
}

/** Finds a placeholder that `previousText` lacks. Returns undefined if `text` retains every previous line. */
function findNewPlaceholder(previousText: string, text: string): ContentLoss | undefined {
  const { start, end } = findChangedLines(previousText, text);
  const placeholders = findPlaceholders(text.slice(start, end));
  if (placeholders.length === 0) return undefined;
  const previousLines = collectTrimmedLines(previousText);
  // Code samples omit code intentionally, so a code comment is reported only if the page became shorter.
  const isShorter = text.length < previousText.length;
  const newPlaceholder = placeholders.find(({ trimmedLine }) =>
    !previousLines.has(trimmedLine) && (isShorter || !/^\/[/*]/.test(trimmedLine))
  );
  if (!newPlaceholder || previousLines.isSubsetOf(collectTrimmedLines(text).add(""))) return undefined;
  const line = text.slice(0, start + newPlaceholder.offset).split("\n").length;
  const message = `line ${line}, ${
    quoteValue(newPlaceholder.trimmedLine)
  }, looks like a placeholder, but it was saved in place of the old text`;
  return { kind: "placeholder", message };
}

function collectTrimmedLines(text: string): Set<string> {
  return new Set(text.split("\n").map((line) => line.trim()));
}

const MAX_PLACEHOLDER_CHARS = 240;

const CONTENT_NOUN =
  "(?:page|document|doc|file|article|contents?|text|sections?|code|lines|entries|items|steps|rows|notes)";
const UNCHANGED_PHRASE =
  "(?:unchanged|unmodified|untouched|not changed|the same|as before|as[ -]is|omitted|preserved|intact)";
const LINKING_VERBS = "(?:(?:is|are|remains?|stays?|left|kept) ){0,2}";
const REMAINDER_ADJECTIVE = "(?:remaining|other|existing|previous|original|earlier|unchanged)";
const REMAINDER_PHRASE =
  `(?:(?:the )?(?:rest|remainder)(?: of (?:the |this )?(?:\\w+ )?${CONTENT_NOUN})?|everything else|` +
  `(?:all |the )?${REMAINDER_ADJECTIVE} ${CONTENT_NOUN}(?: above| below)?)`;

/** Matches a phrase that is a placeholder even without brackets or an ellipsis. */
const BARE_PLACEHOLDER = new RegExp(
  `^(?:${REMAINDER_PHRASE} ${LINKING_VERBS}${UNCHANGED_PHRASE}(?: for brevity| as before)?|остальн\\S+(?: \\S+){0,2} без изменений)$`,
);

/** Matches a phrase that is a placeholder only if brackets, emphasis, a comment marker or an ellipsis delimit it. */
const DELIMITED_PLACEHOLDER = new RegExp(
  [
    `^(?:keep |insert )?${REMAINDER_PHRASE}(?: (?:goes? )?here| continues?| follows?| ${LINKING_VERBS}${UNCHANGED_PHRASE}.*)?$`,
    `^(?:the )?(?:rest|remainder) of (?!your ).* (?:${UNCHANGED_PHRASE}|here)$`,
    `^(?:\\S+ ){0,3}${CONTENT_NOUN}(?: \\S+){0,3} ${LINKING_VERBS}(?:${UNCHANGED_PHRASE}|truncated)(?: for (?:brevity|length)| from .*)?$`,
    `^(?:unchanged|no changes?(?: here| below| above| to .*)?|(?:same|continues?) as (?:before|(?:the )?original))$`,
    "^(?:truncated|(?:truncated|omitted) for (?:brevity|length))$",
    `^\\d+ more ${CONTENT_NOUN}$`,
    "^без изменений$|^остальн\\S+ (?:текст|содержим|раздел|част)",
    "^(?:其余|其他|以下).{0,8}(?:不变|省略)$|^(?:以下|残り).{0,8}(?:変更なし|略)$",
  ].join("|"),
);

/** Matches a keyword that every placeholder contains, so that only the lines with a match need to be tested. */
const KEYWORD_PREFILTER =
  /rest\b|remain|unchanged|unmodified|untouched|no change|not changed|same|as before|as[ -]is\b|omitted|preserved|intact|truncated|existing|previous|original|earlier|other |else|\d more|остальн|без изменений|不变|略|変更なし/gi;

const LEADING_OR_TRAILING_ELLIPSIS = /^[\W_]*(?:\.{3}|…)|(?:\.{3}|…)[\W_]*$/;
const PLACEHOLDER_DELIMITER = /^[\s>*_#-]*(?:[[(<{（]|\/[/*]|%%)|^\s*[*_][^\s*_].*[*_]\.?$/;
const TRAILING_PLACEHOLDER = /(?:\.{3}|…)[^.…]+(?:\.{3}|…)$|[[(][^[(]*(?:rest|remain)[^[(]*[\])]$/i;
/** Matches a link, a task item, a table row or JavaScript spread syntax, none of which is a placeholder. */
const EXCLUDED_SYNTAX = /\]\(|\[\[|\[[ x]\]|^\||^\W*\.{3}\w+[^\w.]*$/;

/** Finds the lines of `text` that are placeholders for omitted content, such as "... rest unchanged ...". */
function findPlaceholders(text: string): { offset: number; trimmedLine: string }[] {
  const placeholders: { offset: number; trimmedLine: string }[] = [];
  KEYWORD_PREFILTER.lastIndex = 0;
  for (let keywordMatch; (keywordMatch = KEYWORD_PREFILTER.exec(text));) {
    const offset = text.lastIndexOf("\n", keywordMatch.index) + 1;
    const end = KEYWORD_PREFILTER.lastIndex = text.indexOf("\n", keywordMatch.index) + 1 || text.length;
    const trimmedLine = text.slice(offset, end).trim();
    if (trimmedLine.length <= MAX_PLACEHOLDER_CHARS && isPlaceholder(trimmedLine)) {
      placeholders.push({ offset, trimmedLine });
    }
  }
  return placeholders;
}

function isPlaceholder(line: string): boolean {
  if (EXCLUDED_SYNTAX.test(line)) return false;
  if (
    (LEADING_OR_TRAILING_ELLIPSIS.test(line) || PLACEHOLDER_DELIMITER.test(line)) &&
    DELIMITED_PLACEHOLDER.test(normalizeWords(line))
  ) return true;
  const trailingMatch = TRAILING_PLACEHOLDER.exec(line);
  return trailingMatch
    ? DELIMITED_PLACEHOLDER.test(normalizeWords(trailingMatch[0])) ||
      BARE_PLACEHOLDER.test(normalizeWords(trailingMatch[0]))
    : BARE_PLACEHOLDER.test(normalizeWords(line));
}

function normalizeWords(line: string): string {
  return line.toLowerCase().split(/[^\p{L}\p{N}]+/u).join(" ").trim();
}
