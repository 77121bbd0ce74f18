import { escapeControlCharacters, toWikiError, VERSION } from "../core/mod.ts";
import { CommandContext, UsageError } from "./command.ts";
import { COMMAND_LOADERS } from "./command_loaders.ts";
import { COMMON_FLAGS, SERVER_FLAGS } from "./flag_tables.ts";
import { findCommandName, parseFlags } from "./flags.ts";
import { scheduleForcedExit } from "./forced_exit.ts";
import { cleanUpStores } from "./store_cleanup.ts";

/** Ends a hook that is blocked, so that its own deadline cannot fire. A client may wait for it past its timeout. */
const HOOK_FORCED_EXIT_SECONDS = 10;

/** Runs the command line, and exits with 0, 1 (failure or findings) or 2 (usage). */
export async function main(): Promise<never> {
  deleteLoaderVariables();
  const argv = Deno.args[0] === "help" ? [...Deno.args.slice(1), "--help"] : Deno.args;
  let context: CommandContext | undefined;
  let name: string | undefined;
  let exitCode: number;
  try {
    const match = findCommandName(argv, { ...COMMON_FLAGS, ...SERVER_FLAGS });
    if (match.name !== undefined && !Object.hasOwn(COMMAND_LOADERS, match.name)) {
      throw new UsageError(`unknown command ${JSON.stringify(match.name)}`);
    }
    const twoWordName = `${match.name} ${match.rest[match.index]}`;
    name = Object.hasOwn(COMMAND_LOADERS, twoWordName) ? twoWordName : match.name;
    const rest = name === twoWordName ? match.rest.toSpliced(match.index, 1) : match.rest;
    if (name === "hook") scheduleForcedExit(HOOK_FORCED_EXIT_SECONDS);
    const command = await COMMAND_LOADERS[name ?? "serve"]();
    const { flags, args } = parseFlags(rest, { ...COMMON_FLAGS, ...command.flags });
    context = new CommandContext(args, flags);
    if (flags.help) console.log(await (await import("./help.ts")).formatHelp(name));
    else if (flags.version) context.printResult({ version: VERSION }, () => `whywiki ${VERSION}`);
    else await context.runCommand(command);
    exitCode = context.exitCode;
  } catch (error) {
    exitCode = reportError(error, name, context?.flags.json === true);
  }
  // A server cleans up when it starts, and `recover` has just checked the stores.
  const isExempt = name === undefined || name === "serve" || name === "recover";
  if (
    context && !isExempt && (context.openedWiki || name === "setup" && !context.flags.help && !context.flags["dry-run"])
  ) {
    await cleanUpStores(context);
  }
  await context?.closeWiki().catch((error) => exitCode ||= reportError(error, name, false));
  Deno.exit(exitCode);
}

/** Deletes `LD_*` and `DYLD_*` variables. With an `--allow-run` allowlist, Deno spawns no process while one is set. */
function deleteLoaderVariables(): void {
  for (const name of Object.keys(Deno.env.toObject())) if (/^(DY)?LD_/.test(name)) Deno.env.delete(name);
}

/** Prints `thrown` for the command `name`, and returns the exit code. */
function reportError(thrown: unknown, name: string | undefined, asJson: boolean): number {
  if (thrown instanceof UsageError) {
    console.error(`wiki: ${escapeControlCharacters(thrown.message)}\nSee \`wiki ${name ? `${name} ` : ""}--help\`.`);
    return 2;
  }
  // The reader of stdout, such as a pager or `head`, has exited.
  if (thrown instanceof Deno.errors.BrokenPipe) return 0;
  const error = toWikiError(thrown);
  if (asJson) console.log(escapeControlCharacters(JSON.stringify({ error })));
  const { candidates } = error.details as { candidates?: string[] };
  console.error(
    escapeControlCharacters(
      `wiki: ${error.message}${candidates?.length ? `\nDid you mean: ${candidates.join(", ")}` : ""}`,
    ),
  );
  return 1;
}
