import * as z from "zod";
import { encodeText, yieldToEventLoop } from "../core/mod.ts";
import { LineTracker, splitLines, type TextComparisonOptions, trimLineEnding } from "../diff/mod.ts";
import {
  createPageNotFoundError,
  findPreviousRevision,
  getRevisionById,
  iterateOlderTexts,
  queryRevisions,
  readRevisionText,
  requirePage,
  requireRevision,
  restrictRevision,
  type Revision,
  type ScopedDatabase,
} from "../store/mod.ts";
import { runTask } from "../workers/mod.ts";
import { createLimitSchema, offsetSchema, paginateRows, pathSchema, revisionSelectorSchema } from "./input_schemas.ts";
import { defineOperation } from "./operation.ts";
import {
  createFlagSchema,
  createPaginationFields,
  createTimestampSchema,
  getRevisionSchema,
  type InferOutput,
} from "./output_schemas.ts";
import { toRevisionInfo } from "./read.ts";

const createLineNumberFields = () => ({ old_line: z.int().optional(), new_line: z.int().optional() });
const createSpansSchema = () => z.array(z.strictObject({ text: z.string(), changed: z.boolean() })).optional();

const createRowSchema = () => z.strictObject({
  kind: z.enum(["equal", "replace", "insert", "delete"]),
  ...createLineNumberFields(),
  old_text: z.string().optional(),
  new_text: z.string().optional(),
  old_spans: createSpansSchema(),
  new_spans: createSpansSchema(),
});

const createDiffSchema = () => z.strictObject({
  path: z.string(),
  from: z.union([getRevisionSchema(), z.strictObject({ path: z.string(), rev: z.literal(0) })]),
  to: getRevisionSchema(),
  format: z.enum(["unified", "lines", "side", "stat"]),
  stat: z.strictObject({ added: z.int(), removed: z.int() }),
  approximate: createFlagSchema(),
  unified: z.string().optional(),
  lines: z.array(
    z.strictObject({ op: z.enum(["equal", "delete", "insert"]), text: z.string(), ...createLineNumberFields() }),
  )
    .optional(),
  rows: z.array(createRowSchema()).optional(),
});

export const createFoldedDiffSchema = () => createDiffSchema().omit({ unified: true, lines: true, rows: true }).extend({
  format: z.literal("folded"),
  folded: z.array(z.union([createRowSchema(), z.strictObject({ kind: z.enum(["unchanged", "more"]), lines: z.int() })]))
    .optional(),
});

export const listRevisions = defineOperation({
  name: "listRevisions",
  role: "read",
  description: "A page's history, newest first. A deleted page keeps its history.",
  input: z.strictObject({
    path: pathSchema,
    limit: createLimitSchema(1000),
    offset: offsetSchema,
  }),
  createOutputSchema: () =>
    z.strictObject({
      path: z.string(),
      revisions: z.array(getRevisionSchema()),
      ...createPaginationFields(),
    }),
  run(context, { path, limit, offset }) {
    const [newest] = queryRevisions(context, path, 1);
    if (!newest) throw createPageNotFoundError(context, path);
    const [rows, pagination] = paginateRows(queryRevisions(context, path, limit + 1, offset), { limit, offset });
    const revisions = rows.map((revision) => toRevisionInfo(context, { ...revision, revision }));
    return { path: newest.path, count: revisions.length, revisions, ...pagination };
  },
});

export const diffRevisions = defineOperation({
  name: "diffRevisions",
  role: "read",
  description: "Compare two revisions of a page. format=stat gives only the counts.",
  input: z.strictObject({
    path: pathSchema,
    from: revisionSelectorSchema.optional().describe("Default: the one before `to`"),
    to: revisionSelectorSchema.optional().describe("Default: current"),
    format: z.enum(["unified", "lines", "json", "side", "stat"]).default("unified")
      .transform((format) => format === "json" ? "lines" : format),
    context: z.int().min(0).default(3),
  }),
  createOutputSchema: createDiffSchema,
  run: (context, { path, from, to, ...options }) => compareRevisions(context, { path, from, to }, options),
});

export const getBlame = defineOperation({
  name: "blame",
  role: "read",
  description: "The revision that wrote each line of a page.",
  input: z.strictObject({ path: pathSchema }),
  createOutputSchema: () =>
    z.strictObject({
      path: z.string(),
      rev: z.int(),
      lines: z.array(
        z.strictObject({
          line: z.int(),
          text: z.string(),
          rev: z.int(),
          author: z.string(),
          at: createTimestampSchema(),
        }),
      ),
    }),
  async run(context, { path }) {
    const { db } = context;
    const page = requirePage(context, path);
    let revisionId = page.revision_id;
    const text = readRevisionText(db, revisionId);
    const lines = splitLines(text).map(trimLineEnding);
    const originIds = new Array<number | undefined>(lines.length);
    const tracker = new LineTracker(encodeText(text), (...texts) => runTask("traceLines", ...texts));
    for (const older of iterateOlderTexts(context, getRevisionById(db, revisionId))) {
      for (const line of await tracker.moveToOlderVersion(older.bytes)) originIds[line] = revisionId;
      if (!tracker.hasTrackedLines) break;
      revisionId = older.id;
      await yieldToEventLoop();
    }
    const origins = new Map<number, Revision>();
    const readOrigin = (id: number) => restrictRevision(context, getRevisionById(db, id))!;
    return {
      path: page.path,
      rev: page.rev,
      lines: lines.map((text, index) => {
        const { rev, author, created_at } = origins.getOrInsertComputed(originIds[index] ?? revisionId, readOrigin);
        return { line: index + 1, text, rev, author, at: created_at };
      }),
    };
  },
});

type RevisionDiff<Format> =
  & Omit<
    InferOutput<typeof createDiffSchema> & Pick<InferOutput<typeof createFoldedDiffSchema>, "folded">,
    "format"
  >
  & { format: Format };

/**
 * Compares revision `input.from` with `input.to`. `to` defaults to the current one, and `from` to the one before `to`.
 */
export async function compareRevisions<Format extends TextComparisonOptions["format"]>(
  context: ScopedDatabase,
  input: { path: string; from?: number; to?: number },
  options: TextComparisonOptions & { format: Format },
): Promise<RevisionDiff<Format>> {
  const { db } = context;
  const { from, to, oldText, newText } = db.runInSnapshot(() => {
    const to = requireRevision(context, input.path, input.to ?? 0);
    const previous = findPreviousRevision(context, to.revision);
    const from = input.from === undefined
      ? previous && { path: to.path, rev: previous.rev + to.rev - to.revision.rev, revision: previous }
      : requireRevision(context, input.path, input.from);
    return {
      from,
      to,
      oldText: from ? readRevisionText(db, from.revision.id) : "",
      newText: readRevisionText(db, to.revision.id),
    };
  });
  const { path } = to;
  const labels = { oldName: `${path}@${from?.rev ?? 0}`, newName: `${path}@${to.rev}` };
  const comparison = await runTask("compareTexts", oldText, newText, { ...options, ...labels });
  // A first revision is compared with the empty text, as revision 0.
  const older = from ? toRevisionInfo(context, from) : { path, rev: 0 as const };
  return { path, from: older, to: toRevisionInfo(context, to), format: options.format, ...comparison };
}
