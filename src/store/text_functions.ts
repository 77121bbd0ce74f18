import { findContentLosses, findSecrets } from "../content_checks/mod.ts";
import { LIMITS } from "../core/mod.ts";
import { mergeTexts } from "../diff/mod.ts";
import {
  applyEdit,
  findHeadingSection,
  matchHeadings,
  parsePage,
  readFrontMatter,
  resolveAnchor,
  rewriteLinkAnchor,
  sanitizeMarkdown,
  setFrontMatterKey,
} from "../markdown/mod.ts";
import { createTimeoutError } from "../workers/mod.ts";
import { analyzePage } from "./page_analysis.ts";
import { runWithTimeout } from "./run_with_timeout.ts";

/** The minimum input length for a timeout. Shorter inputs cannot time out, so they need no watchdog thread. */
const MIN_LIMITED_CHARS = 20_000;

/**
 * Wraps the pure `textFunction` so that a call exceeding `LIMITS.workerTaskTimeoutMs` is interrupted and throws
 * `too_large`. The enclosing transaction then rolls back as for any other error, on any thread.
 * @param countChars Measures the input. It defaults to the total length of the string arguments.
 */
function limitDuration<Args extends unknown[], Result>(
  textFunction: (...args: Args) => Result,
  countChars: (...args: Args) => number = countStringChars,
): (...args: Args) => Result {
  return (...args) => {
    if (countChars(...args) < MIN_LIMITED_CHARS) return textFunction(...args);
    const outcome = runWithTimeout(LIMITS.workerTaskTimeoutMs, () => ({ result: textFunction(...args) }));
    if (!outcome) throw createTimeoutError(LIMITS.workerTaskTimeoutMs);
    return outcome.result;
  };
}

function countStringChars(...args: unknown[]): number {
  return args.reduce<number>((sum, arg) => sum + (typeof arg === "string" ? arg.length : 0), 0);
}

/**
 * The synchronous text logic that a transaction calls as `tx.text`. `Wiki.write` imports this module lazily, so that a
 * process that only reads does not load the parser, the analyzer or the diff code.
 */
export const TEXT_FUNCTIONS = {
  analyzePage: limitDuration(analyzePage, (...[, { text }]) => text.length),
  applyEdit: limitDuration(applyEdit),
  findLosses: limitDuration(findContentLosses),
  findSecrets: limitDuration(findSecrets),
  findHeadingSection: limitDuration(findHeadingSection),
  matchHeadings: limitDuration(matchHeadings, (before, after) => before.text.length + after.text.length),
  mergeTexts: limitDuration(mergeTexts),
  parsePage: limitDuration(parsePage),
  readFrontMatter: limitDuration(readFrontMatter),
  resolveAnchor,
  rewriteLinkAnchor,
  sanitize: limitDuration(sanitizeMarkdown),
  setFrontMatterKey: limitDuration(setFrontMatterKey),
};
