import { Buffer } from "node:buffer";
import * as z from "zod";
import { computeSha256, quoteValue, WikiError } from "../core/mod.ts";
import { relinkRevision } from "../links/mod.ts";
import {
  assertPageSize,
  assertWritable,
  createPageNotFoundError,
  deleteStoredPage,
  findPage,
  findRevision,
  type Page,
  type PageWriteInput,
  readRevisionText,
  requirePage,
  requireRevision,
  type Transaction,
  writePage,
} from "../store/mod.ts";
import {
  assertRequiredBaseRevision,
  type BaseRevision,
  createStaleBaseError,
  findBaseRevision,
  mergeIntoCurrentText,
} from "./base_revision.ts";
import { CITATION_FIELDS, runWithPinnedCitations } from "./citations.ts";
import {
  allowSecretSchema,
  authorSchema,
  baseRevSchema,
  commentSchema,
  mergeFlagSchema,
  pathSchema,
  revisionSelectorSchema,
  textSchema,
  titleSchema,
} from "./input_schemas.ts";
import { defineOperation, runWriteTransaction, type StoreContext } from "./operation.ts";
import { getDeleteResponseSchema, getSaveResponseSchema, type InferOutput } from "./output_schemas.ts";
import {
  applyCitationEdits,
  applySanitizePolicy,
  isLargeWrite,
  recordSessionWrite,
  type SaveOutcome,
  savePage,
  type SaveResponse,
  toSaveResponse,
  type WriteWarning,
} from "./save_page.ts";

export const pageCreationInputSchema = z.strictObject({
  path: pathSchema.describe("Such as decisions/queue"),
  content: textSchema.describe("Markdown"),
  title: titleSchema,
  author: authorSchema,
  comment: commentSchema,
  ...CITATION_FIELDS,
  allow_secret: allowSecretSchema,
});

export const updateInputSchema = pageCreationInputSchema.extend({
  path: pathSchema,
  content: textSchema.describe("The whole new text, not a patch"),
  base_rev: baseRevSchema,
  merge: mergeFlagSchema,
});

export const deleteInputSchema = z.strictObject({
  path: pathSchema,
  author: authorSchema,
  comment: commentSchema,
  base_rev: baseRevSchema,
});

export const createPage = defineOperation({
  name: "createPage",
  role: "write",
  description: "Create a page. Fails if the path exists. Search first: extend a page that covers the subject.",
  input: pageCreationInputSchema,
  createOutputSchema: getSaveResponseSchema,
  isLongRunning: isLargeWrite,
  runLocally: runWithPinnedCitations<SaveResponse>,
  run: async (context, input) =>
    recordSessionWrite(
      context,
      await runWriteTransaction(context, input.author, (tx) => applyPageCreate(context, tx, input)),
    ),
});

export const updatePage = defineOperation({
  name: "updatePage",
  role: "write",
  description: "Replace a page's whole text as a new revision, or create the page.",
  input: updateInputSchema,
  createOutputSchema: getSaveResponseSchema,
  isLongRunning: isLargeWrite,
  runLocally: runWithPinnedCitations<SaveResponse>,
  run: async (context, input) =>
    recordSessionWrite(
      context,
      await runWriteTransaction(context, input.author, (tx) => applyPageUpdate(context, tx, input)),
    ),
});

export const deletePage = defineOperation({
  name: "deletePage",
  role: "write",
  description: "Delete a page. Its revisions stay, and it can be restored.",
  input: deleteInputSchema,
  createOutputSchema: getDeleteResponseSchema,
  async run(context, input) {
    const response = await runWriteTransaction(context, input.author, (tx) => applyPageDelete(context, tx, input));
    context.caller.readTracker?.recordDelete(input.path);
    return response;
  },
});

export const restoreRevision = defineOperation({
  name: "restoreRevision",
  role: "write",
  description: "Restore an old revision, or a deleted page, as a new revision.",
  input: z.strictObject({
    path: pathSchema,
    rev: revisionSelectorSchema,
    author: authorSchema,
    comment: commentSchema,
    base_rev: baseRevSchema,
  }),
  createOutputSchema: getSaveResponseSchema,
  isLongRunning: isLargeWrite,
  runLocally: runWithPinnedCitations<SaveResponse>,
  async run(context, { path, rev, author, comment, base_rev }) {
    const outcome = await runWriteTransaction(context, author, (tx): SaveOutcome => {
      const currentPage = findPage(tx, path);
      const resolved = requireRevision(tx, path, rev);
      const newest = findRevision(tx, path, 0)?.revision;
      if (!newest) throw createPageNotFoundError(tx, path);
      const base = base_rev === undefined ? undefined : findBaseRevision(context, tx, currentPage, { path, base_rev });
      if (currentPage && base && base.rev !== currentPage.rev) throw createStaleBaseError(currentPage, base);
      const readState = context.caller.readTracker?.getState(path);
      const isUnread = currentPage && readState &&
        (readState.hasUnreadChanges || readState.revisionId !== currentPage.revision_id);
      const { revision } = resolved;
      // Several deleted pages may have revisions at one path, if one was moved onto another's.
      const pageId = currentPage?.id ?? (revision.key === newest.key ? revision : newest).page_id;
      const storedText = readRevisionText(tx.db, revision.id);
      const text = relinkRevision(tx, revision, { id: pageId, path: resolved.path, text: storedText });
      const { page, analysis } = writePage(tx, {
        path: resolved.path,
        text,
        title: revision.title,
        comment: comment || `restore revision ${resolved.rev}`,
        op: "restore",
        pageId,
      });
      const saved = toSaveResponse(tx, page, text, !currentPage);
      const warnings = [
        ...isUnread ? [createUnreadWarning(currentPage)] : [],
        ...text === storedText ? [] : [{ kind: "relinked", message: "its links were rewritten to follow later moves" }],
      ];
      if (!analysis) saved.unchanged = true;
      else if (warnings.length) saved.warnings = warnings;
      return { page, textState: {}, saved };
    });
    return recordSessionWrite(context, outcome);
  },
});

