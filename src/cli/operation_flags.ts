import type * as z from "zod";
import { quoteValue, tryStat, WikiError } from "../core/mod.ts";
import { coerceInput, fields, type Operation, performOperation, toJsonSchema } from "../operations/mod.ts";
import { readWriteOrigin } from "../operations/dispatch.ts";
import type { WriterContext } from "../store/mod.ts";
import { type CommandContext, UsageError } from "./command.ts";
import type { FlagTable } from "./flags.ts";

export const AUTHOR_FLAG: FlagTable = {
  author: { value: "NAME", description: "The author of the changes (default: your user name)" },
};

/** Creates a flag for each input field of `operation` that is not in `excludedFields`. */
export function createOperationFlags(
  operation: Operation<z.ZodObject, unknown>,
  ...excludedFields: string[]
): FlagTable {
  const inputFields = Object.entries(toJsonSchema(operation.input).properties!).filter(([field]) =>
    !excludedFields.includes(field)
  );
  return Object.fromEntries(inputFields.map(([field, schema]) => {
    const { type, description, enum: choices, default: defaultValue } = schema;
    const descriptionParts = [
      description,
      (choices as string[])?.join(", "),
      defaultValue && `default ${defaultValue}`,
    ];
    const value = type === "boolean" ? undefined : type === "integer" ? "N" : field.split("_").at(-1)!.toUpperCase();
    return [toFlagName(field), {
      value,
      isRepeatable: type === "array",
      description: descriptionParts.filter(Boolean).join("; "),
    }];
  }));
}

/**
 * Performs `operation` with input from the flags of `createOperationFlags` and from `overrides`. A `bad_request` is
 * rethrown as `UsageError`.
 */
export async function performOperationFromFlags<Output>(
  context: CommandContext,
  operation: Operation<z.ZodObject, Output>,
  overrides: Record<string, unknown> = {},
): Promise<Output> {
  const input = Object.fromEntries(
    Object.keys(operation.input.shape).map((field) => [field, overrides[field] ?? context.flags[toFlagName(field)]]),
  );
  if (
    operation.role === "read" && !context.hasWiki && !context.getString("db") &&
    !tryStat(context.dataDirectory)
  ) {
    throw new WikiError(
      "not_found",
      `there is no wiki at ${quoteValue(context.dataDirectory)}; set its directory with -data`,
    );
  }
  try {
    return await performOperation(
      operation,
      await context.createOperationContext(),
      coerceInput(operation.input, input),
    );
  } catch (error) {
    throw error instanceof WikiError && error.code === "bad_request" ? new UsageError(error.message) : error;
  }
}

/** Opens the wiki and returns a writer for the operator, which may change sources. `via` is recorded in each change. */
export async function createOperatorWriter(context: CommandContext, via: string): Promise<WriterContext> {
  const operationContext = await context.createOperationContext();
  const { defaultAuthor = "", run, scope } = operationContext.caller;
  const author = fields.authorSchema.safeParse(context.getString("author"));
  if (!author.success) throw new UsageError(`-author: ${author.error.issues[0].message}`);
  return {
    author: author.data || defaultAuthor,
    via,
    run,
    // A sync may outlast the current commit, and the pages of a source follow its branches.
    origin: via === "import" && !context.openedWiki?.source ? await readWriteOrigin(operationContext) : undefined,
    scope,
    mayChangeSources: true,
    excludesPersonalSection: context.hasPersonalSection,
  };
}

function toFlagName(field: string): string {
  return field.replaceAll("_", "-");
}
