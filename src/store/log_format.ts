// Logs are split by line and not by the Markdown grammar, in which an unclosed fence or comment in one entry would hide
// every entry that is appended later.

/** A line that may start a log entry. */
interface EntryCandidate {
  offset: number;
  /** The heading level, or `LIST_ITEM_LEVEL`. */
  level: number;
  isDated: boolean;
}

/** The start of an entry in mcp-llm-wiki's format, which appends use. */
const NATIVE_PREFIX = "## [";
const LIST_ITEM_LEVEL = 7;
const MONTH = String.raw`(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?`;
const DAY = String.raw`\d\d?(?:st|nd|rd|th)?`;
const DATE = String.raw`\b(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|${MONTH} ${DAY},? \d{4}|` +
  String.raw`${DAY} ${MONTH},? \d{4})(?:[T ]\d\d:\d\d(?::\d\d)?(?:Z|[+-]\d\d:\d\d)?)?(?!\d)`;
const DATE_PATTERN = new RegExp(DATE, "i");
const LEADING_DATE_PATTERN = new RegExp(
  String.raw`^(?:#{1,6}|[-*+])?[ \t]*(?:\*\*|\[)?${DATE}(?:\*\*|\](?!\())?[ \t:|–—-]*`,
  "i",
);

/**
 * Splits `text` into its preamble, which may be empty, and its entries. Their concatenation equals `text`.
 *
 * An entry starts at each `## [`. The text before the first of these determines the log's own style: the level of its
 * first dated heading, or else dated list items, or else its highest heading level. An append therefore never changes
 * how the earlier text is split.
 */
export function splitLog(text: string): string[] {
  const candidates = listEntryCandidates(text);
  const isNative = ({ offset }: EntryCandidate) => text.startsWith(NATIVE_PREFIX, offset);
  const nativeOffset = candidates.find(isNative)?.offset ?? Infinity;
  const leading = candidates.filter(({ offset, level, isDated }, index) =>
    offset < nativeOffset && (index > 0 || level > 1 || isDated)
  );
  const firstEntry = leading.find(({ isDated, level }) => isDated && level < LIST_ITEM_LEVEL) ??
    leading.find(({ isDated }) => isDated) ?? leading.toSorted((a, b) => a.level - b.level)[0];
  const offsets = candidates.filter((candidate) => {
    const { offset, level, isDated } = candidate;
    if (offset >= nativeOffset) return isNative(candidate) || isDated && (level === 2 || level === firstEntry?.level);
    return firstEntry && offset >= firstEntry.offset &&
      (level === firstEntry.level || isDated && level < firstEntry.level);
  }).map(({ offset }) => offset);
  return [0, ...offsets].map((start, index) => text.slice(start, offsets[index]));
}

/** Splits `text` at each line that starts with `## [`, as an appended entry does. The first part may be empty. */
export function splitLogAtAppends(text: string): string[] {
  const parts = text.split(/(?<=\n)(?=## \[)/);
  return text.startsWith(NATIVE_PREFIX) ? ["", ...parts] : parts;
}

/** Whether a log with the entries `first` and `last` at its ends lists its newest entry first. */
export function isNewestFirst(first: string, last: string): boolean {
  return parseEntryTime(first) > parseEntryTime(last);
}

/** Returns the time in the first line of `entry` in milliseconds, or NaN if it has none. */
function parseEntryTime(entry: string): number {
  const date = DATE_PATTERN.exec(entry.split("\n", 1)[0])?.[0] ?? "";
  // In `03/04/2026` either number can be the month, so only the year is used.
  return Date.parse(date.replace(/^\d\d?[-/.]\d\d?[-/.](\d{4}).*/, "$1").replace(/(?<=\d)(?:st|nd|rd|th)/i, ""));
}

/** Separates the timestamp of `entry`, which is "" if its first line has none, from its text. */
export function parseLogEntry(entry: string): { at: string; text: string } {
  entry = entry.replace(/^\ufeff/, "");
  const native = /^## \[([^\]\n]*?)(?: [0-9a-f]{6})?\](?!\()/.exec(entry);
  if (native) return { at: native[1], text: entry.slice(native[0].length).trim() };
  const at = DATE_PATTERN.exec(entry.split("\n", 1)[0])?.[0] ?? "";
  const marker = LEADING_DATE_PATTERN.exec(entry) ?? /^#*/.exec(entry)!;
  return { at, text: entry.slice(marker[0].length).replace(/^\r?\n(?:=+|-+)[ \t\r]*(?:\n|$)/, "").trim() };
}

/** Indents the lines of `body` that would otherwise be parsed as entries with forged timestamps. */
export function escapeLogEntryBody(body: string): string {
  const lines = body.split("\n");
  return lines.map((line, index) => {
    const isEntryStart = line.startsWith(NATIVE_PREFIX) ||
      getHeadingLevel(line, lines[index + 1]) && DATE_PATTERN.test(line);
    return index > 0 && isEntryStart ? ` ${line}` : line;
  }).join("\n");
}

function listEntryCandidates(text: string): EntryCandidate[] {
  const candidates: EntryCandidate[] = [];
  const lines = text.split("\n");
  let openFence: string | undefined;
  let isAfterNative = false;
  for (let index = 0, offset = 0; index < lines.length; offset += lines[index++].length + 1) {
    if (index === 0 && text[0] === "\ufeff") [lines[0], offset] = [lines[0].slice(1), 1];
    const line = lines[index];
    // An unclosed fence in one entry must not hide the entries that are appended later.
    if (line.startsWith(NATIVE_PREFIX)) [openFence, isAfterNative] = [undefined, true];
    const fence = /^(?:`{3,}(?=[^`]*$)|~{3,})/.exec(line)?.[0];
    if (fence && (!openFence || fence.startsWith(openFence))) openFence = openFence ? undefined : fence;
    if (fence || openFence) continue;
    const level = getHeadingLevel(line, lines[index + 1]);
    if (level) candidates.push({ offset, level, isDated: DATE_PATTERN.test(line) });
    else if (!isAfterNative && /^[-*+] /.test(line) && LEADING_DATE_PATTERN.test(line)) {
      candidates.push({ offset, level: LIST_ITEM_LEVEL, isDated: true });
    }
  }
  return candidates;
}

/** An underlined heading counts only if it starts with a date, since `---` also separates entries. */
function getHeadingLevel(line: string, nextLine = ""): number | undefined {
  const underline = /^(?:={3,}|-{3,})\s*$/.exec(nextLine)?.[0];
  return /^#{1,6}(?=[ \t])/.exec(line)?.[0].length ??
    (underline && /^\w/.test(line) && LEADING_DATE_PATTERN.test(line) ? (underline[0] === "=" ? 1 : 2) : undefined);
}
