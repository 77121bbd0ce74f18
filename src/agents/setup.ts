import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { WikiError } from "../core/mod.ts";
import { compareTexts } from "../diff/mod.ts";
import { findGitRoot } from "../git/mod.ts";
import { ClientInstallation, isMetadataFile } from "./client_installation.ts";
import { AGENT_CLIENTS, type AgentClient } from "./clients.ts";
import { PROGRAM_NAME } from "./settings_entries.ts";
import { StagedFileChanges } from "./staged_file_changes.ts";
import { addPointer, addWikiDirectory, removeEmptyWikiDirectory, removePointer } from "./wiki_pointer.ts";

export { PROGRAM_NAME };
export { PLUGIN_CLIENT_NAMES, type PluginDirectories, PluginSetup } from "./plugin_setup.ts";
export { hasWikiContent } from "./wiki_pointer.ts";

export interface EntryOptions {
  /**
   * Outside a repository, where nothing identifies the project: the executable and arguments that start this program,
   * and the flags that select the wiki and the checkout, by name without the dash. Without it, entries are portable.
   */
  fixedCommand?: { program: string[]; flags: Record<string, string | undefined> };
  tools?: string;
  /** Whether the wiki is on a server, for which `WIKI_TOKEN` must reach the client's subprocess. */
  isRemote: boolean;
}

export interface SetupChange {
  file: string;
  action: "create" | "update" | "delete";
  diff?: string;
}

/** A server entry with absolute paths. */
export interface MachineSpecificEntry {
  file: string;
  flags: Record<string, string | undefined>;
  /** Whether setup installed the entry's client in this checkout. The entry may still have changed since. */
  hasManifest: boolean;
}

/** Returns the git root of `directory`, or else `directory`. Throws `bad_request` if that is `homeDirectory`. */
export function findProjectRoot(directory: string, homeDirectory: string): string {
  const root = findGitRoot(directory) ?? directory;
  if (existsSync(homeDirectory) && realpathSync(root) === realpathSync(homeDirectory)) {
    throw new WikiError(
      "bad_request",
      "settings in the home directory would apply to every project; run this in a project",
    );
  }
  return root;
}

/** The changes that setup makes to the files of the project at `root`. Nothing is written before `apply`. */
export class ProjectSetup {
  /** The clients that were added or removed. */
  readonly clients: AgentClient[] = [];
  readonly #files: StagedFileChanges;
  readonly #installations: ClientInstallation[];

  constructor(readonly root: string) {
    this.#files = new StagedFileChanges(root);
    this.#installations = AGENT_CLIENTS.map((client) => new ClientInstallation(this.#files, client));
  }

  /** The skill files that the user created or edited, which are neither replaced nor deleted. */
  get userModifiedFiles(): string[] {
    return this.#installations.flatMap(({ userModifiedFiles }) => userModifiedFiles);
  }

  /** Whether any client has a server entry after the staged changes. */
  get hasClients(): boolean {
    return this.#installations.some((installation) => installation.findEntry());
  }

  listMachineSpecificEntries(): MachineSpecificEntry[] {
    return this.#installations.flatMap((installation) => {
      const { client, hasManifest } = installation;
      const entry = installation.findEntry();
      return entry && !entry.isPortable ? { file: client.server.file, flags: entry.flags, hasManifest } : [];
    });
  }

  /**
   * Adds `requestedClient`, or else each client that the project evidently uses. In a repository it also updates the
   * other clients' entries if they would select another wiki or lack its token.
   */
  addClients(requestedClient: AgentClient | undefined, { fixedCommand, tools, isRemote }: EntryOptions): void {
    for (const installation of this.#installations) {
      const { client } = installation;
      const entry = installation.findEntry();
      const isSelected = requestedClient
        ? client === requestedClient
        : client.indicatorPaths.some((path) => existsSync(join(this.root, path)));
      const isOutdated = entry && !fixedCommand && (!entry.isPortable || isRemote);
      if (!isSelected && !isOutdated) continue;
      const { program = [PROGRAM_NAME], flags = {} } = fixedCommand ?? {};
      const { repo, ...wikiFlags } = flags;
      const serverFlags = {
        ...wikiFlags,
        repo: repo ?? client.server.workspaceVariable,
        tools: client === requestedClient ? tools : tools ?? entry?.flags.tools,
      };
      installation.add(
        [...program, "-stdio", ...formatFlags(serverFlags)],
        [...program, "hook", client.name, ...formatFlags({ repo, ...wikiFlags })],
        { forwardsToken: isRemote },
      );
      this.clients.push(client);
    }
  }

  /** Removes `requestedClient`, or else every client. */
  removeClients(requestedClient: AgentClient | undefined): void {
    for (const installation of this.#installations) {
      const { client, hasManifest } = installation;
      if (requestedClient ? client !== requestedClient : !hasManifest && !installation.findEntry()) continue;
      const keepsSkills = this.#installations.some((other) =>
        other !== installation && other.client.skillsDirectory === client.skillsDirectory && other.findEntry()
      );
      installation.remove({ keepsSkills });
      this.clients.push(client);
    }
  }

  /** Adds `.wiki/` and the pointer to it. Returns false if no instruction file could take the pointer. */
  addWikiFiles(): boolean {
    addWikiDirectory(this.#files);
    const isClaudeOnly = this.clients.map(({ name }) => name).join() === "claude";
    return addPointer(this.#files, isClaudeOnly ? "CLAUDE.md" : "AGENTS.md");
  }

  /** Removes the pointer, and `.wiki/` if it has no pages. */
  removeWikiFiles(): void {
    removeEmptyWikiDirectory(this.#files);
    removePointer(this.#files);
  }

  listChanges({ includeDiff }: { includeDiff: boolean }): SetupChange[] {
    return listFileChanges(this.#files, includeDiff);
  }

  apply(): void {
    this.#files.apply();
  }
}

export function listFileChanges(files: StagedFileChanges, includeDiff: boolean): SetupChange[] {
  return files.changes.filter(({ file }) => !isMetadataFile(file)).map(({ file, before, after }) => ({
    file,
    action: before === undefined ? "create" : after === undefined ? "delete" : "update",
    diff: includeDiff
      ? compareTexts(before ?? "", after ?? "", { format: "unified", oldName: file, newName: file }).unified
      : undefined,
  }));
}

function formatFlags(flags: Record<string, string | undefined>): string[] {
  return Object.entries(flags).flatMap(([name, value]) => value ? [`-${name}`, value] : []);
}
