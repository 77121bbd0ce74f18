import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { LOG_LEVELS, logConfig, quoteValue } from "../../core/mod.ts";
import { findGitRoot } from "../../git/mod.ts";
import { ClientWorktree } from "../client_worktree.ts";
import { type Command, type CommandContext, UsageError } from "../command.ts";
import { startBackgroundEmbedding } from "../embedding.ts";
import { SERVER_FLAGS } from "../flag_tables.ts";
import { listConfiguredSections, startGitReplicas, warnOfMissingReadOnlySections } from "../git_replicas.ts";
import { startRecallUpdates } from "../recall_updates.ts";
import { cleanUpStores } from "../store_cleanup.ts";
import { waitForShutdownSignal } from "../terminal.ts";

export const serveCommand: Command = {
  summary: "Serve the browser interface, REST and MCP",
  flags: SERVER_FLAGS,
  examples: [
    "wiki -data ./data                         # http://127.0.0.1:8080",
    "wiki -stdio -data ~/wiki                  # as an agent's subprocess",
    "wiki -addr :8080 -auth-tokens tokens      # for a team",
    "wiki import ./docs -prefix docs",
    'wiki search "why do invoices go through a queue"',
  ],
  async run(context) {
    configureLogging(context.getString("log-level") ?? "info");
    if (context.flags.stdio && isIdlePlugin(context)) return await (await import("../../mcp/stdio.ts")).serveStdio();
    context.isLongRunning = true;
    await warnOfMissingReadOnlySections(context);
    await using replicas = await startGitReplicas(context);
    context.git = {
      sections: listConfiguredSections(context),
      pullIfStale: replicas.pullIfStale,
      commitNow: replicas.commitNow,
    };
    await using _embedding = startBackgroundEmbedding(context);
    await using _recall = startRecallUpdates(context);
    if (context.flags.stdio) return await serveStdio(context);
    await cleanUpStores(context);
    await (await import("../http_server.ts")).serveHttp(context);
  },
};

/** Whether a user's plugin started this server in a project that has no wiki, or that starts its own server. */
function isIdlePlugin(context: CommandContext): boolean {
  const clientName = context.getString("plugin");
  if (!clientName) return false;
  if (!context.hasWiki) return true;
  // The other clients prefer a project's server by name. Claude Code does so only if the commands are equal.
  if (clientName !== "claude") return false;
  try {
    const { command, args } = JSON.parse(Deno.readTextFileSync(join(findGitRoot(".") ?? ".", ".mcp.json")))
      .mcpServers.whywiki;
    return !isDeepStrictEqual([command, ...args], ["wiki", ...Deno.args]);
  } catch {
    // The project has no such entry.
    return false;
  }
}

function configureLogging(requestedLevel: string): void {
  const level = LOG_LEVELS.find((name) => name === requestedLevel);
  if (!level) {
    throw new UsageError(`-log-level must be one of ${LOG_LEVELS.join(", ")}, got ${quoteValue(requestedLevel)}`);
  }
  Object.assign(logConfig, { level, json: !Deno.stderr.isTerminal() });
}

async function serveStdio(context: CommandContext): Promise<void> {
  const identity = { name: context.getString("stdio-author") || undefined, via: "mcp" } as const;
  const [operationContext, mcp] = await Promise.all([
    context.createOperationContext(identity),
    import("../../mcp/stdio.ts"),
  ]);
  // Index the pages that are still pending after an interrupted import.
  context.openedWiki?.backgroundTask.start();
  await using worktree = new ClientWorktree(context, operationContext);
  const selectContext = worktree.isSelectable ? worktree.selectContext.bind(worktree) : undefined;
  await Promise.all([
    Promise.race([mcp.serveStdio(operationContext, selectContext), waitForShutdownSignal()]),
    cleanUpStores(context),
  ]);
}
