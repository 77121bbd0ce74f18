import { parseArgs } from "node:util";
import { closest } from "fastest-levenshtein";
import { WikiError } from "../core/mod.ts";

/** An invalid command line. The process exits with 2. */
export class UsageError extends Error {}

/** Calls `validate`, and converts a `WikiError` that it throws to a `UsageError`. */
export function rethrowAsUsageError<Result>(validate: () => Result): Result {
  try {
    return validate();
  } catch (error) {
    throw error instanceof WikiError ? new UsageError(error.message) : error;
  }
}

export interface FlagDefinition {
  description: string;
  /** The placeholder for the value in the help text. A flag without one is boolean. */
  value?: string;
  isRepeatable?: boolean;
  /** The environment variable that supplies the value when the flag is absent. */
  env?: string;
}

export type FlagTable = Record<string, FlagDefinition>;
export type FlagValues = Record<string, string | string[] | boolean | undefined>;

/** Typed access to the values that `parseFlags` returns. */
export class ParsedFlags {
  constructor(readonly flags: FlagValues) {}

  getString(flag: string): string | undefined {
    return this.flags[flag] as string | undefined;
  }

  /** Returns the values of a repeatable or comma-separated `flag`. */
  getList(flag: string): string[] | undefined {
    return this.flags[flag] === undefined ? undefined : String(this.flags[flag]).split(/\s*,\s*/).filter(Boolean);
  }

  /** Returns mcp-llm-wiki's environment variable `name`, or undefined unless `-tools` is `llm-wiki`. */
  getLlmWikiVariable(name: string): string | undefined {
    return this.flags.tools === "llm-wiki" && Deno.env.get(name)?.trim() || undefined;
  }
}

/** Matches a flag with one or two dashes. A dash followed by a digit is a negative number, not a flag. */
const FLAG_PATTERN = /^--?([a-z][\w-]*)(?:=(.*))?$/is;

/** Finds the first argument that is neither a flag nor a flag's value. `rest` is `argv` without that argument. */
export function findCommandName(argv: string[], table: FlagTable): { name?: string; index: number; rest: string[] } {
  for (let index = 0; index < argv.length; index++) {
    const [, flag, value] = FLAG_PATTERN.exec(argv[index]) ?? [];
    if (!flag) return { name: argv[index], index, rest: argv.toSpliced(index, 1) };
    if (!Object.hasOwn(table, flag)) break;
    if (table[flag].value && value === undefined) index++;
  }
  return { index: 0, rest: argv };
}

/**
 * Parses Go-style flags: `-data DIR`, `--data=DIR`, `-stdio`, `-stdio=false`. An absent flag defaults to its
 * environment variable. Throws `UsageError` for an unknown flag, a missing value or an invalid boolean.
 */
export function parseFlags(argv: string[], table: FlagTable): { flags: FlagValues; args: string[] } {
  const { values, positionals } = parseArgs({
    args: toLongForm(argv, table),
    allowPositionals: true,
    options: Object.fromEntries(
      Object.entries(table).map((
        [name, flag],
      ) => [name, { type: "string", multiple: flag.isRepeatable ?? false } as const]),
    ),
  });
  const flags: FlagValues = {};
  for (const [name, flag] of Object.entries(table)) {
    const envValue = (flag.env && Deno.env.get(flag.env)) || undefined;
    const value = values[name] ?? (flag.isRepeatable ? envValue?.split(/[\s,]+/) : envValue);
    if (value === undefined) continue;
    flags[name] = flag.value ? value : parseBoolean(String(value), name in values ? `-${name}` : flag.env!);
  }
  return { flags, args: positionals };
}

/** Rewrites each flag as `--name=value` for `parseArgs`, and moves the positional arguments after `--`. */
function toLongForm(argv: string[], table: FlagTable): string[] {
  const options: string[] = [];
  const positionals: string[] = [];
  for (let index = 0; index < argv.length; index++) {
    if (argv[index] === "--") return [...options, "--", ...positionals, ...argv.slice(index + 1)];
    const [, rawName, inlineValue] = FLAG_PATTERN.exec(argv[index]) ?? [];
    if (!rawName) {
      positionals.push(argv[index]);
      continue;
    }
    const name = rawName === "h" ? "help" : rawName.replaceAll("_", "-");
    if (!Object.hasOwn(table, name)) {
      const nearestName = closest(name, Object.keys(table));
      const hint = `the nearest is -${nearestName}; put -- before an argument that starts with a dash`;
      throw new UsageError(`unknown flag -${rawName} (${hint})`);
    }
    const value = inlineValue ?? (table[name].value ? argv[++index] : "true");
    if (value === undefined) throw new UsageError(`-${name} needs a value, ${table[name].value}`);
    options.push(`--${name}=${value}`);
  }
  return [...options, "--", ...positionals];
}

function parseBoolean(value: string, source: string): boolean {
  if (/^(1|t|true|yes|on)$/i.test(value)) return true;
  if (/^(0|f|false|no|off)$/i.test(value)) return false;
  throw new UsageError(`${source} must be true or false, got ${JSON.stringify(value)}`);
}
