import { isAbsolute, join, relative, resolve, sep } from "node:path";
import { hasWikiContent, type ProjectSetup } from "../agents/setup.ts";
import { PERSONAL_SECTION, quoteShellArgument, resolveRealPath, tryStat } from "../core/mod.ts";
import { findGitRoot, isTrackedByGit, runGit } from "../git/mod.ts";
import { createRunId } from "../operations/operation_context.ts";
import { hasLegacyStore, migrateLegacyStore } from "../repository/migrate_store.ts";
import {
  findLegacyDataDirectory,
  findSettingsDirectory,
  getConfiguredLocation,
  getPersonalLocation,
  PAGES_DIRECTORY,
  readRepositorySettings,
  recordRepositoryWithoutRemote,
  type RepositorySettings,
  type WikiLocation,
  writeRepositorySettings,
} from "../repository/mod.ts";
import { AccessScope, type WriterContext } from "../store/mod.ts";
import { assertMountable, copyHistory } from "../sync/mod.ts";
import { type CommandContext, UsageError } from "./command.ts";
import type { FlagTable } from "./flags.ts";
import { formatCountWithNoun } from "./terminal.ts";
import { getUserDirectories } from "./user_directories.ts";

export const MODE_FLAGS: FlagTable = {
  private: { description: "Keep the pages out of the repository, in your data directory" },
  repository: { description: `Keep the pages in ${PAGES_DIRECTORY}/, after a setup that chose otherwise` },
  publish: { description: `Like -repository, and copy the private wiki's pages to ${PAGES_DIRECTORY}/` },
};

type WikiFlags = Record<string, string | undefined>;

