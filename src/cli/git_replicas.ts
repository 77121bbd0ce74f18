import { getPathKey, logMessage, parsePath } from "../core/mod.ts";
import type { GitCommitResult, GitReplica } from "../sync/git/git_replica.ts";
import { createRunId } from "../operations/operation_context.ts";
import { AccessScope, findMissingSectionError, queryFiles, readLogText } from "../store/mod.ts";
import type { CommandContext } from "./command.ts";
import type { FlagTable } from "./flags.ts";
import { parseGitBindings } from "./git_bindings.ts";

export const GIT_FLAGS: FlagTable = {
  git: {
    value: "NAME=URL",
    env: "WIKI_GIT",
    isRepeatable: true,
    description: "Synchronize the top-level section NAME with a git repository; URL may end in #BRANCH",
  },
  "read-only": {
    value: "NAME",
    env: "WIKI_READ_ONLY",
    isRepeatable: true,
    description: "Reject writes to this top-level section, and only pull its repository",
  },
  "git-pull": { value: "SECONDS", env: "WIKI_GIT_PULL", description: "The pull interval (default 30)" },
};

/** The git replicas of a running server, addressed by section. Disposing stops them. */
export interface RunningGitReplicas extends AsyncDisposable {
  /**
   * Commits and pushes `section` after a save. Resolves within 5 s; an incomplete commit or push continues in the
   * background.
   */
  commitNow(section: string): Promise<GitCommitResult>;
  /** Pulls `section` before a read if it is stale. Waits at most 5 s and never rejects. */
  pullIfStale(section: string): Promise<void>;
}

/** Lists the sections that flags or environment variables configure, with or without a repository. */
export function listConfiguredSections(context: CommandContext): string[] {
  return parseGitBindings(context).sections.map(({ section }) => section);
}

/**
 * Logs a warning if `-read-only` names a section that has no content and no repository, which may be a typo. It is not
 * an error, since the section may be filled later. A wiki that has neither sections nor repositories accepts any name.
 */
export async function warnOfMissingReadOnlySections(context: CommandContext): Promise<void> {
  const names = context.getList("read-only");
  if (!names?.length || context.remote) return;
  const boundKeys = parseGitBindings(context).sections.flatMap(({ section, remote }) =>
    remote ? getPathKey(section) : []
  );
  const scopedDb = { db: (await context.openWiki({ isReadOnly: true })).db, scope: AccessScope.ALL };
  for (const section of names.map((name) => parsePath(name))) {
    const error = !boundKeys.includes(getPathKey(section)) && findMissingSectionError(scopedDb, section);
    if (!error || queryFiles(scopedDb, section).length || readLogText(scopedDb, section) !== undefined) continue;
    const hasOtherSections = boundKeys.length > 0 || (error.details.candidates as string[]).length > 0;
    if (hasOtherSections) logMessage("warn", `-read-only: ${error.message}`);
  }
}

/** Starts a replica for each section that has a remote. The git code is imported only if there is one. */
export async function startGitReplicas(context: CommandContext): Promise<RunningGitReplicas> {
  const { sections, pullIntervalMs, committer } = parseGitBindings(context);
  const replicas = new Map<string, GitReplica>();
  for (const { section, remote, readOnly } of sections) {
    if (!remote) continue;
    const { GitReplica } = await import("../sync/git/git_replica.ts");
    const logWarning = (message: string) => logMessage("warn", `git: ${message}`, { section });
    const binding = {
      section,
      remote,
      readOnly,
      pullIntervalMs,
      committer,
      createRunId,
      directory: context.clonesDirectory,
      log: logWarning,
    };
    replicas.set(getPathKey(section), await GitReplica.start(await context.openWiki(), binding));
  }
  return {
    commitNow: async (section) =>
      await replicas.get(getPathKey(section))?.pushPendingChanges() ??
        { committed: false, commit_sha: null, pushed: false },
    pullIfStale: async (section) => await replicas.get(getPathKey(section))?.pullIfStale(),
    async [Symbol.asyncDispose]() {
      await Promise.all(replicas.values().map((replica) => replica[Symbol.asyncDispose]()));
    },
  };
}
