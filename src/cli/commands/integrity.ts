import { quoteValue, WikiError } from "../../core/mod.ts";
import {
  createBackup,
  type ProblemCollector,
  repairWiki,
  type VerifyReport,
  verifyWiki,
} from "../../store/maintenance.ts";
import type { Wiki } from "../../store/mod.ts";
import { type Command, type CommandContext, UsageError } from "../command.ts";
import { createProgressBar, formatCountWithNoun } from "../terminal.ts";

export const verifyCommand: Command = {
  summary: "Check the database, every hash, the indexes and the revision files",
  flags: { repair: { description: "Rebuild derived data, and restore the texts that have an intact copy" } },
  examples: ["wiki verify", "wiki verify -repair"],
  async run(context) {
    const wiki = await openExistingWiki(context);
    let report = await verifyWiki(wiki);
    let initialProblems: ProblemCollector | undefined;
    if (context.flags.repair) {
      initialProblems = report.problems;
      if (initialProblems.total && !context.flags.json) {
        context.printResult({}, () => formatVerifyProblems(initialProblems!));
      }
      await using progressBar = createProgressBar("Rebuilding the index");
      await repairWiki(wiki, progressBar.update);
      report = await verifyWiki(wiki);
    }
    const { problems } = report;
    if (problems.total) context.exitCode = 1;
    context.printResult({ ...toVerifyJson(report), found: initialProblems?.listed }, () => [
      ...initialProblems
        ? [problems.total ? "After the repair:" : `Repaired ${formatCountWithNoun(initialProblems.total, "problem")}.`]
        : [],
      ...formatVerifyProblems(problems),
      ...report.hasCheckedIndexes || problems.total ? [] : ["The indexes were not checked: they are being rebuilt."],
      formatVerifySummary(report),
      ...problems.total && !initialProblems ? ["Run `wiki verify -repair` to fix the repairable problems."] : [],
    ]);
  },
};

export const backupCommand: Command = {
  summary: "Copy the whole wiki to one verified file, while it is in use",
  args: "FILE",
  flags: { overwrite: { description: "Replace FILE after the new copy has passed verification" } },
  examples: ["wiki backup /backups/wiki-monday.db", "wiki backup /backups/wiki.db -overwrite"],
  async run(context) {
    if (!context.args[0]) throw new UsageError("FILE is empty");
    const backup = await createBackup(await openExistingWiki(context), context.args[0], {
      overwrite: context.flags.overwrite === true,
    });
    const { file, bytes, problems } = backup;
    if (problems.total) context.exitCode = 1;
    context.printResult({ file, bytes, ...toVerifyJson(backup) }, () => [
      ...formatVerifyProblems(problems),
      formatVerifySummary(backup),
      `Wrote ${file} (${formatCountWithNoun(bytes, "byte")}).`,
      ...problems.total ? ["The wiki is damaged, and so is this copy. Run `wiki verify -repair`."] : [],
    ]);
  },
};

/**
 * Opens the wiki, or throws `not_found` if it does not exist. `openWiki` would create it, and a mistyped `-data` would
 * then pass verification as an empty wiki.
 */
function openExistingWiki(context: CommandContext): Promise<Wiki> {
  const file = context.databaseFile;
  if (context.hasWiki) return context.openWiki();
  throw new WikiError("not_found", `there is no wiki at ${quoteValue(file)}; set its directory with -data`);
}

function formatVerifyProblems({ listed, total }: ProblemCollector): string[] {
  return [
    ...listed.map(({ area, subject, message }) => [area, subject, message].filter(Boolean).join(": ")),
    ...total > listed.length ? [`…and ${total - listed.length} more`] : [],
  ];
}

function formatVerifySummary({ checked, problems }: VerifyReport): string {
  const subject = checked
    ? `${formatCountWithNoun(checked.pages, "page")}, ${formatCountWithNoun(checked.revisions, "revision")} and ${
      formatCountWithNoun(checked.files, "file")
    }`
    : "what could be read";
  return `Checked ${subject}: ${problems.total ? formatCountWithNoun(problems.total, "problem") : "no problems"}.`;
}

function toVerifyJson({ checked, problems, hasCheckedIndexes }: VerifyReport): object {
  const { total, counts, listed } = problems;
  return { ok: !total, checked: { ...checked, indexes: hasCheckedIndexes }, counts, problems: listed };
}
