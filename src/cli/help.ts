import { COMMAND_LOADERS } from "./command_loaders.ts";
import { COMMON_FLAGS } from "./flag_tables.ts";
import type { FlagTable } from "./flags.ts";

/** Returns the help text of the command `name`, or of the whole program if `name` is undefined. */
export async function formatHelp(name?: string): Promise<string> {
  const { summary, args = "", flags = {}, examples } = await COMMAND_LOADERS[name ?? "serve"]();
  const introduction = name ? [`${summary}\n\nUsage: wiki ${name} [flags] ${args}`.trimEnd()] : [
    "whywiki: a Markdown wiki with full history, as long-term memory for coding agents.",
    "Usage: wiki [command] [flags]",
    formatTable("Commands (serve if none is given; each has its own --help)", await listCommandRows()),
  ];
  return [
    ...introduction,
    formatTable("Flags (one dash or two)", listFlagRows(flags)),
    formatTable("Flags of every command", listFlagRows(COMMON_FLAGS)),
    `Examples:\n${examples.map((example) => `  ${example}`).join("\n")}`,
  ].filter(Boolean).join("\n\n");
}

function listCommandRows(): Promise<string[][]> {
  return Promise.all(
    Object.entries(COMMAND_LOADERS).map(async ([name, loadCommand]) => {
      const { args = "", summary } = await loadCommand();
      return [`${name} ${args}`, summary];
    }),
  );
}

function listFlagRows(flags: FlagTable): string[][] {
  return Object.entries(flags).map((
    [name, { value = "", description, env }],
  ) => [`-${name} ${value}`, env ? `${description} [${env}]` : description]);
}

function formatTable(heading: string, rows: string[][]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.length
    ? `${heading}:\n${rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`.trimEnd()).join("\n")}`
    : "";
}
