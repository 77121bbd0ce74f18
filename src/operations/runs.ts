// The read operations of the browser's Review.
import * as z from "zod";
import { quoteValue, WikiError } from "../core/mod.ts";
import * as store from "../store/mod.ts";
import { getChangeSchema, toChangeOutput } from "./changes.ts";
import { authorSchema, callerNameSchema, createLimitSchema } from "./input_schemas.ts";
import { defineOperation } from "./operation.ts";
import { createTimestampSchema } from "./output_schemas.ts";

export const listRuns = defineOperation({
  name: "listRuns",
  role: "read",
  description: "The runs in the change feed, newest first. Pass `next` as `before`.",
  input: z.strictObject({ before: z.int().min(0).optional(), author: authorSchema, limit: createLimitSchema(20) }),
  createOutputSchema: () => z.strictObject({ runs: z.array(z.string()), next: z.int().optional() }),
  run(context, { limit, ...filter }) {
    const rows = store.queryRuns(context, filter, limit + 1);
    const next = rows.length > limit ? rows[limit - 1].last_seq : undefined;
    return { runs: rows.slice(0, limit).map(({ run }) => run), next };
  },
});

export const getRun = defineOperation({
  name: "getRun",
  role: "read",
  description: "What a run did, who did it, whether it was undone, and its changes, newest first.",
  input: z.strictObject({
    run: callerNameSchema.min(1),
    before: z.int().min(0).optional(),
    limit: createLimitSchema(100),
  }),
  createOutputSchema: () =>
    z.strictObject({
      run: z.string(),
      authors: z.array(z.string()),
      counts: z.partialRecord(z.enum(store.CHANGE_ACTIONS), z.int()),
      changeCount: z.int(),
      undoneCount: z.int(),
      remainingCount: z.int(),
      undo: z.strictObject({ run: z.string(), author: z.string(), at: createTimestampSchema() }).optional(),
      changes: z.array(
        getChangeSchema().extend({
          isUndone: z.boolean(),
          titleChange: z.strictObject({ from: z.string(), to: z.string() }).optional(),
        }),
      ),
      next: z.int().optional(),
    }),
  run: (context, { run, before, limit }) =>
    context.db.runInSnapshot(() => {
      const rows = store.queryChanges(context, { run, before }, limit + 1, true);
      if (!rows.length) throw new WikiError("not_found", `run ${quoteValue(run)} has no changes`);
      const changes = rows.slice(0, limit).map((change) => ({
        ...toChangeOutput(change),
        isUndone: store.isChangeUndone(context.db, change.seq),
        titleChange: findTitleChange(context, change),
      }));
      const next = rows.length > limit ? rows[limit - 1].seq : undefined;
      return { run, ...store.summarizeRun(context, run), changes, next };
    }),
});

function findTitleChange(
  scopedDb: store.ScopedDatabase,
  { page_id, before_id, after_id }: store.ChangeRecord,
): { from: string; to: string } | undefined {
  if (page_id === null) return;
  const [from, to] = [before_id, after_id].map((id) =>
    id !== null && store.canReadRevision(scopedDb, id) ? store.getRevisionById(scopedDb.db, id).title : undefined
  );
  return from !== undefined && to !== undefined && from !== to ? { from, to } : undefined;
}
