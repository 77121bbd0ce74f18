import { setTimeout as sleep } from "node:timers/promises";
import { logMessage, startBackgroundLoop, toWikiError } from "../core/mod.ts";
import { findGitRoot } from "../git/mod.ts";
import type { RecallScope } from "../recall/mod.ts";
import type { CommandContext } from "./command.ts";
import { getProgramCommand } from "./program_command.ts";
import { getAgentDirectories, getUserDirectories } from "./user_directories.ts";

/** The first update is delayed so that it does not compete with a client's first requests. */
const INITIAL_DELAY_MS = 3000;
const UPDATE_INTERVAL_MS = 60_000;
/** The flags that select the checkout and the wiki, after whose languages the commit index is named. */
const LOCATION_FLAGS = ["repo", "data", "db", "revisions", "remote"];

/** Returns undefined if neither `-repo` nor the working directory is in a git repository. */
export function findRecallScope(context: CommandContext): RecallScope | undefined {
  const root = findGitRoot(context.getString("repo") ?? ".");
  if (!root) return undefined;
  return { root, userDirectories: getUserDirectories(), languages: context.openedWiki?.languages };
}

/** Indexes every commit of the checkout's history that is missing. Does nothing outside a git repository. */
export async function updateCommitIndex(context: CommandContext, signal?: AbortSignal): Promise<void> {
  const scope = findRecallScope(context);
  if (!scope) return;
  using index = await (await import("../recall/mod.ts")).CommitIndex.open(scope);
  await index.update({ signal });
}

/**
 * Indexes a few new commits, and leaves any others to a detached `wiki reindex -commits`. It does nothing outside a git
 * repository, and only logs a failure, since a search repeats the update and reports its error.
 */
export async function startCommitIndexing(context: CommandContext): Promise<void> {
  const scope = findRecallScope(context);
  if (!scope) return;
  try {
    using index = await (await import("../recall/mod.ts")).CommitIndex.open(scope);
    if (await index.update({ budgetMs: 0 })) return;
    const [program, ...programArgs] = getProgramCommand();
    const locationArgs = LOCATION_FLAGS.flatMap((name) => {
      const value = context.getString(name);
      return value ? `-${name}=${value}` : [];
    });
    const args = [...programArgs, "reindex", "-commits", ...locationArgs];
    new Deno.Command(program, { args, stdin: "null", stdout: "null", stderr: "null", detached: true }).spawn().unref();
  } catch (error) {
    logMessage("debug", toWikiError(error).message);
  }
}

/** Indexes new commits, and imports new transcripts if the user has chosen that, until the result is disposed. */
export function startRecallUpdates(context: CommandContext): AsyncDisposable {
  return startBackgroundLoop((signal) => runUpdateLoop(context, signal));
}

async function runUpdateLoop(context: CommandContext, signal: AbortSignal): Promise<void> {
  const logError = (error: unknown) => logMessage("debug", toWikiError(error).message);
  for (let delayMs = INITIAL_DELAY_MS; await sleep(delayMs, true, { signal }).catch(() => false);) {
    delayMs = UPDATE_INTERVAL_MS;
    // A search repeats both updates and reports their errors to its caller.
    await updateCommitIndex(context, signal).catch(logError);
    await updateTranscripts(context, signal).catch(logError);
  }
}

async function updateTranscripts(context: CommandContext, signal: AbortSignal): Promise<void> {
  const scope = findRecallScope(context);
  if (!scope) return;
  const { catchUpTranscripts } = await import("../recall/transcripts/import_transcripts.ts");
  await catchUpTranscripts(scope, getAgentDirectories(), { signal });
}
