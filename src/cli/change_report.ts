import { relative, sep } from "node:path";
import { formatCitationStatus } from "../agents/mod.ts";
import type { BranchDiff, Checkout } from "../citations/mod.ts";
import { findGitRoot } from "../git/mod.ts";
import { type AffectedCitation, type AffectedPages, listAffectedCitations } from "../operations/affected_pages.ts";
import { isStaleOrUncheckedCitation } from "../operations/mod.ts";
import type { CommandContext } from "./command.ts";

interface ChangeReportOptions {
  checkout: Checkout;
  diff: BranchDiff;
  files: string[];
  format: string;
}

/**
 * Prints the pages that a branch affects. The format `markdown` is a summary. `github` is one workflow command per
 * citation, and appends the summary to the file in `GITHUB_STEP_SUMMARY`.
 */
export async function printChangeReport(
  context: CommandContext,
  { checkout, diff, files, format }: ChangeReportOptions,
): Promise<void> {
  const affected = await listAffectedCitations(await context.createOperationContext(), checkout, diff, files);
  const summary = formatSummary(affected);
  if (format === "markdown") return context.printResult(affected, () => summary);
  // GitHub resolves an annotation's file from the repository root, which the checkout may be below.
  const directory = relative(findGitRoot(checkout.root)!, checkout.root).split(sep).filter(Boolean);
  context.printResult(affected, () => [
    ...affected.citations.map((item) => formatAnnotation(item, [...directory, item.file].join("/"))),
    ...affected.incompleteReasons.map((reason) => formatWorkflowCommand("warning", {}, describeIncomplete(reason))),
  ]);
  const summaryFile = Deno.env.get("GITHUB_STEP_SUMMARY");
  if (summaryFile) await Deno.writeTextFile(summaryFile, `${summary}\n`, { append: true });
}

function formatSummary({ citations, incompleteReasons }: AffectedPages): string {
  const formatRow = ({ page, citation, file, lines }: AffectedCitation) =>
    `| ${
      [page.title, page.path, formatCitationStatus(citation), lines ? `${file}:${lines[0]}` : file].map(escapeMarkdown)
        .join(" | ")
    } |`;
  const table = ["| Page | Path | Citation | Changed at |", "| --- | --- | --- | --- |", ...citations.map(formatRow)];
  return [
    "## Wiki pages that this change affects",
    citations.length > 0 ? table.join("\n") : "No page cites the changed code.",
    ...incompleteReasons.map((reason) => escapeMarkdown(describeIncomplete(reason))),
  ].join("\n\n");
}

function describeIncomplete(reason: string): string {
  return `The list may be incomplete: ${reason}`;
}

/** Escapes the characters that start Markdown syntax, HTML or an autolink, and those that would end a table cell. */
function escapeMarkdown(text: string): string {
  return text.replace(/\s+/g, " ").replace(/[\\`*_~$&<>[\]|@]|:(?=\/\/)|(?<=www)\./gi, "\\$&");
}

function formatAnnotation({ page, citation, lines }: AffectedCitation, file: string): string {
  const properties = { file, line: lines?.[0], endLine: lines?.[1], title: `${page.title} (${page.path})` };
  const level = isStaleOrUncheckedCitation(citation) ? "warning" : "notice";
  return formatWorkflowCommand(level, properties, `Cites ${formatCitationStatus(citation)}\n\n${page.excerpt}`);
}

/** Formats a GitHub Actions workflow command. The runner decodes only the five percent-escapes that this writes. */
function formatWorkflowCommand(
  name: string,
  properties: Record<string, string | number | undefined>,
  message: string,
): string {
  const pairs = Object.entries(properties).filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}=${String(value).replace(/[%\r\n:,]/g, encodeURIComponent)}`);
  return `::${[name, pairs.join(",")].join(" ").trimEnd()}::${message.replace(/[%\r\n]/g, encodeURIComponent)}`;
}
