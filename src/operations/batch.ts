import * as z from "zod";
import { LIMITS, WikiError } from "../core/mod.ts";
import { findPage, type Transaction } from "../store/mod.ts";
import { checkWrittenCitations, CITATION_FIELDS, pinCitations } from "./citations.ts";
import { applyPageEdit, editInputSchema } from "./edit.ts";
import { authorSchema, commentSchema, pathSchema } from "./input_schemas.ts";
import { applyPageMove, moveInputSchema } from "./move.ts";
import { defineOperation, runWriteTransaction, type StoreContext } from "./operation.ts";
import {
  getDeleteResponseSchema,
  getMoveResponseSchema,
  getSaveResponseSchema,
  type InferOutput,
} from "./output_schemas.ts";
import { parseInput } from "./parse_input.ts";
import { isLargeWrite, type SaveOutcome, type TextWrite } from "./save_page.ts";
import {
  applyPageCreate,
  applyPageDelete,
  applyPageUpdate,
  deleteInputSchema,
  pageCreationInputSchema,
  updateInputSchema,
} from "./write.ts";

const createResultSchema = () =>
  z.union([
    getSaveResponseSchema().omit({ content: true }),
    getDeleteResponseSchema(),
    getMoveResponseSchema(),
  ]);

type BatchResult = InferOutput<typeof createResultSchema>;
type BatchWrite = { op?: string } & Record<string, unknown>;

const BATCH_OPS = ["write", "create", "delete", "move", ...editInputSchema.shape.op.unwrap().options] as const;

const citationEditsSchema = z.object({ path: pathSchema, ...CITATION_FIELDS });

export const applyBatch = defineOperation({
  name: "batch",
  role: "write",
  description: "Several writes in order, all or none. Each takes the fields of the single operation that `op` names.",
  input: z.strictObject({
    writes: z.array(z.looseObject({ op: z.enum(BATCH_OPS).optional().describe("write by default") }))
      .min(1).max(LIMITS.batchWrites),
    author: authorSchema,
    comment: commentSchema.describe("For each write that has none"),
  }),
  createOutputSchema: () => z.strictObject({ results: z.array(createResultSchema()), count: z.int() }),
  isLongRunning: isLongBatch,
  run: (context, { writes, author, comment }) =>
    runWriteTransaction(context, author, (tx) => {
      const results = writes.map((write, index) => {
        try {
          return applyBatchWrite(context, tx, write, comment);
        } catch (error) {
          if (!(error instanceof WikiError)) throw error;
          throw new WikiError(error.code, `writes[${index}]: ${error.message}`, { ...error.details, index });
        }
      });
      return { results, count: results.length };
    }),
  async runLocally(context, { writes }, runOnStore) {
    const pinnedWrites = await Array.fromAsync(writes, async (write) => (
      write.code ? { ...write, ...await pinCitations(context, parseInput(citationEditsSchema, write)) } : write
    ));
    const response = await runOnStore({ writes: pinnedWrites });
    await checkWrittenCitations(context, response.results.flatMap((result) => "code" in result && result.code || []));
    return response;
  },
});

function isLongBatch(context: StoreContext, { writes }: { writes: BatchWrite[] }): boolean {
  const getWriteSize = ({ path, content }: BatchWrite) =>
    String(content).length + (findPage(context, String(path))?.size ?? 0);
  return writes.length > 20 || writes.some(({ op }) => op === "move") ||
    writes.reduce((sum, write) => sum + getWriteSize(write), 0) > 200_000 ||
    writes.some((write) => isLargeWrite(context, toTextWrite(write)));
}

/** Converts an unvalidated batch write to a `TextWrite`. Ignores invalid fields, which `applyBatchWrite` reports. */
function toTextWrite({ op, path, content, base_rev, merge }: BatchWrite): TextWrite {
  return {
    op: op === "write" ? undefined : op,
    path: String(path),
    content: typeof content === "string" ? content : undefined,
    base_rev: Number.isSafeInteger(base_rev) ? Number(base_rev) : undefined,
    merge: merge === true,
  };
}

function applyBatchWrite(
  context: StoreContext,
  batchTx: Transaction,
  { op = "write", ...write }: BatchWrite,
  comment?: string,
): BatchResult {
  const createArguments = <Schema extends z.ZodObject>(
    schema: Schema,
    defaults = {},
  ): [StoreContext, Transaction, z.output<Schema>] => {
    const input = parseInput(schema, { ...defaults, ...write });
    const author = context.caller.name ?? (input.author as string | undefined || batchTx.author);
    return [context, { ...batchTx, author }, input];
  };
  if (op === "move") return applyPageMove(...createArguments(moveInputSchema));
  if (op === "delete") return applyPageDelete(...createArguments(deleteInputSchema, { comment }));
  if (op === "create") return omitContent(applyPageCreate(...createArguments(pageCreationInputSchema, { comment })));
  if (op === "write") return omitContent(applyPageUpdate(...createArguments(updateInputSchema, { comment })));
  return omitContent(applyPageEdit(...createArguments(editInputSchema, { op, comment })));
}

function omitContent({ saved: { content: _, ...saved } }: SaveOutcome): BatchResult {
  return saved;
}
