import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import type { PluginDirectories } from "../agents/setup.ts";
import type { UserDirectories } from "../git/mod.ts";

/** Returns the directories that the XDG variables name, or else the platform's. XDG requires absolute paths. */
export function getUserDirectories(): UserDirectories {
  const getPath = (variable: string, ...defaultSegments: string[]): string => {
    const path = Deno.env.get(variable);
    return path && isAbsolute(path) ? path : join(homedir(), ...defaultSegments);
  };
  const getDirectory = (variable: string, posixDefault: string): string =>
    join(
      Deno.build.os === "windows" && !Deno.env.get(variable)
        ? getPath("LOCALAPPDATA", "AppData", "Local")
        : getPath(variable, posixDefault),
      "whywiki",
    );
  return {
    data: getDirectory("XDG_DATA_HOME", Deno.build.os === "darwin" ? "Library/Application Support" : ".local/share"),
    cache: getDirectory("XDG_CACHE_HOME", ".cache"),
  };
}

/** Returns the directories in which Claude Code and Codex keep their logs. Neither needs to exist. */
export function getAgentDirectories(): { claude: string; codex: string } {
  return {
    claude: resolve(Deno.env.get("CLAUDE_CONFIG_DIR") || join(homedir(), ".claude")),
    codex: resolve(Deno.env.get("CODEX_HOME") || join(homedir(), ".codex")),
  };
}

/** Returns the directories in which `wiki setup -user` installs plugins. */
export function getPluginDirectories(): PluginDirectories {
  return {
    ...getAgentDirectories(),
    copilot: resolve(Deno.env.get("COPILOT_HOME") || join(homedir(), ".copilot")),
    gemini: resolve(Deno.env.get("GEMINI_CLI_HOME") || homedir(), ".gemini"),
    opencode: resolve(Deno.env.get("XDG_CONFIG_HOME") || join(homedir(), ".config"), "opencode"),
  };
}
