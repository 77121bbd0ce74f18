import type { PlaceholderTable } from "./placeholder_table.ts";

/**
 * Matches the text allowed before a block tag: blockquote markers, spaces and a list marker. Its length is bounded
 * because it is repeated on each line of the block.
 */
const BLOCK_PREFIX_PATTERN = String.raw`[ \t>]{0,40}(?:(?:[-*+]|\d{1,9}[.)]) {1,4})?`;

/** Deeper nesting is not converted, because each level copies the lines that it contains. */
const MAX_YFM_DEPTH = 8;

const TAG_PATTERN = String.raw`\{% {0,8}(end)?(note|cut|list|layout|block)\b((?:(?!\{%|%\}).){0,1000})%\}`;
const TAG_LINE_PATTERN = new RegExp(String.raw`^(${BLOCK_PREFIX_PATTERN})${TAG_PATTERN}[ \t]*$`);
const INLINE_TAG_PATTERN = new RegExp(TAG_PATTERN, "g");
const CALLOUT_TYPES = new Map([["tip", "TIP"], ["warning", "WARNING"], ["alert", "CAUTION"]]);

const TABLE_START_PATTERN = new RegExp(String.raw`^(${BLOCK_PREFIX_PATTERN})#\|(?=\s|\||$)`);
/** Matches a table, row or cell delimiter and its optional attributes. */
const TABLE_DELIMITER_PATTERN = /(\|\||\|#(?=\s|\{|$)|\|)(?::\{[^{}]*\})?(?: {0,8}::\{[^{}]*\})?/;
const MAX_LABEL_CHARS = 80;

interface YfmBlock {
  name: string;
  indent: string;
  /** The header line of the resulting callout. Undefined if the block is not converted to a callout. */
  callout?: string;
}

interface YfmTable {
  prefix: string;
  rows: string[][];
  isInRow: boolean;
  hasNestedTable: boolean;
}

/** Returns the indent of the continuation lines of a block whose first line starts with `prefix`. */
function getContinuationIndent(prefix: string): string {
  return prefix.replace(/[^\t>]/g, " ");
}

/** Removes the common prefix of `line` and `indent` from `line`. */
function removeIndent(line: string, indent: string): string {
  let commonLength = 0;
  while (commonLength < indent.length && line[commonLength] === indent[commonLength]) commonLength++;
  return line.slice(commonLength);
}

/** Prepends `indent` to `line`, without trailing spaces if `line` is empty. */
function addIndent(line: string, indent: string): string {
  return line ? indent + line : indent.trimEnd();
}

function formatBold(text: string): string {
  const plainText = text.replaceAll("**", "").trim();
  return plainText && `**${plainText}**`;
}

function hasBlockTag(text: string): boolean {
  return text.search(INLINE_TAG_PATTERN) >= 0;
}

/** Converts notes to callouts, cuts to collapsed callouts, tabs to a list, and layout columns to consecutive blocks. */
export function convertYfmBlocks(lines: string[]): string[] {
  const result: string[] = [];
  const openBlocks: YfmBlock[] = [];
  /** The blank line to emit before the next text. "none" suppresses it and drops blank input lines. */
  let pendingSeparator: { line: string } | "none" | undefined = "none";
  const addLine = (line: string) => {
    if (isBlankLine(line) && pendingSeparator) return;
    if (pendingSeparator && pendingSeparator !== "none") result.push(pendingSeparator.line);
    pendingSeparator = undefined;
    result.push(quoteInCallouts(line, openBlocks));
  };
  const queueSeparator = (indent: string) => {
    while (result.length && isBlankLine(result.at(-1)!)) result.pop();
    pendingSeparator = result.length ? { line: quoteInCallouts(indent.trimEnd(), openBlocks) } : "none";
  };

  for (const line of lines) {
    const [, prefix, isEnd, name, args] = TAG_LINE_PATTERN.exec(line) ?? [];
    const depth = isEnd ? openBlocks.findLastIndex((block) => block.name === name) : -1;
    if (depth >= 0) queueSeparator(openBlocks.splice(depth)[0].indent);
    else if (name && !isEnd && openBlocks.length < MAX_YFM_DEPTH) {
      const block = { name, indent: getContinuationIndent(prefix), callout: formatCalloutHeader(name, args) };
      const startsItem = prefix !== block.indent;
      if (!startsItem && pendingSeparator !== "none") queueSeparator(block.indent);
      if (block.callout) addLine(`${prefix}> ${block.callout}`);
      else if (startsItem) addLine(prefix.trimEnd());
      if (block.callout || startsItem) pendingSeparator = "none";
      openBlocks.push(block);
    } else {
      const text = line.replace(
        INLINE_TAG_PATTERN,
        (_, _end, _name, args) => formatBold(parseTitle(args)).replace(/.$/, "$& "),
      );
      addLine(openBlocks.at(-1)?.name === "list" ? formatTabTitle(text, openBlocks.at(-1)!.indent) : text);
    }
  }
  return result;
}

/** Whether `line` is blank. The match length is bounded because the line may be retested for every later tag. */
function isBlankLine(line: string): boolean {
  return /^[ \t>]{0,400}$/.test(line);
}

function quoteInCallouts(line: string, openBlocks: YfmBlock[]): string {
  return openBlocks.reduceRight(
    (text, { callout, indent }) => callout ? addIndent(removeIndent(text, indent), `${indent}> `) : text,
    line,
  );
}

function formatCalloutHeader(name: string, args: string): string | undefined {
  if (name === "cut") return `[!NOTE]- ${parseTitle(args)}`.trimEnd();
  if (name === "note") {
    return `[!${CALLOUT_TYPES.get(args.trim().split(" ")[0]) ?? "NOTE"}] ${parseTitle(args)}`.trimEnd();
  }
}

function parseTitle(args: string): string {
  return /^[^"'=]*(["'])(.*)\1/.exec(args)?.[2] ?? "";
}

function formatTabTitle(line: string, indent: string): string {
  const [, marker, title] = /^([-*+] )(.+)$/.exec(removeIndent(line, indent)) ?? [];
  return title ? indent + marker + formatBold(title.replace("{selected}", "")) : line;
}

/** Converts each `#| || a | b || |#` table to a pipe table. An unclosed table is left unchanged. */
export function convertYfmTables(lines: string[], placeholders: PlaceholderTable): string[] {
  const result: string[] = [];
  const openTables: YfmTable[] = [];
  let startIndex = 0;
  for (const [index, sourceLine] of lines.entries()) {
    let line = openTables.reduce((text, { prefix }) => removeIndent(text, getContinuationIndent(prefix)), sourceLine);
    const startMatch = openTables.length < MAX_YFM_DEPTH && TABLE_START_PATTERN.exec(line);
    if (startMatch) {
      if (openTables.length === 0) startIndex = index;
      openTables.push({ prefix: startMatch[1], rows: [], isInRow: false, hasNestedTable: false });
      line = line.slice(startMatch[0].length);
    }
    if (openTables.length === 0) {
      result.push(line);
      continue;
    }
    for (const [tokenIndex, token] of `${line}\n`.split(TABLE_DELIMITER_PATTERN).entries()) {
      const table = openTables.at(-1);
      if (!table) token.trim() && result.push(token.trim());
      else if (tokenIndex % 2 === 0) appendCellText(table, token);
      else if (token === "||") (table.isInRow = !table.isInRow) && table.rows.push([""]);
      else if (token === "|") table.isInRow && table.rows.at(-1)!.push("");
      else closeTable(openTables, result, placeholders, lines[index + 1]);
    }
  }
  return openTables.length ? result.concat(lines.slice(startIndex)) : result;
}

function appendCellText(table: YfmTable, text: string): void {
  const row = table.rows.at(-1);
  if (table.isInRow) row![row!.length - 1] += text;
  else if (text.trim()) table.rows.push([text]);
}

function closeTable(openTables: YfmTable[], result: string[], placeholders: PlaceholderTable, nextLine = ""): void {
  const table = openTables.pop()!;
  const indent = getContinuationIndent(table.prefix);
  const lines = formatTable(table, placeholders).map((line, index) => addIndent(line, index ? indent : table.prefix));
  const outerTable = openTables.at(-1);
  if (outerTable) {
    outerTable.hasNestedTable = true;
    return appendCellText(outerTable, `\n${lines.join("\n")}\n\n`);
  }
  const hasText = (line = "") => /[^ \t>]/.test(line);
  if (table.prefix === indent && hasText(result.at(-1))) result.push(indent.trimEnd());
  for (const line of lines) result.push(line);
  if (hasText(nextLine)) result.push(indent.trimEnd());
}

function formatTable({ rows: sourceRows, hasNestedTable }: YfmTable, placeholders: PlaceholderTable): string[] {
  // A cell of only `>` or `^` is merged with its neighbor in YFM, and is emitted empty.
  const rows = sourceRows.map((row) => row.map((cell) => cell.trim().replace(/^[>^]$/, "")));
  if (rows.length === 0) return [];
  if (hasNestedTable || rows.flat().some((cell) => placeholders.hasMultilinePlaceholder(cell) || hasBlockTag(cell))) {
    return formatCellsSequentially(rows);
  }
  const columnCount = rows.reduce((maxLength, row) => Math.max(maxLength, row.length), 0);
  const header = Array.from({ length: columnCount }, (_, column) => rows[0][column] ?? "");
  const formatCell = (cell: string) =>
    placeholders.mask(
      placeholders.unmask(cell).replace(/(?<!\\)\|/g, "\\|").split("\n").map((line) => line.trim()).filter(Boolean)
        .join("<br>"),
    );
  return [header, header.map(() => "---"), ...rows.slice(1)].map((row) => `| ${row.map(formatCell).join(" | ")} |`);
}

/** Emits the cells consecutively, each under its column heading, because a pipe table cannot contain blocks. */
function formatCellsSequentially(rows: string[][]): string[] {
  const isLabel = (cell: string) => cell.length <= MAX_LABEL_CHARS && !cell.includes("\n") && !hasBlockTag(cell);
  const hasHeader = rows.length > 1 &&
    rows[0].every((cell, column) => isLabel(cell) && (!cell || rows[1][column] !== undefined));
  const labels = hasHeader ? rows[0].map(formatBold) : [];
  return rows.slice(hasHeader ? 1 : 0)
    .map((row) => row.flatMap((cell, column) => [labels[column], cell]).filter(Boolean).join("\n\n"))
    .join("\n\n---\n\n").split("\n");
}
