import * as ops from "../../operations/mod.ts";
import { type Command, UsageError } from "../command.ts";
import { createOperationFlags, performOperationFromFlags } from "../operation_flags.ts";
import { findRecallScope } from "../recall_updates.ts";
import { formatCountWithNoun } from "../terminal.ts";

export const changesCommand: Command = {
  summary: "List changes, with the run that each belongs to",
  flags: createOperationFlags(ops.listChanges),
  examples: ["wiki changes -newest -limit 20", "wiki changes -since 1200 -prefix docs -json"],
  async run(context) {
    const feed = await performOperationFromFlags(context, ops.listChanges);
    context.printResult(feed, () => [
      ...feed.notice ? [feed.notice] : [],
      ...feed.changes.map(({ seq, at, run, author, op, from, path, rev, comment }) =>
        [seq, at, run, author, op, `${from ? `${from} → ` : ""}${path}${rev ? `@${rev}` : ""}`, comment].join("\t")
          .trimEnd()
      ),
      ...feed.more ? [`More with ${context.flags.newest ? "-newest -before" : "-since"} ${feed.next}.`] : [],
    ]);
  },
};

export const undoCommand: Command = {
  summary: "Revert a run, or all changes by an author since a time",
  flags: createOperationFlags(ops.undoChanges),
  examples: ["wiki undo -run 3fa9c1d2e4b5 -dry-run", "wiki undo -author ci -since 2027-01-02T09:00:00Z"],
  async run(context) {
    const result = await performOperationFromFlags(context, ops.undoChanges);
    const notesByPath = new Map(
      result.effects.filter(({ op }) => result.dry_run && op !== "write")
        .map(({ op, path, from }) => [path, from ? ` (move from ${from})` : ` (${op})`]),
    );
    context.printResult(result, () => [
      `${result.dry_run ? "Would revert" : "Reverted"} ${formatCountWithNoun(result.reverted.length, "path")}`,
      ...result.reverted.map((path) => `  ${path}${notesByPath.get(path) ?? ""}`),
      ...result.reasons.map(({ path, reason }) => `Not reverted: ${path}: ${reason}`),
      ...result.dry_run && result.reverted.length
        ? [`To revert exactly this, replace -dry-run with -plan ${result.plan}.`]
        : [],
    ]);
    if (result.conflicts.length) context.exitCode = 1;
  },
};

export const purgeCommand: Command = {
  summary: "Permanently remove a text from history",
  args: "[PATH] [REV]",
  flags: {
    ...createOperationFlags(ops.purgeContent, "path"),
    transcripts: {
      description: "Purge only imported transcripts: -all, one -conversation, or those -containing a text",
    },
    conversation: { value: "ID", description: "With -transcripts, the conversation to purge" },
  },
  examples: [
    "wiki purge ops/keys 3",
    "wiki purge ops/keys -all",
    "wiki purge -containing hunter2-prod -dry-run",
    "wiki purge -transcripts -all",
  ],
  async run(context) {
    const { formatPurgeResult, purgeTranscripts, runTranscriptPurge } = await import("./transcripts.ts");
    if (context.flags.transcripts) return await runTranscriptPurge(context);
    if (context.flags.conversation) throw new UsageError("-conversation needs -transcripts");
    const result = await performOperationFromFlags(context, ops.createPurgeOperation(context.dataDirectory), {
      path: context.args[0],
      rev: context.args[1],
    });
    const [containing, scope] = [context.getString("containing"), findRecallScope(context)];
    const transcripts = containing && scope ? await purgeTranscripts(scope, { containing }, result.dry_run) : undefined;
    const note = "Git repositories, synced directories, exports and backups still contain the text. " +
      "If it was a credential, revoke it.";
    const { purged, purged_files, redacted, removed, remaining, other_stores = [], dry_run } = result;
    const formatGroup = (heading: string, lines: string[]) =>
      lines.length ? [heading, ...lines.map((line) => `  ${line}`)] : [];
    const [purgeVerb, redactVerb, deleteVerb] = dry_run
      ? ["Would purge", "Would redact", "Would delete"]
      : ["Purged", "Redacted", "Deleted"];
    const hasMatches = [purged, purged_files, redacted, removed, other_stores].some(({ length }) => length);
    context.printResult({ ...result, transcripts, note }, () => [
      `${purgeVerb} ${formatCountWithNoun(purged.length, "revision")}`,
      ...purged.map(({ path, rev }) => `  ${path}@${rev}`),
      ...formatGroup(
        `${purgeVerb} ${formatCountWithNoun(purged_files.length, "file version")}`,
        purged_files.map(({ path, sha256 }) => `${path} ${sha256.slice(0, 12)}`),
      ),
      ...formatGroup(
        `${redactVerb} ${formatCountWithNoun(redacted.length, "field")}`,
        redacted.map(({ field, path }) => `${field} of ${path}`),
      ),
      ...formatGroup(`${purgeVerb} its copies in:`, other_stores),
      ...transcripts?.turns ? [formatPurgeResult(transcripts, dry_run)] : [],
      ...formatGroup(`${deleteVerb} from disk:`, removed),
      ...formatGroup(`The text ${dry_run ? "would remain" : "remains"} in:`, remaining),
      ...hasMatches && !dry_run ? [note] : [],
    ]);
    if (remaining.length) context.exitCode = 1;
  },
};
