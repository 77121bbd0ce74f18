import type { TextSpan } from "../spans.ts";
import type { BlockState } from "./block_state.ts";
import type { Table, TableCell, TableRow } from "./nodes.ts";
import { WIKILINK } from "./inline_links.ts";
import { countInlineNodes } from "./inline_state.ts";
import { skipWhitespace, skipWhitespaceBackward } from "./text_search.ts";

const CELL_DELIMITER = /\\\||\|/g;
const CELL_DELIMITER_OR_SPAN = new RegExp(`${CELL_DELIMITER.source}|${WIKILINK.source}|\`[^\`]{1,100}\``, "g");
const NON_DELIMITER_ROW_CHARACTER = /[^ \t\r|:-]/;
const DELIMITER_CELL = /^:?-+:?$/;

/** Returns the span of each cell in `row`, including its padding. */
function splitCells(row: string, pattern: RegExp): TextSpan[] {
  const cells: TextSpan[] = [];
  let start = 0;
  for (pattern.lastIndex = 0; pattern.test(row);) {
    // Of all matches, only a delimiter ends in an unescaped `|`.
    const index = pattern.lastIndex - 1;
    if (row[index] !== "|" || row[index - 1] === "\\") continue;
    if (index) cells.push({ start, end: index });
    start = index + 1;
  }
  if (start < skipWhitespaceBackward(row, row.length)) cells.push({ start, end: row.length });
  return cells;
}

/** Splits `row` as GFM does. If that gives over `columnCount` cells, a `|` in a wikilink or code is text. */
function splitRow(row: string, columnCount: number): TextSpan[] {
  const cells = splitCells(row, CELL_DELIMITER);
  return cells.length > columnCount ? splitCells(row, CELL_DELIMITER_OR_SPAN) : cells;
}

/** Returns the column alignments if `header` and `delimiterRow` start a table. */
export function parseTableAlignments(header: string, delimiterRow: string): Table["alignments"] | undefined {
  if (NON_DELIMITER_ROW_CHARACTER.test(delimiterRow)) return undefined;
  if (!delimiterRow.includes("|") && !header.includes("|")) return undefined;
  const cells = splitCells(delimiterRow, CELL_DELIMITER).map(({ start, end }) => delimiterRow.slice(start, end).trim());
  if (!cells.length || !cells.every((cell) => DELIMITER_CELL.test(cell))) return undefined;
  if (splitRow(header, cells.length).length !== cells.length) return undefined;
  return cells.map((cell) =>
    cell.endsWith(":") ? cell[0] === ":" ? "center" : "right" : cell[0] === ":" ? "left" : null
  );
}

/** A table row that is split into cells on first access to `children`. */
export class LazyTableRow implements TableRow {
  readonly type = "TableRow";
  readonly end: number;
  readonly #columnCount: number;
  readonly #state: BlockState;
  #children?: TableCell[];

  constructor(readonly source: string, readonly start: number, columnCount: number, state: BlockState) {
    this.end = start + skipWhitespaceBackward(source, source.length);
    this.#columnCount = columnCount;
    this.#state = state;
  }

  get children(): TableCell[] {
    if (this.#children) return this.#children;
    const cells = splitRow(this.source, this.#columnCount);
    countInlineNodes(this.#state.scope, cells.length);
    return this.#children = cells.map(({ start, end }) => {
      const contentStart = skipWhitespace(this.source, start);
      return this.#state.createTableCell(this.source.slice(contentStart, end), this.start + contentStart);
    });
  }
}
