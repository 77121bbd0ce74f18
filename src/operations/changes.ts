import * as z from "zod";
import * as store from "../store/mod.ts";
import { authorSchema, callerNameSchema, createLimitSchema, prefixSchema } from "./input_schemas.ts";
import { defineOperation } from "./operation.ts";
import { createFlagSchema, createTimestampSchema, defineSchemaComponent, type InferOutput } from "./output_schemas.ts";
import { createSectionNoticeSchema, getSectionNotice } from "./sections.ts";

export const getChangeSchema = defineSchemaComponent("Change", () => z.strictObject({
  seq: z.int(),
  op: z.enum(["write", "delete", "move", "restore", "file", "log"]),
  created: createFlagSchema().describe("A write to a path that had no page"),
  path: z.string(),
  from: z.string().optional().describe("Where it moved from"),
  rev: z.int().nullable(),
  sha256: z.string().nullable(),
  author: z.string(),
  via: z.string(),
  run: z.string(),
  comment: z.string(),
  at: createTimestampSchema(),
  repo: z.string().optional().describe("With branch and commit, the writer's checkout"),
  branch: z.string().optional(),
  commit: z.string().optional(),
}));

export const listChanges = defineOperation({
  name: "listChanges",
  role: "read",
  description: "The feed of every change, oldest first. Pass `next` as `since` to get what has happened meanwhile.",
  input: z.strictObject({
    since: z.int().min(0).optional(),
    newest: z.boolean().optional().describe("Newest first; pass `next` as `before`"),
    before: z.int().min(0).optional(),
    prefix: prefixSchema,
    author: authorSchema,
    run: callerNameSchema.optional(),
    limit: createLimitSchema(200),
  }),
  createOutputSchema: () =>
    z.strictObject({
      changes: z.array(getChangeSchema()),
      next: z.int(),
      more: z.boolean(),
      notice: createSectionNoticeSchema(),
    }),
  run(context, { limit, newest, ...filter }) {
    const rows = store.queryChanges(context, filter, limit + 1, newest);
    const changes = rows.slice(0, limit).map(toChangeOutput);
    const next = changes.at(-1)?.seq ?? (newest ? filter.before : filter.since) ?? 0;
    // A continued feed may be empty although its section has had changes.
    const isFirstRange = !filter.since && filter.before === undefined;
    return {
      changes,
      next,
      more: rows.length > limit,
      ...isFirstRange && getSectionNotice(context, filter.prefix, rows),
    };
  },
});

export function toChangeOutput(change: store.ChangeRecord): InferOutput<typeof getChangeSchema> {
  const { seq, op, path, from_path, rev, sha256, before_id, author, via, run, comment, at } = change;
  return {
    seq,
    op,
    created: op === "write" && before_id === null || undefined,
    path,
    from: from_path ?? undefined,
    rev,
    sha256,
    author,
    via,
    run,
    comment,
    at,
    repo: change.repo ?? undefined,
    branch: change.branch ?? undefined,
    commit: change.commit_sha ?? undefined,
  };
}
