import { Buffer } from "node:buffer";
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { WikiError } from "../core/mod.ts";
import type { PageEdit } from "../markdown/mod.ts";
import { assertPageSize, assertWritable, findPage, type Page, requirePage, type Transaction } from "../store/mod.ts";
import {
  assertRequiredBaseRevision,
  type BaseRevision,
  createStaleBaseError,
  findBaseRevision,
  mergeIntoCurrentText,
  readCurrentText,
} from "./base_revision.ts";
import { CITATION_FIELDS, runWithPinnedCitations } from "./citations.ts";
import {
  allowSecretSchema,
  authorSchema,
  baseRevSchema,
  commentSchema,
  mergeFlagSchema,
  pathSchema,
  textSchema,
} from "./input_schemas.ts";
import { defineOperation, runWriteTransaction, type StoreContext } from "./operation.ts";
import { getSaveResponseSchema } from "./output_schemas.ts";
import {
  applySanitizePolicy,
  isLargeWrite,
  recordSessionWrite,
  type SaveOutcome,
  savePage,
  type SaveResponse,
} from "./save_page.ts";

export const editInputSchema = z.strictObject({
  path: pathSchema,
  op: z.enum(["replace", "replace_section", "append", "set"]).optional().describe("Leave out to only cite"),
  content: textSchema.optional().describe("The new text or value"),
  find: textSchema.optional().describe("replace: exact text that occurs once"),
  section: z.string().optional().describe("replace_section, append: a heading"),
  key: z.string().optional().describe("set: a front matter key"),
  author: authorSchema,
  comment: commentSchema,
  base_rev: baseRevSchema,
  merge: mergeFlagSchema,
  ...CITATION_FIELDS,
  allow_secret: allowSecretSchema,
});

type EditInput = z.output<typeof editInputSchema>;

export const editPage = defineOperation({
  name: "editPage",
  role: "write",
  description:
    "Change part of a page by sending only the change. Safe with concurrent writers; prefer it to a rewrite. " +
    "replace_section keeps the heading line.",
  input: editInputSchema,
  createOutputSchema: getSaveResponseSchema,
  isLongRunning: isLargeWrite,
  runLocally: runWithPinnedCitations<SaveResponse>,
  run: async (context, input) =>
    recordSessionWrite(
      context,
      await runWriteTransaction(context, input.author, (tx) => applyPageEdit(context, tx, input)),
    ),
});

export function applyPageEdit(context: StoreContext, tx: Transaction, input: EditInput): SaveOutcome {
  assertWritable(tx, input.path);
  assertPageSize(input.path, Buffer.byteLength(input.content ?? ""));
  const { text: content, warnings } = applySanitizePolicy(context, tx, input.content ?? "");
  const pageEdit = toPageEdit(input, content);
  if (input.base_rev) findBaseRevision(context, tx, findPage(tx, input.path), input);
  const page = requirePage(tx, input.path);
  assertRequiredBaseRevision(context, page, input);
  const base = findBaseRevision(context, tx, page, input);
  const staleBase = base?.isCurrent === false ? base : undefined;
  if (staleBase && !staleBase.canMerge) throw createStaleBaseError(page, staleBase);

  const currentText = readCurrentText(tx, page);
  const editedText = pageEdit ? tx.text.applyEdit(currentText, pageEdit) : currentText;
  let text = editedText;
  const expectedText = staleBase && pageEdit && applyToBase(tx, staleBase, pageEdit);
  // `set` and `replace_section` overwrite text that the client may not have read. `replace` and `append` cannot.
  if (staleBase && pageEdit?.op === "set") {
    assertKeyUnchanged(context, tx, page, staleBase, pageEdit.key, [currentText, text]);
  }
  if (staleBase && pageEdit?.op === "replace_section") {
    const { start, end } = tx.text.findHeadingSection(currentText, pageEdit.section);
    if (!context.caller.readTracker?.hasReadRange(page.path, page.revision_id, [start, end])) {
      if (expectedText === undefined) throw createStaleBaseError(page, staleBase);
      text = mergeIntoCurrentText(tx, page, staleBase, expectedText);
    }
  }
  const outcome = savePage(tx, page, { ...input, op: "write", text }, warnings);
  if (text !== editedText) outcome.saved.merged = true;

  const readState = context.caller.readTracker?.getState(page.path);
  // Preserve the session's partial or stale read state, since an edit does not return the rest of the page.
  const textState = readState && {
    isPartial: readState.isPartial,
    text: staleBase ? expectedText ?? staleBase.readText() : outcome.textState?.text,
    hasUnreadChanges: base?.hasUnreadChanges,
  };
  return { ...outcome, textState };
}

function assertKeyUnchanged(
  { caller }: StoreContext,
  tx: Transaction,
  page: Page,
  base: BaseRevision,
  key: string,
  texts: string[],
): void {
  const [basePage, currentPage, editedPage] = [base.readText() ?? "", ...texts].map((text) => tx.text.parsePage(text));
  if (caller.readTracker?.hasReadRange(page.path, page.revision_id, [0, currentPage.bodyStart])) return;
  const [baseValue, currentValue, editedValue] = [basePage, currentPage, editedPage].map(({ frontMatter }) =>
    frontMatter[key]
  );
  if (isDeepStrictEqual(currentValue, baseValue) || isDeepStrictEqual(currentValue, editedValue)) return;
  const formatEntry = (value: unknown) =>
    value === undefined ? "" : `${key}: ${typeof value === "string" ? value : JSON.stringify(value)}`;
  throw createStaleBaseError(page, base, [{
    line: 1,
    base: formatEntry(baseValue),
    current: formatEntry(currentValue),
    yours: formatEntry(editedValue),
  }]);
}

/** Returns the text that the client expects after `pageEdit`, or undefined if the edit does not apply to `base`. */
function applyToBase(tx: Transaction, base: BaseRevision, pageEdit: PageEdit): string | undefined {
  const text = base.readText();
  try {
    return text === undefined ? undefined : tx.text.applyEdit(text, pageEdit);
  } catch (error) {
    if (error instanceof WikiError) return undefined;
    throw error;
  }
}

const TARGET_FIELD_BY_OP = { replace: "find", replace_section: "section", append: "section", set: "key" } as const;

/** Validates the fields that `input.op` needs. Returns undefined if `input` only changes citations. */
function toPageEdit(input: EditInput, content: string): PageEdit | undefined {
  const { op } = input;
  const isCitationOnly = (input.code?.length || input.uncite?.length) && !input.content && !input.find &&
    !input.section &&
    !input.key;
  if (!op && isCitationOnly) return undefined;
  if (!op || input.content === undefined) throw new WikiError("bad_request", `${op ? "content" : "op"} is required`);
  const targetField = TARGET_FIELD_BY_OP[op];
  const unexpectedField = (["find", "section", "key"] as const).find((field) => field !== targetField && input[field]);
  if (unexpectedField) throw new WikiError("bad_request", `op ${op} takes ${targetField}, not ${unexpectedField}`);
  if (!input[targetField] && op !== "append") throw new WikiError("bad_request", `op ${op} needs ${targetField}`);
  return { op, content, [targetField]: input[targetField] || undefined } as PageEdit;
}
