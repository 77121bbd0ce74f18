import { basename, dirname } from "node:path";
import { escapeControlCharacters, parsePathPrefix, toWikiError, tryStat } from "../../core/mod.ts";
import { createRunId } from "../../operations/mod.ts";
import { AccessScope, findMissingSectionError, queryChanges, queryFiles, type WriterContext } from "../../store/mod.ts";
import {
  DirectorySync,
  exportToDirectory,
  importDirectory,
  SyncDirectory,
  type SyncReport,
  watchForChanges,
} from "../../sync/mod.ts";
import { type Command, type CommandContext, UsageError } from "../command.ts";
import type { FlagTable } from "../flags.ts";
import { AUTHOR_FLAG, createOperatorWriter } from "../operation_flags.ts";
import { createProgressBar, waitForShutdownSignal } from "../terminal.ts";

const MAX_LISTED_NAMES = 8;
const COUNT_LABELS: Partial<Record<keyof SyncReport["counts"], string>> = {
  kept: "left as changed in the wiki",
  conflicts: "in conflict",
  written: "written to the directory",
  removed: "removed from the directory",
};

const PREFIX_FLAG: FlagTable = {
  prefix: { value: "PATH", description: "The section that DIR corresponds to (default: the whole wiki)" },
};

export const importCommand: Command = {
  summary: "Import a directory of Markdown files and attachments, or one file",
  args: "DIR|FILE",
  flags: {
    ...PREFIX_FLAG,
    ...AUTHOR_FLAG,
    "dry-run": { description: "Print the changes without applying them" },
    overwrite: { description: "Overwrite edits and deletions made in the wiki" },
  },
  examples: ["wiki import ./docs -prefix docs", "wiki import ~/vault -dry-run", "wiki import AGENTS.md"],
  async run(context) {
    const [path] = context.args;
    const fileName = tryStat(path)?.isFile ? basename(path) : undefined;
    const directory = await openDirectory(context, fileName ? dirname(path) : path);
    const writer = await createOperatorWriter(context, "import");
    const options = {
      fileName,
      dryRun: context.flags["dry-run"] === true,
      overwrite: context.flags.overwrite === true,
    };
    let report: SyncReport;
    {
      await using progressBar = createProgressBar("Importing");
      const onProgress = Deno.stderr.isTerminal() ? progressBar.update : undefined;
      report = await importDirectory(await context.openWiki(), writer, directory, { ...options, onProgress });
    }
    const heading = options.dryRun ? "Dry run" : `Imported as run ${writer.run}`;
    printReport(context, heading, report, { run: writer.run, dry_run: options.dryRun });
  },
};

export const exportCommand: Command = {
  summary: "Write the pages and files to a directory",
  args: "DIR",
  flags: {
    ...PREFIX_FLAG,
    history: { description: "Also write every revision, under .history" },
    overwrite: { description: "Allow a non-empty DIR, and replace files of the same name" },
  },
  examples: ["wiki export ./copy", "wiki export ./docs-copy -prefix docs -history"],
  async run(context) {
    const options = { history: context.flags.history === true, overwrite: context.flags.overwrite === true };
    const { db } = await context.openWiki({ isReadOnly: true });
    const scopedDb = { db, scope: AccessScope.ALL };
    const directory = await openDirectory(context);
    // A section can consist of files, or of the history of deleted pages.
    const hasEntries = queryFiles(scopedDb, directory.prefix, 1).length > 0 ||
      options.history && queryChanges(scopedDb, { prefix: directory.prefix }, 1).length > 0;
    const sectionError = !hasEntries && findMissingSectionError(scopedDb, directory.prefix);
    if (sectionError) throw sectionError;
    printReport(context, "Exported", exportToDirectory(scopedDb, directory, options));
  },
};

export const syncCommand: Command = {
  summary: "Synchronize a section and a directory in both directions",
  args: "DIR",
  flags: {
    ...PREFIX_FLAG,
    ...AUTHOR_FLAG,
    watch: { description: "Sync after each change until interrupted" },
    "allow-deletes": { description: "Apply deletions even when one side has lost over half of its files" },
    reset: { description: "Discard the sync state: copy missing files to each side and delete nothing" },
  },
  examples: ["wiki sync ~/vault -prefix notes", "wiki sync ~/vault -prefix notes -watch"],
  async run(context) {
    const directorySync = new DirectorySync(await context.openWiki(), await openDirectory(context));
    const writer = await createOperatorWriter(context, "sync");
    const options = { allowDeletes: context.flags["allow-deletes"] === true, reset: context.flags.reset === true };
    const abortController = new AbortController();
    if (context.flags.watch) waitForShutdownSignal().then(() => abortController.abort());
    const initialReport = await directorySync.run(writer, options);
    printReport(context, "Synced", initialReport, { run: writer.run });
    if (context.flags.watch) await syncOnChanges(context, directorySync, writer, initialReport, abortController.signal);
  },
};

/**
 * Syncs after each change until `signal` aborts. Prints a report only if a file changed or the failures differ from
 * those of the previous run.
 */
async function syncOnChanges(
  context: CommandContext,
  directorySync: DirectorySync,
  writer: WriterContext,
  initialReport: SyncReport,
  signal: AbortSignal,
): Promise<void> {
  let failures = JSON.stringify(initialReport.failed);
  for await (const _ of watchForChanges(directorySync, signal)) {
    const previousFailures = failures;
    try {
      const run = createRunId();
      const report = await directorySync.run({ ...writer, run });
      failures = JSON.stringify(report.failed);
      report.skipped.length = report.counts.skipped = 0;
      const hasChanges = Object.entries(report.counts).some(([kind, count]) => count && kind !== "failed");
      if (hasChanges || failures !== previousFailures) printReport(context, "Synced", report, { run });
    } catch (error) {
      failures = toWikiError(error).message;
      if (failures !== previousFailures) console.error(escapeControlCharacters(`wiki: ${failures}`));
    }
  }
  context.exitCode = 0;
}

async function openDirectory(context: CommandContext, path = context.args[0]): Promise<SyncDirectory> {
  if (!path) throw new UsageError("DIR is empty; use . for the current directory");
  return new SyncDirectory(
    await context.openWiki({ isReadOnly: true }),
    path,
    parsePathPrefix(context.getString("prefix") ?? ""),
  );
}

function printReport(context: CommandContext, heading: string, report: SyncReport, extraFields: object = {}): void {
  if (report.counts.failed || report.counts.conflicts) context.exitCode = 1;
  context.printResult({ ...extraFields, ...report }, () => formatSyncReport(heading, report));
}

/** Formats a report as lines: skipped and failed files with their reasons, warnings, then `heading` with the counts. */
function formatSyncReport(heading: string, { counts, skipped, failed, warnings }: SyncReport): string[] {
  const countTexts = Object.entries(counts).filter(([, count]) => count)
    .map(([kind, count]) => `${count.toLocaleString("en-US")} ${COUNT_LABELS[kind as keyof typeof counts] ?? kind}`);
  return [
    ...[...Map.groupBy(skipped, ({ reason }) => reason)].map(([reason, files]) => {
      const names = files.slice(0, MAX_LISTED_NAMES).map(({ name }) => name).join(", ");
      return `Skipped (${reason}): ${names}${files.length > MAX_LISTED_NAMES ? " and more; -json lists them" : ""}`;
    }),
    ...failed.map(({ name, reason }) => `Failed: ${name}: ${reason}`),
    ...warnings.map(({ path, message }) => `Warning: ${path}: ${message}`),
    `${heading}: ${countTexts.join(", ") || "nothing to do"}`,
  ];
}
