import { escapeControlCharacters, quoteValue, WikiError } from "../../core/mod.ts";
import {
  createInitialLayoutFiles,
  deleteFilesForReset,
  installMergeDrivers,
  listFilesDeletedByReset,
  runMergeDriver,
  toSkipReason,
} from "../../sync/mod.ts";
import { type Command, type CommandContext, UsageError } from "../command.ts";
import { formatCountWithNoun } from "../terminal.ts";
import { getProgramCommand } from "../program_command.ts";

export const initCommand: Command = {
  summary: "Create raw/, wiki/, log.md and their merge drivers in a repository",
  args: "[DIR...]",
  flags: {
    reset: { description: "First clear raw/, wiki/ and log.md, after listing the files for confirmation" },
    yes: { description: "Skip the confirmation" },
    merge: { value: "KIND", description: "Act as git's merge driver, log or index, on BASE CURRENT OTHER" },
  },
  examples: ["wiki init ./wiki-payments", "wiki init ./wiki-payments -reset"],
  async run(context) {
    if (context.flags.merge !== undefined) return runMergeSubcommand(context);
    const [root = ".", extraArgument] = context.args;
    if (extraArgument !== undefined) throw new UsageError(`unexpected argument ${quoteValue(extraArgument)}`);
    if (!root) throw new UsageError("DIR is empty; use . for the current directory");
    let cleared: string[], written: string[];
    try {
      cleared = context.flags.reset ? listFilesDeletedByReset(root) : [];
      if (cleared.length && !context.flags.yes) confirmReset(cleared);
      if (cleared.length) deleteFilesForReset(root);
      written = createInitialLayoutFiles(root);
    } catch (error) {
      throw new WikiError("bad_request", `cannot seed ${quoteValue(root)}: ${toSkipReason(error).reason}`);
    }
    const drivers = await installMergeDrivers(root, getProgramCommand());
    context.printResult({ cleared, written, drivers }, () => [
      ...cleared.map((name) => `Cleared ${name}`),
      written.length ? `Wrote ${written.join(", ")}` : "The layout already exists",
      drivers ? "Set this clone's merge drivers" : "Not a git repository; run `wiki init` again after `git init`",
    ]);
  },
};

function runMergeSubcommand(context: CommandContext): void {
  const kind = context.getString("merge");
  if ((kind !== "log" && kind !== "index") || context.args.length !== 3) {
    throw new UsageError("-merge must be log or index, and takes three files");
  }
  runMergeDriver(kind, context.args[0], context.args[1], context.args[2]);
}

function confirmReset(names: string[]): void {
  console.error(escapeControlCharacters(`A reset clears:\n${names.map((name) => `  ${name}`).join("\n")}`));
  // `confirm` returns false if stdin is not a terminal.
  if (confirm(`Clear ${formatCountWithNoun(names.length, "file")}?`)) return;
  throw new WikiError("bad_request", "the reset was not confirmed, so nothing changed; -yes confirms it");
}
