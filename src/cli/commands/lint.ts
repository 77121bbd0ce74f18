import { formatChangeCauses } from "../../agents/mod.ts";
import * as ops from "../../operations/mod.ts";
import { type Command, UsageError } from "../command.ts";
import { createOperationFlags, performOperationFromFlags } from "../operation_flags.ts";
import { formatCountWithNoun } from "../terminal.ts";

export const lintCommand: Command = {
  summary: "Report findings; exits 1 if there are any, or if a check could not run",
  flags: createOperationFlags(ops.lintWiki),
  examples: [
    "wiki lint",
    "wiki lint -stale -diff",
    "wiki lint -kind undocumented",
    "wiki lint -prefix docs -kind broken_link -limit 500",
  ],
  async run(context) {
    // Without a checkout no citation is stale, so a CI job would always pass.
    const isCodeCheck = context.flags.stale || context.getString("kind")?.startsWith("code_");
    if (isCodeCheck && !await context.policy.openCheckout!()) {
      throw new UsageError("there is no checkout to compare citations with; run it in one, or pass -repo");
    }
    if (isCodeCheck && !context.hasWiki) {
      throw new UsageError("there is no wiki to check: the checkout has no .wiki directory; pass -data or -remote");
    }
    const report = await performOperationFromFlags(context, ops.lintWiki);
    const counts = Object.entries(report.counts).map(([kind, count]) => `${count} ${kind}`).join(", ");
    const cleanMessage = context.getString("kind") === "undocumented"
      ? "No findings: no uncited symbol comes from a commit whose message gives a reason."
      : "No findings.";
    context.printResult(report, () => [
      ...report.issues.flatMap(formatIssue),
      ...counts ? [`${counts}.${report.next_offset ? ` More with -offset ${report.next_offset}.` : ""}`] : [],
      ...(report.unchecked ?? []).flatMap(({ reason, count, examples }) => [
        `${formatCountWithNoun(count, "citation")} could not be checked: ${reason}`,
        ...examples.map(({ path, anchor }) => `  ${path}: ${anchor}`),
      ]),
      ...(report.skipped ?? []).map(({ reason, count }) =>
        `${formatCountWithNoun(count, "citation")} skipped: ${reason}`
      ),
      ...report.clean ? [cleanMessage] : [],
    ]);
    if (!report.clean) context.exitCode = 1;
  },
};

function formatIssue(issue: ops.OperationOutput<typeof ops.lintWiki>["issues"][number]): string[] {
  const { kind, path, message, diff, next_diff_offset } = issue;
  // The name of a file that is not served may contain a line break, and CI runs a line that starts with `::`.
  const label = /[\r\n]/.test(path) ? JSON.stringify(path) : path;
  return [
    `${label}: ${kind}: ${message}${formatChangeCauses(issue)}`,
    ...diff ? diff.trimEnd().split("\n") : [],
    ...next_diff_offset ? [`The diff continues with -diff-offset ${next_diff_offset}.`] : [],
  ];
}
