import { closest } from "fastest-levenshtein";
// Only types, since every process loads this module and many need no schema.
import type * as z from "zod";
import { quoteValue, WikiError } from "../core/mod.ts";

type InputFields = Record<string, unknown>;

/**
 * Validates `input` against the strict `schema`. A null counts as an omitted field, since many clients send it for one.
 * @throws `bad_path` if only `path` is missing, and `bad_request` for any other error.
 */
export function parseInput<Schema extends z.ZodObject>(schema: Schema, input: object): z.output<Schema> {
  const presentFields: InputFields = { ...input };
  for (const name in presentFields) {
    if (presentFields[name] === null || presentFields[name] === undefined) delete presentFields[name];
  }
  // `jitless`, since compiling a schema is not amortized in a short-lived process.
  const result = schema.safeParse(presentFields, { reportInput: true, jitless: true });
  if (result.success) return result.data;
  const { issues } = result.error;
  const isPathMissing = issues.every((issue) => String(issue.path) === "path" && issue.input === undefined);
  const unusedNames = Object.keys(schema.shape).filter((name) => !(name in presentFields));
  const message = issues.slice(0, 5).map((issue) => describeIssue(issue, unusedNames)).join("; ");
  throw new WikiError(isPathMissing ? "bad_path" : "bad_request", message);
}

function describeIssue(issue: z.core.$ZodIssue, unusedNames: string[]): string {
  const field = issue.path.join(".");
  if (issue.code === "unrecognized_keys") {
    const [unknownName] = issue.keys;
    if (field) return `${field} has the unknown field ${quoteValue(unknownName)}`;
    const closestName = unusedNames.find((name) => name.startsWith(unknownName)) ??
      closest(unknownName.slice(0, 100), unusedNames);
    const hint = closestName ? `the nearest is ${quoteValue(closestName)}` : "no other field is accepted";
    return `unknown field ${quoteValue(unknownName)}; ${hint}`;
  }
  if (issue.input === undefined) return `${field} is required`;
  const actualValue = typeof issue.input === "string"
    ? quoteValue(issue.input)
    : JSON.stringify(issue.input).slice(0, 60);
  return `${field}: ${issue.message.replace(/^Invalid \w+: /, "").replace(/, received \w+$/, "")}, got ${actualValue}`;
}

/**
 * Converts the string values of `input` to the types in `schema`, for query strings, flags, forms and MCP clients that
 * send only strings. A value that does not convert is left for `parseInput` to reject.
 */
export function coerceInput(schema: z.ZodObject, input: InputFields): InputFields {
  const coerced = { ...input };
  for (const name in coerced) {
    const value = coerced[name];
    if (typeof value !== "string" || !Object.hasOwn(schema.shape, name)) continue;
    coerced[name] = coerceValue(getFieldType(schema.shape[name]), value);
  }
  return coerced;
}

/** Returns the name of the input type of `field`, unwrapping optionals, defaults and transforms. */
export function getFieldType(field: z.core.$ZodType): string {
  const { def } = (field as z.core.$ZodTypes)._zod;
  if (def.type === "optional" || def.type === "default") return getFieldType(def.innerType);
  return def.type === "pipe" ? getFieldType(def.in) : def.type;
}

const BOOLEAN_VALUES = new Map([["true", true], ["1", true], ["false", false], ["0", false]]);

function coerceValue(type: string, value: string): unknown {
  if (type !== "number" && type !== "boolean" && type !== "array") return value;
  if (value === "") return undefined;
  if (type === "number") return /^-?\d+(\.\d+)?$/.test(value) ? Number(value) : value;
  if (type === "boolean") return BOOLEAN_VALUES.get(value) ?? value;
  try {
    const parsed = JSON.parse(value);
    return Array.isArray(parsed) ? parsed : [value];
  } catch {
    return [value];
  }
}

export interface JsonSchema {
  type?: string;
  description?: string;
  properties?: Record<string, JsonSchema>;
  required?: string[];
  [keyword: string]: unknown;
}

/** Converts the input side of `schema` to JSON Schema, without the implicit safe-integer bounds. */
export function toJsonSchema(schema: z.ZodType): JsonSchema {
  const { $schema: _, ...json } = schema.toJSONSchema({
    io: "input",
    unrepresentable: "any",
    override({ jsonSchema }) {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    },
  });
  return json as JsonSchema;
}
