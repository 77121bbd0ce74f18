import { quoteValue, WikiError } from "../../core/mod.ts";
import {
  type RecallScope,
  type TranscriptCounts,
  type TranscriptPurgeTarget,
  TranscriptStore,
} from "../../recall/mod.ts";
import { importTranscripts, type TranscriptImportReport } from "../../recall/transcripts/import_transcripts.ts";
import { type Command, type CommandContext, UsageError } from "../command.ts";
import { findRecallScope } from "../recall_updates.ts";
import { formatCountWithNoun } from "../terminal.ts";
import { getAgentDirectories } from "../user_directories.ts";

/** The same minimum as for purging a text from pages. */
const MIN_PURGED_CHARS = 6;

export const importTranscriptsCommand: Command = {
  summary: "Import this repository's Claude Code and Codex conversations, for your own searches only",
  examples: ["wiki import transcripts", "wiki import ./transcripts   # a directory of that name"],
  async run(context) {
    const scope = requireRecallScope(context);
    const report = await importTranscripts(scope, getAgentDirectories());
    if (report.failed.length) context.exitCode = 1;
    const database = TranscriptStore.getDatabaseFile(scope);
    context.printResult(
      { ...report, database },
      () => [...formatImportReport(report), `They are stored in ${database}`],
    );
  },
};

export function formatImportReport(report: TranscriptImportReport): string[] {
  const searchedDirectories = Object.values(getAgentDirectories()).join(" and ");
  return [
    ...report.failed.map(({ name, reason }) => `Failed: ${name}: ${reason}`),
    `Imported ${formatCountWithNoun(report.added, "new message")} from ${searchedDirectories}; ` +
    `${formatCounts(report)} in total`,
  ];
}

/** Runs `wiki purge -transcripts`. */
export async function runTranscriptPurge(context: CommandContext): Promise<void> {
  const [conversation, containing] = ["conversation", "containing"].map((flag) => context.getString(flag));
  const targets = [context.flags.all && { all: true }, conversation && { conversation }, containing && { containing }]
    .filter(Boolean) as TranscriptPurgeTarget[];
  if (targets.length !== 1 || context.args.length) {
    throw new UsageError("-transcripts needs exactly one of -all, -conversation and -containing, and no PATH");
  }
  if (containing && containing.length < MIN_PURGED_CHARS) {
    throw new UsageError(`-containing must have at least ${MIN_PURGED_CHARS} characters, got ${containing.length}`);
  }
  const dryRun = context.flags["dry-run"] === true;
  const counts = await purgeTranscripts(requireRecallScope(context), targets[0], dryRun) ??
    { conversations: 0, turns: 0 };
  if (conversation && !counts.turns) {
    throw new WikiError("not_found", `no imported conversation has the id ${quoteValue(conversation)}`);
  }
  context.printResult({ ...counts, dry_run: dryRun }, () => formatPurgeResult(counts, dryRun));
}

/** Resolves to undefined if no transcripts were ever imported. */
export async function purgeTranscripts(
  scope: RecallScope,
  target: TranscriptPurgeTarget,
  isDryRun: boolean,
): Promise<TranscriptCounts | undefined> {
  using store = await TranscriptStore.openExisting(scope);
  return await store?.purge(target, isDryRun);
}

export function formatPurgeResult(counts: TranscriptCounts, isDryRun: boolean): string {
  return `${isDryRun ? "Would purge" : "Purged"} ${formatCounts(counts)}. The clients' own logs are not changed.`;
}

function formatCounts({ turns, conversations }: TranscriptCounts): string {
  return `${formatCountWithNoun(turns, "turn")} of ${formatCountWithNoun(conversations, "conversation")}`;
}

function requireRecallScope(context: CommandContext): RecallScope {
  const scope = findRecallScope(context);
  if (!scope) throw new UsageError("transcripts belong to a git repository; run this in one, or set -repo");
  return scope;
}
