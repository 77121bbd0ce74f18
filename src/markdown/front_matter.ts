import { Buffer } from "node:buffer";
import { LIMITS, quoteValue } from "../core/mod.ts";
import { type FrontMatterEntry, isCommentOrBlank, splitFrontMatterEntries } from "./front_matter_entries.ts";
import { type FrontMatterError, isWellFormedEntry, isYamlMap, parseFrontMatterValue } from "./front_matter_values.ts";
import { replaceBareCr } from "./line_endings.ts";
import { type FrontMatterLocation, type FrontMatterSyntax, locateFrontMatter } from "./locate_front_matter.ts";
import { quoteRuleValues } from "./rule_front_matter.ts";

export { isYamlMap, locateFrontMatter };

export interface FrontMatterProblem {
  /** Names the line of the page and the fix. */
  message: string;
  /** The key that is ignored because of the problem. */
  key?: string;
}

export interface FrontMatter extends FrontMatterLocation {
  /** The valid keys. Scalars are strings, so `1.10` is not reformatted. */
  data: Record<string, unknown>;
  problems: FrontMatterProblem[];
}

/** Each error costs another parse, so after this many the remaining lines are ignored. */
const MAX_ERRORS = 20;
/** Lowers `MAX_ERRORS` for a large block, which would otherwise take seconds. */
const MAX_REPARSED_CHARS = 900_000;
/** The number of entries before a reported line that are searched for its cause. */
const MAX_ERROR_DISTANCE = 10;
const MAX_QUOTED_FIX_CHARS = 120;

/** Locates and parses the front matter of `text`. An invalid entry is omitted from `data` and adds a problem. */
export function readFrontMatter(text: string): FrontMatter {
  const location = locateFrontMatter(text);
  const { content, syntax } = location;
  if (!content) return { ...location, data: {}, problems: [] };
  const source = replaceBareCr(text.slice(content.start, content.end));
  const result = Buffer.byteLength(source) > LIMITS.frontMatterBytes
    ? { data: {}, problems: [{ message: `front matter is over ${LIMITS.frontMatterBytes} bytes` }] }
    : parseWithRecovery(source, syntax);
  return { ...location, ...result };
}

/** Parses `source`. After an error, it blanks the lines of the entry that caused it and parses again. */
function parseWithRecovery(source: string, syntax: FrontMatterSyntax): Pick<FrontMatter, "data" | "problems"> {
  let { value, error } = parseFrontMatterValue(source, syntax);
  if (error && syntax === "yaml") ({ value, error } = parseFrontMatterValue(source = quoteRuleValues(source), syntax));
  const problems: FrontMatterProblem[] = [];
  if (error) {
    const maxErrors = Math.min(MAX_ERRORS, Math.floor(MAX_REPARSED_CHARS / source.length));
    const lines = source.split(/(?<=\n)/);
    let entries = splitFrontMatterEntries(lines, syntax).filter(({ start }) => !isCommentOrBlank(lines[start]));
    while (error && entries.length > 0 && problems.length <= maxErrors) {
      const entry = findInvalidEntry(lines, entries, error, syntax);
      const isLast = problems.length === maxErrors;
      problems.push(
        isLast
          ? { message: `front matter has over ${maxErrors} errors, so it is ignored from line ${entry.start + 2}` }
          : describeProblem(lines, entries, entry, error, syntax),
      );
      lines.fill("\n", entry.start, isLast ? lines.length : entry.end);
      entries = entries.filter((other) => other !== entry);
      ({ value, error } = parseFrontMatterValue(lines.join(""), syntax));
    }
  }
  if (isYamlMap(value)) return { data: value, problems };
  if (value || error) problems.push({ message: "front matter is not a map of keys to values" });
  return { data: {}, problems };
}

/** A parser reports an unclosed quote or bracket, or a line without a key, at a later line than its cause. */
function findInvalidEntry(
  lines: string[],
  entries: FrontMatterEntry[],
  { lineIndex }: FrontMatterError,
  syntax: FrontMatterSyntax,
): FrontMatterEntry {
  const candidates = entries.filter(({ start }) => start <= lineIndex).slice(-MAX_ERROR_DISTANCE);
  return candidates.find(({ key, start, end }) => {
    const source = lines.slice(start, end).join("");
    // A YAML line without a key is well-formed as a scalar, but not as part of a map.
    return key === undefined && syntax === "yaml" && !/:\s/.test(source) || !isWellFormedEntry(source, syntax);
  }) ?? candidates.at(-1) ?? entries[0];
}

function describeProblem(
  lines: string[],
  entries: FrontMatterEntry[],
  { key, start, end }: FrontMatterEntry,
  error: FrontMatterError,
  syntax: FrontMatterSyntax,
): FrontMatterProblem {
  const lineIndex = error.lineIndex < end ? Math.max(start, error.lineIndex) : start;
  const original = entries.find((other) => key !== undefined && other.key === key && other.start < start);
  const prefix = `front matter is not valid ${syntax.toUpperCase()} at line ${lineIndex + 2}`;
  if (original) {
    const fix = `merge it into line ${original.start + 2}`;
    return { key, message: `${prefix}: the repeated key ${quoteValue(key!)} is ignored; ${fix}` };
  }
  const fix = suggestFix(lines[lineIndex].trimEnd(), error.reason, syntax);
  if (key === undefined) return { message: `${prefix}: the line has no key and is ignored; ${fix}` };
  return { key, message: `${prefix} (${error.reason.slice(0, 100)}): the key ${quoteValue(key)} is ignored; ${fix}` };
}

function suggestFix(line: string, reason: string, syntax: FrontMatterSyntax): string {
  if (reason.includes("aliases expand")) return "use fewer aliases";
  if (syntax === "yaml" && /^ *\t/.test(line)) return "indent with spaces, not tabs";
  if (reason === "deficient indentation" && /^["']/.test(line)) return "indent this line";
  const separator = syntax === "toml" ? " = " : ": ";
  const match = line.length > MAX_QUOTED_FIX_CHARS
    ? undefined
    : /^(?:[ \t]*-[ \t]+|([ \t]*[\p{L}\p{N}_. -]+?)[ \t]*[:=][ \t]*)(\S.*)$/u.exec(line);
  if (!match) return `write it as key${separator}"value"`;
  const [, key, value] = match;
  const wikilinks = value.match(/\[\[[^[\]]+\]\]/g) ?? [];
  if (wikilinks.length > 1 && key) return `write ${key.trim()}${separator}${JSON.stringify(wikilinks)}`;
  if (/^\[[^\]]*$|^\{[^}]*$/.test(value)) return `close the ${value[0]}`;
  if (/^"[^"]*$|^'[^']*$/.test(value)) return `close the ${value[0]} quote`;
  if (/^[ \t]/.test(key ?? "") && isWellFormedEntry(line, syntax)) {
    return "align its indentation with the keys beside it";
  }
  return `write ${key ? key.trim() + separator : "- "}${JSON.stringify(value)}`;
}
