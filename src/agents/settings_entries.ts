import { win32 } from "node:path";
import { quoteShellArgument, quoteValue } from "../core/mod.ts";
import { type AgentClient, MCP_SERVER_NAME, type SupportingSetting } from "./clients.ts";
import type { JsonPath, JsonSettings } from "./json_settings.ts";
import type { TomlSettings } from "./toml_settings.ts";

export type ClientSettings = JsonSettings | TomlSettings;

/** The command name in portable entries, which the client looks up on `PATH`. */
export const PROGRAM_NAME = "wiki";

/** A server entry that a run of setup wrote, on any machine. */
export interface GeneratedEntry {
  /** False if the entry starts the program by an absolute path. */
  isPortable: boolean;
  /** The flags after `-stdio`, by name without the dash. */
  flags: Record<string, string | undefined>;
}

/** Returns the server entry if it has a form that setup writes. */
export function findGeneratedEntry(settings: ClientSettings, { server }: AgentClient): GeneratedEntry | undefined {
  const { command, args } = Object(settings.get([server.key, MCP_SERVER_NAME]));
  if (typeof command !== "string" || !Array.isArray(args) || !args.includes("-stdio")) return undefined;
  const flags: GeneratedEntry["flags"] = {};
  for (let index = args.indexOf("-stdio") + 1; index < args.length; index += 2) {
    flags[String(args[index]).slice(1)] = String(args[index + 1]);
  }
  const isPortable = command === PROGRAM_NAME && Object.keys(flags).every((name) => ["repo", "tools"].includes(name));
  // `win32.isAbsolute` accepts POSIX paths too.
  const isMachineSpecific = win32.isAbsolute(command) && Boolean(flags.data ?? flags.remote);
  return isPortable || isMachineSpecific ? { isPortable, flags } : undefined;
}

/**
 * Sets the command of the server entry to `argv`, and preserves other keys. Throws if the entry exists and setup did
 * not write it, or if the client would expand a variable in `argv`.
 * @param options.isManaged Whether an earlier setup in this checkout wrote the entry, which may have been edited since.
 * @param options.forwardsToken Whether the server needs the `WIKI_TOKEN` of the client's environment.
 */
export function addServerEntry(
  settings: ClientSettings,
  client: AgentClient,
  argv: string[],
  { isManaged, forwardsToken }: { isManaged: boolean; forwardsToken?: boolean },
): void {
  const { server, title } = client;
  const path = [server.key, MCP_SERVER_NAME];
  const [command, ...args] = argv;
  const expandedArgument = argv.find((argument) =>
    argument !== server.workspaceVariable && server.variablePattern?.test(argument)
  );
  if (expandedArgument) throw new Error(`${title} would expand the $ in ${quoteValue(expandedArgument)} as a variable`);
  if (settings.get(path) !== undefined && !isManaged && !findGeneratedEntry(settings, client)) {
    throw new Error(
      `it has a server named ${MCP_SERVER_NAME} that setup did not write here; rename or delete that one`,
    );
  }
  for (const [key, value] of Object.entries({ ...server.fields, command, args })) settings.set([...path, key], value);
  for (const [key, value] of Object.entries(server.defaults ?? {})) {
    settings.set([...path, key], settings.get([...path, key]) ?? value);
  }
  if (!server.token || !forwardsToken) return;
  if ("env" in server.token) {
    const tokenPath = [...path, "env", "WIKI_TOKEN"];
    settings.set(tokenPath, settings.get(tokenPath) ?? server.token.env.WIKI_TOKEN);
  } else {
    const envVarsPath = [...path, "env_vars"];
    settings.set(envVarsPath, [...new Set([settings.get(envVarsPath) ?? [], server.token.env_vars].flat())]);
  }
}

/** Deletes the server entry if its arguments include `-stdio`. */
export function removeServerEntry(settings: ClientSettings, { server }: AgentClient): void {
  const path = [server.key, MCP_SERVER_NAME];
  if ([settings.get([...path, "args"])].flat().includes("-stdio")) settings.delete(path);
}

/** Adds `setting` unless it has a value, or its list has the items. Returns whether anything was added. */
export function addSupportingSetting(settings: ClientSettings, { path, value }: SupportingSetting): boolean {
  const previousText = settings.text;
  if (Array.isArray(value)) {
    const items = [settings.get(path)].flat();
    for (const item of value) if (!items.includes(item)) (settings as JsonSettings).append(path, item);
  } else if (settings.get(path) === undefined) {
    if (typeof value === "number") settings.set(path, value);
    else for (const [key, fieldValue] of Object.entries(value)) settings.set([...path, key], fieldValue);
  }
  return settings.text !== previousText;
}