export function applyPageCreate(
  context: StoreContext,
  tx: Transaction,
  input: z.output<typeof pageCreationInputSchema>,
): SaveOutcome {
  const existingPage = findPage(tx, input.path);
  if (existingPage) {
    const message = `page ${quoteValue(existingPage.path)} already exists, at revision ${existingPage.rev}`;
    throw new WikiError("already_exists", message, { current_rev: existingPage.rev });
  }
  return replacePageText(context, tx, undefined, { ...input, base_rev: 0 });
}

export function applyPageUpdate(
  context: StoreContext,
  tx: Transaction,
  input: z.output<typeof updateInputSchema>,
): SaveOutcome {
  return replacePageText(context, tx, findPage(tx, input.path), input);
}

function replacePageText(
  context: StoreContext,
  tx: Transaction,
  currentPage: Page | undefined,
  input: z.output<typeof updateInputSchema>,
): SaveOutcome {
  assertWritable(tx, input.path);
  assertPageSize(input.path, Buffer.byteLength(input.content));
  const base = findBaseRevision(context, tx, currentPage, input);
  const { text, warnings } = applySanitizePolicy(context, tx, input.content);
  if (!currentPage) return savePage(tx, currentPage, { ...input, text }, warnings);

  assertRequiredBaseRevision(context, currentPage, input);
  const isCurrentText = computeSha256(applyCitationEdits(tx, text, input)) === currentPage.sha256;
  if (!isCurrentText) assertFullyRead(context, currentPage);
  if (!base && !isCurrentText && context.caller.readTracker) warnings.push(createUnreadWarning(currentPage));
  if (!base || base.isCurrent) return savePage(tx, currentPage, { ...input, text }, warnings);
  if (isCurrentText && (input.title ?? currentPage.title) === currentPage.title) {
    return savePage(tx, currentPage, { ...input, text });
  }

  const retryOutcome = findCommittedRetry(tx, currentPage, base, { ...input, text });
  if (retryOutcome) return retryOutcome;
  // Submitting an old revision's text unchanged is a rollback. Merging it would silently change nothing.
  if (context.caller.readTracker?.getState(currentPage.path)?.source === "history" && text === base.readText()) {
    throw createStaleBaseError(currentPage, base);
  }
  const mergedText = mergeIntoCurrentText(tx, currentPage, base, text);
  const outcome = savePage(
    tx,
    currentPage,
    { ...input, text: mergedText, title: mergeTitle(currentPage, base, input.title) },
    warnings,
  );
  if (mergedText === text) return outcome;
  return {
    ...outcome,
    saved: { ...outcome.saved, merged: true },
    textState: { text, hasUnreadChanges: base.hasUnreadChanges },
  };
}

export function applyPageDelete(
  context: StoreContext,
  tx: Transaction,
  input: z.output<typeof deleteInputSchema>,
): InferOutput<typeof getDeleteResponseSchema> {
  assertWritable(tx, input.path);
  if (input.base_rev) findBaseRevision(context, tx, findPage(tx, input.path), input);
  const page = requirePage(tx, input.path);
  const base = findBaseRevision(context, tx, page, input);
  if (base?.hasUnreadChanges) throw createStaleBaseError(page, base);
  deleteStoredPage(tx, page, input.comment);
  return { path: page.path, deleted: true };
}

/**
 * Returns the title to save, or undefined to keep the current one. A client may resend the title of `base`, which must
 * not revert a newer title.
 */
function mergeTitle(currentPage: Page, base: BaseRevision, title?: string): string | undefined {
  if (title === undefined || title === base.title) return undefined;
  if (currentPage.title === base.title || currentPage.title === title) return title;
  throw createStaleBaseError(currentPage, base, [{
    line: 0,
    base: base.title ?? "",
    current: currentPage.title,
    yours: title,
  }]);
}

function createUnreadWarning({ rev }: Page): WriteWarning {
  return {
    kind: "unread",
    message: `this replaced revision ${rev}, which you had not read; restore it if that is a mistake`,
  };
}

function assertFullyRead({ caller }: StoreContext, page: Page): void {
  if (!caller.readTracker?.getState(page.path)?.isPartial) return;
  const message = `you have read only part of ${quoteValue(page.path)}, and replacing it would drop the rest; ` +
    "read all of it, or edit just the part";
  throw new WikiError("revision_conflict", message, { current_rev: page.rev });
}

/** If this write is a retry of one that committed and has since been superseded, returns the original outcome. */
function findCommittedRetry(
  tx: Transaction,
  currentPage: Page,
  base: BaseRevision,
  writeInput: PageWriteInput,
): SaveOutcome | undefined {
  const { text } = writeInput;
  const nextRevision = findRevision(tx, currentPage.path, base.rev + 1)?.revision;
  if (
    !nextRevision || nextRevision.id === currentPage.revision_id || nextRevision.author !== tx.author ||
    nextRevision.sha256 !== computeSha256(text)
  ) {
    return;
  }
  if (
    nextRevision.comment !== (writeInput.comment ?? "") ||
    nextRevision.title !== (writeInput.title ?? nextRevision.title)
  ) return;
  const { id: revision_id, rev, title, size, sha256: hash, author, created_at: updated_at } = nextRevision;
  const page = { ...currentPage, revision_id, rev, title, size, sha256: hash, author, updated_at };
  return { page, textState: {}, saved: { ...toSaveResponse(tx, page, text, false), unchanged: true } };
}
