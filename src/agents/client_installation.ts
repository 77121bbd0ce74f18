import { basename, isAbsolute, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { getCommonGitDirectory, resolveGitDirectory } from "../git/mod.ts";
import { computeSha256 } from "../core/mod.ts";
import { AGENT_SKILLS } from "../operations/dispatch.ts";
import type { AgentClient } from "./clients.ts";
import { JsonSettings, listJsonComments } from "./json_settings.ts";
import { embedSettings, extractSettings } from "./script_settings.ts";
import {
  addHookEntries,
  addServerEntry,
  addSupportingSetting,
  type ClientSettings,
  findGeneratedEntry,
  type GeneratedEntry,
  removeHookEntries,
  removeServerEntry,
  removeSupportingSetting,
} from "./settings_entries.ts";
import type { StagedFileChanges } from "./staged_file_changes.ts";
import { TomlSettings } from "./toml_settings.ts";

const MANIFEST_PREFIX = ".whywiki-setup-";
const EXCLUDE_FILE = join("info", "exclude");

type InitialFields = AgentClient["hooks"]["initialFields"];

/**
 * The pre-installation state needed to uninstall, which cannot be derived from the installed files. It contains no user
 * setting values. The field names are persisted.
 */
interface InstallManifest {
  /** The text of each file that existed but contained no settings. */
  blankFiles: Record<string, string>;
  /** The original source text of each empty object or array, keyed by file and JSON path. */
  blanks: Record<string, Record<string, string>>;
  emptyFolders: string[];
  /** Whether setup, and not the user, added the client's `setting`. */
  hasAddedSetting?: boolean;
  /** The text that setup appended to git's `EXCLUDE_FILE`. */
  addedExclusion?: string;
  /** The hash of each skill file as installed, which distinguishes an older version from a user's edit. */
  skills: Record<string, string>;
}

/** Whether `file` is the manifest of an installation or git's `EXCLUDE_FILE`, which are not reported as changes. */
export function isMetadataFile(file: string): boolean {
  return basename(file).startsWith(MANIFEST_PREFIX) || isAbsolute(file) && file.endsWith(EXCLUDE_FILE);
}

/** Stages in `files` the addition or removal of one client's server entry, hooks and skills. */
export class ClientInstallation {
  /** Skill files that the user created or edited, which are neither replaced nor deleted. */
  readonly userModifiedFiles: string[] = [];
  /** Whether setup has installed this client in this checkout. */
  readonly hasManifest: boolean;
  readonly #files: StagedFileChanges;
  readonly #manifestFile: string;
  readonly #manifest: InstallManifest;

  constructor(files: StagedFileChanges, readonly client: AgentClient) {
    this.#files = files;
    this.#manifestFile = join(resolveGitDirectory(files.root) ?? "", `${MANIFEST_PREFIX}${client.name}.json`);
    const manifestText = files.readText(this.#manifestFile);
    this.hasManifest = Boolean(manifestText);
    this.#manifest = manifestText
      ? JSON.parse(manifestText)
      : { blankFiles: {}, blanks: {}, emptyFolders: [], skills: {} };
  }

  /** Returns the server entry if setup wrote it. A settings file that cannot be read has none. */
  findEntry(): GeneratedEntry | undefined {
    const { file } = this.client.server;
    try {
      return findGeneratedEntry(this.#parseSettings(file, this.#files.readText(file) ?? ""), this.client);
    } catch {
      // `add` and `remove` report the error, so that it only affects the setup of this client.
      return undefined;
    }
  }

  /** `serverCommand` and `hookCommand` are each an executable followed by its arguments. */
  add(serverCommand: string[], hookCommand: string[], { forwardsToken = false } = {}): void {
    const { client } = this;
    this.#addSettings(
      client.server.file,
      {},
      (settings) => addServerEntry(settings, client, serverCommand, { isManaged: this.hasManifest, forwardsToken }),
    );
    this.#addSettings(
      client.hooks.file,
      client.hooks.initialFields,
      (settings) => addHookEntries(settings as JsonSettings, client, hookCommand),
    );
    const { setting } = client;
    if (setting) {
      this.#addSettings(setting.file, {}, (settings) => {
        if (addSupportingSetting(settings, setting)) this.#manifest.hasAddedSetting = true;
      });
    }
    this.#editSkills((file, currentText) => {
      this.#manifest.skills[file] = hashNormalizedText(currentText);
      return currentText;
    });
    this.#addExclusion();
    this.#manifest.emptyFolders = [...new Set([...this.#manifest.emptyFolders, ...this.#files.emptyDirectories])];
    this.#files.editFile(this.#manifestFile, () => JSON.stringify(this.#manifest));
  }

  /** `keepsSkills` is set if another client reads the same directory. */
  remove({ keepsSkills = false } = {}): void {
    const { client } = this;
    const { setting } = client;
    if (setting && (this.#manifest.hasAddedSetting || !this.hasManifest)) {
      this.#removeSettings(setting.file, {}, (settings) => removeSupportingSetting(settings, setting));
    }
    this.#removeSettings(
      client.hooks.file,
      client.hooks.initialFields,
      (settings) => removeHookEntries(settings as JsonSettings, client),
    );
    this.#removeSettings(client.server.file, {}, (settings) => removeServerEntry(settings, client));
    if (!keepsSkills) this.#editSkills(() => undefined);
    const { addedExclusion } = this.#manifest;
    if (addedExclusion) this.#editExcludeFile((text) => text?.replace(addedExclusion, ""));
    this.#files.editFile(this.#manifestFile, () => undefined);
    for (const directory of this.#manifest.emptyFolders) this.#files.preservedDirectories.add(directory);
  }

  /** Keeps `git add -A` from staging the client's `untrackedFile`, in every worktree. */
  #addExclusion(): void {
    if (!this.client.untrackedFile) return;
    const pattern = `/${this.client.untrackedFile}`;
    this.#editExcludeFile((text = "") => {
      if (text.split(/\r?\n/).includes(pattern)) return text;
      this.#manifest.addedExclusion = `${pattern}\n`;
      return text + (/[^\n]$/.test(text) ? "\n" : "") + this.#manifest.addedExclusion;
    });
  }

  #editExcludeFile(transform: (text: string | undefined) => string | undefined): void {
    const gitDirectory = resolveGitDirectory(this.#files.root);
    if (gitDirectory) this.#files.editFile(join(getCommonGitDirectory(gitDirectory), EXCLUDE_FILE), transform);
  }

  #addSettings(file: string, initialFields: InitialFields = {}, edit: (settings: ClientSettings) => void): void {
    this.#files.editFile(file, (text) => {
      const settings = this.#parseSettings(file, text ?? "");
      if (hasNoSettings(settings, initialFields)) {
        if (text !== undefined) this.#manifest.blankFiles[file] = text;
        for (const [key, value] of Object.entries(initialFields)) settings.set([key], value);
      }
      edit(settings);
      return embedSettings(file, settings.text);
    });
  }

  #removeSettings(file: string, initialFields: InitialFields = {}, edit: (settings: ClientSettings) => void): void {
    this.#files.editFile(file, (text) => {
      if (text === undefined) return text;
      const settings = this.#parseSettings(file, text);
      const previousText = settings.text;
      edit(settings);
      if (settings.text === previousText) return text;
      const original = this.#manifest.blankFiles[file];
      const hasNoUserContent = hasNoSettings(settings, initialFields) &&
        isDeepStrictEqual(listJsonComments(settings.text), listJsonComments(original ?? ""));
      return hasNoUserContent ? original : embedSettings(file, settings.text);
    });
  }

  #parseSettings(file: string, text: string): ClientSettings {
    return file.endsWith(".toml")
      ? new TomlSettings(text)
      : new JsonSettings(extractSettings(file, text), this.#manifest.blanks[file] ??= {});
  }

  #editSkills(transform: (file: string, currentText: string) => string | undefined): void {
    for (const { name, file: currentText } of AGENT_SKILLS) {
      const file = `${this.client.skillsDirectory}/${name}/SKILL.md`;
      this.#files.editFile(file, (text) => {
        if (
          text !== undefined &&
          ![hashNormalizedText(currentText), this.#manifest.skills[file]].includes(hashNormalizedText(text))
        ) {
          this.userModifiedFiles.push(file);
          return text;
        }
        const after = transform(file, currentText);
        return after && text && hashNormalizedText(after) === hashNormalizedText(text) ? text : after;
      });
    }
  }
}

function hasNoSettings(settings: ClientSettings, initialFields: InitialFields): boolean {
  if (settings instanceof TomlSettings) return !settings.text.trim();
  return [undefined, {}, initialFields].some((emptyValue) => isDeepStrictEqual(settings.get([]), emptyValue));
}

/** Hashes `text` with LF line endings, because git may convert them. */
function hashNormalizedText(text: string): string {
  return computeSha256(text.replaceAll("\r\n", "\n"));
}
