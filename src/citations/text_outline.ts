import { addSymbol, type CodeOutline, createStructureToken, findBlockEndLine, getIndentWidth } from "./code_outline.ts";

const DECLARATION_KEYWORDS =
  "class|const|def|defmodule|defp|enum|fn|fun|func|function|interface|let|message|module|object|" +
  "procedure|protocol|service|struct|sub|table(?: if not exists)?|trait|type|val|var|view";
const DECLARATION = new RegExp(
  `^(?:[\\w@]+ ){0,5}?(?:${DECLARATION_KEYWORDS}) (?!(?:${DECLARATION_KEYWORDS}) )([\\w$-]+)`,
  "i",
);
/** Matches a SQL `CREATE` or `ALTER` statement and captures the name, which may be quoted and schema-qualified. */
const SQL_DEFINITION =
  /^(?:create|alter) (?:\w+ ){0,4}?(?:table|view|function|procedure|trigger|index|type)(?: if(?: not)? exists)? ([\w$.`"[\]]+)/i;
const ASSIGNMENT = /^(?:export )?["']?([\w$-]+)["']? ?(?::|=|\(\) ?\{)/;
const SQL_STATEMENT_START = /^(create\b|go\s*$|alter (table|view|function|procedure))/i;
const MAX_NESTING_DEPTH = 16;
const INDENT = createStructureToken(">");
const DEDENT = createStructureToken("<");

/**
 * Builds the outline of a file that has no grammar. Each line is a token. Blank lines, trailing spaces and the width of
 * an indent are ignored. A symbol is a line that declares or assigns a name, with the block that it opens.
 */
export function buildTextOutline(text: string, isSql = false): CodeOutline {
  const lines = text.split("\n");
  const outline: CodeOutline = { tokens: [], symbols: new Map(), errorSpans: [] };
  const { tokens } = outline;
  const indents = [0];
  const openSymbols: { name: string; start: number; lastLine: number }[] = [];
  const closingLines = mapClosingLines(lines);
  let annotationStart: number | undefined;

  lines.forEach((line, index) => {
    const content = line.trim();
    if (!content) return;
    const indent = getIndentWidth(line);
    for (; indent < indents.at(-1)!; indents.pop()) tokens.push(DEDENT);
    if (indent > indents.at(-1)!) {
      indents.push(indent);
      tokens.push(INDENT);
    }
    const sqlName = isSql ? SQL_DEFINITION.exec(content)?.[1].replace(/[`"[\]]/g, "") : undefined;
    const name = sqlName ?? (DECLARATION.exec(content) ?? ASSIGNMENT.exec(content))?.[1];
    if (name && openSymbols.length < MAX_NESTING_DEPTH) {
      const scope = openSymbols.length ? `${openSymbols.at(-1)!.name}.` : "";
      const lastLine = sqlName
        ? findStatementEndLine(lines, index + 1)
        : Math.max(findBlockEndLine(lines, index + 1), closingLines.get(index + 1) ?? 0);
      openSymbols.push({ name: scope + name, start: annotationStart ?? tokens.length, lastLine });
    }
    annotationStart = !name && content.startsWith("@") ? annotationStart ?? tokens.length : undefined;
    tokens.push({ text: content, firstLine: index + 1, lastLine: index + 1 });
    while (openSymbols.length && openSymbols.at(-1)!.lastLine <= index + 1) {
      const { name, start } = openSymbols.pop()!;
      addSymbol(outline, name, [start, tokens.length]);
    }
  });
  return outline;
}

/**
 * Returns the last line of the SQL statement at `firstLine`. A statement extends to the start of the next, since SQL is
 * often not indented and a routine's body contains semicolons.
 */
function findStatementEndLine(lines: string[], firstLine: number): number {
  let lastLine = firstLine, isQuoted = false, isRoutine = false, isEnded = false;
  for (let index = firstLine - 1; index < lines.length; index++) {
    const text = lines[index].replace(/--.*/, "").trim();
    if (!text) continue;
    if (index >= firstLine && !isQuoted && (isEnded || SQL_STATEMENT_START.test(lines[index]))) break;
    lastLine = index + 1;
    for (const _ of text.matchAll(/\$\w*\$/g)) isQuoted = !isQuoted;
    isRoutine ||= /^(create|alter)\b.*\b(function|procedure|trigger)\b/i.test(text);
    isEnded = !isRoutine && text.endsWith(";");
  }
  return lastLine;
}

/**
 * Maps each line that ends in `{` to the line that starts with the matching `}`. The lines between them need not be
 * indented, as in a here-document or a multi-line string.
 */
function mapClosingLines(lines: string[]): Map<number, number> {
  const closingLines = new Map<number, number>();
  const openBraces: { line: number; isLast: boolean }[] = [];
  lines.forEach((line, index) => {
    const text = line.trim();
    // A shell `case` has unbalanced `)`, so only braces are matched.
    for (const { 0: brace, index: column } of text.matchAll(/[{}]/g)) {
      if (brace === "{") openBraces.push({ line: index + 1, isLast: column === text.length - 1 });
      else {
        const opener = openBraces.pop();
        if (opener?.isLast && column === 0) closingLines.set(opener.line, index + 1);
      }
    }
  });
  return closingLines;
}
