import * as z from "zod";
import { quoteValue } from "../core/mod.ts";
import { assertWritable, requirePage, type Transaction } from "../store/mod.ts";
import {
  assertRequiredBaseRevision,
  createStaleBaseError,
  findBaseRevision,
  readCurrentText,
} from "./base_revision.ts";
import { checkWrittenCitations } from "./citations.ts";
import { authorSchema, baseRevSchema, pathSchema, textSchema } from "./input_schemas.ts";
import { defineOperation, type Operation, runWriteTransaction, type StoreContext } from "./operation.ts";
import { getSaveResponseSchema } from "./output_schemas.ts";
import { isLargeWrite, recordSessionWrite, savePage, type SaveResponse } from "./save_page.ts";

// The writes that resolve a link finding of `getHealthReport`. Each adds one revision to the page at `path`.

const PAGE_FIELDS = { path: pathSchema, base_rev: baseRevSchema, author: authorSchema };

const runAndCheckCitations: Operation<z.ZodObject, SaveResponse>["runLocally"] = async (context, _, runOnStore) => {
  const response = await runOnStore();
  await checkWrittenCitations(context, response.code);
  return response;
};

export const correctLink = defineOperation({
  name: "correctLink",
  role: "write",
  description: "Point a page's broken or ambiguous links to `target` at another page, file or anchor.",
  input: z.strictObject({
    ...PAGE_FIELDS,
    target: textSchema.default("").describe("As written in the page, decoded. Empty for a link within the page"),
    anchor: textSchema.optional().describe("Set if the anchor is broken, and not the target"),
    replacement: textSchema.describe("The path of a page or file, or with `anchor` the new anchor"),
  }),
  createOutputSchema: getSaveResponseSchema,
  isLongRunning: isLargeWrite,
  runLocally: runAndCheckCitations,
  async run(context, { target, anchor, replacement, ...input }) {
    const { correctLinkAnchor, correctLinkTarget } = await import("../links/link_edits.ts");
    // The comment names no destination, which a token that may read only this page must not learn from it.
    return await rewritePage(
      context,
      { ...input, comment: `correct the link to ${quoteValue(anchor ? `${target}#${anchor}` : target)}` },
      (tx, page) =>
        anchor
          ? correctLinkAnchor(tx, page, { target, anchor }, replacement)
          : correctLinkTarget(tx, page, target, replacement),
    );
  },
});

export const addPageLink = defineOperation({
  name: "addPageLink",
  role: "write",
  description: "Append a link to the page `to`, under a page's heading See also.",
  input: z.strictObject({ ...PAGE_FIELDS, to: pathSchema }),
  createOutputSchema: getSaveResponseSchema,
  isLongRunning: isLargeWrite,
  runLocally: runAndCheckCitations,
  async run(context, { to, ...input }) {
    const { appendPageLink } = await import("../links/link_edits.ts");
    return await rewritePage(
      context,
      { ...input, comment: "add a link" },
      (tx, page) => appendPageLink(tx, page, requirePage(tx, to)),
    );
  },
});

/** Saves the result of `editText` as the page's next revision. Throws `revision_conflict` if `base_rev` is stale. */
async function rewritePage(
  context: StoreContext,
  { author, comment, ...preconditions }: { path: string; base_rev?: number; author?: string; comment: string },
  editText: (tx: Transaction, page: { path: string; text: string }) => string,
): Promise<SaveResponse> {
  const outcome = await runWriteTransaction(context, author, (tx) => {
    assertWritable(tx, preconditions.path);
    const page = requirePage(tx, preconditions.path);
    assertRequiredBaseRevision(context, page, preconditions);
    const base = findBaseRevision(context, tx, page, preconditions);
    if (base?.isCurrent === false) throw createStaleBaseError(page, base);
    const text = editText(tx, { path: page.path, text: readCurrentText(tx, page) });
    return savePage(tx, page, { path: page.path, text, comment });
  });
  return recordSessionWrite(context, outcome);
}
