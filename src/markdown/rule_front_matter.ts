import { splitFrontMatterEntries } from "./front_matter_entries.ts";
import { parseFrontMatterValue } from "./front_matter_values.ts";

/** The keys that hold globs in the rule files of Claude Code, Cursor and GitHub Copilot. */
const GLOB_KEYS = ["paths", "globs", "applyTo"];
const SCALAR_LINE = /^([ \t]*-[ \t]+|\w+:[ \t]+)(\S(?:.*\S)?)/;

/**
 * Quotes the values in the YAML `source` of a rule file that its client accepts and YAML does not: a glob such as
 * `*.ts,*.tsx`, and a description that has a colon. Line numbers are unchanged.
 */
export function quoteRuleValues(source: string): string {
  const lines = source.split(/(?<=\n)/);
  const entries = splitFrontMatterEntries(lines, "yaml");
  const isRule = entries.some(({ key = "" }) => GLOB_KEYS.includes(key) || key === "alwaysApply");
  const isMemory = /^name:/m.test(source) && /^[ \t]*type:[ \t]*(user|feedback|project|reference)\s*$/m.test(source);
  if (!isRule && !isMemory) return source;
  for (const { key = "", start, end } of entries) {
    const isGlob = GLOB_KEYS.includes(key);
    if (!isGlob && key !== "description" && key !== "name") continue;
    if (!parseFrontMatterValue(lines.slice(start, end).join(""), "yaml").error) continue;
    for (let index = start; index < end; index++) {
      lines[index] = lines[index].replace(
        SCALAR_LINE,
        (_, prefix, value) => prefix + JSON.stringify(isGlob ? value.replace(/\s#.*/, "").trim() : value),
      );
    }
  }
  return lines.join("");
}
