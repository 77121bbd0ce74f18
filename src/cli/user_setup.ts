import type { AgentClient } from "../agents/mod.ts";
import { listFileChanges, PLUGIN_CLIENT_NAMES, PluginSetup, type SetupChange } from "../agents/setup.ts";
import { type CommandContext, UsageError } from "./command.ts";
import { getPluginDirectories } from "./user_directories.ts";
import { MODE_FLAGS } from "./wiki_setup.ts";

const PROJECT_FLAGS = [...Object.keys(MODE_FLAGS), "transcripts", "data", "db", "revisions", "remote", "repo"];

/** Installs or removes the user's plugin for `client`. Throws `UsageError` for a client or flag that does not apply. */
export function runUserSetup(
  context: CommandContext,
  client: AgentClient | undefined,
): { root: string; changes: SetupChange[]; notes: string[] } {
  if (!client || !PLUGIN_CLIENT_NAMES.includes(client.name)) {
    throw new UsageError(`-user needs one of the clients ${PLUGIN_CLIENT_NAMES.join(", ")}`);
  }
  const projectFlag = PROJECT_FLAGS.find((name) => context.flags[name]);
  if (projectFlag) {
    throw new UsageError(`-${projectFlag} applies to one project; pass it to \`wiki setup\` there, without -user`);
  }
  const plugin = new PluginSetup(client, getPluginDirectories());
  if (context.flags.remove) plugin.remove();
  else plugin.add(context.getString("tools") ? ["-tools", context.policy.tools!] : []);
  const isDryRun = context.flags["dry-run"] === true;
  if (!isDryRun) plugin.apply();
  const notes = context.flags.remove ? [] : [
    "The plugin serves every repository that has a wiki. To create one, run `wiki setup` in the repository.",
    plugin.layout.nextStep ?? `Restart ${client.title}.`,
  ];
  return { root: plugin.layout.directory, changes: listFileChanges(plugin.files, isDryRun), notes };
}