/** The part of setup that chooses where a project's pages live, remembers it and brings existing pages there. */
export class WikiSetup {
  readonly #userDirectories = getUserDirectories();
  readonly #root: string;
  /** Undefined outside a repository, where nothing is remembered. */
  readonly #legacyDirectory: string | undefined;
  readonly #writer: WriterContext = {
    author: "setup",
    via: "setup",
    run: createRunId(),
    scope: AccessScope.ALL,
    mayChangeSources: true,
  };
  #isApplied = false;

  /**
   * @param previous The settings that applied before this run.
   * @param notes Collects the sentences that say what happened.
   */
  private constructor(
    private readonly context: CommandContext,
    private readonly project: ProjectSetup,
    readonly settings: RepositorySettings,
    private readonly previous: RepositorySettings | undefined,
    private readonly notes: string[],
  ) {
    this.#root = project.root;
    this.#legacyDirectory = findLegacyDataDirectory(project.root);
  }

  /** Chooses the mode: that of the flags, else the one in use, else the default. Throws `UsageError` for bad flags. */
  static async plan(context: CommandContext, project: ProjectSetup): Promise<WikiSetup> {
    const { root } = project;
    const notes: string[] = [];
    const requested = parseModeFlags(context, root);
    const repo = context.getString("repo");
    if (!findGitRoot(root)) {
      if (requested?.mode === "private" || requested?.mode === "repository") {
        throw new UsageError("-private, -repository and -publish need a git repository");
      }
      const settings = requested ?? { mode: "data", data: resolve("data") };
      return new WikiSetup(context, project, { ...settings, ...repo && { repo: resolve(repo) } }, undefined, notes);
    }
    const previous = readRepositorySettings(getUserDirectories(), root) ??
      await findImpliedSettings(project, requested ? [] : notes);
    const settings = { ...requested ?? previous ?? { mode: "repository" } };
    settings.repo = repo === undefined ? previous?.repo : toPortablePath(root, repo);
    const wikiSetup = new WikiSetup(context, project, settings, previous, notes);
    if (context.flags.publish && !wikiSetup.#hasPrivateStore) {
      throw new UsageError("-publish needs a private wiki, and this repository has none");
    }
    // A dry run opens no store, since that may upgrade its format.
    if (settings.mode === "repository" && !context.flags["dry-run"]) await wikiSetup.#assertSourcesMountable();
    return wikiSetup;
  }

  /** The fields that describe the wiki in the JSON result. */
  get fields(): object {
    const { settings } = this;
    return settings.mode === "remote" ? settings : { data: this.#getLocation(settings).dataDirectory, ...settings };
  }

  /** Stages `.wiki/` and its pointer in repository mode. Another mode removes them if they were never used. */
  async stageFiles(): Promise<void> {
    if (this.settings.mode === "repository") {
      const { checkoutRoot } = this.#getLocation(this.settings);
      // A new directory in this worktree would hide the pages of the main one.
      if (checkoutRoot !== resolveRealPath(this.#root)) {
        this.notes.push(`This worktree uses ${join(checkoutRoot!, PAGES_DIRECTORY)}, which is not committed yet.`);
      } else if (!this.project.addWikiFiles()) {
        this.notes.push("AGENTS.md and CLAUDE.md link to no file in the working tree, so neither points to the wiki.");
      }
    } else if (this.previous?.mode === "repository" && !hasWikiContent(this.#root)) {
      if (!await isTrackedByGit(this.#root, PAGES_DIRECTORY)) this.project.removeWikiFiles();
    }
  }

  /** Remembers the settings, creates the store and copies pages to it. */
  async apply(): Promise<void> {
    const { context, settings } = this;
    if (this.#legacyDirectory) {
      // Saved before any page is moved, so that an interrupted run cannot fall back to repository mode.
      writeRepositorySettings(this.#userDirectories, this.#root, settings);
      await recordRepositoryWithoutRemote(this.#userDirectories, this.#root);
    }
    this.#isApplied = true;
    if (settings.mode === "remote") return;
    await using destination = context.withLocation(this.#getLocation(settings), { languages: context.flags.languages });
    if (this.#needsMigration) await this.#migrate(destination);
    // A hook never creates a store outside repository mode.
    const wiki = await destination.openWiki();
    const sourceSettings = this.#findCopySource();
    if (sourceSettings) {
      await using source = context.withLocation(this.#getLocation(sourceSettings));
      const { copied, conflicts } = await copyHistory(await source.openWiki(), wiki, this.#writer);
      const direction = settings.mode === "private" ? "from" : "from the private wiki to";
      this.notes.push(
        `Copied ${formatCountWithNoun(copied.length + conflicts.length, "page")} ${direction} ${PAGES_DIRECTORY}/.`,
        ...formatConflicts(conflicts),
      );
    }
  }

  /** Returns the sentences that say where the pages are, who can read them, and what became of the former ones. */
  async listNotes(): Promise<string[]> {
    const pendingSteps = this.#isApplied ? [] : [
      ...this.#needsMigration ? [`Would move the wiki in ${this.#legacyDirectory}, with its history.`] : [],
      ...this.#findCopySource() ? ["Would copy the pages of the current wiki."] : [],
    ];
    return [...await this.#describeMode(), ...this.notes, ...pendingSteps, ...this.#describeOtherWikis()];
  }

  get #hasPrivateStore(): boolean {
    return Boolean(
      this.#legacyDirectory && tryStat(join(this.#getLocation({ mode: "private" }).dataDirectory, "wiki.db")),
    );
  }

  get #needsMigration(): boolean {
    const { mode } = this.settings;
    return (mode === "repository" || mode === "private") && hasLegacyStore(this.#legacyDirectory!);
  }

  #getLocation(settings: RepositorySettings): WikiLocation {
    return getConfiguredLocation(this.#userDirectories, this.#root, settings);
  }

  /** Pages are copied to the private wiki when it takes over from `.wiki/`, and from it only on request. */
  #findCopySource(): RepositorySettings | undefined {
    if (this.context.flags.publish) return { mode: "private" };
    const leavesRepositoryMode = this.settings.mode === "private" && this.previous?.mode === "repository";
    return leavesRepositoryMode && hasWikiContent(this.#root) ? this.previous : undefined;
  }

  /** Throws if a wiki that would be copied to `.wiki/` has a path that cannot be a file. */
  async #assertSourcesMountable(): Promise<void> {
    const directories = [this.#legacyDirectory!];
    if (this.context.flags.publish) directories.push(this.#getLocation({ mode: "private" }).dataDirectory);
    for (const directory of directories.filter((directory) => tryStat(join(directory, "wiki.db")))) {
      await using source = await this.context.openOtherStore(directory);
      assertMountable(source.wiki);
    }
  }

  async #migrate(destination: CommandContext): Promise<void> {
    await using personal = this.context.withLocation(getPersonalLocation(this.#userDirectories));
    const { pageCount, personalPageCount, conflicts, backupDirectory } = await migrateLegacyStore({
      legacyDirectory: this.#legacyDirectory!,
      destinationDirectory: destination.dataDirectory,
      backupParentDirectory: findSettingsDirectory(this.#userDirectories, this.#root),
      writer: this.#writer,
      openSource: (directory) => this.context.openOtherStore(directory),
      openDestination: () => destination.openWiki(),
      openPersonalWiki: () => personal.openWiki(),
    });
    const target = this.settings.mode === "private" ? "the private wiki" : `${PAGES_DIRECTORY}/`;
    this.notes.push(
      `Moved ${
        formatCountWithNoun(pageCount - personalPageCount, "page")
      } from ${this.#legacyDirectory} to ${target}, ` +
        `with all history. A backup is in ${backupDirectory}. Restart any agent or server that has the wiki open.`,
      ...personalPageCount
        ? [`Moved ${formatCountWithNoun(personalPageCount, "page")} under ${PERSONAL_SECTION}/ to your personal store.`]
        : [],
      ...formatConflicts(conflicts),
    );
  }

  async #describeMode(): Promise<string[]> {
    const { settings } = this;
    switch (settings.mode) {
      case "remote":
        return [`The wiki is at ${settings.remote}`, "If it needs a token, set WIKI_TOKEN where the client starts."];
      case "data":
        return [`The wiki is at ${settings.data}`];
      case "private":
        return [
          `The wiki is private: its pages are in ${this.#getLocation(settings).dataDirectory}, not in the repository.`,
        ];
    }
    const { exitCode } = await runGit(["check-ignore", "-q", `${PAGES_DIRECTORY}/README.txt`], {
      cwd: this.#root,
      acceptedExitCodes: [0, 1, 128],
    });
    return [
      `Pages are files in ${PAGES_DIRECTORY}/. Commit them with the code: they will be visible to anyone who can read ` +
      "the repository. To keep them out of it, run `wiki setup -private`.",
      ...exitCode === 0
        ? [`Warning: git ignores ${PAGES_DIRECTORY}/. Add \`!/${PAGES_DIRECTORY}/\` to .gitignore.`]
        : [],
    ];
  }

  /** Names the wikis that exist but are not in use, so that no page seems lost. */
  #describeOtherWikis(): string[] {
    const { settings, previous } = this;
    if (!this.#legacyDirectory) return [];
    const [address, previousAddress] = [settings, previous].map((value) => value && getAddress(value));
    const notes: string[] = [];
    if (settings.mode !== "repository" && hasWikiContent(this.#root)) {
      notes.push(
        `${PAGES_DIRECTORY}/ is not used and was not changed. Delete it to keep its pages out of future commits.`,
      );
    }
    if (settings.mode !== "private" && this.#hasPrivateStore && !this.context.flags.publish) {
      notes.push(
        "The private wiki is kept, and none of it was published. `wiki setup -private` returns to it, and " +
          `\`wiki setup -publish\` copies it to ${PAGES_DIRECTORY}/.`,
      );
    }
    if (address && hasLegacyStore(this.#legacyDirectory)) {
      notes.push(`The wiki in ${this.#legacyDirectory} is kept, but not used.`);
    }
    if (previousAddress && previousAddress !== address) notes.push(`The pages at ${previousAddress} stay there.`);
    if (previous && (previous.mode !== settings.mode || previousAddress !== address)) {
      notes.push("Restart any running agent or server: it uses the former wiki until then.");
    }
    return notes;
  }
}

/** Returns the settings that the flags request, if any. Throws `UsageError` if they request two modes. */
function parseModeFlags(context: CommandContext, root: string): RepositorySettings | undefined {
  const { flags } = context;
  const located = toLocatedSettings(root, flags as WikiFlags);
  const names = [
    flags.private && "private",
    flags.publish ? "publish" : flags.repository && "repository",
    located?.mode,
  ].filter(Boolean);
  if (names.length > 1) throw new UsageError(`-${names[0]} contradicts -${names[1]}`);
  if (located?.mode === "remote" && !isPlainHttpUrl(located.remote)) {
    throw new UsageError("-remote must be a plain http or https URL; set the token in WIKI_TOKEN");
  }
  return located ?? (names.length ? { mode: flags.private ? "private" : "repository" } : undefined);
}

/** Returns the settings for flags that name a server or a data directory other than `.git/whywiki`. */
function toLocatedSettings(root: string, { remote, data, db, revisions }: WikiFlags): RepositorySettings | undefined {
  if (remote) return { mode: "remote", remote };
  const legacyDirectory = findLegacyDataDirectory(root);
  const hasOwnDirectory = data && resolveRealPath(data) !== legacyDirectory;
  if (!hasOwnDirectory && !db && !revisions) return undefined;
  return {
    mode: "data",
    data: resolve(data || "data"),
    ...db && { db: resolve(db) },
    ...revisions && { revisions: resolve(revisions) },
  };
}

/**
 * Returns the settings that describe the wiki in use in a repository for which none are remembered. The flags of a
 * server entry are adopted only if no commit can have written them; `notes` receives a sentence about the others.
 */
async function findImpliedSettings(project: ProjectSetup, notes: string[]): Promise<RepositorySettings | undefined> {
  const { root } = project;
  for (const { file, flags, hasManifest } of project.listMachineSpecificEntries()) {
    const settings = toLocatedSettings(root, flags);
    const address = settings && getAddress(settings);
    if (!address || !(settings.mode === "remote" ? isPlainHttpUrl(address) : tryStat(address))) continue;
    const realFile = relative(resolveRealPath(root), resolveRealPath(join(root, file)));
    if (hasManifest && realFile === join(file) && !await isTrackedByGit(root, file)) return settings;
    const flag = `-${settings.mode} ${quoteShellArgument(address)}`;
    notes.push(`${file} had ${flag}, which is not taken from a shared file. To use that wiki, run: wiki setup ${flag}`);
  }
  if (tryStat(join(root, PAGES_DIRECTORY))) return { mode: "repository" };
  const data = join(root, "data");
  return tryStat(join(data, "wiki.db")) && !await isTrackedByGit(root, "data/wiki.db") &&
      !Deno.lstatSync(data).isSymlink
    ? { mode: "data", data }
    : undefined;
}

function getAddress(settings: RepositorySettings): string | undefined {
  return settings.mode === "remote" ? settings.remote : settings.mode === "data" ? settings.data : undefined;
}

function isPlainHttpUrl(text: string): boolean {
  const url = URL.parse(text);
  return url !== null && /^https?:$/.test(url.protocol) && url.href === url.origin + url.pathname;
}

/** Returns `path` relative to `root` if it is inside it, so that it applies to every worktree. Undefined for `root`. */
function toPortablePath(root: string, path: string): string | undefined {
  const relativePath = relative(root, resolve(path));
  if (!path || !relativePath) return undefined;
  return isAbsolute(relativePath) || relativePath.split(sep)[0] === ".." ? resolve(path) : relativePath;
}

function formatConflicts(paths: string[]): string[] {
  return [...new Set(paths)].map((path) =>
    `Both wikis had a version of one page. The copied one is ${path}; merge it.`
  );
}
