import { isDeepStrictEqual } from "node:util";
import { type AST, getStaticTOMLValue, type ParseError, parseTOML } from "toml-eslint-parser";

/**
 * Edits TOML text: adds and deletes whole tables, and sets their string and array values. All other bytes are
 * preserved.
 */
export class TomlSettings {
  readonly #eol: string;

  constructor(public text: string) {
    this.#eol = text.includes("\r\n") ? "\r\n" : "\n";
    this.#parseText();
  }

  get(path: string[]): unknown {
    return path.reduce<unknown>((value, key) => Object(value)[key], getStaticTOMLValue(this.#parseText()));
  }

  /** Sets a value. The last segment of `path` is the key, and the others are the table's path. A top-level key must be new. */
  set(path: string[], value: unknown): void {
    if (isDeepStrictEqual(this.get(path), value)) return;
    const tablePath = path.slice(0, -1), key = path.at(-1)!;
    // A top-level key must precede every table.
    if (!tablePath.length) return this.#spliceText(0, 0, `${key} = ${toToml(value)}${this.#eol}`);
    if (this.get(tablePath) === undefined) this.#addTable(tablePath);
    const table = this.#listTablesUnder(tablePath).find(({ resolvedKey }) => resolvedKey.length === tablePath.length);
    if (!table) throw new Error(`${tablePath.join(".")} is not written as a [table]`);
    const pair = table.body.find((pair) => getStaticTOMLValue(pair.key).join(".") === key);
    const end = this.#findLineEnd(table.range[1]);
    if (pair) this.#spliceText(...pair.value.range, toToml(value));
    else this.#spliceText(end, end, `${this.#eol}${key} = ${toToml(value)}`);
  }

  /** Deletes the table at `tablePath` and its subtables, or a top-level key with its line. */
  delete(tablePath: string[]): void {
    const pair = this.#parseText().body[0].body.find((node) =>
      node.type === "TOMLKeyValue" && tablePath.length === 1 && getStaticTOMLValue(node.key).join(".") === tablePath[0]
    );
    if (pair) return this.#spliceText(pair.range[0], this.#findLineEnd(pair.range[1]) + this.#eol.length, "");
    for (const { range: [start, end] } of this.#listTablesUnder(tablePath).reverse()) {
      this.#spliceText(this.text.slice(0, start).replace(/(\r?\n){1,2}$/, "").length, this.#findLineEnd(end), "");
    }
    if (this.get(tablePath) !== undefined) throw new Error(`${tablePath.join(".")} is not written as a [table]`);
  }

  #addTable(tablePath: string[]): void {
    let end = this.text.length;
    while (/[\r\n]/.test(this.text[end - 1] ?? "")) end--;
    const header = `[${tablePath.map((key) => /^[\w-]+$/.test(key) ? key : toToml(key)).join(".")}]`;
    this.#spliceText(end, end, end ? this.#eol.repeat(2) + header : header + this.#eol);
    this.#parseText(`${tablePath[0]} is written inline, so ${header} cannot be added`);
  }

  #listTablesUnder(tablePath: string[]): AST.TOMLTable[] {
    return this.#parseText().body[0].body.filter((node) => node.type === "TOMLTable")
      .filter(({ resolvedKey }) => tablePath.every((key, index) => resolvedKey[index] === key));
  }

  #parseText(errorMessage?: string): AST.TOMLProgram {
    try {
      return parseTOML(this.text);
    } catch (error) {
      const { lineNumber, message } = error as ParseError;
      throw new Error(errorMessage ?? `it is not valid TOML (line ${lineNumber}: ${message.toLowerCase()})`);
    }
  }

  #findLineEnd(offset: number): number {
    return offset + this.text.slice(offset).search(/[\r\n]|$/);
  }

  #spliceText(start: number, end: number, source: string): void {
    this.text = this.text.slice(0, start) + source + this.text.slice(end);
  }
}

/** Serializes a string or an array. JSON string syntax is valid TOML once U+007F is escaped. */
function toToml(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(toToml).join(", ")}]`;
  return JSON.stringify(value).replaceAll("\x7f", "\\u007f");
}
