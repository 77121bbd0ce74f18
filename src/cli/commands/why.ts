import { formatContextMarkdown } from "../../agents/mod.ts";
import type { Checkout } from "../../citations/mod.ts";
import { WikiError } from "../../core/mod.ts";
import * as ops from "../../operations/mod.ts";
import { type Command, type CommandContext, UsageError } from "../command.ts";
import { createOperationFlags, performOperationFromFlags } from "../operation_flags.ts";
import { resolveAnchorPath } from "./citations.ts";

export const whyCommand: Command = {
  summary: "Print the pages and the commits that explain a symbol, a line or a file",
  args: "ANCHOR",
  flags: createOperationFlags(ops.explainCode, "anchor"),
  examples: ["wiki why src/net/pool.ts#Pool.acquire", "wiki why src/net/pool.ts:120", "wiki why src/net/pool.ts"],
  async run(context) {
    const checkout = await context.policy.openCheckout!();
    if (!checkout) throw new UsageError("why needs a git checkout; run it in one, or pass -repo");
    const anchor = resolveAnchorPath(checkout, context.args[0]);
    const result = context.hasWiki || context.getString("data") || context.getString("db")
      ? await performOperationFromFlags(context, ops.explainCode, { anchor })
      : await explainWithoutWiki(context, checkout, anchor);
    context.printResult(result, () => formatExplanation(result));
  },
};

/** Opens no store, so that none is created. */
async function explainWithoutWiki({ flags, policy }: CommandContext, checkout: Checkout, anchor: string) {
  const { input } = ops.explainCode;
  const fields = { anchor, limit: flags.limit, offset: flags.offset, max_chars: flags["max-chars"] };
  try {
    return await ops.buildWhyResponse(
      checkout,
      ops.parseInput(input, ops.coerceInput(input, fields)),
      () => Promise.resolve({ pages: [] }),
      { cacheDirectory: policy.userDirectories?.cache },
    );
  } catch (error) {
    throw error instanceof WikiError && error.code === "bad_request" ? new UsageError(error.message) : error;
  }
}

function formatExplanation(result: ops.WhyResponse): string {
  const { anchor, lines = [], uncommitted, commits, commits_incomplete, next_offset } = result;
  const ranges = lines.map(([first, last]) => first === last ? first : `${first}-${last}`).join(", ");
  const commitTexts = commits.map(({ sha, at, author, subject, body, change, from }) =>
    `${sha.slice(0, 10)} ${at.slice(0, 10)} ${author} (${change}${from ? `, was ${from}` : ""})\n` +
    `${subject}\n\n${body}`.trimEnd().replace(/^(?=.)/gm, "    ")
  );
  return [
    `# ${anchor}${ranges && ` (lines ${ranges})`}`,
    lines.length > 1 && `This name has ${lines.length} definitions. Pass FILE:LINE for the history of one.`,
    formatContextMarkdown({ ...result, commits: [], commits_incomplete: undefined }),
    "## History",
    uncommitted && `Uncommitted: ${uncommitted} in the working tree.`,
    ...commitTexts,
    !commits.length && !uncommitted && !commits_incomplete && "No commits.",
    next_offset !== undefined && `For older commits, pass -offset ${next_offset}.`,
    commits_incomplete && `Incomplete: ${commits_incomplete}.`,
  ].filter(Boolean).join("\n\n");
}
