import * as z from "zod";

// Output schemas that several operations share. Each is a function, so that importing an operation builds none.

/** The type of the values of the schema that `Factory` returns. */
export type InferOutput<Factory extends () => z.ZodType> = z.infer<ReturnType<Factory>>;

/** The name of each schema that the OpenAPI document lists once and references. */
export const schemaComponentNames = new Map<z.ZodType, string>();

/** Memoizes `createSchema`, and registers its schema in `schemaComponentNames` on the first call. */
export function defineSchemaComponent<Schema extends z.ZodType>(
  name: string,
  createSchema: () => Schema,
): () => Schema {
  let schema: Schema | undefined;
  return () => {
    if (!schema) schemaComponentNames.set(schema = createSchema(), name);
    return schema;
  };
}

export const createTimestampSchema = () => z.string().meta({ format: "date-time" });

/** A boolean that is omitted when it is false. */
export const createFlagSchema = () => z.literal(true).optional();

export const createNextOffsetSchema = () => z.int().optional().describe("Present if there is more");

export const createPaginationFields = () => ({ count: z.int(), next_offset: createNextOffsetSchema() });

export const createWarningSchema = () => z.strictObject({ kind: z.string(), message: z.string() });

export const createPageSummarySchema = () =>
  z.strictObject({
    path: z.string(),
    title: z.string(),
    rev: z.int(),
    size: z.int(),
    sha256: z.string(),
    author: z.string(),
  });

export const getRevisionSchema = defineSchemaComponent("Revision", () =>
  createPageSummarySchema().extend({
    comment: z.string(),
    current: z.boolean(),
    created_at: createTimestampSchema(),
    archived_at: createTimestampSchema().optional(),
    file: z.string().optional().describe("In the revisions directory"),
    moved_to: z.string().optional().describe("With moved_rev, the present address of a revision read at an old one"),
    moved_rev: z.int().optional(),
  }));

export const getCitationSchema = defineSchemaComponent("Citation", () =>
  z.strictObject({
    anchor: z.string(),
    state: z.enum(["fresh", "applies", "moved", "changed", "missing", "unchecked"]),
    moved_to: z.string().optional(),
    diff: z.string().optional(),
    reason: z.string().optional(),
    commits: z.array(z.strictObject({ sha: z.string(), subject: z.string() })).optional()
      .describe("The commits that made it `changed` or `missing`, newest first. Absent if git lacks the history"),
    uncommitted: createFlagSchema().describe("The cited code has uncommitted changes"),
    repo: z.string().optional().describe("Present if it is `unchecked` because it refers to this other repository"),
    from_branch: z.string().optional().describe("Present if it is `unchecked` because only this branch has its code"),
  }));

export const getSaveResponseSchema = defineSchemaComponent("Saved", () =>
  createPageSummarySchema().extend({
    content: z.string(),
    comment: z.string(),
    created_at: createTimestampSchema(),
    updated_at: createTimestampSchema(),
    created: z.boolean(),
    unchanged: createFlagSchema().describe("No revision was created"),
    merged: createFlagSchema().describe("`content` includes other writers' changes"),
    warnings: z.array(createWarningSchema()).optional(),
    code: z.array(getCitationSchema()).optional().describe("The page's citations after the write"),
  }));

export const getDeleteResponseSchema = defineSchemaComponent(
  "Deleted",
  () => z.strictObject({ path: z.string(), deleted: z.literal(true) }),
);

export const getMoveResponseSchema = defineSchemaComponent("Moved", () =>
  z.strictObject({
    from: z.string(),
    to: z.string(),
    moved: z.int(),
    pages: z.array(z.string()).describe("The old paths"),
    moved_files: z.int().optional(),
    relinked: z.int(),
    relinked_pages: z.array(z.string()),
  }));
