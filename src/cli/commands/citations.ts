import type { Checkout } from "../../citations/mod.ts";
import { quoteValue, toAbsolutePath, tryStat, WikiError } from "../../core/mod.ts";
import * as ops from "../../operations/mod.ts";
import { type Command, UsageError } from "../command.ts";
import { formatCitationStatus, formatContextMarkdown } from "../../agents/mod.ts";
import { createOperationFlags, performOperationFromFlags } from "../operation_flags.ts";

export const contextCommand: Command = {
  summary: "Print the pages that apply to these files, or a briefing if none is given",
  args: "[FILE...]",
  flags: {
    ...createOperationFlags(ops.getCodeContext, "file", "skip"),
    diff: { value: "REF", description: "Add the files that differ from the merge base with REF" },
    format: {
      value: "FORMAT",
      description: "With -diff: markdown for a summary, or github for annotations and a job summary",
    },
  },
  examples: ["wiki context src/net/pool.ts", "wiki context -diff origin/main", 'wiki context -q "why a queue"'],
  async run(context) {
    const checkout = await context.policy.openCheckout!();
    // A name is relative to the working directory if that is inside the checkout, or else to the checkout root.
    const files = context.args.map((name) => checkout?.toRelativePath(toAbsolutePath(name)) ?? name);
    const ref = context.getString("diff");
    const format = context.getString("format");
    if (format !== undefined && (ref === undefined || format !== "markdown" && format !== "github")) {
      throw new UsageError(`-format needs -diff, and must be markdown or github; got ${quoteValue(format)}`);
    }
    if (ref !== undefined && !checkout) {
      throw new UsageError("-diff needs a git checkout; run it in one, or pass -repo");
    }
    const diff = ref === undefined ? undefined : await checkout!.diffSince(ref);
    files.push(...(await diff?.listFiles() ?? []).filter((path) => !checkout!.isHiddenPath(path)));
    if (format) {
      const { printChangeReport } = await import("../change_report.ts");
      return await printChangeReport(context, { checkout: checkout!, diff: diff!, files, format });
    }
    if (diff && !files.length) return context.printResult({ pages: [] }, () => `No file differs from ${ref}.`);
    const limits = ref === undefined
      ? {}
      : { limit: context.flags.limit ?? 200, max_chars: context.flags["max-chars"] ?? 100_000 };
    const result = await performOperationFromFlags(context, ops.getCodeContext, { file: files, ...limits });
    context.printResult(result, () => formatContextMarkdown(result) || "No page applies.");
  },
};

export const citeCommand: Command = {
  summary: "Pin a page to code; with no anchor, confirm all its citations",
  args: "PAGE [ANCHOR...]",
  flags: {
    ...createOperationFlags(
      ops.editPage,
      "path",
      "op",
      "content",
      "find",
      "section",
      "key",
      "code",
      "uncite",
      "merge",
      "allow_secret",
    ),
    remove: { description: "Remove these citations" },
  },
  examples: ["wiki cite decisions/pool src/net/pool.ts#Pool.acquire 'src/net/**'", "wiki cite decisions/pool"],
  async run(context) {
    const [path, ...anchorArguments] = context.args;
    const operationContext = await context.createOperationContext();
    const listCitations = async () =>
      (await ops.performOperation(ops.listCitationStatuses, operationContext, { path })).citations;
    const checkout = await operationContext.policy.openCheckout!();
    if (!context.flags.remove && !checkout) {
      throw new UsageError("there is no checkout to pin to; run it in one, or pass -repo");
    }
    const anchors = anchorArguments.length || context.flags.remove
      ? anchorArguments.map((anchor) => checkout ? resolveAnchorPath(checkout, anchor) : anchor)
      : (await listCitations()).map((citation) => citation.moved_to ?? citation.anchor);
    if (!anchors.length) {
      throw new WikiError("not_found", `there is nothing to cite for ${quoteValue(path)}; pass an anchor`);
    }
    const writeResult = await performOperationFromFlags(context, ops.editPage, {
      path,
      [context.flags.remove ? "uncite" : "code"]: anchors,
    });
    const citations = (await listCitations()).map(({ path: _, ...citation }) => citation);
    context.printResult(
      { path: writeResult.path, rev: writeResult.rev, code: citations },
      () => [
        `${writeResult.path}, revision ${writeResult.rev}`,
        ...citations.map((citation) => `  ${formatCitationStatus(citation)}`),
      ],
    );
  },
};

/** The file of `anchor` is relative to the working directory if it exists there, or else to the checkout root. */
export function resolveAnchorPath(checkout: Checkout, anchor: string): string {
  // A trailing slash marks a directory citation, so it remains in the suffix.
  const file = tryStat(anchor) ? anchor.replace(/\/+$/, "") : anchor.replace(/#[^/]*$|:[\d:-]+$/, "");
  const path = tryStat(file) && checkout.toRelativePath(toAbsolutePath(file));
  return path ? path + anchor.slice(file.length) : anchor;
}
