// Parsing each version of a whole file would take most of a history's time. An excerpt holds one definition, cut out by
// indentation. The caller verifies that it parses, and falls back to the whole file otherwise.
import {
  computeTextHash,
  findLanguageByPath,
  getCodeOutline,
  getIndentWidth,
  type SourceFile,
} from "../citations/outlines.ts";
import type { CitedLineRange } from "../citations/mod.ts";
import { Definition } from "./definitions.ts";

/** Where a symbol is in a file, in terms that usually hold for the file's other versions too. */
export interface ExcerptLocator {
  symbol: string;
  /** The last part of `symbol`. */
  name: string;
  /** The whitespace before the line that has the name. */
  indent: string;
  /** The headers of the enclosing blocks, such as `class Pool {`. Absent to accept any. */
  enclosingHeaders?: string[];
  /** Absent if the excerpts can be compared as text but not parsed. */
  wrapper?: Wrapper;
}

/** The text around an excerpt that makes it a valid file. */
type Wrapper = [opening: string, closing: string];

/** A statement that has the locator's name in its first line, with the decorators before it. */
export interface Excerpt {
  text: string;
  /** The line that has the name. */
  header: string;
  lines: CitedLineRange;
  /** `text` with the nearest line of code on each side, as whole lines. */
  context: string;
}

