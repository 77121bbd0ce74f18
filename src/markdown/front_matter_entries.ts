import type { FrontMatterSyntax } from "./locate_front_matter.ts";

/** A top-level key with the lines of its value, a TOML table, or one line that belongs to no key, such as a comment. */
export interface FrontMatterEntry {
  /** The key as written, without quotes. For a TOML table it is the name in the header. */
  key?: string;
  isTable: boolean;
  /** The half-open range of line indexes, without trailing comments and blank lines. */
  start: number;
  end: number;
}

const YAML_KEY = /^(?:"([^"]*)"|'([^']*)'|((?!-\s)[^\s#"'[\]{}].*?))[ \t]{0,80}:(?:\s|$)/;
const YAML_CONTINUATION = /^(?:[ \t\]}]|-(?:\s|$))/;
const YAML_BLOCK_SCALAR_HEADER = /[:-][ \t]{1,80}[|>][\d+-]{0,2}(?:\s|$)/;
const TOML_KEY = /^[ \t]*(?:"([^"]*)"|'([^']*)'|([\w.-]+))[ \t]*=/;
const TOML_TABLE_HEADER = /^[ \t]*\[\[?([\w.-]+)\]\]?\s*(?:#|$)/;
const TOML_CONTINUATION = /^[ \t"'[\]{}\d]/;
const COMMENT_OR_BLANK = /^\s*(?:#|$)/;

/** Splits the `lines` between the delimiters without parsing them, so that an invalid value affects no other key. */
export function splitFrontMatterEntries(lines: readonly string[], syntax: FrontMatterSyntax): FrontMatterEntry[] {
  const entries: FrontMatterEntry[] = [];
  for (let start = 0; start < lines.length; start = entries.at(-1)!.end) {
    const tableHeader = syntax === "toml" ? TOML_TABLE_HEADER.exec(lines[start]) : null;
    const match = tableHeader ?? (syntax === "toml" ? TOML_KEY : YAML_KEY).exec(lines[start]);
    const isTable = tableHeader !== null;
    const end = !match ? start + 1 : syntax === "toml" ? findTomlEnd(lines, start, isTable) : findYamlEnd(lines, start);
    entries.push({ key: match?.slice(1).find((group) => group !== undefined), isTable, start, end });
  }
  return entries;
}

export function isCommentOrBlank(line: string): boolean {
  return COMMENT_OR_BLANK.test(line);
}

function findYamlEnd(lines: readonly string[], start: number): number {
  let end = start + 1;
  let hasBlockScalar = false;
  for (let index = end; index < lines.length; index++) {
    const line = lines[index];
    hasBlockScalar ||= YAML_BLOCK_SCALAR_HEADER.test(lines[index - 1]);
    // Inside a block scalar, an indented `#` does not start a comment.
    if (isCommentOrBlank(line) && !(hasBlockScalar && /^[ \t]+#/.test(line))) continue;
    // A wrapped flow list belongs to its key even if it lacks the indentation.
    if (!YAML_CONTINUATION.test(line) && (YAML_KEY.test(line) || !lines[end - 1].trimEnd().endsWith(","))) break;
    end = index + 1;
  }
  return end;
}

function findTomlEnd(lines: readonly string[], start: number, isTable: boolean): number {
  const togglesString = (line: string) => (line.match(/"""|'''/g)?.length ?? 0) % 2 === 1;
  let end = start + 1;
  let isInString = togglesString(lines[start]);
  for (let index = end; index < lines.length; index++) {
    const line = lines[index];
    if (!isInString) {
      if (isCommentOrBlank(line)) continue;
      if (TOML_TABLE_HEADER.test(line) || !isTable && (TOML_KEY.test(line) || !TOML_CONTINUATION.test(line))) break;
    }
    isInString = isInString !== togglesString(line);
    end = index + 1;
  }
  return end;
}