/** Removes `setting`, except for a number that the user has changed. */
export function removeSupportingSetting(settings: ClientSettings, { path, value }: SupportingSetting): void {
  if (!Array.isArray(value)) {
    const currentValue = settings.get(path);
    if (typeof value === "number" ? currentValue === value : currentValue) settings.delete(path);
    return;
  }
  for (const item of value) {
    const index = [settings.get(path)].flat().indexOf(item);
    if (index >= 0) (settings as JsonSettings).delete([...path, index]);
  }
}

/** For each event of `client`, appends a handler that runs `argv`, or updates the existing handler. */
export function addHookEntries(settings: JsonSettings, client: AgentClient, argv: string[]): void {
  const { events, fields, hasMatcherGroups } = client.hooks;
  const command = formatShellCommand(argv);
  for (const event of Object.values(events)) {
    const { name } = event;
    // VS Code does not support matchers, so `parseHookEvent` applies them.
    const matcher = client.name === "vscode" ? undefined : event.matcher;
    let handlerPath = findHandler(settings, client, name);
    const matcherPath = handlerPath && [...hasMatcherGroups ? handlerPath.slice(0, -2) : handlerPath, "matcher"];
    if (matcher && matcherPath && settings.get(matcherPath) !== matcher) {
      // The matcher of a group also applies to the user's handlers in it.
      if (hasMatcherGroups && listItemPaths(settings, handlerPath!.slice(0, -1)).length > 1) {
        settings.delete(handlerPath!);
        handlerPath = undefined;
      } else settings.set(matcherPath, matcher);
    }
    const handler = { ...fields, command };
    if (handlerPath) settings.set([...handlerPath, "command"], command);
    else settings.append(["hooks", name], hasMatcherGroups ? { matcher, hooks: [handler] } : { matcher, ...handler });
  }
}

export function removeHookEntries(settings: JsonSettings, client: AgentClient): void {
  for (const { name } of Object.values(client.hooks.events)) {
    for (let handlerPath; (handlerPath = findHandler(settings, client, name));) {
      const isOnlyHandler = client.hooks.hasMatcherGroups &&
        listItemPaths(settings, handlerPath.slice(0, -1)).length === 1;
      settings.delete(isOnlyHandler ? handlerPath.slice(0, -2) : handlerPath);
    }
  }
}

function findHandler(settings: JsonSettings, { name, hooks }: AgentClient, event: string): JsonPath | undefined {
  const entries = listItemPaths(settings, ["hooks", event]);
  const handlers = hooks.hasMatcherGroups
    ? entries.flatMap((group) => listItemPaths(settings, [...group, "hooks"]))
    : entries;
  // The program name, or the `-repo` flag after an absolute path, excludes the `hook claude` commands of other tools.
  const commandPattern = new RegExp(`^${PROGRAM_NAME} hook ${name}\\b| hook ${name} -repo `);
  return handlers.find((handler) => commandPattern.test(String(settings.get([...handler, "command"]))));
}

function listItemPaths(settings: JsonSettings, path: JsonPath): JsonPath[] {
  const value = settings.get(path);
  return Array.isArray(value) ? value.map((_, index) => [...path, index]) : [];
}

/**
 * Quotes `argv` as one command line: for PowerShell on Windows, and for sh, bash, zsh or fish elsewhere. The line exits
 * with 0 even if the executable is missing, because some exit codes make a client block the tool call. The POSIX form
 * also discards the shell's error message, which a client would show on every event.
 */
export function formatShellCommand(argv: string[], os = Deno.build.os): string {
  if (os !== "windows") return `${argv.map(quoteShellArgument).join(" ")} 2>/dev/null || true`;
  // Without the call operator, a committed line is also valid in sh, which exits with 2 on a syntax error.
  return `${argv[0] === PROGRAM_NAME ? "" : "& "}${argv.map(quoteForPowerShell).join(" ")}; exit 0`;
}

/** Quotes `argument`. Typographic single quotes are doubled too, because PowerShell treats them as delimiters. */
function quoteForPowerShell(argument: string): string {
  return /^[a-z-]+$/.test(argument) ? argument : `'${argument.replace(/['\u2018-\u201b]/g, "$&$&")}'`;
}
