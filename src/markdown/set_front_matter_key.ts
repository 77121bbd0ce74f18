import { isDeepStrictEqual } from "node:util";
import { dump, DUMP_SCHEMA, FAILSAFE_SCHEMA, type Schema } from "js-yaml";
import { quoteValue, WikiError } from "../core/mod.ts";
import { readFrontMatter } from "./front_matter.ts";
import { splitFrontMatterEntries } from "./front_matter_entries.ts";
import { parseFrontMatterValue } from "./front_matter_values.ts";
import { convertLineEndings, detectLineEnding, replaceBareCr } from "./line_endings.ts";
import type { FrontMatterSyntax } from "./locate_front_matter.ts";
import { replaceSpans } from "./spans.ts";

export type FrontMatterValue = string | readonly FrontMatterValue[] | { readonly [key: string]: FrontMatterValue };

const TOML_LITERAL =
  /^(?:true|false|-?(?:0|[1-9]\d{0,14})(?:\.\d+)?|\d{4}-\d\d-\d\d(?:T\d\d:\d\d:\d\d(?:Z|[+-]\d\d:\d\d)?)?)$/;

/**
 * Sets the top-level `key` to `value` and leaves all other bytes unchanged. Throws `bad_request` if the front matter
 * cannot be edited without changing other values, or if the existing entry of `key` is invalid.
 */
export function setFrontMatterKey(text: string, key: string, value: FrontMatterValue): string {
  // The caller computed `value` without the invalid entry, whose text would be lost.
  const problem = readFrontMatter(text).problems.find((problem) => problem.key === key);
  if (problem) throw createSetKeyError(key, `the ${problem.message}`);
  // `DUMP_SCHEMA` quotes a string such as "1234e56", which other YAML parsers would read as a number.
  return setKey(text, key, value, DUMP_SCHEMA, -1);
}

/** Like `setFrontMatterKey`, but parses the value from `input`: `[a, b]` is a list and `Fix: cache keys` a string. */
export function setFrontMatterKeyFromText(text: string, key: string, input: string): string {
  const trimmedInput = input.trim();
  const isYaml = /^(?:\[(?!\[).*\]|\{.*\}|".*"|'.*'|- .*)$/s.test(trimmedInput);
  const parsed = isYaml ? parseFrontMatterValue(input, "yaml").value as FrontMatterValue | undefined : undefined;
  const schema = typeof parsed === "string" ? DUMP_SCHEMA : FAILSAFE_SCHEMA;
  return setKey(text, key, parsed ?? trimmedInput, schema, parsed && /^[[{]/.test(trimmedInput) ? 1 : -1);
}

function setKey(text: string, key: string, value: FrontMatterValue, schema: Schema, flowLevel: number): string {
  if (!key || key !== key.trim() || key.includes("\n")) {
    throw createSetKeyError(key, "a key is one line, with no space around it");
  }
  const { content, syntax, bodyStart, data, problems } = readFrontMatter(text);
  if (isDeepStrictEqual(data[key], value)) return text;

  const { start = bodyStart, end = bodyStart } = content ?? {};
  const lines = replaceBareCr(text).slice(start, end).match(/[^\n]*\n/g) ?? [];
  const entries = splitFrontMatterEntries(lines, syntax);
  const existingEntry = entries.find((entry) => entry.key === key && !entry.isTable);
  // A key after a TOML table header would belong to that table.
  const tableIndex = entries.findIndex(({ isTable }) => isTable);
  const insertionIndex = tableIndex < 0
    ? lines.length
    : entries.slice(0, tableIndex).findLast((entry) => entry.key !== undefined)?.end ?? 0;
  const range = existingEntry ?? { start: insertionIndex, end: insertionIndex };
  const comment = getTrailingComment(lines.slice(range.start, range.end).join(""), syntax);
  let entry = syntax === "toml"
    ? `${formatTomlPair(key, value, schema === FAILSAFE_SCHEMA)}\n`
    // After a value that ends in a blank line, js-yaml emits `...`, which would terminate the front matter.
    : dump({ [key]: value }, { schema, flowLevel, lineWidth: -1, noRefs: true }).replace(/\n\.\.\.\n$/, "\n");
  entry = entry.replace("\n", () => `${comment}\n`);
  if (!content) entry = `---\n${entry}---\n`;
  const getOffset = (lineIndex: number) => start + lines.slice(0, lineIndex).join("").length;
  const result = replaceSpans(text, [{
    start: getOffset(range.start),
    end: getOffset(range.end),
    text: convertLineEndings(entry, detectLineEnding(text)),
  }]);

  // Entries are found without parsing, which does not handle every layout, so the result is verified.
  const reparsed = readFrontMatter(result);
  if (reparsed.problems.length <= problems.length && isDeepStrictEqual(reparsed.data, { ...data, [key]: value })) {
    return result;
  }
  const cause = reparsed.problems.length ? ` (${reparsed.problems[0].message})` : "";
  throw createSetKeyError(key, `the front matter would not read back as intended${cause}; use a replace edit`);
}

function createSetKeyError(key: string, reason: string): WikiError {
  return new WikiError("bad_request", `cannot set ${quoteValue(key)}: ${reason}`);
}

/** @param allowsLiterals Whether a boolean, number or date is written without quotes, as it is in YAML. */
function formatTomlPair(key: string, value: FrontMatterValue, allowsLiterals: boolean): string {
  // JSON string syntax is valid TOML once U+007F is escaped.
  const quoteString = (string: string) => JSON.stringify(string).replaceAll("\x7f", "\\u007f");
  const formatValue = (item: FrontMatterValue): string => {
    if (typeof item === "string") return allowsLiterals && TOML_LITERAL.test(item) ? item : quoteString(item);
    if (Array.isArray(item)) return `[${item.map(formatValue).join(", ")}]`;
    return `{ ${Object.entries(item).map((pair) => formatTomlPair(...pair, allowsLiterals)).join(", ")} }`;
  };
  return `${/^[\w-]+$/.test(key) ? key : quoteString(key)} = ${formatValue(value)}`;
}

/** Returns the comment on the first line of `entry`, with its leading whitespace. A quoted `#` is not a comment. */
function getTrailingComment(entry: string, syntax: FrontMatterSyntax): string {
  const line = entry.split(/\r?\n/, 1)[0];
  const parseValue = (source: string) => parseFrontMatterValue(source, syntax).value;
  const value = parseValue(entry);
  const start = line.matchAll(/(?<![ \t])[ \t]+#/g).take(8)
    .find(({ index }) => isDeepStrictEqual(parseValue(entry.slice(0, index) + entry.slice(line.length)), value))
    ?.index;
  return start === undefined ? "" : line.slice(start);
}
