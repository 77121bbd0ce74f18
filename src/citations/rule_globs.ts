import { LIMITS, WikiError } from "../core/mod.ts";
import { parseCitation } from "./citation.ts";

/** The files that an agent's rule file applies to, in the glob syntax of `code:`. */
export interface RuleGlobs {
  included: string[];
  /** The patterns that start with `!`. */
  excluded: string[];
  /** Whether the client loads the rule in every session, whatever files are open. */
  isUnconditional: boolean;
}

/**
 * The front matter key of each client's globs: Claude Code, Cursor and GitHub Copilot. The value tells whether a pattern
 * with no slash, such as `*.ts`, matches at any depth or only in the root directory.
 */
const MATCHES_AT_ANY_DEPTH = { paths: false, globs: true, applyTo: true };
/** VS Code attaches an instructions file with one of these patterns even to a request that has no file. */
const UNCONDITIONAL_PATTERNS = ["*", "**", "**/*"];
/** Matches one pattern of a comma-separated list. A comma inside braces does not separate patterns. */
const LIST_ITEM = /(?:\{[^{}]{0,1024}\}|[^,])+/g;
/** Matches a page in the section that setup suggests for `.claude/rules`. Nothing in such a rule's text identifies it. */
const CLAUDE_RULE_PATH = /(^|\/)rules\/claude\//i;

/** Reads the globs of the rule file at the page path `path`. Returns undefined if the page is not a rule with any. */
export function readRuleGlobs(path: string, frontMatter: Record<string, unknown>): RuleGlobs | undefined {
  const isAlwaysApplied = /^true$/i.test(String(frontMatter.alwaysApply)) ||
    CLAUDE_RULE_PATH.test(path) && !splitPatterns(frontMatter.paths).length;
  if (isAlwaysApplied || splitPatterns(frontMatter.applyTo).some((glob) => UNCONDITIONAL_PATTERNS.includes(glob))) {
    return { included: ["**"], excluded: [], isUnconditional: true };
  }
  const rule: RuleGlobs = { included: [], excluded: [], isUnconditional: false };
  for (const [key, matchesAtAnyDepth] of Object.entries(MATCHES_AT_ANY_DEPTH)) {
    for (const pattern of splitPatterns(frontMatter[key]).slice(0, LIMITS.citations)) {
      const glob = convertPattern(pattern.replace(/^!/, ""), matchesAtAnyDepth);
      if (glob) rule[pattern.startsWith("!") ? "excluded" : "included"].push(glob);
    }
  }
  return rule.included.length ? rule : undefined;
}

/** Splits a list or a comma-separated string. Cursor writes the latter, and users add quotes and brackets to it. */
function splitPatterns(value: unknown): string[] {
  return [value].flat().filter((item) => typeof item === "string")
    .flatMap((item) => item.replace(/^\s*\[(?=\s*["'*])(.*)\]\s*$/s, "$1").match(LIST_ITEM) ?? [])
    .map((item) => item.trim().replace(/^["']|["']$/g, ""))
    .filter((item) => item && item !== "null" && item !== "~");
}

/** Returns undefined if `pattern` is not a valid scope, as when it leaves the checkout. */
function convertPattern(pattern: string, matchesAtAnyDepth: boolean): string | undefined {
  const prefix = matchesAtAnyDepth && !pattern.slice(0, -1).includes("/") ? "**/" : "";
  const glob = pattern.replace(/^\/+/, "").replace(/(?<!\\)\[([^[\]{},/]{1,64})\]/g, convertBracketExpression)
    .replace(/\\([[\]()])/g, "$1");
  try {
    const { path, symbol, lines } = parseCitation(prefix + glob);
    return symbol || lines ? undefined : path;
  } catch (error) {
    if (!(error instanceof WikiError)) throw error;
  }
}

/**
 * Converts `[jt]` to alternatives, and a range or a negation to any character. The literal text is an alternative too,
 * since rules name directories such as `[id]` without escaping them.
 */
function convertBracketExpression(expression: string, characters: string): string {
  return `{${/^[!^]|.-./.test(characters) ? "?" : [...new Set(characters)].join()},${expression}}`;
}
