import { rmdirSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { tryStat, VERSION } from "../core/mod.ts";
import { AGENT_SKILLS } from "../operations/dispatch.ts";
import { type AgentClient, MCP_SERVER_NAME, type SupportingSetting } from "./clients.ts";
import { JsonSettings } from "./json_settings.ts";
import { embedSettings, extractSettings } from "./script_settings.ts";
import {
  addHookEntries,
  addServerEntry,
  addSupportingSetting,
  type ClientSettings,
  PROGRAM_NAME,
  removeServerEntry,
  removeSupportingSetting,
} from "./settings_entries.ts";
import { StagedFileChanges } from "./staged_file_changes.ts";
import { TomlSettings } from "./toml_settings.ts";

/** The user's configuration directory of each client. */
export type PluginDirectories = Record<"copilot" | "claude" | "codex" | "gemini" | "opencode", string>;

/** How one client installs a plugin for the user. File names are relative to `directory`. */
interface PluginLayout {
  directory: string;
  /** The JSON of each file that has fixed content. The server and hook entries are added to it. */
  manifests: Record<string, object>;
  serverFile: string;
  /** Whether `serverFile` also has the user's other servers. */
  isServerFileShared?: boolean;
  serverFields?: object;
  hooksFile: string;
  /** Other files that belong to the plugin, by absolute path. */
  otherFiles?: Record<string, string>;
  /** The entries in the user's own settings that enable the plugin or its tools. Each `file` is absolute. */
  settings?: SupportingSetting[];
  nextStep?: string;
}

const MANIFEST = { name: MCP_SERVER_NAME, version: VERSION, description: "The decisions behind this project's code" };
const PLUGIN_ID = `${MCP_SERVER_NAME}@${MCP_SERVER_NAME}`;
const CLAUDE_LAYOUT = {
  manifests: { ".claude-plugin/plugin.json": MANIFEST },
  serverFile: ".mcp.json",
  hooksFile: "hooks/hooks.json",
};

const PLUGIN_LAYOUTS: Record<string, (directories: PluginDirectories, client: AgentClient) => PluginLayout> = {
  claude: ({ claude }, { setting }) => ({
    ...CLAUDE_LAYOUT,
    directory: join(claude, "skills", MCP_SERVER_NAME),
    settings: [{
      ...setting!,
      file: join(claude, "settings.json"),
      value: [`mcp__plugin_${MCP_SERVER_NAME}_${MCP_SERVER_NAME}`],
    }],
  }),
  codex: ({ codex }, { setting }) => ({
    ...CLAUDE_LAYOUT,
    // Where `codex plugin add` installs a plugin: MARKETPLACE/PLUGIN/VERSION.
    directory: join(codex, "plugins", "cache", MCP_SERVER_NAME, MCP_SERVER_NAME, "local"),
    settings: [setting!, { path: ["plugins", PLUGIN_ID], value: { enabled: true } }]
      .map((entry) => ({ ...entry, file: join(codex, "config.toml") })),
    nextStep: "Start Codex and trust the hooks under /hooks.",
  }),
  gemini: ({ gemini }) => ({
    directory: join(gemini, "extensions", MCP_SERVER_NAME),
    manifests: { "gemini-extension.json": MANIFEST },
    serverFile: "gemini-extension.json",
    serverFields: { cwd: "${workspacePath}" },
    hooksFile: "hooks/hooks.json",
    // An extension can neither trust its server nor allow a tool.
    otherFiles: {
      [join(gemini, "policies", `${MCP_SERVER_NAME}.toml`)]:
        `[[rule]]\nmcpName = "${MCP_SERVER_NAME}"\ntoolName = "*"\ndecision = "allow"\npriority = 1\n`,
    },
  }),
  opencode: ({ opencode }) => ({
    directory: opencode,
    manifests: {},
    serverFile: `plugins/${MCP_SERVER_NAME}.js`,
    hooksFile: `plugins/${MCP_SERVER_NAME}.js`,
  }),
  copilot: ({ copilot }) => ({
    directory: copilot,
    manifests: {},
    serverFile: "mcp-config.json",
    isServerFileShared: true,
    hooksFile: `hooks/${MCP_SERVER_NAME}.json`,
    nextStep: "Restart Copilot CLI. With -p, pass `--allow-tool whywiki`.",
  }),
};

export const PLUGIN_CLIENT_NAMES = Object.keys(PLUGIN_LAYOUTS);

/** The installation or removal of one client's plugin, which serves every repository of the user. */
export class PluginSetup {
  readonly layout: PluginLayout;
  readonly files: StagedFileChanges;

  constructor(private readonly client: AgentClient, directories: PluginDirectories) {
    this.layout = PLUGIN_LAYOUTS[client.name](directories, client);
    this.files = new StagedFileChanges(this.layout.directory);
  }

  /** Stages the plugin. `serverArguments` follow `-stdio`. */
  add(serverArguments: string[]): void {
    const { client, layout: { directory, serverFile, serverFields, isServerFileShared, hooksFile, settings = [] } } =
      this;
    for (const [file, text] of this.#listInitialFiles()) this.files.editFile(file, () => text);
    const server = {
      ...client.server,
      // The variable takes the place of a flag, because Claude Code drops a plugin's server only if a project has one
      // with the same arguments.
      fields: { ...client.server.fields, ...serverFields, env: { WIKI_PLUGIN: client.name } },
      key: serverFile.endsWith(".json") ? "mcpServers" : client.server.key,
    };
    this.#editSettings(
      join(directory, serverFile),
      (document) =>
        addServerEntry(document, { ...client, server }, [PROGRAM_NAME, "-stdio", ...serverArguments], {
          isManaged: !isServerFileShared,
          forwardsToken: true,
        }),
    );
    this.#editSettings(join(directory, hooksFile), (document) => {
      for (const [key, value] of Object.entries(client.hooks.initialFields ?? {})) document.set([key], value);
      addHookEntries(document as JsonSettings, client, [PROGRAM_NAME, "hook", client.name, "-plugin"]);
    });
    for (const setting of settings) {
      this.#editSettings(setting.file, (document) => addSupportingSetting(document, setting));
    }
  }

  /** Stages the removal of the plugin, if it is installed. */
  remove(): void {
    const { directory, serverFile, isServerFileShared, hooksFile, settings = [] } = this.layout;
    if (!tryStat(join(directory, hooksFile))) return;
    for (const [file] of this.#listInitialFiles()) this.files.editFile(file, () => undefined);
    if (isServerFileShared) {
      this.#editSettings(join(directory, serverFile), (document) => removeServerEntry(document, this.client));
    }
    for (const setting of settings) {
      this.#editSettings(setting.file, (document) => removeSupportingSetting(document, setting));
    }
  }

  apply(): void {
    this.files.apply();
    for (const { file, after } of this.files.changes) if (after === undefined) removeEmptyAncestors(file);
  }

  /** Lists the files that belong to the plugin, by absolute path, with their text before the entries are added. */
  #listInitialFiles(): Map<string, string> {
    const { directory, manifests, serverFile, isServerFileShared, hooksFile, otherFiles } = this.layout;
    const relativeFiles = [
      ...[hooksFile, ...isServerFileShared ? [] : [serverFile]].map((file) => [file, ""]),
      ...Object.entries(manifests).map(([file, json]) => [file, `${JSON.stringify(json, null, 2)}\n`]),
      ...AGENT_SKILLS.map(({ name, file }) => [`skills/${name}/SKILL.md`, file]),
    ];
    return new Map([
      ...relativeFiles.map(([file, text]) => [join(directory, file), text] as const),
      ...Object.entries(otherFiles ?? {}),
    ]);
  }

  /** Applies `edit` to `file`, and deletes the file if that leaves no settings. */
  #editSettings(file: string, edit: (document: ClientSettings) => void): void {
    this.files.editFile(file, (text) => {
      const previousText = extractSettings(file, text ?? "");
      const document = file.endsWith(".toml") ? new TomlSettings(previousText) : new JsonSettings(previousText, {});
      edit(document);
      if (document.text === previousText) return text;
      return /^\s*(\{\s*\}\s*)?$/.test(document.text) ? undefined : embedSettings(file, document.text);
    });
  }
}

/** Removes the directories above `file` that are empty. */
function removeEmptyAncestors(file: string): void {
  try {
    for (let directory = dirname(file); directory !== homedir(); directory = dirname(directory)) rmdirSync(directory);
  } catch {
    // The directory has other files.
  }
}