const EXCERPT_CONTAINER = "Excerpt__";
const CLASS_WRAPPER: Wrapper = [`class ${EXCERPT_CONTAINER} {\n`, "\n}"];
const SCRIPT_WRAPPERS: Wrapper[] = [
  CLASS_WRAPPER,
  [`function ${EXCERPT_CONTAINER}() {\n`, "\n}"],
  [`const ${EXCERPT_CONTAINER} = {\n`, "\n}"],
];
/** By grammar, the wrappers that may make an indented excerpt valid, as a member of `EXCERPT_CONTAINER`. */
const WRAPPERS: Record<string, Wrapper[]> = {
  cpp: [[`class ${EXCERPT_CONTAINER} {\n`, "\n};"]],
  javascript: SCRIPT_WRAPPERS,
  php: [[`<?php class ${EXCERPT_CONTAINER} {\n`, "\n}"]],
  python: [[`class ${EXCERPT_CONTAINER}:\n`, ""]],
  ruby: [[`class ${EXCERPT_CONTAINER}\n`, "\nend"]],
  rust: [[`impl ${EXCERPT_CONTAINER} {\n`, "\n}"]],
  tsx: SCRIPT_WRAPPERS,
  typescript: SCRIPT_WRAPPERS,
};
/** Stands for the line before the first and after the last. */
const FILE_BOUNDARY = "\n\0\n";
const MAX_PREFIX_STATEMENTS = 12;
const COMMENT_START = /^(\/\/|\/\*|\*|#(?!\[))/;
/** In JavaScript and TypeScript, `#name` is a private member and `*name(` is a generator method. */
const SCRIPT_COMMENT_START = /^(\/\/|\/\*|\*(?![#\w$]+[(<]))/;
/** Matches a line that continues the statement above it although it is not indented further. */
const CONTINUATION = /^([{})\]>:]|(end|where|throws|rescue|ensure|else)\b)/;
/** Matches a line that may open a block: not a comment, a lone bracket or a label such as `public:`. */
const BLOCK_HEADER = /^[\w$]+[^\w$:]|^[^/*#)>\]].*\{$/;
const STATEMENT_END = /([};,]|^end)\s*(\/\/.*)?$/;
const DECORATOR_START = /^(@|#?\[|template\b)/;

export function createExcerptLocator(file: SourceFile, { symbol, name, nameLine }: Definition): ExcerptLocator {
  const lines = file.text.split("\n");
  const indent = lines[nameLine - 1].slice(0, getIndentWidth(lines[nameLine - 1]));
  return { symbol, name, indent, enclosingHeaders: getEnclosingHeaders(lines, nameLine - 1) };
}

/** Lists the wrappers to try for the excerpts of `locator`. */
export function listWrappers({ path }: SourceFile, { indent }: ExcerptLocator): Wrapper[] {
  const grammar = findLanguageByPath(path)?.grammar ?? "";
  return indent ? WRAPPERS[grammar] ?? [CLASS_WRAPPER] : [[grammar === "php" ? "<?php\n" : "", ""]];
}

/** Lists the statements of `file` that match `locator`, in order. There are none if the file has no grammar. */
export function extractExcerpts(
  { path, text }: SourceFile,
  { name, indent, enclosingHeaders }: ExcerptLocator,
): Excerpt[] {
  const grammar = findLanguageByPath(path)?.grammar;
  if (!grammar) return [];
  const commentStart = WRAPPERS[grammar] === SCRIPT_WRAPPERS ? SCRIPT_COMMENT_START : COMMENT_START;
  const lines = text.split("\n");
  const namePattern = new RegExp(String.raw`(?<![\w$])${RegExp.escape(name)}(?![\w$])`);
  const excerpts: Excerpt[] = [];
  for (let index = 0, previousEnd = 0; index < lines.length; index++) {
    const header = lines[index];
    const isMatch = header.includes(name) && header.startsWith(indent) && getIndentWidth(header) === indent.length &&
      namePattern.test(header) && !commentStart.test(header.trimStart()) &&
      (!enclosingHeaders || String(getEnclosingHeaders(lines, index)) === String(enclosingHeaders));
    if (!isMatch) continue;
    const start = Math.max(previousEnd, findPrefixStart(lines, index, indent.length, commentStart));
    previousEnd = findBlockEnd(lines, index, indent.length, commentStart);
    const context = getContext(lines, start, previousEnd, commentStart);
    excerpts.push({
      text: lines.slice(start, previousEnd).join("\n"),
      header,
      lines: [start + 1, previousEnd],
      context,
    });
    index = previousEnd - 1;
  }
  return excerpts;
}

/**
 * Whether `previousFile` has `excerpt`, which is from `file`, unchanged and in the same surroundings. It is much faster
 * than `extractExcerpts`, and false if it cannot tell.
 */
export function hasUnchangedExcerpt(
  file: SourceFile,
  previousFile: SourceFile,
  { enclosingHeaders = [] }: ExcerptLocator,
  { context }: Excerpt,
): boolean {
  const hasOneCopy = (text: string) => {
    const index = text.indexOf(context);
    return index >= 0 && !text.includes(context, index + 1);
  };
  const [text, previousText] = [file, previousFile].map(({ text }) => `${FILE_BOUNDARY}${text}${FILE_BOUNDARY}`);
  return hasOneCopy(previousText) && hasOneCopy(text) &&
    enclosingHeaders.every((header) => previousFile.text.includes(header));
}

/**
 * Lists the definitions of the locator's symbol in `excerpt`, with line numbers that are relative to it. Undefined if
 * it has a syntax error, which means that it may have been cut wrongly.
 */
export async function parseExcerpt(
  { path }: SourceFile,
  { symbol, name, indent, wrapper }: ExcerptLocator,
  excerpt: Excerpt,
): Promise<Definition[] | undefined> {
  if (!wrapper) return undefined;
  const { grammar } = findLanguageByPath(path)!;
  const text = `${wrapper[0]}${excerpt.text}${wrapper[1]}\n`;
  const blobIds = [`excerpt ${text.length} ${computeTextHash(text)}`];
  const { tokens, symbols, hasErrors } = await getCodeOutline({ path, text, blobIds, sha256BlobIds: [] });
  if (hasErrors) return undefined;
  // An unindented definition may have its own qualifier, such as the receiver of a Go method.
  const isRequested = (candidate: string) =>
    indent
      ? candidate === `${EXCERPT_CONTAINER}.${name}`
      : candidate === symbol || grammar === "cpp" && candidate.includes(".") && symbol.endsWith(`.${candidate}`);
  return [...symbols].flatMap(([candidate, spans]) =>
    isRequested(candidate) ? spans.map((span) => new Definition(symbol, tokens.slice(...span))) : []
  );
}

function getContext(lines: string[], start: number, end: number, commentStart: RegExp): string {
  const first = findPreviousCodeLine(lines, start, commentStart);
  let last = end;
  while (last < lines.length && (!lines[last].trim() || commentStart.test(lines[last].trimStart()))) last++;
  const text = lines.slice(Math.max(0, first), last + 1).join("\n");
  return `${first < 0 ? FILE_BOUNDARY : "\n"}${text}${last < lines.length ? "\n" : FILE_BOUNDARY}`;
}

function getEnclosingHeaders(lines: string[], lineIndex: number): string[] {
  const headers: string[] = [];
  for (let index = lineIndex, width = getIndentWidth(lines[index]); index >= 0 && width > 0; index--) {
    if (getIndentWidth(lines[index]) >= width) continue;
    const content = lines[index].trim();
    if (!BLOCK_HEADER.test(content)) continue;
    width = getIndentWidth(lines[index]);
    headers.push(content);
  }
  return headers;
}

/** Returns the index after the last line of the statement at `lineIndex`, which is indented by `width`. */
function findBlockEnd(lines: string[], lineIndex: number, width: number, commentStart: RegExp): number {
  let end = lineIndex + 1;
  for (let index = end; index < lines.length; index++) {
    const content = lines[index].trim();
    const relativeWidth = getIndentWidth(lines[index]) - width;
    // Comments, preprocessor lines and labels are often outdented.
    if (!content || relativeWidth <= 0 && (commentStart.test(content) || /^\w+:$/.test(content))) continue;
    if (relativeWidth < 0 || relativeWidth === 0 && !CONTINUATION.test(content)) break;
    // The lines of a following comment, such as ` * text`, are indented further but are not part of the statement.
    if (relativeWidth !== 1 || !/^\*( |\/|$)/.test(content)) end = index + 1;
    if (relativeWidth === 0 && STATEMENT_END.test(content) && !content.endsWith(",")) break;
  }
  return end;
}

/** Returns the index of the first line of the decorators, attributes and modifiers that may precede `lineIndex`. */
function findPrefixStart(lines: string[], lineIndex: number, width: number, commentStart: RegExp): number {
  let start = lineIndex;
  for (let count = 0; count < MAX_PREFIX_STATEMENTS; count++) {
    const last = findPreviousCodeLine(lines, start, commentStart);
    let first = last;
    const isInner = (line: string) => !line.trim() || getIndentWidth(line) > width || CONTINUATION.test(line.trim());
    while (first > 0 && isInner(lines[first])) first--;
    if (first < 0 || getIndentWidth(lines[first]) !== width) break;
    const isModifier = first === last && !STATEMENT_END.test(lines[last].trim()) && !/["':]$/.test(lines[last]);
    if (!isModifier && (!DECORATOR_START.test(lines[first].trim()) || /[};]$/.test(lines[last]))) break;
    start = first;
  }
  // A compiler directive in a comment, such as `//go:noinline`, is part of the definition.
  while (/^\s*\/\/\S/.test(lines[start - 1] ?? "")) start--;
  return start;
}

/** Returns the index of the last line before `lineIndex` that is neither blank nor a comment, or -1. */
function findPreviousCodeLine(lines: string[], lineIndex: number, commentStart: RegExp): number {
  let index = lineIndex - 1;
  for (; index >= 0; index--) {
    const content = lines[index].trim();
    if (content.endsWith("*/") && !content.includes("/*")) {
      while (index > 0 && !lines[index].includes("/*")) index--;
    } else if (content && !commentStart.test(content)) break;
  }
  return index;
}
