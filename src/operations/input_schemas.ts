import * as z from "zod";
import { LIMITS, parseFilePath, parsePath, parsePathPrefix } from "../core/mod.ts";

// Input fields that several operations share. Descriptions are short, since they are sent to agents in every session.

export const pathSchema = z.string().transform(parsePath);
export const filePathSchema = z.string().transform(parseFilePath);
export const prefixSchema = z.string().transform(parsePathPrefix).optional().describe("Only this section");

/** Rejects lone surrogates, which cannot be encoded as UTF-8 for storage. */
export const textSchema = z.string().refine((value) => value.isWellFormed(), "expected valid Unicode");

function createSingleLineSchema(maxChars: number): z.ZodString {
  return textSchema
    .refine((value) => value.length <= maxChars, `expected at most ${maxChars} characters`)
    .refine((value) => !/\p{Cc}/u.test(value), "expected one line with no control characters");
}

export const callerNameSchema = createSingleLineSchema(LIMITS.authorChars);
export const authorSchema = callerNameSchema.optional();
export const titleSchema = createSingleLineSchema(LIMITS.titleChars).transform((value) =>
  value.trim() ? value : undefined
).optional();
export const commentSchema = textSchema
  .refine((value) => value.length <= LIMITS.commentChars, `expected at most ${LIMITS.commentChars} characters`)
  .refine((value) => !value.includes("\0"), "expected no NUL character")
  .optional().describe("Why");

export const baseRevSchema = z.int().min(0).optional().describe("The revision you read; guards against lost updates");
export const mergeFlagSchema = z.boolean().optional().describe("Merge if base_rev is stale");
export const allowSecretSchema = z.boolean().optional().describe("Save even what looks like a credential");

const REVISION_ALIASES = new Map([["", 0], ["current", 0], ["latest", 0], ["head", 0], ["previous", -1], ["prev", -1]]);

/** Parses a revision selector to a positive revision number, or to an offset from the newest revision (0, -1, ...). */
export const revisionSelectorSchema = z.preprocess(
  (value) => typeof value === "number" ? String(value) : value,
  z.string(),
)
  .transform((value, context) => {
    const rev = /^-?0*[1-9]\d{0,14}$/.test(value) ? Number(value) : REVISION_ALIASES.get(value.toLowerCase());
    if (rev !== undefined) return rev;
    context.issues.push({
      code: "custom",
      input: value,
      message: "expected a revision such as 5, -1, current or previous",
    });
    return z.NEVER;
  });

const rfc3339Schema = z.union([z.iso.date(), z.iso.datetime({ offset: true })]);

/** Parses a date or an RFC 3339 time to the store's ISO 8601 format. A date means midnight UTC. */
export const timestampSchema = z.string().transform((value, context) => {
  if (value === "") return undefined;
  if (rfc3339Schema.safeParse(value.toUpperCase()).success) return new Date(value.toUpperCase()).toISOString();
  context.issues.push({
    code: "custom",
    input: value,
    message: "expected a date such as 2026-08-25 or an RFC 3339 time",
  });
  return z.NEVER;
}).optional();

/** A value above `maxLimit` is clamped instead of rejected, as in go-wiki. */
export function createLimitSchema(
  defaultLimit: number,
  maxLimit: number = LIMITS.listItems,
): z.ZodType<number, number | undefined> {
  return z.int().min(1).default(defaultLimit).transform((value) => Math.min(value, maxLimit));
}

export const offsetSchema = z.int().min(0).default(0);

export const sortOrderSchema = z.enum(["relevance", "updated", "-updated", "created", "-created", "path", "title"])
  .optional();

/** The input fields of the store's `PageFilter`. */
export const PAGE_FILTER_FIELDS = {
  prefix: prefixSchema,
  author: authorSchema.describe("Wrote the current revision"),
  contributor: authorSchema.describe("Wrote any revision"),
  created_after: timestampSchema.describe("2026-08-25 or RFC 3339, as are the other dates"),
  created_before: timestampSchema,
  updated_after: timestampSchema,
  updated_before: timestampSchema,
  tag: callerNameSchema.optional(),
  kind: callerNameSchema.optional().describe("`kind:` in front matter"),
};

/** Truncates `rows`, fetched with `limit + 1`, to `range.limit`. Also returns `next_offset` if there are more rows. */
export function paginateRows<Row>(
  rows: Row[],
  range: { limit: number; offset: number },
): [Row[], { next_offset?: number }] {
  return rows.length > range.limit
    ? [rows.slice(0, range.limit), { next_offset: range.offset + range.limit }]
    : [rows, {}];
}

export const wikiNameSchema = z.string().transform(parsePathPrefix)
  .refine((name) => !name.includes("/"), "expected a top-level section")
  .default("").describe("A top-level section; default: the root");
