import * as ops from "../../operations/mod.ts";
import type { Command } from "../command.ts";
import { formatBranchNotice, formatCitationStatus } from "../../agents/mod.ts";
import { createOperationFlags, performOperationFromFlags } from "../operation_flags.ts";

export const searchCommand: Command = {
  summary: "Search the pages, commit messages or imported transcripts",
  args: "[WORDS...]",
  flags: createOperationFlags(ops.searchCorpus, "query"),
  examples: [
    "wiki search why do invoices go through a queue",
    "wiki search '\"connection pool\" -draft' -prefix docs",
    "wiki search -author ci -sort -updated",
    "wiki search -corpus commits why three retries",
    "wiki search -id 3fa9c1d2e4b5",
  ],
  async run(context) {
    const result = await performOperationFromFlags(context, ops.searchCorpus, { query: context.args.join(" ") });
    const unmatchedNotices = (result.unmatched ?? []).map((word) =>
      `No page has "${word}"${result.tried?.[word] ? `; tried "${result.tried[word]}"` : ""}.`
    );
    context.printResult(ops.omitMatchRanges(result), () => [
      ...result.notice ? [result.notice] : [],
      ...unmatchedNotices,
      ...result.hits.map((hit) => "corpus" in hit ? formatRecordHit(hit) : formatPageHit(hit)),
      ...result.count ? [] : [(context.flags.corpus ?? "pages") === "pages" ? "No pages match." : "Nothing matches."],
      ...result.next_offset ? [`More with -offset ${result.next_offset}.`] : [],
    ]);
  },
};

function formatPageHit(hit: ops.SearchHit): string {
  const supersededLabel = hit.superseded_by
    ? ` (superseded by ${hit.superseded_by})`
    : hit.superseded
    ? " (superseded)"
    : "";
  const breadcrumb = [hit.title, hit.section].filter(Boolean).join(" › ");
  return `${hit.path}:${hit.line}  ${breadcrumb}${supersededLabel}\n    ${hit.snippet.replace(/\s+/g, " ")}` +
    (hit.from_branch ? `\n    ${formatBranchNotice(hit.from_branch)}` : "") +
    (hit.code ?? []).filter(ops.isStaleOrUncheckedCitation).map((citation) =>
      `\n    Cites ${formatCitationStatus(citation)}`
    ).join("");
}

function formatRecordHit(hit: ops.RecordHit): string {
  const date = hit.at.slice(0, 10);
  const fields = hit.corpus === "commits"
    ? [`commit ${hit.sha.slice(0, 12)}`, date, hit.author, hit.subject]
    : [hit.id, date, `${hit.client} conversation ${hit.conversation}`, hit.files.join(" ")];
  const neighbors = hit.corpus === "transcripts"
    ? [hit.previous && `Previous: ${hit.previous}`, hit.next && `Next: ${hit.next}`]
    : [];
  return [fields.join("  ").trimEnd(), hit.text ?? (hit.snippet && `    ${hit.snippet}`), ...neighbors].filter(Boolean)
    .join("\n");
}
