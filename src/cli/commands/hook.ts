import { resolve } from "node:path";
import { getAgentClient, runHook } from "../../agents/mod.ts";
import { escapeControlCharacters, tryStat } from "../../core/mod.ts";
import { formatRecoveryNotice, listOrphanedStores } from "../../repository/orphaned_stores.ts";
import type { Command } from "../command.ts";
import { readStdin, writeStdout } from "../terminal.ts";
import { getUserDirectories } from "../user_directories.ts";

export const hookCommand: Command = {
  summary: "Respond to an agent client's hook event on stdin; setup installs it",
  args: "CLIENT",
  flags: {
    hold: { env: "WIKI_HOLD", description: "Reject an edit of cited code once, with its pages (default true)" },
    plugin: { description: "Mark this hook as the user's plugin, so that a project's copy does not also respond" },
    verbose: { description: "Print the cause of a failure to stderr" },
  },
  examples: [`echo '{"hook_event_name":"SessionStart"}' | wiki hook claude -verbose`],
  async run(context) {
    const logError = (error: Error) => {
      if (context.flags.verbose) console.error(escapeControlCharacters(`wiki: ${error.message}`));
    };
    try {
      await runHook(getAgentClient(context.args[0]), {
        locateWiki(checkoutDirectory) {
          context.flags.repo = checkoutDirectory;
          const { checkoutRoot } = context.pinLocation();
          const [remote, file] = [context.remote, resolve(Deno.cwd(), context.databaseFile)];
          return {
            address: remote || file,
            exists: Boolean(remote || checkoutRoot || tryStat(file)?.size),
            getNotice: () =>
              checkoutRoot ? formatRecoveryNotice(listOrphanedStores(getUserDirectories(), checkoutRoot)) : "",
          };
        },
        repo: context.getString("repo"),
        isPlugin: context.flags.plugin === true,
        holdsEdits: context.flags.hold !== false,
        cacheDirectory: getUserDirectories().cache,
        readInput: readStdin,
        writeOutput: writeStdout,
        logError,
        openWiki: () => context.createOperationContext(),
        startIndexing: async () => (await import("../recall_updates.ts")).startCommitIndexing(context),
        closeWiki: () => context.closeWiki(),
      });
    } catch (error) {
      logError(error as Error);
    }
    // The normal exit path may wait for a lock, or return an exit code that makes the client block the tool call.
    Deno.exit(0);
  },
};
